"""From the models' scores to probabilities: a weight for each model and an intercept for each label."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax

from nx_rnce.labels.task import Task

# The precisions of the Gaussian priors on a weight, on a label's intercept, and on one that all labels share.
_WEIGHT_PRECISION, _INTERCEPT_PRECISION, _SHARED_PRECISION = 30.0, 5.0, 0.01
_MOST_CELLS, _FEWEST_ROWS = 500_000, 5000


class Blend(NamedTuple):
    weights: np.ndarray
    intercepts: np.ndarray

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """`scores` are by model, node and label."""
        return np.tensordot(self.weights, scores, 1) + self.intercepts


def probabilities(logits: np.ndarray, are_exclusive: bool) -> np.ndarray:
    return softmax(logits, axis=1) if are_exclusive else expit(logits)


def fit_blend(scores: np.ndarray, usual_weights: np.ndarray, task: Task, hidden: tuple[int, ...] = ()) -> Blend:
    """The most probable blend given the visible examples, for which `scores` were held out.

    No weight is negative. A held-out score can lean away from the truth merely because the truth was left out, and
    that would not carry over to an unlabelled node.
    """
    are_exclusive, prior = task.kind == "one", task.prior(hidden).astype(float)
    models, labels = len(scores), len(prior)
    examples = np.flatnonzero(task.visible(hidden) & task.checkable)
    examples = examples[:: max(len(examples) // max(_MOST_CELLS // labels, _FEWEST_ROWS), 1)]
    truth, inputs = task.truth[examples], scores[:, examples].reshape(models, -1).astype(float)
    means = np.concatenate([usual_weights, np.log(prior) if are_exclusive else logit(prior), [0]])
    precisions = np.array([_WEIGHT_PRECISION] * models + [_INTERCEPT_PRECISION] * labels + [_SHARED_PRECISION])
    # In units of about a standard error, so that few steps reach the optimum.
    variances = np.tile(prior * (1 - prior), len(examples))
    information = np.concatenate([inputs**2 @ variances, len(examples) * prior * (1 - prior), [variances.sum()]])
    units = (information + precisions) ** -0.5

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        gaps = units * steps
        parameters = means + gaps
        logits = (parameters[:models] @ inputs).reshape(truth.shape) + parameters[models:-1] + parameters[-1]
        if are_exclusive:
            logs = log_softmax(logits, axis=1)
            surprise, errors = -logs[truth].sum(), np.exp(logs) - truth
        else:
            chances = expit(logits)
            surprise, errors = -np.log(np.where(truth, chances, 1 - chances) + 1e-300).sum(), chances - truth
        gradient = np.concatenate([inputs @ errors.ravel(), errors.sum(axis=0), [errors.sum()]])
        return surprise + precisions @ gaps**2 / 2, units * (gradient + precisions * gaps)

    bounds = [(lowest, None) for lowest in -usual_weights / units[:models]] + [(None, None)] * (labels + 1)
    options = {"gtol": 0.01, "maxcor": 30}
    best = means + units * minimize(loss, 0 * means, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return Blend(np.maximum(best[:models], 0), best[models:-1] + best[-1])
