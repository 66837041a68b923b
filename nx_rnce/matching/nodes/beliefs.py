"""From scores of candidate pairs to probabilities under which each node has at most one partner."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.jit import compiled

NONE = -1  # in place of a candidate or a partner
# Odds beyond this would drown the other terms of a sum.
_MAX_SCORE = 30.0
_LEAST_COUNTED = 0.01


class Beliefs(NamedTuple):
    """Row `i` of the first graph is the node `candidates[i, c]` of the second with the chance `chances[i, c]`."""

    candidates: np.ndarray
    chances: np.ndarray

    @classmethod
    def of_pairs(cls, pairs: np.ndarray, count: int) -> "Beliefs":
        """Certainty about these pairs, and nothing about the other nodes."""
        candidates = np.full((count, 1), NONE, np.int32)
        candidates[pairs[:, 0], 0] = pairs[:, 1]
        return cls(candidates, (candidates != NONE).astype(np.float32))

    def matrix(self, columns: int, least: float) -> sp.csr_array:
        """The chances of at least `least`."""
        is_kept = self.chances >= least
        indptr = np.append(0, is_kept.sum(axis=1).cumsum()).astype(np.int32)
        return sp.csr_array((self.chances[is_kept], self.candidates[is_kept], indptr), (len(is_kept), columns))

    def likeliest(self, count: int) -> np.ndarray:
        """Each row's best candidates."""
        return np.take_along_axis(self.candidates, np.argsort(-self.chances, axis=1, kind="stable")[:, :count], 1)

    def assignment(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's partner or NONE, and its chance. The likeliest pairs are taken first."""
        order = np.argsort(-self.chances, axis=None, kind="stable")
        places = _take_free_pairs(self.candidates, order, max(self.candidates.max(), 0) + 1)
        rows = np.arange(len(places))
        return np.where(places < 0, NONE, self.candidates[rows, places]), self.chances[rows, places] * (places >= 0)


def mean_beliefs(several: Sequence[Beliefs]) -> Beliefs:
    """The mean chance of each of the last one's candidates."""
    last = several[-1]
    rows = np.repeat(np.arange(len(last.candidates)), last.candidates.shape[1])
    columns = max(beliefs.candidates.max() for beliefs in several) + 2
    total = sum(beliefs.matrix(columns, _LEAST_COUNTED)[rows, last.candidates.ravel()] for beliefs in several[:-1])
    return last._replace(chances=(last.chances + np.reshape(total, last.chances.shape)) / len(several))


def balanced(candidates: np.ndarray, scores: np.ndarray, steps: int) -> tuple[Beliefs, np.ndarray]:
    """Beliefs from each pair's log-odds against both nodes having no partner, by belief propagation.

    Also returns the log of the chance that the other rows leave each candidate free.
    """
    odds = np.where(candidates == NONE, 0, np.exp(np.minimum(scores, _MAX_SCORE), dtype=float))
    free = np.ones_like(odds)
    _pass_messages(np.maximum(candidates, 0), odds, max(candidates.max(), 0) + 1, steps, free)
    odds *= free
    odds /= 1 + odds.sum(axis=1, keepdims=True)
    return Beliefs(candidates, odds.astype(np.float32)), np.log(free, dtype=np.float32)


@compiled
def _pass_messages(candidates: np.ndarray, odds: np.ndarray, columns: int, steps: int, free: np.ndarray) -> None:
    """A row's claim on a candidate is its odds against the row's other choices. Others' claims make it less `free`."""
    claims = np.zeros_like(odds)
    for _ in range(steps):
        claimed = np.zeros(columns)
        for row in range(len(odds)):
            choices = 0.0
            for c in range(odds.shape[1]):
                choices += odds[row, c] * free[row, c]
            for c in range(odds.shape[1]):
                claims[row, c] = odds[row, c] / (1 + max(choices - odds[row, c] * free[row, c], 0))
                claimed[candidates[row, c]] += claims[row, c]
        for row in range(len(odds)):
            for c in range(odds.shape[1]):
                free[row, c] = 1 / (1 + max(claimed[candidates[row, c]] - claims[row, c], 0))


@compiled
def _take_free_pairs(candidates: np.ndarray, order: np.ndarray, columns: int) -> np.ndarray:
    """Go through the cells in `order`, and take each whose two nodes are free. Returns each row's place, or -1."""
    places = np.full(len(candidates), -1)
    is_taken = np.zeros(columns, np.bool_)
    for cell in order:
        row, place = divmod(cell, candidates.shape[1])
        candidate = candidates[row, place]
        if candidate != NONE and places[row] < 0 and not is_taken[candidate]:
            places[row], is_taken[candidate] = place, True
    return places
