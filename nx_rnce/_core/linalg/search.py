"""The choice between exact and approximate search."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.inverted_file import approximate_top_scores, cell_count
from nx_rnce._core.linalg.top_k import top_scores

# All pairs of 50,000 nodes, which take one core a few seconds.
_MAX_EXACT_PAIRS = 2.5e9
# Building the index takes as long as this many exact queries for each of its cells.
_INDEX_COST_PER_CELL = 8


def best_scores(
    queries: np.ndarray,
    candidates: np.ndarray,
    k: int,
    barred: sp.csr_array,
    exact: bool | None = None,
    recall: float = 0.97,
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's `k` best candidates and their scores, as in `top_scores`, by exact or approximate search.

    Approximate search finds about the share `recall` of the true top k, and their scores are exact. By default the
    search is exact where that is quick.
    """
    if exact is None:
        few_queries = len(queries) <= _INDEX_COST_PER_CELL * cell_count(len(candidates))
        exact = few_queries or len(queries) * len(candidates) <= _MAX_EXACT_PAIRS
    if exact or min(len(queries), len(candidates)) == 0:
        return top_scores(queries, candidates, k, barred)
    return approximate_top_scores(queries, candidates, k, barred, recall)


def nearest_others(rows: np.ndarray, k: int, **search: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the `k` other rows with the highest dot product, as `best_scores` finds them."""
    return best_scores(rows, rows, k, sp.eye_array(len(rows), dtype=bool, format="csr"), **search)
