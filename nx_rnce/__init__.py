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
    from nx_rnce import evaluate as evaluate
    from nx_rnce import plot as plot
    from nx_rnce.analysis.links import edge_vectors as edge_vectors
    from nx_rnce.analysis.links import predict_links as predict_links
    from nx_rnce.analysis.neighbours import communities as communities
    from nx_rnce.analysis.neighbours import knn_graph as knn_graph
    from nx_rnce.api import embed as embed
    from nx_rnce.changes.align import align as align
    from nx_rnce.changes.update import update as update
    from nx_rnce.evaluate.comparing import compare as compare
    from nx_rnce.graph.convert import to_csr as to_csr
    from nx_rnce.graph.csr import CSRGraph as CSRGraph
    from nx_rnce.methods.arope import arope as arope
    from nx_rnce.methods.auto import auto as auto
    from nx_rnce.methods.deepwalk import deepwalk as deepwalk
    from nx_rnce.methods.hope import hope as hope
    from nx_rnce.methods.kernel import kernel as kernel
    from nx_rnce.methods.line import line as line
    from nx_rnce.methods.line import line1 as line1
    from nx_rnce.methods.line import line2 as line2
    from nx_rnce.methods.netmf import netmf as netmf
    from nx_rnce.methods.node2vec import node2vec as node2vec
    from nx_rnce.methods.prone import prone as prone
    from nx_rnce.methods.random_walks import random_walks as random_walks
    from nx_rnce.methods.sequences import embed_sequences as embed_sequences
    from nx_rnce.methods.strap import strap as strap
    from nx_rnce.methods.struc2vec import struc2vec as struc2vec
    from nx_rnce.methods.verse import verse as verse
    from nx_rnce.plugins.sklearn_transformer import NodeEmbedder as NodeEmbedder
    from nx_rnce.reading.graphs import read_graph as read_graph
    from nx_rnce.storage.files import load as load
    from nx_rnce.storage.files import save as save
    from nx_rnce.vectors.node_vectors import NodeVectors as NodeVectors

# numba and gensim take seconds to import, so each name loads on first use.
_NAMES_BY_MODULE = {
    "analysis.links": ["edge_vectors", "predict_links"],
    "analysis.neighbours": ["communities", "knn_graph"],
    "api": ["embed"],
    "changes.align": ["align"],
    "changes.update": ["update"],
    "evaluate.comparing": ["compare"],
    "graph.convert": ["to_csr"],
    "graph.csr": ["CSRGraph"],
    "methods.arope": ["arope"],
    "methods.auto": ["auto"],
    "methods.deepwalk": ["deepwalk"],
    "methods.hope": ["hope"],
    "methods.kernel": ["kernel"],
    "methods.line": ["line", "line1", "line2"],
    "methods.netmf": ["netmf"],
    "methods.node2vec": ["node2vec"],
    "methods.prone": ["prone"],
    "methods.random_walks": ["random_walks"],
    "methods.sequences": ["embed_sequences"],
    "methods.strap": ["strap"],
    "methods.struc2vec": ["struc2vec"],
    "methods.verse": ["verse"],
    "plugins.sklearn_transformer": ["NodeEmbedder"],
    "reading.graphs": ["read_graph"],
    "storage.files": ["load", "save"],
    "vectors.node_vectors": ["NodeVectors"],
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
_PACKAGES = "evaluate", "plot"
__all__ = sorted([*_HOMES, *_PACKAGES])


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"nx_rnce.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'nx_rnce' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nx_rnce.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_igraph_hook.install()
