"""Time in a log of events: its scale, and how long ago an event was."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nx_rnce.graph.edge_table import EdgeTable

# Unix times of about 1980 and 2100, in seconds.
_EARLIEST_UNIX_TIME, _LATEST_UNIX_TIME = 3e8, 4.2e9


class TimeScale(NamedTuple):
    """Of the log that a predictor was fitted on. It stays the same in every fold, and after an update."""

    events: int
    span: float  # from the first time to the last
    seconds: float | None  # in one unit of the times, if that is known

    @classmethod
    def of(cls, log: EdgeTable) -> "TimeScale":
        times = np.asarray(log.times)
        first, last = float(times.min()), float(times.max())
        return cls(len(log), last - first, 1.0 if log.has_dates else _unix_unit(first, last))


class Clock:
    """Counts time in events, so that a night or a holiday takes none, and the unit of the times does not matter."""

    def __init__(self, log: EdgeTable, scale: TimeScale, now: float | None = None) -> None:
        """By default, `now` is the time of the last event."""
        self._times = np.asarray(log.times)
        self.scale = scale
        self.now = float(self._times.max()) if now is None else now

    def ages(self, events: EdgeTable) -> np.ndarray:
        """How many of the log's events came after each of these, as a share of the fitted log."""
        earlier_counts = np.searchsorted(self._sorted_times, np.asarray(events.times), side="right")
        return (len(self._times) - earlier_counts) / self.scale.events

    @cached_property
    def _sorted_times(self) -> np.ndarray:
        return np.sort(self._times)


def _unix_unit(first: float, last: float) -> float | None:
    """The seconds in a unit, if these can be Unix times: in seconds, or in milli-, micro- or nanoseconds."""
    for seconds in 1, 1e-3, 1e-6, 1e-9:
        if first * seconds > _EARLIEST_UNIX_TIME and last * seconds < _LATEST_UNIX_TIME:
            return seconds
    return None
