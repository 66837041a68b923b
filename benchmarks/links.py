"""Missing links and recommendations, beside path counts, popularity and ALS. ALS needs the package implicit."""

import numpy as np
import protocol
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import nx_rnce

GRAPHS = "facebook", "ppi", "cora", "hepth", "gnutella", "blogcatalog"
SHOPS = "gowalla", "cds", "electronics"


def hide_a_tenth(A):
    pairs = np.random.default_rng(0).permutation(np.transpose(sp.triu(A, 1).nonzero()))
    cut = len(pairs) // 10
    return protocol.undirected(pairs[cut:], A.shape[0]), protocol.undirected(pairs[:cut], A.shape[0])


def figures(hidden, top, best):
    """The share of hidden edges in their ends' top 10, and the share of hits among as many pairs as are hidden."""
    return f"{hidden[top].sum() / hidden.nnz:.3f} / {hidden[best].mean():.3f}"


def figures_of_predictor(train, hidden):
    links = nx_rnce.LinkPredictor(train, seed=0)
    top, best = links.top(), links.best(hidden.nnz // 2)
    return figures(hidden, (top.source.values, top.target.values), (best.source.values, best.target.values))


def figures_of_scores(train, hidden, scores):
    scores[train.nonzero()] = scores[np.diag_indices(len(scores))] = -1
    top = np.arange(len(scores)).repeat(10), np.argpartition(scores, -10)[:, -10:].ravel()
    best = np.argpartition(np.triu(scores, 1), -(hidden.nnz // 2), axis=None)[-(hidden.nnz // 2) :]
    return figures(hidden, top, np.divmod(best, len(scores)))


def missing(data):
    for graph in GRAPHS:
        train, hidden = hide_a_tenth(protocol.load(data, graph)[0])
        degrees = np.maximum(train.sum(axis=1), 1)
        print(f"{graph}, LinkPredictor: {figures_of_predictor(train, hidden)}")
        for name, divisor, steps in (
            ("Adamic-Adar", np.log(np.maximum(degrees, 2)), 2),
            ("resource allocation", degrees, 2),
            ("three-step paths", np.sqrt(degrees), 3),
        ):
            scores = train.toarray()
            for _ in range(steps - 1):
                scores = train @ (scores / divisor[:, None])
            print(f"  {name}: {figures_of_scores(train, hidden, scores)}")


def published(data):
    """Mean reciprocal rank on the splits of HeaRT."""
    for name in "pubmed", "citeseer":
        folder = data / "links" / name
        edges, true, false = (protocol.table(folder, part).to_numpy() for part in ("edges", "test_pos", "test_neg"))
        features = protocol.features(folder)
        A = protocol.undirected(edges, max(edges.max(), false.max()) + 1 if features is None else features.shape[0])
        kinds = {"shared": false[None]}
        if (path := folder / "test_hard_neg.npy").exists():
            kinds["hard"] = np.load(path)
        for seed in range(3):
            links = nx_rnce.LinkPredictor(A, features=features, seed=seed)
            for kind, pairs in kinds.items():
                margins = links.score(pairs.reshape(-1, 2)).reshape(len(pairs), -1) - links.score(true)[:, None]
                ranks = 1 + np.heaviside(margins, 0.5).sum(axis=1)
                print(f"{name}, seed {seed}, {kind} negatives: {100 * np.mean(1 / ranks):.1f}")


def shop(data, name):
    """The training and the test matrix, users by items."""
    parts = [protocol.table(data / "interactions" / name, part).to_numpy(np.int32) for part in ("train", "test")]
    shape = tuple(np.vstack(parts).max(axis=0) + 1)
    return [sp.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T)), shape=shape) for pairs in parts]


def recall(test, users, items):
    wanted = test.sum(axis=1)
    return np.mean(np.bincount(users, test[users, items], len(wanted))[wanted > 0] / wanted[wanted > 0])


def recall_of_product(train, test, vectors):
    keys = nx_rnce.to_csr(train).nodes
    kv = protocol.node_vectors(keys, np.ascontiguousarray(vectors, np.float32), info={"score": "dot"})
    return recall_of_table(test, nx_rnce.predict_links(kv, train, 20, sources=keys[: train.shape[0]], exact=True))


def recall_of_table(test, top):
    return recall(test, top.source.str[1].to_numpy(int), top.target.str[1].to_numpy(int))


def als(train):
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors=128, regularization=50, alpha=20, random_state=0)
        model.fit(sp.csr_matrix(train), show_progress=False)
    return model


def recommending(data):
    for name in SHOPS:
        train, test = shop(data, name)
        print(f"{name}, LinkPredictor: {recall_of_table(test, nx_rnce.LinkPredictor(train).top(20)):.4f}")
        model = als(train)
        popularity = np.r_[np.ones(train.shape[0]), train.sum(axis=0)][:, None]
        for method, vectors in {
            "the dot product": nx_rnce.embed(train, task="recommend").vectors,
            "with a seed": nx_rnce.embed(train, task="recommend", seed=0).vectors,
            "without the distance term": nx_rnce.embed(train, task="recommend", dist=None).vectors,
            "ALS": np.vstack([model.user_factors, model.item_factors]),
            "popularity": popularity,
        }.items():
            print(f"  {method}: {recall_of_product(train, test, vectors):.4f}")


def cost(data):
    A = protocol.load(data, "blogcatalog")[0]
    nx_rnce.LinkPredictor(protocol.load(data, "cora")[0]).top()
    protocol.race({"embed": lambda: nx_rnce.embed(A), "fit and top 10": lambda: nx_rnce.LinkPredictor(A).top()})
    train = shop(data, "gowalla")[0]
    fitted = {}

    def fit_and_list():
        fitted["links"] = nx_rnce.LinkPredictor(train)
        fitted["links"].top(20)

    protocol.race({"ALS's fit": lambda: fitted.update(als=als(train)), "fit and top 20": fit_and_list})
    rows = sp.csr_matrix(train)
    users = range(0, 20_000, 100)
    print(f"{len(users)} single requests")
    requests = {
        "ALS": lambda: [fitted["als"].recommend(user, rows[user]) for user in users],
        "LinkPredictor": lambda: [fitted["links"].top(sources=[user]) for user in users],
    }
    protocol.race(requests, 5)
    for graph in "youtube-cut", "gowalla":
        path = str(data / graph / "edges.txt.gz")
        code = f"import nx_rnce; nx_rnce.LinkPredictor(nx_rnce.read_graph({path!r})).top()"
        _, seconds, peak = protocol.in_new_process(code)
        print(f"{graph}, as a new process: {seconds:.0f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    protocol.run_parts(__doc__, {part.__name__: part for part in (missing, published, recommending, cost)})
