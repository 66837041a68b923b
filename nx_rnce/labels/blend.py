"""Stacking: a logistic or linear regression on the models' scores, with a weight a model and an intercept a label."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, lsq_linear, minimize
from scipy.special import expit, log_softmax, logit, softmax

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.labels.task import HiddenFolds, LabelTask

# The precisions of the Gaussian priors on a model's weight and on a label's intercept.
_WEIGHT_PRECISION = 30.0
_INTERCEPT_PRECISION = 5.0
# The parameters are few, so a sample of the examples is enough: this many scores a model, and at least so many rows.
_SAMPLE_CELLS = 500_000
_MIN_SAMPLE_ROWS = 5000
_MIN_NOISE = 1e-4


class Blend(NamedTuple):
    """A weight for each model, and an intercept for each label."""

    weights: np.ndarray
    intercepts: np.ndarray

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Blend `scores`, which are by model, node and label."""
        return np.tensordot(self.weights, scores, 1) + self.intercepts


def probabilities(logits: np.ndarray, are_exclusive: bool) -> np.ndarray:
    """Apply the softmax if a node has exactly one label, and otherwise the sigmoid."""
    return softmax(logits, axis=1) if are_exclusive else expit(logits)


def fit_blend(scores: np.ndarray, prior_weights: np.ndarray, task: LabelTask, hidden: HiddenFolds = ()) -> Blend:
    """Find the maximum a posteriori blend of the visible examples' held-out `scores`.

    No weight is negative. Leaving a label out can itself make a score anticorrelated with that label, and a negative
    weight would exploit this, which does not carry over to unlabelled nodes.
    """
    are_exclusive = task.kind == "one"
    prior = task.prior(hidden).astype(float)
    model_count, label_count = len(scores), len(prior)
    examples = np.flatnonzero(task.visible(hidden) & task.is_checkable)
    sample_size = max(_SAMPLE_CELLS // label_count, _MIN_SAMPLE_ROWS)
    examples = examples[:: max(len(examples) // sample_size, 1)]
    truth = task.truth[examples]
    inputs = scores[:, examples].reshape(model_count, -1).astype(float)

    # The parameters are the weights, and then the intercepts.
    means = np.concatenate(
        [prior_weights, prior if task.is_numeric else np.log(prior) if are_exclusive else logit(prior)]
    )
    precisions = np.repeat([_WEIGHT_PRECISION, _INTERCEPT_PRECISION], [model_count, label_count])
    if task.is_numeric:
        return _least_squares_blend(inputs, truth[:, 0], means, precisions)
    # The optimizer sees each one's distance from its mean in units of about a standard error, and so needs few steps.
    curvatures = prior * (1 - prior)
    information = np.concatenate([inputs**2 @ np.tile(curvatures, len(examples)), len(examples) * curvatures])
    units = (information + precisions) ** -0.5

    def loss_and_gradient(distances: np.ndarray) -> tuple[float, np.ndarray]:
        offsets = units * distances
        weights, intercepts = np.split(means + offsets, [model_count])
        logits = (weights @ inputs).reshape(truth.shape) + intercepts
        loss, errors = _cross_entropy(logits, truth, are_exclusive)
        gradient = np.concatenate([inputs @ errors.ravel(), errors.sum(axis=0)])
        return loss + precisions @ offsets**2 / 2, units * (gradient + precisions * offsets)

    lowest = np.full(len(means), -np.inf)
    lowest[:model_count] = -prior_weights / units[:model_count]
    result = minimize(
        loss_and_gradient,
        np.zeros(len(means)),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lowest, np.inf),
        options={"gtol": 0.01, "maxcor": 30},
    )
    weights, intercepts = np.split(means + units * result.x, [model_count])
    return Blend(np.maximum(weights, 0), intercepts)


def cross_validate_blend(
    scores: np.ndarray, prior_weights: np.ndarray, task: LabelTask, pool: ThreadPool
) -> np.ndarray:
    """Return each example's logits by a blend that was fitted without its fold."""
    table = np.empty(task.truth.shape)

    def predict_fold(fold: int) -> None:
        in_fold = task.folds == fold
        blend = fit_blend(scores, prior_weights, task, (fold,))
        table[in_fold] = blend.logits(scores[:, in_fold])

    pool.for_each(predict_fold, range(task.fold_count))
    return table


def _least_squares_blend(inputs: np.ndarray, truth: np.ndarray, means: np.ndarray, precisions: np.ndarray) -> Blend:
    """The errors are taken to be normal, and as small as those of the prior's blend or of the best model."""
    estimates = np.vstack([means[:-1] @ inputs, inputs]) + means[-1]
    noise = np.mean((estimates - truth) ** 2, axis=1).min() + _MIN_NOISE
    # The priors are further rows of the regression.
    prior_rows = np.diag(np.sqrt(noise * precisions))
    design = np.vstack([np.column_stack([inputs.T, np.ones(len(truth))]), prior_rows])
    lowest = np.append(np.zeros(len(inputs)), -np.inf)
    solution = lsq_linear(design, np.append(truth, prior_rows @ means), (lowest, np.inf), method="bvls").x
    return Blend(np.maximum(solution[:-1], 0), solution[-1:])


def _cross_entropy(logits: np.ndarray, truth: np.ndarray, are_exclusive: bool) -> tuple[float, np.ndarray]:
    """Return the summed loss, and its gradient with respect to the logits."""
    if are_exclusive:
        log_chances = log_softmax(logits, axis=1)
        return -log_chances[truth].sum(), np.exp(log_chances) - truth
    chances = expit(logits)
    return -np.log(np.where(truth, chances, 1 - chances) + 1e-300).sum(), chances - truth
