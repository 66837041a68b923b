"""Rows that come after a graph was read, such as a day's events or pairs to score. They are read as the graph was."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, OPTIONAL_ROLES, GraphOptions
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce.graph.csr import CSRGraph, Reading
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.io.cells.ids import as_index
from nx_rnce.io.cells.names import plain, side_of, stem, usual_ends
from nx_rnce.io.convert import are_pairs, convert, pairs_table
from nx_rnce.io.edges import edge_table, without_zeros
from nx_rnce.io.from_table import frame_rows, rows_with_ids
from nx_rnce.io.question import Roles
from nx_rnce.io.roles import edge_roles

ENDS = "source", "target"


class LaterRows(NamedTuple):
    """The table's sources and targets are positions in `ids`."""

    ids: tuple[pd.Series, pd.Series]
    table: EdgeTable
    graph: CSRGraph | None = None  # if one was given


def later_columns(
    frame: pd.DataFrame, reading: Reading | None, sides: Sequence[Hashable] = (), ends: Sequence[str] = ENDS
) -> Roles:
    """Each role's column: the one called as before, or as is customary. Some `ends` must be among them."""
    names, before = list(frame.columns), reading.roles if reading else {}
    plains = [plain(name) for name in names]
    roles = {
        role: plains.index(plain(name)) for role, name in before.items() if plain(name) in plains and " " not in role
    }
    # A column that the graph left unused stays so.
    unused = set(map(plain, reading.unused if reading else ()))
    customary = edge_roles(names, GraphOptions(weight=DEFAULT_WEIGHT))
    roles = {
        role: at for role, at in customary.items() if at not in roles.values() and plains[at] not in unused
    } | roles
    free = [at for at in range(len(names)) if at not in [own for role, own in roles.items() if role not in ENDS]]
    if all(end in roles for end in ends):
        return roles
    if len(sides) == 2 and all(plain(side) in plains for side in sides):
        found: Sequence[int] = [plains.index(plain(side)) for side in sides]
    elif usual := usual_ends([names[at] for at in free]):
        found = [free[at] for at in usual]
    elif len(ends) == 1:
        called = {"target", "tail", *map(stem, sides[1:2])}
        found = [at for at in free if stem(names[at]) in called or side_of(names[at]) == 1] or free
        found = found if len(found) == 1 else []
    else:
        # The column of a result that follows its two ends.
        found = [at for at in free if plains[at] not in ("score", "probability")]
    if len(found) not in (len(ends), 2):
        wanted = " and ".join(repr(before.get(end, end)) for end in ends)
        raise ValueError(f"It is unclear which of the columns {names[:8]} hold the nodes. Call them {wanted}.")
    return roles | dict(zip(ENDS[::-1], found[::-1], strict=False))


def later_rows(given: Any, graph: CSRGraph, options: GraphOptions, ends: Sequence[str] = ENDS) -> LaterRows:
    """The rows of a table, or the edges of another graph. `options` may name other columns than the graph had."""
    given = pairs_table(given) if are_pairs(given) else as_pandas(given)
    before = graph.reading or Reading({}, [], {})
    named = {role: name for role in (*ENDS, *OPTIONAL_ROLES) if (name := vars(options)[role]) is not None}
    named |= {} if options.weight in (None, DEFAULT_WEIGHT) else {"weight": options.weight}
    reading = before._replace(roles=before.roles | named)
    log = graph.log if graph.log is not None and graph.log.ratings is not None else None
    options = options.with_defaults(GraphOptions(neutral_rating=None if log is None else log.neutral_rating))
    if not isinstance(given, pd.DataFrame):
        attributes: dict[str, Any] = {"weight": DEFAULT_WEIGHT}
        if not isinstance(given, CSRGraph) and "source" not in before.roles:
            attributes |= {role: name for role, name in before.roles.items() if role in ("weight", *OPTIONAL_ROLES)}
        other = convert(given, options.with_defaults(GraphOptions(**attributes)))
        nodes, table = pd.Series(as_index(other.nodes)), other.edge_table()
        table = table if other.directed or not graph.directed or other.log is not None else table.with_returns()
        return LaterRows((nodes, nodes), table.replace(neutral_rating=log.neutral_rating) if log else table, other)
    rows = frame_rows(given, options)
    roles = later_columns(rows.frame, reading, graph.node_types.names if graph.node_types else (), ends)
    if "source" in roles and len(ends) == 1 and rows.column(roles["source"]).nunique() > 1:
        raise ValueError(
            f"The rows are those of several sources under {rows.names[roles['source']]!r}. Pass those of one."
        )
    rows, (sources, targets), _ = rows_with_ids(rows, {"source": roles["target"]} | roles, options)
    # An error in a time must be raised here, since the graph uses its times.
    options = options.with_defaults(GraphOptions(time=rows.names[roles["time"]] if "time" in roles else None))
    uses_times = graph.log is not None and graph.log.times is not None
    roles = {role: at for role, at in roles.items() if role != "time" or uses_times}
    table = edge_table(rows, roles, sources.codes * np.int32(len(ends) == 2), targets.codes, options)[0]
    return LaterRows((pd.Series(sources.distinct), pd.Series(targets.distinct)), without_zeros(table))
