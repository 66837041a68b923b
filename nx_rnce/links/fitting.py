"""Fitting a ranker to examples: the logistic loss, minimized by Adam."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from nx_rnce.links.ranker import Ranker, linear_ranker
from nx_rnce.links.signals.signal import Column

# A ranker needs so many examples: of edges and of non-edges, or of ratings.
MIN_EXAMPLES = 30
_HIDDEN_WIDTHS = 48, 24
_BATCH_SIZE = 512
_LEARNING_RATE = 0.01
# A full round of training takes so many epochs, within these limits on its steps.
_EPOCHS, _MIN_STEPS, _MAX_STEPS = 40, 200, 700
# The L2 penalty, against the loss summed over all examples: usually, and for data that drifts.
_PENALTY, _DRIFT_PENALTY = 10.0, 60.0
# The prior standard deviation of a query's intercept, in log-odds.
_QUERY_INTERCEPT_SD = 1.5
# The dropout on the inputs, for data that drifts and for ratings.
_DROPOUT = 0.15
# Without hard negatives, a non-edge is drawn by the number of pairs that it stands for, to this power.
_RANDOM_PAIR_POWER = 0.85
# The inputs are standardized on a sample of so many examples.
_SCALING_SAMPLE_SIZE = 20_000
# A pass over all examples takes so many at a time, to stay in the cache.
_CHUNK_SIZE = 2048


class Examples(NamedTuple):
    """Pairs to learn from: hidden edges, and a sample of the other pairs."""

    features: np.ndarray
    truth: np.ndarray  # 1 for an edge and 0 for a non-edge; or a rating on a scale from 0 to 1
    # Minus the log of the sampling probability of a non-edge like this one, among its source's pairs. It is added to
    # the score in training, so that the score itself estimates the log-odds among all pairs.
    offsets: np.ndarray
    weights: np.ndarray  # the inverse sampling probability of the source, times the weight of the fold
    relations: np.ndarray
    is_validation: np.ndarray  # whether it is kept from the ranker that the report is about
    queries: np.ndarray  # a number for each source in each fold

    @classmethod
    def joined(cls, parts: "Sequence[Examples]") -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(*(column[rows] for column in self))


class RankerTrainer:
    """Trains a `ranker` in place. To save memory, it overwrites the features of the `examples` with their inputs."""

    def __init__(
        self,
        examples: Examples,
        columns: Sequence[Column],
        relation_count: int,
        generator: np.random.Generator,
        drifts: bool = False,
    ) -> None:
        """If the data `drifts`, as a log does, what will be asked differs from the examples, so it regularizes more."""
        self.examples = examples
        self._generator = generator
        self._dropout = _DROPOUT if drifts else 0.0
        self._query_numbers = np.unique(examples.queries, return_inverse=True)[1] if drifts else None
        self._is_trained = False

        # All weights are views of one array, so that a step of Adam takes few NumPy calls.
        shapes = _weight_shapes(len(columns), relation_count)
        self._parameters = np.zeros(sum(map(math.prod, shapes)), np.float32)
        *weights, by_relation = _views(self._parameters, shapes)
        for matrix in weights[1:-2:2]:
            matrix[:] = generator.standard_normal(matrix.shape) / np.sqrt(len(matrix))
        weights[-1][:] = np.log(examples.truth.mean() + 1e-9) - examples.offsets.mean()

        self._penalties = np.full_like(self._parameters, _DRIFT_PENALTY if drifts else _PENALTY)
        for of_biases in _views(self._penalties, shapes)[2:-1:2]:
            of_biases[:] = 0

        self.ranker = _standardizing(examples, columns, generator)._replace(weights=weights, by_relation=by_relation)
        for start in range(0, len(examples.truth), _CHUNK_SIZE):
            chunk = examples.features[start : start + _CHUNK_SIZE]
            chunk[:] = self.ranker.inputs(chunk)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The ranker's present scores for some of the examples."""
        inputs, relations = self.examples.features, self.examples.relations
        chunks = np.split(rows, range(_CHUNK_SIZE, len(rows), _CHUNK_SIZE))
        return np.concatenate([self.ranker.forward(inputs.take(chunk, 0), relations[chunk]).scores for chunk in chunks])

    def train_on_edges(self, rows: np.ndarray, effort: float, hard_negatives: bool = True) -> None:
        """Train on some of the examples, for the share `effort` of a full round. A third of each batch are edges."""
        is_edge = self.examples.truth[rows] > 0
        weights, offsets = self.examples.weights[rows], self.examples.offsets[rows]
        scores = self.scores(rows)
        if self._query_numbers is not None and self._is_trained:
            offsets = offsets + _query_intercepts(scores + offsets, is_edge, self._query_numbers[rows])
        # How often each non-edge is drawn. The offsets correct for that.
        if hard_negatives:  # in proportion to its odds, up to 1
            frequencies = np.exp(np.minimum(scores + offsets, 0), dtype=float) + 1e-6
        else:  # nearly as a random pair is
            frequencies = np.exp(_RANDOM_PAIR_POWER * offsets, dtype=float)
        frequencies *= 2 * weights[is_edge].sum() / (frequencies @ (weights * ~is_edge))
        offsets = offsets - np.log(frequencies, dtype=np.float32)
        sample_size = 3 * int(np.count_nonzero(is_edge))
        self._descend(rows, weights * np.where(is_edge, 1, frequencies), offsets, sample_size, effort)

    def train_on_ratings(self) -> None:
        self._dropout = _DROPOUT
        rows = np.arange(len(self.examples.truth))
        self._descend(rows, self.examples.weights.astype(float), self.examples.offsets, len(rows), effort=0.5)

    def _descend(
        self, rows: np.ndarray, frequencies: np.ndarray, offsets: np.ndarray, sample_size: int, effort: float
    ) -> None:
        """Run Adam on `rows`, drawn by their `frequencies`. Against the penalties, they count as `sample_size`."""
        examples, parameters = self.examples, self._parameters
        penalties = self._penalties / np.float32(sample_size)
        step_count = int(effort * np.clip(_EPOCHS * sample_size / _BATCH_SIZE, _MIN_STEPS, _MAX_STEPS))
        draws = _systematic_sample(frequencies, step_count * _BATCH_SIZE, self._generator)
        # Each step takes its dropout masks from a window that slides over these.
        is_kept = self._generator.random((2 * _BATCH_SIZE, len(self.ranker.columns))) >= self._dropout
        masks = is_kept / np.float32(1 - self._dropout)

        mean, mean_square = np.zeros_like(parameters), np.zeros_like(parameters)
        for step, drawn in enumerate(draws.reshape(step_count, _BATCH_SIZE), 1):
            batch = rows[drawn]
            inputs = examples.features.take(batch, 0)
            if self._dropout:
                inputs *= masks[step % _BATCH_SIZE :][:_BATCH_SIZE]
            parts = gradients(self.ranker, inputs, examples.relations[batch], offsets[drawn], examples.truth[batch])
            gradient = np.concatenate([part.ravel() for part in parts]) + penalties * parameters
            # Adam with β₁ = 0.9 and β₂ = 0.99, at a rate that falls linearly to 0.
            mean += 0.1 * (gradient - mean)
            mean_square += 0.01 * (gradient**2 - mean_square)
            step_size = _LEARNING_RATE * (1 - step / step_count) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            parameters -= step_size * mean / (np.sqrt(mean_square) + 1e-7)
            # Weights that only the penalty moves would become subnormal, which is slow.
            parameters[np.abs(parameters) < 1e-8] = 0
        self._is_trained = True


