"""`NodeClassifier`. Pickles name this module, so it must not move."""

from collections.abc import Hashable, Iterable
from typing import Any, Unpack

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.options.checks import whole
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Seed, refuse_unknown
from nx_rnce._core.runtime.messages import suggestion
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import NodeTypes
from nx_rnce.graph.index import NodeIndex, pandas_index
from nx_rnce.graph.sides import with_declared_sides
from nx_rnce.graph.typed import type_codes
from nx_rnce.io.convert import convert
from nx_rnce.io.node_data.labels import KnownLabels
from nx_rnce.labels import explanations
from nx_rnce.labels.blend import probabilities
from nx_rnce.labels.fitting import Fit, fit
from nx_rnce.labels.known import labels_to_learn
from nx_rnce.labels.leaks import without_the_label
from nx_rnce.labels.task import task_of
from nx_rnce.validation.label_metrics import likeliest

Ids = Iterable[Hashable] | None


class NodeClassifier:
    """Predict the labels of a graph's nodes from those that are known, with calibrated probabilities.

    It holds known labels out, and learns which evidence predicts them: the nodes' vectors, their features and those
    around them, the labels around them, and their place in the graph. Neighbours need not be alike. Direction,
    weights, node types and relations count. Nothing needs tuning, and the fit happens at once.

    Parameters
    ----------
    G : graph
        Anything that :func:`embed` takes.
    labels : str, dict, pandas.Series or set
        A node attribute's name, or the labels by node. None and NaN mean unlabelled. A list or set as a value, or a
        node that a Series lists twice, means several labels. One plain set of nodes means the known members of a
        group, with no known non-members; their label is ``"member"``.
    weight : str or None
        The edge attribute or column that holds the weights. None ignores them.
    features, node_type : optional
        As in :func:`to_csr`. A feature that is the label itself is left out, with a warning. Only the types of node
        that have a known label are classified.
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
        Empty if they are fewer than 10.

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
        workers: int | None = None,
        seed: Seed | None = None,
        progress: bool | None = None,
        edge_type: Hashable = None,
        time: Hashable = None,
        rating: Hashable = None,
        **table: Unpack[TableOptions],
    ) -> None:
        refuse_unknown(NodeClassifier, table)
        about = {"features": features, "node_type": node_type}
        options = Options.checked(
            weight=weight,
            **about,
            workers=workers,
            seed=seed,
            progress=progress,
            edge_type=edge_type,
            time=time,
            rating=rating,
            **table,
        )
        graph = with_declared_sides(convert(G, options.with_defaults(Options(time=False))), G)
        self._nodes, stream = NodeIndex.of(graph), Stream.from_seed(options.seed)
        self._known = labels_to_learn(labels, self._nodes, G)
        task = task_of(self._known, type_codes(graph), stream.child("folds").generator())
        graph = without_the_label(graph, task, labels if isinstance(labels, str) else getattr(labels, "name", None))
        self._candidates, self._fit = task.candidates, fit(graph, task, options, stream)
        self.report = self._fit.report

    def __repr__(self) -> str:
        known = self._known
        what = "members" if known.kind == "members" else f"labelled, {len(known.names):,} labels"
        return f"<NodeClassifier: {len(self._candidates):,} nodes, {len(known.rows):,} {what}>"

    def __getstate__(self) -> dict[str, Any]:
        """Built-in types and arrays only, so that later releases of any library can read it."""
        nodes, adjacency, report = self._nodes, self._fit.adjacency, self._fit.report
        plain = {"adjacency": (adjacency.data, adjacency.indices, adjacency.indptr), "report": report.to_dict("tight")}
        return {
            "version": 1,
            "nodes": list(nodes.keys),
            "types": nodes.types and tuple(nodes.types),
            "candidates": self._candidates,
            "known": self._known._asdict(),
            "fit": self._fit._asdict() | plain,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._nodes = NodeIndex(state["nodes"], state["types"] and NodeTypes(*state["types"]))
        self._candidates, self._known = state["candidates"], KnownLabels(**state["known"])
        self.report = pd.DataFrame.from_dict(state["fit"]["report"], "tight")
        adjacency = sp.csr_array(state["fit"]["adjacency"], shape=(len(self._candidates),) * 2)
        self._fit = Fit(**state["fit"] | {"adjacency": adjacency, "report": self.report})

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
        places, labels = np.nonzero(
            chances >= self._fit.threshold if self._known.kind == "several" else likeliest(chances)
        )
        by_node = nodes is not None or self._known.kind != "members"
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
        """Say why a node has its probability of a `label`, by default of its likeliest.

        Returns
        -------
        pandas.DataFrame
            Each kind of ``evidence``, its ``contribution``, and in ``via`` a list of the nearest nodes that have the
            label. The strongest comes first. With the last row, the baseline, they add up to the probability's
            log-odds.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> why = nx_rnce.NodeClassifier(nx.karate_club_graph(), "club", seed=0).explain(16)
        >>> why.set_index("evidence").via["labels nearby"][:2]
        [5, 6]
        """
        known, rows = self._known, self._rows([node])
        if label is not None and label not in known.names:
            raise ValueError(f"No node has the label {label!r}. {suggestion(label, known.names)}")
        column = int(self._probabilities(rows).argmax()) if label is None else known.names.index(label)
        row, holders, table = int(rows[0]), known.rows[known.truth[:, column]], []
        for name, value in explanations.reasons(self._fit, row, column, known.kind == "one").items():
            via = explanations.witnesses(self._fit, name, row, holders)
            table.append((name, value, [self._nodes.keys[witness] for witness in via]))
        return pd.DataFrame(table, columns=["evidence", "contribution", "via"])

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
        known = self._known
        chances, (places, labels) = self._probabilities(known.rows), np.nonzero(known.truth)
        # A label that is rare is unlikely for any node, and one with a single example cannot be checked.
        counts = known.truth.sum(axis=0)[labels]
        doubts = chances[places, labels] / (counts if known.kind == "several" else 1)
        worst = np.lexsort((doubts, counts == 1))[: whole()("k", k)]
        table = self._table(known.rows[places[worst]], labels[worst], chances[places, labels][worst])
        if known.kind != "members":
            table["predicted"] = self._label_index()[chances[places[worst]].argmax(axis=1)]
        return table

    def _rows(self, nodes: Ids) -> np.ndarray:
        if nodes is None:
            return np.setdiff1d(np.flatnonzero(self._candidates), self._known.rows, assume_unique=True)
        types = np.unique(self._nodes.types.codes[self._known.rows]).tolist() if self._nodes.types else []
        listed = self._nodes.listed(nodes, "nodes", types)
        rows = self._nodes.required_rows(listed, "nodes", types)
        if len(others := np.flatnonzero(~self._candidates[rows])):
            raise ValueError(f"No node of the type of {listed[others[0]]!r} has a known label. Label some of them.")
        return rows

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        logits = np.tile(self._fit.intercepts, (len(rows), 1))
        for contributions in self._fit.contributions.values():
            logits += contributions[rows]
        return probabilities(logits, self._known.kind == "one")

    def _label_index(self) -> pd.Index:
        names = self._known.names
        return (pd.Index(names) if all(type(name) is bool for name in names) else pandas_index(names)).rename("label")

    def _table(self, rows: np.ndarray, labels: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
        columns = {"node": self._nodes.ids_at(rows), "label": self._label_index()[labels], "probability": chances}
        return pd.DataFrame(columns)
