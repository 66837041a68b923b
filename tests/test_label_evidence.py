"""The mathematics of NodeClassifier, each piece against something independent."""

import dataclasses

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics
from sklearn.linear_model import Ridge

import nx_rnce
from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.labels import trees
from nx_rnce.labels.blend import fit_blend
from nx_rnce.labels.known import KnownLabels
from nx_rnce.labels.members import fit_member_models
from nx_rnce.labels.models import fit_label_models
from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.place import clustering
from nx_rnce.labels.ridge import fit_label_ridge, wide_ridge_estimates
from nx_rnce.labels.task import task_of
from nx_rnce.validation import label_metrics
from nx_rnce.validation.node_folds import stratified_folds

POOL = ThreadPool(1)
seeds = st.integers(0, 999)


def inputs_of(G, **options):
    graph = nx_rnce.to_csr(G, **options)
    vectors = unit_rows(np.random.default_rng(0).standard_normal((len(graph), 8), np.float32))
    return NodeInputs(graph, vectors, POOL, Stream.from_seed(0))


def task_for(classes, nodes, kind="one"):
    truth = classes[:, None] == np.arange(classes.max() + 1)
    known = KnownLabels(kind, np.arange(len(classes)), truth, list(range(truth.shape[1])))
    return task_of(known, np.zeros(nodes, int), np.random.default_rng(0))


def test_a_folds_labels_never_reach_its_held_out_scores():
    generator = np.random.default_rng(0)
    edges = pd.DataFrame(generator.integers(200, size=(1500, 2)), columns=["source", "target"])
    inputs = inputs_of(edges.assign(relation=edges.index % 2), directed=True, features=generator.random((200, 3)))
    task = task_for(generator.integers(2, size=150), 200)
    in_fold = task.folds == 0
    shuffled = task.truth.copy()
    shuffled[in_fold] = generator.permutation(shuffled[in_fold])
    before = list(fit_label_models(inputs, task))
    after = list(fit_label_models(inputs, dataclasses.replace(task, truth=shuffled)))
    assert len(before) == 7
    for first, second in zip(before, after, strict=True):
        np.testing.assert_array_equal(first.held_out[in_fold], second.held_out[in_fold])
        assert not np.allclose(first.held_out[~in_fold], second.held_out[~in_fold])
        np.testing.assert_allclose(sum(first.by_evidence.values())[task.rows], first.held_out, atol=1e-5)


def test_a_members_evidence_is_that_of_any_node_without_it():
    inputs = inputs_of(nx.les_miserables_graph())
    task = task_for(np.zeros(5, int), 77, "members")
    without = dataclasses.replace(task, truth=task.truth & (task.rows != 4)[:, None])
    for first, second in zip(fit_member_models(inputs, task), fit_member_models(inputs, without), strict=True):
        # Each is standardized among other nodes, so compare ranks.
        in_fold = task.folds == task.folds[4]
        (scores,) = second.by_evidence.values()
        assert (first.held_out[in_fold] < first.held_out[4]).sum() == (scores[in_fold] < scores[4]).sum()


def test_trees_credit_the_columns_that_tell_and_their_parts_add_up_to_the_chances():
    examples, groups = np.random.default_rng(0).random((400, 6), np.float32), np.array([0, 0, 1, 1, 2, 2])
    second = examples[:, 2] > 0.7
    data = trees.TreeData(examples, np.column_stack([~second, second]), examples, groups)
    by_forest = trees.forest_scores(data, 24, 1, Stream.from_seed(0), POOL)
    boosted = trees.boosted_scores(data, Stream.from_seed(0))
    for parts in by_forest, boosted:
        assert parts[1].std() > 3 * parts[[0, 2]].std()
        assert np.mean(parts.sum(axis=0).argmax(axis=1) == second) > 0.9
    np.testing.assert_allclose(np.exp(by_forest.sum(axis=0)) @ [1 - second.mean(), second.mean()], 1, atol=1e-4)


