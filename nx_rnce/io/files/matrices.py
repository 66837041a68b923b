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
from nx_rnce.io.cells.values import NO_VALUE, numbers
from nx_rnce.io.files.formats import FORMATS, reading_as, unreadable
from nx_rnce.io.files.sniffing import Line, cut_into_lines, is_number, without_title
from nx_rnce.io.files.text import File
from nx_rnce.io.from_matrix import from_matrix

_ZEROS = {"", "0", "0.0"}


def read_matrix(file: File, name: str, options: FileOptions) -> CSRGraph:
    """Nodes are row numbers from 0."""
    data = file.take_bytes()
    with reading_as(file.path, FORMATS[name].title):
        if name == "mtx":
            matrix = scipy.io.mmread(io.BytesIO(_for_scipy(data)), spmatrix=False)
        elif name == "npz":
            matrix = sp.load_npz(io.BytesIO(data))
        else:
            matrix = scipy.io.loadmat(io.BytesIO(data), spmatrix=False)
    return from_matrix(_choose_variable(file.path, matrix, options) if name == "mat" else matrix, options)


def _for_scipy(data: bytes) -> bytes:
    """Matrix Market text that SciPy reads right. It stops in silence at the first odd character of a number."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if not (head := re.match(rb"(?:\s*+%.*+)++", data)):
        return data
    # Much of the Network Repository has one % too few, and some of it has fractions under "integer".
    banner = re.sub(rb"\A%+ ?", b"%%", head[0]).replace(b" integer ", b" real ", 1)
    body = data[head.end() :].replace(b"D", b"E").replace(b"d", b"e")  # Fortran's exponents
    if (comma := body.find(b",")) >= 0:
        line = data.count(b"\n", 0, head.end() + comma) + 1
        raise ValueError(f"line {line} has a comma. Save it with decimal points, and blanks between the numbers.")
    return banner + body


def _named_by_r(rows: Sequence[str], columns: Sequence[str]) -> bool:
    """Whether the columns have the rows' names as R respells them: V1 or X1 for 1, and a.b for "a b"."""
    respelt = [re.sub(r"[^\w.]", ".", row) for row in rows]
    return respelt != [] and all(
        column in (name, "V" + name, "X" + name) for name, column in zip(respelt, columns, strict=False)
    )


def _choose_variable(path: Path, variables: dict[str, Any], options: FileOptions) -> Any:
    for name, value in list(variables.items()):
        # SuiteSparse keeps its matrix in a struct.
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            variables |= {f"{name}.{field}": variables[name][field].item() for field in value.dtype.names}
            del variables[name]
    matrices = {name: value for name, value in variables.items() if getattr(value, "ndim", 0) == 2}
    square = [name for name, value in matrices.items() if value.shape[0] == value.shape[1] > 1]
    likely = square or list(matrices)
    chosen = options.variable or (likely[0] if len(likely) == 1 else "network")
    if chosen not in matrices:
        raise ValueError(f"{path} holds the matrices {list(matrices)}. Name the adjacency matrix with variable=.")
    return matrices[chosen]


def _is_value(cell: str) -> bool:
    """Whether it could stand inside a matrix."""
    return is_number(cell) or NO_VALUE.fullmatch(cell) is not None


def read_text_matrix(path: Path, text: str, options: FileOptions) -> CSRGraph:
    """A line is a row, and an empty cell no edge. Columns may have names above, and then rows may have too."""
    lines = without_title(cut_into_lines(text, options.sep, options.comments))
    if len(lines) < 2 or len(lines[1].cells) < 2:
        raise unreadable(path, "text matrix", "it needs two rows and two columns. Pass sep= for an unusual separator.")
    if not any(cell for line in lines for cell in line.cells[-1:]) and len(lines[1].cells) != len(lines):
        lines = [Line(line.number, line.cells[:-1]) for line in lines]  # each ends with a separator
    top, width = lines[0].cells, len(lines[1].cells)
    has_header = _names_columns(lines) if options.header is None else options.header
    rows = lines[has_header:]
    firsts = [line.cells[0] for line in rows]
    names_rows = not all(map(_is_value, firsts)) or (
        has_header
        and (
            len(top) < width
            or not top[0]
            or {*firsts} == {*top[1:]}
            or (not _is_value(top[0]) and all(map(_is_value, top[1:])))
        )
    )
    for line in lines:
        if len(line.cells) != width and not (has_header and line is lines[0] and len(top) == width - 1):
            raise unreadable(path, "text matrix", f"line {line.number} has {len(line.cells)} cells, and not {width}.")
    filled = [
        (row, column, cell)
        for row, line in enumerate(rows)
        for column, cell in enumerate(line.cells[names_rows:])
        if cell not in _ZEROS and not NO_VALUE.fullmatch(cell)
    ]
    if not filled:
        raise ValueError(f"{path} has no edges, so there is nothing to learn from.")
    at_row, at_column, cells = zip(*filled, strict=True)
    written = pd.Series(cells, dtype=object)
    weights = numbers(written, lambda at: f"Line {rows[at_row[at]].number} of {path}", "weight", ";" in text)
    shape = len(rows), width - names_rows
    names = [firsts if names_rows else None, top[-shape[1] :] if has_header else None]
    if shape[0] == shape[1] and not options.bipartite:
        if names_rows and has_header and _named_by_r(firsts, top[-shape[1] :]):
            names[1] = None
        names = [names[0] or names[1], names[1] or names[0]]
    matrix = sp.csr_array((weights, (at_row, at_column)), shape=shape)
    return from_matrix(matrix, options, *(_nodes(path, own) for own in names))


def _names_columns(lines: list[Line]) -> bool:
    top, width = lines[0].cells, len(lines[1].cells)
    numbered = top in ([str(start + at) for at in range(width)] for start in (0, 1)) and len(lines) != width
    corner = not is_number(top[0]) and (not top[0] or {line.cells[0] for line in lines[1:]} == {*top[1:]})
    return len(top) == width - 1 or not all(map(_is_value, top[1:])) or numbered or (corner and len({*top}) == width)


def _nodes(path: Path, names: list[str] | None) -> Sequence[Hashable] | None:
    if names is not None and (repeated := pd.Index(names).duplicated()).any():
        raise unreadable(path, "text matrix", f"two rows or two columns are called {names[repeated.argmax()]!r}.")
    return names and typed_ids(names)
