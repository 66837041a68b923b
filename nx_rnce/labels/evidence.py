"""The models whose opinions are blended. Each gives every node a score for every label, and 0 where it has no opinion.

An example's scores come from a model that was fitted without its fold.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.linalg
from sklearn.linear_model import LogisticRegression

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce.labels import kinds
from nx_rnce.labels.context import Context, total, typical_length
from nx_rnce.labels.ridge import FoldRidge, Inputs, wide_ridge
from nx_rnce.labels.task import Hidden, Task
from nx_rnce.labels.tree_inputs import TreeInputs
from nx_rnce.labels.trees import boosted_trees, forest

_LANDMARKS, _EXAMPLES_A_LANDMARK, _JITTER = (768, 2048), 4, 1e-3
_MOST_FOR_LOGISTIC, _MOST_LABELS_FOR_TREES = 30_000, 64
_TREES, _TREES_A_FOLD = 100, 24
# Few examples need a stronger penalty, and their logits are then stretched to the usual size.
_INVERSE_PENALTIES, _EXAMPLES_A_UNIT, _STRETCH = (1.0, 10.0), 100, 0.4
# What reaches a node is mixed with the prior, as if that had this share of what reaches the average node.
_PRIOR_SHARE = 0.05


class Evidence(NamedTuple):
    """One model's scores by node and label, in parts by the kind of evidence that they rest on."""

    parts: dict[str, np.ndarray]
    held_out: np.ndarray  # their sum for the examples
    usual_weight: float  # in the blend, until held-out labels say otherwise
    plain: tuple[str, np.ndarray] | None = None  # a plain method that it stands on, with its scores for the examples


def gather(context: Context, task: Task) -> Iterator[Evidence]:
    prior, features = task.prior(), context.feature_parts

    def evidence(kind: str, estimates: np.ndarray, weight: float, plain: str = "") -> Evidence:
        """From estimates of the labels' chances."""
        scores = np.log(estimates / prior) if kind == kinds.NEARBY else _soft_ratio(estimates, prior)
        return Evidence({kind: scores}, scores[task.rows], weight, (plain, estimates[task.rows]) if plain else None)

    yield evidence(kinds.NEARBY, by_passes(task, partial(_spread_labels, context, task)), 0.1, "label spreading")
    scores = by_passes(task, partial(_logistic, context, task))
    yield Evidence({kinds.ALIKE: scores}, scores[task.rows], 0.5)
    kernel = _kernel_ridge(context, task)
    estimates = kernel.estimates()
    yield evidence(kinds.ALIKE, estimates, 0.3)
    linear = kinds.NEAR_FEATURES if features else kinds.ALIKE
    yield evidence(linear, FoldRidge(_linear_inputs(context), task, context.pool).estimates(), 0.3)
    if features:
        own = partial(wide_ridge, features, task)
        yield evidence(kinds.OWN_FEATURES, by_passes(task, own, context), 0.1, "features alone")
    if task.truth.shape[1] <= _MOST_LABELS_FOR_TREES and task.fold_count > 2:
        explained = 1 - np.mean((estimates[task.rows] - task.truth) ** 2) / np.mean(prior * (1 - prior))
        yield from _trees(context, task, TreeInputs(context, task, kernel, estimates), float(explained))


def _trees(context: Context, task: Task, inputs: TreeInputs, explained: float) -> Iterator[Evidence]:
    """A forest, and for two classes boosted trees too."""
    models: list[np.ndarray] = []
    for hidden in task.passes:
        examples, queries = inputs.of_pass(hidden)
        arguments = examples, task.truth[task.visible(hidden)], queries, inputs.groups, context
        count = round((_TREES_A_FOLD if hidden else _TREES) * _effort(task))
        found = [forest(*arguments, explained=explained, count=count)]
        if task.is_binary:
            found.append(boosted_trees(*arguments))
        for parts, own in zip(models, found, strict=False):
            parts[:, task.asked(hidden)] = own
        models = models or found
    for parts, weight in zip(models, (0.2, 0.0), strict=False):
        yield Evidence(dict(zip(inputs.names, parts, strict=True)), total(parts[:, task.rows]), weight)


def _effort(task: Task) -> float:
    """With two classes, the kernel and the forest leave some of their time to the boosted trees."""
    return 0.6 if task.is_binary else 1.0


