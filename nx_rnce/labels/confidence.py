"""How sure to be of classes whose examples are too few to check: as sure as the answers are stable."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from nx_rnce._core.linalg.dense import unit_rows

_DRAWS = 10
_MAX_NODES = 5000
# Stable answers can still be wrong.
_MAX_CONFIDENCE = 0.95
_SHARPNESS_RANGE = 0.1, 20.0


def sharpness_by_stability(
    logits: np.ndarray, vectors: np.ndarray, example_counts: np.ndarray, generator: np.random.Generator
) -> float:
    """The factor for some unlabelled nodes' `logits` at which their mean confidence is a bootstrap's accuracy.

    The bootstrap takes the predictions for the truth, draws as many examples of each class as were given, and
    classifies by the nearest mean of their `vectors`.
    """
    sample = generator.permutation(len(logits))[:_MAX_NODES]
    logits, vectors = logits[sample], vectors[sample]
    predicted = logits.argmax(axis=1)
    classes = np.unique(predicted)
    if len(classes) < 2:
        return 1.0
    members = [np.flatnonzero(predicted == label) for label in classes]
    accuracies = []
    for _ in range(_DRAWS):
        drawn = [generator.choice(rows, example_counts[label]) for label, rows in zip(classes, members, strict=True)]
        centres = unit_rows(np.array([vectors[rows].mean(axis=0) for rows in drawn]))
        accuracies.append(np.mean(classes[(vectors @ centres.T).argmax(axis=1)] == predicted))
    confidence = min(float(np.mean(accuracies)), _MAX_CONFIDENCE)

    def overconfidence(sharpness: float) -> float:
        return float(softmax(sharpness * logits, axis=1).max(axis=1).mean()) - confidence

    lowest, highest = _SHARPNESS_RANGE
    if overconfidence(lowest) > 0:
        return lowest
    return highest if overconfidence(highest) < 0 else brentq(overconfidence, lowest, highest, xtol=1e-3)
