"""The ids of a table's two ends as row numbers, in the order in which they first appear."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.lazy import pa, pc, pd
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph.index import PLAIN_INTEGER
from nx_rnce.io.cells.values import NO_VALUE

_SPOILT = r"^(\d[.,]\d+E\+\d\d|[1-9](\.\d{0,5}[1-9])?e\+\d\d|#(N/A|REF!|NAME\?|VALUE!))$"
# Below this, hashing takes less time than loading the compiled loop.
_FEWEST_FOR_A_TABLE = 1 << 20
# Among so many integers, NA is no id.
_MANY_INTEGERS = 20


class Ids(NamedTuple):
    """Row `i` has the id `distinct[codes[i]]`, or none where its code is -1."""

    codes: np.ndarray
    distinct: pd.Index


def typed_ids(texts: Sequence[str]) -> list:
    """Ints if every text is a plain integer, and otherwise the texts."""
    return [int(text) for text in texts] if all(map(PLAIN_INTEGER.fullmatch, texts)) else list(texts)


def as_index(ids: Sequence[Hashable]) -> pd.Index:
    """Left to itself, pandas would turn 1 beside 0.5 into a float, and tuples into levels."""
    return pd.Index(np.fromiter(ids, object, len(ids)), object, tupleize_cols=False)


def as_list(ids: pd.Index) -> list[Hashable]:
    # pandas would take Arrow's texts one by one.
    return ids.to_numpy(object).tolist() if ids.inferred_type == "string" else ids.tolist()


def column_ids(column: pd.Series, is_text: bool = False) -> Ids:
    """Blank cells are missing ids. If the column `is_text` from a file, ids lose their padding, and may be ints."""
    if (numbered := _close_integers(column)) is not None:
        return numbered
    if is_text and (numbered := _short_texts(column)) is not None:
        return _tidy_texts(numbered, is_text)
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise ValueError(
            f"Column {column.name!r} holds what cannot be a node ({error}). "
            "If a cell lists several nodes, give each a row, as DataFrame.explode does."
        ) from None
    ids = Ids(codes.astype(np.int32), distinct)
    if isinstance(distinct, pd.CategoricalIndex):
        ids = ids._replace(distinct=distinct.astype(distinct.categories.dtype))
    if ids.distinct.dtype.kind == "f":
        return _exact_floats(ids, column)
    return _tidy_texts(ids, is_text) if len(distinct) and ids.distinct.inferred_type == "string" else ids


def _exact_floats(ids: Ids, column: pd.Series) -> Ids:
    kind = column.dtype if column.dtype.kind == "f" else ids.distinct.dtype
    floats = ids.distinct.to_numpy(np.float64)
    if np.abs(floats).max(initial=0) >= 2.0 ** {2: 11, 4: 24}.get(kind.itemsize, 53):
        raise ValueError(
            f"Column {column.name!r} holds ids as floats ({kind}), which are too large to be exact. "
            "Read it again with dtype='Int64' or str, or with nx_rnce.read_graph."
        )
    # One missing id makes pandas turn a column of integers into floats.
    return ids._replace(distinct=pd.Index(floats.astype(np.int64))) if not (floats % 1).any() else ids


def _tidy_texts(ids: Ids, is_text: bool) -> Ids:
    written = pa.array(ids.distinct, pa.large_string())
    trimmed = pc.utf8_trim_whitespace(written)
    missing = np.asarray(pc.equal(trimmed, ""))
    if is_text:
        _warn_of_altered_ids(trimmed)
        others = np.flatnonzero(~np.asarray(pc.match_substring_regex(trimmed, f"^({PLAIN_INTEGER.pattern})$")))
        are_gaps = len(others) < 10 and all(NO_VALUE.fullmatch(trimmed[at].as_py()) for at in others)
        if are_gaps and len(trimmed) >= _MANY_INTEGERS:
            missing = np.isin(np.arange(len(trimmed)), others)
        if len(others) == missing.sum():
            cells = [None if gap else int(text) for text, gap in zip(trimmed.to_pylist(), missing, strict=True)]
            return _recoded(ids, pd.Series(cells, dtype=object))
    if missing.any() or (is_text and not trimmed.equals(written)):
        return _recoded(ids, pd.Series((trimmed if is_text else written).to_pylist(), dtype=object).mask(missing))
    return ids


def _recoded(ids: Ids, replacements: pd.Series) -> Ids:
    codes, distinct = pd.factorize(replacements)
    return Ids(np.append(codes, -1).astype(np.int32)[ids.codes], distinct.infer_objects())


def _warn_of_altered_ids(texts: pa.Array) -> None:
    """Warn of ids that another program has changed, so that they split or merge nodes."""
    if len(spoilt := texts.filter(pc.match_substring_regex(texts, _SPOILT))):
        warn(f"A spreadsheet or R may have put the id {spoilt[0].as_py()!r} in place of others. Save the ids as text.")


def in_one_set(first: pd.Index, second: pd.Index) -> tuple[list[Hashable], np.ndarray]:
    """The ids of both columns, and where those of the second stand among them."""
    if first.dtype != second.dtype:  # NumPy would meet int64 and uint64 in floats
        first, second = as_index(first.tolist()), as_index(second.tolist())
    codes, merged = pd.factorize(first.append(second))
    return as_list(merged), codes[len(first) :].astype(np.int32)


def warn_of_split_nodes(nodes: Sequence[Hashable], first: pd.Index, second: pd.Index) -> None:
    """Warn of ids that look the same and are not: 2 and "2", "2" and "2.0", or two ways to write an accent."""
    if all(own.dtype.kind in "iu" for own in (first, second)):
        return
    kinds, joined = {own.inferred_type for own in (first, second)}, "".join(map(str, nodes))
    has_decimals = any(re.fullmatch(r"\d+\.0", str(own[0])) for own in (first, second))
    seen: dict[str, Hashable] = {}
    for node in nodes if kinds == {"integer", "string"} or has_decimals or not joined.isascii() else ():
        spelling = unicodedata.normalize("NFC", str(node)).replace("\xa0", " ").removesuffix(".0")
        if (twin := seen.setdefault(spelling, node)) != node:
            warn(f"The ids {twin!a} and {node!a} look the same, but are two nodes. Write them alike, in one type.")
            return


def _short_texts(column: pd.Series) -> Ids | None:
    """The same for texts of up to eight bytes. As integers they hash twice as fast, since none has to be looked up."""
    if len(column) < _FEWEST_FOR_A_TABLE or column.dtype != pd.ArrowDtype(pa.string()):
        return None
    texts = column.array.__arrow_array__()
    if texts.null_count or pc.max(pc.binary_length(texts)).as_py() > 8:
        return None
    words = [pc.ascii_rpad(own, 8, "\0").cast(pa.binary(8)).view(pa.uint64()) for own in texts.chunks]
    coded = pa.chunked_array(words).dictionary_encode().combine_chunks()
    distinct = pc.ascii_rtrim(coded.dictionary.view(pa.binary(8)).cast(pa.binary()).cast(pa.string()), "\0")
    return Ids(np.asarray(coded.indices), pd.Index(pd.arrays.ArrowExtensionArray(distinct)))


def _close_integers(column: pd.Series) -> Ids | None:
    """What `pandas.factorize` gives, several times as fast, for a long column of integers that lie close together."""
    if len(column) < _FEWEST_FOR_A_TABLE or column.dtype not in (np.int32, np.int64):
        return None
    array = column.to_numpy()
    low, high = int(array.min()), int(array.max())
    if high - low >= min(2 * len(array), 2**31 - 1):
        return None
    code_of, distinct = np.full(high - low + 1, -1, np.int32), np.empty(high - low + 1, np.int64)
    codes = np.empty(len(array), np.int32)
    return Ids(codes, pd.Index(distinct[: _number(array, low, code_of, distinct, codes)]))


@compiled
def _number(array: np.ndarray, low: int, code_of: np.ndarray, distinct: np.ndarray, codes: np.ndarray) -> int:
    count = 0
    for i in range(len(array)):
        slot = np.uint64(array[i] - low)
        if code_of[slot] < 0:
            code_of[slot], distinct[count] = count, array[i]
            count += 1
        codes[i] = code_of[slot]
    return count
