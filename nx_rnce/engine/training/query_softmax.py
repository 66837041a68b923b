"""A learner for the sampled softmax, where an encoder computes each query from several rows of one table.

Steps are AdaGrad's. The model's first table holds the vectors, and its second the sums of their squared gradients.
"""

import threading
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.rows import fetch
from nx_rnce._core.linalg.simd import TiledRows, load, sqrt, store, tile_count
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.noise import Noise
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import NODES, EmbeddingModel, TableReader
from nx_rnce.engine.training.objectives import Objective
from nx_rnce.engine.training.softmax_loss import ScoreCorrection, SoftmaxLoss

# The column of a pair that holds its answer. The encoder reads the others.
ANSWER = 1
_ROWS_AHEAD = 4
_ADAGRAD_EPSILON = 1e-12


class RowGradient(NamedTuple):
    """The gradient of the loss for some rows of the table. A row may occur several times."""

    rows: np.ndarray
    values: np.ndarray


class SummedGradient(NamedTuple):
    """A gradient in which each row occurs once."""

    rows: np.ndarray
    values: PaddedMatrix


class EncodedQueries(Protocol):
    """The query vectors of some pairs, with what is needed to backpropagate through them."""

    values: np.ndarray

    def backward(self, gradient: np.ndarray, answers: np.ndarray) -> list[RowGradient]:
        """From the gradient for `values` to those for the table's rows, with the encoder's regularizer added."""


class Encoder(Protocol):
    """Computes the vectors of queries and answers from the table's rows."""

    def queries(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> EncodedQueries:
        """Encode the query of each pair."""

    def answers(self, rows: np.ndarray) -> np.ndarray:
        """The vectors that queries are compared with, from the table's rows."""

    def answers_backward(self, rows: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """From the gradient for `answers(rows)` to that for `rows`."""


class _ScoredGroup(NamedTuple):
    """What the gradient needs from one group's forward pass."""

    queries: EncodedQueries
    answers: np.ndarray  # encoded
    rows: np.ndarray  # of the answers, and then of the negatives
    row_values: np.ndarray  # the table at `rows`
    loss: SoftmaxLoss


@dataclass
class QuerySoftmax:
    """Groups of `group_size` pairs share their `negatives`. Of the objective, only the distance term counts.

    The scores are corrected for each negative's chance to be drawn. If there are no more possible answers than
    `negatives`, all are taken, and the softmax is exact.
    """

    encoder: Encoder
    objective: Objective
    noise_weights: np.ndarray
    negatives: int
    group_size: int

    def __post_init__(self) -> None:
        self._noise = Noise(self.noise_weights)
        self._possible_answers = np.flatnonzero(self.noise_weights)
        self._expected_draws = self.negatives * self.noise_weights / self.noise_weights.sum()
        self._per_thread = threading.local()

    def train(self, model: EmbeddingModel, pairs: np.ndarray, rate: float, stream: Stream) -> None:
        for start in range(0, len(pairs), self.group_size):
            self.descend(model, self.gradient(model, pairs[start : start + self.group_size], stream.child(start)), rate)

    def measure(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        return {"loss": self._forward(model, pairs, stream).loss.mean()}

    def gradient(self, model: EmbeddingModel, pairs: np.ndarray, stream: Stream) -> SummedGradient:
        """The gradient for one group of pairs. The tables are only read, so several threads can call this at once."""
        forward = self._forward(model, pairs, stream)
        for_queries, for_answers, for_negatives = forward.loss.backward(self.objective)
        negatives = len(forward.rows) - len(pairs)
        for_encoded = np.concatenate([for_answers.values[: len(pairs)], for_negatives.values[:negatives]])
        through_answers = RowGradient(forward.rows, self.encoder.answers_backward(forward.row_values, for_encoded))
        through_queries = forward.queries.backward(for_queries.values[: len(pairs)], forward.answers)
        return _sum_by_row([through_answers, *through_queries])

    def descend(self, model: EmbeddingModel, gradient: SummedGradient, rate: float) -> None:
        """Take one AdaGrad step."""
        _adagrad(model.nodes.rows, model.contexts.rows, gradient.rows, gradient.values.rows, rate)

    def _forward(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> _ScoredGroup:
        queries = self.encoder.queries(model, pairs, stream.child("queries"))
        negative_rows, log_chances = self._draw_negatives(stream)
        rows = np.concatenate([pairs[:, ANSWER], negative_rows])
        row_values = model.take(NODES, rows)
        encoded = self.encoder.answers(row_values)
        answers, negatives = encoded[: len(pairs)], encoded[len(pairs) :]
        # A pair's answer must not count as one of its negatives too.
        positions = np.minimum(np.searchsorted(negative_rows, pairs[:, ANSWER]), len(negative_rows) - 1)
        hits = np.flatnonzero(negative_rows[positions] == pairs[:, ANSWER])
        loss = self._thread_loss(len(pairs), encoded.shape[1])
        loss.set_vectors(queries.values, answers, negatives)
        correction = ScoreCorrection(log_chances, excluded=(hits, positions[hits]))
        loss.forward(np.arange(len(pairs) + 1), len(negatives), correction)
        return _ScoredGroup(queries, answers, rows, row_values, loss)

    def _thread_loss(self, pairs: int, dim: int) -> SoftmaxLoss:
        """The calling thread's `SoftmaxLoss`. Making one for each group would slow a small graph by a tenth."""
        loss = getattr(self._per_thread, "loss", None)
        if loss is None or len(loss.queries.values) < pairs:
            loss = self._per_thread.loss = SoftmaxLoss(pairs, self.negatives, dim)
        return loss

    def _draw_negatives(self, stream: Stream) -> tuple[np.ndarray, np.ndarray]:
        """Distinct negatives in ascending order, and the log of each one's chance to be among them."""
        if len(self._possible_answers) <= self.negatives:
            return self._possible_answers, np.zeros(len(self._possible_answers), np.float32)
        drawn = np.unique(self._noise.draw(stream, self.negatives))
        return drawn, np.log(-np.expm1(-self._expected_draws[drawn]), dtype=np.float32)


def _sum_by_row(gradients: list[RowGradient]) -> SummedGradient:
    rows, positions = np.unique(np.concatenate([gradient.rows for gradient in gradients]), return_inverse=True)
    sums = PaddedMatrix(len(rows), gradients[0].values.shape[1])
    start = 0
    for gradient in gradients:
        stop = start + len(gradient.rows)
        _add_rows(sums.padded, positions[start:stop], np.ascontiguousarray(gradient.values))
        start = stop
    return SummedGradient(rows, sums)


@compiled
def _add_rows(sums: np.ndarray, positions: np.ndarray, values: np.ndarray) -> None:
    """Add `values[i]` to the first columns of `sums[positions[i]]`. This is much faster than np.add.at."""
    for i in range(len(positions)):
        total, row = sums[positions[i]], values[i]
        for column in range(len(row)):
            total[column] += row[column]


@compiled
def _adagrad(table: TiledRows, squares: TiledRows, rows: np.ndarray, gradients: TiledRows, rate: float) -> None:
    for r in range(len(rows)):
        ahead = rows[min(r + _ROWS_AHEAD, len(rows) - 1)]
        fetch(table, ahead)
        fetch(squares, ahead)
        for t in range(tile_count(table)):
            gradient = load(gradients, r, t)
            total = load(squares, rows[r], t) + gradient * gradient
            store(squares, rows[r], t, total)
            store(table, rows[r], t, load(table, rows[r], t) - rate * gradient / sqrt(total + _ADAGRAD_EPSILON))
