"""Times as people write them: dates, durations and plain numbers."""

from __future__ import annotations

import re
import warnings
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.lazy import pd
from nx_rnce.io.cells.values import NO_VALUE, NameRow, distinct_texts, numbers

_NUMERIC_DATE = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b(.*)$"
_A_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(\b|T)|\d{4}-\d\d$|\d\d?([-/.])\d\d?\2(\d{4}|\d\d)($|[ T,])|"
    r"(\w+,? )?(\d\d?[ .-]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]+\d",
    re.IGNORECASE,
)


class Times(NamedTuple):
    values: np.ndarray  # floats in the order of time, with NaN for a gap
    are_dates: bool  # whether they are seconds since 1970
    date_order: str | None = None  # as in `Schema`, if the cells were dates such as 03/02/25 and showed it


def is_date(text: str) -> bool:
    return _A_DATE.match(text) is not None


def times(column: pd.Series, name_row: NameRow, decimal_comma: bool = False, date_order: str | None = None) -> Times:
    """Read a column of times. Without a `date_order`, the cells must prove theirs."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered and column.cat.categories.dtype.kind == "O":
        return Times(np.where(column.isna(), np.nan, column.cat.codes), False)
    if isinstance(column.dtype, pd.CategoricalDtype) or (
        isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "mM"
    ):
        column = column.astype(object)
    column = column.infer_objects()
    if column.dtype.kind == "m":
        return Times(column.dt.total_seconds().to_numpy(np.float64), False)
    if column.dtype.kind == "M":
        return Times(_seconds(column), True)
    if column.dtype.kind not in "biuf":
        codes, texts = distinct_texts(column)
        if any(map(is_date, texts[:1000])):
            distinct = _written_dates(texts, lambda code: name_row(int((codes == code).argmax())), date_order)
            return distinct._replace(values=distinct.values[codes])
    values = numbers(column, name_row, "time", decimal_comma)
    if len(values) and values.min() >= 19_000_101 and values.max() <= 21_001_231 and not (values % 1).any():
        days = pd.to_datetime(pd.Series(values.astype(np.int64)).astype(str), format="%Y%m%d", errors="coerce")
        if not days.hasnans:
            return Times(_seconds(days), True)
    return Times(values, False)


def _seconds(moments: pd.Series) -> np.ndarray:
    micros = pd.to_datetime(moments, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.where(np.isnat(micros), np.nan, micros.astype(np.int64) / 1e6)


def _written_dates(texts: list[str], name_text: NameRow, order: str | None) -> Times:
    written = pd.Series([None if NO_VALUE.fullmatch(text) else text for text in texts], dtype=object)
    parts = written.str.extract(_NUMERIC_DATE).dropna()
    if len(parts):
        order = order or _proven_order(parts, texts, name_text)
        century = np.where(parts[2].str.len() == 4, "", np.where(parts[2] < "69", "20", "19")).astype(object)
        day, month = (parts[0], parts[1]) if order == "dmy" else (parts[1], parts[0])
        written[parts.index] = century + parts[2] + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[3]
    seconds = np.full(len(texts), np.nan)
    # From the quickest to the most lenient: ISO 8601, the form of the first, and each by itself.
    for form in "ISO8601", None, "mixed":
        left = written[np.isnan(seconds)].dropna()
        left = left[[is_date(text) and not re.match(r"\d{4}-(1[3-9]|[2-9]\d)", text) for text in left]]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            seconds[left.index] = _seconds(pd.to_datetime(left, format=form, utc=True, errors="coerce"))
    if (unread := np.isnan(seconds) & written.notna().to_numpy()).any():
        at = int(unread.argmax())
        raise ValueError(f"{name_text(at)} has {texts[at]!r} among dates, and it is none. Write dates as 2024-12-31.")
    return Times(seconds, True, order)


def _proven_order(parts: pd.DataFrame, texts: list[str], name_text: NameRow) -> str | None:
    """None where the order makes no difference."""
    first, second = parts[0].astype(int), parts[1].astype(int)
    # Nobody writes the month first with dots between.
    if (first > 12).any() or ("." in texts[parts.index[0]][:3] and not (second > 12).any()):
        return "dmy"
    if (second > 12).any():
        return "mdy"
    if (first == second).all():
        return None
    at = parts.index[(first != second).argmax()]
    raise ValueError(
        f"{name_text(at)} has the date {texts[at]!r}, and nothing tells whether the day or the month comes "
        "first. Write dates as 2024-12-31, or convert them with pandas.to_datetime."
    )
