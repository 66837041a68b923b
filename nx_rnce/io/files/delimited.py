"""Delimited text to rows. Arrow parses it, and every cell stays text unless its whole column is plain integers."""

import csv
import io
import re
from collections.abc import Collection, Container, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nx_rnce._core.runtime.messages import warn
from nx_rnce.io.cells.ids import PLAIN_INTEGER
from nx_rnce.io.files.comments import blank_comments
from nx_rnce.io.files.sniffing import (
    SPACES,
    STAND_IN,
    Line,
    find_header,
    guess_separator,
    header_in_comments,
    is_number,
    refuse_counts,
    rival_separator,
    separator,
    split_lines,
    usual_width,
)
from nx_rnce.io.rows import Rows

_SAMPLE_LINES = 500


class UnevenLinesError(ValueError):
    """A line has another number of cells than the rest."""


class Delimited:
    """A text whose separator and header are known. Where the ids are `known`, a header is a row without one.

    Attributes
    ----------
    names : the columns' names, or their positions if there is no header
    sample : the first rows, as text
    preamble : the comments above them
    """

    def __init__(
        self,
        path: Path,
        text: str | bytes,
        sep: str | None,
        header: bool | None,
        comments: str,
        known: Container[str] | None = None,
        named: Collection[object] = (),
    ) -> None:
        self._path = path
        self.data, notes = blank_comments(text.encode() if isinstance(text, str) else text, comments)
        head = self._head()
        if not any(map(str.strip, head)):
            hint = f" Pass comments='' if {notes[0][0]} begins a node's name." if notes else ""
            raise ValueError(f"{path} has no rows, so there are no nodes and no edges.{hint}")
        self.sep = self._guessed_separator(head) if sep is None else separator(sep)
        lines = list(split_lines(head, self.sep))
        if known is not None:
            first = next((at for at, line in enumerate(lines) if line.cells[0] in known or is_number(line.cells[0])), 0)
            names = lines[first - 1].cells if first and len(lines[first - 1].cells) == len(lines[first].cells) else None
        elif lines and header is not False and (names := header_in_comments(notes, lines, self.sep, named)):
            first = 0
        else:
            names, first = find_header(lines, header, self._recurs, self._line_count, named) if lines else ([], 0)
        self.sample = lines[first:]
        if not self.sample:
            raise ValueError(f"{path} has a header but no rows, so there are no nodes and no edges.")
        width = usual_width(self.sample)
        # Blanks cannot show an empty cell, so there a row may leave its weight out.
        self._may_be_short = self.sep == SPACES and not names and known is None and _some_lack_a_weight(self.sample)
        width = 3 if self._may_be_short else max(width, len(names or ()))
        self.names: list[Hashable] = [*(names or ()), *range(len(names or ()), width)]
        self._first = self.sample[0].number
        self.preamble = notes[: self._first - 1]
        for note in notes[:_SAMPLE_LINES]:
            cells = next(split_lines([note], self.sep), Line(0, [])).cells
            if re.match(r".\w", note) and len(cells) == width and cells[1:] != self.names[1:]:
                warn(f"{note!r} in {path} is taken for a comment. If it is a row, pass comments=''.")
                break

    def _head(self) -> list[str]:
        lines, filled = [], 0
        for line in self._stream():
            lines.append(line)
            if (filled := filled + bool(line.strip())) == _SAMPLE_LINES:
                break
        return lines

    def _guessed_separator(self, head: list[str]) -> str:
        if (found := guess_separator(head)) is None:
            refuse_counts(list(split_lines(head, SPACES)), self._line_count)
            raise UnevenLinesError(f"The lines of {self._path} have one column. Pass sep= for an unusual separator.")
        if rival := rival_separator(head, found):
            raise ValueError(
                f"The lines of {self._path}, such as {head[-1].strip()[:60]!r}, could be cut at {rival!r} or at "
                f"{found!r}. Pass sep={rival!r} or sep={found!r}."
            )
        return found

    def _line_count(self) -> int:
        return self.data.count(b"\n")

    def _stream(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="\n")

    def _offset(self, lines: int) -> int:
        return sum(map(len, islice(io.BytesIO(self.data), lines)))

    def _recurs(self, cell: str, line: int) -> bool:
        start = self._offset(line)
        if any(self.data.find(byte, start) < 0 for byte in set(cell.encode())):  # many times as fast as a pattern
            return False
        word, inside = re.escape(cell.encode()), b'[^\n "%s]' % re.escape(self.sep.encode() + b"\t")
        # The word comes first in the pattern, so that the search can skip ahead to it.
        return re.compile(b"%s(?<!%s%s)(?!%s)" % (word, inside, word, inside)).search(self.data, start) is not None

    def _lines(self) -> Iterator[Line]:
        return split_lines(islice(self._stream(), self._first - 1, None), self.sep, self._first)

    def _name_row(self, position: int) -> str:
        line = next(islice(self._lines(), position, None), None)
        return f"Line {line.number} of {self._path}" if line else f"The last line of {self._path}"

    def rows(self) -> Rows:
        table = self._parse(*self._regular_text()) or self._parse(self._tidied_text(), STAND_IN)
        assert table is not None
        if all(column.null_count for column in table.columns):
            table = table.filter(pc.is_valid(pc.coalesce(*table.columns)))
        with ThreadPoolExecutor(2) as pool:
            frame = pd.DataFrame(dict(enumerate(pool.map(_typed, table.columns))), copy=False)
        if isinstance(self.names[0], str) and self.names[0] and frame[0].dtype.kind not in "iu":
            # Files that were joined end to end repeat their header.
            again = np.asarray(pc.and_(*(pc.equal(table[at], str(self.names[at])) for at in (0, 1))).fill_null(False))
            if again.any():
                raise ValueError(f"{self._name_row(int(again.argmax()))} repeats the header. Delete it.")
        del table
        pa.default_memory_pool().release_unused()
        frame.columns = pd.Index(self.names, object)
        return Rows(frame, self._name_row, str(self._path), is_text=True, decimal_comma=self.sep == ";")

    def _regular_text(self) -> tuple[Any, str]:
        """The rows, with one character between two cells. Where that takes more than replacing, it is left undone."""
        text: Any = memoryview(self.data)[self._offset(self._first - 1) :]
        if self.sep == SPACES and b'"' not in self.data:
            text = b"\n" + self.data[-len(text) :].replace(b"\t", b" ")
            while b"  " in text:
                text = text.replace(b"  ", b" ")
            text = text.replace(b" \n", b"\n").replace(b"\n ", b"\n")
        elif (b'"' in self.data and re.search(rb'[ \t]"', self.data) and self.sep != "\t") or self.sep == SPACES:
            return None, self.sep
        elif len(self.sep.encode()) > 1:
            return None if b'"' in self.data else bytes(text).replace(self.sep.encode(), STAND_IN.encode()), STAND_IN
        return text, self.sep

    def _parse(self, text: Any, sep: str) -> pa.Table | None:
        """None unless all lines are alike."""
        if text is None:
            return None
        names, has_quotes = list(map(str, range(len(self.names)))), b'"' in self.data
        as_text = {"column_types": dict.fromkeys(names, pa.string()), "null_values": [""], "strings_can_be_null": True}
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(text),
                pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22),
                pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=has_quotes),
                pyarrow.csv.ConvertOptions(check_utf8=False, **as_text),
            )
        except pa.ArrowInvalid as error:
            if sep == STAND_IN != self.sep and len(self.sep.encode()) == 1:
                raise ValueError(f"{self._path} cannot be read: {error}") from None
            return None
        if has_quotes and any(pc.any(pc.match_substring(column, "\n")).as_py() for column in table.columns):
            for line in self._lines():
                self._check_quotes(line)
        return table

    def _tidied_text(self) -> bytes:
        """Line by line, which names the first one that is wrong."""
        width, tidy = len(self.names), io.StringIO()
        writer = csv.writer(tidy, delimiter=STAND_IN, lineterminator="\n")
        for line in self._lines():
            self._check_quotes(line)
            count = len(line.cells)
            if any(line.cells[width:]) or count < width - self._may_be_short:
                self._refuse(line, f"has {count} cell{'s' * (count > 1)} where {width} are expected", UnevenLinesError)
            writer.writerow([*line.cells, ""][:width])
        return tidy.getvalue().encode()

    def _check_quotes(self, line: Line) -> None:
        swallowed = (cell.partition("\n")[2] for cell in line.cells)
        if any(len(re.findall(rf"{re.escape(self.sep)}\S", rest)) >= len(self.names) - 1 for rest in swallowed):
            self._refuse(line, "has a quote that is not closed on it, and seems to swallow the next row")

    def _refuse(self, line: Line, fault: str, kind: type[ValueError] = ValueError) -> NoReturn:
        raise kind(
            f"Line {line.number} of {self._path}, cut at {self.sep!r}, {fault}: {self.sep.join(line.cells)[:60]!r}. "
            "Correct the line, make it a comment with #, or pass another sep=."
        )


