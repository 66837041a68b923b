"""A thread's working memory for the grouped kernel."""

import threading
from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.padded import aligned_zeros, register_rows, scratch_rows
from nx_rnce._core.linalg.simd import LANES, Rows
from nx_rnce._core.options.declarations import LARGEST_GROUP
from nx_rnce._core.runtime.numba_internals import remember_type

# Where each kind of slot begins.
DOTS = 0  # by pair: x·h, then `along`
SQUARES = LARGEST_GROUP  # by pair: x·x + h·h, then `shrink`
LENGTHS = 2 * LARGEST_GROUP  # by streak: x·x
NEGATIVES = 3 * LARGEST_GROUP  # by streak and negative: the score, then `along`
# The arrays of streaks have two pages of this size: for the group in training, and for the next.
PAGE = LARGEST_GROUP + 1


class Scratch(NamedTuple):
    """A slot holds first a score, in `partials`, and then what weighing makes of it, in `weights`."""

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
        slots = NEGATIVES + LARGEST_GROUP * negatives
        starts, streak_of = np.zeros((2, 2 * PAGE), np.uint32)
        rows = scratch_rows(like, LARGEST_GROUP), scratch_rows(like, negatives), register_rows(slots)
        weights = aligned_zeros(slots // LANES, LANES)
        _own.scratch = _TypedScratch(starts, streak_of, *rows, weights.ravel(), Rows(weights))
        _own.shape = shape
        remember_type(_own.scratch)
    return _own.scratch
