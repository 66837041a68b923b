"""pandas edge tables to CSR."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.columns import Columns, choose_columns, name_two_kinds, usual_ends
from nx_rnce.inputs.files.lookalikes import TRIPLES, are_triples
from nx_rnce.inputs.from_labelled import from_labelled
from nx_rnce.inputs.numbering import number_close_integers
from nx_rnce.inputs.relations import with_edge_types
from nx_rnce.inputs.weights import missing_as_one, sounds_like_weights
from nx_rnce.options.checks import refuse_unused
from nx_rnce.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce.runtime.messages import warn

_MANTISSAS = {2: 10, 4: 23}  # bits, by a float's bytes
_ONE_WAY = {"directed": True, "true": True, "undirected": False, "false": False, "mutual": False}
# The nodes, and each row's two ends as positions among them.
_Numbered = tuple[Sequence[Hashable], np.ndarray, np.ndarray]


class Rows(NamedTuple):
    """A table's edges, with their ends as positions among the nodes."""

    nodes: Sequence[Hashable]
    tails: np.ndarray
    heads: np.ndarray
    weights: np.ndarray
    directed: bool
    if_one_way: Callable[[], None]
    edge_types: pd.Series | None

    def graph(self) -> CSRGraph:
        graph = build.from_rows(self.nodes, self.tails, self.heads, self.weights, self.directed, self.if_one_way)
        if self.edge_types is None:
            return graph
        return with_edge_types(graph, (self.tails, self.heads), self.weights, self.edge_types, may_repeat=True)


