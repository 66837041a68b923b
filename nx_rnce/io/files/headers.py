"""Which of the first lines of delimited text are a title, and which is the header."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from nx_rnce.io.cells.names import ROLE_NAMES, plain, usual_ends
from nx_rnce.io.cells.values import NO_VALUE
from nx_rnce.io.files.sniffing import Line, is_plain_number, split_lines, usual_width

LONGEST_TITLE = 20  # lines
METIS_ADVICE = (
    "Convert it with awk '!/^%/ && n++ {print n - 1, $0}' if it has no weights, and read that with format='adjlist'."
)
_LONGEST_COUNT = 12  # digits


class HeaderHints(NamedTuple):
    """What the caller knows about a file's header."""

    header: bool | None = None  # the option
    named: Collection[object] = ()  # names of columns. A line that has them all is the header.
    # For later rows, the columns of the first ones: their names, or their positions if they had no header.
    earlier_columns: Collection[object] = ()
    earlier_header: bool | None = None  # the option that the first file was read with


class Header(NamedTuple):
    names: list[str] | None
    first_row: int  # its position among the lines. Those above it are a title or the header.


# Whether a text is a whole cell somewhere below the line with this number. A node's name may be, and a column's not.
OccursBelow = Callable[[str, int], bool]


def with_inherited_header(hints: HeaderHints, lines: list[Line]) -> HeaderHints:
    """A later file has the first one's option `header`, unless its lines show otherwise."""
    if hints.header is not None or hints.earlier_header is None:
        return hints
    if hints.earlier_header:
        earlier_names = set(map(plain, hints.earlier_columns))
        is_as_before = any(earlier_names.issubset(map(plain, line.cells)) for line in lines[:LONGEST_TITLE])
    else:
        is_as_before = usual_ends(lines[0].cells) is None
    return hints._replace(header=hints.earlier_header) if is_as_before else hints


def header_in_comments(comments: list[str], top: Line, sep: str, named: Collection[object]) -> list[str] | None:
    """Column names in a comment above the `top` line, as SNAP and BioGRID have them."""
    if usual_ends(top.cells):
        return None
    above = comments[: top.number - 1]
    for at, comment in enumerate(above):
        cut_like_rows = [line.cells for line in split_lines([comment[1:]], sep)]
        # The names may have blanks between them even if the cells below do not.
        for names in *cut_like_rows, comment[1:].split():
            if len(names) == len(top.cells) and (usual_ends(names) or _has_all(names, named)):
                return names
        # Other names count in the last comment, if tabs cut it as they cut the rows.
        if at == len(above) - 1 and sep == "\t" and cut_like_rows:
            names = cut_like_rows[0]
            if len(names) == len(top.cells) > 2 and not _has_number(names):
                return names
    return None


def find_header(lines: list[Line], hints: HeaderHints, occurs_below: OccursBelow) -> Header:
    """The names of the columns, if there are any, and where the rows begin."""
    if hints.header is False:
        return Header(None, 0)
    width = usual_width(lines)
    at = _below_title(lines, width)
    if at is None:
        return Header(None, 0)  # the parser will name the bad line
    if hints.header and _groups_columns(lines[at:]):
        at += 1

    top, rest = lines[at], lines[at + 1 :]
    if len(top.cells) == width - 1 and _has_row_names(top, rest):
        return Header(["", *top.cells], at + 1)  # R gives that column no name
    if len(top.cells) < width:
        return Header(top.cells, at + 1)
    if hints.header is None and _numbers_the_columns(top, rest, occurs_below):
        return Header(None, at + 1)
    if hints.header or _has_all(top.cells, hints.named) or _is_header(top, rest, hints, occurs_below):
        return Header(top.cells, at + 1)
    # Above numbers, words can only be a title. Above names, they may be a broken row.
    return Header(None, at if all(map(is_plain_number, top.cells[:2])) else 0)


def refuse_line_of_counts(lines: list[Line], count_line_ends: Callable[[], int]) -> None:
    """Refuse a first line that may give the numbers of nodes and edges, as some formats have it."""
    if len(lines) < 4:
        return
    top = lines[0]
    ids = [cell for line in lines[1:] for cell in line.cells[:2]]
    are_integers = all(cell.isdecimal() and len(cell) <= _LONGEST_COUNT for cell in top.cells + ids)
    if len(top.cells) < 2 or not are_integers:
        return
    node_count = int(top.cells[0])
    if max(map(int, ids)) > node_count:
        return
    line_ends_below = count_line_ends() - top.number
    lines_below = line_ends_below, line_ends_below + 1  # the last line may have no end
    shown = f"Line {top.number} ({' '.join(top.cells)})"
    if int(top.cells[-1]) in lines_below and top.cells[0] == top.cells[-2]:  # "n m" or "n n m"
        raise ValueError(
            f"{shown} could count the nodes and edges, or be an edge. "
            "Make it a comment with #, or pass header=False if it is an edge."
        )
    if node_count in lines_below and len({len(line.cells) for line in lines}) > 1:
        raise ValueError(f"{shown} seems to begin a METIS file. {METIS_ADVICE}")


def _has_all(cells: list[str], names: Collection[object]) -> bool:
    return bool(names) and all(name in cells for name in names)


def _has_number(cells: list[str]) -> bool:
    return any(map(is_plain_number, cells))


