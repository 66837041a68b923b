"""LinkPredictor, task="recommend" and evaluate.ranking, as users call them."""

import networkx as nx
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
import scipy.sparse as sp

import nx_rnce
from nx_rnce.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore:.*too few edges")


def purchases(users=400, items=120, each=8, seed=0):
    """Four tastes: a user buys items whose number leaves the same remainder, and low numbers more often."""
    generator = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), each)
    item = 4 * (items // 4 * generator.random(len(user)) ** 1.5).astype(int) + user % 4
    return pd.DataFrame({"user": user, "item": item, "day": generator.integers(100, size=len(user))})


@pytest.fixture(scope="module")
def graph():
    G = nx.powerlaw_cluster_graph(800, 6, 0.8, seed=0)
    hidden = list(G.edges)[::20]
    G.remove_edges_from(hidden)
    return nx.relabel_nodes(G, str), [(str(u), str(v)) for u, v in hidden]


@pytest.fixture(scope="module")
def links(graph):
    return nx_rnce.LinkPredictor(graph[0], seed=0, workers=1)


@pytest.fixture(scope="module")
def shop():
    return nx_rnce.LinkPredictor(purchases(), bipartite=True, time=False, seed=0)


def test_the_three_questions_agree(graph, links):
    G, top, best = graph[0], links.top(5), links.best(200)
    assert top.source.tolist() == [node for node in G for _ in range(5)]
    assert (top.groupby("source").score.diff().dropna() <= 0).all() and best.score.is_monotonic_decreasing
    assert len({frozenset(pair) for pair in zip(best.source, best.target, strict=True)}) == 200
    for table in top, best:
        assert not any(u == v or G.has_edge(u, v) for u, v in zip(table.source, table.target, strict=True))
        np.testing.assert_allclose(links.score(table), table.score, atol=1e-4)
        np.testing.assert_allclose(links.score(table[["target", "source"]].to_numpy()), table.score, atol=1e-4)


def test_shortlists_miss_little_that_scoring_everything_finds(graph, links):
    G, agreed = graph[0], []
    for source in list(G)[::40]:
        others = list(nx.non_neighbors(G, source))
        best = np.array(others)[np.argsort(-links.score([(source, other) for other in others]))[:5]]
        agreed += [node in best for node in links.top(5, [source]).target]
    assert np.mean(agreed) > 0.9


def test_it_beats_adamic_adar_and_reports_so():
    # Half of the nodes close triangles and the others squares, so no one path count suits both.
    G = nx.disjoint_union(
        nx.powerlaw_cluster_graph(500, 6, 0.8, seed=0),
        nx.from_pandas_edgelist(purchases().eval("item = item + 400"), "user", "item"),
    )
    hidden = [edge for edge in G.edges if hash(edge) % 10 == 0]
    G.remove_edges_from(hidden)
    links, A = nx_rnce.LinkPredictor(G, seed=0), nx.to_numpy_array(G)
    counts = np.where(A + np.eye(len(A)), -1, A / np.log(A.sum(axis=0).clip(2)) @ A)
    top = links.top(10).groupby("source").target.agg(list)
    ours, theirs = (
        np.mean([v in lists[u] for edge in hidden for u, v in (edge, edge[::-1])])
        for lists in (top, np.argsort(-counts)[:, :10])
    )
    report = links.report["recall@10"]
    assert ours > 1.3 * theirs and report["LinkPredictor"] > 1.3 * report["Adamic-Adar"]


def test_it_finds_hidden_edges_and_reports_so(graph, links):
    found = set(map(tuple, links.top(10).iloc[:, :2].to_numpy()))
    pairs = [pair for u, v in graph[1] for pair in ((u, v), (v, u))]
    recall = pd.Series([pair in found for pair in pairs]).groupby([source for source, _ in pairs]).mean().mean()
    report = links.report["recall@10"]
    # The report is a little low, since it hides another tenth of the edges.
    assert recall > 0.38 and 0.78 * recall < report["LinkPredictor"] < 1.05 * recall
    assert report["LinkPredictor"] > max(report[["popularity", "three-step paths"]].max(), 0.95 * report["Adamic-Adar"])


def test_a_seed_means_the_same_answers_on_any_number_of_threads(graph, links):
    other = nx_rnce.LinkPredictor(graph[0], seed=0, workers=3)
    for ask in (lambda each: each.top(3)), (lambda each: each.best(50)), (lambda each: each.report):
        pd.testing.assert_frame_equal(ask(links), ask(other), check_exact=True)


def test_direction_counts():
    generator = np.random.default_rng(0)
    pairs = [(u, u + step) for u in range(300) for step in range(1, 30) if generator.random() < 0.55]
    links = nx_rnce.LinkPredictor(nx.DiGraph(pairs[10:]), seed=0)
    top = links.top(3, sources=range(50, 250))
    assert (top.target > top.source).mean() > 0.95


def test_weights_count():
    G = nx.Graph([("s", "a"), ("s", "b"), ("a", "x"), ("b", "y")])
    for heavy, expected in ("a", "x"), ("b", "y"):
        nx.set_edge_attributes(G, {edge: 9 if heavy in edge else 1 for edge in G.edges}, "weight")
        assert nx_rnce.LinkPredictor(G, seed=0).top(1, ["s"]).target.tolist() == [expected]


def test_a_small_graph_gets_a_fixed_rule_and_is_told_so():
    G = nx.barbell_graph(5, 1)
    G.remove_edge(0, 1)
    with pytest.warns(UserWarning, match="fixed rule"):
        links = nx_rnce.LinkPredictor(G, seed=0)
    assert links.report.empty and sorted(links.best(1).iloc[0, :2]) == [0, 1]
    assert len(links.top(10**9, [0])) == 7 and len(links.best(10**9)) == 55 - G.number_of_edges()


def test_bad_requests_name_their_cause(links, shop):
    assert links.top(sources=[]).empty and links.top(candidates=[]).empty and links.score([]).shape == (0,)
    for error, message, call in [
        (KeyError, "no node 'nobody'.*top_for", lambda: links.top(sources=["nobody"])),
        (KeyError, "no node 7000", lambda: links.score([("1", 7000)])),
        (TypeError, "must be a list", lambda: links.top(sources="12")),
        (ValueError, "not a pair", lambda: links.score(("1", "2"))),
        (ValueError, "k must be", lambda: links.top(0)),
        (ValueError, "no relation 'likes'", lambda: links.top(relation="likes")),
        (ValueError, "other side", lambda: shop.top(candidates=[("user", 1)])),
        (ValueError, "one side", lambda: shop.top_for([("user", 1), ("item", 1)])),
        (TypeError, "no option 'dim'", lambda: nx_rnce.LinkPredictor(nx.path_graph(3), dim=8)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_users_are_offered_items_of_their_taste(shop):
    top = shop.top(5)
    assert set(top.source.str[0]) == {"user"} and set(top.target.str[0]) == {"item"}
    assert (top.source.str[1] % 4 == top.target.str[1] % 4).mean() > 0.98
    assert set(shop.top(3, [("item", 5)]).target.str[0]) == {"user"}
    assert set(shop.top(9, sources=[2], candidates=[1, 3]).target) == {("item", 1), ("item", 3)}
    assert shop.score([(("user", 1), ("user", 2))]) < shop.score([(1, 2)])
    new = shop.top_for([2, 6, 10], k=5).target.str[1]
    assert (new % 4 == 2).all() and not new.isin([2, 6, 10]).any()
    assert len(shop.top_for([], k=4)) == 4


def test_a_dot_product_recommends_by_taste_and_popularity():
    table = purchases()
    R = sp.csr_array((np.ones(len(table)), (table.user, table.item)), shape=(401, 120))
    with pytest.warns(UserWarning, match="no edge"):
        kv = nx_rnce.embed(R, task="recommend", dim=16, seed=0)
    assert kv.index_to_key[400:402] == [("source", 400), ("target", 0)]
    scores = kv.vectors[:401] @ kv.vectors[401:].T
    assert (np.argsort(-scores[:400])[:, :20] % 4 == np.arange(400)[:, None] % 4).mean() > 0.98
    assert scores[400].argmax() == (R > 0).sum(axis=0).argmax()
    top = nx_rnce.predict_links(kv, R, k=2)
    assert set(top.source.str[0]) == {"source"} and set(top.target.str[0]) == {"target"}


def test_the_sides_of_a_networkx_graph():
    G = nx.davis_southern_women_graph()
    side = dict(G.nodes(data="bipartite"))
    for top in nx_rnce.LinkPredictor(G, seed=0).top(2), nx_rnce.predict_links(nx_rnce.embed(G, dim=16), G, 2):
        assert (top.source.map(side) != top.target.map(side)).all()
    kv = nx_rnce.embed(nx.Graph(G.edges), task="recommend", dim=16)
    assert (kv.node_types == "target").to_dict() == {node: bool(own) for node, own in side.items()}
    with pytest.raises(ValueError, match="needs a bipartite graph"):
        nx_rnce.embed(nx.karate_club_graph(), task="recommend")


def test_a_time_split_hides_the_latest_edges():
    # Each user ends with an item that nobody of their taste bought before, so only a random split is easy.
    early = purchases(each=6).assign(day=1)
    late = pd.DataFrame({"user": range(400), "item": (np.arange(400) + 1) % 4 + 100, "day": 2})
    table = pd.concat([late, early])
    by_time, at_random = (
        nx_rnce.evaluate.ranking(table, "auto", time=time, bipartite=True, dim=16) for time in ("day", None)
    )
    assert by_time.index.tolist()[:3] == ["auto", "popularity", "three-step paths"]
    assert by_time["recall@10"]["auto"] < 0.02 and at_random["recall@10"]["auto"] > 0.3
    with pytest.raises(ValueError, match="the day or the month"):
        nx_rnce.evaluate.ranking(table.assign(day="1/2/2020"), time="day")


def test_compare_ranks():
    table = nx_rnce.compare(nx.karate_club_graph(), ["LinkPredictor", "prone"], tasks="ranking", repeats=2)
    assert table.method.tolist()[:3] == ["LinkPredictor", "prone", "popularity"]
    assert table["recall@10"].between(0.1, 1).all()


def test_the_command_writes_bare_ids_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = purchases(users=20, items=24)
    table.assign(item="=" + table.item.astype(str))[["user", "item"]].to_csv("bought.csv", index=False)
    assert main(["links", "bought.csv", "--bipartite", "-k", "2", "-o", "links.csv", "--seed", "0"]) == 0
    found = pd.read_csv("links.csv")
    assert found.columns.tolist() == ["user", "item", "score"] and len(found) == 40
    assert found.item.str.startswith("'=").all()


def test_new_users_and_items_get_vectors_that_recommend():
    table = purchases()
    genres = pd.Series({("item", item): "abcd"[item % 4] for item in range(121)})
    kv = nx_rnce.embed(table, bipartite=True, task="recommend", features=genres, dim=16, seed=0)
    assert kv.untrained == [] and {user % 4 for (_, user), _ in kv.most_similar(("item", 120), node_type="user")} == {0}
    news = pd.DataFrame({"user": 999, "item": [2, 6, 10]})
    for grown in (
        nx_rnce.update(kv, news, keep=True),
        nx_rnce.update(kv, pd.concat([table, news]), features=genres, freeze=False, seed=0),
    ):
        top = nx_rnce.predict_links(grown, news, k=5, sources=[("user", 999)])
        assert {(side, item % 4) for side, item in top.target} == {("item", 2)}
        assert grown["user", 999][-1] == kv["user", 0][-1]


@pytest.mark.parametrize("table", [pd.DataFrame, polars.DataFrame, pa.table])
def test_a_table_of_pairs_is_read_by_rows_and_names(shop, table):
    expected = shop.score([(1, 8), (2, 5)])
    for columns in {"item": [8, 5], "day": [0, 0], "user": [1, 2]}, {"to": [8, 5], "from": [1, 2]}:
        np.testing.assert_array_equal(shop.score(table(columns)), expected)
    assert shop.top(1, sources=pa.array([1])).equals(shop.top(1, sources=[1]))


def test_one_way_edges_begin_at_the_users():
    G = nx.DiGraph()
    G.add_nodes_from("abc", kind="item")
    G.add_nodes_from(range(3), kind="user")
    G.add_edges_from([(0, "a"), (0, "b"), (1, "b"), (1, "c"), (2, "c")])
    links = nx_rnce.LinkPredictor(G, node_type="kind", seed=0)
    assert set(links.top(1).source) == {0, 1, 2} and links.vectors.node_types["a"] == "item"


def test_a_complete_graph_has_nothing_to_learn_from():
    links = nx_rnce.LinkPredictor(nx.complete_graph(21), seed=0)
    assert links.top().empty and abs(links.score([(0, 1)])[0]) < 100


def test_compare_splits_by_time_as_ranking_does():
    options = {"bipartite": True, "time": "day"}
    table = nx_rnce.compare(purchases(100), "prone", tasks="ranking", repeats=1, dim=4, **options).set_index("method")
    expected = nx_rnce.evaluate.ranking(purchases(100), "prone", dim=4, **options)
    assert table["recall@10"].to_dict() == expected["recall@10"].to_dict()


def test_the_other_end_may_ask(shop):
    found = shop.top(4, targets=[5, 6], candidates=range(100), bare_ids=True)
    assert (
        found.target.tolist() == [5] * 4 + [6] * 4
        and (found.source % 4 == found.target % 4).all()
        and found.source.max() < 100
    )
    np.testing.assert_allclose(shop.score(found), found.score, atol=1e-4)
    assert set(shop.best(50).source.str[0]) == {"user"}


def test_ids_as_people_have_them(shop):
    expected = shop.top(3, sources=[5], candidates=range(60))
    in_stock = np.arange(120) < 60
    for sources, candidates in (
        (["5"], in_stock),
        (np.array([5.0]), pd.Series(in_stock[::-1], np.arange(120)[::-1])),
        ([("user", "5")], [*range(60), *range(900, 990)]),
    ):
        pd.testing.assert_frame_equal(shop.top(3, sources, candidates), expected)
    with pytest.warns(UserWarning, match="1 of the 2 sources.*999"):
        pd.testing.assert_frame_equal(shop.top(3, [999, 5], range(60)), expected)
    with pytest.raises(TypeError, match="candidates is a mask"):
        shop.top(candidates=in_stock[:100])


def test_a_history_in_any_form(shop):
    items, row = [2, 6, 10], np.isin(np.arange(120), [2, 6, 10])
    forms = [
        dict.fromkeys(items, 1),
        pd.Series(1, items, name="count"),
        pd.Series(items),
        pd.Series(items, [7, 8, 9], name="item"),
    ]
    forms += [
        row,
        1 * row,
        (1.0 * row).tolist(),
        sp.csr_matrix(row),
        sp.csr_array(row[None]),
        pd.DataFrame({"user": 999, "item": items}),
    ]
    for history in forms:
        pd.testing.assert_frame_equal(shop.top_for(history), shop.top_for(items))
    assert len(shop.top_for([0, 0, 5, 7])) == 10  # which is no row, however many zeros it has
    for history, message in (
        (row[None, :100], "row of a matrix"),
        (5 * row, "could be ids, or a row"),
        (pd.Series([4, 5], [8, 9]), "to_dict"),
        (purchases(), "several sources"),
        ({2: -1}, "weight"),
    ):
        with pytest.raises(ValueError, match=message):
            shop.top_for(history)


@pytest.mark.slow
def test_a_newcomer_is_known_by_features_alone():
    users = pd.DataFrame({"team": list("abcd") * 100, "age": np.arange(400) % 37}).rename_axis("user")
    links = nx_rnce.LinkPredictor(purchases(), features=users, time=False, seed=0)
    for team in range(4):
        assert (links.top_for(features={"team": "abcd"[team], "age": 20}, bare_ids=True).target % 4 == team).all()
    assert (links.top_for([2], features=users.iloc[[2]], bare_ids=True).target % 4 == 2).all()
    with pytest.raises(ValueError, match="nothing in common"):
        links.top_for(features={"colour": "red"})


def test_vectors_alone_take_the_same_requests(shop):
    found = nx_rnce.predict_links(shop.vectors, purchases(), 3, targets=["5"], candidates=range(900), bare_ids=True)
    assert found.target.tolist() == [5] * 3 and (found.source % 4 == 1).all()
    for table in found, shop.top(1, [3]):
        assert len(nx_rnce.edge_vectors(shop.vectors, table)) == len(shop.score(table)) == len(table)


def test_an_explanation_adds_up_and_names_the_nodes(graph, links, shop):
    for source, target, score in links.best(5).itertuples(index=False):
        for ends in (source, target), (target, source):
            why = links.explain(*ends, limit=None)
            assert why.contribution.sum() == pytest.approx(score, abs=1e-4) and why.evidence.iloc[-1] == "baseline"
            shared = set(nx.common_neighbors(graph[0], *ends))
            assert set(why.set_index("evidence").via[f"{len(shared)} shared neighbours"]) <= shared
            assert why.evidence.str.contains(f"node {ends[0]} has {graph[0].degree[ends[0]]} edges").any()
    assert links.importance.index[0] == "shared neighbours"
    owned = {("item", item) for item in purchases().query("user == 3").item}
    assert set() < {node for via in shop.explain(3, shop.top(1, [3]).target[0]).via for node in via} <= owned


def test_probabilities_match_the_share_of_hits():
    G = nx.random_geometric_graph(1200, 0.07, seed=0)
    hidden = {edge for edge in G.edges if hash(edge) % 10 == 0}
    G.remove_edges_from(hidden)
    links = nx_rnce.LinkPredictor(G, seed=0)
    best = links.best(len(hidden))
    hits = [pair in hidden for pair in zip(best.source, best.target, strict=True)]
    assert links.probability(best).mean() == pytest.approx(np.mean(hits), rel=0.25)
    assert links.probability([next(iter(G.edges)), (0, 0)]).tolist() == [1, 0]


def test_the_command_writes_probabilities_and_reasons(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    purchases(60).to_csv("log.csv", index=False)
    flags = "--time day --horizon 10 --repeats --probability --reasons -k 2 -o links.csv --seed 0"
    assert main(["links", "log.csv", *flags.split()]) == 0
    found = pd.read_csv("links.csv")
    assert found.columns.tolist() == ["user", "item", "score", "probability", "reasons"]
    assert found.probability.between(0, 1).all() and found.reasons.str.len().min() > 5
