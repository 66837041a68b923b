"""The options `features` and `node_type`: what is known about nodes, joined to a graph once."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import some, suggestion, warn
from nx_rnce._core.runtime.tensors import as_array, as_plain
from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph, FeatureBlock, NodeTypes
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.graph.schema import END_TYPES
from nx_rnce.graph.sides import with_sides_of_keys
from nx_rnce.io.cells.ids import as_index
from nx_rnce.io.cells.names import side_of
from nx_rnce.io.node_data.attributes import are_names, attribute_items
from nx_rnce.io.node_data.blocks import matrix_block, table_blocks, with_blocks
from nx_rnce.io.node_data.tables import id_column, keyed_table, keys_of, type_named
from nx_rnce.io.node_data.values import no_common_node

_MAX_TYPES = 200


def with_node_data(
    graph: CSRGraph, G: Any, options: GraphOptions, is_table: bool, featured_type: int | None = None
) -> CSRGraph:
    """`G` has the attributes that the options may name. A table's graph gains the nodes that only they list.

    With `options.schema`, the graph is a later one: the data may be about new nodes alone, and may leave some untyped.
    A new node that nothing else gives a type has the `featured_type`.
    """
    features, types = options.features, options.node_type
    if graph.node_types is None:
        graph = _users_first(with_sides_of_keys(graph))
    join = _Join(graph, G, is_table, options.schema is not None)
    if is_table and graph.reading and END_TYPES[0] in graph.reading.roles:
        types = None
    if names_feature_column(options):
        join.forget_sides()
        table = keyed_table(join.as_frame(features), join.index, graph.reading, "features")[0]
        features, types = table.drop(columns=types) if table.shape[1] > 1 else None, table[types]
    if types is not None:
        join.add_types(types)
    if features is False:
        return dataclasses.replace(join.graph, features=None)
    if features is not None:
        join.add_features(features, featured_type)
    return join.graph


def names_feature_column(options: GraphOptions) -> bool:
    """Whether `node_type` is the name of a column of `features`."""
    return isinstance(options.node_type, str) and options.node_type in getattr(
        as_pandas(options.features), "columns", ()
    )


def _users_first(graph: CSRGraph) -> CSRGraph:
    """Of two types called like item and user, the users are the first side, whichever node came first."""
    types = graph.node_types
    if types is None or [side_of(name) for name in types.names] != [1, 0]:
        return graph
    return dataclasses.replace(graph, node_types=NodeTypes(1 - types.codes, types.names[::-1]))


class _Join:
    """A graph to which types, features and the nodes that only they list are added."""

    def __init__(self, graph: CSRGraph, G: Any, is_table: bool, is_later: bool) -> None:
        self.graph, self._G = graph, G
        self._is_table, self._is_later = is_table, is_later
        self._may_add_nodes = is_table or isinstance(G, CSRGraph)

    @property
    def index(self) -> NodeIndex:
        return NodeIndex.of(self.graph)

    def forget_sides(self) -> None:
        """Given types replace those that the columns implied, unless the keys are made of those."""
        if not (self._is_later or self.index.has_typed_keys):
            self.graph = dataclasses.replace(self.graph, node_types=None)

    def add_types(self, types: Any) -> None:
        if isinstance(types, str) and (self._G is None or isinstance(self._G, CSRGraph)):
            raise ValueError(
                f"node_type={types!r} names no column of features. "
                "Pass a Series by node, or the two columns of an edge table that hold the ends' types."
            )
        self.forget_sides()
        rows, given = self._rows_and_types(types)
        values = np.full(len(self.graph), None, object)
        values[rows[rows != UNKNOWN]] = given[rows != UNKNOWN]
        # Numbers rise, so that side 0 of a NetworkX bipartite graph is the first.
        codes, names = pd.factorize(values, sort=pd.api.types.infer_dtype(values) in ("integer", "boolean"))
        if codes.min() == UNKNOWN and not self._is_later:
            lacking = [self.graph.nodes[row] for row in np.flatnonzero(codes == UNKNOWN).tolist()]
            raise ValueError(f"{len(lacking):,} nodes have no type ({some(lacking)}). Give every node one.")
        if len(names) > _MAX_TYPES:
            raise ValueError(
                f"node_type has {len(names):,} values, and the limit is {_MAX_TYPES}. Pass it as a feature."
            )
        found, before = NodeTypes(codes.astype(np.int32), tuple(names.tolist())), self.graph.node_types
        if not self._is_later:
            self.graph = _users_first(dataclasses.replace(self.graph, node_types=found))
        else:
            merged = before.updated(np.arange(len(codes)), found) if before else found
            self.graph = dataclasses.replace(self.graph, node_types=merged)

    def _rows_and_types(self, types: Any) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(types, str):
            types = _series(attribute_items(self._G, types, "node_type"))
        elif isinstance(types, Mapping):
            types = _series(types.items())
        if isinstance(types, pd.Series):
            index = self.index
            keys = keys_of(
                types.index.tolist(),
                index,
                "node_type",
                type_named(index, types.index.name) if index.has_typed_keys else None,
            )[0]
            return self._rows_of_keys(keys, "node_type", UNKNOWN), types.to_numpy(object)
        given = np.fromiter(types, object) if isinstance(types, list | tuple) else as_array(types)
        if given.ndim != 1:
            raise TypeError(f"node_type must be an attribute's name, a mapping or a flat array, not {types!r:.60}.")
        return self._rows_by_position(len(given), "node_type"), given

    def add_features(self, features: Any, featured_type: int | None) -> None:
        blocks: list[FeatureBlock] = []
        for given_type, part in self._by_type(features):
            part = self.as_frame(part)
            if isinstance(part, pd.DataFrame):
                table, code = keyed_table(part, self.index, self.graph.reading, "features", given_type)
                if (
                    code is None
                    and featured_type is not None
                    and (self.index.rows(table.index.tolist()) == UNKNOWN).all()
                ):
                    table, code = keyed_table(table, self.index, None, "features", featured_type)
                rows = self._rows_of_keys(table.index.tolist(), "features", code)
                is_known = rows != UNKNOWN
                blocks += table_blocks(table if is_known.all() else table[is_known], rows[is_known])
            else:
                values = as_array(part)
                values = values.reshape(-1, 1) if values.ndim == 1 else values
                if values.ndim != 2:
                    raise TypeError(f"features must be attributes' names, a table or a matrix, not {part!r:.60}.")
                blocks.append(
                    matrix_block("matrix", values, self._rows_by_position(values.shape[0], "features", given_type))
                )
        self.graph = with_blocks(self.graph, blocks)

    def _by_type(self, features: Any) -> list[tuple[int | None, Any]]:
        """A list or a dict may hold a table or a matrix for each type of node."""
        if not is_several_tables(features):
            return [(None, features)]
        if not isinstance(features, Mapping):
            return [(None, part) for part in features]
        index = self.index
        for name in features:
            if type_named(index, name) is None:
                advice = suggestion(name, index.type_names) if index.types else "Pass bipartite=True or node_type."
                raise ValueError(f"features has a table for {name!r}, which is no type of node. {advice}")
        return [(type_named(index, name), part) for name, part in features.items()]

    def as_frame(self, features: Any) -> Any:
        """A DataFrame, unless the features are a matrix."""
        if are_names(features):
            names = [features] if isinstance(features, str) else features
            return pd.DataFrame({name: _series(attribute_items(self._G, name, "features")) for name in names} or None)
        if isinstance(features, Mapping) and features and all(isinstance(row, Mapping) for row in features.values()):
            return pd.DataFrame(list(features.values()), _series(features.items()).index)
        if hasattr(features, "key_to_index"):  # vectors of gensim's or ours
            return pd.DataFrame(features.vectors, as_index(features.index_to_key))
        table = _series(features.items()) if isinstance(features, Mapping) else as_pandas(features)
        has_no_index = isinstance(table, pd.DataFrame) and table is not features  # as in polars and Arrow
        if has_no_index and id_column(table, self.index, self.graph.reading, "features") is None:
            rows = self._rows_by_position(len(table), "features", may_add_nodes=False)
            return table.set_axis(as_index([self.graph.nodes[row] for row in rows.tolist()]))
        return table.to_frame() if isinstance(table, pd.Series) else table

    def _rows_by_position(
        self, count: int, option: str, code: int | None = None, may_add_nodes: bool = True
    ) -> np.ndarray:
        """The graph's row for each row of an array. Where a table's ids count from 0, row i is node i's."""
        index = self.index
        members = np.arange(len(index)) if code is None else np.flatnonzero(index.type_codes == code)
        ids = [(index.keys if code is None else index.bare_ids)[row] for row in members.tolist()]
        are_positions = all(type(node) is int and 0 <= node < count for node in ids)
        if are_positions and self._is_table and (may_add_nodes or len(ids) == count):
            is_typed = code is not None and index.has_typed_keys
            keys = [(index.type_names[code or 0], at) if is_typed else at for at in range(count)]
            return self._rows_of_keys(keys, option, UNKNOWN if option == "node_type" else code)
        if count != len(members):
            which = "nodes" if code is None else "nodes of that type"
            raise ValueError(
                f"{option} has {count:,} rows, and the graph {len(members):,} {which}. "
                "Give a row for each node, in the graph's order, or pass a table that is indexed by node."
            )
        if are_positions and ids != list(range(count)):
            warn(
                f"The rows of {option} are taken in the graph's order ({some(ids[:6])}). If row i belongs to node i, "
                "pass them as a DataFrame or Series. Give that the graph's nodes as its index if this order is meant."
            )
        return members

    def _rows_of_keys(self, keys: list[Any], option: str, new_type: int | None) -> np.ndarray:
        """Check that the keys are about this graph. Those that it lacks join it as `new_type`, or get UNKNOWN."""
        if len(set(keys)) < len(keys):
            repeated = as_index(keys)[as_index(keys).duplicated()][0]
            raise ValueError(f"{option} lists the node {repeated!r} twice. Keep one row for each.")
        index = self.index
        rows = index.exact_rows(keys)
        new = [keys[at] for at in np.flatnonzero(rows == UNKNOWN).tolist()]
        if not new:
            return rows
        if len(new) == len(keys) and not (self._is_later and self._may_add_nodes):
            raise no_common_node(option, new, index)
        self._warn_of_mismatch(index, rows, new, option)
        if not self._may_add_nodes:
            return rows
        codes = [index.type_names.index(key[0]) if index.is_typed_key(key) else new_type for key in new]
        if index.types and None in codes:
            raise ValueError(
                f"{new[codes.index(None)]!r} is no node of the graph, and has no type. Give it one by node_type."
            )
        rows[rows == UNKNOWN] = len(index) + np.arange(len(new))
        self.graph = typed.with_more_nodes(self.graph, new, codes)  # type: ignore[arg-type]
        return rows

    def _warn_of_mismatch(self, index: NodeIndex, rows: np.ndarray, new: list[Hashable], option: str) -> None:
        """Warn where each has nodes that the other lacks, as if they were named differently."""
        # Features are often those of one type only.
        expected = int(np.isin(index.type_codes, index.type_codes[rows[rows != UNKNOWN]]).sum())
        lacking = expected - np.count_nonzero(rows != UNKNOWN)
        if not self._may_add_nodes or (lacking > expected / 10 and not self._is_later):
            warn(
                f"{len(new):,} nodes of {option} are not in the graph ({some(new)}), and "
                f"{'join it without edges' if self._may_add_nodes else 'are left out'}. "
                f"{lacking:,} of the graph's nodes are not in {option}. Check that both name their nodes alike."
            )


def is_several_tables(features: Any) -> bool:
    parts = list(features.values()) if isinstance(features, Mapping) else features
    if not isinstance(parts, list | tuple) or not parts:
        return False
    return all(hasattr(part, "columns") or getattr(part, "ndim", 0) == 2 for part in parts)


def _series(items: Iterable[tuple[Any, Any]]) -> pd.Series:
    by_node = dict(items)
    return pd.Series(list(by_node.values()), as_index(list(map(as_plain, by_node))), object)
