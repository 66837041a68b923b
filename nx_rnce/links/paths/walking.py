"""What the walkers share: working memory for each thread, and the pieces of their inner loops."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from nx_rnce._core.linalg.top_k import replace_lowest
from nx_rnce._core.runtime.jit import inline
from nx_rnce.links.paths.steps import TypedSteps, WeightedSteps

Buffers = TypeVar("Buffers")


class PerThread(threading.local, Generic[Buffers]):
    """Working memory that each thread allocates on first use, and then reuses."""

    def __init__(self, allocate: Callable[[], Buffers]) -> None:
        self._allocate = allocate

    @cached_property
    def buffers(self) -> Buffers:
        return self._allocate()


@inline
def steps_from(steps: WeightedSteps | TypedSteps, node: int) -> range:
    """The positions of a node's steps. They are unsigned, so that numba does not test for a negative index."""
    return range(np.uint64(steps.indptr[node]), np.uint64(steps.indptr[node + 1]))


@inline
def kind_range(steps: TypedSteps, node: int, kind: int) -> tuple[int, int]:
    """Where a node's steps of one kind start and stop."""
    start = lower_bound(steps.kinds, steps.indptr[node], steps.indptr[node + 1], kind)
    return start, lower_bound(steps.kinds, start, steps.indptr[node + 1], kind + 1)


@inline
def lower_bound(sorted_values: np.ndarray, low: int, high: int, value: int) -> int:
    """Binary search: the first position in `low:high` that holds `value` or more, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if sorted_values[np.uint64(middle)] < value:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def end_of_source(sources: np.ndarray, start: int) -> int:
    """The end of the run of pairs that have the source of the pair at `start`."""
    stop = start + 1
    while stop < len(sources) and sources[stop] == sources[start]:
        stop += 1
    return stop


@inline
def accumulate(totals: np.ndarray, reached: np.ndarray, count: int, node: int, value: float) -> int:
    """Add a positive value to a node's total. `reached[:count]` lists the nodes with a total; return the new count.

    To avoid a branch, the node is always written after the list. So `reached` needs one spare place.
    """
    reached[np.uint64(count)] = node
    is_new = totals[node] == 0
    totals[node] += value
    return count + is_new


@inline
def take_best(
    totals: np.ndarray, reached: np.ndarray, allowed: np.ndarray, found: np.ndarray, scores: np.ndarray
) -> None:
    """Fill `found` and `scores` with the allowed nodes of highest total, and set all totals back to zero."""
    for node in reached:
        if totals[node] > scores[0] and allowed[node]:
            replace_lowest(found, scores, 0, len(found), node, totals[node])
        totals[node] = 0
