"""Products that are bought together, with a price, a brand and a title each. Some have never been bought."""

import numpy as np
import pandas as pd

import nx_rnce

# Made-up data: 600 products in 4 departments, of which the last 20 are new.
rng = np.random.default_rng(0)
topics = "pan knife bowl whisk", "tent rope boots lamp", "cable charger screen mouse", "ball doll puzzle kite"
department = pd.Series(np.arange(600) % 4, [f"P{number}" for number in range(600)])
words = [[*topics[own].split() * 2, "set", "large", "red", "blue", "classic"] for own in department]
products = pd.DataFrame(
    {
        "price": np.where(rng.random(600) < 0.1, np.nan, rng.lognormal(2 + department / 2, 1)),
        "brand": [f"brand {own + rng.integers(3)}" for own in department],
        "title": [" ".join(rng.choice(own, 4)) for own in words],
    },
    department.index,
)
first = np.repeat(np.arange(580), 2)
second = (first + np.where(rng.random(1160) < 0.7, 4, 1) * rng.integers(1, 145, 1160)) % 580
together = pd.DataFrame({"source": products.index[first], "target": products.index[second]})

kv = nx_rnce.embed(together, features=products, seed=0)
print(kv.info["trust"])
print(kv.most_similar("P599", topn=3))  # it has features, and no edges

# What do the features add? The departments were never shown to either.
sold = department[:580]
with_features = nx_rnce.evaluate.classification(kv, sold, train=0.1)
without = nx_rnce.evaluate.classification(nx_rnce.embed(together, seed=0), sold, train=0.1)
print(with_features, without, sep="\n")

# A new product. Pass the old products' features too: they teach what the features mean.
products.loc["P600"] = 25.0, "brand 1", "large tent and lamp"
kv = nx_rnce.update(kv, together, features=products)
nx_rnce.save(kv, "products.npz")

assert with_features.micro_f1.iloc[0] > without.micro_f1.iloc[0] + 0.1
assert department[kv.most_similar("P599")[0][0]] == 3 and department[kv.most_similar("P600")[0][0]] == 1