def gradients(
    ranker: Ranker, inputs: np.ndarray, relations: np.ndarray, offsets: np.ndarray, truth: np.ndarray
) -> list[np.ndarray]:
    """The gradient of the mean logistic loss for each of the ranker's `weights`, and then for `by_relation`."""
    scores, _, activations = ranker.forward(inputs, relations)
    probabilities = 0.5 + 0.5 * np.tanh((scores + offsets) / 2)  # the sigmoid, without overflow
    score_errors = (probabilities - truth) / len(scores)

    ones = np.ones_like(score_errors)
    errors = score_errors[:, None]  # at the output of the layer in hand
    of_layers: list[np.ndarray] = []
    for (matrix, _), layer_inputs in reversed(list(zip(ranker.layers(), [inputs, *activations], strict=True))):
        of_layers = [layer_inputs.T @ errors, ones @ errors, *of_layers]
        if layer_inputs is not inputs:
            errors = errors.dot(matrix.T)
            errors *= layer_inputs > 0

    of_relations = ranker.by_relation
    if len(of_relations):
        has_relation = sp.csc_array((ones, relations, np.arange(len(ones) + 1)), (len(of_relations), len(ones)))
        of_relations = has_relation @ np.column_stack([score_errors[:, None] * inputs, errors, score_errors])
    return [score_errors @ inputs, *of_layers, of_relations]


