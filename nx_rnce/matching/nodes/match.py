"""The public function."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np
import pandas as pd

from nx_rnce._core.options.declarations import GraphOptions, Options, TableOptions
from nx_rnce._core.options.signatures import Seed, documented, refuse_unknown
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import require_memory, usable_cores
from nx_rnce._core.runtime.progress import Progress
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import pandas_index
from nx_rnce.io.later_rows import read_later
from nx_rnce.matching.nodes.beliefs import NONE
from nx_rnce.matching.nodes.blind import match_blindly
from nx_rnce.matching.nodes.confidence import calibrated, shared_among_equals
from nx_rnce.matching.nodes.known import known_rows
from nx_rnce.matching.nodes.rounds import spread
from nx_rnce.matching.nodes.sides import sides_of

# Fewer known pairs cannot teach the weights by themselves.
_ENOUGH_KNOWN = 30
_BYTES_PER_NODE = 7000


@documented
def match_nodes(
    G1: Any,
    G2: Any,
    *,
    known: Any = None,
    weight: str | None = "weight",
    features: Any = None,
    node_type: Any = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    seed: Seed | None = None,
    workers: int | None = None,
    progress: bool | None = None,
    **table: Unpack[TableOptions],
) -> pd.DataFrame:
    """Find which node of one graph is which node of another. This is also called network alignment.

    The graphs may differ in size, and overlap only in part. Features, types, relations, weights and direction count
    where both graphs have them. Ids do not: two nodes of one name are no more likely to be partners than any others.

    Parameters
    ----------
    G1, G2 : graph or path
        Anything that :func:`embed` takes, or files. The options hold for both. To give each its own, such as its own
        table of features, pass two results of :func:`to_csr`.
    known : list of pairs, dict, DataFrame, path or True, optional
        Pairs of a node of `G1` and its partner in `G2`. True says that nodes with equal ids are partners.
    {options}

    Returns
    -------
    pandas.DataFrame
        With the columns ``first``, ``second`` and ``probability``, the surest first. No node stands twice, and one
        without any candidate is left out. The known pairs have the probability 1.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.les_miserables_graph()
    >>> disguised = nx.relabel_nodes(G, str.upper)
    >>> nx_rnce.match_nodes(G, disguised, seed=0).set_index("first").second["Javert"]
    'JAVERT'
    """
    refuse_unknown(match_nodes, table)
    roles = {"edge_type": edge_type, "time": time, "rating": rating}
    reading = GraphOptions.checked(weight=weight, features=features, node_type=node_type, **roles, **table)
    reading = reading.with_defaults(GraphOptions(time=False))
    options = Options.checked(seed=seed, workers=workers, progress=progress)
    graphs = read_later(G1, None, reading, False), read_later(G2, None, reading, False)
    pairs, probabilities = _matched_rows(graphs, known_rows(known, graphs), options)
    order = np.lexsort((pairs[:, 0], -probabilities))
    first, second = (pandas_index(graph.nodes)[rows[order]] for graph, rows in zip(graphs, pairs.T, strict=True))
    return pd.DataFrame({"first": first, "second": second, "probability": probabilities[order]})


def _matched_rows(
    graphs: tuple[CSRGraph, CSRGraph], known: np.ndarray, options: Options
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows, and their probabilities."""
    first, second = graphs
    # The nodes of the smaller graph choose among those of the larger.
    if (len(first), len(first.indices)) > (len(second), len(second.indices)):
        pairs, probabilities = _matched_rows((second, first), known[:, ::-1], options)
        return pairs[:, ::-1], probabilities
    nodes = len(first) + len(second)
    require_memory(_BYTES_PER_NODE * nodes, f"Matching {nodes:,} nodes", "Match subgraphs.")
    stream = Stream.from_seed(options.seed)
    pool = ThreadPool(options.workers or usable_cores())
    with Progress("match_nodes", options.progress) as progress, pool, one_blas_thread():
        sides = sides_of(graphs, pool, stream.child("features").generator())
        if len(known) >= _ENOUGH_KNOWN:
            matching, trials = spread(sides, known, stream, pool, progress.advance)
            matching = calibrated(sides, matching, known, trials)
        else:
            matching = match_blindly(sides, known, stream, pool, progress)
        partners, probabilities = shared_among_equals(sides, matching, known)
        progress.advance(1.0)
    probabilities[known[:, 0]] = 1
    rows = np.flatnonzero(partners != NONE)
    return np.column_stack([rows, partners[rows]]), probabilities[rows]
