"""The public function, and the update of its result."""

import dataclasses
from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np

from _nx_rnce import __version__
from nx_rnce._core.options.checks import whole
from nx_rnce._core.options.declarations import GraphOptions, Options, TableOptions
from nx_rnce._core.options.signatures import Seed, documented, refuse_unknown
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.progress import Progress
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.io.later_rows import AS_BEFORE
from nx_rnce.matching.graphs.collection import keyed_graphs, read_collection
from nx_rnce.matching.graphs.space import MIN_DIM, GraphSpace, fit_space, place
from nx_rnce.vectors.node_vectors import NodeVectors, node_vectors

METHOD = "embed_graphs"
_READING_SHARE = 0.7


@documented
def embed_graphs(
    graphs: Any,
    *,
    dim: int = 128,
    node_type: str | None = None,
    edge_type: Hashable = None,
    features: Any = None,
    weight: str | None = "weight",
    time: Hashable = None,
    rating: Hashable = None,
    seed: Seed | None = None,
    workers: int | None = None,
    progress: bool | None = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Give each graph of a collection a vector, so that similar graphs get similar vectors.

    Graphs are compared by their Weisfeiler-Lehman subtrees: how often each pattern of types and edges occurs within
    four steps of a node. The names of the nodes do not count. :func:`update` puts further graphs into the same space.

    Parameters
    ----------
    graphs : list or dict
        Of anything that :func:`embed` takes, or of files. They may be directed, disconnected or empty.
    node_type : str, optional
        The node attribute that holds each node's kind, such as an atom's element.
    features : str or list of str, optional
        Node attributes that hold a number, a list of numbers or a text.
    {options}

    Returns
    -------
    NodeVectors
        Keyed by the dict's keys, or by position in the list.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> graphs = {"ring": nx.cycle_graph(20), "longer ring": nx.cycle_graph(30), "star": nx.star_graph(20)}
    >>> nx_rnce.embed_graphs(graphs).most_similar("ring")[0][0]
    'longer ring'
    """
    refuse_unknown(embed_graphs, table)
    roles = {"edge_type": edge_type, "time": time, "rating": rating}
    reading = GraphOptions.checked(weight=weight, features=features, node_type=node_type, **roles, **table)
    reading = reading.with_defaults(GraphOptions(time=False))
    options, dim = Options.checked(seed=seed, workers=workers, progress=progress), whole(MIN_DIM, 4096)("dim", dim)
    keyed = keyed_graphs(graphs)
    # Nothing is gained by another start, so runs without a seed agree too.
    generator = np.random.default_rng(options.seed or 0)
    pool = ThreadPool(options.workers or usable_cores())
    with Progress(METHOD, options.progress) as bar, pool, one_blas_thread():
        collection = read_collection(keyed, reading, lambda share: bar.advance(_READING_SHARE * share))
        space, vectors = fit_space(collection, dim, pool, generator)
        bar.advance(1.0)
    info = {"method": METHOD, "dim": dim, "reading": vars(reading), "score": "cosine", "version": __version__}
    kv = node_vectors(list(keyed), vectors, info=info)
    kv.graph_space = space.to_arrays()
    return kv


def with_more_graphs(kv: NodeVectors, graphs: Any, given: Options, freeze: bool, keep: bool) -> NodeVectors:
    """`update` for the vectors of graphs. With `keep`, a list's positions count on from the last."""
    if not freeze or kv.graph_space is None:
        raise ValueError(
            "The space of these graphs cannot be trained further, and is lost when the vectors are aligned. "
            "Call embed_graphs with all the graphs."
        )
    options = GraphOptions.of(given).with_defaults(GraphOptions(**kv.info["reading"]))
    options = dataclasses.replace(
        options, weight=kv.info["reading"]["weight"] if given.weight is AS_BEFORE else given.weight
    )
    positions = [key for key in kv if isinstance(key, int)] if keep else []
    keyed = keyed_graphs(graphs, max(positions, default=-1) + 1)
    with Progress(METHOD, None) as bar, ThreadPool(usable_cores()) as pool, one_blas_thread():
        collection = read_collection(keyed, options, bar.advance)
        vectors = place(GraphSpace.from_arrays(kv.graph_space), collection, kv.vector_size, pool)
    by_key = dict(zip(kv, kv.vectors, strict=True)) if keep else {}
    by_key |= zip(keyed, vectors, strict=True)
    updated = node_vectors(list(by_key), np.array(list(by_key.values())), info=dict(kv.info))
    updated.graph_space = kv.graph_space
    return updated
