"""The report: how the classifier and the plain methods do on held-out labels."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from nx_rnce.labels.task import LabelTask
from nx_rnce.validation.label_metrics import auc_and_precision, best_threshold, f1_scores, likeliest

_MIN_LABELLED_NODES = 10
_F1_COLUMNS = {"one": ["accuracy", "macro_f1"], "several": ["micro_f1", "macro_f1"], "members": []}
# Beyond this many scores a method, a sample of the examples is scored.
_MAX_CELLS = 2_000_000


def report_table(task: LabelTask, held_out: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Make a row for each method from its scores for the examples, or no rows if the examples are too few."""
    sample = slice(None, None, math.ceil(task.truth.size / _MAX_CELLS))
    truth, folds = task.truth[sample], task.folds[sample]
    rows = {}
    if task.truth.any(axis=1).sum() >= _MIN_LABELLED_NODES:
        for method, scores in held_out.items():
            f1 = _micro_and_macro_f1(task, truth, scores[sample], folds)
            ranking = _auc_and_average_precision(task, truth, scores[sample])
            rows[method] = [*f1, *ranking, truth.any(axis=1).sum()]
    columns = [*_F1_COLUMNS[task.kind], "roc_auc", "average_precision", "nodes"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="method"), columns)


def _micro_and_macro_f1(task: LabelTask, truth: np.ndarray, scores: np.ndarray, folds: np.ndarray) -> tuple[float, ...]:
    """Score the predicted labels. With several labels a node, each fold's threshold is chosen on the other folds."""
    if task.kind == "members":
        return ()
    if task.kind == "one":
        return f1_scores(truth, likeliest(scores))
    predicted = np.empty_like(truth)
    for fold in np.unique(folds):
        in_fold = folds == fold
        predicted[in_fold] = scores[in_fold] >= best_threshold(truth[~in_fold], scores[~in_fold])
    return f1_scores(truth, predicted)


def _auc_and_average_precision(task: LabelTask, truth: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """Score the ranking of the nodes for each label, and average. Of two classes, only the rarer is scored."""
    labels = [truth.sum(axis=0).argmin()] if task.is_binary else slice(None)
    return auc_and_precision(truth[:, labels], scores[:, labels], task.negative_weight)
