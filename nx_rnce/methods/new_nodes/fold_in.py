"""Vectors for new nodes from those of their neighbours, whatever method made them.

A new node first gets the weighted mean of its neighbours' vectors. Such a mean is shorter and less distinctive than a
trained vector. So a ridge regression, fitted on a sample of the old nodes, maps the one to the other.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra

from nx_rnce._core.linalg.dense import divisors, row_norms, unit_rows
from nx_rnce._core.linalg.products import scaled
from nx_rnce._core.linalg.ridge import solve_ridge
from nx_rnce.engine.training.encoders import rotated
from nx_rnce.graph.edge_table import EdgeTable

_MAX_EXAMPLES = 3000
_SMOOTHING_STEPS = 3
_RIDGE_PENALTY = 0.1
# Added to each variance before whitening, in units of the mean variance.
_WHITENING_PENALTY = 0.01
# A neighbour's weight is divided by this power of its degree, since a hub says less about its neighbours.
_HUB_DISCOUNT = 0.25
# How far the nodes of a component without old nodes are scattered around its direction.
_JITTER = 0.1


class _Whitening(NamedTuple):
    """`(rows - mean) @ forward` has the same variance in every direction, and `backward` undoes the product."""

    mean: np.ndarray
    forward: np.ndarray
    backward: np.ndarray


def fold_in(
    adjacency: sp.csr_array, tables: list[np.ndarray], old: np.ndarray, new: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """Fill the rows `new` of the tables, which are zero, from the rows `old`. `adjacency` is symmetric.

    Returns the new rows that no path joins to an old one. Each such component gets a random direction.
    """
    is_old = np.zeros(adjacency.shape[0], np.float32)
    is_old[old] = 1
    degrees = np.diff(adjacency.indptr)
    old_with_edges = old[degrees[old] > 0]
    eligible = old_with_edges if len(old_with_edges) else old
    examples = generator.choice(eligible, min(len(eligible), _MAX_EXAMPLES), replace=False)

    discounts = np.maximum(degrees, 1) ** -_HUB_DISCOUNT
    new_edges = scaled(adjacency[new], np.ones(len(new)), discounts)
    among_new = new_edges[:, new]
    hops = dijkstra(among_new, indices=np.flatnonzero(new_edges @ is_old), unweighted=True, min_only=True)
    is_cut_off = np.isinf(hops)
    for table in tables:
        _fill_with_neighbour_means(new_edges, table, new, hops, is_old)

    example_edges = scaled(adjacency[examples], np.ones(len(examples)), discounts)
    is_loop = example_edges.indices == np.repeat(examples, np.diff(example_edges.indptr))
    example_edges.data[is_loop] = 0
    has_old_neighbours = example_edges @ is_old > 0
    # If the graph holds only a few of the old nodes' edges, the plain mean is better than a regression on them.
    if has_old_neighbours.sum() >= min(len(old) / 2, _MAX_EXAMPLES / 3):
        example_means = (mean_matrix(example_edges, is_old) @ tables[0])[has_old_neighbours]
        reached = new[~is_cut_off]
        new_means = tables[0][reached]
        for table in tables:
            vectors = table[examples[has_old_neighbours]]
            table[reached] = _means_to_vectors(example_means, vectors, new_means, tables[0][examples])

    if is_cut_off.any():
        directions = _random_directions(among_new[is_cut_off][:, is_cut_off], tables[0].shape[1], generator)
        for table in tables:
            table[new[is_cut_off]] = row_norms(table[examples]).mean() * directions
    return new[is_cut_off]


def fold_in_by_relations(
    entities: np.ndarray, relations: np.ndarray, triples: EdgeTable, known: np.ndarray
) -> np.ndarray:
    """Place the entities that are not `known` where their neighbours' relations point. Returns the flags, updated."""
    both_ways = triples.followed_by(triples.reversed())
    directions = np.repeat([0, 1], len(triples))
    usual_length = row_norms(entities[known]).mean()
    known = known.copy()
    while True:
        leads_to_unknown = known[both_ways.sources] & ~known[both_ways.targets]
        if not leads_to_unknown.any():
            return known
        frontier = both_ways.take(leads_to_unknown)
        predicted = rotated(entities[frontier.sources], relations[directions[leads_to_unknown], frontier.relations])
        np.add.at(entities, frontier.targets, predicted)
        placed = np.unique(frontier.targets)
        entities[placed] = usual_length * unit_rows(entities[placed])
        known[placed] = True


