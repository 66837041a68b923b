"""Skip-gram pairs: each node of a walk or sequence, the centre, is paired with the nodes in a window around it.

A centre's pairs are cut into streaks, and the streaks are shuffled.
"""

import threading
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index  # numba checks a signed index for wrapping around

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.sampler import Budget
from nx_rnce.engine.sampling.streams import Stream, below, uniform, word
from nx_rnce.engine.sampling.walks import WalkBatch, Walker

# A streak's size is stored in 8 bits.
LONGEST_STREAK = 255
# Streaks are shuffled in windows of this many, whose rows fit in a core's cache.
_SHUFFLE_WINDOW = 1024
# Pairs are written this many at a time, even past a streak's end, to avoid a branch that cannot be predicted.
_UNROLL = 4
# word2vec's `sample`: the frequency above which a node is subsampled.
_SUBSAMPLING_THRESHOLD = 1e-3
# Added to a streak's offset from its centre, to keep it positive.
_OFFSET_BIAS = 1 << 16
# Node frequencies are estimated from about this many steps of trial walks, or from one round if that is more.
_PILOT_STEPS = 1 << 19
_PILOT_STEPS_PER_TASK = 1 << 16


class Window(NamedTuple):
    """The skip-gram window, and how its pairs are drawn."""

    width: int  # on each side of the centre
    shrinks: bool  # at random for each centre, as in word2vec
    keep: np.ndarray  # by node: the chance that subsampling keeps it
    streak: int  # how many pairs of a centre stay together

    @classmethod
    def of_word2vec(cls, width: int, counts: np.ndarray, streak: int) -> "Window":
        """Shrink, and subsample frequent nodes, as word2vec does. In a small graph, frequent means above the mean."""
        threshold = max(_SUBSAMPLING_THRESHOLD, 1 / np.count_nonzero(counts))
        ratio = threshold * counts.sum() / np.maximum(counts, 1)
        return cls(width, True, np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32), streak)

    @classmethod
    def full(cls, width: int, counts: np.ndarray, streak: int) -> "Window":
        """A window that never shrinks, and keeps every node."""
        return cls(width, False, np.ones(len(counts), np.float32), streak)

    def pairs_per_centre(self, length: float) -> float:
        """Roughly how many pairs a centre has, in sequences of this length."""
        mean_contexts = self.width + 1 if self.shrinks else 2 * self.width
        return max(min(mean_contexts, length - 1), 1)

    def pairs(self, walks: WalkBatch, stream: Stream, centres: range | None = None) -> np.ndarray:
        """The pairs whose centres are at the positions `centres` of `walks.nodes`, by default all."""
        centres = range(len(walks.nodes)) if centres is None else centres
        reach = min(self.width, int(np.diff(walks.bounds).max()) - 1)
        max_full = 2 * reach // self.streak
        kept = np.empty(len(walks.nodes) + _UNROLL, np.uint32)
        # Two numbers for each streak: see `_write_streak`.
        full = np.empty(2 * (len(centres) * (max_full + 1) + 1), np.uint32)
        short = np.empty(2 * (len(centres) + 1), np.uint32)
        full_count, short_count, pair_count = _find_streaks(
            walks, self, max_full, centres.start, centres.stop, stream.key, kept, full, short
        )
        # The short streaks come last, so that no full streak is split between two groups.
        pairs = np.empty((pair_count + _UNROLL, 2), np.uint32)
        _expand_streaks(kept, full[: 2 * full_count], stream.child("order").key, pairs.reshape(-1))
        if short_count:
            rest = pairs[full_count * self.streak :]
            _expand_streaks(kept, short[: 2 * short_count], stream.child("rest").key, rest.reshape(-1))
        return pairs[:pair_count]


