"""Why a pair has its score, in words."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nx_rnce.graph.index import node_text
from nx_rnce.links.contributions import ColumnGroup, group_contributions
from nx_rnce.links.model import NEW
from nx_rnce.links.ranking import Scorer
from nx_rnce.links.signals.signal import Reason, counted
from nx_rnce.links.views import QueryBatch
from nx_rnce.validation.ranking_metrics import entries

# A smaller contribution gets no row in an explanation, and is left in the baseline.
_MIN_CONTRIBUTION = 1e-3
# Unless all reasons are listed, one needs this share of the largest contribution to get a row.
_MIN_SHARE_OF_LARGEST = 0.1
_REASONS_IN_A_CELL = 2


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


def explain(scorer: Scorer, batch: QueryBatch, target: int, limit: int | None) -> list[ExplanationRow]:
    """For the batch's one source and a target: up to `limit` reasons, the sum of the others, and the baseline."""
    positions, targets = np.zeros(1, np.int64), np.array([target])
    (contributions,) = _contributions(scorer, batch, positions, targets)
    contributions.sort(key=lambda contribution: -abs(contribution.weight))
    shown = contributions
    if limit is not None and contributions:
        threshold = _MIN_SHARE_OF_LARGEST * abs(contributions[0].weight)
        shown = [contribution for contribution in contributions[:limit] if abs(contribution.weight) >= threshold]
    rows = sorted((_row(batch, target, contribution) for contribution in shown), key=lambda row: -row.contribution)
    if others := contributions[len(shown) :]:
        rows.append(ExplanationRow(counted(len(others), "weaker reason"), sum(other.size for other in others), []))
    score = float(scorer(batch, positions, targets)[0])
    return [*rows, ExplanationRow("baseline", score - sum(row.contribution for row in rows), [])]


def reasons_in_words(scorer: Scorer, batch: QueryBatch, positions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each pair, one text with the strongest evidence for it."""
    nodes, texts = batch.view.snapshot.graph.nodes, []
    by_pair = _contributions(scorer, batch, positions, targets)
    for position, target, contributions in zip(positions.tolist(), targets.tolist(), by_pair, strict=True):
        strongest = sorted(contributions, key=lambda contribution: -contribution.weight)[:_REASONS_IN_A_CELL]
        rows = [_row(batch.part(np.array([position])), target, reason) for reason in strongest if reason.size > 0]
        parts = [
            f"{row.evidence} ({', '.join(node_text(nodes[node]) for node in row.via)})" if row.via else row.evidence
            for row in rows
        ]
        texts.append("; ".join(parts))
    return np.array(texts, object)


def _contributions(
    scorer: Scorer, batch: QueryBatch, positions: np.ndarray, targets: np.ndarray
) -> list[list[_Contribution]]:
    """Those of each pair."""
    evidence, sources = scorer.evidence, batch.rows[positions]
    features = evidence.pair_features(batch, positions, targets)
    is_repeat = entries(batch.edges, sources, targets)
    groups, sizes = group_contributions(scorer.model, evidence, features, batch.view.relation, is_repeat)
    are_reversed = evidence.are_reversed(batch, sources, targets)

    ranker = scorer.model.rankers[NEW]
    usual = dict(zip(ranker.columns, ranker.usual.tolist(), strict=True))

    def mirrored_words(group: ColumnGroup) -> str:
        """For a pair whose target is the ranker's source."""
        column = group.columns[0]
        return evidence.columns[evidence.place[column.mirror or column.name]].evidence

    by_pair = []
    for pair, target in enumerate(targets.tolist()):
        of_source, contributions = batch.part(positions[pair : pair + 1]), []
        for group, size in zip(groups, sizes[pair].tolist(), strict=True):
            if abs(size) >= _MIN_CONTRIBUTION:
                words = mirrored_words(group) if are_reversed[pair] else group.words
                shares = group.signal.reasons(of_source, target, words)
                first = group.columns[0].name
                is_low = bool(features[pair, evidence.place[first]] <= usual.get(first, 0))
                for rank, (share, describe) in enumerate(shares):
                    contributions.append(_Contribution(share * size, share * size if rank else size, is_low, describe))
        by_pair.append(contributions)
    return by_pair


def _row(batch: QueryBatch, target: int, contribution: _Contribution) -> ExplanationRow:
    reason = contribution.describe()
    ends = [target] if batch.visitor else [target, batch.rows[0]]
    via = [node for node in dict.fromkeys(reason.via) if node not in ends]
    words = reason.if_low if reason.if_low and contribution.is_low else reason.evidence
    return ExplanationRow(words, contribution.size, via)
