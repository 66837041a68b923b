"""How a query comes from the rows of a table: a head that passes through its relation, or a history of items."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import NODES, Readable
from nx_rnce.engine.training.query_softmax import ANSWER, Gradient

SOURCE, EXTRA = 0, 2  # the columns of a pair


def rotated(entities: np.ndarray, relations: np.ndarray, conjugate: bool = False) -> np.ndarray:
    """ComplEx's query: the product of complex vectors, whose first halves are real and second halves imaginary.

    With `conjugate`, the first factor is conjugated.
    """
    shape = np.broadcast_shapes(entities.shape, relations.shape)
    entities, relations = (
        np.ascontiguousarray(own if own.shape == shape else np.broadcast_to(own, shape).copy(), np.float32)
        for own in (entities, relations)
    )
    out = np.empty_like(entities)
    _multiply(entities, relations, np.float32(-1 if conjugate else 1), out)
    return out


@compiled
def _multiply(left: np.ndarray, right: np.ndarray, sign: float, out: np.ndarray) -> None:
    half = out.shape[1] // 2
    for i in range(len(out)):
        a, b, c, d, real, imaginary = (
            left[i, :half],
            left[i, half:],
            right[i, :half],
            right[i, half:],
            out[i, :half],
            out[i, half:],
        )
        for j in range(half):
            real[j] = a[j] * c[j] - sign * b[j] * d[j]
        for j in range(half):
            imaginary[j] = a[j] * d[j] + sign * b[j] * c[j]


@compiled
def _add_penalty(heads: np.ndarray, relations: np.ndarray, tails: np.ndarray, weight: float, gradients: tuple) -> None:
    """The gradient of `weight` × (|h|² + |t|²)(1 + |r|²) / 2, column by complex column."""
    half, one = heads.shape[1] // 2, np.float32(1)
    for_ends, for_relation = np.empty(2 * half, np.float32), np.empty(2 * half, np.float32)
    for i in range(len(heads)):
        h, r, t = heads[i], relations[i], tails[i]
        for j in range(np.uint64(half)):
            k = j + np.uint64(half)
            for_ends[j] = weight * (one + r[j] * r[j] + r[k] * r[k])
            for_relation[j] = weight * (h[j] * h[j] + h[k] * h[k] + t[j] * t[j] + t[k] * t[k])
        for j in range(np.uint64(half)):
            for_ends[j + np.uint64(half)], for_relation[j + np.uint64(half)] = for_ends[j], for_relation[j]
        _add_product(gradients[0][i], for_ends, h)
        _add_product(gradients[1][i], for_ends, t)
        _add_product(gradients[2][i], for_relation, r)


@inline
def _add_product(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for j in range(len(total)):
        total[j] += left[j] * right[j]


@dataclass
class RelationEncoder:
    """A pair is a head, a tail and the row of a relation.

    `penalty` weighs half the squared lengths of both ends, before and after the relation is applied (DURA).
    """

    penalty: float

    def queries(self, model: Readable, pairs: np.ndarray, stream: Stream) -> "_RelationQueries":
        return _RelationQueries(self, model, pairs)

    def answers(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def answers_backward(self, rows: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient


class _RelationQueries:
    def __init__(self, encoder: RelationEncoder, model: Readable, pairs: np.ndarray) -> None:
        self._encoder, self._pairs = encoder, pairs
        self._heads, self._relations = (model.take(NODES, pairs[:, at]) for at in (SOURCE, EXTRA))
        self.values = rotated(self._heads, self._relations)

    def backward(self, gradient: np.ndarray, answers: np.ndarray) -> list[Gradient]:
        heads, relations = self._heads, self._relations
        for_heads, for_relations = (
            rotated(relations, gradient, conjugate=True),
            rotated(heads, gradient, conjugate=True),
        )
        gradients = for_heads, np.zeros_like(answers), for_relations
        _add_penalty(heads, relations, answers, np.float32(self._encoder.penalty), gradients)
        return [Gradient(self._pairs[:, at], own) for at, own in zip((SOURCE, ANSWER, EXTRA), gradients, strict=True)]


@dataclass
class HistoryEncoder:
    """A pair is the latest item, the next one, and the row of `histories` that lists the items before, latest first.

    The query is the direction of their weighted sum, over `temperature`. An answer is a direction and, in the last
    column, a bias.
    """

    histories: np.ndarray  # padded with -1
    weights: np.ndarray  # by age
    temperature: float
    dropout: float

    def queries(self, model: Readable, pairs: np.ndarray, stream: Stream) -> "_HistoryQueries":
        items = self.histories[pairs[:, EXTRA]]
        return _HistoryQueries(self, model, items, stream.generator())

    def answers(self, rows: np.ndarray) -> np.ndarray:
        answers = rows / row_norms(rows[:, :-1])[:, None]
        answers[:, -1] = rows[:, -1]
        return answers

    def answers_backward(self, rows: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        for_rows = _through_unit(rows[:, :-1], gradient[:, :-1])
        return np.column_stack([for_rows, gradient[:, -1]])


class _HistoryQueries:
    def __init__(
        self, encoder: HistoryEncoder, model: Readable, items: np.ndarray, random: np.random.Generator
    ) -> None:
        owners, ages = np.nonzero(items >= 0)
        self._items, places = np.unique(items[owners, ages], return_inverse=True)
        self._rows = model.take(NODES, self._items)[:, :-1]
        self._mixing = sp.csr_array((encoder.weights[ages], (owners, places)), shape=(len(items), len(self._items)))
        self._sums = self._mixing @ (self._rows / row_norms(self._rows)[:, None])
        self._scale = (random.random(self._sums.shape, np.float32) >= encoder.dropout) / np.float32(1 - encoder.dropout)
        self._scale /= np.float32(encoder.temperature)
        self.values = np.ones((len(items), self._sums.shape[1] + 1), np.float32)
        self.values[:, :-1] = self._scale * self._sums / row_norms(self._sums)[:, None]

    def backward(self, gradient: np.ndarray, answers: np.ndarray) -> list[Gradient]:
        for_sums = _through_unit(self._sums, self._scale * gradient[:, :-1])
        return [Gradient(self._items, _through_unit(self._rows, self._mixing.T @ for_sums))]


def _through_unit(rows: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """From the gradient for unit rows to that for the rows themselves."""
    lengths = row_norms(rows)[:, None]
    return (gradient - rows * (np.einsum("ij,ij->i", rows, gradient)[:, None] / lengths**2)) / lengths
