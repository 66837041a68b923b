"""How well ranked lists find hidden edges."""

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
        """Each pair's place among its source's, from 0. A source's pairs stand together."""
        places = np.arange(len(self.sources))
        return places - np.maximum.accumulate(np.where(np.diff(self.sources, prepend=-1) != 0, places, 0))

    def top(self, k: int) -> "Scored":
        """The best `k` of each source, best first. Sources keep their order, and their pairs stand together."""
        groups = np.cumsum(np.diff(self.sources, prepend=-1) != 0)
        ordered = self.take(np.lexsort((-self.scores, groups)))
        return ordered.take(ordered.ranks() < k)


def entries(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether the matrix has each of these entries."""
    return matrix[rows, columns] != 0 if len(rows) else np.zeros(0, bool)


def measure(lists: Scored, hidden: sp.csr_array, sources: np.ndarray, k: int) -> np.ndarray:
    """Recall, NDCG and reciprocal rank at `k`, in a row for each of `sources`, which all have a hidden edge."""
    hits, ranks = entries(hidden, lists.sources, lists.targets), lists.ranks()
    owners, ranks, wanted = lists.sources[hits], ranks[hits], np.diff(hidden.indptr)[sources]
    gains = 1 / np.log2(2 + np.arange(min(k, hidden.shape[1])))
    found, gained = (np.bincount(owners, each, hidden.shape[0])[sources] for each in (None, gains[ranks]))
    reciprocal = np.zeros(hidden.shape[0])
    np.maximum.at(reciprocal, owners, 1 / (1 + ranks))
    return np.column_stack([found / wanted, gained / gains.cumsum()[np.minimum(wanted, k) - 1], reciprocal[sources]])


def filtered_ranks(lists: Scored, hidden: sp.csr_array, sources: np.ndarray) -> np.ndarray:
    """Each hidden edge's place from 1, among the wrong answers alone. An unlisted one stands in the middle."""
    hits = entries(hidden, lists.sources, lists.targets)
    found = 1 + lists.ranks()[hits] - lists.take(hits).ranks()
    missed = np.diff(hidden.indptr)[sources].sum() - len(found)
    return np.append(found, np.full(missed, (hidden.shape[1] + lists.ranks().max(initial=0)) / 2 + 1))


def metric_names(k: int) -> list[str]:
    return [f"recall@{k}", f"ndcg@{k}", f"mrr@{k}"]
