"""Numbers and times as people type them. Each distinct text is looked at once."""

from __future__ import annotations

import contextlib
import re
import unicodedata
import warnings
from collections.abc import Callable

import numpy as np

from nx_rnce._core.runtime.lazy import pa, pd

NameRow = Callable[[int], str]

# BioGRID writes a dash, and the dumps of databases \N.
NO_VALUE = re.compile(r"#?n/?a|nan|nat|null|none|-|\?|\\N|", re.IGNORECASE)
_WORDS_FOR_NUMBERS = {"true": "1", "false": "0", "+": "1"}
_CURRENCY = "(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)"
_TYPED = re.compile(
    rf"(?P<sign>[-+(]?)(?P<currency>{_CURRENCY}?) ?(?P<minus>-?)(?P<digits>[.,]?\d[\d.,' ]*?)(?P<power>[eE][-+]?\d+)?"
    rf" ?(?P<unit>{_CURRENCY}|[%+]|[^\W\d]{{1,7}}|)\)?"
)
_MARKED = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)(?:[{mark}]\d*)?") for mark, other in (".,", ",.")
}
_NUMERIC_DATE = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b(.*)$"
_A_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(\b|T)|\d{4}-\d\d$|\d\d?([-/.])\d\d?\2(\d{4}|\d\d)($|[ T,])|"
    r"(\w+,? )?(\d\d?[ .-]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]+\d",
    re.IGNORECASE,
)


def distinct_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code for each cell, and the text of each code. A missing cell is empty."""
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError):  # lists have no hash
        codes, values = pd.factorize(pd.Series(list(map(str, column.tolist()))))
    texts = [" ".join(unicodedata.normalize("NFKC", str(value)).split()).replace("−", "-") for value in values.tolist()]
    return codes, [*texts, ""]


def is_number(text: str) -> bool:
    """Whether it is one, perhaps with a currency or a unit."""
    return _TYPED.fullmatch(text) is not None and any(
        pattern.fullmatch(_TYPED.sub(r"\g<digits>", text)) for pattern in _MARKED.values()
    )


def is_date(text: str) -> bool:
    return _A_DATE.match(text) is not None


def numbers(column: pd.Series, name_row: NameRow, what: str, decimal_comma: bool = False) -> np.ndarray:
    """A column as floats, with NaN where it has no value. `decimal_comma` tells what a doubtful comma is."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    if isinstance(column.dtype, pd.ArrowDtype) and not decimal_comma:
        with contextlib.suppress(pa.ArrowException):  # plain numbers need no more than this
            return np.asarray(pa.array(column).cast(pa.float64()))
    codes, texts = distinct_texts(column)

    def refuse(code: int, fault: str) -> ValueError:
        return ValueError(f"{name_row(int((codes == code).argmax()))} has the {what} {texts[code]!r}, {fault}")

    cells = {}
    for code, text in enumerate(texts):
        if not NO_VALUE.fullmatch(text):
            found = _TYPED.fullmatch(_WORDS_FOR_NUMBERS.get(text.lower(), text))
            marks = [mark for mark, pattern in _MARKED.items() if found and pattern.fullmatch(found["digits"])]
            if not found or not marks:
                raise refuse(code, "which is no number. Correct it, or leave it empty.")
            cells[code] = found, marks
    # The cells that can be read only one way settle those like 1,500.
    certain = {marks[0] for _, marks in cells.values() if len(marks) == 1}
    units = {(found["currency"] + found["unit"]).lower().removesuffix("s") for found, _ in cells.values()} - {""}
    has_integers = any(found["digits"].isdecimal() for found, _ in cells.values())
    values = np.full(len(texts), np.nan)
    for code, (found, marks) in cells.items():
        digits, mark = found["digits"], marks[0]
        if len(units) > 1 and (found["currency"] or found["unit"]):
            raise refuse(code, f"among others in the units {sorted(units)[:4]}. Convert them to one.")
        if len(marks) == 2 and (written := re.search("[.,]", digits)):
            if len(certain) == 1:
                (mark,) = certain
            elif written[0] == ("," if decimal_comma else ".") or (decimal_comma and not has_integers):
                mark = written[0]
            elif not found["currency"]:
                raise refuse(code, "which could have decimals or thousands. Save it with no mark for thousands.")
        magnitude = float(re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + (found["power"] or ""))
        values[code] = -magnitude if found["minus"] or found["sign"] in ("-", "(") else magnitude
    return values[codes]


def times(column: pd.Series, name_row: NameRow, decimal_comma: bool = False) -> tuple[np.ndarray, bool]:
    """A column as floats in the order of time, with NaN for a gap; and whether they are seconds since 1970."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered and column.cat.categories.dtype.kind == "O":
        return np.where(column.isna(), np.nan, column.cat.codes), False
    if isinstance(column.dtype, pd.CategoricalDtype) or (
        isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "mM"
    ):
        column = column.astype(object)
    column = column.infer_objects()
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(np.float64), False
    if column.dtype.kind == "M":
        return _seconds(column), True
    if column.dtype.kind not in "biuf":
        codes, texts = distinct_texts(column)
        if any(map(is_date, texts[:1000])):
            return _written_dates(texts, lambda code: name_row(int((codes == code).argmax())))[codes], True
    values = numbers(column, name_row, "time", decimal_comma)
    if len(values) and values.min() >= 19_000_101 and values.max() <= 21_001_231 and not (values % 1).any():
        days = pd.to_datetime(pd.Series(values.astype(np.int64)).astype(str), format="%Y%m%d", errors="coerce")
        if not days.hasnans:
            return _seconds(days), True
    return values, False


def _seconds(moments: pd.Series) -> np.ndarray:
    micros = pd.to_datetime(moments, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.where(np.isnat(micros), np.nan, micros.astype(np.int64) / 1e6)


def _written_dates(texts: list[str], name_text: NameRow) -> np.ndarray:
    written = pd.Series([None if NO_VALUE.fullmatch(text) else text for text in texts], dtype=object)
    parts = written.str.extract(_NUMERIC_DATE).dropna()
    if len(parts):
        first, second = parts[0].astype(int), parts[1].astype(int)
        # Nobody writes the month first with dots between.
        day_first = (first > 12).any() or ("." in texts[parts.index[0]][:3] and not (second > 12).any())
        if not (day_first or (second > 12).any() or (first == second).all()):
            at = parts.index[(first != second).argmax()]
            raise ValueError(
                f"{name_text(at)} has the date {texts[at]!r}, and nothing tells whether the day or the month comes "
                "first. Write dates as 2024-12-31, or convert them with pandas.to_datetime."
            )
        century = np.where(parts[2].str.len() == 4, "", np.where(parts[2] < "69", "20", "19")).astype(object)
        day, month = (parts[0], parts[1]) if day_first else (parts[1], parts[0])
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
    return seconds
