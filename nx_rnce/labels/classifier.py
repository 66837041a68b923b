"""`NodeClassifier`. Pickles name this module, so it must not move."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np
import pandas as pd

from nx_rnce._core.options.checks import flag, whole
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Seed, refuse_unknown
from nx_rnce._core.runtime.messages import suggestion
from nx_rnce.graph.index import pandas_index
from nx_rnce.labels import explanations
from nx_rnce.labels.blend import probabilities
from nx_rnce.labels.known import labels_to_learn
from nx_rnce.labels.predictor import Ids, NodePredictor
from nx_rnce.validation.label_metrics import likeliest


class NodeClassifier(NodePredictor):
    """Predict the labels of a graph's nodes from those that are known, with calibrated probabilities.

    It holds known labels out, and learns which evidence predicts them: the nodes' vectors, their features and those
    around them, the labels around them, and their place in the graph. Neighbours need not be alike. Direction,
    weights, times, ratings, node types and relations count. Features and neighbours that only labelled nodes have are
    set aside, with a warning. Nothing needs tuning, and the fit happens at once.

    Parameters
    ----------
    G : graph
        Anything that :func:`embed` takes.
    labels : str, dict, pandas.Series, table of 0 and 1, or set
        The name of a node attribute or of a column of `features`, or the labels by node. None and NaN mean unlabelled.
        A list or set as a value, or a node that a Series lists twice, means several labels, and an empty list none.
        One-hot lists and tables have a place for each label. One plain set of nodes means the known members of a
        group, with no known non-members; their label is ``"member"``.
    weight : str or None
        The edge attribute or column that holds the weights. None ignores them.
    features, node_type : optional
        As in :func:`to_csr`. Only the types of node that have a known label are classified.
    set_aside : bool
        Whether to leave out the features and neighbours that only labelled nodes have, and to hold twins out together.
    workers : int, optional
        Threads. By default the usable cores.
    seed : int or numpy.random.Generator, optional
        Makes the answers reproducible, with any number of workers.
    progress : bool, optional
        Show a progress bar. By default, after two seconds in a terminal or notebook.
    edge_type, time, rating : str or False, optional
        The columns or edge attributes that have these roles: see :func:`~nx_rnce.to_csr`.
    **table
        A table's `source`, `target`, `directed`, `bipartite` and `dropna`.

    Attributes
    ----------
    report : pandas.DataFrame
        Its own scores and those of plain methods, by five-fold cross-validation on the labelled ``nodes``.
        Empty if fewer than 10 of them can be checked.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.karate_club_graph()
    >>> known = {node: club for node, club in G.nodes(data="club") if node % 2}
    >>> model = nx_rnce.NodeClassifier(G, known, seed=0)
    >>> model.predict([0, 32]).label.tolist()
    ['Mr. Hi', 'Officer']
    >>> model.report.index.tolist()
    ['NodeClassifier', 'commonest label', 'label spreading']
    """

    def __init__(
        self,
        G: Any,
        labels: Any,
        *,
        weight: Hashable = "weight",
        features: Any = None,
        node_type: Any = None,
        set_aside: bool = True,
        workers: int | None = None,
        seed: Seed | None = None,
        progress: bool | None = None,
        edge_type: Hashable = None,
        time: Hashable = None,
        rating: Hashable = None,
        **table: Unpack[TableOptions],
    ) -> None:
        refuse_unknown(NodeClassifier, table)
        options = Options.checked(
            weight=weight,
            features=features,
            node_type=node_type,
            workers=workers,
            seed=seed,
            progress=progress,
            edge_type=edge_type,
            time=time,
            rating=rating,
            **table,
        )
        self._fit(G, labels, options, flag("set_aside", set_aside), labels_to_learn)

    def __repr__(self) -> str:
        known = self._state.known
        what = "members" if known.kind == "members" else f"labelled, {len(known.names):,} labels"
        return f"<NodeClassifier: {len(self._state.graph):,} nodes, {len(known.rows):,} {what}>"

    def predict(self, nodes: Ids = None) -> pd.DataFrame:
        """Give each node its likeliest label.

        Of several labels it gets all that reach a threshold, which may be none. The threshold is the one with the best
        micro-F1 on held-out nodes.

        Parameters
        ----------
        nodes : iterable of nodes, optional
            By default the unlabelled ones: in the graph's order, or from members only, the likeliest first.
            A labelled node is predicted without its own label.

        Returns
        -------
        pandas.DataFrame
            With the columns ``node``, ``label`` and ``probability``. From members only, the probabilities suppose
            that as many members are unknown as are known.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> model = nx_rnce.NodeClassifier(nx.les_miserables_graph(), {"Enjolras", "Joly", "Bahorel"}, seed=0)
        >>> "Combeferre" in model.predict().node.head(10).tolist()
        True
        """
        rows = self._rows(nodes)
        chances = self._probabilities(rows)
        threshold = self._state.threshold
        places, labels = np.nonzero(likeliest(chances) if threshold is None else chances >= threshold)
        by_node = nodes is not None or self._state.known.kind != "members"
        order = np.lexsort((-chances[places, labels], places * by_node))
        return self._table(rows[places[order]], labels[order], chances[places, labels][order])

    def predict_proba(self, nodes: Ids = None) -> pd.DataFrame:
        """Give every label's probability, in a row for each node. To find a rare class, sort by its column.

        `nodes` are as for :meth:`predict`. With one label a node, each row adds up to 1.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> model = nx_rnce.NodeClassifier(nx.karate_club_graph(), "club", seed=0)
        >>> model.predict_proba([0, 33]).columns.tolist()
        ['Mr. Hi', 'Officer']
        """
        rows = self._rows(nodes)
        return pd.DataFrame(self._probabilities(rows), self._nodes.ids_at(rows), self._label_index(), copy=False)

    def explain(self, node: Hashable, label: Hashable = None) -> pd.DataFrame:
        """Say why a node has its probability of a `label`, by default of its likeliest, or of two the rarer.

        Returns
        -------
        pandas.DataFrame
            Each kind of ``evidence``, its ``contribution``, and in ``via`` a list of the nearest nodes that have the
            label. The strongest comes first. With the last row, the baseline, they add up to the probability's
            log-odds.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> why = nx_rnce.NodeClassifier(nx.karate_club_graph(), "club", seed=0).explain(16, "Mr. Hi")
        >>> why.set_index("evidence").via["labels nearby"][:2]
        [5, 6]
        """
        known, rows = self._state.known, self._rows([node])
        if label is not None and label not in known.names:
            raise ValueError(f"No node has the label {label!r}. {suggestion(label, known.names)}")
        if label is not None:
            column = known.names.index(label)
        elif known.kind == "one" and len(known.names) == 2:
            column = int(known.truth.sum(axis=0).argmin())
        else:
            column = int(self._probabilities(rows).argmax())
        contributions = explanations.reasons(self._state, int(rows[0]), column, known.kind == "one")
        return self._explanation(int(rows[0]), contributions, known.rows[known.truth[:, column]])

    def doubtful(self, k: int = 20) -> pd.DataFrame:
        """Find the `k` known labels that the rest of the data contradicts most, the worst first.

        Returns
        -------
        pandas.DataFrame
            The ``node``, its ``label``, and that label's ``probability`` by models that did not see it. Except from
            members only, also the node's likeliest label, ``predicted``.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> G = nx.karate_club_graph()
        >>> G.nodes[5]["club"] = "Officer"
        >>> 5 in nx_rnce.NodeClassifier(G, "club", seed=0).doubtful(2).node.tolist()
        True
        """
        known = self._state.known
        chances, (places, labels) = self._probabilities(known.rows), np.nonzero(known.truth)
        # A label that is rare is unlikely for any node, and one with a single example cannot be checked.
        counts = known.truth.sum(axis=0)[labels]
        doubts = chances[places, labels] / (counts if known.kind == "several" else 1)
        worst = np.lexsort((doubts, counts == 1))[: whole()("k", k)]
        table = self._table(known.rows[places[worst]], labels[worst], chances[places, labels][worst])
        if known.kind != "members":
            table["predicted"] = self._label_index()[chances[places[worst]].argmax(axis=1)]
        return table

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        return probabilities(self._state.logits(rows), self._state.known.kind == "one")

    def _label_index(self) -> pd.Index:
        names = self._state.known.names
        return (pd.Index(names) if all(type(name) is bool for name in names) else pandas_index(names)).rename("label")

    def _table(self, rows: np.ndarray, labels: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
        columns = {"node": self._nodes.ids_at(rows), "label": self._label_index()[labels], "probability": chances}
        return pd.DataFrame(columns)
