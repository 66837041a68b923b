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
    """An adjacency matrix, or with `bipartite` one of sources by targets. Names are numbers by default."""
    for name, value in ({"weight": options.weight} | options.for_tables()).items():
        if name not in ("directed", "bipartite") and value not in (None, DEFAULT_WEIGHT) and value is not False:
            raise ValueError(f"{name}={value!r} names a column or an attribute, and a matrix has none. Leave it out.")
    if given.ndim != 2:
        raise ValueError(f"An adjacency matrix must be square, not of shape {given.shape}.")
    build.check_size(
        sum(given.shape) if options.bipartite else max(given.shape), given.nnz if sp.issparse(given) else 0
    )
    rows, columns = rows or range(given.shape[0]), columns or range(given.shape[1])
    if options.bipartite:
        nodes = [(side, node) for side, own in zip(UNNAMED_SIDES, (rows, columns), strict=True) for node in own]
        cells = _checked(given, options.weight, nodes[: len(rows)], nodes[len(rows) :]).tocoo()
        graph = build.from_edges(nodes, cells.row, cells.col + len(rows), cells.data, bool(options.directed))
        return dataclasses.replace(graph, reading=Schema.empty()._replace(bipartite=True))
    if len(rows) != len(columns) or (rows != columns and set(rows) != set(columns)):
        odd = f" No column is called {min(set(rows) - set(columns), key=str)!r}." if len(rows) == len(columns) else ""
        raise ValueError(
            f"The matrix has {len(rows):,} rows and {len(columns):,} columns, which are not the same nodes as in a "
            f"square adjacency matrix.{odd} If they are two sets of nodes, pass bipartite=True. "
            "If it lists edges, pass a pandas.DataFrame with one edge a row."
        )
    if rows != columns:
        position = {node: at for at, node in enumerate(columns)}
        given = given[:, [position[node] for node in rows]]
    matrix = _checked(given, options.weight, rows, rows)
    graph = build.from_adjacency(rows, matrix, directed=not build.is_symmetric(matrix))
    if options.directed is None:
        return graph
    return dataclasses.replace(graph, directed=True) if options.directed else typed.undirected(graph)


def _checked(given: Any, weight: Hashable, rows: _Names, columns: _Names) -> sp.csr_array:
    """A copy with checked weights, in sorted rows without zeros. A cell that is masked or None is no edge."""
    if np.ma.isMaskedArray(given):
        given = given.filled(0)
    if given.dtype.kind == "c":
        if weight is not None:
            raise ValueError(
                "The matrix holds complex numbers, which are no strengths. Pass weight=None, or abs of it."
            )
        given = abs(given)
    if given.dtype.kind not in "biuf":
        cells = [0 if cell is None else cell for cell in np.asarray(given).ravel().tolist()]
        weights = build.numeric_weights(cells, lambda at: (rows[at // len(columns)], columns[at % len(columns)]))
        given = weights.reshape(given.shape)
    # Floats before anything is summed: repeated entries of a small integer type would wrap around.
    kind = np.float32 if given.dtype in (np.float32, np.bool_) else np.float64
    if sp.issparse(given) and given.format == "coo":
        given = sp.coo_array((given.data.astype(kind), given.coords), shape=given.shape)
        if weight is not None:
            build.check_weights(given.data, lambda at: (rows[given.row[at]], columns[given.col[at]]))
    elif given.dtype == np.float16:  # SciPy has no such matrices
        given = given.astype(kind)
    matrix = sp.csr_array(given, dtype=kind, copy=sp.issparse(given))

    def edge_at(at: int) -> tuple[Hashable, Hashable]:
        return rows[int(np.searchsorted(matrix.indptr, at, "right")) - 1], columns[matrix.indices[at]]

    if weight is not None:
        build.check_weights(matrix.data, edge_at)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if weight is None:
        matrix.data = np.ones(matrix.nnz, np.float32)
    return matrix


def from_labelled(frame: pd.DataFrame, options: GraphOptions) -> CSRGraph | None:
    """The graph, if the table has the same nodes on both axes, or is one that `pivot` or `crosstab` made."""
    if options.source is not None or (table := _with_nodes_on_both_axes(frame)) is None:
        return None
    cells = table.to_numpy(np.float64, na_value=0) if _is_numeric(table) else table.to_numpy(na_value=0)
    return from_matrix(cells, options, table.index.tolist(), table.columns.tolist())


def _with_nodes_on_both_axes(frame: pd.DataFrame) -> pd.DataFrame | None:
    if list(frame.columns) == list(range(frame.shape[1])) and frame.index.equals(pd.RangeIndex(len(frame))):
        return None
    # read_csv leaves the rows' names in a column, and makes texts of the columns' names.
    for table in frame, frame.set_index(frame.columns[0]) if len(frame) == frame.shape[1] - 1 > 1 else frame:
        if table.shape[0] == table.shape[1] > 1 and table.index.is_unique:
            by_text = {str(node): node for node in table.index}
            if set(table.index) == set(table.columns):
                return table
            if set(table.columns) == set(by_text) and len(by_text) == len(table):
                return table.rename(columns=by_text)
    pivoted = None not in (frame.index.name, frame.columns.name) and frame.shape[1] > 2 and _is_numeric(frame)
    return frame if pivoted and frame.index.is_unique and not usual_ends(list(frame.columns)) else None


def _is_numeric(frame: pd.DataFrame) -> bool:
    return all(kind.kind in "iuf" for kind in frame.dtypes)
