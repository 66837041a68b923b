"""A source that the graph lacks: its history in any form, and its features."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.tensors import as_array, is_tensor
from nx_rnce.graph.csr import FeatureBlock
from nx_rnce.graph.edge_table import EdgeTable, unit_weights
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.graph.schema import Schema
from nx_rnce.io.cells import values
from nx_rnce.io.cells.names import is_id, side_of, sounds_like, stem
from nx_rnce.io.node_data.blocks import matrix_block, table_blocks, with_more_rows
from nx_rnce.io.pairs import read_history
from nx_rnce.links.context import Context, QueryBatch, View, Visitor
from nx_rnce.methods.features.encoding import look_alikes

_NAME = "neighbours"
# A history without times ends now, with this share of the log's span between two events.
_GAP = 1e-3


def history_of(given: Any, view: View, nodes: NodeIndex, schema: Schema, types: Sequence[int]) -> EdgeTable:
    """The visitor's events, with the columns that the graph's log has. Its targets are of these `types`."""
    context, log = view.context, view.context.graph.log
    has_ratings = log is not None and log.ratings is not None
    if isinstance(given := as_pandas(given), pd.DataFrame):
        ids, table = read_history(given, schema, uses_times=context.now is not None)
        table = table.replace(targets=nodes.rows_with_warning(ids, _NAME, types)[table.targets])
    else:
        listed, numbers = _ids_and_values(given, nodes, types)
        table = EdgeTable(
            np.zeros(len(listed), np.int32), nodes.rows_with_warning(listed, _NAME, types), unit_weights(len(listed))
        )
        table = table if numbers is None else _with_values(table, numbers, has_ratings, listed)
    table = table.replace(neutral_rating=log.neutral_rating) if log is not None and has_ratings else table
    if context.now is not None and table.times is None:
        table = table.replace(times=context.now - _GAP * context.setting.span * np.arange(len(table))[::-1])
    if context.relations and table.relations is None:
        relation = context.largest_relation if view.relation is None else view.relation
        table = table.replace(relations=np.full(len(table), relation, np.int32), relation_names=context.relations)
    table = table.take(table.targets != UNKNOWN)
    if len(numbered := context.numbered(table)) < len(table) and context.relations:
        unknown = next(name for name in table.relation_names if name not in context.relations)
        raise ValueError(f"The history has the relation {unknown!r}, and the graph has not. Leave those rows out.")
    return numbered if context.relations else table.replace(relations=None)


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
    return [own for own, number in zip(ids, numbers, strict=True) if not np.isnan(number)], numbers[~np.isnan(numbers)]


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
    in_index, in_values = ((nodes.rows(pd.Series(own), types) != UNKNOWN).mean() for own in (given.index, given))
    if in_index == in_values:
        raise ValueError(
            "The Series could hold nodes, or ratings with the nodes in its index. Pass its tolist() or its to_dict()."
        )
    return bool(in_index > in_values)


def similar_nodes(features: Any, context: Context, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flagged nodes whose features are most like one row of `features`, and weights that sum to 1."""
    blocks, row = context.graph.features, np.array([len(context.graph)])
    if not blocks:
        raise ValueError("This predictor has no features to compare with. Fit it with features.")
    features = as_pandas(features)
    if isinstance(features, pd.Series | Mapping):
        features = pd.DataFrame([dict(features)])
    elif not isinstance(features, pd.DataFrame):
        features = as_array(features)
        features = features.reshape(1, -1) if features.ndim == 1 else features
    if features.shape[0] != 1:
        raise ValueError(f"features must be one row, and has {features.shape[0]:,}.")
    own: list[FeatureBlock] = (
        list(table_blocks(features, row))
        if isinstance(features, pd.DataFrame)
        else [matrix_block("matrix", features, row)]
    )
    return look_alikes(with_more_rows(blocks, own), np.append(among, False), len(context.graph))


def visitor_batch(view: View, visitor: Visitor, own_type: int) -> QueryBatch:
    history, count = visitor.history, len(view.context.graph)

    def flags(rows: np.ndarray) -> sp.csr_array:
        targets = np.unique(history.targets[rows]).astype(np.int32)
        return sp.csr_array((np.ones(len(targets), bool), targets, np.array([0, len(targets)], np.int32)), (1, count))

    disliked = history.disliked_pairs(directed=True)
    is_asked = np.ones(len(history), bool) if view.relation is None else history.relations == view.relation
    return QueryBatch(
        view, np.zeros(1, np.int64), own_type, flags(is_asked | disliked), flags(is_asked & ~disliked), visitor
    )
