"""Why a pair has its score, in words."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.messages import counted
from nx_rnce.links.contributions import ColumnGroup, group_contributions, group_supports
from nx_rnce.links.ranking import Scorer
from nx_rnce.links.signals.signal import Reason
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import QueryBatch
from nx_rnce.validation.ranking_metrics import entries

# A smaller contribution gets no row in an explanation, and is left in the baseline.
_MIN_CONTRIBUTION = 1e-3
# Unless all reasons are listed, one needs this share of the largest contribution to get a row.
_MIN_SHARE_OF_LARGEST = 0.1
_REASONS_IN_A_CELL = 2
# In standard deviations. Up to this, evidence is said to be absent.
_LOW_SUPPORT = 0.25


class ExplanationRow(NamedTuple):
    evidence: str
    contribution: float
    via: list[int]


class _Contribution(NamedTuple):
    size: float
    # What it is chosen by: its size, or for a signal's strongest reason that of all its reasons, such as many rules.
    weight: float
    is_low: bool  # see `Reason.if_low`
    describe: Callable[[], Reason]  # it may be slow, so it is called only for the reasons that are shown
    one_more_of: str | None  # unless it is the strongest of its evidence: that evidence, such as "rules"


def explain(scorer: Scorer, batch: QueryBatch, target: int, limit: int | None) -> list[ExplanationRow]:
    """For the batch's one source and a target: up to `limit` reasons, the sum of the others, and the baseline."""
    positions, targets = np.zeros(1, np.int64), np.array([target])
    (contributions,) = _contributions(scorer, batch, positions, targets)
    contributions.sort(key=lambda contribution: -abs(contribution.weight))
    shown = contributions
    if limit is not None and contributions:
        threshold = _MIN_SHARE_OF_LARGEST * abs(contributions[0].weight)
        shown = [contribution for contribution in contributions[:limit] if abs(contribution.weight) >= threshold]
    rows = [_row(batch, target, contribution) for contribution in shown]
    others = contributions[len(shown) :]
    for evidence in dict.fromkeys(other.one_more_of for other in others if other.one_more_of):
        if len(sizes := [other.size for other in others if other.one_more_of == evidence]) > 1:
            rows.append(ExplanationRow(f"{len(sizes):,} more {evidence}", sum(sizes), []))
            others = [other for other in others if other.one_more_of != evidence]
    rows.sort(key=lambda row: -row.contribution)
    if others:
        rows.append(ExplanationRow(counted(len(others), "weaker reason"), sum(other.size for other in others), []))
    score = float(scorer(batch, positions, targets)[0])
    return [*rows, ExplanationRow("baseline", score - sum(row.contribution for row in rows), [])]


def reasons_in_words(scorer: Scorer, batch: QueryBatch, positions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each pair, one text with the strongest evidence for it."""
    texts = []
    by_pair = _contributions(scorer, batch, positions, targets)
    for position, target, contributions in zip(positions.tolist(), targets.tolist(), by_pair, strict=True):
        strongest = sorted(contributions, key=lambda contribution: -contribution.weight)[:_REASONS_IN_A_CELL]
        rows = [_row(batch.part(np.array([position])), target, reason) for reason in strongest if reason.size > 0]
        texts.append("; ".join(with_names(row, batch.view.snapshot) for row in rows))
    return np.array(texts, object)


def with_names(row: ExplanationRow, snapshot: Snapshot) -> str:
    """A reason's words, and after them its nodes, unless the words name those."""
    names = [snapshot.name_of(node) for node in row.via]
    if all(f" {name} " in f" {row.evidence} ".replace(",", " ").replace('"', " ") for name in names):
        return row.evidence
    return f"{row.evidence} ({', '.join(names)})"


def _contributions(
    scorer: Scorer, batch: QueryBatch, positions: np.ndarray, targets: np.ndarray
) -> list[list[_Contribution]]:
    """Those of each pair."""
    evidence, sources = scorer.evidence, batch.rows[positions]
    features = evidence.pair_features(batch, positions, targets)
    is_repeat = entries(batch.edges, sources, targets)
    groups, sizes = group_contributions(scorer.model, evidence, features, batch.view.relation, is_repeat)
    are_reversed = evidence.are_reversed(batch, sources, targets)

    are_low = group_supports(scorer.model, evidence, features, groups) <= _LOW_SUPPORT

    def mirrored_words(group: ColumnGroup) -> str:
        """For a pair whose target is the ranker's source."""
        column = group.columns[0]
        return evidence.columns[evidence.place[column.mirror or column.name]].evidence

    by_pair = []
    for pair, target in enumerate(targets.tolist()):
        of_source, contributions = batch.part(positions[pair : pair + 1]), []
        for group, size, is_low in zip(groups, sizes[pair].tolist(), are_low[pair].tolist(), strict=True):
            if abs(size) >= _MIN_CONTRIBUTION:
                words = mirrored_words(group) if are_reversed[pair] else group.words
                shares = group.signal.reasons(of_source, target, words)
                for rank, (share, describe) in enumerate(shares):
                    weight = share * size if rank else size
                    contributions.append(_Contribution(share * size, weight, is_low, describe, words if rank else None))
        by_pair.append(contributions)
    return by_pair


def _row(batch: QueryBatch, target: int, contribution: _Contribution) -> ExplanationRow:
    reason = contribution.describe()
    ends = [target] if batch.visitor else [target, batch.rows[0]]
    via = [node for node in dict.fromkeys(reason.via) if node not in ends]
    words = reason.if_low if reason.if_low and contribution.is_low else reason.evidence
    return ExplanationRow(words, contribution.size, via)
