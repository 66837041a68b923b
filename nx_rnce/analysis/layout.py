"""Positions in the plane: negative sampling on the graph of nearest neighbours, with the kernel 1/(1 + r²).

That is the recipe of LargeVis and UMAP. The loss is that of Damrich et al. (2023), whose gradient is bounded, and
whose one constant leads from UMAP's tight clumps to t-SNE's even spread.
"""

from collections.abc import Hashable

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph import measures
from nx_rnce.graph.build import from_adjacency
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.linalg.dense import row_norms, unit_rows
from nx_rnce.linalg.padded import PaddedMatrix
from nx_rnce.linalg.principal import gram, leading_axes, times
from nx_rnce.linalg.search import best_scores
from nx_rnce.options.declarations import Call, Options
from nx_rnce.options.signatures import Seed
from nx_rnce.pipeline.dataset import Dataset
from nx_rnce.pipeline.job import Job
from nx_rnce.pipeline.training import Training
from nx_rnce.runtime.messages import some
from nx_rnce.sampling.edges import EdgeSampler
from nx_rnce.sampling.sources import Visits, visit_sizes
from nx_rnce.training.model import Model
from nx_rnce.training.negative_sampling import NegativeSampling
from nx_rnce.training.objectives import kernel_nce
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, trained_rows

NEIGHBOURS = 10
_RECALL = 0.95
_NEGATIVES, _GROUP_SIZE, _LEARNING_RATE = 5, 16, 2.0
# A node's pairs, on a large graph and on a small one.
_FEWEST_PAIRS, _MOST_PAIRS, _PAIRS_IN_ALL = 400, 1500, 5_000_000
_SMOOTHING_STEPS = 10
# The start's standard deviation, for each √nodes.
_START_SPREAD = 0.1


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
    kv, given = as_node_vectors(kv), Options.checked(seed=seed, progress=progress)
    rows, points = trained_rows(kv), np.zeros((len(kv), 2))
    points[rows] = positions(finite_vectors(kv, rows), given)
    untrained = np.delete(np.arange(len(kv)), rows)
    points[untrained] = _rows_beneath(points[rows], len(untrained))
    return dict(zip(kv, map(tuple, points.tolist()), strict=True))


def finite_vectors(kv: NodeVectors, rows: np.ndarray) -> np.ndarray:
    """A copy of some rows, or an error if one of them has no place."""
    vectors = kv.vectors[rows].astype(np.float32, copy=False)
    if len(broken := rows[~np.isfinite(row_norms(vectors))]):
        nodes = [kv.index_to_key[row] for row in broken.tolist()]
        raise ValueError(f"The vectors of {some(nodes)} are not finite. Leave them out with kv.vectors_for_all.")
    return vectors


def nearest_rows(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest others, the nearest first, and their cosines."""
    unit, itself = unit_rows(vectors), sp.eye_array(len(vectors), dtype=bool, format="csr")
    found, cosines = best_scores(unit, unit, NEIGHBOURS, itself, recall=_RECALL)
    return found[:, : len(unit) - 1], cosines[:, : len(unit) - 1]


def positions(vectors: np.ndarray, given: Options, nearest: np.ndarray | None = None) -> np.ndarray:
    """A point for each row. `nearest` spares the search, if the caller has it from `nearest_rows`."""
    count, dim = vectors.shape
    if dim <= 2:
        return np.pad(vectors, ((0, 0), (0, 2 - dim)))
    if count <= 2:
        return np.eye(count, 2)
    graph = _neighbour_graph(nearest_rows(vectors)[0] if nearest is None else nearest)
    data = Dataset(graph.nodes, np.zeros(count, bool), len(graph.indices), False, ())
    own = Options(call=Call("layout", (), frozenset()), dim=2, learning_rate=_LEARNING_RATE)
    with Training(data, given.with_defaults(own)) as job:
        table = PaddedMatrix.of(_start(job, vectors, graph))
        pairs = int(np.clip(_PAIRS_IN_ALL, _FEWEST_PAIRS * count, _MOST_PAIRS * count))
        sampler = EdgeSampler(graph, Visits(measures.out_strength(graph), visit_sizes(graph, 1), pairs))
        learner = NegativeSampling(kernel_nce(_even_odds(count)), np.ones(count), _NEGATIVES, _GROUP_SIZE)
        job.fit(Model(table, table), sampler, learner)
    return _lying_flat(table.values.astype(np.float64))


def _even_odds(count: int) -> float:
    """Lower odds spread the points more evenly. A small map is read name by name, so its points need more room."""
    return float(np.clip(0.1 * (count / 5000) ** 0.4, 0.02, 0.1))


def _neighbour_graph(nearest: np.ndarray) -> CSRGraph:
    """Edges weigh by rank, which means the same in dense and sparse regions. Mutual neighbours count twice."""
    count = len(nearest)
    # Among few nodes, the tenth nearest is not near.
    k = min(nearest.shape[1], max(count // 3, 2))
    weights = np.tile(np.arange(1, k + 1, dtype=np.float32) ** -0.5, count)
    one_way = sp.csr_array((weights, nearest[:, :k].flatten(), k * np.arange(count + 1)), shape=(count, count))
    return from_adjacency(range(count), sp.csr_array(one_way + one_way.T), directed=False)


def _start(job: Job, vectors: np.ndarray, graph: CSRGraph) -> np.ndarray:
    """The two principal components, averaged over neighbours. Training keeps the broad arrangement that it is given."""
    centred = unit_rows(vectors)
    centred -= centred.mean(axis=0, dtype=np.float64).astype(np.float32)
    points = times(centred, leading_axes(gram(centred, centred, job.pool), 2)[1], job.pool)
    matrix, strengths = graph.to_scipy(), measures.out_strength(graph)[:, None]
    for _ in range(_SMOOTHING_STEPS):
        points = matrix @ points / strengths
    points *= _START_SPREAD * np.sqrt(len(points)) / np.maximum(points.std(axis=0), 1e-6)
    # Points that coincide would never part.
    return points + job.stream.child("start").generator().normal(0, 0.1, points.shape)


def _lying_flat(points: np.ndarray) -> np.ndarray:
    """Centred, and turned so that the map is wider than high, as screens are."""
    x, y = (points - points.mean(axis=0)).T
    angle = np.arctan2(2 * np.mean(x * y), np.mean(x * x - y * y)) / 2
    return np.column_stack([x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)])


def _rows_beneath(points: np.ndarray, count: int) -> np.ndarray:
    """`count` places on a grid under `points`."""
    corner, width = (points.min(axis=0), np.ptp(points, axis=0).max() or 1.0) if len(points) else (np.zeros(2), 1.0)
    columns = max(int(3 * np.sqrt(count)), 20)
    row, column = np.divmod(np.arange(count), columns)
    return corner + width * np.column_stack([column / columns, -0.1 - row / columns])
