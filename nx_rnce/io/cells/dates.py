"""Times as people write them: dates, periods, durations and plain numbers."""

from __future__ import annotations

import datetime
import re
import warnings
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.lazy import pd
from nx_rnce.io.cells.values import NO_VALUE, NameRow, distinct_texts, numbers

_MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_MONTH_NAME = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?)"
)
_ANY_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(\b|T)"  # 2024-12-31
    r"|\d{4}-\d\d$"  # 2024-12
    r"|\d\d?([-/.])\d\d?\2(\d{4}|\d\d)($|[ T,])"  # 31/12/24
    rf"|(\w+,? )?(\d{{1,4}}[-/. ]+)?{_MONTH_NAME}[-/. ]+\d",  # Tue, 31 Dec 2024
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"\d{4}(-(0[1-9]|1[0-2])$|[-/.](0?[1-9]|1[0-2])[-/.]\d\d?(\b|T))")
# A day, a month and a year in any order, where the first is no year of four digits. The time of day may follow.
_THREE_PARTS = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?P<first>\d\d?|{_MONTH_NAME})(?P<separator>[-/., ]+)(?P<second>\d\d?|{_MONTH_NAME})[-/., ]+"
    r"(?P<third>\d{4}|\d\d?)(?P<rest>$|[ T,].*)",
    re.IGNORECASE,
)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.]*( ?[+-]\d\d:?\d\d)?")
# How pandas writes a quarter and a week.
_QUARTER = re.compile(r"(\d{4})-?Q([1-4])")
_SPAN_OF_DAYS = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")

_ORDERS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}
# Of two-digit years, 69 to 99 are in the 1900s, as in POSIX, and 00 to 39 in the 2000s. The rest could be either.
_YEARS_OF_UNCLEAR_CENTURY = range(40, 69)
# Text without a date among its first so many distinct cells is read as numbers, which names any later date as a fault.
_CELLS_SEARCHED_FOR_DATES = 1000
_ADVICE = "Write dates as 2024-12-31, or convert them with pandas.to_datetime and its format."


class Times(NamedTuple):
    values: np.ndarray  # floats in the order of time, with NaN for a gap
    are_dates: bool  # whether they are seconds since 1970
    date_order: str | None = None  # as in `Schema`, if the cells were dates such as 03/02/25 and proved it


class _DateParts(NamedTuple):
    """A date such as 03/02/25 or 03-Feb-25, as it is written."""

    first: str
    separator: str
    second: str
    third: str

    @property
    def needs_order(self) -> bool:
        """Feb 3, 25 and 3 Feb 2025 can be read in one way only."""
        return self.first.isdecimal() and (self.second.isdecimal() or len(self.third) < 4)

    def fields(self, order: str) -> tuple[str, str, str]:
        """The year, the month and the day. The place of a month's name overrules the `order`."""
        if self.first.isalpha():
            order = "mdy"
        elif self.second.isalpha() and (order == "mdy" or not self.needs_order):
            order = "dmy"
        field = dict(zip(order, (self.first, self.second, self.third), strict=True))
        return field["y"], field["m"], field["d"]

    def as_date(self, order: str) -> datetime.date | None:
        """None if there is no such day."""
        year, month, day = self.fields(order)
        if len(year) not in (2, 4) or len(day) > 2:
            return None
        try:
            century = 0
            if len(year) == 2:
                century = 1900 if int(year) >= _YEARS_OF_UNCLEAR_CENTURY.stop else 2000
            month_number = _MONTHS.index(month[:3].lower()) + 1 if month.isalpha() else int(month)
            return datetime.date(century + int(year), month_number, int(day))
        except ValueError:
            return None


class _DateError(Exception):
    """The arguments are the position of a text, and the rest of a sentence about it."""


def is_date(text: str) -> bool:
    """Whether a text begins like a date."""
    return _ANY_DATE.match(text) is not None


