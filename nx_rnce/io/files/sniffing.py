"""The lines of delimited text as cells, and which separator stands between those."""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nx_rnce.io.cells.names import usual_ends

SPACES = " "  # as a separator, any run of blanks and tabs
COMMENTS = "#%"
# The parsers cut at one ASCII character, so this one takes the place of any other separator.
STAND_IN = "\x1f"
_SEPARATORS = "\t", ";", ",", "|", SPACES, "::"  # in the order in which they are tried
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "\\s+": SPACES}
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_LINES_FOR_SEPARATOR = 50
_LONGEST_CELL = 2**31 - 1


class Line(NamedTuple):
    number: int  # from 1
    cells: list[str]


def is_plain_number(cell: str) -> bool:
    """Whether a cell is a number without a unit or marks for thousands."""
    return _PLAIN_NUMBER.fullmatch(cell) is not None


def separator(given: str) -> str:
    """The text that the option `sep` means."""
    if not isinstance(given, str) or not given or "\n" in given or '"' in given or "\r" in given:
        raise ValueError(f"sep must be what stands between two cells, or 'space' for any run of blanks, not {given!r}.")
    return _SEPARATOR_NAMES.get(given, given)


@contextlib.contextmanager
def cells_of_any_length() -> Iterator[None]:
    """Lift Python's limit on the length of a CSV cell. It holds for the whole process, so it is put back."""
    limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def split_lines(lines: Iterable[str], sep: str, first_number: int = 1) -> Iterator[Line]:
    """The lines that are not empty, cut into trimmed cells. A quoted cell may run over several lines."""
    if sep == SPACES:
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    needs_stand_in = len(sep.encode()) > 1
    if needs_stand_in:
        lines = (line.replace(sep, STAND_IN) for line in lines)
    reader = csv.reader(lines, delimiter=STAND_IN if needs_stand_in else sep, skipinitialspace=True)
    number = first_number
    try:
        for cells in reader:
            if needs_stand_in:
                cells = [cell.replace(STAND_IN, sep) for cell in cells]
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Line(number, cells)
            number = first_number + reader.line_num
    except csv.Error as error:
        raise ValueError(f"Line {number} cannot be cut into cells: {error}.") from None


def cut_into_lines(text: str, sep: str | None, comments: str | None) -> list[Line]:
    """A whole text's lines in cells, without its comments."""
    markers = tuple(COMMENTS if comments is None else comments)
    lines = ["\n" if line.lstrip(" ").startswith(markers) else line + "\n" for line in text.split("\n")]
    return list(split_lines(lines, separator(sep or guess_separator(lines[:_LINES_FOR_SEPARATOR]) or SPACES)))


def usual_width(lines: list[Line]) -> int:
    """The most common number of cells, and in a tie the largest. The later half counts twice, to outvote a title."""
    later_half = lines[-(len(lines) // 2 + 1) :]
    counts = Counter(len(line.cells) for line in later_half + lines)
    return max(counts, key=lambda width: (counts[width], width))


def guess_separator(sample: list[str]) -> str | None:
    """The one that shows a customary header, or else the first that cuts most lines into two cells or more."""
    filled = [line.strip() for line in sample if line.strip()]
    has_tab_or_semicolon = any("\t" in line or ";" in line for line in filled)
    if not has_tab_or_semicolon and all(map(_has_blanks_and_decimal_comma, filled[1:] or filled)):
        return SPACES
    for sep in _SEPARATORS:
        for top in split_lines(filled[:1], sep):
            # Among the words of a title, "from" and "to" are no header.
            if usual_ends(top.cells) and (sep != SPACES or len(top.cells) == 2):
                return sep
    for sep in _SEPARATORS:
        lines = [Line(line.number, list(filter(None, line.cells))) for line in split_lines(sample, sep)]
        if lines and usual_width(lines) >= 2:
            return sep
    return None


def _has_blanks_and_decimal_comma(line: str) -> bool:
    """Whether a line is like `a b 0,5` or `a b 2`, with no other comma."""
    *ends, last = line.split()
    return len(ends) >= 2 and re.fullmatch(r"\d+(,\d+)?", last) is not None and not any("," in end for end in ends)


def guess_list_separator(sample: list[str]) -> str:
    """The separator of lines of any length, of which most may have one cell."""
    with_several_cells = [line for line in sample if re.search(r"\S[\s;,|]+\S", line)]
    return guess_separator(with_several_cells[:500]) or SPACES


def rival_separator(sample: list[str], sep: str) -> str | None:
    """Another separator that occurs equally often on all lines, and inside the ids, where no blank follows it."""
    texts = [line.strip() for line in sample if line.strip()]
    if sep == "\t" or any('"' in text or usual_ends(text.split(sep)) for text in texts):
        return None
    ids = [cell for text in texts for cell in text.split(sep)[:2]]
    for rival in ";,|":
        cuts_all_alike = rival != sep and len({text.count(rival) for text in texts}) == 1
        if cuts_all_alike and any(rival in cell.replace(rival + " ", "") for cell in ids):
            return rival
    return None
