"""Delimited files of nodes, with their labels or their features and types."""

import contextlib
import re
from collections.abc import Container, Hashable
from pathlib import Path
from typing import Any

import pandas as pd

from nx_rnce.graph.index import NodeIndex, node_text, respelt
from nx_rnce.io.cells import values
from nx_rnce.io.cells.ids import as_index, column_ids
from nx_rnce.io.cells.names import is_id
from nx_rnce.io.files.delimited import Delimited
from nx_rnce.io.files.sniffing import COMMENTS
from nx_rnce.io.files.text import read_text
from nx_rnce.io.rows import Rows

_SEPARATORS = re.compile(r"[,;|\s]")


def read_labels(path: Path, index: NodeIndex, encoding: str | None = None) -> pd.Series | set[Hashable]:
    """A file's second column, by the nodes in its first; or from a file of one column, the members of a group.

    A node may have several lines, or tags such as `Action|Comedy`.
    """
    text, key_of = read_text(path.expanduser(), encoding), keys_by_text(index)
    known = key_of.keys() | map(str, index.bare_ids)
    lines = [line.strip() for line in text.splitlines()]
    lines = [line.strip('"') for line in lines if line in known or (line and line[0] not in COMMENTS)]
    if 2 * sum(line in known or not _SEPARATORS.search(line) for line in lines) > len(lines):
        has_header = lines[0] not in known and not lines[0].isdecimal() and len(lines) > 1
        return {key_of.get(line, line) for line in lines[has_header:]}
    rows = Delimited(path, text, None, None, COMMENTS, known=known).rows()
    if rows.frame.iloc[:, 2:].notna().any(axis=None):
        raise ValueError(
            f"{path} has {len(rows.names)} columns. Keep two, a node and a label, with a line for each label."
        )
    is_labelled, numbers = rows.column(1).notna().to_numpy(), _typed(rows, 1)
    if numbers.dtype.kind == "f" and (numbers % 1).any():
        labels = numbers[is_labelled].tolist()
    else:
        labels = [_label(str(cell)) for cell in rows.column(1)[is_labelled]]
    ids = [str(cell).strip() for cell in rows.column(0)[is_labelled]]
    # The first column's name may tell whose bare ids it holds.
    id_name, label_name = rows.names[:2] if rows.has_header else (None, None)
    return pd.Series(labels, as_index([key_of.get(text, text) for text in ids]).rename(id_name), name=label_name)


def keys_by_text(index: NodeIndex) -> dict[str, Hashable]:
    """Each key under the text that it is typed as. Where 1 and "1" are both nodes, the text means the string."""
    return {node_text(key): key for key in sorted(index.keys, key=lambda key: isinstance(key, str))}


def _label(text: str) -> Any:
    """A whole number as one, and tags as a list."""
    return [_label(tag) for tag in text.split("|")] if "|" in text else respelt(text.strip())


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
