"""The highest dot products of each query, a tile of scores at a time."""

import numpy as np
import scipy.sparse as sp

from nx_rnce.runtime.blas import one_blas_thread
from nx_rnce.runtime.jit import compiled, inline
from nx_rnce.runtime.machine import require_memory, usable_cores
from nx_rnce.runtime.threads import ThreadPool

# A tile of scores stays in the cache between the product and the scan.
_QUERIES, _CANDIDATES = 256, 2048
_STRIDE = 32
# With the Python objects that the callers make of it.
_BYTES_A_RESULT = 100


def top_scores(
    queries: np.ndarray, candidates: np.ndarray, k: int, barred: sp.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's `k` best candidates that `barred` has no entry for, best first, and their scores.

    Where there are too few, a row ends in scores of -inf.
    """
    k = max(min(k, len(candidates)), 1)
    require_memory(_BYTES_A_RESULT * k * len(queries), f"{k:,} results for each of {len(queries):,} nodes", "Lower k.")
    found, scores = np.zeros((len(queries), k), np.int32), np.full((len(queries), k), -np.inf, np.float32)
    barred.sort_indices()
    indices = barred.indices.astype(np.int32, copy=False)

    def search(start: int, stop: int) -> None:
        room = np.empty(_QUERIES * _CANDIDATES, np.float32)
        cursors, ends = (barred.indptr[start + side : stop + side].astype(np.int64) for side in (0, 1))
        for first in range(0, len(candidates), _CANDIDATES):
            some = candidates[first : first + _CANDIDATES]
            tile = np.matmul(queries[start:stop], some.T, out=room[: (stop - start) * len(some)].reshape(-1, len(some)))
            _keep_best(tile, first, cursors, ends, indices, found[start:stop], scores[start:stop])

    with ThreadPool(usable_cores()) as pool, one_blas_thread():
        pool.for_slices(search, len(queries), max(min(_QUERIES, (1 << 27) // (len(candidates) + 1)), 32))
    order = np.lexsort((found, -scores))
    return np.take_along_axis(found, order, 1), np.take_along_axis(scores, order, 1)


@compiled
def _keep_best(
    tile: np.ndarray,
    first: int,
    cursors: np.ndarray,
    ends: np.ndarray,
    barred: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    for query in range(len(tile)):
        row = tile[query]
        while cursors[query] < ends[query] and barred[cursors[query]] < first + len(row):
            row[barred[cursors[query]] - first] = -np.inf
            cursors[query] += 1
        for start in range(0, len(row), _STRIDE):
            if start + _STRIDE > len(row) or _any_above(row, start, scores[query, 0]):
                for column in range(start, min(start + _STRIDE, len(row))):
                    if row[column] > scores[query, 0]:
                        _replace_lowest(found, scores, query, first + column, row[column])


@inline
def _any_above(row: np.ndarray, start: int, lowest: float) -> bool:
    # No branch, so that it vectorizes.
    above = False
    for offset in range(_STRIDE):
        above |= row[np.uint64(start) + np.uint64(offset)] > lowest
    return above


@inline
def _replace_lowest(found: np.ndarray, scores: np.ndarray, query: int, candidate: int, score: float) -> None:
    """A query's scores are a heap with the lowest first."""
    at, size = 0, scores.shape[1]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and scores[query, child + 1] < scores[query, child]:
            child += 1
        if scores[query, child] >= score:
            break
        found[query, at], scores[query, at] = found[query, child], scores[query, child]
        at = child
    found[query, at], scores[query, at] = candidate, score
