"""The loop that every schedule runs in: train a step, measure, take a snapshot."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from nx_rnce.engine.schedules.checkpoint import Snapshots
from nx_rnce.engine.schedules.monitor import PROGRESS, Curves, Monitor
from nx_rnce.engine.schedules.pace import Pace
from nx_rnce.engine.schedules.plan import STAGES, Plan

# Takes the share of a run that has just been done.
Advance = Callable[[float], None]


class Schedule(Protocol):
    """A run in `steps` steps, and its tables. Between two steps, the tables are all the state there is."""

    steps: int

    def train(self, step: int, pace: Pace, advance: Advance) -> None:
        """Train one step."""

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        """Copy some rows of a table."""

    def write(self, folder: Path) -> None:
        """Check the tables, and write them to `folder`."""

    def read(self, folder: Path) -> None:
        """Go on from the tables in `folder`."""


def train_to_end(
    plan: Plan, schedule: Schedule, monitor: Monitor, snapshots: Snapshots | None, advance: Advance
) -> tuple[Curves, float]:
    """Train to the end, from the latest snapshot if there is one. Also returns the share of the budget that it took."""
    step, points = 0, schedule.steps if plan.patience else STAGES
    if snapshots and (latest := snapshots.latest()):
        step, monitor.curves = latest.step_among(schedule.steps), latest.curves
        schedule.read(latest.folder)
        advance(step / schedule.steps)
    else:
        monitor.record(schedule)
    shown = step / schedule.steps

    def pace_and_last_step() -> tuple[Pace, int]:
        pace = plan.pace(monitor.curves.get(PROGRESS, ()))
        return pace, round(pace.end * schedule.steps)

    pace, last = pace_and_last_step()
    while step < last:
        # The end may draw nearer, so a step fills its share of what is left of the bar.
        filled = (1 - shown) / (last - step)
        schedule.train(step, pace, partial(_scaled, advance, filled * schedule.steps))
        step, shown = step + 1, shown + filled
        if step * points // schedule.steps > (step - 1) * points // schedule.steps:
            monitor.record(schedule)
        pace, last = pace_and_last_step()
        if snapshots and (step >= last or snapshots.due()):
            snapshots.take(step, monitor.curves, schedule)
    return monitor.curves, pace.end


def _scaled(advance: Advance, factor: float, share: float) -> None:
    advance(factor * share)
