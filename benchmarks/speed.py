"""Time and memory. Run it on an idle machine.

With YARDSTICK=FILE in the environment, another trainer races too: that file's `line(A, samples)`.
The part `release` races against the checkout in RELEASE=FOLDER.
The part `avx2` runs `line2`, `default` and `word2vec` again, with every contender held to 256-bit vectors.
"""

import cProfile
import os
import pstats
import runpy
import subprocess
import sys
import tempfile
from functools import partial
from itertools import combinations, product
from pathlib import Path

import gensim
import networkx as nx
import numpy as np
import protocol
import scipy.sparse as sp
from links import hide_a_tenth

import nx_rnce
from nx_rnce._core.linalg.dense import unit_rows

# Rates do not depend on the budget, and shorter runs alternate more often.
SAMPLES = int(float(os.environ.get("SAMPLES", "5e7")))
# gensim does its arithmetic in SciPy's OpenBLAS.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt,+f16c",
    "OPENBLAS_CORETYPE": "Haswell",
}


def trainers(A, runs, **shared):
    """Calls that are compiled already."""
    calls = {name: partial(nx_rnce.embed, A, **shared | options) for name, options in runs.items()}
    for call in calls.values():
        call(**{"num_walks": 1} if "num_walks" in call.keywords else {"samples": 10**5})
    return calls


def yardstick(A, samples):
    if "YARDSTICK" not in os.environ:
        return {}
    line = runpy.run_path(os.environ["YARDSTICK"])["line"]
    line(A, 10**5)
    return {"yardstick": lambda: line(A, samples)}


def line2(data):
    for graph in "blogcatalog", "gowalla":
        A = protocol.load(data, graph)[0]
        print(f"{graph}, {SAMPLES:.0e} pairs")
        protocol.race(
            trainers(A, {"line2": {}}, method="line2", samples=SAMPLES, init="random") | yardstick(A, SAMPLES), 5
        )


def pairs(data):
    runs = {"line2": {}, "line2 in blocks": {"schedule": "blocks"}, "line1": {"method": "line1"}}
    runs |= {"line1 in blocks": {"method": "line1", "schedule": "blocks"}}
    more = {"line2 plain": {"dist": None}, "line2 on one thread": {"workers": 1}, "verse": {"method": "verse"}}
    for graph, own in ("blogcatalog", runs | more), ("gowalla", runs):
        A = protocol.load(data, graph)[0]
        print(f"{graph}, {SAMPLES:.0e} pairs")
        protocol.race(trainers(A, own, method="line2", samples=SAMPLES, init="random") | yardstick(A, SAMPLES))


def walks(data):
    A = protocol.load(data, "blogcatalog")[0]
    runs = {
        "node2vec": {},
        "in blocks": {"schedule": "blocks"},
        "p=0.25, q=4": {"p": 0.25, "q": 4},
        "p=4, q=0.25": {"p": 4, "q": 0.25},
    }
    print("blogcatalog, 4 walks of 80")
    calls = trainers(A, runs, method="node2vec", num_walks=4)
    print("kernel: 5e7 pairs; the star: 50,000 leaves, 1 walk of 80, p=0.25, q=4")
    calls |= trainers(A, {"kernel": {}}, method="kernel", num_walks=round(5e7 / 90 / A.shape[0]))
    star = nx_rnce.to_csr(nx.star_graph(50_000))
    protocol.race(calls | trainers(star, {"star": {"p": 0.25, "q": 4}}, method="node2vec", num_walks=1))
    print("gowalla, 1 walk of 40")
    runs = {"node2vec": {}, "in blocks": {"schedule": "blocks"}}
    calls = {
        name: partial(nx_rnce.node2vec, protocol.load(data, "gowalla")[0], num_walks=1, walk_length=40, **own)
        for name, own in runs.items()
    }
    protocol.race(calls, 1)


