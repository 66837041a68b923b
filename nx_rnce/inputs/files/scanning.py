"""The two columns of ids in a long text of regular lines, without an object for each cell.

It gives up at anything irregular. Then pandas reads the text, and a fault is named.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nx_rnce.runtime.jit import compiled, inline
from nx_rnce.runtime.machine import usable_cores
from nx_rnce.runtime.threads import ThreadPool

_PIECE = 1 << 20
_NEWLINE, _TAB, _SPACE, _MINUS, _ZERO = b"\n\t -0"
_MOST_DIGITS = 18
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Scanner:
    """The rows of a text without quotes, from the byte `start` on. A blank for `sep` stands for any run of them."""

    data: bytes
    start: int
    sep: int
    width: int
    ids: Sequence[int]

    def integers(self) -> list[np.ndarray] | None:
        """Both columns, if every id is a plain integer."""
        pieces = self._pieces()
        found: dict[int, np.ndarray | None] = {}

        def read(at: int) -> None:
            if -1 in found or (bounds := self._bounds(pieces[at])) is None:
                found[-1] = None
            elif _parse_integers(pieces[at], bounds, values := np.empty(len(bounds), np.int64)):
                narrow = values.astype(np.int32)
                found[at] = narrow if np.array_equal(narrow, values) else values
            else:
                found[-1] = None

        with ThreadPool(usable_cores()) as pool:
            pool.for_each(read, range(len(pieces)))
        return None if -1 in found else _columns([found.pop(at) for at in range(len(pieces))])

    def names(self) -> tuple[list[np.ndarray], list[str]] | None:
        """Both columns as positions in a list of names."""
        pieces, names, codes, cores = self._pieces(), _Names(), [], usable_cores()
        scanned: dict[int, tuple[np.ndarray, np.ndarray]] = {}

        def scan(at: int) -> None:
            if (bounds := self._bounds(pieces[at])) is not None:
                _make_keys(pieces[at], bounds, keys := np.empty(len(bounds), np.uint64))
                scanned[at] = bounds, keys

        with ThreadPool(cores) as pool:
            for first in range(0, len(pieces), 2 * cores):
                batch = range(first, min(first + 2 * cores, len(pieces)))
                pool.for_each(scan, batch)
                if len(scanned) < len(batch):
                    return None
                codes += [names.number(pieces[at], *scanned.pop(at)) for at in batch]
        return _columns(codes), names.as_list()

    def _pieces(self) -> list[np.ndarray]:
        """Runs of whole lines."""
        text, cuts = np.frombuffer(self.data, np.uint8), [self.start]
        while cuts[-1] < len(text):
            cuts.append(self.data.find(b"\n", cuts[-1] + _PIECE) + 1 or len(text))
        return [text[start:stop] for start, stop in pairwise(cuts)]

    def _bounds(self, piece: np.ndarray) -> np.ndarray | None:
        """Where each id starts and stops: the first row's two, then the second's."""
        bounds = np.empty((2 * np.count_nonzero(piece == _NEWLINE) + 2, 2), np.int64)
        rows = _find_ids(piece, self.sep, self.width, self.ids[0], self.ids[1], bounds)
        return None if rows < 0 else bounds[: 2 * rows]


def _columns(pieces: list) -> list[np.ndarray]:
    return [np.concatenate([piece[side::2] for piece in pieces]) for side in (0, 1)]


@compiled
def _find_ids(text: np.ndarray, sep: int, width: int, first: int, second: int, bounds: np.ndarray) -> int:
    """The number of rows, or -1 if one has another width or lacks an id."""
    rows, column, start = 0, 0, 0
    other_sep = _TAB if sep == _SPACE else sep
    for at in range(len(text) + 1):
        byte = text[np.uint64(at)] if at < len(text) else _NEWLINE
        if byte != sep and byte != other_sep and byte != _NEWLINE:
            continue
        if at > start or (sep != _SPACE and (column > 0 or byte != _NEWLINE)):
            if (column == first) | (column == second):
                if at == start:
                    return -1
                cell = np.uint64(2 * rows + (column == second))
                bounds[cell, 0], bounds[cell, 1] = start, at
            column += 1
        start = at + 1
        if byte == _NEWLINE and column > 0:
            if column != width:
                return -1
            rows, column = rows + 1, 0
    return rows


@compiled
def _parse_integers(text: np.ndarray, bounds: np.ndarray, values: np.ndarray) -> bool:
    """False at an id such as 007, +7 or -0, which must stay text."""
    for cell in range(len(bounds)):
        start, stop = bounds[cell, 0], bounds[cell, 1]
        negative = text[np.uint64(start)] == _MINUS
        digits, value = stop - start - negative, np.int64(0)
        if not 0 < digits <= _MOST_DIGITS or (text[np.uint64(stop - digits)] == _ZERO and stop - start > 1):
            return False
        for at in range(stop - digits, stop):
            digit = np.int64(text[np.uint64(at)]) - _ZERO
            if not 0 <= digit <= 9:
                return False
            value = 10 * value + digit
        values[cell] = -value if negative else value
    return True


@compiled
def _make_keys(text: np.ndarray, bounds: np.ndarray, keys: np.ndarray) -> None:
    """A name of up to 8 bytes is its own key. A longer one's is a hash, which ends in a zero byte as no name does."""
    for cell in range(len(bounds)):
        start, stop, key = bounds[cell, 0], bounds[cell, 1], np.uint64(0)
        for at in range(start, stop):
            if at > start and (at - start) % 8 == 0:
                key = _mixed(key)
            key = ((key << np.uint64(8)) | (key >> np.uint64(56))) ^ np.uint64(text[np.uint64(at)])
        keys[cell] = key if stop - start <= 8 else (_mixed(key) | np.uint64(1)) << np.uint64(8)