def _are_numbers(cells: list[str]) -> bool:
    return bool(cells) and all(map(is_plain_number, cells))


def _below_title(lines: list[Line], width: int) -> int | None:
    """The position of the line that names the columns, or else of the first full one. None if no title is above it."""
    naming = (at for at, line in enumerate(lines[:LONGEST_TITLE]) if _names_columns(line, lines[at + 1 :]))
    full = (at for at, line in enumerate(lines) if len(line.cells) == width and sum(map(bool, line.cells)) > 1)
    for at in next(naming, None), next(full, 0):
        if at is not None and all(_could_be_title(line, width) for line in lines[:at]):
            return at
    return None


def _names_columns(line: Line, rest: list[Line]) -> bool:
    """Whether a line has customary names, or is R's header, which leaves out the column of the rows' names."""
    width = usual_width(rest or [line])
    if width > 2 and len(line.cells) == width - 1 and len(rest) > 1 and not _has_number(line.cells):
        row_names = [row.cells[0] for row in rest]
        if set(row_names) <= set(line.cells) or row_names == [str(number) for number in range(1, len(rest) + 1)]:
            return True
    return len(line.cells) <= width + 1 and usual_ends(line.cells) is not None


def _could_be_title(line: Line, width: int) -> bool:
    filled = list(filter(None, line.cells))
    if len(filled) == 1 and filled[0].isdecimal():
        return line.number == 1 and width > 2  # it counts the rows
    return not is_plain_number(filled[0]) and (len(filled) != width or not _has_number(filled))


def _groups_columns(lines: list[Line]) -> bool:
    """Whether the first line has gaps and stands above a full line of names, as in a spreadsheet's merged cells."""
    if len(lines) <= 2:
        return False
    return not all(lines[0].cells[1:]) and all(lines[1].cells) and not _has_number(lines[1].cells)


def _has_row_names(top: Line, rest: list[Line]) -> bool:
    """Whether each row begins with a number of its own, or with the name of a column."""
    if not any(line.cells[-1] for line in rest):  # the rows are longer only by a separator at their end
        return False
    first_cells = {line.cells[0] for line in rest}
    return len(first_cells) == len(rest) and (all(map(str.isdecimal, first_cells)) or first_cells <= set(top.cells))


def _numbers_the_columns(top: Line, rest: list[Line], occurs_below: OccursBelow) -> bool:
    """pandas calls columns without names 0, 1 and 2. That shows above nodes that are no numbers."""
    if len(rest) < 2 or top.cells != [str(at) for at in range(len(top.cells))]:
        return False
    return not any(_has_number(line.cells[:2]) for line in rest) and not occurs_below("0", top.number)


def _is_header(top: Line, rest: list[Line], hints: HeaderHints, occurs_below: OccursBelow) -> bool:
    """As its cells show, or else as in the first file. Failing both, it asks."""
    if (shown := _shows_header(top, rest, occurs_below)) is not None:
        return shown
    earlier_names = {plain(name) for name in hints.earlier_columns if isinstance(name, str)}
    if hints.earlier_columns and not earlier_names:
        return False
    # A line with none of the earlier names could be a row, since a later file may come without its header.
    if not earlier_names.isdisjoint(map(plain, top.cells)):
        return True
    advice = "Pass header=True or header=False."
    if earlier_names:
        advice = "Give the file the first one's header, or read it by itself with header=True or header=False."
    raise ValueError(f"Line {top.number} ({', '.join(top.cells)}) could be a header or a row of data. {advice}")


def _shows_header(top: Line, rest: list[Line], occurs_below: OccursBelow) -> bool | None:
    """Whether the `top` line is a header, or None if its cells leave that open."""
    names = top.cells
    if not names[0] and all(names[1:]):
        return True  # pandas wrote its index
    has_values = _has_number(names) or any(cell and NO_VALUE.fullmatch(cell) for cell in names[2:])
    if usual_ends(names) and not has_values:
        return True
    columns = [[cell for line in rest for cell in line.cells[at : at + 1] if cell] for at in range(len(names))]
    if _is_header_of_matrix(names, columns, len(rest)):
        return True

    role_names = {name for customary in ROLE_NAMES.values() for name in customary}
    has_role_name = any(plain(cell) in role_names and not occurs_below(cell, top.number) for cell in names)
    has_customary_names = has_role_name or usual_ends(names) is not None
    has_nodes = any(occurs_below(cell, top.number) for cell in names[:2] if cell)
    if has_customary_names:
        return None if has_values or has_nodes else True
    if has_values:
        return False
    if has_nodes:
        # Words that come again among numbers may be the header of a second file, which was appended.
        other_ends = [cell for name, cells in zip(names[:2], columns, strict=False) for cell in cells if cell != name]
        if not _are_numbers(other_ends):
            return False
    elif any(name and _are_numbers(cells) for name, cells in zip(names, columns, strict=True)):
        return True
    return False if any(occurs_below(cell, top.number) for cell in names[2:] if cell) else None


def _is_header_of_matrix(names: list[str], columns: list[list[str]], row_count: int) -> bool:
    """Whether each row is named after a column, and holds only numbers."""
    if is_plain_number(names[0]) or row_count < 2 or len(set(columns[0]) & set(names[1:])) != row_count:
        return False
    return all(is_plain_number(cell) or NO_VALUE.fullmatch(cell) for cells in columns[1:] for cell in cells)
