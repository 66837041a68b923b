"""The task `horizon="next"`: what will each source do next, whenever that is?"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.growth import with_missing_returns
from nx_rnce.graph.typed import is_bipartite
from nx_rnce.links.signals.catalogue import SignalChoice
from nx_rnce.links.signals.degrees import Degrees
from nx_rnce.links.signals.paths import Paths
from nx_rnce.links.signals.ratings import Ratings
from nx_rnce.links.signals.sequences import Sequences
from nx_rnce.links.signals.similarity import Similarity
from nx_rnce.links.signals.transitions import Transitions
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.tasks.period import split_by_time
from nx_rnce.links.tasks.task import ENOUGH_HIDDEN_EDGES, Fold, LinkTask
from nx_rnce.validation.splitters import Split, split_last

_MAX_FOLDS = 4


@dataclass(frozen=True)
class NextEvent(LinkTask):
    """It learns by hiding each source's last event, in another fold the one before, and so on."""

    name = "next event"
    needs_times = True
    # In an undirected graph, an event is the next one of both its ends. The log then has a row for each of them.
    both_ends_act: bool = False

    @classmethod
    def accepts(cls, horizon: Any, has_times: bool) -> bool:
        return isinstance(horizon, str) and horizon.lower() == "next"

    @classmethod
    def from_horizon(cls, horizon: Any, graph: CSRGraph) -> Self:
        log = graph.edge_table()
        has_sides = is_bipartite(graph) or not np.isin(log.sources, log.targets).any()
        return cls(both_ends_act=not graph.directed and not has_sides)

    @property
    def predicts_repeats(self) -> bool:
        return True

    def oriented(self, graph: CSRGraph) -> CSRGraph:
        if self.both_ends_act:
            return build.with_edges(graph, with_missing_returns(graph.edge_table()), directed=True)
        return graph if graph.directed else build.with_edges(graph, graph.edge_table(), directed=True)

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        return {
            Paths: Paths.settings_for(snapshot),
            Similarity: Similarity.settings_for(snapshot, uses_vectors=False),
            Degrees: {},
            Transitions: {},
            Sequences: {},
            Ratings: Ratings.settings_for(snapshot),
        }

    def folds(self, whole: Snapshot, stream: Stream, cost: float) -> list[Fold]:
        source_count = len(np.unique(whole.log.sources))
        count = min(ENOUGH_HIDDEN_EDGES // source_count + 1, _MAX_FOLDS)
        return [Fold(partial(self._split_before_last, whole.log, dropped)) for dropped in reversed(range(count))]

    def test_split(self, whole: Snapshot, test: Any, generator: np.random.Generator) -> Split:
        return (
            self._split_before_last(whole.log, 0)
            if isinstance(test, str) and test == "last"
            else split_by_time(whole, test)
        )

    def _split_before_last(self, log: EdgeTable, dropped: int) -> Split:
        """Drop so many of each source's last events, and hide the one before them."""
        for _ in range(dropped):
            log = split_last(log, self.both_ends_act).train
        return split_last(log, self.both_ends_act)
