"""Ridge regression of all labels at once, without any set of folds.

scikit-learn's would pass over the examples for each fold and each penalty. Here one pass serves them all.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
import scipy.linalg

from nx_rnce._core.linalg.dense import divisors, row_slices
from nx_rnce._core.linalg.principal import gram
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.labels.task import HiddenFolds, LabelTask

# For rows that are about 1 long.
_PENALTIES, _USUAL = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0), 3
_FEWEST_TO_CHOOSE, _ITERATIONS = 50, 10
_TOLERANCE = 1e-4  # of conjugate gradients: the residual's length as a share of the first

Inputs = Callable[[Any], np.ndarray]  # from rows of the graph to a dense matrix


class FoldRidge:
    """Estimates of each label's chance, which may lie a little outside 0 to 1. The folds choose the penalty.

    With a `basis`, the regression is on the inputs times that.
    """

    def __init__(self, inputs: Inputs, task: LabelTask, pool: ThreadPool, basis: np.ndarray | None = None) -> None:
        self._inputs, self._task, self._pool, self._basis = inputs, task, pool, basis
        self._examples = self._table(task.rows, basis)
        self._centre = self._examples.mean(axis=0)
        self._examples -= self._centre
        self._moments = [self._fold_moments(task.folds == fold) for fold in range(task.fold_count)]
        self._solutions: dict[tuple[HiddenFolds, float], tuple[np.ndarray, np.ndarray]] = {}
        self.penalty = self._best_penalty() if len(task.rows) >= _FEWEST_TO_CHOOSE else _PENALTIES[_USUAL]

    def of_fold(self, fold: int, hidden: HiddenFolds, penalty: float | None = None) -> np.ndarray:
        """The estimates for a fold's examples."""
        weights, intercepts = self._solution(hidden, penalty or self.penalty)
        return self._examples[self._task.folds == fold] @ weights + intercepts

    def estimates(self) -> np.ndarray:
        """For every node. Those of an example are made without its fold."""
        task, (weights, intercepts) = self._task, self._solution((), self.penalty)
        table, others = (
            np.empty((len(task.candidates), len(intercepts)), np.float32),
            np.ones(len(task.candidates), bool),
        )
        others[task.rows] = False
        mapping = weights if self._basis is None else self._basis @ weights
        table[others] = self._table(np.flatnonzero(others), mapping) + (intercepts - self._centre @ weights)
        for fold in range(task.fold_count):
            table[task.query_rows((fold,))] = self.of_fold(fold, (fold,))
        return table

    def _table(self, rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The inputs of these rows, or their product with `weights`, made in pieces."""
        width = self._inputs(rows[:0]).shape[1]
        table = np.empty((len(rows), width if weights is None else weights.shape[1]), np.float32)

        def fill(some: slice) -> None:
            table[some] = self._inputs(rows[some]) if weights is None else self._inputs(rows[some]) @ weights

        self._pool.for_each(fill, row_slices(len(rows), width))
        return table

    def _fold_moments(self, flags: np.ndarray) -> tuple[np.ndarray, ...]:
        inputs, truth = self._examples[flags], self._task.truth[flags].astype(np.float32)
        sums = (own.sum(axis=0, dtype=np.float64) for own in (inputs, truth))
        return gram(inputs, inputs, self._pool), gram(inputs, truth, self._pool), *sums, np.array(len(inputs))

    def _solution(self, hidden: HiddenFolds, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        if (key := (tuple(sorted(hidden)), penalty)) not in self._solutions:
            visible = (own for fold, own in enumerate(self._moments) if fold not in hidden)
            squares, products, inputs, truth, count = (reduce(np.add, own) for own in zip(*visible, strict=True))
            mean = inputs / count
            squares = squares - np.outer(inputs, mean)
            squares[np.diag_indices_from(squares)] += penalty + 1e-6 * np.trace(squares)
            factor = scipy.linalg.cho_factor(squares.T, overwrite_a=True, check_finite=False)
            weights = scipy.linalg.cho_solve(factor, products - np.outer(mean, truth), check_finite=False)
            self._solutions[key] = weights.astype(np.float32), (truth / count - mean @ weights).astype(np.float32)
        return self._solutions[key]

    def _best_penalty(self) -> float:
        """Go downhill from the usual one."""
        task = self._task

        @cache
        def error(at: int) -> float:
            if not 0 <= at < len(_PENALTIES):
                return np.inf
            errors = np.zeros(task.fold_count)

            def measure(fold: int) -> None:
                errors[fold] = np.sum(
                    (self.of_fold(fold, (fold,), _PENALTIES[at]) - task.truth[task.folds == fold]) ** 2
                )

            self._pool.for_each(measure, range(task.fold_count))
            return float(errors.sum())

        at = _USUAL
        step = -1 if error(at - 1) < error(at) else 1
        while error(at + step) < error(at):
            at += step
        return _PENALTIES[at]


def wide_ridge(parts: list[Any], task: LabelTask, hidden: HiddenFolds) -> np.ndarray:
    """A pass's estimates from matrices of any width, dense or sparse, by conjugate gradients on the dual problem."""
    visible = task.visible(hidden)
    examples, truth = [part[task.rows[visible]] for part in parts], task.truth[visible].astype(np.float32)
    residual = truth - truth.mean(axis=0)
    dual, direction, size = np.zeros_like(residual), residual.copy(), (residual**2).sum(axis=0)
    tolerance = _TOLERANCE**2 * size
    for _ in range(_ITERATIONS):
        # A label that has converged stops. Further steps would divide rounding errors by each other.
        direction *= size > tolerance
        image = reduce(np.add, (own @ (own.T @ direction) for own in examples))
        image += _PENALTIES[_USUAL] * direction - image.mean(axis=0)
        step = size / divisors((direction * image).sum(axis=0))
        dual += step * direction
        residual -= step * image
        size, before = (residual**2).sum(axis=0), size
        direction = residual + size / divisors(before) * direction
        direction -= direction.mean(axis=0)
    weights, asked = [own.T @ dual for own in examples], task.query_rows(hidden)
    offsets = truth.mean(axis=0) - sum(own.mean(axis=0) @ each for own, each in zip(examples, weights, strict=True))
    return sum((part[asked] if hidden else part) @ each for part, each in zip(parts, weights, strict=True)) + offsets