def from_table(frame: pd.DataFrame, options: GraphOptions) -> CSRGraph:
    """A row is an edge. A square table with the same labels on both axes is an adjacency matrix."""
    if options.source is None and options.target is None and (matrix := _as_matrix(frame, options)) is not None:
        refuse_unused("on a matrix", edge_type=options.edge_type)
        cells = matrix.to_numpy(np.float64, na_value=0) if all(numeric_columns(matrix)) else matrix.to_numpy(na_value=0)
        return from_labelled(cells, options, matrix.index.tolist(), matrix.columns.tolist())
    frame = _with_ends_from_the_index(frame, options)
    sample = frame.iloc[:: max(len(frame) // 200, 1)].to_numpy(object).tolist()
    numeric = numeric_columns(frame)
    has_looked = options.source is not None or options.edge_type is not None
    if not has_looked and options.weight in (None, DEFAULT_WEIGHT) and (doubt := _lookalike(frame, sample)):
        numeric = [False] * len(numeric)  # advice on weights would mislead
        warn(f"The table is read as one edge a row, but looks like {doubt} For edges, pass source=0, target=1.")
    columns = choose_columns(list(frame.columns), options, numeric, sample)
    return from_columns(frame, columns, options, lambda at: f"Row {frame.index[at]!r}")


def _as_matrix(frame: pd.DataFrame, options: GraphOptions) -> pd.DataFrame | None:
    """The table with its nodes on both axes, if it is a matrix."""
    if list(frame.columns) == list(range(frame.shape[1])) and frame.index.equals(pd.RangeIndex(len(frame))):
        if len(frame) == frame.shape[1] > 2 and not options.for_tables():
            raise ValueError(
                "This square table without column names could list edges or be an adjacency matrix. "
                "Pass source= and target= for edges, or table.to_numpy() for a matrix."
            )
        return None
    # read_csv leaves the rows' names in a column, and makes texts of the columns' names.
    for table in frame, frame.set_index(frame.columns[0]) if len(frame) == frame.shape[1] - 1 > 1 else frame:
        if table.shape[0] == table.shape[1] > 1 and table.index.is_unique:
            if set(table.index) == set(table.columns):
                return table
            by_text = {str(node): node for node in table.index}
            if set(table.columns) == set(by_text) and len(by_text) == len(table):
                return table.rename(columns=by_text)
    # As pandas.crosstab and pivot make it.
    pivoted = None not in (frame.index.name, frame.columns.name) and frame.shape[1] > 2 and all(numeric_columns(frame))
    return frame if pivoted and frame.index.is_unique and not usual_ends(list(frame.columns)) else None


def _lookalike(frame: pd.DataFrame, sample: list[list[Any]]) -> str | None:
    """What else the table looks like, and what to do then."""
    if _resembles_a_matrix(frame):
        return "a matrix. For that, pass table.to_numpy(), with bipartite=True if rows and columns are two sets."
    if list(frame.columns) == [0, 1, 2] and are_triples([list(map(str, row)) for row in sample]):
        return TRIPLES
    return None


def _resembles_a_matrix(frame: pd.DataFrame) -> bool:
    """Whether it is all numbers, and square with an empty diagonal, or begins with columns that cannot be ids."""
    names = list(frame.columns)
    if len(names) < 3 or not all(numeric_columns(frame)) or usual_ends(names) or sounds_like_weights(names[-1]):
        return False
    cells = frame.iloc[:200].to_numpy(np.float64, na_value=0)
    first_two = cells[:, :2]
    is_square = len(frame) == len(names) and not np.diagonal(cells).any()
    has_fractions = (first_two != first_two.round()).any()
    return bool(is_square or has_fractions or (len(cells) > 2 and np.isin(first_two, (0, 1)).all()))


def _with_ends_from_the_index(frame: pd.DataFrame, options: GraphOptions) -> pd.DataFrame:
    """`groupby` leaves them there."""
    levels, names = [name for name in frame.index.names if name is not None and name not in frame], list(frame.columns)
    if options.source is not None or options.target is not None:
        needed = options.source in levels or options.target in levels
    else:
        needed = len(names) < 2 or (not usual_ends(names) and usual_ends(levels + names) is not None)
    return frame.reset_index(levels) if levels and needed else frame


def numeric_columns(frame: Any) -> list[bool]:
    """Which columns could be weights."""
    return [kind.kind in "iuf" for kind in frame.dtypes]


def from_columns(
    frame: pd.DataFrame, columns: Columns, options: GraphOptions, name_row: Callable[[int], str]
) -> CSRGraph:
    """Build the graph, once it is known which columns say what."""
    return numbered_rows(frame, columns, options, name_row).graph()


def numbered_rows(
    frame: pd.DataFrame,
    columns: Columns,
    options: GraphOptions,
    name_row: Callable[[int], str],
    claim: str | None = None,
) -> Rows:
    """All that building needs, so that the table can be freed first. `claim` tells where it calls itself directed."""
    if len(frame) == 0:
        raise ValueError("The table has no rows, so the graph has no nodes and no edges.")
    ends = [frame.iloc[:, side] for side in columns[:2]]
    nodes, tails, heads = _two_sides(ends, columns.sides, name_row) if options.bipartite else _one_set(ends, name_row)
    if options.bipartite is None and name_two_kinds(columns.sides):
        _warn_of_shared_ids(nodes, tails, heads, columns.sides)

    def edge_at(at: int) -> tuple[Hashable, Hashable]:
        return nodes[tails[at]], nodes[heads[at]]

    weights = np.broadcast_to(np.float32(1), len(frame))
    if columns.weight is not None:
        weights = table_weights(frame.iloc[:, columns.weight], edge_at)
    edge_types = None if columns.relation is None else frame.iloc[:, columns.relation]
    one_way = None if columns.direction is None else _one_way(frame.iloc[:, columns.direction])
    if one_way is not None and one_way.any():
        claim = f"{name_row(int(one_way.argmax()))} says that its edge is directed"
        if options.directed and not one_way.all():
            if edge_types is not None:
                edge_types = pd.concat([edge_types, edge_types[~one_way & (tails != heads)]])
            tails, heads, weights = build.with_returns(tails, heads, weights, ~one_way)

    def point_to_direction() -> None:
        if claim and options.directed is None:
            warn(f"{claim}, but a table is undirected by default. Pass directed=True, or directed=False to say so.")

    return Rows(nodes, tails, heads, weights, bool(options.directed), point_to_direction, edge_types)


def _warn_of_shared_ids(
    nodes: Sequence[Hashable], tails: np.ndarray, heads: np.ndarray, sides: Sequence[Hashable]
) -> None:
    is_tail = np.zeros(len(nodes), bool)
    is_tail[tails] = True
    if (shared := is_tail[heads]).any():
        warn(
            f"{nodes[heads[shared.argmax()]]!r} stands under both {sides[0]!r} and {sides[1]!r}, and is one node. "
            "Pass bipartite=True to keep the two columns apart, or bipartite=False to say so."
        )


def _one_way(column: pd.Series) -> np.ndarray | None:
    """Which rows call themselves directed, if that is what the column is about. Gephi takes an empty cell so."""
    said = column.iloc[:1000].dropna().map(str).tolist()
    if not said or not all(text.strip().lower() in _ONE_WAY for text in said):
        return None
    codes, texts = pd.factorize(column)
    return np.array([*(_ONE_WAY.get(str(text).strip().lower(), True) for text in texts), True])[codes]


def _two_sides(ends: list[pd.Series], sides: Sequence[Hashable], name_row: Callable[[int], str]) -> _Numbered:
    (tails, first), (heads, second) = (node_codes(column, name_row) for column in ends)
    nodes = [(side, node) for side, own in zip(sides, (first, second), strict=True) for node in own.tolist()]
    return nodes, tails, heads + len(first)


def _one_set(ends: list[pd.Series], name_row: Callable[[int], str]) -> _Numbered:
    if numbered := number_close_integers(*ends):
        (tails, heads), merged = numbered
        return merged.tolist(), tails, heads
    (tails, first), (heads, second) = (node_codes(column, name_row) for column in ends)
    _warn_of_numbers_as_text(first, second)
    # As Python objects where the types differ: NumPy would meet int64 and uint64 in floats.
    codes, merged = pd.factorize(first.append(second) if first.dtype == second.dtype else _objects(first, second))
    codes = codes.astype(np.int32)
    return merged.tolist(), codes[tails], codes[len(first) :][heads]


def _warn_of_numbers_as_text(first: pd.Index, second: pd.Index) -> None:
    """One word among a column's numbers makes read_csv take them all for text."""
    for numbers, texts in (first, second), (second, first):
        if (
            numbers.dtype.kind in "iu"
            and texts.inferred_type == "string"
            and (same := texts.isin(numbers.astype(str))).any()
        ):
            text = texts[same.argmax()]
            warn(
                f"One column of nodes holds numbers and the other text, so {text} and {text!r} are two nodes. "
                "Give both columns one type, as astype(str) does."
            )


def table_weights(column: pd.Series, edge_at: build.EdgeAt) -> np.ndarray:
    """A column as checked weights, with 1 for a missing one."""
    missing = column.isna().to_numpy()
    if column.dtype.kind in "biuf":
        weights = column.to_numpy(np.float64, na_value=np.nan)
    else:
        weights = build.numeric_weights(column.astype(object).mask(missing, None).tolist(), edge_at)
    if missing.any():
        marked = missing & isinstance(column.dtype, np.dtype)
        if column.dtype == object:
            marked &= [isinstance(value, float) for value in column]
        weights = missing_as_one(weights, missing & ~marked, marked, lambda at: f"Edge {edge_at(at)!r}")
    build.check_weights(weights, edge_at)
    return weights


def node_codes(column: pd.Series, name_row: Callable[[int], str]) -> tuple[np.ndarray, pd.Index]:
    """A number for each cell, and the node of each number."""
    if numbered := number_close_integers(column):
        return numbered[0][0], numbered[1]
    try:
        codes, nodes = pd.factorize(column)
    except TypeError as error:
        raise ValueError(
            f"Column {column.name!r} holds what cannot be a node ({error}). "
            "If a cell lists several nodes, give each a row, as DataFrame.explode does."
        ) from None
    if len(codes) and codes.min() < 0:
        raise ValueError(f"{name_row(int(codes.argmin()))} has no node in column {column.name!r}. Drop or complete it.")
    if isinstance(nodes, pd.CategoricalIndex):
        nodes = nodes.astype(nodes.categories.dtype)
    column_kind = column.dtype if column.dtype.kind == "f" else nodes.dtype
    if (
        column_kind.kind == "f"
        and len(nodes)
        and float(np.abs(nodes).max()) >= 2 ** (_MANTISSAS.get(column_kind.itemsize, 52) + 1)
    ):
        raise ValueError(
            f"Column {column.name!r} holds ids as floats ({column_kind}), which are too large to be exact. "
            "Read it again with dtype='Int64' or str, or with nx_rnce.read_graph."
        )
    return codes.astype(np.int32), nodes


def _objects(*indexes: pd.Index) -> np.ndarray:
    return np.concatenate([np.fromiter(index.tolist(), object, len(index)) for index in indexes])
