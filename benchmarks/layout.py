"""`layout` beside umap-learn on the same vectors.

"Kept" is the share of a node's ten nearest by cosine that are among its ten nearest in the plane.
"""

import functools
import time
import warnings

import numpy as np
import pandas as pd
import protocol
from scipy.spatial import KDTree

import nx_rnce
from nx_rnce._core.linalg.dense import unit_rows


def ours(kv, seed):
    return np.array(list(nx_rnce.layout(kv, seed=seed).values()))


def theirs(kv, seed, **options):
    """Without the seed, which would hold it to one thread."""
    import umap

    with warnings.catch_warnings(action="ignore"):
        return umap.UMAP(metric="cosine", **options).fit_transform(kv.vectors)


CONTENDERS = {
    "layout": ours,
    "umap": theirs,
    "umap-adam": functools.partial(theirs, compatibility_layout=False),
}


def kept(vectors, points, k=10, sample=5000):
    unit, tree, shares = unit_rows(vectors), KDTree(points), []
    for nodes in np.array_split(np.random.default_rng(1).permutation(len(unit))[:sample], 25):
        cosines = unit[nodes] @ unit.T
        cosines[np.arange(len(nodes)), nodes] = -np.inf
        nearest, beside = np.argpartition(-cosines, k)[:, :k], tree.query(points[nodes], k + 1)[1]
        shares.append((nearest[:, :, None] == beside[:, None, :]).any(axis=2).mean())
    return np.mean(shares)


def measure(kv, contender, seed):
    started, used = time.perf_counter(), time.process_time()
    points = CONTENDERS[contender](kv, seed)
    times = {"seconds": time.perf_counter() - started, "CPU seconds": time.process_time() - used}
    return {"contender": contender, **times, "kept": kept(kv.vectors, points)}


def compile_first(contenders):
    """On enough vectors to take the paths of a large input."""
    kv = nx_rnce.embed(protocol.generated_matrix(12_000, 60_000), samples=10**6)
    for contender in contenders:
        CONTENDERS[contender](kv, 0)


if __name__ == "__main__":
    parser = protocol.parser(__doc__)
    parser.add_argument("--graphs", nargs="+", default=["blogcatalog", "youtube-cut", "gowalla"])
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    compile_first(arguments.contenders)
    for name in arguments.graphs:
        kv = nx_rnce.embed(protocol.load(arguments.data, name)[0], seed=0)
        runs = [measure(kv, each, seed) for seed in range(arguments.repeats) for each in arguments.contenders]
        print(name, pd.DataFrame(runs).groupby("contender", sort=False).median().round(3), sep="\n", flush=True)
