"""A softmax over shared negatives, for a query that is computed from several rows: a head and a relation, or a history.

A pair costs `-log(e^s / (e^s + Σ e^n))`, where `s` is the query's dot product with its answer, and `n` that with a
negative less the log of how often it is expected to be drawn. Steps are AdaGrad's. The model's first table holds the
vectors, and its second the sums of squared gradients.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.rows import fetch
from nx_rnce._core.linalg.simd import Rows, first_lane, load, splat, sqrt, store, tile_count
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.noise import Noise
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import NODES, Model, TableReader
from nx_rnce.engine.training.objectives import Objective, attraction

ANSWER = 1  # the column of a pair
_ROWS_AHEAD = 4


class RowGradient(NamedTuple):
    """Of the loss, for some rows of the table. A row may come several times."""

    rows: np.ndarray
    values: np.ndarray


class EncodedQueries(Protocol):
    """The queries of some pairs, and the way back from their gradients."""

    values: np.ndarray

    def backward(self, gradient: np.ndarray, answers: np.ndarray) -> list[RowGradient]:
        """Given the gradient for `values`. Penalties of its own are added here."""


class Encoder(Protocol):
    def queries(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> EncodedQueries: ...

    def answers(self, rows: np.ndarray) -> np.ndarray:
        """The vectors that queries are compared with, from the table's rows."""

    def answers_backward(self, rows: np.ndarray, gradient: np.ndarray) -> np.ndarray: ...


class SummedGradient(NamedTuple):
    """A gradient that names each row once."""

    rows: np.ndarray
    values: PaddedMatrix


@dataclass
class QuerySoftmax:
    """Of the `objective`, only the distance term counts. With no more answers than `negatives`, all are taken."""

    encoder: Encoder
    objective: Objective
    noise_weights: np.ndarray
    negatives: int
    group_size: int

    def __post_init__(self) -> None:
        self._noise, self._all = Noise(self.noise_weights), np.flatnonzero(self.noise_weights)
        self._expected = self.negatives * self.noise_weights / self.noise_weights.sum()

    def _draw(self, stream: Stream) -> tuple[np.ndarray, np.ndarray]:
        """Distinct negatives, rising, and the log of each one's chance to be among them."""
        if len(self._all) <= self.negatives:
            return self._all, np.zeros(len(self._all), np.float32)
        drawn = np.unique(self._noise.draw(stream, self.negatives))
        return drawn, np.log(-np.expm1(-self._expected[drawn]), dtype=np.float32)

    def _forward(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> tuple:
        queries = self.encoder.queries(model, pairs, stream.child("queries"))
        negatives, log_chances = self._draw(stream)
        rows = np.concatenate([pairs[:, ANSWER], negatives])
        stored = model.take(NODES, rows)
        answers, rivals = np.split(self.encoder.answers(stored), [len(pairs)])
        scores = queries.values @ rivals.T
        scores -= log_chances
        # The answer is counted once, by itself.
        places = np.minimum(np.searchsorted(negatives, pairs[:, ANSWER]), len(negatives) - 1)
        drawn = np.flatnonzero(negatives[places] == pairs[:, ANSWER])
        scores[drawn, places[drawn]] = -np.inf
        own = np.einsum("ij,ij->i", queries.values, answers)
        highest = np.maximum(scores.max(axis=1), own)
        scores -= highest[:, None]
        # Far smaller shares would become subnormal, which is slow.
        shares = np.exp(np.maximum(scores, -50, out=scores), out=scores)
        own = np.exp(np.maximum(own - highest, -50))
        totals = shares.sum(axis=1) + own
        return queries, RowGradient(rows, stored), answers, rivals, shares, own / totals, totals

    def gradient(self, model: Model, pairs: np.ndarray, stream: Stream) -> SummedGradient:
        """For one group of pairs. The tables are only read."""
        queries, (rows, stored), answers, rivals, shares, chances, totals = self._forward(model, pairs, stream)
        missed, for_answers = (chances - 1)[:, None], np.empty_like(stored)
        shares /= totals[:, None]
        for_queries = shares @ rivals
        for_queries += missed * answers
        np.multiply(missed, queries.values, out=for_answers[: len(pairs)])
        np.matmul(shares.T, queries.values, out=for_answers[len(pairs) :])
        if self.objective.beta:
            gaps, pulls = queries.values - answers, np.empty(len(pairs), np.float32)
            _distance_pulls(self.objective, np.einsum("ij,ij->i", gaps, gaps), pulls)
            for_queries += pulls[:, None] * gaps
            for_answers[: len(pairs)] -= pulls[:, None] * gaps
        own = RowGradient(rows, self.encoder.answers_backward(stored, for_answers))
        return _summed([own, *queries.backward(for_queries, answers)])

    def descend(self, model: Model, step: SummedGradient, rate: float) -> None:
        _adagrad(model.nodes.rows, model.contexts.rows, step.rows, step.values.rows, rate)

    def train(self, model: Model, pairs: np.ndarray, rate: float, stream: Stream) -> None:
        for start in range(0, len(pairs), self.group_size):
            self.descend(model, self.gradient(model, pairs[start : start + self.group_size], stream.child(start)), rate)

    def measure(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        return {"loss": float(-np.log(self._forward(model, pairs, stream)[5]).mean())}


def _summed(gradients: list[RowGradient]) -> SummedGradient:
    rows, places = np.unique(np.concatenate([own.rows for own in gradients]), return_inverse=True)
    step, start = PaddedMatrix(len(rows), gradients[0].values.shape[1]), 0
    for own in gradients:
        _add_rows(step.padded, places[start : (start := start + len(own.rows))], np.ascontiguousarray(own.values))
    return SummedGradient(rows, step)


@compiled
def _add_rows(sums: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(places)):
        total, own = sums[places[i]], values[i]
        for column in range(len(own)):
            total[column] += own[column]


@compiled
def _distance_pulls(objective: Objective, squares: np.ndarray, pulls: np.ndarray) -> None:
    for i in range(len(squares)):
        pulls[i] = first_lane(attraction(objective, splat(0.0), splat(squares[i]))[1])


@compiled
def _adagrad(table: Rows, squares: Rows, rows: np.ndarray, gradients: Rows, rate: float) -> None:
    for r in range(len(rows)):
        ahead = rows[min(r + _ROWS_AHEAD, len(rows) - 1)]
        fetch(table, ahead)
        fetch(squares, ahead)
        for t in range(tile_count(table)):
            gradient = load(gradients, r, t)
            total = load(squares, rows[r], t) + gradient * gradient
            store(squares, rows[r], t, total)
            store(table, rows[r], t, load(table, rows[r], t) - rate * gradient / sqrt(total + 1e-12))
