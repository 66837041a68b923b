"""Negative sampling by node type. A negative of another type is too easy to reject, and teaches nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nx_rnce.engine.sampling.noise import Noise
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import EmbeddingModel
from nx_rnce.engine.training.negative_sampling import NegativeSampling

# In a type with fewer effective nodes than this, negatives would often be positives. So it draws from all types.
_MIN_EFFECTIVE_NODES = 12
# Its pairs also go in small groups, since a large group's steps would add up on one row.
_SMALL_GROUP = 2


@dataclass
class TypedNegativeSampling(NegativeSampling):
    """A pair's negatives have the type of its context, so the pairs are grouped by that type."""

    types: np.ndarray = field(kw_only=True)  # uint8, which NumPy sorts in linear time

    def __post_init__(self) -> None:
        super().__post_init__()
        sums, squares = (np.bincount(self.types, self.noise_weights**power) for power in (1, 2))
        self._is_large = sums**2 > _MIN_EFFECTIVE_NODES * squares
        self._group_sizes = np.where(self._is_large, self.group_size, min(self.group_size, _SMALL_GROUP))

    def _count_by_type(self, types: np.ndarray) -> Iterator[tuple[int, int, int]]:
        """Yield each type that occurs, with its numbers of pairs and of groups."""
        for code, pairs in enumerate(np.bincount(types).tolist()):
            if pairs:
                yield code, pairs, -(-pairs // int(self._group_sizes[code]))

    def draw_negatives(self, pairs: np.ndarray, noise: Noise, stream: Stream) -> np.ndarray:
        drawn = [np.empty(0, np.uint32)]
        for code, _, groups in self._count_by_type(self.types[pairs[:, 1]]):
            distribution = noise.of_type(self.noise_weights, self.types, code) if self._is_large[code] else noise
            drawn.append(distribution.draw(stream.child(code), groups * self.negatives))
        return np.concatenate(drawn).reshape(-1, self.negatives)

    def train_against(self, model: EmbeddingModel, pairs: np.ndarray, noise: np.ndarray, rate: float) -> None:
        types = self.types[pairs[:, 1]]
        pairs = pairs.take(np.argsort(types, kind="stable"), axis=0)
        for code, count, groups in self._count_by_type(types):
            self.train_in_groups(model, pairs[:count], noise[:groups], rate, int(self._group_sizes[code]))
            pairs, noise = pairs[count:], noise[groups:]
