"""Learn, for each relation, which evidence predicts hidden edges; and check that on other hidden edges."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.links import ranking
from nx_rnce.links.context import Context
from nx_rnce.links.evidence import Asking, Evidence
from nx_rnce.links.hiding import Lottery
from nx_rnce.links.metrics import Scored, entries, measure
from nx_rnce.links.path_types import HEURISTICS, PathType
from nx_rnce.links.plan import Plan, edges_of
from nx_rnce.links.ranker import Examples, Ranker, fit_ranker, linear_ranker
from nx_rnce.runtime.threads import ThreadPool
from nx_rnce.vectors.node_vectors import NodeVectors

OWN_NAME, REPORTED_K = "LinkPredictor", 10
# With fewer edges than this, a relation is ranked by the fixed rule.
FEWEST_EDGES = 200

_FOLDS = 10
# Of a fold's hidden edges, this share is kept for the report.
_CHECKED = 0.2
# Folds are hidden one after another until they have given so many edges, or have cost as much as so many.
_ENOUGH_EDGES, _MOST_EMBEDDED_EDGES = 4000, 400_000
_MOST_HIDDEN_ENDS, _MOST_SOURCES, _MOST_CHECKED_SOURCES = 16_000, 12_000, 1000
_MOST_EXAMPLES, _RANDOM_PAIRS = 400_000, 8


class Lesson(NamedTuple):
    """What was learnt about one relation."""

    plan: Plan
    ranker: Ranker
    report: dict[str, list[float]]  # by method: its three metrics, and the number of hidden edges that they rest on

    def as_plain(self) -> dict[str, Any]:
        """Arrays and plain values, which name none of our classes."""
        return (
            self.plan._asdict()
            | {"paths": list(map(tuple, self.plan.paths)), "report": self.report}
            | self.ranker._asdict()
        )

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Lesson":
        paths = [PathType(tuple(kinds), tuple(dampings), *rest) for kinds, dampings, *rest in plain["paths"]]
        ranker = Ranker(*(plain[name] for name in Ranker._fields))
        return cls(Plan(plain["relation"], plain["joins"], paths), ranker, plain["report"])


class _Check(NamedTuple):
    """One fold's test of a ranker that is not fitted yet."""

    hidden: sp.csr_array
    sources: np.ndarray
    pairs: Scored
    evidence: np.ndarray
    plain: dict[str, Scored]


def edge_count(graph: CSRGraph, relation: Hashable) -> int:
    edges = edges_of(graph, relation)
    return (edges.nnz - np.count_nonzero(edges.diagonal())) // (1 if graph.directed else 2)


