"""The losses that train by negative sampling, and their gradients.

Under each of them, a pair's rows move by

    x += rate * (along * h - shrink * x)
    h += rate * (along * x - shrink * h)

So a gradient is a formula for the two coefficients `along` and `shrink`. They are computed for LANES pairs at a time.
`square` is a pair's squared distance r².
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
    gamma: float = 1.0  # the distance's width; for a kernel loss, 1/σ², α, or `even_odds`
    cap: float = math.inf  # the upper limit of β·λ
    positive_bias: float = 0.0  # subtracted from the scores
    negative_bias: float = 0.0
    max_push: float = math.inf  # the upper limit of rate × `along` for a whole streak against one negative
    norm_penalty: float = 0.0  # the λ of RNS, which only Algorithm 1 reads


def nce(dist: str | None = None, beta: float = 0.0, gamma: float = 1.0, **constants: float) -> Objective:
    """NCE plus `beta` times a distance between a positive pair's rows."""
    floats = {name: float(value) for name, value in constants.items()}
    return Objective(DISTANCES.index(dist), float(beta), float(gamma), **floats)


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
def _kernel_pull(objective: Objective, square: Vector, target: float) -> Vector:
    """The factor on h - x in the step of a kernel loss. `target` is 1 for a positive pair and 0 for a negative."""
    if objective.form == _KERNEL_NCE:
        chance = 1.0 / (1.0 + objective.gamma * (1.0 + square))
        return 2.0 * (target - chance) / (1.0 + square)
    if objective.form == _GAUSSIAN_KERNEL:
        value = exp(-objective.gamma * square)
        return 4 * objective.gamma * (target - value) * value
    value = exp(-objective.gamma * log(1.0 + square))
    return 4 * objective.gamma * (target - value) * value / (1.0 + square)


@inline
def is_kernel(objective: Objective) -> bool:
    """Whether this is a kernel loss. It scores negatives by squared distance, and their `shrink` equals `along`."""
    return objective.form >= _GAUSSIAN_KERNEL


@inline
def attraction(objective: Objective, dot: Vector, square: Vector) -> tuple[Vector, Vector]:
    """`(along, shrink)` for positive pairs with these dot products and squared distances."""
    pull = splat(0.0)
    if is_kernel(objective):
        pull = _kernel_pull(objective, square, 1.0)
        return pull, pull
    if objective.form != _PLAIN:
        pull = at_most(objective.beta * _distance_weight(objective, square), objective.cap)
    return sigmoid(objective.positive_bias - dot) + pull, pull


@inline
def repulsion(objective: Objective, score: Vector) -> Vector:
    """`along` for negative pairs with these dot products, or for a kernel loss these squared distances."""
    if is_kernel(objective):
        return _kernel_pull(objective, score, 0.0)
    return 0.0 - sigmoid(score - objective.negative_bias)


def pair_loss(objective: Objective, x: np.ndarray, h: np.ndarray, noise: np.ndarray, negatives: int) -> float:
    """The mean loss of the pairs `x[i], h[i]`, each with `negatives` negatives drawn from the rows of `noise`."""
    r = np.linalg.norm(x - h, axis=1)
    negative_dots = x @ noise.T
    if objective.form >= _GAUSSIAN_KERNEL:
        negative_squares = (x * x).sum(axis=1)[:, None] + (noise * noise).sum(axis=1) - 2 * negative_dots
        positive, negative = _kernel_losses(objective, r**2, np.maximum(negative_squares, 0))
    else:
        positive_dots = np.einsum("ij,ij->i", x, h)
        positive = softplus(objective.positive_bias - positive_dots) + objective.beta * _distance(objective, r)
        negative = softplus(negative_dots - objective.negative_bias)
    return float(positive.mean() + negatives * negative.mean())


def _distance(objective: Objective, r: np.ndarray) -> np.ndarray:
    """The distance term whose gradient is `_distance_weight` × (x - h). The two kernels are shifted to start at 0."""
    by_form = {
        _PLAIN: 0 * r,
        _W1: r,
        _W2: r**2 / 2,
        _W3: r**3,
        _GAUSSIAN: -np.expm1(-objective.gamma * r**2),
        _LAPLACIAN: -np.expm1(-objective.gamma * r),
    }
    return by_form[objective.form]


def _kernel_losses(objective: Objective, positive: np.ndarray, negative: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The losses of positive and of negative pairs, from their squared distances."""
    gamma = objective.gamma
    if objective.form == _KERNEL_NCE:
        return np.log1p(gamma * (1 + positive)), np.log1p(1 / (gamma * (1 + negative)))
    if objective.form == _SCHOENBERG_KERNEL:  # (1 + r²)^-α = exp(-α·ln(1 + r²))
        positive, negative = np.log1p(positive), np.log1p(negative)
    return (1 - np.exp(-gamma * positive)) ** 2, np.exp(-gamma * negative) ** 2


def softplus(x: np.ndarray) -> np.ndarray:
    """ln(1 + eˣ). This is ten times as fast as np.logaddexp(0, x), which is not vectorized."""
    return np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x)))
