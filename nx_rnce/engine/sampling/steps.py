"""One random step along an edge, by weight."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.jit import inline
from nx_rnce.engine.sampling.alias import alias_table, equal_weights, pick
from nx_rnce.graph.csr import CSRGraph


class StepTable(NamedTuple):
    """A graph prepared for random steps: its CSR arrays, and an alias table for the edges of every row."""

    indptr: np.ndarray
    indices: np.ndarray
    table: np.ndarray

    @classmethod
    def of(cls, graph: CSRGraph) -> "StepTable":
        table = alias_table(graph.weights, graph.indptr) if graph.weighted else equal_weights()
        # Unsigned, so that numba does not check them for wrapping around.
        return cls(graph.indptr.view(np.uint32), graph.indices.view(np.uint32), table)

    @classmethod
    def of_layers(cls, layers: list[sp.csr_array]) -> "StepTable":
        """Several sets of edges on the same nodes. Row `layer * nodes + node` has a node's edges within one layer."""
        stacked = sp.vstack(layers, format="csr")
        table = alias_table(stacked.data, stacked.indptr) if np.ptp(stacked.data) else equal_weights()
        return cls(stacked.indptr.astype(np.uint32), stacked.indices.astype(np.uint32), table)


@inline
def degree(steps: StepTable, node: np.uint32) -> int:
    """The number of edges that leave `node`."""
    return np.int64(steps.indptr[np.uint64(node) + np.uint64(1)]) - np.int64(steps.indptr[node])


@inline
def pick_edge(steps: StepTable, node: np.uint32, bits: np.uint64) -> np.uint64:
    """The position of an edge that leaves `node`, which must have one."""
    return pick(steps.table, np.int64(steps.indptr[node]), degree(steps, node), bits)


@inline
def step_or_stay(steps: StepTable, node: np.uint32, bits: np.uint64) -> np.uint32:
    """The node that one step from `node` reaches. A walk stays at a sink."""
    return steps.indices[pick_edge(steps, node, bits)] if degree(steps, node) else node
