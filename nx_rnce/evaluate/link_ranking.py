"""Link prediction and recommendation as users meet them: is a hidden edge among a node's top k?"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.options.checks import flag, one_of, refuse_unused, whole
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.evaluate.ranking_trials import RankingTrial, RankingTrials
from nx_rnce.graph.index import NodeIndex
from nx_rnce.io.convert import pop_graph_options
from nx_rnce.links.by_vectors import predict_links
from nx_rnce.links.embedding import quiet_about_isolated_nodes
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.predictor import LinkPredictor
from nx_rnce.links.ranking import in_batches, plain_lists
from nx_rnce.links.reports import PREDICTOR_NAME
from nx_rnce.links.signals.catalogue import settings_by_name
from nx_rnce.links.views import QueryBatch, View
from nx_rnce.links.workspace import Workspace
from nx_rnce.methods.catalogue import BY_NAME, embed
from nx_rnce.validation.ranking_metrics import RankingScores, Scored, entries

_MAX_SOURCES = 10_000
# For filtered ranks, lists are long enough for so many wrong answers. A hidden edge beyond those ties for last place.
_FILTERED_DEPTH = 100


class _Queries(NamedTuple):
    """The sources that ask about one relation in one direction."""

    view: View
    sources: np.ndarray
    wanted: sp.csr_array
    ignored: sp.csr_array  # the pairs that are neither right nor wrong
    list_length: int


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
    method, k = one_of([PREDICTOR_NAME, *BY_NAME])("method", method), whole()("k", k)
    seed, repeats = whole(0)("seed", seed), flag("repeats", repeats)
    graph_options = pop_graph_options(options, weight=weight, edge_type=edge_type, time=time, rating=rating)
    trials = RankingTrials(G, graph_options, test, relation, known, options.get("horizon"))
    trial = trials.trial(seed)
    if repeats and not trial.task.predicts_repeats:
        raise ValueError("repeats=True needs times. Name their column by time.")
    defaults = {"seed": seed, "horizon": trials.horizon} if method == PREDICTOR_NAME else {"seed": seed}
    scores = {method: score_method(trial, method, k, defaults | options, repeats)}
    scores |= score_plain_methods(trial, k, repeats)
    return pd.DataFrame.from_dict(scores, orient="index").rename_axis("method")


def score_method(
    trial: RankingTrial, method: str, k: int, options: dict[str, Any], repeats: bool = False
) -> dict[str, float]:
    """Fit a method on the trial's training graph, and measure its lists."""
    snapshot = trial.hold_out.snapshot
    train = snapshot.graph
    if method != PREDICTOR_NAME:
        unused = {"relation": trial.task.relations, "repeats": repeats or None}
        refuse_unused(f"with method={method!r}, only with LinkPredictor", **unused)
    if method == "auto":
        options = {"task": "recommend" if snapshot.is_bipartite else "links"} | options
    with quiet_about_isolated_nodes():
        fitted: Any = LinkPredictor(train, **options) if method == PREDICTOR_NAME else embed(train, method, **options)
    nodes = NodeIndex.of(train)

    def lists(queries: _Queries) -> dict[str, Scored]:
        view = queries.view
        asking_end, other_end = ("target", "source") if view.backward else ("source", "target")
        request: dict[str, Any] = {f"{asking_end}s": nodes.ids_at(queries.sources).tolist()}
        if not snapshot.is_present.all():
            request["candidates"] = nodes.ids_at(snapshot.is_present).tolist()
        relation = None if view.relation is None else snapshot.relations[view.relation]
        if method != PREDICTOR_NAME:
            found = predict_links(fitted, train, queries.list_length, **request)
        elif relation is None or relation in (train.relations or ()):
            found = fitted.top(queries.list_length, relation=relation, repeats=repeats, **request)
        else:  # all edges of the relation are hidden
            return {method: Scored.joined([])}
        return {method: Scored(nodes.rows(found[asking_end]), nodes.rows(found[other_end]), found.score.to_numpy())}

    return _measure(trial, k, repeats, lists)[method]


def score_plain_methods(trial: RankingTrial, k: int, repeats: bool = False) -> dict[str, dict[str, float]]:
    """Measure popularity, and the plain methods that the task's signals give."""
    snapshot = trial.hold_out.snapshot
    signals = trial.plain_task.signals(snapshot)
    with_baselines = {signal: settings for signal, settings in signals.items() if signal.has_baselines()}
    workspace = Workspace(Stream.from_seed(trial.seed), workers=None)
    evidence = Evidence(snapshot, workspace, settings_by_name(with_baselines))

    def lists(queries: _Queries) -> dict[str, Scored]:
        def lists_of_batch(batch: QueryBatch) -> dict[str, Scored]:
            sizes = evidence.list_sizes(batch, 2 * queries.list_length)
            positions, targets = evidence.candidates(batch, batch.view.pool(batch.type), sizes, repeats)
            parts = evidence.as_asked(batch, positions, targets)
            by_method = plain_lists(evidence, batch, positions, targets, parts, queries.list_length, repeats)[-1]
            return {method: found._replace(sources=batch.rows[found.sources]) for method, found in by_method.items()}

        with workspace.threads() as pool:
            batches = in_batches(queries.view, queries.sources, lists_of_batch, pool, queries.list_length)
        parts_by_method = defaultdict[str, list[Scored]](list)
        for by_method in batches:
            for method, found in by_method.items():
                parts_by_method[method].append(found)
        return {method: Scored.joined(parts) for method, parts in parts_by_method.items()}

    return _measure(trial, k, repeats, lists)


def _measure(
    trial: RankingTrial, k: int, repeats: bool, lists: Callable[[_Queries], dict[str, Scored]]
) -> dict[str, dict[str, float]]:
    """The metrics of each method that `lists` answers for."""
    scores = RankingScores(k)
    for queries in _queries(trial, k, repeats):
        counted = {
            method: found.take(~entries(queries.ignored, found.sources, found.targets))
            for method, found in lists(queries).items()
        }
        scores.add(counted, queries.wanted, queries.sources)
    if not scores.methods:
        raise ValueError("No hidden edge is a new pair of known nodes, so there is nothing to find. Raise test.")
    if trial.task.relations is None:
        return {method: scores.means(method) for method in scores.methods}
    return {method: scores.means(method) | scores.filtered_means(method) for method in scores.methods}


def _queries(trial: RankingTrial, k: int, repeats: bool) -> Iterator[_Queries]:
    hold_out = trial.hold_out
    for relation, backward, _, is_reported in trial.task.questions(hold_out):
        if not is_reported:
            continue
        view = hold_out.views(relation, backward)
        never_listed = view.barred if repeats else view.known
        wanted = sp.csr_array(view.flags(hold_out.answers) > never_listed)
        withheld = view.flags(hold_out.withheld)
        sources = np.intersect1d(np.flatnonzero(np.diff(wanted.indptr)), view.usual_sources())
        if len(sources) == 0:
            continue
        sources = np.sort(np.random.default_rng([trial.seed, 2]).permutation(sources)[:_MAX_SOURCES])
        # A list needs room for the pairs that do not count against it.
        extra_lengths = np.diff(withheld.indptr)
        if relation is not None:
            extra_lengths = extra_lengths + np.diff(wanted.indptr) + _FILTERED_DEPTH
        yield _Queries(view, sources, wanted, sp.csr_array(withheld > wanted), k + int(extra_lengths[sources].max()))
