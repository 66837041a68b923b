"""The tasks behind `unusual`: how well does the rest of a graph explain each edge that it has?"""

from dataclasses import dataclass

from nx_rnce.links.signals.catalogue import SignalChoice
from nx_rnce.links.signals.similarity import Similarity
from nx_rnce.links.signals.triples import Triples
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.tasks.missing_edges import MissingEdges
from nx_rnce.links.tasks.relations import MissingFacts
from nx_rnce.links.tasks.task import LinkTask


@dataclass(frozen=True)
class PresentEdges(MissingEdges):
    """It must tell edges from random pairs also where no short path joins them. Vectors see further than paths."""

    name = "present edges"

    @property
    def ranks_best_pairs(self) -> bool:
        return False

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        return super().signals(snapshot) | {Similarity: Similarity.settings_for(snapshot, uses_vectors=True)}


@dataclass(frozen=True)
class PresentFacts(MissingFacts):
    """Without the vectors of triples, which take too long to train for each of many folds."""

    name = "present facts"

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        return super().signals(snapshot) | {Triples: None}


def task_of_present_edges(relations: list[int] | None) -> LinkTask:
    return PresentEdges() if relations is None else PresentFacts(PresentEdges(), relations)
