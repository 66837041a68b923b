"""A scikit-learn transformer from nodes to their vectors."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nx_rnce.analysis.links import edge_vectors
from nx_rnce.methods.catalogue import embed


class NodeEmbedder(TransformerMixin, BaseEstimator):
    """Turn nodes, or pairs of nodes, into vectors inside a scikit-learn pipeline.

    `fit` embeds the whole graph, and sees neither `X` nor the labels. A grid search can set any option.

    Parameters
    ----------
    G : graph
        scikit-learn copies it for every fit, which is quickest for a :func:`to_csr` graph.
    method : str
    operator : {"hadamard", "average", "l1", "l2"}, optional
        If given, `X` holds pairs of nodes: see :func:`edge_vectors`. Otherwise it is a list or column of nodes.
    **options
        Those of :func:`embed`.

    Attributes
    ----------
    vectors_ : NodeVectors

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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The graph, the method, the operator and every option that was set."""
        return super().get_params(deep) | self._options

    def set_params(self, **params: Any) -> Self:
        """Set any of them. `fit` checks the options."""
        super().set_params(**{name: params.pop(name) for name in ("G", "method", "operator") if name in params})
        self._options = self._options | params
        return self

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Embed the graph."""
        self.vectors_ = embed(self.G, self.method, **self._options)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A row for each node or pair in `X`."""
        check_is_fitted(self)
        if self.operator is not None:
            return edge_vectors(self.vectors_, X, self.operator)
        if getattr(X, "ndim", 1) == 2:
            if X.shape[1] != 1:
                raise ValueError(f"X has {X.shape[1]} columns. Pass one column of nodes, or set operator for pairs.")
            X = X.iloc[:, 0] if isinstance(X, pd.DataFrame) else X[:, 0]
        return self.vectors_[list(X)]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of the output."""
        check_is_fitted(self)
        return np.array([f"embedding{column}" for column in range(self.vectors_.vector_size)], object)
