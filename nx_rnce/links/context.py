"""A graph as the signals see it: the whole one, or what is left of it while some edges are hidden."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.measures import dislikes
from nx_rnce.graph.typed import cells_of, is_bipartite, type_codes
from nx_rnce.links.paths.rule_walks import TypedSteps
from nx_rnce.links.paths.steps import Network
from nx_rnce.vectors.node_vectors import NodeVectors

NEXT = "next"
_VIEWS_KEPT = 16
# Starting threads, and limiting those of BLAS, would take longer than a request for so few sources.
_FEW_SOURCES = 4


class Setting(NamedTuple):
    """What is settled on the whole graph, so that evidence means the same with and without the hidden edges."""

    kinds: list[int]  # of step, for each relation
    weighted: bool
    one_way: bool = False  # whether a bipartite graph's edges were given as directed
    horizon: float | str | None = None  # None without times
    follows_events: bool = False  # whether the horizon is the default: as long as the last tenth of the events
    events: int = 1  # in the log that was fitted. Ages are measured in it.
    span: float = 1.0  # of the times
    seconds: float | None = None  # in a unit of time, if that is known


class Visitor(NamedTuple):
    """A source that the graph lacks. In its `history` it is the node 0."""

    history: EdgeTable
    features: np.ndarray | None = None  # encoded


class CandidatePool(NamedTuple):
    """The nodes that may be a source's target."""

    allowed: np.ndarray  # flags
    by_popularity: np.ndarray
    kept: dict[str, Any]  # what signals have prepared for it


