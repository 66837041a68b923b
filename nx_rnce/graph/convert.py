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


def to_csr(G: Any, *, weight: Hashable = "weight") -> CSRGraph:
    """Convert and check a graph once, to embed it many times.

    Parameters
    ----------
    G : graph
        A NetworkX or igraph graph, or a square SciPy sparse or NumPy matrix. It is not changed.
    weight : str or None
        The edge attribute that holds weights; None ignores them.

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
    if isinstance(G, CSRGraph):
        if weight is None:
            return dataclasses.replace(G, weights=np.ones_like(G.weights))
        if weight != build.DEFAULT_WEIGHT:
            raise ValueError(
                f"A CSRGraph already holds its weights. Pass weight={weight!r} to to_csr instead."
            )
        return G
    if isinstance(G, nx.Graph):
        return from_networkx(G, weight)
    if sp.issparse(G) or isinstance(G, np.ndarray):
        return from_matrix(G, weight)
    if is_instance(G, "igraph", "Graph"):
        return from_igraph(G, weight)
    raise TypeError(
        f"Cannot read a graph from a {type(G).__name__}. Pass a NetworkX or igraph graph, "
        "a square SciPy sparse or NumPy matrix, or a CSRGraph."
    )


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` without the import: if the module is not loaded, nothing is of its classes."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
