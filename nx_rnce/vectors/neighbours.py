"""`knn_graph` and `communities`: the nearest-neighbour graph of node vectors, and clusters of them."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.linalg.search import nearest_others
from nx_rnce._core.linalg.top_k import empty_heaps
from nx_rnce._core.options import checks
from nx_rnce._core.options.checks import flag, positive, refuse_unused, whole
from nx_rnce._core.options.signatures import Seed
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import require_memory
from nx_rnce.graph.index import pandas_index
from nx_rnce.vectors.louvain import louvain
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, component_of_rows, trained_rows

_BYTES_PER_NETWORKX_EDGE = 400
_COMMUNITY_NEIGHBOURS = 10
# Community detection drops a neighbour that is over this many times as far as the third nearest.
_MAX_DISTANCE_RATIO = 4
# It also drops all from the first gap on: a neighbour this many times as far as the one before, and at least this far.
_GAP_RATIO = 10
_GAP_DISTANCE = 0.25
# A low recall is enough, because the next nearest node is nearly always in the same community as the nearest.
_COMMUNITY_RECALL = 0.8
# A component of up to this many nodes is one community.
_MAX_UNSPLIT_COMPONENT = 3


def knn_graph(kv: NodeVectors, k: int = 10, *, directed: bool = False, exact: bool | None = None) -> nx.Graph:
    """Join each node to the `k` nearest by cosine.

    Parameters
    ----------
    kv : NodeVectors
    k : int
    directed : bool
        Return a DiGraph with edges from each node to its nearest. Otherwise a node may have more than `k`.
    exact : bool, optional
        Compare all pairs, which is the default up to 50,000 nodes. Otherwise about 97% of the nearest are found.

    Returns
    -------
    networkx.Graph
        An edge's ``weight`` is the cosine, or 0 if that is negative. Untrained nodes have no edges.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> nx_rnce.knn_graph(nx_rnce.embed(nx.karate_club_graph()), k=3, directed=True).number_of_edges()
    102
    """
    kv = as_node_vectors(kv)
    k = whole()("k", k)
    rows = trained_rows(kv)
    require_memory(_BYTES_PER_NETWORKX_EDGE * len(rows) * min(k, len(rows)), "The neighbour graph", "Lower k.")
    found, cosines = _nearest(kv, rows, k, exact=None if exact is None else flag("exact", exact))
    is_found = np.isfinite(cosines)
    keys = pandas_index(kv.index_to_key)
    sources = keys[np.repeat(rows, is_found.sum(axis=1))].tolist()
    targets = keys[rows[found[is_found]]].tolist()
    weights = cosines[is_found].clip(0, 1).tolist()
    G = nx.empty_graph(kv, nx.DiGraph if directed else nx.Graph)
    G.add_weighted_edges_from(zip(sources, targets, weights, strict=True))
    return G


def _nearest(kv: NodeVectors, rows: np.ndarray, k: int, **search: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, the positions of its nearest among them, and their cosines."""
    unit = kv.vectors[rows].astype(np.float32, copy=False)
    unit_rows(unit, out=unit)
    return nearest_others(unit, k, **search)


