"""What `NodeClassifier` and `NodeRegressor` have in common."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.options.declarations import GraphOptions, Options
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import MISSING_TEXT, NodeIndex
from nx_rnce.graph.sides import with_declared_sides
from nx_rnce.io.convert import convert
from nx_rnce.io.node_data.labels import KnownLabels
from nx_rnce.labels import explanations
from nx_rnce.labels.activity import describe_activity
from nx_rnce.labels.fitting import fit
from nx_rnce.labels.growth import grown
from nx_rnce.labels.known import column_of_features, labels_among_features, with_usable_times
from nx_rnce.labels.node_inputs import plain_adjacency
from nx_rnce.labels.state import NodeState

Ids = Iterable[Hashable] | None


class NodePredictor:
    """It keeps each node's contributions, so a request is a lookup."""

    def _fit(
        self,
        G: Any,
        given: Any,
        options: Options,
        sets_aside: bool,
        parse: Callable[[Any, NodeIndex, Any], KnownLabels],
    ) -> None:
        """`parse` reads the labels or numbers that are `given`."""
        graph = with_usable_times(with_declared_sides(convert(G, options), G), options)
        known = parse(column_of_features(given, G, graph, options), NodeIndex.of(graph), G)
        self._serve(fit(graph, known, labels_among_features(given, known, graph), sets_aside, options))

    def _serve(self, state: NodeState) -> None:
        self._state = state
        self._nodes = NodeIndex.of(state.graph, MISSING_TEXT + " update adds new nodes.")
        self.report = state.report

    def __getstate__(self) -> dict[str, Any]:
        return self._state.as_plain()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._serve(NodeState.from_plain(state))

    @property
    def _graph(self) -> CSRGraph:
        return self._state.graph

    def _use_workers(self, workers: int) -> None:
        if self._state.models:
            self._state = self._state._replace(models=self._state.models._replace(workers=workers))

    def _updated(self, G: Any, keep: bool, options: GraphOptions) -> Self:
        """What :func:`update` returns."""
        updated = object.__new__(type(self))
        updated._serve(grown(self._state, self._nodes, G, keep, options))
        return updated

    def _rows(self, nodes: Ids) -> np.ndarray:
        candidates, known = self._state.candidates, self._state.known
        if nodes is None:
            return np.setdiff1d(np.flatnonzero(candidates), known.rows, assume_unique=True)
        types = np.unique(self._nodes.types.codes[known.rows]).tolist() if self._nodes.types else []
        listed = self._nodes.listed(nodes, "nodes", types)
        rows = self._nodes.required_rows(listed, "nodes", types)
        if len(others := np.flatnonzero(~candidates[rows])):
            what = "value" if known.kind == "number" else "label"
            raise ValueError(f"No node of the type of {listed[others[0]]!r} has a known {what}. Give some of them one.")
        return rows

    @cached_property
    def _adjacency(self) -> sp.csr_array:
        """Without the edges that were set aside."""
        state = self._state
        return plain_adjacency(
            state.models.set_aside.of_edges(state.graph, state.known.rows) if state.models else state.graph
        )

    def _explanation(self, row: int, contributions: dict[str, float], holders: np.ndarray) -> pd.DataFrame:
        """`holders` are the labelled nodes that may be named."""
        state, table = self._state, []
        is_stale = state.is_updated and row in state.known.rows  # its scores are older than the graph
        for kind, contribution in contributions.items():
            described = None if is_stale else describe_activity(state.graph, kind, row)
            words, via = described or (kind, explanations.witnesses(self._adjacency, state.vectors, kind, row, holders))
            table.append((words, contribution, [self._nodes.keys[witness] for witness in via]))
        return pd.DataFrame(table, columns=["evidence", "contribution", "via"])