def fold_in_by_histories(items: np.ndarray, events: EdgeTable) -> None:
    """Place each item whose row is zero among the other items that its users chose. The last column is a bias."""
    choices = events.flags(len(items), directed=True).astype(np.float32)
    new = np.flatnonzero(~items.any(axis=1) & (choices.sum(axis=0) > 0))
    users = unit_rows(choices @ items[:, :-1])
    items[new, :-1] = unit_rows(choices[:, new].T @ users)


def mean_matrix(edges: sp.csr_array, known: np.ndarray) -> sp.csr_array:
    """Return the matrix that takes the weighted mean over each row's known neighbours."""
    return scaled(edges, 1 / divisors(edges @ known), known)


def _fill_with_neighbour_means(
    new_edges: sp.csr_array, table: np.ndarray, new: np.ndarray, hops: np.ndarray, is_old: np.ndarray
) -> None:
    """Fill the new rows outward from the old nodes, one hop at a time, and then smooth them."""
    known = is_old.copy()
    reached = np.flatnonzero(np.isfinite(hops))
    reached = reached[np.argsort(hops[reached], kind="stable")]
    for ring in np.split(reached, np.flatnonzero(np.diff(hops[reached])) + 1):
        table[new[ring]] = mean_matrix(new_edges[ring], known) @ table
        known[new[ring]] = 1
    means = mean_matrix(new_edges[reached], known)
    for _ in range(_SMOOTHING_STEPS):
        table[new[reached]] = means @ table


def _means_to_vectors(means: np.ndarray, vectors: np.ndarray, queries: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Fit a ridge regression from the neighbours' `means` to the nodes' `vectors`, and apply it to `queries`.

    Inputs and targets are whitened, or the few strong directions that all nodes share would dominate the fit.
    The inputs' whitening is measured on `sample`, which holds rows of the table that the means were taken from.
    """
    of_inputs = _whitening(sample)
    inputs = unit_rows((means - of_inputs.mean) @ of_inputs.forward)
    queries = unit_rows((queries - of_inputs.mean) @ of_inputs.forward)
    of_targets = _whitening(vectors)
    centred = vectors - of_targets.mean
    targets = unit_rows(centred @ of_targets.forward)
    dim = vectors.shape[1]
    # The weights shrink toward the identity, so with few examples a mean stays much as it is.
    penalty = _RIDGE_PENALTY * (len(inputs) / dim + dim / 4)
    weights = solve_ridge(inputs.T @ inputs, inputs.T @ targets + penalty * np.eye(dim), penalty)
    return of_targets.mean + row_norms(centred).mean() * unit_rows(queries @ weights @ of_targets.backward)


def _whitening(rows: np.ndarray) -> _Whitening:
    mean = rows.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh((rows - mean).T @ (rows - mean))
    scales = np.sqrt(np.maximum(variances, 0) + _WHITENING_PENALTY * variances.mean() + 1e-30)
    return _Whitening(mean, forward=axes / scales @ axes.T, backward=axes * scales @ axes.T)


def _random_directions(adjacency: sp.csr_array, dim: int, generator: np.random.Generator) -> np.ndarray:
    """Draw a unit vector for each node, close to one random direction for each connected component."""
    count, components = connected_components(adjacency, directed=False)
    directions = generator.standard_normal((count, dim))[components]
    return unit_rows(directions + _JITTER * generator.standard_normal(directions.shape))
