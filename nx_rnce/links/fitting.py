"""Fitting a ranker to examples: the logistic loss, by Adam."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from nx_rnce.links.ranker import Ranker, linear_ranker
from nx_rnce.links.signals.signal import Column

_WIDTHS = 48, 24
_BATCH, _MOST_STEPS, _FEWEST_STEPS, _EPOCHS = 512, 700, 200, 40
_RATE = 0.01
# A non-edge is drawn by its odds to this power.
_FOCUS = 0.8
# The prior's pull on each weight, against the loss summed over all examples; and on those of one relation.
_PRIOR, _DRIFT_PRIOR, _RELATION_PRIOR = 10.0, 60.0, 30.0
# How far a source's activity in one period may stray from what its past suggests, in log-odds.
_BURSTS = 1.5
# The share of the inputs that a step does without, so that no one of them is relied on.
_DRIFT_DROPOUT, _RATING_DROPOUT = 0.15, 0.6
_SAMPLE, _CHUNK = 20_000, 2048


class Examples(NamedTuple):
    """Pairs to learn from: hidden edges, and a sample of the other pairs."""

    features: np.ndarray
    truth: np.ndarray  # 1 for an edge; or a rating on a scale from 0 to 1
    # Minus the log of the chance that a non-edge like this was sampled from its source's. Added to the score while
    # learning, it makes one score right for likely and unlikely pairs alike, however differently they were sampled.
    offsets: np.ndarray
    weights: np.ndarray  # for how many sources its own stands
    relations: np.ndarray
    is_checked: np.ndarray  # whether it is kept from the ranker that is reported on
    queries: np.ndarray  # a number for each source in each fold

    @classmethod
    def joined(cls, parts: "Sequence[Examples]") -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(*(column[rows] for column in self))


class Fit:
    """A ranker in training. It takes over the `examples`, whose features become its inputs."""

    def __init__(
        self,
        examples: Examples,
        columns: Sequence[Column],
        relations: int,
        generator: np.random.Generator,
        drifts: bool = False,
    ) -> None:
        """Where the data `drifts`, as a log does, the examples say less about what will be asked."""
        self._generator, sizes = generator, (len(columns), *_WIDTHS, 1)
        shapes = [(sizes[0],), *(shape for pair in itertools.pairwise(sizes) for shape in (pair, pair[1:]))]
        shapes.append((relations, sizes[0] + sizes[1] + 1))
        # All weights lie in one array, so that Adam takes few NumPy calls.
        self._flat = np.zeros(sum(map(np.prod, shapes)), np.float32)
        pieces = np.split(self._flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        *weights, by_relation = (piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True))
        for layer in weights[1:-2:2]:
            layer[:] = generator.standard_normal(layer.shape) / np.sqrt(len(layer))
        weights[-1][:] = np.log(examples.truth.mean() + 1e-9) - examples.offsets.mean()
        self.ranker = _scaling(examples, columns, generator)._replace(weights=weights, by_relation=by_relation)
        for start in range(0, len(examples.truth), _CHUNK):
            examples.features[start : start + _CHUNK] = self.ranker.inputs(examples.features[start : start + _CHUNK])
        self.examples, self._is_begun, self._dropout = examples, False, _DRIFT_DROPOUT * drifts
        self._queries = np.unique(examples.queries, return_inverse=True)[1] if drifts else None
        pulls = [
            (_DRIFT_PRIOR if drifts else _PRIOR) * (at == 0 or own.ndim == 2) for at, own in enumerate(weights)
        ] + [_RELATION_PRIOR]
        self._prior = np.repeat(np.array(pulls, np.float32), [piece.size for piece in pieces])

    def scores(self, rows: np.ndarray) -> np.ndarray:
        parts = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
        return np.concatenate(
            [
                forward(self.ranker, self.examples.features.take(own, 0), self.examples.relations[own])[0]
                for own in parts
            ]
        )

    def on_edges(self, rows: np.ndarray, effort: float, rate: float = 1.0) -> None:
        """A third of each batch are edges. Most non-edges are plainly so and teach little, so the others come first."""
        examples = self.examples
        is_edge, weights, offsets = examples.truth[rows] > 0, examples.weights[rows], examples.offsets[rows]
        scores = self.scores(rows)
        if self._queries is not None and self._is_begun:
            offsets = offsets + _bursts(scores + offsets, is_edge, self._queries[rows])
        chances, self._is_begun = np.exp(_FOCUS * np.minimum(scores + offsets, 0), dtype=float) + 1e-6, True
        chances *= 2 * weights[is_edge].sum() / (chances @ (weights * ~is_edge))
        count = 3 * np.count_nonzero(is_edge)
        self._descend(
            rows,
            weights * np.where(is_edge, 1, chances),
            offsets - np.log(chances, dtype=np.float32),
            int(count),
            effort,
            rate,
        )

    def on_ratings(self) -> None:
        rows, self._dropout = np.arange(len(self.examples.truth)), _RATING_DROPOUT
        self._descend(rows, self.examples.weights.astype(float), self.examples.offsets, len(rows), 0.5, 1.0)

    def _descend(
        self, rows: np.ndarray, chances: np.ndarray, offsets: np.ndarray, count: int, effort: float, rate: float
    ) -> None:
        """`count` is what the examples are worth against the prior."""
        flat, prior = self._flat, self._prior / np.float32(count)
        steps = int(effort * np.clip(_EPOCHS * count / _BATCH, _FEWEST_STEPS, _MOST_STEPS))
        # Evenly spaced draws, since independent ones would add noise.
        points = (np.arange(steps * _BATCH) + self._generator.random()) * (chances.sum() / (steps * _BATCH))
        batches = self._generator.permutation(np.searchsorted(chances.cumsum(), points).clip(max=len(rows) - 1))
        masks = (self._generator.random((2 * _BATCH, len(self.ranker.columns))) >= self._dropout) / np.float32(
            1 - self._dropout
        )
        mean, square = np.zeros_like(flat), np.zeros_like(flat)
        columns = (
            rows[batches],
            self.examples.relations[rows[batches]],
            offsets[batches],
            self.examples.truth[rows[batches]],
        )
        for step, (batch, *rest) in enumerate(zip(*(own.reshape(steps, _BATCH) for own in columns), strict=True), 1):
            inputs = self.examples.features.take(batch, 0)
            if self._dropout:
                inputs *= masks[step % _BATCH :][:_BATCH]
            parts = gradients(self.ranker, inputs, *rest)
            gradient = np.concatenate([part.ravel() for part in parts]) + prior * flat
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            size = rate * _RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            flat -= size * mean / (np.sqrt(square) + 1e-7)
            # Weights that only the prior moves would become subnormal, which is slow.
            flat[np.abs(flat) < 1e-8] = 0


def _bursts(scores: np.ndarray, is_edge: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """A random intercept for each query, by Newton's method. Without it, a ranker learns who had a busy week."""
    effects = np.zeros(queries.max() + 1)
    for _ in range(6):
        chances = expit(scores + effects[queries])
        slopes = np.bincount(queries, chances - is_edge) + effects / _BURSTS**2
        effects -= np.clip(slopes / (np.bincount(queries, chances * (1 - chances)) + 1 / _BURSTS**2), -1, 1)
    return effects[queries].astype(np.float32)


