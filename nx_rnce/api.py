"""`embed` and the methods by name."""

from collections.abc import Callable
from typing import Any

import nx_rnce
from _nx_rnce import METHODS
from nx_rnce.graph.dispatch import dispatchable, undispatched
from nx_rnce.methods.options import one_of
from nx_rnce.vectors.node_vectors import NodeVectors


def method_named(name: str) -> Callable[..., NodeVectors]:
    """A method's function, which is imported only now."""
    return undispatched(getattr(nx_rnce, one_of(METHODS)("method", name)))


@dispatchable
def embed(G: Any, method: str = "auto", **options: Any) -> NodeVectors:
    """Give every node of a graph a vector.

    Parameters
    ----------
    G : graph
        A NetworkX or igraph graph, a square SciPy sparse or NumPy matrix, a pandas edge table, or a CSRGraph
        from :func:`to_csr` or :func:`read_graph`. It is not changed.
    method : str
        "auto", "line1", "line2", "line", "deepwalk", "node2vec", "verse", "struc2vec", "kernel", "prone",
        "netmf", "hope", "arope" or "strap". Each is also a function of its own.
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
    return method_named(method)(G, **options)
