"""From columns with roles to an edge table, and on to its graph. Tables, files and edge attributes all come here."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.graph.edge_table import EdgeTable, unit_weights
from nx_rnce.graph.relations import MOST_RELATIONS
from nx_rnce.graph.schema import Schema
from nx_rnce.io.cells import values
from nx_rnce.io.cells.dates import times
from nx_rnce.io.cells.ids import as_index, column_ids
from nx_rnce.io.doubts import MIN_EVIDENCE
from nx_rnce.io.ratings import rating_values, scale_middle
from nx_rnce.io.roles import edge_roles
from nx_rnce.io.rows import Roles, TableRows
from nx_rnce.io.unused_columns import check_unused_attributes

NO_RELATION = "(none)"
# From this share of the rows on, those of weight zero bring a warning.
_MANY_ZEROS = 0.2


class NumberedEdges(NamedTuple):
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
    rows: TableRows, roles: Roles, sources: np.ndarray, targets: np.ndarray, options: GraphOptions
) -> tuple[EdgeTable, Schema]:
    """The rows' values, checked, and how they were read. Rows of weight zero stay, for `without_zeros` to leave out."""
    table = EdgeTable(sources, targets, unit_weights(len(sources)))
    # The ratings come first, since a dislike may have a negative weight.
    for role, add_column in ("rating", _with_ratings), ("weight", _with_weights), ("edge_type", _with_relations):
        if role in roles:
            try:
                table = add_column(table, rows, roles[role], options)
            except ValueError as error:
                raise ValueError(_with_way_out(error, role, rows.names[roles[role]])) from None

    date_order = options.schema.date_order if options.schema else None
    if "time" in roles:
        try:
            table, date_order = _with_times(table, rows, roles["time"], date_order)
        except ValueError as error:
            message = _with_way_out(error, "time", rows.names[roles["time"]])
            if options.time is not None:
                raise ValueError(message) from None
            table = table.replace(time_error=message)  # the column was taken unasked, and may never be used

    zeros = int(np.count_nonzero(table.weights == 0)) if "weight" in roles else 0
    if max(_MANY_ZEROS * len(table), MIN_EVIDENCE) <= zeros < len(table):
        warn(f"{zeros:,} of {len(table):,} rows have weight zero, and are no edges. weight=None keeps them.")
    return table, Schema(
        roles={role: rows.names[at] for role, at in roles.items()},
        unused=[name for at, name in enumerate(rows.names) if at not in roles.values()],
        left_out={"of weight zero": zeros} if zeros else {},
        date_order=date_order,
        decimal_mark=_proven_decimal_mark(rows, roles),
        weight_unit=_weight_unit(rows, roles, options),
    )


def without_zeros(table: EdgeTable) -> EdgeTable:
    return table if len(table) == 0 or table.weights.min() > 0 else table.take(table.weights > 0)


def _with_way_out(error: ValueError, role: str, name: Hashable) -> str:
    turned_off = "weight=None" if role == "weight" else f"{role}=False"
    return f"{error} {turned_off} leaves {name!r} unused."


def _proven_decimal_mark(rows: TableRows, roles: Roles) -> str | None:
    for role in "weight", "rating":
        if role not in roles or rows.column(roles[role]).dtype.kind in "biuf":
            continue
        may_have_commas = rows.decimal_comma or rows.content(roles[role]).plain_numbers is None
        if may_have_commas and (mark := values.decimal_mark(rows.column(roles[role]))):
            return mark
    return None


def _weight_unit(rows: TableRows, roles: Roles, options: GraphOptions) -> str | None:
    """The unit that the weights are written with. It must be the first rows' unit, if those had one."""
    if "weight" not in roles or rows.content(roles["weight"]).plain_numbers is not None:
        return None
    unit = values.shared_unit(rows.column(roles["weight"]))
    earlier_unit = options.schema.weight_unit if options.schema else None
    if unit and earlier_unit and unit != earlier_unit:
        raise ValueError(f"The first rows had their weights in {earlier_unit}, and these in {unit}. Convert them.")
    return unit


def _known_mark(options: GraphOptions) -> str | None:
    return options.schema.decimal_mark if options.schema else None


def _with_ratings(table: EdgeTable, rows: TableRows, position: int, options: GraphOptions) -> EdgeTable:
    ratings = rating_values(rows, position, _known_mark(options))
    given = ratings[~np.isnan(ratings)]
    if len(given) == 0:
        return table
    neutral = options.schema.neutral_rating if options.schema else None
    if neutral is None:
        neutral = scale_middle(given, rows.names[position], is_confirmed=options.rating is not None)
    return table.replace(ratings=ratings, neutral_rating=neutral)


