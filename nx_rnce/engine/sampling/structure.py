"""struc2vec's layered graph of structurally alike nodes, and walks on it (Ribeiro et al. 2017)."""

import math
import threading

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.alias import alias_table
from nx_rnce.engine.sampling.steps import Steps, degree, pick_edge
from nx_rnce.engine.sampling.streams import Stream, uniform, word
from nx_rnce.engine.sampling.walks import Walks
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

LAYERS = 4
_STAY = 0.3
# In a ring, degrees within this ratio count as equal, which keeps its run-length sequence short.
_DEGREE_RATIO = 1.1
# Keeps the ratio of two degrees finite at zero.
_DEGREE_OFFSET = 0.5
# A ring that takes more edges than this to find is left out: it holds much of the graph and tells little.
_EDGES_A_RING = 1 << 17
# So is a ring beyond a hub with more edges than this, or each of its neighbours would go through all the others.
_EDGES_A_HUB = 1 << 12
_NODES_A_TASK = 32


def _reach(nodes: int) -> int:
    """How many candidates a node has on each side in the order of degrees."""
    return math.ceil(math.log2(nodes))


def layer_bytes(nodes: int) -> int:
    """Roughly the memory that a StructuralWalker needs while it is built."""
    return nodes * LAYERS * (2 * _reach(nodes) * 48 + 400)


class StructuralWalker:
    """Walks that step between alike nodes within a layer, and move between the layers."""

    def __init__(self, graph: CSRGraph, members: np.ndarray, pool: ThreadPool) -> None:
        order = members[_order_by_degree(graph, members)]
        views = [graph, measures.reverse(graph)] if graph.directed else [graph]
        distances = np.cumsum(sum(ring_distances(view, order, pool) for view in views), axis=0)
        layers = [_layer(distance, order, len(graph)) for distance in distances]
        stacked = sp.vstack(layers, format="csr")
        table = alias_table(stacked.data, stacked.indptr)
        self._steps = Steps(stacked.indptr.astype(np.uint32), stacked.indices.astype(np.uint32), table)
        self._up = np.array([_chance_to_rise(layer) for layer in layers])

    def walk(self, starts: np.ndarray, length: int, stream: Stream) -> Walks:
        walks = Walks.room_for(len(starts), length)
        _walk_layers(self._steps, self._up, starts, length, stream.key, walks)
        return walks


def _order_by_degree(graph: CSRGraph, members: np.ndarray) -> np.ndarray:
    """Among equal degrees, by the neighbours' degrees, so that the few candidates are the likeliest."""
    matrix, keys = measures.symmetric_matrix(graph), [measures.strength(graph), measures.out_strength(graph)]
    keys.append(matrix @ keys[0])
    keys.append(matrix @ keys[2])
    return np.lexsort([key[members].astype(np.float32) for key in reversed(keys)])


