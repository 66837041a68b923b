"""The rows of a table, in memory or from a file, to edges between numbered nodes."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce._core.runtime.lazy import pd
from nx_rnce.graph import build
from nx_rnce.graph.csr import NodeTypes
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.schema import END_TYPES, ENDS
from nx_rnce.graph.sides import UNNAMED_SIDES
from nx_rnce.io import doubts
from nx_rnce.io.cells import values
from nx_rnce.io.cells.ids import LONG_COLUMN, Ids, as_index, as_list, column_ids, in_one_set
from nx_rnce.io.cells.names import ITEMS, ROLE_NAMES, TRIPLE_ENDS, USERS, find_column, plain, side_of, stem, usual_ends
from nx_rnce.io.cells.spellings import warn_of_lookalike_ids, warn_of_spoilt_ids
from nx_rnce.io.edges import NumberedEdges, edge_table, without_zeros
from nx_rnce.io.later_columns import earlier_names, remembered_columns
from nx_rnce.io.roles import assign_roles
from nx_rnce.io.rows import Roles, TableRows
from nx_rnce.io.unused_columns import check_unused_numbers, warn_of_unused_relations

# Gephi's column Type, and others like it, say of each row whether it is directed.
_DIRECTION_COLUMNS = "type", "directed", "isdirected", "direction"
_IS_DIRECTED = {"directed": True, "true": True, "undirected": False, "false": False, "mutual": False}
_CYTOSCAPE_EDGE_NAME = re.compile(r"^(.+) \(.+\) (.+)$")


def frame_rows(frame: pd.DataFrame, options: GraphOptions) -> TableRows:
    """A DataFrame's rows. Levels of its index that have a role, as after `groupby` or `set_index`, become columns."""
    names = list(frame.columns)
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    # Labels that repeat are no row numbers.
    index_could_hold_ends = len(names) < 2 or usual_ends(levels + names) or not frame.index.is_unique
    if options.source is None and index_could_hold_ends and not usual_ends(names):
        frame = frame.reset_index(levels) if levels else frame
    else:
        wanted = _names_with_roles(options)
        frame = frame.assign(**{name: frame.index.get_level_values(name) for name in levels if plain(name) in wanted})
    labels = frame.index
    return TableRows(frame, lambda row: f"Row {labels[row : row + 1].tolist()[0]!r}")


def _names_with_roles(options: GraphOptions) -> set[str]:
    names: list[Hashable] = [name for customary in ROLE_NAMES.values() for name in customary]
    names += [*options.for_tables().values(), options.weight]
    if options.schema:
        names += options.schema.roles.values()
    return set(map(plain, names))


def table_edges(rows: TableRows, options: GraphOptions) -> NumberedEdges:
    """Give the columns their roles, number the nodes, and check the values."""
    columns = earlier_names(rows.names, options.schema)
    if columns is not rows.names:
        rows = dataclasses.replace(
            rows, frame=rows.frame.set_axis(pd.Index(columns, object, tupleize_cols=False), axis=1)
        )
    if options.source is None:
        rows = _with_cytoscape_ends(rows)
    roles = assign_roles(rows, options)
    ends = _ids_of_ends(rows, roles)
    if options.schema is None:  # a schema has answered every question
        roles = _confirmed_roles(rows, roles, doubts.EndColumns(roles, ends), options)
    rows, ends, left_out = _without_missing_ids(rows, roles, ends, options)
    if rows.is_text:
        for ids in ends:
            warn_of_spoilt_ids(ids.distinct)

    sources = ends[0].codes
    sides = side_names(rows.names, roles)
    if options.bipartite or (options.bipartite is None and set(map(side_of, sides)) == {USERS, ITEMS}):
        nodes, targets, types = _nodes_of_two_sides(ends, sides, options)
    else:
        nodes, targets = _nodes_of_one_set(ends, rows.is_text)
        types = None
        if options.bipartite is None and all(ids.distinct.inferred_type == "integer" for ids in ends):
            doubts.confirm_one_set(rows, roles, nodes, sources, targets)
    if not rows.is_text:
        rows.name_row = lambda row: f"Edge {nodes[sources[row]], nodes[targets[row]]}"

    roles |= _type_columns(rows, options, len(nodes))
    table, schema = edge_table(rows, roles, sources, targets, options)
    schema = schema._replace(left_out=left_out | schema.left_out, bipartite=types is not None, columns=tuple(columns))
    if END_TYPES[0] in roles:
        types = _types_of_ends(nodes, np.append(sources, targets), [rows.column(roles[end]) for end in END_TYPES])
    table, directed = _with_direction(table, len(nodes), rows, roles, options)
    return NumberedEdges(nodes, without_zeros(table), directed, schema, types, options.schema is not None)


