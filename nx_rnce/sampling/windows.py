"""Nodes that stand near each other in a walk or sequence as positive pairs."""

import threading
from typing import NamedTuple

import numpy as np

from nx_rnce.runtime.jit import kernel
from nx_rnce.runtime.threads import Crew
from nx_rnce.sampling.sampler import Budget
from nx_rnce.sampling.streams import Stream, below, uniform, word
from nx_rnce.sampling.walks import Walker, Walks

_FREQUENT = 1e-3
_PILOT_STEPS, _PILOT_STEPS_A_TASK = 1 << 19, 1 << 16


class Window(NamedTuple):
    """How far a centre's contexts reach."""

    width: int
    shrinks: bool  # at random for each centre, as in word2vec
    keep: np.ndarray  # the chance that a node is not skipped

    @classmethod
    def of_word2vec(cls, width: int, counts: np.ndarray) -> "Window":
        """Skip frequent nodes as word2vec does. In a small graph, only those above the mean are frequent."""
        ratio = max(_FREQUENT, 1 / np.count_nonzero(counts)) * counts.sum() / np.maximum(counts, 1)
        return cls(width, True, np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32))

    @classmethod
    def full(cls, width: int, counts: np.ndarray) -> "Window":
        return cls(width, False, np.ones(len(counts), np.float32))

    def pairs_a_centre(self, length: float) -> float:
        """Roughly, in sequences of this length."""
        return max(min(self.width + 1 if self.shrinks else 2 * self.width, length - 1), 1)

    def pairs(self, walks: Walks, stream: Stream, centres: range | None = None) -> np.ndarray:
        """The pairs whose centres stand at the positions `centres`, by default all."""
        centres = range(len(walks.nodes)) if centres is None else centres
        longest = int(np.diff(walks.bounds).max())
        pairs = np.empty((len(centres) * min(2 * self.width, longest - 1), 2), np.uint32)
        kept = np.empty((longest + 1, 2), np.uint32)
        return pairs[: _slide(walks, self, centres.start, centres.stop, stream.key, kept, pairs)]


@kernel
def _slide(
    walks: Walks, window: Window, first: int, stop: int, key: np.uint64, kept: np.ndarray, pairs: np.ndarray
) -> int:
    filled = np.uint64(0)
    for w in range(len(walks.bounds) - 1):
        count = 0
        for at in range(walks.bounds[w], walks.bounds[w + 1]):
            reach = 1 + below(word(key, 2 * at), window.width) if window.shrinks else window.width
            kept[count, 0], kept[count, 1] = walks.nodes[at], reach * (first <= at < stop)
            count += uniform(word(key, 2 * at + 1)) < window.keep[walks.nodes[at]]
        # One side at a time: a centre's pairs share their negatives, and fewer make a less noisy step.
        for ahead in range(2):
            for i in range(count):
                reach = np.int64(kept[i, 1])
                for j in range(i + 1, min(i + 1 + reach, count)) if ahead else range(max(i - reach, 0), i):
                    pairs[filled, 0], pairs[filled, 1] = kept[i, 0], kept[np.uint64(j), 0]
                    filled += np.uint64(1)
    return np.int64(filled)


class Rounds(NamedTuple):
    """Walks of `length` nodes, made on demand, that go through `starts` again and again."""

    walker: Walker
    starts: np.ndarray
    length: int

    def walks(self, numbers: range, stream: Stream) -> Walks:
        starts = self.starts[np.arange(numbers.start, numbers.stop) % len(self.starts)]
        return self.walker.walk(starts, self.length, stream.child("walks", numbers.start))

    def count_visits(self, nodes: int, stream: Stream, crew: Crew) -> np.ndarray:
        """How often a round visits each node, estimated from walks that are not kept."""
        counts, lock = np.zeros(nodes, np.int64), threading.Lock()

        def count(start: int, stop: int) -> None:
            visited = self.walks(range(start, stop), stream).nodes
            with lock:
                np.add.at(counts, visited, 1)

        rounds = max(_PILOT_STEPS // (len(self.starts) * self.length), 1)
        crew.run_slices(count, rounds * len(self.starts), max(_PILOT_STEPS_A_TASK // self.length, 1))
        return counts


class WalkSampler:
    """The windows of `num_walks` rounds of walks."""

    def __init__(self, rounds: Rounds, num_walks: int, window: Window) -> None:
        self._rounds = rounds
        self._window = window
        pairs_each = rounds.length * window.pairs_a_centre(rounds.length)
        self.budget = Budget(num_walks * len(rounds.starts), pairs_each)

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        return self._window.pairs(self._rounds.walks(self.budget.items(batch), stream), stream.child(batch))


class SequenceSampler:
    """The windows of given sequences, `epochs` times over. A batch may begin or end inside a sequence."""

    def __init__(self, sequences: Walks, epochs: int, window: Window) -> None:
        self._sequences = sequences
        self._window = window
        items = len(sequences.nodes)
        self.budget = Budget(epochs * items, window.pairs_a_centre(items / (len(sequences.bounds) - 1)))

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        items, size = self.budget.items(batch), len(self._sequences.nodes)
        stretches = [
            self._stretch(max(items.start - base, 0), min(items.stop - base, size), stream.child(batch, base))
            for base in range(items.start // size * size, items.stop, size)
        ]
        return np.concatenate(stretches)

    def _stretch(self, first: int, stop: int, stream: Stream) -> np.ndarray:
        nodes, bounds = self._sequences
        low, high = max(first - self._window.width, 0), min(stop + self._window.width, len(nodes))
        inner = bounds[np.searchsorted(bounds, low, side="right") : np.searchsorted(bounds, high)]
        piece = Walks(nodes[low:high], np.concatenate([[low], inner, [high]]) - low)
        return self._window.pairs(piece, stream, range(first - low, stop - low))
