"""struc2vec's multilayer graph of structurally similar nodes, and walks on it (Ribeiro et al. 2017).

A node's k-th ring is the nodes at exactly k hops from it. Layer k compares nodes by the degrees in their rings up to k.
"""

import math
import threading

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.steps import StepTable, degree, pick_edge
from nx_rnce.engine.sampling.streams import Stream, uniform, word
from nx_rnce.engine.sampling.walks import WalkBatch
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

LAYERS = 4
# The chance that a walk steps within its layer, instead of changing the layer.
_STAY_CHANCE = 0.3
# In a ring, degrees within this ratio count as equal, which keeps its run-length sequence short.
_DEGREE_RATIO = 1.1
# Keeps the ratio of two degrees finite at zero.
_DEGREE_OFFSET = 0.5
# A ring that takes more edges than this to find is left out: it holds much of the graph, and says little.
_MAX_EDGES_PER_RING = 1 << 17
# So is a ring beyond a hub of more edges than this, which would take time quadratic in the hub's degree.
_MAX_HUB_DEGREE = 1 << 12
_NODES_PER_TASK = 32


def _candidates_per_side(nodes: int) -> int:
    """With how many nodes on each side, in the order of degrees, a node is compared."""
    return math.ceil(math.log2(nodes))


def layer_bytes(nodes: int) -> int:
    """Roughly the memory that a StructuralWalker needs while it is built."""
    return nodes * LAYERS * (2 * _candidates_per_side(nodes) * 48 + 400)


class StructuralWalker:
    """Walks that step between similar nodes within a layer, and move between the layers."""

    def __init__(self, graph: CSRGraph, members: np.ndarray, pool: ThreadPool) -> None:
        order = members[_order_by_degree(graph, members)]
        views = [graph, measures.reverse(graph)] if graph.directed else [graph]
        distances = np.cumsum(sum(ring_distances(view, order, pool) for view in views), axis=0)
        layers = [_transition_matrix(distance, order, len(graph)) for distance in distances]
        self._steps = StepTable.of_layers(layers)
        self._chances_to_rise = np.array([_chance_to_rise(layer) for layer in layers])

    def walk(self, starts: np.ndarray, length: int, stream: Stream) -> WalkBatch:
        walks = WalkBatch.allocate(len(starts), length)
        _walk_layers(self._steps, self._chances_to_rise, starts, length, stream.key, walks)
        return walks


def _order_by_degree(graph: CSRGraph, members: np.ndarray) -> np.ndarray:
    """Sort by degree, and break ties by the degrees one and two hops away, so that similar nodes are adjacent."""
    matrix = measures.symmetric_matrix(graph)
    degrees = measures.strength(graph)
    one_hop = matrix @ degrees
    keys = [degrees, measures.out_strength(graph), one_hop, matrix @ one_hop]
    return np.lexsort([key[members].astype(np.float32) for key in reversed(keys)])


