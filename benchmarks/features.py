"""Graphs with node features, node types and relations."""

import networkx as nx
import numpy as np
import pandas as pd
import protocol
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

import nx_rnce

SEEDS = range(3)


def score(X, folder, average="micro"):
    """F1 of a logistic regression on unit rows, on the published split or else on five of 10 / 10 / 80%."""
    labels = protocol.table(folder, "labels").set_index(0)[1].sort_index()
    X = normalize(X.astype(float))
    if (folder / "split.txt.gz").exists():
        parts = protocol.table(folder, "split").groupby(1)[0]
        splits = [[parts.get_group(name).to_numpy() for name in ("train", "val", "test")]]
    else:
        orders = (np.random.default_rng(seed).permutation(labels.index) for seed in range(5))
        splits = [np.split(order, [len(order) // 10, len(order) // 5]) for order in orders]

    def f1(model, nodes):
        return f1_score(labels[nodes], model.predict(X[nodes]), average=average)

    scores = []
    for train, validation, test in splits:
        models = [LogisticRegression(C=C, max_iter=300).fit(X[train], labels[train]) for C in (0.1, 1, 10, 100)]
        best = models[np.argmax([f1(model, validation) for model in models])]
        scores.append(f1(best, test))
    return 100 * np.mean(scores)


def mean_score(G, folder, average="micro", **options):
    return np.mean([score(nx_rnce.embed(G, seed=seed, **options).vectors, folder, average) for seed in SEEDS])


def attributed_graph(folder):
    X = protocol.features(folder)
    return protocol.undirected(protocol.table(folder, "edges").to_numpy(), X.shape[0]), X


def attributed(data):
    """Accuracy with edges and features, with each alone, and with the features shuffled among the nodes."""
    for name in "cora", "citeseer", "photo", "computers", "coauthor-cs", "actor", "tolokers":
        folder = data / "attributed" / name
        A, X = attributed_graph(folder)
        alone = TruncatedSVD(min(128, X.shape[1]), random_state=0).fit_transform(TfidfTransformer().fit_transform(X))
        shuffled = X[np.random.default_rng(0).permutation(X.shape[0])]
        print(
            f"{name}: both {mean_score(A, folder, features=X):.1f}, edges alone {mean_score(A, folder):.1f}, "
            f"features alone {score(alone, folder):.1f}, shuffled {mean_score(A, folder, features=shuffled):.1f}"
        )


def typed(data):
    """Macro-F1 on graphs with several types of node, as more is told of them."""
    for name in "acm", "dblp", "aminer":
        folder = data / "typed" / name
        G = nx.Graph()
        G.add_nodes_from((node, {"kind": kind}) for node, kind in protocol.table(folder, "types").values)
        G.add_edges_from((u, v, {"relation": kind}) for u, v, kind in protocol.table(folder, "edges").values)
        runs = {"edges alone": {}, "with types": {"node_type": "kind", "edge_type": "relation"}}
        runs["metapath2vec"] = runs["with types"] | {"method": "metapath2vec"}
        if (X := protocol.features(folder)) is not None:
            runs["with types and features"] = runs["with types"] | {"features": X}
        scores = {run: mean_score(G, folder, "macro", **options) for run, options in runs.items()}
        print(f"{name}:", ", ".join(f"{run} {value:.1f}" for run, value in scores.items()))


def treatments(data):
    """The share of a hidden fifth of Hetionet's treatments that are among their diseases' top 20."""
    folder = data / "typed" / "hetionet"
    edges = protocol.table(folder, "edges").set_axis(["source", "target", "relation"], axis=1)
    types = protocol.table(folder, "types").set_index(0)[1]
    for seed in SEEDS:
        hidden = edges.query("relation == 'treats'").sample(frac=0.2, random_state=seed)
        for relation in None, "treats":
            options = {"node_type": types, "relation": relation, "seed": seed}
            links, seconds = protocol.timed(nx_rnce.LinkPredictor, edges.drop(hidden.index), **options)
            top = links.top(20, types.index[types == "disease"], relation="treats")
            found = pd.merge(hidden, top, left_on=["target", "source"], right_on=["source", "target"])
            reported = links.report.loc["treats"].edges.iloc[0]
            print(f"seed {seed}, {relation=}: {len(found) / len(hidden):.3f} in {seconds:.0f} s, reports on {reported}")


def cost(data):
    """The time that features add, and peak memory on a generated graph of a million nodes."""
    A, X = attributed_graph(data / "attributed" / "coauthor-cs")
    nx_rnce.embed(A, features=X, samples=1000)
    protocol.race({"coauthor-cs": lambda: nx_rnce.embed(A), "with features": lambda: nx_rnce.embed(A, features=X)}, 7)
    code = f"""
import sys; sys.path.append({str(protocol.FOLDER)!r})
import numpy as np, nx_rnce, protocol
A = protocol.generated_matrix(10**6, 10**7)
X = np.random.default_rng(0).standard_normal((10**6, 100), np.float32)
X += A @ X / np.float32(4)
print(nx_rnce.embed(A, features=X).info["trust"])"""
    print("{}\n1e6 nodes, 1e7 edges, 100 features: {:.0f} s, peak {:.2f} GB".format(*protocol.in_new_process(code)))


if __name__ == "__main__":
    protocol.run_parts(__doc__, {part.__name__: part for part in (attributed, typed, treatments, cost)})
