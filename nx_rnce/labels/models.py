"""The models whose scores are blended. Each gives every node a score for every label, which is 0 if it knows nothing.

An example's scores come from a model that was fitted without its fold.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.linalg
from sklearn.linear_model import LogisticRegression

from nx_rnce._core.linalg.dense import row_norms, row_slices
from nx_rnce.labels.evidence_kinds import FEATURES_NEARBY, LABELS_NEARBY, NODE_FEATURES, SIMILAR_VECTORS
from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.ridge import LabelRidge, fit_label_ridge, wide_ridge_estimates
from nx_rnce.labels.task import HiddenFolds, LabelTask
from nx_rnce.labels.tree_inputs import TreeInputs
from nx_rnce.labels.trees import boosted_scores, forest_scores

_MIN_RATIO_TO_PRIOR = 0.1

_SPREADING_STEPS = 15
# Additive smoothing of the spread labels: the prior's weight, as a share of what reaches the average node.
_SPREADING_PRIOR_WEIGHT = 0.05

_MAX_LOGISTIC_EXAMPLES = 30_000
# Few examples need a stronger penalty. Their logits are then stretched back toward the usual size.
# With four labels a class, each of the two rules is worth about a point of accuracy.
_INVERSE_PENALTY_RANGE = 1.0, 10.0
_EXAMPLES_PER_INVERSE_PENALTY = 100
_STRETCH_POWER = 0.4

_LANDMARK_RANGE = 768, 2048
_EXAMPLES_PER_LANDMARK = 4
_KERNEL_JITTER = 1e-3

_MAX_LABELS_FOR_TREES = 64
_TREES = 100
_TREES_PER_FOLD = 24
_FOREST_AND_BOOSTING_WEIGHTS = 0.2, 0.0


class ModelScores(NamedTuple):
    """One model's scores by node and label."""

    by_evidence: dict[str, np.ndarray]  # they add up to the score
    held_out: np.ndarray  # the scores of the examples
    prior_weight: float  # the mean of the prior on the model's weight in the blend
    baselines: dict[str, np.ndarray]  # for the report: a plain method's scores of the examples


def fit_label_models(inputs: NodeInputs, task: LabelTask) -> Iterator[ModelScores]:
    """Fit the models for one label a node or several, one after another. The numbers are their prior weights."""
    prior = task.prior()

    def model(evidence: str, scores: np.ndarray, prior_weight: float, baselines: dict | None = None) -> ModelScores:
        return ModelScores({evidence: scores}, scores[task.rows], prior_weight, baselines or {})

    spread = task.cross_predict(partial(_spread_labels, inputs, task))
    yield model(LABELS_NEARBY, np.log(spread / prior), 0.1, {"label spreading": spread[task.rows]})

    yield model(SIMILAR_VECTORS, task.cross_predict(partial(_logistic_regression, inputs, task)), 0.5)

    kernel = _kernel_ridge(inputs, task)
    yield model(SIMILAR_VECTORS, _log_ratio(kernel.estimates, prior), 0.3)

    evidence = FEATURES_NEARBY if inputs.feature_matrices else SIMILAR_VECTORS
    yield model(evidence, _log_ratio(_linear_ridge(inputs, task).estimates, prior), 0.3)

    if inputs.feature_matrices:
        estimates = task.cross_predict(partial(wide_ridge_estimates, inputs.feature_matrices, task), inputs.pool)
        yield model(NODE_FEATURES, _log_ratio(estimates, prior), 0.1, {"features alone": estimates[task.rows]})

    # The trees' inputs hide two folds at once, so they need a third.
    if task.truth.shape[1] <= _MAX_LABELS_FOR_TREES and task.fold_count > 2:
        explained = 1 - kernel.regression.squared_error / np.mean(prior * (1 - prior))
        yield from _tree_models(inputs, task, TreeInputs(inputs, task, kernel), float(explained))


