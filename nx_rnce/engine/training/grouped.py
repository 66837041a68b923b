"""Algorithm 1 for groups of pairs that share their negatives.

Scores are weighed LANES at a time, and a group's negatives are fetched and written once. Consecutive
pairs with one source form a streak, whose scores against the negatives are the same, so they are
computed once and counted once for each pair.

Each pass keeps one tile in registers and takes its other operands straight from memory. A distance
comes from the dot product and the two lengths. Rows to come are fetched a few lines at a time.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index  # numba checks a signed index for wrapping around

from nx_rnce._core.linalg.rows import add, fetch
from nx_rnce._core.linalg.simd import (
    LANES,
    Rows,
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
from nx_rnce.engine.training.objectives import Objective, attraction, is_kernel, repulsion
from nx_rnce.engine.training.scratch import DOTS, LENGTHS, NEGATIVES, PAGE, SQUARES, Scratch


class _Group(NamedTuple):
    first: int  # of its pairs
    size: int
    first_negative: int
    streaks: int
    page: int  # where it begins in the arrays of streaks
    ahead: int  # the context of pair `ahead + p` is fetched while its own pair `p` trains


@compiled
def train_groups(
    X: Rows,
    H: Rows,
    pairs: np.ndarray,
    noise: np.ndarray,
    group_size: int,
    objective: Objective,
    rate: float,
    scratch: Scratch,
) -> None:
    """Train on `pairs` in consecutive groups, group `g` against the negatives `noise[g]`."""
    ends, drawn = pairs.reshape(-1), noise.reshape(-1)
    coming = _find_group(ends, np.int64(0), group_size, scratch)
    for g in range(len(noise)):
        group, coming = coming, _find_group(ends, min(g + 1, len(noise) - 1), group_size, scratch)
        _score_negatives(X, H, ends, drawn, group, scratch)
        if is_kernel(objective):
            _dots_to_distances(group, scratch)
        _weigh_negatives(group, objective, rate, scratch)
        if is_kernel(objective):
            _shrink(X, H, ends, drawn, group, scratch)
        _move_negatives(H, drawn, group, coming, scratch)
        for r in range(group.streaks, coming.streaks):
            fetch(X, _source(ends, coming, r, scratch))
        # So few pairs at a time that their rows stay in the nearest cache until they move.
        for start in range(0, group.size, LANES):
            stop = min(start + LANES, group.size)
            _score_pairs(H, ends, group, start, stop, scratch)
            _weigh_pairs(start, objective, rate, scratch)
            for r in range(_streak_of(group, start, scratch), _streak_of(group, stop, scratch)):
                _move_streak(X, H, ends, group, r, _source(ends, coming, min(r, coming.streaks - 1), scratch), scratch)


@inline
def _find_group(ends: np.ndarray, g: int, group_size: int, scratch: Scratch) -> _Group:
    first, page, streaks, before = g * group_size, g % 2 * PAGE, 0, np.int64(-1)
    size = min(group_size, len(ends) // 2 - first)
    for p in range(size):
        source = np.int64(ends[index(2 * (first + p))])
        scratch.streak_starts[index(page + streaks)] = p
        streaks += source != before
        scratch.streak_of[index(page + p)], before = streaks - 1, source
    scratch.streak_starts[index(page + streaks)], scratch.streak_of[index(page + size)] = size, streaks
    ahead = min(first + min(size, LANES), len(ends) // 2 - size)
    return _Group(first, size, g * row_count(scratch.negatives), streaks, page, ahead)


@inline
def _start(group: _Group, r: int, scratch: Scratch) -> np.int64:
    return np.int64(scratch.streak_starts[index(group.page + r)])


@inline
def _streak_of(group: _Group, p: int, scratch: Scratch) -> np.int64:
    return np.int64(scratch.streak_of[index(group.page + p)])


@inline
def _source(ends: np.ndarray, group: _Group, r: int, scratch: Scratch) -> int:
    return ends[index(2 * (group.first + _start(group, r, scratch)))]


@inline
def _context(ends: np.ndarray, p: int) -> int:
    return ends[index(2 * p + 1)]


@inline
def _slot(r: int, k: int, scratch: Scratch) -> index:
    """Of streak `r` against negative `k`."""
    return index(NEGATIVES + r * row_count(scratch.negatives) + k)


@inline
def _tile(table: Rows, row: int, t: int) -> Vector:
    return load(one_tile(table, row, t), 0, 0)


@inline
def _add_up(partials: Rows, slot: int, t: int, part: Vector) -> None:
    """Add tile `t`'s part to a slot."""
    store(partials, slot, 0, part + load(partials, slot, 0) if t else part)


@inline
def _score_negatives(X: Rows, H: Rows, ends: np.ndarray, drawn: np.ndarray, group: _Group, scratch: Scratch) -> None:
    negatives, partials = scratch.negatives, scratch.partials
    for k in range(row_count(negatives)):
        j = drawn[index(group.first_negative + k)]
        for t in range(tile_count(H)):
            store(negatives, k, t, _tile(H, j, t))
    for r in range(group.streaks):
        i = _source(ends, group, r, scratch)
        for t in range(tile_count(X)):
            x = _tile(X, i, t)
            store(one_tile(scratch.sources, r, t), 0, 0, x)
            _add_up(partials, LENGTHS + r, t, partial_dot(x, x))
            for k in range(row_count(negatives)):
                _add_up(partials, _slot(r, k, scratch), t, partial_dot(x, load(negatives, k, t)))


