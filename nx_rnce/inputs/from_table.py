"""pandas edge tables to CSR."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.columns import Columns, choose_columns
from nx_rnce.inputs.from_matrix import from_matrix, is_symmetric
from nx_rnce.inputs.numbering import number_close_integers
from nx_rnce.options.declarations import GraphOptions

_EXACT_FLOATS = 2**53
# The nodes, and each row's two ends as positions among them.
_Numbered = tuple[Sequence[Hashable], np.ndarray, np.ndarray]


def from_table(frame: pd.DataFrame, options: GraphOptions) -> CSRGraph:
    """A row is an edge. A square table with the same labels on both axes is an adjacency matrix."""
    if not options.for_tables() and len(frame) > 2 and _is_adjacency(frame):
        return from_matrix(frame[frame.index].to_numpy(), options.weight, frame.index.tolist())
    columns = choose_columns(list(frame.columns), options, numeric_columns(frame))
    return from_columns(frame, columns, options, lambda at: f"Row {frame.index[at]!r}")


def _is_adjacency(frame: pd.DataFrame) -> bool:
    if frame.shape[0] != frame.shape[1] or set(frame.index) != set(frame.columns):
        return False
    if list(frame.columns) == list(range(len(frame))):
        raise ValueError(
            "This square table without column names could list edges or be an adjacency matrix. "
            "Pass source= and target= for edges, or table.to_numpy() for a matrix."
        )
    return True


def numeric_columns(frame: Any) -> list[bool]:
    """Which columns could be weights."""
    return [kind.kind in "iuf" for kind in frame.dtypes]


def from_columns(
    frame: pd.DataFrame, columns: Columns, options: GraphOptions, name_row: Callable[[int], str]
) -> CSRGraph:
    """Build the graph, once it is known which columns say what."""
    if len(frame) == 0:
        raise ValueError("The table has no rows, so the graph has no nodes and no edges.")
    ends = [frame.iloc[:, side] for side in columns[:2]]
    nodes, tails, heads = _two_sides(ends, columns.sides, name_row) if options.bipartite else _one_set(ends, name_row)

    def edge_at(at: int) -> tuple[Hashable, Hashable]:
        return nodes[tails[at]], nodes[heads[at]]

    weights = np.ones(len(frame), np.float32)
    if columns.weight is not None:
        weights = table_weights(frame.iloc[:, columns.weight], edge_at)
    return from_rows(nodes, tails, heads, weights, bool(options.directed))


def _two_sides(ends: list[pd.Series], sides: Sequence[Hashable], name_row: Callable[[int], str]) -> _Numbered:
    (tails, first), (heads, second) = (node_codes(column, name_row) for column in ends)
    nodes = [(side, node) for side, own in zip(sides, (first, second), strict=True) for node in own.tolist()]
    return nodes, tails, heads + len(first)


def _one_set(ends: list[pd.Series], name_row: Callable[[int], str]) -> _Numbered:
    if numbered := number_close_integers(*ends):
        (tails, heads), merged = numbered
        return merged.tolist(), tails, heads
    (tails, first), (heads, second) = (node_codes(column, name_row) for column in ends)
    # As Python objects where the types differ: NumPy would meet int64 and uint64 in floats.
    codes, merged = pd.factorize(first.append(second) if first.dtype == second.dtype else _objects(first, second))
    codes = codes.astype(np.int32)
    return merged.tolist(), codes[tails], codes[len(first) :][heads]


def from_rows(
    nodes: Sequence[Hashable], tails: np.ndarray, heads: np.ndarray, weights: np.ndarray, directed: bool
) -> CSRGraph:
    """Repeated rows add, unless an undirected table lists every edge both ways."""
    build.check_size(len(nodes), len(tails))
    matrix = sp.csr_array((weights, (tails, heads)), shape=(len(nodes), len(nodes)))
    matrix.eliminate_zeros()
    if not directed and not is_symmetric(matrix):
        matrix = build.mirrored(matrix)
    return build.from_adjacency(nodes, matrix, directed)


def table_weights(column: pd.Series, edge_at: build.EdgeAt) -> np.ndarray:
    """A column as checked weights."""
    if column.dtype.kind in "biuf":
        weights = column.to_numpy(np.float64, na_value=np.nan)
    else:
        weights = build.numeric_weights(column.tolist(), edge_at)
    build.check_weights(weights, edge_at)
    return weights


def node_codes(column: pd.Series, name_row: Callable[[int], str]) -> tuple[np.ndarray, pd.Index]:
    """A number for each cell, and the node of each number."""
    if numbered := number_close_integers(column):
        return numbered[0][0], numbered[1]
    codes, nodes = pd.factorize(column)
    if len(codes) and codes.min() < 0:
        raise ValueError(f"{name_row(int(codes.argmin()))} has no node in column {column.name!r}. Drop or complete it.")
    if isinstance(nodes, pd.CategoricalIndex):
        nodes = nodes.astype(nodes.categories.dtype)
    if nodes.dtype.kind == "f" and np.abs(nodes).max() >= _EXACT_FLOATS:
        raise ValueError(
            f"Column {column.name!r} holds ids as floats, which are too large to be exact. "
            "Read it again with dtype='Int64' or str, or with nx_rnce.read_graph."
        )
    return codes.astype(np.int32), nodes


def _objects(*indexes: pd.Index) -> np.ndarray:
    return np.concatenate([np.fromiter(index.tolist(), object, len(index)) for index in indexes])
