"""A graph's edges as the steps that paths are made of. Each has a kind: a relation, and a direction if there is one."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import relations_of

# A path leaves a node by at most this many of its edges of each kind, which keeps the work linear in the edges.
_WIDEST_NODE = 512
# Beyond this, the smallest relations share their kinds.
_MOST_KINDS = 12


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
    kind_of : the kind of each relation, walked forward
    degrees, strengths : the number and the weight of each node's edges, in a column for each kind
    outer : the steps that a path may begin or end with
    inner : those of `outer` that both their ends have kept, so that a path counts the same from either end
    """

    def __init__(self, graph: CSRGraph, whole: "Network | None" = None) -> None:
        """A graph with hidden edges takes its kinds from the `whole`, so that both give the same evidence."""
        relations, ways = relations_of(graph), 2 if graph.directed else 1
        by_size = sorted(relations, key=lambda name: -relations[name].nnz)
        own_kinds = {name: ways * min(place, _MOST_KINDS // ways - 1) for place, name in enumerate(by_size)}
        self.kind_of: dict[Hashable, int] = whole.kind_of if whole else own_kinds
        self.matrices: list[sp.csr_array] = []
        for kind in sorted(set(self.kind_of.values())):
            first, *rest = (_tamed(relations[name]) for name in by_size if self.kind_of[name] == kind)
            forward = sum(rest, first)
            self.matrices += [forward, forward.T.tocsr()] if graph.directed else [forward]
        self.reverse = [kind ^ 1 if graph.directed else kind for kind in range(len(self.matrices))]
        self.degrees, self.strengths = degrees_and_strengths(self.matrices)
        self.weighted: bool = whole.weighted if whole else not np.array_equal(self.degrees, self.strengths)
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


def _tamed(matrix: sp.csr_array) -> sp.csr_array:
    """Without self-loops, and with weights that grow only by their logarithm. The median becomes 1."""
    matrix = sp.csr_array(matrix - sp.diags_array(matrix.diagonal()), dtype=np.float32)
    if matrix.nnz:
        matrix.data = np.log2(1 + matrix.data / np.median(matrix.data).astype(float)).clip(1e-3).astype(np.float32)
    return matrix
