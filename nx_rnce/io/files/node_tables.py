"""Delimited files of nodes, with their labels or their features and types."""

import re
from collections.abc import Container, Hashable
from pathlib import Path
from typing import Any

import pandas as pd

from nx_rnce.graph.index import NodeIndex, node_text, respelt
from nx_rnce.io.cells import values
from nx_rnce.io.cells.ids import as_index, column_ids
from nx_rnce.io.cells.names import is_id
from nx_rnce.io.cells.spellings import warn_of_spoilt_ids
from nx_rnce.io.files.delimited import DelimitedText
from nx_rnce.io.files.headers import HeaderHints
from nx_rnce.io.files.sniffing import COMMENTS, cells_of_any_length
from nx_rnce.io.files.text import read_text
from nx_rnce.io.rows import TableRows

_ANY_SEPARATOR = re.compile(r"[,;|\s]")


@cells_of_any_length()
def read_labels(path: Path, index: NodeIndex, encoding: str | None = None) -> pd.Series | set[Hashable]:
    """A file's second column, by the nodes in its first; or from a file of one column, the members of a group.

    A node may have several lines, or tags such as `Action|Comedy`.
    """
    text = read_text(path.expanduser(), encoding)
    key_of = keys_by_text(index)
    known_ids = key_of.keys() | map(str, index.bare_ids)
    if (members := _single_column(text, known_ids)) is not None:
        return {key_of.get(member, member) for member in members}

    rows = DelimitedText(path, text, None, COMMENTS, known_ids=known_ids).rows()
    if rows.frame.iloc[:, 2:].notna().any(axis=None):
        raise ValueError(
            f"{path} has {len(rows.names)} columns. Keep two, a node and a label, with a line for each label."
        )
    is_labelled = rows.column(1).notna().to_numpy()
    parsed = _parsed_column(rows, 1)
    if parsed.dtype.kind == "f" and (parsed % 1).any():
        labels = parsed[is_labelled].tolist()
    else:
        labels = [_parse_label(str(cell)) for cell in rows.column(1)[is_labelled]]
    ids = [str(cell).strip() for cell in rows.column(0)[is_labelled]]
    # The first column's name may tell whose bare ids it holds.
    id_name, label_name = rows.names[:2] if rows.has_header else (None, None)
    return pd.Series(labels, as_index([key_of.get(node, node) for node in ids]).rename(id_name), name=label_name)


def keys_by_text(index: NodeIndex) -> dict[str, Hashable]:
    """Each key under the text that it is typed as. Where 1 and "1" are both nodes, the text means the string."""
    return {node_text(key): key for key in sorted(index.keys, key=lambda key: isinstance(key, str))}


def _single_column(text: str, known_ids: Container[str]) -> list[str] | None:
    """The lines below any header, if most lines hold one cell."""
    lines = [line.strip() for line in text.splitlines()]
    lines = [line.strip('"') for line in lines if line in known_ids or (line and line[0] not in COMMENTS)]
    single_cells = sum(line in known_ids or not _ANY_SEPARATOR.search(line) for line in lines)
    if 2 * single_cells <= len(lines):
        return None
    has_header = len(lines) > 1 and lines[0] not in known_ids and not lines[0].isdecimal()
    return lines[1:] if has_header else lines


def _parse_label(text: str) -> Any:
    """A whole number as an int, and tags as a list."""
    return [_parse_label(tag) for tag in text.split("|")] if "|" in text else respelt(text.strip())


@cells_of_any_length()
def read_node_table(path: Path, ids: Container[str], encoding: str | None = None) -> pd.DataFrame:
    """A file of nodes. Its first row is the header, unless it begins with one of the `ids`. Ids stay as written."""
    text = read_text(path.expanduser(), encoding)
    rows = DelimitedText(path, text, None, COMMENTS, HeaderHints(header=True)).rows()
    first_name = str(rows.names[0])
    first_cell = str(rows.column(0).iloc[0])
    lacks_header = first_name in ids and not (is_id(first_name) or first_name.isalpha())
    has_title = is_id(first_cell) and first_cell not in ids and not is_id(first_name)
    if lacks_header or has_title:
        rows = DelimitedText(path, text, None, COMMENTS, known_ids=ids).rows()
    # A separator at the end of each line leaves an empty column without a name.
    kept = [at for at, name in enumerate(rows.names) if name not in ("", at) or not rows.content(at).is_empty]
    table = pd.concat([_parsed_column(rows, at) for at in kept], axis=1)
    return table.set_axis([rows.names[at] for at in kept], axis=1)


def _parsed_column(rows: TableRows, position: int) -> pd.Series:
    """A column as numbers if it holds measurements, and otherwise as ints or trimmed texts."""
    column = rows.column(position)
    if column.dtype.kind == "i":
        return column
    codes, distinct = column_ids(column, is_text=True)
    warn_of_spoilt_ids(distinct)
    cells = pd.Series(as_index([*distinct, None])[codes], dtype=object)
    texts = [text for text in map(str, distinct) if not values.NO_VALUE.fullmatch(text)]
    has_leading_zeros = any(re.match(r"0\d", text) for text in texts)  # as codes have, such as postcodes
    if position == 0 or is_id(column.name) or has_leading_zeros or not texts or not all(map(values.is_number, texts)):
        return cells
    try:
        return pd.Series(values.numbers(cells, rows.name_row, "value", rows.decimal_comma))
    except ValueError:
        # As text, the column is refused later, and only if it is used. But by then decimal commas would be misread.
        if rows.decimal_comma:
            raise
        return cells
