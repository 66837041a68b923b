"""The options `features` and `node_type`: what is known about nodes, matched to a graph's rows."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph, FeatureBlock, NodeTypes
from nx_rnce.inputs.attributes import attribute_items
from nx_rnce.inputs.columns import choose_columns, find_column
from nx_rnce.inputs.feature_blocks import matrix_block, refuse_infinity, table_blocks
from nx_rnce.inputs.from_table import numeric_columns
from nx_rnce.inputs.node_ids import by_id_column, with_side
from nx_rnce.inputs.other_tables import as_pandas
from nx_rnce.options.declarations import GraphOptions
from nx_rnce.runtime.messages import some, suggestion, warn

_MOST_TYPES = 200


def with_node_data(graph: CSRGraph, G: Any, options: GraphOptions, may_grow: bool) -> CSRGraph:
    """If the graph `may_grow`, as that of a table does, nodes that only these options name join it."""
    features, types = as_pandas(options.features), options.node_type
    if isinstance(features, pd.DataFrame):
        indexed = by_id_column(features, graph, has_index=features is options.features)
        features = _by_position(features, graph, isinstance(G, pd.DataFrame)) if indexed is None else indexed
    if isinstance(types, str) and isinstance(features, pd.DataFrame) and types in features:
        features, types = features.drop(columns=types), features[types]
        features = features if features.shape[1] else None
    features, types = _features_by_name(features, G), _types_by_name(types, graph, G, options)
    # The given types replace those that the graph has, so a new node need not fit those.
    graph = graph if types is None else dataclasses.replace(graph, node_types=None)
    if isinstance(types, pd.Series):
        graph = _matched(graph, types.index, "node_type", may_grow)
    if types is not None:
        graph = dataclasses.replace(graph, node_types=_node_types(types, graph, isinstance(G, pd.DataFrame)))
    if isinstance(features, pd.DataFrame):
        features = features.set_axis(with_side(features.index, graph))
        graph = _matched(graph, features.index, "features", may_grow)
    if features is None or features is False:
        return graph if features is None else dataclasses.replace(graph, features=None)
    return with_blocks(graph, _blocks(features, graph, isinstance(G, pd.DataFrame)))


def with_blocks(graph: CSRGraph, blocks: Sequence[FeatureBlock]) -> CSRGraph:
    blocks = [block for block in blocks if min(block.values.shape)]
    if not blocks:
        raise ValueError("features holds no values. Name at least one feature that the nodes have.")
    for block in blocks:
        refuse_infinity(block, graph.nodes)
    return dataclasses.replace(graph, features=tuple(blocks))


def are_names(given: Any) -> bool:
    """Whether an option names attributes, rather than holding values."""
    return isinstance(given, str) or (isinstance(given, list | tuple) and all(isinstance(name, str) for name in given))


def _by_position(table: pd.DataFrame, graph: CSRGraph, from_table: bool) -> pd.DataFrame:
    _in_graph_order(graph, len(table), "features", from_table)
    return table.set_axis(pd.Index(list(graph.nodes), object, tupleize_cols=False))


def _series(items: Any) -> pd.Series:
    items = dict(items)
    return pd.Series(list(items.values()), pd.Index(list(items), object, tupleize_cols=False), object)


def _features_by_name(features: Any, G: Any) -> Any:
    """A DataFrame, unless the features are a matrix."""
    if are_names(features):
        names = [features] if isinstance(features, str) else features
        return pd.DataFrame({name: _series(attribute_items(G, name, "features")) for name in names} or None)
    if isinstance(features, Mapping) and features and all(isinstance(own, Mapping) for own in features.values()):
        return pd.DataFrame(list(features.values()), _series(features).index)
    features = _series(features) if isinstance(features, Mapping) else features
    if hasattr(features, "key_to_index"):  # vectors of gensim's or ours
        return pd.DataFrame(features.vectors, pd.Index(features.index_to_key, object, tupleize_cols=False))
    return features.to_frame() if isinstance(features, pd.Series) else features


def _types_by_name(types: Any, graph: CSRGraph, G: Any, options: GraphOptions) -> Any:
    """A Series, unless the types are an array."""
    if isinstance(types, str) and (G is None or isinstance(G, pd.DataFrame | CSRGraph)):
        columns = getattr(options.features, "columns", None)
        raise ValueError(
            f"node_type={types!r} names no column of features. "
            + (
                "Pass a Series by node, or the two columns of an edge table that hold the ends' types."
                if columns is None
                else suggestion(types, columns)
            )
        )
    if isinstance(types, str):
        return _series(attribute_items(G, types, "node_type"))
    if isinstance(types, tuple | list) and len(types) == 2 and isinstance(G, pd.DataFrame) and len(graph) > 2:
        if options.bipartite:
            raise ValueError("With bipartite=True the two sides are the types. Leave out node_type.")
        names = list(G.columns)
        ends = choose_columns(names, dataclasses.replace(options, weight=None), numeric_columns(G))[:2]
        columns = (G.iloc[:, [end, find_column(names, own, "node_type")]] for end, own in zip(ends, types, strict=True))
        listed = pd.concat(own.set_axis(["node", "type"], axis=1) for own in columns).drop_duplicates()
        return listed.set_index("node")["type"]
    return _series(types) if isinstance(types, Mapping) else types


def _matched(graph: CSRGraph, index: pd.Index, option: str, may_grow: bool) -> CSRGraph:
    if not index.is_unique:
        raise ValueError(
            f"{option} lists the node {index[index.duplicated()].tolist()[0]!r} twice. Keep one row for each."
        )
    nodes, listed = set(graph.nodes), index.tolist()
    others = [node for node in listed if node not in nodes]
    if len(others) == len(listed) and listed:
        raise ValueError(
            f"{option} has none of the graph's nodes: it has {some(listed[:3])}, and the graph "
            f"{some(graph.nodes[:3])}. Index it by node, as set_index does, with ids of the same type."
        )
    if index.hasnans if index.nlevels == 1 else False:
        raise ValueError(f"A row of {option} has no node. Drop it.")
    if not others:
        return graph
    # Features are often those of one type only.
    rows, types = _rows(graph, index), typed.type_codes(graph)
    expected = int(np.isin(types, types[rows[rows >= 0]]).sum())
    lacking = expected - len(listed) + len(others)
    if lacking > expected / 10 or not may_grow:
        fate = "join it without edges" if may_grow else "are left out"
        warn(
            f"{len(others):,} nodes of {option} are not in the graph ({some(others)}), and {fate}. "
            f"{lacking:,} of the graph's nodes are not in {option}. Check that both name their nodes alike."
        )
    return typed.with_more_nodes(graph, others) if may_grow else graph


def _rows(graph: CSRGraph, index: pd.Index) -> np.ndarray:
    row_of = dict(zip(graph.nodes, range(len(graph)), strict=True))
    return np.array([row_of.get(node, -1) for node in index.tolist()], np.int64)


def _in_graph_order(graph: CSRGraph, count: int, option: str, from_table: bool) -> np.ndarray:
    by_node = "a DataFrame" if option == "features" else "a Series"
    if count != len(graph):
        raise ValueError(
            f"{option} has {count:,} rows, and the graph {len(graph):,} nodes. "
            f"Give a row for each node, in the graph's order, or pass {by_node} indexed by node."
        )
    if from_table and list(graph.nodes) != list(range(count)) and set(graph.nodes) == set(range(count)):
        warn(
            f"The rows of {option} are taken in the graph's order, {some(graph.nodes[:6])}, which is the table's. "
            f"If row i belongs to node i, pass {by_node} instead, or the edges as an array of pairs."
        )
    return np.arange(count)


def _blocks(features: Any, graph: CSRGraph, from_table: bool) -> list[FeatureBlock]:
    if isinstance(features, pd.DataFrame):
        rows = _rows(graph, features.index)
        return list(table_blocks(features if (rows >= 0).all() else features[rows >= 0], rows[rows >= 0]))
    values = features if sp.issparse(features) else as_array(features)
    values = values.reshape(-1, 1) if values.ndim == 1 else values
    if values.ndim != 2:
        raise TypeError(
            f"features must be attributes' names, a DataFrame or a matrix with a row a node, not {features!r:.60}."
        )
    return [matrix_block("matrix", values, _in_graph_order(graph, values.shape[0], "features", from_table))]


def as_array(values: Any) -> np.ndarray:
    """Also of a PyTorch tensor, wherever it lives."""
    return np.asanyarray(values.detach().cpu() if hasattr(values, "detach") else values)


def _node_types(types: Any, graph: CSRGraph, from_table: bool) -> NodeTypes:
    if isinstance(types, pd.Series):
        rows, values = _rows(graph, types.index), np.full(len(graph), None, object)
        values[rows[rows >= 0]] = types.to_numpy(object)[rows >= 0]
    else:
        values = np.fromiter(types, object) if isinstance(types, list | tuple) else as_array(types)
        if values.ndim != 1:
            raise TypeError(f"node_type must be an attribute's name, a mapping or a flat array, not {types!r:.60}.")
        _in_graph_order(graph, len(values), "node_type", from_table)
    # Numbers rise, so that side 0 of a NetworkX bipartite graph is the first.
    codes, names = pd.factorize(values, sort=pd.api.types.infer_dtype(values) in ("integer", "boolean"))
    if codes.min() < 0:
        lacking: list[Hashable] = [graph.nodes[row] for row in np.flatnonzero(codes < 0).tolist()]
        raise ValueError(f"{len(lacking):,} nodes have no type ({some(lacking)}). Give every node one.")
    if len(names) > _MOST_TYPES:
        raise ValueError(
            f"node_type has {len(names):,} different values, and the limit is {_MOST_TYPES}. Pass it as a feature."
        )
    return NodeTypes(codes.astype(np.int32), tuple(names.tolist()))
