"""The labelled examples that the models learn from, divided into folds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.io.node_data.labels import Kind, KnownLabels
from nx_rnce.validation.node_folds import stratified_folds

_FOLDS = 5
# From members only, a sample of the other nodes serves as the negative examples.
_MAX_NEGATIVES = 20_000

HiddenFolds = tuple[int, ...]  # the folds whose labels a model may not use


@dataclass(frozen=True)
class LabelTask:
    """Example `i` is the graph's row `rows[i]`, has the labels `truth[i]`, and lies in the fold `folds[i]`."""

    kind: Kind
    rows: np.ndarray
    truth: np.ndarray
    folds: np.ndarray
    candidates: np.ndarray  # for each node of the graph, whether it can have a label
    negative_weight: float = 1.0  # the inverse sampling probability of the negative examples

    @cached_property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def is_binary(self) -> bool:
        """Whether each node has one of two classes."""
        return self.kind == "one" and self.truth.shape[1] == 2

    @property
    def hold_outs(self) -> list[HiddenFolds]:
        """What is hidden in each fit of a model: first nothing, and then each fold in turn."""
        return [(), *((fold,) for fold in range(self.fold_count))]

    @cached_property
    def is_checkable(self) -> np.ndarray:
        """Flags for the examples that can be predicted when held out: not those whose labels no other example has."""
        has_shared_label = self.truth[:, self.truth.sum(axis=0) > 1].any(axis=1)
        return has_shared_label | (self.truth.sum(axis=1) == 0)

    def visible(self, hidden: HiddenFolds) -> np.ndarray:
        """Flag the examples that are outside the hidden folds."""
        return ~np.isin(self.folds, hidden)

    def query_rows(self, hidden: HiddenFolds) -> np.ndarray | slice:
        """Return the graph's rows that a fit predicts: those of its hidden fold, or all if none is hidden."""
        return self.rows[self.folds == hidden[0]] if hidden else slice(None)

    def prior(self, hidden: HiddenFolds = ()) -> np.ndarray:
        """Return each label's share of the visible examples, with additive smoothing."""
        truth = self.truth[self.visible(hidden)]
        outcomes = truth.shape[1] if self.kind == "one" else 2
        return ((truth.sum(axis=0) + 0.5) / (len(truth) + outcomes / 2)).astype(np.float32)

    def indicators(self, hidden: HiddenFolds) -> np.ndarray:
        """Return the visible labels as 0 or 1, with a row for each node of the graph."""
        visible = self.visible(hidden)
        table = np.zeros((len(self.candidates), self.truth.shape[1]), np.float32)
        table[self.rows[visible]] = self.truth[visible]
        return table

    def cross_predict(self, predict: Callable[[HiddenFolds], np.ndarray], pool: ThreadPool | None = None) -> np.ndarray:
        """Predict each example with its fold hidden, and each other node with nothing hidden.

        `predict(hidden)` fits a model and returns a row for each of `query_rows(hidden)`. With a `pool`, the folds
        are fitted in parallel, and `predict` must not use that pool.
        """
        table = np.array(predict(()), np.float32)

        def predict_fold(fold: int) -> None:
            table[self.query_rows((fold,))] = predict((fold,))

        if pool:
            pool.for_each(predict_fold, range(self.fold_count))
        else:
            for fold in range(self.fold_count):
                predict_fold(fold)
        return table


def task_of(known: KnownLabels, type_codes: np.ndarray, generator: np.random.Generator) -> LabelTask:
    """Make the examples and their folds. Only the types of node that have a known label can get one."""
    candidates = np.isin(type_codes, type_codes[known.rows])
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
    rarest_labels = (truth / truth.sum(axis=0)).argmax(axis=1)
    strata = np.where(truth.any(axis=1), rarest_labels, -1)
    folds = stratified_folds(strata, _FOLDS, generator)
    return LabelTask(known.kind, rows, truth, folds, candidates, negative_weight)
