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
    return "'" * str(node).startswith(FORMULA_STARTS) + str(node)


def parquet_names(columns: Mapping[str, list[Hashable]]) -> pd.DataFrame:
    """Columns that name nodes, each as integers or else as text."""
    indexes = {name: pandas_index(values) for name, values in columns.items()}
    names = pd.DataFrame(
        {name: own if own.dtype.kind in "iu" else list(map(str, own)) for name, own in indexes.items()}
    )
    if "id" in columns:
        texts = {name for name, own in zip(columns["type"], columns["id"], strict=True) if type(own) is not int}
        names.attrs[INTEGER_TYPES] = sorted(map(str, set(columns["type"]) - texts))
    return names


def vector_table(names: pd.DataFrame, vectors: np.ndarray) -> pd.DataFrame:
    """The columns that name the nodes, then `0`, `1` and so on."""
    numbers = pd.DataFrame(vectors, columns=[str(column) for column in range(vectors.shape[1])])
    table = pd.concat([names.reset_index(drop=True), numbers], axis=1)
    table.attrs = names.attrs
    return table
