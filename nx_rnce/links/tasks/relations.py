"""The tasks that ask about each relation by itself, from its heads and from its tails."""

import math
from dataclasses import dataclass
from functools import partial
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
from nx_rnce.links.tasks.task import FOLD_SHARE, Fold, LinkTask, Question
from nx_rnce.validation.splitters import EdgeFolds, Split

# Where only some relations are asked about, the ranker still learns from the others, with this share of the sampling.
_SHARE_OF_OTHERS = 0.5
# Then there are folds until so many of their edges are hidden, and a larger share of the sources is for the report.
_ENOUGH_ASKED_EDGES, _MAX_ASKED_FOLDS = 300, 5
_ASKED_VALIDATION_SHARE = 0.4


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
    def ranks_best_pairs(self) -> bool:
        return self.task.ranks_best_pairs

    @property
    def relations(self) -> list[int]:
        return self.asked

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        paths = Paths.settings_for(snapshot, counts_other_relations=True)
        rules = {"relations": self.asked} if len(self.asked) < len(snapshot.relations) else {}
        return self.task.signals(snapshot) | {Paths: paths, RelationDegrees: {}, Rules: rules, EntityRules: {}}

    def folds(self, whole: Snapshot, stream: Stream, cost: float) -> list[Fold]:
        return self.task.folds(whole, stream, cost)

    def test_split(self, whole: Snapshot, test: Any, generator: np.random.Generator) -> Split:
        return self.task.test_split(whole, test, generator)

    def questions(self, hold_out: HoldOut) -> list[Question]:
        """A relation's share grows only with the root of its size, so that rare relations are learnt too."""
        snapshot = hold_out.snapshot
        numbers = np.asarray(hold_out.all_answers.with_relations(snapshot.relations).relations)
        roots = np.bincount(numbers, minlength=len(snapshot.relations)) ** 0.5
        is_asked = np.isin(np.arange(len(roots)), self.asked)
        shares = np.where(is_asked, roots / (roots[is_asked].sum() or 1), _SHARE_OF_OTHERS * roots / (roots.sum() or 1))
        directions = [False, True] if snapshot.graph.directed else [False]
        return [
            Question(relation, backward, shares[relation] / len(directions), bool(is_asked[relation]))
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
        facts = EdgeFolds(whole.graph.edge_table(), whole.graph.directed, stream.generator())
        folds = random_folds(facts, cost)
        if len(self.asked) == len(whole.relations):
            return folds
        names = [whole.relations[number] for number in self.asked]
        count = min(math.ceil(_ENOUGH_ASKED_EDGES / (FOLD_SHARE * facts.count(names))), _MAX_ASKED_FOLDS)
        if count <= len(folds):
            return [fold._replace(validation_share=_ASKED_VALIDATION_SHARE) for fold in folds]

        # The first fold hides a part of all relations, and the others only more of those that are asked about. So
        # that vectors need training only once, the folds name the rows that they have in common.
        hidden = [facts.in_range(0, FOLD_SHARE)]
        hidden += [facts.in_range(FOLD_SHARE * fold, FOLD_SHARE * (fold + 1), names) for fold in range(1, count)]
        common = facts.hiding(np.any(hidden, axis=0)).train

        def split(is_hidden: np.ndarray) -> Split:
            return facts.hiding(is_hidden)._replace(common=common)

        return [Fold(partial(split, flags), validation_share=_ASKED_VALIDATION_SHARE) for flags in hidden]

    def test_split(self, whole: Snapshot, test: Any, generator: np.random.Generator) -> Split:
        facts = EdgeFolds(whole.graph.edge_table(), whole.graph.directed, generator)
        return facts.split(0, share_to_hide(test), [whole.relations[number] for number in self.asked])


def for_relations(task: LinkTask, relations: list[int]) -> LinkTask:
    """The task that asks the same about each of these relations."""
    return MissingFacts(task, relations) if type(task) is MissingEdges else EachRelation(task, relations)
