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
    names = {name: list(map(_csv_text, values)) for name, values in _name_columns(kv).items()}
    if cut := [text for texts in names.values() for text in texts if "\0" in text]:
        raise ValueError(f"CSV cannot hold the node {cut[0]!r}, as readers stop at its NUL. Save as .npz.")
    # Quotes keep a name with a semicolon in one cell where that is the separator.
    vector_table(pd.DataFrame(names), kv.vectors).to_csv(
        path, index=False, quoting=csv.QUOTE_NONNUMERIC, float_format=_Shortest
    )


def _name_columns(kv: NodeVectors) -> dict[str, list[Any]]:
    """`node`; with types, `type` and `node`; and for keys like ("user", 5), `type` and `id`."""
    as_texts(kv)  # refuses nodes that are written alike
    if (types := types_of(kv)) is None:
        return {"node": kv.index_to_key}
    names = [(*types.names, "")[code] for code in types.codes.tolist()]
    if all(type(node) is tuple and len(node) == 2 and node[0] == name for node, name in zip(kv, names, strict=True)):
        ids = [node[1] for node in kv]  # type: ignore[index]
        as_texts(kv, lambda node: repr(tuple(map(str, node))))  # type: ignore[call-overload]
        return {"type": names, "id": ids}
    return {"type": names, "node": kv.index_to_key}


def _csv_text(value: Hashable) -> str:
    return str(as_cell(value))


class _Shortest(float):
    """A number to the CSV writer, with the nine digits that a float32 needs."""

    def __repr__(self) -> str:
        return f"{self:.9g}"


def read_csv(path: Path) -> NodeVectors:
    with reading_as(path, "UTF-8 CSV"):
        _require_line_end(path)
        with path.open(encoding="utf-8-sig") as file:
            header = file.readline()
        sep = guess_separator([header]) or ","
        kinds = dict.fromkeys(range(2 if header.lstrip('"').lower().startswith("type") else 1), str)
        decimal = "," if sep == ";" else "."
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # rows longer than the header would be cut
            table = pd.read_csv(path, sep=sep, decimal=decimal, dtype=kinds, keep_default_na=False, index_col=False)
    table = table[(table != "").any(axis=1)]
    names = [[_from_cell(text) for text in table.iloc[:, at]] for at in range(min(len(kinds), table.shape[1]))]
    return _from_table(path, names, table, integer_types=None)


def _from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def write_parquet(kv: NodeVectors, path: Path) -> None:
    _require_finite(kv)
    vector_table(parquet_names(_name_columns(kv)), kv.vectors).to_parquet(path, index=False)


def read_parquet_vectors(path: Path) -> NodeVectors:
    table = read_parquet(path)
    if table.index.name == "node" and "node" not in table:  # as `to_dataframe` has it
        table = table.reset_index()
    count = 2 if list(table.columns[:1]) == ["type"] else 1
    names = [[_as_key(cell) for cell in own.tolist()] for _, own in table.iloc[:, :count].items()]
    return _from_table(path, names, table, table.attrs.get(INTEGER_TYPES, []))


def _as_key(cell: Any) -> Hashable:
    """Parquet gives a tuple back as an array."""
    return tuple(map(_as_key, cell.tolist())) if isinstance(cell, np.ndarray) else cell


def _from_table(
    path: Path, names: list[list[Any]], table: pd.DataFrame, integer_types: list[str] | None
) -> NodeVectors:
    """`names` holds the columns before the numbers. Without `integer_types`, text that can be an integer is one."""
    header = [str(name).lower() for name in table.columns]
    leading, numbered = header[: len(names)], header[len(names) :]
    if leading not in (["node"], ["type", "node"], ["type", "id"]) or numbered != list(
        map(str, range(len(numbered) or 1))
    ):
        raise ValueError(f"{path} holds no vectors: its first row should name the columns node, 0, 1 and so on.")
    numbers = table.iloc[:, len(names) :].apply(pd.to_numeric, errors="coerce")
    vectors, keys = np.ascontiguousarray(numbers.to_numpy(np.float32)).copy(), names[-1]
    if leading[-1] == "node" and integer_types is None:
        keys = typed_ids(keys)
    if len(names) == 1:
        return _checked(path, keys, vectors)
    codes, written = pd.factorize(np.fromiter((None if name == "" else name for name in names[0]), object))
    kinds = typed_ids(written.tolist()) if integer_types is None else written.tolist()
    if leading[-1] == "id":
        if codes.min(initial=0) < 0:
            raise ValueError(f"In {path}, the id {keys[codes.argmin()]!r} has no type. Fill it in.")
        ids = np.fromiter(keys, object)
        for code, name in enumerate(written):
            if integer_types is None or str(name) in integer_types:
                ids[codes == code] = typed_ids(list(map(str, ids[codes == code])))
        keys = [(kinds[code], own) for code, own in zip(codes.tolist(), ids.tolist(), strict=True)]
    return set_types(_checked(path, keys, vectors), NodeTypes(codes.astype(np.int32), tuple(kinds)))


def write_text(kv: NodeVectors, path: Path) -> None:
    _require_finite(kv)
    kv.save_word2vec_format(path)


def read_text(path: Path) -> NodeVectors:
    with reading_as(path, "word2vec text"):
        _require_line_end(path)
        words, vectors = parse_word2vec(path)
    return _checked(path, typed_ids(words), vectors)


def _require_finite(kv: NodeVectors) -> None:
    """In these formats, a NaN cannot be told from a damaged cell."""
    with np.errstate(over="ignore"):
        whole = np.isfinite(kv.vectors.astype(np.float32, copy=False)).all(axis=1)
    if not whole.all():
        raise ValueError(
            f"The vector of {kv.index_to_key[whole.argmin()]!r} is not finite, so the file could not be loaded again. "
            "Correct it, or save as .npz."
        )


def _require_line_end(path: Path) -> None:
    """Cut inside its last number, a file would still parse."""
    if not path.stat().st_size:
        raise ValueError("it is empty")
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        if file.read() not in b"\r\n":
            raise ValueError("its last line has no end, so it may be cut short. If it is whole, add a line break")


def _checked(path: Path, keys: list[Hashable], vectors: np.ndarray) -> NodeVectors:
    kv = node_vectors(keys, vectors)
    if len(kv.key_to_index) < len(keys):
        repeated = next(key for row, key in enumerate(keys) if kv.key_to_index[key] != row)
        raise ValueError(f"{path} has two rows for the node {repeated!r}. Remove one.")
    if not (whole := np.isfinite(vectors).all(axis=1)).all():
        raise ValueError(f"In {path}, the row of {keys[whole.argmin()]!r} is cut short or holds what is not a number.")
    return kv
