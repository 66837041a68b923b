"""The loop that every schedule runs in: train a step, measure, take a snapshot."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from nx_rnce.schedules.checkpoint import Snapshots
from nx_rnce.schedules.monitor import Curves, Monitor
from nx_rnce.schedules.plan import STAGES

# Takes the share of a run that has just been done.
Advance = Callable[[float], None]


class Schedule(Protocol):
    """A run in `steps` steps, and its tables. Between two steps, the tables are all the state there is."""

    steps: int

    def train(self, step: int, advance: Advance) -> None:
        """Train one step."""

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        """Copy some rows of a table."""

    def write(self, folder: Path) -> None:
        """Check the tables, and write them to `folder`."""

    def read(self, folder: Path) -> None:
        """Go on from the tables in `folder`."""


def train_to_end(schedule: Schedule, monitor: Monitor, snapshots: Snapshots | None, advance: Advance) -> Curves:
    """Train to the end, from the latest snapshot if there is one."""
    done = 0
    if snapshots and (latest := snapshots.latest()):
        done, monitor.curves = latest.step_among(schedule.steps), latest.curves
        schedule.read(latest.folder)
        advance(done / schedule.steps)
    else:
        monitor.record(schedule)
    for step in range(done + 1, schedule.steps + 1):
        schedule.train(step - 1, advance)
        if step * STAGES // schedule.steps > (step - 1) * STAGES // schedule.steps:
            monitor.record(schedule)
        if snapshots and (step == schedule.steps or snapshots.due()):
            snapshots.take(step, monitor.curves, schedule)
    return monitor.curves
