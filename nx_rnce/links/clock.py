"""Time in a log of events: its scale, and how long ago an event was."""

from typing import NamedTuple

import numpy as np

from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.pace import expected_events, recent_rate, without_strays

# Unix times of about 1980 and 2100, in seconds.
_EARLIEST_UNIX_TIME, _LATEST_UNIX_TIME = 3e8, 4.2e9


class TimeScale(NamedTuple):
    """Of the log that a predictor was fitted on. It stays the same in every fold, and after an update."""

    events: int
    span: float  # from the first time to the last, without strays
    seconds: float | None  # in one unit of the times, if that is known

    @classmethod
    def of(cls, log: EdgeTable) -> "TimeScale":
        first, last = without_strays(np.sort(np.asarray(log.times)))[[0, -1]].tolist()
        return cls(len(log), last - first, 1.0 if log.has_dates else _unix_unit(first, last))


class Clock:
    """Counts time in events, so that a night or a holiday takes none, and the unit of the times does not matter."""

    def __init__(self, log: EdgeTable, scale: TimeScale, now: float | None = None) -> None:
        """By default, `now` is the time of the last event that is no stray."""
        self._sorted_times = np.sort(np.asarray(log.times))
        self._usual_times = without_strays(self._sorted_times)
        self._forecasts: dict[float, float] = {}
        self.scale = scale
        self.now = float(self._usual_times[-1]) if now is None else now

    def ages(self, events: EdgeTable) -> np.ndarray:
        """How many of the log's events came after each of these, as a share of the fitted log."""
        earlier_counts = np.searchsorted(self._sorted_times, np.asarray(events.times), side="right")
        return (len(self._sorted_times) - earlier_counts) / self.scale.events

    def recent_rate(self, length: float) -> float:
        """The events in a unit of time lately, for a horizon of this `length`."""
        return recent_rate(self._usual_times, length, self.scale.seconds)

    def expected_events(self, length: float) -> float:
        """How many events the next period of this `length` will bring."""
        if length not in self._forecasts:
            self._forecasts[length] = expected_events(self._usual_times, length, self.scale.seconds)
        return self._forecasts[length]


def _unix_unit(first: float, last: float) -> float | None:
    """The seconds in a unit, if these can be Unix times: in seconds, or in milli-, micro- or nanoseconds."""
    for seconds in 1, 1e-3, 1e-6, 1e-9:
        if first * seconds > _EARLIEST_UNIX_TIME and last * seconds < _LATEST_UNIX_TIME:
            return seconds
    return None
