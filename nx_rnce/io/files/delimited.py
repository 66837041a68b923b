"""Delimited text to rows. Arrow parses it, and every cell stays text unless its whole column is plain integers."""

import csv
import io
import re
from collections.abc import Callable, Container, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nx_rnce._core.runtime.errors import NoRowsError
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph.index import PLAIN_INTEGER
from nx_rnce.io.files.comments import blank_comments
from nx_rnce.io.files.headers import (
    Header,
    HeaderHints,
    find_header,
    header_in_comments,
    refuse_line_of_counts,
    with_inherited_header,
)
from nx_rnce.io.files.sniffing import (
    SPACES,
    STAND_IN,
    Line,
    guess_separator,
    is_plain_number,
    rival_separator,
    separator,
    split_lines,
    usual_width,
)
from nx_rnce.io.rows import TableRows

# The separator, the header and the width are found in the first so many lines.
_SAMPLE_LINES = 500
# Arrow parses blocks of this size side by side. No row may be longer than a block.
_BLOCK_BYTES, _LARGEST_BLOCK_BYTES = 1 << 22, 2**31 - 1
_NO_HINTS = HeaderHints()


class UnevenLinesError(ValueError):
    """A line has another number of cells than the rest."""


class DelimitedText:
    """A text whose separator and header have been found. `rows` then parses all of it.

    Parameters
    ----------
    comments : the characters that begin a comment
    known_ids : for a file of nodes, their ids. Its rows begin at the first line that begins with one.

    Attributes
    ----------
    data : the text in UTF-8, with its comments blanked
    sep : the separator
    names : the columns' names, or their positions if there is no header
    sample : the first rows, as text
    preamble : the comments above them
    """

    def __init__(
        self,
        path: Path,
        text: str | bytes,
        sep: str | None,
        comments: str,
        hints: HeaderHints = _NO_HINTS,
        known_ids: Container[str] | None = None,
    ) -> None:
        self._path = path
        self.data, comment_lines = blank_comments(text.encode() if isinstance(text, str) else text, comments)
        head = self._head()
        if not any(map(str.strip, head)):
            hint = f" Pass comments='' if {comment_lines[0][0]} begins a node's name." if comment_lines else ""
            raise ValueError(f"{path} has no rows, so there are no nodes and no edges.{hint}")
        self.sep = self._guessed_separator(head) if sep is None else separator(sep)

        lines = _with_closing_separators_evened(list(split_lines(head, self.sep)))
        header = self._header(lines, comment_lines, hints) if known_ids is None else _header_above_ids(lines, known_ids)
        self.sample = lines[header.first_row :]
        if not self.sample:
            raise NoRowsError(f"{path} has a header but no rows, so there are no nodes and no edges.")
        self._first_number = self.sample[0].number
        self.preamble = comment_lines[: self._first_number - 1]

        names = header.names or []
        width = max(usual_width(self.sample), len(names))
        self._fewest_cells = width
        # Blanks cannot show an empty cell, so there a row may leave its weight out.
        if self.sep == SPACES and not names and known_ids is None and _some_lack_a_weight(self.sample):
            self._fewest_cells, width = 2, 3
        self.names: list[Hashable] = [*names, *range(len(names), width)]
        self._warn_of_rows_in_comments(comment_lines)

    def rows(self, needed_width: Callable[[list[Hashable]], int] | None = None) -> TableRows:
        """Parse the whole text. All lines must have the same number of cells.

        If the caller has named the columns that it uses, `needed_width(names)` is the fewest cells that hold those.
        Lines may then have any number of cells beyond them.
        """
        table = self._parse_quickly()
        if table is None:
            table = self._parse_line_by_line(needed_width(self.names) if needed_width else None)
        if all(column.null_count for column in table.columns):  # there may be lines of separators alone
            table = table.filter(pc.is_valid(pc.coalesce(*table.columns)))
        with ThreadPoolExecutor(2) as pool:
            frame = pd.DataFrame(dict(enumerate(pool.map(_as_integers_if_exact, table.columns))), copy=False)
        if isinstance(self.names[0], str) and self.names[0] and frame[0].dtype.kind not in "iu":
            self._refuse_repeated_header(table)
        del table
        pa.default_memory_pool().release_unused()
        frame.columns = pd.Index(self.names, object)
        return TableRows(frame, self._name_row, str(self._path), is_text=True, decimal_comma=self.sep == ";")

    # The first lines

    def _head(self) -> list[str]:
        lines = []
        filled = 0
        for line in self._stream():
            lines.append(line)
            filled += bool(line.strip())
            if filled == _SAMPLE_LINES:
                break
        return lines

    def _guessed_separator(self, head: list[str]) -> str:
        found = guess_separator(head)
        if found is None:
            refuse_line_of_counts(list(split_lines(head, SPACES)), self._count_line_ends)
            raise UnevenLinesError(f"The lines of {self._path} have one column. Pass sep= for an unusual separator.")
        if rival := rival_separator(head, found):
            raise ValueError(
                f"The lines of {self._path}, such as {head[-1].strip()[:60]!r}, could be cut at {rival!r} or at "
                f"{found!r}. Pass sep={rival!r} or sep={found!r}."
            )
        return found

    def _header(self, lines: list[Line], comment_lines: list[str], hints: HeaderHints) -> Header:
        hints = with_inherited_header(hints, lines) if lines else hints
        if not lines or hints.header is False:
            return Header(None, 0)
        if names := header_in_comments(comment_lines, lines[0], self.sep, hints.named):
            return Header(names, 0)
        if hints.header is None:
            refuse_line_of_counts(lines, self._count_line_ends)
        return find_header(lines, hints, self._occurs_below)

    def _warn_of_rows_in_comments(self, comment_lines: list[str]) -> None:
        """A row whose first node is called like #tag looks like a comment."""
        for comment in comment_lines[:_SAMPLE_LINES]:
            cells = next(split_lines([comment], self.sep), Line(0, [])).cells
            if re.match(r".\w", comment) and len(cells) == len(self.names) and cells[1:] != self.names[1:]:
                warn(f"{comment!r} in {self._path} is taken for a comment. If it is a row, pass comments=''.")
                return

    # Places in the text

    def _count_line_ends(self) -> int:
        return self.data.count(b"\n")

    def _stream(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="\n")

    def _bytes_in_lines(self, count: int) -> int:
        """The length of the first so many lines."""
        return sum(map(len, islice(io.BytesIO(self.data), count)))

    def _occurs_below(self, cell: str, line_number: int) -> bool:
        start = self._bytes_in_lines(line_number)
        if any(self.data.find(byte, start) < 0 for byte in set(cell.encode())):  # many times as fast as a pattern
            return False
        word = re.escape(cell.encode())
        inside_cell = b'[^\n "%s]' % re.escape(self.sep.encode() + b"\t")
        # The word comes first in the pattern, so that the search can skip ahead to it.
        whole_cell = re.compile(b"%s(?<!%s%s)(?!%s)" % (word, inside_cell, word, inside_cell))
        return whole_cell.search(self.data, start) is not None

    def lines(self) -> Iterator[Line]:
        """All the rows."""
        return split_lines(islice(self._stream(), self._first_number - 1, None), self.sep, self._first_number)

    def _name_row(self, position: int) -> str:
        line = next(islice(self.lines(), position, None), None)
        return f"Line {line.number} of {self._path}" if line else f"The last line of {self._path}"

    # Parsing

    def _parse_quickly(self) -> pa.Table | None:
        """By Arrow alone. None unless all lines are alike, and need no more than replacing their separators."""
        has_quotes = b'"' in self.data
        start = self._bytes_in_lines(self._first_number - 1)
        text: bytes | memoryview = memoryview(self.data)[start:]
        sep = self.sep
        if sep == SPACES or len(sep.encode()) > 1:
            if has_quotes:
                return None
            if sep == SPACES:
                text = _with_single_blanks(self.data[start:])
            else:
                text, sep = self.data[start:].replace(sep.encode(), STAND_IN.encode()), STAND_IN
        elif has_quotes and sep != "\t" and re.search(rb'[ \t]"', self.data):
            return None  # Arrow would take a quote after a blank for part of the cell
        try:
            table = self._read_with_arrow(text, sep, _BLOCK_BYTES)
        except pa.ArrowInvalid:
            return None
        if has_quotes and any(pc.any(pc.match_substring(column, "\n")).as_py() for column in table.columns):
            for line in self.lines():
                self._check_quotes(line)
        return table

    def _parse_line_by_line(self, needed_width: int | None) -> pa.Table:
        """Python tidies each line for Arrow, and names the first one that is wrong."""
        width = len(self.names)
        fewest_cells = min(self._fewest_cells, needed_width or width)
        first_long_line = None
        tidy = io.StringIO()
        writer = csv.writer(tidy, delimiter=STAND_IN, lineterminator="\n")
        for line in self.lines():
            self._check_quotes(line)
            count = len(line.cells)
            is_long = any(line.cells[width:])
            if count < fewest_cells or (is_long and needed_width is None):
                has = "1 cell" if count == 1 else f"{count} cells"
                raise UnevenLinesError(self._about_line(line, f"has {has} where {width} are expected"))
            if is_long and first_long_line is None:
                first_long_line = line
            writer.writerow(line.cells[:width] + [""] * (width - count))
        # A name may hold a comma or a blank, which then moves the later cells. It does not hold a tab.
        if first_long_line and self.sep != "\t":
            warn(
                f"Line {first_long_line.number} of {self._path} has more than {width} cells, and the further ones are "
                f"left out. If one of its names holds {self.sep!r}, put that name in quotes."
            )
        text = tidy.getvalue().encode()
        try:
            return self._read_with_arrow(text, STAND_IN, min(len(text) + 1, _LARGEST_BLOCK_BYTES))
        except pa.ArrowInvalid as error:
            raise ValueError(f"{self._path} cannot be read: {error}") from None

    def _read_with_arrow(self, text: bytes | memoryview, sep: str, block_bytes: int) -> pa.Table:
        names = [str(at) for at in range(len(self.names))]
        return pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_bytes),
            pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=b'"' in self.data),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _check_quotes(self, line: Line) -> None:
        """Refuse a quoted cell that holds a line end, and after it enough separators for a row."""
        for cell in line.cells:
            after_line_end = cell.partition("\n")[2]
            if after_line_end and len(re.findall(rf"{re.escape(self.sep)}\S", after_line_end)) >= len(self.names) - 1:
                fault = "has a quote that is not closed on it, and seems to swallow the next row"
                raise ValueError(self._about_line(line, fault))

    def _refuse_repeated_header(self, table: pa.Table) -> None:
        """Files that were joined end to end repeat their header."""
        is_header = pc.and_(pc.equal(table[0], str(self.names[0])), pc.equal(table[1], str(self.names[1])))
        rows = np.flatnonzero(is_header.fill_null(False))
        if len(rows):
            raise ValueError(f"{self._name_row(int(rows[0]))} repeats the header. Delete it.")

    def _about_line(self, line: Line, fault: str) -> str:
        return (
            f"Line {line.number} of {self._path}, cut at {self.sep!r}, {fault}: {self.sep.join(line.cells)[:60]!r}. "
            "Correct the line, make it a comment with #, or pass another sep=."
        )


