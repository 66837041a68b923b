"""The highest dot products of each query, a tile of scores at a time."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.machine import require_memory, usable_cores
from nx_rnce._core.runtime.threads import ThreadPool

# A tile of scores stays in the cache between the product and the scan.
_QUERIES, _TILE = 256, 1 << 19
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

    def search(start: int, stop: int) -> None:
        rows = slice(start, stop)
        found[rows], scores[rows] = unordered_top_scores(queries[rows], candidates, k, barred, np.arange(start, stop))

    with ThreadPool(usable_cores()) as pool, one_blas_thread():
        pool.for_slices(search, len(queries), max(min(_QUERIES, (1 << 27) // (len(candidates) + 1)), 32))
    order = np.lexsort((found, -scores))
    return np.take_along_axis(found, order, 1), np.take_along_axis(scores, order, 1)


def unordered_top_scores(
    queries: np.ndarray, candidates: np.ndarray, k: int, barred: sp.csr_array, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same in no order, for a few queries on the calling thread. `rows` are theirs in `barred`, which is sorted."""
    found, scores = np.zeros((len(queries), k), np.int32), np.full((len(queries), k), -np.inf, np.float32)
    cursors, ends = (barred.indptr[rows + side].astype(np.int64) for side in (0, 1))
    width = _TILE // max(len(queries), 1)
    room = np.empty(len(queries) * min(width, len(candidates)), np.float32)
    for first in range(0, len(candidates), width):
        some = candidates[first : first + width]
        tile = np.matmul(queries, some.T, out=room[: len(queries) * len(some)].reshape(-1, len(some)))
        _keep_best(tile, first, cursors, ends, barred.indices, k, found.ravel(), scores.ravel())
    return found, scores


@compiled
def _keep_best(
    tile: np.ndarray,
    first: int,
    cursors: np.ndarray,
    ends: np.ndarray,
    barred: np.ndarray,
    k: int,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    for query in range(len(tile)):
        row, heap = tile[query], query * k
        while cursors[query] < ends[query] and barred[cursors[query]] < first + len(row):
            row[barred[cursors[query]] - first] = -np.inf
            cursors[query] += 1
        for start in range(0, len(row), _STRIDE):
            if start + _STRIDE > len(row) or _any_above(row, start, scores[heap]):
                for column in range(start, min(start + _STRIDE, len(row))):
                    if row[column] > scores[heap]:
                        replace_lowest(found, scores, heap, k, first + column, row[column])


@inline
def _any_above(row: np.ndarray, start: int, lowest: float) -> bool:
    # No branch, so that it vectorizes.
    above = False
    for offset in range(_STRIDE):
        above |= row[np.uint64(start) + np.uint64(offset)] > lowest
    return above


@inline
def replace_lowest(found: np.ndarray, scores: np.ndarray, heap: int, size: int, candidate: int, score: float) -> None:
    """The `size` scores from `heap` on are a heap with the lowest first."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and scores[heap + child + 1] < scores[heap + child]:
            child += 1
        if scores[heap + child] >= score:
            break
        found[heap + at], scores[heap + at] = found[heap + child], scores[heap + child]
        at = child
    found[heap + at], scores[heap + at] = candidate, score