@compiled
def _find_streaks(
    walks: WalkBatch,
    window: Window,
    max_full: int,
    first: int,
    stop: int,
    key: np.uint64,
    kept: np.ndarray,
    full: np.ndarray,
    short: np.ndarray,
) -> tuple[int, int, int]:
    """Subsample the walks into `kept`, and cut each centre's window into up to `max_full` full streaks and a short one.

    The centres are at the positions `first` to `stop`. Returns the numbers of full streaks, short streaks and pairs.
    """
    kept_count = full_count = short_count = pair_count = 0
    for w in range(len(walks.bounds) - 1):
        walk_start = kept_count
        centre_count = before_centres = 0
        for position in range(walks.bounds[w], walks.bounds[w + 1]):
            node = walks.nodes[index(position)]
            kept[index(kept_count)] = node
            is_kept = uniform(word(key, 2 * position)) < window.keep[node]
            kept_count += is_kept
            centre_count += is_kept & (first <= position) & (position < stop)
            before_centres += is_kept & (position < first)
        first_centre = walk_start + before_centres
        for centre in range(first_centre, first_centre + centre_count):
            reach = 1 + below(word(key, 2 * centre + 1), window.width) if window.shrinks else window.width
            start = max(centre - reach, walk_start)
            contexts = min(centre + reach + 1, kept_count) - start - 1
            pair_count += contexts
            # Always write `max_full` streaks, and count only the real ones: a branch could not be predicted.
            for number in range(max_full):
                _write_streak(full, full_count + number, centre, start + number * window.streak, window.streak)
            streaks = int(np.uint32(contexts) // np.uint32(window.streak))
            full_count += streaks
            rest = contexts - streaks * window.streak
            _write_streak(short, short_count, centre, start + streaks * window.streak, rest)
            short_count += rest > 0
    return full_count, short_count, pair_count


@inline
def _write_streak(streaks: np.ndarray, number: int, centre: int, start: int, size: int) -> None:
    """Store a streak as two numbers: its centre, and `offset << 8 | size` of its contexts."""
    streaks[index(2 * number)] = centre
    streaks[index(2 * number + 1)] = (start - centre + _OFFSET_BIAS) << 8 | size


@compiled
def _expand_streaks(kept: np.ndarray, streaks: np.ndarray, key: np.uint64, ends: np.ndarray) -> None:
    """Write the streaks' pairs into `ends`, which is flattened, in a random order of the streaks."""
    # Without the shuffle, neighbours in a walk would share their negatives and all be pushed the same way.
    count = len(streaks) // 2
    filled = np.int64(0)
    for done in range(count):
        # Fisher-Yates within the current window.
        chosen = done + below(word(key, done), min(_SHUFFLE_WINDOW - done % _SHUFFLE_WINDOW, count - done))
        centre = np.int64(streaks[index(2 * chosen)])
        code = np.int64(streaks[index(2 * chosen + 1)])
        for half in range(2):
            streaks[index(2 * chosen + half)] = streaks[index(2 * done + half)]
        source = kept[index(centre)]
        start = centre + (code >> 8) - _OFFSET_BIAS
        size = code & 255
        for first in range(0, size, _UNROLL):
            for offset in range(_UNROLL):
                position = start + first + offset
                context = kept[index(position + (position >= centre))]  # skip the centre itself
                p = filled + first + offset
                ends[index(2 * p)], ends[index(2 * p + 1)] = source, context
        filled += size


class WalkRounds(NamedTuple):
    """Numbered walks of `length` nodes, made on demand. A round is one walk from each of `starts`."""

    walker: Walker
    starts: np.ndarray
    length: int

    def walks(self, numbers: range, stream: Stream) -> WalkBatch:
        """Make the walks with these numbers."""
        starts = self.starts[np.arange(numbers.start, numbers.stop) % len(self.starts)]
        return self.walker.walk(starts, self.length, stream.child("walks", numbers.start))

    def count_visits(self, nodes: int, stream: Stream, pool: ThreadPool) -> np.ndarray:
        """How often each node occurs in some rounds of trial walks, which are not kept."""
        counts = np.zeros(nodes, np.int64)
        lock = threading.Lock()

        def count(start: int, stop: int) -> None:
            visited = self.walks(range(start, stop), stream).nodes
            with lock:
                np.add.at(counts, visited, 1)

        rounds = max(_PILOT_STEPS // (len(self.starts) * self.length), 1)
        pool.for_slices(count, rounds * len(self.starts), max(_PILOT_STEPS_PER_TASK // self.length, 1))
        return counts


class WalkSampler:
    """The skip-gram pairs of `num_walks` rounds of walks."""

    def __init__(self, rounds: WalkRounds, num_walks: int, window: Window) -> None:
        self._rounds = rounds
        self._window = window
        pairs_per_walk = rounds.length * window.pairs_per_centre(rounds.length)
        self.budget = Budget(num_walks * len(rounds.starts), pairs_per_walk)

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        walks = self._rounds.walks(self.budget.items(batch), stream)
        return self._window.pairs(walks, stream.child(batch))


class SequenceSampler:
    """The skip-gram pairs of given sequences, for several epochs. A batch may begin or end inside a sequence."""

    def __init__(self, sequences: WalkBatch, epochs: int, window: Window) -> None:
        self._sequences = sequences
        self._window = window
        mean_length = len(sequences.nodes) / (len(sequences.bounds) - 1)
        self.budget = Budget(epochs * len(sequences.nodes), window.pairs_per_centre(mean_length))

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        epoch_length = len(self._sequences.nodes)
        pieces = [
            self._pairs_between(start, stop, stream.child(batch, epoch * epoch_length))
            for epoch, start, stop in self.budget.items_by_epoch(batch, epoch_length)
        ]
        return np.concatenate(pieces)

    def _pairs_between(self, start: int, stop: int, stream: Stream) -> np.ndarray:
        """The pairs whose centres are at the positions `start` to `stop`."""
        nodes, bounds = self._sequences
        low = max(start - self._window.width, 0)
        high = min(stop + self._window.width, len(nodes))
        inner_bounds = bounds[np.searchsorted(bounds, low, side="right") : np.searchsorted(bounds, high)]
        piece = WalkBatch(nodes[low:high], np.concatenate([[low], inner_bounds, [high]]) - low)
        return self._window.pairs(piece, stream, range(start - low, stop - low))
