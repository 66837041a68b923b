"""Any supported graph to CSR."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.validation import validated
from nx_rnce.inputs.from_igraph import from_igraph
from nx_rnce.inputs.from_matrix import from_matrix
from nx_rnce.inputs.from_networkx import from_networkx
from nx_rnce.inputs.from_pyg import from_pyg
from nx_rnce.inputs.from_table import from_table
from nx_rnce.inputs.node_data import with_node_data
from nx_rnce.inputs.other_tables import are_pairs, as_pandas, pairs_table
from nx_rnce.inputs.relations import unweighted, with_edge_attribute
from nx_rnce.inputs.sides import from_biadjacency, with_sides_of_keys
from nx_rnce.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce.options.signatures import documented
from nx_rnce.runtime.extras import is_instance


@documented
def to_csr(
    G: Any,
    *,
    weight: Hashable = "weight",
    features: Any = None,
    node_type: Any = None,
    edge_type: Hashable = None,
    source: Hashable = None,
    target: Hashable = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
) -> CSRGraph:
    """Convert and check a graph once, to embed it many times.

    Parameters
    ----------
    G : graph
        A NetworkX or igraph graph, a square SciPy sparse or NumPy matrix, an edge table of pandas, polars or
        Arrow, a list or array of pairs, or PyTorch Geometric's ``Data`` or ``HeteroData``.
        A rectangular sparse matrix is a bipartite graph of its rows and columns. `G` is not changed.
    {options}
    directed : bool, optional
        Whether a table's edges lead one way. If not, repeated rows add, except that a table that lists
        every pair both ways with equal weight has one edge for each pair.
    bipartite : bool, optional
        A table's two columns are separate sets of nodes, keyed like ``("user", 5)`` by the columns' names.
        So are a matrix's rows and columns, as ``("source", 3)`` and ``("target", 8)``.

    Returns
    -------
    CSRGraph
        A copy, which does not follow later changes to `G`.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> nx_rnce.to_csr(nx.les_miserables_graph())
    <CSRGraph: 77 nodes, 254 edges, undirected, weighted>
    """
    table = {"source": source, "target": target, "directed": directed, "bipartite": bipartite}
    return convert(
        G, GraphOptions.checked(weight=weight, features=features, node_type=node_type, edge_type=edge_type, **table)
    )


def convert(G: Any, options: GraphOptions) -> CSRGraph:
    """`to_csr`, for options that are already checked."""
    if not isinstance(G, pd.DataFrame | nx.Graph) and (hasattr(G, "edge_index") or hasattr(G, "edge_types")):
        return from_pyg(G, options)
    G = as_pandas(G)
    has_attributes = isinstance(G, nx.Graph) or is_instance(G, "igraph", "Graph")
    if options.edge_type is not None and not (has_attributes or isinstance(G, pd.DataFrame)):
        raise ValueError(
            f"edge_type names an attribute or a column, and a {type(G).__name__} has none. "
            "Pass it with the table or graph, to to_csr or read_graph."
        )
    graph = _from_pairs(G, options) if are_pairs(G) else _edges(G, options)
    if options.edge_type is not None and has_attributes:
        graph = with_edge_attribute(graph, G, options.edge_type, options.weight)
    return completed(graph, G, options, may_grow=isinstance(G, pd.DataFrame | CSRGraph) or are_pairs(G))


def completed(graph: CSRGraph, G: Any, options: GraphOptions, may_grow: bool) -> CSRGraph:
    """The graph with the types and features of its nodes."""
    graph = with_sides_of_keys(graph)
    if options.features is None and options.node_type is None:
        return graph
    return with_node_data(graph, G, options, may_grow)


def _from_pairs(pairs: Any, options: GraphOptions) -> CSRGraph:
    """Integer nodes stand in rising order, so that row i of a matrix of features can belong to node i."""
    graph = from_table(pairs_table(pairs), options)
    if set(map(type, graph.nodes)) != {int}:
        return graph
    ids = np.array(graph.nodes)
    arrays = [own for own in (options.features, options.node_type) if sp.issparse(own) or isinstance(own, np.ndarray)]
    size = arrays[0].shape[0] if arrays and arrays[0].ndim else 0
    nodes = np.arange(size) if ids.min() >= 0 and ids.max() < size else np.sort(ids)
    rows, edges = np.searchsorted(nodes, ids), graph.to_scipy().tocoo()
    ordered = build.from_edges(nodes.tolist(), rows[edges.row], rows[edges.col], edges.data, directed=True)
    return dataclasses.replace(ordered, directed=graph.directed)


def _edges(G: Any, options: GraphOptions) -> CSRGraph:
    if isinstance(G, pd.DataFrame):
        return from_table(G, options)
    if is_instance(G, "dask.dataframe", "DataFrame"):
        raise TypeError("A Dask DataFrame needs client= and one of the LINE methods. Otherwise pass its compute().")
    if _is_biadjacency(G, options):
        return from_biadjacency(G, options.weight)
    for name in options.for_tables():
        raise ValueError(f"{name} is an option for edge tables, and has no effect on a {type(G).__name__}.")
    weight = options.weight
    if isinstance(G, CSRGraph):
        G = validated(G, weight)
        if weight is None:
            return unweighted(G)
        if weight != DEFAULT_WEIGHT:
            raise ValueError(f"A CSRGraph already holds its weights. Pass weight={weight!r} to to_csr instead.")
        return G
    if isinstance(G, nx.Graph):
        return from_networkx(G, weight)
    if sp.issparse(G) or isinstance(G, np.ndarray):
        return from_matrix(G, weight)
    if is_instance(G, "igraph", "Graph"):
        return from_igraph(G, weight)
    raise TypeError(
        f"Cannot read a graph from a {type(G).__name__}. Pass a NetworkX or igraph graph, "
        "a SciPy sparse or NumPy matrix, an edge table, a list of pairs, or what read_graph(path) returns."
    )


def _is_biadjacency(G: Any, options: GraphOptions) -> bool:
    """A dense rectangle could as well list edges or features, so it needs bipartite=True."""
    if not (sp.issparse(G) or isinstance(G, np.ndarray)) or G.ndim != 2:
        return False
    given = options.for_tables()
    return given == {"bipartite": True} or (not given and sp.issparse(G) and G.shape[0] != G.shape[1])


def convert_and_pop(G: Any, weight: Hashable, options: dict[str, Any]) -> CSRGraph:
    """Convert by those of a function's `**options` that describe the graph, and leave it the rest."""
    return convert(G, pop_graph_options(weight, options))


def pop_graph_options(weight: Hashable, options: dict[str, Any]) -> GraphOptions:
    """Take those that describe the graph out of a function's `**options`."""
    own = {name: options.pop(name) for name in GraphOptions.declarations() if name in options}
    return GraphOptions.checked(weight=weight, **own)
