"""PyTorch Geometric's Data, TemporalData and HeteroData to CSR. Neither it nor PyTorch is imported here."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.tensors import as_array
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.io.cells.names import ROLE_NAMES
from nx_rnce.io.edges import attribute_edges
from nx_rnce.io.node_data.attributes import are_names
from nx_rnce.io.node_data.blocks import matrix_block, with_blocks
from nx_rnce.io.node_data.joining import with_node_data

# Its own names for the roles, the first that a store has.
_ALIASES = {"weight": ("edge_weight", "edge_attr"), "time": ("edge_time", "t")}


def is_pyg(G: Any) -> bool:
    if hasattr(type(G), "columns") or hasattr(G, "adjacency"):
        return False
    return is_instance(G, "torch_geometric.data.data", "BaseData") or any(
        hasattr(G, name) for name in ("edge_index", "edge_types", "adj_t")
    )


def from_pyg(data: Any, options: GraphOptions) -> CSRGraph:
    """`x` holds the features, unless the options name other attributes."""
    for name in options.only_for_tables().keys() - {"directed"}:
        raise ValueError(f"{name} is an option for edge tables, and has no effect on a {type(data).__name__}.")
    if hasattr(data, "edge_types") and hasattr(data, "node_types"):
        graph = _heterogeneous(data, options)
        stores = {name: data[name] for name in data.node_types}
    else:
        rows = _edge_rows(data, options)
        size = _size(data, [rows.source, rows.target], "the graph")
        graph, stores = _graph(range(size), rows, options, options.directed), {"matrix": data}
    features = "x" if options.features is None else options.features
    if are_names(features):
        names = [features] if isinstance(features, str) else features
        graph, features = _with_features(graph, stores, names, required=options.features is not None), None
    types = options.node_type
    if isinstance(types, str) and (types := getattr(data, types, None)) is None:
        raise ValueError(f"node_type={options.node_type!r} names no attribute of the data.")
    return with_node_data(graph, None, GraphOptions(features=features, node_type=types), is_table=False)


def _edge_rows(store: Any, options: GraphOptions) -> pd.DataFrame:
    """A row for each edge, with the attributes that have one value an edge and could have a role."""
    columns = {}
    if getattr(store, "src", None) is not None and getattr(store, "dst", None) is not None:
        ends = np.array([as_array(store.src), as_array(store.dst)])
    elif getattr(store, "edge_index", None) is not None:
        ends = as_array(store.edge_index)
    elif name := next((name for name in ("adj_t", "adj") if getattr(store, name, None) is not None), None):
        cells = sp.coo_array(as_array(getattr(store, name)))
        ends, columns["weight"] = np.array(cells.coords[:: -1 if name == "adj_t" else 1]), cells.data
    else:
        raise ValueError("The data has no edge_index, adj_t, or src and dst, so there are no edges.")
    if ends.ndim != 2 or len(ends) != 2 or (ends < 0).any():
        raise ValueError("edge_index must have two rows of node numbers.")
    for role, customary in ROLE_NAMES.items():
        given = vars(options)[role]
        is_asked = isinstance(given, str) and given != "weight"
        remembered = [options.schema.roles[role]] if options.schema and role in options.schema.roles else []
        for name in [given] if is_asked else [*map(str, remembered), role, *_ALIASES.get(role, ()), *customary]:
            values = getattr(store, name, None)
            values = None if values is None or callable(values) else as_array(values)
            if values is not None and values.shape in ((ends.shape[1],), (ends.shape[1], 1)):
                columns.setdefault(given if is_asked else role, values.ravel())
            elif values is not None and (is_asked or name == "edge_weight"):
                raise ValueError(
                    f"{name!r} has the shape {values.shape} for {ends.shape[1]:,} edges. Give one for each."
                )
    return pd.DataFrame({"source": ends[0].astype(np.int64), "target": ends[1].astype(np.int64), **columns})


def _size(store: Any, ends: list[pd.Series], what: object) -> int:
    """As the store says, or else as many as its edges name."""
    named = max((int(own.max()) + 1 for own in ends if len(own)), default=0)
    # Asking a real store for num_nodes makes it guess, with a warning.
    keys = store.keys() if hasattr(store, "keys") and not isinstance(store, dict) else vars(store)
    if getattr(store, "x", None) is None and "num_nodes" not in keys:
        return named
    size = int(store.num_nodes) if getattr(store, "num_nodes", None) is not None else len(store.x)
    if named > size:
        raise ValueError(f"edge_index names the node {named - 1:,}, and {what} has only {size:,} nodes.")
    return size


def _graph(nodes: Sequence[Hashable], rows: pd.DataFrame, options: GraphOptions, directed: bool | None) -> CSRGraph:
    build.check_size(len(nodes), len(rows))
    ends = rows.source.to_numpy(np.int32), rows.target.to_numpy(np.int32)
    edges = attribute_edges(nodes, ends, list(rows.columns[2:]), lambda name: rows[name].to_numpy(), options, True)
    if directed is None:  # an undirected graph lists every edge both ways
        directed = not build.lists_both_ways(len(nodes), edges.table)
    return edges._replace(directed=directed).graph()


def _heterogeneous(data: Any, options: GraphOptions) -> CSRGraph:
    """Nodes are keyed ("author", 5). Without `directed`, a relation that mirrors another is left out."""
    if options.node_type is not None or options.edge_type is not None:
        raise ValueError("HeteroData has its types already. Leave out node_type and edge_type.")
    parts = {key: _edge_rows(data[key], options) for key in data.edge_types}
    sizes = {}
    for name in dict.fromkeys([*data.node_types, *(end for key in parts for end in key[::2])]):
        ends = [own.iloc[:, side] for key, own in parts.items() for side in (0, 1) if key[2 * side] == name]
        sizes[name] = _size(data[name] if name in data.node_types else _EMPTY, ends, repr(name))
    first = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    kept: dict[Any, pd.DataFrame] = {}
    for key, own in parts.items():
        mirrors = (other for other_key, other in kept.items() if other_key[::2] == key[::-2])
        if options.directed or not any(_mirrors(own, other) for other in mirrors):
            kept[key] = own
    names = [key[1] for key in kept]
    rows = pd.concat(
        own.assign(source=own.source + first[key[0]], target=own.target + first[key[2]]).assign(
            edge_type=np.fromiter([key[1] if names.count(key[1]) == 1 else key] * len(own), object)
        )
        for key, own in kept.items()
    )
    rows = rows.fillna({name: 1 for name in ("weight", options.weight) if name in rows})
    nodes = [(name, at) for name, size in sizes.items() for at in range(size)]
    types = NodeTypes(np.repeat(np.arange(len(sizes), dtype=np.int32), list(sizes.values())), tuple(sizes))
    return dataclasses.replace(_graph(nodes, rows, options, bool(options.directed)), node_types=types)


_EMPTY = dataclasses.make_dataclass("Store", [])()


def _mirrors(rows: pd.DataFrame, other: pd.DataFrame) -> bool:
    forth, back = rows.source * 2**32 + rows.target, other.target * 2**32 + other.source
    return np.array_equal(np.sort(forth), np.sort(back))


def _with_features(graph: CSRGraph, stores: dict[str, Any], names: Sequence[str], required: bool) -> CSRGraph:
    blocks, types = [], graph.node_types
    for own_type, store in stores.items():
        rows = np.flatnonzero(types.codes == types.names.index(own_type)) if types else np.arange(len(graph))
        for name in names:
            if (values := getattr(store, name, None)) is not None:
                values = as_array(values)
                if values.shape[0] != len(rows):
                    raise ValueError(f"{name!r} has {values.shape[0]:,} rows for {len(rows):,} nodes. Give each one.")
                blocks.append(matrix_block((own_type, name), values.reshape(len(rows), -1), rows))
    for name in set(names) - {block.name[1] for block in blocks} if required else ():  # type: ignore[index]
        raise ValueError(f"features={name!r} names no attribute of the data.")
    return with_blocks(graph, blocks) if blocks else graph
