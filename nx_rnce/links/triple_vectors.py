"""ComplEx's vectors for each snapshot of a fit. None has seen the triples that its fold hides."""

import dataclasses
from typing import Any

import numpy as np

from nx_rnce.graph import build
from nx_rnce.links.embedding import embed_quietly
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.workspace import Workspace
from nx_rnce.vectors.node_vectors import NodeVectors

_SMALL_GRAPH_TRIPLES, _LARGE_GRAPH_TRIPLES = 4000, 50_000
_FEW_TRIPLES_PER_ENTITY = 5
_PREVIOUS = "triples of the previous fold"


def triple_vectors(snapshot: Snapshot, workspace: Workspace) -> dict[str, np.ndarray]:
    """The entities' vectors, and the relations' for asking for tails and for heads. What has no triple gets zeros."""
    graph = dataclasses.replace(snapshot.graph, features=None)
    if snapshot.common_rows is not None:
        graph = build.with_edges(graph, snapshot.common_rows)
    embedding = previous = workspace.previous.get(_PREVIOUS)
    if previous is None or snapshot.common_rows is None:
        options = _sizes(snapshot.whole or snapshot) | _continuation(previous, is_whole=snapshot.whole is None)
        embedding = workspace.previous[_PREVIOUS] = embed_quietly(workspace, graph, task="triples", **options)

    assert embedding is not None and embedding.relation_vectors is not None
    numbers = [snapshot.relation_number(name) for name in embedding.relation_vectors.names]
    relations = np.zeros((2, len(snapshot.relations), embedding.vector_size), np.float32)
    relations[:, np.array(numbers)] = embedding.relation_vectors.values
    table = graph.edge_table()
    has_triples = table.take(table.links(graph.directed)).node_flags(len(graph))
    return {"entities": embedding.vectors * has_triples[:, None], "relations": relations}


def _sizes(whole: Snapshot) -> dict[str, Any]:
    """Few triples cannot fill long vectors, and need fewer negatives."""
    triple_count = len(whole.relation_table)
    if triple_count >= _LARGE_GRAPH_TRIPLES:
        return {"dim": 256, "negatives": 512}
    are_few = triple_count < max(_SMALL_GRAPH_TRIPLES, _FEW_TRIPLES_PER_ENTITY * len(whole.graph))
    return {"dim": 64 if are_few else 128, "negatives": 256}


def _continuation(previous: NodeVectors | None, is_whole: bool) -> dict[str, Any]:
    """The options that take over what the previous fold has found."""
    if previous is None:
        return {}
    if is_whole:
        return {"init": previous}
    # Those vectors have seen the edges that this fold hides, so it takes only their settings.
    return {name: previous.info[name] for name in ("penalty", "samples")}
