"""Ridge regression of a task's labels. Its estimates of their probabilities may lie a little outside 0 to 1."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.linalg.ridge import FoldRidge, predict_by_wide_ridge
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.labels.task import HiddenFolds, LabelTask

# For inputs whose rows have a length of about 1. With few examples, the folds cannot choose among them.
_PENALTIES = 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0
_DEFAULT_PENALTY = 1.0
_MIN_EXAMPLES_TO_CHOOSE = 50

ColumnMaker = Callable[[np.ndarray], np.ndarray]  # from rows of the graph to their dense inputs


class LabelRidge(NamedTuple):
    """A regression on the task's folds, and its estimates by node and label. An example's are held out."""

    regression: FoldRidge
    estimates: np.ndarray


def fit_label_ridge(
    columns: ColumnMaker, task: LabelTask, pool: ThreadPool, basis: np.ndarray | None = None
) -> LabelRidge:
    """Fit a regression on the `columns`, or on their product with `basis`. Only the examples' inputs are held whole."""
    examples = _projected_columns(columns, task.rows, basis, pool)
    centre = examples.mean(axis=0)
    examples -= centre
    penalties = _PENALTIES if len(examples) >= _MIN_EXAMPLES_TO_CHOOSE else [_DEFAULT_PENALTY]
    regression = FoldRidge(examples, task.truth, task.folds, penalties, pool)

    estimates = np.empty((len(task.candidates), task.truth.shape[1]), np.float32)
    others = np.delete(np.arange(len(estimates)), task.rows)
    weights, intercepts = regression.fit()
    column_weights = weights if basis is None else basis @ weights
    estimates[others] = _projected_columns(columns, others, column_weights, pool) + (intercepts - centre @ weights)
    for fold in range(task.fold_count):
        estimates[task.query_rows((fold,))] = regression.predict_fold(fold)
    return LabelRidge(regression, estimates)


def wide_ridge_estimates(matrices: list[Any], task: LabelTask, hidden: HiddenFolds) -> np.ndarray:
    """Fit a regression on matrices of any width, dense or sparse, and predict `task.query_rows(hidden)`."""
    visible = task.visible(hidden)
    examples = [matrix[task.rows[visible]] for matrix in matrices]
    # Indexing would copy a sparse matrix even to take all its rows.
    queries = [matrix[task.query_rows(hidden)] for matrix in matrices] if hidden else matrices
    return predict_by_wide_ridge(examples, task.truth[visible].astype(np.float32), queries, _DEFAULT_PENALTY)


def _projected_columns(
    columns: ColumnMaker, rows: np.ndarray, projection: np.ndarray | None, pool: ThreadPool
) -> np.ndarray:
    """Make the columns of these rows, times `projection` if there is one, a slice at a time."""
    width = columns(rows[:0]).shape[1]
    table = np.empty((len(rows), width if projection is None else projection.shape[1]), np.float32)

    def fill(part: slice) -> None:
        table[part] = columns(rows[part]) if projection is None else columns(rows[part]) @ projection

    pool.for_each(fill, row_slices(len(rows), width))
    return table
