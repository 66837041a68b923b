"""Many edges into sorted rows, on all cores.

The edges are dealt into buckets of neighbouring rows, and each bucket, small enough for the cache, is sorted on its
own. Both steps keep the order of equal edges, so their sum does not depend on the number of threads.
"""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.threads import ThreadPool

_BUCKET_BITS, _DIGIT_BITS = 10, 11
_SLICE = 1 << 20


def sorted_rows(count: int, tails: np.ndarray, heads: np.ndarray, weights: np.ndarray, mirror: bool) -> sp.csr_array:
    """The matrix of `count` rows, with equal edges added and without zeros. `mirror` adds each the other way too."""
    tails, heads = (np.require(ends, np.int32, ["C", "W"]) for ends in (tails, heads))
    # Edges of weight 1 are only counted, which takes less than half the memory.
    counted = weights.min() == 1 == weights.max()
    weights = np.empty(0) if counted else np.require(weights, np.float64, ["C", "W"])
    bits = (count - 1).bit_length()
    shift = min(max(bits - _BUCKET_BITS, 0), 16)
    buckets = ((count - 1) >> shift) + 1
    places = np.zeros((-(-len(tails) // _SLICE), buckets), np.int64)

    with ThreadPool(usable_cores()) as pool:
        pool.for_slices(
            lambda a, b: _count(tails[a:b], heads[a:b], mirror, shift, places[a // _SLICE]), len(tails), _SLICE
        )
        starts = np.append(0, places.sum(axis=0).cumsum())
        places = starts[:-1] + places.cumsum(axis=0) - places
        rows, columns = np.empty(starts[-1], np.uint16), np.empty(starts[-1], np.int32)
        sums, counts = np.empty(0 if counted else starts[-1]), np.empty(starts[-1] if counted else 0, np.float32)
        lengths = np.zeros((buckets, 1 << shift), np.int32)

        def deal(a: int, b: int) -> None:
            _deal(tails[a:b], heads[a:b], weights[a:b], mirror, shift, places[a // _SLICE], rows, columns, sums)

        def sort(bucket: int) -> None:
            own = slice(starts[bucket], starts[bucket + 1])
            keys, spare = np.empty((2, len(rows[own])), np.int64)
            scratch = keys, spare, np.empty_like(sums[own]), np.empty(1 << _DIGIT_BITS, np.int64)
            _sort(rows[own], columns[own], sums[own], counts[own], bits, shift, lengths[bucket], *scratch)

        pool.for_slices(deal, len(tails), _SLICE)
        pool.for_each(sort, range(buckets))

    indptr = np.zeros(count + 1, np.int64)
    np.cumsum(lengths.ravel()[:count], out=indptr[1:])
    kept = lengths.sum(axis=1)
    data, indices = (_closed_up(array, starts, kept) for array in (counts if counted else sums, columns))
    return sp.csr_array(
        (data, indices, indptr.astype(np.int32) if indptr[-1] < 2**31 else indptr), shape=(count, count)
    )


def _closed_up(array: np.ndarray, starts: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Each bucket's first `kept` values, end to end."""
    end = 0
    for start, size in zip(starts.tolist(), kept.tolist(), strict=False):
        if start != end:
            array[end : end + size] = array[start : start + size]
        end += size
    return array[:end] if end > 0.8 * len(array) else array[:end].copy()


@compiled
def _count(tails: np.ndarray, heads: np.ndarray, mirror: bool, shift: int, sizes: np.ndarray) -> None:
    for i in range(len(tails)):
        sizes[np.uint32(tails[i] >> shift)] += 1
        if mirror and tails[i] != heads[i]:
            sizes[np.uint32(heads[i] >> shift)] += 1


@compiled
def _deal(
    tails: np.ndarray,
    heads: np.ndarray,
    weights: np.ndarray,
    mirror: bool,
    shift: int,
    places: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(tails)):
        row, column = tails[i], heads[i]
        for _ in range(2 if mirror and row != column else 1):
            bucket = np.uint32(row >> shift)
            at = np.uint64(places[bucket])
            places[bucket] += 1
            rows[at], columns[at] = row & ((1 << shift) - 1), column
            if len(weights):
                sums[at] = weights[i]
            row, column = column, row


@compiled
def _sort(
    rows: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    column_bits: int,
    row_bits: int,
    lengths: np.ndarray,
    keys: np.ndarray,
    spare_keys: np.ndarray,
    spare_weights: np.ndarray,
    places: np.ndarray,
) -> None:
    """Sort a bucket by radix, and leave its distinct edges at its start. Either `sums` or `counts` is empty."""
    weights = sums
    for i in range(len(keys)):
        keys[i] = (np.int64(rows[i]) << column_bits) | columns[i]
    for low in range(0, column_bits + row_bits, _DIGIT_BITS):
        _by_digit(keys, weights, low, places, spare_keys, spare_weights)
        keys, spare_keys, weights, spare_weights = spare_keys, keys, spare_weights, weights
    kept, total = np.uint64(0), 0.0
    for i in range(len(keys)):
        total += weights[i] if len(sums) else 1.0
        if total > 0 and (i + 1 == len(keys) or keys[i + 1] != keys[i]):
            columns[kept] = keys[i] & ((1 << column_bits) - 1)
            lengths[np.uint64(keys[i] >> column_bits)] += 1
            if len(sums):
                sums[kept] = total
            else:
                counts[kept] = total
            kept, total = kept + np.uint64(1), 0.0


@inline
def _by_digit(
    keys: np.ndarray, weights: np.ndarray, low: int, places: np.ndarray, new_keys: np.ndarray, new_weights: np.ndarray
) -> None:
    mask = len(places) - 1
    for digit in range(len(places)):
        places[digit] = 0
    for key in keys:
        places[np.uint64((key >> low) & mask)] += 1
    place = 0
    for digit in range(len(places)):
        places[digit], place = place, place + places[digit]
    for i in range(len(keys)):
        own = np.uint64((keys[i] >> low) & mask)
        at = np.uint64(places[own])
        places[own] += 1
        new_keys[at] = keys[i]
        if len(weights):
            new_weights[at] = weights[i]
