"""Matching two graphs, changed nodes, and vectors of whole graphs."""

import networkx as nx
import numpy as np
import protocol
import scipy.sparse as sp
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

import nx_rnce

SEEDS = range(3)
# Each graph pair, whether its features are used, and whether its known pairs are.
MATCHINGS = [
    ("douban", True, True),
    ("acm-dblp", True, True),
    ("acm-dblp", False, True),
    ("foursquare-twitter", False, True),
    ("douban", True, False),
    ("yeast-5", False, False),
    ("yeast-25", False, False),
]


def share_matched(found, hidden):
    """The share of the hidden pairs that were found, and the mean probability of their first nodes."""
    answers = found.set_index("first").reindex(hidden[:, 0])
    return np.mean(answers.second == hidden[:, 1]), answers.probability.fillna(0).mean()


def matching(data):
    for name, has_features, has_known in MATCHINGS:
        folder = data / "pairs" / name
        pairs, graphs = protocol.table(folder, "pairs").to_numpy(), []
        for column, side in enumerate(("first", "second")):
            edges = protocol.table(folder, side).to_numpy()
            features = sp.load_npz(folder / f"{side}.npz") if has_features else None
            nodes = features.shape[0] if has_features else max(edges.max(), pairs[:, column].max()) + 1
            graphs.append(nx_rnce.to_csr(protocol.undirected(edges, nodes), features=features))
        known, hidden = (pairs[pairs[:, 2] == flag, :2] for flag in (1, 0))
        found, seconds = protocol.timed(nx_rnce.match_nodes, *graphs, known=known if has_known else None, seed=0)
        print(
            "{}, {}, {}: {:.3f}, probability {:.3f}, {:.0f} s".format(
                name, has_features, has_known, *share_matched(found, hidden), seconds
            )
        )


def large_matching(data):
    """Two copies of Gowalla, each without another twentieth of the edges, with a hundredth of the pairs known."""
    A, generator = protocol.load(data, "gowalla")[0], np.random.default_rng(0)
    edges, partners = np.column_stack(sp.triu(A, 1).nonzero()), generator.permutation(A.shape[0])
    graphs = [
        protocol.undirected(ends[generator.random(len(ends)) > 0.05], len(partners))
        for ends in (edges, partners[edges])
    ]
    known, hidden = np.split(np.column_stack([np.arange(len(partners)), partners]), [len(partners) // 100])
    found, seconds = protocol.timed(nx_rnce.match_nodes, *graphs, known=known, seed=0)
    print(
        "{:.3f}, probability {:.3f}, {:.0f} s, {:.1f} GB".format(
            *share_matched(found, hidden), seconds, protocol.peak_memory("self")
        )
    )


def changes(data):
    """Each snapshot has a random half of the edges. Between them, some nodes of different labels trade places."""
    for name in "blogcatalog", "ppi", "email-eu-core":
        A, labels = protocol.load(data, name)
        edges, degrees = np.column_stack(sp.triu(A, 1).nonzero()), np.diff(A.indptr)
        labels, shares = labels.groupby(level=0).agg(set), []
        able = labels.index[degrees[labels.index] >= 5]
        for seed in SEEDS:
            generator, places = np.random.default_rng(seed), np.arange(len(degrees))
            chosen = sorted(generator.choice(able, len(able) // 50 * 2, replace=False), key=degrees.__getitem__)
            for one, other in np.reshape(chosen, (-1, 2)):
                if labels[one].isdisjoint(labels[other]):
                    places[[one, other]] = other, one
            halves = [
                protocol.undirected(ends[generator.random(len(ends)) < 0.5], len(places))
                for ends in (edges, places[edges])
            ]
            ranked = nx_rnce.changed_nodes(*halves, seed=seed).dropna().node
            has_moved = (places[ranked] != ranked)[degrees[ranked] >= 5]
            shares.append(has_moved[: has_moved.sum()].mean())
        is_first = generator.random(len(edges)) < 0.5
        unchanged = nx_rnce.changed_nodes(
            *(protocol.undirected(edges[half], len(places)) for half in (is_first, ~is_first)), seed=0
        )
        false_alarms = (unchanged.p_value.dropna() < 0.01).mean()
        print(f"{name}: {np.mean(shares):.2f} moved; unchanged, {false_alarms:.1%} under 0.01")


def collection(data, name):
    folder = data / "collections" / name
    classes = protocol.table(folder, "classes")[1].to_numpy()
    graphs = [nx.Graph() for _ in classes]
    for graph, node, kind in protocol.table(folder, "nodes").to_numpy().tolist():
        graphs[graph].add_node(node, kind=kind)
    for graph, *ends in protocol.table(folder, "edges").to_numpy().tolist():
        graphs[graph].add_edge(*ends)
    return graphs, classes


def whole_graphs(data):
    """Per cent right by a forest, over ten folds."""
    for name in "nci1", "proteins", "enzymes", "imdb-binary":
        graphs, classes = collection(data, name)
        vectors = nx_rnce.embed_graphs(graphs, node_type="kind").vectors
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
        scores = cross_val_score(ExtraTreesClassifier(200, random_state=0), vectors, classes, cv=folds)
        print(f"{name}: {100 * scores.mean():.1f}")


def many_graphs(data):
    """NCI1's molecules, each many times with one atom changed."""
    molecules, generator, graphs = collection(data, "nci1")[0], np.random.default_rng(0), []
    for number in range(100_000):
        graphs.append(graph := molecules[number % len(molecules)].copy())
        graph.nodes[generator.choice(list(graph))]["kind"] = int(generator.integers(8))
    print(f"{protocol.timed(nx_rnce.embed_graphs, graphs, node_type='kind')[1]:.0f} s")


if __name__ == "__main__":
    parts = matching, large_matching, changes, whole_graphs, many_graphs
    protocol.run_parts(__doc__, {part.__name__: part for part in parts})
