"""From a batch of pairs to a kernel call."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from nx_rnce.sampling.alias import alias_table, draw_outcomes
from nx_rnce.sampling.streams import Stream
from nx_rnce.runtime.arrays import unit_rows
from nx_rnce.training.algorithm1 import train_singly
from nx_rnce.training.grouped import make_scratch, train_groups
from nx_rnce.training.objectives import Objective, pair_loss
from nx_rnce.training.tables import Table, scratch_rows


class Model(NamedTuple):
    """The node table and the context table. For NCE-x they are one object."""

    nodes: Table
    contexts: Table


class Update(Protocol):
    """An objective, as a schedule uses it."""

    def train(self, model: Model, pairs: np.ndarray, rate: float, stream: Stream) -> None:
        """Take a step for each pair."""

    def measure(self, model: Model, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        """The mean loss of the pairs, under "loss", and whatever else is worth a curve."""


_PROBE_NEGATIVES = 32


@dataclass
class NegativeSampling:
    """Train each pair against `negatives` nodes drawn by `noise_weights`."""

    objective: Objective
    noise_weights: np.ndarray
    negatives: int
    group_size: int

    def __post_init__(self) -> None:
        self._noise = alias_table(self.noise_weights)

    def train(self, model: Model, pairs: np.ndarray, rate: float, stream: Stream) -> None:
        groups = -(-len(pairs) // self.group_size)
        noise = draw_outcomes(self._noise, stream, groups * self.negatives).reshape(groups, self.negatives)
        self.train_against(model, pairs, noise, rate)

    def train_against(self, model: Model, pairs: np.ndarray, noise: np.ndarray, rate: float) -> None:
        """Train group `g` of the pairs against the rows `noise[g]`."""
        X, H, frozen = model.nodes.rows, model.contexts.rows, model.nodes.frozen
        if self.group_size == 1:
            train_singly(X, H, frozen, pairs, noise, self.objective, rate, scratch_rows(X, 2))
        else:
            scratch = make_scratch(X, self.negatives)
            train_groups(X, H, frozen, pairs, noise, self.group_size, self.objective, rate, scratch)

    def measure(self, model: Model, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        x, h = model.nodes.values[pairs[:, 0]], model.contexts.values[pairs[:, 1]]
        noise = model.contexts.values[draw_outcomes(self._noise, stream, _PROBE_NEGATIVES)]
        loss = pair_loss(self.objective, x, h, noise, self.negatives)
        x, h, noise = unit_rows(x), unit_rows(h), unit_rows(noise)
        return {
            "loss": loss,
            "positive_cosine": float(np.einsum("ij,ij->", x, h) / len(x)),
            "negative_cosine": float(x.mean(axis=0) @ noise.mean(axis=0)),
        }
