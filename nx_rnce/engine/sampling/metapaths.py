"""Random walks whose nodes' types follow a metapath (Dong, Chawla and Swami 2017)."""

import itertools
from collections.abc import Hashable, Sequence

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.messages import suggestion
from nx_rnce.engine.sampling.steps import StepTable
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.sampling.walks import WalkBatch, unbiased_walks
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph, NodeTypes

_MAX_DEFAULT_METAPATHS = 50


class MetapathWalker:
    """A walk begins at a random position of a metapath that fits its first node, and cycles until no edge fits.

    Direction is ignored, since a metapath leads back the way it came. One that does not end with its first type
    is mirrored.

    Attributes
    ----------
    starts : flags of the nodes from which a walk can begin
    """

    def __init__(self, graph: CSRGraph, metapaths: Sequence[Sequence[Hashable]] | None) -> None:
        types, names = graph.node_types or NodeTypes(np.zeros(len(graph), np.int32), (None,))
        matrix = measures.symmetric_matrix(graph)
        # Layer t holds the edges to the nodes of type t.
        self._steps = StepTable.of_layers([_edges_to(matrix, types == code) for code in range(len(names))])
        leads_to = np.diff(self._steps.indptr).reshape(len(names), -1) > 0  # by type and node
        if metapaths is None:
            metapaths = [[names[code] for code in path] for path in _default_metapaths(types, leads_to)]
        # A route is a metapath from one of its positions on: the first row of each layer that it steps in.
        self._routes: list[np.ndarray] = []
        can_start = []
        for metapath in metapaths:
            cycle = _as_cycle(metapath, names)
            _require_walk(metapath, cycle, names, types, matrix)
            for position, (here, there) in enumerate(itertools.pairwise(cycle)):
                self._routes.append(np.roll(cycle[1:], -position) * len(graph))
                can_start.append((types == here) & leads_to[there])
        self._can_start = np.column_stack(can_start)  # by node and route
        self.starts = self._can_start.any(axis=1)
        self._route_tables: dict[int, np.ndarray] = {}  # the routes, repeated to a walk's length

    def walk(self, starts: np.ndarray, length: int, stream: Stream) -> WalkBatch:
        if length not in self._route_tables:
            self._route_tables[length] = np.array([np.resize(route, length) for route in self._routes], np.uint32)
        # Choose uniformly among the routes that fit.
        can_start = self._can_start[starts]
        priorities = can_start * (1 + stream.child("places").generator().random(can_start.shape))
        layer_starts = self._route_tables[length][priorities.argmax(axis=1)]
        return unbiased_walks(self._steps, starts, length, stream, layer_starts)


def _edges_to(matrix: sp.csr_array, is_target: np.ndarray) -> sp.csr_array:
    """The matrix with only the edges to the flagged nodes."""
    edges = matrix.copy()
    edges.data *= is_target[edges.indices]
    edges.eliminate_zeros()
    return edges


def _default_metapaths(types: np.ndarray, leads_to: np.ndarray) -> list[tuple[int, ...]]:
    """Every sequence of three types that a walk can follow, or of two if those are too many."""
    pairs: list[tuple[int, ...]] = []
    triples: list[tuple[int, ...]] = []
    for middle in range(len(leads_to)):
        neighbour_types = leads_to[:, types == middle].astype(np.float32)
        end_types = np.argwhere(np.triu(neighbour_types @ neighbour_types.T)).tolist()
        triples += [(first, middle, last) for first, last in end_types]
        pairs += [(first, middle) for first, last in end_types if first == last <= middle]
    return triples if len(triples) <= _MAX_DEFAULT_METAPATHS else pairs


def _as_cycle(metapath: Sequence[Hashable], names: tuple[Hashable, ...]) -> list[int]:
    """The codes of a metapath's types, mirrored if necessary so that the last is the first."""
    for name in metapath:
        if name not in names:
            advice = "Pass node_type." if names == (None,) else suggestion(name, names)
            raise ValueError(f"The metapath {metapath!r} names the type {name!r}, which no node has. {advice}")
    codes = [names.index(name) for name in metapath]
    return codes if codes[0] == codes[-1] else codes + codes[-2::-1]


def _require_walk(
    metapath: Sequence[Hashable], cycle: list[int], names: Sequence[Hashable], types: np.ndarray, matrix: sp.csr_array
) -> None:
    """Raise unless some walk can go once round the cycle."""
    reached = types == cycle[0]
    for here, there in itertools.pairwise(cycle):
        reached = (matrix @ reached > 0) & (types == there)
        if not reached.any():
            raise ValueError(
                f"No walk can follow the metapath {metapath!r}: on its way, no edge leads from {names[here]!r} "
                f"to {names[there]!r}. Name the type that stands between them."
            )
