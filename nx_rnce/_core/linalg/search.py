"""The choice between exact and approximate search."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.inverted_file import approximate_top_scores, cell_count
from nx_rnce._core.linalg.top_k import top_scores

# Some seconds of one core: all the pairs of 50,000 nodes.
_QUICK_PAIRS = 2.5e9
# An index costs as much to build as a few exact queries for each of its cells.
_QUERIES_A_CELL = 8


def best_scores(
    queries: np.ndarray,
    candidates: np.ndarray,
    k: int,
    barred: sp.csr_array,
    exact: bool | None = None,
    recall: float = 0.97,
) -> tuple[np.ndarray, np.ndarray]:
    """As `top_scores`. Unless it is `exact`, the search finds only about the share `recall` of the best.

    The scores are the true ones either way. By default the search is exact where that is quick.
    """
    if exact is None:
        few_queries = len(queries) <= _QUERIES_A_CELL * cell_count(len(candidates))
        exact = few_queries or len(queries) * len(candidates) <= _QUICK_PAIRS
    if exact or min(len(queries), len(candidates)) == 0:
        return top_scores(queries, candidates, k, barred)
    return approximate_top_scores(queries, candidates, k, barred, recall)
