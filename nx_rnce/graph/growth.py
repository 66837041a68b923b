"""A graph that grows: later nodes and edges, matched to those that a result has and appended to them."""

import dataclasses
from collections.abc import Hashable, Sequence

import numpy as np

from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph import build, typed
from nx_rnce.graph.components import component_roots
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.index import UNKNOWN, NodeIndex, are_integers, respelt

_MIN_KEPT_SHARE = 0.75  # of the known nodes, below which a graph is likely to hold only the new rows
_MIN_KEPT_ROW_SHARE = 0.5  # likewise, of a predictor's edges or events


def keyed_like(later: CSRGraph, known: NodeIndex, sides: Sequence[Hashable]) -> CSRGraph:
    """The later graph, with each node under the key and the type that it has, or will have, among the `known` ones.

    `sides` are the known graph's two types if it is bipartite. A new node whose type nothing tells has UNKNOWN.
    """
    is_table = later.reading is not None and later.reading.is_of_table
    if later.node_types and not is_table and not typed.is_bipartite(later):
        sides = ()  # vectors that were saved without a schema do not tell two sides from any other two types
    ids, types = _ids_and_types(later, known, sides)
    rows = _known_rows(ids, types, known, is_table)
    if known.types:
        types = _merged_types(later, ids, types, known, rows, sides)
    # A file does not tell 5 from "5". In memory, new ids keep their spelling unless the known ones have changed theirs.
    is_file = later.reading is not None and later.reading.extension is not None
    needs_respelling = is_file or _warn_of_respelt_ids(ids, rows, known)
    keys = [None if row == UNKNOWN else known.keys[row] for row in rows.tolist()]
    new = np.flatnonzero(rows == UNKNOWN).tolist()
    for at, key in zip(new, _new_keys(ids, types, new, known, is_table and needs_respelling), strict=True):
        keys[at] = key
    graph = dataclasses.replace(later, nodes=keys, node_types=types)
    return graph if len(set(keys)) == len(keys) else _with_equal_keys_merged(graph)


def _ids_and_types(
    later: CSRGraph, known: NodeIndex, sides: Sequence[Hashable]
) -> tuple[Sequence[Hashable], NodeTypes | None]:
    """The later graph's bare ids and its types. Two sides get the known names, whatever their columns are called."""
    ids, types = later.nodes, later.node_types
    if types and known.types:
        are_axes = later.reading is not None and later.reading.bipartite and len(types.names) == 2
        if are_axes and sides and set(types.names) != set(sides):
            ids, types = NodeIndex(ids, types, {}).bare_ids, types._replace(names=tuple(sides))
        elif not set(types.names).isdisjoint(known.type_names):
            ids = NodeIndex(ids, types, {}).bare_ids
    if known.has_typed_keys:  # a text such as "user:5" is a whole key
        ids = [known.typed_key(node) or node for node in ids]
    return ids, types


def _known_rows(ids: Sequence[Hashable], types: NodeTypes | None, known: NodeIndex, is_table: bool) -> np.ndarray:
    if types and known.has_typed_keys and not set(types.names).isdisjoint(known.type_names):
        ids = [
            node if code == UNKNOWN or known.is_typed_key(node) else (types.names[code], node)
            for code, node in zip(types.codes.tolist(), ids, strict=True)
        ]
    elif known.has_typed_keys:
        _refuse_shared_bare_ids(ids, known)
    # One column of a table may have 5 where the other has "5". A graph that has both means two nodes.
    return known.rows(ids) if is_table or len(set(ids)) < len(ids) else known.distinct_rows(ids)


def _refuse_shared_bare_ids(ids: Sequence[Hashable], known: NodeIndex) -> None:
    """Where the types are numbered apart, a bare id could be that of any, or of a new node."""
    bare = [node for node in ids if known.typed_key(node) is None]
    if bare and known.types_share_ids:
        raise ValueError(
            f"The known nodes are keyed like {known.keys[0]!r}, and nothing tells the type of {bare[0]!r}. "
            "Read the graph with the same options as the first, or give whole keys."
        )


