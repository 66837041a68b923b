"""Later events, next items, signs and planted edges in logs with times, beside recency heuristics."""

import functools

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

import nx_rnce
from benchmarks import graphs
from benchmarks.scores import best_columns
from benchmarks.tables import table

PAIR = ["source", "target"]
GAINS = 1 / np.log2(np.arange(2, 12))
HALF_LIVES = 0.002, 0.01, 0.05, 0.25, np.inf  # as shares of the log's duration


def read(data, name):
    """The log, and whether it is of users and items. Those are numbered apart already."""
    folder = data / "timed" / name
    log = graphs.rows_of_file(folder, "edges").rename(columns=dict(enumerate([*PAIR, "time", "rating"])))
    return log.query("source != target"), (folder / "users.txt").exists()


def between_known_nodes(rows, past):
    return rows[rows[PAIR].isin(np.union1d(past.source, past.target)).all(axis=1)]


def past_and_future(data, name):
    """The events before the last tenth; that tenth's pairs, the new ones and all; and whether there are two sides."""
    log, is_bipartite = read(data, name)
    is_later = log.time > log.time.quantile(0.9, interpolation="lower")
    past = log.loc[~is_later, [*PAIR, "time"]]
    pairs = between_known_nodes(log[is_later], past)[PAIR].drop_duplicates()
    is_new = ~pd.MultiIndex.from_frame(pairs).isin(pd.MultiIndex.from_frame(past[PAIR]))
    return past, pairs[is_new], pairs, is_bipartite


def ndcg(top, wanted):
    found = top.assign(gain=GAINS[top.groupby("source").cumcount()]).merge(wanted).groupby("source").gain.sum()
    ideal = wanted.groupby("source").size().map(lambda count: GAINS[:count].sum())
    return (found / ideal).fillna(0).mean()


def recency_scores(past, sources, is_bipartite):
    """Yield the sources' scores for all nodes, by recent popularity, partners and paths, at each half-life."""
    nodes = past[PAIR].to_numpy().max() + 1
    age = (past.time.max() - past.time) / (past.time.max() - past.time.min())
    for half_life in HALF_LIVES:
        weights = np.exp2(-age / half_life).clip(lower=1e-12)
        events = sp.csr_array((weights, (past.source, past.target)), shape=(nodes, nodes))
        popularity, contacts = events.sum(axis=0), events + events.T
        yield np.tile(popularity, (len(sources), 1))
        yield contacts[sources].toarray() + 1e-13 * popularity / popularity.sum()  # popularity breaks ties
        step = sp.diags_array(1 / contacts.sum(axis=1).clip(min=1e-12)) @ contacts
        two_steps = (step[sources] @ step).toarray()
        yield two_steps @ step if is_bipartite else two_steps


@functools.cache
def best_heuristic(data, name, repeats):
    """The best NDCG of any heuristic. It is chosen by the future, which favours the heuristics."""
    past, new_pairs, all_pairs, is_bipartite = past_and_future(data, name)
    wanted = all_pairs if repeats else new_pairs
    sources = np.unique(wanted.source)
    targets = np.unique(past.target if is_bipartite else past[PAIR])
    is_barred = sources[:, None] == targets
    if not repeats:
        seen = past[past.source.isin(sources)]
        is_barred[np.searchsorted(sources, seen.source), np.searchsorted(targets, seen.target)] = True
    results = []
    for scores in recency_scores(past, sources, is_bipartite):
        best = targets[best_columns(np.where(is_barred, -np.inf, scores[:, targets]), 10)]
        results.append(ndcg(pd.DataFrame({"source": sources.repeat(10), "target": best.ravel()}), wanted))
    return max(results)