def word2vec(data):
    A, labels = protocol.load(data, "blogcatalog")
    corpus = [list(map(str, walk)) for walk in nx_rnce.random_walks(A)]
    nx_rnce.node2vec(A, num_walks=1)
    options = {"sg": 1, "epochs": 1, "min_count": 0, "sample": 1e-3, "negative": 5, "window": 10, "vector_size": 128}
    made = {}

    def theirs():
        made["gensim"] = gensim.models.Word2Vec(corpus, workers=made["ours"].info["workers"], **options).wv

    protocol.race({"node2vec": lambda: made.update(ours=nx_rnce.node2vec(A, num_walks=10)), "gensim": theirs})
    for name, X in ("node2vec", made["ours"].vectors), ("gensim", made["gensim"][list(map(str, made["ours"]))]):
        print(f"{name}: micro-F1 {protocol.f1(X, labels, 0.1)[0]:.1f}")


def avx2(data):
    sys.stdout.flush()
    command = [sys.executable, __file__, "--data", data, "--only", "line2", "default", "word2vec"]
    subprocess.run(command, env=os.environ | AVX2, check=True)


def default(data):
    A = protocol.load(data, "blogcatalog")[0]
    print("blogcatalog; a yardstick trains 1e8 pairs")
    protocol.race(trainers(A, {"auto": {}, "in blocks": {"schedule": "blocks"}}) | yardstick(A, 10**8), 5)


def auto(data):
    print("gowalla, 5e7 pairs")
    protocol.race(
        trainers(protocol.load(data, "gowalla")[0], {"auto": {}, "in blocks": {"schedule": "blocks"}}, samples=5e7), 2
    )
    protocol.race(trainers(nx.barabasi_albert_graph(100, 3, seed=0), {"100 nodes": {}, "with a seed": {"seed": 0}}))


def large(data):
    """Ten edges a node. The smaller graph runs before and after the larger, which takes half an hour."""
    with tempfile.TemporaryDirectory() as folder:
        for nodes in 10**6, 10**7:
            sp.save_npz(Path(folder, f"{nodes}.npz"), protocol.generated_matrix(nodes, 10 * nodes), compressed=False)
        for nodes in 10**6, 10**7, 10**6:
            code = f"import nx_rnce, scipy.sparse\nnx_rnce.embed(scipy.sparse.load_npz('{folder}/{nodes}.npz'))"
            print(
                "{:.0e} nodes: {:.0f} s, peak {:.2f} GB".format(nodes, *protocol.in_new_process(code)[1:]), flush=True
            )


def steady(data):
    """The share of each node's ten nearest that two runs without a seed have in common."""
    for method in "auto", "line1", "line2", "line", "node2vec", "deepwalk", "verse", "struc2vec", "kernel":
        shares = []
        for G in nx.les_miserables_graph(), nx.karate_club_graph():
            runs = [nx_rnce.embed(G, method) for _ in range(3)]
            nearest = [[dict(kv.most_similar(node)).keys() for node in G] for kv in runs]
            shares.append(
                np.mean([len(a & b) / 10 for two in combinations(nearest, 2) for a, b in zip(*two, strict=True)])
            )
        print("{}: {:.3f} and {:.3f}".format(method, *shares))


