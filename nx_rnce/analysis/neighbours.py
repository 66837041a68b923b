"""Graphs and groups of nodes with similar vectors."""

from collections.abc import Hashable

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_rnce.linalg.dense import unit_rows
from nx_rnce.linalg.top_k import top_scores
from nx_rnce.options import checks
from nx_rnce.options.checks import whole
from nx_rnce.options.signatures import Seed
from nx_rnce.runtime.machine import require_memory
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, trained_rows

_BYTES_A_NETWORKX_EDGE = 400
# A close neighbour is at most this many times as far as the third nearest.
_FARTHEST = 4


def knn_graph(kv: NodeVectors, k: int = 10, *, directed: bool = False) -> nx.Graph:
    """Join each node to the `k` nearest by cosine.

    Parameters
    ----------
    kv : NodeVectors
    k : int
    directed : bool
        Return a DiGraph with edges from each node to its nearest. Otherwise a node may have more than `k`.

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
    kv, k = as_node_vectors(kv), whole()("k", k)
    rows, found, cosines = _nearest(kv, k)
    G = nx.empty_graph(kv.index_to_key, nx.DiGraph if directed else nx.Graph)
    return _joined(G, [kv.index_to_key[row] for row in rows], found, cosines, np.isfinite(cosines))


def _nearest(kv: NodeVectors, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The trained rows, and for each the positions of its nearest among them and their cosines."""
    rows = trained_rows(kv)
    require_memory(_BYTES_A_NETWORKX_EDGE * len(rows) * min(k, len(rows)), "The neighbour graph", "Lower k.")
    unit = unit_rows(kv.vectors[rows].astype(np.float32, copy=False))
    return rows, *top_scores(unit, unit, k, sp.eye_array(len(rows), format="csr"))


def _joined(G: nx.Graph, nodes: list[Hashable], found: np.ndarray, cosines: np.ndarray, kept: np.ndarray) -> nx.Graph:
    edges = zip(np.nonzero(kept)[0].tolist(), found[kept].tolist(), cosines[kept].clip(0, 1).tolist(), strict=True)
    G.add_weighted_edges_from((nodes[tail], nodes[head], cosine) for tail, head, cosine in edges)
    return G


def _close_neighbours(kv: NodeVectors) -> nx.Graph:
    """The neighbour graph without its long edges, which would tie groups of a few nodes to others.

    Its nodes are rows, since the order of a set of strings changes from one process to the next.
    """
    rows, found, cosines = _nearest(kv, min(10, max(len(kv) // 4, 1)))
    distances = np.maximum(1 - cosines, 1e-6)
    third = distances[:, :3].max(axis=1, keepdims=True)
    close = distances <= _FARTHEST * np.maximum(third, np.median(third))
    return _joined(nx.empty_graph(len(kv)), rows.tolist(), found, cosines, close & np.isfinite(cosines))


def communities(kv: NodeVectors, k: int | None = None, *, seed: Seed | None = None) -> list[set[Hashable]]:
    """Group the nodes by their vectors.

    Parameters
    ----------
    kv : NodeVectors
    k : int, optional
        How many groups to find, by k-means on unit vectors. By default their number is found too,
        by the Louvain method on :func:`knn_graph` without its unusually long edges.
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
    from sklearn.cluster import KMeans  # slow to import

    kv = as_node_vectors(kv)
    state = int(np.random.default_rng(None if seed is None else checks.seed("seed", seed)).integers(2**31))
    if k is None:
        found = nx.community.louvain_communities(_close_neighbours(kv), seed=state)
        groups = [{kv.index_to_key[row] for row in rows} for rows in found]
    else:
        rows = trained_rows(kv)
        model = KMeans(whole(1, len(rows))("k", k), n_init=10 if len(rows) < 50_000 else 1, random_state=state)
        groups = [set() for _ in range(model.n_clusters)] + [{node} for node in kv.untrained]
        for row, group in zip(rows, model.fit_predict(unit_rows(kv.vectors[rows])), strict=True):
            groups[group].add(kv.index_to_key[row])
    return sorted(filter(None, groups), key=len, reverse=True)
