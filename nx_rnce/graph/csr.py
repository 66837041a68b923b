"""The graph as every method reads it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True, eq=False, repr=False)
class CSRGraph:
    """A checked graph in compressed sparse rows. :func:`to_csr` makes one; treat it as read-only.

    Attributes
    ----------
    nodes : sequence
        The node of each row.
    indptr, indices : ndarray of int32
        Row ``i`` has edges to the rows ``indices[indptr[i]:indptr[i + 1]]``, in rising order.
        An undirected edge stands in both of its rows, and a self-loop once.
    weights : ndarray of float32
        One for each of `indices`: positive, with mean 1.
    directed : bool

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> nx_rnce.to_csr(nx.path_graph("abc"))
    <CSRGraph: 3 nodes, 2 edges, undirected, unweighted>
    """

    nodes: Sequence[Hashable]
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    directed: bool

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        direction = "directed" if self.directed else "undirected"
        weights = "weighted" if self.weighted else "unweighted"
        return f"<CSRGraph: {len(self):,} nodes, {self.number_of_edges():,} edges, {direction}, {weights}>"

    @cached_property
    def weighted(self) -> bool:
        """Whether any two edges differ in weight."""
        return bool(self.weights.min() != self.weights.max())

    def number_of_edges(self) -> int:
        """Count the edges: an undirected one once, and parallel ones as one."""
        if self.directed:
            return len(self.indices)
        return (len(self.indices) + int(np.count_nonzero(self.to_scipy().diagonal()))) // 2

    def to_scipy(self) -> sp.csr_array:
        """The adjacency matrix, sharing this graph's memory."""
        return sp.csr_array((self.weights, self.indices, self.indptr), shape=(len(self), len(self)))
