"""`update`: yesterday's vectors for today's graph."""

import dataclasses
import inspect
from typing import Any, Unpack

import numpy as np

from _nx_rnce import METHODS
from nx_rnce.changes.align import align
from nx_rnce.changes.placing import placed
from nx_rnce.graph import build, measures, typed
from nx_rnce.graph.components import minor_components
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.methods.catalogue import embed, method_named
from nx_rnce.options.checks import flag
from nx_rnce.options.declarations import GraphOptions, Options, TableOptions
from nx_rnce.options.signatures import Seed, documented, refuse_unknown
from nx_rnce.runtime.messages import some, warn, warn_of_untrained
from nx_rnce.sampling.streams import Stream
from nx_rnce.vectors.matching import (
    AS_EMBEDDED,
    as_embedded,
    matching_rows,
    refuse_changed_sides,
    remembered_attributes,
    remembered_weight,
)
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, types_of

# What belonged to the earlier run or to the size of its graph, and is not carried over.
_NOT_CARRIED = {"init", "workers", "seed", "schedule", "parts", "checkpoint", "client", "samples", "decay"}
_NOT_CARRIED |= {"table", *GraphOptions.declarations()}
_OF_THE_INPUT = "table", "features", "node_type", "edge_type", "neutral_rating"
_FEWEST_KEPT = 0.75


