"""Weighted draws in constant time, by Walker's alias method.

A table has one `(threshold, alias)` row for each outcome. A draw picks a row uniformly, and keeps it
if a 32-bit coin is under the threshold, or else takes its alias.
"""

import numpy as np

from nx_rnce._core.linalg.hints import opaque, prefetch_item
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.sampling.streams import below

# How many draws ahead a loop should call `prefetch_draw`.
DRAWS_AHEAD = 32


def alias_table(weights: np.ndarray, bounds: np.ndarray | None = None) -> np.ndarray:
    """Build the table of one distribution, or of one for each slice `bounds[i]:bounds[i + 1]`."""
    bounds = np.array([0, len(weights)], np.int64) if bounds is None else bounds.astype(np.int64)
    table = np.empty((len(weights), 2), np.uint32)
    _fill_table(weights.astype(np.float64), bounds, np.empty(np.diff(bounds).max(), np.uint32), table)
    return table


@inline
def pick(table: np.ndarray, start: int, count: int, bits: np.uint64) -> np.uint64:
    """Draw from the distribution in rows `start:start + count`. An empty table stands for equal weights."""
    slot = np.uint64(start + below(bits, count))
    if len(table) == 0:
        return slot
    # `below` takes the upper half of this product. The lower half is uniform too, and serves as the coin.
    coin = (bits * np.uint64(count)) >> np.uint64(32)
    # A mask, not a branch: the comparison cannot be predicted.
    keep = np.uint64(opaque((np.int64(coin) - np.int64(table[slot, 0])) >> 63))
    return (slot & keep) | (np.uint64(table[slot, 1]) & ~keep)


@inline
def prefetch_draw(table: np.ndarray, bits: np.uint64) -> None:
    """Prefetch the row that `pick` will read for these bits, in a table of one distribution."""
    prefetch_item(table, 2 * below(bits, len(table)))


def equal_weights() -> np.ndarray:
    """The table that `pick` reads as a uniform distribution."""
    return np.empty((0, 2), np.uint32)


@compiled
def _fill_table(share: np.ndarray, bounds: np.ndarray, stacks: np.ndarray, table: np.ndarray) -> None:
    """Vose's algorithm: fill up the row of each outcome under the mean from one that is above it."""
    for segment in range(len(bounds) - 1):
        start, stop = bounds[segment], bounds[segment + 1]
        total = 0.0
        heaviest = start
        for i in range(start, stop):
            total += share[i]
            if share[i] > share[heaviest]:
                heaviest = i
        # Outcomes under the mean stack up from the front of `stacks`, the others from its end.
        small_end, large_start = 0, stop - start
        for i in range(start, stop):
            share[i] *= (stop - start) / total
            # Rounding can leave an outcome unpaired. It is then its own alias, unless its weight is zero.
            table[i, 0] = 0
            table[i, 1] = i if share[i] > 0 else heaviest
            if share[i] < 1:
                stacks[small_end] = i
                small_end += 1
            else:
                large_start -= 1
                stacks[large_start] = i
        while small_end > 0 and large_start < stop - start:
            small, large = stacks[small_end - 1], stacks[large_start]
            table[small, 0] = np.uint32(share[small] * 2.0**32)
            table[small, 1] = large
            share[large] -= 1 - share[small]
            if share[large] < 1:
                stacks[small_end - 1] = large
                large_start += 1
            else:
                small_end -= 1
