"""Approximate top-k search by an inverted file (Sivic and Zisserman 2003).

k-means groups the candidates into cells, and a query probes only the cells that score highest for it. An exact search
for a sample of the queries shows how many cells they must probe to reach the wanted recall.

Search libraries answer one query at a time, and are limited by the speed of memory. Here all queries are known at once,
so those that probe a cell are scored against its members in one matrix product, which is several times as fast.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_norms, row_slices, unit_rows
from nx_rnce._core.linalg.top_k import best_first, empty_heaps, keep_best, require_memory_for_results, top_scores
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.threads import ThreadPool

# k-means runs on a sample of the candidates.
_SAMPLES_PER_CELL = 24
_LLOYD_STEPS = 4
_TRIAL_QUERIES = 500
# If a query must probe more than this share of the cells, exact search is as fast.
_MAX_PROBED_SHARE = 0.4
# Added to the margin, so that rounding cannot exclude a cell that lies exactly on it.
_MARGIN_TOLERANCE = 1e-6
# Queries are taken in blocks, to limit the memory of their lists of cells.
_PROBES_PER_BLOCK = 1 << 25
_QUERIES_PER_TASK = 1 << 13
# The largest matrix product, whose result stays in the cache.
_TILE_QUERIES = 256
_TILE_CANDIDATES = 2048
_NO_CELL = -1


def cell_count(candidates: int) -> int:
    """The number of cells. More take longer to choose from, and fewer take longer to scan."""
    return math.ceil(1.5 * math.sqrt(candidates))


def approximate_top_scores(
    queries: np.ndarray, candidates: np.ndarray, k: int, barred: sp.csr_array, recall: float
) -> tuple[np.ndarray, np.ndarray]:
    """As `top_scores`, but it finds only about the share `recall` of the best. The result is deterministic."""
    k = min(k, len(candidates))
    require_memory_for_results(len(queries), k)
    barred.sort_indices()
    generator = np.random.default_rng(0)
    with ThreadPool(usable_cores()) as pool, one_blas_thread():
        index = _InvertedFile(candidates, generator)
        trial = generator.choice(len(queries), min(len(queries), _TRIAL_QUERIES), replace=False)
        plan = index.cheapest_plan(queries[trial], *top_scores(queries[trial], candidates, k, barred[trial]), recall)
        if plan.probed_share > _MAX_PROBED_SHARE:
            return top_scores(queries, candidates, k, barred)
        found, scores = empty_heaps(len(queries), k)
        for block in row_slices(len(queries), plan.max_probes, _PROBES_PER_BLOCK):
            found[block], scores[block] = index.search(queries[block], k, barred[block], plan, pool)
    # For these queries, the probed cells held too few candidates that are not barred.
    incomplete = np.flatnonzero(scores[:, -1] == -np.inf)
    if len(incomplete):
        found[incomplete], scores[incomplete] = top_scores(queries[incomplete], candidates, k, barred[incomplete])
    return found, scores


class _ProbePlan(NamedTuple):
    """A query probes its best `max_probes` cells, as far as their scores are within `margin` of the best cell's."""

    summaries: np.ndarray  # a cell's score is the query's dot product with its row here
    max_probes: int
    margin: float  # for a query of length 1
    probed_share: float  # of the cells, for an average query

    @classmethod
    def calibrated(
        cls, queries: np.ndarray, summaries: np.ndarray, true_cells: np.ndarray, is_real: np.ndarray, recall: float
    ) -> Self:
        """The plan by which `queries` probe the share `recall` of `true_cells`, where their true results lie."""
        if not is_real.any():
            return cls(summaries, max_probes=1, margin=0.0, probed_share=0.0)
        cell_scores = queries @ summaries.T
        ranks = np.argsort(np.argsort(-cell_scores, axis=1, kind="stable"), axis=1)
        gaps = (cell_scores.max(axis=1, keepdims=True) - cell_scores) / divisors(row_norms(queries))[:, None]
        true_ranks = np.take_along_axis(ranks, true_cells, 1)[is_real]
        true_gaps = np.take_along_axis(gaps, true_cells, 1)[is_real]
        # The limit on the probes may cause a third of the misses, and the margin the rest.
        max_probes = 1 + int(np.quantile(true_ranks, 1 - (1 - recall) / 3, method="higher"))
        margin = float(np.quantile(np.where(true_ranks < max_probes, true_gaps, np.inf), recall, method="higher"))
        is_probed = (ranks < max_probes) & (gaps <= margin)
        return cls(summaries, max_probes, margin, float(is_probed.mean()))

    def choose_cells(self, queries: np.ndarray, pool: ThreadPool) -> tuple[np.ndarray, np.ndarray]:
        """The cells that each query probes, unordered and padded with _NO_CELL, and each query's best cell."""
        probed = np.full((len(queries), self.max_probes), _NO_CELL, np.int32)
        best_cells = np.empty(len(queries), np.int64)
        all_cells = np.arange(len(self.summaries), dtype=np.int32)

        def choose(start: int, stop: int) -> None:
            rows = np.arange(stop - start)
            cell_scores = queries[start:stop] @ self.summaries.T
            best_cells[start:stop] = cell_scores.argmax(axis=1)
            margins = np.float32(self.margin + _MARGIN_TOLERANCE) * row_norms(queries[start:stop])
            # Heaps that start just under the lowest allowed score take no cell beyond the margin.
            floors = np.nextafter(cell_scores[rows, best_cells[start:stop]] - margins, np.float32(-np.inf))
            heaps = np.repeat(floors[:, None], self.max_probes, axis=1)
            keep_best(cell_scores, rows, all_cells, probed[start:stop], heaps, None)

        pool.for_slices(choose, len(queries), _TILE_QUERIES)
        return probed, best_cells


