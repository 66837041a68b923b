"""Formats for other tools: CSV, Parquet and word2vec's. They keep the nodes, their types and their vectors only."""

import csv
import os
import warnings
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce.graph.csr import NodeTypes
from nx_rnce.io.cells.ids import typed_ids
from nx_rnce.io.files.formats import reading_as
from nx_rnce.io.files.graphs import read_parquet
from nx_rnce.io.files.sniffing import guess_separator
from nx_rnce.io.vector_files.word2vec_text import parse_word2vec
from nx_rnce.vectors.node_vectors import NodeVectors, node_vectors, set_types, types_of
from nx_rnce.vectors.tables import FORMULA_STARTS, INTEGER_TYPES, as_cell, parquet_names, vector_table
from nx_rnce.vectors.word2vec import as_texts


def write_csv(kv: NodeVectors, path: Path) -> None:
    _require_finite(kv)
    columns = {name: [str(as_cell(value)) for value in values] for name, values in _name_columns(kv).items()}
    if with_nul := [text for texts in columns.values() for text in texts if "\0" in text]:
        raise ValueError(f"CSV cannot hold the node {with_nul[0]!r}, as readers stop at its NUL. Save as .npz.")
    table = vector_table(pd.DataFrame(columns), kv.vectors)
    # Quotes keep a name with a semicolon in one cell where that is the separator.
    table.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC, float_format=_NineDigits)


def _name_columns(kv: NodeVectors) -> dict[str, list[Any]]:
    """The columns before the numbers: `node`; with types, `type` and `node`; for typed keys, `type` and `id`."""
    as_texts(kv)  # refuses nodes that are written alike
    if (types := types_of(kv)) is None:
        return {"node": kv.index_to_key}
    names = ["" if code < 0 else types.names[code] for code in types.codes.tolist()]
    if all(type(node) is tuple and len(node) == 2 and node[0] == name for node, name in zip(kv, names, strict=True)):
        # 5 and "5" of one type would be written alike too.
        as_texts(kv, lambda node: repr(tuple(map(str, node))))  # type: ignore[call-overload]
        return {"type": names, "id": [node[1] for node in kv]}  # type: ignore[index]
    return {"type": names, "node": kv.index_to_key}


class _NineDigits(float):
    """A float that prints the nine digits that a float32 needs. A formatted text would be put in quotes."""

    def __repr__(self) -> str:
        return f"{self:.9g}"


def read_csv(path: Path) -> NodeVectors:
    with reading_as(path, "UTF-8 CSV"):
        _require_line_end(path)
        with path.open(encoding="utf-8-sig") as file:
            header = file.readline()
        sep = guess_separator([header]) or ","
        name_count = 2 if header.lstrip('"').lower().startswith("type") else 1
        dtypes = dict.fromkeys(range(name_count), str)
        decimal = "," if sep == ";" else "."
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # rows longer than the header would be cut
            table = pd.read_csv(path, sep=sep, decimal=decimal, dtype=dtypes, keep_default_na=False, index_col=False)
    table = table[(table != "").any(axis=1)]
    name_columns = [list(map(_without_formula_guard, column)) for _, column in table.iloc[:, :name_count].items()]
    return _vectors_from_table(path, name_columns, table, integer_types=None)


def _without_formula_guard(text: str) -> str:
    """Remove the apostrophe by which `as_cell` keeps a spreadsheet from running a name as a formula."""
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def write_parquet(kv: NodeVectors, path: Path) -> None:
    _require_finite(kv)
    vector_table(parquet_names(_name_columns(kv)), kv.vectors).to_parquet(path, index=False)


def read_parquet_vectors(path: Path) -> NodeVectors:
    table = read_parquet(path)
    if table.index.name == "node" and "node" not in table:  # as `to_dataframe` has it
        table = table.reset_index()
    name_count = 2 if list(table.columns[:1]) == ["type"] else 1
    name_columns = [list(map(_as_key, column.tolist())) for _, column in table.iloc[:, :name_count].items()]
    return _vectors_from_table(path, name_columns, table, table.attrs.get(INTEGER_TYPES, []))


def _as_key(cell: Any) -> Hashable:
    """Parquet gives a tuple back as an array."""
    return tuple(map(_as_key, cell.tolist())) if isinstance(cell, np.ndarray) else cell


