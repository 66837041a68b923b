"""Delimited text to a pandas table, with ids as they were written."""

import io
import re
import warnings
from collections.abc import Collection, Container, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from nx_rnce.inputs.columns import first_two_are_doubtful, usual_ends
from nx_rnce.inputs.files.comments import blank_comments
from nx_rnce.inputs.files.ids import PLAIN_INTEGER, has_padded_integer, id_columns
from nx_rnce.inputs.files.scanning import Scanner
from nx_rnce.inputs.files.sniffing import (
    SPACES,
    STAND_IN,
    Line,
    find_header,
    guess_separator,
    is_number,
    needs_stand_in,
    rival_separator,
    separator,
    split_lines,
    usual_width,
)
from nx_rnce.inputs.files.weights import refuse_thousands_points, written_weights
from nx_rnce.runtime.messages import warn

_SAMPLE_LINES = 500
# Below this, the compiled loops save a second at most, and their first use takes several.
_FEWEST_BYTES_TO_SCAN = 1 << 25
# For `str`, pandas makes a Python object of every cell, which takes ten times as long.
_TEXT = "large_string[pyarrow]" if find_spec("pyarrow") else str


def _some_lack_a_weight(lines: list[Line]) -> bool:
    return {len(line.cells) for line in lines} == {2, 3} and all(
        is_number(cell) for line in lines for cell in line.cells[2:]
    )


