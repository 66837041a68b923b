"""What the cells of a column prove about it: that they are numbers, fractions or dates, and so no ids."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from nx_rnce._core.runtime.lazy import pa, pd
from nx_rnce.io.cells import values
from nx_rnce.io.cells.dates import is_date

# One cell settles most facts, so the first few are tried before the whole column is converted.
_FIRST_CELLS = 100
_FLAGS = {"true", "false", "yes", "no"}
# Unix times from 1980 on, in seconds, milliseconds, microseconds or nanoseconds; years; and days like 20241231.
_RANGES_OF_TIMES = [*((3e8 * 1000**power, 4.2e9 * 1000**power) for power in range(4)), (1800, 2100), (19e6, 21e6)]


class ColumnContent:
    """Facts about one column. Each is worked out when it is first needed."""

    def __init__(self, column: pd.Series) -> None:
        self._column = column

    @cached_property
    def first_texts(self) -> list[str]:
        """The first few distinct cells that have a value."""
        return _filled_texts(self._column.iloc[:_FIRST_CELLS]) or _filled_texts(self._column)[:_FIRST_CELLS]

    @property
    def is_empty(self) -> bool:
        return not self.first_texts

    @property
    def has_dates(self) -> bool:
        return not self.is_empty and all(map(is_date, self.first_texts))

    @cached_property
    def begins_with_numbers(self) -> bool:
        return not self.is_empty and all(map(_is_number_without_unit, self.first_texts))

    @cached_property
    def plain_numbers(self) -> np.ndarray | None:
        """As `values.plain_numbers`, kept so that a column of weights is converted only once."""
        return values.plain_numbers(self._column)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The cells that have a value, in their order, if all are numbers. A comma counts as a decimal mark."""
        if not self.begins_with_numbers:
            return None
        if isinstance(self._column.dtype, np.dtype) and self._column.dtype.kind in "iu":
            return self._column.to_numpy()
        numbers = _rough_numbers(self._column) if self.plain_numbers is None else self.plain_numbers
        if numbers is None or not np.isnan(numbers).any():
            return numbers
        return numbers[~np.isnan(numbers)]

    @cached_property
    def has_fractions(self) -> bool:
        """Whether it holds numbers, of which some are not whole."""
        if self._column.dtype.kind in "iu" or self.numbers is None:
            return False
        return _has_fractions(self.numbers[:_FIRST_CELLS]) or _has_fractions(self.numbers)

    @cached_property
    def number_range(self) -> tuple[float, float] | None:
        return None if self.numbers is None else (float(self.numbers.min()), float(self.numbers.max()))

    @property
    def could_be_times(self) -> bool:
        """Whether it holds dates, or numbers that are all in the range of Unix times or of years."""
        if self.number_range is None:
            return self.has_dates
        lowest, highest = self.number_range
        return any(start <= lowest and highest <= stop for start, stop in _RANGES_OF_TIMES)

    @property
    def could_be_ids(self) -> bool:
        """Not if it holds dates, durations, fractions, flags or lists."""
        if self.is_empty or self.has_dates or self.has_fractions or self._column.dtype.kind == "m":
            return False
        are_flags = {text.lower() for text in self.first_texts} <= _FLAGS
        return not are_flags and all(isinstance(cell, Hashable) for cell in self._column.iloc[:_FIRST_CELLS])

    @cached_property
    def distinct_count(self) -> int:
        try:
            return self._column.nunique()
        except (TypeError, NotImplementedError):  # lists have no hash
            return len(_filled_texts(self._column))


def _filled_texts(column: pd.Series) -> list[str]:
    return [text for text in values.distinct_texts(column)[1] if not values.NO_VALUE.fullmatch(text)]


def _is_number_without_unit(text: str) -> bool:
    """12a is as likely an id."""
    return text[-1] in "0123456789%" and values.is_number(text)


def _has_fractions(numbers: np.ndarray) -> bool:
    return bool((numbers != np.floor(numbers)).any())


def _rough_numbers(column: pd.Series) -> np.ndarray | None:
    """Close enough to tell what a column is, where `values.numbers` might have to ask about a comma."""
    try:  # texts in memory are mostly plain digits too
        return np.asarray(pa.array(column, from_pandas=True).cast(pa.float64()))
    except (pa.ArrowException, OverflowError):
        pass
    codes, texts = values.distinct_texts(column)
    numbers = pd.to_numeric(pd.Series(texts).str.replace(",", "."), errors="coerce").to_numpy(np.float64, copy=True)
    for code in np.flatnonzero(np.isnan(numbers)).tolist():
        if values.NO_VALUE.fullmatch(texts[code]):
            continue
        if not _is_number_without_unit(texts[code]):
            return None
        numbers[code] = 0.5  # a number with a currency or with marks for thousands is a measurement, and no id
    return numbers[codes]
