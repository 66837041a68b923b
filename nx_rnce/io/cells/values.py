"""Numbers as people type them: with decimal commas, marks for thousands, a currency or a unit."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.lazy import pa, pd

# Names the row at a position in a message, such as "Line 7 of edges.csv".
NameRow = Callable[[int], str]

# What people write for a missing value. BioGRID writes a dash, and the dumps of databases \N.
NO_VALUE = re.compile(r"#?n/?a|nan|nat|null|none|-|\?|\\N|", re.IGNORECASE)
_WORDS_FOR_NUMBERS = {"true": "1", "false": "0", "+": "1"}
_CURRENCY = "(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)"
_WRITTEN_NUMBER = re.compile(
    rf"(?P<sign>[-+(]?)(?P<prefix>{_CURRENCY}?) ?(?P<minus>-?)(?P<digits>[.,]?\d[\d.,' ]*?)(?P<power>[eE][-+]?\d+)?"
    rf" ?(?:(?P<suffix>{_CURRENCY})|\+|(?P<unit>%|[^\W\d]{{1,7}}))?\)?"
)
# For each decimal mark, the digits that can be read with it. The other mark may then stand between thousands.
_DIGITS_WITH_MARK = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)(?:[{mark}]\d*)?") for mark, other in (".,", ",.")
}
_TO_PLAIN_DIGITS = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
# A unit that all cells share changes no ratio, and is dropped. These are part of the number.
_MAGNITUDES = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "Mio": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_RAISED_DIGITS = re.compile("[⁰¹²³⁴-⁹]+")


class _WrittenNumber(NamedTuple):
    """The parts of a text such as -$1,500.20."""

    is_negative: bool
    digits: str
    power: str  # such as e-5
    currency: str
    is_currency_first: bool
    unit: str
    marks: list[str]  # the decimal marks with which the digits can be read

    def value(self, mark: str) -> float:
        plain_digits = self.digits.translate(_TO_PLAIN_DIGITS[mark])
        size = float(plain_digits + self.power) * _MAGNITUDES.get(self.unit, 1)
        return -size if self.is_negative else size


def _parse_number(text: str) -> _WrittenNumber | None:
    found = _WRITTEN_NUMBER.fullmatch(text)
    if found is None:
        return None
    marks = [mark for mark, pattern in _DIGITS_WITH_MARK.items() if pattern.fullmatch(found["digits"])]
    if not marks:
        return None
    is_negative = bool(found["minus"]) or found["sign"] in ("-", "(")
    unit = found["unit"] or ""
    if unit not in _MAGNITUDES:
        unit = unit.lower()
    if len(unit) > 2:  # 1 day and 2 days have one unit, but 1 m and 2 ms do not
        unit = unit.removesuffix("s")
    currency = found["prefix"] + (found["suffix"] or "")
    power = found["power"] or ""
    return _WrittenNumber(is_negative, found["digits"], power, currency, bool(found["prefix"]), unit, marks)


def is_number(text: str) -> bool:
    """Whether a text is a number, perhaps with a currency or a unit."""
    return _parse_number(text) is not None


def cell_text(cell: object) -> str:
    """A cell's text with plain digits, blanks and minus signs."""
    text = str(cell)
    if not text.isascii():
        text = _RAISED_DIGITS.sub(r"^\g<0>", text)  # or else 10³ would become 103
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return " ".join(text.split())


def distinct_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code for each cell, and the text of each code. A missing cell has the code -1, whose text is empty."""
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):  # lists have no hash
        codes, distinct = pd.factorize(pd.Series(list(map(str, column.tolist()))))
    return codes, [*map(cell_text, distinct.tolist()), ""]


def plain_numbers(column: pd.Series) -> np.ndarray | None:
    """The column as floats, if it has a numeric type or Arrow can convert its text. That is many times as fast."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    if not isinstance(column.dtype, pd.ArrowDtype):
        return None
    try:
        return np.asarray(pa.array(column).cast(pa.float64()))
    except pa.ArrowException:
        return None


