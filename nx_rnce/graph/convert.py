"""Any supported graph to CSR."""

import dataclasses
import sys
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.from_igraph import from_igraph
from nx_rnce.graph.from_matrix import from_matrix
from nx_rnce.graph.from_networkx import from_networkx
from nx_rnce.graph.layout import LaidOut, TableLayout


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
        It is not changed.
    weight : str or None
        The edge attribute or column that holds weights; None ignores them.
    source, target : str, optional
        A table's two columns of nodes. By default those with customary names, or else the first two.
    directed : bool, optional
        Whether a table's edges lead one way. If not, repeated rows add, except that a table that lists
        every pair both ways with equal weight has one edge for each pair.
    bipartite : bool, optional
        A table's two columns are separate sets of nodes, keyed like ``("user", 5)`` by the columns' names.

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
    G, layout = G if isinstance(G, LaidOut) else (G, TableLayout(source, target, directed, bipartite))
    layout.check()
    if is_instance(G, "pandas", "DataFrame"):
        from nx_rnce.graph.from_table import from_table  # only users of pandas should wait for its import

        return from_table(G, layout, weight)
    if is_instance(G, "dask.dataframe", "DataFrame"):
        raise TypeError("A Dask DataFrame needs client= and one of the LINE methods. Otherwise pass its compute().")
    if layout.given():
        raise ValueError(
            f"{next(iter(layout.given()))} is an option for edge tables, and has no effect on a {type(G).__name__}."
        )
    if isinstance(G, CSRGraph):
        if weight is None:
            return dataclasses.replace(G, weights=np.ones_like(G.weights))
        if weight != build.DEFAULT_WEIGHT:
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


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` without the import: if the module is not loaded, nothing is of its classes."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
