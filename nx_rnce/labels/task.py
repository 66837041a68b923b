"""The labelled examples that the models learn from, divided into folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.io.node_data.labels import Kind, KnownLabels
from nx_rnce.labels.numbers import NumberScale
from nx_rnce.validation.node_folds import stratified_folds

FOLDS = 5
# From members only, a sample of the other nodes serves as the negative examples.
_MAX_NEGATIVES = 20_000
_MIN_RATIO_TO_PRIOR = 0.1

HiddenFolds = tuple[int, ...]  # the folds whose labels a model may not use


@dataclass(frozen=True)
class LabelTask:
    """Example `i` is the graph's row `rows[i]`, has the labels `truth[i]`, and lies in the fold `folds[i]`.

    For numbers, `truth` is one column, on the `scale` once it has one.
    """

    kind: Kind
    rows: np.ndarray
    truth: np.ndarray
    folds: np.ndarray
    candidates: np.ndarray  # for each node of the graph, whether it can have a label
    negative_weight: float = 1.0  # the inverse sampling probability of the negative examples
    scale: NumberScale | None = None

    @cached_property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def is_binary(self) -> bool:
        """Whether each node has one of two classes."""
        return self.kind == "one" and self.truth.shape[1] == 2

    @property
    def is_numeric(self) -> bool:
        return self.kind == "number"

    @property
    def hold_outs(self) -> list[HiddenFolds]:
        """What is hidden in each fit of a model: first nothing, and then each fold in turn."""
        return [(), *((fold,) for fold in range(self.fold_count))]

    @cached_property
    def is_checkable(self) -> np.ndarray:
        """Flags for the examples that can be predicted when held out: not those whose labels no other fold has."""
        if self.is_numeric:
            return np.ones(len(self.rows), bool)
        folds_with_label = sum(self.truth[self.folds == fold].any(axis=0) for fold in range(self.fold_count))
        has_shared_label = self.truth[:, folds_with_label > 1].any(axis=1)
        return has_shared_label | (self.truth.sum(axis=1) == 0)

    def visible(self, hidden: HiddenFolds) -> np.ndarray:
        """Flag the examples that are outside the hidden folds."""
        return ~np.isin(self.folds, hidden)

    def prior(self, hidden: HiddenFolds = ()) -> np.ndarray:
        """Return each label's share of the visible examples, with additive smoothing; or the mean number."""
        truth = self.truth[self.visible(hidden)]
        if self.is_numeric:
            return truth.mean(axis=0)
        outcomes = truth.shape[1] if self.kind == "one" else 2
        return ((truth.sum(axis=0) + 0.5) / (len(truth) + outcomes / 2)).astype(np.float32)

    def by_node(self, values: np.ndarray, hidden: HiddenFolds) -> np.ndarray:
        """Spread out the visible examples' `values` to a row for each node of the graph, with zeros elsewhere."""
        visible = self.visible(hidden)
        table = np.zeros((len(self.candidates), values.shape[1]), np.float32)
        table[self.rows[visible]] = values[visible]
        return table

    def as_scores(self, parts: np.ndarray) -> np.ndarray:
        """Turn how far estimates lie from the prior into scores for the blend, in place.

        `parts` are by kind of evidence, node and label. For classes they become shares of log(probability / prior).
        """
        if self.is_numeric:
            return parts
        parts /= self.prior()
        totals = parts.sum(axis=0)
        log_ratios = np.log1p(np.maximum(totals, _MIN_RATIO_TO_PRIOR - 1))
        parts *= np.divide(log_ratios, totals, out=np.ones_like(totals), where=totals != 0)
        return parts

    def cross_predict(
        self, predict: Callable[[int, np.ndarray], np.ndarray], pool: ThreadPool | None = None
    ) -> np.ndarray:
        """Predict each example with its fold hidden.

        `predict(fold, rows)` fits a model without the fold, and scores the fold's rows of the graph: by kind of
        evidence, node and label. With a `pool`, the folds are fitted in parallel, and it must not use that pool.
        """
        by_fold: dict[int, np.ndarray] = {}

        def predict_fold(fold: int) -> None:
            by_fold[fold] = predict(fold, self.rows[self.folds == fold])

        (pool or ThreadPool(1)).for_each(predict_fold, range(self.fold_count))
        table = np.empty((len(by_fold[0]), *self.truth.shape), np.float32)
        for fold, scores in by_fold.items():
            table[:, self.folds == fold] = scores
        return table

    def with_groups(self, groups: np.ndarray, generator: np.random.Generator) -> Self:
        """With folds that keep each group of examples together."""
        _, firsts, group_numbers = np.unique(groups, return_index=True, return_inverse=True)
        return replace(self, folds=_folds(self.kind, self.truth[firsts], generator)[group_numbers])


def task_of(known: KnownLabels, candidates: np.ndarray, generator: np.random.Generator) -> LabelTask:
    """Make the examples and their folds."""
    rows, truth = known.rows, known.truth
    negative_weight = 1.0
    if known.kind == "members":
        others = np.setdiff1d(np.flatnonzero(candidates), known.rows)
        if len(others) == 0:
            raise ValueError("All nodes are members, so there is none to find. Pass only the known members.")
        negatives = generator.permutation(others)[:_MAX_NEGATIVES]
        negative_weight = len(others) / len(negatives)
        rows = np.union1d(known.rows, negatives)
        truth = np.isin(rows, known.rows)[:, None]
    elif len(rows) == 1:
        raise ValueError("Only one node is labelled. Label some of each class.")
    return LabelTask(known.kind, rows, truth, _folds(known.kind, truth, generator), candidates, negative_weight)


def _folds(kind: Kind, truth: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    if kind == "number":
        strata = truth[:, 0].argsort(kind="stable").argsort() // FOLDS
    else:
        rarest_labels = (truth / np.maximum(truth.sum(axis=0), 1)).argmax(axis=1)
        strata = np.where(truth.any(axis=1), rarest_labels, -1)
    return stratified_folds(strata, FOLDS, generator)
