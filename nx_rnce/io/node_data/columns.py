"""What one column of node features holds: measurements, ready-made vectors, or lists of tags."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import warn
from nx_rnce.io.cells import values
from nx_rnce.io.cells.dates import is_date, times

COLLECTIONS = list, tuple, set, frozenset, np.ndarray
# A column with more than this share of numbers or dates must hold nothing else.
_MOSTLY = 0.8
_LONGEST_VALUE = 40  # characters; a longer text is no number or date
_LONGEST_TAG_LIST = 1000  # characters
# So few values make good categories, even if they look like numbers.
_FEW_VALUES = 8
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_PRINTED_VECTOR = re.compile(rf"[\[(]?\s*{_NUMBER}(?:[,;\s]+{_NUMBER})+\s*[\])]?")
_CODE = re.compile(r"\d{5,}[A-Z]?|\d+[A-Z]")  # a postcode, a stock code or an ISBN
_PRICE = re.compile(r"(?=.*[ .,$€£¥₹])\D{0,4} ?\d[\d,' ]*(\.\d\d)? ?\D{0,4}")


def as_measurements(column: pd.Series) -> np.ndarray | None:
    """Numbers and dates as floats, also where people have typed them. None for anything else."""

    def name_row(at: int) -> str:
        return f"In the feature {column.name!r}, node {column.index[at]!r}"

    if column.dtype == "category":
        return None
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    cells = column.dropna().tolist()
    if column.dtype.kind in "mM" or pd.api.types.infer_dtype(cells) in ("date", "datetime", "timedelta", "period"):
        return times(column, name_row).values
    if all(isinstance(cell, Real | Decimal | np.bool_) for cell in cells):
        return np.array(column.astype(object).where(column.notna(), np.nan), np.float64)
    if not all(isinstance(cell, str | Real) for cell in cells):
        return None
    beginnings = (values.cell_text(str(cell)[:_LONGEST_VALUE]) for cell in cells)
    texts = [text for text in beginnings if not values.NO_VALUE.fullmatch(text)]
    if not texts or (all(isinstance(cell, str) for cell in cells) and _are_codes(texts)):
        return None
    return _parse_measurements(column, texts, name_row)


def _share(holds: Callable[[str], Any], texts: list[str]) -> float:
    return sum(map(bool, map(holds, texts))) / len(texts)


def _are_codes(texts: list[str]) -> bool:
    """Whether the texts are bare digits, or mostly codes of one length. Those are names, as postcodes are."""
    if all(map(str.isdecimal, texts)):
        return True
    return _share(_CODE.fullmatch, texts) > _MOSTLY and max(Counter(map(len, texts)).values()) > _MOSTLY * len(texts)


def _parse_measurements(column: pd.Series, texts: list[str], name_row: values.NameRow) -> np.ndarray | None:
    """A column of text, if most of it is dates or numbers. `texts` are the beginnings of its filled cells."""
    has_few_values = len(set(texts)) <= _FEW_VALUES
    try:
        if _share(lambda text: is_date(text) and len(text) < _LONGEST_VALUE - 1, texts) > _MOSTLY:
            return times(column, name_row).values
        if _share(values.is_number, texts) > _MOSTLY:
            return values.numbers(column, name_row, "value")
    except ValueError as error:
        are_like_ordinals = all(text[-1].isalpha() and values.is_number(text) for text in texts)  # 1st, 2nd, 3rd
        if not (has_few_values and are_like_ordinals):
            raise ValueError(f"{error} If these are names, make the column a category.") from None
    if not has_few_values and _share(_PRICE.fullmatch, texts) > 0.5:
        warn(
            f"The feature {column.name!r} is read as categories, since not all of it is plain numbers. "
            "If it should be, convert it."
        )
    return None


def with_lists_opened(cells: list[Any]) -> list[Any]:
    """Texts like `Action|Comedy` or `[0.5, 2]` as lists. Other cells stay as they are."""
    if not cells or not all(isinstance(cell, str) for cell in cells):
        return cells
    if all(map(_PRINTED_VECTOR.fullmatch, cells)) and any("." in cell for cell in cells):
        vectors = [np.array(re.split(r"[,;\s]+", cell.strip("[]() \n")), float) for cell in cells]
        if len(set(map(len, vectors))) == 1:
            return vectors
    if all(cell.startswith("[") and cell.endswith("]") for cell in cells):
        try:
            return [json.loads(cell) for cell in cells]
        except ValueError:  # Python prints a list with other quotes
            return [_split_tags(cell[1:-1], ",", padding=" '\"") for cell in cells]
    for separator in "|;,":
        if any(separator in cell for cell in cells) and max(map(len, cells)) < _LONGEST_TAG_LIST:
            lists = [_split_tags(cell, separator) for cell in cells]
            tags = [tag for cell_tags in lists for tag in cell_tags]
            # Tags are short and come again, where the clauses of a sentence do not.
            are_short = sum(tag.count(" ") for tag in tags) < len(tags)
            if are_short and (separator == "|" or 2 * len(set(tags)) <= len(tags)):
                return lists
    return cells


def _split_tags(text: str, separator: str, padding: str | None = None) -> list[str]:
    return [tag for part in text.split(separator) if (tag := part.strip(padding))]


def are_vectors(cells: list[Any]) -> bool:
    """Whether the cells are lists of numbers. Lists of whole numbers that differ in length are tags."""
    for cell in cells:
        if not isinstance(cell, list | tuple | np.ndarray):
            return False
        has_nested_tags = len(cell) and isinstance(cell[0], COLLECTIONS) and not _are_reals(cell[0])
        if has_nested_tags:
            return False
    kinds = {np.asarray(cell).dtype.kind for cell in cells if len(cell)}
    return bool(kinds) and kinds <= set("biuf") and ("f" in kinds or len(set(map(len, cells))) == 1)


def _are_reals(entries: Any) -> bool:
    return all(isinstance(entry, Real) for entry in entries)
