"""Pieces of errors and warnings."""

import difflib
import re
import sys
import warnings
from collections.abc import Iterable, Sequence

NO_EDGE = "have no edge to another"
_SHOWN = 5
_MOST_LISTED = 40  # of the values to choose from


def some(values: Sequence[object]) -> str:
    """The first few values, with commas between."""
    shown = ", ".join(map(repr, values[:_SHOWN]))
    return f"{shown}, ..." if len(values) > _SHOWN else shown


def printable(text: str) -> str:
    """With control characters spelt out, so that none reaches a terminal as an escape code."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def suggestion(given: object, valid: Iterable[object]) -> str:
    """Sentences that list the `valid` values, and name the one that `given` may have meant."""
    valid = list(valid)
    close = difflib.get_close_matches(str(given).lower(), [name for name in valid if isinstance(name, str)], 1)
    listed = ", ".join(map(repr, valid)) if len(valid) <= _MOST_LISTED else f"{len(valid):,}: {some(valid)}"
    return f"Did you mean {close[0]!r}? Choose from {listed}." if close else f"Choose from {listed}."


def warn(message: str) -> None:
    """Warn at the user's own line, however many wrappers lie between."""
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("nx_rnce", "networkx"):
        frame = frame.f_back
        level += 1
    warnings.warn(message, stacklevel=level)


def warn_of_untrained(untrained: Sequence[object], total: int, lack: str = NO_EDGE) -> None:
    """One warning for all the nodes that nothing could be learnt about, if there are any."""
    if untrained:
        warn(
            f"{len(untrained):,} of {total:,} nodes {lack} ({some(untrained)}). "
            "Their vectors mean nothing: they are listed in kv.untrained and never offered as neighbours."
        )


def counted(count: int, noun: str) -> str:
    """Such as "1 edge" or "1,200 edges"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
