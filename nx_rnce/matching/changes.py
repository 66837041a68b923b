"""`changed_nodes`: whose place in a graph has moved between two snapshots.

Both snapshots are embedded as one graph. A node's place in each is the mean vector of its neighbours there.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import multiply_add, sparse_product, transition_matrix, without_loops
from nx_rnce._core.linalg.search import nearest_others
from nx_rnce._core.options.declarations import GraphOptions, Options, TableOptions
from nx_rnce._core.options.signatures import Seed, documented, refuse_unknown
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.messages import some
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.weight_tempering import tempered
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import UNKNOWN, NodeIndex, pandas_index
from nx_rnce.graph.typed import schema_of, type_codes
from nx_rnce.io.later_rows import later_graph, read_later
from nx_rnce.links.embedding import quiet_about_isolated_nodes
from nx_rnce.methods.catalogue import embed

# A node's variance is shrunk toward the median, as if it had this many more neighbours.
_PRIOR_NEIGHBOURS = 10
_MIN_VARIANCE = 1e-3
# Shares that differ by less than this differ by rounding.
_MIN_DIFFERENCE = 1e-10
# Chance is simulated until there are about this many values, within these numbers of trials.
_NULL_VALUES = 200_000
_TRIALS = 3, 200
# The trials of nodes whose edges differ about as much are pooled, in groups of at least this many.
_MIN_GROUP = 200
_MAX_GROUPS = 10
_NEAR = 5
_STATUSES = np.array(["no edges", "went", "came", "stayed"], object)


class _Snapshots(NamedTuple):
    """Two symmetric matrices of weights, on the nodes of both."""

    before: sp.csr_array
    after: sp.csr_array


class _Neighbours(NamedTuple):
    """Some nodes' neighbours in either snapshot as CSR arrays, with their shares of the node's weight in each."""

    indptr: np.ndarray
    indices: np.ndarray
    shares: np.ndarray  # a row for before, and one for after

    @classmethod
    def of(cls, snapshots: _Snapshots, rows: np.ndarray) -> "_Neighbours":
        shares = [transition_matrix(matrix[rows]) for matrix in snapshots]
        union = shares[0] + shares[1]
        cells = np.repeat(np.arange(len(rows)), np.diff(union.indptr)), union.indices
        return cls(union.indptr, union.indices, np.array([matrix[cells] for matrix in shares]))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each neighbour, by node."""
        return np.add.reduceat(values, self.indptr[:-1], axis=-1, dtype=float)

    def shuffled(self, generator: np.random.Generator) -> "_Neighbours":
        """As chance could have it: which of a node's neighbours are old, new or lasting is drawn anew."""
        owners = np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))
        return self._replace(indices=self.indices[np.argsort(owners + generator.random(len(owners)))])


class _Moves(NamedTuple):
    """By node."""

    squared_distances: np.ndarray  # between its two places
    squares: np.ndarray  # of its neighbours' distances from its place in the same snapshot, summed
    freedom: np.ndarray  # the degrees of freedom in that sum

    @classmethod
    def of(cls, neighbours: _Neighbours, vectors: PaddedMatrix, pool: ThreadPool) -> "_Moves":
        shape = len(neighbours.indptr) - 1, len(vectors.values)
        places = [PaddedMatrix(shape[0], vectors.values.shape[1]) for _ in neighbours.shares]
        for shares, place in zip(neighbours.shares, places, strict=True):
            matrix = sp.csr_array((shares, neighbours.indices, neighbours.indptr), shape)
            multiply_add(matrix, vectors, place, pool, (1.0, 0.0, 0.0), added=place)
        counts = 1 / neighbours.sums(neighbours.shares**2)  # the effective numbers of neighbours
        variances = 1 - np.square([row_norms(place.values) for place in places])  # of unit vectors
        distances = row_norms(places[0].values - places[1].values) ** 2
        return cls(distances, (counts * variances).sum(axis=0), counts.sum(axis=0) - 2)

    def typical_variance(self) -> float:
        is_measured = self.freedom > 0.5
        variances = self.squares[is_measured] / self.freedom[is_measured]
        return max(float(np.median(variances)), _MIN_VARIANCE) if len(variances) else 1.0

    def standardized(self, typical_variance: float) -> np.ndarray:
        """The squared distances, in units of the variance of each node's neighbours."""
        variances = (self.squares + _PRIOR_NEIGHBOURS * typical_variance) / (self.freedom + _PRIOR_NEIGHBOURS)
        return self.squared_distances / variances


