"""From a pair's evidence to its score: a small neural network, or a fixed rule. It picks its columns by name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nx_rnce.links.signals.signal import Column

_FIXED_UNIT = 0.1


class Ranker(NamedTuple):
    """The log-odds of an edge: a linear function of the inputs, plus hidden layers.

    A column with a unit is a count, which enters as `log(1 + count / unit)`.
    """

    columns: list[str]
    units: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    weights: list[np.ndarray]  # of the linear function; then of each layer, and its biases
    usual: np.ndarray  # the evidence of a usual pair that is no edge
    # A row for each relation, which is added to the linear weights, the first layer's biases and the score.
    by_relation: np.ndarray
    bounds: np.ndarray | None = None  # of the features that it learnt from. It does not guess beyond them.

    def picked(self, features: np.ndarray, place: dict[str, int]) -> np.ndarray:
        """Its own columns, from those that `place` names."""
        return features if list(place) == self.columns else features[:, [place[name] for name in self.columns]]

    def inputs(self, features: np.ndarray) -> np.ndarray:
        features, is_count = features if self.bounds is None else features.clip(*self.bounds), self.units > 0
        inputs = features * (is_count / np.where(is_count, self.units, 1)).astype(np.float32)
        inputs += 1
        np.log(inputs, out=inputs)
        inputs += features * ~is_count
        inputs -= self.centre
        inputs *= self.scale
        return inputs

    def weights_for(self, relation: int | None) -> tuple[list[np.ndarray], float]:
        """With the relation's own added, and a constant. A relation that came later has none."""
        if relation is None or relation >= len(self.by_relation):
            return self.weights, 0.0
        linear, matrix, biases, *rest = self.weights
        own = self.by_relation[relation]
        return [linear + own[: len(linear)], matrix, biases + own[len(linear) : -1], *rest], float(own[-1])

    def score(self, features: np.ndarray, relation: int | None = None) -> np.ndarray:
        (weights, constant), inputs = self.weights_for(relation), self.inputs(features)
        values = inputs
        for depth, (matrix, biases) in enumerate(zip(weights[1::2], weights[2::2], strict=True)):
            values = (np.maximum(values, 0, out=values) if depth else values) @ matrix
            values += biases
        return inputs @ weights[0] + (values[:, 0] if len(weights) > 1 else 0) + np.float32(constant)

    def contributions(self, features: np.ndarray, relation: int | None = None) -> np.ndarray:
        """What each column adds to the score of a usual pair, by DeepLIFT's rescale rule. They sum to the gap."""
        weights, inputs = self.weights_for(relation)[0], self.inputs(np.vstack([self.usual, features])).astype(float)
        values, slopes = inputs, []
        for matrix, biases in zip(weights[1:-2:2], weights[2:-2:2], strict=True):
            before = values @ matrix + biases
            values, moved = np.maximum(before, 0), before[1:] - before[0]
            slopes.append(np.divide(values[1:] - values[0], moved, out=np.zeros_like(moved), where=moved != 0))
        multipliers = weights[-2].T if slopes else np.zeros(1)
        for matrix, slope in zip(weights[1:-2:2][::-1], slopes[::-1], strict=True):
            multipliers = (multipliers * slope) @ matrix.T
        return (inputs[1:] - inputs[0]) * (weights[0] + multipliers)


def linear_ranker(columns: Sequence[Column], weights: Sequence[float], constant: float = 0.0) -> Ranker:
    units = np.array([_FIXED_UNIT * column.is_count for column in columns], np.float32)
    zeros, linear = np.zeros_like(units), np.array(weights, np.float32)
    layers: list[np.ndarray] = [linear, np.zeros((len(units), 1), np.float32), np.array([constant], np.float32)]
    return Ranker(
        [column.name for column in columns], units, zeros, zeros + 1, layers, zeros, np.zeros((0, 0), np.float32)
    )


def fixed_rule(columns: Sequence[Column]) -> Ranker:
    """For a graph that is too small to learn from."""
    return linear_ranker(columns, [column.weight for column in columns])
