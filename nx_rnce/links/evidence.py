"""Some signals on one graph: the candidates that they propose, and their columns for each pair."""

from typing import Any

import numpy as np

from nx_rnce.links.candidates import distinct
from nx_rnce.links.context import CandidatePool, Context, QueryBatch
from nx_rnce.links.paths.search import most_popular
from nx_rnce.links.signals.catalogue import prepared
from nx_rnce.links.signals.signal import Candidates
from nx_rnce.validation.metrics import entries

# Up to so many pairs that could be an edge, all are candidates.
_FEW_PAIRS = 500_000
_SHORTEST_LIST, _MOST_FOR_DEGREE = 20, 300


class Evidence:
    def __init__(self, context: Context, settings: dict[str, dict[str, Any]]) -> None:
        self.context, self.signals = context, [prepared(context, name, own) for name, own in settings.items()]
        self.columns = [column for signal in self.signals for column in signal.columns]
        self.names = tuple(column.name for column in self.columns)
        self.place = {name: place for place, name in enumerate(self.names)}
        if len(self.place) < len(self.names):
            raise RuntimeError("Two signals have a column of one name.")
        self._mirror = np.array([self.place[column.mirror or column.name] for column in self.columns])
        self._has_mirror = all(signal.has_mirror for signal in self.signals)

    def list_sizes(self, batch: QueryBatch, k: int, by_degree: bool = False) -> np.ndarray:
        """How many candidates to ask of each search. A hub has more missing edges than other nodes."""
        degrees = batch.edges.indptr[batch.rows + 1] - batch.edges.indptr[batch.rows]
        extra = np.minimum(degrees // 3, _MOST_FOR_DEGREE) * by_degree
        return max(3 * min(k, len(self.context.graph)) // 2, _SHORTEST_LIST) + extra.astype(np.int64)

    def candidates(
        self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray, repeats: bool = False
    ) -> Candidates:
        """Each source's shortlist of new pairs, at least `sizes` if there are so many; and its `repeats`."""
        count, offered = len(pool.allowed), len(pool.by_popularity)
        if batch.view.pair_count <= _FEW_PAIRS or offered <= 3 * sizes.min():
            found = [most_popular(pool.by_popularity, batch.known, batch.rows, np.full(len(batch.rows), offered))]
        else:
            found = self._proposed(batch, pool, np.minimum(sizes, offered))
        if repeats:
            owners, targets = batch.edges[batch.rows].nonzero()
            kept = pool.allowed[targets] & (
                batch.visitor is not None or ~entries(batch.view.barred, batch.rows[owners], targets)
            )
            found.append((owners[kept], targets[kept]))
        return np.divmod(_codes(found, count), count)

    def _proposed(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        usable = [own for own in self.signals if own.has_mirror or not batch.is_backward]
        found = [each for own in usable if not own.is_last_resort for each in own.propose(batch, pool, sizes)]
        # Where paths lead to few nodes, the rest have to find more.
        counts = np.bincount(_codes(found, len(pool.allowed)) // len(pool.allowed), minlength=len(sizes))
        if len(few := np.flatnonzero(counts < sizes)):
            more = [most_popular(pool.by_popularity, batch.known, batch.rows[few], sizes[few])]
            more += [
                each for own in usable if own.is_last_resort for each in own.propose(batch.part(few), pool, sizes[few])
            ]
            found += [(few[owners], targets) for owners, targets in more]
        return found

    def as_asked(self, batch: QueryBatch, owners: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Each signal's columns for the pairs of `batch.rows[owners]` and `targets`. A source's pairs are adjacent."""
        sources, targets = batch.rows[owners].astype(np.int64), targets.astype(np.int64)
        return [signal.compute(batch, sources, targets) for signal in self.signals]

    def pair_features(self, batch: QueryBatch, owners: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A row for each pair, which is the same whichever of its ends asks."""
        if len(owners) == 0:
            return np.empty((0, len(self.names)), np.float32)
        if self._has_mirror or not batch.is_backward:
            return self.joined(batch, owners, targets, self.as_asked(batch, owners, targets))
        order, features = np.argsort(targets, kind="stable"), np.empty((len(owners), len(self.names)), np.float32)
        forward = batch.view.opposite().batch(targets[order])
        features[order] = self.pair_features(forward, np.arange(len(order)), batch.rows[owners[order]])
        return features

    def joined(self, batch: QueryBatch, owners: np.ndarray, targets: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
        features = np.hstack(parts, dtype=np.float32)
        if len(turned := np.flatnonzero(self.are_turned(batch, batch.rows[owners], targets))):
            features[turned] = features[turned][:, self._mirror]
        return features

    def are_turned(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """An undirected pair begins at its end of the lower type, or else of the lower degree or row."""
        context = self.context
        if context.graph.directed:
            return np.full(len(targets), batch.view.backward)
        degrees, types = context.network.degree, context.types[targets]
        own, other = degrees[sources] if batch.visitor is None else batch.edges.nnz, degrees[targets]
        return np.where(types == batch.type, (own > other) | ((own == other) & (sources > targets)), types < batch.type)


def _codes(found: list[Candidates], count: int) -> np.ndarray:
    return distinct(
        np.concatenate(
            [np.empty(0, np.int64), *(owners.astype(np.int64) * count + targets for owners, targets in found)]
        )
    )
