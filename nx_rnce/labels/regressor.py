"""`NodeRegressor`. Pickles name this module, so it must not move."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np
import pandas as pd

from nx_rnce._core.options.checks import flag, whole
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Seed, refuse_unknown
from nx_rnce.labels import explanations
from nx_rnce.labels.error_table import ErrorTable
from nx_rnce.labels.evidence_kinds import FOR_NUMBERS, NODE_FEATURES
from nx_rnce.labels.known import numbers_to_learn
from nx_rnce.labels.numbers import NumberScale
from nx_rnce.labels.predictor import Ids, NodePredictor


class NodeRegressor(NodePredictor):
    """Predict a number for a graph's nodes from those that are known, with an interval.

    It works as :class:`NodeClassifier` does, on the same evidence. Skewed amounts, such as spending, need no
    logarithm first. Nothing needs tuning, and the fit happens at once.

    Parameters
    ----------
    G : graph
        Anything that :func:`embed` takes.
    values : str, dict or pandas.Series
        The name of a node attribute or of a column of `features`, or the numbers by node. None and NaN mean unknown.
    weight : str or None
        The edge attribute or column that holds the weights. None ignores them.
    features, node_type : optional
        As in :func:`to_csr`. Only the types of node that have a known value get one.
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
        Its own scores and those of plain methods, by five-fold cross-validation on the ``nodes`` with a known value.
        Empty if they are fewer than 10.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.grid_2d_graph(12, 12)
    >>> heights = {(x, y): 100 + 10 * x for x, y in G if (x + 2 * y) % 3}
    >>> model = nx_rnce.NodeRegressor(G, heights, seed=0)
    >>> bool(abs(model.predict([(6, 6)]).value[0] - 160) < 10)
    True
    >>> model.report.index.tolist()
    ['NodeRegressor', 'mean', "neighbours' mean"]
    """

    def __init__(
        self,
        G: Any,
        values: Any,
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
        refuse_unknown(NodeRegressor, table)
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
        self._fit(G, values, options, flag("set_aside", set_aside), numbers_to_learn)

    def __repr__(self) -> str:
        return f"<NodeRegressor: {len(self._state.graph):,} nodes, {len(self._state.known.rows):,} with a known value>"

    def predict(self, nodes: Ids = None) -> pd.DataFrame:
        """Give each node its expected value, and an interval.

        Parameters
        ----------
        nodes : iterable of nodes, optional
            By default those without a known value, in the graph's order. Another is predicted without its own value.

        Returns
        -------
        pandas.DataFrame
            With the columns ``node``, ``value``, ``low`` and ``high``. Nine true values in ten lie in that interval.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> found = nx_rnce.NodeRegressor(nx.path_graph(40), {n: n / 2 for n in range(0, 40, 2)}, seed=0).predict()
        >>> len(found), bool((found.low < found.high).all())
        (20, True)
        """
        state, rows = self._state, self._rows(nodes)
        values, lows, highs = self._estimates(state.logits(rows)[:, 0], _at(state.placing_variances, rows))
        # An interval reaches from the known values to as far beyond a trend.
        overshoots, (scale, _) = _at(state.overshoots, rows), self._calibration
        answers = (
            values + _at(state.extrapolations, rows),
            lows + 2 * np.minimum(overshoots, 0),
            highs + 2 * np.maximum(overshoots, 0),
        )
        values, lows, highs = np.clip(answers, scale.floor, scale.ceiling)
        return pd.DataFrame({"node": self._nodes.ids_at(rows), "value": values, "low": lows, "high": highs})

    def explain(self, node: Hashable) -> pd.DataFrame:
        """Say why a node has its predicted value.

        Returns
        -------
        pandas.DataFrame
            Each kind of ``evidence``, its ``contribution``, and in ``via`` a list of the nearest nodes with a known
            value. The strongest comes first. With the last row, the baseline, they add up to the value.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> model = nx_rnce.NodeRegressor(nx.path_graph(40), {n: n / 2 for n in range(0, 40, 2)}, seed=0)
        >>> sorted(model.explain(31).set_index("evidence").via["values nearby"])
        [30, 32]
        """
        state, (row,) = self._state, self._rows([node]).tolist()
        parts = {kind: float(table[row, 0]) for kind, table in state.contributions.items()}
        total = sum(parts.values()) or 1.0
        baseline, value = self._estimates(state.intercepts[0] + np.array([0, total]))[0].tolist()
        # Each kind keeps its share on the way from the models' scale to that of the values.
        in_units = {kind: part * (value - baseline) / total for kind, part in parts.items()}
        if state.extrapolations is not None and state.extrapolations[row]:
            in_units[NODE_FEATURES] = in_units.get(NODE_FEATURES, 0) + self.predict([node]).value[0] - value
        in_units = explanations.strongest_first(in_units) | {"baseline": baseline}
        table = self._explanation(row, in_units, state.known.rows)
        return table.assign(evidence=table.evidence.replace(FOR_NUMBERS))

    def doubtful(self, k: int = 20) -> pd.DataFrame:
        """Find the `k` known values that lie furthest outside their intervals, the worst first.

        Returns
        -------
        pandas.DataFrame
            The ``node`` and its known ``value``; and ``predicted``, ``low`` and ``high`` by models that did not see it.

        Examples
        --------
        >>> import networkx as nx, nx_rnce
        >>> values = {n: n / 2 for n in range(40)} | {7: 19}
        >>> nx_rnce.NodeRegressor(nx.path_graph(40), values, seed=0).doubtful(1).node.tolist()
        [7]
        """
        (scale, errors), known = self._calibration, self._state.known
        predictions = self._state.logits(known.rows)[:, 0]
        worst = np.argsort(-errors.surprises(predictions, scale.standardized(known.truth[:, 0])), kind="stable")
        worst = worst[: whole()("k", k)]
        values, lows, highs = self._estimates(predictions[worst])
        columns = {"value": known.truth[worst, 0], "predicted": values, "low": lows, "high": highs}
        return pd.DataFrame({"node": self._nodes.ids_at(known.rows[worst]), **columns})

    @property
    def _calibration(self) -> tuple[NumberScale, ErrorTable]:
        assert self._state.scale and self._state.errors
        return self._state.scale, self._state.errors

    def _estimates(
        self, predictions: np.ndarray, extra_variances: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scale, errors = self._calibration
        return errors.estimates(predictions, scale, extra_variances)


def _at(by_node: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    return np.zeros(len(rows)) if by_node is None else by_node[rows]
