"""Approximate top-k search by an inverted file (Sivic and Zisserman 2003).

k-means cuts the candidates into cells, and a query looks only into its most promising ones. An exact search for
a sample of the queries shows how far down they must look.

Search libraries answer one query at a time, at the speed of memory. Here all the queries are known at once, so
those that look into a cell meet its members in one matrix product, which is several times as fast.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_norms, row_slices, unit_rows
from nx_rnce._core.linalg.top_k import _STRIDE, _any_above, top_scores
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.machine import require_memory, usable_cores
from nx_rnce._core.runtime.threads import ThreadPool

_EXAMPLES_A_CELL, _LLOYD_STEPS = 24, 4
_TRIAL_QUERIES = 500
# Past this share of the cells, the exact search is as quick.
_MOST_PROBED = 0.4
_PROBES_A_BLOCK, _QUERIES_A_TASK = 1 << 25, 1 << 13
_ROUNDING = 1e-6
_TILE_QUERIES, _TILE_CANDIDATES = 256, 2048
# With the Python objects that the callers make of it.
_BYTES_A_RESULT = 100


def cell_count(candidates: int) -> int:
    """More cells take longer to choose from, and fewer take longer to look through."""
    return math.ceil(1.5 * math.sqrt(candidates))


def approximate_top_scores(
    queries: np.ndarray, candidates: np.ndarray, k: int, barred: sp.csr_array, recall: float
) -> tuple[np.ndarray, np.ndarray]:
    """As `top_scores`, but with only about the share `recall` of the best. The result depends on nothing else."""
    k, generator = min(k, len(candidates)), np.random.default_rng(0)
    require_memory(_BYTES_A_RESULT * k * len(queries), f"{k:,} results for each of {len(queries):,} nodes", "Lower k.")
    barred.sort_indices()
    with ThreadPool(usable_cores()) as pool, one_blas_thread():
        cells = _Cells(candidates, generator)
        trial = generator.choice(len(queries), min(len(queries), _TRIAL_QUERIES), replace=False)
        best, best_scores = top_scores(queries[trial], candidates, k, barred[trial])
        wanted = cells.cell_of[best], np.isfinite(best_scores)
        # Which summary ranks the cells better depends on how much the candidates' lengths say.
        plan = min(
            (_Plan.of(queries[trial], each, *wanted, recall) for each in cells.summaries), key=lambda each: each.cost
        )
        if plan.cost > _MOST_PROBED:
            return top_scores(queries, candidates, k, barred)
        found, scores = np.zeros((len(queries), k), np.int32), np.full((len(queries), k), -np.inf, np.float32)
        for block in row_slices(len(queries), plan.probes, _PROBES_A_BLOCK):
            cells.scan(
                queries[block], plan.cells_for(queries[block], pool), barred[block], found[block], scores[block], pool
            )
    if len(short := np.flatnonzero(scores[:, -1] == -np.inf)):  # their cells held too few that are not barred
        found[short], scores[short] = top_scores(queries[short], candidates, k, barred[short])
    return found, scores


def _nearest_centres(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return top_scores(rows, centres, 1, sp.csr_array((len(rows), len(centres)), dtype=bool))[0].ravel()


def _shortfall(queries: np.ndarray, promise: np.ndarray) -> np.ndarray:
    """How much less each cell promises than the best, for a query of length 1."""
    return (promise.max(axis=1, keepdims=True) - promise) / divisors(row_norms(queries))[:, None]


class _Plan(NamedTuple):
    """A query looks into up to `probes` cells, whose promise falls short of the best by at most `margin`."""

    summaries: np.ndarray
    probes: int
    margin: float
    cost: float  # the share of the cells that a query looks into

    @classmethod
    def of(
        cls, queries: np.ndarray, summaries: np.ndarray, wanted: np.ndarray, exists: np.ndarray, recall: float
    ) -> Self:
        """The plan by which `queries` meet the share `recall` of their best, which lie in the cells `wanted`."""
        if not exists.any():
            return cls(summaries, 1, 0.0, 0.0)
        promise = queries @ summaries.T
        ranks, shortfall = np.argsort(np.argsort(-promise, axis=1, kind="stable"), axis=1), _shortfall(queries, promise)
        wanted_ranks, wanted_shortfall = (np.take_along_axis(each, wanted, 1)[exists] for each in (ranks, shortfall))
        # The number of probes may cause a third of the misses, and the margin the rest.
        probes = 1 + int(np.quantile(wanted_ranks, 1 - (1 - recall) / 3, method="higher"))
        margin = float(np.quantile(np.where(wanted_ranks < probes, wanted_shortfall, np.inf), recall, method="higher"))
        return cls(summaries, probes, margin, float(np.mean((ranks < probes) & (shortfall <= margin))))

    def cells_for(self, queries: np.ndarray, pool: ThreadPool) -> np.ndarray:
        """Each query's cells, the most promising first, and then -1."""
        cells = np.full((len(queries), self.probes), -1, np.int32)

        def choose(start: int, stop: int) -> None:
            promise = queries[start:stop] @ self.summaries.T
            floors = promise.max(axis=1) - np.float32(self.margin + _ROUNDING) * row_norms(queries[start:stop])
            _best_above(promise, floors, cells[start:stop])

        pool.for_slices(choose, len(queries), _TILE_QUERIES)
        return cells