def ring_distances(graph: CSRGraph, order: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """`[k, i, c]` is the distance between the k-hop rings of `order[i]` and `order[i + c + 1]`."""
    degrees = measures.out_strength(graph)[order] + _DEGREE_OFFSET
    levels, level_of = np.unique(np.rint(np.log(degrees) / math.log(_DEGREE_RATIO)), return_inverse=True)
    matrix = graph.to_scipy()[order][:, order]
    indptr, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
    rings = np.zeros((len(order), LAYERS - 1, len(levels)), np.int32)
    own = threading.local()

    def count(start: int, stop: int) -> None:
        if not hasattr(own, "marks"):
            own.marks, own.queue = np.full(len(order), -1, np.int32), np.empty(len(order) + 1, np.uint32)
        _count_rings(indptr, indices, level_of, start, stop, own.marks, own.queue, rings)

    pool.for_slices(count, len(order), _NODES_A_TASK)
    gaps = _DEGREE_RATIO ** np.abs(levels[:, None] - levels) - 1
    distances = np.full((LAYERS, len(order), _reach(len(order))), np.inf)
    pool.for_slices(
        lambda start, stop: _compare(degrees, rings, gaps, start, stop, distances), len(order), _NODES_A_TASK
    )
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
    for centre in range(start, stop):
        queue[0], marks[centre] = centre, centre
        low, high = 0, 1
        for ring in range(rings.shape[1]):
            edges, most, found = 0, 0, high
            for node in queue[low:high]:
                edges += indptr[node + 1] - indptr[node]
                most = max(most, indptr[node + 1] - indptr[node])
            if ring > 0 and (edges > _EDGES_A_RING or most > _EDGES_A_HUB):
                break
            for node in queue[low:high]:
                for other in indices[indptr[node] : indptr[node + 1]]:
                    queue[found] = other
                    found += marks[other] != centre
                    marks[other] = centre
            low, high = high, found
            for node in queue[low:high]:
                rings[centre, ring, level_of[node]] += 1


@compiled
def _compare(
    degrees: np.ndarray, rings: np.ndarray, gaps: np.ndarray, start: int, stop: int, distances: np.ndarray
) -> None:
    costs = np.empty(len(gaps))
    for i in range(start, stop):
        for j in range(i + 1, min(i + 1 + distances.shape[2], len(degrees))):
            distances[0, i, j - i - 1] = max(degrees[i], degrees[j]) / min(degrees[i], degrees[j]) - 1
            for ring in range(rings.shape[1]):
                distances[ring + 1, i, j - i - 1] = _warp(rings[i, ring], rings[j, ring], gaps, costs)


@inline
def _warp(first: np.ndarray, second: np.ndarray, gaps: np.ndarray, costs: np.ndarray) -> float:
    """Dynamic time warping of two run-length sequences, each given as a count for every level."""
    for b in range(len(costs)):
        costs[b] = np.inf
    corner, total = 0.0, 0.0
    for b in range(len(second)):
        if second[b]:
            total = np.inf
    for a in range(len(first)):
        if first[a]:
            diagonal, total, corner = corner, np.inf, np.inf
            for b in range(len(second)):
                if second[b]:
                    total = gaps[a, b] * max(first[a], second[b]) + min(diagonal, costs[b], total)
                    diagonal, costs[b] = costs[b], total
    return total


def _layer(distances: np.ndarray, order: np.ndarray, nodes: int) -> sp.csr_array:
    """The chances of a layer's steps, in proportion to e^-distance."""
    position, offset = np.nonzero(np.isfinite(distances))
    ends = np.array([order[position], order[position + offset + 1]])
    tails, heads, both = ends.ravel(), ends[::-1].ravel(), np.tile(distances[position, offset], 2)
    nearest = np.full(nodes, np.inf)
    np.minimum.at(nearest, tails, both)
    weights = np.exp(nearest[tails] - both)
    weights /= np.bincount(tails, weights, nodes)[tails]
    return sp.csr_array((weights, (tails, heads)), shape=(nodes, nodes))


def _chance_to_rise(layer: sp.csr_array) -> np.ndarray:
    """A node with many alike nodes in a layer should look for a finer one."""
    alike = (layer > layer.data.sum() / max(layer.nnz, 1)).sum(axis=1)
    weight = np.log(alike + math.e)
    return weight / (weight + 1)


@compiled
def _walk_layers(steps: Steps, up: np.ndarray, starts: np.ndarray, length: int, key: np.uint64, walks: Walks) -> None:
    (layers, nodes), counter = up.shape, 0
    for w in range(len(starts)):
        node, layer = starts[w], 0
        walks.nodes[w * length] = node
        for at in range(w * length + 1, (w + 1) * length):
            while uniform(word(key, counter)) >= _STAY:
                counter += 2
                if uniform(word(key, counter - 1)) >= up[layer, node]:
                    layer = max(layer - 1, 0)
                elif layer + 1 < layers and degree(steps, (layer + 1) * nodes + node):
                    layer += 1
            node = steps.indices[pick_edge(steps, layer * nodes + node, word(key, counter + 1))]
            counter += 2
            walks.nodes[at] = node
        walks.bounds[w + 1] = (w + 1) * length
