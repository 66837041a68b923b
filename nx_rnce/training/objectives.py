"""What a pair costs, and how that moves its two rows.

Every objective here moves a pair's rows by `x += rate * (along * h - shrink * x)`, and `h` likewise,
so an objective is only a formula for those two numbers. They are worked out LANES pairs at a time.
"""

import math
from typing import NamedTuple

import numpy as np

from nx_rnce.runtime.jit import inline
from nx_rnce.training.simd import Vector, at_least, at_most, splat, split_power, sqrt

DISTANCES = (None, "w1", "w2", "w3", "gaussian", "laplacian")
_PLAIN, _W1, _W2, _W3, _GAUSSIAN, _LAPLACIAN = range(len(DISTANCES))
# Keeps 1/r finite where two rows coincide.
_TINY_SQUARE = 1e-12
_LN2 = math.log(2)


class Objective(NamedTuple):
    """Noise-contrastive estimation with a distance term. `nce` makes one."""

    distance: int
    beta: float
    gamma: float
    cap: float


def nce(dist: str | None = None, beta: float = 0.0, gamma: float = 1.0, cap: float = math.inf) -> Objective:
    """NCE plus `beta` times a distance between a positive pair's rows, with β·λ held under `cap`."""
    return Objective(DISTANCES.index(dist), float(beta), float(gamma), float(cap))


@inline
def exp(x: Vector) -> Vector:
    """Within float32's rounding for |x| < 40, and held at those ends so that nothing turns subnormal."""
    x = at_most(at_least(x, -40.0), 40.0)
    whole, power = split_power(x * (1 / _LN2))
    t = x - whole * _LN2
    return power * (1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120))))))


@inline
def sigmoid(x: Vector) -> Vector:
    return 1.0 / (1.0 + exp(0.0 - x))


@inline
def _distance_weight(objective: Objective, square: Vector) -> Vector:
    """λ of the paper's Equation 30, as its authors' code has it."""
    if objective.distance == _W2:
        return splat(1.0)
    if objective.distance == _GAUSSIAN:
        return 2 * objective.gamma * exp(-objective.gamma * square)
    r = sqrt(at_least(square, _TINY_SQUARE))
    if objective.distance == _W3:
        return 3.0 * r
    if objective.distance == _W1:
        return 1.0 / r
    return objective.gamma * exp(-objective.gamma * r) / r


@inline
def uses_distance(objective: Objective) -> bool:
    """Whether `attraction` reads its `square`."""
    return objective.distance != _PLAIN


@inline
def attraction(objective: Objective, dot: Vector, square: Vector) -> tuple[Vector, Vector]:
    """`(along, shrink)` for positive pairs with these dot products and squared distances."""
    pull = splat(0.0)
    if uses_distance(objective):
        pull = at_most(objective.beta * _distance_weight(objective, square), objective.cap)
    return sigmoid(0.0 - dot) + pull, pull


@inline
def repulsion(objective: Objective, score: Vector) -> Vector:
    """`along` for negative pairs with these dot products."""
    return 0.0 - sigmoid(score)


def pair_loss(objective: Objective, x: np.ndarray, h: np.ndarray, noise: np.ndarray, negatives: int) -> float:
    """The mean loss of the pairs `x[i], h[i]`, each with `negatives` rows like those of `noise`."""
    r = np.linalg.norm(x - h, axis=1)
    gamma = objective.gamma
    # The kernels are shifted by 1 to stay positive. w2's λ is half the gradient of r².
    distance = (0 * r, r, r**2 / 2, r**3, -np.expm1(-gamma * r**2), -np.expm1(-gamma * r))[objective.distance]
    positive = np.logaddexp(0, -np.einsum("ij,ij->i", x, h)) + objective.beta * distance
    return float(positive.mean() + negatives * np.logaddexp(0, np.einsum("ij,kj->ik", x, noise)).mean())