@documented
def changed_nodes(
    before: Any,
    after: Any,
    *,
    weight: str | None = "weight",
    node_type: Any = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    seed: Seed | None = None,
    workers: int | None = None,
    progress: bool | None = None,
    **table: Unpack[TableOptions],
) -> pd.DataFrame:
    """Find the nodes whose place in the graph has moved by more than chance would move it.

    A node has moved if its neighbours are now of another kind. More or fewer edges to the same kind are no change.
    The direction and the relation of an edge, and the nodes' features, do not count.

    Parameters
    ----------
    before, after : graph or path
        Two snapshots with the same ids: anything that :func:`embed` takes, or files. `after` is read as `before` is.
    {options}

    Returns
    -------
    pandas.DataFrame
        A row for each ``node``, the most changed first. ``change`` is how far it has moved, as a multiple of what
        drawing its neighbours afresh would give. ``p_value`` is how often chance moves a node as far when as many
        edges differ. ``was_near`` and ``now_near`` list the five nearest of its type. Its ``status`` is "stayed" if it
        has edges in both snapshots. Otherwise it is "came", "went" or "no edges", and the node has no change and no
        p-value.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> before = nx.planted_partition_graph(4, 25, 0.4, 0.01, seed=0)
    >>> after = nx.relabel_nodes(nx.planted_partition_graph(4, 25, 0.4, 0.01, seed=1), {3: 90, 90: 3})
    >>> sorted(nx_rnce.changed_nodes(before, after, seed=0).node[:2])
    [3, 90]
    """
    refuse_unknown(changed_nodes, table)
    roles = {"edge_type": edge_type, "time": time, "rating": rating}
    reading = GraphOptions.checked(weight=weight, node_type=node_type, **roles, **table)
    options = Options.checked(seed=seed, workers=workers, progress=progress)
    nodes, types, snapshots = _read_snapshots(before, after, reading.with_defaults(GraphOptions(time=False)))
    stream = Stream.from_seed(options.seed)
    vectors = _joint_vectors(snapshots, options, stream)
    is_before, is_after = (np.diff(matrix.indptr) > 0 for matrix in snapshots)
    with ThreadPool(options.workers or usable_cores()) as pool:
        stayed = np.flatnonzero(is_before & is_after)
        changes, p_values = np.full((2, len(nodes)), np.nan)
        changes[stayed], p_values[stayed] = _tested_changes(snapshots, stayed, vectors, pool, stream.generator())
        was_near, now_near = (_nearest(matrix, vectors, nodes, types, pool) for matrix in snapshots)
    columns = {"node": pandas_index(nodes), "change": changes, "p_value": p_values}
    columns |= {"was_near": was_near, "now_near": now_near, "status": _STATUSES[is_before + 2 * is_after]}
    return pd.DataFrame(columns).sort_values(["change", "status"], ascending=[False, True], ignore_index=True)


