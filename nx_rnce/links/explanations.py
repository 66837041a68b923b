"""Why a pair has its score, and which evidence matters in a graph."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from nx_rnce.links.context import QueryBatch
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.model import NEW, REPEATS, Model
from nx_rnce.links.reports import Check
from nx_rnce.links.signals.signal import Reason, Signal
from nx_rnce.validation.metrics import entries

BASELINE = "baseline"
# Less than this is left in the baseline.
_NEGLIGIBLE = 1e-3


def _contributions(
    model: Model, evidence: Evidence, features: np.ndarray, relation: int | None, is_repeat: np.ndarray
) -> Iterator[tuple[Signal, str, np.ndarray]]:
    """For each kind of evidence, what it adds to each pair's score."""
    by_column = np.zeros(features.shape)
    for kind, rows in (NEW, np.ones(len(features), bool)), (REPEATS, is_repeat):
        if (ranker := model.rankers.get(kind)) and rows.any():
            own = ranker.contributions(ranker.picked(features[rows], evidence.place), relation)
            by_column[np.ix_(rows, np.array([evidence.place[name] for name in ranker.columns], int))] = own
    kinds = [
        (signal, words)
        for signal in evidence.signals
        for words in dict.fromkeys(column.evidence for column in signal.columns)
    ]
    columns = [[column for column in signal.columns if column.evidence == words] for signal, words in kinds]
    values = np.column_stack(
        [by_column[:, [evidence.place[column.name] for column in own]].sum(axis=1) for own in columns]
    )
    ranker = model.rankers[NEW]
    for number, of_kind in enumerate(columns):
        for place in (evidence.place[column.name] for column in of_kind if column.stands_alone):
            is_set = features[:, place] > ranker.usual[ranker.columns.index(evidence.names[place])]
            _claim(values, number, (features[:, place] - ranker.score(ranker.usual[None], relation)) * is_set)
    return ((*own, column) for own, column in zip(kinds, values.T, strict=True))


def _claim(values: np.ndarray, kind: int, alone: np.ndarray) -> None:
    """Give one kind of evidence what it would add `alone`, out of what the others got for saying the same."""
    spare = np.maximum(values, 0) * (np.arange(values.shape[1]) != kind)
    taken = np.clip(alone - values[:, kind], 0, spare.sum(axis=1)) * (alone > 0)
    values -= spare * (taken / np.maximum(spare.sum(axis=1), 1e-12))[:, None]
    values[:, kind] += taken


def explain(model: Model, evidence: Evidence, batch: QueryBatch, target: int) -> list[tuple[Reason, float]]:
    """For the batch's one source: the strongest evidence for the pair first, and the baseline last."""
    owners, targets, relation = np.zeros(1, np.int64), np.array([target]), batch.view.relation
    features, is_repeat = evidence.pair_features(batch, owners, targets), entries(batch.edges, batch.rows, targets)
    is_turned, rows = evidence.are_turned(batch, batch.rows, targets)[0], []
    for signal, words, (value,) in _contributions(model, evidence, features, relation, is_repeat):
        if is_turned:  # what the ranker was told of its source is about the user's target
            column = next(own for own in signal.columns if own.evidence == words)
            words = evidence.columns[evidence.place[column.mirror or column.name]].evidence
        if abs(value) >= _NEGLIGIBLE:
            rows.append((signal.describe(batch, target, words), float(value)))
    rest = float(model.score(features, evidence.place, relation, is_repeat)[0]) - sum(value for _, value in rows)
    return [*sorted(rows, key=lambda row: -row[1]), (Reason(BASELINE, []), rest)]


def importance_of_checks(
    model: Model, evidence: Evidence, checks: Sequence[Check], sizes: np.ndarray
) -> dict[str, float]:
    """The mean contribution to the hidden edges in the shortlists. Each relation counts by the `sizes` of those."""
    wanted = [entries(check.wanted[-1], check.pairs.sources, check.pairs.targets) for check in checks]
    found = np.bincount([check.relation or 0 for check in checks], [own.sum() for own in wanted], len(sizes) or 1)
    shares = (sizes if model.relations is not None else np.ones(len(found))) * (found > 0)
    totals = defaultdict[str, float](float)
    for check, rows in zip(checks, wanted, strict=True):
        if rows.any():
            weight = shares[check.relation or 0] / shares.sum() / found[check.relation or 0]
            sums = summed_contributions(
                model, evidence, check.pairs.scores[rows], check.relation, check.is_repeat[rows], check.details
            )
            for name, value in sums.items():
                totals[name] += float(weight * value)
    return dict(totals)


def summed_contributions(
    model: Model,
    evidence: Evidence,
    features: np.ndarray,
    relation: int | None,
    is_repeat: np.ndarray,
    details: dict[str, list[str | None]],
) -> dict[str, float]:
    totals, has_ends = defaultdict[str, float](float), evidence.context.graph.directed or evidence.context.is_bipartite
    for signal, words, values in _contributions(model, evidence, features, relation, is_repeat):
        words = words if has_ends else words.replace("the source", "the ends").replace("the target", "the ends")
        for name, value in zip(details.get(signal.name, [None] * len(values)), values.tolist(), strict=True):
            totals[name or words] += value
    return totals
