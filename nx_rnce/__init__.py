"""Fast node embeddings for NetworkX and igraph.

>>> import networkx as nx, nx_rnce
>>> nx_rnce.embed(nx.les_miserables_graph(), method="line2", dist="w3")
<NodeVectors: 77 nodes, 128 dimensions, by line2>
"""

import importlib
from typing import TYPE_CHECKING, Any

from _nx_rnce import __version__ as __version__
from nx_rnce.plugins import igraph_hook as _igraph_hook

if TYPE_CHECKING:
    from nx_rnce.api import embed as embed
    from nx_rnce.graph.convert import to_csr as to_csr
    from nx_rnce.graph.csr import CSRGraph as CSRGraph
    from nx_rnce.methods.line import line as line
    from nx_rnce.methods.line import line1 as line1
    from nx_rnce.methods.line import line2 as line2
    from nx_rnce.vectors.node_vectors import NodeVectors as NodeVectors

# numba and gensim take seconds to import, so each name loads on first use.
_NAMES_BY_MODULE = {
    "api": ["embed"],
    "graph.convert": ["to_csr"],
    "graph.csr": ["CSRGraph"],
    "methods.line": ["line", "line1", "line2"],
    "vectors.node_vectors": ["NodeVectors"],
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nx_rnce' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nx_rnce.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_igraph_hook.install()
