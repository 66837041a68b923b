"""From scores to probabilities, by examples that the scores were not learnt from."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

# How many examples it takes to move the slope far from 1.
_PRIOR = 4.0


class Calibration(NamedTuple):
    """Platt's scaling: the log-odds are `slope × score + intercept`."""

    slope: float = 1.0
    intercept: float = 0.0

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * scores.astype(float) + self.intercept)


def calibrate(
    scores: np.ndarray,
    truth: np.ndarray,
    offsets: np.ndarray | float = 0.0,
    weights: np.ndarray | float = 1.0,
    steepest: float = 20.0,
) -> Calibration:
    """`offsets` are minus the log of the chance with which a negative example like this one was sampled."""
    if truth.all() or not truth.any():
        return Calibration()
    weights = np.broadcast_to(weights, len(scores))
    signs, scores, weights = np.where(truth, 1.0, -1.0), scores.astype(float), weights / weights[truth].mean()

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (parameters[0] * scores + parameters[1] + offsets)
        errors, gaps = -weights * signs * expit(-margins), parameters - [1, 0]
        pulls = np.array([_PRIOR, 0.1]) * gaps
        return pulls @ gaps / 2 - weights @ log_expit(margins), np.array([errors @ scores, errors.sum()]) + pulls

    return Calibration(*minimize(loss, [1.0, 0.0], jac=True, bounds=[(0.05, steepest), (None, None)]).x.tolist())


def chance_of_missing(chances_of_hidden: np.ndarray, share: float) -> np.ndarray:
    """From the chance that a pair is a hidden edge to the chance that it is a missing one, if each are this `share`.

    While edges were hidden, the missing ones counted as non-edges. By Bayes' rule, the chance that is sought is the
    odds of the other over 1 - share. Near 1 that is rounded off, so that the order stays.
    """
    found, rest = chances_of_hidden, (1 - chances_of_hidden) * (1 - share)
    return found / (found**4 + rest**4) ** 0.25
