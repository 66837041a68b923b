"""Vectors of a knowledge graph's entities and relations, by ComplEx: `task="triples"`."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import DISTANCES, Options
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.initialization import earlier_rows
from nx_rnce.engine.sampling.epochs import EpochSampler
from nx_rnce.engine.training.encoders import EXTRA, SOURCE, RelationEncoder, rotated
from nx_rnce.engine.training.model import Model
from nx_rnce.engine.training.query_softmax import ANSWER, QuerySoftmax
from nx_rnce.engine.training_job import Training
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable, pair_codes
from nx_rnce.validation.splitters import EdgeFolds
from nx_rnce.vectors.node_vectors import NodeVectors, RelationVectors

_RATE, _RATE_TO_GO_ON, _SPREAD, _GROUP, _NEGATIVES, _NOISE_POWER = 0.08, 0.03, 0.01, 512, 512, 0.75
_PENALTIES, _NEAR_TIE = (0.012, 0.03, 0.07, 0.15), 0.005
# Each penalty trains for one round, and the best goes on for as long as hidden triples gain.
_EPOCHS_A_ROUND, _FEWEST_A_ROUND, _MOST_A_ROUND, _MOST_ROUNDS, _LEAST_GAIN = 5, 100_000, 1_500_000, 8, 0.001
_MOST_EPOCHS_A_ROUND = 12
_HIDDEN_SHARE, _MOST_HIDDEN, _FEWEST_HIDDEN, _MOST_RIVALS = 0.05, 2000, 20, 20_000
_PAIRS_A_PART = 100_000


def embed_triples(G: Any, given: Options) -> NodeVectors:
    unused = {name: vars(given)[name] for name in ("damping", "group_size", "schedule", "checkpoint", "client")}
    refuse_unused("with task='triples'", **unused)
    graph, data = prepare(G, given)
    _check(graph, given)
    table = dataclasses.replace(graph, log=None).edge_table()
    every = _pairs(table, graph)
    fewest = min(_FEWEST_A_ROUND, _MOST_EPOCHS_A_ROUND * len(every))
    a_round = int(np.clip(_EPOCHS_A_ROUND * len(every), fewest, max(_MOST_A_ROUND, len(every))))
    goes_on = getattr(given.init, "relation_vectors", None) is not None
    own = Options(negatives=_NEGATIVES, learning_rate=_RATE, init="random", workers=usable_cores())
    if goes_on:
        own = Options(
            penalty=given.init.info.get("penalty"), learning_rate=_RATE_TO_GO_ON, samples=2 * a_round
        ).with_defaults(own)
    parts = Options(parts=min(int(np.clip(len(every) // _PAIRS_A_PART, 2, 8)), max(data.active // 2, 1)))
    distance = nce.distance_defaults(given, dict.fromkeys(filter(None, DISTANCES), 0.0))
    with Training(data, given.with_defaults(parts), own, distance) as job:
        job.require_tables(5)
        findings: dict[str, Any] = {}
        if job.options.penalty is None or job.options.samples is None:
            model, findings = _search(job, graph, table, a_round)
        else:
            model = _start(job, graph)
            _train(job, model, every, job.options.penalty, job.options.samples, share=1.0)
        rows = model.nodes.values
        kv = job.result(rows[: len(graph)].copy(), score="cosine", **findings)
    forward, backward = rows[len(graph) :: 2], rows[len(graph) + graph.directed :: 2]
    kv.relation_vectors = RelationVectors(table.relation_names, np.stack([forward, backward]))
    return kv


def _check(graph: CSRGraph, given: Options) -> None:
    if not graph.relations:
        raise ValueError("task='triples' needs relations. Name their column or edge attribute by edge_type.")
    if graph.features:
        raise ValueError("task='triples' learns from the triples alone. Pass features=False, or another task.")
    if given.dim % 2:
        raise ValueError(
            f"task='triples' pairs its columns into complex numbers, so dim must be even, not {given.dim}."
        )
    if isinstance(given.init, str) and given.init != "random":
        raise ValueError("task='triples' starts at random, or from earlier vectors. Leave out init.")


def _pairs(table: EdgeTable, graph: CSRGraph) -> np.ndarray:
    """Each triple from either end. The rows of a relation and of its inverse follow those of the entities."""
    rows = len(graph) + 2 * np.asarray(table.relations, np.int64)
    both = [table.sources, table.targets, rows], [table.targets, table.sources, rows + graph.directed]
    return np.vstack(list(map(np.column_stack, both))).astype(np.uint32)


def _start(job: Training, graph: CSRGraph) -> Model:
    names, init = list(graph.relations or ()), job.options.init
    model = Model(*(PaddedMatrix(len(graph) + 2 * len(names), job.options.dim) for _ in range(2)))
    model.nodes.fill_uniform(_SPREAD, job.stream.child("start").generator())
    if not isinstance(init, str):
        rows, vectors, _ = earlier_rows(job, init)
        model.nodes.values[rows] = vectors
    if earlier := getattr(init, "relation_vectors", None):
        known = dict(zip(earlier.names, earlier.values.swapaxes(0, 1), strict=True))
        for row, name in zip(range(len(graph), len(model.nodes.values), 2), names, strict=True):
            model.nodes.values[row : row + 2] = known.get(name, model.nodes.values[row : row + 2])
    return model


def _train(job: Training, model: Model, pairs: np.ndarray, penalty: float, samples: int, share: float) -> None:
    noise = np.bincount(pairs[:, ANSWER]) ** _NOISE_POWER
    encoder, group = RelationEncoder(penalty), min(_GROUP, max(len(pairs) // 8, 8))
    learner = QuerySoftmax(encoder, nce.regularized(job.options), noise, job.options.negatives, group)
    job.fit(model, EpochSampler(pairs, samples, group), learner, decays=False, share=share)


def _search(job: Training, graph: CSRGraph, table: EdgeTable, a_round: int) -> tuple[Model, dict[str, Any]]:
    """Train while some triples are hidden, which choose the penalty and the length. The last round has them too."""
    options, every, generator = job.options, _pairs(table, graph), job.stream.child("hidden").generator()
    split = EdgeFolds(table, graph.directed, generator).split(0, min(_HIDDEN_SHARE, _MOST_HIDDEN / len(table)))
    if len(split.hidden) < _FEWEST_HIDDEN:
        model, samples = _start(job, graph), options.samples or _MOST_ROUNDS // 2 * a_round
        penalty = _PENALTIES[1] if options.penalty is None else options.penalty
        _train(job, model, every, penalty, samples, share=1.0)
        return model, {"penalty": penalty, "samples": samples}
    pairs, check = _pairs(split.train, graph), _Check(_pairs(split.hidden, graph), every, generator)
    a_round = a_round if options.samples is None else max(options.samples // _MOST_ROUNDS, 1)
    share = 1 / (_MOST_ROUNDS + 2)

    def trial(penalty: float) -> _Trial:
        model = _start(job, graph)
        _train(job, model, pairs, penalty, a_round, share)
        return _Trial(check.mrr(model), penalty, model)

    epochs, rounds = a_round / len(pairs), 1
    mrr, penalty, model = _best_penalty(trial, epochs) if options.penalty is None else trial(options.penalty)
    while rounds < _MOST_ROUNDS - 1:
        _train(job, model, pairs, penalty, a_round, share)
        before, mrr, rounds = mrr, check.mrr(model), rounds + 1
        if options.samples is None and mrr < before + _LEAST_GAIN:
            break
    # The hidden triples have to catch up.
    late = np.tile(_pairs(split.hidden.followed_by(split.withheld), graph), (rounds // 3, 1))
    job.curves.clear()
    _train(job, model, np.vstack([every, late]), penalty, a_round, share)
    job.progress.advance(1.0)
    return model, {"penalty": penalty, "samples": (rounds + 1) * a_round, "hidden_mrr": mrr}


class _Trial(NamedTuple):
    mrr: float
    penalty: float
    model: Model


def _best_penalty(trial: Callable[[float], _Trial], epochs: float) -> _Trial:
    """A higher penalty learns more slowly and ends better, so it may trail a little, and more after fewer `epochs`."""
    low, high = map(trial, _PENALTIES[1:3])
    if high.mrr < low.mrr - _NEAR_TIE * max(_EPOCHS_A_ROUND / epochs, 1) ** 2:
        return max(low, trial(_PENALTIES[0]), key=lambda own: own.mrr)
    return high if high.mrr < low.mrr + _NEAR_TIE else max(high, trial(_PENALTIES[3]), key=lambda own: own.mrr)


class _Check:
    """The filtered mean reciprocal rank of hidden pairs, among a sample of the entities."""

    def __init__(self, hidden: np.ndarray, every: np.ndarray, generator: np.random.Generator) -> None:
        self._hidden, self._rivals = hidden, generator.permutation(np.unique(every[:, ANSWER]))[:_MOST_RIVALS]
        asked, queries = np.unique(pair_codes(every[:, SOURCE], every[:, EXTRA]), return_inverse=True)
        known = sp.csr_array((np.ones(len(every), bool), (queries, every[:, ANSWER])))
        self._known = known[np.searchsorted(asked, pair_codes(hidden[:, SOURCE], hidden[:, EXTRA]))][:, self._rivals]

    def mrr(self, model: Model) -> float:
        rows, ranks = model.nodes.values, []
        rivals = rows[self._rivals]
        for start in range(0, len(self._hidden), _GROUP):
            pairs = self._hidden[start : start + _GROUP]
            queries = rotated(rows[pairs[:, SOURCE]], rows[pairs[:, EXTRA]])
            are_ahead = queries @ rivals.T >= np.einsum("ij,ij->i", queries, rows[pairs[:, ANSWER]])[:, None]
            are_ahead[self._known[start : start + _GROUP].nonzero()] = False
            ranks.append(1 + np.count_nonzero(are_ahead, axis=1))
        return float(np.mean(1 / np.concatenate(ranks)))
