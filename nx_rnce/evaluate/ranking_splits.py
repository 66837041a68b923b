"""What `ranking` fits on and what it asks about: a share of the edges, the time after a date, or given rows."""

import os
from collections.abc import Hashable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce._core.options.checks import fraction
from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.messages import suggestion, warn
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph import build
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.graph.sides import with_declared_sides
from nx_rnce.graph.typed import schema_of
from nx_rnce.io.cells.dates import times
from nx_rnce.io.convert import convert
from nx_rnce.io.later_rows import AS_BEFORE, later_graph
from nx_rnce.links.context import NEXT, Context
from nx_rnce.links.setting import settled
from nx_rnce.validation.splitters import EdgeFolds, Split, split_at, split_last, time_before

LAST = "last"


class RankingSplit(NamedTuple):
    context: Context  # of the graph to fit on
    hidden: EdgeTable
    neutral: EdgeTable  # pairs that are neither right nor wrong
    by_relation: bool
    seed: int


class Splitter:
    def __init__(self, G: Any, reading: GraphOptions, test: Any, relation: Hashable = None, known: Any = None) -> None:
        self.as_read, self._test, self._relation, self._known = convert(G, reading), test, relation, known
        self.horizon = NEXT if isinstance(test, str) and test == LAST else None
        self._graph, self._setting = settled(
            with_declared_sides(self.as_read, G), self.horizon, reading.time not in (None, False)
        )
        if relation is not None and relation not in (names := self._graph.relations or ()):
            advice = suggestion(relation, names) if names else "Pass edge_type to have relations."
            raise ValueError(f"The graph has no relation {relation!r}. {advice}")

    def split(self, seed: int) -> RankingSplit:
        graph, table, test = self._graph, self._graph.edge_table(), self._test
        is_file = isinstance(test, str) and os.path.isfile(test)
        are_rows = is_file or not (
            isinstance(test, str | Real) or hasattr(test, "year") or isinstance(test, np.datetime64)
        )
        split = self._own_rows(table) if are_rows else self._part(table, seed)
        whole = Context(graph, self._setting, Stream.from_seed(seed), None)
        context = whole.without(build.with_edges(graph, split.train), split.now, whole.stream)
        hidden = split.hidden.take(~split.hidden.disliked_pairs(graph.directed))
        hidden = hidden.take(context.has_appeared[hidden.sources] & context.has_appeared[hidden.targets])
        if self._relation is not None and hidden.relations is not None:
            hidden = hidden.take(np.array([name == self._relation for name in hidden.relation_names])[hidden.relations])
        elif self._relation is not None:
            hidden = hidden.replace(relations=np.zeros(len(hidden), np.int32), relation_names=(self._relation,))
        by_relation = self._relation is not None or (
            are_rows and hidden.relations is not None and bool(graph.relations)
        )
        neutral = split.withheld if self._known is None else self._on_graph(self._known, "known")
        return RankingSplit(context, hidden, neutral, by_relation, seed)

    def _part(self, table: EdgeTable, seed: int) -> Split:
        test, has_times = self._test, self._setting.horizon is not None
        if self.horizon:
            return split_last(table)
        if has_times and not (isinstance(test, Real) and 0 < float(test) < 1):
            return split_at(table, self._moment(table))
        if has_times:
            return split_at(table, time_before(table, test))
        if not isinstance(test, Real):
            raise ValueError(f"test={test!r} needs times. Name their column by time, or pass a share such as 0.1.")
        folds = EdgeFolds(table, self._graph.directed, np.random.default_rng([seed, 1]), self._relation is not None)
        return folds.split(
            0, fraction("test", test), None if self._relation is None else table.relation_names.index(self._relation)
        )

    def _moment(self, table: EdgeTable) -> float:
        date_order = schema_of(self._graph).date_order
        (moment,), is_date, _ = times(pd.Series([self._test]), lambda _: "test", date_order=date_order)
        if is_date and self._setting.seconds is None:
            raise ValueError(
                f"test={self._test!r} is a date, and the times are numbers of no known unit. Pass one of those."
            )
        moment /= self._setting.seconds or 1 if is_date else 1
        if not np.min(table.times) < moment <= np.max(table.times):  # type: ignore[arg-type]
            raise ValueError(
                f"test={self._test!r} leaves no edge before it, or none from it on. "
                "Pass a time within the log, or a share."
            )
        return float(np.nextafter(moment, -np.inf))

    def _own_rows(self, table: EdgeTable) -> Split:
        hidden, directed = self._on_graph(self._test, "test"), self._graph.directed
        if table.times is not None:
            return Split(table, hidden, hidden.take(slice(0)))

        def edges(rows: EdgeTable) -> pd.MultiIndex:
            has_relations = table.relations is not None and (hidden.relations is not None or self._relation is not None)
            names = np.array(rows.relation_names or [self._relation], object)[
                rows.relations if rows.relations is not None else np.zeros(len(rows), int)
            ]
            return pd.MultiIndex.from_arrays([rows.pair_codes(directed), *[names] * has_relations])

        return Split(table.take(~edges(table).isin(edges(hidden))), hidden, hidden.take(slice(0)))

    def _on_graph(self, rows: Any, name: str) -> EdgeTable:
        graph, index = self._graph, NodeIndex.of(self._graph)
        later = later_graph(rows, index, schema_of(graph), GraphOptions(weight=AS_BEFORE))
        table = later.edge_table().renumbered(index.exact_rows(later.nodes))
        if table.time_error and self._setting.horizon is not None:
            raise ValueError(table.time_error)
        if graph.directed and not later.directed and later.log is None:
            table = table.with_returns()
        is_known = (table.sources != UNKNOWN) & (table.targets != UNKNOWN)
        if name == "test" and not is_known.all():
            warn(
                f"{np.count_nonzero(~is_known):,} of {len(table):,} test rows have a node that the graph lacks, and "
                "are left out."
            )
        return table.take(is_known)
