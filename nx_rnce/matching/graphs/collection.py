"""Many graphs, in any forms, as one table of nodes and one of edges."""

import dataclasses
import functools
import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce._core.runtime.errors import NoRowsError
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.graph.typed import has_columns_as_types
from nx_rnce.io.cells.names import ROLE_NAMES, plain
from nx_rnce.io.convert import convert
from nx_rnce.io.later_forms import is_path
from nx_rnce.io.later_rows import read_later
from nx_rnce.io.node_data.attributes import are_names
from nx_rnce.methods.features.parts import TOKEN_BLOCKS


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
    sources = np.array(joined(graph.sources for graph in listed), np.int64) + offsets
    targets = np.array(joined(graph.targets for graph in listed), np.int64) + offsets
    checked = _checked_weights(weights)
    edges = (column[checked > 0] for column in (sources, targets, text_hashes(edge_kinds), checked))
    return Collection(
        sizes, np.array([graph.is_directed for graph in listed]), text_hashes(node_kinds), features, *edges
    )


def _feature_names(options: GraphOptions) -> list[str]:
    return [options.features] if isinstance(options.features, str) else list(options.features or ())


def _listed(graph: Any, options: GraphOptions) -> _Listed:
    if isinstance(graph, nx.Graph):
        return _of_networkx(graph, options)
    if is_instance(graph, "igraph", "Graph"):
        return _of_igraph(graph, options)
    graph = as_pandas(graph)
    if (sp.issparse(graph) or isinstance(graph, np.ndarray)) and graph.ndim == 2 and not abs(graph).sum():
        return _without_edges(graph.shape[0])
    if isinstance(graph, pd.DataFrame | list) and len(graph) == 0:
        return _without_edges(0)
    if isinstance(graph, CSRGraph):  # it has its types and features already
        options = dataclasses.replace(options, node_type=None, features=None)
    try:
        return _of_converted(read_later(graph, None, options, False))
    except NoRowsError:
        return _without_edges(0)


def _without_edges(size: int) -> _Listed:
    return _Listed(False, [None] * size, {}, [], [], [], [])


@functools.cache
def _named_for(role: str, names: frozenset[Hashable]) -> Hashable:
    """The attribute that takes a role by its name, or None."""
    return next((name for usual in ROLE_NAMES[role] for name in names if plain(name) == usual), None)


def _edge_roles(names: frozenset[Hashable], options: GraphOptions) -> tuple[Hashable, Hashable, bool]:
    """The attributes of the relations and the weights, and whether there are ratings."""
    relation = _named_for("edge_type", names) if options.edge_type is None else options.edge_type
    weight = _named_for("weight", names) if options.weight == DEFAULT_WEIGHT else options.weight
    return relation, weight, bool(_named_for("rating", names) if options.rating is None else options.rating)


def _of_networkx(graph: nx.Graph, options: GraphOptions) -> _Listed:
    row_of = {node: row for row, node in enumerate(graph)}
    nodes = [attributes for _, attributes in graph.nodes.data()]
    edges = [edge for edge in graph.edges.data()]  # noqa: C416 - list() would first count them, which is as slow
    relation, weight, has_ratings = _edge_roles(frozenset().union(*(edge[2] for edge in edges)), options)
    listed = _Listed(
        graph.is_directed(),
        [attributes.get(options.node_type) for attributes in nodes],
        {name: [attributes.get(name) for attributes in nodes] for name in _feature_names(options)},
        [row_of[edge[0]] for edge in edges],
        [row_of[edge[1]] for edge in edges],
        [edge[2].get(relation) for edge in edges],
        [edge[2].get(weight) for edge in edges],
    )
    return _with_converted_edges(listed, graph, options) if has_ratings or graph.is_multigraph() else listed


def _of_igraph(graph: Any, options: GraphOptions) -> _Listed:
    def column(sequence: Any, name: Hashable) -> list[Any]:
        return sequence[name] if name in sequence.attributes() else [None] * len(sequence)

    edges = graph.get_edgelist()
    relation, weight, has_ratings = _edge_roles(frozenset(graph.es.attributes()), options)
    listed = _Listed(
        graph.is_directed(),
        column(graph.vs, options.node_type),
        {name: column(graph.vs, name) for name in _feature_names(options)},
        [source for source, _ in edges],
        [target for _, target in edges],
        column(graph.es, relation),
        column(graph.es, weight),
    )
    return _with_converted_edges(listed, graph, options) if has_ratings or graph.has_multiple() else listed


def _with_converted_edges(listed: _Listed, graph: Any, options: GraphOptions) -> _Listed:
    """Ratings and parallel edges need the full reader, which keeps the order of the nodes."""
    if not listed.sources:
        return listed
    edges = _of_converted(convert(graph, dataclasses.replace(options, node_type=None, features=None)))
    return edges._replace(node_kinds=listed.node_kinds, features=listed.features)


def _of_converted(graph: CSRGraph) -> _Listed:
    table, types = dataclasses.replace(graph, log=None).edge_table(), graph.node_types
    kinds: list[Any] = [None] * len(graph)
    if types:  # what a table's columns are called says nothing about the graph
        names = ("first side", "second side") if has_columns_as_types(graph) else types.names
        kinds = [names[code] for code in types.codes]
    relations: list[Any] = [None] * len(table)
    if table.relations is not None:
        relations = [table.relation_names[code] for code in table.relations]
    features = {name: cells for block in graph.features or () for name, cells in _cells_of(block, len(graph))}
    ends = table.sources.tolist(), table.targets.tolist()
    return _Listed(graph.directed, kinds, features, *ends, relations, table.weights.tolist())


def _cells_of(block: FeatureBlock, count: int) -> Iterator[tuple[str, list[Any]]]:
    """Each feature of a block with its value at each node, as a graph's attributes would have them."""
    values: dict[str, Any]
    if block.name in TOKEN_BLOCKS:
        values = defaultdict(lambda: [""] * len(block.rows))
        for row, column in zip(*block.values.nonzero(), strict=True):
            name, token = cast(tuple[Hashable, str], block.columns[column])
            values[str(name)][row] = f"{values[str(name)][row]} {token}".strip()
    else:
        table = block.values.toarray() if sp.issparse(block.values) else block.values
        if isinstance(block.name, tuple):  # ("vector", name)
            values = {str(block.name[1]): table.tolist()}
        else:
            values = dict(zip(map(str, block.columns), table.T.tolist(), strict=True))
    for name, cells in values.items():
        by_row = dict(zip(block.rows.tolist(), cells, strict=True))
        yield name, [None if by_row.get(row) == "" else by_row.get(row) for row in range(count)]


def _checked_weights(cells: list[Any]) -> np.ndarray:
    try:
        weights = np.array([1.0 if cell is None else cell for cell in cells], float)
    except (ValueError, TypeError) as error:
        raise ValueError(f"An edge's weight is no number ({error}). Mend it, or pass weight=None.") from None
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("An edge's weight is negative, NaN or infinite. Mend it, or pass weight=None.")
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
