"""Link prediction and recommendation as users meet them: is a hidden edge among a node's top k?"""

import dataclasses
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.analysis.links import predict_links
from nx_rnce.graph import build, typed
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.sides import users_first, with_declared_sides
from nx_rnce.inputs.convert import convert, pop_graph_options
from nx_rnce.links.context import Context
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.hiding import Lottery
from nx_rnce.links.learning import OWN_NAME
from nx_rnce.links.metrics import Scored, measure, metric_names
from nx_rnce.links.plan import Plan
from nx_rnce.links.predictor import LinkPredictor
from nx_rnce.links.ranking import plain_lists
from nx_rnce.links.vectors import quiet_about_isolated_nodes
from nx_rnce.methods.catalogue import BY_NAME, embed
from nx_rnce.options.checks import fraction, one_of, whole
from nx_rnce.options.declarations import GraphOptions
from nx_rnce.runtime.machine import usable_cores
from nx_rnce.runtime.threads import ThreadPool
from nx_rnce.vectors.node_vectors import node_vectors, rows_of

_MOST_SOURCES = 10_000


class RankingSplit(NamedTuple):
    train: CSRGraph
    hidden: sp.csr_array
    sources: np.ndarray  # a sample of those with a hidden edge


def ranking(
    G: Any,
    method: str = "LinkPredictor",
    *,
    k: int = 10,
    test: float = 0.1,
    time: Hashable = None,
    weight: Hashable = "weight",
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Hide some edges, and see how many come back among each node's top `k`, beside popularity and path counts.

    Parameters
    ----------
    G : graph
        Of a bipartite graph, the first side asks and the second is ranked.
    method : str
        "LinkPredictor", or a method of :func:`~nx_rnce.embed`, which ranks by :func:`~nx_rnce.predict_links`.
    k : int
    test : float
        The share of the edges to hide.
    time : str, optional
        A column or edge attribute by which the latest edges are hidden. Of those, only new pairs of nodes that were
        there before count. By default, edges are hidden at random.
    weight : str or None
    seed : int
    **options
        For the method, or a table's as in :func:`~nx_rnce.to_csr`.

    Returns
    -------
    pandas.DataFrame
        Recall, NDCG and mean reciprocal rank at `k`, as means over up to 10,000 nodes that have a hidden edge.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> table = nx_rnce.evaluate.ranking(nx.les_miserables_graph(), k=5)
    >>> bool(table["recall@5"]["LinkPredictor"] > table["recall@5"]["popularity"])
    True
    """
    method, k = one_of([OWN_NAME, *BY_NAME])("method", method), whole()("k", k)
    test, seed, reading = fraction("test", test), whole(0)("seed", seed), pop_graph_options(weight, options)
    _, (split,) = ranking_splits(G, reading, time, test, [seed])
    scores = {method: score_method(split, method, k, {"seed": seed, **options})} | score_plain_methods(split, k)
    return pd.DataFrame.from_dict(scores, orient="index").rename_axis("method")


def ranking_splits(
    G: Any, reading: GraphOptions, time: Hashable, share: float, seeds: Iterable[int]
) -> tuple[CSRGraph, list[RankingSplit]]:
    """The graph, and for each seed a split that hides a `share` of its edges: the latest by `time`, or any."""
    if time is None:
        graph = convert(G, reading)
        ranked = _ranked_graph(graph, G)
        return graph, [_random_split(ranked, share, seed) for seed in seeds]
    graph = convert(G, dataclasses.replace(reading, time=time))
    ranked = _ranked_graph(graph, G)
    rows = ranked.edge_table()
    moments, counts = np.unique(np.asarray(rows.times), return_counts=True)
    if len(moments) == 1:
        raise ValueError(f"All edges have the same {time!r}, so none is later than another. Leave out time.")
    cut = moments[np.abs(counts.cumsum()[:-1] / len(rows) - (1 - share)).argmin()]
    train = build.with_edges(ranked, rows.take(rows.times <= cut))
    return graph, [_with_sources(train, _later_edges(train, ranked), seed) for seed in seeds]


def _ranked_graph(graph: CSRGraph, G: Any) -> CSRGraph:
    return users_first(with_declared_sides(graph, G))


def _random_split(graph: CSRGraph, share: float, seed: int) -> RankingSplit:
    lottery = Lottery(graph, np.random.default_rng([seed, 1]))
    return _with_sources(lottery.without(0, share), lottery.drawn(0, share), seed)


def _later_edges(train: CSRGraph, whole_graph: CSRGraph) -> sp.csr_array:
    known = train.to_scipy().astype(bool) + sp.eye_array(len(train), dtype=bool)
    hidden = whole_graph.to_scipy().astype(bool) > known
    had_edges = sp.diags_array((known + known.T).sum(axis=1) > 1, dtype=bool)
    return sp.csr_array(had_edges @ hidden @ had_edges)


def _with_sources(train: CSRGraph, hidden: sp.csr_array, seed: int) -> RankingSplit:
    asks = (np.diff(hidden.indptr) > 0) & ((typed.type_codes(train) == 0) | (not typed.is_bipartite(train)))
    if not asks.any():
        raise ValueError("No hidden edge is a new pair of known nodes, so there is nothing to find. Raise test.")
    sources = np.random.default_rng([seed, 2]).permutation(np.flatnonzero(asks))[:_MOST_SOURCES]
    return RankingSplit(train, hidden, np.sort(sources))


def score_method(split: RankingSplit, method: str, k: int, options: dict[str, Any]) -> dict[str, float]:
    """Fit on the split's training graph, and measure."""
    sources = [split.train.nodes[row] for row in split.sources.tolist()]
    if method == OWN_NAME:
        predictor = LinkPredictor(split.train, **options)
        kv, found = predictor.vectors, predictor.top(k, sources)
    else:
        if method == "auto":
            options = {"task": "recommend" if typed.is_bipartite(split.train) else "links"} | options
        with quiet_about_isolated_nodes():
            kv = embed(split.train, method, **options)
        found = predict_links(kv, split.train, k, sources=sources)
    return _means(Scored(rows_of(kv, found.source), rows_of(kv, found.target), found.score.to_numpy()), split, k)


def score_plain_methods(split: RankingSplit, k: int) -> dict[str, dict[str, float]]:
    no_vectors = node_vectors(split.train.nodes, np.zeros((len(split.train), 128), np.float32))
    with ThreadPool(usable_cores()) as pool:
        context = Context(split.train, no_vectors, None, pool)
        lists = plain_lists(Evidence(context, Plan.of(split.train, context.network, None)), split.sources, k, pool)
    return {name: _means(own, split, k) for name, own in lists.items()}


def _means(lists: Scored, split: RankingSplit, k: int) -> dict[str, float]:
    return dict(zip(metric_names(k), measure(lists, split.hidden, split.sources, k).mean(axis=0), strict=True))
