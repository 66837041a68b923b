"""A link predictor in daily use: results that can be passed on, readable reasons, unusual edges and nightly jobs."""

import functools
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nx_rnce
from nx_rnce.cli.main import main
from nx_rnce.validation.splitters import EdgeFolds
from tests.helpers import slow_except


def drugs():
    random = np.random.default_rng(0)
    rows = [(f"drug {n}", "in class", f"class {n % 30}") for n in range(300)]
    rows += [(f"drug {n}", "binds", f"gene {(n % 30 + random.integers(4)) % 30}") for n in range(300) for _ in "ab"]
    rows += [(f"drug {n}", "treats", f"disease {n % 30}") for n in range(300) if n % 11]
    return pd.DataFrame(rows, columns=["head", "kind", "tail"]).drop_duplicates().assign(relation="unused")


def log(rows=2500):
    random = np.random.default_rng(0)
    sources = random.integers(100, size=rows)
    targets = (sources + random.geometric(0.15, rows) % 99 + 1) % 100
    stars = np.where((sources == 7) | (targets >= 90), 1, 5)
    dates = pd.date_range("2025", periods=rows, freq="h")
    return pd.DataFrame({"source": sources, "target": targets, "date": dates, "stars": stars})


SHOP = log().rename(columns={"source": "user", "target": "item"})
CASES = {
    "plain": (nx.les_miserables_graph(), {}),
    "features": (log().iloc[:, :2], {"features": np.eye(10)[np.arange(100) // 10]}),
    "rated messages": (log(), {"directed": True}),
    "contacts": (log(), {"horizon": "next"}),
    "shop": (SHOP, {"horizon": "1 week"}),
    "facts": (drugs(), {"edge_type": "kind"}),
    "one relation": (drugs(), {"edge_type": "kind", "relation": "treats"}),
}


@functools.cache
def fitted(case):
    G, options = CASES[case]
    return nx_rnce.LinkPredictor(G, seed=0, **options)


def relation_of(case):
    return "treats" if case == "facts" else None


@pytest.mark.parametrize("case", slow_except(CASES, "plain", "shop"))
def test_a_result_has_the_probabilities_and_reasons_of_its_pairs_and_can_be_passed_on(case):
    links, relation = fitted(case), relation_of(case)
    best = links.best(12, relation, probability=True, reasons=True)
    by_target = links.top(2, targets=best.target[:3], relation=relation, probability=True, reasons=True)
    for found in best, by_target:
        assert ("relation" in found) == (case in ("facts", "one relation"))
        np.testing.assert_allclose(links.score(found), found.score, atol=1e-3)
        np.testing.assert_allclose(links.probability(found), found.probability, rtol=1e-3)
        for pair in found.itertuples():
            why = links.explain(pair.source, pair.target, relation, limit=None)
            assert any(map(pair.reasons.startswith, why.evidence[why.contribution > 0]))


@pytest.mark.parametrize("case", slow_except(CASES, "plain", "shop"))
def test_explanations_are_short_add_up_and_never_go_via_their_ends(case):
    links, relation = fitted(case), relation_of(case)
    edges = links.unusual(10**6, relation)
    for pair in pd.concat([links.top(3, relation=relation)[::25], edges[:3], edges[-3:]]).itertuples():
        score = links.score([(pair.source, pair.target)], relation)[0]
        short, whole = (links.explain(pair.source, pair.target, relation, limit=limit) for limit in (4, None))
        assert len(short) <= 7 and not whole.evidence.str.contains("weaker").any()
        for why in short, whole:
            assert why.contribution.sum() == pytest.approx(score, abs=1e-3) and why.evidence.iloc[-1] == "baseline"
            assert not why.evidence.str.contains("the source|the target").any()
            assert not any(end in via for via in why.via for end in (pair.source, pair.target))


@pytest.mark.parametrize("case", slow_except(CASES, "plain", "shop"))
def test_a_visitor_gets_probabilities_and_explanations(case):
    links, relation = fitted(case), relation_of(case)
    history = links.best(3, relation).target.tolist()
    if case in ("facts", "one relation"):
        history = pd.DataFrame({"kind": ["in class", "binds"], "tail": ["class 3", "gene 4"]})
    found = links.top_for(history, 3, relation=relation, probability=True, reasons=True)
    assert found.probability.between(0, 1).all() and found.probability.is_monotonic_decreasing
    for pair in found.itertuples():
        why = links.explain_for(history, pair.target, relation, limit=None)
        assert why.contribution.sum() == pytest.approx(pair.score, abs=1e-3) and pair.reasons
    if case in ("facts", "one relation"):
        assert found.target[0] == "disease 3" and found.relation[0] == "treats"
        assert found.probability[0] > max(0.3, 10 * found.probability[1])


def test_a_visitor_with_features_alone_is_explained_by_the_nodes_like_it():
    links, features = fitted("features"), np.eye(10)[3]
    found = links.top_for(features=features, k=1, probability=True, reasons=True)
    why = links.explain_for([], found.target[0], features=features)
    assert why.contribution.sum() == pytest.approx(found.score[0], abs=1e-3) and "similar features" in found.reasons[0]
    assert why.via[0] and all(node // 10 == 3 for node in why.via[0])


def test_a_visitor_of_whom_nothing_is_known_is_offered_what_is_popular():
    random = np.random.default_rng(0)
    users = random.integers(400, size=5000)
    shop = pd.DataFrame({"user": users, "item": 1000 + users % 10 + 10 * random.geometric(0.07, 5000).clip(max=30)})
    links, buyers = nx_rnce.LinkPredictor(shop, seed=0), shop.drop_duplicates().item.value_counts(normalize=True)
    found = links.top_for([], 5, probability=True, reasons=True)
    np.testing.assert_allclose([found.probability, buyers[found.target]], [buyers[:5]] * 2, rtol=1e-4)
    assert found.reasons[0] == links.explain_for([], found.target[0]).evidence[0] == "its popularity"


@pytest.mark.slow
def test_features_are_said_to_be_alike_where_they_are():
    random = np.random.default_rng(0)
    users = random.integers(400, size=3000)
    shop = pd.DataFrame({"user": users, "item": 1000 + users % 10 + 10 * random.integers(30, size=3000)})
    genres = pd.DataFrame({"item": range(1000, 1300), "genre": [f"g{item % 10}" for item in range(300)]})
    links = nx_rnce.LinkPredictor(shop, features=genres, seed=0)
    for pair in links.top(1, range(20)).itertuples():
        fitting, other = (links.explain(pair.source, item, limit=None) for item in (pair.target, pair.target ^ 1))
        assert fitting.contribution[fitting.evidence.str.contains(r"features, .* is like")].item() > 0
        assert not other.evidence.str.contains(r"features, .* is like").any()


@pytest.mark.slow
def test_a_bare_history_takes_the_relation_that_leads_to_its_nodes():
    links, named = fitted("facts"), pd.DataFrame({"kind": ["in class", "binds"], "tail": ["class 3", "gene 4"]})
    pd.testing.assert_frame_equal(
        *(links.top_for(history, 3, relation="treats") for history in (named, ["class 3", "gene 4"]))
    )
    with pytest.raises(TypeError, match="one relation"):
        links.top(1, relation=["treats", "binds"])
    with pytest.warns(UserWarning, match="'Treats' is new"):
        nx_rnce.update(links, drugs()[:1].assign(kind="Treats"), keep=True)


@pytest.mark.slow
def test_a_relation_s_probabilities_add_up_to_no_more_than_its_missing_tenth():
    random = np.random.default_rng(0)
    harms = [(drug, effect) for drug in range(300) for effect in set(random.geometric(0.05, random.geometric(0.3)))]
    harms = pd.DataFrame([(f"drug {drug}", "causes", f"effect {effect}") for drug, effect in harms])
    facts = pd.concat([drugs().iloc[:, :3], harms.set_axis(["head", "kind", "tail"], axis=1)])
    links = nx_rnce.LinkPredictor(facts, edge_type="kind", seed=0)
    calibrations = links._state.models[-1].calibrations
    calibrations["new"] = calibrations["new"].lowered(-2)  # far too sure
    pairs = [(f"drug {drug}", effect) for drug in range(300) for effect in harms[2].unique()]
    chances = links.probability(pairs, "causes")
    assert chances[chances < 1].sum() == pytest.approx(len(harms) / 9, rel=0.25)


@pytest.mark.slow
def test_rules_never_speak_against_a_pair_and_those_not_shown_are_summed():
    links = fitted("facts")
    for pair in links.best(20, "treats").itertuples():
        why = links.explain(pair.source, pair.target, "treats", limit=None)
        assert (why.contribution[why.evidence.str.contains("confidence|of those")] > 0).all()
    assert links.explain("drug 33", "disease 3", "treats", limit=1).evidence.str.contains("more rules").any()


def test_unusual_hides_a_small_node_s_edges_one_at_a_time():
    table = nx_rnce.to_csr(nx.complete_bipartite_graph(8, 300)).edge_table()
    folds = EdgeFolds(table, False, np.random.default_rng(0), spares_nodes=True)
    for fold in range(10):
        hidden = folds.split(fold / 10, (fold + 1) / 10).hidden
        assert np.bincount(np.append(hidden.sources, hidden.targets))[8:].max() == 1


@pytest.mark.slow
def test_ratings_given_are_kept_apart_from_ratings_received():
    table = log()
    given, received = table[table.source == 7], table[table.target == 7]
    texts = {
        text for source in range(20, 60) for text in fitted("rated messages").explain(source, 7, limit=None).evidence
    }
    assert f"node 7 has given {len(given)} dislikes" in texts
    assert f"node 7 has received {len(received)} likes" in texts


@pytest.mark.slow
def test_rules_share_their_contribution_by_their_strength():
    why = fitted("facts").explain("drug 33", "disease 3", "treats", limit=None)
    rules = why.assign(confidence=why.evidence.str.extract(r"confidence (.*)\)")[0].astype(float)).dropna()
    assert len(rules) > 2 and re.match(
        r"drug 33 in class class 3, (drug \d+) in class class 3, \1 treats disease 3 \(rule", rules.evidence.iloc[0]
    )
    assert rules.contribution.iloc[0] > 3 * rules.contribution[rules.confidence.idxmin()] > 0
    assert fitted("facts").importance_of("treats").index[0].endswith("so treats")
    assert not any(name.endswith("so treats") for name in fitted("facts").importance_of("binds").index)


@pytest.mark.slow
def test_a_fit_for_one_relation_reports_on_more_of_it_and_answers_only_that(tmp_path):
    links = fitted("one relation")
    assert links.report.index.unique("relation").tolist() == ["treats"]
    assert links.report.edges.iloc[0] > 1.25 * fitted("facts").report.loc["treats"].edges.iloc[0]
    best = links.best(20)
    assert (best.source.str[5:].astype(int) % 30 == best.target.str[8:].astype(int)).all()
    nx_rnce.save(links, tmp_path / "links.npz")
    updated = nx_rnce.update(nx_rnce.load(tmp_path / "links.npz"), drugs())
    pd.testing.assert_frame_equal(updated.best(20), best)
    with pytest.raises(ValueError, match="fitted for 'treats' only"):
        links.top(relation="binds")


@pytest.mark.slow
def test_no_hidden_fact_reaches_the_vectors_that_folds_share():
    random = np.random.default_rng(0)
    heads, tails = random.integers(150, size=(2, 500))
    others = pd.DataFrame({"head": random.integers(150, size=4000), "tail": random.integers(150, size=4000)})
    facts = pd.DataFrame(
        {"head": [*heads, *tails], "relation": ["to"] * 500 + ["from"] * 500, "tail": [*tails, *heads]}
    )
    report = nx_rnce.LinkPredictor(
        pd.concat([facts, others.assign(relation="other")]), relation="to", seed=0
    ).report.loc["to"]
    assert report.edges.iloc[0] > 100 and report["recall@10"].max() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("directed", [False, True])
def test_a_pair_has_one_score_from_either_end(directed):
    table = log(600).iloc[:, :2].assign(relation=["a", "b", "b"] * 200, time=range(600))
    links = nx_rnce.LinkPredictor(table, directed=directed, seed=0)
    found = links.top(20, targets=range(30), relation="a", repeats=True)
    pairs = found[["source", "target"] if directed else ["target", "source"]].to_numpy()
    np.testing.assert_allclose(links.score(pairs, "a"), found.score, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("columns", [[], ["date"], ["stars"], ["date", "stars", "relation"]])
def test_unusual_edges_are_those_across_groups(columns):
    random = np.random.default_rng(0)
    edges = nx.to_pandas_edgelist(nx.planted_partition_graph(8, 30, 0.4, 0, seed=0))
    sources = random.integers(240, size=20)
    edges = pd.concat(
        [edges, pd.DataFrame({"source": sources, "target": (sources + random.integers(30, 210, 20)) % 240})]
    )
    edges = edges.sample(frac=1, random_state=0).assign(
        date=pd.date_range("2025", periods=len(edges), freq="h"),
        stars=random.integers(1, 6, len(edges)),
        relation=random.choice(["a", "b"], len(edges), p=[0.8, 0.2]),
    )
    links = nx_rnce.LinkPredictor(edges[["source", "target", *columns]], seed=0)
    found = links.unusual(20)
    assert (found.source // 30 != found.target // 30).sum() >= 18 and found.score.is_monotonic_increasing
    assert found.score.max() < 0 < links.unusual(10**6).score.median() and len(links.unusual(10**6)) == len(edges)
    if "relation" in columns:
        assert set(found.relation) == {"a", "b"} and set(links.unusual(5, "b").relation) == {"b"}


def test_unusual_edges_begin_at_their_users():
    found = fitted("shop").unusual(50, bare_ids=True)
    assert set(zip(found.source, found.target, strict=True)) <= set(zip(SHOP.user, SHOP.item, strict=True))


@pytest.mark.slow
def test_the_next_contact_does_not_depend_on_which_end_is_written_first():
    table = log().drop(columns="stars")
    ordered = table.assign(source=table.iloc[:, :2].min(axis=1), target=table.iloc[:, :2].max(axis=1))
    first, second = (nx_rnce.LinkPredictor(rows[:2400], horizon="next", seed=0) for rows in (table, ordered))
    first, second = nx_rnce.update(first, table[2400:], keep=True), nx_rnce.update(second, ordered)
    pd.testing.assert_frame_equal(first.top(3, repeats=True), second.top(3, repeats=True))
    assert first.report["recall@10 with repeats"].iloc[0] < 0.9  # the other end's row would give each event away


def test_a_signed_rating_has_its_size():
    table = SHOP[["user", "item"]].drop_duplicates()
    sizes = np.array([-10, -1, 1, 10, 5])
    links = nx_rnce.LinkPredictor(table.assign(rating=sizes[table.item % 5]), seed=0)
    np.testing.assert_allclose(links.rating([(95, item) for item in range(5)]), sizes, atol=1.5)


@pytest.mark.slow
def test_the_command_fits_several_relations(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drugs().iloc[:, :3].set_axis(["head", "relation", "tail"], axis=1).to_csv("facts.csv", index=False)
    for arguments in "facts.csv --relation treats --relation binds --save model.npz", "--model model.npz":
        assert main(f"links {arguments} --best -k 2 -o out.csv".split()) == 0
        assert sorted(pd.read_csv("out.csv").relation) == ["binds", "binds", "treats", "treats"]


def test_the_command_takes_new_items_that_have_only_features(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    users = np.random.default_rng(0).integers(200, size=(1500, 2))
    shop = pd.DataFrame({"user": users[:, 0], "item": [f"i{user % 5 + 5 * (at % 12)}" for user, at in users]})
    items = pd.DataFrame({"item": [f"i{item}" for item in range(65)], "genre": list("abcde") * 13})
    for name, table in {"log": shop[3:], "day": shop[:3], "items": items[:60], "new": items[60:]}.items():
        table.to_csv(f"{name}.csv", index=False)
    assert main(["links", "log.csv", "--node-file", "items.csv", "--save", "model.npz", "-o", "out.csv"]) == 0
    assert main(["links", "day.csv", "--node-file", "new.csv", "--model", "model.npz", "-o", "out.csv"]) == 0
    assert "and 5 nodes" in capsys.readouterr().err
    assert main(["links", "model.npz"]) == 1 and "--model" in capsys.readouterr().err


@pytest.mark.slow
def test_a_nightly_job_needs_no_new_fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = SHOP.set_axis(["buyer", "ware", "when", "stars"], axis=1)
    table[:2400].to_csv("log.csv", index=False)
    table[2400:].assign(buyer=500).to_csv("day.csv", index=False)
    table[:0].to_csv("quiet.csv", index=False)

    def run(arguments):
        assert main(f"links {arguments} -k 2 --probability --reasons -o out.csv".split()) == 0
        return pd.read_csv("out.csv")

    first = run("log.csv --source buyer --target ware --time when --bipartite --horizon 7D --save model.npz")
    pd.testing.assert_frame_equal(run("--model model.npz"), first)
    pd.testing.assert_frame_equal(run("quiet.csv --model model.npz"), first)
    once, twice = (run("day.csv --model model.npz --save model.npz") for _ in range(2))
    pd.testing.assert_frame_equal(once, twice)
    assert 500 in once.buyer.tolist() and 500 in run("--model model.npz").buyer.tolist()
    assert (
        main(["links", "--model", "model.npz", "--unusual", "-k", "3", "-o", "odd.csv"]) == 0
        and len(pd.read_csv("odd.csv")) == 3
    )
    for arguments, message in [
        ("", "--model"),
        ("--model model.npz --horizon 1D", "--horizon has no effect"),
        ("log.csv --save model.csv", ".npz"),
        ("log.csv --unusual --reasons", "--reasons has no effect"),
    ]:
        capsys.readouterr()
        assert main(f"links {arguments}".split()) == 1 and message in capsys.readouterr().err


def test_forgetting_keep_brings_a_warning_though_every_node_has_new_events():
    old, new = log().iloc[:2000], log().iloc[2000:]
    links = nx_rnce.LinkPredictor(old, seed=0)
    with pytest.warns(UserWarning, match="^2,000 of 2,000 events are dropped.*keep=True"):
        nx_rnce.update(links, new)
    nx_rnce.update(links, log().iloc[500:])  # a sliding window brings none
    nx_rnce.update(links, old.assign(date=old.date.dt.floor("D")))  # nor do rounded times


def test_forgetting_keep_brings_a_warning_though_features_name_every_node():
    edges = nx.to_pandas_edgelist(nx.les_miserables_graph())
    letters = pd.Series({name: len(name) for name in [*nx.les_miserables_graph(), "Newcomer"]})
    links = nx_rnce.LinkPredictor(edges, features=letters[:-1], seed=0)
    with pytest.warns(UserWarning, match="^254 of 254 edges are dropped.*keep=True"):
        nx_rnce.update(links, [("Newcomer", "Cosette")], features=letters)
