"""Positions in the plane: negative sampling on the graph of nearest neighbours, with the kernel 1/(1 + r²).

That is the recipe of LargeVis and UMAP. The loss is that of Damrich et al. (2023), whose gradient is bounded, and
whose one constant interpolates between UMAP's tight clusters and t-SNE's even spread.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.principal import gram, leading_axes, times
from nx_rnce._core.linalg.search import nearest_others
from nx_rnce._core.options.declarations import LARGEST_GROUP, Call, Options
from nx_rnce._core.options.signatures import Seed
from nx_rnce._core.runtime.messages import some
from nx_rnce.engine.dataset import Dataset
from nx_rnce.engine.job import Job
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.visits import Visits, visit_sizes
from nx_rnce.engine.training.model import EmbeddingModel
from nx_rnce.engine.training.negative_sampling import NegativeSampling
from nx_rnce.engine.training.objectives import kernel_nce
from nx_rnce.engine.training_job import Training
from nx_rnce.graph import measures
from nx_rnce.graph.build import from_adjacency
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, trained_rows

_NEIGHBOURS = 10
# Up to this many nodes, the search for neighbours is exact. A larger map is nearly as good at this recall.
_SMALL_MAP = 5000
_RECALL = 0.95
_NEGATIVES = 5
_LEARNING_RATE = 2.0
# The budget is _TOTAL_PAIRS, within these limits for each node.
_TOTAL_PAIRS = 2_500_000
_MIN_PAIRS_PER_NODE = 220
_MAX_PAIRS_PER_NODE = 1500
# The budget's shares for the two stages: the global arrangement, and the local refinement.
_GLOBAL_SHARE = 0.8
_LOCAL_SHARE = 0.2
# The start is smoothed for this many steps, and scaled to this standard deviation.
_SMOOTHING_STEPS = 10
_START_SPREAD = 3.0


def layout(
    kv: NodeVectors, *, seed: Seed | None = None, progress: bool | None = None
) -> dict[Hashable, tuple[float, float]]:
    """Give every node a position in the plane, close to the nodes whose vectors are nearest to its own by cosine.

    Only nearness means something: the axes, the size of a cluster and the width of a gap do not. Vectors of one or
    two dimensions are their own positions. Untrained nodes stand in rows beneath the others.

    Parameters
    ----------
    kv : NodeVectors
    seed : int or numpy.random.Generator, optional
        Makes the result reproducible, on any number of cores.
    progress : bool, optional
        Show a progress bar. By default, after two seconds in a terminal or notebook.

    Returns
    -------
    dict
        ``{node: (x, y)}``, as NetworkX's drawing functions take for ``pos``.

    Examples
    --------
    >>> import math, networkx as nx, nx_rnce
    >>> pos = nx_rnce.layout(nx_rnce.embed(nx.barbell_graph(10, 0), seed=0), seed=0)
    >>> math.dist(pos[0], pos[1]) < math.dist(pos[0], pos[19])
    True
    """
    kv = as_node_vectors(kv)
    given = Options.checked(seed=seed, progress=progress)
    rows = trained_rows(kv)
    points = np.zeros((len(kv), 2))
    points[rows] = positions(finite_vectors(kv, rows), given)
    untrained = np.delete(np.arange(len(kv)), rows)
    points[untrained] = _grid_beneath(points[rows], len(untrained))
    return {node: (x, y) for node, (x, y) in zip(kv, points.tolist(), strict=True)}


def finite_vectors(kv: NodeVectors, rows: np.ndarray) -> np.ndarray:
    """A copy of some rows, or an error if one of them holds NaN or infinity."""
    vectors = kv.vectors[rows].astype(np.float32, copy=False)
    broken = rows[~np.isfinite(row_norms(vectors))]
    if len(broken):
        nodes = [kv.index_to_key[row] for row in broken.tolist()]
        raise ValueError(f"The vectors of {some(nodes)} are not finite. Leave them out with kv.vectors_for_all.")
    return vectors


def nearest_rows(unit: np.ndarray, **search: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each unit row's ten nearest others, the nearest first, and their cosines."""
    found, cosines = nearest_others(unit, _NEIGHBOURS, **search)
    return found[:, : len(unit) - 1], cosines[:, : len(unit) - 1]


