"""Vectors for new nodes from those of their neighbours, whatever method made them.

A new node first gets the weighted mean of its neighbours' vectors. A mean is shorter and blander than a
vector, so a ridge regression, fitted on a sample of the old nodes, maps the one to the other. It works
in whitened coordinates, or the few strong directions that all nodes share would drown the rest.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.products import scaled
from nx_rnce.engine.training.encoders import rotated
from nx_rnce.graph.edge_table import EdgeTable

_EXAMPLES = 3000
_SMOOTHINGS = 3
_RIDGE, _FAINTEST = 0.1, 0.01
# A hub says less about its neighbours.
_DEGREE_POWER = -0.25


def fold_in(
    matrix: sp.csr_array, tables: list[np.ndarray], old: np.ndarray, new: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """Fill the rows `new` of the tables, which are zero, from the rows `old`, by a symmetric adjacency matrix.

    Returns the new rows that no path joins to an old one. Each such component gets a random direction.
    """
    is_old = np.zeros(matrix.shape[0], np.float32)
    is_old[old] = 1
    with_edges = old[np.diff(matrix.indptr)[old] > 0]
    pool = with_edges if len(with_edges) else old
    examples = generator.choice(pool, min(len(pool), _EXAMPLES), replace=False)
    say = np.maximum(np.diff(matrix.indptr), 1) ** _DEGREE_POWER
    edges, example_edges = (scaled(matrix[rows], np.ones(len(rows)), say) for rows in (new, examples))
    example_edges.data[example_edges.indices == np.repeat(examples, np.diff(example_edges.indptr))] = 0
    among = edges[:, new]
    hops = dijkstra(among, indices=np.flatnonzero(edges @ is_old), unweighted=True, min_only=True)
    cut_off = np.isinf(hops)
    for table in tables:
        _spread(edges, table, new, hops, is_old.copy())
    joined = example_edges @ is_old > 0
    # A few new edges between old nodes are no sample of the graph, and the plain mean is better than a fit to them.
    if joined.sum() >= min(len(old) / 2, _EXAMPLES / 3):
        inputs = _mean(example_edges, is_old) @ tables[0]
        means = tables[0][new[~cut_off]]
        for table in tables:
            table[new[~cut_off]] = _regress(inputs[joined], table[examples[joined]], means, tables[0][examples])
    if cut_off.any():
        count, component = connected_components(among[cut_off][:, cut_off], directed=False)
        directions = generator.standard_normal((count, tables[0].shape[1]))[component]
        directions = unit_rows(directions + 0.1 * generator.standard_normal(directions.shape))
        for table in tables:
            table[new[cut_off]] = row_norms(table[examples]).mean() * directions
    return new[cut_off]


def fold_in_by_relations(
    entities: np.ndarray, relations: np.ndarray, triples: EdgeTable, known: np.ndarray
) -> np.ndarray:
    """Place the entities that are not `known` where their neighbours' relations point. Returns the flags, updated."""
    rows, length = triples.followed_by(triples.reversed()), row_norms(entities[known]).mean()
    backward, known = np.arange(len(rows)) >= len(triples), known.copy()
    while (telling := known[rows.sources] & ~known[rows.targets]).any():
        own = rows.take(telling)
        np.add.at(
            entities,
            own.targets,
            rotated(entities[own.sources], relations[backward[telling].astype(int), own.relations]),
        )
        new = np.unique(own.targets)
        entities[new], known[new] = length * unit_rows(entities[new]), True
    return known


def fold_in_by_histories(items: np.ndarray, events: EdgeTable) -> None:
    """Place the items whose rows are zero among the others of their sources. The last column is a bias."""
    uses, known = events.flags(len(items), directed=True).astype(np.float32), items.any(axis=1)
    new = np.flatnonzero(~known & (uses.sum(axis=0) > 0))
    items[new, :-1] = unit_rows(uses[:, new].T @ unit_rows(uses @ items[:, :-1]))


def _mean(edges: sp.csr_array, known: np.ndarray) -> sp.csr_array:
    """The matrix that takes the weighted mean over each row's known neighbours."""
    totals = edges @ known
    return scaled(edges, 1 / np.where(totals > 0, totals, 1), known)


def _spread(edges: sp.csr_array, table: np.ndarray, new: np.ndarray, hops: np.ndarray, known: np.ndarray) -> None:
    """Outward from the old nodes, one hop at a time, and then among the new ones."""
    reached = np.flatnonzero(np.isfinite(hops))
    reached = reached[np.argsort(hops[reached], kind="stable")]
    for ring in np.split(reached, np.flatnonzero(np.diff(hops[reached])) + 1):
        table[new[ring]] = _mean(edges[ring], known) @ table
        known[new[ring]] = 1
    means = _mean(edges[reached], known)
    for _ in range(_SMOOTHINGS):
        table[new[reached]] = means @ table


def _regress(means: np.ndarray, vectors: np.ndarray, queries: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Fit a ridge regression from neighbours' `means` to nodes' own `vectors`, and apply it to `queries`.

    `sample` holds rows of the table that the means were taken from. It sets how the inputs are whitened.
    """
    into, _, origin = _whitening(sample)
    inputs, queries = (unit_rows((rows - origin) @ into) for rows in (means, queries))
    into, back, origin = _whitening(vectors)
    centred, dim = vectors - origin, vectors.shape[1]
    # With few examples, the ridge leaves a mean much as it is.
    ridge = _RIDGE * (len(inputs) / dim + dim / 4) * np.eye(dim)
    mapping = np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ unit_rows(centred @ into) + ridge)
    return origin + row_norms(centred).mean() * unit_rows(queries @ mapping @ back)


def _whitening(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The map that gives every direction equal variance, its inverse, and the mean."""
    origin = rows.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh((rows - origin).T @ (rows - origin))
    scales = np.sqrt(np.maximum(variances, 0) + _FAINTEST * variances.mean() + 1e-30)
    return axes / scales @ axes.T, axes * scales @ axes.T, origin
