"""The tables that training changes."""

from typing import NamedTuple, Protocol

import numpy as np

from nx_rnce.training.tables import Table

NODES, CONTEXTS = 0, 1


class Readable(Protocol):
    """Tables, wherever they are kept."""

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        """Copy some rows of the table NODES or CONTEXTS."""


class Model(NamedTuple):
    """The node table and the context table. For NCE-x they are one object."""

    nodes: Table
    contexts: Table

    def tables(self) -> list[Table]:
        """The one or two tables."""
        return [self.nodes] if self.nodes is self.contexts else list(self)

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        return self[side].values[rows]
