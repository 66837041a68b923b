"""Edges to learn from, and edges to find."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Unpack

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from nx_rnce._core.options.checks import fraction, whole
from nx_rnce._core.options.declarations import TableOptions
from nx_rnce.graph import build, measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.io.convert import to_csr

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
    graph, generator = (
        to_csr(G, weight=weight, edge_type=edge_type, time=time, rating=rating, **table),
        np.random.default_rng(whole(0)("seed", seed)),
    )
    tails, heads, size = measures.sources(graph), graph.indices, len(graph)
    codes = _pair_codes(tails, heads, size)
    joined = generator.permutation(np.unique(codes[tails != heads]))
    # Over random ranks, the minimum spanning forest is a random one.
    ends = [end.astype(np.int32) for end in np.divmod(joined, size)]
    forest = minimum_spanning_tree(sp.csr_array((np.arange(1.0, len(joined) + 1), ends), shape=(size, size)))
    spare = np.delete(joined, forest.data.astype(np.int64) - 1)
    hidden = np.isin(codes, spare[::-1][: max(int(fraction("test", test) * len(joined)), 1)])
    if not hidden.any():
        raise ValueError("The graph is a forest: no edge can be hidden without cutting it apart.")
    rows = graph.edge_table()
    left = rows.take(~np.isin(_pair_codes(rows.sources, rows.targets, size), codes[hidden]))
    listed, edges = (tails != heads) if graph.directed else (tails < heads), np.column_stack([tails, heads])
    absent = _non_edges(np.flatnonzero(~measures.isolated(graph)), joined, size, int(listed.sum()), generator)
    cut = min(max(round(len(absent) * (hidden & listed).sum() / listed.sum()), 1), len(absent) - 1)
    lists = edges[listed & ~hidden], absent[cut:], edges[listed & hidden], absent[:cut]
    named = ([(graph.nodes[u], graph.nodes[v]) for u, v in pairs.tolist()] for pairs in lists)
    return EdgeSplit(build.with_edges(graph, left), *named)


def _pair_codes(tails: np.ndarray, heads: np.ndarray, size: int) -> np.ndarray:
    """One number for a pair, whichever way round."""
    return np.minimum(tails, heads).astype(np.int64) * size + np.maximum(tails, heads)


def _non_edges(
    members: np.ndarray, joined: np.ndarray, size: int, wanted: int, generator: np.random.Generator
) -> np.ndarray:
    """`wanted` distinct pairs, or all that there are."""
    if len(members) ** 2 < 8 * (len(joined) + wanted):
        tails, heads = members[np.array(np.triu_indices(len(members), 1))]
        codes = np.setdiff1d(_pair_codes(tails, heads, size), joined)
    else:
        codes = np.empty(0, np.int64)
        while len(codes) < wanted:
            tails, heads = generator.choice(members, (2, 2 * wanted))
            codes = np.union1d(codes, np.setdiff1d(_pair_codes(tails, heads, size)[tails != heads], joined))
    if len(codes) < 2:
        raise ValueError("Nearly every pair of nodes is joined, so there are no non-edges to tell edges from.")
    return generator.permuted(np.column_stack(np.divmod(generator.permutation(codes)[:wanted], size)), axis=1)
