"""Freak values: those that lie far from all others, where no evidence predicts it."""

from collections.abc import Hashable, Sequence

import numpy as np

from nx_rnce._core.runtime.messages import counted, some, warn

# More freaks than so many are a pattern to learn.
MAX_FREAKS = 3
# Values are far off if they lie so many times further from the median than all the rest: in their own unit, which is
# worth a warning, or on the models' scale, where they would outweigh the other examples.
GAP_RATIO, _GAP_RATIO_ON_SCALE = 10, 2
_MAX_FAR_SHARE = 0.2
# Among fewer values than so many, chance makes wide gaps, so they must be wider still.
_MANY_VALUES = 20
# A far value is predicted if its held-out prediction covers this share of the way from the others to it.
_MIN_SHARE_OF_THE_WAY = 0.25


def are_far_off(values: np.ndarray, ratio: float = GAP_RATIO, most: float = np.inf) -> np.ndarray:
    """Flag the few values that a wide gap separates from the rest: `most` at the most."""
    distances = np.abs(values - np.median(values))
    rising = np.sort(distances[distances > 0])  # most amounts may be 0
    ratio *= max(_MANY_VALUES / len(rising), 1) ** 2
    count = int(min(max(len(rising) / 2, MAX_FREAKS), _MAX_FAR_SHARE * len(values), most))
    outer = rising[-1 - count :]
    before_gaps = outer[:-1][outer[1:] > ratio * outer[:-1]]
    return distances > before_gaps.min(initial=np.inf)


def are_unpredicted(is_far: np.ndarray, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Flag the far `targets`, unless their held-out `predictions` lie well beyond the other targets too."""
    edges = targets.clip(targets[~is_far].min(), targets[~is_far].max())
    ways = targets - edges
    return is_far & ((predictions - edges) * ways < _MIN_SHARE_OF_THE_WAY * ways**2)


def drawn_in(values: np.ndarray, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Move the few worst freaks to the range of the other values. `targets` are the values on the models' scale."""
    is_far = are_far_off(values, GAP_RATIO, MAX_FREAKS) | are_far_off(targets, _GAP_RATIO_ON_SCALE, MAX_FREAKS)
    others = values[~are_unpredicted(is_far, targets, predictions)]
    return values.clip(others.min(), others.max())


def warn_of_freaks(nodes: Sequence[Hashable], values: np.ndarray, are_drawn_in: bool) -> None:
    worst = np.argsort(-np.abs(values), kind="stable")
    named = some([nodes[at] for at in worst])
    effect = "They are learnt as less extreme" if are_drawn_in else "They count in every node's expected value"
    warn(
        f"Values such as {values[worst[0]]:g} lie far from all others, and no evidence predicts them, at "
        f"{counted(len(nodes), 'node')}: {named}. {effect}, and they decide the report's r2. If they are errors or "
        "stand for 'unknown', replace them with None."
    )
