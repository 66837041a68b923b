"""Ways to find the few nodes that are worth scoring for a source."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.top_k import unordered_top_scores
from nx_rnce.links.context import CandidatePool, QueryBatch


def pool_rows(pool: CandidatePool, name: str, table: np.ndarray) -> np.ndarray:
    """A table's rows for the pool's nodes, in their order."""
    if name not in pool.kept:
        pool.kept[name] = table[pool.by_popularity]
    return pool.kept[name]


def nearest(
    batch: QueryBatch, pool: CandidatePool, queries: np.ndarray, rows: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each source's `count` new nodes whose `pool_rows` have the highest dot products with its query."""
    if "places" not in pool.kept:
        places: Any = np.full(len(pool.allowed), -1, np.int32)
        places[pool.by_popularity] = np.arange(len(pool.by_popularity))
        pool.kept["places"] = places
    known = batch.known[batch.rows]
    places = pool.kept["places"][known.indices]
    bounds = np.concatenate([[0], np.cumsum(places >= 0)])[known.indptr]
    barred = sp.csr_array((known.data[places >= 0], places[places >= 0], bounds), (len(queries), len(rows)))
    barred.sort_indices()
    found, scores = unordered_top_scores(queries, rows, count, barred, np.arange(len(queries)))
    return np.nonzero(np.isfinite(scores))[0], pool.by_popularity[found[np.isfinite(scores)]]


def distinct(codes: np.ndarray) -> np.ndarray:
    # np.unique hashes before it sorts, which takes several times as long.
    codes = np.sort(codes)
    return codes[np.diff(codes, prepend=-1) != 0]


def row_codes(matrix: sp.csr_array, rows: np.ndarray) -> np.ndarray:
    """The entries of some rows, rising, each as `its position among the rows × columns + its column`."""
    cells = matrix[rows]
    return np.sort(np.repeat(np.arange(len(rows)), np.diff(cells.indptr)) * matrix.shape[1] + cells.indices)


def are_among(codes: np.ndarray, rising: np.ndarray) -> np.ndarray:
    return np.append(rising, -1)[np.searchsorted(rising, codes)] == codes
