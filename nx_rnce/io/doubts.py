"""Signs that a table is not what the order or the names of its columns suggest.

A sign never chooses a reading. It leads to a question, because the usual reading would be wrong without a word.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.lazy import pd
from nx_rnce.io.cells.content import ColumnContent
from nx_rnce.io.cells.ids import Ids
from nx_rnce.io.cells.names import (
    USERS,
    is_id,
    is_row_number,
    paired_columns,
    plain,
    side_of,
    sounds_like,
    usual_ends,
)
from nx_rnce.io.question import ask, ask_about_roles
from nx_rnce.io.roles import free_columns
from nx_rnce.io.rows import Roles, TableRows

# A pattern among fewer values than this arises by chance in any small graph, and is no sign of anything.
MIN_EVIDENCE = 10
# Two columns of integers count the same things if they have this share of their range in common.
_COMMON_RANGE_OF_ENDS = 0.5
# Counts overlap with ids by chance, so a further column needs more.
_COMMON_RANGE_OF_RIVAL = 0.8
_TOP_STARS = 5
# A table of up to this many columns of numbers is taken for a list of edges, unless its cells are like a matrix's.
_WIDEST_EDGE_LIST = 4
_IDS_TRIED_FIRST = 1000


class EndColumns:
    """The two columns that were taken for the ends, with their distinct ids."""

    def __init__(self, roles: Roles, ids: Sequence[Ids]) -> None:
        self.positions = roles["source"], roles["target"]
        self.ids = [column.distinct for column in ids]
        self.contents = [ColumnContent(pd.Series(distinct)) for distinct in self.ids]

    def are_one_set(self) -> bool:
        """Whether both seem to hold the same kind of node: they share a name, or most of their range of numbers."""
        common_range = _common_range(*self.contents)
        return _share_an_id(*self.ids) if common_range is None else common_range >= _COMMON_RANGE_OF_ENDS


def _common_range(first: ColumnContent, second: ColumnContent) -> float | None:
    """The share of their joint range that both columns cover. None unless both hold numbers."""
    if first.number_range is None or second.number_range is None:
        return None
    starts = sorted([first.number_range[0], second.number_range[0]])
    stops = sorted([first.number_range[1], second.number_range[1]])
    return max(stops[0] - starts[1] + 1, 0) / (stops[1] - starts[0] + 1)


def _share_an_id(first: pd.Index, second: pd.Index) -> bool:
    if first.dtype != second.dtype:  # in a file, 7 is "7"
        first, second = first.astype(str), second.astype(str)
    return bool(first.isin(second[:_IDS_TRIED_FIRST]).any() or first.isin(second).any())


# Which columns hold the nodes


def confirm_ends(rows: TableRows, roles: Roles, ends: EndColumns, options: GraphOptions) -> None:
    """Ask if other columns could hold the nodes as well as the two that were taken unasked."""
    free = free_columns(rows.names, roles)
    others = [at for at in free if at not in ends.positions]
    if usual_ends([rows.names[at] for at in free]):
        if _names_could_mislead(rows, ends, others):
            raise ask_about_roles(rows, options, "which columns hold the nodes")
    elif rows.other_layout or _order_could_mislead(rows, ends, others):
        raise ask_about_roles(rows, options, "which columns hold the nodes", _only_reading(rows, roles))


def _is_named_otherwise(name: Hashable) -> bool:
    """Whether a name hints at something other than nodes, as score and index do."""
    return sounds_like(name) is not None or is_row_number(name)


def _could_hold_nodes(rows: TableRows, position: int) -> bool:
    return not _is_named_otherwise(rows.names[position]) and rows.content(position).could_be_ids


def _names_could_mislead(rows: TableRows, ends: EndColumns, others: list[int]) -> bool:
    """`from` may say since when a fact held, `source` where it was found, and `app` how two users met."""
    source, target = ends.positions
    source_count, target_count = map(len, ends.ids)
    if side_of(rows.names[source]) == USERS:
        return target_count < MIN_EVIDENCE and any(_holds_users_too(rows, at, ends.ids[0]) for at in others)
    if not others or plain(rows.names[source]) not in ("source", "from"):
        return False
    if all(content.could_be_times for content in ends.contents):
        return sum(_could_hold_nodes(rows, at) for at in others) >= 2
    if ends.contents[0].begins_with_numbers or (target == source + 1 and source_count >= MIN_EVIDENCE):
        return False
    earlier = [at for at in others if at < max(source, target) and _could_hold_nodes(rows, at)]
    return any(rows.content(at).distinct_count >= 2 * source_count for at in earlier) and not ends.are_one_set()


def _holds_users_too(rows: TableRows, position: int, users: pd.Index) -> bool:
    if not _could_hold_nodes(rows, position):
        return False
    return users.astype(str).isin(rows.column(position).astype(str)).sum() >= MIN_EVIDENCE


def _order_could_mislead(rows: TableRows, ends: EndColumns, others: list[int]) -> bool:
    """Whether something speaks against the first two free columns, or for another one."""
    names = rows.names
    pairs_by_name = [set(pair) for pair in paired_columns(names)]
    if set(ends.positions) in pairs_by_name:
        return False
    end_names = [names[at] for at in ends.positions]
    if not others:
        # A column of nodes beside one of measurements is a table of nodes.
        are_measured = [
            content.has_fractions or sounds_like(name) == "weight"
            for name, content in zip(end_names, ends.contents, strict=True)
        ]
        return sum(are_measured) == 1 and not any(map(is_row_number, end_names))

    first, second = ends.contents
    if any(map(_is_named_otherwise, end_names)) or not (first.could_be_ids and second.could_be_ids):
        return True
    if first.could_be_times != second.could_be_times:
        return True
    if any(pair <= {*ends.positions, *others} for pair in pairs_by_name):
        return True
    called_ids = [at for at in (*ends.positions, *others) if is_id(names[at]) and not is_row_number(names[at])]
    if len(called_ids) >= 2 and any(at in others for at in called_ids):
        return True
    return not ends.are_one_set() and any(_is_rival(rows, at, ends) for at in others)


def _is_rival(rows: TableRows, position: int, ends: EndColumns) -> bool:
    """Whether a further column could take the place of an end. Names can, and numbers that vary as much as ids."""
    content = rows.content(position)
    if not _could_hold_nodes(rows, position) or content.could_be_times:
        return False
    if content.numbers is None:
        return content.distinct_count > 1
    first_count, second_count = map(len, ends.ids)
    has_word_between = ends.contents[0].begins_with_numbers and not ends.contents[1].begins_with_numbers
    if has_word_between and second_count < min(first_count, content.distinct_count):  # as in "1 knows 2"
        return True
    if content.distinct_count < MIN_EVIDENCE:
        return False
    if content.distinct_count > min(first_count, second_count):
        return True
    return any((_common_range(content, end) or 0) > _COMMON_RANGE_OF_RIVAL for end in ends.contents)


def _only_reading(rows: TableRows, roles: Roles) -> Roles | None:
    """The ends, if all other columns are ruled out. Without a header, one of dates is the times."""
    free = free_columns(rows.names, roles)
    # A column called id may hold nodes. pandas' column of row numbers does not.
    possible = [
        at
        for at in free
        if plain(rows.names[at]) not in ("", "unnamed0")
        and not sounds_like(rows.names[at])
        and rows.content(at).could_be_ids
    ]
    if len(possible) != 2:
        return None
    reading = {"source": possible[0], "target": possible[1]}
    rest = [at for at in free if at not in possible and not rows.content(at).is_empty]
    if rows.has_header or not rest:
        return reading
    is_log = len(rest) == 1 and rows.content(rest[0]).has_dates and "time" not in roles
    return reading | {"time": rest[0]} if is_log else None


def could_be_matrix(rows: TableRows) -> bool:
    """Whether a table of numbers has the shape or the cells of a matrix. Its first column may name the rows."""
    height, width = rows.frame.shape
    if width < 3 or height < 2 or usual_ends(rows.names):
        return False
    if not all(rows.content(at).begins_with_numbers for at in range(1, min(width, _WIDEST_EDGE_LIST + 1))):
        return False
    has_row_names = rows.names[0] == "" or not rows.content(0).begins_with_numbers
    if _is_square_with_empty_diagonal(rows, has_row_names):
        return True
    is_wide = width > _WIDEST_EDGE_LIST
    if has_row_names:
        return (is_wide or _holds_cells(rows.content(1))) and rows.column(0).is_unique
    return (is_wide and height == width) or (_holds_cells(rows.content(0)) and _holds_cells(rows.content(1)))


def _holds_cells(content: ColumnContent) -> bool:
    """Whether a column has fractions, or nothing above 1, as one of a matrix has and one of ids has not."""
    return content.has_fractions or (content.number_range is not None and content.number_range[1] <= 1)


def _is_square_with_empty_diagonal(rows: TableRows, has_row_names: bool) -> bool:
    cells = rows.frame.iloc[:, 1:] if has_row_names else rows.frame
    if len(cells) == cells.shape[1] + 1 and not (has_row_names or rows.has_header):
        cells = cells.iloc[1:]  # the first line may number the columns
    if len(cells) != cells.shape[1]:
        return False
    return all(str(cells.iat[at, at]).strip("0.,") in ("", "nan", "<NA>") for at in range(len(cells)))


# What a column without a name holds


def nameless_weights(rows: TableRows, roles: Roles, ends: EndColumns, options: GraphOptions) -> Roles:
    """Without a header, one further column holds the weights, as in `u v w`. Ask about anything else."""
    rest = [at for at in range(len(rows.names)) if at not in roles.values() and not rows.content(at).is_empty]
    if not rest:
        return {}
    if len(rest) == 1 and _are_plain_strengths(rows.content(rest[0]), ends, options):
        return {"weight": rest[0]}
    only_reading = None
    if len(rest) == 1 and rows.content(rest[0]).has_dates and "time" not in roles:
        only_reading = {"source": roles["source"], "target": roles["target"], "time": rest[0]}
    raise ask_about_roles(rows, options, f"what is in column {' and '.join(map(str, rest[:3]))}", only_reading)


def _are_plain_strengths(content: ColumnContent, ends: EndColumns, options: GraphOptions) -> bool:
    """Whether numbers show no sign of being times, ratings or the codes of relations."""
    if content.numbers is None or content.number_range is None or content.could_be_times:
        return False
    lowest, highest = content.number_range
    if lowest < 0 or (lowest == 0 and not content.has_fractions):  # nobody lists edges of weight zero
        return False
    if pd.Series(content.numbers, copy=False).is_monotonic_increasing and content.distinct_count >= MIN_EVIDENCE:
        return False  # a log is written in the order of time
    could_be_stars = highest == _TOP_STARS and content.distinct_count > 2 and not (2 * content.numbers % 1).any()
    if not could_be_stars:
        return True
    has_two_sides = not ends.are_one_set() if options.bipartite is None else options.bipartite
    return not has_two_sides


# Whether the ends are one set of nodes or two


def confirm_one_set(
    rows: TableRows, roles: Roles, nodes: Sequence[Hashable], sources: np.ndarray, targets: np.ndarray
) -> None:
    """Ask if two columns of integers seem to be numbered apart, so that user 5 and film 5 would merge."""
    end_names = [rows.names[roles["source"]], rows.names[roles["target"]]]
    if rows.has_header and (usual_ends(end_names) or paired_columns(end_names)):
        return
    are_called_ids = all(map(is_id, end_names)) or any(side_of(name) is not None for name in end_names)
    if seem_numbered_apart(nodes, sources, targets, are_called_ids):
        raise ask(
            rows,
            f"whether equal numbers in the columns {end_names[0]!r} and {end_names[1]!r} are the same node",
            "Pass bipartite=True if they are of two kinds, such as users and items. Otherwise pass bipartite=False.",
        )


def seem_numbered_apart(
    nodes: Sequence[Hashable], sources: np.ndarray, targets: np.ndarray, are_called_ids: bool = False
) -> bool:
    """Whether one end's integers run on beyond the other's, and the two are equal about as often as by chance.

    One set of nodes has either no self-loops or far more. Under two names of ids, the ranges need not differ.
    """
    ids = np.array(nodes, np.float64)
    source_counts, target_counts = (np.bincount(end, minlength=len(ids)) for end in (sources, targets))
    is_beyond = ids > min(ids[source_counts > 0].max(), ids[target_counts > 0].max())
    if not are_called_ids and (source_counts + target_counts)[is_beyond].sum() < MIN_EVIDENCE:
        return False
    loops_by_chance = source_counts @ target_counts / len(sources)
    loops = np.count_nonzero(sources == targets)
    if loops_by_chance == 0 or not loops_by_chance / 4 - 1 < loops < 4 * loops_by_chance + 4:
        return False
    # An undirected list often has the lower end first throughout.
    steps = ids[sources] - ids[targets]
    return bool(steps.min() < 0 < steps.max())
