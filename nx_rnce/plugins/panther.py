"""NetworkX's random paths and Panther similarities (Zhang et al. 2015), with no n×n matrix.

The arguments, errors and use of random numbers are NetworkX's, so that a seed gives the same answer.
"""

import math
from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.networkx_internals import undispatched
from nx_rnce.graph import build

_PATHS_PER_CHUNK = 4096


def _path_chunks(
    G: nx.Graph, nodes: list[Hashable], count: int, steps: int, weight: Any, seed: Any, first: int | None = None
) -> Iterator[np.ndarray]:
    """Yield `count` random paths in chunks. A path is a row of positions in `nodes`, from `first` if that is given."""
    matrix = undispatched(nx.to_scipy_sparse_array)(G, nodes, dtype=np.float64, weight=weight)
    build.check_weights(matrix.data, build.edges_of_rows(nodes, matrix.indptr, matrix.indices))
    matrix.eliminate_zeros()
    matrix.sort_indices()
    degrees = np.diff(matrix.indptr)
    # The step probabilities of all nodes in one cumulative sum, in which each node takes up a length of 1.
    cumulative = np.concatenate([[0], np.cumsum(matrix.data / np.repeat(matrix.sum(axis=1), degrees))])
    seed = nx.utils.create_random_state(seed)  # older versions of NetworkX pass it on as it came
    draw_integer = seed.integers if isinstance(seed, np.random.Generator) else seed.randint
    for done in range(0, count, _PATHS_PER_CHUNK):
        paths = np.empty((min(_PATHS_PER_CHUNK, count - done), steps + 1), np.int32)
        uniforms = np.empty((len(paths), steps))
        for path in range(len(paths)):
            paths[path, 0] = draw_integer(len(nodes)) if first is None else first
            uniforms[path] = seed.random(steps)
        for step in range(steps):
            current = paths[:, step]
            if not degrees[current].all():
                raise ValueError(
                    f"A path reached {nodes[current[np.argmin(degrees[current])]]!r}, which no edge leaves, so the "
                    "probabilities contain NaN. nx_rnce.random_walks stops at such a node."
                )
            edges = np.searchsorted(cumulative, cumulative[matrix.indptr[current]] + uniforms[:, step], side="right")
            paths[:, step + 1] = matrix.indices[np.minimum(edges, matrix.indptr[current + 1]) - 1]
        yield paths


def generate_random_paths(
    G: nx.Graph,
    sample_size: int,
    path_length: int = 5,
    index_map: dict[Hashable, set[int]] | None = None,
    weight: Any = "weight",
    seed: Any = None,
    *,
    source: Hashable = None,
) -> Iterator[list[Hashable]]:
    """The backend's version of `networkx.generate_random_paths`."""
    nodes = list(G)
    if source is not None and source not in G:
        raise nx.NodeNotFound(f"Initial node {source} not in G")
    first = None if source is None else nodes.index(source)
    chunks = _path_chunks(G, nodes, sample_size, path_length, weight, seed, first)
    paths = (rows for chunk in chunks for rows in chunk.tolist())
    for number, rows in enumerate(paths):
        path = [nodes[row] for row in rows]
        if index_map is not None:
            for node in path:
                index_map.setdefault(node, set()).add(number)
        yield path


def _nodes_with_edges(G: nx.Graph, source: Hashable) -> list[Hashable]:
    """The nodes that are not isolated. Raises NetworkX's errors unless `source` is one of them."""
    if source not in G:
        raise nx.NodeNotFound(f"Source node {source} not in G")
    if G.degree[source] == 0:
        raise nx.NetworkXUnfeasible(f"Panther similarity is not defined for the isolated source node {source}.")
    return [node for node, degree in G.degree if degree]


def _require_nodes(count: int, wanted: int, what: str) -> None:
    if count < wanted:
        raise nx.NetworkXUnfeasible(
            f"The number of requested {what} {wanted} is greater than the number of nodes {count}."
        )


