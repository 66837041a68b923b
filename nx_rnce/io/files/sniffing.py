"""What the first lines of a delimited file say about it: separator, title and header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from nx_rnce.io.cells.names import ROLE_NAMES, plain, usual_ends
from nx_rnce.io.cells.values import NO_VALUE

SPACES = " "
COMMENTS = "#%"
# The parsers cut at one ASCII character, so this one takes the place of any other separator.
STAND_IN = "\x1f"
_SEPARATORS = "\t", ";", ",", "|", SPACES, "::"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "\\s+": SPACES}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[^,]+\s[^,]+\s\d+(,\d+)?")
_LONGEST_TITLE = 20
METIS = (
    "Convert it with awk '!/^%/ && n++ {print n - 1, $0}' if it has no weights, and read that with format='adjlist'."
)


class Line(NamedTuple):
    number: int
    cells: list[str]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def separator(given: str) -> str:
    """The text that the option `sep` means."""
    if not isinstance(given, str) or not given or "\n" in given or '"' in given or "\r" in given:
        raise ValueError(f"sep must be what stands between two cells, or 'space' for any run of blanks, not {given!r}.")
    return _SEPARATOR_NAMES.get(given, given)


def split_lines(lines: Iterable[str], sep: str, first: int = 1) -> Iterator[Line]:
    """The lines that are not empty, in cells. SPACES stands for any run of blanks."""
    if sep == SPACES:
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    if replaced := len(sep.encode()) > 1:
        lines = (line.replace(sep, STAND_IN) for line in lines)
    reader, number = csv.reader(lines, delimiter=STAND_IN if replaced else sep, skipinitialspace=True), first
    try:
        for cells in reader:
            cells = [cell.replace(STAND_IN, sep) for cell in cells] if replaced else cells
            if any(cells := [cell.strip() for cell in cells]):
                yield Line(number, cells)
            number = first + reader.line_num
    except csv.Error:
        raise ValueError(f"Line {number} has an endless cell. Is a closing quote missing?") from None


def cut_into_lines(text: str, sep: str | None, comments: str | None) -> list[Line]:
    """A text's lines in cells, without its comments."""
    markers = tuple(COMMENTS if comments is None else comments)
    lines = ["\n" if line.lstrip(" ").startswith(markers) else line + "\n" for line in text.split("\n")]
    return list(split_lines(lines, separator(sep or guess_separator(lines[:50]) or SPACES)))


def without_title(lines: list[Line]) -> list[Line]:
    """A matrix's lines, without those above it that have one cell."""
    is_title = [
        not any(line.cells[1:]) and (len(line.cells) == 1 or not is_number(line.cells[0]))
        for line in lines[:_LONGEST_TITLE]
    ]
    return lines[is_title.index(False) :] if False in is_title else lines


