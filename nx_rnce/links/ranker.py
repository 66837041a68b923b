"""From a pair's features to its score: a small neural network, or a fixed linear rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nx_rnce.links.signals.signal import Column

# The unit of every count in a linear ranker.
_FIXED_UNIT = 0.1


class ForwardPass(NamedTuple):
    """A ranker's scores, and the values of each hidden layer before and after its ReLU."""

    scores: np.ndarray
    preactivations: list[np.ndarray]
    activations: list[np.ndarray]


class Ranker(NamedTuple):
    """The log-odds of an edge: a linear function of the inputs, plus a multilayer perceptron.

    The inputs are the features, standardized. Saved predictors refer to the fields by name.
    """

    columns: list[str]
    units: np.ndarray  # positive for a count, which enters as log(1 + count / unit); otherwise 0
    centre: np.ndarray
    scale: np.ndarray
    weights: list[np.ndarray]  # of the linear function; then each layer's matrix and biases in turn
    usual: np.ndarray  # the features of a typical pair that is no edge
    # A row for each relation, whose three parts are added to the linear weights, the first biases and the score.
    by_relation: np.ndarray
    bounds: np.ndarray | None = None  # the features are clipped to the range that it was trained on

    def picked(self, features: np.ndarray, place: dict[str, int]) -> np.ndarray:
        """The columns that it takes, from `features` whose positions `place` gives by name."""
        if list(place) == self.columns:
            return features
        return features[:, [place[name] for name in self.columns]]

    def inputs(self, features: np.ndarray) -> np.ndarray:
        if self.bounds is not None:
            features = features.clip(*self.bounds)
        # The other columns pass through the logarithm as log(1 + 0), which is faster than selecting the counts.
        is_count = self.units > 0
        inputs = features * (is_count / np.where(is_count, self.units, 1)).astype(np.float32)
        inputs += 1
        np.log(inputs, out=inputs)
        inputs += features * ~is_count
        inputs -= self.centre
        inputs *= self.scale
        return inputs

    def layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's matrix and biases. The last layer has one output."""
        return list(zip(self.weights[1::2], self.weights[2::2], strict=True))

    def _for_relation(self, relation: int | np.ndarray | None) -> tuple["Ranker", np.ndarray]:
        """The ranker with a relation's weights added, and its constant. An array of relations gives a row for each."""
        # A relation that came after the fit has no weights.
        if relation is None or len(self.by_relation) == 0 or np.any(relation >= len(self.by_relation)):
            return self, np.zeros((), np.float32)
        linear, matrix, biases, *later_layers = self.weights
        # Adding before selecting is faster for many rows.
        shared = np.concatenate([linear, biases, np.zeros(1, np.float32)])
        rows = (shared + self.by_relation)[relation]
        linear, biases, constant = rows[..., : len(linear)], rows[..., len(linear) : -1], rows[..., -1]
        return self._replace(weights=[linear, matrix, biases, *later_layers]), constant

    def forward(self, inputs: np.ndarray, relation: int | np.ndarray | None = None) -> ForwardPass:
        """Score the `inputs` for one relation, or for an array with the relation of each row."""
        ranker, constant = self._for_relation(relation)
        linear, layers = ranker.weights[0], ranker.layers()
        scores = inputs @ linear if linear.ndim == 1 else np.einsum("ij,ij->i", inputs, linear)
        preactivations, activations = [], []
        values = inputs
        for matrix, biases in layers[:-1]:
            values = values @ matrix
            values += biases
            preactivations.append(values)
            values = np.maximum(values, 0)
            activations.append(values)
        if layers:
            matrix, bias = layers[-1]
            scores += (values @ matrix + bias)[:, 0]
        return ForwardPass(scores + constant, preactivations, activations)

    def score(self, features: np.ndarray, relation: int | None = None) -> np.ndarray:
        return self.forward(self.inputs(features), relation).scores

    def contributions(self, features: np.ndarray, relation: int | None = None) -> np.ndarray:
        """What each column adds to the score of the usual pair, by DeepLIFT's rescale rule.

        A pair's contributions sum to the difference between its score and the usual pair's.
        """
        inputs = self.inputs(np.vstack([self.usual, features])).astype(float)
        _, preactivations, activations = self.forward(inputs, relation)
        # As in backpropagation, but with each ReLU's mean slope between the usual pair, in row 0, and this one.
        matrices = [matrix for matrix, _ in self.layers()]
        multipliers = matrices[-1].T if matrices else np.zeros(1)
        for depth in reversed(range(len(activations))):
            run = preactivations[depth][1:] - preactivations[depth][0]
            rise = activations[depth][1:] - activations[depth][0]
            slopes = np.divide(rise, run, out=np.zeros_like(run), where=run != 0)
            multipliers = (multipliers * slopes) @ matrices[depth].T
        linear = self._for_relation(relation)[0].weights[0]
        return (inputs[1:] - inputs[0]) * (linear + multipliers)


def linear_ranker(columns: Sequence[Column], weights: Sequence[float], constant: float = 0.0) -> Ranker:
    """A ranker without hidden layers, whose inputs are not standardized."""
    units = np.array([_FIXED_UNIT if column.is_count else 0 for column in columns], np.float32)
    constant_layer = [np.zeros((len(columns), 1), np.float32), np.array([constant], np.float32)]
    return Ranker(
        columns=[column.name for column in columns],
        units=units,
        centre=np.zeros_like(units),
        scale=np.ones_like(units),
        weights=[np.array(weights, np.float32), *constant_layer],
        usual=np.zeros_like(units),
        by_relation=np.zeros((0, 0), np.float32),
    )


def fixed_rule(columns: Sequence[Column]) -> Ranker:
    """The ranker for a graph that is too small to learn from."""
    return linear_ranker(columns, [column.fixed_weight for column in columns])