@compiled
def _best_above(promise: np.ndarray, floors: np.ndarray, cells: np.ndarray) -> None:
    """Write the columns of each row's highest values, as far as they reach its floor, into `cells`, best first."""
    last = cells.shape[1] - 1
    for query in range(len(promise)):
        row, own, count, floor = promise[query], cells[query], 0, floors[query]
        for cell in range(len(row)):
            if row[cell] >= floor and (count <= last or row[cell] > row[own[last]]):
                at, count = min(count, last), count + 1
                while at > 0 and row[own[at - 1]] < row[cell]:
                    own[at] = own[at - 1]
                    at -= 1
                own[at] = cell


def _sums(rows: np.ndarray, cell_of: np.ndarray, cells: int) -> np.ndarray:
    membership = np.ones(len(rows), np.float32), cell_of, np.arange(len(rows) + 1)
    return sp.csc_array(membership, shape=(cells, len(rows))) @ rows


class _Cells:
    """The candidates, grouped by direction with spherical k-means."""

    def __init__(self, candidates: np.ndarray, generator: np.random.Generator) -> None:
        count = min(cell_count(len(candidates)), len(candidates))
        chosen = generator.choice(len(candidates), min(len(candidates), _EXAMPLES_A_CELL * count), replace=False)
        examples = unit_rows(candidates[chosen])
        centres = examples[:count]
        for _ in range(_LLOYD_STEPS):
            centres = unit_rows(_sums(examples, _nearest_centres(examples, centres), count))
        used, self.cell_of = np.unique(_nearest_centres(candidates, centres), return_inverse=True)
        sizes = np.bincount(self.cell_of)
        self._members = np.argsort(self.cell_of, kind="stable").astype(np.int32)
        self._bounds = [0, *np.cumsum(sizes).tolist()]
        self._rows = candidates[self._members]
        longest = np.maximum.reduceat(row_norms(self._rows), self._bounds[:-1])
        means = _sums(candidates, self.cell_of, len(used)) / sizes[:, None].astype(np.float32)
        # Rows whose products with a query say how promising each cell is.
        self.summaries = centres[used] * longest[:, None], means

    def scan(
        self,
        queries: np.ndarray,
        probed: np.ndarray,
        barred: sp.csr_array,
        found: np.ndarray,
        scores: np.ndarray,
        pool: ThreadPool,
    ) -> None:
        """Improve each query's `found` and `scores` by the members of its `probed` cells. -1 is no cell."""
        indptr, indices = barred.indptr.astype(np.int64), barred.indices.astype(np.int32, copy=False)
        # Queries with the same first cell share most of the others, so together they make larger products.
        alike = np.argsort(probed[:, 0], kind="stable")

        def task(start: int, stop: int) -> None:
            room, cells = np.empty(_TILE_QUERIES * _TILE_CANDIDATES, np.float32), probed[alike[start:stop]].ravel()
            visits = np.flatnonzero(cells >= 0)
            cells = cells[visits]
            visitors = alike[start + visits[np.argsort(cells, kind="stable")] // probed.shape[1]]
            for cell, (low, high) in enumerate(pairwise([0, *np.cumsum(np.bincount(cells)).tolist()])):
                for first in range(low, high, _TILE_QUERIES):
                    asking = visitors[first : min(first + _TILE_QUERIES, high)]
                    for members, tile in self._tiles(queries[asking], cell, room):
                        _keep_best(tile, asking, members, indptr, indices, found, scores)

        pool.for_slices(task, len(queries), _QUERIES_A_TASK)

    def _tiles(self, queries: np.ndarray, cell: int, room: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some members of a cell at a time, and their scores, which are written over `room`."""
        for first in range(self._bounds[cell], self._bounds[cell + 1], _TILE_CANDIDATES):
            some = slice(first, min(first + _TILE_CANDIDATES, self._bounds[cell + 1]))
            tile = room[: len(queries) * (some.stop - first)].reshape(len(queries), -1)
            yield self._members[some], np.matmul(queries, self._rows[some].T, out=tile)


@compiled
def _keep_best(
    tile: np.ndarray,
    asking: np.ndarray,
    members: np.ndarray,
    indptr: np.ndarray,
    barred: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Each query's results stay sorted, best first."""
    last = scores.shape[1] - 1
    for position in range(len(asking)):
        query, row = asking[position], tile[position]
        for start in range(0, len(row), _STRIDE):
            if start + _STRIDE <= len(row) and not _any_above(row, start, scores[query, last]):
                continue
            for column in range(start, min(start + _STRIDE, len(row))):
                score, member = row[column], members[column]
                if score > scores[query, last] and not _holds(barred, indptr[query], indptr[query + 1], member):
                    at = last
                    while at > 0 and scores[query, at - 1] < score:
                        found[query, at], scores[query, at] = found[query, at - 1], scores[query, at - 1]
                        at -= 1
                    found[query, at], scores[query, at] = member, score


@inline
def _holds(values: np.ndarray, low: int, high: int, value: int) -> bool:
    """Whether the sorted `values[low:high]` include `value`."""
    while low < high:
        middle = (low + high) // 2
        if values[middle] == value:
            return True
        low, high = (middle + 1, high) if values[middle] < value else (low, middle)
    return False
