"""Models that diffuse something over the edges: the known labels, or the errors that the other models make on them."""

import numpy as np

from nx_rnce.labels.blend import fit_blend
from nx_rnce.labels.evidence_kinds import LABELS_NEARBY
from nx_rnce.labels.models.model import Model
from nx_rnce.labels.task import HiddenFolds

_STEPS = 15
# Additive smoothing: the weight of knowing nothing, as a share of what reaches the average node.
_LABEL_SMOOTHING, _RESIDUAL_SMOOTHING = 0.05, 0.3


class _Diffusion(Model):
    """The weighted mean of the examples' values around each node."""

    smoothing: float

    @property
    def evidence_kinds(self) -> list[str]:
        return [LABELS_NEARBY]

    def fit(self) -> None:
        self.held_out = self.task.cross_predict(lambda fold, rows: self._scores((fold,))[:, rows])

    def scores(self) -> np.ndarray:
        return self._scores(())

    def _scores(self, hidden: HiddenFolds) -> np.ndarray:
        raise NotImplementedError

    def _diffused(self, table: np.ndarray) -> np.ndarray:
        return self.inputs.spread(table, _STEPS)

    def _means(self, values: np.ndarray, default: np.ndarray | float, hidden: HiddenFolds) -> np.ndarray:
        """Of the visible examples' `values`. Where little arrives, they are near the `default`."""
        arrived = self._diffused(self.task.by_node(np.column_stack([values, np.ones(len(values))]), hidden))
        sums, weights = arrived[:, :-1], arrived[:, -1:]
        extra_weight = self.smoothing * float(weights.mean()) + 1e-12
        return (sums + extra_weight * default) / (weights + extra_weight)


class Spreading(_Diffusion):
    name = "spreading"
    baseline = "label spreading"
    smoothing = _LABEL_SMOOTHING

    def _scores(self, hidden: HiddenFolds) -> np.ndarray:
        task = self.task
        estimates = self._means(task.truth, task.prior(hidden), hidden)
        return (estimates - task.prior() if task.is_numeric else np.log(estimates / task.prior()))[None]

    def baseline_estimates(self) -> np.ndarray:
        return self.held_out[0] if self.task.is_numeric else np.exp(self.held_out[0]) * self.task.prior()


class SpreadResiduals(_Diffusion):
    """Neighbours' numbers often lie on the same side of their predictions (Jia and Benson 2020)."""

    name = "spread residuals"
    smoothing = _RESIDUAL_SMOOTHING

    def fit(self) -> None:
        predictors = [model for model in self.earlier.values() if not isinstance(model, SpreadResiduals)]
        scores = np.array([model.held_out.sum(axis=0) for model in predictors])
        blend = fit_blend(scores, np.array([model.prior_weight for model in predictors]), self.task)
        self.parameters = {"by_example": (self.task.truth - blend.logits(scores)).astype(np.float32)}
        super().fit()

    def _scores(self, hidden: HiddenFolds) -> np.ndarray:
        return self._means(self.parameters["by_example"], 0.0, hidden)[None]


class NeighbourResiduals(SpreadResiduals):
    name = "neighbour residuals"

    def _diffused(self, table: np.ndarray) -> np.ndarray:
        return self.inputs.neighbour_means(table)
