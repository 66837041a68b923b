"""A user's program for the release 1c81e4a: every public name, argument and command flag. Never edit it."""

import contextlib
import io
import sys
from pathlib import Path

import dask.dataframe as dd
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
from distributed import Client, LocalCluster
from matplotlib.figure import Figure

import nx_rnce
from nx_rnce import evaluate, plot
from nx_rnce.cli.main import main

G = nx.karate_club_graph()
clubs = dict(G.nodes(data="club"))
table = nx.to_pandas_edgelist(G, "a", "b")
columns = {"source": "a", "target": "b", "directed": False, "bipartite": False}

# Methods
every = {"dim": 16, "weight": "weight", "workers": 2, "seed": 0, "progress": False}
trained = every | {"learning_rate": 0.02, "init": "random", "schedule": "blocks", "parts": 2, "client": None}
trained |= {"negatives": 5, "group_size": 16}
distance = {"dist": "gaussian", "beta": 0.1, "gamma": 0.5}
walks = {"num_walks": 2, "walk_length": 10, "window": 3}
line = trained | distance | {"samples": 5000, "rns": False, "output": None}
calls = [
    ("auto", trained | distance | {"task": "links", "damping": 0.5, "samples": 5e3}),
    ("line1", line),
    ("line2", line | {"rns": True, "group_size": 1}),
    ("line", line | {"beta": (0.1, 0.2)}),
    ("deepwalk", trained | distance | walks | {"hierarchical": False}),
    ("node2vec", trained | distance | walks | {"p": 0.5, "q": 2, "weighted_bias": True}),
    ("struc2vec", trained | distance | walks),
    ("verse", trained | distance | {"similarity": "simrank", "damping": 0.5, "samples": 5000}),
    ("kernel", trained | walks | {"kernel": "gaussian", "sigma": 2}),
    ("kernel", trained | walks | {"kernel": "schoenberg", "alpha": 1}),
    ("hope", every | {"decay": 0.01}),
    *((name, every) for name in ("prone", "netmf", "arope", "strap")),
]
for number, (name, options) in enumerate(calls):
    resumable = {"checkpoint": f"run-{number}"} if "init" in options else {}
    kv = getattr(nx_rnce, name)(G=G, backend="rnce", **options, **resumable)
    assert (kv.vectors.shape, kv.info["method"], kv.info["seed"]) == ((34, 16), name, 0)
    assert len(nx_rnce.embed(table, method=name, **columns, **options)) == 34
    assert len(getattr(igraph.Graph.Famous("Zachary"), name)(dim=16, weights=None)) == 34
for task in "classification", "reconstruction":
    kv = nx_rnce.embed(G, "auto", task=task, dim=16, seed=np.random.default_rng(0), schedule="hogwild")
assert nx_rnce.deepwalk(G, dim=16, dist="default").info["dist"] is None

paths = nx_rnce.random_walks(G, num_walks=2, walk_length=5, p=2, q=0.5, weighted_bias=True, weight=None, seed=0)
assert len(paths) == len(nx_rnce.random_walks(table, num_walks=2, **columns)) == 68
on_paths = {name: value for name, value in trained.items() if name != "weight"} | {"window": 2, "epochs": 2}
for options in distance | {"checkpoint": "paths"}, {"kernel": "gaussian", "sigma": 2}, {"kernel": "schoenberg"}:
    alpha = {"alpha": 1} if options.get("kernel") == "schoenberg" else {}
    assert len(nx_rnce.embed_sequences(sequences=paths, **on_paths, **options, **alpha)) == 34

with (
    LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
    Client(cluster) as client,
):
    nx_rnce.line2(dd.from_pandas(table, npartitions=1), dim=16, samples=500, client=client, output="out", **columns)
assert len(nx_rnce.load("out")) == 34

# Graphs
graph = nx_rnce.to_csr(G=table, weight="weight", **columns)
copy = nx_rnce.CSRGraph(
    nodes=graph.nodes, indptr=graph.indptr, indices=graph.indices, weights=graph.weights, directed=graph.directed
)
assert (len(copy), copy.number_of_edges(), copy.weighted, copy.to_scipy().shape) == (34, 78, True, (34, 34))
table.to_csv("edges.csv", index=False)
scipy.io.savemat("graph.mat", {"A": graph.to_scipy(), "B": graph.to_scipy()})
text = {"sep": ",", "header": True, "comments": "#", "encoding": "utf-8"}
assert nx_rnce.read_graph(path="edges.csv", weight="weight", **columns, **text).nodes == graph.nodes
assert len(nx_rnce.read_graph("graph.mat", variable="A")) == 34

# Vectors
kv = nx_rnce.line2(G, dim=16, seed=0)
assert isinstance(kv, nx_rnce.NodeVectors)
assert (kv.context.shape, kv.untrained, len(kv.to_dict()), kv.to_dataframe().shape) == ((34, 16), [], 34, (34, 16))
assert len(kv.most_similar([0], [33], 3, 0, None, None, None)) == 3
assert len(kv.most_similar_cosmul(positive=[0], negative=[33], topn=3, restrict_vocab=20)) == 3
for name in "kv.npz", "kv.csv", "kv.parquet", "kv.txt", "kv.emb", "kv.vec":
    nx_rnce.save(kv=kv, path=name)
    assert nx_rnce.load(path=Path(name)).index_to_key == list(G)