def _with_cytoscape_ends(rows: TableRows) -> TableRows:
    """Cytoscape's edge tables have no columns of ends. They name an edge "a (interaction) b"."""
    if usual_ends(rows.names):
        return rows
    named = [at for at, name in enumerate(rows.names) if plain(name) in ("name", "sharedname")]
    first_two = [at for at in range(min(len(rows.names), 2)) if _has_edge_names(rows, at)]
    # If both of the first two columns have such names, they are those of nodes.
    for at in named + (first_two if len(first_two) == 1 else []):
        if _has_edge_names(rows, at):
            ends = rows.column(at).astype(str).str.extract(_CYTOSCAPE_EDGE_NAME)
            if ends.notna().all(axis=None):
                frame = rows.frame.assign(source=ends[0], target=ends[1])
                return dataclasses.replace(rows, frame=frame, other_layout=None)
    return rows


def _has_edge_names(rows: TableRows, position: int) -> bool:
    texts = rows.content(position).first_texts
    return bool(texts) and all(map(_CYTOSCAPE_EDGE_NAME.match, texts))


def _confirmed_roles(rows: TableRows, roles: Roles, ends: doubts.EndColumns, options: GraphOptions) -> Roles:
    """Ask where the cells put the roles in doubt, and point out unused columns. A nameless one may be the weights."""
    if options.source is None:
        doubts.confirm_ends(rows, roles, ends, options)
    if options.weight == DEFAULT_WEIGHT:
        if rows.has_header:
            check_unused_numbers(rows, roles, options)
        elif "weight" not in roles:
            roles = roles | doubts.nameless_weights(rows, roles, ends, options)
    if options.edge_type is None and "edge_type" not in roles:
        warn_of_unused_relations(rows, roles)
    return roles


def rows_with_ids(rows: TableRows, roles: Roles, options: GraphOptions) -> tuple[TableRows, list[Ids], dict[str, int]]:
    """The rows that have both ids, the ids of their two ends, and how many rows were left out."""
    return _without_missing_ids(rows, roles, _ids_of_ends(rows, roles), options)


def _ids_of_ends(rows: TableRows, roles: Roles) -> list[Ids]:
    columns = [rows.column(roles[end]) for end in ENDS]
    with ThreadPoolExecutor(2 if len(rows.frame) > LONG_COLUMN else 1) as pool:
        return list(pool.map(lambda column: column_ids(column, rows.is_text), columns))


def _without_missing_ids(
    rows: TableRows, roles: Roles, ends: list[Ids], options: GraphOptions
) -> tuple[TableRows, list[Ids], dict[str, int]]:
    sources, targets = ends
    if len(rows.frame) == 0 or min(sources.codes.min(), targets.codes.min()) >= 0:
        return rows, ends, {}
    is_complete = (sources.codes >= 0) & (targets.codes >= 0)
    lacking = np.flatnonzero(~is_complete)
    lacking = lacking[rows.frame.iloc[lacking].notna().any(axis=1).to_numpy()]  # empty rows are simply skipped
    if len(lacking) and not options.dropna:
        first = int(lacking[0])
        name = rows.names[roles["source" if sources.codes[first] < 0 else "target"]]
        raise ValueError(
            f"{len(lacking):,} of {len(rows.frame):,} rows lack an id. {rows.name_row(first)} is the first, "
            f"in column {name!r}. Complete them, or pass dropna=True to leave them out."
        )
    kept = np.flatnonzero(is_complete)
    if len(kept) == 0 and options.dropna:
        raise ValueError("Every row lacks an id, so the graph has no edges.")
    kept_ends = []
    for ids in ends:
        codes, used = pd.factorize(ids.codes[kept])
        kept_ends.append(Ids(codes.astype(np.int32), ids.distinct[used]))
    return rows.take(kept), kept_ends, {"without an id": len(lacking)} if len(lacking) else {}


def side_names(names: Sequence[Hashable], roles: Roles) -> tuple[Hashable, Hashable]:
    """What the two sides of a bipartite table are called: after their columns, if those have names."""
    first, second = names[roles["source"]], names[roles["target"]]
    return (first, second) if isinstance(first, str) and isinstance(second, str) and first != second else UNNAMED_SIDES


