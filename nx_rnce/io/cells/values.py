"""Numbers as people type them. Each distinct text is looked at once."""

from __future__ import annotations

import contextlib
import re
import unicodedata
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


def decimal_mark(column: pd.Series) -> str | None:
    """A comma, if a cell such as 0,5 proves that this column has decimal commas."""
    if column.dtype.kind in "biuf" or not column.astype("string").str.contains(",", regex=False).any():
        return None
    digits = (found["digits"] for text in distinct_texts(column)[1] if (found := _TYPED.fullmatch(text)))
    return "," if any(_MARKED[","].fullmatch(text) and not _MARKED["."].fullmatch(text) for text in digits) else None


def numbers(
    column: pd.Series, name_row: NameRow, what: str, decimal_comma: bool = False, known_mark: str | None = None
) -> np.ndarray:
    """A column as floats, with NaN where it has no value.

    A mark as in 1,500 is read as the other cells prove, or else as the `known_mark` for decimals says.
    Failing that, `decimal_comma` tells whether commas are customary in this file.
    """
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    if isinstance(column.dtype, pd.ArrowDtype) and not decimal_comma and known_mark != ",":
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
    certain = {marks[0] for _, marks in cells.values() if len(marks) == 1} or {known_mark} - {None}
    units = {(found["currency"] + found["unit"]).lower().removesuffix("s") for found, _ in cells.values()} - {""}
    has_integers = any(found["digits"].isdecimal() for found, _ in cells.values())
    values = np.full(len(texts), np.nan)
    for code, (found, marks) in cells.items():
        digits, mark = found["digits"], marks[0]
        if len(units) > 1 and (found["currency"] or found["unit"]):
            raise refuse(code, f"among others in the units {sorted(units)[:4]}. Convert them to one.")
        if len(marks) == 2 and (written := re.search("[.,]", digits)):
            if len(certain) == 1:
                mark = str(*certain)
            elif written[0] == ("," if decimal_comma else ".") or (decimal_comma and not has_integers):
                mark = written[0]
            elif not found["currency"]:
                raise refuse(code, "which could have decimals or thousands. Save it with no mark for thousands.")
        magnitude = float(re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + (found["power"] or ""))
        values[code] = -magnitude if found["minus"] or found["sign"] in ("-", "(") else magnitude
    return values[codes]
