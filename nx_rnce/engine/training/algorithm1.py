"""Algorithm 1 of the regularized-NCE paper: one pair at a time, each with separate negatives."""

import numpy as np

from nx_rnce._core.linalg.rows import add, assign, dot, fetch, squared_distance
from nx_rnce._core.linalg.simd import TiledRows, first_lane, splat
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.training.objectives import Objective, attraction, is_kernel, repulsion

_PAIRS_AHEAD = 2
# The rows of the scratch table: xᵢ as it was before the pair's step, and the paper's x_err.
_X, _X_ERR = 0, 1


@compiled
def train_singly(
    X: TiledRows,
    H: TiledRows,
    pairs: np.ndarray,
    noise: np.ndarray,
    objective: Objective,
    rate: float,
    scratch: TiledRows,
) -> None:
    """Train on each `pairs[t]` against the negatives `noise[t]`. For NCE-x, pass one table as both `X` and `H`.

    The numbered comments are the lines of Algorithm 1. `add(A, i, a, b, B, j)` sets A[i] to a·A[i] + b·B[j].
    """
    penalty = rate * objective.norm_penalty
    # 1: for all positive samples (i, j)
    for t in range(len(pairs)):
        _prefetch_pair(X, H, pairs, noise, min(t + _PAIRS_AHEAD, len(pairs) - 1))
        i, j = pairs[t, 0], pairs[t, 1]
        assign(scratch, _X, X, i)
        coefficients = attraction(objective, splat(dot(X, i, H, j)), splat(squared_distance(X, i, H, j)))
        along = rate * first_lane(coefficients[0])
        shrink = rate * first_lane(coefficients[1])
        # 2: x_err ← −η ∂(O_nce + β·O_D)/∂xᵢ
        assign(scratch, _X_ERR, X, i)
        add(scratch, _X_ERR, -shrink, along, H, j)
        # 3: hⱼ ← hⱼ − η ∂(O_nce + β·O_D)/∂hⱼ
        add(H, j, 1 - shrink, along, scratch, _X)
        # The kernel losses and RNS shrink xᵢ further. In the paper's NCE, this and `shrink` below are zero.
        x_shrink = _norm_shrink(scratch, _X, penalty)
        # 4: for n = 1, ..., K
        for n in range(noise.shape[1]):
            # 5: sample a negative node k (the paper's j')
            k = noise[t, n]
            score = squared_distance(scratch, _X, H, k) if is_kernel(objective) else dot(scratch, _X, H, k)
            along = rate * first_lane(repulsion(objective, splat(score)))
            shrink = along if is_kernel(objective) else 0.0
            x_shrink += shrink
            # 6: x_err ← x_err − η ∂O_nce(i, k)/∂xᵢ
            add(scratch, _X_ERR, 1.0, along, H, k)
            # 7: hₖ ← hₖ − η ∂O_nce(i, k)/∂hₖ
            add(H, k, 1 - shrink - _norm_shrink(H, k, penalty / (noise.shape[1] + 1)), along, scratch, _X)
        if x_shrink:
            add(scratch, _X_ERR, 1.0, -x_shrink, scratch, _X)
        # 9: xᵢ ← xᵢ + x_err
        add(X, i, 1.0, 1.0, scratch, _X_ERR)


@inline
def _norm_shrink(table: TiledRows, row: int, length: float) -> float:
    """The fraction to take off a row so that it gets shorter by `length`. This is the norm penalty of RNS."""
    if length == 0:
        return 0.0
    square = dot(table, row, table, row)
    return length / np.sqrt(square) if square > 0 else 0.0


@inline
def _prefetch_pair(X: TiledRows, H: TiledRows, pairs: np.ndarray, noise: np.ndarray, t: int) -> None:
    """Prefetch all rows that pair `t` will change."""
    fetch(X, pairs[t, 0])
    fetch(H, pairs[t, 1])
    for n in range(noise.shape[1]):
        fetch(H, noise[t, n])
