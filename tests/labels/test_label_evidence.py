"""The mathematics of NodeClassifier and NodeRegressor, each piece against something independent."""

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
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import ExtraTreeRegressor

import nx_rnce
from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.io.node_data.labels import KnownLabels
from nx_rnce.labels.activity import activity_scales, activity_tables
from nx_rnce.labels.blend import fit_blend
from nx_rnce.labels.models import own_units, ridge
from nx_rnce.labels.models.catalogue import models_for
from nx_rnce.labels.models.kernels import ProductKernel
from nx_rnce.labels.models.linear import FeatureRidge, LinearRidge, Logistic
from nx_rnce.labels.models.tree_arrays import Trees
from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.numbers import scales_to_try
from nx_rnce.labels.place import clustering
from nx_rnce.labels.task import task_of
from nx_rnce.validation import label_metrics
from nx_rnce.validation.node_folds import stratified_folds

POOL = ThreadPool(1)
seeds = st.integers(0, 999)


def inputs_of(G, **options):
    graph = nx_rnce.to_csr(G, **options)
    vectors = unit_rows(np.random.default_rng(0).standard_normal((len(graph), 8), np.float32))
    return NodeInputs(graph, vectors, POOL, Stream.from_seed(0), {})


def task_for(classes, nodes, kind="one"):
    truth = classes[:, None] == np.arange(classes.max() + 1)
    known = KnownLabels(kind, np.arange(len(classes)), truth, list(range(truth.shape[1])))
    return task_of(known, np.ones(nodes, bool), np.random.default_rng(0))


def number_task(values, nodes):
    known = KnownLabels("number", np.arange(len(values)), values[:, None].astype(np.float32), [])
    task = task_of(known, np.ones(nodes, bool), np.random.default_rng(0))
    scale = scales_to_try(known.truth[:, 0])[0]
    return dataclasses.replace(task, truth=scale.targets(known.truth), scale=scale)


def fitted_models(inputs, task):
    models = []
    for model in models_for(inputs, task):
        model.fit()
        models.append(model)
    return models


@pytest.mark.slow
@pytest.mark.parametrize("is_numeric", [False, True])
def test_a_folds_labels_never_reach_its_held_out_scores(is_numeric, monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", [1.0])  # all folds together choose the penalty
    monkeypatch.setattr(own_units, "_PENALTIES", [1.0])
    generator = np.random.default_rng(0)
    edges = pd.DataFrame(generator.integers(200, size=(1500, 2)), columns=["source", "target"])
    edges = edges.assign(relation=edges.index % 2, time=edges.index, rating=generator.choice([-1, 1, 1, 1], 1500))
    options = {"directed": True, "features": generator.random((200, 3))}
    task = (
        number_task(generator.normal(size=150), 200) if is_numeric else task_for(generator.integers(2, size=150), 200)
    )
    in_fold = task.folds == 0
    shuffled = task.truth.copy()
    shuffled[in_fold] = generator.permutation(shuffled[in_fold])
    before = fitted_models(inputs_of(edges, **options), task)
    after = fitted_models(inputs_of(edges, **options), dataclasses.replace(task, truth=shuffled))
    assert len(before) == (11 if is_numeric else 7)
    for first, second in zip(before, after, strict=True):
        if "residuals" in first.name:  # the other folds' errors depend a little on this one's values
            changes = (second.held_out - first.held_out)[0, in_fold, 0]
            assert np.corrcoef(changes, (shuffled - task.truth)[in_fold, 0])[0, 1] < 0.3
        else:
            np.testing.assert_allclose(first.held_out[:, in_fold], second.held_out[:, in_fold], atol=1e-5)
        assert not np.allclose(first.held_out[:, ~in_fold], second.held_out[:, ~in_fold])
        assert first.scores().shape == (len(first.evidence_kinds), 200, task.truth.shape[1])


def test_a_members_evidence_is_that_of_any_node_without_it():
    inputs = inputs_of(nx.les_miserables_graph())
    task = task_for(np.zeros(5, int), 77, "members")
    without = dataclasses.replace(task, truth=task.truth & (task.rows != 4)[:, None])
    for first, second in zip(fitted_models(inputs, task), fitted_models(inputs, without), strict=True):
        # Each is standardized among other nodes, so compare ranks.
        in_fold = task.folds == task.folds[4]
        (held_out,), (scores,) = first.held_out, second.scores()
        assert (held_out[in_fold] < held_out[4]).sum() == (scores[in_fold] < scores[4]).sum()


@pytest.mark.parametrize(
    "model_class", [ExtraTreeRegressor, HistGradientBoostingRegressor, HistGradientBoostingClassifier]
)
def test_trees_as_arrays_predict_as_scikit_learn_does_and_credit_the_columns_that_tell(model_class):
    examples, queries = np.random.default_rng(0).random((2, 400, 6), np.float32)
    model = model_class(min_samples_leaf=5, random_state=0).fit(examples, examples[:, 2] > 0.7)
    if model_class is ExtraTreeRegressor:
        tree = model.tree_
        trees = Trees.of_tree([tree.children_left, tree.children_right], tree.feature, tree.threshold, tree.value[:, 0])
    else:
        trees = Trees.of_boosting(model)
    parts, predict = (
        trees.changes(queries, np.array([0, 0, 1, 1, 2, 2]), POOL),
        getattr(model, "decision_function", None),
    )
    predict = predict or model.predict
    np.testing.assert_allclose(parts.sum(axis=0)[:, 0], predict(queries) - predict(examples).mean(), atol=1e-4)
    assert parts[1].std() > 3 * parts[[0, 2]].std()


@given(seeds)
def test_ridge_estimates_are_held_out_for_examples_and_from_all_values_for_other_nodes(seed):
    generator = np.random.default_rng(seed)
    inputs = inputs_of(nx.gnm_random_graph(70, 200, seed), features=generator.normal(size=(70, 3)))
    task = number_task(generator.normal(size=60), 70)
    linear, wide, in_fold = LinearRidge(inputs, task, {}), FeatureRidge(inputs, task, {}), task.folds == 1
    linear.fit(), wide.fit()
    for model, X, penalty, tolerance in [
        (linear, linear.columns(np.arange(70)), linear.regression.penalty, 1e-3),
        (wide, inputs.feature_matrices[0], 1.0, 2e-2),
    ]:
        without_fold = Ridge(penalty).fit(X[:60][~in_fold], task.truth[~in_fold, 0]).predict(X[:60][in_fold])
        from_all = Ridge(penalty).fit(X[:60], task.truth[:, 0]).predict(X[60:])
        np.testing.assert_allclose(model.held_out.sum(axis=0)[in_fold, 0] + task.prior(), without_fold, atol=tolerance)
        np.testing.assert_allclose(model.scores().sum(axis=0)[60:, 0] + task.prior(), from_all, atol=tolerance)


def test_with_all_examples_as_landmarks_the_kernel_model_is_exact():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(70, 3))
    inputs, values = inputs_of(nx.gnm_random_graph(70, 200, 0), features=features), np.sin(features[:60, 0])
    model = ProductKernel(inputs, task := number_task(values, 70), {})
    model.fit()
    X = np.hstack([table * np.sqrt(sharpness / table.var(axis=0).sum()) for _, table, sharpness in model.factors])
    kernel = metrics.pairwise.rbf_kernel(X, X[:60], gamma=1) + 1e4  # the constant stands for the intercept
    exact = KernelRidge(model.regression.penalty, kernel="precomputed").fit(kernel[:60], task.truth[:, 0].astype(float))
    parts = model.scores()[:, 60:, 0]
    np.testing.assert_allclose(parts.sum(axis=0), exact.predict(kernel[60:]), atol=0.02 / task.scale.deviation)
    assert model.evidence_kinds[parts.std(axis=1).argmax()] == "its features"


