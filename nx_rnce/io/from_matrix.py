"""Matrices to CSR: of SciPy and NumPy, and tables whose rows and columns are nodes."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce._core.runtime.lazy import pd
from nx_rnce.graph import build, typed
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.schema import Schema
from nx_rnce.graph.sides import UNNAMED_SIDES
from nx_rnce.io.cells.names import usual_ends

_Names = Sequence[Hashable]


def from_matrix(
    given: Any, options: GraphOptions, rows: _Names | None = None, columns: _Names | None = None
) -> CSRGraph:
    """An adjacency matrix, or with `bipartite` one of sources by targets. Without names, nodes are numbered from 0."""
    _refuse_names_of_columns(options)
    if given.ndim != 2:
        raise ValueError(f"An adjacency matrix must be square, not of shape {given.shape}.")
    node_count = sum(given.shape) if options.bipartite else max(given.shape)
    build.check_size(node_count, given.nnz if sp.issparse(given) else 0)
    rows = rows or range(given.shape[0])
    columns = columns or range(given.shape[1])
    if options.bipartite:
        return _from_two_sides(given, options, rows, columns)

    if rows != columns:
        _require_same_nodes(rows, columns)
        position = {node: at for at, node in enumerate(columns)}
        given = given[:, [position[node] for node in rows]]
    matrix = _checked_copy(given, options.weight, rows, rows)
    graph = build.from_adjacency(rows, matrix, directed=not build.is_symmetric(matrix))
    if options.directed is None:
        return graph
    return dataclasses.replace(graph, directed=True) if options.directed else typed.undirected(graph)


def _refuse_names_of_columns(options: GraphOptions) -> None:
    for name, value in ({"weight": options.weight} | options.for_tables()).items():
        if name not in ("directed", "bipartite") and value not in (None, DEFAULT_WEIGHT) and value is not False:
            raise ValueError(f"{name}={value!r} names a column or an attribute, and a matrix has none. Leave it out.")


def _from_two_sides(given: Any, options: GraphOptions, rows: _Names, columns: _Names) -> CSRGraph:
    sources = [(UNNAMED_SIDES[0], node) for node in rows]
    targets = [(UNNAMED_SIDES[1], node) for node in columns]
    cells = _checked_copy(given, options.weight, sources, targets).tocoo()
    graph = build.from_edges(sources + targets, cells.row, len(rows) + cells.col, cells.data, bool(options.directed))
    return dataclasses.replace(graph, reading=Schema.empty()._replace(bipartite=True))


def _require_same_nodes(rows: _Names, columns: _Names) -> None:
    if len(rows) == len(columns) and set(rows) == set(columns):
        return
    lacking = f" No column is called {min(set(rows) - set(columns), key=str)!r}." if len(rows) == len(columns) else ""
    raise ValueError(
        f"The matrix has {len(rows):,} rows and {len(columns):,} columns, which are not the same nodes as in a "
        f"square adjacency matrix.{lacking} If they are two sets of nodes, pass bipartite=True. "
        "If it lists edges or triples, pass a pandas.DataFrame with one in each row."
    )


def _checked_copy(given: Any, weight: Hashable, rows: _Names, columns: _Names) -> sp.csr_array:
    """A copy with checked weights, in sorted rows without zeros."""
    given = _with_real_cells(given, weight, rows, columns)
    # Floats before anything is summed: repeated entries of a small integer type would wrap around.
    dtype = np.float32 if given.dtype in (np.float32, np.bool_) else np.float64
    if sp.issparse(given) and given.format == "coo":
        given = sp.coo_array((given.data.astype(dtype), given.coords), shape=given.shape)
        if weight is not None:  # before the conversion adds a negative entry to a repeated one
            build.check_weights(given.data, lambda at: (rows[given.row[at]], columns[given.col[at]]))
    elif given.dtype == np.float16:  # SciPy has no such matrices
        given = given.astype(dtype)
    matrix = sp.csr_array(given, dtype=dtype, copy=sp.issparse(given))

    def edge_at(at: int) -> tuple[Hashable, Hashable]:
        return rows[int(np.searchsorted(matrix.indptr, at, "right")) - 1], columns[matrix.indices[at]]

    if weight is not None:
        build.check_weights(matrix.data, edge_at)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if weight is None:
        matrix.data = np.ones(matrix.nnz, np.float32)
    return matrix


def _with_real_cells(given: Any, weight: Hashable, rows: _Names, columns: _Names) -> Any:
    """A matrix of real numbers. A cell that is masked or None is no edge."""
    if np.ma.isMaskedArray(given):
        given = given.filled(0)
    if given.dtype.kind in "biuf":
        return given
    if given.dtype.kind == "c":
        if weight is not None:
            raise ValueError(
                "The matrix holds complex numbers, which are no strengths. Pass weight=None, or abs of it."
            )
        return abs(given)
    cells = [0 if cell is None else cell for cell in np.asarray(given).ravel().tolist()]
    weights = build.numeric_weights(cells, lambda at: (rows[at // len(columns)], columns[at % len(columns)]))
    return weights.reshape(given.shape)


def from_labelled(frame: pd.DataFrame, options: GraphOptions) -> CSRGraph | None:
    """The graph, if the table has the same nodes on both axes, or is one that `pivot` or `crosstab` made."""
    table = _as_labelled_matrix(frame) if options.source is None else None
    if table is None:
        return None
    cells = table.to_numpy(np.float64, na_value=0) if _is_numeric(table) else table.to_numpy(na_value=0)
    return from_matrix(cells, options, table.index.tolist(), table.columns.tolist())


def _as_labelled_matrix(frame: pd.DataFrame) -> pd.DataFrame | None:
    """The table with nodes as the labels of both axes, or None if it is no matrix."""
    height, width = frame.shape
    if list(frame.columns) == list(range(width)) and frame.index.equals(pd.RangeIndex(height)):
        return None  # these are no labels
    # read_csv leaves the rows' names in a column, and makes texts of the columns' names.
    square = frame.set_index(frame.columns[0]) if height == width - 1 and height > 1 else frame
    if len(square) == len(square.columns) > 1 and square.index.is_unique:
        if set(square.index) == set(square.columns):
            return square
        node_of_text = {str(node): node for node in square.index}
        if set(square.columns) == set(node_of_text) and len(node_of_text) == len(square):
            return square.rename(columns=node_of_text)
    is_pivoted = frame.index.name is not None and frame.columns.name is not None and width > 2 and _is_numeric(frame)
    return frame if is_pivoted and frame.index.is_unique and not usual_ends(list(frame.columns)) else None


def _is_numeric(frame: pd.DataFrame) -> bool:
    return all(dtype.kind in "iuf" for dtype in frame.dtypes)
