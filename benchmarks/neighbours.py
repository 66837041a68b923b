"""Neighbour search and communities on large graphs: Gowalla, five tied copies of it, and a generated graph."""

import time

import igraph
import numpy as np
import protocol
import scipy.sparse as sp

import nx_rnce
from nx_rnce._core.linalg.dense import unit_rows


def timed(name, call):
    started = time.perf_counter()
    result = call()
    print(f"{name}: {time.perf_counter() - started:.1f} s", flush=True)
    return result


def tied_copies(A, copies, share=0.2):
    """Copies of a graph, in which a share of the edges lead to the same node of another copy."""
    edges, size, rng = sp.triu(A).tocoo(), A.shape[0], np.random.default_rng(0)
    own = np.arange(copies)[:, None]
    shift = rng.integers(1, copies, edges.nnz) * (rng.random(edges.nnz) < share)
    ends = (own * size + edges.row).ravel(), ((own + shift) % copies * size + edges.col).ravel()
    half = sp.csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(copies * size, copies * size))
    return half + half.T


def recall(kv, G, k=10, sample=1000):
    """The share of some nodes' `k` nearest that are their neighbours in `G`. Any that ties with the last will do."""
    unit, hits = unit_rows(kv.vectors), 0
    for nodes in np.array_split(np.random.default_rng(1).choice(len(unit), sample, replace=False), 10):
        for node, cosines in zip(nodes, unit[nodes] @ unit.T, strict=True):
            hits += min((cosines[list(G[node])] >= np.partition(cosines, -k - 1)[-k - 1] - 1e-6).sum(), k)
    return hits / (k * sample)


def neighbours(A):
    kv = timed(f"embed {A.shape[0]:,} nodes", lambda: nx_rnce.embed(A))
    G = timed("knn_graph", lambda: nx_rnce.knn_graph(kv, 10))
    print(f"recall {recall(kv, G):.3f}")
    return kv


def communities(A, kv):
    graph = igraph.Graph(A.shape[0], np.column_stack(sp.triu(A).tocoo().coords).tolist())
    for seed in range(3):
        theirs = timed("igraph's Leiden", lambda: graph.community_leiden("modularity"))
        groups = timed("communities", lambda seed=seed: nx_rnce.communities(kv, seed=seed))
        labels = {node: number for number, group in enumerate(groups) for node in group}
        print(f"modularity {theirs.modularity:.3f} and {graph.modularity([labels[node] for node in kv]):.3f}")


def compile_first(A):
    kv = nx_rnce.embed(A, samples=10**5).vectors_for_all(range(5000))
    nx_rnce.communities(kv, exact=False)


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--million", action="store_true", help="also search in two graphs of a million nodes")
    arguments = parser.parse_args()
    gowalla = protocol.load(arguments.data, "gowalla")[0]
    compile_first(gowalla)
    communities(gowalla, neighbours(gowalla))
    if arguments.million:
        neighbours(tied_copies(gowalla, 5))
        neighbours(protocol.generated_matrix(10**6, 10**7))
