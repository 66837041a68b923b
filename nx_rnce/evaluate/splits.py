"""`split_edges`: edges and non-edges to learn from and to test on. Pickles name this module, so it must not move."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Unpack

import numpy as np

from nx_rnce._core.options.checks import fraction, whole
from nx_rnce._core.options.declarations import TableOptions
from nx_rnce.graph import build, measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable, pair_codes, pair_ends, unit_weights
from nx_rnce.io.convert import to_csr
from nx_rnce.validation.splitters import split_keeping_connected

Pairs = list[tuple[Hashable, Hashable]]


class EdgeSplit(NamedTuple):
    """What :func:`split_edges` returns.

    Attributes
    ----------
    train : CSRGraph
        All the nodes with their features and types, and the edges that are left, with their weights. Embed this.
    train_edges, train_non_edges, test_edges, test_non_edges : list of (node, node)
        No pair stands in two of them, in either order. Self-loops stay in `train` and stand in none.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> nx_rnce.evaluate.split_edges(nx.karate_club_graph()).train
    <CSRGraph: 34 nodes, 39 edges, undirected, weighted>
    """

    train: CSRGraph
    train_edges: Pairs
    train_non_edges: Pairs
    test_edges: Pairs
    test_non_edges: Pairs


def split_edges(
    G: Any,
    test: float = 0.5,
    *,
    weight: Hashable = "weight",
    seed: int = 0,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> EdgeSplit:
    """Hide a share of the edges, or as many as leave every component connected.

    Parallel edges, and the two directions of a pair, are hidden together, so that none gives another away.
    Non-edges are drawn uniformly from the pairs of nodes with edges that are joined in neither direction.

    Parameters
    ----------
    G : graph
    test : float
        The share to hide.
    weight : str or None
    seed : int
    edge_type, time, rating : str or False, optional
        The columns or edge attributes that have these roles: see :func:`~nx_rnce.to_csr`.
    **table
        A table's `source`, `target`, `directed`, `bipartite` and `dropna`.

    Returns
    -------
    EdgeSplit

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> split = nx_rnce.evaluate.split_edges(nx.karate_club_graph(), test=0.1)
    >>> len(split.test_edges), len(split.test_non_edges)
    (7, 7)
    """
    graph = to_csr(G, weight=weight, edge_type=edge_type, time=time, rating=rating, **table)
    generator = np.random.default_rng(whole(0)("seed", seed))
    edges = np.column_stack([measures.sources(graph), graph.indices])
    edges = edges[edges[:, 0] != edges[:, 1] if graph.directed else edges[:, 0] < edges[:, 1]]
    pairs = EdgeTable(edges[:, 0], edges[:, 1], unit_weights(len(edges)))
    hidden_codes = split_keeping_connected(pairs, fraction("test", test), generator).hidden.pair_codes(directed=False)
    if len(hidden_codes) == 0:
        raise ValueError("The graph is a forest: no edge can be hidden without cutting it apart.")
    rows = graph.edge_table()
    train = build.with_edges(graph, rows.take(~np.isin(rows.pair_codes(directed=False), hidden_codes)))

    codes = pairs.pair_codes(directed=False)
    is_hidden = np.isin(codes, hidden_codes)
    non_edges = _non_edges(np.flatnonzero(~measures.isolated(graph)), np.unique(codes), len(edges), generator)
    test_count = int(np.clip(round(len(non_edges) * is_hidden.sum() / len(edges)), 1, len(non_edges) - 1))

    def named(ends: np.ndarray) -> Pairs:
        return [(graph.nodes[source], graph.nodes[target]) for source, target in ends.tolist()]

    return EdgeSplit(
        train,
        train_edges=named(edges[~is_hidden]),
        train_non_edges=named(non_edges[test_count:]),
        test_edges=named(edges[is_hidden]),
        test_non_edges=named(non_edges[:test_count]),
    )


def _non_edges(nodes: np.ndarray, edge_codes: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Draw `count` distinct pairs of the `nodes` that no edge joins, or all that there are."""
    if len(nodes) ** 2 < 8 * (len(edge_codes) + count):  # rejection sampling would be slow, so list them all
        sources, targets = nodes[np.array(np.triu_indices(len(nodes), 1))]
        codes = np.setdiff1d(pair_codes(sources, targets), edge_codes)
    else:
        codes = np.empty(0, np.int64)
        while len(codes) < count:
            sources, targets = generator.choice(nodes, (2, 2 * count))
            drawn = pair_codes(sources, targets, directed=False)[sources != targets]
            codes = np.union1d(codes, np.setdiff1d(drawn, edge_codes))
    if len(codes) < 2:
        raise ValueError("Nearly every pair of nodes is joined, so there are no non-edges to tell edges from.")
    return generator.permuted(np.column_stack(pair_ends(generator.permutation(codes)[:count])), axis=1)