def _warn_of_respelt_ids(ids: Sequence[Hashable], rows: np.ndarray, known: NodeIndex) -> bool:
    """Returns whether there are any."""
    pairs = ((node, known.bare_ids[row]) for node, row in zip(ids, rows.tolist(), strict=True) if row != UNKNOWN)
    if changed := [(node, before) for node, before in pairs if node != before and respelt(node) == before]:
        warn(
            f"{len(changed):,} nodes are matched by their spelling, such as {changed[0][0]!r} to {changed[0][1]!r}. "
            "If they are different nodes, rename them."
        )
    return bool(changed)


def _merged_types(
    later: CSRGraph,
    ids: Sequence[Hashable],
    given: NodeTypes | None,
    known: NodeIndex,
    rows: np.ndarray,
    sides: Sequence[Hashable],
) -> NodeTypes:
    """A node's type is that of its typed key, or else the `given` one, or else the one that it had."""
    before = np.where(rows == UNKNOWN, UNKNOWN, known.type_codes[rows]).astype(np.int32)
    types = NodeTypes(before.copy(), known.type_names)
    if given and not (sides and set(given.names).isdisjoint(sides)):
        types = types.updated(np.arange(len(ids)), given)
    for at, node in enumerate(ids):
        if known.is_typed_key(node):
            types.codes[at] = types.names.index(node[0])  # type: ignore[index]
    if not sides:
        return types
    if len(changed := np.flatnonzero((before != UNKNOWN) & (before != types.codes))):
        at = changed[0]
        raise ValueError(
            f"{known.keys[rows[at]]!r} was of the type {types.names[before[at]]!r}, and is now of the type "
            f"{types.names[types.codes[at]]!r}. To keep the two apart, fit again with bipartite=True."
        )
    return types._replace(codes=_with_sides_spread(later, types.codes))


def _with_sides_spread(later: CSRGraph, codes: np.ndarray) -> np.ndarray:
    """Put each new node on the side opposite its neighbours. Where none is known, a component begins with side 0."""
    if codes.min(initial=0) != UNKNOWN:
        return codes
    # Dislikes join the two sides too.
    pairs = later.edge_table()
    linked = build.from_table(
        later.nodes, EdgeTable(pairs.sources, pairs.targets, pairs.weights), False, may_lack_edges=True
    )
    colours, roots = typed.two_colouring(linked), component_roots(linked)
    is_known = codes != UNKNOWN
    is_flipped = np.zeros(len(later), bool)
    is_flipped[roots[is_known]] = colours[is_known] != codes[is_known]
    spread = colours ^ is_flipped[roots]
    if not (typed.separates(linked, spread) and np.array_equal(spread[is_known], codes[is_known])):
        return codes
    has_edges = np.diff(linked.indptr) > 0
    return np.where(has_edges, spread, codes).astype(np.int32)


def _new_keys(
    ids: Sequence[Hashable], types: NodeTypes | None, new: list[int], known: NodeIndex, respell: bool
) -> list[Hashable]:
    """Keys of the same form as the known ones of their type: typed or bare, and with `respell`, ints or texts."""
    codes = types.codes[new].tolist() if types and known.types else [0] * len(new)
    id_type = {code: _id_type(known, code) if respell else None for code in set(codes)}
    keys = []
    for at, code in zip(new, codes, strict=True):
        node = ids[at]
        if known.is_typed_key(node):
            node = node[1]  # type: ignore[index]
        if type(respelt(node)) is id_type[code]:
            node = respelt(node)
        if types and known.has_typed_keys and code != UNKNOWN:
            node = types.names[code], node
        keys.append(node)
    return keys


def _id_type(known: NodeIndex, code: int) -> type | None:
    """int or str, if all known ids of a node type are that."""
    ids = [known.bare_ids[row] for row in np.flatnonzero(known.type_codes == code).tolist()]
    if are_integers(ids):
        return int
    return str if set(map(type, ids)) == {str} else None