def ring_distances(graph: CSRGraph, order: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """`[k, i, c]` is the distance between the k-hop rings of `order[i]` and `order[i + c + 1]`."""
    degrees = measures.out_strength(graph)[order] + _DEGREE_OFFSET
    # A level is a bin of degrees on a log scale. A ring is stored as its number of nodes in each level.
    levels, level_of = np.unique(np.rint(np.log(degrees) / math.log(_DEGREE_RATIO)), return_inverse=True)
    matrix = graph.to_scipy()[order][:, order]
    indptr, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
    rings = np.zeros((len(order), LAYERS - 1, len(levels)), np.int32)
    scratch = threading.local()

    def count(start: int, stop: int) -> None:
        if not hasattr(scratch, "marks"):
            scratch.marks = np.full(len(order), -1, np.int32)
            scratch.queue = np.empty(len(order) + 1, np.uint32)
        _count_rings(indptr, indices, level_of, start, stop, scratch.marks, scratch.queue, rings)

    pool.for_slices(count, len(order), _NODES_PER_TASK)
    level_distances = _DEGREE_RATIO ** np.abs(levels[:, None] - levels) - 1
    distances = np.full((LAYERS, len(order), _candidates_per_side(len(order))), np.inf)

    def compare(start: int, stop: int) -> None:
        _compare_rings(degrees, rings, level_distances, start, stop, distances)

    pool.for_slices(compare, len(order), _NODES_PER_TASK)
    return distances


@compiled
def _count_rings(
    indptr: np.ndarray,
    indices: np.ndarray,
    level_of: np.ndarray,
    start: int,
    stop: int,
    marks: np.ndarray,
    queue: np.ndarray,
    rings: np.ndarray,
) -> None:
    """Fill in `rings` for the nodes from `start` to `stop`, by a breadth-first search from each."""
    for centre in range(start, stop):
        queue[0] = marks[centre] = centre
        low, high = 0, 1  # the latest ring is queue[low:high]
        for ring in range(rings.shape[1]):
            edges = max_degree = 0
            for node in queue[low:high]:
                edges += indptr[node + 1] - indptr[node]
                max_degree = max(max_degree, indptr[node + 1] - indptr[node])
            if ring > 0 and (edges > _MAX_EDGES_PER_RING or max_degree > _MAX_HUB_DEGREE):
                break
            found = high
            for node in queue[low:high]:
                for other in indices[indptr[node] : indptr[node + 1]]:
                    queue[found] = other
                    found += marks[other] != centre
                    marks[other] = centre
            low, high = high, found
            for node in queue[low:high]:
                rings[centre, ring, level_of[node]] += 1


@compiled
def _compare_rings(
    degrees: np.ndarray, rings: np.ndarray, level_distances: np.ndarray, start: int, stop: int, distances: np.ndarray
) -> None:
    """Fill in the distances from the nodes `start` to `stop` to those that follow them in the order."""
    costs = np.empty(len(level_distances))
    for i in range(start, stop):
        for j in range(i + 1, min(i + 1 + distances.shape[2], len(degrees))):
            distances[0, i, j - i - 1] = max(degrees[i], degrees[j]) / min(degrees[i], degrees[j]) - 1
            for ring in range(rings.shape[1]):
                distances[ring + 1, i, j - i - 1] = _time_warping(
                    rings[i, ring], rings[j, ring], level_distances, costs
                )


@inline
def _time_warping(first: np.ndarray, second: np.ndarray, level_distances: np.ndarray, costs: np.ndarray) -> float:
    """Dynamic time warping of two run-length sequences, each given as a count for every level.

    `costs` is scratch for one row of the table of costs.
    """
    for b in range(len(costs)):
        costs[b] = np.inf
    corner = 0.0  # the cost before the first column, which is finite only in the first row
    total = 0.0  # stays 0 only if both sequences are empty
    for b in range(len(second)):
        if second[b]:
            total = np.inf
    for a in range(len(first)):
        if first[a]:
            diagonal = corner
            total = corner = np.inf
            for b in range(len(second)):
                if second[b]:
                    total = level_distances[a, b] * max(first[a], second[b]) + min(diagonal, costs[b], total)
                    diagonal = costs[b]
                    costs[b] = total
    return total


def _transition_matrix(distances: np.ndarray, order: np.ndarray, nodes: int) -> sp.csr_array:
    """A layer's transition matrix, with probabilities in proportion to e^-distance."""
    position, offset = np.nonzero(np.isfinite(distances))
    ends = np.array([order[position], order[position + offset + 1]])
    tails, heads = ends.ravel(), ends[::-1].ravel()
    edge_distances = np.tile(distances[position, offset], 2)
    # Subtract each node's smallest distance, so that its weights cannot all underflow.
    nearest = np.full(nodes, np.inf)
    np.minimum.at(nearest, tails, edge_distances)
    weights = np.exp(nearest[tails] - edge_distances)
    weights /= np.bincount(tails, weights, nodes)[tails]
    return sp.csr_array((weights, (tails, heads)), shape=(nodes, nodes))


def _chance_to_rise(layer: sp.csr_array) -> np.ndarray:
    """For each node, the chance that a change of layer leads up. It is higher where many nodes are similar to it."""
    similar_nodes = (layer > layer.data.sum() / max(layer.nnz, 1)).sum(axis=1)
    weight = np.log(similar_nodes + math.e)
    return weight / (weight + 1)


@compiled
def _walk_layers(
    steps: StepTable, chances_to_rise: np.ndarray, starts: np.ndarray, length: int, key: np.uint64, walks: WalkBatch
) -> None:
    """Fill `walks`. Row `layer * nodes + node` of `steps` has the edges of a node within a layer."""
    layers, nodes = chances_to_rise.shape
    counter = 0
    for w in range(len(starts)):
        node = starts[w]
        layer = 0
        walks.nodes[w * length] = node
        for position in range(w * length + 1, (w + 1) * length):
            while uniform(word(key, counter)) >= _STAY_CHANCE:
                counter += 2
                if uniform(word(key, counter - 1)) >= chances_to_rise[layer, node]:
                    layer = max(layer - 1, 0)
                elif layer + 1 < layers and degree(steps, (layer + 1) * nodes + node):
                    layer += 1
            node = steps.indices[pick_edge(steps, layer * nodes + node, word(key, counter + 1))]
            counter += 2
            walks.nodes[position] = node
        walks.bounds[w + 1] = (w + 1) * length
