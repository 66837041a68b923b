"""The pace of a log: where it really ends, and how many events the next period will bring.

Many simple forecasts are tried on the log's own past, and the best give their median. Each is the mean or the median
of the counts in earlier periods, perhaps with their trend. Those lie a *cycle* apart: their length, a day or a week.
"""

from collections.abc import Iterator

import numpy as np

_DAY, _WEEK = 86_400, 7 * 86_400
# Where the unit of the times is unknown, a period may be a day of a week, or an hour of a day or of a week.
_CYCLES_IN_PERIODS = 7, 24, 168
_PERIOD_COUNTS = 1, 2, 4, 8, 16
# A trend changes a forecast by at most this factor.
_MAX_GROWTH = 3.0
# The forecasts are tried at up to so many earlier moments. Each counts so much less than the one after it.
_TRIAL_COUNT, _TRIAL_DISCOUNT = 60, 0.97
# A forecast is among the best if its error is higher than the lowest by this share at most. More trials shrink it.
_TOLERANCE_OF_ONE_TRIAL = 1.0

# A stretch is a burst if it has this factor times the usual events of the stretches before it, and a margin more.
_BURST_FACTOR, _BURST_LOOKBACK, _BURST_MARGIN = 3.0, 14, 20
_MAX_BURST_STRETCHES = 2000
# What lasts for so many stretches or days is a new level. It differs from the forecasts by at least this factor.
_LASTING, _NEW_LEVEL_FACTOR = 3, 2.0
# As a share of a period. Without it, rounding could move all events of one date into the wrong period.
_MARGIN = 1e-6

# Stray times are among the first and the last of the events: so many, or this share.
_MIN_STRAYS, _MAX_STRAY_SHARE = 3, 0.05
# They lie beyond a gap that is so many times as long as any before it, and at least this share of the log's span.
_STRAY_GAP, _MIN_STRAY_GAP_SHARE = 5.0, 0.08


def without_strays(sorted_times: np.ndarray) -> np.ndarray:
    """Leave out the few times at either end that lie far from all others, as a mistyped year does."""
    end_count = max(_MIN_STRAYS, int(_MAX_STRAY_SHARE * len(sorted_times)))
    gaps = np.diff(sorted_times)
    longest_inner_gap = gaps[end_count:-end_count].max(initial=0)
    if longest_inner_gap == 0:
        return sorted_times

    shortest_gap = _MIN_STRAY_GAP_SHARE * (sorted_times[-end_count - 1] - sorted_times[end_count])

    def stray_count(outward_gaps: np.ndarray) -> int:
        longest_before = np.maximum.accumulate(np.append(longest_inner_gap, outward_gaps[:-1]))
        is_too_long = outward_gaps > np.maximum(_STRAY_GAP * longest_before, shortest_gap)
        return end_count - int(is_too_long.argmax()) if is_too_long.any() else 0

    early, late = stray_count(gaps[:end_count][::-1]), stray_count(gaps[-end_count:])
    return sorted_times[early : len(sorted_times) - late]


def expected_events(sorted_times: np.ndarray, length: float, seconds_per_unit: float | None) -> float:
    """Forecast the number of events in the period of this `length` that follows the last."""
    first, now = sorted_times[0], sorted_times[-1]
    cycles = [length * factor for factor in _CYCLES_IN_PERIODS]
    if seconds_per_unit:
        cycles = [seconds / seconds_per_unit for seconds in (_DAY, _WEEK)]
    cycles = [length, *(cycle for cycle in cycles if length < cycle < (now - first) / 2)]
    sorted_times = _without_bursts(sorted_times, length, cycles)

    # The first moment is now. The others are those of the trials, which reach back over at least two of every cycle.
    step = length * np.ceil(2 * max(cycles) / length / _TRIAL_COUNT)
    moments = now - np.append(0, length + step * np.arange(_TRIAL_COUNT))
    moments = moments[moments >= min(first + max(cycles), now)]
    forecasts = np.array([row for cycle in cycles for row in _forecasts(sorted_times, moments, length, cycle)])
    if len(moments) < 3:  # nothing to choose by, so take the latest period
        return float(_counts(sorted_times, np.array([now - length]), length)[0])

    # Roots make the noise of small counts and of large ones alike, and keep a burst from deciding.
    outcomes = _counts(sorted_times, moments[1:], length)
    errors = np.abs(np.sqrt(forecasts[:, 1:]) - np.sqrt(outcomes))
    mean_errors = errors @ _TRIAL_DISCOUNT ** np.arange(len(outcomes))
    # Few trials cannot tell good forecasts apart, and the median of more of them is safer.
    tolerance = 1 + _TOLERANCE_OF_ONE_TRIAL / np.sqrt(len(outcomes))
    combined = np.median(forecasts[mean_errors <= tolerance * mean_errors.min()], axis=0)

    # After a sudden and lasting change, the past has chosen forecasts that are too slow.
    latest_count = int(np.ceil(_LASTING * _DAY / seconds_per_unit / length)) if seconds_per_unit else _LASTING
    ratios = ((outcomes + _BURST_MARGIN) / (combined[1:] + _BURST_MARGIN))[:latest_count]
    has_new_level = (ratios > _NEW_LEVEL_FACTOR).all() or (ratios < 1 / _NEW_LEVEL_FACTOR).all()
    return float(outcomes[:latest_count].mean() if has_new_level else combined[0])


