"""Algorithm 1 for groups of pairs that share their negatives. This is the trainer's inner loop.

A group's negatives are read and written once. Consecutive pairs with one source form a streak. Their scores against the
negatives are the same, so they are computed once and multiplied by the streak's length. The objective turns scores into
the coefficients `along` and `shrink`, LANES at a time.

Each pass keeps one tile in registers and reads its other operands from memory. Distances come from the dot product and
the two squared norms. The rows of later pairs are prefetched a few cache lines at a time.

Indices: `p` is a pair within its group, `s` a streak, `k` a negative, `t` a tile, `i` a row of X and `j` a row of H.
`ends` is the pairs flattened, and `drawn` the negatives flattened.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index  # numba checks a signed index for wrapping around

from nx_rnce._core.linalg.rows import add, fetch
from nx_rnce._core.linalg.simd import (
    LANES,
    TiledRows,
    Vector,
    at_least,
    by_register,
    lane_sums,
    load,
    one_tile,
    partial_dot,
    prefetch,
    prefetch_even,
    prefetch_odd,
    row_count,
    store,
    tile_count,
    zero_tile,
)
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.training.group_scratch import DOTS, NEGATIVES, PAGE, PAIR_NORMS, SOURCE_NORMS, GroupScratch
from nx_rnce.engine.training.objectives import Objective, attraction, is_kernel, repulsion


class _PairGroup(NamedTuple):
    """Where a group is in the arrays."""

    first: int  # its first pair
    size: int
    first_negative: int
    streaks: int  # how many it has
    page: int  # where it begins in `streak_starts` and `streak_of`
    ahead: int  # while its pair `p` trains, the context of pair `ahead + p` is prefetched


@compiled
def train_groups(
    X: TiledRows,
    H: TiledRows,
    pairs: np.ndarray,
    noise: np.ndarray,
    group_size: int,
    objective: Objective,
    rate: float,
    scratch: GroupScratch,
) -> None:
    """Train on `pairs` in consecutive groups, group `g` against the negatives `noise[g]`."""
    ends, drawn = pairs.reshape(-1), noise.reshape(-1)
    next_group = _find_group(ends, np.int64(0), group_size, scratch)
    for g in range(len(noise)):
        group = next_group
        next_group = _find_group(ends, min(g + 1, len(noise) - 1), group_size, scratch)
        _score_negatives(X, H, ends, drawn, group, scratch)
        if is_kernel(objective):
            _dots_to_distances(group, scratch)
        _negative_coefficients(group, objective, rate, scratch)
        if is_kernel(objective):
            _shrink_for_kernel_loss(X, H, ends, drawn, group, scratch)
        _move_negatives(H, drawn, group, next_group, scratch)
        # `_move_streak` prefetches one source of the next group for each streak of this one. These are the rest.
        for s in range(group.streaks, next_group.streaks):
            fetch(X, _source(ends, next_group, s, scratch))
        # A few pairs at a time, so that their rows stay in the L1 cache between scoring and moving.
        for start in range(0, group.size, LANES):
            stop = min(start + LANES, group.size)
            _score_pairs(H, ends, group, start, stop, scratch)
            _pair_coefficients(start, objective, rate, scratch)
            for s in range(_streak_of(group, start, scratch), _streak_of(group, stop, scratch)):
                next_source = _source(ends, next_group, min(s, next_group.streaks - 1), scratch)
                _move_streak(X, H, ends, group, s, next_source, scratch)


@inline
def _find_group(ends: np.ndarray, g: int, group_size: int, scratch: GroupScratch) -> _PairGroup:
    """Locate group `g`, and record its streaks in `scratch`."""
    first = g * group_size
    size = min(group_size, len(ends) // 2 - first)
    page = g % 2 * PAGE
    streaks = 0
    previous_source = np.int64(-1)
    for p in range(size):
        source = np.int64(ends[index(2 * (first + p))])
        scratch.streak_starts[index(page + streaks)] = p
        streaks += source != previous_source
        scratch.streak_of[index(page + p)] = streaks - 1
        previous_source = source
    scratch.streak_starts[index(page + streaks)] = size
    scratch.streak_of[index(page + size)] = streaks
    ahead = min(first + min(size, LANES), len(ends) // 2 - size)
    return _PairGroup(first, size, g * row_count(scratch.negatives), streaks, page, ahead)


@inline
def _streak_start(group: _PairGroup, s: int, scratch: GroupScratch) -> np.int64:
    """The first pair of streak `s`."""
    return np.int64(scratch.streak_starts[index(group.page + s)])


@inline
def _streak_of(group: _PairGroup, p: int, scratch: GroupScratch) -> np.int64:
    """The streak that pair `p` belongs to."""
    return np.int64(scratch.streak_of[index(group.page + p)])


@inline
def _source(ends: np.ndarray, group: _PairGroup, s: int, scratch: GroupScratch) -> int:
    """The source node of streak `s`."""
    return ends[index(2 * (group.first + _streak_start(group, s, scratch)))]


@inline
def _context(ends: np.ndarray, p: int) -> int:
    """The context node of pair `p`, counted from the start of `ends`."""
    return ends[index(2 * p + 1)]


@inline
def _negative_slot(s: int, k: int, scratch: GroupScratch) -> index:
    """The slot of streak `s` against negative `k`."""
    return index(NEGATIVES + s * row_count(scratch.negatives) + k)


@inline
def _tile(table: TiledRows, row: int, t: int) -> Vector:
    """Read tile `t` of a row."""
    return load(one_tile(table, row, t), 0, 0)


@inline
def _accumulate(partials: TiledRows, slot: int, t: int, part: Vector) -> None:
    """Add the `part` of tile `t` to a slot. The first tile overwrites it."""
    store(partials, slot, 0, part + load(partials, slot, 0) if t else part)


@inline
def _score_negatives(
    X: TiledRows, H: TiledRows, ends: np.ndarray, drawn: np.ndarray, group: _PairGroup, scratch: GroupScratch
) -> None:
    """Copy the sources and negatives into `scratch`, with the sources' squared norms and all their dot products."""
    negatives, partials = scratch.negatives, scratch.partials
    for k in range(row_count(negatives)):
        j = drawn[index(group.first_negative + k)]
        for t in range(tile_count(H)):
            store(negatives, k, t, _tile(H, j, t))
    for s in range(group.streaks):
        i = _source(ends, group, s, scratch)
        for t in range(tile_count(X)):
            x = _tile(X, i, t)
            store(one_tile(scratch.sources, s, t), 0, 0, x)
            _accumulate(partials, SOURCE_NORMS + s, t, partial_dot(x, x))
            for k in range(row_count(negatives)):
                _accumulate(partials, _negative_slot(s, k, scratch), t, partial_dot(x, load(negatives, k, t)))