def decimal_mark(column: pd.Series) -> str | None:
    """A comma, if a cell such as 0,5 proves that this column has decimal commas."""
    if column.dtype.kind in "biuf":
        return None
    with_commas = (_parse_number(cell_text(cell)) for cell in column.dropna().unique() if "," in str(cell))
    return "," if any(number and number.marks == [","] for number in with_commas) else None


def shared_unit(column: pd.Series) -> str | None:
    """The unit or currency that `numbers` drops from this column's cells, if they have one."""
    for text in distinct_texts(column)[1]:
        number = _parse_number(text)
        if number and (unit := number.currency or number.unit) and unit not in _MAGNITUDES:
            return unit
    return None


def numbers(
    column: pd.Series, name_row: NameRow, what: str, decimal_comma: bool = False, known_mark: str | None = None
) -> np.ndarray:
    """A column as floats, with NaN where it has no value. Errors call a cell `what`, such as "weight".

    The mark in 1,500 is read as the other cells prove, or else as the `known_mark` for decimals says.
    Failing that, `decimal_comma` tells whether decimal commas are customary in this file.
    """
    may_have_commas = column.dtype.kind not in "biuf" and (decimal_comma or known_mark == ",")
    if not may_have_commas and (plain := plain_numbers(column)) is not None:
        return plain
    codes, texts = distinct_texts(column)

    def bad_cell(code: int, fault: str) -> ValueError:
        return ValueError(f"{name_row(int((codes == code).argmax()))} has the {what} {texts[code]!r}, {fault}")

    parsed: dict[int, _WrittenNumber] = {}
    for code, text in enumerate(texts):
        if NO_VALUE.fullmatch(text):
            continue
        number = _parse_number(_WORDS_FOR_NUMBERS.get(text.lower(), text))
        if number is None:
            raise bad_cell(code, "which is no number. Correct it, or leave it empty.")
        parsed[code] = number
    if (odd_code := _first_in_another_unit(parsed)) is not None:
        raise bad_cell(odd_code, "among others in another unit or in none. Write all as plain numbers in one unit.")

    proven_marks = {number.marks[0] for number in parsed.values() if len(number.marks) == 1}
    is_mark_remembered = known_mark is not None and not proven_marks
    if proven_marks:
        known_mark = proven_marks.pop() if len(proven_marks) == 1 else None
    has_integers = any(number.digits.isdecimal() for number in parsed.values())
    values = np.full(len(texts), np.nan)
    for code, number in parsed.items():
        mark = _mark_of(number, known_mark, decimal_comma, has_integers)
        # An earlier table's decimal commas do not turn 1.125 into 1125 where decimal points are the custom.
        has_unclear_point = len(number.marks) > 1 and "." in number.digits
        if mark is None or (is_mark_remembered and has_unclear_point and not decimal_comma):
            raise bad_cell(code, "which could have decimals or thousands. Save it with no mark for thousands.")
        values[code] = number.value(mark)
    return values[codes]


def _first_in_another_unit(parsed: dict[int, _WrittenNumber]) -> int | None:
    """The code of a number that cannot be compared with the others.

    A currency may be left out. A unit may not, except after 0, because 20k beside 900 is not 20.
    """
    currencies = {number.currency for number in parsed.values()} - {""}
    if len(currencies) > 1:
        return next(code for code, number in parsed.items() if number.currency)
    units = {number.unit for number in parsed.values() if number.unit or number.digits.strip("0.,")}
    if len(units) > 1:
        return next(code for code, number in parsed.items() if number.unit)
    return None


def _mark_of(number: _WrittenNumber, known_mark: str | None, decimal_comma: bool, has_integers: bool) -> str | None:
    """The decimal mark to read a number with, or None if nothing tells whether 1,500 is 1.5 or 1500."""
    if len(number.marks) == 1:
        return number.marks[0]
    written = re.search("[.,]", number.digits)
    if written is None:
        return "."
    if known_mark:
        return known_mark
    if written[0] == ("," if decimal_comma else "."):
        return written[0]
    if decimal_comma and not has_integers:  # a column of thousands would also have small numbers
        return "."
    return "." if number.is_currency_first and written[0] == "," else None  # as in $1,500