def _nodes_of_two_sides(
    ends: list[Ids], sides: tuple[Hashable, Hashable], options: GraphOptions
) -> tuple[list[Hashable], np.ndarray, NodeTypes]:
    """The sources and then the targets as nodes, each row's target among them, and their sides."""
    sources, targets = ends
    source_ids, target_ids = as_list(sources.distinct), as_list(targets.distinct)
    warn_of_lookalike_ids(source_ids)
    warn_of_lookalike_ids(target_ids)
    nodes = source_ids + target_ids
    codes = np.repeat(np.arange(2, dtype=np.int32), [len(source_ids), len(target_ids)])
    if options.bipartite or len(set(map(str, nodes))) < len(nodes) or len(set(nodes)) < len(nodes):
        nodes = [(sides[code], node) for code, node in zip(codes.tolist(), nodes, strict=True)]
    return nodes, targets.codes + np.int32(len(source_ids)), NodeTypes(codes, sides)


def _nodes_of_one_set(ends: list[Ids], is_text: bool) -> tuple[list[Hashable], np.ndarray]:
    """The nodes, which begin with the sources, and each row's target among them."""
    source_ids, target_ids = (ids.distinct for ids in ends)
    are_integers = [ids.inferred_type == "integer" for ids in (source_ids, target_ids)]
    if is_text and sum(are_integers) == 1:  # in a file, 7 is "7" if the other column has names
        source_ids, target_ids = source_ids.map(str), target_ids.map(str)
    nodes, position_of_target = in_one_set(source_ids, target_ids)
    if not all(are_integers):
        warn_of_lookalike_ids(nodes)
    return nodes, position_of_target[ends[1].codes]


def _with_direction(
    table: EdgeTable, node_count: int, rows: TableRows, roles: Roles, options: GraphOptions
) -> tuple[EdgeTable, bool]:
    """Whether the graph is directed. If so, the table gets the way back of each row that calls itself undirected."""
    is_directed_row = _directed_rows(rows, roles)
    has_directed_rows = is_directed_row is not None and bool(is_directed_row.any())
    directed = options.directed
    if directed is None:
        are_triples = "edge_type" in roles and tuple(map(stem, side_names(rows.names, roles))) in TRIPLE_ENDS
        says_directed = rows.says_directed or has_directed_rows
        directed = are_triples or (says_directed and not build.lists_both_ways(node_count, table))
    if directed and has_directed_rows and is_directed_row is not None:
        table = table.with_returns(~is_directed_row)
    return table, directed


def _directed_rows(rows: TableRows, roles: Roles) -> np.ndarray | None:
    """Which rows call themselves directed, if a column is about that. As in Gephi, an empty cell means directed."""
    for at, name in enumerate(rows.names):
        if plain(name) not in _DIRECTION_COLUMNS or at in roles.values():
            continue
        first_texts = rows.content(at).first_texts
        if not first_texts or first_texts[0].lower() not in _IS_DIRECTED:
            continue
        codes, texts = values.distinct_texts(rows.column(at))
        if all(text.lower() in _IS_DIRECTED or values.NO_VALUE.fullmatch(text) for text in texts):
            return np.array([_IS_DIRECTED.get(text.lower(), True) for text in texts])[codes]
    return None


def _type_columns(rows: TableRows, options: GraphOptions, node_count: int) -> Roles:
    """The two columns that hold the ends' types, if `node_type` or the schema names them."""
    names = options.node_type
    # For a graph of two nodes, a list of two gives their types.
    if isinstance(names, tuple | list) and len(names) == 2 and node_count != 2:
        return {end: find_column(rows.names, name, "node_type") for end, name in zip(END_TYPES, names, strict=True)}
    remembered = remembered_columns(rows.names, options.schema)
    return {end: remembered[end] for end in END_TYPES} if remembered.keys() >= {*END_TYPES} else {}


def _types_of_ends(nodes: Sequence[Hashable], ends: np.ndarray, columns: list[pd.Series]) -> NodeTypes:
    """Each node's type. `ends` are all the sources and then all the targets, and the `columns` give their types."""
    given, names = pd.factorize(as_index([cell for column in columns for cell in column.tolist()]))
    codes = np.full(len(nodes), -1, np.int32)
    np.maximum.at(codes, ends, given)
    is_wrong = (codes[ends] < 0) | ((given >= 0) & (codes[ends] != given))
    if is_wrong.any():
        node = nodes[ends[is_wrong.argmax()]]
        raise ValueError(f"The node {node!r} has no type, or two. Give each node one, and an id of its own.")
    return NodeTypes(codes, tuple(names.tolist()))
