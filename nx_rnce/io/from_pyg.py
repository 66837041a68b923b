"""PyTorch Geometric's Data, TemporalData and HeteroData to CSR. Neither it nor PyTorch is imported here.

A *store* is its word for an object with attributes: all of a Data, or one type of node or edge in a HeteroData.
"""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.tensors import as_array
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.io.cells.names import ROLE_NAMES
from nx_rnce.io.edges import attribute_edges
from nx_rnce.io.from_graphs import refuse_table_options
from nx_rnce.io.node_data.attributes import are_names
from nx_rnce.io.node_data.blocks import matrix_block, with_blocks
from nx_rnce.io.node_data.joining import with_node_data

# Its own names for the roles. The first that a store has is used.
_ALIASES = {"weight": ("edge_weight", "edge_attr"), "time": ("edge_time", "t")}

# The type of the sources, the relation, and the type of the targets.
_EdgeType = tuple[str, str, str]


class _StoreEdges(NamedTuple):
    rows: pd.DataFrame  # source, target, and the attributes that could have a role
    shape: tuple[int, int]  # the fewest sources and targets that there can be


def is_pyg(G: Any) -> bool:
    """Whether `G` is PyTorch Geometric's data, or has the attributes of that."""
    if hasattr(type(G), "columns") or hasattr(G, "adjacency"):  # a table may have a column called edge_index
        return False
    is_data = is_instance(G, "torch_geometric.data.data", "BaseData")
    return is_data or any(hasattr(G, name) for name in ("edge_index", "edge_types", "adj_t"))


def from_pyg(data: Any, options: GraphOptions) -> CSRGraph:
    """`x` holds the features, unless the options name other attributes."""
    refuse_table_options(data, options, allowed=["directed"])
    if hasattr(data, "edge_types") and hasattr(data, "node_types"):
        graph = _heterogeneous_graph(data, options)
        node_stores = {name: data[name] for name in data.node_types}
    else:
        rows, shape = _store_edges(data, options)
        count = _node_count(data, max(shape), "the graph")
        graph = _graph_of_rows(range(count), rows, options, options.directed)
        node_stores = {"matrix": data}

    features = "x" if options.features is None else options.features
    if are_names(features):
        names = [features] if isinstance(features, str) else features
        graph = _with_features(graph, node_stores, names, are_required=options.features is not None)
        features = None
    types = options.node_type
    if isinstance(types, str):
        types = getattr(data, types, None)
        if types is None:
            raise ValueError(f"node_type={options.node_type!r} names no attribute of the data.")
    return with_node_data(graph, None, GraphOptions(features=features, node_type=types), is_table=False)


def _store_edges(store: Any, options: GraphOptions) -> _StoreEdges:
    columns = {}
    stated_shape = None, None
    if getattr(store, "src", None) is not None and getattr(store, "dst", None) is not None:
        ends = np.array([as_array(store.src), as_array(store.dst)])
    elif getattr(store, "edge_index", None) is not None:
        ends = as_array(store.edge_index)
        if hasattr(store.edge_index, "sparse_size"):  # an EdgeIndex may know its shape
            stated_shape = store.edge_index.sparse_size()
    elif (matrix := _adjacency_matrix(store)) is not None:
        ends = np.array(matrix.coords)
        stated_shape = matrix.shape
        columns["weight"] = matrix.data
    else:
        raise ValueError("The data has no edge_index, adj_t, or src and dst, so there are no edges.")
    if ends.ndim != 2 or len(ends) != 2 or (ends < 0).any():
        raise ValueError("edge_index must have two rows of node numbers.")

    edge_count = ends.shape[1]
    for role, customary_names in ROLE_NAMES.items():
        given = vars(options)[role]
        is_named = isinstance(given, str) and given != DEFAULT_WEIGHT
        names = [given] if is_named else [role, *_ALIASES.get(role, ()), *customary_names]
        if not is_named and options.schema and role in options.schema.roles:
            names.insert(0, str(options.schema.roles[role]))
        for name in names:
            values = _edge_values(store, name, edge_count, must_fit=is_named or name == "edge_weight")
            if values is not None:
                columns.setdefault(given if is_named else role, values)
    sources, targets = ends.astype(np.int64)
    source_count = max(int(sources.max(initial=-1)) + 1, stated_shape[0] or 0)
    target_count = max(int(targets.max(initial=-1)) + 1, stated_shape[1] or 0)
    return _StoreEdges(pd.DataFrame({"source": sources, "target": targets, **columns}), (source_count, target_count))


def _adjacency_matrix(store: Any) -> sp.coo_array | None:
    """With the sources in its rows."""
    if getattr(store, "adj_t", None) is not None:
        return sp.coo_array(as_array(store.adj_t)).T
    return None if getattr(store, "adj", None) is None else sp.coo_array(as_array(store.adj))


def _edge_values(store: Any, name: str, edge_count: int, must_fit: bool) -> np.ndarray | None:
    """An attribute, if it has one value for each edge."""
    values = getattr(store, name, None)
    if values is None or callable(values):
        return None
    values = as_array(values)
    if values.shape in ((edge_count,), (edge_count, 1)):
        return values.ravel()
    if must_fit:
        raise ValueError(f"{name!r} has the shape {values.shape} for {edge_count:,} edges. Give one for each.")
    return None


