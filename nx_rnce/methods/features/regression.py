"""Vectors for nodes that training never saw, predicted from their features by ridge regression."""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.ridge import FoldRidge
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import type_codes
from nx_rnce.methods.features.encoding import EncodedFeatures

_FOLDS = 5
_MAX_EXAMPLES = 20_000
# In units of the mean eigenvalue of the inputs' Gram matrix.
_PENALTIES = 0.01, 0.1, 0.3, 1.0, 3.0, 10.0


class GuessedVectors(NamedTuple):
    """The vectors that the features predict for some of the graph's `rows`."""

    rows: np.ndarray
    vectors: np.ndarray
    explained: np.ndarray  # for each row, the held-out R² of the regression for its type of node


def guess_vectors(
    graph: CSRGraph,
    features: EncodedFeatures,
    vectors: np.ndarray,
    known: np.ndarray,
    wanted: np.ndarray,
    pool: ThreadPool,
    generator: np.random.Generator,
) -> GuessedVectors:
    """Predict the vectors of the `wanted` nodes that have features, from the `known` nodes of their type.

    A type with too few known nodes gets no guesses.
    """
    inputs = features.table.values
    types = type_codes(graph)
    guesses = [GuessedVectors(np.empty(0, np.intp), vectors[:0], np.empty(0))]
    for node_type in np.unique(types[wanted]):
        is_usable = features.present & (types == node_type)
        rows = np.flatnonzero(wanted & is_usable)
        examples = draw_examples(known & is_usable, generator)
        if len(examples) < _FOLDS or len(rows) == 0:
            continue
        predicted, explained = ridge_predictions(inputs[examples], vectors[examples], inputs[rows], pool)
        # Regression shrinks its predictions, so they are scaled to the usual length.
        predicted = row_norms(vectors[examples]).mean() * unit_rows(predicted)
        guesses.append(GuessedVectors(rows, predicted, np.full(len(rows), explained)))
    return GuessedVectors(*map(np.concatenate, zip(*guesses, strict=True)))


def draw_examples(is_eligible: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Rows for `ridge_predictions` to learn from."""
    return generator.permutation(np.flatnonzero(is_eligible))[:_MAX_EXAMPLES]


def ridge_predictions(
    inputs: np.ndarray, targets: np.ndarray, queries: np.ndarray, pool: ThreadPool
) -> tuple[np.ndarray, float]:
    """Predict the `queries` from examples that are in random order. Also returns the held-out R², or 0 if negative."""
    centre = inputs.mean(axis=0)
    mean_eigenvalue = len(inputs) * inputs.var(axis=0).mean(dtype=np.float64) + 1e-12
    penalties = [penalty * mean_eigenvalue for penalty in _PENALTIES]
    regression = FoldRidge(inputs - centre, targets, np.arange(len(inputs)) % _FOLDS, penalties, pool)
    explained = 1 - regression.squared_error / (targets.var(axis=0).mean() or 1)
    return regression.fit().predict(queries - centre), max(float(explained), 0.0)