kv.save("kv.model")
kv.save_word2vec_format("kv.bin", binary=True)
assert len(nx_rnce.NodeVectors.load("kv.model", mmap=None)) == 34
grown = nx.compose(G, nx.Graph([("new", 0)]))
assert "new" in nx_rnce.update(kv=kv, G=grown, freeze=False, weight="weight", seed=0)
assert len(nx_rnce.update(kv, table, **columns)) == len(nx_rnce.align(kv=kv, reference=kv)) == 34

# Analysis
links = nx_rnce.predict_links(kv=kv, G=G, k=2, sources=[0], candidates=list(G), weight="weight")
assert (links.columns.tolist(), len(links)) == (["source", "target", "score"], 2)
assert nx_rnce.edge_vectors(kv=kv, pairs=G.edges, operator="l1").shape == (78, 16)
assert nx_rnce.knn_graph(kv=kv, k=2, directed=True).size() == 68
assert len(nx_rnce.communities(kv=kv, k=2, seed=0)) == 2
embedder = nx_rnce.NodeEmbedder(G=G, method="line2", operator="l2", dim=8).set_params(dim=16).fit(X=None, y=None)
assert embedder.transform(X=[(0, 1)]).shape == (1, len(embedder.get_feature_names_out())) == (1, 16)
assert (len(embedder.vectors_), embedder.get_params(deep=True)["dim"]) == (34, 16)
assert nx.panther_similarity(G, 0, seed=0, backend="rnce")
assert nx.panther_vector_similarity(G, 0, seed=0, backend="rnce")
assert len(list(nx.generate_random_paths(G, 3, seed=0, backend="rnce"))) == 3

# Evaluation
scored = {"repeats": 1, "normalize": True, "seed": 0}
assert evaluate.classification(kv=kv, labels="club", G=G, train=[0.5], **scored).micro_f1[0.5] > 0.5
assert 0 < evaluate.reconstruction(kv=kv, G=G, normalize=True, weight=None) <= 1
split = evaluate.split_edges(G=G, test=0.2, weight="weight", seed=0)
train, train_edges, train_non_edges, test_edges, test_non_edges = evaluate.EdgeSplit(*split)
assert len(split.train_edges) + len(split.test_edges) == 78 == len(split.train_non_edges + split.test_non_edges)
auc = evaluate.link_prediction(G=G, method="line2", test=0.2, operators="l2", weight=None, dim=16, **scored).auc
assert auc.index.tolist() == ["l2", "degrees only"]
tasks = ["classification", "links", "reconstruction"]
scores = nx_rnce.compare(
    G=table, methods=["line2"], labels=clubs, tasks=tasks, sweep={"dim": [16]}, train=0.5, weight=None, **scored
)
assert {"method", "dim", "seconds", "micro_f1", "macro_f1", "auc", "degree_auc", "precision"} <= set(scores)

# Pictures
ax = Figure().subplots()
assert plot.embedding(kv=kv, G=G, color="club", edges=True, labels=[0], projection="pca", seed=0, ax=ax) is ax
assert plot.training(kv=kv, curve="cosine", label="run", ax=ax) is ax

# The command
pd.Series(clubs).to_csv("clubs.csv", header=False)
read = "--source a --target b --weight weight --no-directed --sep , --header --comments # --encoding utf-8"
train = "--dim 16 --negatives 5 --learning-rate 0.02 --group-size 16 --workers 1 --seed 0 --schedule blocks --parts 2"
walk = "--num-walks 1 --walk-length 9 --window 2"
embed = f"embed edges.csv -o v.npz {read} {train}"
for command in [
    f"{embed} --task links --damping 0.5 --samples 5e3 --dist gaussian --beta 0.1 --gamma 2 --no-progress",
    f"{embed} --method node2vec {walk} --p 2 --q 0.5 --weighted-bias --init kv.npz --checkpoint snapshots",
    f"{embed} --method deepwalk {walk} --no-hierarchical --dist none --progress",
    f"{embed} --method verse --similarity adjacency --samples 5000",
    f"{embed} --method kernel --kernel gaussian --sigma 2 {walk}",
    f"{embed} --method kernel --kernel schoenberg --alpha 1 {walk}",
    "embed edges.csv --output b.npz --header --directed --bipartite --weight none --method line2 --rns --dim 16",
    "embed graph.mat -o m.csv --variable A --method hope --decay 0.01 --dim 4",
    "embed clubs.csv -o c.npz --no-header --method deepwalk --hierarchical --dim 16",
    "similar v.npz 0 1 -k 3",
    "similar b.npz a:0",
    "evaluate v.npz --labels clubs.csv --train 0.3 0.5 --repeats 1 --normalize --seed 0",
    f"evaluate v.npz --graph edges.csv {read}",
    f"evaluate --graph edges.csv --repeats 1 --method line2 {read} {train}",
    f"plot v.npz -o v.png --labels clubs.csv --graph edges.csv --names --projection pca {read}",
]:
    assert main(command.split()) == 0, command
with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
    main(["--version"])
assert printed.getvalue().strip() == nx_rnce.__version__
print("The program ran to its end.", file=sys.stderr)
