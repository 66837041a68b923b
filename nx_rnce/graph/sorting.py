"""A parallel sort of many edges into a CSR matrix.

The edges are scattered into buckets of consecutive rows. Each bucket fits in the cache, and is radix sorted separately.
Both steps are stable, so the summed weight of duplicate edges does not depend on the number of threads.
"""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.threads import ThreadPool

# There are about 2 ** _BUCKET_BITS buckets, and a pass of the radix sort takes _DIGIT_BITS bits of the key.
_BUCKET_BITS = 10
_DIGIT_BITS = 11
# Edges in one task.
_SLICE = 1 << 20


def sorted_rows(count: int, tails: np.ndarray, heads: np.ndarray, weights: np.ndarray, mirror: bool) -> sp.csr_array:
    """The matrix of `count` rows, with duplicate edges summed and zeros dropped. `mirror` adds each edge's reverse."""
    tails, heads = (np.require(ends, np.int32, ["C", "W"]) for ends in (tails, heads))
    # Edges of weight 1 are only counted, which takes less than half the memory.
    unweighted = weights.min() == 1 == weights.max()
    weights = np.empty(0) if unweighted else np.require(weights, np.float64, ["C", "W"])
    column_bits = (count - 1).bit_length()
    row_bits = min(max(column_bits - _BUCKET_BITS, 0), 16)  # of a row's number within its bucket
    buckets = ((count - 1) >> row_bits) + 1
    sizes = np.zeros((-(-len(tails) // _SLICE), buckets), np.int64)  # by slice of the edges and by bucket

    def count_slice(start: int, stop: int) -> None:
        _count_by_bucket(tails[start:stop], heads[start:stop], mirror, row_bits, sizes[start // _SLICE])

    with ThreadPool(usable_cores()) as pool:
        pool.for_slices(count_slice, len(tails), _SLICE)
        starts = np.append(0, sizes.sum(axis=0).cumsum())
        cursors = starts[:-1] + sizes.cumsum(axis=0) - sizes
        rows = np.empty(starts[-1], np.uint16)
        columns = np.empty(starts[-1], np.int32)
        sums = np.empty(0 if unweighted else starts[-1])
        counts = np.empty(starts[-1] if unweighted else 0, np.float32)
        row_lengths = np.zeros((buckets, 1 << row_bits), np.int32)

        def scatter_slice(start: int, stop: int) -> None:
            edges = tails[start:stop], heads[start:stop], weights[start:stop]
            _scatter(*edges, mirror, row_bits, cursors[start // _SLICE], rows, columns, sums)

        def sort_bucket(bucket: int) -> None:
            span = slice(starts[bucket], starts[bucket + 1])
            keys, spare_keys = np.empty((2, span.stop - span.start), np.int64)
            scratch = keys, spare_keys, np.empty_like(sums[span]), np.empty(1 << _DIGIT_BITS, np.int64)
            edges = rows[span], columns[span], sums[span], counts[span]
            _sort_bucket(*edges, column_bits, row_bits, row_lengths[bucket], *scratch)

        pool.for_slices(scatter_slice, len(tails), _SLICE)
        pool.for_each(sort_bucket, range(buckets))

    indptr = np.zeros(count + 1, np.int64)
    np.cumsum(row_lengths.ravel()[:count], out=indptr[1:])
    kept = row_lengths.sum(axis=1)
    data = _compact(counts if unweighted else sums, starts, kept)
    indices = _compact(columns, starts, kept)
    index_type = np.int32 if indptr[-1] < 2**31 else np.int64
    return sp.csr_array((data, indices, indptr.astype(index_type, copy=False)), shape=(count, count))


def _compact(array: np.ndarray, starts: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Move the first `kept` values of each bucket together, in place."""
    end = 0
    for start, size in zip(starts.tolist(), kept.tolist(), strict=False):
        if start != end:
            array[end : end + size] = array[start : start + size]
        end += size
    # A view keeps the whole array alive, so copy if that would waste much memory.
    return array[:end] if end > 0.8 * len(array) else array[:end].copy()


@compiled
def _count_by_bucket(tails: np.ndarray, heads: np.ndarray, mirror: bool, row_bits: int, sizes: np.ndarray) -> None:
    """Add the number of edges in each bucket to `sizes`."""
    for i in range(len(tails)):
        sizes[np.uint32(tails[i] >> row_bits)] += 1
        if mirror and tails[i] != heads[i]:
            sizes[np.uint32(heads[i] >> row_bits)] += 1


@compiled
def _scatter(
    tails: np.ndarray,
    heads: np.ndarray,
    weights: np.ndarray,
    mirror: bool,
    row_bits: int,
    cursors: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Write each edge at the cursor of its bucket, and advance that cursor."""
    for i in range(len(tails)):
        row, column = tails[i], heads[i]
        for _ in range(2 if mirror and row != column else 1):
            bucket = np.uint32(row >> row_bits)
            position = np.uint64(cursors[bucket])
            cursors[bucket] += 1
            rows[position] = row & ((1 << row_bits) - 1)
            columns[position] = column
            if len(weights):
                sums[position] = weights[i]
            row, column = column, row


@compiled
def _sort_bucket(
    rows: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    column_bits: int,
    row_bits: int,
    row_lengths: np.ndarray,
    keys: np.ndarray,
    spare_keys: np.ndarray,
    spare_weights: np.ndarray,
    cursors: np.ndarray,
) -> None:
    """Radix sort a bucket, and leave its distinct edges at its start. Either `sums` or `counts` is empty."""
    weights = sums
    for i in range(len(keys)):
        keys[i] = (np.int64(rows[i]) << column_bits) | columns[i]
    for low_bit in range(0, column_bits + row_bits, _DIGIT_BITS):
        _sort_by_digit(keys, weights, low_bit, cursors, spare_keys, spare_weights)
        keys, spare_keys = spare_keys, keys
        weights, spare_weights = spare_weights, weights
    kept = np.uint64(0)
    total = 0.0
    for i in range(len(keys)):
        total += weights[i] if len(sums) else 1.0
        if total > 0 and (i + 1 == len(keys) or keys[i + 1] != keys[i]):
            columns[kept] = keys[i] & ((1 << column_bits) - 1)
            row_lengths[np.uint64(keys[i] >> column_bits)] += 1
            if len(sums):
                sums[kept] = total
            else:
                counts[kept] = total
            kept += np.uint64(1)
            total = 0.0


@inline
def _sort_by_digit(
    keys: np.ndarray,
    weights: np.ndarray,
    low_bit: int,
    cursors: np.ndarray,
    new_keys: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    """One pass of the radix sort: a stable counting sort by the digit that starts at `low_bit`."""
    mask = len(cursors) - 1
    for digit in range(len(cursors)):
        cursors[digit] = 0
    for key in keys:
        cursors[np.uint64((key >> low_bit) & mask)] += 1
    start = 0
    for digit in range(len(cursors)):
        size = cursors[digit]
        cursors[digit] = start
        start += size
    for i in range(len(keys)):
        key_digit = np.uint64((keys[i] >> low_bit) & mask)
        position = np.uint64(cursors[key_digit])
        cursors[key_digit] += 1
        new_keys[position] = keys[i]
        if len(weights):
            new_weights[position] = weights[i]
