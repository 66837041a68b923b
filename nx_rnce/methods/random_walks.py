"""Walks, for use elsewhere."""

from collections.abc import Hashable
from itertools import pairwise
from typing import Any

import numpy as np

from nx_rnce.graph.convert import to_csr
from nx_rnce.methods.options import Seed
from nx_rnce.methods.public import public
from nx_rnce.runtime.arrays import row_slices
from nx_rnce.runtime.machine import require_memory
from nx_rnce.sampling.streams import Stream
from nx_rnce.sampling.walks import walker


@public
def random_walks(
    G: Any,
    *,
    num_walks: int = 10,
    walk_length: int = 80,
    p: float = 1.0,
    q: float = 1.0,
    weighted_bias: bool = False,
    weight: str | None = "weight",
    seed: Seed | None = None,
) -> list[list[Hashable]]:
    """Make the walks of :func:`node2vec`: along the edges by weight, and stopping at a sink.

    Parameters
    ----------
    {shared}
    seed : int or numpy.random.Generator, optional
        One seed gives the same walks.

    Returns
    -------
    list of lists of nodes
        `num_walks` rounds, each with one walk from every node in a random order.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> sorted(nx_rnce.random_walks(nx.DiGraph(["ab", "bc"]), num_walks=1))
    [['a', 'b', 'c'], ['b', 'c'], ['c']]
    """
    graph, stream = to_csr(G, weight=weight), Stream.from_seed(seed)
    require_memory(
        num_walks * len(graph) * (8 * walk_length + 72),
        f"A list of {num_walks * len(graph):,} walks",
        "Ask for fewer at a time, or call node2vec, which stores none.",
    )
    steps, nodes = walker(graph, p, q, weighted_bias), np.fromiter(graph.nodes, object, len(graph))
    rounds = np.tile(np.arange(len(graph), dtype=np.uint32), (num_walks, 1))
    starts = stream.child("starts").generator().permuted(rounds, axis=1).ravel()
    result: list[list[Hashable]] = []
    for some in row_slices(len(starts), walk_length):
        walks = steps.walk(starts[some], walk_length, stream.child(some.start))
        visited = nodes[walks.nodes].tolist()
        result += [visited[start:stop] for start, stop in pairwise(walks.bounds.tolist())]
    return result