def _log_ratio(estimates: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Turn a ridge regression's estimates, which may be negative, into log(probability / prior)."""
    return np.log(np.maximum(estimates / prior, _MIN_RATIO_TO_PRIOR))


def _spread_labels(inputs: NodeInputs, task: LabelTask, hidden: HiddenFolds) -> np.ndarray:
    """Estimate each label's probability by its share of the labels that spread to a node."""
    prior = task.prior(hidden)
    masses = inputs.spread(task.indicators(hidden), _SPREADING_STEPS)
    totals = masses.sum(axis=1, keepdims=True) / prior.sum()
    smoothing = _SPREADING_PRIOR_WEIGHT * float(totals.mean())
    queries = task.query_rows(hidden)
    return (masses[queries] + smoothing * prior) / (totals[queries] + smoothing)


def _logistic_regression(inputs: NodeInputs, task: LabelTask, hidden: HiddenFolds) -> np.ndarray:
    """Score by log(probability / prior), from the vectors. A node with several labels is an example of each."""
    pairs = np.argwhere(task.truth & task.visible(hidden)[:, None])
    examples, classes = inputs.stream.child("logistic").generator().permutation(pairs)[:_MAX_LOGISTIC_EXAMPLES].T
    queries = inputs.vectors[task.query_rows(hidden)]
    prior = task.prior(hidden)
    scores = np.zeros((len(queries), len(prior)), np.float32)
    if len(np.unique(classes)) < 2:
        return scores
    inverse_penalty = float(np.clip(len(classes) / _EXAMPLES_PER_INVERSE_PENALTY, *_INVERSE_PENALTY_RANGE))
    model = LogisticRegression(C=inverse_penalty, tol=1e-3, max_iter=50)
    model.fit(inputs.vectors[task.rows[examples]], classes)
    shares = prior[model.classes_] / prior.sum()
    for rows in row_slices(*queries.shape):
        scores[rows, model.classes_] = np.log((model.predict_proba(queries[rows]) + 1e-6) / shares)
    scores *= (_INVERSE_PENALTY_RANGE[1] / inverse_penalty) ** _STRETCH_POWER
    return scores


def _kernel_ridge(inputs: NodeInputs, task: LabelTask) -> LabelRidge:
    """Fit ridge regression with a Gaussian kernel on the vectors, by Nyström's approximation."""
    vectors = inputs.vectors
    # The floor keeps rounding errors from being magnified where nearly all vectors are the same.
    sharpness = np.float32(2 / max(_standard_distance(vectors) ** 2, 0.25))
    count = int(np.clip(_time_share(task) * len(task.rows) / _EXAMPLES_PER_LANDMARK, *_LANDMARK_RANGE))
    landmark_rows = inputs.stream.child("landmarks").generator().permutation(task.rows)[:count]
    landmarks = vectors[landmark_rows]

    def kernel(rows: np.ndarray) -> np.ndarray:
        exponents = vectors[rows] @ landmarks.T
        exponents -= 1
        exponents *= sharpness
        return np.exp(np.clip(exponents, -20, 0, out=exponents), out=exponents)

    identity = np.eye(len(landmarks))
    factor = scipy.linalg.cholesky(kernel(landmark_rows) + _KERNEL_JITTER * identity)
    whitening = scipy.linalg.solve_triangular(factor, identity).astype(np.float32)
    return fit_label_ridge(kernel, task, inputs.pool, whitening)


def _linear_ridge(inputs: NodeInputs, task: LabelTask) -> LabelRidge:
    """Fit ridge regression on the vectors, the features, and the features' means one and two steps away."""
    tables = [inputs.vectors]
    for features in inputs.feature_tables:
        one_step = inputs.neighbour_means(features)
        tables += [features, one_step, inputs.neighbour_means(one_step)]
    if inputs.feature_tables:
        tables += [inputs.means_along(channel.forward, inputs.leading_features) for channel in inputs.channels]
    scales = [np.float32(1 / _standard_distance(table)) for table in tables]

    def columns(rows: np.ndarray) -> np.ndarray:
        return np.hstack([table[rows] * scale for table, scale in zip(tables, scales, strict=True)])

    return fit_label_ridge(columns, task, inputs.pool)


def _tree_models(inputs: NodeInputs, task: LabelTask, columns: TreeInputs, explained: float) -> Iterator[ModelScores]:
    """Fit a forest, and for two classes boosted trees too. They share the columns of each fit."""
    models: list[np.ndarray] = []  # for each, the scores by kind of evidence, node and label
    for hidden in task.hold_outs:
        data = columns.for_fit(hidden)
        tree_count = round((_TREES_PER_FOLD if hidden else _TREES) * _time_share(task))
        predictions = [forest_scores(data, tree_count, explained, inputs.stream, inputs.pool)]
        if task.is_binary:
            predictions.append(boosted_scores(data, inputs.stream))
        if not hidden:
            models = predictions
            continue
        for scores, of_fold in zip(models, predictions, strict=True):
            scores[:, task.query_rows(hidden)] = of_fold
    for scores, prior_weight in zip(models, _FOREST_AND_BOOSTING_WEIGHTS, strict=False):
        by_evidence = dict(zip(columns.evidence_kinds, scores, strict=True))
        yield ModelScores(by_evidence, scores[:, task.rows].sum(axis=0), prior_weight, baselines={})


def _time_share(task: LabelTask) -> float:
    """Scale the sizes of the kernel and the forest. With two classes they leave time for the boosted trees."""
    return 0.6 if task.is_binary else 1.0


def _standard_distance(table: np.ndarray) -> float:
    """Return the root mean square distance of the rows from their mean, or 1 if they are all the same."""
    variance = np.mean(row_norms(table) ** 2, dtype=np.float64) - np.sum(table.mean(axis=0, dtype=np.float64) ** 2)
    return float(np.sqrt(variance)) if variance > 1e-6 else 1.0