def times(column: pd.Series, name_row: NameRow, decimal_comma: bool = False, date_order: str | None = None) -> Times:
    """Read a column of times. A period counts by its start. Without a `date_order`, the cells must prove theirs."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.cat.ordered and column.cat.categories.dtype.kind == "O" and not _are_periods(column.cat.categories):
            return Times(np.where(column.isna(), np.nan, column.cat.codes), False)
        column = column.astype(object)
    elif isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "mM":
        column = column.astype(object)
    column = column.infer_objects()
    if _are_periods(column):
        return Times(_starts_of_periods(column), True)
    if column.dtype.kind == "m":
        return Times(column.dt.total_seconds().to_numpy(np.float64), False)
    if column.dtype.kind == "M":
        return Times(_seconds(column), True)
    if column.dtype.kind not in "biuf":
        codes, texts = distinct_texts(column)
        if any(is_date(text) or _QUARTER.fullmatch(text) for text in texts[:_CELLS_SEARCHED_FOR_DATES]):
            try:
                seconds, date_order = _parse_dates(texts, date_order)
            except _DateError as error:
                code, fault = error.args
                row = name_row(int((codes == code).argmax()))
                raise ValueError(f"{row} has the date {texts[code]!r}, {fault}. {_ADVICE}") from None
            return Times(seconds[codes], True, date_order)
    return _numbers_or_days(numbers(column, name_row, "time", decimal_comma))


def _are_periods(values: pd.Series | pd.Index) -> bool:
    return values.dtype.kind == "O" and pd.api.types.infer_dtype(values) == "period"


def _starts_of_periods(periods: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(periods)
    if isinstance(distinct, pd.PeriodIndex):
        starts = pd.Series(distinct.start_time)
    else:  # of several frequencies
        starts = pd.Series([period.start_time for period in distinct])
    return np.append(_seconds(starts), np.nan)[codes]


def _numbers_or_days(values: np.ndarray) -> Times:
    """Numbers are dates if each is a day such as 20241231."""
    if len(values) and values.min() >= 1900_01_01 and values.max() <= 2100_12_31 and not (values % 1).any():
        days = pd.to_datetime(pd.Series(values.astype(np.int64)).astype(str), format="%Y%m%d", errors="coerce")
        if not days.hasnans:
            return Times(_seconds(days), True)
    return Times(values, False)


def _seconds(moments: pd.Series) -> np.ndarray:
    """Seconds since 1970, with NaN for a gap."""
    micros = pd.to_datetime(moments, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.where(np.isnat(micros), np.nan, micros.astype(np.int64) / 1e6)


def _parse_dates(texts: list[str], order: str | None) -> tuple[np.ndarray, str | None]:
    """The seconds of each text, and the order of day, month and year."""
    rewritten, order = _unambiguous_dates(texts, order)
    unread = pd.Series(rewritten, dtype=object).dropna()
    seconds = np.full(len(texts), np.nan)
    # From the quickest to the most lenient: ISO 8601, the form of the first cell, and each cell by itself.
    for form in "ISO8601", None, "mixed":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            seconds[unread.index] = _seconds(pd.to_datetime(unread, format=form, utc=True, errors="coerce"))
        unread = unread[np.isnan(seconds[unread.index])]
    if len(unread):
        raise _DateError(unread.index[0], "which cannot be read")
    return seconds, order


def _unambiguous_dates(texts: list[str], order: str | None) -> tuple[list[str | None], str | None]:
    """The texts in forms that leave pandas nothing to guess, with None for a gap; and the order that they had."""
    rewritten: list[str | None] = [None] * len(texts)
    # For each day that is written in three parts: the position of each of its texts, and the time of day there.
    texts_of_day: dict[tuple[str, ...], list[tuple[int, str]]] = {}
    for position, text in enumerate(texts):
        if found := _THREE_PARTS.fullmatch(text):
            texts_of_day.setdefault(found.groups()[:-1], []).append((position, found["rest"]))
        elif not NO_VALUE.fullmatch(text):
            rewritten[position] = _with_full_year(text, position)

    first_position = {_DateParts(*parts): found[0][0] for parts, found in texts_of_day.items()}
    order = order or _proven_order({parts: at for parts, at in first_position.items() if parts.needs_order})
    for parts, position in first_position.items():
        day = _checked_day(parts, order or "dmy", position).isoformat()
        for at, time_of_day in texts_of_day[parts]:
            rewritten[at] = day + time_of_day
    return rewritten, order


def _with_full_year(text: str, position: int) -> str:
    """Check a date that is not in three parts. A period becomes its first day."""
    if _YEAR_FIRST.match(text):
        return span[1] if (span := _SPAN_OF_DAYS.fullmatch(text)) else text
    if quarter := _QUARTER.fullmatch(text):
        return f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}-01"
    if not (is_date(text) and re.search(_MONTH_NAME, text, re.IGNORECASE)):
        raise _DateError(position, "which cannot be read")
    if not re.search(r"\d{4}", _TIME_OF_DAY.sub("", text)):
        raise _DateError(position, "and nothing tells its year")
    return text


def _checked_day(parts: _DateParts, order: str, position: int) -> datetime.date:
    day = parts.as_date(order)
    if day is None:
        in_order = f" in the order of the other dates ({_ORDERS[order]})" if parts.needs_order else ""
        raise _DateError(position, f"and there is no such day{in_order}")
    year = parts.fields(order)[0]
    if len(year) == 2 and int(year) in _YEARS_OF_UNCLEAR_CENTURY:
        raise _DateError(position, "and nothing tells its century")
    return day


def _proven_order(position_of: dict[_DateParts, int]) -> str | None:
    """The only order in which all these days exist. None where the order makes no difference."""
    orders = _orders_that_fit(position_of)
    if len(orders) == 1:
        return orders[0]
    for parts, position in position_of.items():
        if len({parts.as_date(order) for order in orders}) > 1:
            doubt = "the year comes first or last" if "ymd" in orders else "the day or the month comes first"
            raise _DateError(position, f"and nothing tells whether {doubt}")
    return None


def _orders_that_fit(days: Collection[_DateParts]) -> list[str]:
    """If none fits all the days, the one that fits most. Reading by it then names a day that is wrong."""
    fitting_days = {order: sum(parts.as_date(order) is not None for parts in days) for order in _ORDERS}
    orders = [order for order, count in fitting_days.items() if count == len(days)]
    # Nobody writes the month first with dots between, and a name shows where the month is.
    if "dmy" in orders and any(parts.separator == "." or parts.second.isalpha() for parts in days):
        return [order for order in orders if order != "mdy"]
    return orders or [max(_ORDERS, key=fitting_days.__getitem__)]
