"""A scored protein table: embed it, check labels, rank candidates near a gene set, export by gene name."""

import numpy as np
import pandas as pd

import nx_rnce

# Made-up data in the layout of STRING's files: 300 proteins in 6 pathways, with higher scores inside one.
rng = np.random.default_rng(0)
proteins = pd.DataFrame(
    {"gene": [f"GENE{i}" for i in range(300)], "pathway": np.arange(300) % 6}, [f"9606.P{i:05}" for i in range(300)]
)
first = rng.integers(300, size=4000)
second = (
    np.where(rng.random(4000) < 0.5, first + 6 * rng.integers(1, 50, 4000), first + rng.integers(1, 300, 4000)) % 300
)
score = np.where(first % 6 == second % 6, rng.integers(400, 1000, 4000), rng.integers(150, 500, 4000))
links = pd.DataFrame({"protein1": proteins.index[first], "protein2": proteins.index[second], "combined_score": score})
links.to_csv("links.txt.gz", sep=" ", index=False)

graph = nx_rnce.read_graph("links.txt.gz", weight="combined_score")
print(graph)  # check that it is what you meant
kv = nx_rnce.embed(graph, seed=0)

# Do the vectors know the pathways? Only a third of the proteins have one on record here.
print(nx_rnce.evaluate.classification(kv, proteins.pathway[:100], train=0.8))

# The proteins nearest to a gene set, without the set itself.
gene_set = proteins.index[proteins.gene.isin(["GENE0", "GENE6", "GENE12"])]
nearest = pd.Series(dict(kv.most_similar(list(gene_set), topn=10)), name="similarity")
candidates = proteins.join(nearest, how="right")
print(candidates)

# Interactions that the table may lack.
predictor = nx_rnce.LinkPredictor(graph, seed=0)
print(predictor.report)
likeliest = predictor.best(20)

kv.to_dataframe().rename(index=proteins.gene).to_csv("vectors_by_gene.csv")

assert (candidates.pathway == 0).all()
assert (proteins.pathway[likeliest.source].values == proteins.pathway[likeliest.target].values).mean() > 0.9
