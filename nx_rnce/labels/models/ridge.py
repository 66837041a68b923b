"""Ridge regression of a task's labels on several tables, with its estimates split among those."""

from collections.abc import Callable

import numpy as np

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.linalg.ridge import FoldRidge, LinearModel
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.labels.models.model import Model

# For inputs whose rows have a length of about 1. With few examples, the folds cannot choose among them.
_PENALTIES = 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0
DEFAULT_PENALTY = 1.0
_MIN_EXAMPLES_TO_CHOOSE = 50


class RidgeModel(Model):
    """A subclass gives the `columns`, and says how to `split` an estimate. Only the examples' inputs are held whole."""

    regression: FoldRidge  # after `fit`

    def prepare(self) -> np.ndarray | None:
        """Set the parameters that `columns` needs. It may return a basis, by which the penalty sees the columns."""
        raise NotImplementedError

    def columns(self, rows: np.ndarray) -> np.ndarray:
        """The dense inputs of some rows of the graph."""
        raise NotImplementedError

    def split(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`columns(rows) @ weights`, by kind of evidence. Each kind but the first adds about 0 for a usual node."""
        raise NotImplementedError

    def fit(self) -> None:
        task, basis = self.task, self.prepare()

        def inputs_of(rows: np.ndarray) -> np.ndarray:
            return (self.columns(rows) if basis is None else self.columns(rows) @ basis)[None]

        (examples,) = _in_slices(inputs_of, task.rows, self._width, self.inputs.pool)
        centre = examples.mean(axis=0)
        examples -= centre
        penalties = _PENALTIES if len(examples) >= _MIN_EXAMPLES_TO_CHOOSE else [DEFAULT_PENALTY]
        self.regression = FoldRidge(examples, task.truth, task.folds, penalties, self.inputs.pool)

        def of_columns(model: LinearModel) -> LinearModel:
            weights = model.weights if basis is None else basis @ model.weights
            return LinearModel(weights, model.intercepts - centre @ model.weights)

        self.parameters |= of_columns(self.regression.fit())._asdict()
        by_fold = task.cross_predict(lambda fold, rows: self._deviations(rows, of_columns(self.regression.fit([fold]))))
        self.held_out = task.as_scores(by_fold)

    def scores(self) -> np.ndarray:
        return self.task.as_scores(self.deviations())

    def deviations(self) -> np.ndarray:
        """How far each kind of evidence moves all nodes' estimates from the prior."""
        model = LinearModel(self.parameters["weights"], self.parameters["intercepts"])
        return self._deviations(np.arange(len(self.inputs.graph)), model)

    def _deviations(self, rows: np.ndarray, model: LinearModel) -> np.ndarray:
        parts = _in_slices(lambda some: self.split(some, model.weights), rows, self._width, self.inputs.pool)
        parts[0] += model.intercepts - self.task.prior()
        return parts

    @property
    def _width(self) -> int:
        return self.columns(np.arange(0)).shape[1]


def _in_slices(
    function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, width: int, pool: ThreadPool
) -> np.ndarray:
    """Join the tables that `function` gives for a few rows at a time, along their second axis."""
    table_count, _, column_count = function(rows[:0]).shape
    tables = np.empty((table_count, len(rows), column_count), np.float32)

    def fill(part: slice) -> None:
        tables[:, part] = function(rows[part])

    pool.for_each(fill, row_slices(len(rows), width))
    return tables
