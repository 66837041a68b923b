"""A scikit-learn transformer from nodes to their vectors."""

import copy
import hashlib
import pickle
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from gensim.models import KeyedVectors
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options
from nx_rnce._core.options.synonyms import option_suggestion
from nx_rnce.links.by_vectors import edge_vectors
from nx_rnce.methods.catalogue import embed
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, rows_of


class NodeEmbedder(TransformerMixin, BaseEstimator):
    """Turn nodes, or pairs of nodes, into vectors inside a scikit-learn pipeline.

    `fit` embeds the whole graph, and sees neither `X` nor the labels. A grid search can set any option.
    Within one process, an embedder and its clones share their latest vectors, and train again only when the graph
    or an option has changed. So a cross-validation trains once.

    Parameters
    ----------
    G : graph or NodeVectors
        Vectors are used as they are. Clones do not copy it.
    method : str
    operator : {"hadamard", "average", "l1", "l2"}, optional
        If given, `X` holds pairs of nodes: see :func:`edge_vectors`. Otherwise it is a list or column of nodes.
    **options
        Those of :func:`embed`.

    Attributes
    ----------
    vectors_ : NodeVectors
    n_features_in_, feature_names_in_
        The number and the names of the columns of `X`, if it had any.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> G = nx.karate_club_graph()
    >>> model = make_pipeline(nx_rnce.NodeEmbedder(G, dim=16, seed=0), LogisticRegression())
    >>> model.fit([0, 33], ["Mr. Hi", "Officer"]).predict([3, 29]).tolist()
    ['Mr. Hi', 'Officer']
    """

    def __init__(self, G: Any, method: str = "auto", operator: str | None = None, **options: Any) -> None:
        self.G = G
        self.method = method
        self.operator = operator
        self._options = options
        self._latest: dict[object, NodeVectors] = {}

    # Options read and write like attributes. scikit-learn allows real ones only for what the signature names.

    def __getattr__(self, name: str) -> Any:
        options = self.__dict__.get("_options", {})
        return options[name] if name in options else self.__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Options.declarations() or name in self.__dict__.get("_options", {}):
            name, value = "_options", self._options | {name: value}
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"_latest": {}} | state)  # which older pickles lack

    def __sklearn_clone__(self) -> Self:
        without_graph = copy.copy(self)
        without_graph.G = None
        clone = super(NodeEmbedder, without_graph).__sklearn_clone__()
        clone.G, clone._latest = self.G, self._latest
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # As for IsotonicRegression, which also takes a list or one column.
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The graph, the method, the operator and every option that was set."""
        return super().get_params(deep) | self._options

    def set_params(self, **params: Any) -> Self:
        """Set any of them, or any option of :func:`embed`. `fit` checks the values."""
        valid = {**self.get_params(), **Options.declarations()}
        if unknown := params.keys() - valid:
            name = min(unknown)
            raise ValueError(f"Invalid parameter {name!r} for NodeEmbedder. {option_suggestion(name, valid)}")
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Embed the graph, unless its vectors are at hand."""
        if isinstance(self.G, KeyedVectors):
            method = None if self.method == "auto" else self.method
            refuse_unused("on vectors that are already made", method=method, **self._options)
            self.vectors_ = as_node_vectors(self.G)
        else:
            self.vectors_ = self._embedded()
        for name in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(name, None)
        if getattr(X, "ndim", 1) == 2:
            self.n_features_in_ = X.shape[1]
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = X.columns.to_numpy(object)
        return self

    def _embedded(self) -> NodeVectors:
        call = _fingerprint([self.method, sorted(self._options.items())])
        vectors = self._latest.get((call, _fingerprint(self.G))) if self._latest else None
        if vectors is None:
            self._latest.clear()
            vectors = embed(self.G, self.method, **self._options)
            # Only now, since reading a NetworkX graph leaves views cached in it.
            if call and (graph := _fingerprint(self.G)):
                self._latest[call, graph] = vectors
        return copy.deepcopy(vectors)  # so that editing them does not reach a clone

    def transform(self, X: Any) -> np.ndarray:
        """A row for each node or pair in `X`."""
        check_is_fitted(self)
        if sp.issparse(X) or isinstance(X, str):
            raise TypeError("X must list nodes or pairs of nodes, and cannot be sparse or a single string.")
        if self.operator is not None:
            return edge_vectors(self.vectors_, X, self.operator)
        if getattr(X, "ndim", 1) == 2:
            if X.shape[1] != 1:
                raise ValueError(f"X has {X.shape[1]} columns. Pass one column of nodes, or set operator for pairs.")
            X = X.iloc[:, 0] if isinstance(X, pd.DataFrame) else X[:, 0]
        nodes = [_node_of(row) for row in X] if isinstance(X, list | tuple) else X
        return self.vectors_.vectors[rows_of(self.vectors_, nodes)]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of the output."""
        check_is_fitted(self)
        return np.array([f"embedding{column}" for column in range(self.vectors_.vector_size)], object)


def _node_of(row: Any) -> Any:
    """No node is a list, so a list is a row of a column."""
    if isinstance(row, list) and len(row) != 1:
        raise ValueError(f"X has {len(row)} columns. Pass one column of nodes, or set operator for pairs.")
    return row[0] if isinstance(row, list) else row


def _fingerprint(value: object) -> str | None:
    """Equal only for equal values. None for what cannot be pickled."""
    digest = hashlib.sha256()
    try:
        pickle.dump(value, SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, TypeError, AttributeError):
        return None
    return digest.hexdigest()
