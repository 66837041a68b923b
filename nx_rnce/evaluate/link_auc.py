"""Link prediction as the papers score it: how well a classifier on the vectors tells hidden edges from non-edges."""

import itertools
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.options.checks import one_of, whole
from nx_rnce.evaluate.scoring import mean_and_spread, one_or_many, scored_vectors
from nx_rnce.evaluate.splits import EdgeSplit, Pairs, split_edges
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import NodeIndex
from nx_rnce.io.convert import convert, pop_graph_options
from nx_rnce.links.by_vectors import OPERATORS
from nx_rnce.methods.catalogue import embed
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, rows_of

CONTROL = "degrees only"
# Of edges, and of non-edges. More teach a linear model nothing, and their features take a kilobyte each.
_MAX_TRAINING_PAIRS = 200_000

Combine = Callable[[np.ndarray, np.ndarray], np.ndarray]


def link_prediction(
    G: Any,
    method: str | Callable[[CSRGraph], NodeVectors] = "auto",
    *,
    test: float | None = None,
    operators: str | Iterable[str] = tuple(OPERATORS),
    repeats: int = 3,
    normalize: bool = False,
    weight: Hashable = "weight",
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Hide edges, embed the rest, and score how well the vectors tell the hidden edges from non-edges.

    A logistic regression on :func:`~nx_rnce.edge_vectors` learns from the edges that are left.

    Parameters
    ----------
    G : graph or EdgeSplit
        A graph is split anew by :func:`split_edges` for each repeat.
    method : str or callable
        A method's name, or a function from the training graph to vectors. "auto" gets ``task="links"``.
        Vectors of the whole graph will not do: they have seen the hidden edges.
    test : float, optional
        The share of the edges to hide; 0.5 by default.
    operators : str or list of str
        Any of "average", "hadamard", "l1" and "l2". The kernel paper uses "l2".
    repeats : int
    normalize : bool
        Scale the vectors to length 1 first, which takes away most of what they know of degrees.
    weight : str or None
    edge_type, time, rating : str or False, optional
        The columns or edge attributes that have these roles: see :func:`~nx_rnce.to_csr`.
    seed : int
    **options
        For the method, or a table's as in :func:`~nx_rnce.to_csr`.

    Returns
    -------
    pandas.DataFrame
        A row for each operator, with ``auc`` and ``average_precision`` and the standard deviation of each.
        The row "degrees only" is a control that sees nothing but the two nodes' degrees.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> scores = nx_rnce.evaluate.link_prediction(nx.connected_caveman_graph(8, 8), operators="l2")
    >>> bool(scores.auc["l2"] > 0.9 > scores.auc["degrees only"])
    True
    """
    names = [one_of(OPERATORS)("operator", name) for name in one_or_many(operators)]
    if not (isinstance(method, str) or callable(method)):
        raise TypeError("method must be a name or a function. Vectors of the whole graph have seen the hidden edges.")
    if isinstance(G, EdgeSplit) and test is not None:
        raise ValueError("test has no effect on a split that is already made. Leave it out.")
    graph = None
    if not isinstance(G, EdgeSplit):
        graph = convert(G, pop_graph_options(options, weight=weight, edge_type=edge_type, time=time, rating=rating))
    scores, seed = [], whole(0)("seed", seed)
    for trial in range(seed, seed + whole()("repeats", repeats)):
        split = G if graph is None else split_edges(graph, 0.5 if test is None else test, seed=trial)
        if isinstance(method, str):
            kv = embed(split.train, method, seed=trial, **({"task": "links"} if method == "auto" else {}) | options)
        else:
            kv = as_node_vectors(method(split.train, **options))
        scores += score_split(kv, split, names, normalize)
    return mean_and_spread(scores, "operator")


def score_split(kv: NodeVectors, split: EdgeSplit, operators: list[str], normalize: bool) -> list[dict]:
    """The scores of each operator, and of the control."""
    nodes = NodeIndex.of(split.train)
    generator = np.random.default_rng(0)

    def as_rows(pairs: Pairs, limit: int | None) -> np.ndarray:
        rows = nodes.exact_rows(itertools.chain.from_iterable(pairs)).reshape(-1, 2)
        return rows if limit is None or len(rows) <= limit else generator.choice(rows, limit, replace=False)

    def examples(edges: Pairs, non_edges: Pairs, limit: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of rows, and which of them are edges."""
        positives, negatives = as_rows(edges, limit), as_rows(non_edges, limit)
        return np.vstack([positives, negatives]), np.repeat([True, False], [len(positives), len(negatives)])

    train_pairs, train_truth = examples(split.train_edges, split.train_non_edges, _MAX_TRAINING_PAIRS)
    test_pairs, test_truth = examples(split.test_edges, split.test_non_edges)

    def score(name: str, values: np.ndarray, combine: Combine) -> dict:
        model = LogisticRegression(max_iter=1000).fit(combine(*values[train_pairs.T]), train_truth)
        chunks = (test_pairs[rows] for rows in row_slices(len(test_pairs), values.shape[1]))
        log_odds = np.concatenate([model.decision_function(combine(*values[chunk.T])) for chunk in chunks])
        return {
            "operator": name,
            "auc": roc_auc_score(test_truth, log_odds),
            "average_precision": average_precision_score(test_truth, log_odds),
        }

    X = scored_vectors(kv.vectors[rows_of(kv, split.train.nodes)], normalize)
    degrees = np.log1p(np.diff(measures.symmetric_matrix(split.train).indptr))[:, None]
    control = score(CONTROL, degrees, lambda u, v: np.hstack([np.minimum(u, v), np.maximum(u, v)]))
    return [*(score(name, X, OPERATORS[name]) for name in operators), control]
