"""Text that passes for a list of edges, but may be something else."""

import re
from dataclasses import dataclass

from nx_rnce.inputs.columns import usual_ends
from nx_rnce.inputs.files.formats import METIS
from nx_rnce.inputs.files.lists import with_cells_opened
from nx_rnce.inputs.files.matrices import is_value, named_by_r
from nx_rnce.inputs.files.sniffing import (
    are_numbered,
    cut_into_lines,
    guess_list_separator,
    guess_separator,
    is_number,
    without_title,
)
from nx_rnce.options.declarations import DEFAULT_WEIGHT, FileOptions

_LINES, _BYTES, _SPREAD = 500, 1 << 21, 2000
# Fewer distinct values than this say nothing about a column.
_FEWEST = 8
# An edge list has its two ends, a weight and a time. More columns of numbers are more likely a matrix.
_WIDEST_EDGE = 4
_COUNT = re.compile("[0-9]{1,12}")
_FRACTION = re.compile(r"-?\d*[.,]\d+([eE][-+]?\d+)?")
_LGL = re.compile(r"(?:# \S+\n(?:[^\s#]+(?: [-+.\deE]+)?\n)*+){2,}")
TRIPLES = (
    "triples of a node, a relation and a node, with no weights in the third column. "
    "For that, pass source=0, target=2, weight=None."
)


@dataclass(frozen=True)
class Sample:
    """Enough of a text to judge it by."""

    head: str  # its first lines
    rows: list[list[str]]  # their cells
    spread: list[list[str]]  # the cells of lines from all over, since a sorted file begins unlike the rest
    count: int | None  # of all rows, where the first line could be a matrix's or could count them
    options: FileOptions

    @property
    def width(self) -> int:
        return len(self.rows[-1])


