"""The way back from the models' scale to expected values with intervals, by the errors of held-out predictions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from nx_rnce.labels.freaks import MAX_FREAKS
from nx_rnce.labels.numbers import NumberScale

# An interval leaves out this share of the true values on each side.
_TAIL = 0.05
_MIN_ERRORS_FOR_QUANTILES = 40
_ROUNDING_ERROR = 1e-6  # of the models, which work in float32
# Gaps apart, errors are measured in up to so many ranges of the predictions, with at least so many examples in each.
# The mean of skewed amounts hangs on a few large ones, so it takes more.
_MAX_RANGES, _EXAMPLES_PER_INTERVAL, _EXAMPLES_PER_MEAN = 8, 150, 400
# A gap of this share of all predictions' span separates groups, such as price tiers, whose errors may differ.
_MIN_GAP = 0.15


class ErrorTable(NamedTuple):
    """The errors of held-out predictions on a `NumberScale`, in a few ranges of those predictions."""

    predictions: np.ndarray  # the mean of each range
    lows: np.ndarray
    highs: np.ndarray
    # By what factors exp(x) and exp(-x) of the compressed values exceed those of the predictions, in total.
    growths: np.ndarray
    shrinkages: np.ndarray

    @classmethod
    def of(cls, predictions: np.ndarray, truth: np.ndarray, scale: NumberScale) -> "ErrorTable":
        predictions = scale.within_reach(predictions)
        errors = truth - predictions
        rows, is_freak = [], np.zeros(len(errors), bool)
        for in_range in _ranges(predictions, errors, _EXAMPLES_PER_INTERVAL):
            low, high = _interval(errors[in_range])
            is_freak[in_range] = (errors[in_range] < 2 * low - high) | (errors[in_range] > 2 * high - low)
            usual = in_range[~is_freak[in_range]]
            to_floor, to_ceiling = _errors_to_ends(predictions[usual], truth[usual], scale)
            rows.append([predictions[in_range].mean(), min(low, to_floor), max(high, to_ceiling)])
        centres, lows, highs = np.transpose(rows)
        # Between two ranges that differ, the interpolated interval may fit neither. A margin makes up for those misses.
        low, high = (np.interp(predictions, centres, ends) for ends in (lows, highs))
        margin = max(np.quantile(np.maximum(low - errors, errors - high), 1 - 2 * _TAIL), _ROUNDING_ERROR)

        # A few freaks must not raise all other values. More are rare amounts, which count in a mean.
        if not is_freak.sum() <= MAX_FREAKS < len(errors):
            is_freak[:] = False
        wider_centres, *factors = _mean_factors(predictions[~is_freak], truth[~is_freak], scale)
        growths, shrinkages = (np.asarray(np.interp(centres, wider_centres, row)) for row in factors)
        return cls(centres, lows - margin, highs + margin, growths, shrinkages)

    def estimates(
        self, predictions: np.ndarray, scale: NumberScale, extra_variances: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The expected values, and the two ends of their intervals. Further errors, if any, widen those."""
        extra_variances = extra_variances + scale.distances_beyond(predictions) ** 2  # no example checks these
        predictions = scale.within_reach(predictions)
        low, high, growth, shrinkage = (np.interp(predictions, self.predictions, column) for column in self[1:])
        values = scale.values(predictions)
        if scale.width:  # the mean of a skewed amount lies above its median
            exponentials = np.exp(predictions * scale.deviation + scale.mean)
            values = scale.centre + scale.width * (exponentials * growth - shrinkage / exponentials) / 2
            values = values.clip(scale.reach_down, scale.reach_up)
        radius = (high - low) / 2
        widening = np.sqrt(radius**2 + ndtri(_TAIL) ** 2 * extra_variances) - radius
        lows, highs = scale.values(predictions + low - widening), scale.values(predictions + high + widening)
        return values, np.minimum(lows, values), np.maximum(highs, values)

    def surprises(self, predictions: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """How far each true value lies from the middle of its interval, in widths of that."""
        low, high = (np.interp(predictions, self.predictions, column) for column in (self.lows, self.highs))
        return np.abs(truth - predictions - (low + high) / 2) / np.maximum(high - low, 1e-9)


def _mean_factors(predictions: np.ndarray, truth: np.ndarray, scale: NumberScale) -> np.ndarray:
    """Three rows, with a column for each range: its mean prediction, its growth and its shrinkage."""
    exponent = scale.deviation * bool(scale.width)
    columns = []
    for in_range in _ranges(predictions, truth - predictions, _EXAMPLES_PER_MEAN):
        true, predicted = np.exp(exponent * truth[in_range].astype(float)), np.exp(exponent * predictions[in_range])
        growth, shrinkage = true.sum() / predicted.sum(), (1 / true).sum() / (1 / predicted).sum()
        columns.append([predictions[in_range].mean(), growth, shrinkage])
    return np.transpose(columns)


def _ranges(predictions: np.ndarray, errors: np.ndarray, min_size: int) -> Iterator[np.ndarray]:
    """The examples of each range. A gap that is wider than the errors starts a new one, of at least two examples."""
    order = np.argsort(predictions, kind="stable")
    least_gap = max(_MIN_GAP * np.ptp(predictions), np.ptp(_interval(errors)))
    starts = [0]
    for start in (np.flatnonzero(np.diff(predictions[order]) > least_gap) + 1).tolist():
        if starts[-1] + 1 < start < len(order) - 1:
            starts.append(start)
    range_size = max(min_size, len(order) // _MAX_RANGES)
    for group in np.split(order, starts[1:]):
        yield from np.array_split(group, max(len(group) // range_size, 1))


def _errors_to_ends(predictions: np.ndarray, truth: np.ndarray, scale: NumberScale) -> tuple[float, float]:
    """The errors by which all of a range's intervals reach the scale's floor, and its ceiling. Or else ±infinity.

    They must if even the predictions furthest from an end often have their true value there, as where any customer
    may spend nothing. The predictions are in rising order.
    """
    floor, ceiling = scale.standardized(np.array([scale.floor, scale.ceiling]))
    reaches_floor = np.mean(truth[-_MIN_ERRORS_FOR_QUANTILES:] <= floor) > _TAIL
    reaches_ceiling = np.mean(truth[:_MIN_ERRORS_FOR_QUANTILES] >= ceiling) > _TAIL
    to_floor = floor - predictions[-1] if reaches_floor else np.inf
    to_ceiling = ceiling - predictions[0] if reaches_ceiling else -np.inf
    return to_floor, to_ceiling


def _interval(errors: np.ndarray) -> np.ndarray:
    """The range that the next error falls into, but for the tails."""
    if len(errors) >= _MIN_ERRORS_FOR_QUANTILES:
        return np.quantile(errors, [_TAIL, 1 - _TAIL], method="weibull")  # as in conformal prediction
    return np.sqrt(np.mean(errors**2)) * stdtrit(len(errors), [_TAIL, 1 - _TAIL])
