"""The sampled softmax, a loss for ranking, and its gradients: for `cosine_softmax.py` and `query_softmax.py`.

A group of pairs shares its negatives, so their scores are one matrix product. A pair of a query and its answer costs
`-log(e^s / (e^s + Σ e^n))`, where `s` is the query's score with the answer, and `n` its score with each negative.
"""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.rows import add, dot, squared_distance
from nx_rnce._core.linalg.simd import TiledRows, first_lane, splat
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.training.objectives import Objective, attraction, softplus

# Exponents are clipped here, since far smaller probabilities would become subnormal floats, which are slow.
_MIN_EXPONENT = -30.0
# A score that takes a negative out of the softmax. With -inf, a query that has no other negative would get NaN.
_EXCLUDED_SCORE = -1e30


class ScoreCorrection(NamedTuple):
    """Changes to the scores against the negatives."""

    log_chances: np.ndarray  # by negative: the log of its chance to be drawn, which is subtracted
    excluded: tuple[np.ndarray, np.ndarray]  # the positions of queries, and of negatives that do not count for them


class SoftmaxLoss:
    """Computes the loss and its gradients for one group after another, on one thread.

    For each group, put its vectors in the first rows of `queries`, `answers` and `negatives`, and call `forward`.
    Then call `mean` or `backward`. A score is a dot product divided by `temperature`.
    """

    def __init__(self, max_pairs: int, max_negatives: int, dim: int, temperature: float = 1.0) -> None:
        self.queries = PaddedMatrix(max_pairs, dim)
        self.answers = PaddedMatrix(max_pairs, dim)
        self.negatives = PaddedMatrix(max_negatives, dim)
        self._temperature = temperature
        self._for_queries = PaddedMatrix(max_pairs, dim)
        self._ones = np.ones(max_negatives, np.float32)
        self._shifts = np.zeros(max_pairs, np.float32)  # by query: what was subtracted from its scores
        self._log_odds = np.empty(max_pairs, np.float32)  # by pair: log(Σ e^n) - s
        self._errors = np.empty(max_pairs, np.float32)  # by pair: the probability that goes to the negatives
        self._factors = np.empty(max_pairs, np.float32)  # by query: from e^n to the gradient for n

    def set_vectors(self, queries: np.ndarray, answers: np.ndarray, negatives: np.ndarray) -> None:
        """Copy in a group's vectors."""
        self.queries.values[: len(queries)] = queries
        self.answers.values[: len(answers)] = answers
        self.negatives.values[: len(negatives)] = negatives

    def forward(self, bounds: np.ndarray, negatives: int, correction: ScoreCorrection | None = None) -> None:
        """Score a group, in which query `q` is paired with each of the answers from `bounds[q]` to `bounds[q + 1]`.

        Without a `correction`, the scores must be small enough to exponentiate, as those of unit vectors are.
        """
        queries = len(bounds) - 1
        scores = (self.queries.padded[:queries] / self._temperature) @ self.negatives.padded[:negatives].T
        self._shifts[:queries] = 0 if correction is None else _correct_and_shift(scores, correction)
        self._bounds = bounds
        self._exponentials = np.exp(scores, out=scores)
        totals = self._exponentials @ self._ones[:negatives]
        outputs = self._log_odds, self._errors, self._factors
        _score_pairs(self.queries.rows, self.answers.rows, bounds, self._temperature, self._shifts, totals, *outputs)

    def mean(self) -> float:
        """The mean loss of the group's pairs."""
        return float(softplus(self._log_odds[: self._bounds[-1]]).mean())

    def backward(self, objective: Objective) -> tuple[PaddedMatrix, PaddedMatrix, PaddedMatrix]:
        """The gradients for the queries, answers and negatives. The last two overwrite `answers` and `negatives`.

        They are those of `temperature` × the summed loss, plus the objective's distance term for each pair.
        """
        queries, negatives = self._exponentials.shape
        for_scores = np.multiply(self._exponentials, self._factors[:queries, None], out=self._exponentials)
        np.matmul(for_scores, self.negatives.padded[:negatives], out=self._for_queries.padded[:queries])
        np.matmul(for_scores.T, self.queries.padded[:queries], out=self.negatives.padded[:negatives])
        _pair_gradients(
            self.queries.rows, self.answers.rows, self._bounds, self._errors, objective, self._for_queries.rows
        )
        return self._for_queries, self.answers, self.negatives


def _correct_and_shift(scores: np.ndarray, correction: ScoreCorrection) -> np.ndarray:
    """Apply a correction in place, and subtract each row's maximum so that exp cannot overflow. Returns the maxima."""
    scores -= correction.log_chances
    scores[correction.excluded] = _EXCLUDED_SCORE
    maxima = scores.max(axis=1)
    scores -= maxima[:, None]
    np.maximum(scores, _MIN_EXPONENT, out=scores)
    return maxima


@compiled
def _score_pairs(
    queries: TiledRows,
    answers: TiledRows,
    bounds: np.ndarray,
    temperature: float,
    shifts: np.ndarray,
    totals: np.ndarray,
    log_odds: np.ndarray,
    errors: np.ndarray,
    factors: np.ndarray,
) -> None:
    """Fill in the last three arrays. For each query, Σ e^n is e^shift × its total."""
    for q in range(len(totals)):
        log_sum = shifts[q] + np.log(totals[q])
        summed_errors = 0.0
        for p in range(bounds[q], bounds[q + 1]):
            log_odds[p] = log_sum - dot(queries, q, answers, p) / temperature
            errors[p] = 1 / (1 + np.exp(-max(log_odds[p], _MIN_EXPONENT)))
            summed_errors += errors[p]
        factors[q] = summed_errors / totals[q]


@compiled
def _pair_gradients(
    queries: TiledRows,
    answers: TiledRows,
    bounds: np.ndarray,
    errors: np.ndarray,
    objective: Objective,
    for_queries: TiledRows,
) -> None:
    """Add the gradients of the positive scores and the distance term to `for_queries`. Replace `answers` by theirs."""
    for q in range(len(bounds) - 1):
        summed_pulls = np.float32(0)
        for p in range(bounds[q], bounds[q + 1]):
            pull = np.float32(0)
            if objective.beta:
                square = squared_distance(queries, q, answers, p)
                pull = first_lane(attraction(objective, splat(0.0), splat(square))[1])
            summed_pulls += pull
            add(for_queries, q, 1.0, -errors[p] - pull, answers, p)
            add(answers, p, pull, -errors[p] - pull, queries, q)
        add(for_queries, q, 1.0, summed_pulls, queries, q)