def _with_equal_keys_merged(graph: CSRGraph) -> CSRGraph:
    index = NodeIndex(list(dict.fromkeys(graph.nodes)))
    rows = index.rows(graph.nodes)
    types = graph.node_types
    if types:
        codes = np.empty(len(index), np.int32)
        codes[rows] = types.codes
        if len(clashes := np.flatnonzero(codes[rows] != types.codes)):
            raise ValueError(
                f"The id {graph.nodes[clashes[0]]!r} now occurs as both {types.names[0]!r} and {types.names[1]!r}. "
                "To keep the two apart, fit again with bipartite=True."
            )
        types = types._replace(codes=codes)
    return _on_nodes(graph, index.keys, rows, types, graph.edge_table().renumbered(rows), graph.directed)


def appended(known: NodeIndex, later: CSRGraph, old: CSRGraph | None = None) -> CSRGraph:
    """The known nodes in their rows, then the new ones; with the later edges, after those of the `old` graph if any.

    The later graph is `keyed_like` the known nodes. Only its features are kept.
    """
    rows = known.exact_rows(later.nodes)
    is_new = rows == UNKNOWN
    rows[is_new] = len(known) + np.arange(np.count_nonzero(is_new))
    nodes = [*known.keys, *(later.nodes[at] for at in np.flatnonzero(is_new).tolist())]
    types = later.node_types
    if types:
        codes = np.full(len(nodes), UNKNOWN, np.int32)
        if known.types:
            codes[: len(known)] = known.type_codes
        codes[rows] = types.codes
        types = types._replace(codes=codes)
    if old is None:
        return _on_nodes(later, nodes, rows, types, later.edge_table().renumbered(rows), later.directed)
    table = _joined(old.edge_table(), rows_like(old, later).renumbered(rows), old.directed)
    return _on_nodes(later, nodes, rows, types, table, old.directed)


def _joined(old: EdgeTable, later: EdgeTable, directed: bool) -> EdgeTable:
    """The old rows, then the later ones. What is passed again does not count twice."""
    old = old.replace(relation_names=later.relation_names)
    if old.times is not None:
        return old.followed_by(later.take(~_are_repeated(later, old)))
    # Without times a repeated row may be a new event, unless all the old edges are there again.
    is_whole_graph = len(later) >= len(old) and not _are_missing(old, later, directed).any()
    return later if is_whole_graph else old.followed_by(later)


def _are_missing(rows: EdgeTable, others: EdgeTable, directed: bool) -> np.ndarray:
    """Flag the rows whose pair, in their relation, the other table lacks."""
    pairs = np.unique(np.append(rows.pair_codes(directed), others.pair_codes(directed)), return_inverse=True)[1]
    if rows.relations is not None and others.relations is not None:
        pairs = pairs * len(others.relation_names) + np.append(rows.relations, others.relations)
    return ~np.isin(pairs[: len(rows)], pairs[len(rows) :])


def warn_of_dropped_nodes(known: NodeIndex, graph: CSRGraph, old_rows: np.ndarray, what: str) -> None:
    """Warn if so much is gone that `graph` is likely to be only the new rows, or to name its nodes differently."""
    if _lacks_many_nodes(graph, old_rows, len(known)):
        dropped = [known.keys[row] for row in np.setdiff1d(np.arange(len(known)), old_rows).tolist()]
        warn(
            f"{len(dropped):,} of {len(known):,} {what} are dropped, as the graph lacks them ({some(dropped)}). "
            "To keep them, pass keep=True, or the whole graph with its nodes named as before."
        )


def _lacks_many_nodes(graph: CSRGraph, old_rows: np.ndarray, old_count: int) -> bool:
    kept = np.flatnonzero(old_rows != UNKNOWN)
    if len(kept) == old_count:
        return False
    return len(kept) < _MIN_KEPT_SHARE * old_count or graph.to_scipy()[kept][:, kept].nnz == 0