def _weight_shapes(column_count: int, relation_count: int) -> list[tuple[int, ...]]:
    """Of a ranker's `weights`, and then of its `by_relation`."""
    shapes: list[tuple[int, ...]] = [(column_count,)]
    for inputs, outputs in itertools.pairwise([column_count, *_HIDDEN_WIDTHS, 1]):
        shapes += [(inputs, outputs), (outputs,)]
    return [*shapes, (relation_count, column_count + _HIDDEN_WIDTHS[0] + 1)]


def _views(flat: np.ndarray, shapes: list[tuple[int, ...]]) -> list[np.ndarray]:
    """Cut an array into consecutive views of these shapes."""
    pieces = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def _systematic_sample(frequencies: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Draw positions by their frequencies, and shuffle them. Even spacing is several times faster than `choice`."""
    points = (np.arange(count) + generator.random()) * (frequencies.sum() / count)
    return generator.permutation(np.searchsorted(frequencies.cumsum(), points).clip(max=len(frequencies) - 1))


def _query_intercepts(scores: np.ndarray, is_edge: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Fit a random intercept for each query by Newton's method, and return that of each example.

    They absorb how active a source happened to be in one period, which the ranker would otherwise try to learn.
    """
    intercepts = np.zeros(queries.max() + 1)
    for _ in range(6):
        probabilities = expit(scores + intercepts[queries])
        slopes = np.bincount(queries, probabilities - is_edge) + intercepts / _QUERY_INTERCEPT_SD**2
        curvatures = np.bincount(queries, probabilities * (1 - probabilities)) + 1 / _QUERY_INTERCEPT_SD**2
        intercepts -= np.clip(slopes / curvatures, -1, 1)
    return intercepts[queries].astype(np.float32)


def _standardizing(examples: Examples, columns: Sequence[Column], generator: np.random.Generator) -> Ranker:
    """A ranker without weights, which standardizes features like those of the examples."""
    sample = examples.take(generator.integers(len(examples.truth), size=_SCALING_SAMPLE_SIZE))
    units = [_unit(values) if column.is_count else 0 for column, values in zip(columns, sample.features.T, strict=True)]
    ranker = linear_ranker(columns, [])._replace(units=np.array(units, np.float32))
    inputs = ranker.inputs(sample.features)
    centre = inputs.mean(axis=0, dtype=float).astype(np.float32)
    deviations = inputs.std(axis=0, dtype=float)
    # A column that is hardly ever set must not become huge where it is, so no input lies further than 8 from 0.
    bounds = np.array([examples.features.min(axis=0), examples.features.max(axis=0)])
    spreads = np.maximum(deviations, np.abs(ranker.inputs(bounds) - centre).max(axis=0) / 8 + 1e-6)
    scale = np.where(deviations > 1e-6, 1 / spreads, 0).astype(np.float32)
    return ranker._replace(centre=centre, scale=scale, usual=_median_non_edge(sample, generator), bounds=bounds)


def _unit(counts: np.ndarray) -> float:
    """A small but typical value of a count: the first decile of those that are positive."""
    return max(np.quantile(counts[counts > 0], 0.1), 1e-12) if counts.any() else 1


def _median_non_edge(examples: Examples, generator: np.random.Generator) -> np.ndarray:
    """The median features of all the non-edges that these examples were sampled from."""
    weights = examples.weights * np.exp(examples.offsets, dtype=float) * (examples.truth < 1) + 1e-12
    rows = generator.choice(len(weights), 1001, p=weights / weights.sum())
    return np.median(examples.features[rows], axis=0)