def _nearest_in_component(kv: NodeVectors, k: int, exact: bool | None) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the nearest rows in the same component, and their cosines. Where there are too few, -inf."""
    found, cosines = empty_heaps(len(kv), k)
    trained = trained_rows(kv)
    component = component_of_rows(kv)[trained]
    order = np.argsort(component, kind="stable")
    rows_by_component = np.split(trained[order], np.flatnonzero(np.diff(component[order])) + 1)
    with one_blas_thread():  # once for all: setting the limit takes longer than the search in a small component
        for rows in rows_by_component:
            if len(rows) <= _MAX_UNSPLIT_COMPONENT and kv.minor_components:
                # Chain the nodes together, whatever their vectors.
                found[rows[1:], 0] = rows[:-1]
                cosines[rows[1:], 0] = 1
            elif len(rows):
                positions, scores = _nearest(kv, rows, k, exact=exact, recall=_COMMUNITY_RECALL)
                found[rows, : positions.shape[1]] = rows[positions]
                cosines[rows, : positions.shape[1]] = scores
    return found, cosines


def _close_neighbours(kv: NodeVectors, exact: bool | None) -> sp.csr_array:
    """The symmetric nearest-neighbour graph without its long edges, which would tie tiny communities to others."""
    k = min(_COMMUNITY_NEIGHBOURS, max(len(kv) // 4, 1))
    found, cosines = _nearest_in_component(kv, k, exact)
    distances = np.maximum(1 - cosines, 1e-6)
    to_third = distances[:, :3].max(axis=1, keepdims=True)
    has_third = np.isfinite(to_third)
    median_to_third = np.median(to_third[has_third]) if has_third.any() else np.inf
    is_close = (cosines > 0) & (distances <= _MAX_DISTANCE_RATIO * np.maximum(to_third, median_to_third))
    is_gap = distances[:, 1:] > np.maximum(_GAP_RATIO * distances[:, :-1], _GAP_DISTANCE)
    is_close[:, 1:] &= ~np.logical_or.accumulate(is_gap, axis=1)
    matrix = sp.csr_array((cosines[is_close], (np.nonzero(is_close)[0], found[is_close])), shape=(len(kv), len(kv)))
    return matrix.maximum(matrix.T)


def communities(
    kv: NodeVectors,
    k: int | None = None,
    *,
    resolution: float | None = None,
    exact: bool | None = None,
    seed: Seed | None = None,
) -> list[set[Hashable]]:
    """Group the nodes by their vectors.

    Parameters
    ----------
    kv : NodeVectors
    k : int, optional
        How many groups to find, by k-means on unit vectors. By default their number is found too,
        by the Louvain method on :func:`knn_graph` without its unusually long edges. Then no group
        spans two components of the graph.
    resolution : float, optional
        Without `k`: above 1, the default, gives more and smaller groups, and below 1 fewer.
    exact : bool, optional
        Without `k`: find the neighbours by comparing all pairs, which is the default up to 50,000 nodes.
    seed : int or numpy.random.Generator, optional

    Returns
    -------
    list of sets of nodes
        From the largest down, as ``networkx.community.modularity`` takes them. Each untrained node is
        a further group of its own.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.embed(nx.barbell_graph(5, 0), seed=0)
    >>> sorted(map(sorted, nx_rnce.communities(kv, 2, seed=0)))
    [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    """
    kv = as_node_vectors(kv)
    generator = np.random.default_rng(None if seed is None else checks.seed("seed", seed))
    random_state = int(generator.integers(2**31))
    if k is None:
        resolution = 1.0 if resolution is None else positive("resolution", resolution)
        neighbours = _close_neighbours(kv, None if exact is None else flag("exact", exact))
        labels = louvain(neighbours, resolution, np.random.default_rng(random_state))
    else:
        refuse_unused("with k, which sets the number of groups", resolution=resolution, exact=exact)
        labels = _k_means(kv, k, random_state)
    groups: dict[int, set[Hashable]] = defaultdict(set)
    for node, label in zip(kv, labels.tolist(), strict=True):
        groups[label].add(node)
    untrained = set(kv.untrained)
    return sorted(groups.values(), key=lambda group: (-len(group), group <= untrained))


def _k_means(kv: NodeVectors, k: int, random_state: int) -> np.ndarray:
    """A cluster's number for each row. Each untrained node gets a negative number that no other node has."""
    from sklearn.cluster import KMeans  # slow to import

    rows = trained_rows(kv)
    labels = -1 - np.arange(len(kv))
    model = KMeans(whole(1, len(rows))("k", k), n_init=10 if len(rows) < 50_000 else 1, random_state=random_state)
    labels[rows] = model.fit_predict(unit_rows(kv.vectors[rows]))
    return labels
