"""The pairs that the user knows, as rows of the two graphs."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.messages import some
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.io.cells.names import is_row_number, plain
from nx_rnce.io.files.node_tables import read_id_table
from nx_rnce.io.later_forms import is_path
from nx_rnce.io.pairs import read_pairs


def known_rows(known: Any, graphs: tuple[CSRGraph, CSRGraph]) -> np.ndarray:
    """A row for each distinct pair."""
    first, second = (
        NodeIndex.of(graph, f"{{option}}: the {which} graph has no node {{node!r}}. {{hint}}")
        for which, graph in zip(("first", "second"), graphs, strict=True)
    )
    if known is None or known is False:
        return np.empty((0, 2), np.int64)
    if known is True:
        return _equal_ids(first, second)
    firsts, seconds = _two_columns(read_id_table(Path(known), first, second) if is_path(known) else known)
    pairs = np.column_stack([first.required_rows(firsts, "known"), second.required_rows(seconds, "known")])
    pairs = np.unique(pairs, axis=0)
    for (index, other), rows in zip(((first, second), (second, first)), (pairs, pairs[:, ::-1]), strict=True):
        counts = np.bincount(rows[:, 0], minlength=1)
        if counts.max() > 1:
            partners = [other.keys[row] for row in rows[rows[:, 0] == counts.argmax(), 1].tolist()]
            raise ValueError(
                f"known pairs the {'first' if index is first else 'second'} graph's node "
                f"{index.keys[int(counts.argmax())]!r} with several: {some(partners)}. Give each one at most."
            )
    return pairs


def _equal_ids(first: NodeIndex, second: NodeIndex) -> np.ndarray:
    if first.types and second.types and (first.has_typed_keys or second.has_typed_keys):
        rows = NodeIndex(_typed_keys(first), first.types).distinct_rows(_typed_keys(second))
    else:
        rows = first.distinct_rows(second.keys)
    if (rows == UNKNOWN).all():
        raise ValueError(
            f"known=True pairs equal ids, and the graphs have none: one has {some(first.keys[:3])}, the other "
            f"{some(second.keys[:3])}. Pass a list of pairs, or leave known out."
        )
    return np.column_stack([rows, np.arange(len(rows))])[rows != UNKNOWN]


def _typed_keys(index: NodeIndex) -> list[tuple[Hashable, Hashable]]:
    return [
        (index.type_names[code], node) for code, node in zip(index.type_codes.tolist(), index.bare_ids, strict=True)
    ]


def _two_columns(known: Any) -> tuple[Any, Any]:
    known = as_pandas(known)
    if isinstance(known, Mapping | pd.Series):
        known = list(known.items())
    if not isinstance(known, pd.DataFrame):
        return read_pairs(known, None)[:2]
    by_name = {plain(name): column for name, column in known.items()}
    if {"first", "second"} <= by_name.keys():  # as in a result
        return by_name["first"], by_name["second"]
    if known.shape[1] == 3 and is_row_number(known.columns[0]):
        known = known.iloc[:, 1:]
    if known.shape[1] != 2:
        raise ValueError(f"known has the columns {some(list(known.columns))}. Pass two, or call them first and second.")
    return known.iloc[:, 0], known.iloc[:, 1]
