"""Negative sampling in a graph with node types. Telling an author from a venue would teach nothing."""

from dataclasses import dataclass, field

import numpy as np

from nx_rnce.engine.sampling.noise import Noise
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import Model
from nx_rnce.engine.training.negative_sampling import NegativeSampling

# A type with fewer nodes in effect takes its negatives from all types, or they would be its positives.
_FEWEST_NODES = 12
# Its pairs also go in small groups, since a group's steps would pile up on one row.
_SMALL_GROUP = 2


@dataclass
class TypedNegativeSampling(NegativeSampling):
    """A pair's negatives have the type of its context, so each type's pairs form groups of their own."""

    types: np.ndarray = field(kw_only=True)  # uint8, which NumPy sorts in linear time

    def __post_init__(self) -> None:
        super().__post_init__()
        sums, squares = (np.bincount(self.types, self.noise_weights**power) for power in (1, 2))
        self._is_large = sums**2 > _FEWEST_NODES * squares
        self._group_sizes = np.where(self._is_large, self.group_size, min(self.group_size, _SMALL_GROUP))

    def _counts(self, types: np.ndarray) -> list[tuple[int, int, int]]:
        """Each type that occurs, with its numbers of pairs and of groups."""
        pairs = np.bincount(types).tolist()
        return [(own, count, -(-count // int(self._group_sizes[own]))) for own, count in enumerate(pairs) if count]

    def draw_negatives(self, pairs: np.ndarray, noise: Noise, stream: Stream) -> np.ndarray:
        drawn = [np.empty(0, np.uint32)]
        for own, _, groups in self._counts(self.types[pairs[:, 1]]):
            among = noise.of_type(self.noise_weights, self.types, own) if self._is_large[own] else noise
            drawn.append(among.draw(stream.child(own), groups * self.negatives))
        return np.concatenate(drawn).reshape(-1, self.negatives)

    def train_against(self, model: Model, pairs: np.ndarray, noise: np.ndarray, rate: float) -> None:
        types = self.types[pairs[:, 1]]
        pairs = pairs.take(np.argsort(types, kind="stable"), axis=0)
        for own, count, groups in self._counts(types):
            self.train_in_groups(model, pairs[:count], noise[:groups], rate, int(self._group_sizes[own]))
            pairs, noise = pairs[count:], noise[groups:]
