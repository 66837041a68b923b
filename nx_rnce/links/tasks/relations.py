"""The tasks that ask about each relation by itself, from its heads and from its tails."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.links.hold_out import HoldOut
from nx_rnce.links.signals.catalogue import SignalChoice
from nx_rnce.links.signals.entity_rules import EntityRules
from nx_rnce.links.signals.paths import Paths
from nx_rnce.links.signals.relations import RelationDegrees
from nx_rnce.links.signals.rules import Rules
from nx_rnce.links.signals.triples import Triples
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.tasks.missing_edges import MissingEdges, random_folds, share_to_hide
from nx_rnce.links.tasks.task import Fold, LinkTask, Question
from nx_rnce.validation.splitters import EdgeFolds, Split


@dataclass(frozen=True)
class EachRelation(LinkTask):
    """Another `task`, with its splits, in which only an edge of the relation that is asked about is an answer."""

    name = "each relation"
    task: LinkTask
    asked: list[int]

    @property
    def predicts_repeats(self) -> bool:
        return self.task.predicts_repeats

    @property
    def drifts(self) -> bool:
        return self.task.drifts

    @property
    def relations(self) -> list[int]:
        return self.asked

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        paths = Paths.settings_for(snapshot, counts_other_relations=True)
        return self.task.signals(snapshot) | {Paths: paths, RelationDegrees: {}, Rules: {}, EntityRules: {}}

    def folds(self, whole: Snapshot, stream: Stream, cost: float) -> list[Fold]:
        return self.task.folds(whole, stream, cost)

    def test_split(self, whole: Snapshot, test: Any, generator: np.random.Generator) -> Split:
        return self.task.test_split(whole, test, generator)

    def questions(self, hold_out: HoldOut) -> list[Question]:
        """A relation's share grows only with the root of its size, so that rare relations are learnt too."""
        snapshot = hold_out.snapshot
        numbers = np.asarray(hold_out.answers.with_relations(snapshot.relations).relations)
        roots = np.bincount(numbers[np.isin(numbers, self.asked)]) ** 0.5
        directions = [False, True] if snapshot.graph.directed else [False]
        return [
            Question(relation, backward, roots[relation] / roots.sum() / len(directions))
            for relation in np.flatnonzero(roots).tolist()
            for backward in directions
        ]


@dataclass(frozen=True)
class MissingFacts(EachRelation):
    """Missing edges of each relation. It hides single facts, so a pair's other relations stay as evidence."""

    name = "missing facts"

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        return super().signals(snapshot) | {Triples: Triples.settings_for(snapshot)}

    def folds(self, whole: Snapshot, stream: Stream, cost: float) -> list[Fold]:
        return random_folds(EdgeFolds(whole.graph.edge_table(), whole.graph.directed, stream.generator()), cost)

    def test_split(self, whole: Snapshot, test: Any, generator: np.random.Generator) -> Split:
        facts = EdgeFolds(whole.graph.edge_table(), whole.graph.directed, generator)
        return facts.split(0, share_to_hide(test), [whole.relations[number] for number in self.asked])


def for_relations(task: LinkTask, relations: list[int]) -> LinkTask:
    """The task that asks the same about each of these relations."""
    return MissingFacts(task, relations) if type(task) is MissingEdges else EachRelation(task, relations)
