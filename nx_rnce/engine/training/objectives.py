"""What a pair costs, and how that moves its two rows.

Every objective here moves a pair's rows by `x += rate * (along * h - shrink * x)`, and `h` likewise,
so an objective is only a formula for those two numbers. They are worked out LANES pairs at a time.
"""

import math
from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.functions import exp, log, sigmoid
from nx_rnce._core.linalg.simd import Vector, at_least, at_most, splat, sqrt
from nx_rnce._core.options.declarations import DISTANCES
from nx_rnce._core.runtime.jit import inline

# The values of `Objective.form`. The first six are in the order of DISTANCES.
_PLAIN, _W1, _W2, _W3, _GAUSSIAN, _LAPLACIAN, _GAUSSIAN_KERNEL, _SCHOENBERG_KERNEL, _KERNEL_NCE = range(9)
# Keeps 1/r finite where two rows coincide.
_TINY_SQUARE = 1e-12


class Objective(NamedTuple):
    """A loss and its constants. `nce`, `kernel_loss` and `kernel_nce` make one."""

    form: int
    beta: float = 0.0
    gamma: float = 1.0  # of a kernel loss: 1/σ², α, or the κ of even odds
    cap: float = math.inf  # on β·λ
    positive_bias: float = 0.0  # subtracted from the scores
    negative_bias: float = 0.0
    norm_penalty: float = 0.0  # the λ of RNS, which only Algorithm 1 reads


def nce(dist: str | None = None, beta: float = 0.0, gamma: float = 1.0, **constants: float) -> Objective:
    """NCE plus `beta` times a distance between a positive pair's rows."""
    rest = {name: float(value) for name, value in constants.items()}
    return Objective(DISTANCES.index(dist), float(beta), float(gamma), **rest)


def kernel_loss(kernel: str, parameter: float) -> Objective:
    """Squared error on the Gaussian kernel of width `parameter`, or on Schoenberg's of that exponent."""
    if kernel == "gaussian":
        return Objective(_GAUSSIAN_KERNEL, gamma=float(parameter) ** -2)
    return Objective(_SCHOENBERG_KERNEL, gamma=float(parameter))


def kernel_nce(even_odds: float) -> Objective:
    """NCE in which a pair's odds are Schoenberg's kernel 1/(1 + r²), divided by `even_odds`."""
    return Objective(_KERNEL_NCE, gamma=float(even_odds))


@inline
def _distance_weight(objective: Objective, square: Vector) -> Vector:
    """λ of the paper's Equation 30, as its authors' code has it."""
    if objective.form == _W2:
        return splat(1.0)
    if objective.form == _GAUSSIAN:
        return 2 * objective.gamma * exp(-objective.gamma * square)
    r = sqrt(at_least(square, _TINY_SQUARE))
    if objective.form == _W3:
        return 3.0 * r
    if objective.form == _W1:
        return 1.0 / r
    return objective.gamma * exp(-objective.gamma * r) / r


@inline
def _toward_target(objective: Objective, square: Vector, target: float) -> Vector:
    """The pull that the loss `(target - κ)²`, or NCE on κ, puts on a pair."""
    if objective.form == _KERNEL_NCE:
        chance = 1.0 / (1.0 + objective.gamma * (1.0 + square))
        return 2.0 * (target - chance) / (1.0 + square)
    if objective.form == _GAUSSIAN_KERNEL:
        value = exp(-objective.gamma * square)
        return 4 * objective.gamma * (target - value) * value
    value = exp(-objective.gamma * log(1.0 + square))
    return 4 * objective.gamma * (target - value) * value / (1.0 + square)


@inline
def uses_distance(objective: Objective) -> bool:
    """Whether `attraction` reads its `square`."""
    return objective.form != _PLAIN


@inline
def is_kernel(objective: Objective) -> bool:
    """Whether negatives are scored by squared distance, and `shrink` equals `along` for them, not zero."""
    return objective.form >= _GAUSSIAN_KERNEL


@inline
def attraction(objective: Objective, dot: Vector, square: Vector) -> tuple[Vector, Vector]:
    """`(along, shrink)` for positive pairs with these dot products and squared distances."""
    pull = splat(0.0)
    if is_kernel(objective):
        pull = _toward_target(objective, square, 1.0)
        return pull, pull
    if uses_distance(objective):
        pull = at_most(objective.beta * _distance_weight(objective, square), objective.cap)
    return sigmoid(objective.positive_bias - dot) + pull, pull


@inline
def repulsion(objective: Objective, score: Vector) -> Vector:
    """`along` for negative pairs with these scores."""
    if is_kernel(objective):
        return _toward_target(objective, score, 0.0)
    return 0.0 - sigmoid(score - objective.negative_bias)


def pair_loss(objective: Objective, x: np.ndarray, h: np.ndarray, noise: np.ndarray, negatives: int) -> float:
    """The mean loss of the pairs `x[i], h[i]`, each with `negatives` rows like those of `noise`."""
    r, gamma, scores = np.linalg.norm(x - h, axis=1), objective.gamma, x @ noise.T
    if objective.form >= _GAUSSIAN_KERNEL:
        squares = np.maximum((x * x).sum(axis=1)[:, None] + (noise * noise).sum(axis=1) - 2 * scores, 0)
        if objective.form == _KERNEL_NCE:
            against, negatives_against = gamma * (1 + r**2), gamma * (1 + squares)
            return float(np.log1p(against).mean() + negatives * np.log1p(1 / negatives_against).mean())
        near, far = (
            np.exp(-gamma * (s if objective.form == _GAUSSIAN_KERNEL else np.log1p(s))) for s in (r**2, squares)
        )
        return float(((1 - near) ** 2).mean() + negatives * (far**2).mean())
    # The kernels are shifted by 1 to stay positive. w2's λ is half the gradient of r².
    distance = (0 * r, r, r**2 / 2, r**3, -np.expm1(-gamma * r**2), -np.expm1(-gamma * r))[objective.form]
    positive = _softplus(objective.positive_bias - np.einsum("ij,ij->i", x, h)) + objective.beta * distance
    return float(positive.mean() + negatives * _softplus(scores - objective.negative_bias).mean())


def _softplus(x: np.ndarray) -> np.ndarray:
    # Ten times as fast as np.logaddexp(0, x), which is not vectorized.
    return np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x)))
