"""Why a pair has its score, and which evidence matters in a graph."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nx_rnce.links.evidence import Evidence
from nx_rnce.links.model import NEW, REPEATS, LinkModel
from nx_rnce.links.reports import ValidationLists
from nx_rnce.links.signals.signal import Column, Reason, Signal
from nx_rnce.links.views import QueryBatch
from nx_rnce.validation.ranking_metrics import entries

_BASELINE = "baseline"
# A smaller contribution gets no row in an explanation, and is left in the baseline.
_MIN_CONTRIBUTION = 1e-3


class _ColumnGroup(NamedTuple):
    """The columns of one signal that have the same words, and so are explained together."""

    signal: Signal
    words: str
    columns: list[Column]


def explain(model: LinkModel, evidence: Evidence, batch: QueryBatch, target: int) -> list[tuple[Reason, float]]:
    """The reasons for the score of the batch's one source and a target: the strongest first, and the baseline last."""
    positions, targets, relation = np.zeros(1, np.int64), np.array([target]), batch.view.relation
    features = evidence.pair_features(batch, positions, targets)
    is_repeat = entries(batch.edges, batch.rows, targets)
    is_reversed = evidence.are_reversed(batch, batch.rows, targets)[0]
    groups, contributions = _group_contributions(model, evidence, features, relation, is_repeat)
    reasons = []
    for (signal, words, columns), contribution in zip(groups, contributions[0].tolist(), strict=True):
        if is_reversed:  # the ranker's source is the user's target
            words = evidence.columns[evidence.place[columns[0].mirror or columns[0].name]].evidence
        if abs(contribution) >= _MIN_CONTRIBUTION:
            reasons.append((signal.describe(batch, target, words), contribution))
    score = float(model.score(features, evidence.place, relation, is_repeat)[0])
    baseline = score - sum(contribution for _, contribution in reasons)
    reasons.sort(key=lambda reason: -reason[1])
    return [*reasons, (Reason(_BASELINE, []), baseline)]


def mean_contributions(
    model: LinkModel, evidence: Evidence, validation: Sequence[ValidationLists], hidden_counts: np.ndarray
) -> dict[str, float]:
    """The mean contribution of each kind of evidence to the hidden edges that are in the shortlists.

    Each relation is weighted by its number of hidden edges, since a rare one is oversampled.
    """
    hit_flags = [entries(lists.wanted[-1], lists.positions, lists.targets) for lists in validation]
    relations = [lists.relation or 0 for lists in validation]
    hit_counts = np.bincount(relations, [is_hit.sum() for is_hit in hit_flags], len(hidden_counts) or 1)
    relation_weights = np.where(hit_counts > 0, 1.0 if model.relations is None else hidden_counts, 0)
    means = defaultdict[str, float](float)
    for lists, relation, is_hit in zip(validation, relations, hit_flags, strict=True):
        if is_hit.any():
            features = lists.features[is_hit]
            sums = summed_contributions(
                model, evidence, features, lists.relation, lists.is_repeat[is_hit], lists.details
            )
            weight = relation_weights[relation] / relation_weights.sum() / hit_counts[relation]
            for name, total in sums.items():
                means[name] += float(weight * total)
    return dict(means)


def summed_contributions(
    model: LinkModel,
    evidence: Evidence,
    features: np.ndarray,
    relation: int | None,
    is_repeat: np.ndarray,
    details: dict[str, list[str | None]],
) -> dict[str, float]:
    """Sum some pairs' contributions by their evidence. `details` has, by signal, a more specific name for each pair."""
    ends_are_alike = not (evidence.snapshot.graph.directed or evidence.snapshot.is_bipartite)
    groups, contributions = _group_contributions(model, evidence, features, relation, is_repeat)
    totals = defaultdict[str, float](float)
    for (signal, words, _), by_pair in zip(groups, contributions.T.tolist(), strict=True):
        if ends_are_alike:
            words = words.replace("the source", "the ends").replace("the target", "the ends")
        for detail, contribution in zip(details.get(signal.name, [None] * len(features)), by_pair, strict=True):
            totals[detail or words] += contribution
    return totals


def _group_contributions(
    model: LinkModel, evidence: Evidence, features: np.ndarray, relation: int | None, is_repeat: np.ndarray
) -> tuple[list[_ColumnGroup], np.ndarray]:
    """The groups of columns, and a row for each pair with what each group adds to its score."""
    by_column = _column_contributions(model, evidence, features, relation, is_repeat)
    groups = _column_groups(evidence.signals)
    places = [[evidence.place[column.name] for column in group.columns] for group in groups]
    contributions = np.column_stack([by_column[:, of_group].sum(axis=1) for of_group in places])

    ranker = model.rankers[NEW]
    for number, group in enumerate(groups):
        for column in group.columns:
            if column.is_log_odds:
                log_odds = features[:, evidence.place[column.name]]
                is_set = log_odds > ranker.usual[ranker.columns.index(column.name)]
                _credit_first(contributions, number, (log_odds - ranker.score(ranker.usual[None], relation)) * is_set)
    return groups, contributions


def _column_contributions(
    model: LinkModel, evidence: Evidence, features: np.ndarray, relation: int | None, is_repeat: np.ndarray
) -> np.ndarray:
    """What each feature adds to its pair's score, by the ranker that scores that pair."""
    contributions = np.zeros(features.shape)
    for name, is_scored in (NEW, np.ones(len(features), bool)), (REPEATS, is_repeat):
        if name in model.rankers and is_scored.any():
            ranker = model.rankers[name]
            cells = np.ix_(is_scored, np.array([evidence.place[column] for column in ranker.columns], int))
            contributions[cells] = ranker.contributions(ranker.picked(features[is_scored], evidence.place), relation)
    return contributions


def _column_groups(signals: list[Signal]) -> list[_ColumnGroup]:
    groups = []
    for signal in signals:
        for words in dict.fromkeys(column.evidence for column in signal.columns):
            columns = [column for column in signal.columns if column.evidence == words]
            groups.append(_ColumnGroup(signal, words, columns))
    return groups


def _credit_first(contributions: np.ndarray, group: int, gain_alone: np.ndarray) -> None:
    """Raise one group's contribution toward what it would add alone, at the cost of the other positive ones.

    The ranker spreads the credit over all columns that say the same, which would hide a rule that explains the pair.
    """
    of_others = np.maximum(contributions, 0)
    of_others[:, group] = 0
    available = of_others.sum(axis=1)
    moved = np.clip(gain_alone - contributions[:, group], 0, available) * (gain_alone > 0)
    contributions -= of_others * (moved / np.maximum(available, 1e-12))[:, None]
    contributions[:, group] += moved
