"""NodeRegressor and its command, as users meet them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import r2_score

import nx_rnce
from nx_rnce.cli.main import main
from nx_rnce.labels.error_table import ErrorTable
from nx_rnce.labels.freaks import are_far_off
from nx_rnce.labels.numbers import Compression, NumberScale, scales_to_try
from tests.helpers import slow_except

NODES, KNOWN = 1500, 600
RANDOM = np.random.default_rng(0)
G = nx.planted_partition_graph(5, NODES // 5, 0.03, 0.001, seed=0)
FEATURES = pd.DataFrame({"size": RANDOM.normal(size=NODES), "noise": RANDOM.normal(size=NODES)})
SIGNAL = np.arange(NODES) // (NODES // 5) / 3 + FEATURES["size"] * 0.7
NORMAL = SIGNAL + RANDOM.normal(0, 0.4, NODES)
TRAIN, TEST = np.split(RANDOM.permutation(NODES), [KNOWN])
SHAPES = {
    "normal": NORMAL,
    "lognormal": 50 * np.exp(1.5 * NORMAL),
    "many zeros": np.maximum(np.exp(NORMAL) - 1.2, 0),
    "skewed to the left": -np.exp(NORMAL),
    "far from 0": 1e12 + NORMAL,
}


def regressor(G, values, **options):
    return nx_rnce.NodeRegressor(G, values, **{"seed": 0, "workers": 1} | options)


@pytest.fixture(scope="module")
def model():
    return regressor(G, NORMAL[TRAIN], features=FEATURES)


def test_it_predicts_nearly_as_well_as_can_be_and_reports_so(model):
    found = model.predict()
    assert found.columns.tolist() == ["node", "value", "low", "high"] and set(found.node) == set(TEST)
    score = r2_score(NORMAL[found.node], found.value)
    assert score > r2_score(NORMAL, SIGNAL) - 0.05 and model.report.r2.iloc[0] == pytest.approx(score, abs=0.05)
    assert model.report.index.tolist() == ["NodeRegressor", "mean", "neighbours' mean", "features alone"]
    assert model.report.r2["mean"] == 0 and model.report.r2[1:].max() < score - 0.15


@pytest.mark.parametrize("sign", [1, -1])
def test_intervals_reach_zero_where_even_the_likeliest_often_spend_nothing(sign):
    random = np.random.default_rng(0)
    chances = random.uniform(0, 0.6, 2400)
    spent = sign * (random.random(2400) < chances) * random.uniform(80, 120, 2400)
    scale = NumberScale.of(spent[:400], Compression(0.0, 0.0))
    predictions = scale.standardized(sign * 100 * chances)
    table = ErrorTable.of(predictions[:400], scale.targets(spent[:400]), scale)
    _, lows, highs = table.estimates(predictions[400:], scale)
    is_covered = (lows <= spent[400:]) & (spent[400:] <= highs)
    assert is_covered[chances[400:] > 0.57].mean() > 0.85


def test_a_few_wrong_zeros_leave_the_intervals_narrow_and_stand_out():
    expected = np.linspace(-20, 200, 300)
    values = np.maximum(expected + np.random.default_rng(0).normal(0, 8, 300), 0)
    values[wrong := [270, 280, 290]] = 0
    scale = NumberScale.of(values, Compression(0.0, 0.0))
    predictions, truth = scale.standardized(np.maximum(expected, 0)), scale.targets(values)
    table = ErrorTable.of(predictions, truth, scale)
    _, lows, highs = table.estimates(predictions, scale)
    assert (highs - lows).max() < 40
    assert sorted(np.argsort(table.surprises(predictions, truth))[-3:]) == wrong


def test_only_values_that_are_far_from_normal_are_tried_on_further_scales():
    assert [scale.width for scale in scales_to_try(NORMAL.to_numpy() + 10)] == [0]
    own_unit, logarithm, *_ = scales_to_try(amounts := np.exp(NORMAL.to_numpy()))
    assert own_unit.width == 0 and np.corrcoef(logarithm.targets(amounts), NORMAL)[0, 1] > 0.998


@pytest.mark.slow
@pytest.mark.parametrize(("known", "share"), [(100, 0.4), (KNOWN, 0.2), (KNOWN, 0.01)])
@pytest.mark.parametrize("multiplies", [True, False])
def test_each_price_tier_gets_its_own_values_and_intervals(multiplies, known, share):
    is_dear = pd.Series(np.random.default_rng(1).random(NODES) < share)
    prices = 100 + 10 * NORMAL
    prices = prices * np.where(is_dear, 50, 1) if multiplies else prices + 5000 * is_dear
    features = FEATURES.assign(tier=is_dear.map({True: "dear", False: "cheap"}))
    asked = [node for node in TEST if G[node]]  # no known node is isolated
    found = regressor(G, prices[TRAIN[:known]], features=features).predict(asked).set_index("node")
    truth, is_dear = prices[asked], is_dear[asked]
    np.testing.assert_allclose(found.value, truth, rtol=0.25)
    assert r2_score(truth[~is_dear], found.value[~is_dear]) > 0.5
    assert truth.between(found.low, found.high).groupby(is_dear).mean().min() > 0.7


@pytest.mark.slow
def test_a_linear_trend_goes_on_beyond_the_known_values_and_a_code_does_not():
    far, code = TEST[:2]
    features = FEATURES.copy()
    features.loc[[far, code], "size"] = 20, 999999
    with pytest.warns(UserWarning, match=f"2 nodes point far beyond all known values: {code}, {far}"):
        model = regressor(G, (NORMAL + 3 * FEATURES["size"])[TRAIN], features=features)
    with pytest.warns(UserWarning, match="point far beyond"):
        updated = nx_rnce.update(model, pd.DataFrame(), keep=True)
    for answering in model, updated:
        found = answering.predict([far, code])
        assert found.value[0] == pytest.approx(3.7 * 20, rel=0.1) and found.value[1] < 20
        assert (found.low < 20).all() and (found.high > 3.7 * features["size"][[far, code]].to_numpy()).all()
    assert model.explain(far).contribution.sum() == pytest.approx(model.predict([far]).value[0])


@pytest.mark.slow
def test_a_weak_trend_only_widens_the_interval():
    features = FEATURES.copy()
    features.loc[TEST[0], "size"] = 10
    found = regressor(G, NORMAL[TRAIN], features=features).predict(TEST[:1])
    assert found.value[0] < 1.3 * NORMAL[TRAIN].max() < 7 + 2 / 3 < found.high[0]


@pytest.mark.slow
def test_it_learns_the_effects_of_rare_columns_among_many():
    generator = np.random.default_rng(0)
    categories = generator.integers(60, size=800)
    features = sp.csr_array(np.hstack([np.eye(60)[categories], generator.random((800, 300)) < 0.03]))
    values = pd.Series(generator.normal(size=60)[categories] + generator.normal(0, 0.1, 800))
    found = regressor(nx.gnm_random_graph(800, 2400, seed=0), values[:600], features=features).predict()
    assert r2_score(values[found.node], found.value) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_an_amount_that_is_the_sum_of_skewed_features_is_predicted_up_to_the_largest(seed):
    random = np.random.default_rng(seed)
    earlier = random.lognormal(3, 1.5, (NODES, 2))
    expected = pd.Series(earlier @ [2, 0.5])
    model = regressor(G, (expected * random.normal(1, 0.05, NODES))[TRAIN], features=pd.DataFrame(earlier))
    largest = expected[TEST].nlargest(20)
    np.testing.assert_allclose(model.predict(largest.index).value, largest, rtol=0.1)
    assert model.report.r2["features alone"] > 0.98


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_nine_in_ten_lie_in_their_intervals_and_the_values_are_means(shape):
    values = SHAPES[shape]
    model = regressor(G, values[TRAIN], features=FEATURES)
    found, truth = model.predict(TEST), values[TEST].to_numpy()
    assert 0.86 < np.mean((found.low <= truth) & (truth <= found.high)) < 0.95
    assert abs(found.value.mean() - truth.mean()) < 0.08 * truth.std() and r2_score(truth, found.value) > 0.45
    assert ((found.low <= found.value) & (found.value <= found.high)).all()
    assert found.low.min() >= 0 or values.min() < 0
    assert model.explain(TEST[0]).contribution.sum() == pytest.approx(found.value[0], rel=1e-5)


def test_an_explanation_credits_what_tells(model):
    largest = FEATURES["size"][TEST].idxmax()
    why = model.explain(largest).set_index("evidence")
    assert why.index[0] == "its features" and why.index[-1] == "baseline"
    assert why.via["values nearby"] and set(why.via["values nearby"]) <= set(TRAIN)


def test_doubtful_finds_mistyped_values():
    values = NORMAL[TRAIN].copy()
    values.iloc[:5] += [3, -3, 3, -3, 3]
    found = regressor(G, values, features=FEATURES).doubtful(5)
    assert set(found.node) == set(TRAIN[:5]) and found.value.tolist() == values[found.node].tolist()


@pytest.mark.parametrize("counts", slow_except([(KNOWN, 1), (KNOWN, 3), (45, 1), (100, 2)], (KNOWN, 1)), ids=str)
def test_a_few_freak_values_are_named_and_do_not_raise_the_others(counts):
    (known, freaks), values = counts, 100 * np.exp(NORMAL / 3)
    given = values[TRAIN[:known]].mask(np.arange(known) < freaks, 1e6)
    with pytest.warns(UserWarning, match=f"such as 1e.*at {freaks} node.*{TRAIN[0]}.*less extreme"):
        found = regressor(G, given, features=FEATURES).predict(TEST)
    assert found.value.mean() == pytest.approx(values[TEST].mean(), rel=0.05 if known == KNOWN else 0.15)
    assert r2_score(values[TEST], found.value) > (0.65 if known == KNOWN else 0.2)


@pytest.mark.slow
def test_a_lone_zero_among_skewed_amounts_changes_the_other_answers_little():
    amounts = 100 * np.exp(NORMAL[TRAIN])
    clean, with_zero = (
        regressor(G, given, features=FEATURES).predict(TEST)
        for given in (amounts, amounts.mask(np.arange(KNOWN) == 0, 0))
    )
    for column in "value", "low", "high":
        assert np.median(np.abs(with_zero[column] / clean[column] - 1)) < 0.1


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_extreme_values_that_a_feature_predicts_are_no_freaks():
    is_special = np.isin(np.arange(NODES), [*TRAIN[:3], *TEST[:3]])
    values = NORMAL + 300 * is_special
    model = regressor(G, values[TRAIN], features=FEATURES.assign(special=is_special * 1.0))
    np.testing.assert_allclose(model.predict(TEST[:3]).value, values[TEST[:3]], rtol=0.1)
    assert r2_score(values[TEST[3:]], model.predict(TEST[3:]).value) > 0.6


@given(st.integers(0, 999), st.integers(30, 3000), st.integers(0, 2), st.floats(0, 0.3), st.sampled_from([-1, 1]))
def test_only_values_beyond_a_wide_gap_are_far_off(seed, count, far_count, share_of_zeros, sign):
    random = np.random.default_rng(seed)
    values = random.lognormal(0, 0.7, count) * (random.random(count) > share_of_zeros)
    values[:far_count] = sign * 999
    np.testing.assert_array_equal(are_far_off(values), np.arange(count) < far_count)


def test_among_few_amounts_that_are_not_zero_only_a_very_wide_gap_counts():
    assert not are_far_off(np.array([0.0] * 200 + [5, 8, 300])).any()
    assert np.flatnonzero(are_far_off(np.array([0.0] * 200 + [50, 999999]))).tolist() == [201]


@pytest.mark.slow
def test_a_code_among_ratings_leaves_their_ceiling():
    stars = (NORMAL + 3.5).round().clip(1, 5)[TRAIN].mask(np.arange(KNOWN) == 0, 99)
    with pytest.warns(UserWarning, match="such as 99"):
        assert regressor(G, stars, features=FEATURES).predict().high.max() == 5


def test_no_answer_lies_beyond_an_end_that_many_values_share():
    stars = NumberScale.of(np.repeat([1.0, 2, 3, 4, 5], 10), Compression(3, 0))
    assert stars.values(np.array([-9, 9])).tolist() == [1, 5]
    lowest, highest = NumberScale.of(np.linspace(1, 5, 50), Compression(3, 0)).values(np.array([-9, 9]))
    assert lowest < 1 and highest > 5


@pytest.mark.slow
def test_the_intervals_of_nodes_that_an_update_adds_hold_too(tmp_path):
    values, late = SIGNAL + 0.2 * (NORMAL - SIGNAL), TEST[:300]
    early = G.subgraph(set(G) - set(late))
    first = regressor(early, values[TRAIN], features=FEATURES.drop(late))
    nx_rnce.save(nx_rnce.update(first, G, features=FEATURES), tmp_path / "model.npz")
    found = nx_rnce.update(nx_rnce.load(tmp_path / "model.npz"), pd.DataFrame(), keep=True).predict(TEST)
    is_inside, widths = values[TEST].between(found.low.values, found.high.values), found.high - found.low
    assert 0.84 < is_inside[late].mean() < 0.97 and widths[:300].mean() > 1.02 * widths[300:].mean()


@pytest.mark.slow
@pytest.mark.parametrize("columns", [1, 4])
def test_a_node_that_an_update_adds_is_judged_by_its_own_features(columns):
    features = pd.DataFrame(np.random.default_rng(1).normal(size=(NODES, columns)))
    values, late = np.arange(NODES) // (NODES // 5) + 2 * features[0] + 0.5 * (NORMAL - SIGNAL), TEST[:150]
    first = regressor(G.subgraph(set(G) - set(late)), values[TRAIN], features=features.drop(late))
    errors = (nx_rnce.update(first, G, features=features).predict(TEST).value - values[TEST].to_numpy()).abs()
    assert errors[:150].mean() < 1.3 * errors[150:].mean()


def test_a_few_rare_losses_in_each_range_still_count_in_the_mean():
    medians, errors = np.random.default_rng(0).normal(size=(2, 1200)) * [[0.2], [0.05]]
    values = np.exp(medians + errors)
    values[np.argsort(medians)[100::200]] = 100
    scale = NumberScale.of(values, Compression(0, 0.1))
    predictions = scale.standardized(np.exp(medians))
    expected, _, _ = ErrorTable.of(predictions, scale.standardized(values), scale).estimates(predictions, scale)
    assert expected.mean() == pytest.approx(values.mean(), rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.02])
def test_intervals_hold_where_a_range_of_predictions_spans_two_tiers(noise):
    graph = nx.planted_partition_graph(3, NODES // 3, 0.012, 0, seed=0)
    values = 10.0 ** (np.arange(NODES) // (NODES // 3)) * (1 + noise * (NORMAL - SIGNAL) / 0.4)
    known, others = np.split(np.concatenate([TRAIN, TEST]), [700])
    found = regressor(graph, values[known], features=FEATURES).predict(others)
    assert values[others].between(found.low.to_numpy(), found.high.to_numpy()).mean() > 0.88


def test_intervals_widen_where_the_errors_grow():
    random = np.random.default_rng(0)
    means = random.uniform(0, 3, 3700)
    values = 10 * means + np.exp(means) * random.normal(size=len(means))
    scale = NumberScale.of(values[:700], Compression(0, 0))
    table = ErrorTable.of(scale.standardized(10 * means[:700]), scale.standardized(values[:700]), scale)
    _, lows, highs = table.estimates(scale.standardized(10 * means[700:]), scale)
    is_inside = (lows < values[700:]) & (values[700:] < highs)
    assert is_inside[means[700:] > 2.4].mean() > 0.8


@pytest.mark.slow
def test_rare_large_amounts_count_in_the_expected_values():
    random = np.random.default_rng(0)
    losses = pd.Series(np.where(random.random(NODES) < 0.03, 1000, 1) * random.lognormal(0, 0.3, NODES))
    with pytest.warns(UserWarning, match=f"at {(losses[TRAIN] > 100).sum()} nodes.*count in every"):
        found = regressor(G, losses[TRAIN]).predict()
    assert found.value.mean() == pytest.approx(losses[TRAIN].mean(), rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_spikes_that_nothing_predicts_are_shared_out_evenly(seed):
    stars = (NORMAL + 3.2).round().clip(1, 5).mask(np.random.default_rng(seed).random(NODES) < 0.1, 99)
    with pytest.warns(UserWarning, match="such as 99.*count in every"):
        found = regressor(G, stars[TRAIN[:300]], features=FEATURES).predict(TEST)
    assert r2_score(stars[TEST], found.value) > -0.05


@pytest.mark.slow
def test_intervals_widen_where_growth_goes_on_beyond_the_known_values():
    amounts, known = np.exp(FEATURES["size"] + 0.1 * NORMAL), TRAIN[FEATURES["size"][TRAIN] < 0.5]
    beyond = TEST[FEATURES["size"][TEST] > 1.5]
    found = regressor(G, -amounts[known], features=FEATURES).predict(beyond)
    assert np.mean(found.low.values < -amounts[beyond]) > 0.9 and found.high.max() <= 0


@pytest.mark.slow
def test_it_learns_the_hours_between_two_dates_that_span_years():
    random = np.random.default_rng(0)
    starts, hours = 1.7e9 + random.uniform(0, 1e8, NODES), pd.Series(random.uniform(2, 48, NODES))
    features = pd.DataFrame({"start": starts, "end": starts + 3600 * hours})
    found = regressor(G, (hours + NORMAL)[TRAIN], features=features).predict(TEST)
    assert r2_score((hours + NORMAL)[TEST], found.value) > 0.95


def test_the_answers_are_the_same_on_more_threads(model):
    other = regressor(G, NORMAL[TRAIN], features=FEATURES, workers=3)
    pd.testing.assert_frame_equal(other.predict(), model.predict(), check_exact=True)


@pytest.mark.parametrize("count", [2, 3, 9])
def test_few_values_give_an_empty_report_and_wide_intervals(count):
    model = regressor(nx.karate_club_graph(), {4 * node: node % 3 for node in range(count)})
    found = model.predict()
    assert model.report.empty and found.value.between(-1, 3).all() and (found.high - found.low > 1).all()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({0: 1, 1: 1}, "All known values are 1"),
        ({0: 1e-200, 1: 3e-200}, "run from 1e-200 to 3e-200.*another unit"),
        ({0: None}, "no number"),
        ({0: 1, 1: "high"}, "Node 1 has the value 'high', which is no number"),
        ({0: 1, 1: np.inf}, "Node 1 has the value inf"),
        (pd.Series([1, 2, 3], [0, 1, 1]), "Node 1 has several values"),
        ({0, 1}, "is a set"),
    ],
)
def test_bad_values_are_named(values, message):
    with pytest.raises((ValueError, TypeError), match=message):
        regressor(nx.karate_club_graph(), values)


@settings(max_examples=8)
@given(st.integers(0, 999), st.floats(0.5, 2))
def test_a_lognormal_amount_gets_its_exact_mean_and_quantiles(seed, spread):
    medians, errors = np.random.default_rng(seed).normal(size=(2, 20_000)) * [[spread], [0.5]]
    values = np.exp(medians + errors)
    scale = scales_to_try(values)[1]
    table = ErrorTable.of(scale.standardized(np.exp(medians)), scale.standardized(values), scale)
    estimates = table.estimates(scale.standardized(np.ones(1)), scale)
    np.testing.assert_allclose(np.ravel(estimates), np.exp([0.5**2 / 2, -1.645 * 0.5, 1.645 * 0.5]), rtol=0.12)


def test_the_command_reads_a_file_or_a_column_and_answers_for_new_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    nx.to_pandas_edgelist(nx.path_graph(60)).to_csv("edges.csv", index=False)
    pd.DataFrame({"source": [60, 60], "target": [50, 52]}).to_csv("new.csv", index=False)
    nodes = pd.DataFrame({"spend": [f"${100 * node:,}.50" if node % 2 == 0 else None for node in range(60)]})
    nodes.rename_axis("id").to_csv("nodes.csv")

    def run(arguments):
        assert main(f"regress {arguments} -o out.csv".split()) == 0
        return pd.read_csv("out.csv").set_index("node")

    found = run("edges.csv --values nodes.csv --seed 0 --save model.npz")
    assert len(found) == 30 and found.value[31] == pytest.approx(3100, abs=400) and "r2" in capsys.readouterr().err
    pd.testing.assert_frame_equal(run("edges.csv --node-file nodes.csv --values spend --seed 0"), found)
    assert run("new.csv --model model.npz").value[60] == pytest.approx(5100, abs=700)
    assert run("--model model.npz --doubtful 3").columns.tolist() == ["value", "predicted", "low", "high"]
    for arguments in "regress edges.csv", "classify --model model.npz", "similar model.npz 3":
        assert main(arguments.split()) == 1
