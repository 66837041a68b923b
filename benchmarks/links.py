"""Missing links and recommendations, beside path counts, popularity and ALS. ALS needs the package implicit."""

from functools import partial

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


def learnt(train, hidden):
    links = nx_rnce.LinkPredictor(train, seed=0)
    return figures(
        hidden, *((own.source.values, own.target.values) for own in (links.top(), links.best(hidden.nnz // 2)))
    )


def counted(train, hidden, scores):
    scores[train.nonzero()] = scores[np.diag_indices(len(scores))] = -1
    top = np.arange(len(scores)).repeat(10), np.argpartition(scores, -10)[:, -10:].ravel()
    best = np.argpartition(np.triu(scores, 1), -(hidden.nnz // 2), axis=None)[-(hidden.nnz // 2) :]
    return figures(hidden, top, np.divmod(best, len(scores)))


def missing(data):
    for graph in GRAPHS:
        train, hidden = hide_a_tenth(protocol.load(data, graph)[0])
        degrees = np.maximum(train.sum(axis=1), 1)
        print(f"{graph}, LinkPredictor: {learnt(train, hidden)}")
        for name, divisor, steps in (
            ("Adamic-Adar", np.log(np.maximum(degrees, 2)), 2),
            ("resource allocation", degrees, 2),
            ("three-step paths", np.sqrt(degrees), 3),
        ):
            scores = train.toarray()
            for _ in range(steps - 1):
                scores = train @ (scores / divisor[:, None])
            print(f"  {name}: {counted(train, hidden, scores)}")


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
    pairs = [protocol.table(data / "interactions" / name, part).to_numpy(np.int32) for part in ("train", "test")]
    shape = tuple(np.maximum(*(own.max(axis=0) for own in pairs)) + 1)
    return [sp.csr_array((np.ones(len(own), np.float32), tuple(own.T)), shape=shape) for own in pairs]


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
        model, popularity = als(train), np.r_[np.ones(train.shape[0]), train.sum(axis=0)][:, None]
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
    train, fitted = shop(data, "gowalla")[0], {}

    def fit_and_list():
        fitted["links"] = nx_rnce.LinkPredictor(train)
        fitted["links"].top(20)

    protocol.race({"ALS's fit": lambda: fitted.update(als=als(train)), "fit and top 20": fit_and_list})
    rows, users = sp.csr_matrix(train), range(0, 20_000, 100)
    print(f"{len(users)} single requests")
    requests = {
        "ALS": lambda user: fitted["als"].recommend(user, rows[user]),
        "LinkPredictor": lambda user: fitted["links"].top(sources=[user]),
    }
    protocol.race({name: partial(lambda ask: list(map(ask, users)), ask) for name, ask in requests.items()}, 5)
    for graph in "youtube-cut", "gowalla":
        code = (
            f"import nx_rnce; nx_rnce.LinkPredictor(nx_rnce.read_graph({str(data / graph / 'edges.txt.gz')!r})).top()"
        )
        print("{}, as a new process: {:.0f} s, peak {:.2f} GB".format(graph, *protocol.in_new_process(code)[1:]))


if __name__ == "__main__":
    protocol.run_parts(__doc__, {part.__name__: part for part in (missing, published, recommending, cost)})