def recent_rate(sorted_times: np.ndarray, length: float, seconds_per_unit: float | None) -> float:
    """The events in a unit of time lately: over a period of this `length`, but at least a week."""
    window = max(length, _WEEK / seconds_per_unit) if seconds_per_unit else _CYCLES_IN_PERIODS[0] * length
    return float(_counts(sorted_times, sorted_times[-1:] - window, window)[0] / window)


def _without_bursts(sorted_times: np.ndarray, length: float, cycles: list[float]) -> np.ndarray:
    """Thin out the stretches with far more events than those before them, and than those a cycle earlier."""
    first, now = sorted_times[0], sorted_times[-1]
    width = length if now - first > 2 * _BURST_LOOKBACK * length else length / 7
    starts = now - width * np.arange(1, min((now - first) / width - _BURST_LOOKBACK, _MAX_BURST_STRETCHES))
    counts = _counts(sorted_times, starts, width)
    before = _counts(sorted_times, starts[:, None] - width * np.arange(1, _BURST_LOOKBACK + 1), width)
    usual = np.quantile(before, 0.7, axis=1) if len(starts) else counts
    at_same_phase = [_counts(sorted_times, starts - cycle, width) for cycle in cycles if cycle > width]
    # Where most stretches are empty, as between whole dates, nothing is usual.
    is_burst = (usual > 0) & (counts > _BURST_FACTOR * np.max([usual, *at_same_phase], axis=0) + _BURST_MARGIN)
    runs = np.cumsum(~is_burst)
    is_burst &= np.bincount(runs, is_burst)[runs] < _LASTING
    is_kept = np.ones(len(sorted_times), bool)
    for stretch in np.flatnonzero(is_burst):
        begin, count = np.searchsorted(sorted_times, starts[stretch] + _MARGIN * width), int(counts[stretch])
        is_kept[begin : begin + count] = False
        is_kept[np.linspace(begin + count - 1, begin, max(int(usual[stretch]), 1), dtype=int)] = True
    return sorted_times[is_kept]


def _forecasts(sorted_times: np.ndarray, moments: np.ndarray, length: float, cycle: float) -> Iterator[np.ndarray]:
    """For one cycle: each forecast's values at the `moments`. All of those lie at least a cycle into the log."""
    starts = moments[:, None] - cycle * np.arange(1, 3 * max(_PERIOD_COUNTS) + 1)
    is_in_log = starts >= sorted_times[0]
    is_in_log[:, 0] = True
    counts = np.ma.masked_array(_counts(sorted_times, starts, length), ~is_in_log)
    for period_count in _PERIOD_COUNTS:
        recent, earlier, earliest = np.split(counts[:, : 3 * period_count], 3, axis=1)
        mean = recent.mean(axis=1)
        # A trend must show twice, or else a single step would be taken for one.
        latest_change = np.ma.log((mean + 1) / (earlier.mean(axis=1) + 1)).filled(0)
        change_before = np.ma.log((earlier.mean(axis=1) + 1) / (earliest.mean(axis=1) + 1)).filled(0)
        change = np.median([latest_change, change_before, np.zeros(len(moments))], axis=0)
        # From the middle of the recent periods to the next one.
        growth = np.exp(change * (period_count + 1) / (2 * period_count))
        yield mean.filled()
        yield mean.filled() * growth.clip(1 / _MAX_GROWTH, _MAX_GROWTH)
        if period_count > 2:
            yield np.ma.median(recent, axis=1).filled()


def _counts(sorted_times: np.ndarray, starts: np.ndarray, length: float) -> np.ndarray:
    """The number of events after each start, and up to `length` later."""
    starts = starts + _MARGIN * length
    return (np.searchsorted(sorted_times, starts + length) - np.searchsorted(sorted_times, starts)).astype(float)
