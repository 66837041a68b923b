"""Features that are the label itself. They would make the report perfect, and say nothing of an unlabelled node."""

import dataclasses
from collections.abc import Hashable

import numpy as np
import scipy.sparse as sp
from scipy.special import entr

from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.labels.task import Task

_SAMPLE = 5000
# A column must match the labels this many times more surely than some column would by chance.
_ODDS = 1000
_TOKENS = "categories", "words"


def without_the_label(graph: CSRGraph, task: Task, name: Hashable) -> CSRGraph:
    """The graph without the features that have the labels' `name`, or spell them out on the labelled nodes."""
    blocks = graph.features or ()
    copies = [_copies(block, task, name) for block in blocks]
    named = {
        _feature(block, at) for block, own in zip(blocks, copies, strict=True) for at in np.flatnonzero(own).tolist()
    }
    if not named:
        return graph
    warn(f"The feature {some(sorted(named, key=repr))} is the label itself, and is left out. Leave it out of features.")
    kept = []
    for block, own in zip(blocks, copies, strict=True):
        # One column of text gives both categories and words.
        columns = [
            at for at in np.flatnonzero(~own).tolist() if block.name not in _TOKENS or _feature(block, at) not in named
        ]
        if len(columns) == len(own):
            kept.append(block)
        elif columns:
            kept.append(block._replace(columns=[block.columns[at] for at in columns], values=block.values[:, columns]))
    return dataclasses.replace(graph, features=tuple(kept) or None)


def _feature(block: FeatureBlock, column: int) -> Hashable:
    """The name under which the user gave this column."""
    return block.columns[column][0] if block.name in _TOKENS else block.columns[column]  # type: ignore[index]


def _copies(block: FeatureBlock, task: Task, name: Hashable) -> np.ndarray:
    """Flag the columns that are the label: by name, as a number for each class, or as a column for each."""
    count = block.values.shape[1]
    flags = np.array([isinstance(name, str) and _feature(block, at) == name for at in range(count)])
    _, places, examples = np.intersect1d(block.rows, task.rows, return_indices=True)
    stride = -(-len(places) // _SAMPLE) or 1
    values, truth = block.values[places[::stride]], task.truth[examples[::stride]]
    truth = truth[:, truth.any(axis=0) & ~truth.all(axis=0)]
    if not truth.size:
        return flags
    shares = truth.mean(axis=0)
    if len(truth) * (entr(shares) + entr(1 - shares)).max() < np.log(_ODDS * count):
        return flags
    values = sp.csr_array(values if sp.issparse(values) else np.nan_to_num(values), dtype=float)
    values = values[:, varied := np.flatnonzero(_spread(values, np.ones((len(truth), 1), bool))[1][0])]
    means, varies_within = _spread(values, truth)
    marks_a_label = ~varies_within & ~_spread(values, ~truth)[1]
    # One word may belong to one class alone, so it takes a column for most of them.
    if 2 * marks_a_label.any(axis=1).sum() > truth.shape[1]:
        flags[varied[marks_a_label.any(axis=0)]] = True
    if task.kind == "one":
        flags[varied[~varies_within.any(axis=0) & np.diff(np.sort(means, axis=0), axis=0).all(axis=0)]] = True
    return flags


def _spread(values: sp.csr_array, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each group of rows and each column: the mean, and whether the values differ."""
    weights = groups / groups.sum(axis=0)
    means, squares = (values.T @ weights).T, (values.power(2).T @ weights).T
    return means, squares - means**2 > 1e-11 * squares
