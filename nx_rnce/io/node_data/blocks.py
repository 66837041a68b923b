"""Matrices and tables of node features to blocks of numbers."""

from __future__ import annotations

import dataclasses
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import some
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.io.node_data.columns import COLLECTIONS, are_vectors, as_measurements, with_lists_opened

# A column with a text of so many words is read word by word.
_FEWEST_WORDS = 3
# A sparse matrix with more columns than this, and than cells, loses its empty columns. Hashed features have billions.
_MANY_COLUMNS = 1 << 20
# Up to here, float32 keeps three decimals.
_LARGE_VALUE = 1e4


def matrix_block(
    name: Hashable, values: Any, rows: np.ndarray, columns: Sequence[Hashable] | None = None
) -> FeatureBlock:
    """A dense or sparse matrix as floats. Its row `i` is about the graph's row `rows[i]`."""
    if values.dtype.kind not in "biuf":
        raise ValueError(f"A matrix of features must hold numbers, not {values.dtype}. Pass categories in a DataFrame.")
    if sp.issparse(values):
        values = sp.csr_array(values, dtype=np.result_type(values.dtype, np.float32), copy=True)
        values.sum_duplicates()
        values.data = _as_floats(values.data)
        values.data[np.isnan(values.data)] = 0
        values.eliminate_zeros()
    else:
        values = _as_floats(values)
    if sp.issparse(values) and values.shape[1] > max(values.nnz, _MANY_COLUMNS):
        used, indices = np.unique(values.indices, return_inverse=True)
        columns = used.tolist() if columns is None else [columns[at] for at in used]
        values = sp.csr_array((values.data, indices, values.indptr), shape=(values.shape[0], len(used)))
    return FeatureBlock(name, range(values.shape[1]) if columns is None else columns, rows, values)


def _as_floats(values: np.ndarray) -> np.ndarray:
    """As float32, unless that rounds large values: it would move a timestamp by up to a minute."""
    with np.errstate(over="ignore"):  # what overflows is refused as infinite
        narrow = np.asarray(np.ma.filled(values.astype(np.float32, copy=False), np.nan))
    if np.can_cast(values.dtype, np.float32):
        return narrow
    largest = max(np.fmax.reduce(narrow, None, initial=0), -np.fmin.reduce(narrow, None, initial=0))
    if not _LARGE_VALUE < largest < np.inf:
        return narrow
    # Small values are rounded all the same, so that equal ones stay equal from one table to the next.
    return np.where(np.abs(narrow) > _LARGE_VALUE, np.asarray(values, np.float64), narrow)


def table_blocks(table: pd.DataFrame, rows: np.ndarray) -> Iterator[FeatureBlock]:
    """A block each for sparse columns, numbers, categories and words, and one for each column of vectors."""
    if not table.columns.is_unique:
        raise ValueError(f"Two features are called {table.columns[table.columns.duplicated()][0]!r}. Rename one.")
    is_sparse = np.array([isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in table.dtypes], bool)
    if is_sparse.any():
        yield matrix_block("sparse", table.loc[:, is_sparse].sparse.to_coo(), rows, table.columns[is_sparse].tolist())

    numbers: dict[Hashable, np.ndarray] = {}
    categories, words = _TokenCounts(), _TokenCounts()
    for name in table.columns[~is_sparse]:
        column = table[name].sparse.to_dense() if isinstance(table[name].dtype, pd.SparseDtype) else table[name]
        if (measurements := as_measurements(column.infer_objects())) is not None:
            numbers[name] = _as_floats(measurements)
            continue
        filled = np.flatnonzero(column.notna().to_numpy())
        cells = column.iloc[filled].tolist()
        if column.dtype != "category":
            cells = with_lists_opened(cells)
            if are_vectors(cells):
                yield matrix_block(("vector", name), _stacked(name, cells), rows[filled])
                continue
        if any(isinstance(cell, Mapping) for cell in cells):
            raise ValueError(f"The feature {name!r} holds records. Give each of their fields a column.")
        _count_tokens(name, filled, cells, categories, words)

    if numbers:
        yield matrix_block("numbers", np.column_stack(list(numbers.values())), rows, list(numbers))
    for name, counts in ("categories", categories), ("words", words):
        if counts.column_of:
            yield counts.block(name, rows)


def _stacked(name: Hashable, vectors: list[Any]) -> np.ndarray:
    shapes = {np.shape(vector) for vector in vectors}
    if len(shapes) > 1 or len(min(shapes)) > 1:
        raise ValueError(f"The vectors in {name!r} have the shapes {sorted(shapes)[:3]}. Give them one length.")
    return np.array(vectors)


