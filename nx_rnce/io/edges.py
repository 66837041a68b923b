"""From columns with roles to an edge table, and on to its graph. Tables, files and edge attributes all come here."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.graph.edge_table import EdgeTable, neutral_rating, unit_weights
from nx_rnce.graph.relations import MOST_RELATIONS
from nx_rnce.graph.schema import Schema
from nx_rnce.io.cells import values
from nx_rnce.io.cells.dates import times
from nx_rnce.io.cells.ids import as_index, column_ids
from nx_rnce.io.cells.names import sounds_like
from nx_rnce.io.question import Roles
from nx_rnce.io.roles import edge_roles, point_to_weights
from nx_rnce.io.rows import Rows

NO_RELATION = "(none)"
_MANY_ZEROS, _TOO_MANY_DISLIKES = 0.2, 0.6
_STRAY, _MOST_GRADES = 0.005, 21


class Edges(NamedTuple):
    """All that a graph is built from, so that the input can be freed first."""

    nodes: Sequence[Hashable]
    table: EdgeTable
    directed: bool
    reading: Schema
    node_types: NodeTypes | None = None
    may_lack_edges: bool = False  # as later rows may

    def graph(self) -> CSRGraph:
        graph = build.from_table(self.nodes, self.table, self.directed, self.may_lack_edges)
        reading = self.reading
        if dislikes := int(self.table.disliked_pairs(self.directed).sum()):
            reason = f"dislikes (a rating under {self.table.neutral_rating:g})"
            reading = reading._replace(left_out=reading.left_out | {reason: dislikes})
        return dataclasses.replace(graph, reading=reading, node_types=self.node_types)


def edge_table(
    rows: Rows, roles: Roles, sources: np.ndarray, targets: np.ndarray, options: GraphOptions
) -> tuple[EdgeTable, Schema]:
    """The rows' values, checked, and how they were read. Rows of weight zero stay, for `without_zeros` to leave out."""
    table = EdgeTable(sources, targets, unit_weights(len(sources)))
    earlier = options.schema or Schema.empty()
    date_order = earlier.date_order
    for role in "rating", "weight", "edge_type", "time":
        if role not in roles:
            continue
        column = rows.column(roles[role])
        try:
            if role == "time":
                table, date_order = _times(table, column, rows, date_order)
            else:
                table = _READERS[role](table, column, rows, options)
        except ValueError as error:
            off = "weight=None" if role == "weight" else f"{role}=False"
            message = f"{error} {off} leaves {column.name!r} unused."
            if role != "time" or options.time is not None:
                raise ValueError(message) from None
            table = table.replace(time_error=message)
    zeros = 0 if "weight" not in roles else int(np.count_nonzero(table.weights == 0))
    if len(table) > zeros >= max(_MANY_ZEROS * len(table), 10):
        warn(f"{zeros:,} of {len(table):,} rows have weight zero, and are no edges. weight=None keeps them.")
    marks = (values.decimal_mark(rows.column(roles[role])) for role in ("weight", "rating") if role in roles)
    return table, Schema(
        roles={role: rows.names[at] for role, at in roles.items()},
        unused=[name for at, name in enumerate(rows.names) if at not in roles.values()],
        left_out={"of weight zero": zeros} if zeros else {},
        date_order=date_order,
        decimal_mark=next(filter(None, marks), None),
    )


def without_zeros(table: EdgeTable) -> EdgeTable:
    return table if len(table) == 0 or table.weights.min() > 0 else table.take(table.weights > 0)


