"""Link prediction and recommendation as users meet them: is a hidden edge among a node's top k?"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.options.checks import flag, one_of, refuse_unused, whole
from nx_rnce.evaluate.ranking_splits import RankingSplit, Splitter
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.index import NodeIndex
from nx_rnce.io.convert import pop_graph_options
from nx_rnce.links.by_vectors import predict_links
from nx_rnce.links.context import QueryBatch, View
from nx_rnce.links.embedding import quiet_about_isolated_nodes
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.predictor import LinkPredictor
from nx_rnce.links.ranking import in_batches, plain_lists
from nx_rnce.links.reports import OWN_NAME
from nx_rnce.links.signals.catalogue import plain_signals
from nx_rnce.methods.catalogue import BY_NAME, embed
from nx_rnce.validation.metrics import Scored, entries, filtered_ranks, measure, metric_names

_MOST_SOURCES = 10_000
# A filtered rank beyond this many wrong answers counts as a tie for the last place.
_DEPTH = 100


class _Queries(NamedTuple):
    view: View
    sources: np.ndarray
    wanted: sp.csr_array
    neutral: sp.csr_array
    length: int  # of the lists that it takes


def ranking(
    G: Any,
    method: str = "LinkPredictor",
    *,
    k: int = 10,
    test: Any = 0.1,
    relation: Hashable = None,
    known: Any = None,
    repeats: bool = False,
    weight: Hashable = "weight",
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Hide some edges, and see how many come back among each node's top `k`, beside the plain methods.

    Parameters
    ----------
    G : graph
        Of a bipartite graph, the first side asks and the second is ranked.
    method : str
        "LinkPredictor", or a method of :func:`~nx_rnce.embed`, which ranks by :func:`~nx_rnce.predict_links`.
    k : int
    test : float, date, "last" or table
        What to hide: a share of the edges, which with times are the latest; all from a date or time on; each source's
        last event; or rows of your own. With times, only pairs of nodes that were there before count.
    relation : optional
        Hide and ask about this relation alone. Test rows with relations are asked about each by its own.
    known : table, optional
        True edges that are neither trained on nor counted as wrong, such as a benchmark's validation triples.
    repeats : bool
        With times: pairs that have occurred before count too.
    weight : str or None
    edge_type, time, rating : str or False, optional
        The columns or edge attributes that have these roles: see :func:`~nx_rnce.to_csr`.
    seed : int
    **options
        For the method, or the roles of columns as in :func:`~nx_rnce.to_csr`.

    Returns
    -------
    pandas.DataFrame
        Recall, NDCG and mean reciprocal rank at `k`, as means over up to 10,000 nodes that have a hidden edge.
        By relation, heads ask as well as tails, and it adds the filtered ``mrr``, ``hits@1`` and hits at `k`, as
        means over the hidden edges.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> table = nx_rnce.evaluate.ranking(nx.les_miserables_graph(), k=5)
    >>> bool(table["recall@5"]["LinkPredictor"] > table["recall@5"]["popularity"])
    True
    """
    method, k = one_of([OWN_NAME, *BY_NAME])("method", method), whole()("k", k)
    seed, repeats = whole(0)("seed", seed), flag("repeats", repeats)
    splitter = Splitter(
        G,
        pop_graph_options(options, weight=weight, edge_type=edge_type, time=time, rating=rating),
        test,
        relation,
        known,
    )
    split, own = splitter.split(seed), {"seed": seed, **({"horizon": splitter.horizon} if method == OWN_NAME else {})}
    if repeats and split.context.now is None:
        raise ValueError("repeats=True needs times. Name their column by time.")
    scores = {method: score_method(split, method, k, own | options, repeats)} | score_plain_methods(split, k, repeats)
    return pd.DataFrame.from_dict(scores, orient="index").rename_axis("method")


def _queries(split: RankingSplit, k: int, repeats: bool) -> Iterator[_Queries]:
    context, directed = split.context, split.context.graph.directed
    hidden = context.numbered(split.hidden) if split.by_relation else split.hidden
    relations = np.unique(np.asarray(hidden.relations)).tolist() if split.by_relation else [None]

    def flags(table: EdgeTable, view: View) -> sp.csr_array:
        if view.relation is not None and table.relations is not None:
            table = table.take(
                np.array([own == context.relations[view.relation] for own in table.relation_names])[table.relations]
            )
        return (table.reversed() if view.backward else table).flags(len(context.graph), directed)

    for relation in relations:
        for backward in (False, True)[: 1 + (split.by_relation and directed)]:
            view = context.view(relation, backward)
            wanted, neutral = (
                sp.csr_array(flags(hidden, view) > (view.barred if repeats else view.known)),
                flags(split.neutral, view),
            )
            sources = np.intersect1d(np.flatnonzero(np.diff(wanted.indptr)), view.usual_sources())
            sources = np.sort(np.random.default_rng([split.seed, 2]).permutation(sources)[:_MOST_SOURCES])
            spare = np.diff(neutral.indptr) + split.by_relation * (np.diff(wanted.indptr) + _DEPTH)
            if len(sources):
                yield _Queries(view, sources, wanted, sp.csr_array(neutral > wanted), k + int(spare[sources].max()))


