"""Links from logs: times, repeats, the next item, ratings, and new rows."""

import datetime
import warnings

import numpy as np
import pandas as pd
import pytest

import nx_rnce
from nx_rnce.links import training
from nx_rnce.links.views import Views


def messages(events=4000, nodes=120, seed=0):
    """Half go to one steady friend, and half to whoever is in fashion that week."""
    generator = np.random.default_rng(seed)
    sources, days = generator.integers(nodes, size=events), np.sort(generator.integers(200, size=events))
    fashion = (days // 4 + generator.integers(8, size=events)) % nodes
    targets = np.where(generator.random(events) < 0.5, (sources + 60) % nodes, fashion)
    return pd.DataFrame({"source": sources, "target": targets, "time": days})


def histories(users=400, items=100):
    """Each item is followed by the next number."""
    starts = np.random.default_rng(0).integers(items, size=users)
    rows = [(user, 1000 + (start + step) % items, step) for user, start in enumerate(starts) for step in range(6)]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def ratings():
    """Each user loves one genre of 25 films, and hates the next."""
    generator = np.random.default_rng(0)
    rows = [
        (user, (user + shift) % 4 * 25 + film, stars)
        for user in range(200)
        for shift, stars in ((0, 5), (1, 1))
        for film in generator.choice(25, 6, replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "stars"])


@pytest.fixture(scope="module")
def links():
    return nx_rnce.LinkPredictor(messages(), directed=True, seed=0)


def test_it_offers_what_is_in_fashion_and_with_repeats_the_friend(links):
    assert links.top(3).target.between(47, 58).mean() > 0.9
    again = links.top(1, repeats=True)
    assert (again.target == (again.source + 60) % 120).mean() > 0.9
    assert links.probability(again).mean() == pytest.approx(1 - np.exp(-200 / 120), abs=0.08)
    np.testing.assert_allclose(links.score(again), again.score, atol=1e-4)
    report = links.report["ndcg@10 with repeats"]
    assert report["LinkPredictor"] > report[["popularity", "recent popularity", "recent partners"]].max()
    assert links.explain(0, 60).evidence.str.contains("events from node 0 to node 60, the latest").any()


@pytest.mark.slow
def test_the_unit_of_time_and_the_order_of_rows_change_nothing(links):
    log = messages().sample(frac=1, random_state=0)
    dates = (pd.Timestamp("2024-03-01", tz="Asia/Tokyo") + pd.to_timedelta(log.time, "h")).astype(str)
    for times in log.time * 0.37 - 1e6, dates:
        other = nx_rnce.LinkPredictor(log.assign(time=times), directed=True, seed=0, workers=2)
        pd.testing.assert_frame_equal(other.top(5, repeats=True), links.top(5, repeats=True), check_exact=True)


@pytest.mark.slow
def test_nothing_after_a_cut_off_reaches_what_is_learnt_before_it(monkeypatch):
    prepare_signals = training._prepare_signals

    def fit_with_late_events(shift):
        """The predictor, and the features of some pairs in each fold and then in the whole log."""
        features = []

        def record(snapshot, *arguments):
            evidence = prepare_signals(snapshot, *arguments)
            batch = Views(snapshot)().batch(np.arange(120))
            features.append(evidence.pair_features(batch, np.arange(120), 120 + np.arange(120)))
            return evidence

        monkeypatch.setattr(training, "_prepare_signals", record)
        early = messages(3600).eval("target = target + 500")
        users = np.arange(400) % 120
        late = pd.DataFrame({"source": users, "target": 500 + (users + shift) % 120, "time": 300})
        return nx_rnce.LinkPredictor(pd.concat([early, late]), seed=0), features

    fitted, first = fit_with_late_events(0)
    _, second = fit_with_late_events(1)
    assert len(first) > 3 and not np.array_equal(first[-1], second[-1])
    np.testing.assert_array_equal(first[:-1], second[:-1])
    assert fitted.report["recall@10"]["LinkPredictor"] < 0.3


@pytest.mark.slow
def test_a_column_of_dates_under_another_name_is_pointed_out():
    pairs = np.random.default_rng(0).integers(60, size=(600, 2))
    log = pd.DataFrame(pairs, columns=["source", "target"]).assign(order_date=pd.date_range("2025", periods=600))
    with pytest.warns(UserWarning, match="not later ones. Pass time='order_date' if"):
        nx_rnce.LinkPredictor(log)
    with warnings.catch_warnings(action="error"):
        nx_rnce.LinkPredictor(log, time=False)


@pytest.mark.slow
def test_horizons():
    log = messages(6000).assign(time=lambda table: pd.to_datetime(table.time, unit="D"))
    friends = [(user, (user + 60) % 120) for user in range(120)]
    for horizon, days in ("7D", 7), (datetime.timedelta(40), 40):
        fitted = nx_rnce.LinkPredictor(log, horizon=horizon, directed=True, seed=0)
        assert fitted.probability(friends).mean() == pytest.approx(1 - np.exp(-3000 / 120 * days / 200), rel=0.3)
    for table, options, message in [
        (log, {"horizon": "300D"}, "too long.*199 days"),
        (log, {"horizon": 7}, "needs a unit"),
        (log, {"horizon": "soon"}, "horizon must be"),
        (messages(), {"horizon": "7D"}, "no known unit"),
        (log, {"horizon": "7D", "time": False}, "needs times"),
        (log.assign(time=5), {"time": "time"}, "same time"),
        (log.assign(time=log.time.mask(log.index == 3)), {}, "have no time"),
        (log.assign(time="1/2/2020"), {}, "the day or the month"),
    ]:
        with pytest.raises(ValueError, match=message):
            nx_rnce.LinkPredictor(table, **options)
    with pytest.raises(ValueError, match="needs times"):
        nx_rnce.LinkPredictor(log, time=False).top(repeats=True)


@pytest.mark.slow
def test_the_next_item_follows_a_history_in_its_order():
    links = nx_rnce.LinkPredictor(histories(), horizon="next", seed=0)
    assert links.top_for([1050, 1010], k=1).target[0] == 1011 and links.top_for([1010, 1050], k=1).target[0] == 1051
    assert links.top_for(pd.DataFrame({"item": [1010, 1050], "time": [9, 2]}), k=1).target[0] == 1011
    last = histories().groupby("user").item.last()
    assert (links.top(1).target.to_numpy() == 1000 + (last.to_numpy() + 1) % 100).mean() > 0.95
    found = links.top(2, targets=[1011])
    assert (last[found.source] == 1010).all()
    np.testing.assert_allclose(links.score(found), found.score, atol=1e-4)
    assert links.explain(found.source[0], 1011).via[0][0] == 1010
    for item, words in (1011, "is like the latest items"), (1060, "is unlike the latest items"):
        assert links.explain(found.source[0], item, limit=None).evidence.str.contains(words).any()
    table = nx_rnce.evaluate.ranking(histories(), test="last", k=1)["recall@1"]
    assert table["LinkPredictor"] > 0.95 > table["three-step paths"]


def test_a_users_vector_leans_toward_recent_items():
    cosines = []
    for time in "time", False:
        kv = nx_rnce.embed(histories(), task="recommend", dim=32, time=time, seed=0)
        ends = histories().groupby("user").item.agg(["first", "last"])
        cosines.append(
            np.mean([kv.similarity(user, last) - kv.similarity(user, first) for user, first, last in ends.itertuples()])
        )
    assert cosines[0] > cosines[1] + 0.04


@pytest.mark.slow
def test_ranking_splits_at_a_date():
    log = messages(1500).assign(time=lambda table: pd.to_datetime(table.time, unit="D"))
    by_date = nx_rnce.evaluate.ranking(log, test="1970-06-30", directed=True, repeats=True)
    by_rows = nx_rnce.evaluate.ranking(
        log.query("time < '1970-06-30'"), test=log.query("time >= '1970-06-30'"), directed=True, repeats=True
    )
    assert by_date["ndcg@10"].idxmax() == "LinkPredictor"
    pd.testing.assert_series_equal(by_date.loc["recent partners"], by_rows.loc["recent partners"], atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"weight": "stars"}])
