"""Finds features that are the label itself. They would make the report perfect, and say nothing of other nodes."""

import dataclasses
import math
from collections.abc import Hashable

import numpy as np
import scipy.sparse as sp
from scipy.special import entr

from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.labels.task import LabelTask
from nx_rnce.methods.features.parts import TOKEN_BLOCKS

_SAMPLE_ROWS = 5000
# Values are compared only if the odds that any column matches the labels by chance are under 1 in this many.
_ODDS_AGAINST_CHANCE = 1000


def without_the_label(graph: CSRGraph, task: LabelTask, name: Hashable) -> CSRGraph:
    """Return the graph without the features that have the labels' `name`, or that equal the labels on the examples."""
    blocks = graph.features or ()
    leaks_by_block = [_flag_leaks(block, task, name) for block in blocks]
    leaked_names = {
        _feature_name(block, column)
        for block, is_leak in zip(blocks, leaks_by_block, strict=True)
        for column in np.flatnonzero(is_leak).tolist()
    }
    if not leaked_names:
        return graph
    listed = some(sorted(leaked_names, key=repr))
    warn(f"The feature {listed} is the label itself, and is left out. Leave it out of features.")
    kept_blocks = []
    for block, is_leak in zip(blocks, leaks_by_block, strict=True):
        kept = np.flatnonzero(~is_leak).tolist()
        if block.name in TOKEN_BLOCKS:
            # One feature gives many columns, of both categories and words. All of them go.
            kept = [column for column in kept if _feature_name(block, column) not in leaked_names]
        if len(kept) == len(is_leak):
            kept_blocks.append(block)
        elif kept:
            columns = [block.columns[column] for column in kept]
            kept_blocks.append(block._replace(columns=columns, values=block.values[:, kept]))
    return dataclasses.replace(graph, features=tuple(kept_blocks) or None)


def _feature_name(block: FeatureBlock, column: int) -> Hashable:
    """Return the name under which the user gave this column."""
    return block.columns[column][0] if block.name in TOKEN_BLOCKS else block.columns[column]  # type: ignore[index]


def _flag_leaks(block: FeatureBlock, task: LabelTask, name: Hashable) -> np.ndarray:
    """Flag the columns that are the label: by their name, as one-hot columns, or as a code for each class."""
    width = block.values.shape[1]
    is_leak = np.array([isinstance(name, str) and _feature_name(block, column) == name for column in range(width)])
    _, block_rows, examples = np.intersect1d(block.rows, task.rows, return_indices=True)
    stride = max(math.ceil(len(examples) / _SAMPLE_ROWS), 1)
    values, truth = block.values[block_rows[::stride]], task.truth[examples[::stride]]
    truth = truth[:, truth.any(axis=0) & ~truth.all(axis=0)]
    if truth.size == 0:
        return is_leak
    shares = truth.mean(axis=0)
    information = len(truth) * (entr(shares) + entr(1 - shares)).max()
    if information < np.log(_ODDS_AGAINST_CHANCE * width):
        return is_leak

    values = sp.csr_array(values if sp.issparse(values) else np.nan_to_num(values), dtype=float)
    _, varies = _means_and_variation(values, np.ones((len(truth), 1), bool))
    varying_columns = np.flatnonzero(varies[0])
    values = values[:, varying_columns]
    class_means, varies_inside = _means_and_variation(values, truth)
    _, varies_outside = _means_and_variation(values, ~truth)
    is_indicator = ~varies_inside & ~varies_outside  # by label and column
    # An honest word can mark one class exactly, so most labels must have such a column.
    if 2 * is_indicator.any(axis=1).sum() > truth.shape[1]:
        is_leak[varying_columns[is_indicator.any(axis=0)]] = True
    if task.kind == "one":
        differs_between_classes = np.diff(np.sort(class_means, axis=0), axis=0).all(axis=0)
        is_leak[varying_columns[~varies_inside.any(axis=0) & differs_between_classes]] = True
    return is_leak


def _means_and_variation(values: sp.csr_array, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each group of rows and each column, return the mean, and whether the values differ."""
    weights = groups / groups.sum(axis=0)
    means = (values.T @ weights).T
    mean_squares = (values.power(2).T @ weights).T
    return means, mean_squares - means**2 > 1e-11 * mean_squares
