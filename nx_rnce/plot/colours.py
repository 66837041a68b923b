"""From the nodes' values to colours: one for each category, or a scale."""

import re
from collections import Counter
from collections.abc import Hashable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from nx_rnce.plot.columns import NodeColumn, as_text

# After the first ten, each is the farthest in Oklab from all before it, and from the grey.
PALETTE = re.findall(
    r"#\w+",
    """#2f6fd0 #f28a1e #2ca05a #dc3545 #8e5bd0 #19b5c9 #ec6fb7 #8c5a3c #b5b821 #1c3578 #0f4b00 #78005a
    #00f0a5 #a5a5ff #006978 #690fa5 #780f00 #b42d96 #a57896 #694b78 #ffa5ff #96871e #d278ff #e19696
    #5ae1ff #007800 #f0c378 #5a87a5 #78c396 #2d3cc3 #a51e4b #2da5ff #4bc33c #5a3c00 #c3691e #a5e11e
    #5a784b #ff695a #b4a578 #5a2d3c #004b4b #7887ff #e13c87 #d296d2 #b43c00 #d2c3ff #c35ac3 #7869a5""",
)
GREY = "#c7c7c7"
# So few distinct numbers are categories, whatever they count.
FEW = 12
_MOST_GAPS_IN_CODES = 0.2
# Numbers whose largest is this many times their median would be one colour on a linear scale.
_SKEW = 30
_LONGEST_ENTRY = 40


class Categories(NamedTuple):
    """Node `i` has the colour `colours[codes[i]]`. The entries are in the legend's order."""

    codes: np.ndarray
    texts: list[str]
    colours: list[str]


class Scale(NamedTuple):
    numbers: np.ndarray  # NaN where a node has none
    is_logarithmic: bool


def colouring(column: NodeColumn) -> Categories | Scale:
    """Of several values, a node's first counts."""
    values = [of_node[0] if of_node else None for of_node in column.values]
    values = [value if isinstance(value, Hashable) else str(value) for value in values]
    counts = Counter(value for value in values if value is not None)
    if column.is_categorical or not _are_amounts(counts):
        return _categories(values, counts)
    numbers = np.array([np.nan if value is None else value for value in values], float)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    known = numbers[~np.isnan(numbers)]
    return Scale(numbers, bool(len(known) and known.min() > 0 and known.max() > _SKEW * np.median(known)))


def _are_amounts(counts: Counter[Any]) -> bool:
    """Many distinct numbers are, unless they number groups: from 0 or 1, with few gaps, and mostly shared."""
    if len(counts) <= FEW or not all(isinstance(value, Real) for value in counts):
        return False
    # Clustering libraries give noise the number -1.
    are_codes = all(isinstance(value, Integral) for value in counts) and -1 <= min(counts) <= 1
    return not (are_codes and (1 - _MOST_GAPS_IN_CODES) * max(counts) <= len(counts) <= counts.total() / 2)


def _categories(values: list[Any], counts: Counter[Any]) -> Categories:
    commonest = [kind for kind, _ in counts.most_common(len(PALETTE))]
    kinds = sorted(commonest, key=_natural_order)
    # Among many, the clearest colours go to the largest.
    colour_of = dict(zip(kinds if len(kinds) <= FEW else commonest, PALETTE, strict=False))
    code_of = {kind: code for code, kind in enumerate(kinds)}
    codes = np.array([code_of.get(value, len(kinds)) for value in values])
    texts = [shortened(as_text(kind)) for kind in kinds]
    colours = [colour_of[kind] for kind in kinds]
    if (codes == len(kinds)).any():
        texts.append("other" if len(counts) > len(kinds) else "none")
        colours.append(GREY)
    return Categories(codes, texts, colours)


def _natural_order(kind: Any) -> tuple[float, list[str]]:
    """Numbers first, and "group 2" before "group 10"."""
    if isinstance(kind, Real):
        return float(kind), []
    return np.inf, [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(kind))]


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_ENTRY else text[: _LONGEST_ENTRY - 1] + "…"
