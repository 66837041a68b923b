"""A forest and boosted trees. They share their columns."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor
from threadpoolctl import ThreadpoolController

from nx_rnce.labels.models.kernels import VectorKernel
from nx_rnce.labels.models.model import Model, time_share
from nx_rnce.labels.models.tree_arrays import Trees
from nx_rnce.labels.models.tree_inputs import TreeData, TreeInputs

_MAX_LABELS = 64
_TREES, _TREES_PER_FOLD = 100, 24
_MIN_EXAMPLES_PER_TREE = 5000
# The forest's estimates are mixed with this much of the prior.
_FOREST_PRIOR_WEIGHT = 0.1

# Of the whole task, so that the blend never weighs a model which only the final fit has.
_MIN_BOOSTING_EXAMPLES = 125
_MAX_BOOSTING_EXAMPLES = 100_000


class _TreeModel(Model):
    columns: TreeInputs

    @property
    def evidence_kinds(self) -> list[str]:
        return self.columns.evidence_kinds

    def grow(self, data: TreeData, is_final: bool) -> Trees | None:
        """Fit on the examples: all if it `is_final`, and else those outside one fold. None if they are too few."""
        raise NotImplementedError

    def as_scores(self, changes: np.ndarray, tree_count: int) -> np.ndarray:
        raise NotImplementedError

    def fit(self) -> None:
        def predict(fold: int, rows: np.ndarray) -> np.ndarray:
            data = self.columns.for_fold(fold)
            return self._scores(self.grow(data, is_final=False), data.queries)

        self.held_out = self.task.cross_predict(predict)
        trees = self.grow(self.columns.for_all_examples, is_final=True)
        self.parameters = trees._asdict() if trees else {}

    def scores(self) -> np.ndarray:
        return self._scores(Trees(**self.parameters) if self.parameters else None, self.columns.of_all_nodes)

    def _scores(self, trees: Trees | None, queries: np.ndarray) -> np.ndarray:
        if trees is None:
            return np.zeros((len(self.evidence_kinds), len(queries), self.task.truth.shape[1]), np.float32)
        return self.as_scores(trees.changes(queries, self.columns.groups, self.inputs.pool), len(trees.sizes))


class _TreeShape(NamedTuple):
    leaf_size: int
    column_share: float  # to try at a split


class Forest(_TreeModel):
    """Extremely randomized trees. scikit-learn's forest would sum them in an order that depends on the threads."""

    name = "forest"

    @property
    def applies(self) -> bool:
        # The trees' inputs hide two folds at once, so they need a third.
        has_folds = self.inputs.learn_once("has three folds", lambda: self.task.fold_count > 2)
        return has_folds and self.task.truth.shape[1] <= _MAX_LABELS

    @cached_property
    def columns(self) -> TreeInputs:  # type: ignore[override]
        return TreeInputs(self.inputs, self.task, self._kernel)

    @property
    def _kernel(self) -> VectorKernel:
        kernel = self.earlier[VectorKernel.name]
        assert isinstance(kernel, VectorKernel)
        return kernel

    def grow(self, data: TreeData, is_final: bool) -> Trees:
        count = round((_TREES if is_final else _TREES_PER_FOLD) * time_share(self.task))
        seeds = self.inputs.stream.child("forest", len(data.examples)).generator().integers(2**31, size=count).tolist()
        data = data._replace(examples=np.asfortranarray(data.examples))  # trees read a column at a time
        shape, trees = self._shape(), {}

        def grow(seed: int) -> None:
            trees[seed] = _grow_tree(data, shape, seed)

        self.inputs.pool.for_each(grow, seeds)
        return Trees.joined([trees[seed] for seed in seeds])

    def as_scores(self, changes: np.ndarray, tree_count: int) -> np.ndarray:
        changes /= tree_count * (1 + _FOREST_PRIOR_WEIGHT)
        return self.task.as_scores(changes)

    def _shape(self) -> _TreeShape:
        """Noisy labels need large leaves. The kernel's R² tells how noisy they are."""
        explained = 1 - self._kernel.regression.squared_error / max(self.task.truth.var(axis=0).mean(), 1e-9)
        if explained >= 0.5:
            return _TreeShape(3, 0.2)
        return _TreeShape(6, 0.3) if explained >= 0.15 else _TreeShape(15, 0.4)


def _grow_tree(data: TreeData, shape: _TreeShape, seed: int) -> Trees:
    """Grow one tree on a sample of the examples."""
    count, label_count = data.truth.shape
    options = {"min_samples_leaf": min(shape.leaf_size, count // 20 + 1), "random_state": seed}
    if data.truth.dtype == bool and (data.truth.sum(axis=1) == 1).all():
        model = ExtraTreeClassifier(max_features=shape.column_share, **options)
        targets = data.truth.argmax(axis=1)
    else:
        # With several labels a node, trying a column costs time for each label, so fewer columns are tried.
        model = ExtraTreeRegressor(max_features=shape.column_share if label_count == 1 else "sqrt", **options)
        targets = data.truth.astype(float)
    is_drawn = np.random.default_rng(seed).permutation(count) < max(_MIN_EXAMPLES_PER_TREE, count // 4)
    tree = model.fit(data.examples, targets, is_drawn.astype(float), check_input=False).tree_
    means = np.zeros((tree.node_count, label_count))
    # A classifier has values only for the classes that it has seen.
    means[:, getattr(model, "classes_", slice(None))] = tree.value.reshape(tree.node_count, -1)
    means[0] = data.truth.mean(axis=0)
    return Trees.of_tree([tree.children_left, tree.children_right], tree.feature, tree.threshold, means)


class Boosting(_TreeModel):
    """For numbers; and for two classes, whose scores then differ by the centred log-odds."""

    name = "boosting"

    @property
    def applies(self) -> bool:
        return Forest.name in self.earlier and (self.task.is_binary or self.task.is_numeric)

    @cached_property
    def columns(self) -> TreeInputs:  # type: ignore[override]
        forest = self.earlier[Forest.name]
        assert isinstance(forest, Forest)
        return forest.columns

    def grow(self, data: TreeData, is_final: bool) -> Trees | None:
        generator = self.inputs.stream.child("boosting").generator()
        drawn = generator.permutation(len(data.examples))[:_MAX_BOOSTING_EXAMPLES]
        targets = data.truth[drawn, -1]
        if len(self.task.rows) < _MIN_BOOSTING_EXAMPLES or (targets == targets[0]).all():
            return None
        shape = {"max_leaf_nodes": 12, "max_bins": 63, "max_features": 0.3, "l2_regularization": 5}
        options = shape | {"early_stopping": False, "random_state": 0}
        if self.task.is_numeric:
            model = HistGradientBoostingRegressor(max_iter=80, learning_rate=0.1, **options)
        else:
            model = HistGradientBoostingClassifier(max_iter=45, learning_rate=0.12, **options)
        # OpenMP's threads would wait for each other longer than they work.
        with ThreadpoolController().select(user_api="openmp").limit(limits=1):
            return Trees.of_boosting(model.fit(data.examples[drawn], targets))

    def as_scores(self, changes: np.ndarray, tree_count: int) -> np.ndarray:
        return changes if self.task.is_numeric else changes * np.array([-0.5, 0.5], np.float32)
