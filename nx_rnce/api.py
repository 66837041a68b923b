"""`embed` and the table of methods."""

from collections.abc import Callable
from typing import Any

from nx_rnce.graph.dispatch import dispatchable, undispatched
from nx_rnce.methods.deepwalk import deepwalk
from nx_rnce.methods.kernel import kernel
from nx_rnce.methods.line import line, line1, line2
from nx_rnce.methods.node2vec import node2vec
from nx_rnce.methods.struc2vec import struc2vec
from nx_rnce.methods.verse import verse
from nx_rnce.methods.options import one_of
from nx_rnce.vectors.node_vectors import NodeVectors

METHODS: dict[str, Callable[..., NodeVectors]] = {"auto": line1, "line1": line1, "line2": line2, "line": line, "deepwalk": deepwalk, "node2vec": node2vec, "verse": verse, "struc2vec": struc2vec, "kernel": kernel}


@dispatchable
def embed(G: Any, method: str = "auto", **options: Any) -> NodeVectors:
    """Give every node of a graph a vector.

    Parameters
    ----------
    G : graph
        A NetworkX or igraph graph, a square SciPy sparse or NumPy matrix, or a CSRGraph. It is not changed.
    method : {"auto", "line1", "line2", "line"}
        "auto" chooses for you. Each of the others is also a function of its own.
    **options
        Those of the method's function, such as ``dim``, ``dist``, ``weight``, ``workers`` and ``seed``.
        An option that the method does not use raises an error.

    Returns
    -------
    NodeVectors
        A gensim ``KeyedVectors``, keyed by the graph's own nodes and in their order.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.embed(nx.les_miserables_graph(), method="line2", dist="w3", seed=0)
    >>> kv["Valjean"].shape
    (128,)
    >>> "Cosette" in dict(kv.most_similar("Valjean"))
    True
    """
    return undispatched(METHODS[one_of(METHODS)("method", method)])(G, **options)
