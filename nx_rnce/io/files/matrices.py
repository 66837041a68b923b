"""Files of matrices: those that SciPy reads, and text."""

import codecs
import io
import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

from nx_rnce._core.options.declarations import FileOptions
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.io.cells.ids import typed_ids
from nx_rnce.io.cells.spellings import warn_of_lookalike_ids
from nx_rnce.io.cells.values import NO_VALUE, numbers
from nx_rnce.io.files.formats import FORMATS, reading_as, unreadable
from nx_rnce.io.files.headers import LONGEST_TITLE
from nx_rnce.io.files.sniffing import Line, cut_into_lines, is_plain_number
from nx_rnce.io.files.text import File
from nx_rnce.io.from_matrix import from_matrix

_ZEROS = {"", "0", "0.0"}


def read_matrix(file: File, format_name: str, options: FileOptions) -> CSRGraph:
    """A file of Matrix Market, SciPy or MATLAB. Its nodes are row numbers from 0."""
    data = file.take_bytes()
    with reading_as(file.path, FORMATS[format_name].title):
        if format_name == "mtx":
            content = scipy.io.mmread(io.BytesIO(_mended_matrix_market(data)), spmatrix=False)
        elif format_name == "npz":
            content = _sparse_matrix(data)
        else:
            content = scipy.io.loadmat(io.BytesIO(data), spmatrix=False)
    return from_matrix(_matlab_matrix(file.path, content, options) if format_name == "mat" else content, options)


def _sparse_matrix(data: bytes) -> Any:
    with np.load(io.BytesIO(data)) as arrays:
        if "nx_rnce_format" in arrays:
            raise ValueError("it holds a saved result and no graph. Open it by load, or pass it as --model.")
    return sp.load_npz(io.BytesIO(data))


def _mended_matrix_market(data: bytes) -> bytes:
    """Text that SciPy reads right. It would end a number at its first odd character, without an error."""
    data = data.removeprefix(codecs.BOM_UTF8)
    comments = re.match(rb"(?:\s*+%.*+)++", data)
    if comments is None:
        return data
    # Much of the Network Repository has one % too few, and some of it has fractions under "integer".
    banner = re.sub(rb"\A%+ ?", b"%%", comments[0]).replace(b" integer ", b" real ", 1)
    body = data[comments.end() :].replace(b"D", b"E").replace(b"d", b"e")  # Fortran's exponents
    if (comma := body.find(b",")) >= 0:
        line = data.count(b"\n", 0, comments.end() + comma) + 1
        raise ValueError(f"line {line} has a comma. Save it with decimal points, and blanks between the numbers.")
    return b"".join([banner, body, b"\n"])  # SciPy can crash on a damaged last line that has no end


def _matlab_matrix(path: Path, variables: dict[str, Any], options: FileOptions) -> Any:
    """The one that `variable` names; or else the only square matrix, the only matrix, or the one called network."""
    for name, value in list(variables.items()):
        # SuiteSparse keeps its matrix in a struct.
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            variables |= {f"{name}.{field}": value[field].item() for field in value.dtype.names}
            del variables[name]
    matrices = {name: value for name, value in variables.items() if getattr(value, "ndim", 0) == 2}
    square = [name for name, value in matrices.items() if value.shape[0] == value.shape[1] > 1]
    possible = square or list(matrices)
    chosen = options.variable or (possible[0] if len(possible) == 1 else "network")
    if chosen not in matrices:
        raise ValueError(f"{path} holds the matrices {list(matrices)}. Name the adjacency matrix with variable=.")
    return matrices[chosen]


