"""The node vectors of a link predictor: those that users get, and those that serve as evidence."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.workspace import Workspace
from nx_rnce.methods.catalogue import embed
from nx_rnce.methods.features.encoding import encode
from nx_rnce.vectors.node_vectors import NodeVectors

_SAMPLES_PER_NODE = 200
# Path counts describe a node's surroundings. As evidence, vectors add only its rough position, which trains quickly.
_SIGNAL_SAMPLES_PER_NODE, _SIGNAL_DIM = 60, 32


def full_embedding(snapshot: Snapshot, workspace: Workspace) -> NodeVectors:
    """The embedding that users get as `LinkPredictor.vectors`."""
    if snapshot.is_bipartite:
        return embed_quietly(workspace, snapshot.graph, task="recommend")
    return embed_quietly(workspace, snapshot.graph, task="links", samples=_SAMPLES_PER_NODE * len(snapshot.graph))


def signal_embedding(snapshot: Snapshot, workspace: Workspace) -> NodeVectors:
    """The embedding that the similarity signal uses."""
    if snapshot.is_bipartite:
        return full_embedding(snapshot, workspace)
    graph = dataclasses.replace(snapshot.graph, features=None)  # features are separate evidence
    return embed_quietly(workspace, graph, task="links", samples=_SIGNAL_SAMPLES_PER_NODE * len(graph), dim=_SIGNAL_DIM)


def is_full(kv: NodeVectors) -> bool:
    """Whether a signal's embedding is the full one, and so can be given to users."""
    return kv.vector_size != _SIGNAL_DIM


def encoded_features(graph: CSRGraph, workspace: Workspace) -> np.ndarray | None:
    """The graph's features as one vector for each node, if it has any."""
    if not graph.features:
        return None
    with workspace.threads() as pool:
        return encode(graph, 0, pool, workspace.stream.child("features").generator()).table.values


def embed_quietly(workspace: Workspace, graph: CSRGraph, **options: Any) -> NodeVectors:
    """Call `embed` with the workspace's seed, threads and progress. Times are left to the signals that use them."""
    seed = workspace.stream.child("vectors").generator() if workspace.is_seeded else None
    with quiet_about_isolated_nodes():
        return embed(graph, **options, time=False, workers=workspace.workers, seed=seed, progress=workspace.progress)


@contextlib.contextmanager
def quiet_about_isolated_nodes() -> Iterator[None]:
    """Silence the warning about nodes without edges. Hiding edges isolates nodes, and the user cannot change that."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* have no edge to another")
        yield
