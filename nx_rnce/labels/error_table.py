"""The way back from the models' scale to expected values with intervals, by the errors of held-out predictions."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from nx_rnce.labels.freaks import MAX_FREAKS
from nx_rnce.labels.numbers import MIN_VALUES_FOR_QUANTILES, NumberScale

# An interval leaves out this share of the true values on each side.
_TAIL = 0.05
# The errors are measured in up to so many ranges of the predictions, with at least so many examples in each.
_MAX_RANGES, _EXAMPLES_PER_RANGE = 8, 400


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
        predictions = scale.bounded(predictions)
        range_count = int(np.clip(len(truth) // _EXAMPLES_PER_RANGE, 1, _MAX_RANGES))
        rows = []
        for in_range in np.array_split(np.argsort(predictions, kind="stable"), range_count):
            errors = truth[in_range] - predictions[in_range]
            low, high = _interval(errors)
            is_freak = (errors < 2 * low - high) | (errors > 2 * high - low)
            # A few freaks must not raise all other values.
            examples = in_range[~is_freak] if is_freak.sum() <= MAX_FREAKS < len(errors) else in_range
            exponent = scale.deviation * bool(scale.width)
            true, predicted = np.exp(exponent * truth[examples].astype(float)), np.exp(exponent * predictions[examples])
            factors = true.sum() / predicted.sum(), (1 / true).sum() / (1 / predicted).sum()
            rows.append([predictions[examples].mean(), low, high, *factors])
        return cls(*np.transpose(rows))

    def estimates(
        self, predictions: np.ndarray, scale: NumberScale, extra_variances: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The expected values, and the two ends of their intervals. Further errors, if any, widen those."""
        predictions = scale.bounded(predictions)
        low, high, growth, shrinkage = (np.interp(predictions, self.predictions, column) for column in self[1:])
        values = scale.values(predictions)
        if scale.width:  # the mean of a skewed amount lies above its median
            exponentials = np.exp(predictions * scale.deviation + scale.mean)
            values = scale.centre + scale.width * (exponentials * growth - shrinkage / exponentials) / 2
            values = values.clip(scale.floor, scale.ceiling)
        radius = (high - low) / 2
        widening = np.sqrt(radius**2 + ndtri(_TAIL) ** 2 * extra_variances) - radius
        lows, highs = scale.values(predictions + low - widening), scale.values(predictions + high + widening)
        return values, np.minimum(lows, values), np.maximum(highs, values)

    def surprises(self, predictions: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """How far each true value lies from the middle of its interval, in widths of that."""
        low, high = (np.interp(predictions, self.predictions, column) for column in (self.lows, self.highs))
        return np.abs(truth - predictions - (low + high) / 2) / np.maximum(high - low, 1e-9)


def _interval(errors: np.ndarray) -> np.ndarray:
    """The range that the next error falls into, but for the tails."""
    if len(errors) >= MIN_VALUES_FOR_QUANTILES:
        return np.quantile(errors, [_TAIL, 1 - _TAIL], method="weibull")  # as in conformal prediction
    return np.sqrt(np.mean(errors**2)) * stdtrit(len(errors), [_TAIL, 1 - _TAIL])
