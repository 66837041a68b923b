"""The shared ridge regression and the shared diffusion, against plain NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from nx_rnce._core.linalg import products
from nx_rnce._core.linalg.ridge import FoldRidge, RidgeMoments, fit_wide_ridge, solve_ridge
from nx_rnce._core.runtime.threads import ThreadPool

POOL = ThreadPool(1)
seeds = st.integers(0, 999)


def examples(seed, count=60, noise=1.0):
    generator = np.random.default_rng(seed)
    X = generator.normal(1, 0.5, (count, 6))
    Y = X @ generator.normal(size=(6, 3)) + noise * generator.normal(size=(count, 3))
    return X.astype(np.float32), Y.astype(np.float32)


def plain_ridge(X, Y, queries, penalty):
    """Least squares with a column of ones, and an extra row for the penalty on each weight."""
    width = X.shape[1]
    rows = np.block([[X, np.ones((len(X), 1))], [np.sqrt(penalty) * np.eye(width), np.zeros((width, 1))]])
    solution = np.linalg.lstsq(rows, np.vstack([Y, np.zeros((width, Y.shape[1]))]), rcond=None)[0]
    return queries @ solution[:-1] + solution[-1]


@given(seeds)
def test_the_normal_equations_are_solved_and_their_matrix_is_not_changed(seed):
    X, Y = (table.astype(float) for table in examples(seed))
    input_products = np.asfortranarray(X.T @ X)
    weights = solve_ridge(input_products, X.T @ Y, 2.0)
    np.testing.assert_allclose((X.T @ X + 2 * np.eye(6)) @ weights, X.T @ Y)
    np.testing.assert_array_equal(input_products, X.T @ X)


@given(seeds, st.sampled_from([0.1, 30.0]))
def test_the_moments_of_two_sets_of_examples_give_the_fit_to_both(seed, penalty):
    X, Y = examples(seed)
    moments = RidgeMoments.of(X[:25], Y[:25], POOL).plus(RidgeMoments.of(X[25:], Y[25:], POOL))
    np.testing.assert_allclose(moments.fit(penalty).predict(X), plain_ridge(X, Y, X, penalty), atol=1e-3)


@given(seeds)
def test_hidden_folds_are_left_out(seed):
    X, Y = examples(seed)
    folds = np.arange(60) % 5
    visible = ~np.isin(folds, (1, 3))
    predicted = FoldRidge(X, Y, folds, [2.0], POOL).predict_fold(1, hidden=(3,))
    np.testing.assert_allclose(predicted, plain_ridge(X[visible], Y[visible], X[folds == 1], 2.0), atol=1e-3)


@pytest.mark.parametrize(("noise", "best"), [(0.01, 0.01), (1.0, 1.0), (100.0, 100.0)])
def test_the_penalty_has_the_least_held_out_error(noise, best):
    X, Y = examples(0, noise=noise)
    folds = np.arange(60) % 5

    def error(penalty):
        held_out = np.empty(Y.shape)
        for fold in range(5):
            held_out[folds == fold] = plain_ridge(X[folds != fold], Y[folds != fold], X[folds == fold], penalty)
        return np.mean((held_out - Y) ** 2)

    penalties = [0.01, 0.1, 1.0, 10.0, 100.0]
    regression = FoldRidge(X, Y, folds, penalties, POOL)
    assert regression.penalty == min(penalties, key=error) == best
    assert regression.squared_error == pytest.approx(error(best), rel=1e-2)


@given(seeds)
def test_conjugate_gradients_reach_the_same_fit_from_sparse_and_dense_columns(seed):
    X, Y = examples(seed, count=70)

    def side_by_side(rows):
        return [sp.csr_array(rows[:, :2]), rows[:, 2:]]

    weights, intercepts = fit_wide_ridge(side_by_side(X[:60]), Y[:60], 1.0)
    predicted = X[60:] @ np.vstack(weights) + intercepts
    np.testing.assert_allclose(predicted, plain_ridge(X[:60], Y[:60], X[60:], 1.0), atol=2e-2)


def weighted_edges(shape):
    """The first row is empty."""
    generator = np.random.default_rng(0)
    matrix = generator.random(shape, np.float32) * (generator.random(shape) < 0.2)
    matrix[0] = 0
    return matrix


@pytest.mark.parametrize("shape", [(30, 30), (50, 20)])
def test_a_product_with_the_transition_matrix_gives_the_neighbours_mean(shape):
    edges = weighted_edges(shape)
    values = np.random.default_rng(1).standard_normal((shape[1], 5), np.float32)
    means = products.sparse_product(products.transition_matrix(sp.csr_array(edges)), values, POOL)
    expected = [np.average(values, axis=0, weights=row) if row.any() else np.zeros(5) for row in edges]
    np.testing.assert_allclose(means, expected, atol=1e-5)


@pytest.mark.parametrize("in_halves", [False, True])
@pytest.mark.parametrize("restart", [1.0, np.linspace(0, 1, 30)], ids=["one", "by row"])
def test_propagation_repeats_its_step(restart, in_halves, monkeypatch):
    if in_halves:
        monkeypatch.setattr(products, "_LARGE_TABLE", 0)
    step = weighted_edges((30, 30)) / 3
    start = np.random.default_rng(1).standard_normal((30, 7), np.float32)
    expected = start
    for _ in range(3):
        expected = step @ expected + np.reshape(restart, (-1, 1)) * start
    values = start.copy()
    products.propagate(sp.csr_array(step), values, restart, 3, POOL)
    np.testing.assert_allclose(values, expected, atol=1e-5)
