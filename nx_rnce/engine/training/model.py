"""The embedding tables, and the interface of a learner, which trains them."""

from typing import NamedTuple, Protocol

import numpy as np

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream

# A `side` is one of these two tables.
NODES, CONTEXTS = 0, 1


class TableReader(Protocol):
    """Read access to the tables, whether they are in this process or on a cluster."""

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        """Copy some rows of the table NODES or CONTEXTS."""


class EmbeddingModel(NamedTuple):
    """The node table and the context table. In a model with one table (the paper's NCE-x), both are the same object."""

    nodes: PaddedMatrix
    contexts: PaddedMatrix

    def tables(self) -> list[PaddedMatrix]:
        """The one or two tables."""
        return [self.nodes] if self.nodes is self.contexts else list(self)

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        return self[side].read(rows)

    def widen(self, pool: ThreadPool) -> None:
        """Make compact tables float32."""
        for table in self.tables():
            table.widen(pool)


class Learner(Protocol):
    """An objective with its gradient step, as a schedule uses it."""

    def train(self, model: EmbeddingModel, pairs: np.ndarray, rate: float, stream: Stream) -> None:
        """Take a gradient step for each pair."""

    def measure(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        """The mean loss of the pairs, under "loss", and any other values to record in the training curves."""
