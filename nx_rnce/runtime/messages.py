"""Pieces of errors and warnings."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Sequence

NO_EDGE = "have no edge to another"
_SHOWN = 5


def some(items: Sequence[object]) -> str:
    """The first few items."""
    return ", ".join(map(repr, items[:_SHOWN])) + (", ..." if len(items) > _SHOWN else "")


def suggestion(given: object, valid: Iterable[object]) -> str:
    """The valid values, and the one that `given` may have meant."""
    valid = list(valid)
    close = difflib.get_close_matches(str(given).lower(), [name for name in valid if isinstance(name, str)], 1)
    return (f"Did you mean {close[0]!r}? " if close else "") + f"Choose from {', '.join(map(repr, valid))}."


def warn(message: str) -> None:
    """Warn at the user's own line, however many wrappers lie between."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("nx_rnce", "networkx"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def warn_of_untrained(untrained: Sequence[object], total: int, lack: str = NO_EDGE) -> None:
    """One warning for all the nodes that nothing could be learnt about, if there are any."""
    if untrained:
        warn(
            f"{len(untrained):,} of {total:,} nodes {lack} ({some(untrained)}). "
            "Their vectors mean nothing: they are listed in kv.untrained and never offered as neighbours."
        )
