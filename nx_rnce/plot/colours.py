"""From the nodes' values to colours: one for each category, or a scale."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce.plot.columns import NodeColumn
from nx_rnce.plot.texts import as_date, as_text

# After the first ten, each is the farthest in Oklab from all before it, and from the grey.
PALETTE = re.findall(
    r"#\w+",
    """#2f6fd0 #f28a1e #2ca05a #dc3545 #8e5bd0 #19b5c9 #ec6fb7 #8c5a3c #b5b821 #1c3578 #0f4b00 #78005a
    #00f0a5 #a5a5ff #006978 #690fa5 #780f00 #b42d96 #a57896 #694b78 #ffa5ff #96871e #d278ff #e19696
    #5ae1ff #007800 #f0c378 #5a87a5 #78c396 #2d3cc3 #a51e4b #2da5ff #4bc33c #5a3c00 #c3691e #a5e11e
    #5a784b #ff695a #b4a578 #5a2d3c #004b4b #7887ff #e13c87 #d296d2 #b43c00 #d2c3ff #c35ac3 #7869a5""",
)
GREY = "#c7c7c7"  # for nodes without a value
OTHER = "#6f7780"  # for the categories that get no colour of their own
NO_VALUE = "no value"
# So few distinct numbers are categories, whatever they count.
FEW = 12
_MOST_GAPS_IN_CODES = 0.2
# Numbers whose largest is this many times their median would be one colour on a linear scale.
_SKEW = 30
# Whole numbers under these titles name groups. Numbers under the others are amounts, however few there are.
_GROUP_TITLES = {"label", "class", "cluster", "community", "category", "group"}
_AMOUNT_TITLES = {"probability"}
_TICKS = 3


class Categories(NamedTuple):
    """Node `i` has the colour `colours[codes[i]]`. The entries are in the legend's order."""

    codes: np.ndarray
    texts: list[str]
    colours: list[str]


class Scale(NamedTuple):
    numbers: np.ndarray  # NaN where a node has none
    log_offset: float | None = None  # on a log scale, what is added first, so that 0 has a place
    has_dates: bool = False  # whether the numbers are seconds since 1970

    def shares(self) -> np.ndarray:
        """Each number's place on the scale, from 0 to 1."""
        places = self.numbers if self.log_offset is None else np.log(self.numbers + self.log_offset)
        low, high = np.nanmin(places), np.nanmax(places)
        return (places - low) / (high - low or 1)

    def ticks(self) -> dict[float, str]:
        """Evenly spaced numbers from the lowest to the highest, with their texts."""
        low, high = np.nanmin(self.numbers), np.nanmax(self.numbers)
        if self.log_offset is None:
            numbers = np.linspace(low, high, _TICKS).tolist()
        else:
            numbers = (np.geomspace(low + self.log_offset, high + self.log_offset, _TICKS) - self.log_offset).tolist()
        if not self.has_dates:
            return {number: as_text(float(f"{number:.{_digits(low, high)}g}")) for number in numbers}
        unit = "D" if high - low > _TICKS * 86_400 else "s"
        return {number: as_text(pd.Timestamp(round(number), unit="s").floor(unit)) for number in numbers}


def _digits(low: float, high: float) -> int:
    """Enough significant digits to tell a scale's ticks apart."""
    return 3 + int(np.log10(max(abs(low), abs(high)) / (high - low) + 1)) if high > low else 6


def colouring(column: NodeColumn) -> Categories | Scale:
    """Of several values, a node's first counts."""
    values = [of_node[0] if of_node else None for of_node in column.values]
    values = [value if isinstance(value, Hashable) else str(value) for value in values]
    counts = Counter(value for value in values if value is not None)
    if not column.is_categorical and all(as_date(value) is not None for value in counts):
        seconds = {value: as_date(value).timestamp() for value in counts}  # type: ignore[union-attr]
        return Scale(np.array([seconds.get(value, np.nan) for value in values]), has_dates=True)
    if column.is_categorical or not _are_amounts(counts, str(column.title).lower()):
        return _categories(values, counts, column.order)
    numbers = np.array([np.nan if value is None else value for value in values], float)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    return Scale(numbers, _log_offset(numbers[~np.isnan(numbers)]))


def _log_offset(numbers: np.ndarray) -> float | None:
    """None unless the numbers are skewed amounts. Shares and probabilities keep a linear scale."""
    positive = numbers[numbers > 0]
    if numbers.min() < 0 or len(positive) == 0 or 0.5 < numbers.max() <= 1:
        return None
    if numbers.max() <= _SKEW * np.median(positive):
        return None
    return 0.0 if len(positive) == len(numbers) else float(positive.min())


def _are_amounts(counts: Counter[Any], title: str) -> bool:
    """Many distinct numbers are, unless they number groups: by their title, or from 0 or 1 and mostly shared."""
    if not all(isinstance(value, Real) for value in counts) or not any(map(math.isfinite, counts)):
        return False
    if title in _AMOUNT_TITLES:
        return True
    are_whole = all(isinstance(value, Integral) for value in counts)
    if len(counts) <= FEW or (are_whole and title in _GROUP_TITLES):
        return False
    # Clustering libraries give noise the number -1.
    are_codes = are_whole and -1 <= min(counts) <= 1
    return not (are_codes and (1 - _MOST_GAPS_IN_CODES) * max(counts) <= len(counts) <= counts.total() / 2)


def _categories(values: list[Any], counts: Counter[Any], order: Sequence[Any]) -> Categories:
    commonest = [kind for kind, _ in counts.most_common(len(PALETTE))]
    kinds = sorted(commonest, key=order.index if order else _natural_order)
    # Among many, the clearest colours go to the largest.
    colour_of = dict(zip(kinds if len(kinds) <= FEW else commonest, PALETTE, strict=False))
    texts = [as_text(kind) for kind in kinds]
    colours = [colour_of[kind] for kind in kinds]
    code_of = dict.fromkeys(counts, len(kinds)) | {kind: code for code, kind in enumerate(kinds)}
    if len(counts) > len(kinds):
        texts.append(f"{len(counts) - len(kinds):,} more")
        colours.append(OTHER)
    if counts.total() < len(values):
        code_of[None] = len(texts)
        texts.append(NO_VALUE)
        colours.append(GREY)
    return Categories(np.array([code_of[value] for value in values]), texts, colours)


def _natural_order(kind: Any) -> tuple[float, list[str]]:
    """Numbers first, and "group 2" before "group 10"."""
    if isinstance(kind, Real):
        return float(kind), []
    return np.inf, [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(kind))]
