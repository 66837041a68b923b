"""The mathematics behind LinkPredictor and task="recommend", against dense NumPy."""

import dataclasses

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import nx_rnce
from nx_rnce.graph import build
from nx_rnce.linalg.padded import PaddedMatrix
from nx_rnce.links import steps
from nx_rnce.links.hiding import Lottery
from nx_rnce.links.metrics import Scored, measure
from nx_rnce.links.path_counts import PathCounter
from nx_rnce.links.path_types import ANY, LOGARITHM, path_types
from nx_rnce.links.ranker import Examples, _forward, fit_ranker, gradients
from nx_rnce.links.shortlists import PathSearch, most_popular
from nx_rnce.links.steps import Network
from nx_rnce.training.model import Model
from nx_rnce.training.objectives import nce
from nx_rnce.training.softmax import SampledSoftmax


def random_graph(seed, nodes=12, directed=False, weighted=False, relations=1):
    generator, matrices = np.random.default_rng(seed), {}
    for name in range(relations):
        edges = (generator.random((nodes, nodes)) < 0.3) * (
            generator.uniform(0.5, 4, (nodes, nodes)) if weighted else 1.0
        )
        edges[0, 1] = 1
        edges = edges if directed else np.triu(edges) + np.triu(edges, 1).T
        matrices[name if relations > 1 else None] = sp.csr_array(edges.astype(np.float32))
    graph = dataclasses.replace(nx_rnce.to_csr(nx.path_graph(nodes)), directed=directed, relations=matrices)
    return build.with_edges(graph, graph.edge_table())


def all_counts(network):
    nodes = len(network.degree)
    types = path_types(network, np.ones(nodes, bool), np.ones(nodes, bool))
    sources, targets = np.divmod(np.arange(nodes**2), nodes)
    counts = PathCounter(network, types).count(network.outer, network.strengths, sources, targets, True)
    return types, counts.reshape(nodes, nodes, -1)


def dense_count(network, path):
    def step(kind):
        matrices = [each.toarray().astype(float) for each in network.matrices]
        matrices = matrices if path.weighted else [1.0 * (each > 0) for each in matrices]
        return sum(matrices) if kind == ANY else matrices[kind]

    matrices = [step(kind) for kind in path.kinds]
    total = matrices[0]
    for before, after, power in zip(matrices, matrices[1:], path.dampings, strict=False):
        size = np.sqrt(before.sum(axis=0).clip(0.5) * after.sum(axis=1).clip(0.5))
        total = total * (1 / np.log(size.clip(2)) if power == LOGARITHM else size**-power) @ after
    return total * np.outer(matrices[0].sum(axis=1).clip(0.5), matrices[-1].sum(axis=0).clip(0.5)) ** -path.end_damping


@given(st.integers(0, 999), st.sampled_from([(False, 1), (True, 1), (False, 2)]), st.booleans())
def test_path_counts_are_matrix_products(seed, form, weighted):
    network = Network(random_graph(seed, directed=form[0], weighted=weighted, relations=form[1]))
    types, counts = all_counts(network)
    for lane, path in enumerate(types):
        np.testing.assert_allclose(counts[..., lane], dense_count(network, path), rtol=1e-4, atol=1e-6)


def test_two_step_counts_are_those_of_networkx():
    G = nx.karate_club_graph()
    counts = all_counts(Network(nx_rnce.to_csr(G, weight=None)))[1]
    for lane, index in enumerate([nx.resource_allocation_index, nx.adamic_adar_index]):
        assert all(counts[u, v, lane] == pytest.approx(value, rel=1e-5) for u, v, value in index(G))


def test_a_count_that_is_bounded_at_hubs_is_the_same_from_either_end(monkeypatch):
    graph = random_graph(0, nodes=30)
    exact = all_counts(Network(graph))[1]
    monkeypatch.setattr(steps, "_WIDEST_NODE", 6)
    network = Network(graph)
    types, counts = all_counts(network)
    assert np.diff(network.outer.indptr).max() == 6
    assert (counts <= exact * 1.0001).all() and counts.sum() < exact.sum()
    mirror = [types.index(path.reversed(network)) for path in types]
    np.testing.assert_allclose(counts, counts.transpose(1, 0, 2)[..., mirror], rtol=1e-5)


