"""Each node's edges, as a page lists them."""

from typing import Any, NamedTuple

import numpy as np

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.io.embedded_graph import embedded_graph
from nx_rnce.vectors.node_vectors import NodeVectors


class EdgeLists(NamedTuple):
    """An edge stands once for each of its ends: node `ends[e]` has it with `others[e]`."""

    ends: np.ndarray
    others: np.ndarray
    weights: np.ndarray
    kinds: np.ndarray
    kind_texts: list[str]  # the direction and the relation

    @classmethod
    def of(cls, graph: CSRGraph) -> "EdgeLists":
        relations: Any = graph.relations
        if relations:
            matrices = list(zip(map(str, relations), relations.cells.values(), relations.units, strict=True))
        else:
            matrices = [("", graph.to_scipy().tocoo(), graph.weight_unit)]
        parts, texts = [], list[str]()
        for relation, cells, unit in matrices:
            out, back = (cells.row, cells.col), (cells.col, cells.row)
            directions = {"→": out, "←": back} if graph.directed else {"": out}
            for arrow, (ends, others) in directions.items():
                parts.append((ends, others, cells.data * np.float64(unit), np.full(cells.nnz, len(texts), np.int32)))
                texts.append(f"{relation} {arrow}".strip())
        ends, others, weights, kinds = map(np.concatenate, zip(*parts, strict=True))
        # A directed self-loop is listed once, as it leaves.
        return cls(ends, others, weights, kinds, texts).take((ends != others) | (kinds % (1 + graph.directed) == 0))

    def take(self, which: np.ndarray) -> "EdgeLists":
        return EdgeLists(self.ends[which], self.others[which], self.weights[which], self.kinds[which], self.kind_texts)

    def renumbered(self, numbers: np.ndarray) -> "EdgeLists":
        """With node `i` as `numbers[i]`, and without the edges of those whose number is -1."""
        moved = self._replace(ends=numbers[self.ends], others=numbers[self.others])
        return moved.take((moved.ends >= 0) & (moved.others >= 0))

    def heaviest_first(self, degrees: np.ndarray, most: int) -> "EdgeLists":
        """In order of their nodes, with at most `most` for each. Among equals, edges to hubs come first."""
        ordered = self.take(np.lexsort((-degrees[self.others], -self.weights, self.ends)))
        return ordered.take(np.arange(len(self.ends)) - np.searchsorted(ordered.ends, ordered.ends) < most)


def edges_by_row(kv: NodeVectors, G: Any) -> tuple[EdgeLists, np.ndarray]:
    """The edges between nodes that have vectors, and how many each row has in all of `G`."""
    graph, rows = embedded_graph(kv, G)
    edges, degrees = EdgeLists.of(graph), np.zeros(len(kv), np.int64)
    degrees[rows[rows >= 0]] = np.bincount(edges.ends, minlength=len(graph))[rows >= 0]
    return edges.renumbered(rows), degrees


def longest_list(lengths: np.ndarray, total: int) -> int:
    """Where to cut lists of these lengths so that together they hold at most `total`."""
    longer_than = len(lengths) - np.bincount(lengths).cumsum()[:-1]
    return int(np.searchsorted(longer_than.cumsum(), total, "right"))
