"""A column of ids as numbers, in the order in which the ids first appear."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.lazy import pa, pc, pd
from nx_rnce.graph.index import PLAIN_INTEGER
from nx_rnce.io.cells.values import NO_VALUE

# In a shorter column, the faster ways to number ids save less time than it takes to load them.
LONG_COLUMN = 1 << 20
# By the bytes of a float type, the bits that it has for a whole number.
_EXACT_BITS = {2: 11, 4: 24, 8: 53}
_WORD_BYTES = 8


class Ids(NamedTuple):
    """Row `i` has the id `distinct[codes[i]]`, or none where its code is -1."""

    codes: np.ndarray
    distinct: pd.Index


def typed_ids(texts: Sequence[str]) -> list:
    """Ints if every text is a plain integer, and otherwise the texts."""
    return [int(text) for text in texts] if all(map(PLAIN_INTEGER.fullmatch, texts)) else list(texts)


def as_index(ids: Sequence[Hashable]) -> pd.Index:
    """An Index of exactly these objects. pandas alone would turn 1 beside 0.5 into a float, and tuples into levels."""
    return pd.Index(np.fromiter(ids, object, len(ids)), object, tupleize_cols=False)


def as_list(ids: pd.Index) -> list[Hashable]:
    """`ids.tolist()`, which for Arrow's texts is faster by way of NumPy."""
    return ids.to_numpy(object).tolist() if ids.inferred_type == "string" else ids.tolist()


def column_ids(column: pd.Series, is_text: bool = False, reads_gaps: bool = True) -> Ids:
    """Number a column's ids. Blank cells are missing. If it `is_text` from a file, ids are trimmed, and may be ints."""
    if (ids := _number_dense_integers(column)) is not None:
        return ids
    if is_text and (ids := _number_short_texts(column)) is not None:
        return _as_ids_of_file(ids, reads_gaps)
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise ValueError(
            f"Column {column.name!r} holds what cannot be a node ({error}). "
            "If a cell lists several nodes, give each a row, as DataFrame.explode does."
        ) from None
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    ids = Ids(codes.astype(np.int32), distinct)
    if distinct.dtype.kind == "f":
        return _floats_as_integers(ids, column)
    if len(distinct) == 0 or distinct.inferred_type != "string":
        return ids
    return _as_ids_of_file(ids, reads_gaps) if is_text else _without_blank_ids(ids)


def in_one_set(first: pd.Index, second: pd.Index) -> tuple[list[Hashable], np.ndarray]:
    """The distinct ids of two columns together, and the position of each of the `second` among them."""
    if first.dtype != second.dtype:  # NumPy would join int64 and uint64 as floats
        first, second = as_index(first.tolist()), as_index(second.tolist())
    codes, merged = pd.factorize(first.append(second))
    return as_list(merged), codes[len(first) :].astype(np.int32)


def _floats_as_integers(ids: Ids, column: pd.Series) -> Ids:
    """One missing id makes pandas turn a column of integers into floats. Undo that, if no digits were lost."""
    dtype = column.dtype if column.dtype.kind == "f" else ids.distinct.dtype
    floats = ids.distinct.to_numpy(np.float64)
    if np.abs(floats).max(initial=0) >= 2.0 ** _EXACT_BITS.get(dtype.itemsize, _EXACT_BITS[8]):
        raise ValueError(
            f"Column {column.name!r} holds ids as floats ({dtype}), which are too large to be exact. "
            "Read it again with dtype='Int64' or str, or with nx_rnce.read_graph."
        )
    return ids if (floats % 1).any() else Ids(ids.codes, pd.Index(floats.astype(np.int64)))


def _without_blank_ids(ids: Ids) -> Ids:
    texts = pa.array(ids.distinct, pa.large_string())
    is_blank = np.asarray(pc.equal(pc.utf8_trim_whitespace(texts), ""))
    return _replaced(ids, texts.to_pylist(), is_blank) if is_blank.any() else ids


def _as_ids_of_file(ids: Ids, reads_gaps: bool) -> Ids:
    """Trim the texts. If all are integers, they become ints. If it `reads_gaps`, NA among those is a missing id."""
    written = pa.array(ids.distinct, pa.large_string())
    texts = pc.utf8_trim_whitespace(written)
    is_integer = np.asarray(pc.match_substring_regex(texts, f"^({PLAIN_INTEGER.pattern})$"))
    others = (texts[at].as_py() for at in np.flatnonzero(~is_integer))
    if is_integer.any() and all(NO_VALUE.fullmatch(text) if reads_gaps else not text for text in others):
        integers = [int(text) if is_int else None for text, is_int in zip(texts.to_pylist(), is_integer, strict=True)]
        return _replaced(ids, integers, ~is_integer)
    is_blank = np.asarray(pc.equal(texts, ""))
    return _replaced(ids, texts.to_pylist(), is_blank) if is_blank.any() or not texts.equals(written) else ids


def _replaced(ids: Ids, replacements: list, is_missing: np.ndarray) -> Ids:
    """With another value for each distinct id. Those that become equal merge."""
    codes, distinct = pd.factorize(pd.Series(replacements, dtype=object).mask(is_missing))
    return Ids(np.append(codes, -1).astype(np.int32)[ids.codes], distinct.infer_objects())


def _number_short_texts(column: pd.Series) -> Ids | None:
    """`pandas.factorize` for a long column of texts of up to eight bytes. As integers, they hash twice as fast."""
    if len(column) < LONG_COLUMN or column.dtype != pd.ArrowDtype(pa.string()):
        return None
    texts = column.array.__arrow_array__()
    if texts.null_count or pc.max(pc.binary_length(texts)).as_py() > _WORD_BYTES:
        return None
    word = pa.binary(_WORD_BYTES)
    integers = [pc.ascii_rpad(chunk, _WORD_BYTES, "\0").cast(word).view(pa.uint64()) for chunk in texts.chunks]
    coded = pa.chunked_array(integers).dictionary_encode().combine_chunks()
    distinct = pc.ascii_rtrim(coded.dictionary.view(word).cast(pa.binary()).cast(pa.string()), "\0")
    return Ids(np.asarray(coded.indices), pd.Index(pd.arrays.ArrowExtensionArray(distinct)))


def _number_dense_integers(column: pd.Series) -> Ids | None:
    """`pandas.factorize` for a long column of integers in a narrow range. An array replaces the hash table."""
    if len(column) < LONG_COLUMN or column.dtype not in (np.int32, np.int64):
        return None
    integers = column.to_numpy()
    lowest = int(integers.min())
    span = int(integers.max()) - lowest + 1
    if span > min(2 * len(integers), 2**31 - 1):
        return None
    code_of = np.full(span, -1, np.int32)
    distinct = np.empty(span, np.int64)
    codes = np.empty(len(integers), np.int32)
    count = _fill_codes(integers, lowest, code_of, distinct, codes)
    return Ids(codes, pd.Index(distinct[:count]))


@compiled
def _fill_codes(integers: np.ndarray, lowest: int, code_of: np.ndarray, distinct: np.ndarray, codes: np.ndarray) -> int:
    """Fill `distinct` and `codes`, and return the number of distinct integers."""
    count = 0
    for i in range(len(integers)):
        slot = np.uint64(integers[i] - lowest)
        if code_of[slot] < 0:
            code_of[slot] = count
            distinct[count] = integers[i]
            count += 1
        codes[i] = code_of[slot]
    return count
