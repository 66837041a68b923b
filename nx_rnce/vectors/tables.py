"""Vectors as a table for other tools."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from nx_rnce.graph.index import pandas_index

# In a Parquet file's metadata. A column has one kind, so numbered users beside named items are written as text.
INTEGER_TYPES = "types_with_integer_ids"
# A spreadsheet takes a cell that begins so for a formula, and one after an apostrophe for text.
FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r", "'"


def as_cell(node: Hashable) -> Hashable:
    """A number as it is, and anything else as text that a spreadsheet will not run."""
    if isinstance(node, int | float):
        return node
    text = str(node)
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def parquet_names(columns: Mapping[str, list[Hashable]]) -> pd.DataFrame:
    """Columns that name nodes, each as integers or else as text."""
    names = pd.DataFrame({name: _integers_or_texts(values) for name, values in columns.items()})
    if "id" in columns:
        nodes = zip(columns["type"], columns["id"], strict=True)
        types_with_texts = {node_type for node_type, node_id in nodes if type(node_id) is not int}
        names.attrs[INTEGER_TYPES] = sorted(map(str, set(columns["type"]) - types_with_texts))
    return names


def _integers_or_texts(values: list[Hashable]) -> pd.Index | list[str]:
    index = pandas_index(values)
    return index if index.dtype.kind in "iu" else list(map(str, index))


def vector_table(names: pd.DataFrame, vectors: np.ndarray) -> pd.DataFrame:
    """The columns that name the nodes, then `0`, `1` and so on."""
    numbers = pd.DataFrame(vectors, columns=[str(column) for column in range(vectors.shape[1])])
    table = pd.concat([names.reset_index(drop=True), numbers], axis=1)
    table.attrs = names.attrs
    return table
