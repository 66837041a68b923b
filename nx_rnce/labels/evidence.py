"""The models whose opinions are blended. Each gives every node a score for every label, and 0 where it has no opinion.

An example's scores come from a model that was fitted without its fold.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np
import scipy.linalg
from sklearn.linear_model import LogisticRegression

from nx_rnce.labels.context import Context, typical_length
from nx_rnce.labels.ridge import FoldRidge, Inputs, wide_ridge
from nx_rnce.labels.task import Hidden, Task
from nx_rnce.labels.trees import MOST_LABELS_FOR_TREES, TreeInputs, boosted_trees, forest
from nx_rnce.linalg.dense import row_slices

NEARBY, ALIKE = "labels nearby", "nodes with similar vectors"
OWN_FEATURES, NEAR_FEATURES, PLACE = "its features", "features around it", "its place and surroundings"
_LANDMARKS, _JITTER, _MOST_FOR_LOGISTIC = 1024, 1e-3, 30_000
# What reaches a node is mixed with the prior, as if that had this share of what reaches the average node.
_PRIOR_SHARE = 0.05

Witnesses = Literal["", "neighbours", "vectors"]  # where `explain` looks for the nodes behind a piece of evidence


class Evidence(NamedTuple):
    """Models of one `name` make one row of an explanation."""

    name: str
    scores: np.ndarray
    usual_weight: float  # in the blend, until held-out labels say otherwise
    witnesses: Witnesses = ""
    plain: tuple[str, np.ndarray] | None = None  # the plain method that it stands on, with its scores for the examples
    held_out: np.ndarray | None = None  # the examples' scores, unless those in `scores` will do


def gather(context: Context, task: Task) -> Iterator[Evidence]:
    prior = task.prior()
    spread = by_passes(task, lambda hidden: _with_prior(context.spread(task.indicators(hidden)), task, hidden))
    yield Evidence(NEARBY, _log_ratio(spread, prior), 0.2, "neighbours", ("label spreading", spread[task.rows]))
    counted = by_passes(
        task, lambda hidden: _with_prior(context.product(context.adjacency, task.indicators(hidden)), task, hidden, 1)
    )
    yield Evidence(NEARBY, _log_ratio(counted, prior), 0.0, "neighbours")
    del spread, counted

    if task.kind == "one":
        yield Evidence(ALIKE, by_passes(task, lambda hidden: _logistic(context, task, hidden)), 0.5, "vectors")
    kernel = FoldRidge(_kernel_inputs(context, task), task, context.pool)
    kernel_estimates = kernel.estimates()
    yield Evidence(ALIKE, _soft_ratio(kernel_estimates, prior), 0.3, "vectors")

    around = FoldRidge(_linear_inputs(context), task, context.pool).estimates()
    if parts := context.feature_parts:
        yield Evidence(NEAR_FEATURES, _soft_ratio(around, prior), 0.3)
        own = by_passes(task, lambda hidden: wide_ridge(parts, task, hidden), context)
        yield Evidence(OWN_FEATURES, _soft_ratio(own, prior), 0.1, plain=("features alone", own[task.rows]))
        del own
    else:
        yield Evidence(ALIKE, _soft_ratio(around, prior), 0.3, "vectors")
    del around

    if task.truth.shape[1] <= MOST_LABELS_FOR_TREES and task.fold_count > 2:
        inputs = TreeInputs(context, task, kernel, kernel_estimates)
        shares, boosted = np.empty((2, *kernel_estimates.shape), np.float32)
        is_binary = task.kind == "one" and task.truth.shape[1] == 2
        for hidden in task.passes:
            examples, queries = inputs.of_pass(hidden)
            truth, asked = task.truth[task.visible(hidden)], task.asked(hidden)
            shares[asked] = forest(examples, truth, queries, not hidden, context)
            if is_binary:
                boosted[asked] = boosted_trees(examples, truth, queries, context)
        yield Evidence(PLACE, _log_ratio(shares + prior / 10, 1.1 * prior), 0.2)
        if is_binary:
            yield Evidence(PLACE, boosted, 0.0)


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


def _with_prior(mass: np.ndarray, task: Task, hidden: Hidden, weight: float | None = None) -> np.ndarray:
    """Each label's share of the `mass` that reaches a node, drawn toward the prior where little does."""
    prior, totals = task.prior(hidden), mass.sum(axis=1, keepdims=True)
    totals /= prior.sum()
    weight = weight or _PRIOR_SHARE * float(totals.mean()) or 1.0
    asked = task.asked(hidden)
    return (mass[asked] + weight * prior) / (totals[asked] + weight)


def _log_ratio(chances: np.ndarray, prior: np.ndarray) -> np.ndarray:
    return np.log(chances / prior)


def _soft_ratio(estimates: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Like the log of their ratio, for estimates that may be negative."""
    unit = 0.3 * np.minimum(prior, 0.3)
    return np.arcsinh(estimates / unit) - np.arcsinh(prior / unit)


def _logistic(context: Context, task: Task, hidden: Hidden) -> np.ndarray:
    """Log-probabilities by logistic regression on the vectors, less those of the prior."""
    examples = np.flatnonzero(task.visible(hidden))
    examples = context.stream.child("logistic").generator().permutation(examples)[:_MOST_FOR_LOGISTIC]
    classes, queries = task.truth[examples].argmax(axis=1), context.vectors[task.asked(hidden)]
    scores = np.zeros((len(queries), task.truth.shape[1]), np.float32)
    if len(np.unique(classes)) > 1:
        model = LogisticRegression(C=10, tol=1e-3).fit(context.vectors[task.rows[examples]], classes)
        prior = task.prior(hidden)[model.classes_]
        for some in row_slices(*queries.shape):
            scores[some, model.classes_] = np.log((model.predict_proba(queries[some]) + 1e-6) / prior)
    return scores


def _kernel_inputs(context: Context, task: Task) -> Inputs:
    """Nyström's features for a Gaussian kernel on the vectors."""
    # The floor keeps rounding from being magnified where nearly all vectors are the same.
    vectors, scale = context.vectors, np.float32(2 / max(typical_length(context.vectors) ** 2, 0.25))
    landmarks = vectors[context.stream.child("landmarks").generator().permutation(task.rows)[:_LANDMARKS]]

    def kernel(some: np.ndarray) -> np.ndarray:
        exponents = some @ landmarks.T
        exponents -= 1
        exponents *= scale
        return np.exp(np.clip(exponents, -20, 0, out=exponents), out=exponents)

    factor = scipy.linalg.cholesky(kernel(landmarks) + _JITTER * np.eye(len(landmarks)))
    whitening = scipy.linalg.solve_triangular(factor, np.eye(len(landmarks))).astype(np.float32)
    return lambda rows: kernel(vectors[rows]) @ whitening


def _linear_inputs(context: Context) -> Inputs:
    """The vectors, the features, and their means one and two steps away, each table of about unit length."""
    tables = [context.vectors]
    for own in context.feature_tables:
        near = context.product(context.walk, own)
        tables += [own, near, context.product(context.walk, near)]
    tables += [context.mean_over(matrix, context.leading_features) for matrix, _ in context.channels if tables[1:]]
    scales = [np.float32(1 / typical_length(own)) for own in tables]
    return lambda rows: np.hstack([own[rows] * scale for own, scale in zip(tables, scales, strict=True)])
