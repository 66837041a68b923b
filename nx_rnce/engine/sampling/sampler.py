"""The interface of a sampler of positive pairs."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from nx_rnce.engine.sampling.streams import Stream

# A batch trains in about a millisecond: long enough to hide Python's overhead, short enough for Ctrl-C.
_MAX_PAIRS_PER_BATCH = 1 << 15
# The learning rate falls once a batch, so even a short run needs many.
_MIN_BATCHES = 100


class Budget:
    """The length of a run: `total` items, such as visits or walks, cut into batches of `size` items."""

    def __init__(self, total: int, pairs_per_item: float, size: int | None = None) -> None:
        self.total = total
        self.pairs = total * pairs_per_item
        self.size = size or max(min(int(_MAX_PAIRS_PER_BATCH / pairs_per_item), total // _MIN_BATCHES), 1)
        self.batches = -(-total // self.size)

    def items(self, batch: int) -> range:
        """The numbers of the items in one batch."""
        return range(batch * self.size, min((batch + 1) * self.size, self.total))

    def items_by_epoch(self, batch: int, epoch_length: int) -> Iterator[tuple[int, int, int]]:
        """Yield `(epoch, start, stop)` for each epoch that a batch overlaps, with positions within that epoch."""
        items = self.items(batch)
        for epoch in range(items.start // epoch_length, (items.stop - 1) // epoch_length + 1):
            offset = epoch * epoch_length
            yield epoch, max(items.start - offset, 0), min(items.stop - offset, epoch_length)


class Sampler(Protocol):
    """A run's positive pairs, in numbered batches that can be drawn in any order and from any thread."""

    budget: Budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        """Return a batch of the run `stream`, as uint32 rows of `(source, context)`."""
