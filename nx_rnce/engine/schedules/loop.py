"""The loop that every schedule runs in: train a step, measure, take a snapshot."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from nx_rnce.engine.schedules.checkpoint import Snapshots
from nx_rnce.engine.schedules.learning_rate import RateCurve
from nx_rnce.engine.schedules.monitor import LOG_RANK, Curves, Monitor
from nx_rnce.engine.schedules.plan import CURVE_POINTS, TrainingPlan

# A progress callback. It takes the share of the run that has just been completed.
Advance = Callable[[float], None]


class Schedule(Protocol):
    """A run in `steps` steps, and its tables. Between two steps, the tables are all the state there is."""

    steps: int

    def train(self, step: int, rates: RateCurve, advance: Advance) -> None:
        """Train one step."""

    def take(self, side: int, rows: np.ndarray) -> np.ndarray:
        """Copy some rows of a table."""

    def write(self, folder: Path) -> None:
        """Raise if training has diverged, and otherwise write the tables to `folder`."""

    def read(self, folder: Path) -> None:
        """Continue from the tables in `folder`."""


def train_to_end(
    plan: TrainingPlan, schedule: Schedule, monitor: Monitor, snapshots: Snapshots | None, advance: Advance
) -> tuple[Curves, float]:
    """Train from the latest snapshot, or from the start. Returns the curves, and the share of the budget used."""
    latest = snapshots.latest() if snapshots else None
    if latest:
        step = latest.step_among(schedule.steps)
        monitor.curves = latest.curves
        schedule.read(latest.folder)
        advance(step / schedule.steps)
    else:
        step = 0
        monitor.record(schedule)
    progress_shown = step / schedule.steps
    # Early stopping needs a measurement after every step.
    points = schedule.steps if plan.early_stopping else CURVE_POINTS

    def rates_and_last_step() -> tuple[RateCurve, int]:
        rates = plan.rate_curve(monitor.curves.get(LOG_RANK, ()))
        return rates, round(rates.end * schedule.steps)

    rates, last_step = rates_and_last_step()
    while step < last_step:
        # Early stopping can bring the end nearer, so each step fills its share of what is left of the bar.
        step_share = (1 - progress_shown) / (last_step - step)
        schedule.train(step, rates, partial(_advance_scaled, advance, step_share * schedule.steps))
        progress_shown += step_share
        step += 1
        has_passed_a_point = step * points // schedule.steps > (step - 1) * points // schedule.steps
        if has_passed_a_point:
            monitor.record(schedule)
        rates, last_step = rates_and_last_step()
        if snapshots and (step >= last_step or snapshots.due()):
            snapshots.take(step, monitor.curves, schedule)
    return monitor.curves, rates.end


def _advance_scaled(advance: Advance, factor: float, share: float) -> None:
    advance(factor * share)
