"""Node classification."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from nx_rnce._core.options.checks import fraction, whole
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import require_memory, usable_cores
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.evaluate.scoring import mean_and_spread, one_or_many, scored_vectors
from nx_rnce.io.node_data.labels import known_labels
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, index_of

MAX_LABELS = 10_000


def classification(
    kv: NodeVectors,
    labels: Any,
    G: Any = None,
    *,
    train: float | Iterable[float] = (0.1, 0.5),
    repeats: int = 10,
    normalize: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Score how well the vectors predict node labels.

    As in the papers, one logistic regression for each label (L2, C = 1, no intercept) learns from
    a random share of the labelled nodes. Each other node is given as many labels as it truly has.

    Parameters
    ----------
    kv : NodeVectors
    labels : str, dict or pandas.Series
        As for :class:`~nx_rnce.NodeClassifier`. Nodes without a label are left out.
    G : graph, optional
        The NetworkX or igraph graph, if `labels` is a name.
    train : float or list of float
        The shares of the labelled nodes to learn from.
    repeats : int
        Random splits for each share.
    normalize : bool
        Scale the vectors to length 1 first.
    seed : int

    Returns
    -------
    pandas.DataFrame
        A row for each share, with ``micro_f1`` and ``macro_f1`` and the standard deviation of each.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.karate_club_graph()
    >>> scores = nx_rnce.evaluate.classification(nx_rnce.embed(G, seed=0), "club", G, train=0.5)
    >>> bool(scores.loc[0.5, "micro_f1"] > 0.9)
    True
    """
    kv = as_node_vectors(kv)
    _, rows, truth, names = known_labels(labels, index_of(kv), G, MAX_LABELS)
    rows, truth = (
        rows[truth.any(axis=1)],
        truth[truth.any(axis=1)],
    )  # the protocol asks for as many labels as a node has
    if len(names) < 2:
        raise ValueError(f"Classification needs two different labels or more, and all nodes have {names[0]!r}.")
    require_memory(40 * truth.size, f"{len(names):,} labels on {len(rows):,} nodes", "Pass fewer.")
    X = scored_vectors(kv.vectors[rows], normalize)
    shares = [fraction("train", share) for share in one_or_many(train)]
    if not shares or int(min(shares) * len(rows)) < 2:
        raise ValueError(
            f"train={train} leaves fewer than two of {len(rows):,} labelled nodes to learn from. Raise it."
        )
    seed, repeats = whole(0)("seed", seed), whole()("repeats", repeats)
    trials = [(share, seed + repeat) for share in shares for repeat in range(repeats)]
    scores = {}

    def run(trial: tuple[float, int]) -> None:
        scores[trial] = _f1_of_random_split(X, truth, *trial)

    with ThreadPool(usable_cores()) as pool, one_blas_thread():
        pool.for_each(run, trials)
    return mean_and_spread([{"train": share, **scores[share, seed]} for share, seed in trials], "train")


def _f1_of_random_split(X: np.ndarray, truth: np.ndarray, share: float, seed: int) -> dict[str, float]:
    train, test = np.split(np.random.default_rng(seed).permutation(len(X)), [int(share * len(X))])
    train_vectors, train_truth, test_truth = X[train], truth[train], truth[test]
    # A label that all or none of the training nodes have needs no model.
    weights = np.zeros((X.shape[1], truth.shape[1]))
    offsets = np.where(train_truth[0], np.inf, -np.inf)
    for label in np.flatnonzero(train_truth.any(axis=0) & ~train_truth.all(axis=0)):
        model = LogisticRegression(solver="newton-cg", fit_intercept=False, tol=1e-5)
        weights[:, label] = model.fit(train_vectors, train_truth[:, label]).coef_[0]
        offsets[label] = 0
    # Each test node gets as many of its best labels as it truly has.
    best_first = np.argsort(-(X[test] @ weights + offsets), axis=1, kind="stable")
    guesses = np.zeros_like(test_truth)
    np.put_along_axis(guesses, best_first, np.arange(truth.shape[1]) < test_truth.sum(axis=1)[:, None], axis=1)
    return {f"{kind}_f1": f1_score(test_truth, guesses, average=kind, zero_division=0) for kind in ("micro", "macro")}
