"""Personalized PageRank by backward push (Lofgren and Goel 2013)."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.products import scaled
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool

_TARGETS_A_TASK = 32


class BackwardPush:
    """The chance that a walk from any node ends at a target, too low by at most `epsilon`."""

    def __init__(self, matrix: sp.csr_array, restart: float, epsilon: float) -> None:
        strengths = matrix.sum(axis=1, dtype=np.float64)
        into = scaled(matrix, (1 - restart) / np.where(strengths > 0, strengths, 1)).T.tocsr()
        self._arrays = into.indptr.astype(np.int64), into.indices.astype(np.uint32), into.data
        self._nodes, self._restart, self._epsilon = len(strengths), restart, epsilon

    def columns(self, targets: np.ndarray) -> tuple[sp.csr_array, int]:
        """A row of chances for each target, and how many edges were pushed along."""
        residues, chances = np.zeros((2, self._nodes), np.float32)
        queue, reached, touched = np.empty((3, self._nodes + 1), np.uint32)
        state, indices, data, work = (residues, chances, queue, reached, touched), [], [], 0
        for target in targets:
            count, edges = _push(*self._arrays, int(target), self._restart, self._epsilon, *state)
            indices.append(reached[:count].astype(np.int32))
            data.append(chances[indices[-1]])
            chances[indices[-1]] = 0
            work += edges
        indptr = np.cumsum([0, *map(len, data)], dtype=np.int32)
        return sp.csr_array((np.concatenate(data), np.concatenate(indices), indptr), (len(targets), self._nodes)), work

    def all_columns(self, pool: ThreadPool, advance: Callable[[float], None]) -> sp.csr_array:
        """The transpose of the whole PageRank matrix."""
        pieces: dict[int, sp.csr_array] = {}

        def push(start: int, stop: int) -> None:
            pieces[start] = self.columns(np.arange(start, stop))[0]
            advance((stop - start) / self._nodes)

        pool.for_slices(push, self._nodes, _TARGETS_A_TASK)
        return sp.vstack([pieces[start] for start in sorted(pieces)], format="csr")


@compiled
def _push(
    indptr: np.ndarray,
    indices: np.ndarray,
    shares: np.ndarray,
    target: int,
    restart: float,
    epsilon: float,
    residues: np.ndarray,
    chances: np.ndarray,
    queue: np.ndarray,
    reached: np.ndarray,
    touched: np.ndarray,
) -> tuple[int, int]:
    # A residue is never set back to zero, so that zero means untouched.
    spent = np.float32(1e-30)
    residues[target], queue[0], touched[0] = 1, target, target
    head, tail, count, seen, edges = 0, 1, 0, 1, 0
    while head != tail:
        node, head = queue[head], head + 1 if head + 1 < len(queue) else 0
        residue, residues[node] = residues[node], spent
        reached[count] = node
        count += chances[node] == 0
        chances[node] += restart * residue
        edges += indptr[node + 1] - indptr[node]
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            other = indices[edge]
            before = residues[other]
            residues[other] = after = before + max(residue * shares[edge], spent)
            touched[np.uint64(seen)] = other
            seen += before == 0
            if (after > epsilon) & (before <= epsilon):
                queue[tail], tail = other, tail + 1 if tail + 1 < len(queue) else 0
    for node in touched[:seen]:
        residues[node] = 0
    return count, edges