@table(["collegemsg", "enron", "high-school", "mathoverflow", "bitcoin-otc", "online-retail"], corner="NDCG@10")
def later_events(data, name, seed):
    past, new_pairs, all_pairs, is_bipartite = past_and_future(data, name)
    links = nx_rnce.LinkPredictor(past, directed=not is_bipartite, bipartite=is_bipartite, seed=seed)
    top = links.top(10, probability=True, bare_ids=True)
    figures = {"new pairs": ndcg(top, new_pairs), "best heuristic": best_heuristic(data, name, repeats=False)}
    if len(new_pairs) < len(all_pairs):
        figures["all pairs"] = ndcg(links.top(10, all_pairs.source.unique(), repeats=True, bare_ids=True), all_pairs)
        figures["best heuristic for all pairs"] = best_heuristic(data, name, repeats=True)
    return figures | {"expected hits / true hits": top.probability.sum() / len(top.merge(new_pairs))}


def without_last(log):
    return log.drop(log.groupby("source").tail(1).index)


def usual_successors(log):
    """For each item, all items' counts of coming right after it, and a little for popularity, which breaks ties."""
    nodes, successors = log.target.max() + 1, log.groupby("source").target.shift(-1).dropna().astype(int)
    counts = sp.csr_array((np.ones(len(successors)), (log.target[successors.index], successors)), shape=(nodes, nodes))
    return counts, np.bincount(log.target) / len(log)


@table(["beauty", "toys", "sports"], seeds=1, corner="NDCG@10")
def next_item(data, shop, seed):
    """As the papers do: fit without each user's last two items, and ask for the last with all the others."""
    log = read(data, f"{shop}-seq")[0]
    train, histories = without_last(without_last(log)), log.groupby("source").target.agg(list)
    links = nx_rnce.LinkPredictor(train, horizon="next", bipartite=True, seed=seed)
    ours = [links.top_for(items[:-1], bare_ids=True).target.to_numpy() for items in histories]
    counts, popularity = usual_successors(train)
    counts.resize((log.target.max() + 1,) * 2)
    plain = []
    for items in histories:
        scores = counts[[items[-2]]].toarray()
        scores[0, : len(popularity)] += popularity
        scores[0, items[:-1]] = -1
        plain.append(best_columns(scores, 10)[0])
    last = histories.str[-1].to_numpy()[:, None]
    lists = {'`horizon="next"`': ours, "what most often follows the last item": plain}
    return {title: np.mean((np.array(top) == last) @ GAINS) for title, top in lists.items()}


def sign_aucs(log, seed):
    past = log.iloc[: len(log) * 4 // 5]
    future = between_known_nodes(log.iloc[len(past) :], past)
    is_positive, plain = past.rating > 0, 0
    for end in PAIR:
        ratings = is_positive.groupby(past[end])
        smoothed_shares = (ratings.sum() + 2 * is_positive.mean()) / (ratings.size() + 2)
        plain += future[end].map(smoothed_shares).fillna(is_positive.mean())
    ours = nx_rnce.LinkPredictor(past, directed=True, seed=seed).rating(future[PAIR])
    return [roc_auc_score(future.rating > 0, scores) for scores in (ours, plain)]


def planted_edges_found(log, seed):
    planted = pd.DataFrame(np.random.default_rng(seed).choice(np.unique(log[PAIR]), (100, 2)), columns=PAIR)
    edges = pd.concat([log[PAIR], planted], ignore_index=True)
    ours = nx_rnce.LinkPredictor(edges, directed=True, seed=seed).unusual(100)
    degrees = pd.concat([edges.source, edges.target]).value_counts()
    plain = edges.loc[(edges.source.map(degrees) * edges.target.map(degrees)).nsmallest(100).index]
    return [len(found.merge(planted)) / 100 for found in (ours, plain)]


@table({"signs": "signs, ROC AUC", "planted": "planted edges found"}, corner="Bitcoin OTC")
def fraud(data, question, seed):
    score = sign_aucs if question == "signs" else planted_edges_found
    return dict(zip(["`LinkPredictor`", "plain method"], score(read(data, "bitcoin-otc")[0], seed), strict=True))
