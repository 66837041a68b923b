"""The error about a table that is unclear. It shows the numbered columns, and names the options that would tell."""

from collections.abc import Hashable

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, FileOptions, GraphOptions
from nx_rnce._core.runtime.errors import UnclearTableError
from nx_rnce._core.runtime.messages import printable
from nx_rnce.io.rows import Roles, TableRows

_SHOWN_ROWS, _SHOWN_COLUMNS, _WIDEST_CELL = 3, 40, 28

_ADVICE_ON_ROLES = """\
Give the columns their roles, by name or by number:
    source= and target= for the two ends of an edge
    weight= for strengths, or weight=None to leave the other columns unused
    time= for times
    rating= for ratings, of which the low ones are dislikes
    edge_type= for relations, as in triples
Add directed=True if edges lead one way, and bipartite=True if their ends are of two kinds, such as users and items."""


def ask_about_roles(
    rows: TableRows, options: GraphOptions, unclear: str, only_reading: Roles | None = None
) -> UnclearTableError:
    """The error to raise where columns have no clear role. `only_reading` is for when no other reading fits."""
    advice = _ADVICE_ON_ROLES
    if rows.other_layout:
        return ask(rows, unclear, f"{rows.other_layout}\n{advice}")
    if only_reading is None:
        return ask(rows, unclear, advice)
    reading = {role: _name_or_position(rows, position) for role, position in only_reading.items()}
    return UnclearTableError(_question(rows, unclear), advice, reading, _call(rows, options, reading))


def ask(rows: TableRows, unclear: str, advice: str) -> UnclearTableError:
    """The error to raise. `unclear` completes the sentence "It is unclear"."""
    return UnclearTableError(_question(rows, unclear), advice)


def _question(rows: TableRows, unclear: str) -> str:
    corner = rows.frame.iloc[:_SHOWN_ROWS, :_SHOWN_COLUMNS]
    table = []
    for position, (name, cells) in enumerate(corner.items()):
        shown_name = [f"{name}:"] if rows.has_header else []
        line = [f"column {position}", *shown_name, *map(str, cells.tolist())]
        table.append([printable(cell)[:_WIDEST_CELL] for cell in line])
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
    if len(rows.names) > _SHOWN_COLUMNS:
        lines.append(f"and {len(rows.names) - _SHOWN_COLUMNS:,} more")
    return "\n    ".join([f"It is unclear {unclear}. The columns of {rows.path or 'the table'} begin:", *lines])


def _name_or_position(rows: TableRows, position: int) -> Hashable:
    name = rows.names[position]
    is_usable = isinstance(name, str | int) and name != "" and rows.names.count(name) == 1
    return name if is_usable else position


def _call(rows: TableRows, options: GraphOptions, reading: dict[str, Hashable]) -> str:
    """A line of Python with the `reading`, and with the options that were given already."""
    arguments = [repr(rows.path) if rows.path else "table"]
    arguments += [f"{name}={value!r}" for name, value in reading.items()]
    for name in FileOptions.declarations():
        value = vars(options).get(name)
        if name == "weight":
            is_given = value is None or not isinstance(value, str) or value != DEFAULT_WEIGHT
        else:  # a function that needs no times passes time=False itself
            is_given = value is not None and not (name == "time" and value is False)
        if is_given and name not in reading:
            arguments.append(f"{name}={value!r}" if isinstance(value, str | int | None) else f"{name}={name}")
    return f"nx_rnce.{'read_graph' if rows.path else 'to_csr'}({', '.join(arguments)})"
