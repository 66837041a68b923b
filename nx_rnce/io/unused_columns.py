"""Messages about columns and edge attributes that have no role, and could change the graph if they had one."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Real
from typing import Any

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.messages import warn
from nx_rnce.io.cells import values
from nx_rnce.io.cells.content import ColumnContent
from nx_rnce.io.cells.names import is_id, is_row_number, sounds_like, words
from nx_rnce.io.rows import Roles, TableRows

_SCORE_ROLES = "weight", "rating"
_MOST_NAMED = 5
_GEPHI_TYPES = {"directed", "undirected", "mutual"}


def check_unused_numbers(rows: TableRows, roles: Roles, options: GraphOptions) -> None:
    """Refuse unused scores with negative ones, and warn of numbers that could be the weights."""
    unused = [at for at in range(len(rows.names)) if at not in roles.values() and rows.content(at).begins_with_numbers]
    if "rating" not in roles and options.rating is None:
        for at in unused:
            name, content = rows.names[at], rows.content(at)
            could_be_signs = "weight" not in roles and _has_only(content, {-1, 0, 1})
            is_score = sounds_like(name) in _SCORE_ROLES or could_be_signs
            if is_score and content.number_range and content.number_range[0] < 0:
                raise _unclear_signs(name)
    if "weight" in roles:
        return
    unused = [at for at in unused if not (is_id(rows.names[at]) or is_row_number(rows.names[at]))]
    advice = _advice_by_name([rows.names[at] for at in unused], options)
    if not advice and "rating" not in roles:
        # As weights, the zeros of a flag would delete their edges.
        others = [at for at in unused if not sounds_like(rows.names[at]) and not _has_only(rows.content(at), {0, 1})]
        advice = [("weight", rows.names[at]) for at in others]
    _warn_of_equal_edges(advice, roles, "column")


def check_unused_attributes(
    names: Sequence[Hashable], cells_of: Callable[[Any], Any], roles: Roles, options: GraphOptions
) -> None:
    """The same for the edge attributes of a graph without weights. Only those that are called like scores count."""
    scores = [name for at, name in enumerate(names) if at not in roles.values() and sounds_like(name) in _SCORE_ROLES]
    if "rating" not in roles and options.rating is None:
        for name in scores:
            if any(isinstance(cell, Real) and cell < 0 for cell in cells_of(name)):
                raise _unclear_signs(name)
    varying = [name for name in scores if _are_numbers_that_differ(cells_of(name))]
    _warn_of_equal_edges(_advice_by_name(varying, options), roles, "attribute")


def warn_of_unused_relations(rows: TableRows, roles: Roles) -> None:
    """Warn of a column that is called like type or relation_kind, and has several values."""
    for at, name in enumerate(rows.names):
        # source_type and the like are about the nodes.
        is_about_edges = len(words(name)) == 1 or words(name)[:1] in (["relation"], ["edge"])
        if at in roles.values() or not is_about_edges or sounds_like(name) != "edge_type":
            continue
        texts = values.distinct_texts(rows.column(at))[1]
        kinds = {text.lower() for text in texts if not values.NO_VALUE.fullmatch(text)}
        if len(kinds) > 1 and not kinds <= _GEPHI_TYPES:
            warn(
                "All edges are of one kind. "
                f"Pass edge_type={name!r} to keep those of that column apart, or edge_type=False to say so."
            )
            return


def _has_only(content: ColumnContent, allowed: set[int]) -> bool:
    """Whether a column has no numbers but these consecutive integers."""
    if not set(content.first_texts) <= {f"{number}{ending}" for number in allowed for ending in ("", ".0")}:
        return False
    if content.number_range is None or content.has_fractions:
        return False
    return set(content.number_range) <= allowed


def _are_numbers_that_differ(cells: Any) -> bool:
    texts = {str(cell) for cell in cells if cell is not None}
    return len(texts) > 1 and values.is_number(min(texts))


def _unclear_signs(name: Hashable) -> ValueError:
    return ValueError(
        f"It is unclear what the negative values of {name!r} mean. "
        f"Pass rating={name!r} to leave those edges out as dislikes, or weight=None to keep them."
    )


def _advice_by_name(names: Sequence[Hashable], options: GraphOptions) -> list[tuple[str, Hashable]]:
    """The role and the name of the last one that is called like a score, since a total stands after its parts."""
    hints = [(role, name) for name in names if (role := sounds_like(name)) in _SCORE_ROLES]
    return [(role, name) for role, name in hints if role and vars(options)[role] is not False][-1:]


def _warn_of_equal_edges(advice: list[tuple[str, Hashable]], roles: Roles, what: str) -> None:
    if choices := " or ".join(f"{role}={name!r}" for role, name in advice[:_MOST_NAMED] if role not in roles):
        warn(f"All edges count alike. Pass {choices} to use that {what}, or weight=None to say so.")
