"""Number a column's values in the order in which they first appear."""

import numpy as np
import pandas as pd

from nx_rnce.runtime.jit import compiled

# Below this, hashing takes less time than loading the compiled loop.
_FEWEST_FOR_A_TABLE = 1 << 20


def number_close_integers(*columns: pd.Series) -> tuple[list[np.ndarray], pd.Index] | None:
    """What `pandas.factorize` gives for the columns end to end, by a table that is several times as fast as hashing.

    None unless the columns are long, and hold the same categories or integers that lie close enough together.
    """
    kind = columns[0].dtype
    if len(columns[0]) >= _FEWEST_FOR_A_TABLE and isinstance(kind, pd.CategoricalDtype):
        # Floats are left to the check that they are exact.
        if kind.categories.dtype.kind == "f" or not all(
            column.dtype is kind and not column.hasnans for column in columns
        ):
            return None
        numbered = number_close_integers(*(column.cat.codes.astype(np.int32) for column in columns))
        return numbered and (numbered[0], kind.categories[numbered[1]])
    if len(columns[0]) < _FEWEST_FOR_A_TABLE or any(column.dtype not in (np.int32, np.int64) for column in columns):
        return None
    arrays = [column.to_numpy() for column in columns]
    low, high = min(int(array.min()) for array in arrays), max(int(array.max()) for array in arrays)
    if high - low >= min(2 * len(columns[0]), 2**31 - 1):
        return None
    code_of, values = np.full(high - low + 1, -1, np.int32), np.empty(high - low + 1, np.int64)
    codes, count = [np.empty(len(array), np.int32) for array in arrays], 0
    for array, own in zip(arrays, codes, strict=True):
        count = _number(array, low, code_of, values, count, own)
    return codes, pd.Index(values[:count])


@compiled
def _number(array: np.ndarray, low: int, code_of: np.ndarray, values: np.ndarray, count: int, codes: np.ndarray) -> int:
    for i in range(len(array)):
        slot = np.uint64(array[i] - low)
        if code_of[slot] < 0:
            code_of[slot], values[count] = count, array[i]
            count += 1
        codes[i] = code_of[slot]
    return count
