"""Delimited files of nodes, with their labels or their features and types."""

import contextlib
from collections.abc import Container, Hashable, Mapping
from pathlib import Path

import pandas as pd

from nx_rnce._core.runtime.messages import warn
from nx_rnce.io.cells import values
from nx_rnce.io.cells.ids import as_index, column_ids
from nx_rnce.io.cells.names import is_id
from nx_rnce.io.files.delimited import Delimited
from nx_rnce.io.files.sniffing import COMMENTS
from nx_rnce.io.files.text import read_text
from nx_rnce.io.rows import Rows


def read_labels(path: Path, by_text: Mapping[str, Hashable], encoding: str | None = None) -> pd.Series:
    """The second column, indexed by the nodes that the first names. A node may have several lines."""
    rows = Delimited(path, read_text(path.expanduser(), encoding), None, None, COMMENTS, known=by_text).rows()
    if rows.frame.iloc[:, 2:].notna().any(axis=None):
        raise ValueError(
            f"{path} has {len(rows.names)} columns. Keep two, a node and a label, with a line for each label."
        )
    given, numbers = rows.column(1).notna().to_numpy(), _typed(rows, 1)
    is_measured = numbers.dtype.kind == "f" and (numbers % 1).any()
    labels = numbers[given].tolist() if is_measured else [str(label).strip() for label in rows.column(1)[given]]
    if not is_measured and (doubtful := next(filter(values.NO_VALUE.fullmatch, labels), None)):
        warn(f"{doubtful!r} in {path} counts as a label. Leave the cell empty where a node has none.")
    names = [str(name).strip() for name in rows.column(0)[given]]
    return pd.Series(
        labels, as_index([by_text.get(name, name) for name in names]), name=rows.names[1] if rows.has_header else None
    )


def read_node_table(path: Path, ids: Container[str], encoding: str | None = None) -> pd.DataFrame:
    """Its first row is the header, unless it begins with one of the `ids`. Ids stay as written."""
    data = read_text(path.expanduser(), encoding)
    rows = Delimited(path, data, None, True, COMMENTS).rows()
    if str(rows.names[0]).strip() in ids and not (is_id(rows.names[0]) or str(rows.names[0]).isalpha()):
        rows = Delimited(path, data, None, None, COMMENTS, known=ids).rows()
    return pd.concat([_typed(rows, at) for at in range(len(rows.names))], axis=1).set_axis(rows.names, axis=1)


def _typed(rows: Rows, position: int) -> pd.Series:
    column = rows.column(position)
    if column.dtype.kind == "i":
        return column
    codes, distinct = column_ids(column, is_text=True)
    cells = pd.Series(as_index([*distinct, None])[codes], dtype=object)
    texts = [str(text) for text in distinct if not values.NO_VALUE.fullmatch(str(text))]
    # A leading zero marks a code, such as a postcode.
    are_codes = position == 0 or is_id(column.name) or any(text[0] == "0" and text[1:2].isdecimal() for text in texts)
    if texts and not are_codes and all(map(values.is_number, texts)):
        # It is refused, by name, only if it is used. But then nothing tells of decimal commas any more.
        with contextlib.suppress(*[ValueError] * (not rows.decimal_comma)):
            return pd.Series(values.numbers(cells, rows.name_row, "value", rows.decimal_comma))
    return cells
