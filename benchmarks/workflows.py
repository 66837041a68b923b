"""Reading, updating, and ranking by vectors."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import protocol
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import nx_rnce


def reading(data):
    numbers = pd.DataFrame(protocol.generated(10**6, 10**7).T, columns=["source", "target"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.csv")

        def on_one_thread():
            with path.open("rb") as file:  # pandas 3.1 uses threads only on a path
                pd.read_csv(file)

        for ids in "integers", "names":
            (numbers if ids == "integers" else "n" + numbers.astype(str)).to_csv(path, index=False)
            print(ids)
            nx_rnce.read_graph(path)  # the first call compiles
            calls = {"pandas.read_csv": lambda: pd.read_csv(path), "on one thread": on_one_thread}
            protocol.race(calls | {"read_graph": lambda: nx_rnce.read_graph(path)}, 5)
            print(f"peak {protocol.in_new_process(f'import nx_rnce; nx_rnce.read_graph({str(path)!r})')[2]:.2f} GB")


def building(data):
    """The time and memory that a table of 10⁸ edges takes, the table's 0.8 GB included."""
    code = """
import time, numpy as np, pandas as pd, nx_rnce
table = pd.DataFrame(np.random.default_rng(0).integers(10**7, size=(2, 10**8), dtype=np.int32).T, copy=False)
started = time.perf_counter()
print(nx_rnce.to_csr(table), f"in {time.perf_counter() - started:.1f} s")"""
    printed, _, peak = protocol.in_new_process(code)
    print(f"{printed}, peak {peak:.2f} GB")


def new_nodes_f1(X, truth, old, new):
    model = OneVsRestClassifier(LogisticRegression(solver="newton-cg")).fit(X[old], truth[old])
    ranks = (-model.decision_function(X[new])).argsort(axis=1).argsort(axis=1)
    return 100 * truth[new][ranks < truth[new].sum(axis=1, keepdims=True)].mean()


def updating(data):
    for graph in "cora", "blogcatalog":
        A, labels = protocol.load(data, graph)
        truth = pd.crosstab(labels.index, labels.to_numpy()).to_numpy(bool)
        old, new = np.split(np.arange(A.shape[0]), [int(0.9 * A.shape[0])])  # the rows are in a random order
        for method in "auto", "line2", "prone":
            kv, times, scores = nx_rnce.embed(A[old][:, old], method), [], []
            for call, given in (nx_rnce.update, (kv, A)), (nx_rnce.embed, (A, method)):
                result, spent = protocol.timed(call, *given)
                times.append(spent)
                scores.append(new_nodes_f1(result.vectors, truth, old, new))
            print(
                "{} {}: update {:.1f}, retraining {:.1f} micro-F1; {:.2f} s against {:.2f} s".format(
                    graph, method, *scores, *times
                )
            )


def ranking(data):
    A = protocol.load(data, "blogcatalog")[0]
    kv, graph = nx_rnce.prone(A), nx_rnce.to_csr(A)

    def bare():
        for start in range(0, len(kv), 1024):
            kv.vectors[start : start + 1024] @ kv.vectors.T

    protocol.race({"bare product": bare, "predict_links": lambda: nx_rnce.predict_links(kv, graph)}, 7)
    code = f"""
import nx_rnce
graph = nx_rnce.read_graph({str(data / "gowalla" / "edges.txt.gz")!r})
nx_rnce.predict_links(nx_rnce.line1(graph, samples=1e6, init="random"), graph)"""
    print("gowalla, all nodes: {:.0f} s, peak {:.2f} GB".format(*protocol.in_new_process(code)[1:]))


if __name__ == "__main__":
    protocol.run_parts(__doc__, {part.__name__: part for part in (reading, building, updating, ranking)})
