"""One-hot labels: a place for each label, with 1 where the node has it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.tensors import as_array
from nx_rnce.graph.index import NodeIndex
from nx_rnce.io.node_data.tables import id_column
from nx_rnce.io.node_data.values import NodeValues


def without_one_hot_table(given: Any, index: NodeIndex, option: str) -> Any:
    """A table or matrix as a Series or list with a cell for each row. Anything else stays as it is."""
    table = as_pandas(given)
    if isinstance(table, pd.DataFrame):
        if (column := id_column(table, index, None, option)) is not None:
            table = table.set_index(column)
        if table.shape[1] == 1:
            return table.iloc[:, 0]
        if (flags := as_flags(table)) is not None:
            return pd.Series(labels_of_flags(flags, table.columns.tolist()), table.index, object)
    elif getattr(given, "ndim", 1) == 2:
        matrix = given.toarray() if sp.issparse(given) else as_array(given)
        if matrix.shape[1] == 1:
            return matrix[:, 0]
        if (flags := as_flags(matrix)) is not None:
            return labels_of_flags(flags, range(matrix.shape[1]))
    return given


def without_one_hot_lists(values: NodeValues) -> NodeValues:
    """As tags, lists of equal length that hold only 0 and 1 would say nothing."""
    lists = list(values.by_row.values())
    if not values.has_lists or len(set(map(len, lists))) != 1 or len(lists[0]) < 2:
        return values
    if (flags := as_flags(pd.DataFrame(lists))) is None:
        return values
    cells = labels_of_flags(flags, range(flags.shape[1]))
    has_lists = isinstance(cells[0], list)
    by_row = {row: cell if has_lists else [cell] for row, cell in zip(values.by_row, cells, strict=True)}
    empty_rows = values.empty_rows + [row for row, labels in by_row.items() if not labels]
    return NodeValues(
        {row: labels for row, labels in by_row.items() if labels}, values.unknown, has_lists, empty_rows * has_lists
    )


def as_flags(table: Any) -> np.ndarray | None:
    """As floats, if it holds only 0, 1 and missing values."""
    table = pd.DataFrame(table)
    if not (table.isin([0, 1]) | table.isna()).all(axis=None):
        return None
    return table.astype("Float32").to_numpy(np.float32, na_value=np.nan)


def labels_of_flags(flags: np.ndarray, names: Sequence[Hashable]) -> list[Any]:
    """For each row: its label if none has more, and otherwise a list. A row of missing values has None."""
    is_unlabelled, counts = np.isnan(flags).all(axis=1), (flags == 1).sum(axis=1)
    lists = [[names[at] for at in np.flatnonzero(row == 1).tolist()] for row in flags]
    if counts.max(initial=0) > 1:
        return [None if lacks else labels for labels, lacks in zip(lists, is_unlabelled.tolist(), strict=True)]
    if zero_count := np.count_nonzero((counts == 0) & ~is_unlabelled):
        raise ValueError(
            f"{zero_count:,} rows of the one-hot labels have only zeros. If those nodes are unlabelled, drop the rows "
            "or fill them with NaN. If they are known to have none of the labels, add a column for that."
        )
    return [labels[0] if labels else None for labels in lists]
