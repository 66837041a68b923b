"""PyTorch Geometric's Data and HeteroData to CSR. Neither it nor PyTorch is imported here."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.inputs.feature_blocks import matrix_block
from nx_rnce.inputs.node_data import are_names, as_array, with_blocks, with_node_data
from nx_rnce.inputs.relations import with_edge_types
from nx_rnce.options.declarations import DEFAULT_WEIGHT, GraphOptions


def from_pyg(data: Any, options: GraphOptions) -> CSRGraph:
    """`x` holds the features and `edge_weight` the weights, unless the options name other attributes."""
    for name in options.for_tables().keys() - {"directed"}:
        raise ValueError(f"{name} is an option for edge tables, and has no effect on a {type(data).__name__}.")
    if hasattr(data, "edge_types") and hasattr(data, "node_types"):
        graph, stores = _heterogeneous(data, options), {name: data[name] for name in data.node_types}
    else:
        graph, stores = _homogeneous(data, options), {"matrix": data}
    features = "x" if options.features is None else options.features
    if are_names(features):
        names = [features] if isinstance(features, str) else features
        graph, features = _with_features(graph, stores, names, required=options.features is not None), None
    types = options.node_type
    if isinstance(types, str):
        types = _attribute(data, types, "node_type")
    return with_node_data(graph, None, GraphOptions(features=features, node_type=types), may_grow=False)


def _attribute(store: Any, name: Any, option: str) -> np.ndarray:
    if getattr(store, name, None) is None:
        raise ValueError(f"{option}={name!r} names no attribute of the data.")
    return as_array(getattr(store, name))


def _edges(store: Any, sizes: Sequence[int], weight: Hashable) -> tuple[np.ndarray, np.ndarray]:
    ends = _attribute(store, "edge_index", "The attribute").astype(np.int64)
    if ends.ndim != 2 or len(ends) != 2 or ((ends < 0) | (ends >= np.reshape(sizes, (2, 1)))).any():
        raise ValueError(f"edge_index must have two rows of node numbers under {sizes[0]:,} and {sizes[1]:,}.")
    if weight == DEFAULT_WEIGHT:
        weight = next((name for name in ("edge_weight", "weight") if getattr(store, name, None) is not None), None)
    weights = np.ones(ends.shape[1]) if weight is None else _attribute(store, weight, "weight").astype(float).ravel()
    if len(weights) != ends.shape[1]:
        raise ValueError(f"{weight!r} has {len(weights):,} numbers for {ends.shape[1]:,} edges. Give one for each.")
    build.check_weights(weights, lambda at: tuple(ends[:, at].tolist()))
    return ends, weights


def _homogeneous(data: Any, options: GraphOptions) -> CSRGraph:
    size = int(data.num_nodes)
    ends, weights = _edges(data, (size, size), options.weight)
    directed = options.directed
    if directed is None:  # an undirected graph lists every edge both ways
        directed = not build.is_symmetric(sp.coo_array((weights, tuple(ends)), shape=(size, size)).tocsr())
    graph = build.from_rows(range(size), ends[0], ends[1], weights, directed)
    if options.edge_type is None:
        return graph
    return with_edge_types(graph, list(ends), weights, _attribute(data, options.edge_type, "edge_type").tolist(), True)


def _heterogeneous(data: Any, options: GraphOptions) -> CSRGraph:
    """Nodes are keyed ("author", 5). Relations are undirected unless `directed`, so a mirrored one is left out."""
    if options.node_type is not None or options.edge_type is not None:
        raise ValueError("HeteroData has its types already. Leave out node_type and edge_type.")
    sizes = {name: int(data[name].num_nodes) for name in data.node_types}
    first = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    nodes, relations = [(name, at) for name, size in sizes.items() for at in range(size)], dict[Any, sp.csr_array]()
    for key in data.edge_types:
        ends, weights = _edges(data[key], (sizes[key[0]], sizes[key[2]]), options.weight)
        ends += [[first[key[0]]], [first[key[2]]]]
        edges = sp.csr_array((weights, tuple(ends)), shape=(len(nodes),) * 2)
        mirrors = (own for other, own in relations.items() if other[::2] == key[::-2])
        if not any(own.nnz == edges.nnz and (edges != own.T).nnz == 0 for own in mirrors):
            relations[key] = edges
    names = [key[1] for key in relations]
    listed = {key[1] if names.count(key[1]) == 1 else key: own.tocoo() for key, own in relations.items()}
    tails, heads, weights = (
        np.concatenate([getattr(own, part) for own in listed.values()]) for part in ("row", "col", "data")
    )
    graph = build.from_rows(nodes, tails, heads, weights, bool(options.directed))
    labels = np.repeat(np.fromiter(listed, object), [own.nnz for own in listed.values()])
    types = NodeTypes(np.repeat(np.arange(len(sizes), dtype=np.int32), list(sizes.values())), tuple(sizes))
    return with_edge_types(dataclasses.replace(graph, node_types=types), [tails, heads], weights, labels, True)


def _with_features(graph: CSRGraph, stores: dict[str, Any], names: Sequence[str], required: bool) -> CSRGraph:
    blocks, first = [], 0
    for own_type, store in stores.items():
        rows = np.arange(first, first := first + int(store.num_nodes))
        for name in names:
            if (values := getattr(store, name, None)) is not None:
                values = _matrix(values)
                if values.shape[0] != len(rows):
                    raise ValueError(
                        f"{name!r} has {values.shape[0]:,} rows for {len(rows):,} nodes. Give one for each."
                    )
                blocks.append(matrix_block((own_type, name), values, rows))
    for name in set(names) - {block.name[1] for block in blocks} if required else ():  # type: ignore[index]
        raise ValueError(f"features={name!r} names no attribute of the data.")
    return with_blocks(graph, blocks) if blocks else graph


def _matrix(values: Any) -> Any:
    if "sparse" in str(getattr(values, "layout", "")):
        cells = values.to_sparse_coo().coalesce()
        return sp.coo_array((as_array(cells.values()), tuple(as_array(cells.indices()))), shape=tuple(cells.shape))
    return values if sp.issparse(values) else as_array(values).reshape(len(values), -1)
