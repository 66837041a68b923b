"""Vectors for nodes that training never saw, from their features."""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import type_codes
from nx_rnce.methods.features.encoding import encode

_FEWEST_EXAMPLES, _MOST_EXAMPLES = 5, 20_000
# In units of the mean eigenvalue of the inputs' Gram matrix.
_RIDGES = 0.01, 0.1, 0.3, 1.0, 3.0, 10.0


class Guesses(NamedTuple):
    rows: np.ndarray
    vectors: np.ndarray
    explained: np.ndarray  # for each, the share of variance that such guesses explain among nodes like it


def guess_vectors(
    graph: CSRGraph,
    vectors: np.ndarray,
    known: np.ndarray,
    wanted: np.ndarray,
    pool: ThreadPool,
    generator: np.random.Generator,
) -> Guesses:
    """For the `wanted` nodes that have features, by ridge regression on the `known` ones of their type.

    A type with too few of those gets no guesses.
    """
    features, types = encode(graph, 0, pool, generator), type_codes(graph)
    found = [Guesses(np.empty(0, np.intp), vectors[:0], np.empty(0))]
    for own in np.unique(types[wanted]):
        examples, rows = (np.flatnonzero(flags & features.present & (types == own)) for flags in (known, wanted))
        if len(examples) >= _FEWEST_EXAMPLES and len(rows):
            examples = generator.permutation(examples)[:_MOST_EXAMPLES]
            guessed, explained = ridge(features.table.values[examples], vectors[examples], features.table.values[rows])
            # A guess is shorter than a vector.
            guessed = row_norms(vectors[examples]).mean() * unit_rows(guessed)
            found.append(Guesses(rows, guessed, np.full(len(rows), explained)))
    return Guesses(*map(np.concatenate, zip(*found, strict=True)))


def ridge(inputs: np.ndarray, targets: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, float]:
    """Predictions for `queries` with the penalty that does best by leave-one-out, and that fit's R², at least 0."""
    from sklearn.linear_model import RidgeCV  # slow to import, and only new nodes need it

    inputs, targets = inputs.astype(float), targets.astype(float)
    unit = len(inputs) * inputs.var(axis=0).mean() + 1e-12
    model = RidgeCV(unit * np.array(_RIDGES)).fit(inputs, targets)
    explained = 1 + model.best_score_ / (targets.var(axis=0).mean() or 1)
    return model.predict(queries).reshape(len(queries), -1), max(float(explained), 0.0)
