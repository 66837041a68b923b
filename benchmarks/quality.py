"""Scores at the default settings, and on both schedules."""

from collections import defaultdict

import networkx as nx
import numpy as np
import protocol
from links import hide_a_tenth

import nx_rnce
from _nx_rnce import METHODS

# The best that either paper gives for any method. Gnutella's is that of a control that knows only degrees.
F1_TARGETS = {
    "blogcatalog": {("micro", 0.1): 39.59, ("micro", 0.5): 42.68, ("macro", 0.1): 23.25},
    "citeseer": {("micro", 0.1): 56.1, ("micro", 0.5): 61.5},
    "dblp-coauthor": {("micro", 0.1): 63.0, ("micro", 0.5): 64.1},
    "ppi": {("macro", 0.1): 14.25, ("macro", 0.5): 20.02},
    "youtube-cut": {("macro", 0.01): 32.34, ("macro", 0.05): 39.26},
}
AUC_TARGETS = {
    "citeseer": 0.886,
    "cora": 0.819,
    "dblp-coauthor": 0.963,
    "astroph": 0.978,
    "hepth": 0.92,
    "facebook": 0.988,
    "gnutella": 0.834,
}
PRECISION_TARGETS = {"ppi": 52.4, "blogcatalog": 29.56, "ca-grqc": 72.91, "dblp-cite": 30.1}
SEEDS = range(3)
LABELLED = *F1_TARGETS, "cora", "pubmed", "email-eu-core", "wikipedia-pos"
WEIGHTED = "dblp-coauthor", "wikipedia-pos"


def auto(data):
    for graph, targets in F1_TARGETS.items():
        (A, labels), scores = protocol.load(data, graph), defaultdict(list)
        for seed in SEEDS:
            X = nx_rnce.embed(A, seed=seed).vectors
            for share in {share for _, share in targets}:
                both = protocol.f1_with_intercept(X, labels, share), protocol.f1(X, labels, share)
                for kind, *pair in zip(("micro", "macro"), *both, strict=True):
                    scores[kind, share].append(pair)
        for (kind, share), target in targets.items():
            ours, without = np.mean(scores[kind, share], axis=0)
            print(f"{graph} {kind}-F1 at {share:.0%}: {ours:.2f}, without an intercept {without:.2f}, papers {target}")
    for graph, target in AUC_TARGETS.items():
        split = protocol.link_split(data, graph)
        scores = [protocol.aucs(nx_rnce.embed(split.train, task="links", seed=seed).vectors, split) for seed in SEEDS]
        print(
            "{} AUC: {:.3f}, unit vectors {:.3f}, degrees only {:.3f}, papers {}".format(
                graph, *np.mean(scores, axis=0), target
            )
        )
    for graph, target in PRECISION_TARGETS.items():
        A = protocol.load(data, graph)[0]
        scores = [protocol.precision(nx_rnce.embed(A, task="reconstruction", seed=seed).vectors, A) for seed in SEEDS]
        print(f"{graph} reconstruction: {np.mean(scores):.2f}, papers {target}")


def every_graph(data):
    """The default beside the best other method, all with an intercept."""
    for graph, weighted in [(graph, False) for graph in LABELLED] + [(graph, True) for graph in WEIGHTED]:
        (A, labels), scores = protocol.load(data, graph, weighted), defaultdict(dict)
        for method in METHODS:
            try:
                X = nx_rnce.embed(A, method, seed=0).vectors
            except (MemoryError, ValueError) as refusal:
                print(f"{graph}, {method}: {refusal}")
                continue
            for share in 0.1, 0.5:
                scores[share][method] = protocol.f1_with_intercept(X, labels, share)[0]
        for share, own in scores.items():
            ours, best = own.pop("auto"), max(own, key=own.get)
            print(f"{graph}{', weighted' * weighted} micro-F1 at {share:.0%}: {ours:.2f}, {best} {own[best]:.2f}")


def nearest(data):
    """With a tenth of the edges hidden: a node's share of those among its ten nearest, and micro-F1."""
    for graph in "pubmed", "youtube-cut", "cora", "ppi", "blogcatalog", "com-dblp":
        A, labels = protocol.load(data, graph)
        train, hidden = hide_a_tenth(A)
        for uncertainty in 1, 0:
            X = nx_rnce.embed(train, uncertainty=uncertainty, seed=0).vectors
            micro, _ = protocol.f1_with_intercept(X, labels, 0.1, repeats=2)
            print(f"{graph}, {uncertainty=}: {protocol.nearest_recall(X, train, hidden):.3f} / {micro:.1f}")


def defaults(data):
    A, labels = protocol.load(data, "blogcatalog")
    runs = [
        (method, {"schedule": schedule})
        for method in ("auto", "line1", "line2", "node2vec")
        for schedule in ("hogwild", "blocks")
    ]
    runs += [("node2vec", {"dist": None}), ("verse", {}), ("verse", {"dist": None}), ("deepwalk", {})]
    for method, options in [*runs, ("line1", {"dist": None, "rns": True})]:
        f1 = protocol.f1_with_intercept if method == "auto" else protocol.f1
        micro, macro = f1(nx_rnce.embed(A, method, **options).vectors, labels, 0.1)
        print(f"blogcatalog at 10%, {method} {options}: {micro:.2f} / {macro:.2f}")


def roles(data):
    for graph in "airports-brazil", "airports-europe":
        A, labels = protocol.load(data, graph)
        for method in "struc2vec", "node2vec":
            micro, _ = protocol.f1(nx_rnce.embed(A, method, seed=0).vectors, labels, 0.8)
            print(f"{graph} micro-F1 at 80%, {method}: {micro:.1f}")
    G = nx.disjoint_union(nx.karate_club_graph(), nx.karate_club_graph())
    G.add_edge(0, 36)
    kv = nx_rnce.struc2vec(G, seed=0)
    print(f"twins among the 10 nearest: {np.mean([(node + 34) % 68 in dict(kv.most_similar(node)) for node in G]):.0%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (auto, every_graph, nearest, defaults, roles)}
    protocol.run_parts(__doc__, parts)
