"""What item vectors, trained to predict each next item of the sources' histories, say about a target."""

from typing import Any, Self

import numpy as np

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.options.declarations import Options
from nx_rnce.engine.sampling.histories import NO_ITEM, in_order, latest_items
from nx_rnce.links.candidates import Candidates, nearest
from nx_rnce.links.signals.signal import Column, Reason, Signal, strongest_nodes
from nx_rnce.links.signals.visitor_edges import latest_likes
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch, Visitor
from nx_rnce.links.workspace import Workspace
from nx_rnce.methods.histories import TEMPERATURE, WEIGHTS, train_histories
from nx_rnce.methods.new_nodes.fold_in import fold_in_by_histories

_EVIDENCE = "is like the latest items"


class Sequences(Signal):
    """Its profile has each source's latest items: the latest first, padded with NO_ITEM. `WEIGHTS` has one for each."""

    name = "sequences"
    is_reversible = False

    @classmethod
    def cost(cls, settings: dict[str, Any]) -> float:
        return 5.0

    @classmethod
    def prepare(cls, snapshot: Snapshot, workspace: Workspace, **settings: Any) -> Self:
        def train() -> dict[str, Any]:
            running: dict[str, Any] = {"workers": workspace.workers, "progress": workspace.progress}
            options = Options(seed=workspace.stream.child(cls.name).generator(), **running)
            return {"items": train_histories(snapshot.graph, snapshot.likes, options)}

        return cls(snapshot, **workspace.learn_once(cls.name, train))

    def __init__(self, snapshot: Snapshot, items: np.ndarray) -> None:
        super().__init__(snapshot)
        # An item's row is its unit vector and then its bias. NO_ITEM is -1, and so reads the added row of zeros.
        self._items = np.pad(items, ((0, 1), (0, 0)))
        self.graph_profile = latest_items(in_order(snapshot.likes), len(snapshot.graph), len(WEIGHTS))
        cosines = "last item", "item before", "all items", "closest item", "closest of the latest"
        self.columns = [Column("vectors: history", _EVIDENCE, fixed_weight=0.3, is_support=True)]
        self.columns += [Column(f"vectors: {name}", _EVIDENCE, is_support=True) for name in cosines]
        self.columns += [Column(f"vectors: {name}", _EVIDENCE) for name in ("bias", "cohesion")]

    @classmethod
    def grown(cls, learnt: dict[str, Any], rows: np.ndarray, snapshot: Snapshot) -> dict[str, Any]:
        items = learnt["items"][rows] * (rows >= 0)[:, None]
        fold_in_by_histories(items, snapshot.likes)
        return {"items": items}

    def visitor_profile(self, visitor: Visitor) -> np.ndarray:
        return latest_likes(visitor, len(WEIGHTS))

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        latest = self.profile(batch)
        bounds = np.flatnonzero(np.diff(sources, prepend=-1, append=-1))  # of each source's pairs
        histories = self._items[latest[sources[bounds[:-1]]], :-1]
        target_rows = self._items[targets]
        cosines = np.empty((len(targets), len(WEIGHTS)), np.float32)  # with each item of the history
        for history, start, stop in zip(histories, bounds, bounds[1:], strict=False):
            np.matmul(target_rows[start:stop, :-1], history.T, out=cosines[start:stop])

        biases = target_rows[:, -1]
        has_item = latest[sources] != NO_ITEM
        history_lengths = np.repeat(np.linalg.norm(WEIGHTS @ histories, axis=1), np.diff(bounds)) + 1e-6
        columns = [
            cosines @ WEIGHTS / history_lengths / TEMPERATURE + biases,  # history: the score that was trained
            cosines[:, 0],  # last item
            cosines[:, 1],  # item before
            cosines.sum(axis=1) / np.maximum(has_item.sum(axis=1), 1),  # all items
            cosines.max(axis=1),  # closest item
            (cosines * WEIGHTS**0.3).max(axis=1),  # closest of the latest
            biases,
            history_lengths / (has_item @ WEIGHTS + 1e-6),  # cohesion
        ]
        return np.column_stack(columns).astype(np.float32)

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        histories = self._items[self.profile(batch)[batch.rows], :-1]
        directions = unit_rows(WEIGHTS @ histories) / np.float32(TEMPERATURE)
        queries = np.column_stack([directions, np.ones(len(directions), np.float32)])  # the 1 adds the bias
        return [nearest(batch, pool, queries, self._items, self.name, 3 * int(sizes.min()))]

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        """Name the items of the history that add most to the target's score."""
        latest = self.profile(batch)[batch.rows[0]]
        cosines = self._items[latest, :-1] @ self._items[target, :-1]
        source_name, target_name = batch.names(target)
        history = f"the latest items of {source_name}"
        via = strongest_nodes(latest, WEIGHTS * cosines * (latest != target), 3)
        return Reason(f"{target_name} is like {history}", via, f"{target_name} is unlike {history}")
