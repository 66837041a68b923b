"""Lists of neighbours as a NetworkX graph."""

from collections.abc import Hashable, Sequence
from itertools import islice

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_rnce.linalg.dense import row_slices
from nx_rnce.runtime.networkx_internals import neighbour_dicts

# So few that the objects stay in the cache between being picked and being stored.
_ENTRIES_AT_ONCE = 1 << 12


def to_networkx(nodes: Sequence[Hashable], weights: sp.csr_array, directed: bool) -> nx.Graph:
    """Every stored entry is an edge, even a zero. An undirected pair may be stored both ways.

    Adding edges one by one jumps between the nodes' dictionaries, and takes several times as long as filling each.
    """
    G = nx.empty_graph(nodes, nx.DiGraph if directed else nx.Graph)
    # Each edge's number, from 1: its two ends share one dictionary of attributes.
    numbers = sp.csr_array((np.arange(1, weights.nnz + 1), weights.indices, weights.indptr), shape=weights.shape)
    sides = [numbers, sp.csr_array(numbers.T)] if directed else [numbers.maximum(numbers.T)]
    attributes, used = np.empty(weights.nnz + 1, object), np.zeros(weights.nnz + 1, bool)
    used[sides[0].data] = True
    attributes[used] = [{"weight": weight} for weight in weights.data[used[1:]].tolist()]
    keys = np.fromiter(nodes, object, len(nodes))
    for side, dicts in zip(sides, neighbour_dicts(G), strict=True):
        for rows in row_slices(len(keys), side.nnz // max(len(keys), 1), _ENTRIES_AT_ONCE):
            entries = slice(side.indptr[rows.start], side.indptr[rows.stop])
            edges = zip(keys[side.indices[entries]].tolist(), attributes[side.data[entries]].tolist(), strict=True)
            for own, degree in zip(dicts[rows], np.diff(side.indptr[rows.start : rows.stop + 1]).tolist(), strict=True):
                own.update(islice(edges, degree))
    return G
