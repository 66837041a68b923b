"""A thread's working memory for `grouped.train_groups`."""

import threading
from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.padded import aligned_zeros, register_rows, scratch_rows
from nx_rnce._core.linalg.simd import LANES, TiledRows
from nx_rnce._core.options.declarations import LARGEST_GROUP
from nx_rnce._core.runtime.numba_internals import remember_type

# A slot holds one score, and later the coefficient that the objective makes of it. Each kind of slot begins here:
DOTS = 0  # by pair: x·h, then `along`
PAIR_NORMS = LARGEST_GROUP  # by pair: x·x + h·h, then `shrink`
SOURCE_NORMS = 2 * LARGEST_GROUP  # by streak: x·x
NEGATIVES = 3 * LARGEST_GROUP  # by streak and negative: the score, then `along`
# `streak_starts` and `streak_of` have two pages of this size: one for the group in training, and one for the next.
PAGE = LARGEST_GROUP + 1


class GroupScratch(NamedTuple):
    """Working memory for one group of pairs."""

    streak_starts: np.ndarray  # by streak: its first pair, counted within the group
    streak_of: np.ndarray  # by pair
    sources: TiledRows  # by streak: a copy from before the group's step
    negatives: TiledRows  # a copy from before the group's step
    partials: TiledRows  # by slot: the score, as a register whose lanes still have to be added
    coefficients: np.ndarray  # by slot
    coefficient_lanes: TiledRows  # the same memory, LANES slots at a time


class _TypedScratch(GroupScratch):
    """A subclass, since a plain named tuple cannot hold the attribute that `remember_type` sets."""


_per_thread = threading.local()


def thread_scratch(like: TiledRows, negatives: int) -> GroupScratch:
    """The calling thread's working memory, for tables that are tiled as `like` is."""
    shape = like.matrix.shape[1], like.lanes, negatives
    if getattr(_per_thread, "shape", None) != shape:
        _per_thread.scratch = _allocate(like, negatives)
        _per_thread.shape = shape
    return _per_thread.scratch


def _allocate(like: TiledRows, negatives: int) -> GroupScratch:
    slots = NEGATIVES + LARGEST_GROUP * negatives
    streak_starts, streak_of = np.zeros((2, 2 * PAGE), np.uint32)
    coefficients = aligned_zeros(slots // LANES, LANES)
    scratch = _TypedScratch(
        streak_starts,
        streak_of,
        sources=scratch_rows(like, LARGEST_GROUP),
        negatives=scratch_rows(like, negatives),
        partials=register_rows(slots),
        coefficients=coefficients.ravel(),
        coefficient_lanes=TiledRows(coefficients),
    )
    remember_type(scratch)
    return scratch
