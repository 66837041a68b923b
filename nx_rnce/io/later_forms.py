"""The forms that later rows come in. Those without names get the columns of the first table."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.tensors import as_array, is_tensor
from nx_rnce.graph.schema import ENDS, Schema
from nx_rnce.io.convert import are_pairs, column_of_cells
from nx_rnce.io.later_columns import has_target_first


def is_table(G: Any) -> bool:
    return are_pairs(G) or is_instance(G, "pandas", "DataFrame")


def is_path(G: Any) -> bool:
    return isinstance(G, str | os.PathLike)


def as_plain_input(G: Any, schema: Schema | None) -> Any:
    """Tensors as arrays, and tables as pandas has them. So too the rows of a list or an array, where they need it."""
    G = as_array(G) if is_tensor(G) else as_pandas(G)
    if schema is None or not isinstance(G, list | tuple | np.ndarray):
        return G
    if len(G) == 0:
        return pd.DataFrame()
    if isinstance(G, np.ndarray):
        return _table_of_array(G, schema) if G.ndim == 2 else G
    return _table_of_list(G, schema) if are_pairs(G) else G


def _table_of_array(array: np.ndarray, schema: Schema) -> Any:
    """The rows of an array as a table, unless it is a matrix or plainly holds pairs."""
    height, width = array.shape
    if width == len(schema.columns):
        if has_target_first(schema):
            raise _unclear_order(schema)
        return pd.DataFrame(array).infer_objects()
    if width == 2:  # a graph of two nodes is no later graph, so even two rows are pairs
        return list(map(tuple, array.tolist())) if height == 2 else array
    if schema.is_of_table and height != width:
        raise ValueError(
            f"The array has {width} columns, so it holds neither pairs nor rows like the first. Pass a DataFrame whose "
            "columns say what they hold, or a matrix as a SciPy sparse one."
        )
    return array


def _table_of_list(rows: Sequence[Any], schema: Schema) -> Any:
    """The rows as a table, unless they are (source, target) or (source, target, weight), as in a first graph."""
    if {schema.roles.get(end) for end in ENDS} <= set(getattr(rows[0], "_fields", ())):  # named tuples
        return pd.DataFrame(list(rows))
    widths = set(map(len, rows))
    if widths == {2} and isinstance(rows[0], list):  # or else two of them could be a matrix
        return list(map(tuple, rows))
    if widths != {len(schema.columns)} or widths == {2} or isinstance(rows[0], str):
        return rows
    # Three values can be ends and a weight only if the first rows had neither times nor relations.
    if widths == {3} and not schema.roles.keys() & {"time", "edge_type"}:
        begins_with_ends = schema.columns[:2] == tuple(schema.roles[end] for end in ENDS)
        if not (begins_with_ends or isinstance(rows[0], tuple)):
            raise _unclear_order(schema)
        if not (begins_with_ends and schema.columns[2] in schema.roles.values()):
            return rows
    if has_target_first(schema):
        raise _unclear_order(schema)
    return pd.DataFrame(dict(enumerate(map(column_of_cells, zip(*rows, strict=True)))))


def _unclear_order(schema: Schema) -> ValueError:
    return ValueError(
        "These rows have no names. They could begin with the source and the target, or follow the first table, "
        f"which had {list(schema.columns)}. Pass a DataFrame with named columns."
    )