def _scaling(examples: Examples, columns: Sequence[Column], generator: np.random.Generator) -> Ranker:
    """A ranker whose inputs are standardized."""
    sample = examples.take(generator.integers(len(examples.truth), size=_SAMPLE))
    units = [
        (np.quantile(own[own > 0], 0.1) if own.any() else 1) if column.is_count else 0
        for column, own in zip(columns, sample.features.T, strict=True)
    ]
    ranker = linear_ranker(columns, [])._replace(units=np.maximum(units, 1e-12 * np.sign(units)).astype(np.float32))
    inputs = ranker.inputs(sample.features)
    centre, spread = inputs.mean(axis=0, dtype=float).astype(np.float32), inputs.std(axis=0, dtype=float)
    # A column that is hardly ever set must not become huge where it is.
    scale = np.where(spread > 1e-6, 1 / np.maximum(spread, np.abs(inputs - centre).max(axis=0) / 8 + 1e-6), 0)
    bounds = np.array([examples.features.min(axis=0), examples.features.max(axis=0)])
    shares = sample.weights * np.exp(sample.offsets, dtype=float) * (sample.truth < 1) + 1e-12
    usual = np.median(sample.features[generator.choice(_SAMPLE, 1001, p=shares / shares.sum())], axis=0)
    return ranker._replace(centre=centre, scale=scale.astype(np.float32), usual=usual, bounds=bounds)


def forward(ranker: Ranker, inputs: np.ndarray, relations: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The scores, and what went into each layer."""
    weights, layers = ranker.weights, [inputs]
    scores, values = inputs @ weights[0], inputs @ weights[1]
    values += weights[2]
    if len(ranker.by_relation):
        own = ranker.by_relation[relations]
        scores += np.einsum("ij,ij->i", inputs, own[:, : inputs.shape[1]]) + own[:, -1]
        values += own[:, inputs.shape[1] : -1]
    for matrix, biases in zip(weights[3::2], weights[4::2], strict=True):
        layers.append(np.maximum(values, 0, out=values))
        values = layers[-1] @ matrix
        values += biases
    return scores + values[:, 0], layers


def gradients(
    ranker: Ranker, inputs: np.ndarray, relations: np.ndarray, offsets: np.ndarray, truth: np.ndarray
) -> list[np.ndarray]:
    """Of the mean logistic loss, for each of the ranker's `weights` and for `by_relation`."""
    scores, layers = forward(ranker, inputs, relations)
    errors = (0.5 + 0.5 * np.tanh((scores + offsets) / 2) - truth) / len(scores)
    backward, error, ones = [], errors[:, None], np.ones_like(errors)
    for depth in reversed(range(len(layers))):
        backward += [ones @ error, layers[depth].T @ error]
        if depth:
            error = error.dot(ranker.weights[1 + 2 * depth].T)
            error *= layers[depth] > 0
    by_relation = ranker.by_relation
    if len(by_relation):
        owners = sp.csc_array(
            (np.ones_like(errors), relations, np.arange(len(errors) + 1)), (len(by_relation), len(errors))
        )
        by_relation = owners @ np.column_stack([errors[:, None] * inputs, error, errors])
    return [errors @ inputs, *backward[::-1], by_relation]