@inline
def _mixed(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(29))) * _GOLDEN_RATIO
    return key ^ (key >> np.uint64(32))


class _Names:
    """A hash table of names, which numbers them as they come."""

    def __init__(self) -> None:
        self._count = 0
        self._slots = np.zeros((1, 2), np.uint64)  # a key, or 0 for none, and the name's number
        self._letters = np.empty(0, np.uint8)  # each name, and a newline
        self._starts = np.zeros(1, np.int64)  # of each name among the letters

    def number(self, text: np.ndarray, bounds: np.ndarray, keys: np.ndarray) -> np.ndarray:
        most = self._count + len(keys)
        if len(self._slots) < 1.5 * most:
            old, self._slots = self._slots, np.zeros((1 << (2 * most).bit_length(), 2), np.uint64)
            _move(old, self._slots)
        self._starts = _with_room(self._starts, most + 1)
        self._letters = _with_room(self._letters, self._starts[self._count] + len(text) + 1)
        codes = np.empty(len(keys), np.int32)
        self._count = _number(text, bounds, keys, self._slots, self._letters, self._starts, self._count, codes)
        return codes

    def as_list(self) -> list[str]:
        return self._letters[: self._starts[self._count]].tobytes().decode().split("\n")[:-1]


def _with_room(array: np.ndarray, size: int) -> np.ndarray:
    return array if len(array) >= size else np.concatenate([array, np.empty(size, array.dtype)])


@compiled
def _move(old: np.ndarray, slots: np.ndarray) -> None:
    mask = np.uint64(len(slots) - 1)
    for each in range(len(old)):
        if old[each, 0]:
            slot = _mixed(old[each, 0]) & mask
            while slots[slot, 0]:
                slot = (slot + np.uint64(1)) & mask
            slots[slot, 0], slots[slot, 1] = old[each, 0], old[each, 1]


@compiled
def _number(
    text: np.ndarray,
    bounds: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    letters: np.ndarray,
    starts: np.ndarray,
    count: int,
    codes: np.ndarray,
) -> int:
    mask = np.uint64(len(slots) - 1)
    for cell in range(len(keys)):
        start, size, slot = bounds[cell, 0], bounds[cell, 1] - bounds[cell, 0], _mixed(keys[cell]) & mask
        while slots[slot, 0] and not (
            slots[slot, 0] == keys[cell] and (size <= 8 or _is_at(text, start, size, letters, starts[slots[slot, 1]]))
        ):
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot, 0]:
            slots[slot, 0], slots[slot, 1] = keys[cell], count
            for at in range(size):
                letters[starts[count] + at] = text[start + at]
            letters[starts[count] + size] = _NEWLINE
            starts[count + 1] = starts[count] + size + 1
            count += 1
        codes[cell] = slots[slot, 1]
    return count


@inline
def _is_at(text: np.ndarray, start: int, size: int, letters: np.ndarray, known: int) -> bool:
    for at in range(size):
        if text[np.uint64(start + at)] != letters[np.uint64(known + at)]:
            return False
    return letters[np.uint64(known + size)] == _NEWLINE
