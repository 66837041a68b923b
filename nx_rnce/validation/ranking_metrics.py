"""How well ranked lists find hidden edges."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp


class Scored(NamedTuple):
    """Pairs of rows, with their scores."""

    sources: np.ndarray
    targets: np.ndarray
    scores: np.ndarray

    @classmethod
    def joined(cls, parts: "list[Scored]") -> "Scored":
        nothing = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def take(self, positions: np.ndarray) -> "Scored":
        return Scored(*(column[positions] for column in self))

    def ranks(self) -> np.ndarray:
        """Each pair's position among its source's pairs, from 0. Those must be adjacent."""
        places = np.arange(len(self.sources))
        return places - np.maximum.accumulate(np.where(np.diff(self.sources, prepend=-1) != 0, places, 0))

    def top(self, k: int) -> "Scored":
        """The best `k` of each source, best first. A source's pairs must be adjacent. Sources keep their order."""
        groups = np.cumsum(np.diff(self.sources, prepend=-1) != 0)
        ordered = self.take(np.lexsort((-self.scores, groups)))
        return ordered.take(ordered.ranks() < k)


def entries(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether the matrix has each of these entries."""
    return matrix[rows, columns] != 0 if len(rows) else np.zeros(0, bool)


class RankingScores:
    """Each method's mean metrics at `k`, over queries that are added in parts.

    Recall, NDCG and the reciprocal rank of the first hit are means over the sources. The filtered metrics are means
    over the hidden edges, each of which is ranked among the wrong answers alone.
    """

    def __init__(self, k: int) -> None:
        self.k = k
        self._source_count = 0
        self._edge_count = 0
        self._sums = defaultdict[str, np.ndarray](lambda: np.zeros(3))
        self._filtered_sums = defaultdict[str, np.ndarray](lambda: np.zeros(3))

    @property
    def methods(self) -> list[str]:
        return list(self._sums)

    def add(self, lists_by_method: Mapping[str, Scored], hidden: sp.csr_array, sources: np.ndarray) -> None:
        """Count the lists of the sorted `sources`, which all have a `hidden` edge. An absent method misses all."""
        hidden_counts = np.diff(hidden.indptr)[sources]
        self._source_count += len(sources)
        self._edge_count += int(hidden_counts.sum())
        for method, lists in lists_by_method.items():
            is_hit = entries(hidden, lists.sources, lists.targets)
            ranks = lists.ranks()
            is_in_top = is_hit & (ranks < self.k)
            hit_positions = np.searchsorted(sources, lists.sources[is_in_top])
            self._sums[method] += self._summed_metrics(hit_positions, ranks[is_in_top], hidden_counts)

            wrong_ahead = ranks[is_hit] - lists.take(is_hit).ranks()
            # A hidden edge that is not listed ties with all other unlisted nodes.
            wrong_ahead_if_unlisted = (ranks.max(initial=0) + hidden.shape[1]) / 2
            unlisted = np.full(hidden_counts.sum() - len(wrong_ahead), wrong_ahead_if_unlisted)
            places = 1 + np.append(wrong_ahead, unlisted)
            self._filtered_sums[method] += np.sum([1 / places, places <= 1, places <= self.k], axis=1)

    def _summed_metrics(self, positions: np.ndarray, ranks: np.ndarray, hidden_counts: np.ndarray) -> np.ndarray:
        """From each hit's rank, and the position of its source in `hidden_counts`."""
        ideal_counts = np.minimum(hidden_counts, self.k)
        ideal_gains = _gains(np.arange(ideal_counts.max(initial=0))).cumsum()[ideal_counts - 1]
        recall = np.sum(1 / hidden_counts[positions])
        ndcg = np.sum(_gains(ranks) / ideal_gains[positions])
        is_first_hit = np.diff(positions, prepend=-1) != 0
        return np.array([recall, ndcg, np.sum(1 / (1 + ranks[is_first_hit]))])

    def means(self, method: str) -> dict[str, float]:
        """NaN for a method that never had lists, or if there were no sources."""
        is_measured = method in self._sums and self._source_count > 0
        means = self._sums[method] / self._source_count if is_measured else np.full(3, np.nan)
        return dict(zip(metric_names(self.k), means.tolist(), strict=True))

    def filtered_means(self, method: str) -> dict[str, float]:
        means = self._filtered_sums[method] / self._edge_count
        return dict(zip(["mrr", "hits@1", f"hits@{self.k}"], means.tolist(), strict=True))


def filtered_places(scores: np.ndarray, true_scores: np.ndarray, is_true_answer: sp.csr_array) -> np.ndarray:
    """Each true score's place, from 1, among the wrong answers in its row of `scores`.

    It is the filtered rank of `RankingScores`, for a scorer that gives whole rows, which is quicker than making lists.
    """
    are_ahead = scores >= true_scores[:, None]
    are_ahead[is_true_answer.nonzero()] = False
    return 1 + np.count_nonzero(are_ahead, axis=1)


def metric_names(k: int) -> list[str]:
    return [f"recall@{k}", f"ndcg@{k}", f"mrr@{k}"]


def _gains(ranks: np.ndarray) -> np.ndarray:
    return 1 / np.log2(2 + ranks)
