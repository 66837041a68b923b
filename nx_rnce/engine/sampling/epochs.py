"""Given pairs, such as triples or the events of histories, in shuffled epochs."""

import functools

import numpy as np

from nx_rnce.engine.sampling.sampler import Budget
from nx_rnce.engine.sampling.streams import Stream


class EpochSampler:
    """`samples` rows of `pairs`, in batches of `size`. A row may have more columns after its source and context."""

    def __init__(self, pairs: np.ndarray, samples: int, size: int) -> None:
        self._pairs = pairs
        self.budget = Budget(samples, 1, size)
        self._cached_order = functools.lru_cache(4)(self._order)

    def _order(self, epoch: int, stream: Stream) -> np.ndarray:
        return stream.child("epoch", epoch).generator().permutation(len(self._pairs))

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        pieces = self.budget.items_by_epoch(batch, len(self._pairs))
        rows = [self._cached_order(epoch, stream)[start:stop] for epoch, start, stop in pieces]
        return self._pairs[np.concatenate(rows)]
