"""Ridge regression with Gaussian kernels, by Nyström's approximation: each node is compared with some landmarks."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg

from nx_rnce._core.linalg.dense import squared_distances
from nx_rnce.labels.evidence_kinds import FEATURES_NEARBY, NODE_FEATURES, PLACE, SIMILAR_VECTORS
from nx_rnce.labels.models.model import time_share
from nx_rnce.labels.models.ridge import RidgeModel
from nx_rnce.labels.node_inputs import standard_distance
from nx_rnce.labels.place import place_columns

_LANDMARK_RANGE = 768, 2048
_EXAMPLES_PER_LANDMARK = 4
_JITTER = 1e-3
# A floor on the variance of unit vectors keeps rounding errors from being magnified where nearly all are the same.
_MIN_VECTOR_VARIANCE = 0.25
_MIN_EXPONENT = -20


class _Factor(NamedTuple):
    """A kernel is a product of factors exp(-sharpness × squared distance / the table's variance)."""

    kind: str
    table: np.ndarray
    sharpness: float


class _Kernel(RidgeModel):
    @cached_property
    def factors(self) -> list[_Factor]:
        raise NotImplementedError

    @property
    def evidence_kinds(self) -> list[str]:
        return [factor.kind for factor in self.factors]

    def prepare(self) -> np.ndarray:
        """Choose the landmarks, and return the matrix that whitens their kernel."""
        task = self.task
        count = int(np.clip(time_share(task) * len(task.rows) / _EXAMPLES_PER_LANDMARK, *_LANDMARK_RANGE))
        rows = self.inputs.stream.child("landmarks").generator().permutation(task.rows)[:count]
        self.parameters["landmarks"] = [factor.table[rows] for factor in self.factors]
        self.parameters["sharpnesses"] = [factor.sharpness / _variance(factor) for factor in self.factors]
        identity = np.eye(len(rows))
        upper = scipy.linalg.cholesky(self.columns(rows) + _JITTER * identity)
        return scipy.linalg.solve_triangular(upper, identity).astype(np.float32)

    def columns(self, rows: np.ndarray) -> np.ndarray:
        first, *others = (self._exponents(number, factor.table[rows]) for number, factor in enumerate(self.factors))
        return _exp(sum(others, first))

    def split(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """In turn, each factor's table goes from a usual row to the node's, and is credited with the change."""
        if len(self.factors) == 1:
            return (self.columns(rows) @ weights)[None]
        landmarks = self.parameters["landmarks"]
        # The mean exponent over all nodes: that of their mean row, less what their variance adds.
        usual = [
            self._exponents(number, landmarks[number].mean(axis=0, keepdims=True))
            - sharpness * landmarks[number].var(axis=0).sum()
            for number, sharpness in enumerate(self.parameters["sharpnesses"])
        ]
        exponents, estimates = sum(usual), [np.zeros((len(rows), weights.shape[1]), np.float32)]
        for number, factor in enumerate(self.factors):
            exponents = exponents + (self._exponents(number, factor.table[rows]) - usual[number])
            estimates.append(_exp(exponents.copy()) @ weights)
        return np.diff(estimates, axis=0)

    def _exponents(self, number: int, values: np.ndarray) -> np.ndarray:
        """Of one factor, for each row of `values` and each landmark."""
        exponents = squared_distances(values, self.parameters["landmarks"][number])
        exponents *= -np.float32(self.parameters["sharpnesses"][number])
        return exponents

    def _profile(self, sharpness: float) -> list[_Factor]:
        """Factors for what a node is like, wherever it lies: its place, features and activity, and features nearby."""
        inputs = self.inputs
        shares = [(PLACE, inputs.standardized(PLACE, place_columns(inputs)), 0.2)]
        if inputs.feature_tables:
            features = inputs.leading_features
            one_step = inputs.neighbour_means(features)
            nearby = np.hstack([one_step, inputs.neighbour_means(one_step)])
            shares += [(NODE_FEATURES, features, 1.0), (FEATURES_NEARBY, nearby, 0.5)]
        shares += [(kind, table, 0.3) for kind, table in inputs.activity.items()]
        total = sum(share for _, _, share in shares)
        return [_Factor(kind, table, sharpness * share / total) for kind, table, share in shares]


class VectorKernel(_Kernel):
    """Its estimates are also a column for the trees."""

    name = "vector kernel"

    @cached_property
    def factors(self) -> list[_Factor]:
        return [_Factor(SIMILAR_VECTORS, self.inputs.vectors, 1.0)]

    @cached_property
    def estimates(self) -> np.ndarray:
        return self.deviations()[0] + self.task.prior()

    def scores(self) -> np.ndarray:
        return self.task.as_scores((self.estimates - self.task.prior())[None])


class ProfileKernel(_Kernel):
    name = "profile kernel"

    @cached_property
    def factors(self) -> list[_Factor]:
        return self._profile(1 / 3)


class ProductKernel(_Kernel):
    """Nodes are alike if both their vectors and their profiles are. So a feature's effect can vary over the graph."""

    name = "product kernel"

    @cached_property
    def factors(self) -> list[_Factor]:
        return [_Factor(SIMILAR_VECTORS, self.inputs.vectors, 1 / 3), *self._profile(1 / 8)]


def _variance(factor: _Factor) -> float:
    variance = standard_distance(factor.table) ** 2
    return max(variance, _MIN_VECTOR_VARIANCE) if factor.kind == SIMILAR_VECTORS else variance


def _exp(exponents: np.ndarray) -> np.ndarray:
    """In place. Subnormal results would be slow."""
    return np.exp(np.clip(exponents, _MIN_EXPONENT, 0, out=exponents), out=exponents)
