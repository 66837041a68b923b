"""How well scores predict labels. `truth` and `scores` have a row for each node and a column for each label."""

import numpy as np


def likeliest(scores: np.ndarray) -> np.ndarray:
    """Flag each node's best label."""
    return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])


def best_threshold(truth: np.ndarray, scores: np.ndarray) -> float:
    """The one with the highest micro-F1, if the scores that reach it are assigned. It lies between two of them."""
    levels, level_of = np.unique(-scores.ravel(), return_inverse=True)
    hits, guesses = np.bincount(level_of, truth.ravel()).cumsum(), np.bincount(level_of).cumsum()
    best = np.argmax(hits / (guesses + truth.sum()))
    return float(-levels[best : best + 2].mean(dtype=np.float64))


def f1_scores(truth: np.ndarray, guesses: np.ndarray) -> tuple[float, float]:
    """Micro and macro. With one label a node, the first is the accuracy."""
    hits, sizes = (truth & guesses).sum(axis=0), truth.sum(axis=0) + guesses.sum(axis=0)
    return float(2 * hits.sum() / sizes.sum()), float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0]))


def ranking_scores(truth: np.ndarray, scores: np.ndarray, negative_weight: float = 1.0) -> tuple[float, float]:
    """ROC AUC and average precision, each the mean over the labels that some nodes have and some lack.

    A node that lacks a label stands for `negative_weight` such nodes.
    """
    found = []
    for has, own in zip(truth.T, scores.T, strict=True):
        if has.any() and not has.all():
            positives, negatives = np.sort(own[has]), np.sort(own[~has])
            below, not_above = (np.searchsorted(negatives, positives, side) for side in ("left", "right"))
            hits, misses = len(positives) - np.searchsorted(positives, positives), len(negatives) - below
            auc = (below + not_above).mean() / (2 * len(negatives))
            found.append((auc, np.mean(hits / (hits + negative_weight * misses))))
    auc, precision = np.mean(found, axis=0).tolist() if found else (np.nan, np.nan)
    return auc, precision
