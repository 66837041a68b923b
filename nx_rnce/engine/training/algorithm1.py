"""The regularized-NCE paper's Algorithm 1: one pair at a time, each with negatives of its own."""

import numpy as np

from nx_rnce._core.linalg.rows import add, assign, dot, fetch, squared_distance
from nx_rnce._core.linalg.simd import Rows, first_lane, splat
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.training.objectives import Objective, attraction, is_kernel, repulsion

_PAIRS_AHEAD = 2
_X, _X_ERR = 0, 1


@compiled
def train_singly(
    X: Rows,
    H: Rows,
    pairs: np.ndarray,
    noise: np.ndarray,
    objective: Objective,
    rate: float,
    own: Rows,
) -> None:
    """Train on `pairs[t]` against the negatives `noise[t]`. `own` is two rows of scratch.

    For NCE-x, pass one table as both `X` and `H`. The numbers in the comments are the algorithm's lines.
    """
    penalty = rate * objective.norm_penalty
    for t in range(len(pairs)):  # 1
        _fetch_pair(X, H, pairs, noise, min(t + _PAIRS_AHEAD, len(pairs) - 1))
        i, j = pairs[t, 0], pairs[t, 1]
        assign(own, _X, X, i)
        weights = attraction(objective, splat(dot(X, i, H, j)), splat(squared_distance(X, i, H, j)))
        along, shrink = rate * first_lane(weights[0]), rate * first_lane(weights[1])
        assign(own, _X_ERR, X, i)
        add(own, _X_ERR, -shrink, along, H, j)  # 2
        add(H, j, 1 - shrink, along, own, _X)  # 3
        x_shrink = _shortening(own, _X, penalty)
        for n in range(noise.shape[1]):  # 4
            j = noise[t, n]  # 5
            score = squared_distance(own, _X, H, j) if is_kernel(objective) else dot(own, _X, H, j)
            along = rate * first_lane(repulsion(objective, splat(score)))
            shrink = along * is_kernel(objective)
            x_shrink += shrink
            add(own, _X_ERR, 1.0, along, H, j)  # 6
            add(H, j, 1 - shrink - _shortening(H, j, penalty / (noise.shape[1] + 1)), along, own, _X)  # 7
        if x_shrink:
            add(own, _X_ERR, 1.0, -x_shrink, own, _X)
        add(X, i, 1.0, 1.0, own, _X_ERR)  # 9


@inline
def _shortening(table: Rows, row: int, length: float) -> float:
    """The fraction to take off a row so that it gets shorter by `length`. This is the norm penalty of RNS."""
    if length == 0:
        return 0.0
    square = dot(table, row, table, row)
    return length / np.sqrt(square) if square > 0 else 0.0


@inline
def _fetch_pair(X: Rows, H: Rows, pairs: np.ndarray, noise: np.ndarray, t: int) -> None:
    fetch(X, pairs[t, 0])
    fetch(H, pairs[t, 1])
    for n in range(noise.shape[1]):
        fetch(H, noise[t, n])
