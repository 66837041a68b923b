"""`changed_nodes`: whose place in a graph has moved between two snapshots.

Both snapshots are embedded as one graph. A node's place in each is the mean vector of its neighbours there.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit, logit

from nx_rnce._core.linalg.dense import divisors, row_norms, unit_rows
from nx_rnce._core.linalg.products import sparse_product, transition_matrix, without_loops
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
from nx_rnce.graph.typed import schema_of
from nx_rnce.io.later_rows import later_graph, read_later
from nx_rnce.links.embedding import quiet_about_isolated_nodes
from nx_rnce.methods.catalogue import embed

# A node's spread is shrunk toward the median, as if it had this many more neighbours.
_PRIOR_NEIGHBOURS = 10
# Chance is simulated until there are about this many values, within these numbers of trials.
_NULL_VALUES = 200_000
_TRIALS = 3, 100
# A node is compared with the simulated values of nodes of like degree, in groups of at least this many.
_MIN_GROUP = 200
_MAX_GROUPS = 10
_NEAR = 5
_STATUSES = np.array(["no edges", "went", "came", "stayed"], object)


class _Snapshots(NamedTuple):
    """Two symmetric matrices of weights, on the nodes of both."""

    before: sp.csr_array
    after: sp.csr_array

    def shuffled(self, generator: np.random.Generator) -> "_Snapshots":
        """As chance could have made them: which of a pair's two weights comes first is drawn anew.

        A graph or a node that has lost most of its edges loses about as many again.
        """
        gaps = sp.triu(self.before - self.after, format="coo")
        ends, has_fallen = np.append(gaps.row, gaps.col), np.tile(gaps.data > 0, 2)
        overall = (has_fallen.sum() + 1) / (len(has_fallen) + 2)
        by_node = (np.bincount(ends, has_fallen, gaps.shape[0]) + overall) / (
            np.bincount(ends, minlength=gaps.shape[0]) + 1
        )
        falls = generator.random(gaps.nnz) < expit(logit(by_node[gaps.row]) + logit(by_node[gaps.col]) - logit(overall))
        gaps.data *= falls != (gaps.data > 0)
        swapped = (gaps + gaps.T).tocsr()
        return _Snapshots(self.before - swapped, self.after + swapped)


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
    The direction of edges and the nodes' features do not count.

    Parameters
    ----------
    before, after : graph or path
        Two snapshots with the same ids: anything that :func:`embed` takes, or files. `after` is read as `before` is.
    {options}

    Returns
    -------
    pandas.DataFrame
        A row for each ``node``, the most changed first. ``change`` is how far it has moved, as a multiple of what
        drawing its neighbours afresh would give. ``p_value`` is how often chance moves a node of its degree as far.
        ``was_near`` and ``now_near`` list its five nearest. Its ``status`` is "stayed" if it has edges in both
        snapshots. Otherwise it is "came", "went" or "no edges", and the node has no change and no p-value.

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
    nodes, snapshots = _read_snapshots(before, after, reading.with_defaults(GraphOptions(time=False)))
    stream = Stream.from_seed(options.seed)
    vectors = _joint_vectors(snapshots, options, stream)
    is_before, is_after = (np.diff(matrix.indptr) > 0 for matrix in snapshots)
    with ThreadPool(options.workers or usable_cores()) as pool:
        changes = _changes(snapshots, vectors, pool)
        p_values = _p_values(changes, snapshots, vectors, pool, stream.generator())
        was_near, now_near = (_nearest(matrix, vectors, nodes, pool) for matrix in snapshots)
    columns = {"node": pandas_index(nodes), "change": changes, "p_value": p_values}
    columns |= {"was_near": was_near, "now_near": now_near, "status": _STATUSES[is_before + 2 * is_after]}
    return pd.DataFrame(columns).sort_values(["change", "status"], ascending=[False, True], ignore_index=True)


def _read_snapshots(before: Any, after: Any, options: GraphOptions) -> tuple[list[Hashable], _Snapshots]:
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

    if len(second) == 0 or (measures.isolated(second) | is_new).all():
        raise ValueError(
            f"The snapshots have no node with edges in common: one has {some(first.nodes[:3])}, the other "
            f"{some(second.nodes[:3]) or 'none'}. Give them the same ids. If those differ, match_nodes can pair them."
        )
    return nodes, _Snapshots(matrix_of(first, np.arange(len(first))), matrix_of(second, rows))


def _joint_vectors(snapshots: _Snapshots, options: Options, stream: Stream) -> np.ndarray:
    seed = None if options.seed is None else stream.child("vectors").generator()
    union = snapshots.before.maximum(snapshots.after)
    with quiet_about_isolated_nodes():
        kv = embed(union, uncertainty=0, seed=seed, workers=options.workers, progress=options.progress)
    return unit_rows(kv.vectors)


def _changes(snapshots: _Snapshots, vectors: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """The squared distance between a node's two places, over its expected value. NaN without edges in both."""
    shares = [transition_matrix(matrix) for matrix in snapshots]
    places = [sparse_product(matrix, vectors, pool) for matrix in shares]
    # One over the effective number of neighbours.
    concentrations = np.array([matrix.multiply(matrix).sum(axis=1) for matrix in shares], float)
    stayed = concentrations.all(axis=0)
    counts = 1 / divisors(concentrations)
    # The variance of a node's neighbours within one snapshot. They are unit vectors.
    squares = (counts * (1 - np.square([row_norms(place) for place in places]))).sum(axis=0)
    freedom = counts.sum(axis=0) - 2
    is_measured = stayed & (freedom > 0.5)
    typical = max(np.median(squares[is_measured] / freedom[is_measured]), 1e-3) if is_measured.any() else 1.0
    spreads = (squares + _PRIOR_NEIGHBOURS * typical) / (freedom + _PRIOR_NEIGHBOURS)
    expected = spreads * concentrations.sum(axis=0)
    return np.where(stayed, row_norms(places[0] - places[1]) ** 2 / divisors(expected), np.nan)


