"""What the engine asks of a source of positive pairs."""

from typing import Protocol

import numpy as np

from nx_rnce.engine.sampling.streams import Stream

# A batch trains in about a millisecond: long beside a Python call, short beside a keypress.
_LARGEST_BATCH = 1 << 15
# The learning rate falls once a batch, so even a short run needs many.
_FEWEST_BATCHES = 100


class Budget:
    """`total` items, such as sources or walks, of about `pairs_each` pairs, cut into batches."""

    def __init__(self, total: int, pairs_each: float, size: int | None = None) -> None:
        self.total = total
        self.pairs = total * pairs_each
        self.size = size or max(min(int(_LARGEST_BATCH / pairs_each), total // _FEWEST_BATCHES), 1)
        self.batches = -(-total // self.size)

    def items(self, batch: int) -> range:
        """The numbers of the items in one batch."""
        return range(batch * self.size, min((batch + 1) * self.size, self.total))


class Sampler(Protocol):
    """A run's positive pairs, in numbered batches that can be drawn in any order and from any thread."""

    budget: Budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        """Return a batch of the run `stream`, as uint32 rows of `(source, context)`."""
