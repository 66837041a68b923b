"""The columns that the trees read: a node's place and features, and the features and labels around it.

An example must look as an unlabelled node would. So its columns are made without the labels of its own fold, and
without those of the fold that the fit hides. Propagation is linear in the labels, so each fold's labels are propagated
once, and a fit adds up the folds that it may see.
"""

from collections.abc import Iterable
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.linalg.products import sparse_product
from nx_rnce._core.linalg.ridge import LinearModel, RidgeMoments
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.labels.evidence_kinds import (
    FEATURES_NEARBY,
    LABELS_AND_FEATURES,
    LABELS_NEARBY,
    NODE_FEATURES,
    PLACE,
    SIMILAR_VECTORS,
)
from nx_rnce.labels.models.kernels import VectorKernel
from nx_rnce.labels.node_inputs import TREE_COMPONENTS, NodeInputs
from nx_rnce.labels.place import place_columns
from nx_rnce.labels.task import HiddenFolds, LabelTask

# Only the commonest labels are propagated: at most so many, and few enough for about so many columns.
_MAX_LABELS = 16
_MAX_LABEL_COLUMNS = 96
_MAX_INTERACTIONS = 64
_PENALTY_PER_COLUMN = 0.1


class TreeData(NamedTuple):
    """The columns of the examples to learn from, their labels, and the columns of those to predict."""

    examples: np.ndarray
    truth: np.ndarray
    queries: np.ndarray


class _Propagated(NamedTuple):
    """What the labels of some examples send to each node. Those of several folds can be added."""

    by_route: np.ndarray  # by node, route and label: sums of centred labels, and last the sum of their weights
    interactions: np.ndarray  # by node: the neighbours' mean of each feature times each label around that neighbour

    def take(self, rows: np.ndarray | slice) -> "_Propagated":
        return _Propagated(self.by_route[rows], self.interactions[rows])

    def plus(self, other: "_Propagated") -> "_Propagated":
        return _Propagated(self.by_route + other.by_route, self.interactions + other.interactions)


