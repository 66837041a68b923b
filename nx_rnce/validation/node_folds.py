"""Folds of nodes, for cross-validation."""

import numpy as np


def stratified_folds(strata: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """A random fold for each node. The folds' sizes differ by one at most, also within each stratum."""
    order = generator.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(len(strata), np.int64)
    folds[order] = np.arange(len(strata)) % count
    return folds
