"""A graph beside the vectors that were made from it, or from an earlier state of it."""

from typing import Any

import numpy as np

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.messages import some
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.io.later_rows import AS_BEFORE, later_graph, read_later
from nx_rnce.vectors.node_vectors import NodeVectors, index_of, schema_of_vectors
from nx_rnce.vectors.word2vec import as_word


def embedded_graph(kv: NodeVectors, G: Any, options: GraphOptions | None = None) -> tuple[CSRGraph, np.ndarray]:
    """The edges of `G`, read as the vectors' graph was; and each node's row in `kv`, or UNKNOWN."""
    options = (options or GraphOptions(weight=AS_BEFORE)).with_defaults(GraphOptions(time=False))
    known = index_as_spelt_in(kv, G, options)
    graph = later_graph(G, known, schema_of_vectors(kv), options)
    return graph, rows_in_vectors(graph, known)


def index_as_spelt_in(kv: NodeVectors, G: Any, options: GraphOptions) -> NodeIndex:
    """The vectors' index. A text file of vectors has turned their keys into words, and `G` has them as they were."""
    index = index_of(kv)
    if kv.info or index.types:
        return index
    nodes = read_later(G, None, options, has_typed_keys=False).nodes
    keys = list(index.keys)
    for node, row in zip(nodes, index.distinct_rows(nodes, _as_saved).tolist(), strict=True):
        if row != UNKNOWN:
            keys[row] = node
    return NodeIndex(keys)


def rows_in_vectors(graph: CSRGraph, known: NodeIndex) -> np.ndarray:
    rows = known.exact_rows(graph.nodes)
    if (rows == UNKNOWN).all():
        raise ValueError(
            f"The graph and the vectors have no node in common: one has {some(graph.nodes[:1])}, the other "
            f"{known.keys[0]!r}. Read the graph with the same options as for embedding it."
        )
    return rows


def _as_saved(node: Any) -> str:
    """The same for a node as for what CSV or word2vec's format makes of it."""
    return as_word(str(node)).replace(",_", ",")
