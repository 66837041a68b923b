"""What `ranking` fits on and what it asks about: a part that the task hides, or rows that the user gives."""

import os
from collections.abc import Hashable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.graph.sides import with_declared_sides
from nx_rnce.graph.typed import schema_of
from nx_rnce.io.convert import convert
from nx_rnce.io.later_rows import AS_BEFORE, later_graph
from nx_rnce.links.hold_out import HoldOut
from nx_rnce.links.preparation import prepare_link_task
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.tasks.relations import for_relations
from nx_rnce.links.tasks.task import LinkTask
from nx_rnce.validation.splitters import split_given


class RankingTrial(NamedTuple):
    """One split of the user's graph, and what is asked about it."""

    task: LinkTask
    hold_out: HoldOut
    plain_task: LinkTask  # the same for an edge of any relation. Its signals give the plain methods.
    seed: int


class RankingTrials:
    """Reads the user's graph and test rows once, and makes a trial for each seed."""

    def __init__(
        self,
        G: Any,
        options: GraphOptions,
        test: Any,
        relation: Hashable = None,
        known: Any = None,
        horizon: Any = None,
    ) -> None:
        self.graph_as_read = convert(G, options)
        self.horizon = "next" if isinstance(test, str) and test == "last" else horizon
        graph = with_declared_sides(self.graph_as_read, G)
        graph, conventions, self._plain_task = prepare_link_task(graph, self.horizon, options.time not in (None, False))
        self._whole = whole = Snapshot(graph, conventions)
        self._test = test
        asked = whole.relation_number(relation)
        self._test_rows = self._read_rows(test, "test") if _is_table(test) else None
        self._known_rows = None if known is None else self._read_rows(known, "known")

        self._task = self._plain_task
        rows = self._test_rows
        if asked is not None:
            self._task = for_relations(self._plain_task, [asked])
            if rows is not None and rows.relations is None:
                numbers = np.full(len(rows), asked, np.int32)
                self._test_rows = rows.replace(relations=numbers, relation_names=whole.relations)
        elif rows is not None and rows.relations is not None and whole.relations:
            self._task = for_relations(self._plain_task, list(range(len(whole.relations))))

    def trial(self, seed: int) -> RankingTrial:
        graph = self._whole.graph
        if self._test_rows is None:
            split = self._task.test_split(self._whole, self._test, np.random.default_rng([seed, 1]))
        else:
            split = split_given(graph.edge_table(), self._test_rows, graph.directed)
        if self._known_rows is not None:
            split = split._replace(withheld=self._known_rows)
        return RankingTrial(self._task, HoldOut(self._whole, split), self._plain_task, seed)

    def _read_rows(self, rows: Any, argument: str) -> EdgeTable:
        """Read rows as the graph was read, and keep those between its nodes."""
        graph = self._whole.graph
        index = NodeIndex.of(graph)
        later = later_graph(rows, index, schema_of(graph), GraphOptions(weight=AS_BEFORE))
        table = later.edge_table().renumbered(index.exact_rows(later.nodes))
        if table.time_error and self._whole.has_times:
            raise ValueError(table.time_error)
        if graph.directed and not later.directed and later.log is None:
            table = table.with_returns()
        is_known = (table.sources != UNKNOWN) & (table.targets != UNKNOWN)
        if argument == "test" and not is_known.all():
            warn(
                f"{np.count_nonzero(~is_known):,} of {len(table):,} test rows have a node that the graph lacks, and "
                "are left out."
            )
        return table.take(is_known)


def _is_table(test: Any) -> bool:
    """Whether the option `test` gives rows, rather than a share, a time or a word."""
    if isinstance(test, str):
        return os.path.isfile(test)
    return not (isinstance(test, Real | np.datetime64) or hasattr(test, "year"))
