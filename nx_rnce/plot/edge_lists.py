"""Each node's edges, as a page lists them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable, pair_codes, pair_ends
from nx_rnce.io.embedded_graph import embedded_graph
from nx_rnce.vectors.node_vectors import NodeVectors


class EdgeGroup(NamedTuple):
    """A heading in a node's list of edges."""

    relation: str  # empty if the graph has none
    direction: str  # "out" or "in", or empty if the graph has none
    is_dislike: bool


class EdgeLists(NamedTuple):
    """An edge stands once for each of its ends: node `ends[e]` has it with `others[e]`, in `groups[kinds[e]]`."""

    ends: np.ndarray
    others: np.ndarray
    weights: np.ndarray  # NaN for a dislike
    ratings: np.ndarray  # the pair's mean, or NaN
    kinds: np.ndarray
    groups: list[EdgeGroup]

    @classmethod
    def of(cls, graph: CSRGraph) -> "EdgeLists":
        mean_ratings = _mean_ratings(graph.log, graph.directed)
        parts, groups = [], list[EdgeGroup]()
        for relation, is_dislike, sources, targets, weights in _edge_sets(graph):
            ratings = mean_ratings.reindex(pair_codes(sources, targets, graph.directed)).to_numpy()
            sides = (
                {"out": (sources, targets), "in": (targets, sources)} if graph.directed else {"": (sources, targets)}
            )
            for direction, (ends, others) in sides.items():
                parts.append((ends, others, weights, ratings, np.full(len(ends), len(groups), np.int32)))
                groups.append(EdgeGroup(relation, direction, is_dislike))
        ends, others, weights, ratings, kinds = map(np.concatenate, zip(*parts, strict=True))
        return cls(ends, others, weights, ratings, kinds, groups)

    def take(self, which: np.ndarray) -> "EdgeLists":
        ends, others, weights, ratings, kinds = (column[which] for column in self[:-1])
        return EdgeLists(ends, others, weights, ratings, kinds, self.groups)

    def degrees(self, count: int, directed: bool) -> np.ndarray:
        """As NetworkX counts them, where a self-loop has two ends. A dislike is no edge."""
        ends_at_node = np.where((self.ends == self.others) & (not directed), 2, 1)
        return np.bincount(self.ends, ends_at_node * ~np.isnan(self.weights), count).astype(np.int64)

    def renumbered(self, numbers: np.ndarray) -> "EdgeLists":
        """With node `i` as `numbers[i]`, and without the edges of those whose number is -1."""
        moved = self._replace(ends=numbers[self.ends], others=numbers[self.others])
        return moved.take((moved.ends >= 0) & (moved.others >= 0))

    def heaviest_first(self, degrees: np.ndarray, most: int) -> "EdgeLists":
        """In order of their nodes, with at most `most` for each. Among equals, edges to hubs come first."""
        ordered = self.take(np.lexsort((-degrees[self.others], -self.weights, self.ends)))
        return ordered.take(np.arange(len(self.ends)) - np.searchsorted(ordered.ends, ordered.ends) < most)


class GraphEdges(NamedTuple):
    """A graph's edges by the rows of its vectors."""

    lists: EdgeLists  # of the edges between nodes that have vectors
    degrees: np.ndarray  # in the whole graph
    list_lengths: np.ndarray  # in the whole graph, with the dislikes
    weight_name: str

    @classmethod
    def of(cls, kv: NodeVectors, G: Any) -> "GraphEdges":
        graph, rows = embedded_graph(kv, G)
        lists, has_vector = EdgeLists.of(graph), rows >= 0
        degrees, lengths = np.zeros((2, len(kv)), np.int64)
        degrees[rows[has_vector]] = lists.degrees(len(graph), graph.directed)[has_vector]
        lengths[rows[has_vector]] = np.bincount(lists.ends, minlength=len(graph))[has_vector]
        name = graph.reading.roles.get("weight") if graph.reading else None
        return cls(lists.renumbered(rows), degrees, lengths, name if isinstance(name, str) else "weight")


def _edge_sets(graph: CSRGraph) -> list[tuple[str, bool, np.ndarray, np.ndarray, np.ndarray]]:
    """Each relation's name, False, sources, targets and weights. Then the same for the dislikes, with True."""
    relations: Any = graph.relations
    if relations:
        matrices = list(zip(map(str, relations), relations.cells.values(), relations.units, strict=True))
    else:
        matrices = [("", graph.to_scipy().tocoo(), graph.weight_unit)]
    sets = [(name, False, cells.row, cells.col, cells.data * np.float64(unit)) for name, cells, unit in matrices]
    if graph.log is not None and (is_disliked := graph.log.disliked_pairs(graph.directed)).any():
        dislikes = graph.log.take(is_disliked).with_returns(not graph.directed)
        sources, targets = pair_ends(np.unique(dislikes.pair_codes(directed=True)))
        sets.append(("", True, sources, targets, np.full(len(sources), np.nan)))
    return sets


def _mean_ratings(log: EdgeTable | None, directed: bool) -> pd.Series:
    """By the code of each pair."""
    if log is None or log.ratings is None:
        return pd.Series([], pd.Index([], np.int64), float)
    return pd.Series(log.ratings, dtype=float).groupby(log.pair_codes(directed)).mean()


def longest_list(lengths: np.ndarray, total: int) -> int:
    """Where to cut lists of these lengths so that together they hold at most `total`."""
    longer_than = len(lengths) - np.bincount(lengths).cumsum()[:-1]
    return int(np.searchsorted(longer_than.cumsum(), total, "right"))
