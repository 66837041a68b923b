"""Whether the columns of some features go together, as those of noise do not."""

from typing import Any

import numpy as np
import scipy.sparse as sp

_COMPARED_ROWS, _FEWEST_ROWS = 600, 4
_BEYOND_CHANCE = 3  # standard errors


def coherence(values: Any, generator: np.random.Generator) -> float:
    """Whether nodes that are alike in some columns are alike in others, from 0 for noise to 1.

    Two nodes' dot product has a term for each column. This is the share of its variance that comes from the covariances
    of those terms, less what chance could give.
    """
    sample = _from_zero(values[np.sort(generator.permutation(values.shape[0])[:_COMPARED_ROWS])])
    if (nodes := sample.shape[0]) < _FEWEST_ROWS:
        return 0.0
    squares = sample * sample
    mean_terms = (sample.sum(axis=0) ** 2 - squares.sum(axis=0)) / (nodes * (nodes - 1))
    deviations = (_products(sample, sample) - mean_terms.sum()) ** 2
    of_single_columns = (
        _products(squares, squares) - 2 * _products(sample * mean_terms, sample) + mean_terms @ mean_terms
    )
    others = ~np.eye(nodes, dtype=bool)
    by_node = np.mean(deviations - of_single_columns, axis=1, where=others)
    # That of a mean over pairs, to which each node contributes at both ends.
    standard_error = 2 * by_node.std() / np.sqrt(nodes)
    excess = by_node.mean() - _BEYOND_CHANCE * standard_error
    return max(float(excess / max(deviations.mean(where=others), 1e-9)), 0.0)


def _from_zero(values: Any) -> Any:
    """Counts as 0 or 1, and measurements with two values as 0 or more.

    The values of one category exclude each other even if they were drawn at random. This way that counts against
    coherence, and never for it.
    """
    if sp.issparse(values):
        return (values != 0).astype(float)
    raised = values - values.min(axis=0)
    has_two_values = ((raised == 0) | (raised == raised.max(axis=0))).all(axis=0)
    return np.where(has_two_values, raised, values).astype(float)


def _products(left: Any, right: Any) -> np.ndarray:
    products = left @ right.T
    return products.toarray() if sp.issparse(products) else products
