"""Coherence: how strongly the columns of the features are correlated. It tells real features from noise."""

from typing import Any

import numpy as np
import scipy.sparse as sp

# All pairs of the sampled rows are compared.
_SAMPLE_ROWS = 600
_MIN_ROWS = 4
# Without this margin, noise on a hundred nodes looks coherent about once in ten times.
_STANDARD_ERRORS = 3


def coherence(values: Any, generator: np.random.Generator) -> float:
    """Measure whether nodes that are alike in some columns are alike in others, from 0 for noise to 1.

    The dot product of two nodes is a sum with a term for each column. Its variance over the pairs of nodes is the sum
    of the terms' variances and covariances. The result is the covariances' share, less three standard errors.
    """
    sampled_rows = np.sort(generator.permutation(values.shape[0])[:_SAMPLE_ROWS])
    sample = _with_flags_from_zero(values[sampled_rows])
    count = sample.shape[0]
    if count < _MIN_ROWS:
        return 0.0
    squares = sample * sample
    mean_terms = (sample.sum(axis=0) ** 2 - squares.sum(axis=0)) / (count * (count - 1))
    # For each pair: the squared deviation of the dot product, and the sum of those of its terms.
    of_product = (_dot_products(sample, sample) - mean_terms.sum()) ** 2
    of_terms = (
        _dot_products(squares, squares) - 2 * _dot_products(sample * mean_terms, sample) + mean_terms @ mean_terms
    )
    are_distinct = ~np.eye(count, dtype=bool)
    covariance_by_node = np.mean(of_product - of_terms, axis=1, where=are_distinct)
    # The factor is 2 because each node is at both ends of pairs.
    standard_error = 2 * covariance_by_node.std() / np.sqrt(count)
    covariance = covariance_by_node.mean() - _STANDARD_ERRORS * standard_error
    variance = max(of_product.mean(where=are_distinct), 1e-9)
    return max(float(covariance / variance), 0.0)


def _with_flags_from_zero(values: Any) -> Any:
    """Turn counts into 0 or 1, and shift the dense columns that have two values to start at 0.

    The one-hot columns of a category exclude each other even if it was drawn at random. Centred, they would look
    coherent. From 0, the exclusion can only lower the coherence.
    """
    if sp.issparse(values):
        return (values != 0).astype(float)
    shifted = values - values.min(axis=0)
    has_two_values = ((shifted == 0) | (shifted == shifted.max(axis=0))).all(axis=0)
    return np.where(has_two_values, shifted, values).astype(float)


def _dot_products(left: Any, right: Any) -> np.ndarray:
    products = left @ right.T
    return products.toarray() if sp.issparse(products) else products
