"""The task without times: which edges does the graph lack?"""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from nx_rnce._core.options.checks import fraction
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.links.model import NEW
from nx_rnce.links.signals.catalogue import SignalChoice
from nx_rnce.links.signals.degrees import Degrees
from nx_rnce.links.signals.paths import Paths
from nx_rnce.links.signals.ratings import Ratings
from nx_rnce.links.signals.similarity import Similarity, has_distant_edges
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.tasks.task import ENOUGH_HIDDEN_EDGES, FOLD_SHARE, Fold, LinkTask, ScoredPairs
from nx_rnce.validation.calibration import chance_of_missing
from nx_rnce.validation.splitters import EdgeFolds, Split

# Over all folds, the signals are prepared on at most so many edges, divided by their cost. But there is always one.
_MAX_PREPARED_EDGES = 300_000
_MAX_FOLDS = round(1 / FOLD_SHARE)


@dataclass(frozen=True)
class MissingEdges(LinkTask):
    """It learns by hiding random pairs, with all their relations."""

    name = "missing edges"

    @classmethod
    def accepts(cls, horizon: Any, has_times: bool) -> bool:
        return horizon is None and not has_times

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        # Vectors see further than path counts, but take long to train. With relations, rules do that job.
        uses_vectors = snapshot.is_bipartite or (not snapshot.relations and has_distant_edges(snapshot.network))
        return {
            Paths: Paths.settings_for(snapshot),
            Similarity: Similarity.settings_for(snapshot, uses_vectors),
            Degrees: {},
            Ratings: Ratings.settings_for(snapshot),
        }

    def folds(self, whole: Snapshot, stream: Stream, cost: float) -> list[Fold]:
        graph = whole.graph
        return random_folds(EdgeFolds(graph.edge_table(), graph.directed, stream.generator(), by_relation=False), cost)

    def test_split(self, whole: Snapshot, test: Any, generator: np.random.Generator) -> Split:
        graph = whole.graph
        return EdgeFolds(graph.edge_table(), graph.directed, generator, by_relation=False).split(0, share_to_hide(test))

    def probabilities(self, pairs: ScoredPairs) -> np.ndarray:
        chances_of_hidden = pairs.calibrations[NEW].lowered(pairs.excess_log_odds()).probabilities(pairs.scores)
        return np.where(pairs.exists, 1, chance_of_missing(chances_of_hidden, FOLD_SHARE, pairs.rival_shares()))


def random_folds(edges: EdgeFolds, cost: float) -> list[Fold]:
    """As many folds as it takes to hide enough edges, and fewer where the signals `cost` much."""
    needed = math.ceil(ENOUGH_HIDDEN_EDGES / cost / (FOLD_SHARE * edges.count()))
    affordable = int(_MAX_PREPARED_EDGES / cost // edges.count())
    count = max(min(needed, affordable, _MAX_FOLDS), 1)
    return [Fold(partial(edges.split, FOLD_SHARE * fold, FOLD_SHARE * (fold + 1))) for fold in range(count)]


def share_to_hide(test: Any) -> float:
    """Check the option `test` for a graph without times."""
    if not isinstance(test, Real):
        raise ValueError(f"test={test!r} needs times. Name their column by time, or pass a share such as 0.1.")
    return fraction("test", test)
