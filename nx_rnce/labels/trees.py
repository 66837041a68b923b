"""A forest and boosted trees, whose scores are split among the groups of columns that caused them."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor
from threadpoolctl import ThreadpoolController

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream

_TREES_PER_BATCH = 24
_MIN_EXAMPLES_PER_TREE = 5000
_MIN_QUERIES_PER_TASK = 512
# The forest's estimates are mixed with this much of the prior, so that their logarithm is finite.
_FOREST_PRIOR_WEIGHT = 0.1

_MIN_BOOSTING_EXAMPLES = 100
_MAX_BOOSTING_EXAMPLES = 100_000
_CENTRING_EXAMPLES = 256


class TreeData(NamedTuple):
    """The columns of the examples and of the nodes to predict. Column `j` belongs to the group `groups[j]`."""

    examples: np.ndarray
    truth: np.ndarray
    queries: np.ndarray
    groups: np.ndarray


def forest_scores(data: TreeData, tree_count: int, explained: float, stream: Stream, pool: ThreadPool) -> np.ndarray:
    """Score by log(probability / prior), from extremely randomized trees. The result is by group, query and label.

    `explained` is the R² of a simpler model, which tells how noisy the labels are.
    """
    seeds = stream.child("forest", len(data.examples)).generator().integers(2**31, size=tree_count).tolist()
    prior = data.truth.mean(axis=0)
    scores = np.zeros((data.groups.max() + 1, len(data.queries), len(prior)), np.float32)
    data = data._replace(examples=np.asfortranarray(data.examples))  # trees read a column at a time
    # scikit-learn's forest would hold all trees at once, and sum them in an order that depends on the threads.
    for first in range(0, tree_count, _TREES_PER_BATCH):
        _add_trees(data, seeds[first : first + _TREES_PER_BATCH], explained, scores, pool)
    # Scaled like this, the groups add up to probability / prior - 1. Each keeps its share of the logarithm.
    scores /= (tree_count * (1 + _FOREST_PRIOR_WEIGHT) * np.maximum(prior, 1e-9)).astype(np.float32)
    totals = scores.sum(axis=0)
    scores *= np.divide(np.log1p(totals), totals, out=np.ones_like(totals), where=totals != 0)
    return scores


def _add_trees(data: TreeData, seeds: list[int], explained: float, scores: np.ndarray, pool: ThreadPool) -> None:
    """Grow a tree for each seed, and add to `scores` how each group's splits change the queries' probabilities."""
    trees = {}

    def grow(seed: int) -> None:
        tree, shares = _grow_tree(data, seed, explained)
        children = np.array([tree.children_left, tree.children_right], np.int64)
        split_groups = data.groups[np.maximum(tree.feature, 0)]
        trees[seed] = tree, _changes_by_group(children, split_groups, shares, len(scores))

    def predict(start: int, stop: int) -> None:
        for seed in seeds:
            tree, changes = trees[seed]
            _add_leaves(changes, tree.apply(data.queries[start:stop]), scores, start)

    pool.for_each(grow, seeds)
    pool.for_slices(predict, len(data.queries), max(_MIN_QUERIES_PER_TASK, len(data.queries) // 256))


def _grow_tree(data: TreeData, seed: int, explained: float) -> tuple[Any, np.ndarray]:
    """Grow one tree on a sample of the examples. Also returns each label's share in each node of the tree."""
    count, label_count = data.truth.shape
    leaf_size, column_share = _leaf_size_and_column_share(explained)
    options = {"min_samples_leaf": min(leaf_size, count // 20 + 1), "random_state": seed}
    if (data.truth.sum(axis=1) == 1).all():
        model = ExtraTreeClassifier(max_features=column_share, **options)
        targets = data.truth.argmax(axis=1)
    else:
        # With several labels a node, trying a column costs time for each label, so fewer columns are tried.
        model = ExtraTreeRegressor(max_features="sqrt", **options)
        targets = data.truth.astype(float)
    is_drawn = np.random.default_rng(seed).permutation(count) < max(_MIN_EXAMPLES_PER_TREE, count // 4)
    tree = model.fit(data.examples, targets, is_drawn.astype(float), check_input=False).tree_
    shares = np.zeros((tree.node_count, label_count))
    # A classifier has values only for the classes that it has seen.
    shares[:, getattr(model, "classes_", slice(None))] = tree.value.reshape(tree.node_count, -1)
    shares[0] = data.truth.mean(axis=0)
    return tree, shares


def _leaf_size_and_column_share(explained: float) -> tuple[int, float]:
    """Choose the smallest leaf, and the share of the columns to try at a split. Noisy labels need large leaves."""
    if explained >= 0.5:
        return 3, 0.2
    if explained >= 0.15:
        return 6, 0.3
    return 15, 0.4


@compiled
def _changes_by_group(
    children: np.ndarray, split_groups: np.ndarray, shares: np.ndarray, group_count: int
) -> np.ndarray:
    """Sum the changes of `shares` on the path from the root, by the group of the split (Saabas's attribution).

    The result is by tree node, group and label. Children are numbered after their parents, and a leaf's are -1.
    """
    node_count, label_count = shares.shape
    changes = np.zeros((node_count, group_count, label_count), np.float32)
    for node in range(node_count):
        if children[0, node] < 0:
            continue
        for side in range(2):
            child = children[side, node]
            for group in range(group_count):
                for label in range(label_count):
                    changes[child, group, label] = changes[node, group, label]
            for label in range(label_count):
                changes[child, split_groups[node], label] += shares[child, label] - shares[node, label]
    return changes


@compiled
def _add_leaves(changes: np.ndarray, leaves: np.ndarray, scores: np.ndarray, start: int) -> None:
    """Add the changes of each query's leaf to its scores. The first of these queries has the number `start`."""
    for query in range(len(leaves)):
        for group in range(changes.shape[1]):
            for label in range(changes.shape[2]):
                scores[group, start + query, label] += changes[leaves[query], group, label]


def boosted_scores(data: TreeData, stream: Stream) -> np.ndarray:
    """Score two classes by gradient boosting, so that their difference is the centred log-odds.

    The result is by group, query and label. The groups are set to their medians one after another, and each is
    credited with the change that this makes.
    """
    examples, truth, queries, groups = data
    group_count = groups.max() + 1
    drawn = stream.child("boosting").generator().permutation(len(examples))[:_MAX_BOOSTING_EXAMPLES]
    is_second_class = truth[drawn, 1]
    if len(drawn) < _MIN_BOOSTING_EXAMPLES or is_second_class.all() or not is_second_class.any():
        return np.zeros((group_count, len(queries), 2), np.float32)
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
    medians = np.median(examples, axis=0)
    # Row k has the centred log-odds with the first k groups at their medians. With all of them there, it is 0.
    log_odds = np.zeros((group_count + 1, len(queries)), np.float32)
    # OpenMP's threads would wait for each other longer than they work.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        model.fit(examples[drawn], is_second_class)
        for group in range(group_count):
            is_masked = groups < group
            for rows in row_slices(*queries.shape):
                log_odds[group, rows] = model.decision_function(np.where(is_masked, medians, queries[rows]))
            # Only the first mean changes the total. The others move credit between groups, so a sample will do.
            centring = examples[drawn] if group == 0 else examples[drawn[:_CENTRING_EXAMPLES]]
            log_odds[group] -= model.decision_function(np.where(is_masked, medians, centring)).mean()
    credits = log_odds[:-1] - log_odds[1:]
    return credits[:, :, None] * np.array([-0.5, 0.5], np.float32)