@inline
def _dots_to_distances(group: _Group, scratch: Scratch) -> None:
    negatives, partials = scratch.negatives, scratch.partials
    for k in range(row_count(negatives)):
        length = zero_tile(partials)
        for t in range(tile_count(negatives)):
            length = length + partial_dot(load(negatives, k, t), load(negatives, k, t))
        for r in range(group.streaks):
            slot = _slot(r, k, scratch)
            store(partials, slot, 0, length + load(partials, LENGTHS + r, 0) - 2 * load(partials, slot, 0))


@inline
def _weigh_negatives(group: _Group, objective: Objective, rate: float, scratch: Scratch) -> None:
    negatives = row_count(scratch.negatives)
    for slot in range(NEGATIVES, NEGATIVES + group.streaks * negatives, LANES):
        store(scratch.weight_lanes, slot // LANES, 0, rate * repulsion(objective, lane_sums(scratch.partials, slot)))
    for r in range(group.streaks):
        pairs = np.float32(_start(group, r + 1, scratch) - _start(group, r, scratch))
        for k in range(negatives):
            scratch.weights[_slot(r, k, scratch)] *= pairs


@inline
def _shrink(X: Rows, H: Rows, ends: np.ndarray, drawn: np.ndarray, group: _Group, scratch: Scratch) -> None:
    """Under a kernel loss, negative pairs shrink their rows too."""
    for r in range(group.streaks):
        total = np.float32(0)
        for k in range(row_count(scratch.negatives)):
            total += scratch.weights[_slot(r, k, scratch)]
        add(X, _source(ends, group, r, scratch), 1.0, -total, scratch.sources, r)
    for k in range(row_count(scratch.negatives)):
        total = np.float32(0)
        for r in range(group.streaks):
            total += scratch.weights[_slot(r, k, scratch)]
        add(H, drawn[index(group.first_negative + k)], 1.0, -total, scratch.negatives, k)


@inline
def _move_negatives(H: Rows, drawn: np.ndarray, group: _Group, coming: _Group, scratch: Scratch) -> None:
    for k in range(row_count(scratch.negatives)):
        j, next_negative = drawn[index(group.first_negative + k)], drawn[index(coming.first_negative + k)]
        for t in range(tile_count(H)):
            prefetch(H, next_negative, t)
            negative = one_tile(H, j, t)
            h = load(negative, 0, 0)
            for r in range(group.streaks):
                h = h + scratch.weights[_slot(r, k, scratch)] * _tile(scratch.sources, r, t)
            store(negative, 0, 0, h)


@inline
def _score_pairs(H: Rows, ends: np.ndarray, group: _Group, start: int, stop: int, scratch: Scratch) -> None:
    partials = scratch.partials
    for p in range(start, stop):
        r, j = _streak_of(group, p, scratch), _context(ends, group.first + p)
        dot, lengths = zero_tile(partials), load(partials, LENGTHS + r, 0)
        for t in range(tile_count(H)):
            h = _tile(H, j, t)
            dot, lengths = dot + partial_dot(h, _tile(scratch.sources, r, t)), lengths + partial_dot(h, h)
            prefetch_even(H, _context(ends, group.ahead + p), t)
        store(partials, DOTS + p, 0, dot)
        store(partials, SQUARES + p, 0, lengths)


@inline
def _weigh_pairs(start: int, objective: Objective, rate: float, scratch: Scratch) -> None:
    dots, lengths = lane_sums(scratch.partials, DOTS + start), lane_sums(scratch.partials, SQUARES + start)
    along, shrink = attraction(objective, dots, at_least(lengths - 2 * dots, 0.0))
    store(scratch.weight_lanes, (DOTS + start) // LANES, 0, rate * along)
    store(scratch.weight_lanes, (SQUARES + start) // LANES, 0, rate * shrink)


@inline
def _move_streak(X: Rows, H: Rows, ends: np.ndarray, group: _Group, r: int, next_source: int, scratch: Scratch) -> None:
    i, start, stop = _source(ends, group, r, scratch), _start(group, r, scratch), _start(group, r + 1, scratch)
    for t in range(tile_count(X)):
        prefetch(X, next_source, t)
        step, shrunk, x = zero_tile(X), np.float32(0), by_register(scratch.sources, r, t)
        for k in range(row_count(scratch.negatives)):
            step = step + scratch.weights[_slot(r, k, scratch)] * _tile(scratch.negatives, k, t)
        for p in range(start, stop):
            prefetch_odd(H, _context(ends, group.ahead + p), t)
            along, shrink = scratch.weights[index(DOTS + p)], scratch.weights[index(SQUARES + p)]
            context = one_tile(H, _context(ends, group.first + p), t)
            step, shrunk = step + along * load(context, 0, 0), shrunk + shrink
            add(by_register(context, 0, 0), 0, np.float32(1) - shrink, along, x, 0)
        # Added to the row as it is now: with one table, it may have been one of its own contexts.
        source = one_tile(X, i, t)
        store(source, 0, 0, load(source, 0, 0) + (step - shrunk * _tile(scratch.sources, r, t)))
