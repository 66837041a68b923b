"""How well scores predict labels. `truth` and `scores` have a row for each node and a column for each label."""

import numpy as np


def likeliest(scores: np.ndarray) -> np.ndarray:
    """Flag each node's best label."""
    return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])


def best_threshold(truth: np.ndarray, scores: np.ndarray) -> float:
    """The threshold with the highest micro-F1, if the labels that reach it are assigned. It lies between two scores."""
    negated_levels, level_of_cell = np.unique(-scores.ravel(), return_inverse=True)
    hit_counts = np.bincount(level_of_cell, truth.ravel()).cumsum()
    assigned_counts = np.bincount(level_of_cell).cumsum()
    best = np.argmax(hit_counts / (assigned_counts + truth.sum()))
    return float(-negated_levels[best : best + 2].mean(dtype=np.float64))


def f1_scores(truth: np.ndarray, guesses: np.ndarray) -> tuple[float, float]:
    """Micro and macro. With one label a node, the first is the accuracy."""
    hit_counts = (truth & guesses).sum(axis=0)
    sizes = truth.sum(axis=0) + guesses.sum(axis=0)
    occurs = sizes > 0
    return float(2 * hit_counts.sum() / sizes.sum()), float(np.mean(2 * hit_counts[occurs] / sizes[occurs]))


def auc_and_precision(truth: np.ndarray, scores: np.ndarray, negative_weight: float = 1.0) -> tuple[float, float]:
    """ROC AUC and average precision, each the mean over the labels that some nodes have and some lack.

    A node that lacks a label stands for `negative_weight` such nodes.
    """
    aucs, precisions = [], []
    for has_label, label_scores in zip(truth.T, scores.T, strict=True):
        if has_label.all() or not has_label.any():
            continue
        positives, negatives = np.sort(label_scores[has_label]), np.sort(label_scores[~has_label])
        # For each positive: the negatives below it, without and with ties.
        below = np.searchsorted(negatives, positives, side="left")
        below_or_tied = np.searchsorted(negatives, positives, side="right")
        aucs.append((below + below_or_tied).mean() / (2 * len(negatives)))
        true_positives = len(positives) - np.searchsorted(positives, positives)
        false_positives = len(negatives) - below
        precisions.append(np.mean(true_positives / (true_positives + negative_weight * false_positives)))
    return (float(np.mean(aucs)), float(np.mean(precisions))) if aucs else (np.nan, np.nan)
