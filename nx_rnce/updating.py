"""`update`: yesterday's vectors for today's graph."""

import dataclasses
import inspect
from collections.abc import Hashable
from typing import Any, TypeVar, Unpack, cast

import numpy as np

from _nx_rnce import METHODS
from nx_rnce._core.options.checks import flag
from nx_rnce._core.options.declarations import GraphOptions, Options, TableOptions
from nx_rnce._core.options.signatures import Seed, documented, refuse_unknown
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.messages import some, warn, warn_of_untrained
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph import build, typed
from nx_rnce.graph.components import minor_components
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.io.matching import (
    AS_EMBEDDED,
    as_embedded,
    matching_rows,
    refuse_changed_sides,
    remembered_attributes,
    remembered_weight,
)
from nx_rnce.methods.catalogue import embed, method_named
from nx_rnce.methods.new_nodes.placing import placed
from nx_rnce.vectors.align import align
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, types_of

# What belonged to the earlier run or to the size of its graph, and is not carried over.
_NOT_CARRIED = {"init", "workers", "seed", "schedule", "parts", "checkpoint", "client", "samples", "decay"}
_NOT_CARRIED |= {"table", *GraphOptions.declarations()}
_OF_THE_INPUT = "table", "columns", "features", "node_type", "edge_type", "neutral_rating"
_FEWEST_KEPT = 0.75

Updated = TypeVar("Updated", bound=Any)


@documented
def update(
    kv: Updated,
    G: Any,
    *,
    freeze: bool = True,
    keep: bool = False,
    weight: str | None = AS_EMBEDDED,
    features: Any = None,
    node_type: Any = None,
    seed: Seed | None = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> Updated:
    """Take in a changed graph with no new fit: into vectors, in their earlier coordinates, or into a link predictor.

    A node that `G` no longer has is dropped unless you `keep` it, and one that was untrained counts as new.
    A table is read with the options that `kv` was made with, unless you give others. Features and types
    that came from attributes are looked up again; others you pass again, features for old and new nodes alike.

    Parameters
    ----------
    kv : NodeVectors or LinkPredictor
        From any method, or from a file. It is not changed.
    {options}
    freeze : bool
        Keep the old vectors bit for bit, and place each new node by its neighbours and its features.
        If False, run the method again with its earlier settings, from the earlier vectors
        where it is trained, and :func:`align` the result.
    keep : bool
        Keep the vectors of the nodes that `G` lacks, and a predictor's old edges, so that `G` may hold only the new.
    weight : str or None
        The edge attribute that holds weights. By default, the one that `kv` was made with.

    Returns
    -------
    NodeVectors or LinkPredictor
        Vectors are in the node order of `G`. With `keep`, the old nodes keep their rows and the new ones follow.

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
    freeze, keep = flag("freeze", freeze), flag("keep", keep)
    refuse_unknown(update, table)
    options = Options.checked(
        features=features, node_type=node_type, seed=seed, edge_type=edge_type, time=time, rating=rating, **table
    )
    if is_instance(kv, "nx_rnce.links.predictor", "LinkPredictor"):
        if not freeze:
            raise ValueError("freeze=False is for vectors. To train a LinkPredictor again, fit a new one.")
        return kv._updated(G, keep, dataclasses.replace(options, weight=weight))  # type: ignore[union-attr]
    return cast(Updated, _updated_vectors(as_node_vectors(kv), G, options, freeze, keep, weight))


def _updated_vectors(
    kv: NodeVectors, G: Any, options: Options, freeze: bool, keep: bool, weight: Hashable
) -> NodeVectors:
    features, seed = options.features, options.seed
    if keep and not freeze:
        raise ValueError("freeze=False trains again, which needs the whole graph. Pass that, and leave out keep=True.")
    options = dataclasses.replace(options.with_defaults(remembered_attributes(kv, G)), weight=weight)
    graph = as_embedded(kv, G, options)
    earlier = matching_rows(kv, graph.nodes)
    refuse_changed_sides(kv, graph, earlier)
    if keep:
        graph, earlier = _with_all_nodes_of(kv, graph, earlier)
    _warn_if_much_is_dropped(kv, graph, earlier)
    had_features = kv.info.get("trust", {}).get("feature_share", 0) > 0
    if had_features and not graph.features and features is None and not (freeze and (earlier >= 0).all()):
        warn(
            "The vectors were made with features, and this graph has none. Pass features, or features=False to say so."
        )
    unknown = [own for own in graph.relations or () if kv.relation_vectors and own not in kv.relation_vectors.names]
    if unknown and freeze:
        warn(f"The new relations {some(unknown)} have no vectors. freeze=False trains them.")
    folded, adrift = placed(kv, graph, earlier, Stream.from_seed(seed))
    if not keep:  # the new edges alone do not say what is connected
        folded.minor_components = minor_components(graph)
    if not freeze:
        adapted = _train_again(folded, graph, seed)
        # A turn would part the entities from their relations.
        adapted = adapted if adapted.relation_vectors else align(adapted, folded)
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
    table, places = graph.edge_table(), rows.astype(np.int32)
    whole = build.from_table(
        nodes, table.replace(sources=places[table.sources], targets=places[table.targets]), graph.directed
    )
    features = graph.features and tuple(block._replace(rows=rows[block.rows]) for block in graph.features)
    if types := graph.node_types:
        types = types._replace(codes=np.full(len(nodes), -1, np.int32))
        types.codes[rows] = typed.type_codes(graph)
    whole = dataclasses.replace(whole, features=features, node_types=types)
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
    if "small_steps" in folded.info:  # these follow the size of the graph
        options |= dict.fromkeys(options.keys() & {"learning_rate", "num_walks"})
    if options.get("task") == "triples":  # it goes on more gently than it began
        del options["learning_rate"]
    if options.get("task") == "recommend":  # these follow the number of items
        del options["negatives"], options["group_size"]
    if (types := types_of(folded)) and types.codes.min() >= 0:
        graph = dataclasses.replace(graph, node_types=types)
    elif types:
        warn("Some new nodes have no type, so this training ignores types. Pass node_type.")
    start = {"init": folded} if "init" in takes else {}
    return embed(graph, method, **options | start | {"dim": folded.vector_size, "seed": seed})
