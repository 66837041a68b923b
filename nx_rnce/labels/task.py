"""The examples to learn from, in folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nx_rnce.labels.known import Kind, KnownLabels
from nx_rnce.validation.node_folds import stratified_folds

_FOLDS, _MOST_BACKGROUND = 5, 20_000

Hidden = tuple[int, ...]  # the folds whose labels may not be used


@dataclass(frozen=True)
class Task:
    """Example `i` is the graph's row `rows[i]`, has the labels `truth[i]`, and lies in the fold `folds[i]`."""

    kind: Kind
    rows: np.ndarray
    truth: np.ndarray
    folds: np.ndarray
    candidates: np.ndarray  # flags for the nodes that can have a label
    # With members only, other nodes stand in as negative examples, each for this many.
    negative_weight: float = 1.0

    @cached_property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def is_binary(self) -> bool:
        return self.kind == "one" and self.truth.shape[1] == 2

    @property
    def passes(self) -> list[Hidden]:
        """First with all labels, for the unlabelled nodes. Then without each fold, for its own nodes."""
        return [(), *((fold,) for fold in range(self.fold_count))]

    def visible(self, hidden: Hidden) -> np.ndarray:
        """Flag the examples that may be learnt from."""
        return ~np.isin(self.folds, hidden)

    def asked(self, hidden: Hidden) -> np.ndarray | slice:
        """The graph's rows that a pass answers for. The later passes overwrite the first."""
        return self.rows[self.folds == hidden[0]] if hidden else slice(None)

    def prior(self, hidden: Hidden = ()) -> np.ndarray:
        """Each label's share of the visible examples, kept off 0 and 1."""
        truth = self.truth[self.visible(hidden)]
        outcomes = truth.shape[1] if self.kind == "one" else 2
        return ((truth.sum(axis=0) + 0.5) / (len(truth) + outcomes / 2)).astype(np.float32)

    def indicators(self, hidden: Hidden) -> np.ndarray:
        """The visible labels, in a row for each node of the graph."""
        visible, table = self.visible(hidden), np.zeros((len(self.candidates), self.truth.shape[1]), np.float32)
        table[self.rows[visible]] = self.truth[visible]
        return table

    @cached_property
    def checkable(self) -> np.ndarray:
        """Flag the examples with a label that another has too. The others can only be got wrong."""
        shared = self.truth[:, self.truth.sum(axis=0) > 1]
        return (shared.sum(axis=1) > 0) | (self.truth.sum(axis=1) == 0)


def task_of(known: KnownLabels, type_codes: np.ndarray, generator: np.random.Generator) -> Task:
    """Only the types of node that have a known label can get one."""
    candidates, rows, truth, weight = np.isin(type_codes, type_codes[known.rows]), known.rows, known.truth, 1.0
    if known.kind == "members":
        others = np.setdiff1d(np.flatnonzero(candidates), rows)
        if not len(others):
            raise ValueError("All nodes are members, so there is none to find. Pass only the known members.")
        background = generator.permutation(others)[:_MOST_BACKGROUND]
        rows, weight = np.union1d(rows, background), len(others) / len(background)
        truth = np.isin(rows, known.rows)[:, None]
    elif len(rows) == 1:
        raise ValueError("Only one node is labelled. Label some of each class.")
    rarest = np.where(truth.any(axis=1), (truth / truth.sum(axis=0)).argmax(axis=1), -1)
    folds = stratified_folds(rarest, _FOLDS, generator)
    return Task(known.kind, rows, truth, folds, candidates, weight)
