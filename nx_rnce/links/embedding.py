"""The node vectors of a link predictor: those that users get, and those that serve as evidence."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any

from nx_rnce.links.context import Context
from nx_rnce.methods.catalogue import embed
from nx_rnce.vectors.node_vectors import NodeVectors

_SAMPLES_PER_NODE = 200
# Path counts describe a node's surroundings. As evidence, vectors add only its rough position, which trains quickly.
_SIGNAL_SAMPLES_PER_NODE, _SIGNAL_DIM = 60, 32


def full_embedding(context: Context) -> NodeVectors:
    """The embedding that users get as `LinkPredictor.vectors`."""
    if context.is_bipartite:
        return embed_quietly(context, context.graph, task="recommend")
    return embed_quietly(context, context.graph, task="links", samples=_SAMPLES_PER_NODE * len(context.graph))


def signal_embedding(context: Context) -> NodeVectors:
    """The embedding that the similarity signal uses."""
    if context.is_bipartite:
        return full_embedding(context)
    graph = dataclasses.replace(context.graph, features=None)  # features are separate evidence
    return embed_quietly(context, graph, task="links", samples=_SIGNAL_SAMPLES_PER_NODE * len(graph), dim=_SIGNAL_DIM)


def is_full(kv: NodeVectors) -> bool:
    """Whether a signal's embedding is the full one, and so can be given to users."""
    return kv.vector_size != _SIGNAL_DIM


def embed_quietly(context: Context, graph: Any, **options: Any) -> NodeVectors:
    """Call `embed` with the context's seed, threads and progress. Times are left to the signals that use them."""
    seed = context.stream.child("vectors").generator() if context.is_seeded else None
    with quiet_about_isolated_nodes():
        return embed(graph, **options, time=False, workers=context.workers, seed=seed, progress=context.progress)


@contextlib.contextmanager
def quiet_about_isolated_nodes() -> Iterator[None]:
    """Silence the warning about nodes without edges. Hiding edges isolates nodes, and the user cannot change that."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* have no edge to another")
        yield
