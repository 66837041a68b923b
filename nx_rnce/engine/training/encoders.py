"""Encoders for `QuerySoftmax`: a query from a head and a relation (ComplEx), or from a history of items."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import NODES, TableReader
from nx_rnce.engine.training.query_softmax import ANSWER, RowGradient

# The columns of a pair, beside ANSWER. EXTRA is the row of a relation, or of a history.
SOURCE, EXTRA = 0, 2


def rotated(entities: np.ndarray, relations: np.ndarray, conjugate: bool = False) -> np.ndarray:
    """ComplEx's query: the elementwise product of complex vectors. Each row has the real parts, then the imaginary.

    With `conjugate`, the first factor is conjugated.
    """
    shape = np.broadcast_shapes(entities.shape, relations.shape)

    def expanded(factor: np.ndarray) -> np.ndarray:
        if factor.shape != shape:
            factor = np.broadcast_to(factor, shape).copy()
        return np.ascontiguousarray(factor, np.float32)

    out = np.empty(shape, np.float32)
    _multiply_complex(expanded(entities), expanded(relations), np.float32(-1 if conjugate else 1), out)
    return out


@compiled
def _multiply_complex(left: np.ndarray, right: np.ndarray, sign: float, out: np.ndarray) -> None:
    """out = (a + sign·b·i)(c + d·i)"""
    half = out.shape[1] // 2
    for i in range(len(out)):
        a, b = left[i, :half], left[i, half:]
        c, d = right[i, :half], right[i, half:]
        real, imaginary = out[i, :half], out[i, half:]
        for j in range(half):
            real[j] = a[j] * c[j] - sign * b[j] * d[j]
        for j in range(half):
            imaginary[j] = a[j] * d[j] + sign * b[j] * c[j]


@compiled
def _add_dura_gradient(
    heads: np.ndarray, relations: np.ndarray, tails: np.ndarray, weight: float, gradients: tuple
) -> None:
    """Add the gradient of `weight` × (|h|² + |t|²)(1 + |r|²) / 2, summed over the complex columns, to `gradients`."""
    for_heads, for_tails, for_relations = gradients
    half = heads.shape[1] // 2
    entity_factors = np.empty(2 * half, np.float32)
    relation_factors = np.empty(2 * half, np.float32)
    for i in range(len(heads)):
        h, r, t = heads[i], relations[i], tails[i]
        for j in range(np.uint64(half)):
            k = j + np.uint64(half)
            entity_factors[j] = weight * (np.float32(1) + r[j] * r[j] + r[k] * r[k])
            relation_factors[j] = weight * (h[j] * h[j] + h[k] * h[k] + t[j] * t[j] + t[k] * t[k])
        for j in range(np.uint64(half)):
            entity_factors[j + np.uint64(half)] = entity_factors[j]
            relation_factors[j + np.uint64(half)] = relation_factors[j]
        _add_product(for_heads[i], entity_factors, h)
        _add_product(for_tails[i], entity_factors, t)
        _add_product(for_relations[i], relation_factors, r)


@inline
def _add_product(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """total += left * right"""
    for j in range(len(total)):
        total[j] += left[j] * right[j]


@dataclass
class RelationEncoder:
    """ComplEx. A pair is a head, a tail and the row of a relation, and its query is the head times the relation.

    `penalty` is the weight of the DURA regularizer: half the squared norms of both ends, with and without the relation.
    """

    penalty: float

    def queries(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> "_RelationQueries":
        return _RelationQueries(model, pairs, self.penalty)

    def answers(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def answers_backward(self, rows: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient


class _RelationQueries:
    def __init__(self, model: TableReader, pairs: np.ndarray, penalty: float) -> None:
        self._pairs = pairs
        self._penalty = np.float32(penalty)
        self._heads = model.take(NODES, pairs[:, SOURCE])
        self._relations = model.take(NODES, pairs[:, EXTRA])
        self.values = rotated(self._heads, self._relations)

    def backward(self, gradient: np.ndarray, answers: np.ndarray) -> list[RowGradient]:
        for_heads = rotated(self._relations, gradient, conjugate=True)
        for_tails = np.zeros_like(answers)
        for_relations = rotated(self._heads, gradient, conjugate=True)
        _add_dura_gradient(self._heads, self._relations, answers, self._penalty, (for_heads, for_tails, for_relations))
        return [
            RowGradient(self._pairs[:, SOURCE], for_heads),
            RowGradient(self._pairs[:, ANSWER], for_tails),
            RowGradient(self._pairs[:, EXTRA], for_relations),
        ]


@dataclass
class HistoryEncoder:
    """A pair is the latest item, the next one, and the row of `histories` that lists the items before, latest first.

    An item's row is a vector, which is used at length 1, and a bias in the last column. The query is the weighted sum
    of the history's vectors, scaled to the length 1 / `temperature`, with a 1 in the last column.
    """

    histories: np.ndarray  # padded with -1
    weights: np.ndarray  # by age
    temperature: float
    dropout: float

    def queries(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> "_HistoryQueries":
        return _HistoryQueries(self, model, self.histories[pairs[:, EXTRA]], stream.generator())

    def answers(self, rows: np.ndarray) -> np.ndarray:
        answers = rows / row_norms(rows[:, :-1])[:, None]
        answers[:, -1] = rows[:, -1]
        return answers

    def answers_backward(self, rows: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        for_vectors = _unit_rows_backward(rows[:, :-1], gradient[:, :-1])
        return np.column_stack([for_vectors, gradient[:, -1]])


class _HistoryQueries:
    def __init__(
        self, encoder: HistoryEncoder, model: TableReader, histories: np.ndarray, generator: np.random.Generator
    ) -> None:
        queries, ages = np.nonzero(histories >= 0)
        self._items, columns = np.unique(histories[queries, ages], return_inverse=True)
        self._vectors = model.take(NODES, self._items)[:, :-1]
        shape = len(histories), len(self._items)
        self._item_weights = sp.csr_array((encoder.weights[ages], (queries, columns)), shape=shape)
        self._sums = self._item_weights @ (self._vectors / row_norms(self._vectors)[:, None])
        is_kept = generator.random(self._sums.shape, np.float32) >= encoder.dropout
        self._scale = is_kept / np.float32(1 - encoder.dropout)
        self._scale /= np.float32(encoder.temperature)
        self.values = np.ones((len(histories), self._sums.shape[1] + 1), np.float32)
        self.values[:, :-1] = self._scale * self._sums / row_norms(self._sums)[:, None]

    def backward(self, gradient: np.ndarray, answers: np.ndarray) -> list[RowGradient]:
        for_sums = _unit_rows_backward(self._sums, self._scale * gradient[:, :-1])
        for_vectors = _unit_rows_backward(self._vectors, self._item_weights.T @ for_sums)
        return [RowGradient(self._items, for_vectors)]


def _unit_rows_backward(rows: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Backpropagate through scaling to length 1: from the gradient for the unit rows to that for `rows`."""
    lengths = row_norms(rows)[:, None]
    return (gradient - rows * (np.einsum("ij,ij->i", rows, gradient)[:, None] / lengths**2)) / lengths
