"""Lengths of time: read from the option `horizon`, and put into words."""

import datetime
import re
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce._core.runtime.messages import counted

_DAY = 86_400
_YEAR = 365.25 * _DAY
# The seconds in each unit that pandas lacks or that it misreads, by its spellings.
_LONG_UNITS = {
    "y|yrs?|years?": _YEAR,
    "quarters?": _YEAR / 4,
    "mos?|months?": _YEAR / 12,
    "w|wks?|weeks?": 7 * _DAY,
    "d|days?": _DAY,
}
_SECONDS = {"year": _YEAR, "month": _YEAR / 12, "day": _DAY, "hour": 3600, "minute": 60, "second": 1}
_NUMBER = r"\d+(?:\.\d+)?"
_ISO_8601 = re.compile(r"P(?P<days>(?:[\d.]+[YMWD])*)(?:T(?P<time>(?:[\d.]+[HMS])+))?", re.IGNORECASE)


def horizon_length(horizon: Any, seconds_per_unit: float | None, has_dates: bool) -> float:
    """The user's horizon, in the unit of the times."""
    if isinstance(horizon, Real) and not isinstance(horizon, bool | np.timedelta64):
        if has_dates:
            raise ValueError(
                f"The times are dates, so the horizon {horizon!r} needs a unit, as in '{horizon}D' for days."
            )
        length = float(horizon)
    else:
        seconds = _seconds_in(horizon)
        if seconds_per_unit is None and seconds > 0:
            raise ValueError(
                f"The times are numbers of no known unit, so the horizon {horizon!r} means nothing. "
                "Pass a number in their unit, or give dates."
            )
        length = seconds / (seconds_per_unit or 1)
    if not 0 < length < np.inf:
        raise ValueError(
            f"horizon must be 'next' or a positive duration, such as '12h', '7D' or '2 months', not {horizon!r}."
        )
    return length


def _seconds_in(duration: Any) -> float:
    """NaN for anything but a timedelta or a text with a unit."""
    if isinstance(duration, str):
        return _seconds_in_text(duration.strip())
    if not isinstance(duration, datetime.timedelta | np.timedelta64):
        return np.nan
    if isinstance(duration, np.timedelta64):  # pandas refuses its months and years
        duration = duration.astype("timedelta64[ns]")
    return pd.Timedelta(duration).total_seconds()


def _seconds_in_text(text: str) -> float:
    if iso := _ISO_8601.fullmatch(text):  # there, M is a month before the T and a minute after it
        text = iso["days"].lower().replace("m", "mo") + (iso["time"] or "").lower()
    elif re.search(r"\d ?M\b", text):
        raise ValueError(f"The M in the horizon {text!r} could mean months or minutes. Write it out, as in '2 months'.")
    seconds = 0.0
    for spellings, unit in _LONG_UNITS.items():
        if found := re.search(rf"(?<![-\d.])({_NUMBER}) ?(?:{spellings})(?![a-z]),?", text, re.IGNORECASE):
            seconds += float(found[1]) * unit
            text = text.replace(found[0], "").strip()
    if not text:
        return seconds
    try:  # pandas would take a bare number for nanoseconds
        return seconds + pd.Timedelta(text.lower()).total_seconds() if text[-1].isalpha() or ":" in text else np.nan
    except ValueError:
        return np.nan


def duration_in_words(duration: float, seconds_per_unit: float | None) -> str:
    """`seconds_per_unit` is None if the unit of the times is unknown."""
    if seconds_per_unit is None:
        return f"{duration:.3g}"
    seconds = duration * seconds_per_unit
    unit = next((unit for unit, length in _SECONDS.items() if seconds >= length), "second")
    return counted(round(seconds / _SECONDS[unit]), unit)


def time_ago(duration: float, seconds_per_unit: float | None) -> str:
    """A time before the log's end, in words."""
    return f"{duration_in_words(duration, seconds_per_unit)} ago" if duration else "just now"