def _ratings(table: EdgeTable, column: pd.Series, rows: Rows, options: GraphOptions) -> EdgeTable:
    ratings = rating_values(column, rows, _known_mark(options))
    given = ratings[~np.isnan(ratings)]
    if len(given) == 0:
        return table
    grades, counts = np.unique(given, return_counts=True)
    # One slip of the finger must not move the scale.
    highest = grades[counts > _STRAY * len(given)].max() if len(grades) <= _MOST_GRADES else grades[-1]
    neutral, is_scale = neutral_rating(grades[0], highest), grades[0] >= 0 and highest > 1
    table = table.replace(ratings=ratings, neutral_rating=neutral)
    if options.schema and options.schema.neutral_rating is not None:
        return table.replace(neutral_rating=options.schema.neutral_rating)
    if len(grades) > 3 and grades[1] > 0 and (grades[0] == -1 or (grades[0] == 0 and counts[0] > counts[1:].max())):
        problem = (
            f"{grades[0]:g} stands apart from the other values of {column.name!r}. "
            "If it means no rating, leave those cells empty."
        )
        if options.rating is None:
            raise ValueError(f"{problem} If it is a dislike, pass rating={column.name!r}.")
        warn(f"{problem} It counts as a dislike.")
    if options.rating is None and is_scale and len(given) >= 10 and np.mean(given < neutral) > _TOO_MANY_DISLIKES:
        raise ValueError(
            f"Most of {column.name!r} lies under {neutral:g}, the middle of its scale from {given.min():g} to "
            f"{given.max():g}. If so many are dislikes, pass rating={column.name!r}. If zero or another number "
            "stands for no rating, leave those cells empty."
        )
    return table


def _known_mark(options: GraphOptions) -> str | None:
    return options.schema.decimal_mark if options.schema else None


def rating_values(column: pd.Series, rows: Rows, known_mark: str | None = None) -> np.ndarray:
    if column.dtype.kind not in "biuf" and (codes_and_texts := values.distinct_texts(column))[1].count("+"):
        codes, texts = codes_and_texts  # beside a plus, a dash is a sign and no gap
        column = pd.Series(np.array(["-1" if text == "-" else text for text in texts], object)[codes])
    ratings = values.numbers(column, rows.name_row, "rating", rows.decimal_comma, known_mark)
    if (endless := np.isinf(ratings)).any():
        raise ValueError(f"{rows.name_row(int(endless.argmax()))} has an infinite rating. Correct it.")
    return ratings


def _weights(table: EdgeTable, column: pd.Series, rows: Rows, options: GraphOptions) -> EdgeTable:
    weights = values.numbers(column, rows.name_row, "weight", rows.decimal_comma, _known_mark(options))
    if table.ratings is not None:
        weights = np.where(table.dislikes() & ~(weights > 0), 1, weights)
    if (missing := np.isnan(weights)).any():
        # An empty cell is plainly meant. NaN or NA may be what a failed sum has left.
        marked = missing if column.dtype in (np.float32, np.float64) else missing & column.notna().to_numpy()
        if marked.any() or 0 < weights[~missing].max(initial=0) < 1:
            warn(
                f"{rows.name_row(int((marked if marked.any() else missing).argmax()))} has NaN or nothing for a "
                f"weight, and counts as 1 ({np.count_nonzero(missing):,} in all). Fill them in, or drop them."
            )
        weights = np.where(missing, 1, weights)
    if (bad := (weights < 0) | (weights == np.inf)).any():
        at = int(bad.argmax())
        way_out = f"Pass rating={column.name!r} to leave negative ones out as dislikes." if weights[at] < 0 else ""
        raise ValueError(
            f"{rows.name_row(at)} has the weight {weights[at]:g}. A weight is a strength: a finite number, "
            f"zero or more. {way_out or 'Correct it.'}"
        )
    return table.replace(weights=weights)


def _relations(table: EdgeTable, column: pd.Series, rows: Rows, options: GraphOptions) -> EdgeTable:
    codes, distinct = column_ids(column, rows.is_text)
    names = distinct.tolist()
    if len(names) > MOST_RELATIONS:
        raise ValueError(
            f"There are {len(names):,} relations, and the limit is {MOST_RELATIONS:,}. Merge the rare ones."
        )
    if (missing := codes < 0).any():
        if options.edge_type is not None:
            raise ValueError(f"{rows.name_row(int(missing.argmax()))} has no relation. Give every edge one.")
        codes, names = np.where(missing, np.int32(len(names)), codes), [*names, NO_RELATION]
    return table.replace(relations=codes, relation_names=tuple(names))