def by_passes(task: Task, answer: Callable[[Hidden], np.ndarray], context: Context | None = None) -> np.ndarray:
    """Each node's answer from the pass that is meant for it. With a `context`, the folds share its threads."""
    table = np.array(answer(()), np.float32)

    def fill(hidden: Hidden) -> None:
        table[task.asked(hidden)] = answer(hidden)

    if context:
        context.pool.for_each(fill, task.passes[1:])
    else:
        for hidden in task.passes[1:]:
            fill(hidden)
    return table


def _spread_labels(context: Context, task: Task, hidden: Hidden) -> np.ndarray:
    """Each label's share of what reaches a node, drawn toward the prior where little does."""
    mass, prior, asked = context.spread(task.indicators(hidden)), task.prior(hidden), task.asked(hidden)
    totals = mass.sum(axis=1, keepdims=True) / prior.sum()
    weight = _PRIOR_SHARE * float(totals.mean())
    return (mass[asked] + weight * prior) / (totals[asked] + weight)


def _soft_ratio(estimates: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Like the log of their ratio, for estimates that may be negative."""
    unit = 0.3 * np.minimum(prior, 0.3)
    return np.arcsinh(estimates / unit) - np.arcsinh(prior / unit)


def _logistic(context: Context, task: Task, hidden: Hidden) -> np.ndarray:
    """Log-probabilities by logistic regression on the vectors, less those of the prior.

    A node with several labels is an example of each.
    """
    pairs = np.argwhere(task.truth & task.visible(hidden)[:, None])
    examples, classes = context.stream.child("logistic").generator().permutation(pairs)[:_MOST_FOR_LOGISTIC].T
    queries, prior = context.vectors[task.asked(hidden)], task.prior(hidden)
    scores = np.zeros((len(queries), len(prior)), np.float32)
    if len(np.unique(classes)) > 1:
        inverse_penalty = float(np.clip(len(classes) / _EXAMPLES_A_UNIT, *_INVERSE_PENALTIES))
        model = LogisticRegression(C=inverse_penalty, tol=1e-3, max_iter=50).fit(
            context.vectors[task.rows[examples]], classes
        )
        shares = prior[model.classes_] / prior.sum()
        for some in row_slices(*queries.shape):
            scores[some, model.classes_] = np.log((model.predict_proba(queries[some]) + 1e-6) / shares)
        scores *= (_INVERSE_PENALTIES[1] / inverse_penalty) ** _STRETCH
    return scores


def _kernel_ridge(context: Context, task: Task) -> FoldRidge:
    """With a Gaussian kernel on the vectors, by Nyström's approximation."""
    # The floor keeps rounding from being magnified where nearly all vectors are the same.
    vectors, scale = context.vectors, np.float32(2 / max(typical_length(context.vectors) ** 2, 0.25))
    count = int(np.clip(_effort(task) * len(task.rows) / _EXAMPLES_A_LANDMARK, *_LANDMARKS))
    chosen = context.stream.child("landmarks").generator().permutation(task.rows)[:count]
    landmarks = vectors[chosen]

    def kernel(rows: np.ndarray) -> np.ndarray:
        exponents = vectors[rows] @ landmarks.T
        exponents -= 1
        exponents *= scale
        return np.exp(np.clip(exponents, -20, 0, out=exponents), out=exponents)

    factor = scipy.linalg.cholesky(kernel(chosen) + _JITTER * np.eye(len(chosen)))
    whitening = scipy.linalg.solve_triangular(factor, np.eye(len(chosen))).astype(np.float32)
    return FoldRidge(kernel, task, context.pool, whitening)


def _linear_inputs(context: Context) -> Inputs:
    """The vectors, the features, and their means one and two steps away, each table of about unit length."""
    tables = [context.vectors]
    for own in context.feature_tables:
        near = context.product(context.walk, own)
        tables += [own, near, context.product(context.walk, near)]
    tables += [context.mean_over(matrix, context.leading_features) for matrix, _ in context.channels if tables[1:]]
    scales = [np.float32(1 / typical_length(own)) for own in tables]
    return lambda rows: np.hstack([own[rows] * scale for own, scale in zip(tables, scales, strict=True)])
