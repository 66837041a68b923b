"""Negative sampling: draw the negatives for a batch of pairs, and hand both to a compiled gradient step."""

from dataclasses import dataclass

import numpy as np

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.linalg.padded import scratch_rows
from nx_rnce.engine.sampling.edge_index import EdgeIndex
from nx_rnce.engine.sampling.noise import Noise
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.algorithm1 import train_singly
from nx_rnce.engine.training.group_scratch import thread_scratch
from nx_rnce.engine.training.grouped import train_groups
from nx_rnce.engine.training.model import CONTEXTS, NODES, EmbeddingModel, TableReader
from nx_rnce.engine.training.objectives import Objective, pair_loss

# The loss on the training curve is estimated against this many negatives.
_PROBE_NEGATIVES = 32


@dataclass
class NegativeSampling:
    """A learner that trains each pair against `negatives` nodes, drawn by `noise_weights`.

    A group of `group_size` pairs shares its negatives. With `avoid`, no negative is adjacent to the pair's source.
    """

    objective: Objective
    noise_weights: np.ndarray
    negatives: int
    group_size: int
    avoid: EdgeIndex | None = None

    def __post_init__(self) -> None:
        self._noise = Noise(self.noise_weights)

    def train(self, model: EmbeddingModel, pairs: np.ndarray, rate: float, stream: Stream) -> None:
        self.train_against(model, pairs, self.draw_negatives(pairs, self._noise, stream), rate)

    def draw_negatives(self, pairs: np.ndarray, noise: Noise, stream: Stream) -> np.ndarray:
        """One row of negatives for each group of the pairs."""
        groups = -(-len(pairs) // self.group_size)
        drawn = noise.draw(stream, groups * self.negatives).reshape(-1, self.negatives)
        if self.avoid is not None:
            noise.redraw_neighbours(self.avoid, pairs, drawn, stream.child("again"))
        return drawn

    def train_against(self, model: EmbeddingModel, pairs: np.ndarray, noise: np.ndarray, rate: float) -> None:
        """Train group `g` of the pairs against the rows `noise[g]`."""
        self.train_in_groups(model, pairs, noise, rate, self.group_size)

    def train_in_groups(
        self, model: EmbeddingModel, pairs: np.ndarray, noise: np.ndarray, rate: float, size: int
    ) -> None:
        """As `train_against`, in groups of `size` pairs."""
        X, H = model.nodes.rows, model.contexts.rows
        if size == 1:
            train_singly(X, H, pairs, noise, self.objective, rate, scratch_rows(X, 2))
        else:
            scratch = thread_scratch(X, self.negatives)
            train_groups(X, H, pairs, noise, size, self.objective, rate, scratch)

    def measure(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        x = model.take(NODES, pairs[:, 0])
        rows = model.take(CONTEXTS, np.concatenate([pairs[:, 1], self._noise.draw(stream, _PROBE_NEGATIVES)]))
        h, noise = rows[: len(x)], rows[len(x) :]
        loss = pair_loss(self.objective, x, h, noise, self.negatives)
        return {"loss": loss, **mean_cosines(unit_rows(x), unit_rows(h), unit_rows(noise))}


def mean_cosines(x: np.ndarray, h: np.ndarray, noise: np.ndarray) -> dict[str, float]:
    """For the training curves, from unit rows: the mean cosine of the pairs `x[i], h[i]`, and of `x` with `noise`."""
    return {
        "positive_cosine": float(np.einsum("ij,ij->", x, h) / len(x)),
        "negative_cosine": float(x.mean(axis=0) @ noise.mean(axis=0)),
    }
