"""The edge table: numbered rows whose columns have roles. Pickles name this module, so it must not move."""

import dataclasses
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

COLUMNS = "sources", "targets", "weights", "relations", "times", "ratings"


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """A row for each edge or event, with its ends as row numbers of the graph. A column that was not given is None."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    relations: np.ndarray | None = None  # positions in `relation_names`
    times: np.ndarray | None = None
    ratings: np.ndarray | None = None  # NaN where a row has none
    relation_names: tuple[Hashable, ...] = ()
    has_dates: bool = False  # whether the times are seconds since 1970
    neutral_rating: float = 0.0  # a rating below it is a dislike
    # Why a column of times could not be read. Only a call that uses times raises it.
    time_error: str | None = None

    def __len__(self) -> int:
        return len(self.sources)

    def columns(self) -> dict[str, np.ndarray]:
        return {name: column for name in COLUMNS if (column := getattr(self, name)) is not None}

    def take(self, rows: Any) -> "EdgeTable":
        """Some of the rows, by a mask, a slice or positions."""
        return self.replace(**{name: column[rows] for name, column in self.columns().items()})

    def replace(self, **changes: Any) -> "EdgeTable":
        return dataclasses.replace(self, **changes)

    def reversed(self) -> "EdgeTable":
        return self.replace(sources=self.targets, targets=self.sources)

    def renumbered(self, rows: np.ndarray) -> "EdgeTable":
        """With the node `i` as `rows[i]`."""
        rows = rows.astype(np.int32, copy=False)
        return self.replace(sources=rows[self.sources], targets=rows[self.targets])

    def with_relations(self, names: tuple[Hashable, ...]) -> "EdgeTable":
        """With its relations numbered as in `names`, and without the rows of other relations."""
        number_of = {name: number for number, name in enumerate(names)}
        numbers = np.array([number_of.get(name, -1) for name in self.relation_names], np.int32)[self.relations]
        return self.replace(relations=numbers, relation_names=names).take(numbers >= 0)

    def followed_by(self, other: "EdgeTable") -> "EdgeTable":
        """Append a table with the same columns."""
        return self.replace(
            **{name: np.append(column, getattr(other, name)) for name, column in self.columns().items()}
        )

    def with_returns(self, both_ways: Any = True) -> "EdgeTable":
        """Add the way back for the flagged rows, except for self-loops."""
        return self.followed_by(self.take(both_ways & (self.sources != self.targets)).reversed())

    def pair_codes(self, directed: bool) -> np.ndarray:
        """A number for each row that is equal for equal pairs."""
        return pair_codes(self.sources, self.targets, directed)

    def flags(self, count: int, directed: bool) -> sp.csr_array:
        """Flag the rows' pairs in a square matrix."""
        rows = self if directed else self.with_returns()
        return sp.csr_array((np.ones(len(rows), bool), (rows.sources, rows.targets)), shape=(count, count))

    def node_flags(self, count: int) -> np.ndarray:
        """Flag those of `count` nodes that are an end of some row."""
        return np.bincount(np.append(self.sources, self.targets), minlength=count) > 0

    def rating_unit(self) -> float:
        """A rating's mean distance from the neutral one, or 0 if no ratings differ."""
        if self.ratings is None or len(np.unique(self.ratings[~np.isnan(self.ratings)])) < 2:
            return 0.0
        return float(np.nanmean(np.abs(self.ratings - self.neutral_rating)))

    def dislikes(self) -> np.ndarray:
        return np.zeros(len(self), bool) if self.ratings is None else self.ratings < self.neutral_rating

    def disliked_pairs(self, directed: bool) -> np.ndarray:
        """Flag the dislikes, and every other row of their pairs: a film that got one star was also watched."""
        dislikes = self.dislikes()
        if not dislikes.any():
            return dislikes
        codes = self.pair_codes(directed)
        return np.isin(codes, codes[dislikes])

    def links(self, directed: bool) -> np.ndarray:
        """Flag the rows that link two nodes: they are neither self-loops nor of a disliked pair."""
        return ~self.disliked_pairs(directed) & (self.sources != self.targets)


def pair_codes(sources: np.ndarray, targets: np.ndarray, directed: bool = True) -> np.ndarray:
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return sources.astype(np.int64) << 32 | targets.astype(np.int64)


def pair_ends(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sources and the targets that have these `pair_codes`."""
    return (codes >> 32).astype(np.int32), (codes & 0xFFFFFFFF).astype(np.int32)


def unit_weights(count: int) -> np.ndarray:
    """Ones that take no memory."""
    return np.broadcast_to(np.float32(1), count)


def neutral_rating(lowest: float, highest: float) -> float:
    """0 among signed ratings, and otherwise the middle of the scale, which begins at 1 or below."""
    if not lowest >= 0:
        return 0.0
    start = 0 if highest <= 1 else min(lowest, 1)
    return float(start + highest) / 2
