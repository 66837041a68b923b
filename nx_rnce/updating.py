"""`update`: take new rows and nodes into vectors or a predictor, with no new fit."""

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
from nx_rnce.graph.components import minor_components
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.growth import warn_of_dropped_nodes
from nx_rnce.graph.index import UNKNOWN
from nx_rnce.io.embedded_graph import index_as_spelt_in, rows_in_vectors
from nx_rnce.io.later_rows import AS_BEFORE, grown_graph
from nx_rnce.methods.catalogue import embed, method_named
from nx_rnce.methods.new_nodes.placing import add_uncertainty, placed
from nx_rnce.vectors.align import align
from nx_rnce.vectors.node_vectors import (
    NodeVectors,
    as_node_vectors,
    schema_of_vectors,
    types_of,
)

# What belonged to the earlier run or to the size of its graph, and is not carried over.
_NOT_CARRIED = {"init", "workers", "seed", "schedule", "parts", "checkpoint", "client", "samples", "decay"}
_NOT_CARRIED |= {"table", *GraphOptions.declarations()}
# The entries of `info` that describe how the first graph was read.
_OF_THE_INPUT = "weight", "features", "node_type", "edge_type"

Updated = TypeVar("Updated", bound=Any)


@documented
def update(
    kv: Updated,
    G: Any,
    *,
    freeze: bool = True,
    keep: bool = False,
    weight: str | None = AS_BEFORE,
    features: Any = None,
    node_type: Any = None,
    seed: Seed | None = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> Updated:
    """Take in a changed graph with no new fit: into vectors, in their earlier coordinates, or into a predictor.

    A node that `G` no longer has is dropped unless you `keep` it, and one that was untrained counts as new.
    A table, a file or a graph is read as the first one was, unless you give other options. Features and types
    that came from attributes are looked up again; others you pass again, features for old and new nodes alike.

    Parameters
    ----------
    kv : NodeVectors, LinkPredictor, NodeClassifier or NodeRegressor
        From any method, or from a file. It is not changed.
    G : graph or path
        Anything that :func:`embed` takes, or the path of a file. For the vectors of :func:`embed_graphs`, a list or
        dict of further graphs.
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
    NodeVectors, LinkPredictor, NodeClassifier or NodeRegressor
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
        weight=weight,
        features=features,
        node_type=node_type,
        seed=seed,
        edge_type=edge_type,
        time=time,
        rating=rating,
        **table,
    )
    is_link_predictor = is_instance(kv, "nx_rnce.links.predictor", "LinkPredictor")
    if is_link_predictor or is_instance(kv, "nx_rnce.labels.predictor", "NodePredictor"):
        if not freeze:
            raise ValueError(f"freeze=False is for vectors. To train a {type(kv).__name__} again, fit a new one.")
        return kv._updated(G, keep, options)  # type: ignore[union-attr]
    vectors = as_node_vectors(kv)
    if vectors.info.get("method") == "embed_graphs":
        from nx_rnce.matching.graphs.embedding import with_more_graphs  # it imports pandas, which others may not need

        return cast(Updated, with_more_graphs(vectors, G, options, freeze, keep))
    return cast(Updated, _updated_vectors(vectors, G, options, freeze, keep))


def _updated_vectors(kv: NodeVectors, G: Any, options: Options, freeze: bool, keep: bool) -> NodeVectors:
    if keep and not freeze:
        raise ValueError("freeze=False trains again, which needs the whole graph. Pass that, and leave out keep=True.")
    known, schema = index_as_spelt_in(kv, G, options), schema_of_vectors(kv)
    graph = grown_graph(G, known, schema, options, keep)
    earlier = rows_in_vectors(graph, known)
    is_new = earlier == UNKNOWN
    warn_of_dropped_nodes(known, graph, earlier, "vectors")
    had_features = kv.info.get("trust", {}).get("feature_share", 0) > 0
    if had_features and not graph.features and options.features is None and (is_new.any() or not freeze):
        warn(
            "The vectors were made with features, and this graph has none. Pass features, or features=False to say so."
        )
    updated, disconnected = placed(kv, graph, earlier, Stream.from_seed(options.seed), hold_features=had_features)
    if not keep:  # the new edges alone do not say what is connected
        updated.minor_components = minor_components(graph)
    elif not is_new.any():
        updated.minor_components = dict(kv.minor_components)
    if freeze:
        add_uncertainty(updated, graph, kv, earlier)
        _warn_of_weak_vectors(updated, graph, is_new, disconnected)
        return updated
    retrained = _train_again(updated, graph, options.seed)
    # A rotation would part the entities from their relations.
    retrained = retrained if retrained.relation_vectors else align(retrained, updated)
    retrained.info |= {name: kv.info[name] for name in _OF_THE_INPUT if name in kv.info}
    if options.weight is not AS_BEFORE:  # these vectors were trained with other weights
        retrained.info["weight"] = options.weight
    elif schema:
        retrained.info["schema"] = schema.to_plain()
    return retrained


def _warn_of_weak_vectors(kv: NodeVectors, graph: CSRGraph, is_new: np.ndarray, disconnected: list[Hashable]) -> None:
    """Warn of all that a frozen update could not place well."""
    if kv.relation_vectors and (
        unknown := [name for name in graph.relations or () if name not in kv.relation_vectors.names]
    ):
        warn(f"The new relations {some(unknown)} have no vectors. freeze=False trains them.")
    warn_of_untrained(kv.untrained, len(graph))
    if (types := types_of(kv)) and len(rows := np.flatnonzero((types.codes == UNKNOWN) & is_new)):
        untyped = [graph.nodes[row] for row in rows.tolist()]
        warn(
            f"{len(rows):,} new nodes have no type ({some(untyped)}), so no search by type finds them. Pass node_type."
        )
    if disconnected:
        warn(
            f"{len(disconnected):,} new nodes have no path to an old one ({some(disconnected)}). "
            "Their vectors say only which of them are joined. freeze=False trains them."
        )


def _train_again(kv: NodeVectors, graph: CSRGraph, seed: Seed | None) -> NodeVectors:
    method = kv.info.get("method", "auto")
    if method not in METHODS:
        raise ValueError("These vectors were made from sequences. Call embed_sequences with init=kv to go on training.")
    if kv.info.get("directed") and not graph.directed:
        warn("The vectors were made from a directed graph, and this one is undirected. A table needs directed=True.")
    takes = inspect.signature(method_named(method)).parameters
    options = {name: value for name, value in kv.info.items() if name in takes and name not in _NOT_CARRIED}
    if "small_steps" in kv.info:  # these follow the size of the graph
        options |= dict.fromkeys(options.keys() & {"learning_rate", "num_walks"})
    if options.get("task") == "triples":  # it goes on more gently than it began
        del options["learning_rate"]
    if options.get("task") == "recommend":  # these follow the number of items
        del options["negatives"], options["group_size"]
    if graph.node_types and graph.node_types.codes.min() == UNKNOWN:
        graph = dataclasses.replace(graph, node_types=None)
        warn("Some new nodes have no type, so this training ignores types. Pass node_type.")
    start = {"init": kv} if "init" in takes else {}
    return embed(graph, method, **options | start | {"dim": kv.vector_size, "seed": seed})
