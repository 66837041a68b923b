"""Pairs of nodes to ask about, and the rows of one source, from a table, an array or a list."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.tensors import as_array, as_plain, is_tensor
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.schema import Schema
from nx_rnce.io.cells.ids import as_index
from nx_rnce.io.edges import edge_table, without_zeros
from nx_rnce.io.from_table import frame_rows, rows_with_ids
from nx_rnce.io.later_columns import history_ends, later_ends
from nx_rnce.io.roles import edge_roles


class Pairs(NamedTuple):
    """The ids as the user gave them."""

    sources: pd.Series
    targets: pd.Series
    relations: pd.Series | None = None


def read_pairs(given: Any, schema: Schema | None, has_relations: bool = False) -> Pairs:
    """A table's columns are found by the `schema`. With relations, a row may be a head, a relation and a tail."""
    given = as_array(given) if is_tensor(given) else as_pandas(given)
    if isinstance(given, pd.DataFrame):
        schema, names = schema or Schema.empty(), list(given.columns)
        roles = edge_roles(names, GraphOptions(weight=DEFAULT_WEIGHT, schema=schema))
        if names[:4] == ["source", "target", "score", "relation"]:  # one of our results
            roles = {"source": 0, "target": 1, "edge_type": 3}
        else:
            roles |= later_ends(names, roles.values(), schema)
        relations = given.iloc[:, roles["edge_type"]] if has_relations and "edge_type" in roles else None
        return Pairs(given.iloc[:, roles["source"]], given.iloc[:, roles["target"]], relations)
    if isinstance(given, np.ndarray) and given.ndim == 2 and given.shape[1] == 2:
        return Pairs(pd.Series(given[:, 0]), pd.Series(given[:, 1]))
    rows = list(given.tolist() if isinstance(given, np.ndarray) else as_plain(given))
    if has_relations and rows and all(_has_length(row, 3) for row in rows):
        return Pairs(_column(rows, 0), _column(rows, 2), _column(rows, 1))
    for row in rows:
        if not _has_length(row, 2):
            raise ValueError(
                f"{row!r:.60} is not a pair of nodes. Pass a list such as [(u, v)]; of a multigraph, G.edges()."
            )
    return Pairs(_column(rows, 0), _column(rows, 1))


def _has_length(row: Any, length: int) -> bool:
    is_sequence = isinstance(row, Iterable) and hasattr(row, "__getitem__") and not isinstance(row, str)
    return is_sequence and len(row) == length


def _column(rows: list[Any], position: int) -> pd.Series:
    return pd.Series(as_index([as_plain(row[position]) for row in rows]))


def read_history(frame: pd.DataFrame, schema: Schema, uses_times: bool) -> tuple[list[Any], EdgeTable]:
    """One source's rows, in their order: the distinct ids of their targets, and a table whose targets are positions."""
    options = GraphOptions(
        weight=None if "weight" in schema.turned_off else DEFAULT_WEIGHT,
        rating=False if "rating" in schema.turned_off else None,
        schema=schema,
    )
    rows = frame_rows(frame, options)
    roles = edge_roles(rows.names, options)
    roles |= history_ends(rows.names, roles.values(), schema)
    if "source" in roles and rows.column(roles["source"]).nunique() > 1:
        raise ValueError(
            f"The rows are those of several sources under {rows.names[roles['source']]!r}. Pass those of one."
        )
    if not uses_times:
        roles.pop("time", None)
    rows, (_, targets), _ = rows_with_ids(rows, roles | {"source": roles["target"]}, options)
    table = edge_table(rows, roles, np.zeros_like(targets.codes), targets.codes, options)[0]
    if table.time_error:
        raise ValueError(table.time_error)
    return targets.distinct.tolist(), without_zeros(table)