def neighbours_found(vectors, train, hidden):
    """Of a sample of the hidden edges, the shares among their node's 10 and 100 nearest new neighbours."""
    vectors, ranks = unit_rows(vectors), []
    asking = np.flatnonzero(np.diff(hidden.indptr))
    for rows in np.array_split(asking[:: len(asking) // 2000], 20):
        cosines = vectors[rows] @ vectors.T
        cosines[train[rows].nonzero()] = cosines[np.arange(len(rows)), rows] = -2
        ranks += [np.count_nonzero(cosines[u] > cosines[u, v]) for u, v in zip(*hidden[rows].nonzero(), strict=True)]
    return [np.mean(np.array(ranks) < k) for k in (10, 100)]


def release(data):
    """The default on nine tenths of the edges, compiled already. ROUNDS says how often."""
    graphs = {"gowalla": lambda: protocol.load(data, "gowalla")[0]}
    graphs |= {f"{nodes:.0e} nodes": partial(protocol.generated_matrix, nodes, 10 * nodes) for nodes in (10**5, 10**6)}
    checkouts = {"now": str(protocol.FOLDER.parent), "release": os.environ["RELEASE"]}
    for name, matrix in graphs.items():
        train, hidden = hide_a_tenth(matrix())
        with tempfile.TemporaryDirectory() as folder:
            sp.save_npz(f"{folder}/graph.npz", train, compressed=False)
            code = (
                "import time, warnings, numpy, scipy.sparse, nx_rnce; warnings.simplefilter('ignore')\n"
                f"A = scipy.sparse.load_npz('{folder}/graph.npz'); nx_rnce.embed(A[:40_000, :40_000], samples=10**5)\n"
                "started = time.perf_counter(); kv = nx_rnce.embed(A); print(time.perf_counter() - started)\n"
                f"numpy.save('{folder}/vectors.npy', kv.vectors)"
            )
            for _, (version, path) in product(range(int(os.environ.get("ROUNDS", 3))), checkouts.items()):
                seconds, _, peak = protocol.in_new_process(code, PYTHONPATH=path, PYTHONSAFEPATH="1")
                found = neighbours_found(np.load(f"{folder}/vectors.npy"), train, hidden)
                figures = "{:.1f} s, {:.2f} GB, recall {:.3f} and {:.3f}".format(float(seconds), peak, *found)
                print(f"{name}, {version}: {figures}", flush=True)


def serial(data):
    """The share of the default's time on one thread that is not spent in tasks, which threads could share."""
    A = protocol.load(data, "gowalla")[0]
    nx_rnce.embed(A, samples=10**5)
    profile = cProfile.Profile()
    total = protocol.timed(profile.runcall, nx_rnce.embed, A, workers=1)[1]
    in_tasks = pstats.Stats(profile).get_stats_profile().func_profiles["for_each"].cumtime
    on_two = protocol.timed(nx_rnce.embed, A, workers=2)[1]
    print(f"gowalla: {total:.1f} s, {1 - in_tasks / total:.1%} of them serial; {on_two:.1f} s on two threads")


def start(data):
    G = nx.relabel_nodes(nx.from_scipy_sparse_array(protocol.load(data, "blogcatalog")[0]), str)
    protocol.race(
        {"to_csr": lambda: nx_rnce.to_csr(G), "to_scipy_sparse_array": lambda: nx.to_scipy_sparse_array(G)}, 5
    )
    example = "import networkx as nx, nx_rnce\n"
    example += "nx_rnce.embed(nx.les_miserables_graph(), method='line2', dist='w3').most_similar('Valjean')"
    scripts = {"importing NetworkX, gensim and numba": "import networkx, gensim, numba", "the first example": example}
    protocol.race({name: partial(protocol.in_new_process, code) for name, code in scripts.items()}, 7)


def compiling(data):
    for options in "method='line2', dist='w3'", "":
        code = "import networkx as nx, nx_rnce\n"
        code += f"nx_rnce.embed(nx.les_miserables_graph(), {options}).most_similar('Valjean')"
        with tempfile.TemporaryDirectory() as cache:
            times = [protocol.in_new_process(code, NUMBA_CACHE_DIR=cache)[1] for _ in range(4)]
        print(
            f"a whole script with embed({options}): {times[0]:.1f} s the first time, then {sorted(times[1:])[1]:.1f} s"
        )


def others(data):
    A = protocol.load(data, "blogcatalog")[0]
    nx_rnce.struc2vec(nx.karate_club_graph())
    print(f"struc2vec on blogcatalog: {protocol.timed(nx_rnce.struc2vec, A)[1]:.1f} s")
    G = nx.from_scipy_sparse_array(protocol.load(data, "gowalla")[0])
    spent = protocol.timed(nx.panther_vector_similarity, G, 0, backend="rnce")[1]
    print(f"panther_vector_similarity on gowalla: {spent:.0f} s")


if __name__ == "__main__":
    parts = line2, pairs, walks, word2vec, avx2, default, auto, large, steady, release, serial, start, compiling, others
    protocol.run_parts(__doc__, {part.__name__: part for part in parts})
