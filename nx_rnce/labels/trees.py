"""Forests and boosted trees on a node's place, its features, and the features and labels around it."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor
from threadpoolctl import ThreadpoolController

from nx_rnce.labels.context import Context, total
from nx_rnce.labels.place import place_columns
from nx_rnce.labels.ridge import FoldRidge
from nx_rnce.labels.task import Hidden, Task
from nx_rnce.linalg.dense import divisors, row_slices

MOST_LABELS_FOR_TREES = 64
# Trees hear of the commonest labels alone, and of as many columns of label evidence as this, roughly.
_HEARD_LABELS, _HEARD_COLUMNS, _MOST_PRODUCTS = 16, 96, 64
_SPREADING_STEPS = 7
_TREES, _TREES_A_FOLD, _TREES_AT_ONCE, _ROWS_A_TREE = 100, 30, 30, 5000
_FOR_CLASSES: dict[str, Any] = {"min_samples_leaf": 3, "max_features": 0.2}
_FOR_SEVERAL: dict[str, Any] = {"min_samples_leaf": 8, "max_features": "sqrt"}
_FEWEST_TO_BOOST, _MOST_TO_BOOST = 100, 100_000


class TreeInputs:
    """The columns that trees read.

    An example must look as an unlabelled node would, so its columns are made without the labels of its own fold,
    besides the fold that the pass hides. Sums over the graph are linear in the labels, so each fold is spread once.
    """

    def __init__(self, context: Context, task: Task, kernel: FoldRidge, kernel_estimates: np.ndarray) -> None:
        self._context, self._task, self._kernel, self._kernel_estimates = context, task, kernel, kernel_estimates
        self._reaches = 3 + 2 * len(context.channels)
        count = min(_HEARD_LABELS, max(_HEARD_COLUMNS // self._reaches, 1))
        commonest = np.sort(np.argsort(-task.truth.sum(axis=0), kind="stable")[:count])
        # Of two classes, one says it all.
        self._heard = commonest[1:] if task.kind == "one" and task.truth.shape[1] == 2 else commonest
        own = context.leading_features
        near = context.product(context.walk, own) if own.size else own
        far = context.product(context.walk, near) if own.size else own
        self._feature_count = 2 * own.shape[1]
        self._fixed = np.hstack([own, near, far, place_columns(context), context.components(context.vectors)])
        self._everywhere: Any = 0
        self._at_examples = []
        for fold in range(task.fold_count):
            sums = self._sums(task.folds == fold)
            self._everywhere += sums
            self._at_examples.append(sums[task.rows])

    def of_pass(self, hidden: Hidden) -> tuple[np.ndarray, np.ndarray]:
        """The columns of the visible examples, and of the nodes that the pass answers for."""
        task, visible = self._task, self._task.visible(hidden)
        folds = [self._of_fold(fold, (*{fold, *hidden},)) for fold in range(task.fold_count)]
        table = np.empty((len(task.rows), folds[0].shape[1]), np.float32)
        for fold, own in enumerate(folds):
            table[task.folds == fold] = own
        examples, truth = table[visible], task.truth[visible][:, self._heard]
        queries = (
            table[~visible] if hidden else self._columns(slice(None), self._everywhere, self._kernel_estimates, ())
        )
        # Trees are slow to learn a sum of many columns, so the last columns hold the best linear one.
        summed = self._sums_width + self._feature_count
        weights, intercepts = _least_squares(examples[:, :summed], truth)
        for own in examples, queries:
            own[:, -truth.shape[1] :] = own[:, :summed] @ weights + intercepts
        return np.ascontiguousarray(examples[:, self._products :]), np.ascontiguousarray(queries[:, self._products :])

    def _of_fold(self, fold: int, hidden: Hidden) -> np.ndarray:
        flags = self._task.folds == fold
        sums = total(own[flags] for other, own in enumerate(self._at_examples) if other not in hidden)
        return self._columns(self._task.rows[flags], sums, self._kernel.of_fold(fold, hidden), hidden)

    @property
    def _products(self) -> int:
        """How many products of a feature and a label there are. They are left out where they would be many."""
        count = (self._feature_count // 2 + 1) * len(self._heard)
        return count if count <= _MOST_PRODUCTS else 0

    @property
    def _sums_width(self) -> int:
        return self._products + self._reaches * len(self._heard) + 1

    def _sums(self, flags: np.ndarray) -> np.ndarray:
        """What the flagged examples send to each node by each reach: their labels, less their mean, and their count."""
        context, task = self._context, self._task
        truth = task.truth[flags][:, self._heard].astype(np.float32)
        sent = np.zeros((len(context.graph), len(self._heard) + 1), np.float32)
        sent[task.rows[flags], :-1], sent[task.rows[flags], -1] = truth - truth.mean(axis=0), 1
        near = context.product(context.walk, sent)
        sums = [near * context.strengths[:, None], context.product(context.walk, near)]
        sums.append(context.spread(sent, _SPREADING_STEPS))
        for matrix, reverse in context.channels:
            sums += [context.product(matrix, sent), context.mean_over(matrix, context.mean_over(reverse, sent))]
        if not self._products:
            return np.hstack(sums)
        # A neighbour's feature may tell of a node only once the labels around that neighbour are allowed for.
        features = np.hstack([context.leading_features, np.ones((len(sent), 1), np.float32)])
        products = (features[:, :, None] * near[:, None, :-1]).reshape(len(sent), -1)
        return np.hstack([context.product(context.walk, products), *sums])

    def _columns(self, rows: np.ndarray | slice, sums: np.ndarray, estimates: np.ndarray, hidden: Hidden) -> np.ndarray:
        reached = sums[:, self._products :].reshape(len(sums), self._reaches, -1)
        visible_share = np.float32(self._task.visible(hidden).sum() / len(self._task.candidates))
        # One neighbour's worth of doubt after one step, and a little after more.
        slight = visible_share / 100
        doubts = np.array([1, slight, 5 * slight] + [1, slight] * len(self._context.channels), np.float32)
        shares = (reached[:, :, :-1] / (reached[:, :, -1:] + doubts[:, None])).reshape(len(sums), -1)
        labelled = reached[:, 0, -1:] / (visible_share * divisors(self._context.strengths[rows])[:, None])
        estimates = estimates[:, self._heard]
        room = np.empty_like(estimates)
        return np.hstack([sums[:, : self._products], shares, labelled, self._fixed[rows], estimates, room])


def _least_squares(inputs: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights and intercepts, with a slight ridge on standardized columns."""
    mean, deviations = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-5)
    standard = ((inputs - mean) / deviations).astype(float)
    weights = np.linalg.solve(standard.T @ standard + len(mean) * np.eye(len(mean)) / 10, standard.T @ truth)
    weights = (weights / deviations[:, None]).astype(np.float32)
    return weights, truth.mean(axis=0, dtype=np.float32) - mean @ weights


