"""The rows of a table, in memory or from a file, to edges between numbered nodes."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.lazy import pd
from nx_rnce.graph import build
from nx_rnce.graph.csr import NodeTypes
from nx_rnce.graph.schema import END_TYPES
from nx_rnce.graph.sides import UNNAMED_SIDES
from nx_rnce.io.cells.ids import Ids, as_index, as_list, column_ids, in_one_set, warn_of_split_nodes
from nx_rnce.io.cells.names import ROLE_NAMES, TRIPLE_ENDS, find_column, is_id, plain, side_of, stem, twins, usual_ends
from nx_rnce.io.edges import Edges, edge_table, without_zeros
from nx_rnce.io.later_columns import remembered_columns
from nx_rnce.io.question import Roles, ask
from nx_rnce.io.roles import assign_roles
from nx_rnce.io.rows import Rows

_ONE_WAY = {"directed": True, "true": True, "undirected": False, "false": False, "mutual": False}
_LONG = 1 << 20
# So many rows, of which so many have an id above all those of the other column.
_FEWEST_TO_JUDGE, _MANY_BEYOND = 50, 10


def frame_rows(frame: pd.DataFrame, options: GraphOptions) -> Rows:
    """With the levels of the index that have a role, as `groupby` and `set_index` leave them, among the columns."""
    levels, names = [name for name in frame.index.names if name is not None and name not in frame], list(frame.columns)
    # Labels that repeat are no row numbers.
    could_be_ends = len(names) < 2 or usual_ends(levels + names) or not frame.index.is_unique
    if options.source is None and could_be_ends and not usual_ends(names):
        frame = frame.reset_index(levels) if levels else frame
    else:
        remembered = options.schema.roles.values() if options.schema else ()
        named = (*ROLE_NAMES.values(), options.for_tables().values(), [options.weight], remembered)
        wanted = {plain(name) for own in named for name in own}
        frame = frame.assign(**{name: frame.index.get_level_values(name) for name in levels if plain(name) in wanted})
    labels = frame.index
    return Rows(frame, lambda at: f"Row {labels[at : at + 1].tolist()[0]!r}")


def table_edges(rows: Rows, options: GraphOptions) -> Edges:
    """Give the columns their roles, number the nodes, and check the values."""
    rows = rows if options.source is not None else _with_edge_names_opened(rows)
    roles = assign_roles(rows, options)
    rows, ends, left_out = rows_with_ids(rows, roles, options)
    nodes, sources, targets, types = _nodes(rows, roles, ends, options)
    if not rows.is_text:
        rows = dataclasses.replace(rows, name_row=lambda at: f"Edge {nodes[sources[at]], nodes[targets[at]]}")
    roles |= _type_columns(rows, options, len(nodes))
    table, schema = edge_table(rows, roles, sources, targets, options)
    schema = schema._replace(left_out=left_out | schema.left_out, bipartite=types is not None)
    if END_TYPES[0] in roles:
        types = _types_of_ends(nodes, np.append(sources, targets), [rows.column(roles[end]) for end in END_TYPES])
    one_way = _one_way(rows, roles)
    directed = options.directed
    if directed is None:
        is_claimed = rows.says_directed or (one_way is not None and bool(one_way.any()))
        directed = are_triples(rows.names, roles) or (is_claimed and not build.lists_both_ways(len(nodes), table))
    if directed and one_way is not None and one_way.any():
        table = table.with_returns(~one_way)
    return Edges(nodes, without_zeros(table), directed, schema, types, may_lack_edges=options.schema is not None)


def _with_edge_names_opened(rows: Rows) -> Rows:
    """Cytoscape's edge table has no columns of ends. It names an edge "a (interaction) b"."""
    for at in (
        at for at, name in enumerate(rows.names) if plain(name) in ("name", "sharedname") and not usual_ends(rows.names)
    ):
        parts = rows.column(at).astype(str).str.extract(r"^(.+) \(.+\) (.+)$")
        if len(parts) and parts.notna().all(axis=None):
            return dataclasses.replace(
                rows, frame=rows.frame.assign(source=parts[0], target=parts[1]), other_readings={}
            )
    return rows


def rows_with_ids(rows: Rows, roles: Roles, options: GraphOptions) -> tuple[Rows, list[Ids], dict[str, int]]:
    """The rows that have both ids, those ids, and how many rows were left out."""
    columns = [rows.column(roles[end]) for end in ("source", "target")]
    with ThreadPoolExecutor(2 if len(rows.frame) > _LONG else 1) as pool:
        ends = list(pool.map(column_ids, columns, [rows.is_text] * 2))
    if len(rows.frame) == 0 or min(ids.codes.min() for ids in ends) >= 0:
        return rows, ends, {}
    lacking = np.flatnonzero((ends[0].codes < 0) | (ends[1].codes < 0))
    kept = np.delete(np.arange(len(rows.frame)), lacking)
    lacking = lacking[rows.frame.iloc[lacking].notna().any(axis=1).to_numpy()]  # an empty row is none
    if len(lacking) and not options.dropna:
        column = columns[int(ends[0].codes[lacking[0]] >= 0)].name
        raise ValueError(
            f"{len(lacking):,} of {len(rows.frame):,} rows lack an id. {rows.name_row(int(lacking[0]))} is the first, "
            f"in column {column!r}. Complete them, or pass dropna=True to leave them out."
        )
    if len(kept) == 0 and options.dropna:
        raise ValueError("Every row lacks an id, so the graph has no edges.")
    for side, ids in enumerate(ends):
        codes, used = pd.factorize(ids.codes[kept])
        ends[side] = Ids(codes.astype(np.int32), ids.distinct[used])
    name_row = rows.name_row
    rows = dataclasses.replace(rows, frame=rows.frame.iloc[kept], name_row=lambda at: name_row(int(kept[at])))
    return rows, ends, {"without an id": len(lacking)} if len(lacking) else {}


