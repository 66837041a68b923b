"""Delimited files of nodes, with their labels or their features and types."""

from collections.abc import Hashable, Mapping
from pathlib import Path

import pandas as pd

from nx_rnce.inputs.columns import plain
from nx_rnce.inputs.files.delimited import Delimited
from nx_rnce.inputs.files.sniffing import COMMENTS, NO_VALUE
from nx_rnce.inputs.files.text import read_text
from nx_rnce.inputs.node_ids import ID_NAMES
from nx_rnce.runtime.messages import warn


def read_labels(path: Path, by_text: Mapping[str, Hashable], encoding: str | None = None) -> pd.Series:
    """The second column, indexed by the nodes that the first names. A node may have several lines."""
    table = Delimited(path, read_text(path.expanduser(), encoding), None, None, COMMENTS, known=by_text)
    frame = table.read([0])
    if frame.iloc[:, 2:].notna().any(axis=None):
        raise ValueError(
            f"{path} has {frame.shape[1]} columns. Keep two, a node and a label, with a line for each label."
        )
    frame = frame.dropna(subset=1)
    measured = frame[1].dtype.kind == "f" and (frame[1] % 1).any()
    labels = frame[1].tolist() if measured else [str(label).strip() for label in frame[1]]
    if not measured and (doubtful := next(filter(NO_VALUE.fullmatch, labels), None)):
        warn(f"{doubtful!r} in {path} counts as a label. Leave the cell empty where a node has none.")
    index = pd.Index([by_text.get(str(name), name) for name in frame[0]], object, tupleize_cols=False)
    return pd.Series(labels, index, name=table.names[1] if table.has_header else None)


def read_node_table(path: Path, encoding: str | None = None) -> pd.DataFrame:
    """A table with a header, indexed by its ids."""
    table = Delimited(path, read_text(path.expanduser(), encoding), None, True, COMMENTS)
    ids = id_column(table.names)
    frame = table.read([ids]).set_axis(table.names, axis=1)
    others = with_numbers(frame.iloc[:, [at for at in range(frame.shape[1]) if at != ids]], table.sep == ";")
    return others.set_axis(pd.Index(frame.iloc[:, ids].tolist(), object, name=table.names[ids]))


def id_column(names: list[Hashable]) -> int:
    """The column called id, node or node_id, or else the first."""
    return next((at for at, name in enumerate(names) if plain(name) in ID_NAMES), 0)


def with_numbers(table: pd.DataFrame, commas_are_decimal: bool = False) -> pd.DataFrame:
    """Columns of text as numbers, where every cell is a number or a word for a missing one."""

    def converted(column: pd.Series) -> pd.Series:
        if pd.api.types.infer_dtype(column) != "string":
            return column
        text = column.str.strip()
        cells = text.mask(text.str.fullmatch(NO_VALUE.pattern, flags=NO_VALUE.flags, na=False) | (text == ""))
        numbers = pd.to_numeric(cells.str.replace(",", ".") if commas_are_decimal else cells, errors="coerce")
        return numbers if numbers.notna().equals(cells.notna()) and numbers.notna().any() else text

    return pd.concat([converted(own) for _, own in table.items()], axis=1) if table.shape[1] else table