def _read_snapshots(before: Any, after: Any, options: GraphOptions) -> tuple[list[Hashable], np.ndarray, _Snapshots]:
    """The nodes of both, their types' codes, and the edges."""
    first = read_later(before, None, options, False)
    index = NodeIndex.of(first)
    second = later_graph(after, index, schema_of(first), options)
    rows = index.exact_rows(second.nodes)
    is_new = rows == UNKNOWN
    rows[is_new] = len(first) + np.arange(is_new.sum())
    nodes = [*first.nodes, *(second.nodes[row] for row in np.flatnonzero(is_new).tolist())]

    def matrix_of(graph: CSRGraph, rows: np.ndarray) -> sp.csr_array:
        cells = without_loops(measures.symmetric_matrix(tempered(graph))).tocoo()
        return sp.csr_array((cells.data, (rows[cells.row], rows[cells.col])), (len(nodes), len(nodes)), np.float32)

    if len(second) == 0 or measures.isolated(first)[rows[~is_new & ~measures.isolated(second)]].all():
        raise ValueError(
            f"The snapshots have no node with edges in common: one has {some(first.nodes[:3])}, the other "
            f"{some(second.nodes[:3]) or 'none'}. Give them the same ids. If those differ, match_nodes can pair them."
        )
    types = np.append(type_codes(first), type_codes(second)[is_new]) if first.node_types else np.zeros(len(nodes))
    return nodes, types, _Snapshots(matrix_of(first, np.arange(len(first))), matrix_of(second, rows))


def _joint_vectors(snapshots: _Snapshots, options: Options, stream: Stream) -> np.ndarray:
    seed = None if options.seed is None else stream.child("vectors").generator()
    union = snapshots.before.maximum(snapshots.after)
    with quiet_about_isolated_nodes():
        kv = embed(union, uncertainty=0, seed=seed, workers=options.workers, progress=options.progress)
    return unit_rows(kv.vectors)


def _tested_changes(
    snapshots: _Snapshots, rows: np.ndarray, vectors: np.ndarray, pool: ThreadPool, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The changes of rows that have edges in both snapshots, and their p-values."""
    table, neighbours = PaddedMatrix.of(vectors), _Neighbours.of(snapshots, rows)
    moves = _Moves.of(neighbours, table, pool)
    typical_variance = moves.typical_variance()
    distances = moves.standardized(typical_variance)
    changes, p_values = distances / neighbours.sums(neighbours.shares**2).sum(axis=0), np.ones(len(rows))

    # The more of a node's edges differ, the further chance moves it. So nodes are compared per unit of that.
    differences = neighbours.sums((neighbours.shares[0] - neighbours.shares[1]) ** 2)
    tested = np.flatnonzero(differences > _MIN_DIFFERENCE)
    if len(tested) == 0:
        return changes, p_values
    differing = _Neighbours.of(snapshots, rows[tested])
    trials = range(np.clip(_NULL_VALUES // len(tested), *_TRIALS))
    by_chance = [_Moves.of(differing.shuffled(generator), table, pool).standardized(typical_variance) for _ in trials]
    observed, null = distances[tested] / differences[tested], np.array(by_chance) / differences[tested]
    groups = np.clip(len(tested) // _MIN_GROUP, 1, _MAX_GROUPS)
    for group in np.array_split(np.argsort(differences[tested], kind="stable"), groups):
        pooled = np.sort(null[:, group], axis=None)
        # A little under the value, so that rounding breaks no ties.
        as_far = len(pooled) - np.searchsorted(pooled, observed[group] * (1 - 1e-4) - 1e-6)
        p_values[tested[group]] = (as_far + 1) / (len(pooled) + 1)
    return changes, p_values


def _nearest(
    matrix: sp.csr_array, vectors: np.ndarray, nodes: list[Hashable], types: np.ndarray, pool: ThreadPool
) -> list[list[Hashable]]:
    """For each node with edges in a snapshot, those of its type whose places there are nearest to its own."""
    has_edges = np.diff(matrix.indptr) > 0
    lists: list[list[Hashable]] = [[] for _ in nodes]
    for code in np.unique(types[has_edges]):
        rows = np.flatnonzero(has_edges & (types == code))
        found, cosines = nearest_others(unit_rows(sparse_product(matrix[rows], vectors, pool)), _NEAR)
        counts = np.isfinite(cosines).sum(axis=1)
        for row, others, count in zip(rows.tolist(), rows[found].tolist(), counts, strict=True):
            lists[row] = [nodes[other] for other in others[:count]]
    return lists