def _path_incidence(
    G: nx.Graph, nodes: list[Hashable], steps: int, c: float, delta: float, eps: float, weight: Any, seed: Any
) -> sp.csr_array:
    """Sample as many paths as the error bound needs. Returns a row for each, with 1 for the nodes on it."""
    count = int(c / eps**2 * (math.log2(math.comb(steps, 2)) + 1 + math.log(1 / delta)))
    require_memory(32 * count * (steps + 1), f"Panther with {count:,} paths", "Raise eps.")
    visited = np.concatenate(list(_path_chunks(G, nodes, count, steps, weight, seed))).ravel()
    bounds = np.arange(count + 1) * (steps + 1)
    on_path = sp.csr_array((np.ones(len(visited), bool), visited, bounds), shape=(count, len(nodes)))
    on_path.sum_duplicates()
    return on_path.astype(np.int32)


def panther_similarity(
    G: nx.Graph,
    source: Hashable,
    k: int = 5,
    path_length: int = 5,
    c: float = 0.5,
    delta: float = 0.1,
    eps: float | None = None,
    weight: Any = "weight",
    seed: Any = None,
) -> dict[Hashable, float]:
    """The backend's version of `networkx.panther_similarity`."""
    nodes = _nodes_with_edges(G, source)
    _require_nodes(len(nodes), k, "nodes")
    eps = math.sqrt(1 / G.number_of_edges()) if eps is None else eps
    on_path = _path_incidence(G, nodes, path_length, c, delta, eps, weight, seed)
    row = nodes.index(source)
    through_source = on_path[:, [row]].nonzero()[0]
    shared = on_path[through_source].sum(axis=0) * (1 / on_path.shape[0])
    # A partition, not a sort, breaks ties as NetworkX does.
    best = np.argpartition(shared, max(len(nodes) - k - 1, 0))[-k - 1 :]
    ranked = [other for other in best[np.argsort(shared[best])[::-1]] if other != row]
    return {nodes[other]: float(shared[other]) for other in ranked}


def panther_vector_similarity(
    G: nx.Graph,
    source: Hashable,
    *,
    D: int = 10,
    k: int = 5,
    path_length: int = 5,
    c: float = 0.5,
    delta: float = 0.1,
    eps: float | None = None,
    weight: Any = "weight",
    seed: Any = None,
) -> dict[Hashable, float]:
    """The backend's version of `networkx.panther_vector_similarity`."""
    nodes = _nodes_with_edges(G, source)
    _require_nodes(len(G), k, "nodes")
    if len(nodes) < len(G):
        raise nx.NetworkXUnfeasible(f"Cannot generate random paths with isolated nodes present: {set(G) - set(nodes)}")
    _require_nodes(len(G), D, "similarity scores")
    eps = math.sqrt(1 / G.number_of_edges()) if eps is None else eps
    on_path = _path_incidence(G, nodes, path_length, c, delta, eps, weight, seed)
    profiles = _largest_overlaps(on_path, D) * (1 / on_path.shape[0])
    row = nodes.index(source)
    distances, nearest = KDTree(profiles).query(profiles[row], range(1, min(k + 1, len(nodes)) + 1))
    closeness = 1 / np.maximum(distances, eps)
    ranked = zip(nearest, (closeness / closeness.max()).tolist(), strict=True)
    return dict([(nodes[other], value) for other, value in ranked if other != row][:k])


def _largest_overlaps(on_path: sp.csr_array, count: int) -> np.ndarray:
    """For each node, the `count` largest numbers of paths that it shares with any one node, descending."""
    by_node = on_path.T.tocsr()
    largest = np.zeros((by_node.shape[0], count))
    for rows in row_slices(len(largest), by_node.nnz // len(largest) + 1):
        shared = by_node[rows] @ on_path
        for row in range(shared.shape[0]):
            overlaps = shared.data[shared.indptr[row] : shared.indptr[row + 1]]
            top = np.sort(overlaps)[::-1][:count]
            largest[rows.start + row, : len(top)] = top
    return largest