def side_names(names: Sequence[Hashable], roles: Roles) -> tuple[Hashable, Hashable]:
    first, second = names[roles["source"]], names[roles["target"]]
    return (first, second) if isinstance(first, str) and isinstance(second, str) and first != second else UNNAMED_SIDES


def are_two_kinds(sides: Sequence[Hashable]) -> bool:
    return {side_of(name) for name in sides} == {0, 1}


def are_triples(names: Sequence[Hashable], roles: Roles) -> bool:
    return "edge_type" in roles and tuple(map(stem, side_names(names, roles))) in TRIPLE_ENDS


def _nodes(
    rows: Rows, roles: Roles, ends: list[Ids], options: GraphOptions
) -> tuple[list[Hashable], np.ndarray, np.ndarray, NodeTypes | None]:
    """The nodes, each row's two ends among them, and the sides if there are two."""
    (sources, first), (targets, second) = ends
    sides = side_names(rows.names, roles)
    # In a file, 7 is "7" if the other column has names.
    differ = (first.inferred_type == "integer") != (second.inferred_type == "integer")
    spelt = [own.map(str) for own in (first, second)] if differ and rows.is_text else [first, second]
    if options.bipartite or (options.bipartite is None and are_two_kinds(sides)):
        nodes = as_list(first) + as_list(second)
        codes = np.repeat(np.arange(2, dtype=np.int32), [len(first), len(second)])
        if options.bipartite or len(set(map(str, nodes))) < len(nodes) or len(set(nodes)) < len(nodes):
            nodes = [(sides[code], node) for code, node in zip(codes.tolist(), nodes, strict=True)]
        return nodes, sources, targets + np.int32(len(first)), NodeTypes(codes, sides)
    nodes, places = in_one_set(*spelt)
    warn_of_split_nodes(nodes, *spelt)
    targets = places[targets]
    is_settled = options.bipartite is False or (rows.has_header and bool(usual_ends(sides) or twins(sides)))
    are_named = all(map(is_id, sides)) or any(side_of(name) is not None for name in sides)
    if not is_settled and _seem_two_sets(nodes, first, second, sources, targets, are_named):
        unclear = f"whether equal numbers under {sides[0]!r} and {sides[1]!r} are the same node"
        unclear = unclear if rows.has_header else "whether equal numbers in the two columns are the same node"
        raise ask(
            rows,
            options,
            unclear,
            [(roles["source"], roles["target"])],
            {},
            two_sets=are_named or bool((sources == targets).any()),
        )
    return nodes, sources, targets, None


def _seem_two_sets(
    nodes: list[Any], first: pd.Index, second: pd.Index, sources: np.ndarray, targets: np.ndarray, named: bool
) -> bool:
    """Whether each column seems to be numbered by itself, as users and films are, and some numbers are in both.

    Then the two are equal in a row about as often as by chance, where one set has no self-loops or far more.
    """
    if not all(own.inferred_type == "integer" for own in (first, second)):
        return False
    ids, lowest_top = np.array(nodes, float), min(first.max(), second.max())
    beyond = max(np.count_nonzero(ids[end[:_LONG]] > lowest_top) for end in (sources, targets))
    if not named and (len(sources) < _FEWEST_TO_JUDGE or beyond < _MANY_BEYOND):
        return False
    size, loops = len(first) + len(second), np.count_nonzero(sources == targets)
    expected = np.bincount(sources, minlength=size) @ np.bincount(targets, minlength=size) / len(sources)
    if expected == 0 or not expected / 4 - 1 < loops < 4 * expected + 4:
        return False
    # An undirected list often has the lower end first throughout.
    steps = ids[sources] - ids[targets]
    return bool(steps.min() < 0 < steps.max())


def _one_way(rows: Rows, roles: Roles) -> np.ndarray | None:
    """Which rows call themselves directed, if a column is about that, as Gephi's Type is. It takes a gap so too."""
    for at, name in enumerate(rows.names):
        is_named_so = plain(name) in ("type", "directed", "isdirected", "direction") and at not in roles.values()
        if is_named_so and (texts := rows.profile(at).texts) and all(text.lower() in _ONE_WAY for text in texts):
            codes, said = pd.factorize(rows.column(at))
            return np.array([*(_ONE_WAY.get(str(text).strip().lower(), True) for text in said), True])[codes]
    return None


def _type_columns(rows: Rows, options: GraphOptions, node_count: int) -> Roles:
    """The two columns that hold the ends' types, if `node_type` or the schema names them."""
    names = options.node_type
    if isinstance(names, tuple | list) and len(names) == 2 != node_count:
        return {end: find_column(rows.names, name, "node_type") for end, name in zip(END_TYPES, names, strict=True)}
    remembered = remembered_columns(rows.names, options.schema)
    return {end: remembered[end] for end in END_TYPES} if remembered.keys() >= {*END_TYPES} else {}


def _types_of_ends(nodes: Sequence[Hashable], ends: np.ndarray, columns: list[pd.Series]) -> NodeTypes:
    given, names = pd.factorize(as_index([cell for column in columns for cell in column.tolist()]))
    codes = np.full(len(nodes), -1, np.int32)
    np.maximum.at(codes, ends, given)
    if (wrong := (codes[ends] < 0) | ((given >= 0) & (codes[ends] != given))).any():
        raise ValueError(
            f"The node {nodes[ends[wrong.argmax()]]!r} has no type, or two. Give each node one, and an id of its own."
        )
    return NodeTypes(codes, tuple(names.tolist()))
