"""Algorithm 1 for groups of pairs that share their negatives.

A group is scored, then weighed in one vector pass, then moved. Its negatives are fetched and written
once. Consecutive pairs with one source form a streak, whose scores against the negatives are the same,
so they are computed once and counted once for each pair.

The number of instructions decides the speed. So each pass keeps one tile in registers and takes its
other operands straight from memory, and a distance comes from the dot product and the two lengths.
"""

import threading
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index  # numba checks a signed index for wrapping around

from nx_rnce.linalg.padded import aligned_zeros, register_rows, scratch_rows
from nx_rnce.linalg.rows import add
from nx_rnce.linalg.simd import (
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
from nx_rnce.options.declarations import LARGEST_GROUP
from nx_rnce.runtime.jit import compiled, inline
from nx_rnce.runtime.numba_internals import remember_type
from nx_rnce.training.objectives import Objective, attraction, is_kernel, repulsion

# Where each kind of slot begins.
_DOTS = 0  # by pair: x·h, then `along`
_SQUARES = LARGEST_GROUP  # by pair: x·x + h·h, then `shrink`
_LENGTHS = 2 * LARGEST_GROUP  # by streak: x·x
_NEGATIVES = 3 * LARGEST_GROUP  # by streak and negative: the score, then `along`


class Scratch(NamedTuple):
    """One thread's working memory.

    A slot holds first a score, in `partials`, and then what weighing makes of it, in `weights`.
    """

    streak_starts: np.ndarray  # counted from the group's first pair
    streak_of: np.ndarray  # by pair
    sources: Rows  # by streak, as the group found them
    negatives: Rows  # as the group found them
    partials: Rows  # by slot: sums that still have to be added across their lanes
    weights: np.ndarray  # by slot
    weight_lanes: Rows  # the same memory, LANES slots at a time


class _TypedScratch(Scratch):
    """A subclass, since a plain named tuple cannot hold the attribute that `remember_type` sets."""


_own = threading.local()


def thread_scratch(like: Rows, negatives: int) -> Scratch:
    """The calling thread's working memory for tables tiled as `like` is."""
    shape = like.matrix.shape[1], like.lanes, negatives
    if getattr(_own, "shape", None) != shape:
        slots = _NEGATIVES + LARGEST_GROUP * negatives
        weights = aligned_zeros(slots // LANES, LANES)
        streaks = np.zeros(LARGEST_GROUP + 1, np.uint32), np.zeros(LARGEST_GROUP, np.uint32)
        rows = scratch_rows(like, LARGEST_GROUP), scratch_rows(like, negatives), register_rows(slots)
        _own.scratch = _TypedScratch(*streaks, *rows, weights.ravel(), Rows(weights))
        _own.shape = shape
        remember_type(_own.scratch)
    return _own.scratch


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
    ends, drawn, negatives = pairs.reshape(-1), noise.reshape(-1), row_count(scratch.negatives)
    for g in range(len(noise)):
        first = g * group_size
        size = min(group_size, len(pairs) - first)
        ahead = min(first + size, len(pairs) - size)
        streaks = _find_streaks(ends, first, size, scratch)
        _score_negatives(X, H, ends, first, streaks, drawn, g * negatives, scratch)
        if is_kernel(objective):
            _dots_to_distances(streaks, scratch)
        _score_pairs(H, ends, first, size, ahead, scratch)
        _weigh(size, streaks, objective, np.float32(rate), scratch)
        if is_kernel(objective):
            _shrink(X, H, ends, first, streaks, drawn, g * negatives, scratch)
        _move_negatives(H, drawn, g * negatives, streaks, scratch)
        _move_pairs(X, H, ends, first, streaks, ahead, scratch)


@inline
def _source(ends: np.ndarray, p: int) -> int:
    return ends[index(2 * p)]


@inline
def _context(ends: np.ndarray, p: int) -> int:
    return ends[index(2 * p + 1)]


@inline
def _tile(table: Rows, row: int, t: int) -> Vector:
    return load(one_tile(table, row, t), 0, 0)


@inline
def _find_streaks(ends: np.ndarray, first: int, size: int, scratch: Scratch) -> int:
    starts, streaks, before = scratch.streak_starts, 0, -1
    for p in range(size):
        source = np.int64(_source(ends, first + p))
        starts[index(streaks)] = p
        streaks += source != before
        scratch.streak_of[p], before = streaks - 1, source
    starts[index(streaks)] = size
    return streaks


@inline
def _add_up(partials: Rows, slot: int, t: int, part: Vector) -> None:
    """Add tile `t`'s part to a slot."""
    store(partials, slot, 0, part + load(partials, slot, 0) if t else part)


@inline
def _score_negatives(
    X: Rows, H: Rows, ends: np.ndarray, first: int, streaks: int, drawn: np.ndarray, own: int, scratch: Scratch
) -> None:
    negatives, partials = row_count(scratch.negatives), scratch.partials
    for k in range(negatives):
        j = drawn[index(own + k)]
        for t in range(tile_count(H)):
            store(scratch.negatives, k, t, _tile(H, j, t))
    for r in range(streaks):
        i = _source(ends, first + scratch.streak_starts[r])
        for t in range(tile_count(X)):
            x = _tile(X, i, t)
            store(one_tile(scratch.sources, r, t), 0, 0, x)
            _add_up(partials, _LENGTHS + r, t, partial_dot(x, x))
            for k in range(negatives):
                _add_up(partials, _NEGATIVES + r * negatives + k, t, partial_dot(x, load(scratch.negatives, k, t)))


@inline
def _dots_to_distances(streaks: int, scratch: Scratch) -> None:
    negatives, partials = row_count(scratch.negatives), scratch.partials
    for k in range(negatives):
        h = load(scratch.negatives, k, 0)
        length = partial_dot(h, h)
        for t in range(1, tile_count(scratch.negatives)):
            h = load(scratch.negatives, k, t)
            length = length + partial_dot(h, h)
        for r in range(streaks):
            slot = _NEGATIVES + r * negatives + k
            store(partials, slot, 0, length + load(partials, _LENGTHS + r, 0) - 2 * load(partials, slot, 0))


@inline
def _score_pairs(H: Rows, ends: np.ndarray, first: int, size: int, ahead: int, scratch: Scratch) -> None:
    partials = scratch.partials
    for p in range(size):
        r, j, coming = scratch.streak_of[p], _context(ends, first + p), _context(ends, ahead + p)
        h = _tile(H, j, 0)
        dot, lengths = partial_dot(h, _tile(scratch.sources, r, 0)), partial_dot(h, h)
        prefetch_even(H, coming, 0)
        for t in range(1, tile_count(H)):
            h = _tile(H, j, t)
            dot, lengths = dot + partial_dot(h, _tile(scratch.sources, r, t)), lengths + partial_dot(h, h)
            prefetch_even(H, coming, t)
        store(partials, _DOTS + p, 0, dot)
        store(partials, _SQUARES + p, 0, lengths + load(partials, _LENGTHS + r, 0))


@inline
def _weigh(size: int, streaks: int, objective: Objective, rate: float, scratch: Scratch) -> None:
    partials, out, starts = scratch.partials, scratch.weight_lanes, scratch.streak_starts
    negatives = row_count(scratch.negatives)
    for slot in range(_NEGATIVES, _NEGATIVES + streaks * negatives, LANES):
        store(out, slot // LANES, 0, rate * repulsion(objective, lane_sums(partials, slot)))
    for p in range(0, size, LANES):
        dots = lane_sums(partials, _DOTS + p)
        along, shrink = attraction(objective, dots, at_least(lane_sums(partials, _SQUARES + p) - 2 * dots, 0.0))
        store(out, (_DOTS + p) // LANES, 0, rate * along)
        store(out, (_SQUARES + p) // LANES, 0, rate * shrink)
    for r in range(streaks):
        pairs = np.float32(starts[r + 1] - starts[r])
        for k in range(negatives):
            scratch.weights[index(_NEGATIVES + r * negatives + k)] *= pairs


@inline
def _shrink(
    X: Rows, H: Rows, ends: np.ndarray, first: int, streaks: int, drawn: np.ndarray, own: int, scratch: Scratch
) -> None:
    """Under a kernel loss, negative pairs shrink their rows too."""
    weights, negatives = scratch.weights, row_count(scratch.negatives)
    for r in range(streaks):
        total = np.float32(0)
        for k in range(negatives):
            total += weights[index(_NEGATIVES + r * negatives + k)]
        add(X, _source(ends, first + scratch.streak_starts[r]), 1.0, -total, scratch.sources, r)
    for k in range(negatives):
        total = np.float32(0)
        for r in range(streaks):
            total += weights[index(_NEGATIVES + r * negatives + k)]
        add(H, drawn[index(own + k)], 1.0, -total, scratch.negatives, k)


@inline
def _move_negatives(H: Rows, drawn: np.ndarray, own: int, streaks: int, scratch: Scratch) -> None:
    weights, negatives = scratch.weights, row_count(scratch.negatives)
    for k in range(negatives):
        j, coming = drawn[index(own + k)], drawn[index(min(own + negatives + k, len(drawn) - 1))]
        for t in range(tile_count(H)):
            prefetch(H, coming, t)
            negative = one_tile(H, j, t)
            h = load(negative, 0, 0)
            for r in range(streaks):
                h = h + weights[index(_NEGATIVES + r * negatives + k)] * _tile(scratch.sources, r, t)
            store(negative, 0, 0, h)


@inline
def _move_pairs(X: Rows, H: Rows, ends: np.ndarray, first: int, streaks: int, ahead: int, scratch: Scratch) -> None:
    starts, weights, negatives = scratch.streak_starts, scratch.weights, row_count(scratch.negatives)
    for r in range(streaks):
        start, stop = np.int64(starts[r]), np.int64(starts[r + 1])
        i, coming = _source(ends, first + start), _source(ends, ahead + start)
        for t in range(tile_count(X)):
            prefetch(X, coming, t)
            step, shrunk, x = zero_tile(X), np.float32(0), by_register(scratch.sources, r, t)
            for k in range(negatives):
                step = step + weights[index(_NEGATIVES + r * negatives + k)] * _tile(scratch.negatives, k, t)
            for p in range(start, stop):
                prefetch_odd(H, _context(ends, ahead + p), t)
                along, shrink = weights[index(_DOTS + p)], weights[index(_SQUARES + p)]
                context = one_tile(H, _context(ends, first + p), t)
                step, shrunk = step + along * load(context, 0, 0), shrunk + shrink
                add(by_register(context, 0, 0), 0, np.float32(1) - shrink, along, x, 0)
            # Added to the row as it is now: with one table, it may have been one of its own contexts.
            source = one_tile(X, i, t)
            store(source, 0, 0, load(source, 0, 0) + (step - shrunk * _tile(scratch.sources, r, t)))
