"""`random_walks`: node2vec's walks as lists of nodes, for use in other libraries."""

from collections.abc import Hashable
from itertools import pairwise
from typing import Any, Unpack

import numpy as np

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Seed, runs
from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.sampling.walks import walker
from nx_rnce.io.convert import convert


def _walk(G: Any, options: Options) -> list[list[Hashable]]:
    graph = convert(G, options)
    stream = Stream.from_seed(options.seed)
    count = options.num_walks * len(graph)
    length = options.walk_length
    advice = "Ask for fewer at a time, or call node2vec, which stores none."
    bytes_per_list = 8 * length + 72
    require_memory(count * bytes_per_list, f"A list of {count:,} walks", advice)
    graph_walker = walker(graph, options.p, options.q, options.weighted_bias)
    nodes = np.fromiter(graph.nodes, object, len(graph))
    rounds = np.tile(np.arange(len(graph), dtype=np.uint32), (options.num_walks, 1))
    starts = stream.child("starts").generator().permuted(rounds, axis=1).ravel()
    result: list[list[Hashable]] = []
    for batch in row_slices(len(starts), length):
        walks = graph_walker.walk(starts[batch], length, stream.child(batch.start))
        visited = nodes[walks.nodes].tolist()
        result += [visited[start:stop] for start, stop in pairwise(walks.bounds.tolist())]
    return result


@dispatchable
@runs(_walk)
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
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> list[list[Hashable]]:
    """Make the walks of :func:`node2vec`: along the edges by weight, and stopping at a sink.

    Parameters
    ----------
    {options}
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
