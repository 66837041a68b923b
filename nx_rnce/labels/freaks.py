"""Extreme values: whether the evidence predicts them, and a warning of those that it does not."""

from collections.abc import Hashable, Sequence

import numpy as np

from nx_rnce._core.runtime.messages import counted, some, warn

# More extreme values than so many are a pattern to learn.
MAX_FREAKS = 3
# Values are far off if they lie so many times further from the median than all the rest, and are at most this share.
_GAP_RATIO, _MAX_FAR_SHARE = 10, 0.1
_MIN_VALUES = 20
# An extreme value is predicted if its held-out prediction covers this share of the way from the others to it.
_MIN_SHARE_OF_THE_WAY = 0.25


def are_far_off(values: np.ndarray) -> np.ndarray:
    """Flag the few values that a wide gap separates from the rest."""
    distances = np.abs(values - np.median(values))
    rising = np.sort(distances[distances > 0])  # most amounts may be 0
    outer = rising[-1 - int(_MAX_FAR_SHARE * len(rising)) :]
    before_gaps = outer[:-1][outer[1:] > _GAP_RATIO * outer[:-1]]
    if len(rising) < _MIN_VALUES or len(before_gaps) == 0:
        return np.zeros(len(values), bool)
    return distances > before_gaps[0]


def are_predicted(is_extreme: np.ndarray, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Flag the extreme `targets` whose held-out `predictions` lie well beyond all other targets too."""
    others = targets[~is_extreme]
    edges = targets.clip(others.min(), others.max())
    ways = targets - edges
    return is_extreme & ((predictions - edges) * ways > _MIN_SHARE_OF_THE_WAY * ways**2)


def warn_of_freaks(nodes: Sequence[Hashable], values: np.ndarray, are_drawn_in: bool) -> None:
    worst = np.argsort(-np.abs(values), kind="stable")
    named = some([nodes[at] for at in worst])
    effect = "They are learnt as less extreme" if are_drawn_in else "So many count in every node's expected value"
    warn(
        f"Values such as {values[worst[0]]:g} lie far from all others, and no evidence predicts them, at "
        f"{counted(len(nodes), 'node')}: {named}. {effect}, and they decide the report's r2. If they are errors or "
        "stand for 'unknown', replace them with None."
    )
