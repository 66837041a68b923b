"""The base class of the schedules that run in this process."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.sampler import Sampler
from nx_rnce.engine.schedules.checkpoint import read_rows, write_rows
from nx_rnce.engine.schedules.monitor import check_values
from nx_rnce.engine.schedules.plan import TrainingPlan
from nx_rnce.engine.training.model import EmbeddingModel


@dataclass
class LocalSchedule:
    """A schedule that trains `model` in place. A subclass sets `steps` and implements `train`."""

    plan: TrainingPlan
    sampler: Sampler
    model: EmbeddingModel
    pool: ThreadPool
    steps: int = field(init=False)

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        return self.model.take(side, rows)

    def check(self) -> None:
        """Raise if training has diverged."""
        for table in self.model.tables():
            check_values(table.values, self.plan.learning_rate)

    def write(self, folder: Path) -> None:
        self.check()
        for side, table in enumerate(self.model.tables()):
            write_rows(folder, side, 0, table.values)

    def read(self, folder: Path) -> None:
        for side, table in enumerate(self.model.tables()):
            read_rows(folder, side, 0, table.values)