@inline
def _dots_to_distances(group: _PairGroup, scratch: GroupScratch) -> None:
    """Turn the scores against the negatives into squared distances, for a kernel loss."""
    negatives, partials = scratch.negatives, scratch.partials
    for k in range(row_count(negatives)):
        squared_norm = zero_tile(partials)
        for t in range(tile_count(negatives)):
            squared_norm = squared_norm + partial_dot(load(negatives, k, t), load(negatives, k, t))
        for s in range(group.streaks):
            slot = _negative_slot(s, k, scratch)
            store(partials, slot, 0, squared_norm + load(partials, SOURCE_NORMS + s, 0) - 2 * load(partials, slot, 0))


@inline
def _negative_coefficients(group: _PairGroup, objective: Objective, rate: float, scratch: GroupScratch) -> None:
    """Compute rate × `along` × the streak's length, for each streak against each negative."""
    negatives = row_count(scratch.negatives)
    strongest_push = np.float32(-objective.max_push)
    for slot in range(NEGATIVES, NEGATIVES + group.streaks * negatives, LANES):
        store(
            scratch.coefficient_lanes, slot // LANES, 0, rate * repulsion(objective, lane_sums(scratch.partials, slot))
        )
    for s in range(group.streaks):
        streak_length = np.float32(_streak_start(group, s + 1, scratch) - _streak_start(group, s, scratch))
        for k in range(negatives):
            slot = _negative_slot(s, k, scratch)
            scratch.coefficients[slot] = max(streak_length * scratch.coefficients[slot], strongest_push)


