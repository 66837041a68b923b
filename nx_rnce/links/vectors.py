"""The embedding that link prediction rests on."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import is_bipartite
from nx_rnce.methods.catalogue import embed
from nx_rnce.vectors.node_vectors import NodeVectors

# Path counts know a node's surroundings. The vectors have to know the further reach, which takes little training.
_PAIRS_A_NODE = 200


def embed_for_links(graph: CSRGraph, workers: int | None, generator: np.random.Generator | None) -> NodeVectors:
    recipe: dict[str, Any] = (
        {"task": "recommend"} if is_bipartite(graph) else {"task": "links", "samples": _PAIRS_A_NODE * len(graph)}
    )
    with quiet_about_isolated_nodes():
        return embed(graph, **recipe, workers=workers, seed=generator, progress=False)


@contextlib.contextmanager
def quiet_about_isolated_nodes() -> Iterator[None]:
    """Hiding edges isolates nodes, which is no news to the user."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* have no edge to another")
        yield
