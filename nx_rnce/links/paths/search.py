"""Candidates by paths: the few nodes that a source's paths of two steps, and of three, lead to most strongly."""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.links.paths.steps import Network, TypedSteps, WeightedSteps
from nx_rnce.links.paths.walking import PerThread, accumulate, steps_from, take_best

# The third step is taken along about this many edges, from the nodes that two steps reach most strongly.
_THIRD_STEP_BUDGET = 6000
# A rough count will do here, so a hub keeps fewer of its edges than in the path counts.
_MAX_DEGREE = 192
# A positive float32, shifted right so far, keeps its exponent and one more bit: one of 512 bins of half an octave.
_BIN_SHIFT, _BIN_COUNT = 22, 512


class _SearchBuffers(NamedTuple):
    """One thread's working memory. The sums by node are zero between two sources."""

    two_steps: np.ndarray  # by node: resource allocation, in which the second node divides by its strength
    onward: np.ndarray  # by node: the same paths, divided by the root of that strength, to be continued
    three_steps: np.ndarray  # by node
    reached_by_two: np.ndarray
    reached_by_three: np.ndarray
    passed_on: np.ndarray  # for each of `reached_by_two`: the weight that its third steps start with
    histogram: np.ndarray  # the number of those steps, by the bin of that weight

    @classmethod
    def zeros(cls, node_count: int) -> "_SearchBuffers":
        two_steps, onward, three_steps, passed_on = np.zeros((4, node_count), np.float32)
        by_two, by_three = np.zeros((2, node_count + 1), np.uint32)
        return cls(two_steps, onward, three_steps, by_two, by_three, passed_on, np.zeros(_BIN_COUNT, np.int64))


class PathSearch:
    """Finds the nodes that many short paths lead to."""

    def __init__(self, steps: WeightedSteps, strengths: np.ndarray, three_steps: bool = True) -> None:
        """A path is damped by the `strengths` of the nodes between its ends."""
        self._steps = steps
        self._budget = _THIRD_STEP_BUDGET if three_steps else 0
        self._damping = np.maximum(strengths, 0.5).astype(np.float32) ** np.float32(-0.5)
        self._memory = PerThread(partial(_SearchBuffers.zeros, len(strengths)))

    @classmethod
    def of(cls, network: Network) -> "PathSearch":
        steps = TypedSteps.from_matrices([network.capped(matrix, _MAX_DEGREE) for matrix in network.matrices])
        return cls(steps.without_kinds(), network.strengths.sum(axis=1))

    def best(
        self, first: WeightedSteps, known: sp.csr_array, sources: np.ndarray, sizes: np.ndarray, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each source, up to its size of nodes by two steps, and as many by three. None is `known` to it.

        `sources` are rows of `first` and of `known`. Returns positions in `sources`, and nodes.
        """
        bounds = np.concatenate([[0], np.cumsum(np.repeat(sizes, 2))])
        found, scores = np.zeros(bounds[-1], np.int32), np.zeros(bounds[-1], np.float32)
        walk = first, self._steps, self._damping, self._budget, self._memory.buffers
        _search(*walk, sources.astype(np.int64), known.indptr, known.indices, allowed, bounds, found, scores)
        positions = np.repeat(np.arange(len(sources)), 2 * sizes)
        return positions[scores > 0], found[scores > 0]


@compiled
def _search(
    first: WeightedSteps,
    steps: WeightedSteps,
    damping: np.ndarray,
    budget: int,
    buffers: _SearchBuffers,
    sources: np.ndarray,
    known_indptr: np.ndarray,
    known_nodes: np.ndarray,
    allowed: np.ndarray,
    bounds: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Each source fills two lists in `found` and `scores`, which lie between consecutive `bounds`."""
    for position, source in enumerate(sources):
        by_two = buffers.reached_by_two[: _take_two_steps(first, steps, damping, source, buffers)]
        by_three = buffers.reached_by_three[: _take_third_step(steps, damping, by_two, budget, buffers)]
        for node in known_nodes[known_indptr[source] : known_indptr[source + 1]]:
            buffers.two_steps[node] = buffers.three_steps[node] = 0
        start, middle, stop = bounds[2 * position : 2 * position + 3]
        take_best(buffers.two_steps, by_two, allowed, found[start:middle], scores[start:middle])
        take_best(buffers.three_steps, by_three, allowed, found[middle:stop], scores[middle:stop])


@inline
def _take_two_steps(
    first: WeightedSteps, steps: WeightedSteps, damping: np.ndarray, source: int, buffers: _SearchBuffers
) -> int:
    """Fill `two_steps` and `onward`, and return the number of nodes reached."""
    count = 0
    for step in steps_from(first, source):
        second = first.nodes[step]
        damped_once = first.weights[step] * damping[second]
        damped_twice = damped_once * damping[second]
        for onward in steps_from(steps, second):
            node, weight = steps.nodes[onward], steps.weights[onward]
            count = accumulate(buffers.two_steps, buffers.reached_by_two, count, node, damped_twice * weight)
            buffers.onward[node] += damped_once * weight
    return count


@inline
def _take_third_step(
    steps: WeightedSteps, damping: np.ndarray, nodes: np.ndarray, budget: int, buffers: _SearchBuffers
) -> int:
    """Go on from the strongest `nodes`, along about `budget` edges. Return the number of nodes reached.

    A histogram finds the strongest, which is faster than sorting them.
    """
    passed_on, histogram = buffers.passed_on, buffers.histogram
    bits = passed_on.view(np.uint32)
    for bin_number in range(_BIN_COUNT):
        histogram[bin_number] = 0
    for i, node in enumerate(nodes):
        passed_on[i] = buffers.onward[node] * damping[node]
        buffers.onward[node] = 0
        histogram[bits[i] >> _BIN_SHIFT] += steps.indptr[node + 1] - steps.indptr[node]

    # The bins above `last_bin` fit into the budget whole. The nodes in `last_bin` share what is left of it.
    last_bin = _BIN_COUNT - 1
    while last_bin > 0 and histogram[last_bin] <= budget:
        budget -= histogram[last_bin]
        last_bin -= 1

    count = 0
    for i, node in enumerate(nodes):
        bin_number = bits[i] >> _BIN_SHIFT
        if bin_number < last_bin or (bin_number == last_bin and budget <= 0):
            continue
        if bin_number == last_bin:
            budget -= steps.indptr[node + 1] - steps.indptr[node]
        for step in steps_from(steps, node):
            weight = passed_on[i] * steps.weights[step]
            count = accumulate(buffers.three_steps, buffers.reached_by_three, count, steps.nodes[step], weight)
    return count
