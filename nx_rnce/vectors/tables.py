"""Vectors as a table for other tools."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

# A spreadsheet takes a cell that begins so for a formula, and one after an apostrophe for text.
FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r", "'"


def as_cell(node: Hashable) -> Hashable:
    """A number as it is, and anything else as text that a spreadsheet will not run."""
    if isinstance(node, int | float):
        return node
    return "'" * str(node).startswith(FORMULA_STARTS) + str(node)


def vector_table(keys: Sequence[Hashable] | np.ndarray, vectors: np.ndarray) -> pd.DataFrame:
    """The column `node`, then `0`, `1` and so on."""
    table = pd.DataFrame(vectors, columns=[str(column) for column in range(vectors.shape[1])])
    table.insert(0, "node", keys)
    return table