@given(st.integers(0, 999))
def test_a_shortlist_has_the_best_by_both_counts_and_nothing_known(seed):
    graph = random_graph(seed, nodes=25, weighted=True)
    network, rows, allowed = Network(graph), np.arange(25), np.arange(25) % 5 > 0
    known = sp.csr_array(graph.to_scipy().astype(bool) + sp.eye_array(25, dtype=bool))
    owners, found = PathSearch(network).best(network.outer, known, rows, np.full(25, 3), allowed)
    counts = all_counts(network)[1] * (allowed & ~known.toarray())[..., None]
    assert allowed[found].all() and not known[owners, found].any()
    for row in rows:
        for lane in 0, 2:
            listed = np.sort(np.r_[0, 0, 0, counts[row, np.unique(found[owners == row]), lane]])[-3:]
            np.testing.assert_allclose(listed, np.sort(counts[row, :, lane])[-3:], rtol=1e-4)
    owners, found = most_popular(rows[::-1].copy(), known, rows, np.full(25, 2))
    assert found[owners == 3].tolist() == np.flatnonzero(~known.toarray()[3])[::-1][:2].tolist()


@pytest.mark.parametrize("directed", [False, True])
def test_folds_hide_every_edge_once(directed):
    graph = random_graph(1, nodes=30, directed=directed, relations=2)
    lottery, edges = Lottery(graph, np.random.default_rng(0)), graph.to_scipy().toarray() > 0
    folds = [lottery.drawn(fold / 4, (fold + 1) / 4).toarray() for fold in range(4)]
    np.testing.assert_array_equal(sum(fold.astype(int) for fold in folds), edges & ~np.eye(30, dtype=bool))
    for name, left in lottery.without(0, 0.25).relations.items():
        np.testing.assert_array_equal(left.toarray(), graph.relations[name].toarray() * (folds[0] == 0))


def test_the_rankers_gradients_are_finite_differences():
    generator = np.random.default_rng(0)
    weights = [generator.normal(size=shape) for shape in [3, (3, 4), 4, (4, 2), 2, (2, 1), 1]]
    batch = Examples(generator.normal(size=(20, 3)), generator.random(20) < 0.5, generator.normal(size=20))

    def loss():
        scores = _forward(weights, batch.evidence)[0] + batch.offset
        return np.logaddexp(0, np.where(batch.is_edge, -scores, scores)).mean()

    for layer, gradient in zip(weights, gradients(weights, batch), strict=True):
        for at in np.ndindex(layer.shape):
            before = loss()
            layer[at] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[at], abs=1e-4)


def test_the_ranker_finds_the_true_odds_although_non_edges_are_sampled_unevenly():
    generator = np.random.default_rng(0)
    x = generator.uniform(-2, 2, (200_000, 1)).astype(np.float32)
    log_odds, chance = 1.5 * np.abs(x[:, 0]) - 5, np.where(x[:, 0] > 0, 0.5, 0.05)
    is_edge = generator.random(len(x)) < 1 / (1 + np.exp(-log_odds))
    kept = is_edge | (generator.random(len(x)) < chance)
    ranker = fit_ranker(Examples(x[kept], is_edge[kept], -np.log(chance[kept], dtype=np.float32)), 0, generator)
    assert np.abs(ranker.score(x) - log_odds).mean() < 0.15


def test_metrics_by_hand():
    hidden = sp.csr_array(np.array([[0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 0, 0]]))
    lists = Scored(np.array([0, 0, 0, 1]), np.array([2, 3, 4, 5]), np.array([0.5, 0.9, 0.1, 1.0])).top(2)
    gain = 1 / np.log2(3)
    np.testing.assert_allclose(measure(lists, hidden, np.arange(2), 2), [[1 / 3, gain / (1 + gain), 0.5], [0, 0, 0]])


def test_the_softmax_step_descends_its_loss():
    generator = np.random.default_rng(0)
    tables = generator.normal(size=(2, 9, 16)).astype(np.float32)
    pairs, negatives = np.array([[0, 3], [0, 4], [1, 3], [0, 5]], np.uint32), np.array([[6, 7, 3, 6]], np.uint32)
    temperature, beta, rate = 0.5, 0.3, 0.01

    def loss(tables):
        x, h = tables / np.linalg.norm(tables, axis=2, keepdims=True)
        cosines, others = (x[pairs[:, 0]] * h[pairs[:, 1]]).sum(axis=1), x[pairs[:, 0]] @ h[negatives[0]].T
        odds = np.exp((others - cosines[:, None]) / temperature).sum(axis=1)
        return (temperature * np.log1p(odds) + beta * (2 - 2 * cosines) ** 1.5).sum()

    model = Model(*map(PaddedMatrix.of, tables))
    SampledSoftmax(nce("w3", beta), np.ones(9), 4, 4, None, temperature).train_against(model, pairs, negatives, rate)
    moved = (np.array([table.values for table in model]) - tables) / rate
    nudges = 1e-6 * np.eye(tables.size).reshape(-1, *tables.shape)
    slopes = np.array([loss(tables + nudge) - loss(tables.astype(float)) for nudge in nudges]) / 1e-6
    np.testing.assert_allclose(moved.ravel(), -slopes, atol=2e-3)
