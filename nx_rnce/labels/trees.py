"""Forests and boosted trees. Their scores come in parts, by the kind of column that they owe them to."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor
from threadpoolctl import ThreadpoolController

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.labels.context import Context

_TREES_AT_ONCE, _ROWS_A_TREE = 24, 5000
# Noisy labels need large leaves. From each share of variance explained on: the least leaf, and the columns tried.
_GROWTH = {0.5: (3, 0.2), 0.15: (6, 0.3), -np.inf: (15, 0.4)}
_PRIOR_WEIGHT, _QUERIES_A_TASK = 0.1, 512
_FEWEST_TO_BOOST, _MOST_TO_BOOST, _REFERENCE = 100, 100_000, 256


def forest(
    examples: np.ndarray,
    truth: np.ndarray,
    queries: np.ndarray,
    groups: np.ndarray,
    context: Context,
    *,
    explained: float,
    count: int,
) -> np.ndarray:
    """The log of each label's share among like examples over its prior, by `count` extremely randomized trees.

    The result is by group of columns, query and label. A group gets the changes at the splits on its columns.
    `explained` is the share of the labels' variance that a simpler model explains.
    scikit-learn's own forest would hold all trees at once, and sum them in an order that depends on the threads.
    """
    generator = context.stream.child("forest", len(examples)).generator()
    seeds = generator.integers(2**31, size=count).tolist()
    size, are_classes = max(_ROWS_A_TREE, len(examples) // 4), (truth.sum(axis=1) == 1).all()
    by_column, classes = np.asfortranarray(examples), truth.argmax(axis=1)
    model, target = (ExtraTreeClassifier, classes) if are_classes else (ExtraTreeRegressor, truth.astype(float))
    leaf, tried = next(own for least, own in _GROWTH.items() if explained >= least)
    # With several labels a node, each column tried costs as many times more as there are labels.
    options = {"min_samples_leaf": min(leaf, len(examples) // 20 + 1), "max_features": tried if are_classes else "sqrt"}
    labels, prior = np.unique(classes) if are_classes else np.arange(truth.shape[1]), truth.mean(axis=0)
    parts, trees = np.zeros((groups.max() + 1, len(queries), len(prior)), np.float32), {}

    def grow(seed: int) -> None:
        drawn = (np.random.default_rng(seed).permutation(len(examples)) < size).astype(float)
        tree = model(**options, random_state=seed).fit(by_column, target, drawn, check_input=False).tree_
        shares = np.zeros((tree.node_count, len(prior)))
        shares[:, labels] = tree.value.reshape(tree.node_count, -1)
        shares[0] = prior
        links = np.array([tree.children_left, tree.children_right, groups[np.maximum(tree.feature, 0)]], np.int64)
        trees[seed] = tree, _changes_on_the_way(links, shares, len(parts))

    def vote(start: int, stop: int) -> None:
        for tree, changes in map(trees.__getitem__, batch):
            _add_leaves(changes, tree.apply(queries[start:stop]), parts, start)

    for first in range(0, len(seeds), _TREES_AT_ONCE):
        context.pool.for_each(grow, batch := seeds[first : first + _TREES_AT_ONCE])
        context.pool.for_slices(vote, len(queries), max(_QUERIES_A_TASK, len(queries) // 256))
        trees.clear()
    # Mixed with a little of the prior, the ratio is 1 + gain. Each part keeps its share of the logarithm.
    parts /= (len(seeds) * (1 + _PRIOR_WEIGHT) * np.maximum(prior, 1e-9)).astype(np.float32)
    gains = parts.sum(axis=0)
    parts *= np.divide(np.log1p(gains), gains, out=np.ones_like(gains), where=gains != 0)
    return parts


@compiled
def _changes_on_the_way(links: np.ndarray, shares: np.ndarray, groups: int) -> np.ndarray:
    """By tree node, group and label. `links` has each node's two children, which follow it, and its split's group."""
    nodes, labels = shares.shape
    changes = np.zeros((nodes, groups, labels), np.float32)
    for node in range(nodes):
        for side in range(2 if links[0, node] >= 0 else 0):
            child = links[side, node]
            for group in range(groups):
                for label in range(labels):
                    changes[child, group, label] = changes[node, group, label]
            for label in range(labels):
                changes[child, links[2, node], label] += shares[child, label] - shares[node, label]
    return changes


@compiled
def _add_leaves(changes: np.ndarray, leaves: np.ndarray, parts: np.ndarray, start: int) -> None:
    for at in range(len(leaves)):
        for group in range(changes.shape[1]):
            for label in range(changes.shape[2]):
                parts[group, start + at, label] += changes[leaves[at], group, label]


def boosted_trees(
    examples: np.ndarray, truth: np.ndarray, queries: np.ndarray, groups: np.ndarray, context: Context
) -> np.ndarray:
    """For two classes, scores that differ by the log-odds less their mean. They are laid out as the forest's.

    The groups' columns are set to their medians in turn, and each group gets the change.
    """
    drawn = context.stream.child("boosting").generator().permutation(len(examples))[:_MOST_TO_BOOST]
    second, odds = truth[drawn, 1], np.zeros((groups.max() + 2, len(queries)), np.float32)
    if len(drawn) >= _FEWEST_TO_BOOST and second.any() and not second.all():
        model = HistGradientBoostingClassifier(
            max_iter=45,
            learning_rate=0.12,
            max_leaf_nodes=12,
            max_bins=63,
            max_features=0.3,
            l2_regularization=5,
            early_stopping=False,
            random_state=0,
        )
        medians, sample = np.median(examples, axis=0), examples[drawn[:_REFERENCE]]
        # Its threads would wait for each other longer than they work.
        with ThreadpoolController().select(user_api="openmp").limit(limits=1):
            model.fit(examples[drawn], second)
            for group in range(len(odds) - 1):
                for some in row_slices(*queries.shape):
                    odds[group, some] = model.decision_function(np.where(groups < group, medians, queries[some]))
                reference = np.where(groups < group, medians, sample) if group else examples[drawn]
                odds[group] -= model.decision_function(reference).mean()
    return (odds[:-1] - odds[1:])[:, :, None] * np.array([-0.5, 0.5], np.float32)
