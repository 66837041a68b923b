"""Sums over walks whose steps each have several weights, such as one for each half-life. A weight is called a lane.

`counts` derives its lanes from one weight a step. Here every step stores them all, which takes more memory.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.links.paths.steps import WeightedSteps
from nx_rnce.links.paths.walking import PerThread, end_of_source, steps_from

_LANE_COUNT = 8


def lane_steps(source_count: int, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> WeightedSteps:
    """Steps for a `LaneWalker`, from pairs that are sorted by source and have a row of up to 8 weights each."""
    lanes = np.zeros((len(sources), _LANE_COUNT), np.float32)
    lanes[:, : weights.shape[1]] = weights
    return WeightedSteps(np.searchsorted(sources, np.arange(source_count + 1)), targets.astype(np.uint32), lanes)


class WalkSums(NamedTuple):
    """For each pair and lane: the sum, over the walks of these steps, of the product of their weights."""

    first_middle: np.ndarray
    first_last: np.ndarray
    first_middle_last: np.ndarray


class _LaneBuffers(NamedTuple):
    """One thread's working memory: by node, the sums of the walks from one source. All are zero between two sources."""

    one_step: np.ndarray
    two_steps: np.ndarray
    is_reached: np.ndarray  # by two steps
    reached: np.ndarray

    @classmethod
    def zeros(cls, node_count: int) -> "_LaneBuffers":
        one_step, two_steps = np.zeros((2, node_count, _LANE_COUNT), np.float32)
        return cls(one_step, two_steps, np.zeros(node_count, bool), np.zeros(node_count, np.uint32))


class LaneWalker:
    """Walks along a source's `first` steps, then the `middle` steps, and then against the target's `last` steps."""

    def __init__(self, middle: WeightedSteps, last: WeightedSteps | None = None) -> None:
        node_count = len(middle.indptr) - 1
        self._middle = middle
        self._last = last or lane_steps(node_count, np.empty(0), np.empty(0), np.empty((0, 1)))
        self._memory = PerThread(partial(_LaneBuffers.zeros, node_count))

    def sums(self, first: WeightedSteps, sources: np.ndarray, targets: np.ndarray) -> WalkSums:
        """`sources` are rows of `first`. It is fastest if the pairs of one source are adjacent."""
        sums = WalkSums(*np.zeros((3, len(sources), _LANE_COUNT), np.float32))
        sources, targets = sources.astype(np.int64), targets.astype(np.int64)
        _sum_walks(first, self._middle, self._last, sources, targets, self._memory.buffers, sums)
        return sums

    def sums_by_first_step(self, nodes: np.ndarray, weights: np.ndarray, target: int) -> WalkSums:
        """The walks from one source to `target`, in a row for each of the source's steps, which lead to `nodes`."""
        rows = np.arange(len(nodes))
        return self.sums(lane_steps(len(nodes), rows, nodes, weights), rows, np.full(len(nodes), target))


@compiled
def _sum_walks(
    first: WeightedSteps,
    middle: WeightedSteps,
    last: WeightedSteps,
    sources: np.ndarray,
    targets: np.ndarray,
    buffers: _LaneBuffers,
    sums: WalkSums,
) -> None:
    one_step, two_steps, is_reached, reached = buffers
    start = 0
    while start < len(sources):
        stop = end_of_source(sources, start)
        reached_count = 0
        for step in steps_from(first, sources[start]):
            second = first.nodes[step]
            for lane in range(_LANE_COUNT):
                one_step[second, lane] += first.weights[step, lane]
            for onward in steps_from(middle, second):
                third = middle.nodes[onward]
                _add_product(two_steps, third, first.weights, step, middle.weights, onward)
                if not is_reached[third]:
                    is_reached[third] = True
                    reached[reached_count] = third
                    reached_count += 1

        for pair in range(np.uint64(start), np.uint64(stop)):
            for lane in range(_LANE_COUNT):
                sums.first_middle[pair, lane] = two_steps[targets[pair], lane]
            for step in steps_from(last, targets[pair]):
                _add_product(sums.first_last, pair, one_step, last.nodes[step], last.weights, step)
                _add_product(sums.first_middle_last, pair, two_steps, last.nodes[step], last.weights, step)

        for step in steps_from(first, sources[start]):
            one_step[first.nodes[step]] = 0
        for node in reached[:reached_count]:
            is_reached[node] = False
            two_steps[node] = 0
        start = stop


@inline
def _add_product(totals: np.ndarray, row: int, left: np.ndarray, i: int, right: np.ndarray, j: int) -> None:
    """totals[row] += left[i] * right[j]"""
    for lane in range(_LANE_COUNT):
        totals[row, lane] += left[i, lane] * right[j, lane]
