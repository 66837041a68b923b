"""The node vectors of a link predictor."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any

from nx_rnce.links.context import Context
from nx_rnce.methods.catalogue import embed
from nx_rnce.vectors.node_vectors import NodeVectors

# Path counts know a node's surroundings. The vectors have to know the further reach, which takes little training.
_PAIRS_A_NODE, _SIGNAL_PAIRS_A_NODE, _SIGNAL_DIM = 200, 60, 32


def full_embedding(context: Context) -> NodeVectors:
    """The one that users get."""
    if context.is_bipartite:
        return embed_quietly(context, context.graph, task="recommend")
    return embed_quietly(context, context.graph, task="links", samples=_PAIRS_A_NODE * len(context.graph))


def signal_embedding(context: Context) -> NodeVectors:
    """The one that serves as evidence."""
    if context.is_bipartite:
        return full_embedding(context)
    graph = dataclasses.replace(context.graph, features=None)  # they are evidence by themselves
    return embed_quietly(context, graph, task="links", samples=_SIGNAL_PAIRS_A_NODE * len(graph), dim=_SIGNAL_DIM)


def is_full(kv: NodeVectors) -> bool:
    return kv.vector_size != _SIGNAL_DIM


def embed_quietly(context: Context, graph: Any, **recipe: Any) -> NodeVectors:
    seed = context.stream.child("vectors").generator() if context.is_seeded else None
    # The signals of time know what is recent.
    with quiet_about_isolated_nodes():
        return embed(graph, **recipe, time=False, workers=context.workers, seed=seed, progress=context.progress)


@contextlib.contextmanager
def quiet_about_isolated_nodes() -> Iterator[None]:
    """Hiding edges isolates nodes, which is no news to the user."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* have no edge to another")
        yield
