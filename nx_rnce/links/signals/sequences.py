"""What vectors that were trained on the sources' histories say about the next item."""

from typing import Any

import numpy as np

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.options.declarations import Options
from nx_rnce.engine.sampling.histories import in_order, latest_items
from nx_rnce.links.candidates import nearest, pool_rows
from nx_rnce.links.context import NEXT, CandidatePool, Context, QueryBatch, Visitor
from nx_rnce.links.signals.signal import Candidates, Column, Reason, Signal
from nx_rnce.methods.histories import TEMPERATURE, WEIGHTS, train_histories
from nx_rnce.methods.new_nodes.fold_in import fold_in_by_histories

EVIDENCE = "is like the latest items"
_PROPOSED, _SHOWN = 3, 3


class Sequences(Signal):
    name = "sequences"
    has_mirror = False
    effort = 5.0

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        return {} if context.setting.horizon == NEXT else None

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        running: dict[str, Any] = {"workers": context.workers, "progress": context.progress}
        options = Options(seed=context.stream.child(self.name).generator(), **running)
        learnt = context.remembered(
            self.name, lambda: {"items": train_histories(context.graph, context.likes, options)}
        )
        # The last row serves the padding.
        self._items = np.pad(learnt["items"], ((0, 1), (0, 0)))
        self.nodes = latest_items(in_order(context.likes), len(context.graph), len(WEIGHTS))
        names = (
            "history",
            "last item",
            "item before",
            "all items",
            "closest item",
            "closest of the latest",
            "bias",
            "cohesion",
        )
        self.columns = [Column(f"vectors: {name}", EVIDENCE, weight=0.3 * (name == "history")) for name in names]

    @classmethod
    def grown(cls, learnt: dict[str, Any], rows: np.ndarray, context: Context) -> dict[str, Any]:
        items = learnt["items"][rows] * (rows >= 0)[:, None]
        fold_in_by_histories(items, context.likes)
        return {"items": items}

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> np.ndarray:
        return latest_items(in_order(visitor.history.take(~visitor.history.dislikes())), 1, len(WEIGHTS))

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        latest, bounds = self.profile(batch), np.flatnonzero(np.diff(sources, prepend=-1, append=-1))
        histories, items = self._items[latest[sources[bounds[:-1]]], :-1], self._items[targets]
        cosines = np.empty((len(targets), len(WEIGHTS)), np.float32)
        for history, start, stop in zip(histories, bounds, bounds[1:], strict=False):
            np.matmul(items[start:stop, :-1], history.T, out=cosines[start:stop])
        sizes, is_there = np.diff(bounds), latest[sources] >= 0
        lengths = np.repeat(np.linalg.norm(WEIGHTS @ histories, axis=1), sizes) + 1e-6
        columns = [cosines @ WEIGHTS / lengths / TEMPERATURE + items[:, -1], cosines[:, 0], cosines[:, 1]]
        columns += [cosines.sum(axis=1) / np.maximum(is_there.sum(axis=1), 1), cosines.max(axis=1)]
        columns += [(cosines * WEIGHTS**0.3).max(axis=1), items[:, -1], lengths / (is_there @ WEIGHTS + 1e-6)]
        return np.column_stack(columns).astype(np.float32)

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        queries = unit_rows(WEIGHTS @ self._items[self.profile(batch)[batch.rows], :-1]) / np.float32(TEMPERATURE)
        queries = np.column_stack([queries, np.ones(len(queries), np.float32)])
        return [nearest(batch, pool, queries, pool_rows(pool, self.name, self._items), _PROPOSED * int(sizes.min()))]

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        latest = self.nodes[batch.rows[0]]
        shares = WEIGHTS * (self._items[latest, :-1] @ self._items[target, :-1]) * (latest != target)
        return Reason(
            evidence, list(dict.fromkeys(int(latest[at]) for at in np.argsort(-shares) if shares[at] > 0))[:_SHOWN]
        )
