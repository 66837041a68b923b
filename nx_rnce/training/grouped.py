"""Algorithm 1 for groups of pairs that share their negatives.

A group is scored, then weighed in one vector pass, then moved. Its negatives are fetched and written
once. Consecutive pairs with one source form a streak, whose scores against the negatives are the same,
so they are computed once and counted once for each pair.
"""

import threading
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index  # numba checks a signed index for wrapping around

from nx_rnce.linalg.padded import aligned_zeros, partial_sums, scratch_rows
from nx_rnce.linalg.rows import row_sums
from nx_rnce.linalg.simd import LANES, Rows, load, partial_dot, prefetch, row_count, store, tile_count
from nx_rnce.options.declarations import LARGEST_GROUP
from nx_rnce.runtime.jit import compiled, inline
from nx_rnce.runtime.numba_internals import remember_type
from nx_rnce.training.objectives import Objective, attraction, is_kernel, repulsion, uses_distance

_DOTS, _SQUARES, _NEGATIVES = 0, LARGEST_GROUP, 2 * LARGEST_GROUP


class Scratch(NamedTuple):
    """One thread's working memory. Its slots are a group's dot products, distances, then negative scores."""

    streak_starts: np.ndarray
    streak_sources: np.ndarray
    moved: Rows
    shared: Rows  # the negatives' rows as the group found them
    partials: Rows  # (slot, tile): sums that still have to be added across their lanes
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
        weights, starts = aligned_zeros(slots // LANES, LANES), np.zeros(LARGEST_GROUP + 1, np.int64)
        rows = scratch_rows(like, negatives), partial_sums(like, slots)
        sources = np.zeros(LARGEST_GROUP, np.uint32)
        _own.scratch = _TypedScratch(starts, sources, scratch_rows(like, 1), *rows, weights.ravel(), Rows(weights))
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
    ends, shrinks = pairs.reshape(-1), is_kernel(objective)
    for g in range(len(noise)):
        first = g * group_size
        stop = min(first + group_size, len(pairs))
        streaks = _find_streaks(ends, first, stop, scratch.streak_starts)
        for t in range(tile_count(X)):
            _score(X, H, t, ends, streaks, noise, g, objective, scratch)
        _weigh(ends, streaks, objective, rate, scratch)
        for t in range(tile_count(X)):
            _move_negatives(X, H, t, streaks, noise, g, shrinks, scratch)
            _move_pairs(X, H, t, ends, streaks, shrinks, scratch)


@inline
def _source(ends: np.ndarray, p: int) -> int:
    return ends[index(2 * p)]


@inline
def _context(ends: np.ndarray, p: int) -> int:
    return ends[index(2 * p + 1)]


@inline
def _find_streaks(ends: np.ndarray, first: int, stop: int, starts: np.ndarray) -> int:
    starts[0], streaks = first, 1
    for p in range(first + 1, stop):
        starts[index(streaks)] = p
        streaks += _source(ends, p) != _source(ends, p - 1)
    starts[index(streaks)] = stop
    return streaks


@inline
def _score(
    X: Rows,
    H: Rows,
    t: int,
    ends: np.ndarray,
    streaks: int,
    noise: np.ndarray,
    g: int,
    objective: Objective,
    scratch: Scratch,
) -> None:
    starts, shared, partials = scratch.streak_starts, scratch.shared, scratch.partials
    negatives, first, last = row_count(shared), starts[0], len(ends) // 2 - 1
    size = starts[index(streaks)] - first
    for k in range(negatives):
        store(shared, k, t, load(H, noise[index(g), k], t))
    for r in range(streaks):
        start = starts[r]
        x = load(X, _source(ends, start), t)
        for p in range(start, starts[r + 1]):
            prefetch(H, _context(ends, min(p + size, last)), t)
            h = load(H, _context(ends, p), t)
            store(partials, _DOTS + p - first, t, partial_dot(x, h))
            if uses_distance(objective):
                gap = x - h
                store(partials, _SQUARES + p - first, t, partial_dot(gap, gap))
        if is_kernel(objective):
            for k in range(negatives):
                gap = x - load(shared, k, t)
                store(partials, _NEGATIVES + r * negatives + k, t, partial_dot(gap, gap))
        else:
            for k in range(negatives):
                store(partials, _NEGATIVES + r * negatives + k, t, partial_dot(x, load(shared, k, t)))


@inline
def _weigh(ends: np.ndarray, streaks: int, objective: Objective, rate: float, scratch: Scratch) -> None:
    partials, out, starts = scratch.partials, scratch.weight_lanes, scratch.streak_starts
    negatives = row_count(scratch.shared)
    for slot in range(0, starts[index(streaks)] - starts[0], LANES):
        along, shrink = attraction(objective, row_sums(partials, slot), row_sums(partials, _SQUARES + slot))
        store(out, slot // LANES, 0, rate * along)
        store(out, (_SQUARES + slot) // LANES, 0, rate * shrink)
    for slot in range(_NEGATIVES, _NEGATIVES + streaks * negatives, LANES):
        store(out, slot // LANES, 0, rate * repulsion(objective, row_sums(partials, slot)))
    for r in range(streaks):
        scratch.streak_sources[r], size = _source(ends, starts[r]), np.float32(starts[r + 1] - starts[r])
        for k in range(negatives):
            scratch.weights[index(_NEGATIVES + r * negatives + k)] *= size


@inline
def _move_negatives(
    X: Rows, H: Rows, t: int, streaks: int, noise: np.ndarray, g: int, shrinks: bool, scratch: Scratch
) -> None:
    weights, negatives = scratch.weights, row_count(scratch.shared)
    for k in range(negatives):
        prefetch(H, noise[index(min(g + 1, len(noise) - 1)), k], t)
        j = noise[index(g), k]
        h, pushed = load(H, j, t), np.float32(0)
        for r in range(streaks):
            along = weights[index(_NEGATIVES + r * negatives + k)]
            h = h + along * load(X, scratch.streak_sources[r], t)
            pushed += along
        if shrinks:
            h = h - pushed * load(scratch.shared, k, t)
        store(H, j, t, h)


@inline
def _move_pairs(X: Rows, H: Rows, t: int, ends: np.ndarray, streaks: int, shrinks: bool, scratch: Scratch) -> None:
    starts, weights, negatives = scratch.streak_starts, scratch.weights, row_count(scratch.shared)
    first, last = starts[0], len(ends) // 2 - 1
    size = starts[index(streaks)] - first
    for r in range(streaks):
        start, stop, i = starts[r], starts[r + 1], scratch.streak_sources[r]
        prefetch(X, _source(ends, min(start + size, last)), t)
        moved, shrunk = load(X, i, t), np.float32(0)
        for p in range(start, stop):
            shrunk += weights[index(_SQUARES + p - first)]
        for k in range(negatives * shrinks):
            shrunk += weights[index(_NEGATIVES + r * negatives + k)]
        # One tile stays in registers at a time. Two would not fit on AVX2.
        moved = (np.float32(1) - shrunk) * moved
        for k in range(negatives):
            moved = moved + weights[index(_NEGATIVES + r * negatives + k)] * load(scratch.shared, k, t)
        for p in range(start, stop):
            moved = moved + weights[index(p - first)] * load(H, _context(ends, p), t)
        store(scratch.moved, 0, t, moved)
        x = load(X, i, t)
        for p in range(start, stop):
            j, along, shrink = _context(ends, p), weights[index(p - first)], weights[index(_SQUARES + p - first)]
            store(H, j, t, (np.float32(1) - shrink) * load(H, j, t) + along * x)
        store(X, i, t, load(scratch.moved, 0, t))