def read_text_matrix(path: Path, text: str, options: FileOptions) -> CSRGraph:
    """A line is a row, and an empty cell no edge. The columns and the rows may have names."""
    lines = _without_title(cut_into_lines(text, options.sep, options.comments))
    if len(lines) < 2 or len(lines[1].cells) < 2:
        raise unreadable(path, "text matrix", "it needs two rows and two columns. Pass sep= for an unusual separator.")
    all_end_in_separator = not any(line.cells[-1] for line in lines)
    if all_end_in_separator and len(lines[1].cells) != len(lines):
        lines = [Line(line.number, line.cells[:-1]) for line in lines]
    width = len(lines[1].cells)
    has_header = _begins_with_header(lines) if options.header is None else options.header
    header, rows = (lines[0].cells, lines[1:]) if has_header else (None, lines)
    # A header may leave out the corner above the rows' names.
    for line in rows if header and len(header) == width - 1 else lines:
        if len(line.cells) != width:
            raise unreadable(path, "text matrix", f"line {line.number} has {len(line.cells)} cells, and not {width}.")

    row_names: list[str] | None = None
    if _has_row_names(header, rows):
        row_names = [line.cells[0] for line in rows]
        rows = [Line(line.number, line.cells[1:]) for line in rows]
    matrix = _matrix_of_lines(path, rows, decimal_comma=";" in text)
    column_names = header[-matrix.shape[1] :] if header else None
    if matrix.shape[0] == matrix.shape[1] and not options.bipartite:
        if row_names and column_names and _are_respelt_by_r(row_names, column_names):
            column_names = row_names
        row_names, column_names = row_names or column_names, column_names or row_names
    return from_matrix(matrix, options, _as_nodes(path, row_names), _as_nodes(path, column_names))


def _without_title(lines: list[Line]) -> list[Line]:
    """Without the lines at the top that have only one cell. A number before empty cells is a row, though."""
    for at, line in enumerate(lines[:LONGEST_TITLE]):
        if any(line.cells[1:]) or (len(line.cells) > 1 and is_plain_number(line.cells[0])):
            return lines[at:]
    return lines


def _is_value(cell: str) -> bool:
    """Whether a cell could stand inside a matrix."""
    return is_plain_number(cell) or NO_VALUE.fullmatch(cell) is not None


def _begins_with_header(lines: list[Line]) -> bool:
    top, width = lines[0].cells, len(lines[1].cells)
    if len(top) == width - 1 or not all(map(_is_value, top[1:])):
        return True
    numbers_the_columns = any(top == [str(start + at) for at in range(width)] for start in (0, 1))
    if numbers_the_columns and len(lines) != width:
        return True
    # Columns may be called by numbers, after a corner that is empty or has a word.
    has_corner = not top[0] or (not is_plain_number(top[0]) and {line.cells[0] for line in lines[1:]} == set(top[1:]))
    return has_corner and len(set(top)) == width


def _has_row_names(header: list[str] | None, rows: list[Line]) -> bool:
    first_cells = [line.cells[0] for line in rows]
    if not all(map(_is_value, first_cells)):
        return True
    if header is None:
        return False
    # Rows may be called by numbers, if the header has no name for that column, or only for that one.
    lacks_first_name = len(header) < len(rows[0].cells) or not header[0]
    has_only_first_name = not _is_value(header[0]) and all(map(_is_value, header[1:]))
    return lacks_first_name or has_only_first_name or set(first_cells) == set(header[1:])


def _matrix_of_lines(path: Path, rows: list[Line], decimal_comma: bool) -> sp.csr_array:
    filled = [
        (row, column, cell)
        for row, line in enumerate(rows)
        for column, cell in enumerate(line.cells)
        if cell not in _ZEROS and not NO_VALUE.fullmatch(cell)
    ]
    if not filled:
        raise ValueError(f"{path} has no edges, so there is nothing to learn from.")
    row_of_cell, column_of_cell, cells = zip(*filled, strict=True)

    def name_line(cell: int) -> str:
        return f"Line {rows[row_of_cell[cell]].number} of {path}"

    weights = numbers(pd.Series(cells, dtype=object), name_line, "weight", decimal_comma)
    return sp.csr_array((weights, (row_of_cell, column_of_cell)), shape=(len(rows), len(rows[0].cells)))


def _are_respelt_by_r(row_names: Sequence[str], column_names: Sequence[str]) -> bool:
    """Whether the columns have the rows' names as R respells them: V1 or X1 for 1, and a.b for "a b"."""
    respelt = [re.sub(r"[^\w.]", ".", name) for name in row_names]
    return all(column in (name, "V" + name, "X" + name) for name, column in zip(respelt, column_names, strict=False))


def _as_nodes(path: Path, names: list[str] | None) -> Sequence[Hashable] | None:
    if names is None:
        return None
    if (is_repeated := pd.Index(names).duplicated()).any():
        raise unreadable(path, "text matrix", f"two rows or two columns are called {names[is_repeated.argmax()]!r}.")
    warn_of_lookalike_ids(names)
    return typed_ids(names)