class TreeInputs:
    """Makes the trees' columns for each fit. Column `j` belongs to the kind `evidence_kinds[groups[j]]`.

    The columns are, in order: the labels that arrive by each route, the columns that need no labels, the kernel
    model's estimates, and a linear model's estimates.
    """

    def __init__(self, inputs: NodeInputs, task: LabelTask, kernel: VectorKernel) -> None:
        self._inputs = inputs
        self._task = task
        self._kernel = kernel
        route_count = 1 + 2 * len(inputs.channels)  # see `_propagate`
        most_labels = min(_MAX_LABELS, max(_MAX_LABEL_COLUMNS // route_count, 1))
        self._labels = inputs.learn_once("propagated labels", lambda: _commonest_labels(task, most_labels))
        label_count = len(self._labels)

        features = inputs.leading_features
        feature_count = features.shape[1]
        one_step = inputs.neighbour_means(features) if feature_count else features
        two_steps = inputs.neighbour_means(one_step) if feature_count else features
        place = place_columns(inputs)
        components = inputs.components("vectors", inputs.vectors, TREE_COMPONENTS)
        self._label_free = np.hstack([features, one_step, two_steps, place, *inputs.activity.values(), components])

        label_width = route_count * label_count
        self.evidence_kinds, self.groups = _number_groups(
            [
                (LABELS_NEARBY, label_width),
                (NODE_FEATURES, feature_count),
                (FEATURES_NEARBY, 2 * feature_count),
                (PLACE, place.shape[1]),
                *((kind, table.shape[1]) for kind, table in inputs.activity.items()),
                (SIMILAR_VECTORS, components.shape[1] + label_count),
                (LABELS_AND_FEATURES if feature_count else LABELS_NEARBY, label_count),
            ]
        )
        # The linear model reads the first columns, up to the features one step away, and the interactions if few.
        self._linear_width = label_width + 2 * feature_count
        self._has_interactions = (feature_count + 1) * label_count <= _MAX_INTERACTIONS

    @cached_property
    def _from_each_fold(self) -> list[_Propagated]:
        """At the examples only."""
        return [self._propagate([fold]).take(self._task.rows) for fold in range(self._task.fold_count)]

    @cached_property
    def of_all_nodes(self) -> np.ndarray:
        """The columns from all known labels. It needs the linear model that `for_all_examples` has fitted."""
        task, linear = self._task, LinearModel(**self._inputs.learnt["linear column"])
        propagated = self._propagate(range(task.fold_count))
        table = np.empty((len(task.candidates), len(self.groups)), np.float32)
        for rows in row_slices(*table.shape):
            columns, linear_inputs = self._columns(rows, propagated.take(rows), self._kernel.estimates[rows], ())
            table[rows] = np.hstack([columns, linear.predict(linear_inputs)])
        return table

    @cached_property
    def for_all_examples(self) -> TreeData:
        data, linear = self._for_fit(())
        self._inputs.learnt["linear column"] = linear._asdict()
        return data

    def for_fold(self, fold: int) -> TreeData:
        """The fold's examples are the queries."""
        return self._for_fit((fold,))[0]

    def _for_fit(self, hidden: HiddenFolds) -> tuple[TreeData, LinearModel]:
        task = self._task
        visible = task.visible(hidden)
        columns, linear_inputs = self._example_columns(hidden)
        # Trees are slow to learn a sum of many columns, so they get a linear model's estimates too.
        linear = _standardized_ridge(linear_inputs[visible], task.truth[visible][:, self._labels], self._inputs.pool)
        columns = np.hstack([columns, linear.predict(linear_inputs)], dtype=np.float32)
        return TreeData(columns[visible], task.truth[visible], columns[~visible]), linear

    def _example_columns(self, hidden: HiddenFolds) -> tuple[np.ndarray, np.ndarray]:
        """Make `_columns` for all examples, each without the labels of its own fold and of the `hidden` ones."""
        task = self._task
        columns, linear_inputs = [], []
        for fold in range(task.fold_count):
            in_fold = task.folds == fold
            unseen = tuple({fold, *hidden})
            seen = [sent.take(in_fold) for sender, sent in enumerate(self._from_each_fold) if sender not in unseen]
            estimates = self._kernel.regression.predict_fold(fold, hidden)
            of_fold = self._columns(task.rows[in_fold], reduce(_Propagated.plus, seen), estimates, unseen)
            columns.append(of_fold[0])
            linear_inputs.append(of_fold[1])
        back_in_order = np.argsort(np.argsort(task.folds, kind="stable"))
        return np.vstack(columns)[back_in_order], np.vstack(linear_inputs)[back_in_order]

    def _columns(
        self, rows: np.ndarray | slice, propagated: _Propagated, kernel_estimates: np.ndarray, hidden: HiddenFolds
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the trees' columns without the linear model's estimates, and the inputs of that model."""
        label_sums, weights = propagated.by_route[:, :, :-1], propagated.by_route[:, :, -1:]
        visible_share = np.float32(self._task.visible(hidden).sum() / len(self._task.candidates))
        # Additive smoothing: one neighbour for a route of one step, and a little for the way there and back.
        smoothing = np.array([1] + [1, visible_share / 100] * len(self._inputs.channels), np.float32)
        label_means = (label_sums / (weights + smoothing[:, None])).reshape(len(label_sums), -1)
        columns = np.hstack([label_means, self._label_free[rows], kernel_estimates[:, self._labels]])
        return columns, np.hstack([propagated.interactions, columns[:, : self._linear_width]])

    def _propagate(self, folds: Iterable[int]) -> _Propagated:
        """Send some folds' labels by each route: one step; and on each channel, one step, and there and back."""
        inputs, task = self._inputs, self._task
        sent = np.zeros((len(inputs.graph), len(self._labels) + 1), np.float32)
        for fold in folds:
            in_fold = task.folds == fold
            truth = task.truth[in_fold][:, self._labels].astype(np.float32)
            sent[task.rows[in_fold], :-1] = truth - truth.sum(axis=0) / max(len(truth), 1)
            sent[task.rows[in_fold], -1] = 1

        one_step = inputs.neighbour_means(sent)
        routes = [one_step * inputs.strengths[:, None]]
        for forward, backward in inputs.channels:
            routes.append(sparse_product(forward, sent, inputs.pool))
            routes.append(inputs.means_along(forward, inputs.means_along(backward, sent)))

        interactions = np.empty((len(sent), 0), np.float32)
        if self._has_interactions:
            # What a neighbour's feature says of a node can depend on the labels around that neighbour.
            # These columns add 2.5 points of AUC on the Minesweeper graph.
            features = np.hstack([inputs.leading_features, np.ones((len(sent), 1), np.float32)])
            products = features[:, :, None] * one_step[:, None, :-1]
            interactions = inputs.neighbour_means(products.reshape(len(sent), -1))
        return _Propagated(np.stack(routes, axis=1), interactions)


def _commonest_labels(task: LabelTask, count: int) -> np.ndarray:
    """Choose the labels to propagate. Of two classes, the second is enough."""
    commonest = np.sort(np.argsort(-task.truth.sum(axis=0), kind="stable")[:count])
    return commonest[1:] if task.is_binary else commonest


def _number_groups(blocks: list[tuple[str, int]]) -> tuple[list[str], np.ndarray]:
    """From the kind and the width of each block of columns, make the distinct kinds and each column's kind's number."""
    kinds = list(dict.fromkeys(kind for kind, width in blocks if width))
    return kinds, np.array([kinds.index(kind) for kind, width in blocks for _ in range(width)])


def _standardized_ridge(columns: np.ndarray, truth: np.ndarray, pool: ThreadPool) -> LinearModel:
    """Fit ridge regression on standardized columns, and return it as a model of the columns as they are."""
    means = columns.mean(axis=0)
    deviations = columns.std(axis=0) + np.float32(1e-5)
    moments = RidgeMoments.of((columns - means) / deviations, truth.astype(np.float32), pool)
    weights, intercepts = moments.fit(_PENALTY_PER_COLUMN * len(means))
    weights /= deviations[:, None]
    return LinearModel(weights, intercepts - means @ weights)