def positions(vectors: np.ndarray, given: Options) -> np.ndarray:
    """A point in the plane for each row."""
    count, dim = vectors.shape
    if dim <= 2:
        return np.pad(vectors, ((0, 0), (0, 2 - dim)))
    if count <= 2:
        return np.eye(count, 2)
    unit = unit_rows(vectors)
    nearest, _ = nearest_rows(unit, exact=count <= _SMALL_MAP, recall=_RECALL)
    graph = _neighbour_graph(nearest)
    data = Dataset(graph.nodes, np.zeros(count, bool), entries=len(graph.indices), directed=False, contents=())
    defaults = Options(call=Call("layout", (), frozenset()), dim=2, learning_rate=_LEARNING_RATE)
    pairs = np.clip(_TOTAL_PAIRS, _MIN_PAIRS_PER_NODE * count, _MAX_PAIRS_PER_NODE * count)
    # A group's pairs all push its negatives at once, which is too noisy for a small map.
    group_size = LARGEST_GROUP if count > _SMALL_MAP else LARGEST_GROUP // 2
    learner = NegativeSampling(kernel_nce(_even_odds(count)), np.ones(count), _NEGATIVES, group_size)
    with Training(data, given.with_defaults(defaults)) as job:
        table = PaddedMatrix.of(_initial_points(job, unit, graph))
        # Clusters can cross the map while it is small. Once it is magnified, only close points move each other.
        for share, magnification in (_GLOBAL_SHARE, 1), (_LOCAL_SHARE, _magnification(count)):
            table.values *= magnification
            visits = Visits(measures.out_strength(graph), visit_sizes(graph, 1), int(share * pairs))
            job.fit(EmbeddingModel(table, table), EdgeSampler(graph, visits), learner, share=share)
    return _centred_and_level(table.values.astype(np.float64))


def _even_odds(count: int) -> float:
    """The loss's constant. A lower one spreads the points more evenly, which leaves room for a small map's names."""
    return float(np.clip(0.05 * np.cbrt(count / 1000), 0.015, 0.25))


def _magnification(count: int) -> float:
    """The factor by which the map grows between the stages. Five negatives alone leave a large map crowded."""
    return float(np.clip((count / 2000) ** 0.75, 1, 7))


def _neighbour_graph(nearest: np.ndarray) -> CSRGraph:
    """The neighbour graph, weighted by rank so that density does not matter. Mutual neighbours count twice."""
    count = len(nearest)
    # Among few nodes, the tenth nearest is not near.
    k = min(nearest.shape[1], max(count // 3, 2))
    weights = np.tile(np.arange(1, k + 1, dtype=np.float32) ** -0.5, count)
    one_way = sp.csr_array((weights, nearest[:, :k].flatten(), k * np.arange(count + 1)), shape=(count, count))
    return from_adjacency(range(count), sp.csr_array(one_way + one_way.T), directed=False)


def _initial_points(job: Job, unit: np.ndarray, graph: CSRGraph) -> np.ndarray:
    """The initial points: two principal components, smoothed over the graph. They set the global arrangement."""
    mean = unit.mean(axis=0, dtype=np.float64)
    covariance = gram(unit, unit, job.pool) / len(unit) - np.outer(mean, mean)
    points = times(unit, leading_axes(covariance, 2)[1], job.pool)
    matrix = graph.to_scipy()
    strengths = measures.out_strength(graph)[:, None]
    for _ in range(_SMOOTHING_STEPS):
        points = matrix @ points / strengths
    points = _START_SPREAD * (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-6)
    # Points that coincide would never separate.
    return points + job.stream.child("start").generator().normal(0, 0.1, points.shape)


def _centred_and_level(points: np.ndarray) -> np.ndarray:
    """Centre the points, and rotate their principal axis to the horizontal, to fit a screen."""
    x, y = (points - points.mean(axis=0)).T
    angle = np.arctan2(2 * np.mean(x * y), np.mean(x * x - y * y)) / 2
    return np.column_stack([x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)])


def _grid_beneath(points: np.ndarray, count: int) -> np.ndarray:
    """`count` places on a grid under `points`."""
    if len(points):
        corner = points.min(axis=0)
        width = np.ptp(points, axis=0).max() or 1.0
    else:
        corner = np.zeros(2)
        width = 1.0
    columns = max(int(3 * np.sqrt(count)), 20)
    row, column = np.divmod(np.arange(count), columns)
    return corner + width * np.column_stack([column / columns, -0.1 - row / columns])
