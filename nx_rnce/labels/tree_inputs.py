"""The columns that trees read: a node's place, its features, and the features and labels around it."""

from typing import Any

import numpy as np

from nx_rnce._core.linalg.dense import divisors, row_slices
from nx_rnce.labels import kinds
from nx_rnce.labels.context import Context, total
from nx_rnce.labels.place import place_columns
from nx_rnce.labels.ridge import FoldRidge
from nx_rnce.labels.task import Hidden, Task

# Trees hear of the commonest labels alone, in about so many columns.
_HEARD_LABELS, _HEARD_COLUMNS = 16, 96
_MOST_PRODUCTS, _SPREADING_STEPS = 64, 7


class TreeInputs:
    """Column `j` is evidence of the kind `names[groups[j]]`.

    An example must look as an unlabelled node would, so its columns are made without the labels of its own fold,
    besides the fold that the pass hides. Sums over the graph are linear in the labels, so each fold is spread once.
    """

    def __init__(self, context: Context, task: Task, kernel: FoldRidge, kernel_estimates: np.ndarray) -> None:
        self._context, self._task, self._kernel, self._kernel_estimates = context, task, kernel, kernel_estimates
        # One step, two steps, spreading; and one step, and there and back, along each channel.
        self._reaches = 3 + 2 * len(context.channels)
        count = min(_HEARD_LABELS, max(_HEARD_COLUMNS // self._reaches, 1))
        commonest = np.sort(np.argsort(-task.truth.sum(axis=0), kind="stable")[:count])
        # Of two classes, one says it all.
        self._heard = commonest[1:] if task.is_binary else commonest

        own = context.leading_features
        near = context.product(context.walk, own) if own.size else own
        far = context.product(context.walk, near) if own.size else own
        place, components = place_columns(context), context.components(context.vectors)
        self._fixed = np.hstack([own, near, far, place, components])
        heard, features = len(self._heard), own.shape[1]
        widths = {
            kinds.NEARBY: self._reaches * heard + 1,
            kinds.OWN_FEATURES: features,
            kinds.NEAR_FEATURES: 2 * features,
            kinds.PLACE: place.shape[1],
            kinds.ALIKE: components.shape[1] + heard,
        }
        columns = [name for name, width in widths.items() for _ in range(width)]
        columns += [kinds.TOGETHER if features else kinds.NEARBY] * heard
        self.names = list(dict.fromkeys(columns))
        self.groups = np.array([self.names.index(name) for name in columns])
        # Products of a feature and a label serve the linear summary alone, and are left out where they would be many.
        self._products = (features + 1) * heard if (features + 1) * heard <= _MOST_PRODUCTS else 0
        self._summarized = self._products + widths[kinds.NEARBY] + 2 * features

        self._everywhere: Any = 0
        self._at_examples = []
        for fold in range(task.fold_count):
            sums = self._sums(task.folds == fold)
            self._everywhere += sums
            self._at_examples.append(sums[task.rows])

    def of_pass(self, hidden: Hidden) -> tuple[np.ndarray, np.ndarray]:
        """The columns of the visible examples, and of the nodes that the pass answers for."""
        task, visible = self._task, self._task.visible(hidden)
        table = np.empty((len(task.rows), self._products + len(self.groups)), np.float32)
        for fold in range(task.fold_count):
            table[task.folds == fold] = self._of_fold(fold, tuple({fold, *hidden}))
        examples, truth = table[visible], task.truth[visible][:, self._heard]
        # Trees are slow to learn a sum of many columns, so the last columns hold the best linear one.
        weights, intercepts = _least_squares(examples[:, : self._summarized], truth)

        def finished(own: np.ndarray) -> np.ndarray:
            own[:, -len(intercepts) :] = own[:, : self._summarized] @ weights + intercepts
            return np.ascontiguousarray(own[:, self._products :])

        if hidden:
            return finished(examples), finished(table[~visible])
        queries = np.empty((len(task.candidates), len(self.groups)), np.float32)
        for some in row_slices(*queries.shape):
            queries[some] = finished(self._columns(some, self._everywhere[some], self._kernel_estimates[some], ()))
        return finished(examples), queries

    def _of_fold(self, fold: int, hidden: Hidden) -> np.ndarray:
        flags = self._task.folds == fold
        sums = total(own[flags] for other, own in enumerate(self._at_examples) if other not in hidden)
        return self._columns(self._task.rows[flags], sums, self._kernel.of_fold(fold, hidden), hidden)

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