class _InvertedFile:
    """The candidates, grouped into cells by direction with spherical k-means."""

    def __init__(self, candidates: np.ndarray, generator: np.random.Generator) -> None:
        centres = _spherical_k_means(candidates, min(cell_count(len(candidates)), len(candidates)), generator)
        used, self._cell_of = np.unique(_nearest_centres(candidates, centres), return_inverse=True)
        sizes = np.bincount(self._cell_of)
        # Cell c is `_members[_bounds[c]:_bounds[c + 1]]`, and `_rows` has their vectors in that order.
        self._members = np.argsort(self._cell_of, kind="stable").astype(np.int32)
        self._bounds = [0, *np.cumsum(sizes).tolist()]
        self._rows = candidates[self._members]
        longest = np.maximum.reduceat(row_norms(self._rows), self._bounds[:-1])
        means = _sums_by_cell(candidates, self._cell_of, len(used)) / sizes[:, None].astype(np.float32)
        # Two ways to summarize a cell. Which ranks the cells better depends on how much the candidates' lengths vary.
        self._summaries = centres[used] * longest[:, None], means

    def cheapest_plan(self, queries: np.ndarray, found: np.ndarray, scores: np.ndarray, recall: float) -> _ProbePlan:
        """The plan that reaches `recall` with the fewest probes, on trial queries whose exact results are given."""
        plans = [
            _ProbePlan.calibrated(queries, summaries, self._cell_of[found], np.isfinite(scores), recall)
            for summaries in self._summaries
        ]
        return min(plans, key=lambda plan: plan.probed_share)

    def search(
        self, queries: np.ndarray, k: int, barred: sp.csr_array, plan: _ProbePlan, pool: ThreadPool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's `k` best candidates in the cells that it probes, best first, and their scores."""
        found, scores = empty_heaps(len(queries), k)
        barred_arrays = barred.indptr.astype(np.int64), barred.indices.astype(np.int32, copy=False)
        probed, best_cells = plan.choose_cells(queries, pool)
        # Queries with the same best cell share most of the others, so together they make larger products.
        order = np.argsort(best_cells, kind="stable")

        def scan(start: int, stop: int) -> None:
            buffer = np.empty(_TILE_QUERIES * _TILE_CANDIDATES, np.float32)
            task_queries = order[start:stop]
            for cell, rows in _queries_by_cell(task_queries, probed[task_queries]):
                for members, tile in self._score_cell(queries[rows], cell, buffer):
                    keep_best(tile, rows, members, found, scores, barred_arrays)
            found[task_queries], scores[task_queries] = best_first(found[task_queries], scores[task_queries])

        pool.for_slices(scan, len(queries), _QUERIES_PER_TASK)
        return found, scores

    def _score_cell(
        self, queries: np.ndarray, cell: int, buffer: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield some members of a cell at a time, with the tile of their scores, which overwrites `buffer`."""
        for start in range(self._bounds[cell], self._bounds[cell + 1], _TILE_CANDIDATES):
            stop = min(start + _TILE_CANDIDATES, self._bounds[cell + 1])
            tile = buffer[: len(queries) * (stop - start)].reshape(len(queries), -1)
            yield self._members[start:stop], np.matmul(queries, self._rows[start:stop].T, out=tile)


def _queries_by_cell(queries: np.ndarray, probed: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each cell with the numbers of the `queries` that probe it, up to _TILE_QUERIES at a time."""
    probes = np.flatnonzero(probed.ravel() != _NO_CELL)
    cells = probed.ravel()[probes]
    by_cell = queries[probes[np.argsort(cells, kind="stable")] // probed.shape[1]]
    bounds = [0, *np.cumsum(np.bincount(cells)).tolist()]
    for cell, (start, stop) in enumerate(pairwise(bounds)):
        for first in range(start, stop, _TILE_QUERIES):
            yield cell, by_cell[first : min(first + _TILE_QUERIES, stop)]


def _spherical_k_means(rows: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """`count` centres of length 1, from a few steps of Lloyd's algorithm on a sample of the rows."""
    chosen = generator.choice(len(rows), min(len(rows), _SAMPLES_PER_CELL * count), replace=False)
    sample = unit_rows(rows[chosen])
    centres = sample[:count]
    for _ in range(_LLOYD_STEPS):
        centres = unit_rows(_sums_by_cell(sample, _nearest_centres(sample, centres), count))
    return centres


def _nearest_centres(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    nearest, _ = top_scores(rows, centres, 1, sp.csr_array((len(rows), len(centres)), dtype=bool))
    return nearest.ravel()


def _sums_by_cell(rows: np.ndarray, cell_of: np.ndarray, cells: int) -> np.ndarray:
    membership = np.ones(len(rows), np.float32), cell_of, np.arange(len(rows) + 1)
    return sp.csc_array(membership, shape=(cells, len(rows))) @ rows