def test_it_ranks_by_what_a_user_will_like(options):
    links = nx_rnce.LinkPredictor(ratings(), seed=0, **options)
    top = links.top(5, bare_ids=True)
    assert (top.target // 25 == top.source % 4).mean() > 0.95
    assert links.rating(top).mean() > 4.5 and links.rating(top.assign(target=(top.target + 25) % 100)).mean() < 1.5
    assert (links.top_for({0: 5, 1: 5, 25: 1, 26: 1}, bare_ids=True).target < 25).all()
    disliked = ratings().query("user == 0 and stars == 1")
    assert not links.top(100, [0], bare_ids=True).target.isin(disliked.item).any()
    assert not links.probability(disliked).any()


@pytest.mark.slow
def test_update_takes_in_new_events_users_and_items():
    log = messages().set_axis(["user", "item", "when"], axis=1)
    links = nx_rnce.LinkPredictor(log, time="when", seed=0)
    news = pd.DataFrame({"when": 201, "item": [5] * 30 + [777], "user": [*range(30), 999]})
    grown = nx_rnce.update(links, news, keep=True)
    before = (links.top(5, sources=range(70, 120), bare_ids=True).target == 5).sum()
    after = (grown.top(5, sources=range(70, 120), bare_ids=True).target == 5).sum()
    assert before < 5 and after > 30 and np.isfinite(grown.score([(3, 777)]))
    assert len(grown.top(3, sources=[999])) == 3 and len(grown.vectors) == len(links.vectors) + 2
    pd.testing.assert_frame_equal(nx_rnce.update(links, pd.concat([log, news])).top(3), grown.top(3))
    with pytest.raises(ValueError, match="need a column 'when'"):
        nx_rnce.update(links, news.drop(columns="when"), keep=True)


@pytest.mark.slow
def test_update_reads_a_few_rows_on_the_old_scale():
    links = nx_rnce.LinkPredictor(ratings(), seed=0)
    best = links.top(1, [0], bare_ids=True).target[0]
    grown = nx_rnce.update(links, pd.DataFrame({"user": [0], "item": [best], "stars": [2]}), keep=True)
    assert best not in grown.top(100, [0], bare_ids=True).target.tolist() and grown.probability([(0, best)]) == 0
    table = ratings().rename(columns={"stars": "weight"})
    weighted = nx_rnce.LinkPredictor(table[:-50], seed=0)
    appended = nx_rnce.update(weighted, table[-50:], keep=True)
    replaced = nx_rnce.update(weighted, table)
    pairs = [(199, 3), (0, 99)]
    np.testing.assert_allclose(appended.score(pairs), replaced.score(pairs), atol=1e-3)
