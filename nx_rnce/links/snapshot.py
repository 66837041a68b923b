"""A graph as the signals see it: the whole one, or what is left of it while some edges are hidden."""

import dataclasses
from collections.abc import Hashable, Mapping
from functools import cached_property
from numbers import Number
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.messages import suggestion
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.index import node_text, respelt
from nx_rnce.graph.measures import dislikes
from nx_rnce.graph.typed import cells_of, is_bipartite, type_codes
from nx_rnce.links.clock import Clock, TimeScale
from nx_rnce.links.paths.steps import Network, TypedSteps


class Conventions(NamedTuple):
    """What is decided once, on the whole graph, so that a signal means the same in every fold and after an update."""

    kinds: list[int]  # the kind of step that each relation counts as in a path
    weighted: bool
    one_way: bool = False  # whether a bipartite graph's edges were given as directed
    time_scale: TimeScale | None = None  # None without times


class Snapshot:
    """A graph, and the forms of its edges that several signals share. Each form is made on first use."""

    def __init__(
        self,
        graph: CSRGraph,
        conventions: Conventions,
        features: np.ndarray | None = None,
        whole: "Snapshot | None" = None,
        now: float | None = None,
        is_present: np.ndarray | None = None,
        common_rows: EdgeTable | None = None,
    ) -> None:
        """`features` are encoded. While edges are hidden, `whole` has them all, and a log may end at `now`.

        `is_present` flags the nodes that may be asked about and offered, which by default are all.
        `common_rows` are those of `Split.common`.
        """
        self.graph = graph
        self.conventions = conventions
        self.features = features
        self.whole = whole
        self.types = type_codes(graph)
        self.relations: tuple[Hashable, ...] = whole.relations if whole else tuple(graph.relations or ())
        self.is_bipartite: bool = whole.is_bipartite if whole else is_bipartite(graph) and not graph.directed
        self.has_times = conventions.time_scale is not None
        self.is_present = np.ones(len(graph), bool) if is_present is None else is_present
        self.common_rows = common_rows
        self._now = now

    @property
    def log(self) -> EdgeTable:
        """The events. Only a graph with times or ratings has them."""
        assert self.graph.log is not None
        return self.graph.log

    @cached_property
    def clock(self) -> Clock:
        assert self.conventions.time_scale is not None
        return Clock(self.log, self.conventions.time_scale, self._now)

    @cached_property
    def likes(self) -> EdgeTable:
        """The log without its dislikes and self-loops."""
        return self.log.take(self.log.links(self.graph.directed))

    @cached_property
    def network(self) -> Network:
        kind_of = dict(zip(self.relations or [None], self.conventions.kinds, strict=True))
        return Network(self.graph, kind_of, self.conventions.weighted)

    @cached_property
    def relation_table(self) -> EdgeTable:
        """Each edge of each relation once, with the relations numbered as in `relations`."""
        return dataclasses.replace(self.graph, log=None).edge_table().with_relations(self.relations)

    @cached_property
    def typed_steps(self) -> TypedSteps:
        return TypedSteps.of(len(self.graph), self.relation_table, self.graph.directed)

    @cached_property
    def largest_relation(self) -> int:
        return int(np.bincount(np.asarray(self.relation_table.relations)).argmax())

    @cached_property
    def barred(self) -> sp.csr_array:
        """Flag the pairs that are never offered: dislikes, and a node with itself."""
        return sp.csr_array(dislikes(self.graph) + sp.eye_array(len(self.graph), dtype=bool, format="csr"))

    def name_of(self, row: int) -> str:
        """A node as a sentence names it. A number gets a noun before it."""
        node, types = self.graph.nodes[row], self.graph.node_types
        if types and isinstance(node, tuple) and len(node) == 2 and node[0] in types.names:
            node = node[1]
        if not (isinstance(node, Number) or node_text(node).isdecimal()):
            return node_text(node)
        type_name = types.names[types.codes[row]] if types else None
        return f"{type_name if isinstance(type_name, str) else 'node'} {node}"

    def relation_number(self, name: Hashable) -> int | None:
        """The position of a relation that the user names, or None for None."""
        if name is None:
            return None
        if not isinstance(name, Hashable):
            raise TypeError(f"A request is about one relation, not a {type(name).__name__}. Ask for each in turn.")
        for spelling in name, respelt(name):
            if spelling in self._relation_numbers:
                return self._relation_numbers[spelling]
        advice = suggestion(name, self.relations) if self.relations else "Pass edge_type to have relations."
        raise ValueError(f"The graph has no relation {name!r}. {advice}")

    @cached_property
    def _relation_numbers(self) -> dict[Hashable, int]:
        return {name: number for number, name in enumerate(self.relations)}

    def edges(self, relation: int | None) -> sp.coo_array:
        """The edges of one relation, or with None those of all."""
        if relation is None:
            return self.graph.to_scipy().tocoo()
        edges = self._edges_by_relation.get(self.relations[relation])
        return sp.coo_array((len(self.graph),) * 2, dtype=np.float32) if edges is None else edges

    @cached_property
    def _edges_by_relation(self) -> Mapping[Hashable, sp.coo_array]:
        return cells_of(self.graph)