def _vectors_from_table(
    path: Path, name_columns: list[list[Any]], table: pd.DataFrame, integer_types: list[str] | None
) -> NodeVectors:
    """`name_columns` are the table's columns before the numbers, as `_name_columns` makes them.

    `integer_types` are the node types whose ids were ints. If that is not known, ids that look like ints become ints.
    """
    header = [str(name).lower() for name in table.columns]
    leading, dimensions = header[: len(name_columns)], header[len(name_columns) :]
    has_dimensions = bool(dimensions) and dimensions == [str(number) for number in range(len(dimensions))]
    if leading not in (["node"], ["type", "node"], ["type", "id"]) or not has_dimensions:
        raise ValueError(f"{path} holds no vectors: its first row should name the columns node, 0, 1 and so on.")
    numbers = table.iloc[:, len(leading) :].apply(pd.to_numeric, errors="coerce")
    vectors = np.array(numbers.to_numpy(np.float32), order="C")
    keys = name_columns[-1]
    if leading[-1] == "node" and integer_types is None:
        keys = typed_ids(keys)
    if leading == ["node"]:
        return _checked_vectors(path, keys, vectors)

    codes, written = pd.factorize(np.fromiter((None if name == "" else name for name in name_columns[0]), object))
    type_names = typed_ids(written.tolist()) if integer_types is None else written.tolist()
    types = NodeTypes(codes.astype(np.int32), tuple(type_names))
    if leading[-1] == "id":
        keys = _typed_keys(path, keys, types, integer_types)
    return set_types(_checked_vectors(path, keys, vectors), types)


def _typed_keys(path: Path, ids: list[Any], types: NodeTypes, integer_types: list[str] | None) -> list[Hashable]:
    """Keys like ("user", 5)."""
    if types.codes.min(initial=0) < 0:
        raise ValueError(f"In {path}, the id {ids[types.codes.argmin()]!r} has no type. Fill it in.")
    bare_ids = np.fromiter(ids, object)
    for code, name in enumerate(types.names):
        if integer_types is None or str(name) in integer_types:
            is_of_type = types.codes == code
            bare_ids[is_of_type] = typed_ids(list(map(str, bare_ids[is_of_type])))
    return [(types.names[code], node) for code, node in zip(types.codes.tolist(), bare_ids.tolist(), strict=True)]


def write_text(kv: NodeVectors, path: Path) -> None:
    _require_finite(kv)
    kv.save_word2vec_format(path)


def read_text(path: Path) -> NodeVectors:
    with reading_as(path, "word2vec text"):
        _require_line_end(path)
        words, vectors = parse_word2vec(path)
    return _checked_vectors(path, typed_ids(words), vectors)


def _require_finite(kv: NodeVectors) -> None:
    """In these formats, a NaN cannot be told from a damaged cell."""
    with np.errstate(over="ignore"):
        is_finite = np.isfinite(kv.vectors.astype(np.float32, copy=False)).all(axis=1)
    if not is_finite.all():
        node = kv.index_to_key[is_finite.argmin()]
        raise ValueError(
            f"The vector of {node!r} is not finite, so the file could not be loaded again. Correct it, or save as .npz."
        )


def _require_line_end(path: Path) -> None:
    """Refuse a file whose last line has no end. If it was cut inside its last number, it would still parse."""
    if not path.stat().st_size:
        raise ValueError("it is empty")
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        if file.read() not in b"\r\n":
            raise ValueError("its last line has no end, so it may be cut short. If it is whole, add a line break")


def _checked_vectors(path: Path, keys: list[Hashable], vectors: np.ndarray) -> NodeVectors:
    kv = node_vectors(keys, vectors)
    if len(kv.key_to_index) < len(keys):
        repeated = next(key for row, key in enumerate(keys) if kv.key_to_index[key] != row)
        raise ValueError(f"{path} has two rows for the node {repeated!r}. Remove one.")
    is_finite = np.isfinite(vectors).all(axis=1)
    if not is_finite.all():
        node = keys[is_finite.argmin()]
        raise ValueError(f"In {path}, the row of {node!r} is cut short or holds what is not a number.")
    return kv
