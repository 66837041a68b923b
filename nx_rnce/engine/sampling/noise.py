"""The noise distribution, from which negatives are drawn."""

import numpy as np

from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.alias import DRAWS_AHEAD, alias_table, pick, prefetch_draw
from nx_rnce.engine.sampling.edge_index import EdgeIndex, find_edge
from nx_rnce.engine.sampling.streams import Stream, word

# Redrawing needs a limit, because a node may be adjacent to all others.
_MAX_REDRAWS = 10


class Noise:
    """Draws nodes in proportion to `weights`, from all nodes or only from `members`."""

    def __init__(self, weights: np.ndarray, members: np.ndarray | None = None) -> None:
        self._members = np.arange(len(weights), dtype=np.uint32) if members is None else members
        self._has_all_nodes = members is None
        self._by_type: dict[int, Noise] = {}
        member_weights = weights[self._members]
        self._table = alias_table(member_weights if member_weights.any() else np.ones(len(member_weights)))

    def of_type(self, weights: np.ndarray, types: np.ndarray, wanted: int) -> "Noise":
        """The same distribution, restricted to the nodes of one type."""
        if wanted not in self._by_type:
            self._by_type[wanted] = Noise(weights, self._members[types[self._members] == wanted])
        return self._by_type[wanted]

    def draw(self, stream: Stream, count: int) -> np.ndarray:
        """Draw `count` nodes."""
        nodes = np.empty(count, np.uint32)
        _draw(self._table, stream.key, nodes)
        return nodes if self._has_all_nodes else self._members.take(nodes)

    def redraw_neighbours(self, edges: EdgeIndex, pairs: np.ndarray, drawn: np.ndarray, stream: Stream) -> None:
        """Replace each node in `drawn[p]` that is the source of `pairs[p]` or its neighbour."""
        _redraw(self._table, self._members, edges, pairs, drawn, stream.key)


@compiled
def _draw(table: np.ndarray, key: np.uint64, nodes: np.ndarray) -> None:
    for i in range(len(nodes)):
        prefetch_draw(table, word(key, i + DRAWS_AHEAD))
        nodes[i] = pick(table, np.int64(0), len(table), word(key, i))


@compiled
def _redraw(
    table: np.ndarray,
    members: np.ndarray,
    edges: EdgeIndex,
    pairs: np.ndarray,
    drawn: np.ndarray,
    key: np.uint64,
) -> None:
    counter = 0
    for p in range(len(drawn)):
        for k in range(drawn.shape[1]):
            for _ in range(_MAX_REDRAWS):
                if drawn[p, k] != pairs[p, 0] and find_edge(edges, pairs[p, 0], drawn[p, k]) < 0:
                    break
                drawn[p, k] = members[pick(table, np.int64(0), len(table), word(key, counter))]
                counter += 1