def _node_count(node_store: Any, needed: int, what: str) -> int:
    """As the store says by `num_nodes`, `x`, `pos`, `node_id` or the like, and at least as many as edges need."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a store warns if it has to count by its edges
        count = getattr(node_store, "num_nodes", None)
    features = getattr(node_store, "x", None)
    if count is None:
        count = needed if features is None else features.shape[0]
    attribute_names = node_store.keys() if hasattr(node_store, "keys") else getattr(node_store, "__dict__", ())
    # Otherwise the count may come from any attribute with "node" in its name, so it is only a lower bound.
    is_exact = features is not None or "num_nodes" in attribute_names
    if is_exact and needed > count:
        raise ValueError(f"edge_index names the node {needed - 1:,}, and {what} has only {count:,} nodes.")
    return max(int(count), needed)


def _graph_of_rows(
    nodes: Sequence[Hashable], rows: pd.DataFrame, options: GraphOptions, directed: bool | None
) -> CSRGraph:
    build.check_size(len(nodes), len(rows))
    ends = rows.source.to_numpy(np.int32), rows.target.to_numpy(np.int32)
    edges = attribute_edges(nodes, ends, list(rows.columns[2:]), lambda name: rows[name].to_numpy(), options, True)
    if directed is None:  # an undirected graph lists every edge both ways
        directed = not build.lists_both_ways(len(nodes), edges.table)
    return edges._replace(directed=directed).graph()


def _heterogeneous_graph(data: Any, options: GraphOptions) -> CSRGraph:
    """Nodes are keyed like ("author", 5). Without `directed`, a relation that mirrors another is left out."""
    if options.node_type is not None or options.edge_type is not None:
        raise ValueError("HeteroData has its types already. Leave out node_type and edge_type.")
    edges_of = {edge_type: _store_edges(data[edge_type], options) for edge_type in data.edge_types}
    counts = _node_counts(data, edges_of)
    rows_of = {edge_type: edges.rows for edge_type, edges in edges_of.items()}
    first_row = dict(zip(counts, np.cumsum([0, *counts.values()]).tolist(), strict=False))
    if not options.directed:
        rows_of = _without_mirrors(rows_of)

    relations = [relation for _, relation, _ in rows_of]
    parts = []
    for edge_type, rows in rows_of.items():
        source_type, relation, target_type = edge_type
        name = relation if relations.count(relation) == 1 else edge_type
        parts.append(
            rows.assign(
                source=rows.source + first_row[source_type],
                target=rows.target + first_row[target_type],
                edge_type=np.fromiter([name] * len(rows), object),
            )
        )
    all_rows = pd.concat(parts)
    all_rows = all_rows.fillna({name: 1 for name in ("weight", options.weight) if name in all_rows})

    nodes = [(node_type, number) for node_type, count in counts.items() for number in range(count)]
    types = NodeTypes(np.repeat(np.arange(len(counts), dtype=np.int32), list(counts.values())), tuple(counts))
    return dataclasses.replace(_graph_of_rows(nodes, all_rows, options, bool(options.directed)), node_types=types)


def _node_counts(data: Any, edges_of: dict[_EdgeType, _StoreEdges]) -> dict[str, int]:
    """The number of nodes of each type, also of a type that only edges name."""
    needed = dict.fromkeys(data.node_types, 0)
    for (source_type, _, target_type), edges in edges_of.items():
        for node_type, size in zip((source_type, target_type), edges.shape, strict=True):
            needed[node_type] = max(needed.get(node_type, 0), size)
    return needed | {name: _node_count(data[name], needed[name], repr(name)) for name in data.node_types}


def _without_mirrors(rows_of: dict[_EdgeType, pd.DataFrame]) -> dict[_EdgeType, pd.DataFrame]:
    """Leave out each relation that only gives an earlier one's way back, as the transform ToUndirected adds them."""
    kept: dict[_EdgeType, pd.DataFrame] = {}
    for (source_type, relation, target_type), rows in rows_of.items():
        opposite = [other for key, other in kept.items() if (key[0], key[2]) == (target_type, source_type)]
        is_mirror = any(_is_way_back(rows, other) for other in opposite)
        # Within one type, a relation that leads both ways itself is a second one on the same pairs.
        if is_mirror and source_type == target_type and not relation.startswith("rev_"):
            is_mirror = not _is_way_back(rows, rows)
        if not is_mirror:
            kept[source_type, relation, target_type] = rows
    return kept


def _is_way_back(rows: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether `rows` are the `other` ones reversed. They may lack weights or times, but not have different ones."""
    columns = list(rows.columns)
    if len(rows) != len(other) or not set(columns) <= set(other.columns):
        return False
    reversed_other = other.rename(columns={"source": "target", "target": "source"})[columns]
    if rows.equals(reversed_other):  # in the same order, as is usual
        return True
    forth, back = (table.sort_values(columns).to_numpy() for table in (rows, reversed_other))
    return bool(((forth == back) | (pd.isna(forth) & pd.isna(back))).all())


def _with_features(graph: CSRGraph, stores: dict[str, Any], names: Sequence[str], are_required: bool) -> CSRGraph:
    """With a block of features for each of the `names` in each node store."""
    types = graph.node_types
    blocks = []
    found_names = set()
    for node_type, store in stores.items():
        rows = np.flatnonzero(types.codes == types.names.index(node_type)) if types else np.arange(len(graph))
        for name in names:
            if getattr(store, name, None) is None:
                continue
            values = as_array(getattr(store, name))
            if values.shape[0] != len(rows):
                raise ValueError(f"{name!r} has {values.shape[0]:,} rows for {len(rows):,} nodes. Give each one.")
            blocks.append(matrix_block((node_type, name), values.reshape(len(rows), -1), rows))
            found_names.add(name)
    missing = [name for name in names if name not in found_names]
    if are_required and missing:
        raise ValueError(f"features={missing[0]!r} names no attribute of the data.")
    return with_blocks(graph, blocks) if blocks else graph
