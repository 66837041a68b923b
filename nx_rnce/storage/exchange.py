"""Formats for other tools: CSV, Parquet and word2vec's. They keep the nodes and their vectors only."""

import csv
import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce.inputs.files.formats import reading_as
from nx_rnce.inputs.files.graphs import read_parquet
from nx_rnce.inputs.files.ids import typed_ids
from nx_rnce.inputs.files.sniffing import guess_separator
from nx_rnce.runtime.extras import import_extra
from nx_rnce.storage.word2vec_text import parse_word2vec
from nx_rnce.vectors.node_vectors import NodeVectors, node_index, node_vectors
from nx_rnce.vectors.tables import FORMULA_STARTS, vector_table
from nx_rnce.vectors.word2vec import as_texts


def write_csv(kv: NodeVectors, path: Path) -> None:
    _require_finite(kv)
    keys = [
        "'" + text if text.startswith(FORMULA_STARTS) and not isinstance(node, int | float) else text
        for node, text in zip(kv, as_texts(kv), strict=True)
    ]
    if cut := [key for key in keys if "\0" in key]:
        raise ValueError(f"CSV cannot hold the node {cut[0]!r}, as readers stop at its NUL. Save as .npz.")
    # Quotes keep a name with a semicolon in one cell where that is the separator.
    vector_table(keys, kv.vectors).to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC, float_format=_Shortest)


class _Shortest(float):
    """A number to the CSV writer, with the nine digits that a float32 needs."""

    def __repr__(self) -> str:
        return f"{self:.9g}"


def read_csv(path: Path) -> NodeVectors:
    with reading_as(path, "UTF-8 CSV"):
        _require_line_end(path)
        with path.open(encoding="utf-8-sig") as file:
            sep = guess_separator([file.readline()]) or ","
        decimal = "," if sep == ";" else "."
        table = pd.read_csv(path, sep=sep, decimal=decimal, dtype={0: str}, keep_default_na=False, index_col=False)
    table = table[(table != "").any(axis=1)]
    names = [
        text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text for text in table.iloc[:, 0]
    ]
    return _from_table(path, typed_ids(names), table)


def write_parquet(kv: NodeVectors, path: Path) -> None:
    import_extra("pyarrow", "parquet", "Parquet")
    _require_finite(kv)
    keys = node_index(kv.index_to_key)
    vector_table(keys if keys.dtype.kind in "iu" else as_texts(kv), kv.vectors).to_parquet(path, index=False)


def read_parquet_vectors(path: Path) -> NodeVectors:
    table = read_parquet(path)
    if table.index.name == "node" and "node" not in table:  # as `to_dataframe` has it
        table = table.reset_index()
    return _from_table(path, [_as_key(cell) for cell in table.iloc[:, 0].tolist()] if table.size else [], table)


def _as_key(cell: Any) -> Hashable:
    """Parquet gives a tuple back as an array."""
    return tuple(map(_as_key, cell.tolist())) if isinstance(cell, np.ndarray) else cell


def _from_table(path: Path, keys: list[Hashable], table: pd.DataFrame) -> NodeVectors:
    expected = ["node", *map(str, range(table.shape[1] - 1))]
    if table.shape[1] < 2 or [str(name).lower() for name in table.columns] != expected:
        raise ValueError(f"{path} holds no vectors: its first row should name the columns node, 0, 1 and so on.")
    numbers = table.iloc[:, 1:].apply(pd.to_numeric, errors="coerce")
    return _checked(path, keys, np.ascontiguousarray(numbers.to_numpy(np.float32)).copy())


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