def forest(
    examples: np.ndarray, truth: np.ndarray, queries: np.ndarray, is_final: bool, context: Context
) -> np.ndarray:
    """Each label's share among like examples, by extremely randomized trees."""
    generator = context.stream.child("forest", len(examples)).generator()
    seeds = generator.integers(2**31, size=_TREES if is_final else _TREES_A_FOLD).tolist()
    size, are_classes = max(_ROWS_A_TREE, len(examples) // 4), (truth.sum(axis=1) == 1).all()
    by_column, classes = np.asfortranarray(examples), truth.argmax(axis=1)
    # With several labels a node, each split costs as many times more as there are labels.
    model, target = (ExtraTreeClassifier, classes) if are_classes else (ExtraTreeRegressor, truth.astype(float))
    options = _FOR_CLASSES if are_classes else _FOR_SEVERAL
    trees = {}

    def grow(seed: int) -> None:
        drawn = np.random.default_rng(seed).permutation(len(examples)) < size
        trees[seed] = model(**options, random_state=seed).fit(by_column, target, drawn.astype(float), check_input=False)

    columns = np.unique(classes) if are_classes else np.arange(truth.shape[1])
    totals = np.zeros((len(queries), len(columns)), np.float32)

    def vote(some: slice) -> None:
        for seed in batch:
            tree = trees[seed].tree_
            totals[some] += tree.value.reshape(tree.node_count, -1)[tree.apply(queries[some])]

    # A few at a time, to bound the memory; and in a fixed order, for the same bits on any number of threads.
    for first in range(0, len(seeds), _TREES_AT_ONCE):
        context.pool.for_each(grow, batch := seeds[first : first + _TREES_AT_ONCE])
        context.pool.for_each(vote, row_slices(*queries.shape))
        trees.clear()
    shares = np.zeros((len(queries), truth.shape[1]), np.float32)
    shares[:, columns] = totals / len(seeds)
    return shares


def boosted_trees(examples: np.ndarray, truth: np.ndarray, queries: np.ndarray, context: Context) -> np.ndarray:
    """Scores for two classes, which differ by the log-odds less those of the prior."""
    drawn = context.stream.child("boosting").generator().permutation(len(examples))[:_MOST_TO_BOOST]
    second = truth[drawn, 1]
    if len(drawn) < _FEWEST_TO_BOOST or second.all() or not second.any():
        return np.zeros((len(queries), 2), np.float32)
    model = HistGradientBoostingClassifier(
        max_iter=60,
        learning_rate=0.1,
        max_leaf_nodes=12,
        max_bins=63,
        max_features=0.3,
        l2_regularization=5,
        early_stopping=False,
        random_state=0,
    )
    # Its threads would wait for each other longer than they work.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        model.fit(examples[drawn], second)
        odds = np.concatenate([model.decision_function(queries[some]) for some in row_slices(*queries.shape)])
    return np.outer(odds - np.log(second.mean() / (1 - second.mean())), [-0.5, 0.5])
