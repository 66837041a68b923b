"""A snapshot as one request sees it: the edges of one relation in one direction, and the sources that ask."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.snapshot import Snapshot

_CACHED_VIEWS = 16


class Visitor(NamedTuple):
    """A source that the graph lacks. In its `history` it is the node 0."""

    history: EdgeTable
    features: np.ndarray | None = None  # encoded


class CandidatePool(NamedTuple):
    """The nodes that may be a source's target."""

    allowed: np.ndarray  # a flag for each node of the graph
    by_popularity: np.ndarray  # the allowed nodes, the most popular first
    cache: dict[str, Any]  # what signals have prepared for these nodes


class Views:
    """Makes the views of a snapshot, and keeps the latest."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._view = functools.lru_cache(_CACHED_VIEWS)(functools.partial(View, self))

    def __call__(self, relation: int | None = None, backward: bool = False) -> "View":
        return self._view(relation, backward)

    def close(self) -> None:
        """Free the memory now. The views point back here, and so would wait for the garbage collector."""
        self._view.cache_clear()
        del self._view


class View:
    """The edges of one relation, or with None of any, seen from their sources or `backward` from their targets.

    Attributes
    ----------
    edges, barred, known : flags for the existing edges, for the pairs that are never offered, and for both
    popularity : how many of these edges lead to each node
    joins : for two types of node, whether an edge may lead from the first to the second
    pair_count : how many pairs could be edges
    """

    def __init__(self, views: Views, relation: int | None, backward: bool) -> None:
        self._views = views
        self._pools: dict[int, CandidatePool] = {}
        self.snapshot = snapshot = views.snapshot
        self.relation = relation
        self.backward = backward

        edges = snapshot.edges(relation)
        self.edges = sp.csr_array(edges.T if backward else edges).astype(bool)
        self.barred = sp.csr_array(snapshot.barred.T) if backward else snapshot.barred
        self.known = sp.csr_array(self.edges + self.barred)
        self.known.sort_indices()
        self.popularity = np.bincount(self.edges.indices, minlength=len(snapshot.graph))

        joins = _joined_types(snapshot.whole or snapshot, relation)
        self.joins = joins.T if backward else joins
        type_sizes = np.bincount(snapshot.types[snapshot.is_present], minlength=len(joins))
        self.pair_count = int(type_sizes @ joins @ type_sizes)

    def opposite(self) -> "View":
        """The same edges, seen from their other end."""
        return self._views(self.relation, self.snapshot.graph.directed and not self.backward)

    def flags(self, rows: EdgeTable) -> sp.csr_array:
        """Flag the pairs of some rows as this view sees them. Rows of other relations are left out."""
        graph = self.snapshot.graph
        if self.relation is not None and rows.relations is not None:
            rows = rows.with_relations((self.snapshot.relations[self.relation],))
        return (rows.reversed() if self.backward else rows).flags(len(graph), graph.directed)

    @functools.cached_property
    def most_popular(self) -> np.ndarray:
        """All nodes, by their number of these edges and then of all edges."""
        return np.lexsort((-self.snapshot.network.degree, -self.popularity))

    @functools.cached_property
    def exclusivity(self) -> np.ndarray:
        """By type of source: 1 if all that have such edges have equally many, and 0 if that varies by chance."""
        degrees, types = np.diff(self.edges.indptr), self.snapshot.types
        groups = [degrees[(types == node_type) & (degrees > 0)] for node_type in range(len(self.joins))]
        return np.array([max(1 - group.var() / group.mean(), 0) if len(group) else 0 for group in groups])

    @property
    def source_types(self) -> np.ndarray:
        return np.flatnonzero(self.joins.any(axis=1))

    def usual_sources(self) -> np.ndarray:
        """The nodes that an edge may begin at. In a bipartite graph those are the users, or backward the items."""
        snapshot = self.snapshot
        source_types = [int(self.backward)] if snapshot.is_bipartite else self.source_types
        return np.flatnonzero(np.isin(snapshot.types, source_types) & snapshot.is_present)

    def pool(self, source_type: int, among: np.ndarray | None = None) -> CandidatePool:
        """The nodes that an edge may lead to from this type of node, or only those that `among` flags."""
        if source_type not in self._pools:
            allowed = self.joins[source_type][self.snapshot.types] & self.snapshot.is_present
            by_popularity = self.most_popular[allowed[self.most_popular]]
            self._pools.setdefault(source_type, CandidatePool(allowed, by_popularity, {}))
        pool = self._pools[source_type]
        if among is None:
            return pool
        return CandidatePool(pool.allowed & among, pool.by_popularity[among[pool.by_popularity]], {})

    def batch(self, rows: np.ndarray) -> "QueryBatch":
        """Let some of the graph's nodes ask. They must all be of one type."""
        return QueryBatch(self, rows, int(self.snapshot.types[rows[0]]), self.known, self.edges)


@dataclass(eq=False)
class QueryBatch:
    """Sources of one type: some `rows` of the graph, or a visitor as the row 0. `known` and `edges` have those rows."""

    view: View
    rows: np.ndarray
    type: int
    known: sp.csr_array
    edges: sp.csr_array
    visitor: Visitor | None = None
    profiles: dict[str, Any] = field(default_factory=dict)  # of the visitor, by the name of the signal

    @property
    def is_backward(self) -> bool:
        """Whether its sources are the nodes that edges end at."""
        return self.view.backward or (self.view.snapshot.is_bipartite and self.type == 1)

    def names(self, target: int) -> tuple[str, str]:
        """Its first source and a target, as a sentence names them."""
        snapshot = self.view.snapshot
        return "the visitor" if self.visitor else snapshot.name_of(self.rows[0]), snapshot.name_of(target)

    def part(self, positions: np.ndarray) -> "QueryBatch":
        return replace(self, rows=self.rows[positions])


def _joined_types(whole: Snapshot, relation: int | None) -> np.ndarray:
    edges, types = whole.edges(relation), whole.types
    joins = np.zeros((types.max() + 1,) * 2, bool)
    joins[types[edges.row], types[edges.col]] = True
    return np.triu(joins) if whole.conventions.one_way else joins
