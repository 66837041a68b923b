"""Fitted decision trees as plain arrays, whose predictions are split among the groups of columns that caused them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool

_LEAF = -1
_QUERIES_PER_TASK = 1024


class Trees(NamedTuple):
    """The nodes of all trees, one tree after another. Each tree numbers its own from 0, parents before children."""

    sizes: np.ndarray
    children: np.ndarray  # by node: the left one, for values up to the threshold, and the right one
    columns: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray  # by node and label: the mean of its examples

    @classmethod
    def of_tree(cls, children: Any, columns: np.ndarray, thresholds: np.ndarray, values: np.ndarray) -> "Trees":
        children = np.ascontiguousarray(np.transpose(children), np.int32)
        return cls(
            np.array([len(children)]),
            children,
            columns.astype(np.int32),
            thresholds.astype(float),
            values.astype(np.float32),
        )

    @classmethod
    def of_boosting(cls, model: Any) -> "Trees":
        """From scikit-learn's histogram gradient boosting, which has no public form of its trees."""
        trees = []
        for (predictor,) in model._predictors:
            nodes = predictor.nodes
            children = np.where(nodes["is_leaf"], _LEAF, np.array([nodes["left"], nodes["right"]], np.int64))
            values = nodes["value"].copy()
            for node in np.flatnonzero(children[0] != _LEAF)[::-1]:
                values[node] = np.average(values[children[:, node]], weights=nodes["count"][children[:, node]])
            trees.append(cls.of_tree(children, nodes["feature_idx"], nodes["num_threshold"], values[:, None]))
        return cls.joined(trees)

    @classmethod
    def joined(cls, parts: "Sequence[Trees]") -> "Trees":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def changes(self, queries: np.ndarray, groups: np.ndarray, pool: ThreadPool) -> np.ndarray:
        """By group, query and label: the changes of value from the roots to the leaves, summed over the trees.

        A change is credited to the group of the column that was split (Saabas's attribution).
        """
        changes = np.zeros((groups.max() + 1, len(queries), self.values.shape[1]), np.float32)

        def task(start: int, stop: int) -> None:
            _add_changes(*self, groups, queries, start, stop, changes)

        pool.for_slices(task, len(queries), _QUERIES_PER_TASK)
        return changes


@compiled
def _add_changes(
    sizes: np.ndarray,
    children: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    groups: np.ndarray,
    queries: np.ndarray,
    start: int,
    stop: int,
    changes: np.ndarray,
) -> None:
    root = 0
    for size in sizes:
        for query in range(start, stop):
            node = root
            while children[node, 0] != _LEAF:
                column = columns[node]
                child = root + children[node, int(queries[query, column] > thresholds[node])]
                for label in range(values.shape[1]):
                    changes[groups[column], query, label] += values[child, label] - values[node, label]
                node = child
        root += size