@inline
def _shrink_for_kernel_loss(
    X: TiledRows, H: TiledRows, ends: np.ndarray, drawn: np.ndarray, group: _PairGroup, scratch: GroupScratch
) -> None:
    """Apply `shrink` for the negative pairs. It equals `along` under a kernel loss, and is zero under NCE."""
    for s in range(group.streaks):
        total = np.float32(0)
        for k in range(row_count(scratch.negatives)):
            total += scratch.coefficients[_negative_slot(s, k, scratch)]
        add(X, _source(ends, group, s, scratch), 1.0, -total, scratch.sources, s)
    for k in range(row_count(scratch.negatives)):
        total = np.float32(0)
        for s in range(group.streaks):
            total += scratch.coefficients[_negative_slot(s, k, scratch)]
        add(H, drawn[index(group.first_negative + k)], 1.0, -total, scratch.negatives, k)


@inline
def _move_negatives(
    H: TiledRows, drawn: np.ndarray, group: _PairGroup, next_group: _PairGroup, scratch: GroupScratch
) -> None:
    """Take the step of each negative (line 7 of Algorithm 1), and prefetch the next group's."""
    for k in range(row_count(scratch.negatives)):
        j = drawn[index(group.first_negative + k)]
        next_negative = drawn[index(next_group.first_negative + k)]
        for t in range(tile_count(H)):
            prefetch(H, next_negative, t)
            negative = one_tile(H, j, t)
            h = load(negative, 0, 0)
            for s in range(group.streaks):
                h = h + scratch.coefficients[_negative_slot(s, k, scratch)] * _tile(scratch.sources, s, t)
            store(negative, 0, 0, h)


@inline
def _score_pairs(
    H: TiledRows, ends: np.ndarray, group: _PairGroup, start: int, stop: int, scratch: GroupScratch
) -> None:
    """Compute x·h and x·x + h·h for the positive pairs from `start` to `stop`."""
    partials = scratch.partials
    for p in range(start, stop):
        s = _streak_of(group, p, scratch)
        j = _context(ends, group.first + p)
        dot = zero_tile(partials)
        squared_norms = load(partials, SOURCE_NORMS + s, 0)
        for t in range(tile_count(H)):
            h = _tile(H, j, t)
            dot = dot + partial_dot(h, _tile(scratch.sources, s, t))
            squared_norms = squared_norms + partial_dot(h, h)
            prefetch_even(H, _context(ends, group.ahead + p), t)
        store(partials, DOTS + p, 0, dot)
        store(partials, PAIR_NORMS + p, 0, squared_norms)


@inline
def _pair_coefficients(start: int, objective: Objective, rate: float, scratch: GroupScratch) -> None:
    """Compute rate × `along` and rate × `shrink` for LANES positive pairs from `start` on."""
    dots = lane_sums(scratch.partials, DOTS + start)
    squared_norms = lane_sums(scratch.partials, PAIR_NORMS + start)
    along, shrink = attraction(objective, dots, at_least(squared_norms - 2 * dots, 0.0))
    store(scratch.coefficient_lanes, (DOTS + start) // LANES, 0, rate * along)
    store(scratch.coefficient_lanes, (PAIR_NORMS + start) // LANES, 0, rate * shrink)


@inline
def _move_streak(
    X: TiledRows, H: TiledRows, ends: np.ndarray, group: _PairGroup, s: int, next_source: int, scratch: GroupScratch
) -> None:
    """Take the steps of a streak's contexts (line 3 of Algorithm 1) and of its source (lines 2, 6 and 9)."""
    i = _source(ends, group, s, scratch)
    start, stop = _streak_start(group, s, scratch), _streak_start(group, s + 1, scratch)
    for t in range(tile_count(X)):
        prefetch(X, next_source, t)
        x = by_register(scratch.sources, s, t)
        step = zero_tile(X)
        total_shrink = np.float32(0)
        for k in range(row_count(scratch.negatives)):
            step = step + scratch.coefficients[_negative_slot(s, k, scratch)] * _tile(scratch.negatives, k, t)
        for p in range(start, stop):
            prefetch_odd(H, _context(ends, group.ahead + p), t)
            along = scratch.coefficients[index(DOTS + p)]
            shrink = scratch.coefficients[index(PAIR_NORMS + p)]
            context = one_tile(H, _context(ends, group.first + p), t)
            step = step + along * load(context, 0, 0)
            total_shrink += shrink
            add(by_register(context, 0, 0), 0, np.float32(1) - shrink, along, x, 0)
        # Read the row again: with one table, the source may have just moved as a context.
        source = one_tile(X, i, t)
        store(source, 0, 0, load(source, 0, 0) + (step - total_shrink * _tile(scratch.sources, s, t)))