def sample_of(data: bytes, options: FileOptions) -> Sample | None:
    """None if there are no two rows."""
    lines = data[:_BYTES].split(b"\n", _LINES)
    is_whole = len(lines) <= _LINES and len(data) <= _BYTES
    head = b"\n".join(lines if is_whole else lines[:-1]).decode()
    filled = [line for line in head.split("\n") if re.match(r"[^#%]", line)]
    sep = options.sep or guess_separator(filled) or guess_list_separator(filled)

    def cut(text: str) -> list[list[str]]:
        return [line.cells for line in cut_into_lines(text, sep, options.comments)]

    cells = cut_into_lines(head, sep, options.comments)
    if len(rows := [line.cells for line in without_title(cells)]) < 2:
        return None
    if len(rows[0]) > _WIDEST_EDGE and not any(row[-1] for row in rows):
        rows = [row[:-1] for row in rows]  # each ends with a separator
    if is_whole:
        return Sample(head, rows, rows, len(rows), options)
    count = None
    if len(rows[0]) >= len(rows) - 1 or _could_count(rows):
        rest = data.count(b"\n", len(head.encode()), len(data) - (len(data[-99:]) - len(data[-99:].rstrip())))
        count = len(rows) + rest
    starts = sorted({data.find(b"\n", len(data) * at // _SPREAD) + 1 for at in range(_SPREAD)})
    spread = (data[start : start + 1000].partition(b"\n")[0] for start in starts if len(rows[-1]) == 3)
    whole_cells = b"\n".join(line for line in spread if line.count(b'"') % 2 == 0)
    return Sample(head, rows, cut(whole_cells.decode(errors="ignore")), count, options)


def is_labelled_matrix(sample: Sample) -> bool:
    """Whether the first line names the columns as the first column names the rows."""
    (top, *body), width = sample.rows, sample.width
    if sample.count != width or not (width > _WIDEST_EDGE or _is_grid(sample)):
        return False
    firsts = {row[0] for row in body}
    has_corner = len(top) == width - 1 or (len(top) == width and not is_number(top[0]))
    return has_corner and len(firsts) == len(body) and firsts <= set(top[1 - width :])


def lookalike(sample: Sample, failed: bool) -> str | None:
    """What else the text looks like, and what to do then. Less will do if reading it as edges has `failed`."""
    if found := _lgl(sample) or _counts(sample, failed) or _from_r(sample) or _brackets(sample):
        return found
    # Customary names, or a named column of weights, leave no doubt that it is a table.
    if any(map(usual_ends, sample.rows[:20])) or sample.options.weight not in (None, DEFAULT_WEIGHT):
        return None
    return _matrix(sample, failed) or _adjacency_list(sample, failed) or _row_numbers(sample) or _triples(sample)


def _lgl(sample: Sample) -> str | None:
    if _LGL.fullmatch(sample.head.rstrip() + "\n") and re.search(r"\n[^#].*\n#", sample.head):
        return "LGL, where '# a' is a node and the lines below are its neighbours. For that, pass format='lgl'."
    return None


def _brackets(sample: Sample) -> str | None:
    if all(row[0].startswith(("(", "[")) and not re.search(r"[)\]]", row[0]) for row in sample.rows):
        return "pairs in brackets, which become part of the names. Delete the brackets."
    return None


def _could_count(rows: list[list[str]]) -> bool:
    """Whether the first line is numbers, the first of which no node exceeds."""
    top, ids = rows[0], [cell for row in rows[1:] for cell in row[:2]]
    all_numbers = 2 <= len(top) <= 3 and all(map(_COUNT.fullmatch, top + ids))
    return len(rows) > 3 and all_numbers and max(map(int, ids)) <= int(top[0])


def _counts(sample: Sample, failed: bool) -> str | None:
    numbers = all(_COUNT.fullmatch(cell) for row in sample.rows for cell in row)
    if sample.options.header is not None or sample.count is None or not numbers or len(sample.rows[0]) < 2:
        return None
    top, below = list(map(int, sample.rows[0])), sample.count - 1
    metis = f"a METIS file, which read_graph does not read. {METIS}"
    if failed and below == top[0] and top[2:3] in ([1], [10], [11]) and len(top) <= 4:  # its codes for weights
        return metis
    if not _could_count(sample.rows):
        return None
    # In METIS, line u lists v just if line v lists u.
    lines = [line.split() for line in sample.head.split("\n") if not line.startswith("%")][1:]
    pairs = {(str(node), other) for node, line in enumerate(lines, 1) for other in line}
    seen = {(node, other) for node, other in pairs if _COUNT.fullmatch(other) and int(other) <= len(lines)}
    if below <= top[0] and seen and all(pair[::-1] in seen for pair in seen):
        return metis
    if below == top[-1] and top[0] == top[-2]:
        return "edges below a line that counts nodes and edges. If so, make that line a comment with #."
    return None


def _from_r(sample: Sample) -> str | None:
    """R numbers the rows, and gives that column no name."""
    top, *body = sample.rows
    if sample.options.header is None and len(top) == sample.width - 1 and usual_ends(top) and are_numbered(body):
        return "a table whose first column numbers the rows and has no name. For that, pass header=True."
    return None


def _is_grid(sample: Sample) -> bool:
    """Whether all but the first line and the first column could be cells of a matrix."""
    width = sample.width
    return width > 2 and all(len(row) == width and all(map(is_value, row[1:50])) for row in sample.rows[1:20])


def _matrix(sample: Sample, failed: bool) -> str | None:
    if not _is_grid(sample):
        return None
    top, width = sample.rows[0], sample.width
    has_header = not all(map(is_number, top)) or sample.count == width + 1
    body = sample.rows[has_header:]
    firsts, is_wide = [row[0] for row in body], width > _WIDEST_EDGE
    if has_header and sample.count == width > 3 and named_by_r(firsts, top[1 - width :]):
        return "an adjacency matrix. For that, pass format='matrix'."
    if top[0] and sample.count == width + has_header and all(map(is_value, firsts)):
        diagonal = {cell for at, row in enumerate(body) for cell in row[at : at + 1]}
        symmetric = [list(column) for column in zip(*body, strict=False)] == body
        fractions = any(_FRACTION.fullmatch(cell) for row in body for cell in row[:2])
        if is_wide or fractions or diagonal <= {"0", "0.0", ""} or (symmetric and (failed or len(diagonal) == 1)):
            return "an adjacency matrix. For that, pass format='matrix'."
    if (
        sample.count == width - 1
        and all(map(is_value, top[1:]))
        and not any(is_value(row[0]) for row in sample.rows)
        and (failed or is_wide)
    ):
        return "an adjacency matrix with a name for each row. For that, pass format='matrix'."
    named_rows = has_header and len(set(firsts)) == len(firsts) > 1 and not all(map(is_number, firsts))
    only_bits = is_wide and {cell for row in body for cell in row[1:]} <= {"0", "1"}
    if only_bits or (named_rows and (is_wide or not top[0] or len(top) < width)):
        if named_rows and sample.count == width:
            return "a matrix whose rows and columns differ in their names. For that, pass format='matrix'."
        return "a matrix of two sets of nodes, in rows and in columns. For that, pass format='matrix', bipartite=True."
    return None


def _adjacency_list(sample: Sample, failed: bool) -> str | None:
    rows = [cells for row in sample.rows if (cells := list(filter(None, row)))]
    further, firsts = {cell for row in rows for cell in row[2:]}, {row[0] for row in rows}
    if not sample.rows[0][0] or len(firsts) < len(rows) or any(map(_FRACTION.fullmatch, further)):
        return None
    widths, pairs = set(map(len, rows)), {(row[0], cell) for row in rows for cell in row[1:]}
    known = further & {cell for row in rows for cell in row[:2]}
    further_are_nodes = bool(further) and known == further
    # Names are no weights, so it is enough that half of them come again.
    are_names = bool(known) and 2 * len(known) >= len(further) and not any(map(is_value, further))
    ragged = len(widths) > 2 or (len(widths) == 2 and (further_are_nodes or are_names))
    all_are_nodes = are_names and {other for _, other in pairs} <= firsts
    is_plain = all(node.endswith(":") for node in firsts) or with_cells_opened(rows) is not rows
    # Where all nodes have as many neighbours, it shows only in that each edge is listed at both ends.
    mutual = (
        further_are_nodes
        and len(pairs) == sum(map(len, rows)) - len(rows)
        and all(pair[::-1] in pairs for pair in pairs)
    )
    if mutual or is_plain or (failed and (ragged or all_are_nodes)):
        return "an adjacency list, where a line is a node and all its neighbours. For that, pass format='adjlist'."
    return None


def _row_numbers(sample: Sample) -> str | None:
    rows = sample.rows
    if {len(row) for row in rows} != {3} or not all(_COUNT.fullmatch(row[0]) for row in rows):
        return None
    order = [int(row[0]) for row in rows]
    first, second, third = ({row[at] for row in rows} for at in range(3))
    are_apart = order == sorted(order) and 4 * len(first & second) < len(second)
    if are_apart and len(third) >= _FEWEST and len(second & third) > 0.5 * len(second | third):
        return "edges after a column of times or row numbers. For that, pass source=1, target=2, weight=None."
    if order not in (list(range(len(rows))), list(range(1, len(rows) + 1))):
        return None
    are_names = not any(map(is_value, second | third)) and bool(second & third)
    if are_names or (len(third) >= _FEWEST and len(second & third) > 0.8 * len(second | third)):
        return "edges after a column of row numbers. For that, pass source=1, target=2, weight=None."
    return None


def _triples(sample: Sample) -> str | None:
    if sample.options.header or not are_triples([row for row in sample.spread if len(row) == 3]):
        return None
    return TRIPLES


def are_triples(rows: list[list[str]]) -> bool:
    """Whether the third column is more like the first than the second is."""
    first, second, third = ({row[at] for row in rows} for at in range(3))
    if not rows or any(map(_FRACTION.fullmatch, third)):
        return False
    if 2 * sum(is_value(row[2]) for row in rows) < len(rows):
        likely = len(first & third) > len(first & second) or (len(second) < len(third) and not first & second)
    else:
        few_relations = 2 * len(second) <= min(len(first), len(third)) and len(first) <= 2 * len(third)
        same_nodes = len(first & third) > 0.8 * len(first | third) and len(first & second) < 0.5 * len(first | second)
        # As in `1 -> 2`.
        one_word = len(second) == 1 and not is_value(rows[0][1]) and bool(first & third)
        likely = one_word or (len(third) >= _FEWEST and (few_relations or same_nodes))
    return likely
