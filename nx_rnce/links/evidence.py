"""A set of signals on one graph: the candidates that they propose, and their columns for each pair."""

import numpy as np

from nx_rnce.links.candidates import Candidates, most_popular, union_codes
from nx_rnce.links.signals.catalogue import SignalSettings, prepared_signal
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch
from nx_rnce.links.workspace import Workspace
from nx_rnce.validation.ranking_metrics import entries

# In a graph with at most so many possible pairs, all are candidates.
_MAX_PAIRS_WITHOUT_SEARCH = 500_000
_MIN_LIST_SIZE = 20
_MAX_EXTRA_FOR_HUBS = 300


class Evidence:
    """Signals that are prepared on one graph.

    Attributes
    ----------
    columns, names : those of all signals, in order
    place : the position of each column, by its name
    """

    def __init__(self, snapshot: Snapshot, workspace: Workspace, settings: SignalSettings) -> None:
        self.snapshot = snapshot
        self.workspace = workspace
        self.signals = [prepared_signal(snapshot, workspace, name, settings[name]) for name in settings]
        self.columns = [column for signal in self.signals for column in signal.columns]
        self.names = tuple(column.name for column in self.columns)
        self.place = {name: place for place, name in enumerate(self.names)}
        if len(self.place) < len(self.names):
            raise RuntimeError("Two signals have a column of the same name.")
        self._mirrors = np.array([self.place[column.mirror or column.name] for column in self.columns])
        self._is_reversible = all(signal.is_reversible for signal in self.signals)

    def list_sizes(self, batch: QueryBatch, k: int, by_degree: bool = False) -> np.ndarray:
        """How many candidates each search should find for each source, to rank its best `k`.

        `by_degree` gives a hub more, since it has more missing edges than other nodes.
        """
        size = max(3 * min(k, len(self.snapshot.graph)) // 2, _MIN_LIST_SIZE)
        sizes = np.full(len(batch.rows), size, np.int64)
        if by_degree:
            degrees = batch.edges.indptr[batch.rows + 1] - batch.edges.indptr[batch.rows]
            sizes += np.minimum(degrees // 3, _MAX_EXTRA_FOR_HUBS)
        return sizes

    def candidates(
        self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray, repeats: bool = False
    ) -> Candidates:
        """Each source's shortlist: at least its size of new pairs, if there are so many. `repeats` adds its edges."""
        node_count, pool_size = len(pool.allowed), len(pool.by_popularity)
        if batch.view.pair_count <= _MAX_PAIRS_WITHOUT_SEARCH or pool_size <= 3 * sizes.min():
            lists = [most_popular(pool.by_popularity, batch.known, batch.rows, np.full(len(batch.rows), pool_size))]
        else:
            lists = self._proposals(batch, pool, np.minimum(sizes, pool_size))
        if repeats:
            positions, targets = batch.edges[batch.rows].nonzero()
            is_kept = pool.allowed[targets]
            if batch.visitor is None:
                is_kept &= ~entries(batch.view.barred, batch.rows[positions], targets)
            lists.append((positions[is_kept], targets[is_kept]))
        return np.divmod(union_codes(lists, node_count), node_count)

    def _proposals(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        """The signals' lists. A source that gets too few candidates also gets popular ones, and the last resorts."""
        signals = [signal for signal in self.signals if signal.is_reversible or not batch.is_backward]
        lists = []
        for signal in signals:
            if not signal.is_last_resort:
                lists += signal.propose(batch, pool, sizes)
        node_count = len(pool.allowed)
        counts = np.bincount(union_codes(lists, node_count) // node_count, minlength=len(sizes))
        short = np.flatnonzero(counts < sizes)
        if len(short) == 0:
            return lists
        extra_lists = [most_popular(pool.by_popularity, batch.known, batch.rows[short], sizes[short])]
        for signal in signals:
            if signal.is_last_resort:
                extra_lists += signal.propose(batch.part(short), pool, sizes[short])
        return lists + [(short[positions], targets) for positions, targets in extra_lists]

    def as_asked(self, batch: QueryBatch, positions: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Each signal's columns, with `batch.rows[positions]` as the sources. The pairs of a source are adjacent."""
        sources, targets = batch.rows[positions].astype(np.int64), targets.astype(np.int64)
        return [signal.compute(batch, sources, targets) for signal in self.signals]

    def pair_features(self, batch: QueryBatch, positions: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The ranker's features: a row for each pair, which is the same whichever of its ends asks."""
        if len(positions) == 0:
            return np.empty((0, len(self.names)), np.float32)
        if self._is_reversible or not batch.is_backward:
            return self.oriented(batch, positions, targets, self.as_asked(batch, positions, targets))
        # Ask from the other end.
        order = np.argsort(targets, kind="stable")
        from_targets = batch.view.opposite().batch(targets[order])
        features = np.empty((len(positions), len(self.names)), np.float32)
        features[order] = self.pair_features(from_targets, np.arange(len(order)), batch.rows[positions[order]])
        return features

    def oriented(
        self, batch: QueryBatch, positions: np.ndarray, targets: np.ndarray, parts: list[np.ndarray]
    ) -> np.ndarray:
        """Join the `parts` that `as_asked` gave, and mirror the columns of the pairs that are reversed."""
        features = np.hstack(parts, dtype=np.float32)
        rows = np.flatnonzero(self.are_reversed(batch, batch.rows[positions], targets))
        if len(rows):
            features[rows] = features[rows][:, self._mirrors]
        return features

    def are_reversed(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Flag the pairs that the ranker sees with their ends swapped.

        It sees a directed pair in the direction of its edge. An undirected pair begins at its end of the lower type,
        or else of the lower degree, or else of the lower row.
        """
        snapshot = self.snapshot
        if snapshot.graph.directed:
            return np.full(len(targets), batch.view.backward)
        source_degrees = snapshot.network.degree[sources] if batch.visitor is None else batch.edges.nnz
        target_degrees = snapshot.network.degree[targets]
        by_degree = (source_degrees > target_degrees) | ((source_degrees == target_degrees) & (sources > targets))
        target_types = snapshot.types[targets]
        return np.where(target_types == batch.type, by_degree, target_types < batch.type)