def fold_count(graph: CSRGraph, relation: Hashable) -> int:
    """How many tenths of the graph's edges are hidden in turn, for this relation's sake."""
    edges = edge_count(graph, relation)
    if edges < FEWEST_EDGES:
        return 0
    return max(
        min(math.ceil(_FOLDS * _ENOUGH_EDGES / edges), _MOST_EMBEDDED_EDGES // edge_count(graph, None), _FOLDS), 1
    )


def fixed_rule(evidence: Evidence) -> Ranker:
    """Resource allocation, then three-step paths and the cosine. Degrees break ties."""
    paths, traits = len(evidence.plan.paths), evidence.context.nodes.traits.shape[1]
    weights = np.zeros(evidence.width, np.float32)
    weights[[list(HEURISTICS).index(name) for name in ("resource allocation", "three-step paths")]] = 1, 0.3
    weights[paths], weights[[-2 * traits, -traits]] = 1, 0.05
    return linear_ranker(np.full(paths, 0.1, np.float32), weights)


def learn(
    whole: Context,
    embed: Callable[[CSRGraph], NodeVectors],
    relations: list[Hashable],
    pool: ThreadPool,
    generator: np.random.Generator,
) -> dict[Hashable, Lesson]:
    """Hide each fold in turn, `embed` what is left, and gather examples. Then fit a ranker for each relation."""
    graph = whole.graph
    plans = {name: Plan.of(graph, whole.network, name) for name in relations}
    folds = {name: fold_count(graph, name) for name in relations}
    lottery = Lottery(graph, generator)
    examples, checks = defaultdict[Hashable, list[Examples]](list), defaultdict[Hashable, list[_Check]](list)
    for fold in range(max(folds.values())):
        low, middle, high = np.array([fold, fold + _CHECKED, fold + 1]) / _FOLDS
        rest = lottery.without(low, high)
        context = Context(rest, embed(rest), whole.features, pool, whole.network)
        for name in (name for name in relations if fold < folds[name]):
            evidence, edges = Evidence(context, plans[name]), edges_of(graph, name).astype(bool)
            checked, learnt = (
                sp.csr_array(edges.multiply(lottery.drawn(*ends))) for ends in ((low, middle), (middle, high))
            )
            examples[name] += _examples(evidence, learnt, checked, folds[name], pool, generator)
            if checked.nnz:
                checks[name].append(_check(evidence, learnt, checked, folds[name], pool, generator))
    lessons = {}
    for name, plan in plans.items():
        if any(each.is_edge.any() for each in examples[name]) and not all(own.is_edge.all() for own in examples[name]):
            ranker = fit_ranker(
                Examples(*map(np.concatenate, zip(*examples.pop(name), strict=True))), len(plan.paths), generator
            )
        else:
            ranker = fixed_rule(Evidence(whole, plan))
        lessons[name] = Lesson(plan, ranker, _report(ranker, checks[name], counted_twice=_is_mutual(whole)))
    return lessons


def _is_mutual(context: Context) -> bool:
    """Whether both ends of an edge are sources."""
    return not (context.graph.directed or context.recommends)


def usual_sources(context: Context, plan: Plan) -> np.ndarray:
    """The nodes that an edge may begin at; of a bipartite graph, the first side."""
    return np.flatnonzero(context.types == 0 if context.recommends else plan.starts[context.types])


def _examples(
    evidence: Evidence,
    learnt: sp.csr_array,
    checked: sp.csr_array,
    folds: int,
    pool: ThreadPool,
    generator: np.random.Generator,
) -> list[Examples]:
    """For a sample of the sources: their hidden edges, their shortlists, and a few pairs from anywhere."""
    sources, nodes = usual_sources(evidence.context, evidence.plan), learnt.shape[0]
    ends = max(np.diff(learnt.indptr)[sources].sum(), 1)
    wanted = min(len(sources) * _MOST_HIDDEN_ENDS // ends + 1, _MOST_SOURCES)
    sources, key = np.sort(generator.permutation(sources)[:wanted]), generator.integers(2**63)
    room = _MOST_EXAMPLES / folds / len(sources)

    def gather(asking: Asking) -> Examples:
        rows, offer, random = asking.rows, evidence.offer(asking.type), np.random.default_rng([key, asking.rows[0]])
        owners, targets = evidence.shortlist(asking, offer, ranking.list_sizes(evidence, rows, 1, by_degree=True))
        listed, hidden = owners * nodes + targets, learnt[rows].tocoo()
        shares = min(room * len(rows) / max(len(listed), 1), 1), min(_RANDOM_PAIRS / len(offer.by_popularity), 1)
        others = random.choice(
            len(rows) * len(offer.by_popularity), round(shares[1] * len(rows) * len(offer.by_popularity)), False
        )
        others = others // len(offer.by_popularity) * nodes + offer.by_popularity[others % len(offer.by_popularity)]
        edges = hidden.row.astype(np.int64) * nodes + hidden.col
        codes = np.unique(
            np.concatenate([edges, listed[random.random(len(listed)) < shares[0]], others[~np.isin(others, listed)]])
        )
        owners, targets = np.divmod(codes, nodes)
        kept = evidence.is_new(asking, owners, targets) & ~entries(checked, rows[owners], targets)
        offset = -np.log(np.where(np.isin(codes[kept], listed), *shares), dtype=np.float32)
        return Examples(evidence.about(asking, owners[kept], targets[kept]), np.isin(codes[kept], edges), offset)

    return ranking.for_sources(evidence, sources, gather, pool)


def _check(
    evidence: Evidence,
    learnt: sp.csr_array,
    checked: sp.csr_array,
    folds: int,
    pool: ThreadPool,
    generator: np.random.Generator,
) -> _Check:
    """The evidence for the shortlists of some sources that have an edge in `checked`."""
    evidence.known = sp.csr_array(evidence.known + learnt)
    sources = usual_sources(evidence.context, evidence.plan)
    sources = generator.permutation(sources[np.diff(checked.indptr)[sources] > 0])
    sources = np.sort(sources[: _MOST_CHECKED_SOURCES // folds])

    def gather(asking: Asking) -> tuple[Scored, np.ndarray]:
        sizes = ranking.list_sizes(evidence, asking.rows, REPORTED_K)
        owners, targets = evidence.shortlist(asking, evidence.offer(asking.type), sizes)
        return Scored(asking.rows[owners], targets, np.zeros(len(owners))), evidence.about(asking, owners, targets)

    pairs, columns = zip(*ranking.for_sources(evidence, sources, gather, pool), strict=True)
    plain = ranking.plain_lists(evidence, sources, REPORTED_K, pool)
    return _Check(checked, sources, Scored.joined(list(pairs)), np.concatenate(columns), plain)


def _report(ranker: Ranker, checks: list[_Check], counted_twice: bool) -> dict[str, list[float]]:
    if not checks:
        return {}
    names = [OWN_NAME, *dict.fromkeys(name for check in checks for name in check.plain)]
    metrics, edges = defaultdict(list), 0
    for check in checks:
        lists = check.plain | {OWN_NAME: check.pairs._replace(scores=ranker.score(check.evidence)).top(REPORTED_K)}
        for name in names:
            metrics[name].append(measure(lists.get(name, Scored.joined([])), check.hidden, check.sources, REPORTED_K))
        edges += (
            check.hidden[check.sources].nnz - counted_twice * check.hidden[check.sources][:, check.sources].nnz // 2
        )
    return {name: [*np.concatenate(metrics[name]).mean(axis=0).tolist(), int(edges)] for name in names}
