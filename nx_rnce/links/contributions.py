"""What each kind of evidence adds to the score of a pair."""

from typing import NamedTuple

import numpy as np

from nx_rnce.links.evidence import Evidence
from nx_rnce.links.model import NEW, REPEATS, LinkModel
from nx_rnce.links.signals.signal import Column, Signal


class ColumnGroup(NamedTuple):
    """The columns of one signal that have the same words, and so are explained together."""

    signal: Signal
    words: str
    columns: list[Column]


def group_contributions(
    model: LinkModel, evidence: Evidence, features: np.ndarray, relation: int | None, is_repeat: np.ndarray
) -> tuple[list[ColumnGroup], np.ndarray]:
    """The groups of columns, and a row for each pair with what each group adds to its score."""
    by_column = _column_contributions(model, evidence, features, relation, is_repeat)
    groups = _column_groups(evidence.signals)
    places = [[evidence.place[column.name] for column in group.columns] for group in groups]
    contributions = np.column_stack([by_column[:, of_group].sum(axis=1) for of_group in places])

    supports = group_supports(model, evidence, features, groups)
    for number in range(len(groups)):
        _cancel_against_others(contributions, number, contributions[:, number] * supports[:, number] < 0)

    ranker = model.rankers[NEW]
    for number, group in enumerate(groups):
        for column in group.columns:
            if column.is_log_odds:
                log_odds = features[:, evidence.place[column.name]]
                is_set = log_odds > ranker.usual[ranker.columns.index(column.name)]
                _credit_first(contributions, number, (log_odds - ranker.score(ranker.usual[None], relation)) * is_set)
    return groups, contributions


def group_supports(model: LinkModel, evidence: Evidence, features: np.ndarray, groups: list[ColumnGroup]) -> np.ndarray:
    """By pair and group: how far its columns of support lie above a usual non-edge's, in standard deviations.

    It is 0 for a group without such columns.
    """
    ranker = model.rankers[NEW]
    leads = ranker.inputs(ranker.picked(features, evidence.place)) - ranker.inputs(ranker.usual[None])
    supports = np.zeros((len(features), len(groups)))
    for number, group in enumerate(groups):
        names = {column.name for column in group.columns if column.is_support}
        if places := [place for place, name in enumerate(ranker.columns) if name in names]:
            supports[:, number] = leads[:, places].mean(axis=1)
    return supports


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


def _column_groups(signals: list[Signal]) -> list[ColumnGroup]:
    groups = []
    for signal in signals:
        for words in dict.fromkeys(column.evidence for column in signal.columns):
            columns = [column for column in signal.columns if column.evidence == words]
            groups.append(ColumnGroup(signal, words, columns))
    return groups


def _cancel_against_others(contributions: np.ndarray, group: int, is_cancelled: np.ndarray) -> None:
    """For the flagged pairs, set one group's contribution off against those of the opposite sign.

    A ranker that reads the same thing in several columns may weigh one of them down, to make up for the others.
    """
    cancelled = contributions[:, group] * is_cancelled
    opposite = np.where(contributions * cancelled[:, None] < 0, contributions, 0)
    available = np.abs(opposite.sum(axis=1))
    moved = np.minimum(np.abs(cancelled), available)
    contributions -= opposite * (moved / np.maximum(available, 1e-12))[:, None]
    contributions[:, group] -= np.sign(cancelled) * moved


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
