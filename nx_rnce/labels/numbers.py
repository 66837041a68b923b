"""Numbers as labels: the scale that models see them on."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from nx_rnce.labels.freaks import MAX_FREAKS, are_far_off

# The widths of the linear range that are tried, in median deviations.
_WIDTHS = 0.003, 0.03, 0.3, 1.0, 3.0, 10.0
# Numbers are compressed only if that removes this share of their departure from a normal distribution, and if that
# departure, as 1 - r² of their normal probability plot, is at least so large.
_MIN_GAIN, _MIN_DEPARTURE = 0.5, 0.02
_SAMPLE_SIZE = 5000
# The bulk of the values lacks this share at each end.
_TAIL = 0.01
MIN_VALUES_FOR_QUANTILES = 40
# A prediction may lie beyond the known values by this share of their range, or further if they are few.
_MARGIN, _FEW_VALUES = 0.1, 5
# If so many values equal the highest or the lowest, that is the end of their scale, as five stars are.
_TIES_AT_AN_END = 5


class NumberScale(NamedTuple):
    """Skewed amounts are compressed by arcsinh((value - centre) / width), and all numbers are standardized."""

    centre: float
    width: float  # 0 if they are not compressed
    mean: float
    deviation: float
    # Freak values are drawn in to these.
    lowest: float
    highest: float
    # No answer lies outside these.
    floor: float
    ceiling: float

    @classmethod
    def of(cls, values: np.ndarray, real_extremes: np.ndarray | None = None) -> "NumberScale":
        """The `real_extremes` are known to be no freaks."""
        is_far = are_far_off(values)
        usual = values[~is_far] if is_far.sum() <= MAX_FREAKS else values
        centre, width = _best_compression(usual)
        limits = np.append(_fences(usual, centre, width), () if real_extremes is None else real_extremes)
        values = values.clip(limits.min(), limits.max())
        compressed = _compressed(values, centre, width)
        figures = compressed.mean(), compressed.std(), values.min(), values.max(), *_bounds(values, centre, width)
        return cls(centre, width, *map(float, figures))

    def are_drawn_in(self, values: np.ndarray) -> np.ndarray:
        return (values < self.lowest) | (values > self.highest)

    def targets(self, values: np.ndarray) -> np.ndarray:
        """What the models learn: standardized, and with freak values drawn in."""
        return self.standardized(values.clip(self.lowest, self.highest))

    def bounded(self, standardized: np.ndarray) -> np.ndarray:
        lowest, highest = self.standardized(np.array([self.floor, self.ceiling]))
        return standardized.clip(lowest, highest).astype(float)

    def standardized(self, values: np.ndarray) -> np.ndarray:
        return ((_compressed(values, self.centre, self.width) - self.mean) / self.deviation).astype(np.float32)

    def values(self, standardized: np.ndarray) -> np.ndarray:
        compressed = standardized.astype(float) * self.deviation + self.mean
        return _expanded(compressed, self.centre, self.width).clip(self.floor, self.ceiling)

    def slopes(self, values: np.ndarray) -> np.ndarray:
        """The derivative of `standardized`."""
        stretches = np.hypot(values - self.centre, self.width) if self.width else np.ones_like(values)
        return 1 / (stretches * self.deviation)


def _best_compression(values: np.ndarray) -> tuple[float, float]:
    """The centre and the width that make the bulk of the values most nearly normal."""
    count = min(len(values), _SAMPLE_SIZE)
    levels = (np.arange(count) + 0.5) / count
    levels = levels[np.abs(levels - 0.5) < 0.5 - _TAIL]
    sample, normal_scores = np.quantile(values, levels, method="hazen"), ndtri(levels)

    def departure(choice: tuple[float, float]) -> float:
        with np.errstate(invalid="ignore", divide="ignore"):
            return float(np.nan_to_num(1 - np.corrcoef(_compressed(sample, *choice), normal_scores)[0, 1] ** 2))

    median = float(np.median(values))
    unit = float(np.median(np.abs(values - median)[values != median]))
    # With the centre at either end, it is a logarithm. In the middle, it draws in both tails.
    centres = median, float(values.min()), float(values.max())
    best = min(((centre, unit * width) for centre in centres for width in _WIDTHS), key=departure)
    unchanged = median, 0.0
    is_better = departure(unchanged) > max(_MIN_DEPARTURE, departure(best) / (1 - _MIN_GAIN))
    return best if is_better and count >= MIN_VALUES_FOR_QUANTILES else unchanged


def _fences(values: np.ndarray, centre: float, width: float) -> np.ndarray:
    """A freak lies further beyond the others than those are wide, even when compressed."""
    count = min(round(_TAIL * len(values)), MAX_FREAKS)
    low, high = _compressed(np.sort(values)[[count, -1 - count]], centre, width)
    if low == high:
        return np.array([values.min(), values.max()])
    return _expanded(np.array([2 * low - high, 2 * high - low]), centre, width)


def _bounds(values: np.ndarray, centre: float, width: float) -> np.ndarray:
    """The values' range with a margin, but not below 0 if none of them is."""
    ends = np.array([values.min(), values.max()])
    compressed = _compressed(ends, centre, width)
    margins = np.ptp(compressed) * max(_MARGIN, _FEW_VALUES / len(values)) * np.array([-1, 1])
    is_end_of_scale = (values[:, None] == ends).sum(axis=0) >= _TIES_AT_AN_END
    bounds = np.where(is_end_of_scale, ends, _expanded(compressed + margins, centre, width))
    return np.maximum(bounds, 0) if ends[0] >= 0 else bounds


def _compressed(values: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.arcsinh((values - centre) / width) if width else values - centre


def _expanded(compressed: np.ndarray, centre: float, width: float) -> np.ndarray:
    return centre + (width * np.sinh(compressed) if width else compressed)