_READERS = {"rating": _ratings, "weight": _weights, "edge_type": _relations}


def _times(table: EdgeTable, column: pd.Series, rows: Rows, date_order: str | None) -> tuple[EdgeTable, str | None]:
    """Also the order of the dates' parts."""
    found = times(column, rows.name_row, rows.decimal_comma, date_order)
    if (missing := ~np.isfinite(found.values)).any():
        raise ValueError(
            f"{np.count_nonzero(missing):,} of {len(missing):,} edges have no time. "
            f"{rows.name_row(int(missing.argmax()))} is the first. Fill them in, or drop them."
        )
    return table.replace(times=found.values, has_dates=found.are_dates), found.date_order or date_order


def attribute_edges(
    nodes: Sequence[Hashable],
    ends: tuple[np.ndarray, np.ndarray],
    names: Sequence[Hashable],
    cells_of: Callable[[Any], Any],
    options: GraphOptions,
    directed: bool,
    both_ways: np.ndarray | None = None,
    path: object = None,
) -> Edges:
    """For a graph that has its nodes already, and edges with attributes. In a file, at `path`, those may be text."""

    def edge_at(row: int) -> tuple[Hashable, Hashable]:
        return nodes[ends[0][row]], nodes[ends[1][row]]

    roles = attribute_roles(names, cells_of, options)
    columns: dict[Hashable, Any] = {}
    for role, at in roles.items():
        cells = cells_of(names[at])
        if role == "weight" and isinstance(cells, list):
            cells = [1 if cell is None else cell for cell in cells] if path else _strict_weights(cells, edge_at)
        columns.setdefault(names[at], as_index(cells).infer_objects() if isinstance(cells, list) else cells)
    rows = Rows(pd.DataFrame(columns), lambda row: f"Edge {edge_at(row)!r}" + f" of {path}" * bool(path))
    positions = {role: rows.names.index(names[at]) for role, at in roles.items()}
    table, schema = edge_table(rows, positions, *ends, options)
    table = without_zeros(table if both_ways is None else table.with_returns(both_ways))
    unused = [name for at, name in enumerate(names) if at not in roles.values()]
    return Edges(nodes, table, directed, schema._replace(unused=unused), may_lack_edges=options.schema is not None)


def attribute_roles(names: Sequence[Hashable], cells_of: Callable[[Any], Any], options: GraphOptions) -> Roles:
    """The attributes' roles, after a warning of one that sounds like weights and is not used."""

    def holds_numbers_that_differ(name: Hashable) -> bool:
        texts = {str(cell) for cell in cells_of(name) if cell is not None}
        return len(texts) > 1 and values.is_number(min(texts))

    roles = edge_roles(names, options, "edge attribute")
    if options.weight == DEFAULT_WEIGHT and "weight" not in roles and options.schema is None:
        likely = [name for at, name in enumerate(names) if at not in roles.values() and sounds_like(name)]
        for name in likely if "rating" not in roles and options.rating is None else ():
            if sounds_like(name) in ("rating", "weight") and any(
                isinstance(cell, Real) and cell < 0 for cell in cells_of(name)
            ):
                raise ValueError(
                    f"It is unclear what the negative values of {name!r} mean. "
                    f"Pass rating={name!r} to leave those edges out as dislikes, or weight=None to keep them."
                )
        point_to_weights(list(filter(holds_numbers_that_differ, likely)), roles, options, "attribute")
    return roles


def _strict_weights(cells: list[Any], edge_at: build.EdgeAt) -> np.ndarray:
    """A graph in memory can leave an attribute out, so NaN or text there is a fault."""
    weights = build.numeric_weights(cells, edge_at)
    build.check_weights(np.abs(weights), edge_at)
    return weights
