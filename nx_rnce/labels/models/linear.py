"""The linear models: on the vectors, on all that is known of a node, and on its features alone."""

from functools import cached_property

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.linalg.ridge import fit_wide_ridge
from nx_rnce.labels.evidence_kinds import FEATURES_NEARBY, NODE_FEATURES, PLACE, SIMILAR_VECTORS
from nx_rnce.labels.models.model import Model
from nx_rnce.labels.models.ridge import DEFAULT_PENALTY, RidgeModel
from nx_rnce.labels.node_inputs import standard_distance
from nx_rnce.labels.place import place_columns
from nx_rnce.labels.task import HiddenFolds

_MAX_LOGISTIC_EXAMPLES = 30_000
# Few examples need a stronger penalty. Their logits are then stretched back toward the usual size.
# With four labels a class, each of the two rules is worth about a point of accuracy.
_INVERSE_PENALTY_RANGE = 1.0, 10.0
_EXAMPLES_PER_INVERSE_PENALTY = 100
_STRETCH_POWER = 0.4


class Logistic(Model):
    """It scores by log(probability / prior), from the vectors. A node with several labels is an example of each."""

    name = "logistic"

    @property
    def evidence_kinds(self) -> list[str]:
        return [SIMILAR_VECTORS]

    def fit(self) -> None:
        self.parameters = self._parameters(())
        vectors = self.inputs.vectors
        self.held_out = self.task.cross_predict(
            lambda fold, rows: self._scores(vectors[rows], **self._parameters((fold,)))
        )

    def scores(self) -> np.ndarray:
        return self._scores(self.inputs.vectors, **self.parameters)

    def _parameters(self, hidden: HiddenFolds) -> dict:
        task, vectors = self.task, self.inputs.vectors
        pairs = np.argwhere(task.truth & task.visible(hidden)[:, None])
        drawn = self.inputs.stream.child("logistic").generator().permutation(pairs)[:_MAX_LOGISTIC_EXAMPLES]
        examples, labels = drawn.T
        classes = np.unique(labels)
        weights, intercepts = np.zeros((vectors.shape[1], len(classes)), np.float32), np.zeros(len(classes), np.float32)
        inverse_penalty = float(np.clip(len(labels) / _EXAMPLES_PER_INVERSE_PENALTY, *_INVERSE_PENALTY_RANGE))
        if len(classes) > 1:
            # Weighing the examples sets the penalty, by a name that is the same in every release of scikit-learn.
            example_weights = np.full(len(labels), inverse_penalty)
            model = LogisticRegression(tol=1e-3, max_iter=50).fit(vectors[task.rows[examples]], labels, example_weights)
            # Of two classes, only the second has weights.
            weights[:, -len(model.coef_) :], intercepts[-len(model.coef_) :] = model.coef_.T, model.intercept_
        prior = task.prior(hidden)
        return {
            "classes": classes,
            "weights": weights,
            "intercepts": intercepts,
            "shares": prior[classes] / prior.sum(),
            "stretch": (_INVERSE_PENALTY_RANGE[1] / inverse_penalty) ** _STRETCH_POWER * (len(classes) > 1),
        }

    def _scores(
        self,
        vectors: np.ndarray,
        classes: np.ndarray,
        weights: np.ndarray,
        intercepts: np.ndarray,
        shares: np.ndarray,
        stretch: float,
    ) -> np.ndarray:
        scores = np.zeros((len(vectors), self.task.truth.shape[1]), np.float32)
        for rows in row_slices(*vectors.shape) if stretch else ():
            chances = softmax(vectors[rows] @ weights + intercepts, axis=1)
            scores[rows, classes] = stretch * np.log((chances + 1e-6) / shares)
        return scores[None]


class LinearRidge(RidgeModel):
    """On the vectors, the features and their means one and two steps away, and any times and ratings."""

    name = "linear"

    @cached_property
    def _tables(self) -> list[tuple[str, np.ndarray]]:
        inputs = self.inputs
        tables = [(SIMILAR_VECTORS, inputs.vectors)]
        for features in inputs.feature_tables:
            one_step = inputs.neighbour_means(features)
            tables += [(NODE_FEATURES, features), (FEATURES_NEARBY, one_step)]
            tables.append((FEATURES_NEARBY, inputs.neighbour_means(one_step)))
        for channel in inputs.channels if inputs.feature_tables else ():
            tables.append((FEATURES_NEARBY, inputs.means_along(channel.forward, inputs.leading_features)))
        if self.task.is_numeric:
            tables.append((PLACE, inputs.standardized(PLACE, place_columns(inputs))))
        return tables + list(inputs.activity.items())

    @property
    def evidence_kinds(self) -> list[str]:
        return list(dict.fromkeys(kind for kind, _ in self._tables))

    def prepare(self) -> None:
        self.parameters["scales"] = np.array([1 / standard_distance(table) for _, table in self._tables], np.float32)

    def columns(self, rows: np.ndarray) -> np.ndarray:
        scales = self.parameters["scales"]
        return np.hstack([table[rows] * scale for (_, table), scale in zip(self._tables, scales, strict=True)])

    def split(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        kinds, columns = self.evidence_kinds, self.columns(rows)
        parts, start = np.zeros((len(kinds), len(rows), weights.shape[1]), np.float32), 0
        for kind, table in self._tables:
            stop = start + table.shape[1]
            parts[kinds.index(kind)] += columns[:, start:stop] @ weights[start:stop]
            start = stop
        return parts


class FeatureRidge(Model):
    """On all columns of the features, however many they are."""

    name = "features"
    baseline = "features alone"

    @property
    def applies(self) -> bool:
        return bool(self.inputs.feature_matrices)

    @property
    def evidence_kinds(self) -> list[str]:
        return [NODE_FEATURES]

    def fit(self) -> None:
        def predict(fold: int, rows: np.ndarray) -> np.ndarray:
            return self._deviations(
                [matrix[rows] for matrix in self.inputs.feature_matrices], **self._parameters((fold,))
            )

        self.parameters = self._parameters(())
        deviations = self.task.cross_predict(predict, self.inputs.pool)
        self._estimates = deviations[0] + self.task.prior()
        self.held_out = self.task.as_scores(deviations)

    def scores(self) -> np.ndarray:
        return self.task.as_scores(self._deviations(self.inputs.feature_matrices, **self.parameters))

    def baseline_estimates(self) -> np.ndarray:
        return self._estimates

    def _parameters(self, hidden: HiddenFolds) -> dict:
        task, visible = self.task, self.task.visible(hidden)
        examples = [matrix[task.rows[visible]] for matrix in self.inputs.feature_matrices]
        weights, intercepts = fit_wide_ridge(examples, task.truth[visible].astype(np.float32), DEFAULT_PENALTY)
        return {"weights": weights, "intercepts": intercepts}

    def _deviations(self, matrices: list, weights: list[np.ndarray], intercepts: np.ndarray) -> np.ndarray:
        products = sum(matrix @ of_matrix for matrix, of_matrix in zip(matrices, weights, strict=True))
        return np.asarray(products + (intercepts - self.task.prior()), np.float32)[None]
