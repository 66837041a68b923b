"""The tables of other libraries as those of pandas."""

from __future__ import annotations

from typing import Any

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.lazy import pd


def as_pandas(table: Any) -> Any:
    """A table of polars, Arrow or Dask as one of pandas. Anything else passes as it is."""
    if is_instance(table, "dask.dataframe", "DataFrame"):
        return table.compute()
    if is_instance(table, "polars", "LazyFrame"):
        table = table.collect()
    if is_instance(table, "polars", "DataFrame"):
        return pd.DataFrame({own.name: _from_polars(own) for own in table})
    if is_instance(table, "pyarrow", "Table") or is_instance(table, "pyarrow", "RecordBatch"):
        return table.to_pandas(integer_object_nulls=True)
    return table


def _from_polars(column: Any) -> pd.Series:
    if str(column.dtype) in ("Int128", "UInt128", "Object"):  # Arrow has no such types
        return pd.Series(column.to_list(), dtype=object)
    return column.to_arrow().to_pandas(integer_object_nulls=True)
