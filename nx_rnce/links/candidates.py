"""Ways to find the few nodes that are worth scoring for a source, and sets of such pairs."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.top_k import unordered_top_scores
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.links.paths.walking import lower_bound
from nx_rnce.links.views import CandidatePool, QueryBatch

# Pairs as two arrays: the position of each one's source among a batch's rows, and its target.
# As a single number, a pair's code is `position × number of nodes + target`.
Candidates = tuple[np.ndarray, np.ndarray]


def nearest(
    batch: QueryBatch, pool: CandidatePool, queries: np.ndarray, vectors: np.ndarray, name: str, count: int
) -> Candidates:
    """For each source, the `count` new nodes whose `vectors` have the highest dot products with its query.

    The pool keeps its nodes' vectors under this `name`.
    """
    nodes = pool.by_popularity
    if name not in pool.cache:
        pool.cache[name] = vectors[nodes]
    barred = _columns_in_pool(batch.known[batch.rows], pool)
    found, scores = unordered_top_scores(queries, pool.cache[name], count, barred, np.arange(len(queries)))
    is_found = np.isfinite(scores)
    return np.nonzero(is_found)[0], nodes[found[is_found]]


def _columns_in_pool(matrix: sp.csr_array, pool: CandidatePool) -> sp.csr_array:
    """`matrix[:, pool.by_popularity]` with sorted indices, in a time that does not grow with the number of nodes."""
    if "positions" not in pool.cache:
        positions = np.full(len(pool.allowed), -1, np.int32)
        positions[pool.by_popularity] = np.arange(len(pool.by_popularity))
        pool.cache["positions"] = positions
    columns = pool.cache["positions"][matrix.indices]
    is_kept = columns >= 0
    indptr = np.concatenate([[0], np.cumsum(is_kept)])[matrix.indptr]
    result = sp.csr_array((matrix.data[is_kept], columns[is_kept], indptr), (matrix.shape[0], len(pool.by_popularity)))
    result.sort_indices()
    return result


def most_popular(order: np.ndarray, known: sp.csr_array, sources: np.ndarray, sizes: np.ndarray) -> Candidates:
    """For each source, the first nodes of `order` that its row of `known` lacks, up to its size."""
    positions, targets = np.empty((2, sizes.sum()), np.int64)
    count = _first_unknown(order, known.indptr, known.indices, sources.astype(np.int64), sizes, positions, targets)
    return positions[:count], targets[:count]


@compiled
def _first_unknown(
    order: np.ndarray,
    known_indptr: np.ndarray,
    known_nodes: np.ndarray,
    sources: np.ndarray,
    sizes: np.ndarray,
    positions: np.ndarray,
    targets: np.ndarray,
) -> int:
    count = 0
    for position, source in enumerate(sources):
        start, stop = np.int64(known_indptr[source]), np.int64(known_indptr[source + 1])
        limit = count + sizes[position]
        for node in order:
            if count == limit:
                break
            place = lower_bound(known_nodes, start, stop, node)
            if place == stop or known_nodes[place] != node:
                positions[count] = position
                targets[count] = node
                count += 1
    return count


def union_codes(lists: list[Candidates], node_count: int) -> np.ndarray:
    """The sorted codes of the pairs that are in any of the lists."""
    codes = [positions.astype(np.int64) * node_count + targets for positions, targets in lists]
    return sorted_distinct(np.concatenate([np.empty(0, np.int64), *codes]))


def row_codes(matrix: sp.csr_array, rows: np.ndarray) -> np.ndarray:
    """The sorted codes of the entries in some rows of a matrix."""
    selected = matrix[rows]
    positions = np.repeat(np.arange(len(rows)), np.diff(selected.indptr))
    return np.sort(positions * matrix.shape[1] + selected.indices)


def sorted_distinct(codes: np.ndarray) -> np.ndarray:
    """As `np.unique`, which hashes before it sorts, and so takes several times as long."""
    codes = np.sort(codes)
    return codes[np.diff(codes, prepend=-1) != 0]


def are_among(codes: np.ndarray, sorted_codes: np.ndarray) -> np.ndarray:
    """As `np.isin`, by binary search."""
    return np.append(sorted_codes, -1)[np.searchsorted(sorted_codes, codes)] == codes