@pytest.mark.parametrize("class_count", [2, 3])
def test_the_logistic_model_has_the_penalty_that_is_meant(class_count):
    inputs, classes = inputs_of(nx.cycle_graph(400)), np.arange(400) % class_count
    model = Logistic(inputs, task_for(classes, 400), {})
    model.fit()
    # Inputs that are twice as long have the effect of a quarter of the penalty.
    expected = LogisticRegression().fit(2 * inputs.vectors, classes).predict_proba(2 * inputs.vectors)
    found = np.exp(model.scores()[0] / model.parameters["stretch"]) * model.parameters["shares"]
    np.testing.assert_allclose(found, expected, atol=0.01)


@given(seeds)
def test_the_columns_of_times_and_ratings_are_those_of_a_plain_count(seed):
    generator = np.random.default_rng(seed)
    log = pd.DataFrame({"source": np.arange(90) % 9, "target": generator.integers(9, size=90)})
    log = log.assign(time=generator.permutation(90), rating=generator.choice([-2, 2, 2, 2], 90))
    graph = nx_rnce.to_csr(log, directed=True)
    tables, row = activity_tables(graph, activity_scales(graph)), graph.nodes.index(3)
    received, times = log.rating[log.target == 3], np.sort(log.time[log.source == 3])
    np.testing.assert_allclose(np.expm1(tables["ratings received"][row, :2]), [sum(received > 0), sum(received < 0)])
    gaps, bursts = np.diff(times), times[4:] - times[:-4]
    expected = [89 - times[0], 89 - times[-1], np.ptp(times), np.exp(np.log(gaps).mean()), gaps.min(), bursts.min(), 89]
    np.testing.assert_allclose(89 * np.exp(tables["the times of its events"][row, 1:8]), expected, atol=1e-3)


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


@given(seeds, st.booleans())
def test_the_regression_in_own_units_recovers_exact_effects_despite_gaps(seed, is_sparse):
    generator = np.random.default_rng(seed)
    X = generator.lognormal(size=(200, 3)) * [1e-3, 1, 1e4]
    X[::9, 1] = np.median(np.delete(X[:, 1], np.s_[::9]))
    values = X @ [2e3, 0.5, 1e-4] + 1
    if not is_sparse:
        X[::9, 1] = np.nan  # a missing value counts as the median
    inputs = inputs_of(nx.path_graph(200), features=sp.csr_array(X) if is_sparse else X)
    model = own_units.OwnUnitsRidge(inputs, task := number_task(values, 200), {})
    model.fit()
    np.testing.assert_allclose(task.scale.values(model.scores()[0, :, 0] + task.prior()), values, rtol=0.01)


@given(seeds)
def test_the_blend_of_numbers_finds_the_one_exact_model_among_similar_ones(seed):
    generator = np.random.default_rng(seed)
    task = number_task(generator.normal(size=1000), 1000)
    scores = task.truth + generator.normal(size=(8, 1000, 1)) * np.linspace(0, 0.3, 8)[:, None, None]
    blend = fit_blend(scores, np.full(8, 0.2), task)
    np.testing.assert_allclose(blend.weights, np.eye(8)[0], atol=0.01)