def score_method(
    split: RankingSplit, method: str, k: int, options: dict[str, Any], repeats: bool = False
) -> dict[str, float]:
    """Fit on the split's training graph, and measure."""
    context, train = split.context, split.context.graph
    if method != OWN_NAME:
        refuse_unused(
            f"with method={method!r}, only with LinkPredictor",
            relation=split.by_relation or None,
            repeats=repeats or None,
        )
        options = ({"task": "recommend" if context.is_bipartite else "links"} if method == "auto" else {}) | options
    with quiet_about_isolated_nodes():
        fitted: Any = LinkPredictor(train, **options) if method == OWN_NAME else embed(train, method, **options)
    nodes = NodeIndex.of(train)

    def lists(queries: _Queries) -> dict[str, Scored]:
        view, ends = queries.view, ("source", "target")[:: -1 if queries.view.backward else 1]
        asked: dict[str, Any] = {f"{ends[0]}s": nodes.ids_at(queries.sources).tolist()}
        if not context.has_appeared.all():
            asked["candidates"] = nodes.ids_at(context.has_appeared).tolist()
        relation = None if view.relation is None else context.relations[view.relation]
        if method != OWN_NAME:
            found = predict_links(fitted, train, queries.length, **asked)
        elif relation is None or relation in (train.relations or ()):
            found = fitted.top(queries.length, relation=relation, repeats=repeats, **asked)
        else:
            return {method: Scored.joined([])}
        sources, targets = (nodes.rows(found[end]) for end in ends)
        return {method: Scored(sources, targets, found.score.to_numpy())}

    return _means(split, k, repeats, lists)[method]


def score_plain_methods(split: RankingSplit, k: int, repeats: bool = False) -> dict[str, dict[str, float]]:
    evidence = Evidence(split.context, plain_signals(split.context))

    def lists(queries: _Queries) -> dict[str, Scored]:
        def of_batch(batch: QueryBatch) -> dict[str, Scored]:
            sizes = evidence.list_sizes(batch, 2 * queries.length)
            owners, targets = evidence.candidates(batch, batch.view.pool(batch.type), sizes, repeats)
            found = plain_lists(
                evidence, batch, owners, targets, evidence.as_asked(batch, owners, targets), queries.length, repeats
            )
            return {name: own._replace(sources=batch.rows[own.sources]) for name, own in found[-1].items()}

        with split.context.threads() as pool:
            parts = in_batches(queries.view, queries.sources, of_batch, pool, queries.length)
        return {
            name: Scored.joined([own[name] for own in parts if name in own])
            for name in dict.fromkeys(name for own in parts for name in own)
        }

    return _means(split, k, repeats, lists)


def _means(
    split: RankingSplit, k: int, repeats: bool, lists: Callable[[_Queries], dict[str, Scored]]
) -> dict[str, dict[str, float]]:
    """A method that has no list for some queries has missed those."""
    sums, counts = defaultdict[str, np.ndarray](lambda: np.zeros(6)), np.zeros(6)
    for queries in _queries(split, k, repeats):
        _, sources, wanted, neutral, _ = queries
        counts += np.repeat([len(sources), np.diff(wanted.indptr)[sources].sum()], 3)
        for name, found in lists(queries).items():
            found = found.take(~entries(neutral, found.sources, found.targets))
            ranks = filtered_ranks(found, wanted, sources)
            sums[name][:3] += measure(found.take(found.ranks() < k), wanted, sources, k).sum(axis=0)
            sums[name][3:] += np.sum([1 / ranks, ranks <= 1, ranks <= k], axis=1)
    if not sums:
        raise ValueError("No hidden edge is a new pair of known nodes, so there is nothing to find. Raise test.")
    names = [*metric_names(k), *["mrr", "hits@1", f"hits@{k}"] * split.by_relation]
    return {name: dict(zip(names, (own / counts).tolist(), strict=False)) for name, own in sums.items()}
