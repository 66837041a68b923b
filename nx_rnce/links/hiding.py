"""Edges that are hidden from a graph, to learn from and to check on."""

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph


class Lottery:
    """A random number from 0 to 1 for each pair of nodes that an edge joins.

    Parallel edges of several relations share their number, and are hidden together. The two directions of a pair
    do not, since an edge that is returned is one of the things to learn.
    """

    def __init__(self, graph: CSRGraph, generator: np.random.Generator) -> None:
        self._graph = graph
        tickets = graph.to_scipy().astype(np.float64)
        tickets = sp.csr_array(sp.triu(tickets, 1) + sp.tril(tickets, -1) if graph.directed else sp.triu(tickets, 1))
        # Evenly spaced, so that even a small graph gives every fold its share.
        tickets.data = (generator.permutation(tickets.nnz) + 0.5) / tickets.nnz
        self._tickets = tickets if graph.directed else sp.csr_array(tickets + tickets.T)

    def drawn(self, low: float, high: float) -> sp.csr_array:
        """Flag the pairs whose numbers lie in this range."""
        flags = self._tickets.copy()
        flags.data = (flags.data >= low) & (flags.data < high)
        flags.eliminate_zeros()
        return flags

    def without(self, low: float, high: float) -> CSRGraph:
        """The graph without the edges of those pairs."""
        rows = self._graph.edge_table()
        return build.with_edges(self._graph, rows.take(self.drawn(low, high)[rows.sources, rows.targets] == 0))
