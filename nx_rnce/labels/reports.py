"""How the classifier and the plain methods do on labels that they did not learn from."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from nx_rnce.labels.task import Task
from nx_rnce.validation.label_metrics import best_threshold, f1_scores, likeliest, ranking_scores

_FEWEST_TO_REPORT = 10
_F1_NAMES = {"one": ["accuracy", "macro_f1"], "several": ["micro_f1", "macro_f1"], "members": []}
_MOST_CELLS = 2_000_000


def report_table(task: Task, held_out: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A row for each method, from its scores for the examples. Empty if those are too few to mean anything."""
    count = int(task.truth.any(axis=1).sum())
    some = slice(None, None, -(-task.truth.size // _MOST_CELLS))
    truth, folds = task.truth[some], task.folds[some]
    rows = {
        name: [*_f1(task, truth, scores[some], folds), *_ranking(task, truth, scores[some]), truth.any(axis=1).sum()]
        for name, scores in held_out.items()
        if count >= _FEWEST_TO_REPORT
    }
    columns = [*_F1_NAMES[task.kind], "roc_auc", "average_precision", "nodes"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="method"), columns)


def _f1(task: Task, truth: np.ndarray, scores: np.ndarray, folds: np.ndarray) -> tuple[float, ...]:
    if task.kind != "several":
        return f1_scores(truth, likeliest(scores)) if task.kind == "one" else ()
    guesses = np.empty_like(truth)
    for fold in np.unique(folds):
        own = folds == fold
        guesses[own] = scores[own] >= best_threshold(truth[~own], scores[~own])
    return f1_scores(truth, guesses)


def _ranking(task: Task, truth: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """Of two classes, the rarer is the one to find."""
    labels = [truth.sum(axis=0).argmin()] if task.is_binary else slice(None)
    return ranking_scores(truth[:, labels], scores[:, labels], task.negative_weight)
