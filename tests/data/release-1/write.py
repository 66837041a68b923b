"""Wrote the files of this folder, with the release 1c81e4a installed. It is kept as their record."""

import contextlib
import inspect
import json
import pickle
from unittest import mock

import networkx as nx
from nx_rnce.schedules.checkpoint import Snapshots

import nx_rnce

G = nx.karate_club_graph()
kv = nx_rnce.line2(G, dim=16, seed=0)
kv.save("vectors.gensim")
for suffix in "npz", "csv", "parquet", "txt":
    nx_rnce.save(kv, f"vectors.{suffix}")
nx_rnce.save(nx_rnce.embed(G, dim=16, seed=0), "auto.npz")
graph = nx_rnce.to_csr(G)
objects = {
    "vectors": kv,
    "graph": graph,
    "embedder": nx_rnce.NodeEmbedder(graph, "line2", dim=16, seed=0).fit(),
    "split": nx_rnce.evaluate.split_edges(G, 0.1),
}
for name, value in objects.items():
    with open(f"{name}.pickle", "wb") as file:
        pickle.dump(value, file)

take = Snapshots.take


def take_and_stop(self, step, *rest):
    take(self, step, *rest)
    if step == 10:
        raise KeyboardInterrupt


for method in "line2", "node2vec", "auto":
    with mock.patch.multiple(Snapshots, take=take_and_stop, due=lambda _: True), contextlib.suppress(KeyboardInterrupt):
        nx_rnce.embed(G, method, dim=16, seed=0, parts=2, checkpoint=f"halfway-{method}")

names = [
    *nx_rnce.__all__,
    *(f"{each}.{name}" for each in ("evaluate", "plot") for name in getattr(nx_rnce, each).__all__),
]
with open("signatures.jsonl", "w") as file:
    for name in names:
        if callable(value := eval(f"nx_rnce.{name}")):
            parameters = inspect.signature(value).parameters.values()
            print(
                json.dumps([name, [[each.name, each.kind.name, repr(each.default)] for each in parameters]]), file=file
            )
