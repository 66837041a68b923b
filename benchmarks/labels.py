"""NodeClassifier on one label a node, on several, and on members only; NodeRegressor; and embed beside noise."""

import os
import time
import warnings

import numpy as np
import pandas as pd
import protocol
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve, r2_score, roc_auc_score
from sklearn.preprocessing import normalize

import nx_rnce

warnings.filterwarnings("ignore", "Only one node has the label")
ATTRIBUTED = "cora citeseer photo computers coauthor-cs squirrel-filtered actor minesweeper tolokers reddit-banned"
LABELLED = (
    "blogcatalog ppi youtube-cut cora citeseer dblp-coauthor pubmed email-eu-core wikipedia-pos "
    "airports-brazil airports-europe airports-usa"
)


def chosen(names):
    """GRAPHS=cora,ppi limits a part to those graphs."""
    return [name for name in names.split() if name in os.environ.get("GRAPHS", name).split(",")]


def attributed(data, name):
    """The adjacency matrix, the features and the labels of a graph."""
    folder = data / "attributed" / name
    X = protocol.features(folder)
    A = protocol.undirected(protocol.table(folder, "edges").to_numpy(), X.shape[0])
    return A, X, protocol.table(folder, "labels").set_index(0)[1].sort_index()


def split(folder, labels, number):
    """The training and test nodes of a published split, or else of a random 60 / 20 / 20%."""
    if (folder / "splits.txt.gz").exists():
        parts = protocol.table(folder, "splits")[number]
        return parts.index[parts == 0], parts.index[parts == 2]
    if (folder / "split.txt.gz").exists():
        parts = protocol.table(folder, "split").groupby(1)[0]
        return parts.get_group("train").to_numpy(), parts.get_group("test").to_numpy()
    order = np.random.default_rng(number).permutation(labels.index)
    return order[: len(order) * 3 // 5], order[len(order) * 4 // 5 :]


def calibration_error(chances, are_right):
    """The mean gap between confidence and accuracy, over ten equal groups of nodes."""
    return np.mean([abs(group.mean()) for group in np.array_split((chances - are_right)[np.argsort(chances)], 10)])


def one_label(data):
    """Accuracy, or ROC AUC for two classes, as the mean of three splits. The validation labels are not used."""
    for name in chosen(ATTRIBUTED):
        A, X, labels = attributed(data, name)
        results = []
        for number in range(3):
            train, test = split(data / "attributed" / name, labels, number)
            model = nx_rnce.NodeClassifier(A, labels[train], features=X, seed=number)
            P = model.predict_proba(test).to_numpy()
            truth = labels[test].to_numpy()
            are_right = P.argmax(axis=1) == truth
            is_binary = P.shape[1] == 2
            score = roc_auc_score(truth, P[:, 1]) if is_binary else are_right.mean()
            reported = model.report.loc["NodeClassifier", "roc_auc" if is_binary else "accuracy"]
            # What the error would be if the probabilities were exactly right.
            top = P.max(axis=1)
            random = np.random.default_rng(0)
            floor = np.mean([calibration_error(top, random.random(len(top)) < top) for _ in range(100)])
            results.append((100 * score, 100 * reported, calibration_error(top, are_right), floor))
        shown = "{:.2f}, reported {:.1f}, calibration error {:.3f} (by chance {:.3f})"
        print(f"{name}:", shown.format(*np.mean(results, axis=0)), flush=True)


def label_matrix(A, labels):
    """Flags with a row for each node and a column for each label."""
    return pd.crosstab(labels.index, labels.to_numpy()).reindex(range(A.shape[0]), fill_value=0) > 0


def several_labels(data):
    """Micro-F1 with half of the nodes labelled, beside logistic regression with the test nodes' best threshold."""
    for name in chosen("ppi blogcatalog"):
        A, labels = protocol.load(data, name)
        results = []
        Y = label_matrix(A, labels)
        for seed in range(3):
            train, test = np.array_split(np.random.default_rng(seed).permutation(len(Y)), 2)
            model = nx_rnce.NodeClassifier(A, labels[labels.index.isin(train)], seed=seed)
            found = model.predict(test)
            truth = Y.to_numpy()[test]
            hits = Y.to_numpy()[found.node, Y.columns.get_indexer(found.label)].sum()
            X = nx_rnce.embed(A, seed=seed).vectors
            regressions = [LogisticRegression().fit(X[train], has_label) for has_label in Y.to_numpy()[train].T]
            plain = [regression.decision_function(X[test]) for regression in regressions]
            precision, recall, _ = precision_recall_curve(truth.ravel(), np.transpose(plain).ravel())
            best = np.max(2 * precision * recall / (precision + recall + 1e-12))
            results.append((2 * hits / (len(found) + truth.sum()), best, model.report.micro_f1.iloc[0]))
        print(f"{name}:", "{:.3f}, logistic regression {:.3f}, reported {:.3f}".format(*np.mean(results, axis=0)))


def members(data):
    """Mean average precision of finding each label's other nodes from a tenth of them, and at least three."""
    for name in chosen("ppi blogcatalog cora email-eu-core"):
        A, labels = protocol.load(data, name)
        random = np.random.default_rng(0)
        results = []
        Y = label_matrix(A, labels).to_numpy()
        X = normalize(nx_rnce.embed(A, seed=0).vectors)
        scale = sp.diags_array(np.maximum(A.sum(axis=1), 1) ** -0.5)
        for flags in Y.T[Y.sum(axis=0) >= 6]:
            seeds = random.permutation(np.flatnonzero(flags))[: max(flags.sum() // 10, 3)]
            found = nx_rnce.NodeClassifier(A, set(seeds.tolist()), seed=0).predict_proba().member
            spread = start = np.bincount(seeds, minlength=len(Y))
            for _ in range(25):
                spread = 0.85 * (scale @ (A @ (scale @ spread))) + 0.15 * start
            rankings = found, X[found.index] @ X[seeds].mean(axis=0), spread[found.index]
            results.append([average_precision_score(flags[found.index], ranking) for ranking in rankings])
        print(f"{name}:", "{:.3f}, cosine {:.3f}, label spreading {:.3f}".format(*np.mean(results, axis=0)), flush=True)


def diseases(data):
    """Hetionet's five diseases with the most genes. Half of those are known, and the others lose their edge to it."""
    folder = data / "typed" / "hetionet"
    edges = protocol.table(folder, "edges").set_axis(["source", "target", "relation"], axis=1)
    types = protocol.table(folder, "types").set_index(0)[1]
    links = edges[edges.relation == "associates"]
    is_disease_first = types[links.source].to_numpy() == "disease"
    disease_of, gene_of = (
        links.source.where(is_disease_first, links.target),
        links.target.where(is_disease_first, links.source),
    )
    gaps = []
    for disease in disease_of.value_counts().index[:5]:
        genes = gene_of[disease_of == disease]
        hidden = genes.sample(frac=0.5, random_state=0)
        model = nx_rnce.NodeClassifier(edges.drop(hidden.index), set(genes.drop(hidden.index)), node_type=types, seed=0)
        found = model.predict()
        reported, true = model.report.roc_auc.iloc[0], roc_auc_score(found.node.isin(hidden), found.probability)
        gaps.append(abs(reported - true))
        print(f"disease {disease}, {len(genes)} genes: AUC {true:.3f}, reported {reported:.3f}", flush=True)
    print(f"mean gap {np.mean(gaps):.3f}")


def number_tasks(data):
    """Each task's name, graph, features and values. A county's other figures are its features."""
    for name in "counties", "twitch-pt":
        folder = data / "numbers" / name
        nodes = pd.read_csv(folder / "nodes.csv.gz")
        A = protocol.undirected(protocol.table(folder, "edges").to_numpy(), len(nodes))
        if name == "counties":
            for column in "income", "education", "unemployment", "election":
                yield column, A, nodes.drop(columns=column), nodes[column]
        else:
            yield name, A, protocol.features(folder), nodes.log_views
            yield "twitch-pt, views without the logarithm", A, protocol.features(folder), np.exp(nodes.log_views)


def numbers(data):
    """R² and the share of the test values within their intervals, as the mean of three splits of 60 / 20 / 20%."""
    for name, A, X, values in number_tasks(data):
        results = []
        for seed in range(3):
            train, test = split(data, values, seed)
            model = nx_rnce.NodeRegressor(A, values[train], features=X, seed=seed)
            found, truth = model.predict(test), values[test].to_numpy()
            covered = np.mean((found.low <= truth) & (truth <= found.high))
            results.append((r2_score(truth, found.value), covered, *model.report.r2.drop("mean")))
        shown = "R² {:.3f}, covered {:.3f}; reported {:.3f}, neighbours' mean {:.3f}, features alone {:.3f}"
        print(f"{name}:", shown.format(*np.mean(results, axis=0)), flush=True)


def updating(data):
    """A tenth of Photo's nodes arrive late, and 60% of the others are labelled."""
    A, X, labels = attributed(data, "photo")
    edges = pd.DataFrame(np.transpose(sp.triu(A).nonzero()), columns=["source", "target"])
    features = pd.DataFrame(X.toarray() if sp.issparse(X) else X).rename_axis("node")
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(labels))
        late, early = np.split(order, [len(order) // 10])
        known, is_late = labels[early[: len(early) * 3 // 5]], edges.isin(late).any(axis=1)
        stale = nx_rnce.NodeClassifier(edges[~is_late], known, features=features.loc[early], seed=seed)
        news = {"G": edges[is_late], "features": features.loc[late], "keep": True}
        for name, (model, seconds) in {
            "update": protocol.timed(nx_rnce.update, stale, **news),
            "a new fit": protocol.timed(nx_rnce.NodeClassifier, edges, known, features=features, seed=seed),
        }.items():
            accuracy = np.mean(model.predict(late).label.to_numpy() == labels[late].to_numpy())
            print(f"seed {seed}, {name}: {100 * accuracy:.1f} in {seconds:.2f} s", flush=True)


def wrong_labels(data):
    """How many wrong labels `doubtful` finds, and the report when all labels are shuffled."""
    A, X, labels = attributed(data, "photo")
    random = np.random.default_rng(0)
    wrong = random.permutation(len(labels))[: len(labels) // 20]
    corrupted = labels.copy()
    corrupted[wrong] = (labels[wrong] + random.integers(1, labels.nunique(), len(wrong))) % labels.nunique()
    found = nx_rnce.NodeClassifier(A, corrupted, features=X, seed=0).doubtful(len(wrong))
    print(f"photo, 5% wrong: {found.node.isin(wrong).mean():.3f} of as many doubtful labels are wrong")
    shuffled = pd.Series(random.permutation(labels), labels.index)
    print("photo, shuffled:", nx_rnce.NodeClassifier(A, shuffled, features=X, seed=0).report.round(3), sep="\n")


def example(data):
    """The output that the manual shows."""
    A, X, labels = attributed(data, "tolokers")
    train = split(data / "attributed" / "tolokers", labels, 0)[0]
    model = nx_rnce.NodeClassifier(A, labels[train].map({0: "active", 1: "banned"}), features=X, seed=0)
    node = model.predict_proba().banned.idxmax()
    tables = model.report, model.predict([node]), model.explain(node)
    print(*(table.round(3).to_string() for table in tables), sep="\n\n")


def noise(data):
    """The change of embed's micro-F1, with a tenth of the labels known, beside columns of random values."""
    for name in chosen(LABELLED):
        A, labels = protocol.load(data, name)
        random = np.random.default_rng(0)
        changes = {}
        repeats = 3 if A.shape[0] > 5000 else 10
        alone = protocol.f1(nx_rnce.embed(A, seed=0).vectors, labels, 0.1, repeats)[0]
        for count in 1, 5, 50:
            shape = A.shape[0], count
            tables = {"numbers": random.normal(size=shape), "categories": random.choice([*"abcdefgh"], shape)}
            for kind, table in tables.items():
                kv = nx_rnce.embed(A, features=pd.DataFrame(table), seed=0)
                changes[f"{count} {kind}"] = protocol.f1(kv.vectors, labels, 0.1, repeats)[0] - alone
        print(
            f"{name} {alone:.1f}:", ", ".join(f"{what} {change:+.1f}" for what, change in changes.items()), flush=True
        )


def processor_seconds(call, *arguments, **options):
    started = time.process_time()
    call(*arguments, **options, workers=1)
    return time.process_time() - started


def cost(data):
    """Processor time on one thread, as the median of three turns each."""
    A, X, labels = attributed(data, "cora")
    nx_rnce.NodeClassifier(A, labels[:200] % 2, features=X)  # compiles the kernels
    for name in chosen(ATTRIBUTED):
        A, X, labels = attributed(data, name)
        times = []
        known = labels[split(data / "attributed" / name, labels, 0)[0]]
        for _ in range(3):
            embedding = processor_seconds(nx_rnce.embed, A, features=X)
            whole = processor_seconds(nx_rnce.NodeClassifier, A, known, features=X)
            times.append((whole, whole / embedding))
        print(f"{name}:", "{:.1f} s, {:.1f} times embed's".format(*np.median(times, axis=0)), flush=True)


def large(_):
    """Time and peak memory on a generated graph of a million nodes."""
    code = f"""
import sys; sys.path.append({str(protocol.FOLDER)!r})
import numpy as np, pandas as pd, nx_rnce, protocol
A = protocol.generated_matrix(10**6, 10**7)
X = np.random.default_rng(0).standard_normal((10**6, 100), np.float32)
X += A @ X / np.float32(4)
labels = pd.Series((A @ X[:, :10]).argmax(axis=1))[::10]
model = nx_rnce.NodeClassifier(A, labels, features=X)
print(model.report.round(3), len(model.predict()), sep="\\n")"""
    shown = "{}\n1e6 nodes, 1e7 edges, 100 features, 1e5 labels of 10 classes: {:.0f} s, peak {:.2f} GB"
    print(shown.format(*protocol.in_new_process(code)))


if __name__ == "__main__":
    parts = one_label, several_labels, members, diseases, numbers, updating, wrong_labels, example, noise, cost, large
    protocol.run_parts(__doc__, {part.__name__: part for part in parts})
