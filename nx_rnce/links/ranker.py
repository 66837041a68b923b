"""From a pair's evidence to its score: a small neural network, or a fixed rule."""

import itertools
from typing import NamedTuple

import numpy as np

_WIDTHS = 48, 24
_BATCH, _MOST_STEPS, _FEWEST_STEPS, _EPOCHS = 512, 800, 200, 40
_RATE = 0.01
# A non-edge is drawn by its odds to this power.
_FOCUS = 0.8
# The prior's pull on each weight, against the loss summed over all examples.
_PRIOR = 5.0


class Examples(NamedTuple):
    """Pairs to learn from. Every hidden edge is among them, and a sample of the other pairs."""

    evidence: np.ndarray
    is_edge: np.ndarray
    # Minus the log of the chance that a non-edge like this was sampled. Added to the score while learning,
    # it makes one score right for likely and unlikely pairs alike, however differently they were sampled.
    offset: np.ndarray


class Ranker(NamedTuple):
    """The log-odds that a pair is a hidden edge: a linear function of the evidence plus two hidden layers.

    The first `len(units)` columns of evidence are counts, which enter as `log(1 + count / unit)`.
    """

    units: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    weights: list[np.ndarray]  # of the linear function; then of each layer, and its biases

    def inputs(self, evidence: np.ndarray) -> np.ndarray:
        inputs = evidence.copy()
        inputs[:, : len(self.units)] = np.log1p(evidence[:, : len(self.units)] / self.units)
        inputs -= self.centre
        inputs *= self.scale
        return inputs

    def score(self, evidence: np.ndarray) -> np.ndarray:
        return _forward(self.weights, self.inputs(evidence))[0]


def linear_ranker(units: np.ndarray, weights: np.ndarray) -> Ranker:
    """A ranker without hidden layers."""
    return Ranker(units, np.zeros_like(weights), np.ones_like(weights), [weights])


def fit_ranker(examples: Examples, counts: int, generator: np.random.Generator) -> Ranker:
    """Minimize the logistic loss by Adam. The first `counts` columns of the evidence are counts."""
    sample = examples.evidence[generator.integers(len(examples.evidence), size=20_000)]
    units = np.array([np.quantile(own[own > 0], 0.1) if own.any() else 1 for own in sample[:, :counts].T], np.float32)
    inputs = linear_ranker(units, np.ones(sample.shape[1], np.float32)).inputs(sample)
    spread = inputs.std(axis=0)
    # A column that is hardly ever set must not become huge where it is.
    scale = np.where(
        spread > 1e-6, 1 / np.maximum(spread, np.abs(inputs - inputs.mean(axis=0)).max(axis=0) / 8 + 1e-6), 0
    )
    sizes = sample.shape[1], *_WIDTHS, 1
    shapes = [(sizes[0],), *(shape for pair in itertools.pairwise(sizes) for shape in (pair, pair[1:]))]
    # All weights lie in one array, so that Adam takes few NumPy calls.
    flat = np.zeros(sum(map(np.prod, shapes)), np.float32)
    pieces = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    weights = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
    for layer in weights[1:-2:2]:
        layer[:] = generator.standard_normal(layer.shape) / np.sqrt(len(layer))
    weights[-1][:] = np.log(examples.is_edge.mean()) - examples.offset.mean()
    ranker = Ranker(units, inputs.mean(axis=0), scale.astype(np.float32), weights)
    examples = examples._replace(evidence=ranker.inputs(examples.evidence))
    # Most non-edges are plainly so, and teach little. A short first fit finds the others.
    for share in 0.25, 1:
        scores = _forward(weights, examples.evidence)[0] + examples.offset
        _descend(flat, weights, examples, np.exp(_FOCUS * np.minimum(scores, 0)), share, generator)
    return ranker


def _descend(
    flat: np.ndarray,
    weights: list[np.ndarray],
    examples: Examples,
    chances: np.ndarray,
    share: float,
    generator: np.random.Generator,
) -> None:
    """Take a `share` of the usual steps. A third of each batch are edges, and non-edges are drawn by `chances`."""
    count = 3 * np.count_nonzero(examples.is_edge)
    chances = (chances + 1e-6) * (2 * count / 3 / (chances + 1e-6)[~examples.is_edge].sum())
    examples = examples._replace(offset=examples.offset - np.log(chances, dtype=np.float32))
    steps = int(share * np.clip(_EPOCHS * count / _BATCH, _FEWEST_STEPS, _MOST_STEPS))
    chances = np.where(examples.is_edge, 1, chances).astype(float)
    batches = generator.permutation(
        np.repeat(np.arange(len(chances)), generator.multinomial(steps * _BATCH, chances / chances.sum()))
    )
    prior = np.concatenate([np.full(each.size, _PRIOR / count * (each.ndim == 2), np.float32) for each in weights])
    prior[: len(weights[0])] = _PRIOR / count
    mean, square = np.zeros_like(flat), np.zeros_like(flat)
    for step, batch in enumerate(batches.reshape(steps, _BATCH), 1):
        parts = gradients(weights, Examples(*(column[batch] for column in examples)))
        gradient = np.concatenate([part.ravel() for part in parts]) + prior * flat
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        rate = _RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        flat -= rate * mean / (np.sqrt(square) + 1e-7)
        # Weights that only the prior moves would become subnormal, which is slow.
        flat[np.abs(flat) < 1e-8] = 0


def _forward(weights: list[np.ndarray], inputs: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The scores, and what went into each layer."""
    layers: list[np.ndarray] = []
    values = inputs
    for matrix, bias in zip(weights[1::2], weights[2::2], strict=True):
        layers.append(np.maximum(values, 0, out=values) if layers else values)
        values = layers[-1] @ matrix
        values += bias
    return inputs @ weights[0] + (values[:, 0] if layers else 0), layers


def gradients(weights: list[np.ndarray], batch: Examples) -> list[np.ndarray]:
    """Of the mean logistic loss, for each of the `weights`."""
    scores, layers = _forward(weights, batch.evidence)
    errors = (0.5 + 0.5 * np.tanh((scores + batch.offset) / 2) - batch.is_edge) / len(scores)
    backward, error = [], errors[:, None]
    for depth in reversed(range(len(layers))):
        backward += [error.sum(axis=0), layers[depth].T @ error]
        if depth:
            error = (error @ weights[1 + 2 * depth].T) * (layers[depth] > 0)
    return [errors @ batch.evidence, *backward[::-1]]
