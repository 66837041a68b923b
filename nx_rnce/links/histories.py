"""A visitor's history, from any form that `top_for` takes: ids, values by id, a row of a matrix, or a table."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.tensors import as_array, is_tensor
from nx_rnce.graph.edge_table import EdgeTable, unit_weights
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.graph.schema import Schema
from nx_rnce.io.cells import values
from nx_rnce.io.cells.names import is_id, side_of, sounds_like, stem
from nx_rnce.io.pairs import read_history
from nx_rnce.links.views import View

_NAME = "neighbours"
# A history without times ends now, with this share of the log's span between two events.
_GAP = 1e-3


def history_of(given: Any, view: View, nodes: NodeIndex, schema: Schema, types: Sequence[int]) -> EdgeTable:
    """The visitor's events, with the columns that the graph's log has. Its targets are of these `types`."""
    snapshot, log = view.snapshot, view.snapshot.graph.log
    has_ratings = log is not None and log.ratings is not None
    given = as_pandas(given)
    if isinstance(given, pd.DataFrame):
        table_ids, table = read_history(given, schema, uses_times=snapshot.has_times)
        table = table.replace(targets=nodes.rows_with_warning(table_ids, _NAME, types)[table.targets])
    else:
        ids, numbers = _ids_and_values(given, nodes, types)
        targets = nodes.rows_with_warning(ids, _NAME, types)
        table = EdgeTable(np.zeros(len(ids), np.int32), targets, unit_weights(len(ids)))
        if numbers is not None:
            table = _with_values(table, numbers, has_ratings, ids)

    if has_ratings:
        table = table.replace(neutral_rating=snapshot.log.neutral_rating)
    if snapshot.has_times and table.times is None:
        later_counts = np.arange(len(table))[::-1]
        table = table.replace(times=snapshot.clock.now - _GAP * snapshot.clock.scale.span * later_counts)
    table = table.take(table.targets != UNKNOWN)
    return _with_relations(table, view) if snapshot.relations else table.replace(relations=None)


def _with_relations(table: EdgeTable, view: View) -> EdgeTable:
    """Number the relations as the graph does. Rows without any get those that their targets suggest."""
    names = view.snapshot.relations
    if table.relations is None:
        relations = [_likely_relation(view, target) for target in table.targets.tolist()]
        return table.replace(relations=np.array(relations, np.int32), relation_names=names)
    numbered = table.with_relations(names)
    if len(numbered) < len(table):
        unknown = next(name for name in table.relation_names if name not in names)
        raise ValueError(f"The history has the relation {unknown!r}, and the graph has not. Leave those rows out.")
    return numbered


def _likely_relation(view: View, target: int) -> int:
    """The relation that is asked about, if that leads to the target. Otherwise the one that most often does."""
    snapshot = view.snapshot
    kinds = snapshot.typed_steps.kinds[slice(*snapshot.typed_steps.indptr[target : target + 2])]
    incoming = kinds[kinds % 2 == snapshot.graph.directed] // 2  # an odd kind is a step against its edge
    if len(incoming) and view.relation not in incoming.tolist():
        return int(np.bincount(incoming).argmax())
    return snapshot.largest_relation if view.relation is None else view.relation


def _with_values(table: EdgeTable, numbers: np.ndarray, are_ratings: bool, ids: list[Any]) -> EdgeTable:
    if are_ratings:
        return table.replace(ratings=numbers)
    if len(wrong := np.flatnonzero(~(np.isfinite(numbers) & (numbers >= 0)))):
        raise ValueError(
            f"{ids[wrong[0]]!r} has {numbers[wrong[0]]:g} in the history. "
            "The graph has no ratings, so that is a weight: a number, zero or more."
        )
    return table.replace(weights=numbers).take(numbers > 0)


def _ids_and_values(given: Any, nodes: NodeIndex, types: Sequence[int]) -> tuple[list[Any], np.ndarray | None]:
    given = as_array(given) if is_tensor(given) else given
    if isinstance(given, Mapping):
        given = pd.Series(list(given.values()), pd.Index(list(given), object, tupleize_cols=False), object)
    elif _is_matrix_row(given, nodes, types):
        return _cells_of_row(given, nodes, types)
    elif not (isinstance(given, pd.Series) and _is_by_node(given, nodes, types)):
        return nodes.listed(given, _NAME, types), None
    ids = given.index.tolist()
    numbers = values.numbers(given.infer_objects(), lambda at: f"{ids[at]!r} in the history", "value")
    has_number = ~np.isnan(numbers)
    return list(itertools.compress(ids, has_number)), numbers[has_number]


def _is_matrix_row(given: Any, nodes: NodeIndex, types: Sequence[int]) -> bool:
    """A row is sparse, or has two dimensions, or has a cell for each item and values that are no ids."""
    if sp.issparse(given):
        return True
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return given.shape[0] == 1 and given.dtype.kind in "biuf"
    is_unlabelled_series = isinstance(given, pd.Series) and isinstance(given.index, pd.RangeIndex)
    if not (isinstance(given, np.ndarray | list) or is_unlabelled_series):
        return False
    if not all(isinstance(cell, int | float | np.number | np.bool_) for cell in given):
        return False
    cells = np.asarray(given)
    if cells.dtype == bool:  # a mask
        return False
    if np.count_nonzero(cells == 0) < 2 or not nodes.are_numbered(len(cells), types):
        return False
    if cells.dtype.kind == "f" or cells.max() == 1:
        return True
    raise ValueError(
        f"These {len(cells):,} numbers could be ids, or a row of a matrix with a cell for each id. "
        "Pass a row as numpy.array([row]), and ids as a table with one column."
    )


def _cells_of_row(given: Any, nodes: NodeIndex, types: Sequence[int]) -> tuple[list[Any], np.ndarray | None]:
    given = given if sp.issparse(given) else np.asarray(given)
    row = sp.coo_array(given.reshape(1, -1) if given.ndim == 1 else given)
    if row.shape[0] != 1 or not nodes.are_numbered(row.shape[1], types):
        raise ValueError(
            f"The history seems to be a row of a matrix, and its shape {row.shape} does not fit the graph's ids. "
            "Pass one row with a column for each id from 0 on, or the ids themselves."
        )
    is_filled = row.data != 0
    return row.col[is_filled].tolist(), None if row.dtype == bool else row.data[is_filled].astype(float)


def _is_by_node(given: pd.Series, nodes: NodeIndex, types: Sequence[int]) -> bool:
    """Whether a Series holds ratings by node, rather than nodes."""
    if given.dtype.kind not in "iuf" or len(given) == 0:
        return False

    def names_nodes(name: Any) -> bool:
        return name is not None and (
            is_id(name) or side_of(name) == 1 or stem(name) in ("target", "tail", "node", *map(stem, nodes.type_names))
        )

    if names_nodes(given.index.name) or (given.name is not None and sounds_like(given.name) in ("rating", "weight")):
        return True
    if names_nodes(given.name) or isinstance(given.index, pd.RangeIndex):
        return False
    in_index = np.count_nonzero(nodes.rows(pd.Series(given.index), types) != UNKNOWN)
    in_values = np.count_nonzero(nodes.rows(given, types) != UNKNOWN)
    if in_index == in_values:
        raise ValueError(
            "The Series could hold nodes, or ratings with the nodes in its index. Pass its tolist() or its to_dict()."
        )
    return bool(in_index > in_values)
