"""Why a node has its probability of a label."""

import numpy as np
from scipy.special import entr, softmax

from nx_rnce.labels.evidence_kinds import LABELS_NEARBY, SIMILAR_VECTORS
from nx_rnce.labels.fitting import Fit

_MAX_WITNESSES = 5


def reasons(fit: Fit, row: int, label: int, are_exclusive: bool) -> dict[str, float]:
    """Return what each kind of evidence adds to the label's log-odds, the strongest first, and then the baseline."""
    scores = {kind: table[row].astype(float) for kind, table in fit.contributions.items()}
    rival_shares = np.zeros(len(fit.intercepts))
    if are_exclusive:
        # The log-odds are the label's logit less log Σ exp(logit) over its rivals. That sum splits by evidence,
        # because it equals the rivals' mean logit, weighted by their softmax shares, plus the shares' entropy.
        logits = sum(scores.values(), start=fit.intercepts.copy())
        logits[label] = -np.inf
        rival_shares = softmax(logits)

    def lead_over_rivals(logits: np.ndarray) -> float:
        return float(logits[label] - rival_shares @ logits)

    added = {kind: lead_over_rivals(logits) for kind, logits in scores.items()}
    strongest_first = {kind: added[kind] for kind in sorted(added, key=lambda kind: -abs(added[kind]))}
    return strongest_first | {"baseline": lead_over_rivals(fit.intercepts) - float(entr(rival_shares).sum())}


def witnesses(fit: Fit, kind: str, row: int, holders: np.ndarray) -> list[int]:
    """Of the `holders` of a label, find the nearest to `row` by this kind of evidence. Most kinds name no nodes."""
    holders = holders[holders != row]
    if kind == LABELS_NEARBY:
        one_step = fit.adjacency[[row]]
        two_steps = one_step @ fit.adjacency
        # Scaled so that any neighbour comes before a node that is two steps away.
        tie_breaks = two_steps.toarray()[0, holders] * one_step.data.min(initial=1) / (1 + two_steps.sum())
        closeness = one_step.toarray()[0, holders] + tie_breaks
    elif kind == SIMILAR_VECTORS:
        closeness = fit.vectors[holders] @ fit.vectors[row]
    else:
        return []
    nearest = np.argsort(-closeness, kind="stable")[:_MAX_WITNESSES]
    return holders[nearest[closeness[nearest] > 0]].tolist()
