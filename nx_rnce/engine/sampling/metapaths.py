"""Random walks whose nodes' types follow a metapath (Dong, Chawla and Swami 2017)."""

import itertools
from collections.abc import Hashable, Sequence

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.products import scaled
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.messages import suggestion
from nx_rnce.engine.sampling.alias import alias_table, equal_weights
from nx_rnce.engine.sampling.steps import StepTable, degree, pick_edge
from nx_rnce.engine.sampling.streams import Stream, word
from nx_rnce.engine.sampling.walks import WalkBatch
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
        # Row `t * nodes + i` holds the edges from node i to the nodes of type t.
        by_target_type = [scaled(matrix, np.ones(len(graph)), types == code) for code in range(len(names))]
        stacked = sp.vstack(by_target_type, format="csr")
        del by_target_type
        stacked.eliminate_zeros()
        table = alias_table(stacked.data, stacked.indptr) if np.ptp(stacked.data) else equal_weights()
        self._steps = StepTable(stacked.indptr.astype(np.uint32), stacked.indices.astype(np.uint32), table)
        leads_to = np.diff(stacked.indptr).reshape(len(names), -1) > 0  # by type and node
        if metapaths is None:
            metapaths = [[names[code] for code in path] for path in _default_metapaths(types, leads_to)]
        # The places of all the metapaths, end to end: the type that each leads to, and the place that follows it.
        wanted, following, fits = list[int](), list[int](), list[np.ndarray]()
        for metapath in metapaths:
            cycle = _as_cycle(metapath, names)
            _require_walk(metapath, cycle, names, types, matrix)
            following += [len(wanted) + (place + 1) % (len(cycle) - 1) for place in range(len(cycle) - 1)]
            wanted += cycle[1:]
            fits += [(types == here) & leads_to[there] for here, there in itertools.pairwise(cycle)]
        self._offsets, self._following = np.array(wanted, np.int64) * len(graph), np.array(following, np.int64)
        self._fits = np.column_stack(fits)
        self.starts = self._fits.any(axis=1)

    def walk(self, starts: np.ndarray, length: int, stream: Stream) -> WalkBatch:
        fits, walks = self._fits[starts], WalkBatch.allocate(len(starts), length)
        places = (fits * (1 + stream.child("places").generator().random(fits.shape))).argmax(axis=1)
        _walk(self._steps, self._offsets, self._following, starts, places, length, stream.key, walks)
        return walks.trimmed()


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


@compiled
def _walk(
    steps: StepTable,
    offsets: np.ndarray,
    following: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    length: int,
    key: np.uint64,
    walks: WalkBatch,
) -> None:
    filled = 0
    for w in range(len(starts)):
        node, place = starts[w], places[w]
        for _ in range(length):
            walks.nodes[filled], row = node, np.uint32(offsets[place] + node)
            filled += 1
            if degree(steps, row) == 0:
                break
            node, place = steps.indices[pick_edge(steps, row, word(key, filled))], following[place]
        walks.bounds[w + 1] = filled
