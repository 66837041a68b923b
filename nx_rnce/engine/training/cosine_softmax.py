"""A learner for the sampled softmax on the cosines between node and context vectors.

Rows are never scaled back to length 1. Each step is orthogonal to its row and lengthens it, which shortens the later
steps. That acts as AdaGrad does, with no state but the two tables, so it trains in blocks and on a cluster.
"""

from dataclasses import dataclass

import numpy as np

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.linalg.rows import add, dot, fetch
from nx_rnce._core.linalg.simd import TiledRows
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import CONTEXTS, NODES, EmbeddingModel, TableReader
from nx_rnce.engine.training.negative_sampling import NegativeSampling, mean_cosines
from nx_rnce.engine.training.softmax_loss import SoftmaxLoss

_ROWS_AHEAD = 4


@dataclass
class CosineSoftmax(NegativeSampling):
    """Groups of `group_size` pairs share their `negatives`. Of the objective, only the distance term counts."""

    temperature: float = 0.1

    def train_against(self, model: EmbeddingModel, pairs: np.ndarray, noise: np.ndarray, rate: float) -> None:
        X, H = model.nodes.rows, model.contexts.rows
        loss = SoftmaxLoss(self.group_size, self.negatives, model.nodes.values.shape[1], self.temperature)
        for number, negatives in enumerate(noise):
            group = pairs[number * self.group_size : (number + 1) * self.group_size]
            # The pairs of a streak share one query, which is scored against the negatives once.
            bounds, sources, contexts = _split_into_streaks(group)
            _copy_at_unit_length(X, sources, loss.queries.rows)
            _copy_at_unit_length(H, contexts, loss.answers.rows)
            _copy_at_unit_length(H, negatives, loss.negatives.rows)
            loss.forward(bounds, len(negatives))
            for_sources, for_contexts, for_negatives = loss.backward(self.objective)
            _descend(H, contexts, for_contexts.rows, rate)
            _descend(X, sources, for_sources.rows, rate)
            _descend(H, negatives, for_negatives.rows, rate)

    def measure(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        x = unit_rows(model.take(NODES, pairs[:, 0]))
        h = unit_rows(model.take(CONTEXTS, pairs[:, 1]))
        negatives = unit_rows(model.take(CONTEXTS, self._noise.draw(stream, self.negatives)))
        loss = SoftmaxLoss(len(pairs), len(negatives), x.shape[1], self.temperature)
        loss.set_vectors(x, h, negatives)
        loss.forward(np.arange(len(pairs) + 1), len(negatives))
        return {"loss": loss.mean(), **mean_cosines(x, h, negatives)}


@compiled
def _split_into_streaks(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bounds of the streaks, the source of each streak, and the context of each pair."""
    bounds = np.empty(len(pairs) + 1, np.int64)
    sources = np.empty(len(pairs), np.uint32)
    contexts = np.empty(len(pairs), np.uint32)
    streaks = 0
    for p in range(len(pairs)):
        contexts[p] = pairs[p, 1]
        if p == 0 or pairs[p, 0] != pairs[p - 1, 0]:
            bounds[streaks] = p
            sources[streaks] = pairs[p, 0]
            streaks += 1
    bounds[streaks] = len(pairs)
    return bounds[: streaks + 1], sources[:streaks], contexts


@compiled
def _copy_at_unit_length(table: TiledRows, rows: np.ndarray, out: TiledRows) -> None:
    """Copy some rows to the start of `out`, scaled to length 1."""
    for r in range(len(rows)):
        fetch(table, rows[min(r + _ROWS_AHEAD, len(rows) - 1)])
        add(out, r, 0.0, 1 / np.sqrt(dot(table, rows[r], table, rows[r])), table, rows[r])


@compiled
def _descend(table: TiledRows, rows: np.ndarray, gradients: TiledRows, rate: float) -> None:
    """Take a gradient step on some rows, given the gradients for their unit vectors."""
    for r in range(len(rows)):
        fetch(table, rows[min(r + _ROWS_AHEAD, len(rows) - 1)])
        i = rows[r]
        square = dot(table, i, table, i)
        scale = rate / np.sqrt(square)
        # Only the part of the gradient that is orthogonal to the row changes its direction.
        add(table, i, 1 + scale * dot(gradients, r, table, i) / square, -scale, gradients, r)
