"""Matching in rounds: each scores the candidates by the last round's beliefs, so the matching spreads along edges."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.matching.nodes.beliefs import NONE, Beliefs, balanced, mean_beliefs
from nx_rnce.matching.nodes.evidence import BLIND_WEIGHTS, PRIOR_WEIGHTS, PairEvidence
from nx_rnce.matching.nodes.sides import Side
from nx_rnce.validation.node_folds import stratified_folds

# A matching spreads until a round adds less than this share to it, and then has some more rounds to settle.
_MIN_GROWTH = 0.03
_SETTLING_ROUNDS = 5
_MAX_ROUNDS = 40
# The result is the mean of the last rounds, between which doubtful nodes swing.
_AVERAGED_ROUNDS = 6
_ROUNDS_PER_SEARCH = 4
_MESSAGE_STEPS = 10
# A third of the known pairs are hidden. If they are few, each third is in turn.
_FOLDS = 3
_ENOUGH_HIDDEN = 600
_MOST_HIDDEN = 2000
_PRIOR_PRECISION = 0.3
# The matching spreads furthest if every node is thought to have a partner. Only the last rounds doubt that.
_DOUBTING_ROUNDS = 2
_PARTNERLESS_WEIGHT = 0.5
# A hidden pair whose node was taken by another counts as no less likely than e to this power.
_MIN_LOG_FREE = -8.0
_ROWS_PER_TASK = 1024
# Without known pairs, scores are multiplied by these in turn, and a node's best candidate gets these log-odds.
_SHARPNESS = np.linspace(0.4, 1.5, 12)
_BEST_LOG_ODDS = 3.0

Advance = Callable[[float], None]


class Matching(NamedTuple):
    """By row of the first graph: its partner or NONE, and the probability of that."""

    partners: np.ndarray
    probabilities: np.ndarray


class Trial(NamedTuple):
    """A matching that was made from some of the known pairs."""

    matching: Matching
    known: np.ndarray
    hidden: np.ndarray


class _Examples(NamedTuple):
    """Hidden pairs, each among its candidates."""

    columns: np.ndarray
    offsets: np.ndarray  # the log of the chance that other nodes leave the candidate free
    is_true: np.ndarray
    weights: np.ndarray  # by row

    def with_partnerless(self) -> "_Examples":
        """Each also serves without its partner, as an example of a node that has none."""
        offsets, is_true = np.where(self.is_true, -np.inf, self.offsets), np.zeros_like(self.is_true)
        partnerless = self.columns, offsets, is_true, _PARTNERLESS_WEIGHT * self.weights
        return _Examples(*map(np.concatenate, zip(self, partnerless, strict=True)))


class _Run:
    """The beliefs that spread from some `known` pairs."""

    def __init__(self, sides: tuple[Side, Side], known: np.ndarray, stream: Stream, pool: ThreadPool) -> None:
        self._sides, self.known, self._stream, self._pool = sides, known, stream, pool
        self._look_alikes: np.ndarray | None = None
        self.latest = [Beliefs.of_pairs(known, len(sides[0]))]

    def evidence(self, number: int) -> PairEvidence:
        kept = self._look_alikes if number % _ROUNDS_PER_SEARCH else None
        evidence = PairEvidence(self._sides, self.latest[-1], self.known, kept, self._stream.child(number), self._pool)
        self._look_alikes = evidence.look_alikes
        return evidence

    def scores(self, evidence: PairEvidence, weights: np.ndarray) -> np.ndarray:
        scores = np.empty(evidence.candidates.shape, np.float32)

        def score(rows: slice) -> None:
            scores[rows] = evidence.columns(np.arange(rows.start, rows.stop)) @ weights

        self._pool.for_each(score, row_slices(len(scores), 1, _ROWS_PER_TASK))
        return np.where(evidence.candidates == NONE, -np.inf, scores)

    def examples(self, evidence: PairEvidence, weights: np.ndarray, hidden: np.ndarray) -> _Examples:
        log_free = balanced(evidence.candidates, self.scores(evidence, weights), _MESSAGE_STEPS)[1]
        rows = hidden[:, 0]
        candidates = evidence.candidates[rows]
        offsets = np.where(candidates == NONE, -np.inf, np.maximum(log_free[rows], _MIN_LOG_FREE))
        return _Examples(evidence.columns(rows), offsets, candidates == hidden[:, 1:], np.ones(len(rows)))

    def believe(self, evidence: PairEvidence, scores: np.ndarray) -> None:
        beliefs = balanced(evidence.candidates, scores, _MESSAGE_STEPS)[0]
        beliefs.candidates[self.known[:, 0], 0] = self.known[:, 1]
        beliefs.chances[self.known[:, 0], 0] = 1
        self.latest = [*self.latest, beliefs][-_AVERAGED_ROUNDS:]

    def matching(self) -> Matching:
        return Matching(*mean_beliefs(self.latest).assignment())

    def reconsidered(self, matching: Matching) -> Matching:
        """The same partners, and no surer than the last round is of them."""
        last = self.latest[-1]
        chances = (last.chances * (last.candidates == matching.partners[:, None])).sum(axis=1)
        return matching._replace(probabilities=np.minimum(matching.probabilities, chances))


def spread(
    sides: tuple[Side, Side], known: np.ndarray, stream: Stream, pool: ThreadPool, advance: Advance
) -> tuple[Matching, list[Trial]]:
    """Match from known pairs. Trial runs that lack some of those go alongside, and teach each round's weights."""
    folds = stratified_folds(np.zeros(len(known)), max(_FOLDS, len(known) // _MOST_HIDDEN), stream.generator())
    numbers = range(1 if len(known) >= _FOLDS * _ENOUGH_HIDDEN else _FOLDS)
    trials = [(_Run(sides, known[folds != fold], stream.child(fold), pool), known[folds == fold]) for fold in numbers]
    main = _Run(sides, known, stream.child("main"), pool)
    weights, rounds_left, shown = PRIOR_WEIGHTS, _SETTLING_ROUNDS, 0.0
    for number in range(_MAX_ROUNDS):
        matched_before = main.latest[-1].chances.sum()
        weights = _round(main, trials, number, weights, doubts=False)
        is_growing = main.latest[-1].chances.sum() > (1 + _MIN_GROWTH) * matched_before
        rounds_left = _SETTLING_ROUNDS if is_growing else rounds_left - 1
        advance(step := (1 - shown) / (rounds_left + 1 + _SETTLING_ROUNDS * is_growing))
        shown += step
        if rounds_left == 0:
            break
    settled = {run: run.matching() for run in (main, *dict(trials))}
    for later in range(_DOUBTING_ROUNDS):
        weights = _round(main, trials, number + 1 + later, weights, doubts=True)
    results = [Trial(run.reconsidered(settled[run]), run.known, hidden) for run, hidden in trials]
    return main.reconsidered(settled[main]), results


def _round(
    main: _Run, trials: list[tuple[_Run, np.ndarray]], number: int, weights: np.ndarray, doubts: bool
) -> np.ndarray:
    """Learn the round's weights from the trials' hidden pairs, and let all runs take the round with those."""
    evidences = [run.evidence(number) for run, _ in trials]
    parts = [run.examples(evidence, weights, hidden) for (run, hidden), evidence in zip(trials, evidences, strict=True)]
    examples = _Examples(*map(np.concatenate, zip(*parts, strict=True)))
    weights = _likeliest_weights(examples.with_partnerless() if doubts else examples)
    for (run, _), evidence in zip(trials, evidences, strict=True):
        run.believe(evidence, run.scores(evidence, weights))
    del evidences, evidence  # the largest arrays
    evidence = main.evidence(number)
    main.believe(evidence, main.scores(evidence, weights))
    return weights


def _likeliest_weights(examples: _Examples) -> np.ndarray:
    """A softmax over each node's candidates, beside "none of these" at a score of 0."""
    flat = examples.columns.reshape(-1, len(PRIOR_WEIGHTS)).astype(float)
    of_true_pairs = flat[examples.is_true.ravel()].sum(axis=0)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (flat @ weights).reshape(examples.offsets.shape) + examples.offsets
        highest = scores.max(axis=1, initial=0)
        odds = np.exp(scores - highest[:, None])
        totals = odds.sum(axis=1) + np.exp(-highest)
        gaps = weights - PRIOR_WEIGHTS
        loss = (
            (np.log(totals) + highest) @ examples.weights - of_true_pairs @ weights + _PRIOR_PRECISION / 2 * gaps @ gaps
        )
        expected = (odds * (examples.weights / totals)[:, None]).ravel() @ flat
        return loss, expected - of_true_pairs + _PRIOR_PRECISION * gaps

    found = minimize(loss_and_gradient, PRIOR_WEIGHTS, jac=True, method="L-BFGS-B", options={"maxiter": 60})
    return found.x.astype(np.float32)


def anneal(sides: tuple[Side, Side], known: np.ndarray, stream: Stream, pool: ThreadPool, advance: Advance) -> Matching:
    """A rough matching by fixed weights, from too few known pairs to learn from. Beliefs start vague, and sharpen."""
    run = _Run(sides, known, stream, pool)
    for number, sharpness in enumerate(_SHARPNESS):
        evidence = run.evidence(number)
        scores = run.scores(evidence, np.float32(sharpness) * BLIND_WEIGHTS)
        best = np.nan_to_num(scores.max(axis=1, keepdims=True), neginf=0)
        run.believe(evidence, scores - best + _BEST_LOG_ODDS)
        advance(1 / len(_SHARPNESS))
    return Matching(*run.latest[-1].assignment())