def _p_values(
    changes: np.ndarray, snapshots: _Snapshots, vectors: np.ndarray, pool: ThreadPool, generator: np.random.Generator
) -> np.ndarray:
    """A permutation test, whose trials are pooled over the nodes of like degree."""
    trials = int(np.clip(_NULL_VALUES // len(changes), *_TRIALS))
    by_chance = np.array([_changes(snapshots.shuffled(generator), vectors, pool) for _ in range(trials)])
    rows = np.flatnonzero(~np.isnan(changes))
    degrees = np.minimum(np.diff(snapshots.before.indptr), np.diff(snapshots.after.indptr))
    by_degree = rows[np.argsort(degrees[rows], kind="stable")]
    p_values = np.full(len(changes), np.nan)
    for group in np.array_split(by_degree, np.clip(len(rows) // _MIN_GROUP, 1, _MAX_GROUPS)):
        null = by_chance[:, group]
        null = np.sort(null[~np.isnan(null)])
        # A little under the change, so that rounding breaks no ties.
        as_far = len(null) - np.searchsorted(null, changes[group] * (1 - 1e-4) - 1e-6)
        p_values[group] = (as_far + 1) / (len(null) + 1)
    return p_values


def _nearest(
    matrix: sp.csr_array, vectors: np.ndarray, nodes: list[Hashable], pool: ThreadPool
) -> list[list[Hashable]]:
    """For each node with edges in a snapshot, those whose places there are nearest to its own."""
    rows = np.flatnonzero(np.diff(matrix.indptr))
    found, cosines = nearest_others(unit_rows(sparse_product(matrix[rows], vectors, pool)), _NEAR)
    lists: list[list[Hashable]] = [[] for _ in nodes]
    for row, others, count in zip(rows.tolist(), rows[found].tolist(), np.isfinite(cosines).sum(axis=1), strict=True):
        lists[row] = [nodes[other] for other in others[:count]]
    return lists
