"""Why a node has its probability of a label."""

import numpy as np
from scipy.special import entr, softmax

from nx_rnce.labels.fitting import Fit
from nx_rnce.labels.kinds import ALIKE, NEARBY

_WITNESSES = 5


def reasons(fit: Fit, row: int, label: int, are_exclusive: bool) -> dict[str, float]:
    """What each kind of evidence adds to the label's log-odds, the strongest first, and then the baseline."""
    scores = {name: own[row].astype(float) for name, own in fit.contributions.items()}
    rivals = np.zeros(len(fit.intercepts))
    if are_exclusive:
        # log Σ exp(logit) over the rivals is their mean logit, weighted by their shares, plus the shares' entropy.
        logits = sum(scores.values(), start=fit.intercepts.copy())
        logits[label] = -np.inf
        rivals = softmax(logits)
    added = {name: float(own[label] - rivals @ own) for name, own in scores.items()}
    strongest = sorted(added.items(), key=lambda item: -abs(item[1]))
    return dict(strongest) | {"baseline": float(fit.intercepts[label] - rivals @ fit.intercepts - entr(rivals).sum())}


def witnesses(fit: Fit, kind: str, row: int, holders: np.ndarray) -> list[int]:
    """Of the rows that hold a label, the nearest to this one: within two steps, or by their vectors."""
    holders = holders[holders != row]
    if kind == NEARBY:
        near = fit.adjacency[[row]]
        far = near @ fit.adjacency
        closeness = near.toarray()[0, holders] + far.toarray()[0, holders] * near.data.min(initial=1) / (1 + far.sum())
    else:
        closeness = fit.vectors[holders] @ fit.vectors[row] if kind == ALIKE else np.zeros(0)
    nearest = np.argsort(-closeness, kind="stable")[:_WITNESSES]
    return holders[nearest[closeness[nearest] > 0]].tolist()
