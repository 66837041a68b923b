"""Numbers as labels: the scales that models may see them on."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

# Numbers are not compressed if they are fewer than this, or depart less than this from a normal distribution.
_MIN_VALUES, _MIN_DEPARTURE = 40, 0.02
# A scale that is chosen for normality must remove this share of the departure. None does where many values are tied.
_MIN_GAIN = 0.5
# Two scales are as good as one if the ratio of their slopes varies by less than this factor.
_MIN_CONTRAST = 3
# A logarithm turns linear at about this share of the small values, which are those at this quantile.
_LOG_WIDTH, _SMALL_QUANTILE = 1 / 3, 0.05
# The widths of the linear range that are tried for normality, in median deviations. A narrow one in the middle
# would stretch the noise among the usual values.
_WIDTHS_IN_THE_MIDDLE = 1.0, 3.0, 10.0
_WIDTHS_AT_AN_END = 0.003, 0.03, 0.3, *_WIDTHS_IN_THE_MIDDLE
_SAMPLE_SIZE = 5000
# The bulk of the values lacks this share at each end.
_TAIL = 0.01
# The models may go beyond the known values by this share of their range, or further if they are few.
_MARGIN, _FEW_VALUES = 0.1, 5
# If so many values equal the highest or the lowest, that is the end of their scale, as five stars are.
_TIES_AT_AN_END = 5


class Compression(NamedTuple):
    """arcsinh((value - centre) / width), which is linear near the centre and a logarithm far from it."""

    centre: float
    width: float  # 0 for no compression

    def applied(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.centre) / self.width) if self.width else values - self.centre

    def undone(self, compressed: np.ndarray) -> np.ndarray:
        return self.centre + (self.width * np.sinh(compressed) if self.width else compressed)

    def slopes(self, values: np.ndarray) -> np.ndarray:
        return 1 / np.hypot(values - self.centre, self.width) if self.width else np.ones_like(values)

    def is_like(self, other: "Compression", values: np.ndarray) -> bool:
        ratios = self.slopes(values) / other.slopes(values)
        return bool(ratios.max() < _MIN_CONTRAST * ratios.min())


class NumberScale(NamedTuple):
    """Values are compressed, and then standardized."""

    centre: float
    width: float
    mean: float
    deviation: float
    # The range of the values that are learnt. Freak values are drawn in to it.
    lowest: float
    highest: float
    # That range with a margin. The models' predictions are kept in it.
    reach_down: float
    reach_up: float
    # What no value can pass, such as 0 or five stars. They may be infinite.
    floor: float
    ceiling: float

    @classmethod
    def of(cls, values: np.ndarray, compression: Compression) -> "NumberScale":
        compressed, ends = compression.applied(values), np.array([values.min(), values.max()])
        is_end_of_scale = (values[:, None] == ends).sum(axis=0) >= _TIES_AT_AN_END
        limits = np.where(is_end_of_scale, ends, [0 if ends[0] >= 0 else -np.inf, 0 if ends[1] <= 0 else np.inf])
        margins = np.ptp(compressed) * max(_MARGIN, _FEW_VALUES / len(values)) * np.array([-1, 1])
        reach = compression.undone(compression.applied(ends) + margins).clip(*limits)
        return cls(*map(float, (*compression, compressed.mean(), compressed.std(), *ends, *reach, *limits)))

    @property
    def compression(self) -> Compression:
        return Compression(self.centre, self.width)

    def targets(self, values: np.ndarray) -> np.ndarray:
        """What the models learn: standardized, and with freak values drawn in."""
        return self.standardized(values.clip(self.lowest, self.highest))

    def within_reach(self, standardized: np.ndarray) -> np.ndarray:
        lowest, highest = self.standardized(np.array([self.reach_down, self.reach_up]))
        return standardized.clip(lowest, highest).astype(float)

    def distances_beyond(self, standardized: np.ndarray) -> np.ndarray:
        """How far possible predictions lie outside the known values, up to the span of those."""
        ends = self.standardized(np.array([self.floor, self.lowest, self.highest, self.ceiling]))
        floor, lowest, highest, ceiling = ends
        distances = np.abs(standardized.clip(floor, ceiling) - standardized.clip(lowest, highest))
        return np.minimum(distances, highest - lowest)

    def standardized(self, values: np.ndarray) -> np.ndarray:
        return ((self.compression.applied(values) - self.mean) / self.deviation).astype(np.float32)

    def values(self, standardized: np.ndarray) -> np.ndarray:
        compressed = standardized.astype(float) * self.deviation + self.mean
        return self.compression.undone(compressed).clip(self.floor, self.ceiling)


def scales_to_try(values: np.ndarray) -> list[NumberScale]:
    """The values' own unit; and unless they are about normal, a logarithm and the scale that makes them most nearly so.

    The values alone cannot tell which is right. Two price tiers look alike whether the tier adds or multiplies.
    """
    compressions = [Compression(float(np.median(values)), 0.0)]
    if len(values) >= _MIN_VALUES and _departure(np.sort(values), _levels(len(values))) > _MIN_DEPARTURE:
        for new in _logarithm(values), _most_normal(values):
            if not any(new.is_like(old, values) for old in compressions):
                compressions.append(new)
    return [NumberScale.of(values, compression) for compression in compressions]


def _logarithm(values: np.ndarray) -> Compression:
    """If the values reach 0, it is linear up to their usual size."""
    sizes = np.abs(values[values != 0])
    reaches_zero = values.min() <= 0 <= values.max()
    width = np.median(sizes) if reaches_zero else _LOG_WIDTH * np.quantile(sizes, _SMALL_QUANTILE)
    return Compression(0.0, float(width))


def _most_normal(values: np.ndarray) -> Compression:
    """For the bulk of the values. Centred at an end it is a logarithm, and in the middle it draws in both tails."""
    levels = _levels(min(len(values), _SAMPLE_SIZE))
    levels = levels[np.abs(levels - 0.5) < 0.5 - _TAIL]
    sample = np.quantile(values, levels, method="hazen")
    median = float(np.median(values))
    unit = float(np.median(np.abs(values - median)[values != median]))
    ends = float(values.min()), float(values.max())
    choices = [Compression(median, unit * width) for width in _WIDTHS_IN_THE_MIDDLE]
    choices += [Compression(end, unit * width) for end in ends for width in _WIDTHS_AT_AN_END]
    best = min(choices, key=lambda choice: _departure(choice.applied(sample), levels))
    is_better = _departure(best.applied(sample), levels) < (1 - _MIN_GAIN) * _departure(sample, levels)
    return best if is_better else Compression(median, 0.0)


def _levels(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def _departure(quantiles: np.ndarray, levels: np.ndarray) -> float:
    """From a normal distribution, as 1 - r² of the normal probability plot."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.nan_to_num(1 - np.corrcoef(quantiles, ndtri(levels))[0, 1] ** 2))
