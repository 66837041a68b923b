"""Ids stay as they were written. Only a file of plain integers gives ints."""

import re
import unicodedata
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from nx_rnce.runtime.messages import warn

# Longer digit strings are no numbers to anybody, and Python refuses to convert them at 4,300 digits.
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_SPOILT_BY_A_SPREADSHEET = r"\d[.,]\d+E\+\d\d|#(?:N/A|REF!|NAME\?|VALUE!)"
_CHUNK = 1 << 18


def as_integers(columns: list[pd.Index]) -> list[pd.Index]:
    """Columns of text as ints if every cell is a plain integer, and otherwise as they are."""
    if not all(PLAIN_INTEGER.fullmatch(cell) for column in columns for cell in column):
        return columns
    return [pd.Index([int(cell) for cell in column], object) for column in columns]


def warn_of_altered_ids(columns: list[pd.Index], path: Path) -> None:
    """Warn of ids that another program has changed, so that they split or merge nodes."""
    for column in columns:
        if len(spoilt := column[column.str.fullmatch(_SPOILT_BY_A_SPREADSHEET)]):
            warn(
                f"{path} has the id {spoilt[0]!r}, which a spreadsheet may have put in place of several others. "
                "They are one node now. Save the ids as text."
            )
            return
    _warn_of_twins([column.tolist() for column in columns], path)
    decimals = [column for column in columns if all(re.fullmatch(r"-?\d+\.0", cell) for cell in column)]
    if 0 < len(decimals) < len(columns):
        warn(
            f"One column of {path} has ids like {decimals[0][0]!r}, which is another node than "
            f"{decimals[0][0][:-2]!r} in the other. Save both columns as integers."
        )


def _warn_of_twins(columns: list[list[str]], path: Path) -> None:
    """Ids that look the same: an accent may be a character of its own, and a blank one that does not break."""
    if all("".join(column).isascii() for column in columns):
        return
    seen: dict[str, str] = {}
    for name in chain.from_iterable(columns):
        if (twin := seen.setdefault(unicodedata.normalize("NFC", name).replace("\xa0", " "), name)) != name:
            warn(f"{path} has the ids {twin!a} and {name!a}, which look the same but are two nodes. Spell them alike.")
            return


def typed_ids(names: list[str]) -> list:
    """`as_integers` for one list."""
    return as_integers([pd.Index(names, object)])[0].tolist()


def has_padded_integer(data: bytes, sep: int) -> bool:
    """Whether any cell could begin like 007, +7 or -0."""
    if data.startswith((b"+", b"-0")) or re.match(rb"0\d", data):
        return True
    if (b"+" in data and re.search(rb"\+(?<![eE]\+)", data)) or (b"-" in data and re.search(rb"-0(?<![eE]-0)", data)):
        return True
    text = np.frombuffer(data, np.uint8)
    for start in range(0, len(text), _CHUNK):
        chunk = text[start : start + _CHUNK + 2]
        opens = (chunk[:-2] <= ord('"')) | (chunk[:-2] == sep)  # white space and the quote
        if (opens & (chunk[1:-1] == ord("0")) & (chunk[2:] - np.uint8(ord("0")) < 10)).any():
            return True
    return False
