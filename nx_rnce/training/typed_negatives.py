"""Negative sampling in a graph with node types. Telling an author from a venue would teach nothing."""

from dataclasses import dataclass, field

import numpy as np

from nx_rnce.sampling.noise import Noise
from nx_rnce.sampling.streams import Stream
from nx_rnce.training.model import Model
from nx_rnce.training.negative_sampling import NegativeSampling


@dataclass
class TypedNegativeSampling(NegativeSampling):
    """A pair's negatives have the type of its context, so each type's pairs form groups of their own."""

    types: np.ndarray = field(kw_only=True)  # uint8, which NumPy sorts in linear time

    def draw_negatives(self, pairs: np.ndarray, noise: Noise, stream: Stream) -> np.ndarray:
        groups = -(-np.bincount(self.types[pairs[:, 1]]) // self.group_size)
        drawn = [
            noise.of_type(self.noise_weights, self.types, own).draw(stream.child(own), groups[own] * self.negatives)
            for own in np.flatnonzero(groups).tolist()
        ]
        return np.concatenate([np.empty(0, np.uint32), *drawn]).reshape(-1, self.negatives)

    def train_against(self, model: Model, pairs: np.ndarray, noise: np.ndarray, rate: float) -> None:
        types = self.types[pairs[:, 1]]
        pairs = pairs.take(np.argsort(types, kind="stable"), axis=0)
        for count in filter(None, np.bincount(types).tolist()):
            groups = -(-count // self.group_size)
            super().train_against(model, pairs[:count], noise[:groups], rate)
            pairs, noise = pairs[count:], noise[groups:]
