"""Personalized PageRank by backward push (Lofgren and Goel 2013)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.products import scaled
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool

_TARGETS_PER_TASK = 32


class _PushState(NamedTuple):
    """Working memory for one target at a time."""

    residuals: np.ndarray  # by node
    estimates: np.ndarray  # by node
    queue: np.ndarray  # a ring buffer of the nodes whose residual is above epsilon
    reached: np.ndarray  # the nodes that have an estimate
    touched: np.ndarray  # the nodes that have a residual


class BackwardPush:
    """Estimates the probability that a walk from any node ends at a target. They are too low by at most `epsilon`."""

    def __init__(self, matrix: sp.csr_array, restart: float, epsilon: float) -> None:
        strengths = matrix.sum(axis=1, dtype=np.float64)
        incoming = scaled(matrix, (1 - restart) / np.where(strengths > 0, strengths, 1)).T.tocsr()
        self._incoming = incoming.indptr.astype(np.int64), incoming.indices.astype(np.uint32), incoming.data
        self._nodes = len(strengths)
        self._restart = restart
        self._epsilon = epsilon

    def columns(self, targets: np.ndarray) -> tuple[sp.csr_array, int]:
        """The PageRank matrix's column for each target, as a row. Also returns the number of edges visited."""
        state = _PushState(*np.zeros((2, self._nodes), np.float32), *np.empty((3, self._nodes + 1), np.uint32))
        indices, data = [], []
        work = 0
        for target in targets:
            count, edges = _push(*self._incoming, int(target), self._restart, self._epsilon, *state)
            reached = state.reached[:count].astype(np.int32)
            indices.append(reached)
            data.append(state.estimates[reached])
            state.estimates[reached] = 0
            work += edges
        indptr = np.cumsum([0, *map(len, data)], dtype=np.int32)
        return sp.csr_array((np.concatenate(data), np.concatenate(indices), indptr), (len(targets), self._nodes)), work

    def all_columns(self, pool: ThreadPool, advance: Callable[[float], None]) -> sp.csr_array:
        """The transpose of the whole PageRank matrix."""
        pieces: dict[int, sp.csr_array] = {}

        def push(start: int, stop: int) -> None:
            pieces[start] = self.columns(np.arange(start, stop))[0]
            advance((stop - start) / self._nodes)

        pool.for_slices(push, self._nodes, _TARGETS_PER_TASK)
        return sp.vstack([pieces[start] for start in sorted(pieces)], format="csr")


@compiled
def _push(
    indptr: np.ndarray,
    indices: np.ndarray,
    probabilities: np.ndarray,
    target: int,
    restart: float,
    epsilon: float,
    residuals: np.ndarray,
    estimates: np.ndarray,
    queue: np.ndarray,
    reached: np.ndarray,
    touched: np.ndarray,
) -> tuple[int, int]:
    """Fill in the estimates for one target. Returns the numbers of nodes reached and of edges visited."""
    # A residual that has been pushed is set to this, not to zero, so that zero means untouched.
    tiny = np.float32(1e-30)
    residuals[target] = 1
    queue[0] = touched[0] = target
    head, tail = 0, 1
    reached_count, touched_count, edge_count = 0, 1, 0
    while head != tail:
        node = queue[head]
        head = head + 1 if head + 1 < len(queue) else 0
        residual = residuals[node]
        residuals[node] = tiny
        # Lists grow without a branch: always write, and count only a new node.
        reached[reached_count] = node
        reached_count += estimates[node] == 0
        estimates[node] += restart * residual
        edge_count += indptr[node + 1] - indptr[node]
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            neighbour = indices[edge]
            before = residuals[neighbour]
            after = before + max(residual * probabilities[edge], tiny)
            residuals[neighbour] = after
            touched[np.uint64(touched_count)] = neighbour
            touched_count += before == 0
            if (after > epsilon) & (before <= epsilon):
                queue[tail] = neighbour
                tail = tail + 1 if tail + 1 < len(queue) else 0
    for node in touched[:touched_count]:
        residuals[node] = 0
    return reached_count, edge_count
