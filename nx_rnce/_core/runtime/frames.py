"""The tables of other libraries as those of pandas."""

from __future__ import annotations

from typing import Any

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.lazy import pa, pd


def as_pandas(table: Any) -> Any:
    """A table of polars, Arrow or Dask as one of pandas. Anything else passes as it is."""
    if is_instance(table, "dask.dataframe", "DataFrame"):
        return table.compute()
    if is_instance(table, "polars", "LazyFrame"):
        table = table.collect()
    if is_instance(table, "polars", "DataFrame"):
        return pd.DataFrame({column.name: _from_polars(column) for column in table})
    if is_instance(table, "pyarrow", "Table") or is_instance(table, "pyarrow", "RecordBatch"):
        for position, field in enumerate(table.schema):
            if _has_unsigned_codes(field.type):
                table = table.set_column(position, field.name, _with_signed_codes(table.column(position)))
        return table.to_pandas(integer_object_nulls=True)
    return table


def _from_polars(column: Any) -> pd.Series:
    if str(column.dtype) in ("Int128", "UInt128", "Object"):  # Arrow has no such types
        return pd.Series(column.to_list(), dtype=object)
    array = column.to_arrow()
    if _has_unsigned_codes(array.type):
        array = _with_signed_codes(array)
    return array.to_pandas(integer_object_nulls=True)


def _has_unsigned_codes(arrow_type: pa.DataType) -> bool:
    """polars' Categorical and Enum do, and pyarrow before 23 cannot convert those to pandas."""
    return pa.types.is_dictionary(arrow_type) and pa.types.is_unsigned_integer(arrow_type.index_type)


def _with_signed_codes(array: Any) -> Any:
    return array.cast(pa.dictionary(pa.int32(), array.type.value_type, array.type.ordered))
