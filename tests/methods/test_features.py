"""Node features: how they are read, encoded and weighed, and the nodes that they place."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score

import nx_rnce
from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.principal import principal_components
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.methods.features import fusion, regression, trust
from nx_rnce.methods.features.encoding import encode
from nx_rnce.methods.features.parts import feature_parts

NODES, POOL = 400, ThreadPool(1)
LABELS = np.arange(NODES) // 100


def blocks(inside, between):
    return nx.planted_partition_graph(4, 100, inside, between, seed=0)


def words(labels=LABELS, chance=0.12, seed=0):
    """Each label has 30 words of its own, which its nodes use with this chance, and other nodes less often."""
    chances = np.where(np.arange(120) // 30 == labels[:, None], chance, 0.03)
    return sp.csr_array(np.random.default_rng(seed).random(chances.shape) < chances, dtype=np.float32)


def embed(G, **options):
    return nx_rnce.embed(G, **{"dim": 16, "seed": 0, "samples": 200_000} | options)


def accuracy(X, labels=LABELS):
    X = X.vectors if isinstance(X, nx_rnce.NodeVectors) else X
    return cross_val_score(LogisticRegression(max_iter=500), 10**0.5 * X, labels, cv=3).mean()


def encoded(features):
    graph = nx_rnce.to_csr(nx.path_graph(features.shape[0]), features=features)
    return encode(graph, 0, POOL, np.random.default_rng(0))


@pytest.mark.parametrize("unit", [1, 1000])
def test_smoothing_is_personalized_pagerank_with_a_loop_at_each_node(unit):
    A = nx.to_numpy_array(nx.les_miserables_graph(), dtype=np.float32)
    X, degrees = np.random.default_rng(0).standard_normal((len(A), 5), np.float32), np.count_nonzero(A, axis=1)
    walk = (A + np.diag(A.sum(axis=1) / degrees)) / np.sqrt(degrees)
    walk /= walk.sum(axis=1, keepdims=True)
    table = PaddedMatrix.of(X)
    fusion._mix_with_neighbours(sp.csr_array(unit * A), table, 0.4, POOL)
    np.testing.assert_allclose(table.values, np.linalg.solve(np.eye(len(A)) - 0.4 * walk, 0.6 * X), atol=1e-3)


def test_weak_features_and_weak_edges_together_beat_either():
    G, X = blocks(0.06, 0.015), words(chance=0.09)
    together = [embed(G, features=X, seed=seed) for seed in range(3)]
    edges_alone = np.mean([accuracy(embed(G, seed=seed)) for seed in range(3)])
    assert np.mean(list(map(accuracy, together))) > max(edges_alone, accuracy(X)) + 0.03
    assert together[0].info["trust"]["smoothing"] > 0


@pytest.mark.parametrize("noise", ["gaussian", "shuffled"])
def test_features_that_are_noise_cost_little(noise):
    G, generator = blocks(0.1, 0.005), np.random.default_rng(0)
    X = generator.normal(size=(NODES, 50)) if noise == "gaussian" else words(generator.permutation(LABELS), chance=0.3)
    kv = embed(G, features=X)
    assert accuracy(kv) > 0.97
    assert kv.info["trust"]["smoothing"] < 0.3


def test_edges_that_are_noise_cost_little():
    X = words(chance=0.2)
    kv = embed(nx.gnm_random_graph(NODES, 3000, seed=0), features=X)
    assert accuracy(kv) > accuracy(X) - 0.03
    assert kv.info["trust"]["feature_share"] > 0.8


def test_unlike_neighbours_are_not_mixed():
    G = nx.stochastic_block_model([100] * 4, 0.05 * np.eye(4)[[1, 0, 3, 2]] + 0.002, seed=0)
    kv = embed(G, features=words(chance=0.2))
    assert kv.info["trust"]["smoothing"] == 0 and kv.info["trust"]["agreement_two_steps"] > 0.1
    assert accuracy(kv) > 0.9


def test_a_measurement_that_neighbours_do_not_share_survives():
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"shared": LABELS + generator.normal(size=NODES), "price": generator.lognormal(3, 1, NODES)})
    assert accuracy(embed(blocks(0.1, 0.005), features=table), table.price > table.price.median()) > 0.85


def test_every_form_of_the_same_features_gives_the_same_vectors():
    G, X = blocks(0.1, 0.005), words()
    expected = embed(G, features=X).vectors
    for form in X.toarray(), sp.coo_matrix(X), pd.DataFrame(X.toarray()), X.toarray().astype(bool):
        np.testing.assert_array_equal(embed(G, features=form).vectors, expected)
    np.testing.assert_array_equal(embed(nx_rnce.to_csr(G, features=X), workers=3).vectors, expected)
    np.testing.assert_array_equal(embed(nx_rnce.to_csr(G, features=X), features=False).vectors, embed(G).vectors)


def test_attributes_of_all_kinds_with_gaps_place_a_node_without_edges():
    G = blocks(0.1, 0.005)
    for node, attributes in G.nodes.items():
        block = attributes["block"]
        values = {"size": 10.0**block, "colour": "rgby"[block], "text": f"all about topic{block}"}
        values |= {"tags": {block, 9}, "vector": np.eye(4)[block]}
        # Each node lacks a third of its attributes, and every tenth node lacks all.
        for position, (name, value) in enumerate(values.items()):
            if (node + position) % 3 and node % 10:
                attributes[name] = value
    G.add_node("alone", colour="b", size=100.0)
    G.add_node("blank")
    with pytest.warns(UserWarning, match="1 of 402 nodes"):
        kv = embed(G, features=["size", "colour", "text", "tags", "vector"])
    assert kv.untrained == ["blank"]
    assert {node // 100 for node, _ in kv.most_similar("alone")} == {2}


def test_a_node_that_only_the_features_list_joins_a_table():
    features = pd.DataFrame(words(np.append(LABELS, 3), chance=0.4).toarray())
    kv = embed(nx.to_pandas_edgelist(blocks(0.1, 0.005)), features=features)
    assert {node // 100 for node, _ in kv.most_similar(400)} == {3}


def test_sparse_features_stay_sparse():
    X = words()
    wide = sp.csr_array((X.data, X.indices.astype(np.int64) * 10**7, X.indptr), shape=(NODES, 2 * 10**9))
    np.testing.assert_array_equal(encoded(wide).table.values, encoded(X).table.values)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (np.ones((3, 2)), "3 rows, and the graph 34"),
        ("clubs", "Did you mean 'club'"),
        (np.where(np.eye(34, 2) > 0, np.inf, 0), "of node 0 is infinite"),
        (pd.DataFrame({"x": [1, 2]}, ["a", "b"]), "none of the graph's nodes"),
        (pd.DataFrame({"x": [1, 2]}, [0, 0]), "twice"),
        (np.ones((34, 2)), "the same, for all nodes"),
        (pd.Series([*map(str, np.linspace(0.5, 9, 33)), "unknown"]), "node 33 has the value 'unknown'"),
    ],
)
def test_bad_features_are_named(features, message):
    with pytest.raises(ValueError, match=message):
        embed(nx.karate_club_graph(), features=features, samples=1000)


def test_features_are_never_dropped_in_silence():
    graph = nx_rnce.to_csr(nx.karate_club_graph(), features="club")
    with pytest.warns(UserWarning, match="line2 ignores the features"):
        embed(graph, method="line2")
    with pytest.raises(TypeError, match="no option 'features'"):
        embed(nx.karate_club_graph(), method="line2", features="club")
    with pytest.raises(ValueError, match="edges alone"):
        embed(graph, task="reconstruction")


def test_counts_are_encoded_as_tf_idf():
    X = words(chance=0.5)
    expected = TfidfTransformer().fit_transform(X).toarray()
    expected = unit_rows(expected - expected.mean(axis=0))
    np.testing.assert_allclose(encoded(X).table.values, expected - expected.mean(axis=0), atol=1e-4)


@given(st.integers(0, 99), st.sampled_from([1e-6, 1.0, 1e6]), st.booleans())
def test_a_measurements_unit_does_not_matter(seed, unit, with_gaps):
    values = np.random.default_rng(seed).lognormal(size=(30, 3))
    values[values > 3] = np.nan if with_gaps else 1e4
    np.testing.assert_allclose(encoded(values * [unit, 1, 1]).table.values, encoded(values).table.values, atol=1e-3)


@given(st.integers(0, 99), st.booleans())
def test_principal_components_keep_the_products_of_a_matrix_of_low_rank(seed, is_sparse):
    generator = np.random.default_rng(seed)
    X = (generator.normal(size=(40, 5)) @ generator.normal(size=(5, 60))).astype(np.float32)
    reduced = principal_components(sp.csr_array(X) if is_sparse else X, 8, POOL, generator)
    np.testing.assert_allclose(reduced @ reduced.T, X @ X.T, atol=0.5)


def test_agreement_is_the_correlation_along_walks_that_do_not_return():
    G = blocks(0.1, 0.02)
    features = encoded(LABELS + np.random.default_rng(0).normal(size=NODES))
    A, x = nx.to_numpy_array(G), features.table.values[:, 0]
    walk = A / A.sum(axis=1, keepdims=True)
    twice = walk @ walk * (1 - np.eye(NODES))
    found = trust.agreement(sp.csr_array(A, dtype=np.float32), features, POOL)
    for strength, steps in (found.one_step, walk), (found.two_steps, twice):
        # The whitening's penalty makes the variance four times as large.
        assert strength == pytest.approx(x @ steps @ x / steps.sum() / 4 - 0.5 / steps.sum() ** 0.5, abs=1e-4)


def test_edges_are_predictable_in_groups_and_not_at_random():
    groups, random = (
        trust.edge_predictability(nx_rnce.to_csr(G).to_scipy(), POOL, np.random.default_rng(0))
        for G in (blocks(0.2, 0.002), nx.gnm_random_graph(NODES, 4000, seed=0))
    )
    assert groups > 0.55 and random < 0.12


def test_the_regression_for_new_nodes_is_scikit_learns_with_its_held_out_r2(monkeypatch):
    monkeypatch.setattr(regression, "_PENALTIES", [0.3])
    generator = np.random.default_rng(0)
    X, queries = generator.normal(size=(30, 4)), generator.normal(size=(5, 4))
    Y = X[:, :2] + generator.normal(size=(30, 2))
    model = Ridge(alpha=0.3 * 30 * X.var(axis=0).mean())
    predicted, explained = regression.ridge_predictions(X, Y, queries, POOL)
    np.testing.assert_allclose(predicted, model.fit(X, Y).predict(queries), atol=1e-4)
    held_out = cross_val_predict(model, X, Y, cv=PredefinedSplit(np.arange(30) % 5))
    assert explained == pytest.approx(r2_score(Y, held_out, multioutput="variance_weighted"), abs=1e-4)


@pytest.mark.parametrize("keep", [False, True])
def test_a_misleading_category_does_not_take_a_new_node_out_of_its_community(keep):
    graph = nx.planted_partition_graph(4, 150, 0.045, 0.003, seed=0)
    random, communities = np.random.default_rng(0), np.arange(600) // 150
    categories = np.where(random.random(600) < 0.7, communities, random.integers(4, size=600))
    features, is_new = pd.DataFrame({"kind": np.array(list("abcd"))[categories]}), np.arange(600) % 5 == 0
    old = np.flatnonzero(~is_new).tolist()
    kv = nx_rnce.embed(graph.subgraph(old), features=features[~is_new], dim=32, seed=0)
    later = nx.Graph(graph.edges(np.flatnonzero(is_new).tolist())) if keep else graph
    grown = nx_rnce.update(kv, later, features=features, keep=keep, seed=0)
    misled = np.flatnonzero(is_new & (categories != communities)).tolist()
    nearest = np.array([[other for other, _ in grown.most_similar(node, candidates=old)] for node in misled])
    assert (communities[nearest] == communities[misled, None]).mean() > 0.85


def test_update_places_new_nodes_by_their_features_after_saving(tmp_path):
    G = blocks(0.1, 0.005)
    nx.set_node_attributes(G, {node: "abcd"[node // 100] for node in G}, "block")
    nx_rnce.save(embed(G, features="block"), tmp_path / "before.npz")
    kv = nx_rnce.load(tmp_path / "before.npz")
    G.add_node("new", block="c")
    for freeze in True, False:
        grown = nx_rnce.update(kv, G, freeze=freeze, seed=0)
        assert grown.untrained == [] and {node // 100 for node, _ in grown.most_similar("new")} == {2}
        assert (grown.vectors[:NODES] == kv.vectors).all() == freeze and grown.info["features"] == "block"
    with pytest.warns(UserWarning, match="made with features"):
        nx_rnce.update(kv, [*G.edges, (0, 999)])
    with pytest.warns(UserWarning, match="features of the old nodes too"):
        nx_rnce.update(kv, [(0, 998), (1, 999)], features=pd.Series({998: 0.0, 999: 1.0}), keep=True)


def test_a_link_predictor_finds_links_for_a_node_without_edges(tmp_path):
    G = blocks(0.06, 0.001)
    G.add_node(NODES)
    links = nx_rnce.LinkPredictor(G, features=words(np.append(LABELS, 1), chance=0.4), seed=0)
    top = links.top(10, sources=[NODES])
    assert (top.target // 100 == 1).mean() >= 0.8
    nx_rnce.save(links, tmp_path / "links.npz")
    pd.testing.assert_frame_equal(nx_rnce.load(tmp_path / "links.npz").top(10, sources=[NODES]), top)


def test_evaluation_keeps_the_features():
    graph = nx_rnce.to_csr(blocks(0.03, 0.003), features=words(chance=0.4))
    assert nx_rnce.evaluate.split_edges(graph).train.features is graph.features


@pytest.mark.parametrize("form", [np.array, sp.csr_array, pd.DataFrame])
def test_timestamps_that_are_seconds_apart_stay_apart(form):
    seconds = np.random.default_rng(0).integers(60, size=(34, 1))
    near_zero, stamps = (
        next(feature_parts(nx_rnce.to_csr(nx.karate_club_graph(), features=form(start + seconds)).features)).values
        for start in (0, 1_700_000_000)
    )
    assert stamps.dtype == np.float32
    np.testing.assert_allclose(stamps, near_zero, atol=1e-5)
