"""The task with times: which pairs will occur in the period that follows the log?"""

import datetime
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.typed import schema_of
from nx_rnce.io.cells import dates
from nx_rnce.links.clock import TimeScale
from nx_rnce.links.signals.catalogue import SignalChoice
from nx_rnce.links.signals.degrees import Degrees
from nx_rnce.links.signals.paths import Paths
from nx_rnce.links.signals.ratings import Ratings
from nx_rnce.links.signals.recency import Recency
from nx_rnce.links.signals.similarity import Similarity
from nx_rnce.links.signals.transitions import Transitions
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.tasks.task import FOLD_SHARE, Fold, LinkTask
from nx_rnce.validation.splitters import Split, split_at, time_before

# Over all folds, the signals are prepared on about so many events, within these limits on the number of folds.
_MAX_PREPARED_EVENTS = 1_200_000
_MIN_FOLDS, _MAX_FOLDS, _MAX_DEFAULT_FOLDS = 3, 12, 7
# A fold needs this share of the events before its period.
_MIN_HISTORY_SHARE = 0.2
# A fold counts so much less for each later one.
_FOLD_DISCOUNT = 0.8


@dataclass(frozen=True)
class Period(LinkTask):
    """It learns from rolling time splits, and keeps the latest for validation."""

    name = "period"
    needs_times = True
    length: float  # in the unit of the times

    @classmethod
    def accepts(cls, horizon: Any, has_times: bool) -> bool:
        return True

    @classmethod
    def from_horizon(cls, horizon: Any, graph: CSRGraph) -> Self:
        log = graph.edge_table()
        _, span, seconds = TimeScale.of(log)
        length = _duration(horizon, seconds, log.has_dates)
        if length > (1 - _MIN_HISTORY_SHARE) * span:
            shown = pd.Timedelta(seconds=round(span * seconds)) if seconds else f"{span:g}"
            raise ValueError(
                f"The horizon {horizon!r} is too long to learn about from a log that lasts {shown}. Pass a shorter one."
            )
        return cls(length)

    @property
    def predicts_repeats(self) -> bool:
        return True

    @property
    def drifts(self) -> bool:
        return True

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        return {
            Paths: Paths.settings_for(snapshot),
            Similarity: Similarity.settings_for(snapshot, uses_vectors=snapshot.is_bipartite),
            Degrees: {},
            Recency: {},
            Transitions: {"recent_only": True} if snapshot.is_bipartite else None,
            Ratings: Ratings.settings_for(snapshot, decays_with_age=True),
        }

    def folds(self, whole: Snapshot, stream: Stream, cost: float) -> list[Fold]:
        log = whole.log
        times = np.sort(np.asarray(log.times))
        latest, *earlier = self._periods(log, times)
        earliest_start = times[int(_MIN_HISTORY_SHARE * len(times))]
        earlier = [(start, stop) for start, stop in earlier if earliest_start <= start < stop <= latest[0]]

        folds = [Fold(partial(split_at, log, *latest), is_validation=True if earlier else None)]
        for age, period in enumerate(earlier, 1):
            folds.append(Fold(partial(split_at, log, *period), is_validation=False, weight=_FOLD_DISCOUNT**age))
        return folds[::-1]

    def _periods(self, log: EdgeTable, sorted_times: np.ndarray) -> list[tuple[float, float]]:
        """The start and the end of each period to hide, the latest first.

        Short ones are spread over the last half of the events, so that one odd week does not decide.
        """
        count = int(np.clip(_MAX_PREPARED_EVENTS // len(log), _MIN_FOLDS, _MAX_FOLDS))
        periods = [(sorted_times[-1] - self.length, sorted_times[-1])]
        for age in range(1, count):
            evenly_spaced = sorted_times[int(len(log) * (1 - age / count / 2))]
            stop = min(periods[-1][0], evenly_spaced)
            periods.append((stop - self.length, stop))
        return periods

    def test_split(self, whole: Snapshot, test: Any, generator: np.random.Generator) -> Split:
        return split_by_time(whole, test)


@dataclass(frozen=True)
class DefaultPeriod(Period):
    """A period with a tenth as many events as the log. A log's pace changes, so the hidden ones differ in length."""

    name = "default period"

    @classmethod
    def accepts(cls, horizon: Any, has_times: bool) -> bool:
        return horizon is None

    @classmethod
    def from_horizon(cls, horizon: Any, graph: CSRGraph) -> Self:
        log = graph.edge_table()
        return cls(length=float(np.asarray(log.times).max()) - time_before(log, FOLD_SHARE))

    def _periods(self, log: EdgeTable, sorted_times: np.ndarray) -> list[tuple[float, float]]:
        count = int(np.clip(_MAX_PREPARED_EVENTS // len(log), _MIN_FOLDS, _MAX_DEFAULT_FOLDS))
        starts = [time_before(log, FOLD_SHARE * (age + 1)) for age in range(count)]
        return list(zip(starts, [sorted_times[-1], *starts], strict=False))


def split_by_time(whole: Snapshot, test: Any) -> Split:
    """Hide the latest share of the events, or all from a date or time on."""
    is_share = isinstance(test, Real) and 0 < float(test) < 1
    return split_at(whole.log, time_before(whole.log, test) if is_share else _just_before(test, whole))


def _duration(horizon: Any, seconds_per_unit: float | None, has_dates: bool) -> float:
    """The user's horizon, in the unit of the times."""
    if isinstance(horizon, Real) and not isinstance(horizon, bool | np.timedelta64):
        if has_dates:
            raise ValueError(
                f"The times are dates, so the horizon {horizon!r} needs a unit, as in '{horizon}D' for days."
            )
        length = float(horizon)
    else:
        seconds = _seconds_in(horizon)
        if seconds_per_unit is None and seconds > 0:
            raise ValueError(
                f"The times are numbers of no known unit, so the horizon {horizon!r} means nothing. "
                "Pass a number in their unit, or give dates."
            )
        length = seconds / (seconds_per_unit or 1)
    if not 0 < length < np.inf:
        raise ValueError(f"horizon must be 'next' or a positive duration, such as '7D' or '12h', not {horizon!r}.")
    return length


def _seconds_in(duration: Any) -> float:
    """NaN for anything but a timedelta or a text with a unit. pandas would take a bare number for nanoseconds."""
    if isinstance(duration, str) and duration[-1:].isalpha():
        duration = duration.replace("d", "D").replace("Day", "day")  # pandas deprecates the small d
    elif not isinstance(duration, datetime.timedelta | np.timedelta64):
        return np.nan
    try:
        return pd.Timedelta(duration).total_seconds()
    except ValueError:
        return np.nan


def _just_before(test: Any, whole: Snapshot) -> float:
    """The last moment before the user's date or time, in the unit of the log's times."""
    date_order = schema_of(whole.graph).date_order
    (moment,), is_date, _ = dates.times(pd.Series([test]), lambda _: "test", date_order=date_order)
    if is_date:
        if whole.clock.scale.seconds is None:
            raise ValueError(f"test={test!r} is a date, and the times are numbers of no known unit. Pass one of those.")
        moment /= whole.clock.scale.seconds
    if not np.asarray(whole.log.times).min() < moment <= whole.clock.now:
        raise ValueError(
            f"test={test!r} leaves no edge before it, or none from it on. Pass a time within the log, or a share."
        )
    return float(np.nextafter(moment, -np.inf))
