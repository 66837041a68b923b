"""Nodes that stand near each other in a walk or sequence as positive pairs."""

import threading
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index  # numba checks a signed index for wrapping around

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.sampler import Budget
from nx_rnce.engine.sampling.streams import Stream, below, uniform, word
from nx_rnce.engine.sampling.walks import Walker, Walks

LONGEST_STREAK = 255
# So few that the rows of their nodes stay in a core's own cache.
_STREAKS_A_SHUFFLE = 1024
# Pairs are written this many at a time, even past a streak's end: its length cannot be predicted.
_AT_ONCE = 4
_FREQUENT = 1e-3
# Added to a streak's offset from its centre, to keep it positive.
_ORIGIN = 1 << 16
_PILOT_STEPS, _PILOT_STEPS_A_TASK = 1 << 19, 1 << 16


class Window(NamedTuple):
    """How far a centre's contexts reach."""

    width: int
    shrinks: bool  # at random for each centre, as in word2vec
    keep: np.ndarray  # the chance that a node is not skipped
    streak: int  # how many pairs of a centre stay together

    @classmethod
    def of_word2vec(cls, width: int, counts: np.ndarray, streak: int) -> "Window":
        """Skip frequent nodes as word2vec does. In a small graph, only those above the mean are frequent."""
        ratio = max(_FREQUENT, 1 / np.count_nonzero(counts)) * counts.sum() / np.maximum(counts, 1)
        return cls(width, True, np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32), streak)

    @classmethod
    def full(cls, width: int, counts: np.ndarray, streak: int) -> "Window":
        return cls(width, False, np.ones(len(counts), np.float32), streak)

    def pairs_a_centre(self, length: float) -> float:
        """Roughly, in sequences of this length."""
        return max(min(self.width + 1 if self.shrinks else 2 * self.width, length - 1), 1)

    def pairs(self, walks: Walks, stream: Stream, centres: range | None = None) -> np.ndarray:
        """The pairs whose centres stand at the positions `centres`, by default all."""
        centres = range(len(walks.nodes)) if centres is None else centres
        reach = min(self.width, int(np.diff(walks.bounds).max()) - 1)
        kept = np.empty(len(walks.nodes) + _AT_ONCE, np.uint32)
        most = 2 * reach // self.streak
        leading, last = (np.empty(2 * (len(centres) * each + 1), np.uint32) for each in (most + 1, 1))
        leading_count, last_count, total = _find_streaks(
            walks, self, most, centres.start, centres.stop, stream.key, kept, leading, last
        )
        # The short streaks come last, which keeps each full one's pairs in one mini-batch.
        pairs = np.empty((total + _AT_ONCE, 2), np.uint32)
        _spell_out(kept, leading[: 2 * leading_count], stream.child("order").key, pairs.reshape(-1))
        if last_count:
            rest = pairs[leading_count * self.streak :]
            _spell_out(kept, last[: 2 * last_count], stream.child("rest").key, rest.reshape(-1))
        return pairs[:total]


@compiled
def _find_streaks(
    walks: Walks,
    window: Window,
    most: int,
    first: int,
    stop: int,
    key: np.uint64,
    kept: np.ndarray,
    leading: np.ndarray,
    last: np.ndarray,
) -> tuple[int, int, int]:
    """Cut each centre's window of kept nodes into up to `most` full streaks, and a short one."""
    filled = leading_count = last_count = total = 0
    for w in range(len(walks.bounds) - 1):
        low, centres, others = filled, 0, 0
        for at in range(walks.bounds[w], walks.bounds[w + 1]):
            kept[index(filled)] = node = walks.nodes[index(at)]
            keeps = uniform(word(key, 2 * at)) < window.keep[node]
            filled += keeps
            centres += keeps & (first <= at) & (at < stop)
            others += keeps & (at < first)
        for centre in range(low + others, low + others + centres):
            reach = 1 + below(word(key, 2 * centre + 1), window.width) if window.shrinks else window.width
            start = max(centre - reach, low)
            contexts = min(centre + reach + 1, filled) - start - 1
            total += contexts
            # Streaks are written whether they count or not: their number cannot be predicted.
            for step in range(most):
                _note_streak(leading, leading_count + step, centre, start + step * window.streak, window.streak)
            count = int(np.uint32(contexts) // np.uint32(window.streak))
            rest = contexts - count * window.streak
            leading_count, start = leading_count + count, start + count * window.streak
            _note_streak(last, last_count, centre, start, rest)
            last_count += rest > 0
    return leading_count, last_count, total


@inline
def _note_streak(streaks: np.ndarray, at: int, centre: int, start: int, size: int) -> None:
    """A streak is `(centre, offset << 8 | size)`."""
    streaks[index(2 * at)], streaks[index(2 * at + 1)] = centre, (start - centre + _ORIGIN) << 8 | size


@compiled
def _spell_out(kept: np.ndarray, streaks: np.ndarray, key: np.uint64, ends: np.ndarray) -> None:
    # In a random order: neighbours in a walk that shared their negatives would all be pushed one way.
    filled, pool, count = np.int64(0), _STREAKS_A_SHUFFLE, len(streaks) // 2
    for done in range(count):
        chosen = done + below(word(key, done), min(pool - done % pool, count - done))
        centre, code = np.int64(streaks[index(2 * chosen)]), np.int64(streaks[index(2 * chosen + 1)])
        for half in range(2):
            streaks[index(2 * chosen + half)] = streaks[index(2 * done + half)]
        source, start, size = kept[index(centre)], centre + (code >> 8) - _ORIGIN, code & 255
        for first in range(0, size, _AT_ONCE):
            for more in range(_AT_ONCE):
                at, p = start + first + more, filled + first + more
                ends[index(2 * p)], ends[index(2 * p + 1)] = source, kept[index(at + (at >= centre))]
        filled += size


class Rounds(NamedTuple):
    """Walks of `length` nodes, made on demand, that go through `starts` again and again."""

    walker: Walker
    starts: np.ndarray
    length: int

    def walks(self, numbers: range, stream: Stream) -> Walks:
        starts = self.starts[np.arange(numbers.start, numbers.stop) % len(self.starts)]
        return self.walker.walk(starts, self.length, stream.child("walks", numbers.start))

    def count_visits(self, nodes: int, stream: Stream, pool: ThreadPool) -> np.ndarray:
        """How often a round visits each node, estimated from walks that are not kept."""
        counts, lock = np.zeros(nodes, np.int64), threading.Lock()

        def count(start: int, stop: int) -> None:
            visited = self.walks(range(start, stop), stream).nodes
            with lock:
                np.add.at(counts, visited, 1)

        rounds = max(_PILOT_STEPS // (len(self.starts) * self.length), 1)
        pool.for_slices(count, rounds * len(self.starts), max(_PILOT_STEPS_A_TASK // self.length, 1))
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
