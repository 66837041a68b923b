"""Any supported graph to CSR."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.validation import validated
from nx_rnce.inputs.from_igraph import from_igraph
from nx_rnce.inputs.from_matrix import from_matrix
from nx_rnce.inputs.from_networkx import from_networkx
from nx_rnce.inputs.sides import from_biadjacency, with_sides_of_keys
from nx_rnce.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce.options.signatures import documented
from nx_rnce.runtime.extras import is_instance


@documented
def to_csr(
    G: Any,
    *,
    weight: Hashable = "weight",
    source: Hashable = None,
    target: Hashable = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
) -> CSRGraph:
    """Convert and check a graph once, to embed it many times.

    Parameters
    ----------
    G : graph
        A NetworkX or igraph graph, a square SciPy sparse or NumPy matrix, or a pandas edge table.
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
    options = GraphOptions.checked(weight=weight, source=source, target=target, directed=directed, bipartite=bipartite)
    return convert(G, options)


def convert(G: Any, options: GraphOptions) -> CSRGraph:
    """`to_csr`, for options that are already checked."""
    return with_sides_of_keys(_edges(G, options))


def _edges(G: Any, options: GraphOptions) -> CSRGraph:
    if is_instance(G, "pandas", "DataFrame"):
        from nx_rnce.inputs.from_table import from_table  # only users of pandas should wait for its import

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
            return dataclasses.replace(G, weights=np.ones_like(G.weights))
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
        "a square SciPy sparse or NumPy matrix, a pandas edge table, or what read_graph(path) returns."
    )


def _is_biadjacency(G: Any, options: GraphOptions) -> bool:
    """A dense rectangle could as well list edges or features, so it needs bipartite=True."""
    if not (sp.issparse(G) or isinstance(G, np.ndarray)) or G.ndim != 2:
        return False
    given = options.for_tables()
    return given == {"bipartite": True} or (not given and sp.issparse(G) and G.shape[0] != G.shape[1])


def convert_and_pop(G: Any, weight: Hashable, options: dict[str, Any]) -> CSRGraph:
    """Convert by those of a function's `**options` that describe the graph, and leave it the rest."""
    own = {name: options.pop(name) for name in GraphOptions.declarations() if name in options}
    return to_csr(G, weight=weight, **own)