def _with_weights(table: EdgeTable, rows: TableRows, position: int, options: GraphOptions) -> EdgeTable:
    weights = rows.numbers(position, "weight", _known_mark(options))
    if table.ratings is not None:
        weights = np.where(table.dislikes() & ~(weights > 0), 1, weights)
    if (is_missing := np.isnan(weights)).any():
        _warn_of_missing_weights(weights, is_missing, rows, position)
        weights = np.where(is_missing, 1, weights)
    if (is_bad := (weights < 0) | (weights == np.inf)).any():
        row = int(is_bad.argmax())
        way_out = "Correct it."
        if weights[row] < 0:
            way_out = f"Pass rating={rows.names[position]!r} to leave negative ones out as dislikes."
        raise ValueError(
            f"{rows.name_row(row)} has the weight {weights[row]:g}. A weight is a strength: a finite number, "
            f"zero or more. {way_out}"
        )
    return table.replace(weights=weights)


def _warn_of_missing_weights(weights: np.ndarray, is_missing: np.ndarray, rows: TableRows, position: int) -> None:
    """A missing weight counts as 1. Warn if that outweighs all others, or if it is NaN, which a fault may leave."""
    column = rows.column(position)
    is_nan = is_missing if column.dtype in (np.float32, np.float64) else is_missing & column.notna().to_numpy()
    if is_nan.any() or 0 < weights[~is_missing].max(initial=0) < 1:
        first = int(is_nan.argmax() if is_nan.any() else is_missing.argmax())
        warn(
            f"{rows.name_row(first)} has NaN or nothing for a weight, and counts as 1 "
            f"({np.count_nonzero(is_missing):,} in all). Fill them in, or drop them."
        )


def _with_relations(table: EdgeTable, rows: TableRows, position: int, options: GraphOptions) -> EdgeTable:
    codes, distinct = column_ids(rows.column(position), rows.is_text, reads_gaps=False)
    names = distinct.tolist()
    if len(names) > MOST_RELATIONS:
        raise ValueError(
            f"There are {len(names):,} relations, and the limit is {MOST_RELATIONS:,}. Merge the rare ones."
        )
    if (is_missing := codes < 0).any():
        if options.edge_type is not None:
            raise ValueError(f"{rows.name_row(int(is_missing.argmax()))} has no relation. Give every edge one.")
        codes = np.where(is_missing, np.int32(len(names)), codes)
        names.append(NO_RELATION)
    return table.replace(relations=codes, relation_names=tuple(names))


def _with_times(
    table: EdgeTable, rows: TableRows, position: int, date_order: str | None
) -> tuple[EdgeTable, str | None]:
    """Also returns the order of day, month and year."""
    found = times(rows.column(position), rows.name_row, rows.decimal_comma, date_order)
    if (is_missing := ~np.isfinite(found.values)).any():
        raise ValueError(
            f"{np.count_nonzero(is_missing):,} of {len(is_missing):,} edges have no time. "
            f"{rows.name_row(int(is_missing.argmax()))} is the first. Fill them in, or drop them."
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
) -> NumberedEdges:
    """The edges of a graph whose nodes are numbered already.

    `names` are those of the edge attributes, and `cells_of(name)` gives a value for each edge. In a file, which is
    at `path`, those may be text. `both_ways` flags the undirected edges of a directed graph.
    """

    def edge_at(row: int) -> tuple[Hashable, Hashable]:
        return nodes[ends[0][row]], nodes[ends[1][row]]

    def name_row(row: int) -> str:
        return f"Edge {edge_at(row)!r} of {path}" if path else f"Edge {edge_at(row)!r}"

    roles = attribute_roles(names, cells_of, options)
    columns: dict[Hashable, Any] = {}
    for role, at in roles.items():
        cells = cells_of(names[at])
        if role == "weight" and isinstance(cells, list):
            cells = [1 if cell is None else cell for cell in cells] if path else _strict_weights(cells, edge_at)
        columns.setdefault(names[at], as_index(cells).infer_objects() if isinstance(cells, list) else cells)
    rows = TableRows(pd.DataFrame(columns), name_row)
    positions = {role: rows.names.index(names[at]) for role, at in roles.items()}
    table, schema = edge_table(rows, positions, *ends, options)
    table = without_zeros(table if both_ways is None else table.with_returns(both_ways))
    schema = schema._replace(unused=[name for at, name in enumerate(names) if at not in roles.values()])
    return NumberedEdges(nodes, table, directed, schema, may_lack_edges=options.schema is not None)


def attribute_roles(names: Sequence[Hashable], cells_of: Callable[[Any], Any], options: GraphOptions) -> Roles:
    """The roles of edge attributes. It warns of an unused one that is called like weights."""
    roles = edge_roles(names, options, "edge attribute")
    if options.weight == DEFAULT_WEIGHT and "weight" not in roles and options.schema is None:
        check_unused_attributes(names, cells_of, roles, options)
    return roles


def _strict_weights(cells: list[Any], edge_at: build.EdgeAt) -> np.ndarray:
    """A graph in memory can leave an attribute out, so NaN or text there is a fault."""
    weights = build.numeric_weights(cells, edge_at)
    build.check_weights(np.abs(weights), edge_at)
    return weights