@dataclass(eq=False)
class Context:
    graph: CSRGraph
    setting: Setting
    stream: Stream
    workers: int | None
    features: np.ndarray | None = None  # encoded
    whole: "Context | None" = None  # if edges are hidden
    now: float | None = None
    # What signals have trained on this graph, as arrays. It is saved with the predictor.
    learnt: dict[str, dict[str, Any]] = field(default_factory=dict)
    # What they have trained on the latest fold, to go on from. All folds share it.
    earlier: dict[str, Any] = field(default_factory=dict)
    embedding: NodeVectors | None = None
    is_seeded: bool = True
    progress: Callable[[float], None] | bool = False  # for what the signals train

    def __post_init__(self) -> None:
        self.types, self.signals = type_codes(self.graph), dict[str, Any]()
        self.relations: tuple[Hashable, ...] = self.whole.relations if self.whole else tuple(self.graph.relations or ())
        self.is_bipartite: bool = (
            self.whole.is_bipartite if self.whole else is_bipartite(self.graph) and not self.graph.directed
        )
        self.view = functools.lru_cache(_VIEWS_KEPT)(functools.partial(View, self))
        if self.setting.horizon is not None and self.now is None:
            self.now = float(np.max(self.log.times))  # type: ignore[arg-type]

    def without(self, graph: CSRGraph, now: float | None, stream: Stream) -> "Context":
        """The context of what is left while some edges are hidden."""
        return Context(
            graph,
            self.setting,
            stream,
            self.workers,
            self.features,
            self,
            now,
            earlier=self.earlier,
            is_seeded=self.is_seeded,
        )

    def finish(self) -> None:
        """Signals and views point back here, and would wait for the garbage collector."""
        self.signals.clear()
        self.view.cache_clear()
        del self.view

    @contextlib.contextmanager
    def threads(self, sources: float = np.inf) -> Iterator[ThreadPool]:
        few = sources <= _FEW_SOURCES
        limit = contextlib.nullcontext() if few else one_blas_thread()
        with ThreadPool(1 if few else self.workers or usable_cores()) as pool, limit:
            yield pool

    @property
    def log(self) -> EdgeTable:
        assert self.graph.log is not None
        return self.graph.log

    @cached_property
    def likes(self) -> EdgeTable:
        """The log without its dislikes and self-loops."""
        return self.log.take(~self.log.disliked_pairs(self.graph.directed) & (self.log.sources != self.log.targets))

    @cached_property
    def relation_table(self) -> EdgeTable:
        """Each edge of each relation once, numbered as in `relations`."""
        return self.numbered(dataclasses.replace(self.graph, log=None).edge_table())

    @cached_property
    def typed_steps(self) -> TypedSteps:
        return TypedSteps.of(len(self.graph), self.relation_table, self.graph.directed)

    @cached_property
    def largest_relation(self) -> int:
        return int(np.bincount(np.asarray(self.relation_table.relations)).argmax())

    def numbered(self, table: EdgeTable) -> EdgeTable:
        """With its relations numbered as in `relations`, and without the rows of others."""
        if table.relations is None:
            return table
        numbers = {name: number for number, name in enumerate(self.relations)}
        codes = np.array([numbers.get(name, -1) for name in table.relation_names], np.int32)[table.relations]
        return table.replace(relations=codes, relation_names=self.relations).take(codes >= 0)

    @property
    def has_periods(self) -> bool:
        """Whether it is asked about the time to come."""
        return self.setting.horizon not in (None, NEXT)

    def ages(self, table: EdgeTable) -> np.ndarray:
        """Time is counted in events, so a night or a holiday takes none, and the unit of the times leaves no trace."""
        later = len(self._clock) - np.searchsorted(self._clock, np.asarray(table.times), side="right")
        return later / self.setting.events

    @cached_property
    def _clock(self) -> np.ndarray:
        return np.sort(np.asarray(self.log.times))

    @cached_property
    def network(self) -> Network:
        kind_of = dict(zip(self.relations or [None], self.setting.kinds, strict=True))
        return Network(self.graph, kind_of, self.setting.weighted)

    @cached_property
    def has_appeared(self) -> np.ndarray:
        """Flag the nodes that may be asked about. That a node will appear later must not be known before."""
        if self.whole is None or self.setting.horizon is None:
            return np.ones(len(self.graph), bool)
        return np.bincount(np.append(self.log.sources, self.log.targets), minlength=len(self.graph)) > 0

    @cached_property
    def barred(self) -> sp.csr_array:
        """The pairs that are never offered: dislikes, and a node with itself."""
        return sp.csr_array(dislikes(self.graph) + sp.eye_array(len(self.graph), dtype=bool, format="csr"))

    @cached_property
    def _cells(self) -> Mapping[Hashable, sp.coo_array]:
        return cells_of(self.graph)

    def edges(self, relation: int | None) -> sp.coo_array:
        if relation is None:
            return self.graph.to_scipy().tocoo()
        cells = self._cells.get(self.relations[relation])
        return sp.coo_array((len(self.graph),) * 2, dtype=np.float32) if cells is None else cells

    def remembered(self, name: str, learn: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        if name not in self.learnt:
            self.learnt[name] = learn()
        return self.learnt[name]


class View:
    """The edges of one relation, or with None of any, seen from their sources or `backward` from their targets."""

    def __init__(self, context: Context, relation: int | None, backward: bool) -> None:
        self.context, self.relation, self.backward = context, relation, backward
        own, whole, types = context.edges(relation), (context.whole or context).edges(relation), context.types
        self.edges = sp.csr_array(own.T if backward else own).astype(bool)
        self.barred = sp.csr_array(context.barred.T) if backward else context.barred
        self.known = sp.csr_array(self.edges + self.barred)  # existing edges, which are left out of the results
        self.known.sort_indices()
        self.popularity = np.bincount(self.edges.indices, minlength=len(types))
        # Whether an edge may lead from one type of node to another.
        joins = np.zeros((types.max() + 1,) * 2, bool)
        joins[types[whole.row], types[whole.col]] = True
        joins = np.triu(joins) if context.setting.one_way else joins
        sizes = np.bincount(types[context.has_appeared], minlength=len(joins))
        self.pair_count = int(sizes @ joins @ sizes)
        self.joins, self._pools = (joins.T if backward else joins), dict[int, CandidatePool]()

    def opposite(self) -> "View":
        """The same edges, seen from their other end."""
        return self.context.view(self.relation, self.context.graph.directed and not self.backward)

    @cached_property
    def most_popular(self) -> np.ndarray:
        """The targets, by their number of these edges and then of all edges."""
        return np.lexsort((-self.context.network.degree, -self.popularity))

    @property
    def source_types(self) -> np.ndarray:
        return np.flatnonzero(self.joins.any(axis=1))

    def usual_sources(self) -> np.ndarray:
        """The nodes that an edge may begin at; of a bipartite graph, the users."""
        context = self.context
        starts = context.types == self.backward if context.is_bipartite else np.isin(context.types, self.source_types)
        return np.flatnonzero(starts & context.has_appeared)

    def pool(self, source_type: int, among: np.ndarray | None = None) -> CandidatePool:
        """The nodes of the right types, and only those flagged in `among`."""
        if among is None and source_type in self._pools:
            return self._pools[source_type]
        if among is None:
            allowed = self.joins[source_type][self.context.types] & self.context.has_appeared
            pool = CandidatePool(allowed, self.most_popular[allowed[self.most_popular]], {})
            return self._pools.setdefault(source_type, pool)
        allowed, order, _ = self.pool(source_type)
        return CandidatePool(allowed & among, order[among[order]], {})

    def batch(self, rows: np.ndarray) -> "QueryBatch":
        """For some of the graph's nodes, all of one type."""
        return QueryBatch(self, rows, int(self.context.types[rows[0]]), self.known, self.edges)


@dataclass(eq=False)
class QueryBatch:
    """Sources of one type: the graph's `rows`, or a visitor as the row 0. `known` and `edges` have their rows."""

    view: View
    rows: np.ndarray
    type: int
    known: sp.csr_array
    edges: sp.csr_array
    visitor: Visitor | None = None
    profiles: dict[str, Any] = field(default_factory=dict)  # of the visitor, by signal

    @property
    def is_backward(self) -> bool:
        """Whether its sources are where the edges end."""
        return self.view.backward or (self.view.context.is_bipartite and self.type == 1)

    def part(self, positions: np.ndarray) -> "QueryBatch":
        return QueryBatch(
            self.view, self.rows[positions], self.type, self.known, self.edges, self.visitor, self.profiles
        )
