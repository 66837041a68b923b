"""The one question about a table whose roles are unclear: its first rows, and a call for each likely reading."""

from collections.abc import Hashable, Iterator
from typing import Any

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, FileOptions, GraphOptions
from nx_rnce._core.runtime.errors import Choice, UnclearTableError
from nx_rnce._core.runtime.messages import printable
from nx_rnce.io.cells.names import is_id, is_row_number, side_of, sounds_like, words
from nx_rnce.io.rows import Rows

Roles = dict[str, int]  # each option's column, by position
Pair = tuple[int, int]

_SHOWN_ROWS, _SHOWN_COLUMNS, _WIDEST_CELL, _MOST_PAIRS = 3, 10, 28, 4
# Among more columns than this, only its name or its dates give one a role. No scale of ratings has more grades.
_MANY_COLUMNS, _MOST_GRADES = 4, 101


def ask(
    rows: Rows, options: GraphOptions, unclear: str, pairs: list[Pair], roles: Roles, two_sets: bool = False
) -> UnclearTableError:
    """The error to raise. `pairs` could hold the nodes, the likeliest first, and `roles` are known already."""
    stated = {
        name: value
        for name, value in vars(options).items()
        if name in FileOptions.declarations()
        and isinstance(value, str | int)
        and value != DEFAULT_WEIGHT
        and (name, value) != ("time", False)  # a call that needs no times turns them off itself
    }
    call = f"read_graph({rows.path!r}" if rows.path else "to_csr(table"
    choices = [
        Choice(label, call if rows.path else f"{call}.to_numpy()", stated | own, [])
        for label, own in rows.other_readings.items()
    ]
    for pair in pairs[:_MOST_PAIRS]:
        known = {role: at for role, at in roles.items() if role not in ("source", "target") and at not in pair}
        for label, own, flags in _readings(rows, pair, known, options, two_sets):
            named: dict[str, Any] = {role: _name(rows, at) for role, at in own.items()}
            unused = [name for at, name in enumerate(rows.names) if at not in own.values()]
            choices.append(Choice(label, call, named | {"weight": named.get("weight")} | flags | stated, unused))
    question = f"It is unclear {unclear}. {rows.path or 'The table'} begins:\n{_first_rows(rows)}"
    if others := [name for name in ("features", "node_type") if vars(options)[name] is not None and name not in stated]:
        question += f"\nPass your {' and '.join(others)} to the call too."
    return UnclearTableError(question, choices)


def _readings(
    rows: Rows, pair: Pair, known: Roles, options: GraphOptions, two_sets: bool
) -> Iterator[tuple[str, Roles, dict[str, bool]]]:
    """Each one's name, roles and flags, the likeliest first."""
    found = _guessed_roles(rows, pair, known, options)
    ends, rating = {"source": pair[0], "target": pair[1]}, found.get("rating")
    has_stars = rating is not None and "rating" not in known and _lowest(rows, rating) >= 0
    # Between nodes of one kind, numbers from 1 to 5 are more likely strengths.
    strengths = {role: at for role, at in found.items() if role != "rating" or not has_stars}
    strengths = {"weight": rating} | strengths if has_stars and rating is not None else strengths
    users_first = ends if side_of(rows.names[pair[1]]) != 0 else {"source": pair[1], "target": pair[0]}
    readings = []
    if "edge_type" in found:
        readings.append(("triples, with a relation", ends | strengths, {"directed": True, "bipartite": False}))
    if "time" in found:
        readings.append(("a timed log", ends | _only(strengths, known, "time"), {"directed": True, "bipartite": False}))
    readings.append(("plain edges", ends | _only(strengths, known), {"bipartite": False}))
    shop = "users and items", users_first | found, {"bipartite": True}
    if options.bipartite is None and {side_of(rows.names[at]) for at in pair} == {0, 1}:
        return iter([shop])
    readings.insert(0 if two_sets or has_stars else len(readings), shop)
    return (own for own in readings if options.bipartite in (None, own[2]["bipartite"]))


def _only(roles: Roles, known: Roles, *more: str) -> Roles:
    return {role: at for role, at in roles.items() if role in ("weight", "rating", *known, *more)}


def _guessed_roles(rows: Rows, pair: Pair, known: Roles, options: GraphOptions) -> Roles:
    roles = dict(known)
    # A column whose name says what it is comes first.
    for at, name in sorted(enumerate(rows.names), key=lambda own: sounds_like(own[1]) is None):
        if at in (*pair, *known.values()) or is_row_number(name) or is_id(name) or {"id", "no"} & {*words(name)}:
            continue
        own, between = rows.profile(at), min(pair) < at < max(pair)
        role = own.role if sounds_like(name) else own.role_beside_ends
        if role in ("weight", "rating") and (own.numbers is None or own.numbers.max() <= 0):
            continue
        if role == "weight" and _lowest(rows, at) < 0:
            role = "rating"
        elif own.could_be_ids and between and role != "time":
            role = "edge_type"
        is_unexplained = rows.has_header and len(rows.names) > _MANY_COLUMNS and not sounds_like(name) and not between
        if (is_unexplained and role != "time") or (
            role == "rating" and not sounds_like(name) and len(own.texts) > _MOST_GRADES
        ):
            continue
        is_varied = len(own.texts) > max(min(len(rows.frame), 2000) / 2, 10)
        if role and not (role == "edge_type" and is_varied) and vars(options)[role] is not False:
            roles.setdefault(role, at)
    if options.weight is None:
        roles.pop("weight", None)
    return roles


def _lowest(rows: Rows, position: int) -> float:
    column, sample = rows.column(position), rows.profile(position).numbers
    return float(column.min() if column.dtype.kind in "iuf" else 0 if sample is None else sample.min())


def _name(rows: Rows, position: int) -> Hashable:
    name = rows.names[position]
    return name if isinstance(name, str | int) and name != "" and rows.names.count(name) == 1 else position


def _first_rows(rows: Rows) -> str:
    corner = rows.frame.iloc[:_SHOWN_ROWS, :_SHOWN_COLUMNS]
    lines = [[printable(str(cell))[:_WIDEST_CELL] for cell in row] for row in (corner, *corner.to_numpy(object))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("    " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