def _with_closing_separators_evened(lines: list[Line]) -> list[Line]:
    """Some files end only their header with a separator, and some only their rows. Give both the rows' width."""
    if len(lines) < 2:
        return lines
    top, *rest = lines
    width = usual_width(rest)
    if len(top.cells) == width - 1 and not any(line.cells[-1] for line in rest):
        top = Line(top.number, [*top.cells, ""])
    return [line if any(line.cells[width:]) else Line(line.number, line.cells[:width]) for line in (top, *rest)]


def _header_above_ids(lines: list[Line], known_ids: Container[str]) -> Header:
    rows = (at for at, line in enumerate(lines) if line.cells[0] in known_ids or is_plain_number(line.cells[0]))
    first_row = next(rows, 0)
    has_header = first_row > 0 and len(lines[first_row - 1].cells) == len(lines[first_row].cells)
    return Header(lines[first_row - 1].cells if has_header else None, first_row)


def _some_lack_a_weight(lines: list[Line]) -> bool:
    """Whether some lines are `u v` and the others `u v w`."""
    third_cells = [cell for line in lines for cell in line.cells[2:]]
    if {len(line.cells) for line in lines} != {2, 3} or not all(map(is_plain_number, third_cells)):
        return False
    # Where each node begins one line, a whole number could as well be a second neighbour.
    has_line_per_node = len({line.cells[0] for line in lines}) == len(lines) > 3
    return not (has_line_per_node and all(map(str.isdecimal, third_cells)))


def _with_single_blanks(text: bytes) -> bytes:
    """With one blank between two cells, and none at either end of a line."""
    text = b"\n" + text.replace(b"\t", b" ")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b" \n", b"\n").replace(b"\n ", b"\n")


def _as_integers_if_exact(column: pa.ChunkedArray) -> Any:
    """Ints, if they would be written just as the cells are, which 007, +7 and 0x7 would not. Otherwise the texts."""
    as_texts = pd.arrays.ArrowExtensionArray(column)
    if column.null_count or not PLAIN_INTEGER.fullmatch(column[0].as_py()):
        return as_texts
    integers = np.empty(len(column), np.int64)
    start = 0
    for texts in column.chunks:
        try:
            integers[start : start + len(texts)] = texts.cast(pa.int64())
        except pa.ArrowInvalid:
            return as_texts
        with_sign_or_zero = texts.filter(pc.less(texts, "1"))
        if not with_sign_or_zero.equals(with_sign_or_zero.cast(pa.int64()).cast(pa.string())):
            return as_texts
        start += len(texts)
    return integers
