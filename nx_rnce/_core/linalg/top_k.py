"""Exact top-k search by dot product, and the heap of best scores that approximate search uses too."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.machine import require_memory, usable_cores
from nx_rnce._core.runtime.threads import ThreadPool

# A task has about _SCORES_PER_TASK scores, within these limits on its queries.
_SCORES_PER_TASK = 1 << 27
_MIN_QUERIES_PER_TASK = 32
_MAX_QUERIES_PER_TASK = 256
# A tile of this many scores stays in the cache between the matrix product and the scan.
_SCORES_PER_TILE = 1 << 19
# The scan skips this many scores at once if none of them is high enough.
_STRIDE = 32
# Including the Python objects that the callers make of a result.
_BYTES_PER_RESULT = 100


def top_scores(
    queries: np.ndarray, candidates: np.ndarray, k: int, barred: sp.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's `k` best candidates that `barred` has no entry for, best first, and their scores.

    Where there are too few, a row ends in scores of -inf.
    """
    k = max(min(k, len(candidates)), 1)
    require_memory_for_results(len(queries), k)
    found, scores = empty_heaps(len(queries), k)
    barred.sort_indices()

    def search(start: int, stop: int) -> None:
        rows = slice(start, stop)
        found[rows], scores[rows] = unordered_top_scores(queries[rows], candidates, k, barred, np.arange(start, stop))

    task_size = max(min(_SCORES_PER_TASK // (len(candidates) + 1), _MAX_QUERIES_PER_TASK), _MIN_QUERIES_PER_TASK)
    with ThreadPool(usable_cores()) as pool, one_blas_thread():
        pool.for_slices(search, len(queries), task_size)
    return best_first(found, scores)


def unordered_top_scores(
    queries: np.ndarray, candidates: np.ndarray, k: int, barred: sp.csr_array, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `top_scores`, but unordered, for a few queries on the calling thread.

    `rows` are the queries' rows in `barred`, whose indices must be sorted.
    """
    found, scores = empty_heaps(len(queries), k)
    all_queries = np.arange(len(queries))
    cursors = barred.indptr[rows].astype(np.int64)
    stops = barred.indptr[rows + 1].astype(np.int64)
    width = _SCORES_PER_TILE // max(len(queries), 1)
    buffer = np.empty(len(queries) * min(width, len(candidates)), np.float32)
    for start in range(0, len(candidates), width):
        stop = min(start + width, len(candidates))
        tile = buffer[: len(queries) * (stop - start)].reshape(-1, stop - start)
        np.matmul(queries, candidates[start:stop].T, out=tile)
        _mask_barred(tile, start, barred.indices, cursors, stops)
        keep_best(tile, all_queries, np.arange(start, stop, dtype=np.int32), found, scores, None)
    return found, scores


@compiled
def _mask_barred(tile: np.ndarray, first: int, barred: np.ndarray, cursors: np.ndarray, stops: np.ndarray) -> None:
    """Set the barred scores to -inf, in a tile of the candidates from `first` on. The cursors move past the tile."""
    for query in range(len(tile)):
        while cursors[query] < stops[query] and barred[cursors[query]] < first + tile.shape[1]:
            tile[query, barred[cursors[query]] - first] = -np.inf
            cursors[query] += 1


def require_memory_for_results(queries: int, k: int) -> None:
    """Refuse a search whose results would not fit in memory."""
    require_memory(_BYTES_PER_RESULT * k * queries, f"{k:,} results for each of {queries:,} nodes", "Lower k.")


def empty_heaps(queries: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The arrays `found` and `scores` for `keep_best`, before any candidate has been seen."""
    return np.zeros((queries, k), np.int32), np.full((queries, k), -np.inf, np.float32)


def best_first(found: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort each row by descending score. Of two equal scores, the lower candidate comes first."""
    order = np.lexsort((found, -scores))
    return np.take_along_axis(found, order, 1), np.take_along_axis(scores, order, 1)


@compiled
def keep_best(
    tile: np.ndarray,
    queries: np.ndarray,
    candidates: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
    barred: tuple[np.ndarray, np.ndarray] | None,
) -> None:
    """Update each query's heap, its row of `found` and `scores`, with the scores of `queries` × `candidates` in `tile`.

    `barred` is the `indptr` and sorted `indices` of a CSR matrix, with the candidates that each query must not get.
    """
    k = scores.shape[1]
    flat_found, flat_scores = found.reshape(-1), scores.reshape(-1)
    for position in range(len(queries)):
        query = queries[position]
        row = tile[position]
        heap = query * k
        for first in range(0, len(row), _STRIDE):
            if first + _STRIDE <= len(row) and not _any_above(row, first, flat_scores[heap]):
                continue
            for column in range(first, min(first + _STRIDE, len(row))):
                if row[column] > flat_scores[heap] and not _is_barred(barred, query, candidates[column]):
                    replace_lowest(flat_found, flat_scores, heap, k, candidates[column], row[column])


@inline
def _any_above(row: np.ndarray, start: int, lowest: float) -> bool:
    """Whether one of the _STRIDE values from `start` on is above `lowest`. It has no branch, so that it vectorizes."""
    above = False
    for offset in range(_STRIDE):
        above |= row[np.uint64(start) + np.uint64(offset)] > lowest
    return above


@inline
def _is_barred(barred: tuple[np.ndarray, np.ndarray] | None, query: int, candidate: int) -> bool:
    """A binary search in the query's row of `barred`."""
    if barred is None:
        return False
    indptr, indices = barred
    low, high = indptr[query], indptr[query + 1]
    while low < high:
        middle = (low + high) // 2
        if indices[middle] == candidate:
            return True
        if indices[middle] < candidate:
            low = middle + 1
        else:
            high = middle
    return False


@inline
def replace_lowest(found: np.ndarray, scores: np.ndarray, heap: int, size: int, candidate: int, score: float) -> None:
    """Replace the lowest score of a min-heap, which is the `size` elements from position `heap` on."""
    parent = 0
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and scores[heap + child + 1] < scores[heap + child]:
            child += 1
        if scores[heap + child] >= score:
            break
        found[heap + parent], scores[heap + parent] = found[heap + child], scores[heap + child]
        parent = child
    found[heap + parent], scores[heap + parent] = candidate, score