def usual_width(lines: list[Line]) -> int:
    """How many cells most lines have. In a tie, the most."""
    counts = Counter(len(line.cells) for line in lines[-(len(lines) // 2 + 1) :] + lines)
    return max(counts, key=lambda width: (counts[width], width))


def guess_separator(sample: list[str]) -> str | None:
    """The first that cuts most lines into two cells or more."""
    filled = [line.strip() for line in sample if line.strip()]
    if all(map(_DECIMAL_COMMA.fullmatch, filled[1:] or filled)) and not any(
        re.search("[\t;]", line) for line in filled
    ):
        return SPACES
    for sep in _SEPARATORS:
        if any(
            usual_ends(line.cells) and (len(line.cells) == 2 or sep != SPACES) for line in split_lines(filled[:1], sep)
        ):
            return sep
    for sep in _SEPARATORS:
        lines = [Line(line.number, list(filter(None, line.cells))) for line in split_lines(sample, sep)]
        if lines and usual_width(lines) >= 2:
            return sep
    return None


def guess_list_separator(sample: list[str]) -> str:
    """For lines of any length, of which most may have one cell."""
    return guess_separator([line for line in sample if re.search(r"\S[\s;,|]+\S", line)][:500]) or SPACES


def rival_separator(sample: list[str], sep: str) -> str | None:
    """Another that would cut all lines alike, stands among the ids, and is no punctuation."""
    texts = [line.strip() for line in sample if line.strip()]
    if sep == "\t" or any('"' in text or usual_ends(text.split(sep)) for text in texts):
        return None
    for rival in {";", ",", "|"} - {sep}:
        among_ids = (rival in cell.replace(rival + " ", "") for text in texts for cell in text.split(sep)[:2])
        if len({text.count(rival) for text in texts}) == 1 and any(among_ids):
            return rival
    return None


def header_in_comments(notes: list[str], lines: list[Line], sep: str, named: Collection[object]) -> list[str] | None:
    """Column names in a comment above the rows, as SNAP and BioGRID have them."""
    top, above = lines[0].cells, notes[: lines[0].number - 1]
    for note in [] if usual_ends(top) else above:
        # Its names may be apart by blanks even if the cells below are not.
        for line in *split_lines([note[1:]], sep), Line(0, note[1:].split()):
            is_meant = usual_ends(line.cells) or (named and all(name in line.cells for name in named))
            fits = note is above[-1] and line.number and sep == "\t" and len(top) > 2
            if len(line.cells) == len(top) and (is_meant or (fits and not any(map(is_number, line.cells)))):
                return line.cells
    return None


def find_header(
    lines: list[Line],
    header: bool | None,
    recurs: Callable[[str, int], bool],
    count: Callable[[], int],
    named: Collection[object],
) -> tuple[list[str] | None, int]:
    """The column names if there are any, and which of `lines` is the first row. Lines above are a title.

    `recurs` tells whether a text is a cell again below a line, as a node's name may be and a column's is not.
    `count` gives the file's line ends. A line that has all the columns that the caller `named` is the header.
    """
    if header is False:
        return None, 0
    width = usual_width(lines)
    if header is None:
        refuse_counts(lines, count)
    at = next((at for at, line in enumerate(lines[:_LONGEST_TITLE]) if _names_columns(line, lines[at + 1 :])), None)
    if at is None or not all(_could_be_title(line, width) for line in lines[:at]):
        full = (at for at, line in enumerate(lines) if len(line.cells) == width and sum(map(bool, line.cells)) > 1)
        at = next(full, 0)
        if not all(_could_be_title(line, width) for line in lines[:at]):
            return None, 0  # the reader will name the bad line
    below = lines[at + 1].cells if len(lines) > at + 2 else [""]
    if header and not all(lines[at].cells[1:]) and all(below) and not any(map(is_number, below)):
        at += 1  # a row that groups the columns stands above their names
    top, rest = lines[at], lines[at + 1 :]
    firsts = {line.cells[0] for line in rest}
    names_rows = len(firsts) == len(rest) and (all(map(str.isdecimal, firsts)) or firsts <= {*top.cells})
    if len(top.cells) == width - 1 and names_rows:
        return ["", *top.cells], at + 1  # R names the rows, and gives that column no name
    if len(top.cells) < width:
        return top.cells, at + 1
    if header is None and _are_positions(top, rest, recurs):
        return None, at + 1
    if header or (named and all(name in top.cells for name in named)) or _is_header(top, rest, recurs):
        return top.cells, at + 1
    # Above numbers, words can only be a title. Above names, they may be a broken row.
    return None, at if all(map(is_number, top.cells[:2])) else 0


def refuse_counts(lines: list[Line], count: Callable[[], int]) -> None:
    """Some formats begin with the numbers of nodes and edges."""
    top, ids = lines[0].cells, [cell for line in lines[1:] for cell in line.cells[:2]]
    if len(lines) < 4 or len(top) < 2 or not all(cell.isdecimal() and len(cell) < 13 for cell in top + ids):
        return
    if max(map(int, ids)) > (nodes := int(top[0])):
        return
    below = (after := count() - lines[0].number), after + 1
    if int(top[-1]) in below and top[0] == top[-2]:
        raise ValueError(
            f"Line {lines[0].number} ({' '.join(top)}) could count the nodes and edges, or be an edge. "
            "Make it a comment with #, or pass header=False if it is an edge."
        )
    if nodes in below and len({len(line.cells) for line in lines}) > 1:
        raise ValueError(f"Line {lines[0].number} ({' '.join(top)}) seems to begin a METIS file. {METIS}")


def _are_positions(top: Line, rest: list[Line], recurs: Callable[[str, int], bool]) -> bool:
    """pandas calls columns without names 0, 1 and 2, which shows above nodes that are no numbers."""
    if len(rest) < 2 or top.cells != [str(at) for at in range(len(top.cells))]:
        return False
    return not any(is_number(cell) for line in rest for cell in line.cells[:2]) and not recurs("0", top.number)


def _names_columns(line: Line, rest: list[Line]) -> bool:
    """A header may be shorter than its rows: R leaves out the first name, and some let the last stand for several."""
    width = usual_width(rest or [line])
    if len(line.cells) == width - 1 and not any(map(is_number, line.cells)) and width > 2 and len(rest) > 1:
        firsts = [own.cells[0] for own in rest]
        if {*firsts} <= {*line.cells} or firsts == [str(number) for number in range(1, len(rest) + 1)]:
            return True
    return len(line.cells) <= width + 1 and usual_ends(line.cells) is not None


def _could_be_title(line: Line, width: int) -> bool:
    filled = list(filter(None, line.cells))
    if len(filled) == 1 and filled[0].isdecimal():
        return line.number == 1 and width > 2  # it counts the rows
    return not is_number(filled[0]) and (len(filled) != width or not any(map(is_number, filled)))


def _is_header(top: Line, rest: list[Line], recurs: Callable[[str, int], bool]) -> bool:
    columns = [[cell for line in rest for cell in line.cells[at : at + 1] if cell] for at in range(len(top.cells))]
    if not top.cells[0] and all(top.cells[1:]):
        return True  # pandas wrote its index
    has_role = any(
        plain(cell) in names and not recurs(cell, top.number) for cell in top.cells for names in ROLE_NAMES.values()
    )
    customary = usual_ends(top.cells) is not None or has_role
    numbered = any(map(is_number, top.cells)) or any(cell and NO_VALUE.fullmatch(cell) for cell in top.cells[2:])
    if usual_ends(top.cells) and not numbered:
        return True
    names_rows = len(rest) == len({*columns[0]} & {*top.cells[1:]}) > 1 and not is_number(top.cells[0])
    if names_rows and all(is_number(cell) or NO_VALUE.fullmatch(cell) for own in columns[1:] for cell in own):
        return True  # of a matrix
    repeated = any(recurs(cell, top.number) for cell in top.cells[:2] if cell)
    # Two files joined end to end repeat their header.
    ends = [cell for name, own in zip(top.cells[:2], columns, strict=False) for cell in own if cell != name]
    if not customary and (numbered or (repeated and not (ends and all(map(is_number, ends))))):
        return False
    above_numbers = any(cell and own and all(map(is_number, own)) for cell, own in zip(top.cells, columns, strict=True))
    if not (numbered or repeated) and (customary or above_numbers):
        return True
    if not customary and any(recurs(cell, top.number) for cell in top.cells[2:] if cell):
        return False
    raise ValueError(
        f"Line {top.number} ({', '.join(top.cells)}) could be a header or a row of data. "
        "Pass header=True or header=False."
    )
