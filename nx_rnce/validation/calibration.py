"""From scores to probabilities, by examples that the scores were not learnt from."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

# The precisions of the Gaussian priors: on the slope around 1, and on the intercept and the bend around 0.
_PRECISIONS = np.array([4.0, 0.1, 10.0])
_MIN_SLOPE = 0.05


class Calibration(NamedTuple):
    """Platt's scaling with a knee: the log-odds are `slope × score + intercept`, and above the knee the slope changes.

    Without it, the many low scores would decide the probabilities of the few high ones, which are those that users see.
    """

    slope: float = 1.0
    intercept: float = 0.0
    bend: float = 0.0  # above the knee, the slope is (1 + bend) times as high
    knee: float = 0.0

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        scores = scores.astype(float)
        return expit(self.slope * (scores + self.bend * np.maximum(scores - self.knee, 0)) + self.intercept)

    def lowered(self, log_odds: float) -> "Calibration":
        return self._replace(intercept=self.intercept - log_odds)


def calibrate(
    scores: np.ndarray,
    truth: np.ndarray,
    offsets: np.ndarray | float = 0.0,
    weights: np.ndarray | float = 1.0,
    steepest: float = 20.0,
    bends: tuple[float, float] = (0.0, 0.0),
) -> Calibration:
    """`offsets` are minus the log of the chance with which a negative example like this one was sampled.

    The slope is at most `steepest`, and the bend lies within `bends`.
    """
    if truth.all() or not truth.any():
        return Calibration()
    weights = np.broadcast_to(weights, len(scores))
    weights = weights / weights[truth].mean()
    signs, scores = np.where(truth, 1.0, -1.0), scores.astype(float)
    knee = float(np.median(scores[truth]))
    above_knee = np.maximum(scores - knee, 0)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slope, intercept, bend = parameters
        bent_scores = scores + bend * above_knee
        margins = signs * (slope * bent_scores + intercept + offsets)
        errors = -weights * signs * expit(-margins)
        gradient = np.array([errors @ bent_scores, errors.sum(), slope * errors @ above_knee])
        gaps = parameters - [1, 0, 0]
        return _PRECISIONS @ gaps**2 / 2 - weights @ log_expit(margins), gradient + _PRECISIONS * gaps

    bounds = [(_MIN_SLOPE, steepest), (None, None), bends]
    slope, intercept, bend = minimize(loss_and_gradient, [1.0, 0.0, 0.0], jac=True, bounds=bounds).x.tolist()
    return Calibration(slope, intercept, bend, knee)


def chance_of_missing(
    chances_of_hidden: np.ndarray, share: float, rival_shares: np.ndarray | float = 0.0
) -> np.ndarray:
    """From the chance that a pair is a hidden edge to the chance that it is a missing one, if each are this `share`.

    While edges were hidden, the missing ones counted as non-edges. By Bayes' rule, the chance that is sought is
    p / (1 - p) / (1 - share), where p is the chance of a hidden edge. Where a node has a fixed number of edges, as with
    a birthplace, the p in the denominator is the chance that any of its pairs is hidden: its `rival_shares`.
    """
    # If an edge is surely absent, this is the chance that it was hidden rather than missing.
    highest_share = (1 - share) / (2 - share)
    any_hidden = np.maximum(chances_of_hidden, np.minimum(rival_shares, highest_share))
    denominators = (1 - any_hidden) * (1 - share)
    # Near 1 the quotient is rounded off, so that it stays a probability and keeps the order.
    return chances_of_hidden / (chances_of_hidden**4 + denominators**4) ** 0.25