class _TokenCounts:
    """A sparse matrix that counts categories or words. It grows cell by cell, in twelve bytes for each."""

    def __init__(self) -> None:
        # By the feature's name and the token. A new token gets the next column.
        self.column_of: dict[Hashable, int] = defaultdict(count().__next__)
        self._rows = array("i")
        self._columns = array("i")
        self._counts = array("f")

    def add(self, row: int, feature: Hashable, tokens: Iterable[str]) -> None:
        counts = Counter(tokens)
        self._rows.extend([row] * len(counts))
        self._columns.extend(self.column_of[feature, token] for token in counts)
        self._counts.extend(counts.values())

    def block(self, name: str, graph_rows: np.ndarray) -> FeatureBlock:
        # Sorted, since the order of a set of tags changes from one process to the next.
        tokens = sorted(self.column_of, key=repr)
        sorted_column = np.argsort([self.column_of[token] for token in tokens]).astype(np.int32)
        positions = np.asarray(self._rows), sorted_column[np.asarray(self._columns)]
        matrix = sp.coo_array((np.asarray(self._counts), positions), shape=(len(graph_rows), len(tokens)))
        return matrix_block(name, matrix, graph_rows, tokens)


def _count_tokens(
    name: Hashable, rows: np.ndarray, cells: list[Any], categories: _TokenCounts, words: _TokenCounts
) -> None:
    """Each value or tag is a category. Text counts by its words, and a text that repeats is a category too."""
    occurrences = Counter(cell for cell in cells if isinstance(cell, str))
    is_text_column = any(len(text.split(None, _FEWEST_WORDS)) >= _FEWEST_WORDS for text in occurrences)
    for row, cell in zip(rows.tolist(), cells, strict=True):
        is_text = is_text_column and isinstance(cell, str)
        if is_text:
            words.add(row, name, re.findall(r"\w+", cell.casefold()))
        if not is_text or occurrences[cell] > 1:
            categories.add(row, name, map(str, _flattened(cell)))


def _flattened(cell: Any) -> list[Any]:
    return [tag for part in cell for tag in _flattened(part)] if isinstance(cell, COLLECTIONS) else [cell]


def with_more_rows(old: Sequence[FeatureBlock], new: Sequence[FeatureBlock]) -> tuple[FeatureBlock, ...]:
    """Each new block joins the old one that has most of its columns, where its rows replace those of the same nodes."""
    blocks = list(old)
    has_joined = False
    for block in new:
        shared = [len({*known.columns} & {*block.columns}) if known.name == block.name else 0 for known in blocks]
        if max(shared) > 0:
            best = int(np.argmax(shared))
            blocks[best] = _joined(blocks[best], block)
            has_joined = True
    if not has_joined:
        names = some([name for known in old for name in known.columns[:6]])
        raise ValueError(
            f"The features have nothing in common with those of the graph, which are {names}. "
            "Name and write them alike."
        )
    return tuple(blocks)


def _joined(old: FeatureBlock, new: FeatureBlock) -> FeatureBlock:
    """The old block with the new one's rows. Columns that only the new one has are dropped."""
    if isinstance(old.columns, range) and isinstance(new.columns, range) and old.columns != new.columns:
        raise ValueError(
            f"The features have {len(new.columns):,} columns, and those of the graph {len(old.columns):,}. "
            "Give them the same."
        )
    old_position = {name: at for at, name in enumerate(old.columns)}
    from_columns = [at for at, name in enumerate(new.columns) if name in old_position]
    to_columns = [old_position[new.columns[at]] for at in from_columns]
    is_kept = ~np.isin(old.rows, new.rows)
    if sp.issparse(old.values):
        ones = np.ones(len(from_columns), np.float32)
        reordering = sp.csr_array((ones, (from_columns, to_columns)), (len(new.columns), len(old_position)))
        values = sp.vstack([old.values[is_kept], sp.csr_array(new.values) @ reordering], format="csr")
    else:
        known_values = new.values[:, from_columns]
        added = np.full((len(new.rows), len(old_position)), np.nan, new.values.dtype)
        added[:, to_columns] = known_values.toarray() if sp.issparse(known_values) else known_values
        values = np.vstack([old.values[is_kept], added])
    return old._replace(rows=np.append(old.rows[is_kept], new.rows), values=values)


def with_blocks(graph: CSRGraph, blocks: Sequence[FeatureBlock]) -> CSRGraph:
    """The graph with these features, once they are checked."""
    blocks = [block for block in blocks if 0 not in block.values.shape]
    if not blocks:
        raise ValueError("features holds no values. Name at least one feature that the nodes have.")
    for block in blocks:
        _refuse_infinity(block, graph.nodes)
    return dataclasses.replace(graph, features=tuple(blocks))


def _refuse_infinity(block: FeatureBlock, nodes: Sequence[Hashable]) -> None:
    """It looks at a slice of the rows at a time, to spare memory."""
    height, width = block.values.shape
    is_sparse = sp.issparse(block.values)
    for rows in row_slices(height, block.values.nnz // height if is_sparse else width):
        values = block.values[rows]
        if np.isinf(values.data if is_sparse else values).any():
            bad_rows, bad_columns = (abs(values) == np.inf).nonzero()
            node = nodes[block.rows[rows][bad_rows[0]]]
            raise ValueError(
                f"The feature {block.columns[bad_columns[0]]!r} of node {node!r} is infinite, "
                "or beyond 3e38. Replace it, by NaN if it is missing."
            )