class Delimited:
    """A text whose separator and header are known. Where the ids are `known`, a header is a row without one.

    Attributes
    ----------
    names : the columns' names, or their positions if there is no header
    sample : the first rows, as text
    preamble : the comments above them
    doubtful_names : those of a last comment by which the first two columns may be the wrong ones, as in BioGRID
    other_cut : a sentence for errors, if another separator could be meant
    has_short_rows : whether some rows leave their weight out, as they must where blanks separate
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
        self._data, notes = blank_comments(text.encode() if isinstance(text, str) else text, comments)
        head = self._head()
        if not any(map(str.strip, head)):
            hint = (
                f" All its lines are comments; pass comments='' if {notes[0][0]} begins a node's name." if notes else ""
            )
            raise ValueError(f"{path} has no rows, so there are no nodes and no edges.{hint}")
        found = guess_separator(head) if sep is None else separator(sep)
        if found is None:
            raise ValueError(
                f"The lines of {path} have one column, and two are needed. Pass sep= if it has an unusual separator."
            )
        self.sep = found
        # Where the separator was only guessed, a bad line may show that the guess was wrong.
        rival = None if sep else rival_separator(head, found, strict=False)
        self.other_cut = f"If {rival!r} separates the cells, pass sep={rival!r}. " if rival else ""
        self._doubted = None if sep else rival_separator(head, found, strict=True)
        lines = list(split_lines(head, self.sep))
        names, first = None, 0
        if known is not None:
            first = next((at for at, line in enumerate(lines) if line.cells[0] in known or is_number(line.cells[0])), 0)
            names = lines[first - 1].cells if first and len(lines[first - 1].cells) == len(lines[first].cells) else None
        elif lines:
            names = self._header_in_comment(notes[: lines[0].number - 1], lines[0], named) if header else None
            if names is None:
                names, first = find_header(lines, header, self._recurs, named)
        self.sample = lines[first:]
        if not self.sample:
            raise ValueError(f"{path} has a header but no rows, so there are no nodes and no edges.")
        self._width = len(names) if names else usual_width(self.sample)
        self.has_short_rows = known is None and self.sep == SPACES and not names and _some_lack_a_weight(self.sample)
        self._width = 3 if self.has_short_rows else self._width
        self._first = self.sample[0].number
        self.preamble = notes[: self._first - 1]
        if header is None and not names:
            names = self._names_in_comment(self.preamble, self._width, named)
        self.doubtful_names = None if names or header is False else self._doubtful_names(self.preamble, self.sample[0])
        self.has_header = names is not None
        self.names: list[Hashable] = list(names or range(self._width))
        self._warn_of_rows_in_comments(notes)

    def _head(self) -> list[str]:
        lines, filled = [], 0
        for line in self._stream():
            lines.append(line)
            if (filled := filled + bool(line.strip())) == _SAMPLE_LINES:
                break
        return lines

    def _stream(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="\n")

    def _header_in_comment(self, notes: list[str], top: Line, named: Collection[object]) -> list[str] | None:
        """What header=True means if the first line is plainly a row."""
        names = self._names_in_comment(notes, len(top.cells), named) or self._doubtful_names(notes, top)
        if names is None or usual_ends(top.cells):
            return None
        is_row = any(map(is_number, top.cells)) or any(self._recurs(cell, top.number) for cell in top.cells[:2] if cell)
        return names if is_row else None

    def _doubtful_names(self, notes: list[str], row: Line) -> list[str] | None:
        if not notes or len(row.cells) < 3 or self.sep == SPACES:
            return None
        cells = next(split_lines([notes[-1][1:]], self.sep), Line(0, [])).cells
        are_names = len(cells) == len(row.cells) and not any(map(is_number, cells))
        return cells if are_names and first_two_are_doubtful(cells, row.cells) else None

    def _names_in_comment(self, notes: list[str], width: int, named: Collection[object]) -> list[str] | None:
        for note in notes:
            # Its names may be apart by blanks even if the cells below are not.
            for line in *split_lines([note[1:]], self.sep), Line(0, note[1:].split()):
                is_meant = usual_ends(line.cells) or (named and all(name in line.cells for name in named))
                if len(line.cells) == width and is_meant:
                    return line.cells
        return None

    def _warn_of_rows_in_comments(self, notes: list[str]) -> None:
        for note in notes[:_SAMPLE_LINES]:
            cells = next(split_lines([note], self.sep), Line(0, [])).cells
            is_header = usual_ends(cells) or cells[1:] == (self.doubtful_names or self.names)[1:]
            if re.match(r".\w", note) and len(cells) == self._width and not is_header:
                warn(f"{note!r} in {self._path} is taken for a comment. If it is a row, pass comments=''.")
                return

    def _after(self, line: int) -> io.BytesIO:
        source = io.BytesIO(self._data)
        for _ in range(line):
            source.readline()
        return source

    def _recurs(self, cell: str, line: int) -> bool:
        start = self._after(line).tell()
        if any(self._data.find(byte, start) < 0 for byte in set(cell.encode())):  # many times as fast as a pattern
            return False
        word, inside = re.escape(cell.encode()), b'[^\n "%s]' % re.escape(self.sep.encode() + b"\t")
        # The word comes first in the pattern, so that the search can skip ahead to it.
        pattern = re.compile(b"%s(?<!%s%s)(?!%s)" % (word, inside, word, inside))
        return pattern.search(self._data, start) is not None

    def _rows(self) -> Iterator[Line]:
        return split_lines(islice(self._stream(), self._first - 1, None), self.sep, self._first)

    def name_row(self, position: int) -> str:
        """Where a row of the table stands in the file."""
        return f"Line {next(islice(self._rows(), position, None)).number} of {self._path}"

    def read(self, ids: Sequence[int], apart: bool = False, others: Sequence[int] | None = None) -> pd.DataFrame:
        """The table. The columns `ids` hold ints if all their cells are plain integers, and otherwise text.

        With `apart`, that is decided for each column. If only some `others` are wanted, the rest may be left empty.
        """
        frame = None if others is None else self._scan(ids, apart, others)
        frame = self._read(ids, apart) if frame is None else frame
        if self._doubted:
            warn(
                f"{self._path} is cut at {self.sep!r}, though {self._doubted!r} would cut all lines alike too. "
                f"Pass sep={self._doubted!r} for that, or sep={self.sep!r} to say so."
            )
        return frame

    def _scan(self, ids: Sequence[int], apart: bool, others: Sequence[int]) -> pd.DataFrame | None:
        """The quick way, for a long text of regular lines."""
        if len(self._data) < _FEWEST_BYTES_TO_SCAN or needs_stand_in(self.sep) or b'"' in self._data:
            return None
        scanner = Scanner(self._data, self._after(self._first - 1).tell(), ord(self.sep), self._width, ids)
        integers = scanner.integers()
        if (scanned := (integers, []) if integers else scanner.names()) is None:
            return None
        ends, names = scanned
        blank = np.broadcast_to(np.float32("nan"), len(ends[0]))
        columns = dict.fromkeys(range(self._width), blank) | dict(zip(ids, ends, strict=True))
        if others:
            rest = self._parse_cells({}, list(others))
            if len(rest) != len(blank):
                return None
            columns |= {at: rest[at] for at in others}
        frame = pd.DataFrame(columns, copy=False)
        return frame if integers else self._with_names(frame, ids, ends, names, apart)

    def _read(self, ids: Sequence[int], apart: bool) -> pd.DataFrame:
        if all(PLAIN_INTEGER.fullmatch(line.cells[at]) for line in self.sample for at in ids if at < len(line.cells)):
            # pandas reads integers several times faster than text, but would also take 007 for 7.
            frame = None if has_padded_integer(self._data, self.sep.encode()[-1]) else self._parse({})
            if frame is not None and all(frame[at].dtype.kind in "iu" for at in ids):
                return self._checked(frame, ids)
        frame = self._checked(self._parse(dict.fromkeys(ids, _TEXT)), ids)
        with ThreadPoolExecutor() as pool:
            coded = list(pool.map(pd.factorize, [frame[at] for at in ids]))
        starts = np.cumsum([0, *(len(names) for _, names in coded)])
        written = [name for _, names in coded for name in names.tolist()]
        if needs_stand_in(self.sep):
            written = [name.replace(STAND_IN, self.sep) for name in written]
        return self._with_names(
            frame, ids, [codes + start for (codes, _), start in zip(coded, starts, strict=False)], written, apart
        )

    def _with_names(
        self, frame: pd.DataFrame, ids: Sequence[int], codes: list[np.ndarray], written: list[str], apart: bool
    ) -> pd.DataFrame:
        """Fill the columns `ids` with the names that `codes` point to."""
        names = list(map(str.strip, written))
        # Two stray quotes join the lines between them into one name.
        if not all(names) or "\n" in "".join(names):
            self._check_lines(ids)
        if not all(names):
            raise ValueError(f"{self._path} has a line of nothing but unusual blanks, such as U+00A0. Delete it.")
        for at, column in zip(ids, id_columns(codes, names, apart, self._path), strict=True):
            frame[at] = column
        if self.has_header and (again := np.logical_and.reduce([frame[at] == self.names[at] for at in ids])).any():
            warn(f"{self.name_row(int(again.argmax()))} repeats the header. Delete it, unless it is a row.")
        return frame

    def _parse(self, kinds: dict[int, Any]) -> pd.DataFrame:
        frame = self._parse_cells(kinds)
        return frame.dropna(how="all") if frame[0].hasnans else frame

    def _parse_cells(self, kinds: dict[int, Any], keep: Sequence[int] | None = None) -> pd.DataFrame:
        source = self._after(self._first - 1)
        sep = r"\s+" if self.sep == SPACES else self.sep
        if needs_stand_in(self.sep):
            source, sep = io.BytesIO(source.read().replace(self.sep.encode(), STAND_IN.encode())), STAND_IN
        options = {"index_col": False, "keep_default_na": False, "na_values": [""], "skipinitialspace": True}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `read` looks at what came of the ids
                warnings.simplefilter("error", pd.errors.ParserWarning)
                frame = pd.read_csv(source, sep=sep, names=range(self._width), usecols=keep, dtype=kinds, **options)
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            if keep is None:
                self._check_lines(())
                return self._parse_cells(kinds, keep=range(self._width))  # any further cells are empty, then
            self._refuse(Line(max(line.number for line in self._rows()), []), "has a quote that is never closed")
        return frame

    def _checked(self, frame: pd.DataFrame, ids: Sequence[int]) -> pd.DataFrame:
        # pandas fills a short line up in silence.
        if any(frame[at].hasnans for at in {*ids, self._width - 1}):
            self._check_lines(ids)
        return frame

    def _check_lines(self, ids: Sequence[int]) -> None:
        for line in self._rows():
            if len(line.cells) < self._width - self.has_short_rows or any(line.cells[self._width :]):
                self._refuse(
                    line, f"has {len(line.cells)} cell{'s' * (len(line.cells) > 1)} where {self._width} are expected"
                )
            if not all(line.cells[at] for at in ids):
                self._refuse(line, "has an empty cell where a name should be")
            if any(re.search(rf"{re.escape(self.sep)}\S", line.cells[at].partition("\n")[2]) for at in ids):
                self._refuse(line, "has a quote that is not closed on it, and seems to swallow the next row")

    def _refuse(self, line: Line, fault: str) -> NoReturn:
        shown = f": {self.sep.join(line.cells)[:60]!r}" if line.cells else ""
        raise ValueError(
            f"Line {line.number} of {self._path} {fault}{shown}. "
            f"{self.other_cut}Correct the line, or make it a comment with #."
        )

    def weights(self, column: pd.Series) -> np.ndarray:
        """A column as checked weights."""
        if self.sep == ";":
            cells = {cell: line.number for line in self.sample for cell in line.cells[column.name :][:1] if cell}
            refuse_thousands_points(cells, self._path)
        if self.has_short_rows and column.hasnans:
            warn(f"{self.name_row(int(column.isna().argmax()))} has no third cell, and counts as 1. Fill it in.")
            column = column.fillna(1 if column.dtype.kind == "f" else "1")
        return written_weights(column, self.name_row, commas_are_decimal=self.sep == ";")
