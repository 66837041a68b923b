"""A graph's edges as the steps that paths are made of. Each has a kind: a group of relations, and a direction."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import cells_of

# A path leaves a node by at most this many of its edges of each kind, which keeps the work linear in the edges.
_WIDEST_NODE = 512


class Steps(NamedTuple):
    """Compressed sparse rows, in which a row may name a node once for each kind."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    kinds: np.ndarray

    @classmethod
    def of(cls, matrices: list[sp.csr_array]) -> "Steps":
        """From one matrix for each kind."""
        side_by_side = matrices[0] if len(matrices) == 1 else sp.hstack(matrices, format="csr")
        kinds, indices = np.divmod(side_by_side.indices, matrices[0].shape[1])
        indptr, weights = side_by_side.indptr.astype(np.int64), side_by_side.data.astype(np.float32)
        return cls(indptr, indices.astype(np.uint32), weights, kinds.astype(np.uint8))


class Network:
    """The steps of a graph.

    Attributes
    ----------
    matrices : the edges of each kind
    reverse : for each kind, the kind of the same edges walked the other way
    adjacency : their sum
    degrees, strengths : the number and the weight of each node's edges, in a column for each kind
    outer : the steps that a path may begin or end with
    inner : those of `outer` that both their ends have kept, so that a path counts the same from either end
    """

    def __init__(self, graph: CSRGraph, kind_of: dict[Hashable, int], weighted: bool) -> None:
        """`kind_of` gives the kind of each relation, walked forward."""
        cells, shape = cells_of(graph), (len(graph), len(graph))
        self.matrices: list[sp.csr_array] = []
        for kind in sorted(set(kind_of.values())):
            parts = [_log_scaled(own) for name, own in cells.items() if kind_of[name] == kind]
            weights, rows, columns = map(np.concatenate, zip(*parts, strict=True))
            forward = sp.csr_array((weights, (rows, columns)), shape=shape)
            self.matrices += [forward, forward.T.tocsr()] if graph.directed else [forward]
        self.adjacency, self.weighted = sum(self.matrices[1:], self.matrices[0]), weighted
        self.reverse = [kind ^ 1 if graph.directed else kind for kind in range(len(self.matrices))]
        self.degrees, self.strengths = degrees_and_strengths(self.matrices)
        self.degree = self.degrees.sum(axis=1)
        kept = [self.narrowed(matrix) for matrix in self.matrices]
        self.outer = self.inner = Steps.of(kept)
        if self.degrees.max() > _WIDEST_NODE:
            mutual = [own.multiply(kept[other].T > 0).tocsr() for own, other in zip(kept, self.reverse, strict=True)]
            self.inner = Steps.of(mutual)

    def narrowed(self, matrix: sp.csr_array, width: int | None = None) -> sp.csr_array:
        """Of a hub's edges, keep those to the nodes of highest degree: most paths go through them."""
        width = width or _WIDEST_NODE
        hubs = np.flatnonzero(np.diff(matrix.indptr) > width)
        if len(hubs):
            matrix = matrix.copy()
            for start, stop in zip(matrix.indptr[hubs], matrix.indptr[hubs + 1], strict=True):
                order = np.argsort(-self.degree[matrix.indices[start:stop]], kind="stable")
                matrix.data[start + order[width:]] = 0
            matrix.eliminate_zeros()
        return matrix


def degrees_and_strengths(matrices: list[sp.csr_array]) -> tuple[np.ndarray, np.ndarray]:
    degrees = np.column_stack([np.diff(matrix.indptr) for matrix in matrices])
    return degrees.astype(np.float32), np.column_stack([matrix.sum(axis=1) for matrix in matrices]).astype(np.float32)


def _log_scaled(edges: sp.coo_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Without self-loops, and with weights that grow only by their logarithm. The median becomes 1."""
    weights, rows, columns = (own[edges.row != edges.col] for own in (edges.data, edges.row, edges.col))
    if len(weights):
        weights = np.log2(1 + weights / np.median(weights).astype(float)).clip(1e-3).astype(np.float32)
    return weights, rows, columns
