"""What the nodes' vectors say about a pair."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.linalg.dense import row_norms, unit_rows
from nx_rnce.linalg.padded import PaddedMatrix
from nx_rnce.linalg.products import multiply_add, scaled
from nx_rnce.linalg.rows import dot
from nx_rnce.linalg.simd import Rows
from nx_rnce.runtime.jit import compiled
from nx_rnce.runtime.threads import ThreadPool

# How `Space.cosines` reorders when a pair's ends change places.
MIRRORED_COSINES = 0, 2, 1, 3


class Space(NamedTuple):
    """Each node's unit vector, and the mean direction of its neighbours' vectors."""

    own: PaddedMatrix
    around: PaddedMatrix
    cohesion: np.ndarray  # the length of that mean, and the node's cosine with it

    @classmethod
    def of(cls, vectors: np.ndarray, adjacency: sp.csr_array, pool: ThreadPool) -> "Space":
        own, around = PaddedMatrix.of(vectors), PaddedMatrix(*vectors.shape)
        unit_rows(own.values, out=own.values)
        means = scaled(adjacency, 1 / np.maximum(adjacency.sum(axis=1), 1e-30))
        multiply_add(means, own, around, pool, (1.0, 0.0, 0.0))
        return cls._finished(own, around)

    @classmethod
    def _finished(cls, own: PaddedMatrix, around: PaddedMatrix) -> "Space":
        lengths = row_norms(around.values)
        unit_rows(around.values, out=around.values)
        return cls(own, around, np.column_stack([lengths, np.einsum("ij,ij->i", own.values, around.values)]))

    def newcomer(self, neighbours: np.ndarray, weights: np.ndarray) -> "Space":
        """The one row of a node that is known by its neighbours alone."""
        mean = (weights / max(weights.sum(), 1e-30) @ self.own.values[neighbours])[None]
        return self._finished(PaddedMatrix.of(unit_rows(mean)), PaddedMatrix.of(mean))

    def cosines(self, sources: np.ndarray, other: "Space", targets: np.ndarray) -> np.ndarray:
        """For each pair, the four cosines between the ends and their neighbourhoods."""
        out = np.empty((len(sources), len(MIRRORED_COSINES)), np.float32)
        _cosines(self.own.rows, self.around.rows, sources, other.own.rows, other.around.rows, targets, out)
        return out


@compiled
def _cosines(
    X: Rows, near_x: Rows, sources: np.ndarray, Y: Rows, near_y: Rows, targets: np.ndarray, out: np.ndarray
) -> None:
    for p in range(len(sources)):
        i, j = sources[p], targets[p]
        out[p, 0], out[p, 1] = dot(X, i, Y, j), dot(X, i, near_y, j)
        out[p, 2], out[p, 3] = dot(near_x, i, Y, j), dot(near_x, i, near_y, j)