def _some_lack_a_weight(lines: list[Line]) -> bool:
    thirds = [cell for line in lines for cell in line.cells[2:]]
    # Where each node begins one line, the third cell is more likely a second neighbour.
    are_neighbours = len({line.cells[0] for line in lines}) == len(lines) > 3 and all(map(str.isdecimal, thirds))
    return {len(line.cells) for line in lines} == {2, 3} and all(map(is_number, thirds)) and not are_neighbours


def _typed(column: pa.ChunkedArray) -> Any:
    """Ints, if they would be written just as the cells are. 007, +7 and 0x7 would not."""
    if column.null_count or not PLAIN_INTEGER.fullmatch(column[0].as_py()):
        return pd.arrays.ArrowExtensionArray(column)
    integers, filled = np.empty(len(column), np.int64), 0
    for texts in column.chunks:
        try:
            numbers = texts.cast(pa.int64())
        except pa.ArrowInvalid:
            return pd.arrays.ArrowExtensionArray(column)
        doubtful = texts.filter(pc.less(texts, "1"))  # those that begin with a sign or a zero
        if not doubtful.equals(doubtful.cast(pa.int64()).cast(pa.string())):
            return pd.arrays.ArrowExtensionArray(column)
        integers[filled : (filled := filled + len(texts))] = numbers
    return integers
