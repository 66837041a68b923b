"""Users and items: embed and save today; tomorrow add the new accounts and recommend."""

import numpy as np
import pandas as pd

import nx_rnce

# Made-up purchases with 64-bit ids and repeated rows. A user buys mostly from one of 5 shelves.
rng = np.random.default_rng(0)
user = rng.integers(330, size=6000)
item = np.where(rng.random(6000) < 0.9, user % 5, rng.integers(5, size=6000)) + 5 * rng.integers(40, size=6000)
purchases = pd.DataFrame({"user": 2**62 + user, "item": item})
purchases[user < 300].to_csv("monday.csv", index=False)
purchases.to_csv("tuesday.csv", index=False)

# Monday. With bipartite=True, the keys are ("user", id) and ("item", id).
monday = nx_rnce.read_graph("monday.csv", bipartite=True)
nx_rnce.save(nx_rnce.embed(monday, seed=0), "vectors.npz")

# Tuesday. The old vectors stay as they are, bit for bit.
tuesday = nx_rnce.read_graph("tuesday.csv", bipartite=True)
kv = nx_rnce.update(nx_rnce.load("vectors.npz"), tuesday)
nx_rnce.save(kv, "vectors.npz")

users, items = ([node for node in kv if node[0] == side] for side in ("user", "item"))
top = nx_rnce.predict_links(kv, tuesday, k=10, sources=users, candidates=items)
top = pd.DataFrame({"user": top.source.str[1], "item": top.target.str[1], "score": top.score})
print(top.head(10))

newcomers = top[top.user >= 2**62 + 300]
assert len(newcomers) == 300
assert ((newcomers.user - 2**62) % 5 == newcomers.item % 5).mean() > 0.9
assert top.merge(purchases).empty
