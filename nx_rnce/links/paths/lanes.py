"""Sums over walks whose edges each have several weights, such as one for each half-life. A weight is a lane."""

import threading
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.graph.edge_table import pair_codes

LANES = 8


class Edges(NamedTuple):
    """Compressed sparse rows, with a row of `LANES` weights for each entry."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, count: int, owners: np.ndarray, nodes: np.ndarray, weights: np.ndarray) -> "Edges":
        """From entries that are sorted by their `owners`."""
        lanes = np.zeros((len(owners), LANES), np.float32)
        lanes[:, : weights.shape[1]] = weights
        return cls(np.searchsorted(owners, np.arange(count + 1)), nodes.astype(np.uint32), lanes)


class Pairs(NamedTuple):
    """The distinct pairs of some rows, sorted, and the pair of each row."""

    owners: np.ndarray
    nodes: np.ndarray
    of_row: np.ndarray

    @classmethod
    def of(cls, owners: np.ndarray, nodes: np.ndarray) -> "Pairs":
        codes, of_row = np.unique(pair_codes(owners, nodes), return_inverse=True)
        return cls(codes >> 32, codes & 0xFFFFFFFF, of_row)

    def sums(self, columns: list[np.ndarray]) -> np.ndarray:
        return np.column_stack([np.bincount(self.of_row, own, len(self.owners)) for own in columns]).astype(np.float32)

    def strongest(self, strengths: np.ndarray, width: int) -> np.ndarray:
        """Flag each owner's `width` strongest pairs."""
        kept = np.bincount(self.owners)[self.owners] <= width
        crowded = np.flatnonzero(~kept)
        owners = self.owners[crowded]
        kept[crowded[np.lexsort((-strengths[crowded], owners))]] = (
            np.arange(len(owners)) - np.searchsorted(owners, owners) < width
        )
        return kept

    def mutual(self, kept: np.ndarray) -> np.ndarray:
        """Of pairs that all stand both ways, flag those that both ends have kept."""
        return kept & kept[np.lexsort((self.owners, self.nodes))]


class PairValues:
    """Values that are looked up by pair."""

    def __init__(self, pairs: Pairs, values: np.ndarray, missing: np.ndarray | float = 0) -> None:
        self._codes = np.append(pair_codes(pairs.owners, pairs.nodes), -1)
        self._values = np.vstack([values, np.broadcast_to(missing, values.shape[1])]).astype(np.float32)

    def __call__(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        codes = pair_codes(sources, targets)
        places = np.searchsorted(self._codes[:-1], codes)
        return self._values[np.where(self._codes[places] == codes, places, -1)]


class Walks:
    """Walks along a source's `first` edges, those of the `middle`, and the target's own `last` ones."""

    def __init__(self, middle: Edges, last: Edges | None = None) -> None:
        self._middle, self._own, self._nodes = middle, threading.local(), len(middle.indptr) - 1
        self._last = last or Edges.of(self._nodes, np.empty(0), np.empty(0), np.empty((0, 1)))

    def sums(self, first: Edges, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """By pair: the sums over first and middle, over first and last, and over all three.

        One source's pairs should stand together.
        """
        if not hasattr(self._own, "room"):
            nodes = self._nodes
            self._own.room = np.zeros((2, nodes, LANES), np.float32), np.zeros(nodes, bool), np.zeros(nodes, np.uint32)
        out = np.zeros((3, len(sources), LANES), np.float32)
        _sum(first, self._middle, self._last, sources.astype(np.int64), targets.astype(np.int64), *self._own.room, out)
        return out


@inline
def _add_product(total: np.ndarray, row: int, left: np.ndarray, i: int, right: np.ndarray, j: int) -> None:
    for lane in range(LANES):
        total[row, lane] += left[i, lane] * right[j, lane]


@inline
def _entries(edges: Edges, node: int) -> range:
    return range(np.uint64(edges.indptr[node]), np.uint64(edges.indptr[node + 1]))


@compiled
def _sum(
    first: Edges,
    middle: Edges,
    last: Edges,
    sources: np.ndarray,
    targets: np.ndarray,
    sums: np.ndarray,
    seen: np.ndarray,
    touched: np.ndarray,
    out: np.ndarray,
) -> None:
    one_step, two_steps, direct, near, far, stop = sums[0], sums[1], out[0], out[1], out[2], 0
    while stop < len(sources):
        source, start, count = sources[stop], stop, 0
        while stop < len(sources) and sources[stop] == source:
            stop += 1
        for e in _entries(first, source):
            for lane in range(LANES):
                one_step[first.indices[e], lane] += first.weights[e, lane]
            for f in _entries(middle, first.indices[e]):
                node = middle.indices[f]
                _add_product(two_steps, node, first.weights, e, middle.weights, f)
                if not seen[node]:
                    seen[node], touched[count], count = True, node, count + 1
        for p in range(np.uint64(start), np.uint64(stop)):
            for lane in range(LANES):
                direct[p, lane] = two_steps[targets[p], lane]
            for e in _entries(last, targets[p]):
                _add_product(near, p, one_step, last.indices[e], last.weights, e)
                _add_product(far, p, two_steps, last.indices[e], last.weights, e)
        for e in _entries(first, source):
            one_step[first.indices[e]] = 0
        for at in range(count):
            seen[touched[at]], two_steps[touched[at]] = False, 0
