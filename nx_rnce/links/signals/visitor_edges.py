"""A visitor's history in the forms that signals take."""

import numpy as np
import scipy.sparse as sp

from nx_rnce.engine.sampling.histories import in_order, latest_items
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import QueryBatch, Visitor


def liked_events(visitor: Visitor) -> EdgeTable:
    """Its history without the items that it has ever disliked."""
    return visitor.history.take(~visitor.history.disliked_pairs(directed=True))


def latest_likes(visitor: Visitor, count: int) -> np.ndarray:
    """One row with the items of its latest `count` events that are not dislikes: the latest first, padded with -1."""
    return latest_items(in_order(visitor.history.take(~visitor.history.dislikes())), 1, count)


def adjacency_row(batch: QueryBatch) -> sp.csr_array:
    """The edges of the batch's first source, which may be a visitor, as a row of the network's adjacency matrix."""
    snapshot = batch.view.snapshot
    if batch.visitor is None:
        return snapshot.network.adjacency[batch.rows[:1]]
    first, *others = edge_matrices(batch.visitor, snapshot)
    return sum(others, first)


def edge_matrices(visitor: Visitor, snapshot: Snapshot) -> list[sp.csr_array]:
    """Its edges as a row of each of the network's matrices. Weights are on a log scale, on which their median is 1."""
    likes = liked_events(visitor)
    relations = np.zeros(len(likes), int) if likes.relations is None else likes.relations
    kinds = np.array(snapshot.conventions.kinds)[relations]
    matrices = []
    for kind in range(len(snapshot.network.matrices)):
        nodes, node_of_event = np.unique(likes.targets[kinds == kind], return_inverse=True)
        weights = np.bincount(node_of_event, likes.weights[kinds == kind])
        if len(nodes):
            weights = np.log2(1 + weights / np.median(weights))
        row = weights.astype(np.float32), nodes.astype(np.int32), [0, len(nodes)]
        matrices.append(sp.csr_array(row, shape=(1, len(snapshot.graph))))
    return matrices
