"""The public graphs, and scores as the papers take them: in per cent, and the better of raw and unit vectors."""

import argparse
import functools
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

from nx_rnce import evaluate
from nx_rnce.vectors.node_vectors import node_vectors

warnings.filterwarnings("ignore", ".*have no edge to another")
FOLDER = Path(__file__).parent


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="holds NAME/edges.txt.gz and NAME/labels.txt.gz")
    return parser


@functools.cache
def load(data, name, weighted=False):
    """A symmetric matrix, and labels by row. The rows are shuffled, since a file's order gives edges away."""
    table = pd.read_csv(data / name / "edges.txt.gz", sep=r"\s+", header=None, dtype={0: str, 1: str})
    names = sorted({*table[0], *table[1]})
    rows = pd.Series(np.random.default_rng(12345).permutation(len(names)).astype(np.int32), names)
    weights = table[2] if weighted and 2 in table else np.ones(len(table))
    A = sp.csr_array((weights, (rows[table[0]], rows[table[1]])), shape=(len(names), len(names)), dtype=np.float32)
    A = A.maximum(A.T) if weighted else (A + A.T > 0).astype(np.float32)
    if not (path := data / name / "labels.txt.gz").exists():
        return A, None
    labels = pd.read_csv(path, sep=r"\s+", header=None, dtype=str)
    labels = labels[labels[0].isin(rows.index)]
    return A, pd.Series(labels[1].to_numpy(), rows[labels[0]].to_numpy())


def table(folder, name):
    return pd.read_csv(folder / f"{name}.txt.gz", sep=" ", header=None)


def features(folder):
    return sp.csr_array(sp.load_npz(path)) if (path := folder / "features.npz").exists() else None


def undirected(pairs, nodes):
    A = sp.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T.astype(np.int32))), shape=(nodes, nodes))
    return (A + A.T > 0).astype(np.float32)


def by_row(X):
    return node_vectors(range(len(X)), X)


def f1(X, labels, share, repeats=10):
    """Micro and macro."""
    tables = (
        evaluate.classification(by_row(X), labels, train=share, repeats=repeats, normalize=each)
        for each in (False, True)
    )
    return max(((100 * table.iloc[0][["micro_f1", "macro_f1"]]).tolist() for table in tables), key=sum)


def f1_with_intercept(X, labels, share, repeats=10):
    """As `f1`, by LIBLINEAR with the intercept that scikit-learn gives it and the papers leave out."""
    table = pd.crosstab(labels.index, labels.to_numpy())
    X, truth = X[table.index].astype(float), table.to_numpy() > 0

    def scores(Z, seed):
        known, hidden = np.split(np.random.default_rng(seed).permutation(len(Z)), [int(share * len(Z))])
        odds = np.full(truth[hidden].shape, -np.inf)
        for label in np.flatnonzero(truth[known].any(axis=0) & ~truth[known].all(axis=0)):
            model = LogisticRegression(solver="liblinear").fit(Z[known], truth[known, label])
            odds[:, label] = model.decision_function(Z[hidden])
        guessed = (-odds).argsort(axis=1).argsort(axis=1) < truth[hidden].sum(axis=1, keepdims=True)
        return [100 * f1_score(truth[hidden], guessed, average=kind, zero_division=0) for kind in ("micro", "macro")]

    means = (np.mean([scores(Z, seed) for seed in range(repeats)], axis=0).tolist() for Z in (X, normalize(X)))
    return max(means, key=sum)


@functools.cache
def link_split(data, name):
    """Half the edges of the largest component hidden."""
    A = load(data, name)[0]
    component = connected_components(A)[1]
    kept = np.flatnonzero(component == np.bincount(component).argmax())
    return evaluate.split_edges(A[kept][:, kept])


def aucs(X, split):
    """On raw vectors, on unit vectors, and of the control."""
    raw, unit = (
        evaluate.link_prediction(split, lambda _: by_row(X), operators="l2", repeats=1, normalize=each).auc
        for each in (False, True)
    )
    return raw["l2"], unit["l2"], raw["degrees only"]


def precision(X, A):
    return 100 * max(evaluate.reconstruction(by_row(X), A, normalize=each) for each in (False, True))


def nearest_recall(X, train, hidden):
    """The mean share of a node's hidden edges among its ten nearest new neighbours, for 2,000 nodes that have some."""
    X, shares = normalize(X), []
    asking = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(hidden.indptr)))[:2000]
    for rows in np.array_split(asking, 20):
        cosines = X[rows] @ X.T
        cosines[train[rows].nonzero()] = cosines[np.arange(len(rows)), rows] = -2
        for row, nearest in zip(rows, np.argpartition(cosines, -10)[:, -10:], strict=True):
            shares.append(np.isin(hidden[[row]].indices, nearest).mean())
    return np.mean(shares)


def generated(nodes, edges, seed=0):
    """The two ends of random edges: uneven degrees, and four in five within groups of 100 nodes."""
    rng = np.random.default_rng(seed)
    tails = np.concatenate([np.arange(nodes), (nodes * rng.random(edges - nodes) ** 2).astype(int)])
    heads = np.where(
        rng.random(edges) < 0.8, tails // 100 * 100 + rng.integers(100, size=edges), rng.integers(nodes, size=edges)
    )
    return rng.permutation(nodes).astype(np.int32)[np.array([tails, heads]) % nodes]


def generated_matrix(nodes, edges):
    return undirected(generated(nodes, edges).T, nodes)


def run_parts(description, parts):
    """Run the parts of a benchmark that the command line names, or all."""
    own = parser(description)
    own.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = own.parse_args()
    for name in arguments.only:
        print(f"# {name}")
        parts[name](arguments.data)


def timed(call, *arguments, **options):
    """The result, and the seconds."""
    started = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - started


def race(contenders, rounds=3):
    """Time calls in turn. Prints each one's median time, and its median ratio to the first's."""
    times = np.array([[timed(call)[1] for call in contenders.values()] for _ in range(rounds)])
    for name, own, ratio in zip(
        contenders, np.median(times, axis=0), np.median(times / times[:, :1], axis=0), strict=True
    ):
        print(f"{name}: {own:.3g} s, {ratio:.2f} times the first", flush=True)


def peak_memory(process):
    """The most GB that a running process has held (Linux only)."""
    return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def in_new_process(code, python=sys.executable, **environment):
    """What the code prints, the seconds that the process took, and its peak memory in GB (Linux only)."""
    # Not getrusage: a child inherits its parent's peak there.
    code += "\nprint([line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')][0])"
    started = time.perf_counter()
    done = subprocess.run(
        [python, "-c", code], stdout=subprocess.PIPE, text=True, check=True, env=os.environ | environment
    )
    *printed, peak = done.stdout.splitlines()
    return "\n".join(printed), time.perf_counter() - started, int(peak) * 1024 / 1e9