def warn_of_dropped_rows(old: CSRGraph, graph: CSRGraph, old_rows: np.ndarray) -> None:
    """New rows alone can name all the old nodes: by their features, or since all were active again."""
    if _lacks_many_nodes(graph, old_rows, len(old)):  # that has its own warning
        return
    before = old.edge_table()
    now = graph.edge_table().renumbered(np.where(old_rows == UNKNOWN, len(old), old_rows))
    is_kept = np.isin(before.pair_codes(old.directed), now.pair_codes(old.directed))
    if before.times is not None and now.times is not None:
        is_kept &= before.times >= now.times.min(initial=np.inf)  # not equality, as a file may round the times
    if (kept_count := np.count_nonzero(is_kept)) < _MIN_KEPT_ROW_SHARE * len(before):
        what = "edges" if before.times is None else "events"
        warn(
            f"{len(before) - kept_count:,} of {len(before):,} {what} are dropped, as the graph lacks them. "
            "To keep them, pass keep=True, or the whole graph."
        )


def _on_nodes(
    graph: CSRGraph,
    nodes: Sequence[Hashable],
    rows: np.ndarray,
    types: NodeTypes | None,
    table: EdgeTable,
    directed: bool,
) -> CSRGraph:
    """A graph of these nodes and edges, with the features of `graph`, whose row `i` has become `rows[i]`."""
    features = typed.renumbered_features(graph.features, rows)
    built = build.from_table(nodes, table, directed, may_lack_edges=True)
    return dataclasses.replace(built, node_types=types, features=features, reading=graph.reading)


def rows_like(old: CSRGraph, later: CSRGraph) -> EdgeTable:
    """The later graph's rows, with the columns, the relations' numbers and the direction of the old graph's."""
    before, table = old.edge_table(), later.edge_table()
    if table.time_error and before.times is not None:
        raise ValueError(table.time_error)
    if len(table) == 0:
        return before.take(slice(0))
    roles = old.reading.roles if old.reading else {}
    for role, column in ("time", "times"), ("edge_type", "relations"):
        if column in before.columns() and column not in table.columns():
            raise ValueError(
                f"The new rows need a column {roles.get(role, role)!r}, as the old ones had. "
                f"Add it, or name it by {role}."
            )
    if before.times is not None and before.has_dates != table.has_dates:
        raise ValueError("Of the old and the new times, some are dates and some are numbers. Give them one form.")
    if before.ratings is None and table.ratings is not None:
        raise ValueError("The new rows have ratings, and the old ones had none. Fit again, or drop that column.")
    if old.directed and not later.directed and later.log is None:
        table = table.with_returns()
    if before.ratings is not None and table.ratings is None:
        table = table.replace(ratings=np.full(len(table), np.nan))
    names = before.relation_names
    if before.relations is not None:
        later_names = tuple(
            respelt(name) if name not in names and respelt(name) in names else name for name in table.relation_names
        )
        if set(names).isdisjoint(later_names) and (as_nodes := set(names) & set(later.nodes) - set(old.nodes)):
            raise ValueError(
                f"The new rows have the relation {as_nodes.pop()!r} as a node, and no known relation. "
                "Pass a DataFrame whose columns are named as the first one's were."
            )
        names = tuple(dict.fromkeys(names + later_names))
        table = table.replace(relation_names=later_names).with_relations(names)
    return before.replace(relation_names=names, **{name: getattr(table, name) for name in before.columns()})


def with_missing_returns(log: EdgeTable) -> EdgeTable:
    """Add the way back of each event, unless the log has that already."""
    returns = log.reversed()
    return log.followed_by(returns.take(~_are_repeated(returns, log)))


def _are_repeated(rows: EdgeTable, log: EdgeTable) -> np.ndarray:
    """Flag the events that the log has already, in every column. Further copies of such a row are new."""
    log = log.take(np.isin(np.asarray(log.times), np.asarray(rows.times)))
    cells = np.column_stack([np.asarray(column, float) for column in log.followed_by(rows).columns().values()])
    distinct, codes = np.unique(np.nan_to_num(cells, nan=np.inf), axis=0, return_inverse=True)
    logged, codes = np.split(codes.ravel(), [len(log)])
    order = np.argsort(codes, kind="stable")
    earlier_copies = np.empty(len(codes), np.int64)
    earlier_copies[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return earlier_copies < np.bincount(logged, minlength=len(distinct))[codes]
