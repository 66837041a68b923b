"""Vectors of a knowledge graph's entities and relations, by ComplEx: `task="triples"`."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import DISTANCES, Options
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.initialization import earlier_rows
from nx_rnce.engine.query_training import adagrad_model, fit_queries
from nx_rnce.engine.training.encoders import EXTRA, SOURCE, RelationEncoder, rotated
from nx_rnce.engine.training.model import EmbeddingModel
from nx_rnce.engine.training.query_softmax import ANSWER
from nx_rnce.engine.training_job import Training
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable, pair_codes
from nx_rnce.validation.ranking_metrics import filtered_places
from nx_rnce.validation.splitters import EdgeFolds
from nx_rnce.vectors.node_vectors import NodeVectors, RelationVectors

_LEARNING_RATE = 0.08
_WARM_START_RATE = 0.03
_START_SPREAD = 0.01
_MAX_GROUP_SIZE = 512
_NEGATIVES = 512

# The penalties that are tried. A difference in MRR under _NEAR_TIE counts as none.
_PENALTIES = 0.012, 0.03, 0.07, 0.15
_NEAR_TIE = 0.005

# Each penalty trains for one round. The best continues while a round raises the hidden triples' MRR by _MIN_GAIN.
_MAX_ROUNDS = 8
_MIN_GAIN = 0.001
# The length of a round: more epochs on a small graph, and fewer on a large one.
_EPOCHS_PER_ROUND = 5
_MAX_EPOCHS_PER_ROUND = 12
_MIN_PAIRS_PER_ROUND = 100_000
_MAX_PAIRS_PER_ROUND = 1_500_000

# The triples that are hidden for validation, and among how many entities they are ranked.
_HIDDEN_SHARE = 0.05
_MIN_HIDDEN = 20
_MAX_HIDDEN = 2000
_MAX_CANDIDATES = 20_000

# For this many pairs, one more group's gradient is computed in parallel.
_PAIRS_PER_PART = 100_000


def embed_triples(G: Any, given: Options) -> NodeVectors:
    """Train ComplEx with inverse relations. Hidden triples choose the penalty and the budget, unless both are given."""
    unused = {name: vars(given)[name] for name in ("damping", "group_size", "schedule", "checkpoint", "client")}
    refuse_unused("with task='triples'", **unused)
    graph, data = prepare(G, given)
    _check_input(graph, given)
    triples = dataclasses.replace(graph, log=None).edge_table()
    all_pairs = _training_pairs(triples, graph)
    round_size = _round_size(len(all_pairs))
    parts = min(int(np.clip(len(all_pairs) // _PAIRS_PER_PART, 2, 8)), max(data.active // 2, 1))
    with Training(data, given.with_defaults(Options(parts=parts)), _defaults(given, round_size)) as job:
        job.require_tables(5)
        findings: dict[str, Any] = {}
        if job.options.penalty is None or job.options.samples is None:
            model, findings = _train_with_validation(job, graph, triples, all_pairs, round_size)
        else:
            model = _initial_model(job, graph)
            _train(job, model, all_pairs, job.options.penalty, job.options.samples, share=1.0)
        kv = job.result(model.nodes.values[: len(graph)].copy(), score="cosine", **findings)
    relation_rows = model.nodes.values[len(graph) :]
    forward = relation_rows[0::2]
    backward = relation_rows[1::2] if graph.directed else forward
    kv.relation_vectors = RelationVectors(triples.relation_names, np.stack([forward, backward]))
    return kv


def _check_input(graph: CSRGraph, given: Options) -> None:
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


def _defaults(given: Options, round_size: int) -> Options:
    """The defaults. A warm start from an earlier result keeps its penalty, and trains briefly at a low rate."""
    defaults = Options(negatives=_NEGATIVES, learning_rate=_LEARNING_RATE, init="random", workers=usable_cores())
    if getattr(given.init, "relation_vectors", None) is not None:
        penalty = given.init.info.get("penalty")
        defaults = dataclasses.replace(
            defaults, penalty=penalty, learning_rate=_WARM_START_RATE, samples=2 * round_size
        )
    zero_betas = {dist: 0.0 for dist in DISTANCES if dist is not None}
    return defaults.with_defaults(nce.distance_defaults(given, zero_betas))


def _round_size(pairs: int) -> int:
    """How many pairs one round trains on. It is at least one epoch."""
    lowest = min(_MIN_PAIRS_PER_ROUND, _MAX_EPOCHS_PER_ROUND * pairs)
    highest = max(_MAX_PAIRS_PER_ROUND, pairs)
    return int(np.clip(_EPOCHS_PER_ROUND * pairs, lowest, highest))


def _training_pairs(triples: EdgeTable, graph: CSRGraph) -> np.ndarray:
    """Each triple as `(head, tail, relation's row)`, and again as `(tail, head, inverse relation's row)`.

    After the entities, the table has two rows for each relation. In an undirected graph, a relation is its own inverse.
    """
    relation_rows = len(graph) + 2 * np.asarray(triples.relations, np.int64)
    inverse_rows = relation_rows + 1 if graph.directed else relation_rows
    forward = np.column_stack([triples.sources, triples.targets, relation_rows])
    backward = np.column_stack([triples.targets, triples.sources, inverse_rows])
    return np.vstack([forward, backward]).astype(np.uint32)


def _initial_model(job: Training, graph: CSRGraph) -> EmbeddingModel:
    """Random rows, except for the entities and relations that the option `init` has vectors for."""
    init = job.options.init
    relations = list(graph.relations or ())
    model = adagrad_model(job, len(graph) + 2 * len(relations), _START_SPREAD)
    if not isinstance(init, str):
        rows, vectors, _ = earlier_rows(job, init)
        model.nodes.values[rows] = vectors
    if earlier := getattr(init, "relation_vectors", None):
        known = dict(zip(earlier.names, earlier.values.swapaxes(0, 1), strict=True))
        for number, name in enumerate(relations):
            if name in known:
                row = len(graph) + 2 * number
                model.nodes.values[row : row + 2] = known[name]
    return model


def _train(job: Training, model: EmbeddingModel, pairs: np.ndarray, penalty: float, samples: int, share: float) -> None:
    fit_queries(
        job,
        model,
        RelationEncoder(penalty),
        pairs,
        noise_weights=np.bincount(pairs[:, ANSWER]) ** nce.NOISE_POWER,
        samples=samples,
        group_size=min(_MAX_GROUP_SIZE, max(len(pairs) // 8, 8)),
        share=share,
    )


class _PenaltyTrial(NamedTuple):
    """A model after one round with `penalty`, and its MRR on the hidden triples."""

    mrr: float
    penalty: float
    model: EmbeddingModel


def _train_with_validation(
    job: Training, graph: CSRGraph, triples: EdgeTable, all_pairs: np.ndarray, round_size: int
) -> tuple[EmbeddingModel, dict[str, Any]]:
    """Hide some triples to choose the penalty and the number of rounds, and train the last round on all.

    Returns the model, and what was chosen, for `kv.info`.
    """
    options = job.options
    generator = job.stream.child("hidden").generator()
    split = EdgeFolds(triples, graph.directed, generator).split(0, min(_HIDDEN_SHARE, _MAX_HIDDEN / len(triples)))
    if len(split.hidden) < _MIN_HIDDEN:  # too few to choose by, so take middle values
        penalty = _PENALTIES[1] if options.penalty is None else options.penalty
        samples = options.samples or _MAX_ROUNDS // 2 * round_size
        model = _initial_model(job, graph)
        _train(job, model, all_pairs, penalty, samples, share=1.0)
        return model, {"penalty": penalty, "samples": samples}

    pairs = _training_pairs(split.train, graph)
    hidden = _HiddenTriples(_training_pairs(split.hidden, graph), all_pairs, generator)
    if options.samples is not None:
        round_size = max(options.samples // _MAX_ROUNDS, 1)
    share = 1 / (_MAX_ROUNDS + 2)  # up to two more penalties are tried

    def try_penalty(penalty: float) -> _PenaltyTrial:
        model = _initial_model(job, graph)
        _train(job, model, pairs, penalty, round_size, share)
        return _PenaltyTrial(hidden.mrr(model), penalty, model)

    if options.penalty is None:
        mrr, penalty, model = _best_penalty(try_penalty, epochs=round_size / len(pairs))
    else:
        mrr, penalty, model = try_penalty(options.penalty)
    rounds = 1
    while rounds < _MAX_ROUNDS - 1:
        _train(job, model, pairs, penalty, round_size, share)
        rounds += 1
        previous_mrr, mrr = mrr, hidden.mrr(model)
        if options.samples is None and mrr < previous_mrr + _MIN_GAIN:
            break

    # Oversample the triples that were left out so far.
    left_out = _training_pairs(split.hidden.followed_by(split.withheld), graph)
    final_pairs = np.vstack([all_pairs, np.tile(left_out, (rounds // 3, 1))])
    job.curves.clear()
    _train(job, model, final_pairs, penalty, round_size, share)
    job.progress.advance(1.0)
    return model, {"penalty": penalty, "samples": (rounds + 1) * round_size, "hidden_mrr": mrr}


def _best_penalty(try_penalty: Callable[[float], _PenaltyTrial], epochs: float) -> _PenaltyTrial:
    """Try the two middle penalties, and if one is clearly better, the penalty beyond it."""
    low = try_penalty(_PENALTIES[1])
    high = try_penalty(_PENALTIES[2])
    # A higher penalty learns more slowly and ends better. So it may be a little behind, and more after few epochs.
    allowed_lag = _NEAR_TIE * max(_EPOCHS_PER_ROUND / epochs, 1) ** 2
    if high.mrr < low.mrr - allowed_lag:
        return max(low, try_penalty(_PENALTIES[0]), key=lambda trial: trial.mrr)
    if high.mrr < low.mrr + _NEAR_TIE:
        return high
    return max(high, try_penalty(_PENALTIES[3]), key=lambda trial: trial.mrr)


class _HiddenTriples:
    """Scores a model by the filtered mean reciprocal rank of hidden pairs, among a sample of the entities."""

    def __init__(self, hidden: np.ndarray, all_pairs: np.ndarray, generator: np.random.Generator) -> None:
        self._hidden = hidden
        self._candidates = generator.permutation(np.unique(all_pairs[:, ANSWER]))[:_MAX_CANDIDATES]
        queries, query_of = np.unique(pair_codes(all_pairs[:, SOURCE], all_pairs[:, EXTRA]), return_inverse=True)
        true_answers = sp.csr_array((np.ones(len(all_pairs), bool), (query_of, all_pairs[:, ANSWER])))
        hidden_queries = np.searchsorted(queries, pair_codes(hidden[:, SOURCE], hidden[:, EXTRA]))
        self._is_true_answer = true_answers[hidden_queries][:, self._candidates]

    def mrr(self, model: EmbeddingModel) -> float:
        table = model.nodes.values
        candidates = table[self._candidates]
        ranks = []
        for start in range(0, len(self._hidden), _MAX_GROUP_SIZE):
            batch = slice(start, start + _MAX_GROUP_SIZE)
            pairs = self._hidden[batch]
            queries = rotated(table[pairs[:, SOURCE]], table[pairs[:, EXTRA]])
            true_scores = np.einsum("ij,ij->i", queries, table[pairs[:, ANSWER]])
            ranks.append(filtered_places(queries @ candidates.T, true_scores, self._is_true_answer[batch]))
        return float(np.mean(1 / np.concatenate(ranks)))
