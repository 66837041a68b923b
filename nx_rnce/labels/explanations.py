"""Why a node has its probability of a label, or its value."""

import numpy as np
import scipy.sparse as sp
from scipy.special import entr, softmax

from nx_rnce.labels.evidence_kinds import LABELS_NEARBY, SIMILAR_VECTORS
from nx_rnce.labels.state import NodeState

_MAX_WITNESSES = 5


def reasons(state: NodeState, row: int, label: int, are_exclusive: bool) -> dict[str, float]:
    """Return what each kind of evidence adds to the label's log-odds, the strongest first, and then the baseline."""
    scores = {kind: table[row].astype(float) for kind, table in state.contributions.items()}
    rival_shares = np.zeros(len(state.intercepts))
    if are_exclusive:
        # The log-odds are the label's logit less log Σ exp(logit) over its rivals. That sum splits by evidence,
        # because it equals the rivals' mean logit, weighted by their softmax shares, plus the shares' entropy.
        logits = sum(scores.values(), start=state.intercepts.copy())
        logits[label] = -np.inf
        rival_shares = softmax(logits)

    def lead_over_rivals(logits: np.ndarray) -> float:
        return float(logits[label] - rival_shares @ logits)

    added = {kind: lead_over_rivals(logits) for kind, logits in scores.items()}
    return strongest_first(added) | {"baseline": lead_over_rivals(state.intercepts) - float(entr(rival_shares).sum())}


def strongest_first(contributions: dict[str, float]) -> dict[str, float]:
    return dict(sorted(contributions.items(), key=lambda item: -abs(item[1])))


def witnesses(adjacency: sp.csr_array, vectors: np.ndarray, kind: str, row: int, holders: np.ndarray) -> list[int]:
    """Of the `holders` of a label, find the nearest to `row` by this kind of evidence. Most kinds name no nodes."""
    holders = holders[holders != row]
    if kind == LABELS_NEARBY:
        one_step = adjacency[[row]]
        two_steps = one_step @ adjacency
        # Scaled so that any neighbour comes before a node that is two steps away.
        tie_breaks = two_steps.toarray()[0, holders] * one_step.data.min(initial=1) / (1 + two_steps.sum())
        closeness = one_step.toarray()[0, holders] + tie_breaks
    elif kind == SIMILAR_VECTORS:
        closeness = vectors[holders] @ vectors[row]
    else:
        return []
    nearest = np.argsort(-closeness, kind="stable")[:_MAX_WITNESSES]
    return holders[nearest[closeness[nearest] > 0]].tolist()
