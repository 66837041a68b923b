"""Which evidence matters in a graph: its mean contribution to the edges that were hidden."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.links.contributions import group_contributions
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.model import LinkModel
from nx_rnce.links.ranking import Scorer, pairs_in_batches
from nx_rnce.links.reports import ValidationLists
from nx_rnce.links.views import View
from nx_rnce.validation.ranking_metrics import Scored, entries


def add_importance(
    model: LinkModel, evidence: Evidence, validation: Sequence[ValidationLists], hidden_counts: np.ndarray
) -> None:
    """Fill in the model's importance, from the hidden edges that are in the shortlists.

    Over all relations, each is weighted by its number of hidden edges, since a rare one is oversampled.
    """
    relation_count = len(hidden_counts) if model.relations else 1
    totals = [defaultdict[str, float](float) for _ in range(relation_count)]
    hit_counts = np.zeros(relation_count)
    for lists in validation:
        is_hit = entries(lists.wanted[-1], lists.positions, lists.targets)
        if not is_hit.any():
            continue
        hit_counts[lists.relation or 0] += is_hit.sum()
        features, is_repeat = lists.features[is_hit], lists.is_repeat[is_hit]
        sums = _summed_contributions(model, evidence, features, lists.relation, is_repeat, lists.details)
        for name, total in sums.items():
            totals[lists.relation or 0][name] += total

    weights = np.where(hit_counts > 0, hidden_counts if model.relations else 1.0, 0)
    for by_name, hit_count, weight in zip(totals, hit_counts, weights, strict=True):
        means = {name: float(total / hit_count) for name, total in by_name.items()}
        if model.relations:
            model.importance_by_relation.append(means)
        for name, mean in means.items():
            model.importance[name] = model.importance.get(name, 0.0) + float(mean * weight / weights.sum())


def importance_of_pairs(scorer: Scorer, view: View, pairs: Scored, threads: ThreadPool) -> dict[str, float]:
    """The mean contributions to some new pairs."""
    evidence = scorer.evidence
    features = np.empty((len(pairs.scores), len(evidence.names)), np.float32)
    pairs_in_batches(view, pairs.sources, pairs.targets, evidence.pair_features, features, threads)
    totals = _summed_contributions(scorer.model, evidence, features, view.relation, np.zeros(len(features), bool), {})
    return {name: total / max(len(features), 1) for name, total in totals.items()}


def _summed_contributions(
    model: LinkModel,
    evidence: Evidence,
    features: np.ndarray,
    relation: int | None,
    is_repeat: np.ndarray,
    details: dict[str, list[str | None]],
) -> dict[str, float]:
    """Sum some pairs' contributions by their evidence. `details` has, by signal, a more specific name for each pair."""
    ends_are_alike = not (evidence.snapshot.graph.directed or evidence.snapshot.is_bipartite)
    groups, contributions = group_contributions(model, evidence, features, relation, is_repeat)
    totals = defaultdict[str, float](float)
    for (signal, words, _), by_pair in zip(groups, contributions.T.tolist(), strict=True):
        if ends_are_alike:
            words = words.replace("the source", "the ends").replace("the target", "the ends")
        for detail, contribution in zip(details.get(signal.name, [None] * len(features)), by_pair, strict=True):
            totals[detail or words] += contribution
    return totals
