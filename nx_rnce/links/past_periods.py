"""Which periods of a log to hide: the latest to learn from, and for validation those most like the period to come."""

from typing import NamedTuple

import numpy as np

# Over all periods, the signals are prepared on about so many events, within these limits on the number of periods.
_MAX_PREPARED_EVENTS = 1_200_000
_MIN_PERIODS, _MAX_PERIODS = 3, 12
# A period needs this share of the events before it.
_MIN_HISTORY_SHARE = 0.25
# Periods are kept for validation until they have so many events. At most half of them are.
_MIN_VALIDATION_EVENTS = 500
# A period counts so much less for each tenth of the events that came after it.
_DISCOUNT_PER_TENTH = 0.8
# Two rates of events are alike if their logarithms differ by about this at most.
_RATE_TOLERANCE = 0.5
# Additive smoothing of the counts of events that are compared.
_EXTRA_EVENTS = 20
# A lull before a period is measured over so many horizons.
_LULL_HORIZONS = 1, 2
# Periods of the same phase are sought up to so many horizons back.
_MAX_HORIZONS_BACK = 2000


class Outlook(NamedTuple):
    """The period to come. It begins `now`."""

    now: float
    length: float
    expected_events: float


class PastPeriod(NamedTuple):
    """The events after `start`, and up to `stop`."""

    start: float
    stop: float
    events: int
    weight: float
    is_validation: bool


class _Span(NamedTuple):
    """A period by the numbers of the log's distinct moments: those after `start`, and up to `stop`."""

    start: int
    stop: int


def periods_to_hide(sorted_times: np.ndarray, wanted_events: int, outlook: Outlook | None) -> list[PastPeriod]:
    """Periods that do not overlap, the earliest first. Without an `outlook`, the latest are for validation.

    The events of one moment stay together, so a period may have more or fewer than are wanted.
    """
    timeline = _Timeline(sorted_times, wanted_events)
    count = int(np.clip(_MAX_PREPARED_EVENTS // len(sorted_times), _MIN_PERIODS, _MAX_PERIODS))
    candidates = timeline.latest(count, taken=[])
    count = len(candidates)
    if outlook:
        candidates += timeline.whole_horizons_back(outlook)
        merits = [timeline.weight(span) * timeline.likeness(span, outlook) for span in candidates]
        candidates = [candidates[position] for position in np.argsort(np.negative(merits), kind="stable")]

    validation: list[_Span] = []
    for span in candidates:
        if len(validation) == count // 2 or sum(map(timeline.events, validation)) >= _MIN_VALIDATION_EVENTS:
            break
        if not any(span.start < other.stop and other.start < span.stop for other in validation):
            validation.append(span)

    spans = sorted(validation + timeline.latest(count - len(validation), taken=validation))
    moments = timeline.moments
    return [
        PastPeriod(
            moments[span.start], moments[span.stop], timeline.events(span), timeline.weight(span), span in validation
        )
        for span in spans
    ]


class _Timeline:
    """A log's distinct moments, with the number of events up to each."""

    def __init__(self, sorted_times: np.ndarray, wanted_events: int) -> None:
        self._times = sorted_times
        self._wanted_events = wanted_events
        self.moments, counts = np.unique(sorted_times, return_counts=True)
        self._counts_so_far = counts.cumsum()

    def events(self, span: _Span) -> int:
        return int(self._counts_so_far[span.stop] - self._counts_so_far[span.start])

    def weight(self, span: _Span) -> float:
        later_share = 1 - self._counts_so_far[span.stop] / len(self._times)
        return float(_DISCOUNT_PER_TENTH ** (10 * later_share))

    def latest(self, count: int, taken: list[_Span]) -> list[_Span]:
        """Up to `count` periods, back to back from the log's end, in the gaps that the `taken` ones leave."""
        spans: list[_Span] = []
        stop = len(self.moments) - 1
        for obstacle in [*sorted(taken, reverse=True), _Span(0, 0)]:
            while stop > obstacle.stop and len(spans) < count:
                start = self._nearest(self._counts_so_far[stop] - self._wanted_events, obstacle.stop, stop - 1)
                span = _Span(start, stop)
                if (spans or taken) and not self._has_history(start):
                    return spans
                is_sliver = bool(taken) and start == obstacle.stop and not self._is_long_enough(span)
                if not is_sliver:
                    spans.append(span)
                stop = start
            stop = obstacle.start
        return spans

    def whole_horizons_back(self, outlook: Outlook) -> list[_Span]:
        """The periods that begin a whole number of horizons ago, and so may have the same weekday or hour."""
        beginnings = outlook.now - outlook.length * np.arange(1, _MAX_HORIZONS_BACK + 1)
        starts = np.unique(np.searchsorted(self.moments, beginnings, side="right") - 1)
        last = len(self.moments) - 1
        spans = [
            _Span(start, self._nearest(self._counts_so_far[start] + self._wanted_events, start + 1, last))
            for start in starts[(starts >= 0) & (starts < last)].tolist()
            if self._has_history(start)
        ]
        return [span for span in spans if self._is_long_enough(span)]

    def likeness(self, span: _Span, outlook: Outlook) -> float:
        """From 0 to 1: how much a period is like the one to come, in its rate of events and in any lull before it.

        After a weekend, the log knows less of what is current.
        """
        start = self.moments[span.start]
        events_in_horizon = self.events(span) * outlook.length / (self.moments[span.stop] - start)
        rate_gap = np.log(events_in_horizon / outlook.expected_events)
        lull_gaps = self._lulls(start, outlook.length, events_in_horizon) - self._lulls(*outlook)
        return float(np.exp(-0.5 * (rate_gap**2 + np.mean(lull_gaps**2)) / _RATE_TOLERANCE**2))

    def _lulls(self, moment: float, length: float, events_after: float) -> np.ndarray:
        """How much quieter the log was before a moment than after it, as logarithms. They are 0 if it was busier."""
        horizons = np.array(_LULL_HORIZONS)
        counts_so_far = np.searchsorted(self._times, moment - length * np.append(0, horizons), side="right")
        events_before = counts_so_far[0] - counts_so_far[1:]
        return np.maximum(np.log((horizons * events_after + _EXTRA_EVENTS) / (events_before + _EXTRA_EVENTS)), 0)

    def _is_long_enough(self, span: _Span) -> bool:
        return 2 * self.events(span) >= self._wanted_events

    def _has_history(self, start: int) -> bool:
        return bool(self._counts_so_far[start] >= _MIN_HISTORY_SHARE * len(self._times))

    def _nearest(self, count: int, first: int, last: int) -> int:
        """Of the moments from `first` to `last`, the one by which the log has had closest to `count` events."""
        above = int(np.searchsorted(self._counts_so_far, count))
        options = np.clip([above - 1, above], first, last)
        return int(options[np.abs(self._counts_so_far[options] - count).argmin()])
