"""The report: how a classifier or regressor and the plain methods do on held-out nodes."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from nx_rnce.labels.error_table import ErrorTable
from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.numbers import NumberScale
from nx_rnce.labels.task import LabelTask
from nx_rnce.validation.label_metrics import auc_and_precision, best_threshold, f1_scores, likeliest

_MIN_LABELLED_NODES = 10
_F1_COLUMNS = {"one": ["accuracy", "macro_f1"], "several": ["micro_f1", "macro_f1"], "members": []}
# Beyond this many scores a method, a sample of the examples is scored.
_MAX_CELLS = 2_000_000


def label_report(task: LabelTask, chances: np.ndarray, baselines: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Make a row for each method from its scores for the examples, or no rows if too few of those can be checked."""
    sample = np.flatnonzero(task.is_checkable)[:: math.ceil(task.truth.size / _MAX_CELLS)]
    truth, folds = task.truth[sample], task.folds[sample]
    methods = {"NodeClassifier": chances}
    if task.kind != "members":
        methods["commonest label"] = np.broadcast_to(task.prior(), task.truth.shape)
    with_label = truth.any(axis=1).sum()
    rows = {}
    if with_label >= _MIN_LABELLED_NODES and not (truth == truth[0]).all():
        for method, scores in (methods | dict(baselines)).items():
            f1 = _micro_and_macro_f1(task, truth, scores[sample], folds)
            ranking = _auc_and_average_precision(task, truth, scores[sample])
            rows[method] = [*f1, *ranking, with_label if task.kind == "members" else len(truth)]
    return _table(rows, [*_F1_COLUMNS[task.kind], "roc_auc", "average_precision", "nodes"])


def number_report(
    inputs: NodeInputs,
    task: LabelTask,
    values: np.ndarray,
    scale: NumberScale,
    predictions: np.ndarray,
    by_features: list[np.ndarray],
) -> pd.DataFrame:
    """Score the known `values` in their own unit. The `predictions`, and those `by_features`, are standardized."""

    def as_values(standardized: np.ndarray) -> np.ndarray:
        return ErrorTable.of(standardized[:, 0], task.truth[:, 0], scale).estimates(standardized[:, 0], scale)[0]

    methods = {
        "NodeRegressor": as_values(predictions),
        "mean": np.full(len(values), values.mean()),
        "neighbours' mean": _neighbour_means(inputs, task, values),
    }
    if by_features:
        methods["features alone"] = min(map(as_values, by_features), key=lambda found: np.sum((found - values) ** 2))
    rows = {}
    if len(values) >= _MIN_LABELLED_NODES:
        for method, estimates in methods.items():
            r2 = 1 - np.mean((estimates - values) ** 2) / values.var()
            rows[method] = [r2, np.abs(estimates - values).mean(), _rank_correlation(estimates, values), len(values)]
    return _table(rows, ["r2", "mean_absolute_error", "rank_correlation", "nodes"])


def _table(rows: dict[str, list], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="method"), columns)


def _neighbour_means(inputs: NodeInputs, task: LabelTask, values: np.ndarray) -> np.ndarray:
    """For each example, the weighted mean of its labelled neighbours in other folds, or else the mean of all."""
    edges = inputs.adjacency[task.rows][:, task.rows].tocoo()
    weights = edges.data * (task.folds[edges.row] != task.folds[edges.col])
    totals, sums = (np.bincount(edges.row, each, len(values)) for each in (weights, weights * values[edges.col]))
    return np.divide(sums, totals, out=np.full(len(values), values.mean()), where=totals > 0)


def _rank_correlation(estimates: np.ndarray, values: np.ndarray) -> float:
    """Spearman's. It is 0 if all estimates are equal."""
    if np.ptp(estimates) == 0:
        return 0.0
    return float(np.corrcoef(pd.Series(estimates).rank(), pd.Series(values).rank())[0, 1])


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
