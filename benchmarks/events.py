"""Later events, next items and signs in timed logs. DIR/timed/NAME/edges.txt.gz has source, target, time and rating."""

import warnings

import numpy as np
import pandas as pd
import protocol
from sklearn.metrics import roc_auc_score

import nx_rnce

warnings.filterwarnings("ignore", ".*not in the graph")
LOGS = "collegemsg", "enron", "high-school", "mathoverflow", "bitcoin-otc", "online-retail"
PAIR = ["source", "target"]
GAINS = 1 / np.log2(np.arange(2, 12))


def read(data, name):
    """The log, and whether it is directed. Users and items are numbered apart already."""
    folder = data / "timed" / name
    log = protocol.table(folder, "edges").rename(columns=dict(enumerate([*PAIR, "time", "rating"])))
    return log.query("source != target"), not (folder / "users.txt").exists()


def between_known_nodes(rows, past):
    return rows[rows[PAIR].isin(np.union1d(past.source, past.target)).all(axis=1)]


def past_and_future(data, name):
    log, directed = read(data, name)
    is_later = log.time > log.time.quantile(0.9, interpolation="lower")
    past = log.loc[~is_later, [*PAIR, "time"]]
    return past, between_known_nodes(log[is_later], past)[PAIR].drop_duplicates(), directed


def ndcg(top, wanted):
    found = top.assign(gain=GAINS[top.groupby("source").cumcount()]).merge(wanted).groupby("source").gain.sum()
    ideal = wanted.groupby("source").size().map(lambda count: GAINS[:count].sum())
    return (found / ideal).fillna(0).mean()


def ndcg_of_new_and_all(links, past, future):
    new = future.merge(past[PAIR].drop_duplicates(), how="left", indicator=True).query("_merge == 'left_only'")[PAIR]
    return [
        ndcg(links.top(10, wanted.source.unique(), repeats=repeats, bare_ids=True), wanted)
        for repeats, wanted in [(False, new), (True, future)]
    ]


def later(data):
    """NDCG@10 on the last tenth of the events."""
    for name in LOGS:
        past, future, directed = past_and_future(data, name)
        links = nx_rnce.LinkPredictor(past, directed=directed, bipartite=not directed, seed=0)
        new, with_repeats = ndcg_of_new_and_all(links, past, future)
        print(f"{name}: new {new:.3f}, with repeats {with_repeats:.3f}; reported {links.report['ndcg@10'].iloc[0]:.3f}")


def probabilities(data):
    """The mean probability of every source's top 10, as a share of what comes true in the last tenth of the events."""
    for name in LOGS:
        past, future, directed = past_and_future(data, name)
        links = nx_rnce.LinkPredictor(past, directed=directed, bipartite=not directed, seed=0)
        tops = [links.top(10, repeats=repeats, probability=True, bare_ids=True) for repeats in (False, True)]
        new, with_repeats = (top.probability.sum() / len(top.merge(future)) for top in tops)
        print(f"{name}: new {new:.2f}, with repeats {with_repeats:.2f}")


def unusual(data):
    """How many of 100 random edges that were planted in Bitcoin OTC are among the 100 most unusual."""
    log = read(data, "bitcoin-otc")[0]
    for seed in range(5):
        random = np.random.default_rng(seed)
        ends = pd.DataFrame(random.choice(np.unique(log[PAIR]), (100, 2)), columns=PAIR)
        planted = ends.assign(time=random.choice(log.time, 100), rating=random.choice(log.rating, 100))
        table = pd.concat([log, planted])
        found = [
            len(nx_rnce.LinkPredictor(rows, directed=True, seed=0).unusual(100).merge(ends))
            for rows in (table, table[PAIR])
        ]
        print("seed {}: {} with times and ratings, {} without".format(seed, *found))


def without_last(log):
    return log.drop(log.groupby("source").tail(1).index)


def next_item(data):
    """As the papers do: fit without each user's last two items, and ask for the last with all the others."""
    for name in "beauty", "toys", "sports":
        log = read(data, f"{name}-seq")[0]
        links = nx_rnce.LinkPredictor(without_last(without_last(log)), horizon="next", bipartite=True, seed=0)
        histories = log.groupby("source").target.agg(list)
        hits = np.array([links.top_for(items[:-1], bare_ids=True).target == items[-1] for items in histories])
        print(f"{name}: HR@10 {hits.sum(axis=1).mean():.3f}, NDCG@10 {(hits @ GAINS).mean():.4f}")


def signs(data):
    log = read(data, "bitcoin-otc")[0]
    past = log.iloc[: len(log) * 4 // 5]
    future = between_known_nodes(log.iloc[len(past) :], past)
    expected = nx_rnce.LinkPredictor(past, directed=True, seed=0).rating(future[PAIR])
    print(f"AUC {roc_auc_score(future.rating > 0, expected):.3f}")


def updating(data):
    past, future, _ = past_and_future(data, "online-retail")
    is_late = past.time > past.time.quantile(0.95)
    stale = nx_rnce.LinkPredictor(past[~is_late], bipartite=True, seed=0)
    nx_rnce.update(stale, past[is_late], keep=True)  # compiles
    for name, (links, seconds) in {
        "update": protocol.timed(nx_rnce.update, stale, past[is_late], keep=True),
        "a new fit": protocol.timed(nx_rnce.LinkPredictor, past, bipartite=True, seed=0),
    }.items():
        new, with_repeats = ndcg_of_new_and_all(links, past, future)
        print(f"{name}: {seconds:.1f} s, NDCG@10 {new:.3f} and {with_repeats:.3f}")


def generated_log(events):
    sources, targets = protocol.generated(events // 20, events)
    return pd.DataFrame({"source": sources, "target": targets, "time": np.random.default_rng(0).random(events)})


def cost(data):
    past = past_and_future(data, "mathoverflow")[0]

    def fit(log, **options):
        return lambda: nx_rnce.LinkPredictor(log, directed=True, **options)

    fit(past[:5000])()  # compiles
    protocol.race({"mathoverflow without times": fit(past, time=False), "with times": fit(past)}, 1)
    protocol.race({f"{events:,} events": fit(generated_log(events)) for events in (50_000, 500_000)}, 1)
    path = str(data / "timed" / "mathoverflow" / "edges.txt.gz")
    code = f"import nx_rnce as n; n.LinkPredictor(n.read_graph({path!r}, source=0, target=1, time=2, directed=True))"
    _, seconds, peak = protocol.in_new_process(code)
    print(f"mathoverflow, as a new process: {seconds:.0f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    protocol.run_parts(
        __doc__, {part.__name__: part for part in (later, probabilities, unusual, next_item, signs, updating, cost)}
    )
