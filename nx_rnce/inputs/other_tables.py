"""Tables of polars and Arrow, and lists and arrays of pairs, as pandas tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce.runtime.extras import is_instance


def as_pandas(table: Any) -> Any:
    """Anything but a table of polars or Arrow passes as it is."""
    if is_instance(table, "polars", "LazyFrame"):
        table = table.collect()
    if is_instance(table, "polars", "DataFrame"):
        return pd.DataFrame({own.name: _from_polars(own) for own in table})  # its own to_pandas needs pyarrow
    if is_instance(table, "pyarrow", "Table") or is_instance(table, "pyarrow", "RecordBatch"):
        return table.to_pandas(integer_object_nulls=True)
    return table


def _from_polars(column: Any) -> Any:
    # Where there are nulls, NumPy would turn integers into floats. Vectors and records would become matrices.
    if column.null_count() or column.dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object)
    return column.to_numpy()


def are_pairs(G: Any) -> bool:
    """A square array is an adjacency matrix, as it always was."""
    if isinstance(G, np.ndarray):
        return G.ndim == 2 and G.shape[1] == 2 != G.shape[0]
    return isinstance(G, list | tuple) and len(G) > 0 and all(isinstance(edge, Sequence | np.ndarray) for edge in G)


def pairs_table(pairs: Any) -> pd.DataFrame:
    """Each pair may have a weight after it."""
    if isinstance(pairs, np.ndarray):
        if pairs.dtype.kind == "f" and (pairs % 1 != 0).any():
            raise ValueError(
                "An array of pairs must hold ids, and this has fractions. An adjacency matrix must be square."
            )
        if pairs.dtype.kind == "f" and float(np.abs(pairs).max(initial=0)) >= 2 ** (np.finfo(pairs.dtype).nmant + 1):
            raise ValueError(
                f"The array holds ids as floats ({pairs.dtype}), which are too large to be exact. "
                "Make it again as integers."
            )
        return pd.DataFrame(pairs.astype(np.int64) if pairs.dtype.kind == "f" else pairs, columns=["source", "target"])
    width = len(pairs[0])
    for edge in pairs:
        if isinstance(edge, str | bytes) or len(edge) != width or width not in (2, 3):
            raise ValueError(f"{edge!r:.60} is no edge. Pass a list of (u, v), or a list of (u, v, weight).")
    if width == len(pairs) and not isinstance(pairs[0], tuple):
        raise ValueError("This square list of lists could hold edges or a matrix. Pass tuples, or a NumPy array.")
    columns = (pd.Series(own, dtype=object) for own in zip(*pairs, strict=True))
    typed = (own.infer_objects() if len(set(map(type, own))) == 1 else own for own in columns)
    return pd.DataFrame(dict(zip(("source", "target", "weight"), typed, strict=False)))
