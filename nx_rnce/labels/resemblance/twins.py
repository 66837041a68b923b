"""Twins: labelled nodes that lie far closer to each other than any unlabelled node lies to a labelled one."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from nx_rnce._core.linalg.dense import row_norms, row_slices
from nx_rnce._core.runtime.messages import warn
from nx_rnce.labels.node_inputs import NodeInputs, standard_distance
from nx_rnce.labels.resemblance.groups import FALSE_ALARM, NodeGroups, chance_of_so_few, most_if_lacking

# The test takes as many nodes of each group as make so many distances, and at least so many.
_MAX_DISTANCES, _MIN_SAMPLE = 20_000_000, 1500
_MIN_TWINS, _MIN_TWIN_SHARE = 10, 0.1
# Of the squared distance from a usual unlabelled node to the nearest labelled one.
_MAX_RADIUS_SHARE = 0.3
# A larger set of close nodes, as a share of the labelled, is a region of the graph. No fold could hold it.
_MAX_GROUP_SHARE = 0.2
# As a share of a table's variance. Below it, squared distances are rounding errors.
_ROUNDING = 1e-4


def twin_groups(inputs: NodeInputs, groups: NodeGroups) -> np.ndarray | None:
    """A number for each node of the graph, which twins share. None if the labelled nodes have no twins of their own."""
    if not groups.unlabelled.any():
        return None
    rows, node_count = np.flatnonzero(groups.labelled), len(groups.labelled)
    spaces = [inputs.vectors, *([np.hstack(inputs.feature_tables)] if inputs.feature_tables else [])]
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
        "labelled twin with nearly the same neighbours or features, and the other nodes have none. Twins are held out "
        "together, so that the report holds for the others."
    )
    return np.where(is_region, node_count + np.arange(node_count), numbers)


def _twin_radius(inputs: NodeInputs, table: np.ndarray, groups: NodeGroups) -> float:
    """The squared distance within which labelled nodes have another and the unlabelled have none, or else 0."""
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
    # From the samples to all nodes. A sample may have missed one.
    twins = close_labelled * len(labelled) / len(of_labelled)
    others = (close_unlabelled + (len(of_unlabelled) < len(unlabelled))) * len(unlabelled) / len(of_unlabelled)
    room = most_if_lacking(twins + others, groups.unlabelled_share) - others
    is_clear = is_no_chance & (room >= 0) & (twins >= _MIN_TWIN_SHARE * len(labelled))
    is_clear &= radii < _MAX_RADIUS_SHARE * np.median(of_unlabelled)
    # The smallest radius that has nearly all the twins.
    return float(radii[is_clear & (twins >= 0.98 * twins[is_clear].max())][0]) if is_clear.any() else 0.0


def _nearest_distances(inputs: NodeInputs, table: np.ndarray, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    nearest, others = np.empty(len(queries), np.float32), table[rows]

    def fill(part: slice) -> None:
        distances = _squared_distances(table[queries[part]], others)
        distances[queries[part, None] == rows] = np.inf
        nearest[part] = distances.min(axis=1)

    inputs.pool.for_each(fill, row_slices(len(queries), len(rows)))
    return nearest


def _pairs_within(table: np.ndarray, rows: np.ndarray, radius: float) -> np.ndarray:
    """Join each of the `rows` to the first and the last of those within the radius, which keeps close sets whole."""
    pairs, others = [], table[rows]
    for part in row_slices(len(rows), len(rows)):
        is_close = _squared_distances(others[part], others) < radius
        is_close[np.arange(len(is_close)), np.arange(len(rows))[part]] = True
        for partners in is_close.argmax(axis=1), len(rows) - 1 - is_close[:, ::-1].argmax(axis=1):
            pairs.append(np.array([rows[part], rows[partners]]))
    return np.hstack(pairs)


def _squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    distances = left @ (-2 * right.T)
    distances += row_norms(left)[:, None] ** 2
    distances += row_norms(right) ** 2
    return distances
