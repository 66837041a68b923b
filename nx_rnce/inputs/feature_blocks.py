"""Matrices and tables of node features to blocks of numbers."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.graph.csr import FeatureBlock
from nx_rnce.linalg.dense import row_slices

# A text of so many words is also read word by word.
_FEWEST_WORDS = 3
_MANY_COLUMNS = 1 << 20
_COLLECTIONS = list, tuple, set, frozenset, np.ndarray


def matrix_block(
    name: Hashable, values: Any, rows: np.ndarray, columns: Sequence[Hashable] | None = None
) -> FeatureBlock:
    """A dense float32 matrix is not copied."""
    if values.dtype.kind not in "biuf":
        raise ValueError(f"A matrix of features must hold numbers, not {values.dtype}. Pass categories in a DataFrame.")
    with np.errstate(over="ignore"):  # what overflows is refused as infinite
        if sp.issparse(values):
            values = sp.csr_array(values, dtype=np.float32, copy=True)
            values.sum_duplicates()
            values.data[np.isnan(values.data)] = 0
            values.eliminate_zeros()
            if values.shape[1] > max(values.nnz, _MANY_COLUMNS):  # hashed features may have billions
                used, indices = np.unique(values.indices, return_inverse=True)
                columns = used.tolist() if columns is None else [columns[at] for at in used]
                values = sp.csr_array((values.data, indices, values.indptr), shape=(values.shape[0], len(used)))
        else:
            values = np.asarray(np.ma.filled(values.astype(np.float32, copy=False), np.nan))
    return FeatureBlock(name, range(values.shape[1]) if columns is None else columns, rows, values)


def table_blocks(table: pd.DataFrame, rows: np.ndarray) -> Iterator[FeatureBlock]:
    """Numbers together, each column of ready-made vectors by itself, categories together, and words together."""
    if not table.columns.is_unique:
        raise ValueError(f"Two features are called {table.columns[table.columns.duplicated()][0]!r}. Rename one.")
    is_sparse = np.array([isinstance(kind, pd.SparseDtype) for kind in table.dtypes], bool)
    if is_sparse.any():
        yield matrix_block("sparse", table.loc[:, is_sparse].sparse.to_coo(), rows, table.columns[is_sparse].tolist())
    numbers: dict[Hashable, np.ndarray] = {}
    categories: list[tuple[int, Hashable]] = []
    words: list[tuple[int, Hashable]] = []
    for name in table.columns[~is_sparse]:
        column = _times_as_seconds(table[name].infer_objects())
        if column.dtype.kind in "biuf":
            with np.errstate(over="ignore"):
                numbers[name] = column.to_numpy(np.float32, na_value=np.nan)
            continue
        present = np.flatnonzero(column.notna().to_numpy())
        cells = column.iloc[present].tolist()
        if all(isinstance(cell, Real | Decimal | np.bool_) for cell in cells) and column.dtype != "category":
            numbers[name] = np.full(len(column), np.nan, np.float32)
            numbers[name][present] = cells
        elif column.dtype == object and _are_vectors(cells):
            yield matrix_block(("vector", name), _stacked(name, cells), rows[present])
        elif any(isinstance(cell, Mapping) for cell in cells):
            raise ValueError(f"The feature {name!r} holds records. Give each of their fields a column.")
        else:
            _refuse_mostly_numbers(name, cells, column)
            for at, cell in zip(present.tolist(), cells, strict=True):
                if isinstance(cell, str) and len(cell.split()) >= _FEWEST_WORDS:
                    words += [(at, (name, word)) for word in re.findall(r"\w+", cell.casefold())]
                categories += [(at, (name, str(each))) for each in (cell if isinstance(cell, _COLLECTIONS) else [cell])]
    if numbers:
        yield matrix_block("numbers", np.column_stack(list(numbers.values())), rows, list(numbers))
    yield from (_counted(name, own, rows) for name, own in (("categories", categories), ("words", words)) if own)


def _times_as_seconds(column: pd.Series) -> pd.Series:
    """Text counts too, if all of it is dates as ISO 8601 writes them."""
    if column.dtype == "category":
        return column
    kind = pd.api.types.infer_dtype(column)
    if column.dtype.kind == "m":
        return column.astype("timedelta64[us]").dt.total_seconds()
    if column.dtype.kind == "M" or kind in ("date", "datetime"):
        # Arrow's timestamps overflow in the subtraction below.
        times = pd.to_datetime(column.astype(object) if isinstance(column.dtype, pd.ArrowDtype) else column, utc=True)
    elif kind == "string" and column.dropna().str.match(r"\d{4}-\d\d-\d\d").all():
        times = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
    else:
        return column
    is_whole = times.count() == column.count()
    return (times - pd.Timestamp("1970-01-01", tz="UTC")).dt.total_seconds() if is_whole else column


def _are_vectors(cells: list[Any]) -> bool:
    """Lists of numbers. Lists of whole numbers that differ in length are tags."""
    if not all(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        return False
    kinds = {np.asarray(cell).dtype.kind for cell in cells if len(cell)}
    return bool(kinds) and kinds <= set("biuf") and ("f" in kinds or len(set(map(len, cells))) == 1)


def _stacked(name: Hashable, cells: list[Any]) -> np.ndarray:
    if len(shapes := {np.shape(cell) for cell in cells}) > 1 or len(min(shapes)) > 1:
        raise ValueError(f"The vectors in {name!r} have the shapes {sorted(shapes)[:3]}. Give them one length.")
    return np.array(cells)


def _refuse_mostly_numbers(name: Hashable, cells: list[Any], column: pd.Series) -> None:
    """One stray word turns a column of measurements into text, and each measurement into a category."""
    if column.dtype != "category" and all(isinstance(cell, str | Real) for cell in cells):
        values = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce")
        if values.notna().mean() > 0.8 and (values.dropna() % 1).any():
            stray = next((cell for cell in cells if isinstance(cell, str)), None)
            stray = cells[int(values.isna().argmax())] if values.isna().any() else stray
            raise ValueError(
                f"The feature {name!r} holds numbers, and text such as {stray!r}. Convert it with pandas.to_numeric, "
                "or with astype('category') if these are names."
            )


def _counted(name: str, tokens: Iterable[tuple[int, Hashable]], rows: np.ndarray) -> FeatureBlock:
    owners, own = zip(*tokens, strict=True)
    # Sorted, since a set's order changes from one process to the next.
    columns = {token: at for at, token in enumerate(sorted(set(own), key=repr))}
    cells = np.ones(len(own), np.float32), (owners, [columns[token] for token in own])
    return matrix_block(name, sp.coo_array(cells, shape=(len(rows), len(columns))), rows, list(columns))


def refuse_infinity(block: FeatureBlock, nodes: Sequence[Hashable]) -> None:
    values = block.values
    for some in row_slices(
        values.shape[0], values.nnz // max(values.shape[0], 1) if sp.issparse(values) else values.shape[1]
    ):
        piece = values[some]
        if np.isinf(piece.data if sp.issparse(piece) else piece).any():
            row, column = (own[0] for own in (abs(piece) == np.inf).nonzero())
            raise ValueError(
                f"The feature {block.columns[column]!r} of node {nodes[block.rows[some][row]]!r} is infinite, "
                "or beyond 3e38. Replace it, by NaN if it is missing."
            )
