"""Values as people read them."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce.graph.index import node_text

# A number with more digits than this was computed, and is shown with _COMPUTED_DIGITS or to the hundredth.
_TYPED_DIGITS = 10
_COMPUTED_DIGITS = 6
_LARGEST_PLAIN = 1e15
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?")


def as_text(value: Any) -> str:
    """A number, a date, or a node such as ("item", 8) as the command spells it."""
    if isinstance(value, float | np.floating):
        return _number_text(float(str(value)))  # by its text, so that a float32 gains no digits
    if isinstance(value, datetime.datetime | np.datetime64):
        return _moment_text(pd.Timestamp(value))
    return node_text(value)


def as_date(value: Any) -> pd.Timestamp | None:
    """The moment, without a time zone, if the value is a date or is written as one in ISO 8601."""
    if isinstance(value, datetime.date | np.datetime64) or (isinstance(value, str) and _ISO_DATE.fullmatch(value)):
        try:
            return pd.Timestamp(value).tz_localize(None)
        except ValueError:  # such as a 13th month
            return None
    return None


def _number_text(number: float) -> str:
    if 1000 <= abs(number) < _LARGEST_PLAIN:
        decimals = _TYPED_DIGITS if float(f"{number:.{_TYPED_DIGITS}g}") == number else 2
        return np.format_float_positional(number, decimals, trim="-")
    typed = f"{number:.{_TYPED_DIGITS}g}"
    return typed if float(typed) == number else f"{number:.{_COMPUTED_DIGITS}g}"


def _moment_text(moment: pd.Timestamp) -> str:
    if moment == moment.normalize():
        return moment.date().isoformat()
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")
