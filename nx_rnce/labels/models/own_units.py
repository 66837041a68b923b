"""Linear regression of numbers on the features, with both in their own units."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from nx_rnce._core.linalg.dense import divisors, row_slices
from nx_rnce._core.linalg.ridge import least_error
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.labels.evidence_kinds import NODE_FEATURES
from nx_rnce.labels.models.model import Model
from nx_rnce.labels.models.ridge import DEFAULT_PENALTY
from nx_rnce.labels.numbers import NumberScale
from nx_rnce.labels.task import HiddenFolds
from nx_rnce.methods.features.parts import usual_values

# The smallest are for a difference of two similar columns, such as two dates.
_PENALTIES = 3e-7, 3e-5, 0.003, 0.03, 0.3, 3.0, 30.0, 300.0, 3000.0
_MIN_EXAMPLES_TO_CHOOSE = 20
# Each step of the solver reads all its examples, so it gets at most so many non-zero cells.
_MAX_CELLS, _MAX_STEPS = 1_000_000, 100
_TOLERANCE = 1e-5
# A few of the smallest amounts must not decide the fit.
_MAX_SLOPE_QUANTILE = 0.95


class OwnUnitsColumns:
    """How far the features lie from their `usual` values, which are by block and column. A missing one is usual."""

    def __init__(self, graph: CSRGraph, usual: list[np.ndarray]) -> None:
        blocks = graph.features or ()
        to_graph_rows = [sp.eye_array(len(graph), format="csc")[:, block.rows].tocsr() for block in blocks]
        self._blocks = list(zip(blocks, to_graph_rows, usual, strict=True))
        # The size of a sparse matrix is its number of non-zero cells.
        self.cells_per_row = sum(block.values.size // max(len(block.rows), 1) + 1 for block in blocks)

    def of(self, rows: np.ndarray) -> sp.csr_array:
        tables = []
        for block, to_graph_rows, usual in self._blocks:
            selection = to_graph_rows[rows]
            has_row = sp.csr_array(selection.sum(axis=1)[:, None])
            table = sp.csr_array(selection @ block.values) - has_row @ sp.csr_array(usual[None])
            table.data[np.isnan(table.data)] = 0
            table.eliminate_zeros()
            tables.append(table)
        return sp.hstack(tables, format="csr")

    def times(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.concatenate([self.of(rows[part]) @ weights for part in row_slices(len(rows), self.cells_per_row)])


class OwnUnitsRidge(Model):
    """The other models compress large features and values, which hides that one amount is a multiple or sum of others.

    Each example is weighted so that its error counts about as much as it does on the values' scale.
    """

    name = "own units"
    baseline = "features alone"

    @property
    def applies(self) -> bool:
        return bool(self.inputs.feature_matrices)

    @property
    def evidence_kinds(self) -> list[str]:
        return [NODE_FEATURES]

    def fit(self) -> None:
        task, by_penalty = self.task, {}

        def held_out_error(penalty: float) -> float:
            def predict(fold: int, rows: np.ndarray) -> np.ndarray:
                return self._deviations(rows, self._parameters((fold,), penalty))

            by_penalty[penalty] = task.cross_predict(predict)
            return float(np.sum((by_penalty[penalty] + task.prior() - task.truth) ** 2))

        penalties = _PENALTIES if len(task.rows) >= _MIN_EXAMPLES_TO_CHOOSE else [DEFAULT_PENALTY]
        penalty, _ = least_error(penalties, held_out_error)
        self.held_out = by_penalty[penalty]
        r2 = r2_score(self._scale.values(task.truth), self._scale.values(self.baseline_estimates()))
        self.parameters = self._parameters((), penalty) | {"r2": float(r2)}

    def scores(self) -> np.ndarray:
        return self._deviations(np.arange(len(self.inputs.graph)), self.parameters)

    def baseline_estimates(self) -> np.ndarray:
        return self.held_out[0] + self.task.prior()

    @property
    def _scale(self) -> NumberScale:
        assert self.task.scale is not None
        return self.task.scale

    @cached_property
    def _columns(self) -> OwnUnitsColumns:
        graph = self.inputs.graph
        usual = self.inputs.learn_once("usual values", lambda: list(map(usual_values, graph.features or ())))
        return OwnUnitsColumns(graph, usual)

    def _parameters(self, hidden: HiddenFolds, penalty: float) -> dict:
        task, scale = self.task, self._scale
        visible = self.inputs.stream.child(self.name).generator().permutation(np.flatnonzero(task.visible(hidden)))
        examples = visible[: max(_MAX_CELLS // self._columns.cells_per_row, _MIN_EXAMPLES_TO_CHOOSE)]
        columns = self._columns.of(task.rows[examples])
        values = expected = scale.values(task.truth[examples, 0])
        # Weighing by the values themselves favours those that chance made small. So the first fit weighs a second.
        for _ in range(2 if scale.width else 1):
            slopes = scale.compression.slopes(expected)
            importances = np.minimum(slopes, np.quantile(slopes, _MAX_SLOPE_QUANTILE)) ** 2
            weights, intercept = _weighted_ridge(columns, values, importances / importances.mean(), penalty)
            expected = (columns @ weights + intercept).clip(values.min(), values.max())
        return {"weights": weights, "intercept": intercept}

    def _deviations(self, rows: np.ndarray, parameters: dict) -> np.ndarray:
        scale = self._scale
        values = self._columns.times(rows, parameters["weights"]) + parameters["intercept"]
        values = values.clip(scale.reach_down, scale.reach_up)
        return (scale.standardized(values) - self.task.prior())[None, :, None]


def _weighted_ridge(
    columns: sp.csr_array, values: np.ndarray, importances: np.ndarray, penalty: float
) -> tuple[np.ndarray, float]:
    """The weights and the intercept."""
    # The unit of a column is the root mean square of its non-zero cells, so that of a flag is 1.
    units = divisors(np.sqrt((importances @ columns**2) / divisors(importances @ (columns != 0))))
    ridge = Ridge(penalty, solver="lsqr", max_iter=_MAX_STEPS, tol=_TOLERANCE)
    ridge.fit(columns @ sp.diags_array(1 / units), values, importances)
    return ridge.coef_ / units, float(ridge.intercept_)
