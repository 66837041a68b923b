"""Compounds, genes and diseases, with four relations: which compounds may treat a disease?"""

import numpy as np
import pandas as pd

import nx_rnce

# Made-up data: everything belongs to one of 12 mechanisms, and most edges stay within one.
rng = np.random.default_rng(0)
counts = {"compound": 180, "gene": 240, "disease": 60}
kinds = pd.Series({f"{kind} {number}": kind for kind, count in counts.items() for number in range(count)})


def relation(name, first, second, rows):
    tails = np.arange(rows) % counts[first]
    heads = tails % 12 + 12 * rng.integers(counts[second] // 12, size=rows) + (rng.random(rows) < 0.1)
    ends = [f"{first} {own}" for own in tails], [f"{second} {own % counts[second]}" for own in heads]
    return pd.DataFrame({"source": ends[0], "relation": name, "target": ends[1]})


edges = pd.concat(
    [
        relation("treats", "compound", "disease", 260),
        relation("binds", "compound", "gene", 540),
        relation("associates", "disease", "gene", 360),
        relation("interacts", "gene", "gene", 1500),
    ]
)

graph = nx_rnce.to_csr(edges, node_type=kinds, edge_type="relation")

links = nx_rnce.LinkPredictor(graph, relation="treats", seed=0)
print(links.report.loc["treats"])
candidates = links.top(5, sources=["disease 7"], relation="treats")
print(candidates)
print(links.explain("disease 7", candidates.target[0], "treats"))

kv = nx_rnce.embed(graph, seed=0)
genes = kv.most_similar("disease 7", node_type="gene", topn=5)
nx_rnce.save(kv, "vectors.csv")  # with the columns type, node, 0, 1, ...

assert np.mean([int(name.split()[1]) % 12 == 7 for name in [*candidates.target, *dict(genes)]]) >= 0.8
