"""Matrices and tables of node features to blocks of numbers."""

from __future__ import annotations

import dataclasses
import json
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.io.cells import values as typed
from nx_rnce.io.cells.dates import is_date, times

# A column with a text of so many words is read word by word.
_FEWEST_WORDS = 3
_MANY_COLUMNS = 1 << 20
_COLLECTIONS = list, tuple, set, frozenset, np.ndarray
# From this share of numbers or dates on, the other cells are strays.
_MOSTLY = 0.8
_LONGEST_VALUE = 40
# A vector as NumPy or a list prints it.
_NUMBERS = re.compile(r"[\[(]?\s*{0}(?:[,;\s]+{0})+\s*[\])]?".format(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"))
# A postcode, a stock code or an ISBN; and what may be a price.
_CODE, _PRICE = re.compile(r"\d{5,}[A-Z]?|\d+[A-Z]"), re.compile(r"\D{0,4} ?\d[\d,' ]*(\.\d\d)? ?\D{0,4}")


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
    is_sparse = np.array([isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in table.dtypes], bool)
    if is_sparse.any():
        yield matrix_block("sparse", table.loc[:, is_sparse].sparse.to_coo(), rows, table.columns[is_sparse].tolist())
    numbers: dict[Hashable, np.ndarray] = {}
    categories, words = _Counts(), _Counts()
    for name in table.columns[~is_sparse]:
        column = table[name].sparse.to_dense() if isinstance(table[name].dtype, pd.SparseDtype) else table[name]
        if (measured := _as_numbers(column.infer_objects())) is not None:
            with np.errstate(over="ignore"):
                numbers[name] = measured.astype(np.float32)
            continue
        present = np.flatnonzero(column.notna().to_numpy())
        cells = column.iloc[present].tolist()
        cells = cells if column.dtype == "category" else _with_lists_opened(cells)
        if column.dtype != "category" and _are_vectors(cells):
            yield matrix_block(("vector", name), _stacked(name, cells), rows[present])
        elif any(isinstance(cell, Mapping) for cell in cells):
            raise ValueError(f"The feature {name!r} holds records. Give each of their fields a column.")
        else:
            _count_tokens(name, present, cells, categories, words)
    if numbers:
        yield matrix_block("numbers", np.column_stack(list(numbers.values())), rows, list(numbers))
    yield from (own.block(name, rows) for name, own in (("categories", categories), ("words", words)) if own.columns)


def _as_numbers(column: pd.Series) -> np.ndarray | None:
    """Measurements and dates, also as people type them. Texts of bare digits are names, as postcodes are."""

    def name_row(at: int) -> str:
        return f"In the feature {column.name!r}, node {column.index[at]!r}"

    if column.dtype == "category":
        return None
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    cells = column.dropna().tolist()
    if column.dtype.kind in "mM" or pd.api.types.infer_dtype(cells) in ("date", "datetime", "timedelta", "period"):
        return times(column, name_row).values
    if all(isinstance(cell, Real | Decimal | np.bool_) for cell in cells):
        return np.array(column.astype(object).where(column.notna(), np.nan), np.float64)
    if not all(isinstance(cell, str | Real) for cell in cells):
        return None
    spelt = (unicodedata.normalize("NFKC", str(cell)[:_LONGEST_VALUE]).strip() for cell in cells)
    texts = [text for text in spelt if not typed.NO_VALUE.fullmatch(text)]
    if not texts or (all(isinstance(cell, str) for cell in cells) and all(map(str.isdecimal, texts))):
        return None
    if (
        all(isinstance(cell, str) for cell in cells)
        and np.mean([bool(_CODE.fullmatch(text)) for text in texts]) > _MOSTLY
    ):
        lengths = Counter(map(len, texts))
        if max(lengths.values()) > _MOSTLY * len(texts):
            return None
    try:
        if np.mean([is_date(text) and len(text) < _LONGEST_VALUE - 1 for text in texts]) > _MOSTLY:
            return times(column, name_row).values
        if np.mean([typed.is_number(text) for text in texts]) > _MOSTLY:
            return typed.numbers(column, name_row, "value")
    except ValueError as error:
        # A few in several units, such as 1st, 2nd and 3rd, make good categories.
        if len(set(texts)) > 8 or not all(text[-1].isalpha() and typed.is_number(text) for text in texts):
            raise ValueError(f"{error} If these are names, make the column a category.") from None
    if (
        len(set(texts)) > 8
        and np.mean([bool(_PRICE.fullmatch(text) and re.search("[ .,$€£¥₹]", text)) for text in texts]) > 0.5
    ):
        warn(
            f"The feature {column.name!r} is read as categories, since not all of it is plain numbers. "
            "If it should be, convert it."
        )
    return None


def _with_lists_opened(cells: list[Any]) -> list[Any]:
    """Texts like `Action|Comedy` or `[0.5, 2]` as lists."""
    if not cells or not all(isinstance(cell, str) for cell in cells):
        return cells
    if all(map(_NUMBERS.fullmatch, cells)) and any("." in cell for cell in cells):
        vectors = [np.array(re.split(r"[,;\s]+", cell.strip("[]() \n")), float) for cell in cells]
        if len(set(map(len, vectors))) == 1:
            return vectors
    if all(cell.startswith("[") and cell.endswith("]") for cell in cells):
        try:
            return [json.loads(cell) for cell in cells]
        except ValueError:
            return [[tag for part in cell[1:-1].split(",") if (tag := part.strip(" '\""))] for cell in cells]
    for separator in "|;,":
        if any(separator in cell for cell in cells) and max(map(len, cells)) < 1000:
            lists = [[tag for part in cell.split(separator) if (tag := part.strip())] for cell in cells]
            tags = [tag for own in lists for tag in own]
            # Tags are short and come again, where the clauses of a sentence do not.
            are_short = sum(tag.count(" ") for tag in tags) < len(tags)
            if are_short and (separator == "|" or 2 * len(set(tags)) <= len(tags)):
                return lists
    return cells


def _are_vectors(cells: list[Any]) -> bool:
    """Lists of numbers. Lists of whole numbers that differ in length are tags."""
    if not all(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        return False
    if any(
        isinstance(own, _COLLECTIONS) and not all(isinstance(each, Real) for each in own)
        for cell in cells
        for own in cell[:1]
    ):
        return False
    kinds = {np.asarray(cell).dtype.kind for cell in cells if len(cell)}
    return bool(kinds) and kinds <= set("biuf") and ("f" in kinds or len(set(map(len, cells))) == 1)


def _stacked(name: Hashable, cells: list[Any]) -> np.ndarray:
    if len(shapes := {np.shape(cell) for cell in cells}) > 1 or len(min(shapes)) > 1:
        raise ValueError(f"The vectors in {name!r} have the shapes {sorted(shapes)[:3]}. Give them one length.")
    return np.array(cells)


class _Counts:
    """A sparse matrix of tokens that grows row by row, in twelve bytes a cell."""

    def __init__(self) -> None:
        self.columns: dict[Hashable, int] = defaultdict(count().__next__)
        self._owners, self._indices, self._counts = array("i"), array("i"), array("f")

    def add(self, owner: int, feature: Hashable, tokens: Iterable[str]) -> None:
        counts = Counter(tokens)
        self._owners.extend([owner] * len(counts))
        self._indices.extend(self.columns[feature, token] for token in counts)
        self._counts.extend(counts.values())

    def block(self, name: str, rows: np.ndarray) -> FeatureBlock:
        # Sorted, since a set's order changes from one process to the next.
        tokens = sorted(self.columns, key=repr)
        places = np.argsort([self.columns[token] for token in tokens]).astype(np.int32)
        cells = np.asarray(self._counts), (np.asarray(self._owners), places[np.asarray(self._indices)])
        return matrix_block(name, sp.coo_array(cells, shape=(len(rows), len(tokens))), rows, tokens)


def _count_tokens(name: Hashable, owners: np.ndarray, cells: list[Any], categories: _Counts, words: _Counts) -> None:
    texts = Counter(cell for cell in cells if isinstance(cell, str))
    is_text = any(len(text.split(None, _FEWEST_WORDS)) >= _FEWEST_WORDS for text in texts)
    for owner, cell in zip(owners.tolist(), cells, strict=True):
        if is_text and isinstance(cell, str):
            words.add(owner, name, re.findall(r"\w+", cell.casefold()))
        if not (is_text and isinstance(cell, str) and texts[cell] == 1):
            categories.add(owner, name, map(str, _flattened(cell)))


def _flattened(cell: Any) -> list[Any]:
    return [each for own in cell for each in _flattened(own)] if isinstance(cell, _COLLECTIONS) else [cell]


def with_more_rows(old: Sequence[FeatureBlock], new: Sequence[FeatureBlock]) -> tuple[FeatureBlock, ...]:
    """Each new block joins the old one that has most of its columns, where its rows replace those of the same nodes."""
    blocks, used = list(old), 0
    for block in new:
        shared = [len({*own.columns} & {*block.columns}) * (own.name == block.name) for own in blocks]
        if max(shared) == 0:
            continue
        at, used = int(np.argmax(shared)), used + 1
        own, place = blocks[at], {name: column for column, name in enumerate(blocks[at].columns)}
        if isinstance(own.columns, range) and isinstance(block.columns, range) and own.columns != block.columns:
            raise ValueError(
                f"The features have {len(block.columns):,} columns, and those of the graph {len(own.columns):,}. "
                "Give them the same."
            )
        known, kept = (
            [column for column, name in enumerate(block.columns) if name in place],
            ~np.isin(own.rows, block.rows),
        )
        places = [place[block.columns[column]] for column in known]
        if sp.issparse(own.values):
            moves = sp.csr_array((np.ones(len(known), np.float32), (known, places)), (len(block.columns), len(place)))
            values = sp.vstack([own.values[kept], sp.csr_array(block.values) @ moves], format="csr")
        else:
            added = np.full((len(block.rows), len(place)), np.nan, np.float32)
            added[:, places] = block.values[:, known].toarray() if sp.issparse(block.values) else block.values[:, known]
            values = np.vstack([own.values[kept], added])
        blocks[at] = own._replace(rows=np.append(own.rows[kept], block.rows), values=values)
    if not used:
        names = some([name for own in old for name in own.columns[:6]])
        raise ValueError(
            f"The features have nothing in common with those of the graph, which are {names}. "
            "Name and write them alike."
        )
    return tuple(blocks)


def with_blocks(graph: CSRGraph, blocks: Sequence[FeatureBlock]) -> CSRGraph:
    blocks = [block for block in blocks if min(block.values.shape)]
    if not blocks:
        raise ValueError("features holds no values. Name at least one feature that the nodes have.")
    for block in blocks:
        _refuse_infinity(block, graph.nodes)
    return dataclasses.replace(graph, features=tuple(blocks))


def _refuse_infinity(block: FeatureBlock, nodes: Sequence[Hashable]) -> None:
    values = block.values
    for part in row_slices(
        values.shape[0], values.nnz // max(values.shape[0], 1) if sp.issparse(values) else values.shape[1]
    ):
        piece = values[part]
        if np.isinf(piece.data if sp.issparse(piece) else piece).any():
            row, column = (own[0] for own in (abs(piece) == np.inf).nonzero())
            raise ValueError(
                f"The feature {block.columns[column]!r} of node {nodes[block.rows[part][row]]!r} is infinite, "
                "or beyond 3e38. Replace it, by NaN if it is missing."
            )
