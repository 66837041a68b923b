"""The few nodes that are worth scoring for a source: the best by two steps and by three, and the most popular."""

import threading

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.top_k import replace_lowest
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.links.paths.steps import Network, Steps

# The third step is taken along this many edges, from the nodes that have the most to pass on.
_THIRD_STEPS = 6000
# A rough count will do here, so a hub keeps fewer of its edges than for the evidence.
_WIDEST_NODE = 192
# A float32 shifted so far keeps its exponent and one more bit: a histogram's bin, half an octave wide.
_TO_BIN, _BINS = 22, 512
_TWO_STEPS, _PASSED_ON, _THREE_STEPS = range(3)


class PathSearch:
    """Finds the nodes that many short paths lead to."""

    def __init__(self, steps: Steps, strengths: np.ndarray, far: bool = True) -> None:
        """Unless it looks `far`, it takes two steps only."""
        self._steps, self._third_steps, self._own = steps, _THIRD_STEPS * far, threading.local()
        self._damping = np.maximum(strengths, 0.5).astype(np.float32) ** np.float32(-0.5)

    @classmethod
    def of(cls, network: Network) -> "PathSearch":
        steps = Steps.of([network.narrowed(matrix, _WIDEST_NODE) for matrix in network.matrices])
        return cls(steps, network.strengths.sum(axis=1))

    def best(
        self, first: Steps, known: sp.csr_array, sources: np.ndarray, sizes: np.ndarray, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Up to `sizes` nodes for each source by each count, as positions in `sources` and nodes."""
        own, nodes = self._own, len(allowed)
        if not hasattr(own, "room"):
            own.room = (
                np.zeros((3, nodes), np.float32),
                np.zeros((2, nodes + 1), np.uint32),
                np.zeros(nodes, np.float32),
            )
        bounds = np.concatenate([[0], np.cumsum(np.repeat(sizes, 2))])
        found, scores = np.zeros(bounds[-1], np.int32), np.zeros(bounds[-1], np.float32)
        graph = first, self._steps, self._third_steps, self._damping, known.indptr, known.indices
        _search(*graph, sources.astype(np.int64), allowed, bounds, *own.room, found, scores)
        return np.repeat(np.arange(len(sources)), 2 * sizes)[scores > 0], found[scores > 0]


def most_popular(
    order: np.ndarray, known: sp.csr_array, sources: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each source, the first `sizes` nodes of `order` that it has no edge to, as `PathSearch.best` gives them."""
    owners, found = np.empty((2, sizes.sum()), np.int64)
    count = _skip_known(order, known.indptr, known.indices, sources.astype(np.int64), sizes, owners, found)
    return owners[:count], found[:count]


@compiled
def _skip_known(
    order: np.ndarray,
    indptr: np.ndarray,
    known: np.ndarray,
    sources: np.ndarray,
    sizes: np.ndarray,
    owners: np.ndarray,
    found: np.ndarray,
) -> int:
    count = 0
    for s in range(len(sources)):
        full = count + sizes[s]
        for node in order:
            if count == full:
                break
            if not _holds(known, indptr[sources[s]], indptr[sources[s] + 1], node):
                owners[count], found[count] = s, node
                count += 1
    return count


@inline
def _holds(rising: np.ndarray, start: int, stop: int, value: int) -> bool:
    low, high = np.int64(start), np.int64(stop)
    while low < high:
        middle = (low + high) // 2
        if rising[middle] < value:
            low = middle + 1
        else:
            high = middle
    return bool(low < stop and rising[low] == value)


@compiled
def _search(
    first: Steps,
    steps: Steps,
    third_steps: int,
    damping: np.ndarray,
    indptr: np.ndarray,
    known: np.ndarray,
    sources: np.ndarray,
    allowed: np.ndarray,
    bounds: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
    passed: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    two, onward, three, near, far = sums[_TWO_STEPS], sums[_PASSED_ON], sums[_THREE_STEPS], touched[0], touched[1]
    bits, histogram = passed.view(np.uint32), np.zeros(_BINS, np.int64)
    for s in range(len(sources)):
        source, nears, fars = sources[s], 0, 0
        for e in range(first.indptr[source], first.indptr[source + 1]):
            second = first.indices[e]
            half = first.weights[e] * damping[second]
            whole = half * damping[second]
            for f in range(np.uint64(steps.indptr[second]), np.uint64(steps.indptr[second + 1])):
                node = steps.indices[f]
                near[np.uint64(nears)] = node
                nears += two[node] == 0
                two[node] += whole * steps.weights[f]
                onward[node] += half * steps.weights[f]

        histogram[:] = 0
        for at in range(nears):
            node = near[at]
            passed[at], onward[node] = onward[node] * damping[node], 0
            histogram[bits[at] >> _TO_BIN] += steps.indptr[node + 1] - steps.indptr[node]
        lowest, spare = _BINS - 1, third_steps
        while lowest > 0 and histogram[lowest] <= spare:
            lowest, spare = lowest - 1, spare - histogram[lowest]
        for at in range(nears):
            own_bin = bits[at] >> _TO_BIN
            if own_bin > lowest or (own_bin == lowest and spare > 0):
                start, stop = steps.indptr[near[at]], steps.indptr[near[at] + 1]
                spare -= (stop - start) * (own_bin == lowest)
                for f in range(np.uint64(start), np.uint64(stop)):
                    node = steps.indices[f]
                    far[np.uint64(fars)] = node
                    fars += three[node] == 0
                    three[node] += passed[at] * steps.weights[f]

        for e in range(indptr[source], indptr[source + 1]):
            two[known[e]] = three[known[e]] = 0
        _take_best(two, near, nears, allowed, found, scores, bounds[2 * s], bounds[2 * s + 1])
        _take_best(three, far, fars, allowed, found, scores, bounds[2 * s + 1], bounds[2 * s + 2])


@inline
def _take_best(
    sums: np.ndarray,
    nodes: np.ndarray,
    count: int,
    allowed: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill `start:stop` with the nodes of the highest sums, and set the sums back to zero."""
    for at in range(count):
        node = nodes[at]
        if sums[node] > scores[start] and allowed[node]:
            replace_lowest(found, scores, start, stop - start, node, sums[node])
        sums[node] = 0
