"""Given pairs, such as triples or the steps of histories, in passes that each have an order of their own."""

import functools

import numpy as np

from nx_rnce.engine.sampling.sampler import Budget
from nx_rnce.engine.sampling.streams import Stream


class EpochSampler:
    """`samples` rows of `pairs`, in batches of `size`. A row may have more columns after its source and context."""

    def __init__(self, pairs: np.ndarray, samples: int, size: int) -> None:
        self._pairs = pairs
        self.budget = Budget(samples, 1, size)
        self._order = functools.lru_cache(4)(self._shuffled)

    def _shuffled(self, epoch: int, stream: Stream) -> np.ndarray:
        return stream.child("epoch", epoch).generator().permutation(len(self._pairs))

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        items, size = self.budget.items(batch), len(self._pairs)
        epochs = range(items.start // size, (items.stop - 1) // size + 1)
        orders = (
            self._order(own, stream)[max(items.start - own * size, 0) : items.stop - own * size] for own in epochs
        )
        return self._pairs[np.concatenate(list(orders))]
