"""`embed` and the methods by name."""

from collections.abc import Callable, Hashable
from typing import Any

from nx_rnce._core.options.checks import one_of
from nx_rnce._core.runtime.networkx_internals import dispatchable, undispatched
from nx_rnce.methods.arope import arope
from nx_rnce.methods.auto import auto
from nx_rnce.methods.deepwalk import deepwalk
from nx_rnce.methods.hope import hope
from nx_rnce.methods.kernel import kernel
from nx_rnce.methods.line import line, line1, line2
from nx_rnce.methods.metapath2vec import metapath2vec
from nx_rnce.methods.netmf import netmf
from nx_rnce.methods.node2vec import node2vec
from nx_rnce.methods.prone import prone
from nx_rnce.methods.strap import strap
from nx_rnce.methods.struc2vec import struc2vec
from nx_rnce.methods.verse import verse
from nx_rnce.vectors.node_vectors import NodeVectors

_TRAINED = auto, line1, line2, line, deepwalk, node2vec, verse, struc2vec, metapath2vec, kernel
_FACTORIZATIONS = prone, netmf, hope, arope, strap
BY_NAME: dict[str, Any] = {method.__name__: undispatched(method) for method in (*_TRAINED, *_FACTORIZATIONS)}


def method_named(name: str) -> Callable[..., NodeVectors]:
    """A method's function, or an error that lists the names."""
    return BY_NAME[one_of(BY_NAME)("method", name)]


@dispatchable
def embed(
    G: Any,
    method: str = "auto",
    *,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **options: Any,
) -> NodeVectors:
    """Give every node of a graph a vector.

    Parameters
    ----------
    G : graph
        A NetworkX or igraph graph, a matrix, an edge table, anything else that :func:`to_csr` takes,
        or what :func:`read_graph` returns. It is not changed.
    method : str
        "auto", "line1", "line2", "line", "deepwalk", "node2vec", "verse", "struc2vec", "metapath2vec",
        "kernel", "prone", "netmf", "hope", "arope" or "strap". Each is also a public function.
    edge_type, time, rating : str or False, optional
        The columns or edge attributes that have these roles: see :func:`~nx_rnce.to_csr`.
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
    return method_named(method)(G, edge_type=edge_type, time=time, rating=rating, **options)
