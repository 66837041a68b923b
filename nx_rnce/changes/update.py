"""`update`: yesterday's vectors for today's graph."""

import copy
import inspect
from typing import Any, Unpack

import numpy as np

from _nx_rnce import METHODS
from nx_rnce.changes.align import align
from nx_rnce.changes.fold_in import fold_in
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.catalogue import embed, method_named
from nx_rnce.options.checks import flag
from nx_rnce.options.declarations import GraphOptions, Options, TableOptions
from nx_rnce.options.signatures import Seed, documented
from nx_rnce.pipeline.job import fill_blanks
from nx_rnce.runtime.blas import one_blas_thread
from nx_rnce.runtime.messages import some, warn, warn_of_untrained
from nx_rnce.sampling.streams import Stream
from nx_rnce.vectors.matching import as_embedded, matching_rows
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, node_vectors, rows_of

# What belonged to the earlier run or to the size of its graph, and is not carried over.
_NOT_CARRIED = {"init", "workers", "seed", "schedule", "parts", "checkpoint", "client", "samples", "decay"}
_NOT_CARRIED |= GraphOptions.declarations().keys()
_FEWEST_KEPT = 0.75


@documented
def update(
    kv: NodeVectors,
    G: Any,
    *,
    freeze: bool = True,
    weight: str | None = "weight",
    seed: Seed | None = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed a changed graph incrementally, in the coordinates of earlier vectors.

    A node that `G` no longer has is dropped, and one that was untrained counts as new. A table is read with
    the options that `kv` was made with, unless you give others.

    Parameters
    ----------
    kv : NodeVectors
        From any method, or from a file. It is not changed.
    {options}
    freeze : bool
        Keep the old vectors bit for bit, and place each new node by its neighbours, at a cost that follows
        the new edges. If False, run the method again with its earlier settings, from the earlier vectors
        where it is trained, and :func:`align` the result.
    weight : str or None
        The edge attribute that holds weights. By default, the one that `kv` was made with.

    Returns
    -------
    NodeVectors
        In the node order of `G`.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.barbell_graph(6, 0)
    >>> kv = nx_rnce.embed(G, seed=0)
    >>> G.add_edges_from([("new", 0), ("new", 1)])
    >>> grown = nx_rnce.update(kv, G)
    >>> bool((grown[3] == kv[3]).all()), grown.most_similar("new")[0][0] < 6
    (True, True)
    """
    kv, freeze = as_node_vectors(kv), flag("freeze", freeze)
    if weight == "weight" and not isinstance(G, CSRGraph) and not str(kv.info.get("weight")).startswith("<"):
        weight = kv.info.get("weight", weight)
    for name in table.keys() - TableOptions.__annotations__:
        raise TypeError(f"update has no option {name!r}.")
    graph = as_embedded(kv, G, Options.checked(weight=weight, seed=seed, **table))
    stream = Stream.from_seed(seed)
    earlier = matching_rows(kv, graph.nodes)
    _warn_if_much_is_dropped(kv, graph, earlier)
    earlier[np.isin(earlier, rows_of(kv, kv.untrained))] = -1
    old, isolated = np.flatnonzero(earlier >= 0), measures.isolated(graph)
    if len(old) == 0:
        raise ValueError("None of the graph's nodes has a trained vector. Call embed.")
    tables = [np.zeros((len(graph), kv.vector_size), np.float32) for _ in range(1 if kv.context is None else 2)]
    for rows, before in zip(tables, (kv.vectors, kv.context), strict=False):
        rows[old] = before[earlier[old]]  # type: ignore[index]
    new, blank = np.flatnonzero((earlier < 0) & ~isolated), (earlier < 0) & isolated
    cut_off = new  # empty, unless the next step has work
    if len(new):
        with one_blas_thread():
            cut_off = fold_in(measures.symmetric_matrix(graph), tables, old, new, stream.generator())
    fill_blanks(tables[0], blank, stream, spare=earlier >= 0)
    untrained = [graph.nodes[row] for row in np.flatnonzero(blank).tolist()]
    folded = node_vectors(graph.nodes, tables[0], tables[1] if tables[1:] else None, copy.deepcopy(kv.info), untrained)
    if not freeze:
        adapted = align(_train_again(folded, graph, seed), folded)
        adapted.info["weight"] = kv.info.get("weight", weight) if isinstance(G, CSRGraph) else weight
        if "table" in folded.info:
            adapted.info["table"] = folded.info["table"]
        return adapted
    warn_of_untrained(untrained, len(graph))
    if len(cut_off):
        adrift = [graph.nodes[row] for row in cut_off.tolist()]
        warn(
            f"{len(adrift):,} new nodes have no path to an old one ({some(adrift)}). "
            "Their vectors say only which of them are joined. freeze=False trains them."
        )
    return folded


def _warn_if_much_is_dropped(kv: NodeVectors, graph: CSRGraph, rows: np.ndarray) -> None:
    """Warn if so much is gone that `graph` is likely to be only the news, or to name its nodes differently."""
    kept = np.flatnonzero(rows >= 0)
    if len(kept) < len(kv) and (len(kept) < _FEWEST_KEPT * len(kv) or graph.to_scipy()[kept][:, kept].nnz == 0):
        dropped = [kv.index_to_key[row] for row in np.setdiff1d(np.arange(len(kv)), rows).tolist()]
        warn(
            f"{len(dropped):,} of {len(kv):,} vectors are dropped, as the graph lacks their nodes ({some(dropped)}). "
            "To keep them, pass the whole graph, old edges too, with its nodes named as before."
        )


def _train_again(folded: NodeVectors, graph: CSRGraph, seed: Seed | None) -> NodeVectors:
    method = folded.info.get("method", "auto")
    if method not in METHODS:
        raise ValueError("These vectors were made from sequences. Call embed_sequences with init=kv to go on training.")
    if folded.info.get("directed") and not graph.directed:
        warn("The vectors were made from a directed graph, and this one is undirected. A table needs directed=True.")
    takes = inspect.signature(method_named(method)).parameters
    options = {name: value for name, value in folded.info.items() if name in takes and name not in _NOT_CARRIED}
    start = {"init": folded} if "init" in takes else {}
    return embed(graph, method, **options | start | {"dim": folded.vector_size, "seed": seed})
