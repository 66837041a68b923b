"""Axes to draw on, and their legends."""

from typing import Any

from nx_rnce._core.runtime.extras import import_extra


def axes(ax: Any, size: tuple[float, float]) -> Any:
    """The axes that were given, or those of a new figure."""
    if ax is not None:
        return ax
    return import_extra("matplotlib.pyplot", "plot", "Plotting").subplots(figsize=size, layout="constrained")[1]


def legend(ax: Any, handles: Any, texts: list[str], title: str | None = None, **style: Any) -> None:
    """A legend whose texts stay text: matplotlib reads $...$ as mathematics, and hides what begins with _."""
    drawn = ax.legend(handles, ["entry"] * len(texts), title=title, frameon=False, **style)
    for entry, text in zip(drawn.get_texts(), texts, strict=True):
        entry.set(text=text, parse_math=False)
    drawn.get_title().set_parse_math(False)
