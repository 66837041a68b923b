"""Sampled softmax on cosines: the objective for ranking. A group's scores are one matrix product.

A pair costs `-log(e / (e + Z))`, where `e = exp(cosine / temperature)` and `Z` sums the same over the negatives.
Rows are never scaled back to length 1. Each step is at right angles to its row and lengthens it, which shortens
the later steps: that is AdaGrad, with no state but the tables.
"""

from dataclasses import dataclass

import numpy as np

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.rows import add, dot, fetch
from nx_rnce._core.linalg.simd import Rows, first_lane, splat
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import CONTEXTS, NODES, Model, TableReader
from nx_rnce.engine.training.negative_sampling import NegativeSampling
from nx_rnce.engine.training.objectives import Objective, attraction

_ROWS_AHEAD = 4


@dataclass
class SampledSoftmax(NegativeSampling):
    """Groups of `group_size` pairs share their `negatives`. Of the objective, only the distance term counts."""

    temperature: float = 0.1

    def train_against(self, model: Model, pairs: np.ndarray, noise: np.ndarray, rate: float) -> None:
        dim = model.nodes.values.shape[1]
        buffers = [PaddedMatrix(size, dim) for size in (self.group_size, self.negatives) for _ in range(2)]
        for group, negatives in enumerate(noise):
            self._step(model, pairs[group * self.group_size :][: self.group_size], negatives, rate, buffers)

    def _step(
        self, model: Model, pairs: np.ndarray, negatives: np.ndarray, rate: float, buffers: list[PaddedMatrix]
    ) -> None:
        X, H, (x, x_step, h, h_step) = model.nodes.rows, model.contexts.rows, buffers
        # Pairs in a row with one source have the same scores against the negatives.
        starts = np.flatnonzero(np.concatenate([[True], pairs[1:, 0] != pairs[:-1, 0], [True]]))
        sources, sharpness = pairs[starts[:-1], 0], 1 / self.temperature
        _copy_as_units(X, sources, x.rows)
        _copy_as_units(H, negatives, h.rows)
        units = x.padded[: len(sources)]
        shares = units @ h.padded.T
        np.exp(np.multiply(shares, sharpness, out=shares), out=shares)
        totals, pushes = shares @ np.ones(len(negatives), np.float32), np.empty(len(sources), np.float32)
        pulls = np.empty(len(pairs), np.float32)
        _weigh_pairs(x.rows, H, pairs, starts, totals, sharpness, self.objective, pulls, pushes)
        shares *= pushes[:, None]
        np.matmul(shares, h.padded, out=x_step.padded[: len(sources)])
        np.matmul(shares.T, units, out=h_step.padded)
        _pull_contexts(x.rows, H, pairs, starts, pulls, rate, x_step.rows)
        _turn(X, sources, x_step.rows, rate)
        _turn(H, negatives, h_step.rows, rate)

    def measure(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        x, h = unit_rows(model.take(NODES, pairs[:, 0])), unit_rows(model.take(CONTEXTS, pairs[:, 1]))
        positive = np.einsum("ij,ij->i", x, h)
        negative = x @ unit_rows(model.take(CONTEXTS, self._noise.draw(stream, self.negatives))).T
        odds = np.exp((negative - positive[:, None]) / self.temperature).sum(axis=1)
        means = np.log1p(odds).mean(), positive.mean(), negative.mean()
        return dict(zip(("loss", "positive_cosine", "negative_cosine"), map(float, means), strict=True))


@compiled
def _copy_as_units(table: Rows, rows: np.ndarray, out: Rows) -> None:
    for r in range(len(rows)):
        fetch(table, rows[min(r + _ROWS_AHEAD, len(rows) - 1)])
        add(out, r, 0.0, 1 / np.sqrt(dot(table, rows[r], table, rows[r])), table, rows[r])


@compiled
def _weigh_pairs(
    x: Rows,
    H: Rows,
    pairs: np.ndarray,
    starts: np.ndarray,
    totals: np.ndarray,
    sharpness: float,
    objective: Objective,
    pulls: np.ndarray,
    pushes: np.ndarray,
) -> None:
    """How hard each pair is pulled together, and what multiplies each source's `e` against the negatives."""
    for r in range(len(totals)):
        pushes[r] = 0
        for p in range(starts[r], starts[r + 1]):
            fetch(H, pairs[min(p + _ROWS_AHEAD, len(pairs) - 1), 1])
            j = pairs[p, 1]
            cosine = dot(x, r, H, j) / np.sqrt(dot(H, j, H, j))
            whole = totals[r] + np.exp(sharpness * cosine)
            pulls[p] = totals[r] / whole + first_lane(attraction(objective, splat(cosine), splat(2 - 2 * cosine))[1])
            pushes[r] -= 1 / whole


@compiled
def _pull_contexts(
    x: Rows, H: Rows, pairs: np.ndarray, starts: np.ndarray, pulls: np.ndarray, rate: float, x_step: Rows
) -> None:
    for r in range(len(starts) - 1):
        for p in range(starts[r], starts[r + 1]):
            j = pairs[p, 1]
            square = dot(H, j, H, j)
            pull = pulls[p] / np.sqrt(square)
            add(x_step, r, 1.0, pull, H, j)
            add(H, j, 1 - rate * pull * dot(x, r, H, j) / square, rate * pull, x, r)


@compiled
def _turn(table: Rows, rows: np.ndarray, steps: Rows, rate: float) -> None:
    """Move rows by `steps`, which are for their unit vectors."""
    for r in range(len(rows)):
        i = rows[r]
        square = dot(table, i, table, i)
        scale = rate / np.sqrt(square)
        add(table, i, 1 - scale * dot(steps, r, table, i) / square, scale, steps, r)
