"""Ridge regression of many targets at once.

scikit-learn would pass over the examples again for each fold and each penalty. Here one pass collects their moments,
and every fit is solved from those.
"""

import operator
from collections.abc import Callable, Collection, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from nx_rnce._core.linalg.dense import divisors
from nx_rnce._core.linalg.principal import gram
from nx_rnce._core.runtime.threads import ThreadPool

# Added to each penalty, as a share of the Gram matrix's trace. It covers the rounding errors of float32 products.
_JITTER = 1e-6
_MAX_GRADIENT_STEPS = 10
_GRADIENT_TOLERANCE = 1e-4  # the residual's length as a share of the first one


class LinearModel(NamedTuple):
    """Weights by input column and target, and an intercept for each target."""

    weights: np.ndarray
    intercepts: np.ndarray

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.intercepts


class RidgeMoments(NamedTuple):
    """The sums over some examples that ridge regression needs. Inputs should be roughly centred, for precision."""

    examples: int
    input_sums: np.ndarray
    target_sums: np.ndarray
    input_products: np.ndarray  # inputs.T @ inputs
    cross_products: np.ndarray  # inputs.T @ targets

    @classmethod
    def of(cls, inputs: np.ndarray, targets: np.ndarray, pool: ThreadPool) -> "RidgeMoments":
        input_sums = inputs.sum(axis=0, dtype=np.float64)
        target_sums = targets.sum(axis=0, dtype=np.float64)
        return cls(len(inputs), input_sums, target_sums, gram(inputs, inputs, pool), gram(inputs, targets, pool))

    def plus(self, other: "RidgeMoments") -> "RidgeMoments":
        """Return the moments of both sets of examples together."""
        return RidgeMoments(*map(operator.add, self, other))

    def fit(self, penalty: float) -> LinearModel:
        """Fit the regression, with intercepts that are not penalized."""
        input_means = self.input_sums / self.examples
        covariance = self.input_products - np.outer(self.input_sums, input_means)
        cross_covariance = self.cross_products - np.outer(input_means, self.target_sums)
        weights = solve_ridge(covariance, cross_covariance, penalty + _JITTER * np.trace(covariance))
        intercepts = self.target_sums / self.examples - input_means @ weights
        return LinearModel(weights.astype(np.float32), intercepts.astype(np.float32))


def solve_ridge(input_products: np.ndarray, cross_products: np.ndarray, penalty: float) -> np.ndarray:
    """Solve the normal equations, `(input_products + penalty * I) @ weights = cross_products`."""
    penalized = np.array(input_products, np.float64, order="F")
    penalized[np.diag_indices_from(penalized)] += penalty
    factor = scipy.linalg.cho_factor(penalized, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, cross_products, check_finite=False)


class FoldRidge:
    """Ridge regression on examples in folds, which are numbered from 0. Any folds can be left out of a fit.

    `penalty` is the one of the rising `penalties` that has the least held-out `squared_error`.
    """

    def __init__(
        self, inputs: np.ndarray, targets: np.ndarray, folds: np.ndarray, penalties: Sequence[float], pool: ThreadPool
    ) -> None:
        self._inputs = inputs
        self._targets = targets.astype(np.float32, copy=False)
        self._in_fold = [folds == fold for fold in range(folds.max() + 1)]
        self._pool = pool
        self._moments = [RidgeMoments.of(inputs[in_fold], self._targets[in_fold], pool) for in_fold in self._in_fold]
        self._models: dict[tuple[frozenset[int], float], LinearModel] = {}
        self.penalty, self.squared_error = least_error(penalties, self._held_out_error)

    def fit(self, hidden: Collection[int] = ()) -> LinearModel:
        """Fit the regression without the `hidden` folds."""
        return self._fit(frozenset(hidden), self.penalty)

    def predict_fold(self, fold: int, hidden: Collection[int] = ()) -> np.ndarray:
        """Predict a fold's examples by a fit without that fold, and without the `hidden` ones."""
        return self.fit({fold, *hidden}).predict(self._inputs[self._in_fold[fold]])

    def _fit(self, hidden: frozenset[int], penalty: float) -> LinearModel:
        if (hidden, penalty) not in self._models:
            visible = [moments for fold, moments in enumerate(self._moments) if fold not in hidden]
            self._models[hidden, penalty] = reduce(RidgeMoments.plus, visible).fit(penalty)
        return self._models[hidden, penalty]

    def _held_out_error(self, penalty: float) -> float:
        errors = np.zeros(len(self._in_fold))

        def measure(fold: int) -> None:
            in_fold = self._in_fold[fold]
            predicted = self._fit(frozenset([fold]), penalty).predict(self._inputs[in_fold])
            errors[fold] = np.sum((predicted - self._targets[in_fold]) ** 2)

        self._pool.for_each(measure, range(len(errors)))
        return float(errors.sum() / self._targets.size)


def least_error(penalties: Sequence[float], error_of: Callable[[float], float]) -> tuple[float, float]:
    """The best of the rising `penalties`, and its error. The search walks downhill from the middle one."""

    @cache
    def error(position: int) -> float:
        return error_of(penalties[position]) if 0 <= position < len(penalties) else np.inf

    position = (len(penalties) - 1) // 2
    step = -1 if error(position - 1) < error(position) else 1
    while error(position + step) < error(position):
        position += step
    return penalties[position], error(position)


def fit_wide_ridge(inputs: Sequence[Any], targets: np.ndarray, penalty: float) -> tuple[list[np.ndarray], np.ndarray]:
    """Fit ridge regression on inputs that are too wide for a Gram matrix. Returns weights for each, and intercepts.

    `inputs` are matrices side by side, each dense or sparse. A few steps of conjugate gradients solve the
    dual problem approximately.
    """
    target_means = targets.mean(axis=0)
    residual = targets - target_means
    dual = np.zeros_like(residual)
    direction = residual.copy()
    squared_residual = (residual**2).sum(axis=0)
    tolerance = _GRADIENT_TOLERANCE**2 * squared_residual
    for _ in range(_MAX_GRADIENT_STEPS):
        # A target that has converged stops. Further steps would divide rounding errors by each other.
        direction[:, squared_residual <= tolerance] = 0
        product = np.sum([matrix @ (matrix.T @ direction) for matrix in inputs], axis=0)
        # Centring the product stands for centring the inputs, which would make sparse ones dense.
        product += penalty * direction - product.mean(axis=0)
        step = squared_residual / divisors((direction * product).sum(axis=0))
        dual += step * direction
        residual -= step * product
        previous, squared_residual = squared_residual, (residual**2).sum(axis=0)
        direction = residual + squared_residual / divisors(previous) * direction
        direction -= direction.mean(axis=0)
    weights = [matrix.T @ dual for matrix in inputs]
    at_mean = sum(matrix.mean(axis=0) @ of_matrix for matrix, of_matrix in zip(inputs, weights, strict=True))
    return weights, target_means - at_mean
