"""Ids stay as they were written. Only a file of plain integers gives ints."""

import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

from nx_rnce.runtime.messages import warn

# Longer digit strings are no numbers to anybody, and Python refuses to convert them at 4,300 digits.
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_SPOILT_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d\d|#(?:N/A|REF!|NAME\?|VALUE!)")
_ROUND_NUMBER_OF_R = re.compile(r"[1-9](?:\.\d{0,5}[1-9])?e\+\d\d")
_CHUNK = 1 << 18


def as_integers(names: pd.Index) -> pd.Index:
    """Texts as ints if every one is a plain integer, and otherwise as they are."""
    return pd.Index([int(name) for name in names], object) if all(map(PLAIN_INTEGER.fullmatch, names)) else names


def id_columns(codes: list[np.ndarray], written: list[str], apart: bool, path: Path) -> list[pd.Categorical]:
    """Columns of the ids that `codes` point to. Whether all are ints is decided together, or `apart` for each."""
    _warn_of_altered_ids(written, path)
    merged, distinct = pd.factorize(np.array(written, object))
    names = pd.Index(distinct, object)
    if len(merged) > len(names):
        codes = [merged.astype(np.int32)[own] for own in codes]
    if not apart:
        _warn_of_decimals(codes, names, path)
        kind = pd.CategoricalDtype(as_integers(names))
        return [pd.Categorical.from_codes(own, dtype=kind) for own in codes]
    used = [_used(own, len(names)) for own in codes]
    return [
        pd.Categorical.from_codes((np.cumsum(mask, dtype=np.int32) - 1)[own], as_integers(names[mask]))
        for own, mask in zip(codes, used, strict=True)
    ]


def _used(codes: np.ndarray, count: int) -> np.ndarray:
    mask = np.zeros(count, bool)
    mask[codes] = True
    return mask


def _warn_of_altered_ids(names: list[str], path: Path) -> None:
    """Warn of ids that another program has changed, so that they split or merge nodes."""
    joined = "".join(names)
    if ("E+" in joined or "#" in joined) and (spoilt := next(filter(_SPOILT_BY_A_SPREADSHEET.fullmatch, names), None)):
        warn(
            f"{path} has the id {spoilt!r}, which a spreadsheet may have put in place of several others. "
            "They are one node now. Save the ids as text."
        )
    if "e+" in joined and (rounded := next(filter(_ROUND_NUMBER_OF_R.fullmatch, names), None)):
        warn(
            f"{path} has the id {rounded!r}, which is text, and another node than {float(rounded):.0f}. "
            "Save the ids as integers, in R after options(scipen = 99)."
        )
    if not joined.isascii():
        _warn_of_twins(names, path)


def _warn_of_decimals(codes: list[np.ndarray], names: pd.Index, path: Path) -> None:
    def are_decimals(own: pd.Index) -> bool:
        return bool(own.str.fullmatch(r"-?\d+\.0").all())

    firsts = [names[own[:1]] for own in codes]
    decimals = [
        first[0]
        for first, own in zip(firsts, codes, strict=True)
        if are_decimals(first) and are_decimals(names[_used(own, len(names))])
    ]
    if 0 < len(decimals) < len(codes):
        warn(
            f"One column of {path} has ids like {decimals[0]!r}, which is another node than "
            f"{decimals[0][:-2]!r} in the other. Save both columns as integers."
        )


def _warn_of_twins(names: list[str], path: Path) -> None:
    """Ids that look the same: an accent may be a character of its own, and a blank one that does not break."""
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(unicodedata.normalize("NFC", name).replace("\xa0", " "), name)) != name:
            warn(f"{path} has the ids {twin!a} and {name!a}, which look the same but are two nodes. Spell them alike.")
            return


def typed_ids(names: list[str]) -> list:
    """`as_integers` for one list."""
    return as_integers(pd.Index(names, object)).tolist()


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
