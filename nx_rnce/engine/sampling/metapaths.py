"""Random walks whose nodes' types follow a metapath (Dong, Chawla and Swami 2017)."""

import itertools
from collections.abc import Hashable, Sequence

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.products import scaled
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.messages import suggestion
from nx_rnce.engine.sampling.alias import alias_table, equal_weights
from nx_rnce.engine.sampling.steps import Steps, degree, pick_edge
from nx_rnce.engine.sampling.streams import Stream, word
from nx_rnce.engine.sampling.walks import Walks
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph, NodeTypes

_MOST_TRIPLES = 50


class MetapathWalker:
    """A walk begins at any place of a metapath that its first node fits, and goes round it until no edge fits.

    Direction is ignored, since a metapath leads back the way it came. One that does not end with its first type
    is mirrored.
    """

    def __init__(self, graph: CSRGraph, metapaths: Sequence[Sequence[Hashable]] | None) -> None:
        types, names = graph.node_types or NodeTypes(np.zeros(len(graph), np.int32), (None,))
        matrix = measures.symmetric_matrix(graph)
        # Row `t * nodes + i` holds the edges from node i to the nodes of type t.
        stacked = sp.vstack(
            [scaled(matrix, np.ones(len(graph)), types == own) for own in range(len(names))], format="csr"
        )
        stacked.eliminate_zeros()
        table = alias_table(stacked.data, stacked.indptr) if np.ptp(stacked.data) else equal_weights()
        self._steps = Steps(stacked.indptr.astype(np.uint32), stacked.indices.astype(np.uint32), table)
        leads_to = np.diff(stacked.indptr).reshape(len(names), -1) > 0
        if metapaths is None:
            metapaths = [[names[own] for own in path] for path in _short_metapaths(types, leads_to)]
        # The places of all the metapaths, end to end: the type that each leads to, and the place that follows it.
        wanted, following, fits = list[int](), list[int](), list[np.ndarray]()
        for metapath in metapaths:
            cycle = _cycle(metapath, names)
            _require_walk(metapath, cycle, names, types, matrix)
            following += [len(wanted) + (place + 1) % (len(cycle) - 1) for place in range(len(cycle) - 1)]
            wanted += cycle[1:]
            fits += [(types == here) & leads_to[there] for here, there in itertools.pairwise(cycle)]
        self._offsets, self._following = np.array(wanted, np.int64) * len(graph), np.array(following, np.int64)
        self._fits = np.column_stack(fits)
        self.starts = self._fits.sum(axis=1) > 0

    def walk(self, starts: np.ndarray, length: int, stream: Stream) -> Walks:
        fits, walks = self._fits[starts], Walks.room_for(len(starts), length)
        places = (fits * (1 + stream.child("places").generator().random(fits.shape))).argmax(axis=1)
        _walk(self._steps, self._offsets, self._following, starts, places, length, stream.key, walks)
        return walks.trimmed()


def _short_metapaths(types: np.ndarray, leads_to: np.ndarray) -> list[tuple[int, ...]]:
    """Every sequence of three types that a walk can follow, or of two if those are too many."""
    pairs: list[tuple[int, ...]] = []
    triples: list[tuple[int, ...]] = []
    for middle in range(len(leads_to)):
        own = leads_to[:, types == middle].astype(np.float32)
        ends = np.argwhere(np.triu(own @ own.T)).tolist()
        triples += [(first, middle, last) for first, last in ends]
        pairs += [(first, middle) for first, last in ends if first == last <= middle]
    return triples if len(triples) <= _MOST_TRIPLES else pairs


def _cycle(metapath: Sequence[Hashable], names: tuple[Hashable, ...]) -> list[int]:
    for name in metapath:
        if name not in names:
            advice = "Pass node_type." if names == (None,) else suggestion(name, names)
            raise ValueError(f"The metapath {metapath!r} names the type {name!r}, which no node has. {advice}")
    codes = [names.index(name) for name in metapath]
    return codes if codes[0] == codes[-1] else codes + codes[-2::-1]


def _require_walk(
    metapath: Sequence[Hashable], cycle: list[int], names: Sequence[Hashable], types: np.ndarray, matrix: sp.csr_array
) -> None:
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
    steps: Steps,
    offsets: np.ndarray,
    following: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    length: int,
    key: np.uint64,
    walks: Walks,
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