@documented
def update(
    kv: NodeVectors,
    G: Any,
    *,
    freeze: bool = True,
    keep: bool = False,
    weight: str | None = AS_EMBEDDED,
    features: Any = None,
    node_type: Any = None,
    seed: Seed | None = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed a changed graph incrementally, in the coordinates of earlier vectors.

    A node that `G` no longer has is dropped unless you `keep` it, and one that was untrained counts as new.
    A table is read with the options that `kv` was made with, unless you give others. Features and types
    that came from attributes are looked up again; others you pass again, features for old and new nodes alike.

    Parameters
    ----------
    kv : NodeVectors
        From any method, or from a file. It is not changed.
    {options}
    freeze : bool
        Keep the old vectors bit for bit, and place each new node by its neighbours and its features.
        If False, run the method again with its earlier settings, from the earlier vectors
        where it is trained, and :func:`align` the result.
    keep : bool
        Keep the vectors of the nodes that `G` lacks, so that `G` may hold only the new edges.
    weight : str or None
        The edge attribute that holds weights. By default, the one that `kv` was made with.

    Returns
    -------
    NodeVectors
        In the node order of `G`. With `keep`, the old nodes keep their rows and the new ones follow.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.barbell_graph(6, 0)
    >>> kv = nx_rnce.embed(G, seed=0)
    >>> G.add_edges_from([("new", 0), ("new", 1)])
    >>> grown = nx_rnce.update(kv, G)
    >>> bool((grown[3] == kv[3]).all()), grown.most_similar("new")[0][0] < 6
    (True, True)
    >>> len(nx_rnce.update(grown, nx.Graph([("newer", 7), ("newer", 8)]), keep=True))
    14
    """
    kv, freeze, keep = as_node_vectors(kv), flag("freeze", freeze), flag("keep", keep)
    if keep and not freeze:
        raise ValueError("freeze=False trains again, which needs the whole graph. Pass that, and leave out keep=True.")
    refuse_unknown("update", table)
    options = Options.checked(features=features, node_type=node_type, seed=seed, **table)
    options = dataclasses.replace(options.with_defaults(remembered_attributes(kv, G)), weight=weight)
    graph = as_embedded(kv, G, options)
    earlier = matching_rows(kv, graph.nodes)
    refuse_changed_sides(kv, graph, earlier)
    if keep:
        graph, earlier = _with_all_nodes_of(kv, graph, earlier)
    _warn_if_much_is_dropped(kv, graph, earlier)
    if "trust" in kv.info and not graph.features and features is None and not (freeze and (earlier >= 0).all()):
        warn(
            "The vectors were made with features, and this graph has none. Pass features, or features=False to say so."
        )
    folded, adrift = placed(kv, graph, earlier, Stream.from_seed(seed))
    if not keep and "trust" not in kv.info:  # the new edges alone do not say what is connected
        folded.minor_components = minor_components(graph)
    if not freeze:
        adapted = align(_train_again(folded, graph, seed), folded)
        # A CSRGraph does not say where its weights came from.
        unnamed = isinstance(G, CSRGraph) and weight is not None
        adapted.info["weight"] = kv.info.get("weight", "weight") if unnamed else remembered_weight(kv, G, weight)
        adapted.info |= {name: kv.info[name] for name in _OF_THE_INPUT if name in kv.info}
        return adapted
    warn_of_untrained(folded.untrained, len(graph))
    if (types := types_of(folded)) and len(rows := np.flatnonzero((types.codes < 0) & (earlier < 0))):
        untyped = [graph.nodes[row] for row in rows.tolist()]
        warn(
            f"{len(rows):,} new nodes have no type ({some(untyped)}), so no search by type finds them. Pass node_type."
        )
    if adrift:
        warn(
            f"{len(adrift):,} new nodes have no path to an old one ({some(adrift)}). "
            "Their vectors say only which of them are joined. freeze=False trains them."
        )
    return folded


def _with_all_nodes_of(kv: NodeVectors, graph: CSRGraph, earlier: np.ndarray) -> tuple[CSRGraph, np.ndarray]:
    """The graph's edges on the nodes of `kv` followed by the new ones, and each of those nodes' row in `kv`, or -1."""
    rows, added = earlier.copy(), int(np.count_nonzero(earlier < 0))
    rows[earlier < 0] = len(kv) + np.arange(added)
    nodes = [*kv, *[None] * added]
    for row, node in zip(rows.tolist(), graph.nodes, strict=True):
        nodes[row] = node
    whole = build.from_edges(nodes, rows[measures.sources(graph)], rows[graph.indices], graph.weights, directed=True)
    features = graph.features and tuple(block._replace(rows=rows[block.rows]) for block in graph.features)
    if types := graph.node_types:
        types = types._replace(codes=np.full(len(nodes), -1, np.int32))
        types.codes[rows] = typed.type_codes(graph)
    whole = dataclasses.replace(whole, directed=graph.directed, features=features, node_types=types)
    return whole, np.r_[np.arange(len(kv)), np.full(added, -1)]


def _warn_if_much_is_dropped(kv: NodeVectors, graph: CSRGraph, rows: np.ndarray) -> None:
    """Warn if so much is gone that `graph` is likely to be only the news, or to name its nodes differently."""
    kept = np.flatnonzero(rows >= 0)
    if len(kept) < len(kv) and (len(kept) < _FEWEST_KEPT * len(kv) or graph.to_scipy()[kept][:, kept].nnz == 0):
        dropped = [kv.index_to_key[row] for row in np.setdiff1d(np.arange(len(kv)), rows).tolist()]
        warn(
            f"{len(dropped):,} of {len(kv):,} vectors are dropped, as the graph lacks their nodes ({some(dropped)}). "
            "To keep them, pass keep=True, or the whole graph with its nodes named as before."
        )


def _train_again(folded: NodeVectors, graph: CSRGraph, seed: Seed | None) -> NodeVectors:
    method = folded.info.get("method", "auto")
    if method not in METHODS:
        raise ValueError("These vectors were made from sequences. Call embed_sequences with init=kv to go on training.")
    if folded.info.get("directed") and not graph.directed:
        warn("The vectors were made from a directed graph, and this one is undirected. A table needs directed=True.")
    takes = inspect.signature(method_named(method)).parameters
    options = {name: value for name, value in folded.info.items() if name in takes and name not in _NOT_CARRIED}
    if options.get("task") == "recommend":  # these follow the number of items
        del options["negatives"], options["group_size"]
    if (types := types_of(folded)) and types.codes.min() >= 0:
        graph = dataclasses.replace(graph, node_types=types)
    elif types:
        warn("Some new nodes have no type, so this training ignores types. Pass node_type.")
    start = {"init": folded} if "init" in takes else {}
    return embed(graph, method, **options | start | {"dim": folded.vector_size, "seed": seed})
