"""Twins: labelled nodes that lie far closer to each other than most unlabelled nodes lie to a labelled one."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from nx_rnce._core.linalg.dense import row_slices, squared_distances, unit_rows
from nx_rnce._core.runtime.messages import warn
from nx_rnce.labels.node_inputs import NodeInputs, standard_distance
from nx_rnce.labels.resemblance.groups import FALSE_ALARM, NodeGroups, chance_of_so_few

# The test takes as many nodes of each group as make so many distances, and at least so many.
_MAX_DISTANCES, _MIN_SAMPLE = 20_000_000, 1500
_SKETCH_SIZE = 64
# With fewer, nodes that agree in all need not be twins.
_MIN_FEATURE_COLUMNS = 4
_MIN_TWINS, _MIN_TWIN_SHARE = 10, 0.1
# The unlabelled nodes may have twins at most this share as often. It can be high, since nothing is left out for it.
_MAX_RATE_RATIO = 0.4
# From members only, it is compared with a rate that holds if one member in so many is unknown.
_MEMBERS_PER_UNKNOWN = 5
# Of the squared distance from a usual unlabelled node to the nearest labelled one.
_MAX_RADIUS_SHARE = 0.6
# A larger set of close nodes, as a share of the labelled, is a region of the graph. No fold could hold it.
_MAX_GROUP_SHARE = 0.2
# As a share of a table's variance. Below it, squared distances are rounding errors.
_ROUNDING = 1e-4


def twin_groups(inputs: NodeInputs, groups: NodeGroups) -> np.ndarray | None:
    """A number for each node of the graph, which twins share. None if the labelled nodes have no twins of their own."""
    if not groups.unlabelled.any():
        return None
    rows, node_count = np.flatnonzero(groups.labelled), len(groups.labelled)
    spaces = [_neighbourhood_sketches(inputs)]
    if sum(table.shape[1] for table in inputs.feature_tables) >= _MIN_FEATURE_COLUMNS:
        spaces.append(np.hstack(inputs.feature_tables))
    pairs = [np.empty((2, 0), np.int64)]
    for table in spaces:
        if radius := _twin_radius(inputs, table, groups):
            pairs.append(_pairs_within(table, rows, radius))
    firsts, seconds = np.hstack(pairs)
    if len(firsts) == 0:
        return None
    links = sp.coo_array((np.ones(len(firsts), bool), (firsts, seconds)), shape=(node_count, node_count))
    numbers = connected_components(links, directed=False)[1]
    sizes = np.bincount(numbers)[numbers]
    is_region = sizes > max(_MAX_GROUP_SHARE * len(rows), 2)
    is_twin = (sizes > 1) & ~is_region
    twin_count = np.count_nonzero(is_twin)
    if twin_count < max(_MIN_TWINS, _MIN_TWIN_SHARE * len(rows)):
        return None
    warn(
        f"{twin_count:,} labelled nodes, such as {inputs.graph.nodes[int(is_twin.argmax())]!r}, have a "
        "labelled twin with nearly the same neighbours or features, and few of the other nodes have. Twins are "
        "held out together, so that the report holds for the others."
    )
    return np.where(is_region, node_count + np.arange(node_count), numbers)


def _neighbourhood_sketches(inputs: NodeInputs) -> np.ndarray:
    """A random projection of each node's edges. Nodes with the same neighbours get the same."""
    directions = (
        inputs.stream.child("sketches").generator().standard_normal((len(inputs.graph), _SKETCH_SIZE), np.float32)
    )
    sketches = inputs.neighbour_means(directions)
    is_isolated = inputs.degrees == 0
    sketches[is_isolated] = directions[is_isolated]
    return unit_rows(sketches, out=sketches)


def _twin_radius(inputs: NodeInputs, table: np.ndarray, groups: NodeGroups) -> float:
    """The squared distance within which labelled nodes have another far more often than the unlabelled, or else 0."""
    labelled, unlabelled = np.flatnonzero(groups.labelled), np.flatnonzero(groups.unlabelled)
    if len(labelled) < _MIN_TWINS:
        return 0.0
    generator, size = inputs.stream.child("twins").generator(), max(_MAX_DISTANCES // len(labelled), _MIN_SAMPLE)
    samples = [generator.permutation(rows)[:size] for rows in (labelled, unlabelled)]
    of_labelled, of_unlabelled = (np.sort(_nearest_distances(inputs, table, sample, labelled)) for sample in samples)
    radii = np.unique(of_labelled) + _ROUNDING * standard_distance(table) ** 2
    close_labelled, close_unlabelled = (np.searchsorted(distances, radii) for distances in (of_labelled, of_unlabelled))

    # Twins come in pairs, which halves the evidence.
    sample_share = len(of_unlabelled) / (len(of_labelled) + len(of_unlabelled))
    is_no_chance = (
        chance_of_so_few(close_unlabelled, close_unlabelled + close_labelled / 2, sample_share) < FALSE_ALARM / 10
    )
    labelled_rates, unlabelled_rates = close_labelled / len(of_labelled), close_unlabelled / len(of_unlabelled)
    if groups.are_members:  # only the unknown members should have twins, and the sample may have missed one
        unknown_count = min(len(labelled) / _MEMBERS_PER_UNKNOWN, len(unlabelled))
        missed = len(of_unlabelled) < len(unlabelled)
        unlabelled_rates = (close_unlabelled + missed) / len(of_unlabelled) * len(unlabelled) / unknown_count
    is_clear = is_no_chance & (unlabelled_rates <= _MAX_RATE_RATIO * labelled_rates)
    is_clear &= radii < _MAX_RADIUS_SHARE * np.median(of_unlabelled)
    excesses = (labelled_rates - unlabelled_rates) * is_clear
    return float(radii[excesses.argmax()]) if excesses.max() >= _MIN_TWIN_SHARE else 0.0


def _nearest_distances(inputs: NodeInputs, table: np.ndarray, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    nearest, others = np.empty(len(queries), np.float32), table[rows]

    def fill(part: slice) -> None:
        distances = squared_distances(table[queries[part]], others)
        distances[queries[part, None] == rows] = np.inf
        nearest[part] = distances.min(axis=1)

    inputs.pool.for_each(fill, row_slices(len(queries), len(rows)))
    return nearest


def _pairs_within(table: np.ndarray, rows: np.ndarray, radius: float) -> np.ndarray:
    """Join each of the `rows` to the first and the last of those within the radius, which keeps close sets whole."""
    pairs, others = [], table[rows]
    for part in row_slices(len(rows), len(rows)):
        is_close = squared_distances(others[part], others) < radius
        is_close[np.arange(len(is_close)), np.arange(len(rows))[part]] = True
        for partners in is_close.argmax(axis=1), len(rows) - 1 - is_close[:, ::-1].argmax(axis=1):
            pairs.append(np.array([rows[part], rows[partners]]))
    return np.hstack(pairs)
