"""Many graphs, in any forms, as one table of nodes and one of edges."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.io.cells.names import ROLE_NAMES, plain
from nx_rnce.io.later_forms import is_path
from nx_rnce.io.later_rows import read_later
from nx_rnce.io.node_data.attributes import are_names


class Collection(NamedTuple):
    """The nodes of all graphs are numbered through. An undirected edge stands once."""

    sizes: np.ndarray  # by graph: its number of nodes
    is_directed: np.ndarray  # by graph
    node_kinds: np.ndarray  # by node: a hash of its type
    features: dict[str, list[Any]]  # by name: each node's value, or None
    sources: np.ndarray
    targets: np.ndarray
    edge_kinds: np.ndarray  # by edge: a hash of its relation
    weights: np.ndarray


class _Listed(NamedTuple):
    """One graph."""

    is_directed: bool
    node_kinds: list[Any]
    features: dict[str, list[Any]]
    sources: Sequence[int]
    targets: Sequence[int]
    edge_kinds: list[Any]
    weights: list[Any]


def keyed_graphs(graphs: Any, first_key: int = 0) -> dict[Hashable, Any]:
    """A dict as it is, or a list by position."""
    is_one_graph = isinstance(graphs, nx.Graph | CSRGraph | pd.DataFrame) or is_instance(graphs, "igraph", "Graph")
    if is_one_graph or is_path(graphs) or sp.issparse(graphs) or not isinstance(graphs, Iterable):
        raise TypeError(
            f"Expected a list or a dict of graphs, not a {type(graphs).__name__}. For one graph, pass [graph]; "
            "for a table of many, dict(list(table.groupby(column)))."
        )
    keyed = dict(graphs.items() if isinstance(graphs, Mapping | pd.Series) else enumerate(graphs, first_key))
    if not keyed:
        raise ValueError("The collection has no graphs. Pass a list or a dict with at least one.")
    return keyed


def read_collection(
    graphs: Mapping[Hashable, Any], options: GraphOptions, advance: Callable[[float], None]
) -> Collection:
    """NetworkX and igraph graphs are read directly: checking each as `to_csr` does would take ten times as long."""
    for option, is_name in ("node_type", isinstance(options.node_type, str)), ("features", are_names(options.features)):
        if not is_name and vars(options)[option] not in (None, False):
            raise TypeError(f"For many graphs, {option} names node attributes. Or pass results of to_csr that have it.")
    listed = []
    for key, graph in graphs.items():
        try:
            listed.append(_listed(graph, options))
        except (ValueError, TypeError) as error:
            raise type(error)(f"Graph {key!r}: {error}") if type(error) in (ValueError, TypeError) else error from None
        advance(1 / len(graphs))

    def joined(lists: Iterable[Iterable[Any]]) -> list[Any]:
        return [value for values in lists for value in values]

    sizes = np.array([len(graph.node_kinds) for graph in listed])
    offsets = np.repeat(sizes.cumsum() - sizes, [len(graph.sources) for graph in listed])
    names = sorted({name for graph in listed for name in graph.features})
    features = {
        name: joined(graph.features.get(name, [None] * len(graph.node_kinds)) for graph in listed) for name in names
    }
    node_kinds, edge_kinds = joined(graph.node_kinds for graph in listed), joined(graph.edge_kinds for graph in listed)
    weights = joined(graph.weights for graph in listed)
    named = {"node": [(options.node_type, node_kinds), *features.items()], "edge": [(options.edge_type, edge_kinds)]}
    named["edge"] += [] if options.weight == DEFAULT_WEIGHT else [(options.weight, weights)]
    for kind, columns in named.items():
        for name, values in columns:
            if name and values and all(value is None for value in values):
                raise ValueError(f"No {kind} of any graph has the attribute {name!r}.")
    return Collection(
        sizes,
        np.array([graph.is_directed for graph in listed]),
        text_hashes(node_kinds),
        features,
        np.array(joined(graph.sources for graph in listed), np.int64) + offsets,
        np.array(joined(graph.targets for graph in listed), np.int64) + offsets,
        text_hashes(edge_kinds),
        _checked_weights(weights),
    )


def _feature_names(options: GraphOptions) -> list[str]:
    return [options.features] if isinstance(options.features, str) else list(options.features or ())


def _listed(graph: Any, options: GraphOptions) -> _Listed:
    if isinstance(graph, nx.Graph):
        return _of_networkx(graph, options)
    if is_instance(graph, "igraph", "Graph"):
        return _of_igraph(graph, options)
    graph = as_pandas(graph)
    if isinstance(graph, pd.DataFrame | list) and len(graph) == 0:
        return _Listed(False, [], {}, [], [], [], [])
    if (sp.issparse(graph) or isinstance(graph, np.ndarray)) and graph.ndim == 2 and not abs(graph).sum():
        return _Listed(False, [None] * graph.shape[0], {}, [], [], [], [])
    return _of_converted(read_later(graph, None, options, False))


def _relation_name(names: Iterable[Hashable], options: GraphOptions) -> Hashable:
    """The attribute that the option names, or else one of a customary name."""
    if options.edge_type is not None:
        return options.edge_type
    return next((name for name in names if plain(name) in ROLE_NAMES["edge_type"]), None)


def _of_networkx(graph: nx.Graph, options: GraphOptions) -> _Listed:
    row_of = {node: row for row, node in enumerate(graph)}
    nodes = [attributes for _, attributes in graph.nodes.data()]
    edges = [edge for edge in graph.edges.data()]  # noqa: C416 - list() would first count them, which is as slow
    relation = _relation_name(edges[0][2] if edges else (), options)
    return _Listed(
        graph.is_directed(),
        [attributes.get(options.node_type) for attributes in nodes],
        {name: [attributes.get(name) for attributes in nodes] for name in _feature_names(options)},
        [row_of[edge[0]] for edge in edges],
        [row_of[edge[1]] for edge in edges],
        [edge[2].get(relation) for edge in edges],
        [edge[2].get(options.weight) for edge in edges],
    )


def _of_igraph(graph: Any, options: GraphOptions) -> _Listed:
    def column(sequence: Any, name: Hashable) -> list[Any]:
        return sequence[name] if name in sequence.attributes() else [None] * len(sequence)

    edges = graph.get_edgelist()
    return _Listed(
        graph.is_directed(),
        column(graph.vs, options.node_type),
        {name: column(graph.vs, name) for name in _feature_names(options)},
        [source for source, _ in edges],
        [target for _, target in edges],
        column(graph.es, _relation_name(graph.es.attributes(), options)),
        column(graph.es, options.weight),
    )


def _of_converted(graph: CSRGraph) -> _Listed:
    table, types = graph.edge_table(), graph.node_types
    table = table.take(~table.disliked_pairs(graph.directed))
    features: dict[str, list[Any]] = {}
    for block in graph.features or ():
        values = block.values.toarray() if sp.issparse(block.values) else block.values
        for name, column in zip(block.columns, values.T.tolist(), strict=True):
            by_row = dict(zip(block.rows.tolist(), column, strict=True))
            features[str(name)] = [by_row.get(row) for row in range(len(graph))]
    relations = (
        [None] * len(table) if table.relations is None else [table.relation_names[code] for code in table.relations]
    )
    return _Listed(
        graph.directed,
        [types.names[code] for code in types.codes] if types else [None] * len(graph),
        features,
        table.sources.tolist(),
        table.targets.tolist(),
        relations,
        table.weights.tolist(),
    )


def _checked_weights(cells: list[Any]) -> np.ndarray:
    try:
        weights = np.array([1.0 if cell is None else cell for cell in cells], float)
    except (ValueError, TypeError) as error:
        raise ValueError(f"An edge's weight is no number ({error}). Mend it, or pass weight=None.") from None
    if not np.isfinite(weights).all():
        raise ValueError("An edge's weight is NaN or infinite. Mend it, or pass weight=None.")
    return weights


def text_hashes(values: Sequence[Any]) -> np.ndarray:
    """For each value a number that follows from its text, and so is the same in every process. 6 and 6.0 are alike."""
    try:
        codes, distinct = pd.factorize(pd.Series(values, dtype=object))
    except TypeError:
        raise TypeError("A type must be a text or a number, not a list. Pass lists of numbers as features.") from None
    texts = [str(int(value) if isinstance(value, float) and value.is_integer() else value) for value in distinct]
    hashes = [int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()) for text in texts]
    return np.array([*hashes, 0], np.uint64)[codes]  # a missing value has the code -1
