"""Weights as files write them."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from nx_rnce.inputs.weights import missing_as_one

# BioGRID writes a dash, and the dumps of databases \N.
_NOT_AVAILABLE = "nan", "na", "n/a", "null", "none", "-", "\\n"
_TRUTHS = {"true": "1", "false": "0"}


def written_weights(column: pd.Series, name: Callable[[int], str], commas_are_decimal: bool = False) -> np.ndarray:
    """Checked weights, with 1 for a missing one. A comma in a number is a decimal comma."""
    empty, marked = column.isna().to_numpy(), np.zeros(len(column), bool)
    if column.dtype.kind in "iuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        # Each distinct text is looked at once.
        codes, texts = pd.factorize(column.astype(object).map(str, na_action="ignore").fillna(""))
        texts = pd.Series(texts, dtype=object).str.strip().str.lower()
        if not commas_are_decimal:
            _refuse_thousands_commas(texts, lambda at: name(int((codes == at).argmax())))
        empty, marked = (texts == "").to_numpy()[codes], texts.isin(_NOT_AVAILABLE).to_numpy()[codes]
        values = np.array([_number(_TRUTHS.get(text, text)) for text in texts])[codes]
    if not (fine := ((values >= 0) & (values < np.inf)) | empty | marked).all():
        at = int(fine.argmin())
        raise ValueError(
            f"{name(at)} has the weight '{column.iloc[at]}'. A weight is a strength: a finite number, "
            "zero or more. Correct it, or pass weight=None to ignore weights."
        )
    return missing_as_one(values, empty, marked, name)


def refuse_thousands_points(cells: Mapping[str, int], path: Path) -> None:
    """Where semicolons separate, 1.200 beside 950 is likely to be the larger. `cells` gives each weight's line."""
    dotted = [cell for cell in cells if "." in cell]
    if 0 < len(dotted) < len(cells) and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell) for cell in dotted):
        raise ValueError(
            f"Line {cells[dotted[0]]} of {path} has the weight {dotted[0]!r}, whose point could mark "
            "decimals or thousands. Save the weights with decimal commas and nothing else."
        )


def _number(text: str) -> float:
    try:
        return np.nan if "_" in text else float(text.replace(",", "."))
    except ValueError:
        return np.nan


def _refuse_thousands_commas(texts: pd.Series, name: Callable[[int], str]) -> None:
    commas = texts.str.contains(",")
    if commas.any() and texts[commas].str.fullmatch(r"[1-9]\d{0,2},\d{3}").all():
        at = int(commas.argmax())
        raise ValueError(
            f"{name(at)} has the weight {texts.iloc[at]!r}, whose comma could mark decimals or thousands. "
            "Save the weights with decimal points and nothing else."
        )
