"""The embedding tables that training changes, and what changes them."""

from typing import NamedTuple, Protocol

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce.engine.sampling.streams import Stream

NODES, CONTEXTS = 0, 1


class Readable(Protocol):
    """Tables, wherever they are kept."""

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        """Copy some rows of the table NODES or CONTEXTS."""


class Model(NamedTuple):
    """The node table and the context table. For NCE-x they are one object."""

    nodes: PaddedMatrix
    contexts: PaddedMatrix

    def tables(self) -> list[PaddedMatrix]:
        """The one or two tables."""
        return [self.nodes] if self.nodes is self.contexts else list(self)

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        return self[side].values[rows]


class Learner(Protocol):
    """An objective with its gradient step, as a schedule uses it."""

    def train(self, model: Model, pairs: np.ndarray, rate: float, stream: Stream) -> None:
        """Take a step for each pair."""

    def measure(self, model: Readable, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        """The mean loss of the pairs, under "loss", and whatever else is worth a curve."""
