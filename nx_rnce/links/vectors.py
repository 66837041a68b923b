"""The embedding that link prediction rests on."""

import warnings

import numpy as np

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import is_bipartite
from nx_rnce.methods.catalogue import embed
from nx_rnce.vectors.node_vectors import NodeVectors

# Path counts know a node's surroundings. The vectors have to know the further reach, which takes little training.
_PAIRS_A_NODE = 200


def embed_for_links(graph: CSRGraph, workers: int | None, generator: np.random.Generator | None) -> NodeVectors:
    recipe = {"task": "recommend"} if is_bipartite(graph) else {"task": "links", "samples": _PAIRS_A_NODE * len(graph)}
    with warnings.catch_warnings():
        # Here a node without edges is ranked by what else is known.
        warnings.filterwarnings("ignore", ".* have no edge to another")
        return embed(graph, **recipe, workers=workers, seed=generator, progress=False)