@given(seeds)
def test_ridge_estimates_are_held_out_for_examples_and_from_all_labels_for_other_nodes(seed):
    generator = np.random.default_rng(seed)
    X = generator.standard_normal((70, 6), np.float32) / 2 + 1
    basis = generator.standard_normal((6, 4), np.float32)
    task = task_for(np.arange(60) % 3, 70)
    fold = task.query_rows((1,))

    def predicted(inputs, hidden, penalty):
        visible = task.visible(hidden)
        return Ridge(penalty).fit(inputs[:60][visible], task.truth[visible]).predict(inputs)

    for inputs, given_basis in (X, None), (X @ basis, basis):
        regression, estimates = fit_label_ridge(X.__getitem__, task, POOL, given_basis)
        np.testing.assert_allclose(estimates[fold], predicted(inputs, (1,), regression.penalty)[fold], atol=1e-4)
        np.testing.assert_allclose(estimates[60:], predicted(inputs, (), regression.penalty)[60:], atol=1e-4)
    wide = wide_ridge_estimates([sp.csr_array(X[:, :2]), X[:, 2:]], task, (1,))
    np.testing.assert_allclose(wide, predicted(X, (1,), 1.0)[fold], atol=2e-2)


def test_spreading_is_zhous():
    A = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
    start, scale = np.eye(34, 2, dtype=np.float32), A.sum(axis=1) ** -0.5
    expected = np.linalg.solve(np.eye(34) - 0.85 * scale[:, None] * A * scale, start)
    np.testing.assert_allclose(inputs_of(sp.csr_array(A)).spread(start, 100), expected, atol=1e-4)


def test_clustering_is_exact_for_few_neighbours_and_near_for_hubs():
    G = nx.powerlaw_cluster_graph(300, 6, 0.7, seed=0)
    errors = np.abs(clustering(inputs_of(G)) - list(nx.clustering(G).values()))
    degrees = np.array([degree for _, degree in G.degree])
    assert errors[degrees <= 23].max() < 1e-6 and 0 < errors[degrees > 23].max() < 0.08


def test_the_blend_recovers_the_weights_that_made_the_labels():
    generator = np.random.default_rng(0)
    scores, weights = generator.normal(size=(3, 6000, 3)), [1.0, 0.4, -0.5]
    chances = softmax(np.tensordot(weights, scores, 1) + np.array([1, 0, -1]), axis=1)
    task = task_for(generator.multinomial(1, chances).argmax(axis=1), 6000)
    blend = fit_blend(scores, np.full(3, 0.3), task)
    np.testing.assert_allclose(blend.weights, [0.95, 0.38, 0], atol=0.06)
    np.testing.assert_allclose(blend.intercepts - blend.intercepts[1], [0.95, 0, -0.95], atol=0.1)


@given(seeds, st.sampled_from([1.0, 7.5]))
def test_metrics_are_scikit_learns_also_with_ties(seed, weight):
    generator = np.random.default_rng(seed)
    truth, scores = generator.random((60, 3)) < 0.3, generator.integers(8, size=(60, 3)) / 8
    columns = zip(truth.T, scores.T, strict=True)
    precisions = [metrics.average_precision_score(y, s, sample_weight=np.where(y, 1, weight)) for y, s in columns]
    expected = metrics.roc_auc_score(truth, scores), np.mean(precisions)
    assert label_metrics.auc_and_precision(truth, scores, weight) == pytest.approx(expected)
    guesses = scores >= label_metrics.best_threshold(truth, scores)
    found = label_metrics.f1_scores(truth, guesses)
    assert found == pytest.approx([metrics.f1_score(truth, guesses, average=kind) for kind in ("micro", "macro")])
    others = (label_metrics.f1_scores(truth, scores >= level / 8)[0] for level in range(9))
    assert found[0] == pytest.approx(max(others))


@given(st.lists(st.integers(0, 4), min_size=5))
def test_folds_are_even_within_each_stratum(strata):
    strata = np.array(strata)
    folds = stratified_folds(strata, 5, np.random.default_rng(0))
    for group in [folds, *(folds[strata == stratum] for stratum in set(strata))]:
        assert np.ptp(np.bincount(group, minlength=5)) <= 1
