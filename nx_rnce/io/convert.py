"""Any supported graph to CSR."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, FILE_SETTINGS, OPTIONAL_ROLES, GraphOptions
from nx_rnce._core.options.signatures import documented
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.tensors import as_array, as_plain, is_tensor
from nx_rnce.graph import build, typed
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import unit_weights
from nx_rnce.graph.schema import Schema
from nx_rnce.graph.validation import validated
from nx_rnce.io.from_graphs import from_igraph, from_networkx
from nx_rnce.io.from_matrix import from_labelled, from_matrix
from nx_rnce.io.from_pyg import from_pyg, is_pyg
from nx_rnce.io.from_table import frame_rows, table_edges
from nx_rnce.io.node_data.attributes import are_names
from nx_rnce.io.node_data.joining import names_feature_column, with_node_data


@documented
def to_csr(
    G: Any,
    *,
    weight: Hashable = "weight",
    features: Any = None,
    node_type: Any = None,
    edge_type: Hashable = None,
    source: Hashable = None,
    target: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
    dropna: bool | None = None,
) -> CSRGraph:
    """Convert and check a graph once, to use it many times. Print the result to see how it was understood.

    Parameters
    ----------
    G : graph
        A NetworkX or igraph graph, a square SciPy sparse or NumPy matrix, an edge table of pandas, polars, Arrow
        or Dask, a list or array of pairs, or PyTorch Geometric's data.
        A rectangular sparse matrix is a bipartite graph of its rows and columns. `G` is not changed.
    {options}
    directed : bool, optional
        Whether a table's edges lead one way. By default they do in triples, and where the table says so.
    bipartite : bool, optional
        A table's two columns are separate sets of nodes, keyed like ``("user", 5)`` by the columns' names. By default
        they are if they have names of two kinds, such as user and item, and an id occurs under both.
        A matrix's rows and columns are keyed ``("source", 3)`` and ``("target", 8)``.

    Returns
    -------
    CSRGraph
        A copy, which does not follow later changes to `G`. It keeps times and ratings.

    Examples
    --------
    >>> import pandas, nx_rnce
    >>> log = pandas.DataFrame({"movie": [1, 2, 2], "user": [1, 1, 2], "stars": [5, 4, 1]})
    >>> print(nx_rnce.to_csr(log))
    <CSRGraph: 4 nodes, 2 edges, undirected, unweighted>
    Columns: source='user', target='movie', rating='stars'
    Node types: 'user', 'movie'
    Rows left out: 1 dislikes (a rating under 3)
    """
    options = dict(locals())
    return convert(options.pop("G"), GraphOptions.checked(**options))


def convert(G: Any, options: GraphOptions) -> CSRGraph:
    """`to_csr`, for options that are already checked."""
    if options.weight is False:
        options = dataclasses.replace(options, weight=None)
    return with_options_recorded(_read(G, options), options)


def _read(G: Any, options: GraphOptions) -> CSRGraph:
    if is_pyg(G):
        return from_pyg(G, options)
    G = as_array(G) if is_tensor(G) else as_pandas(G)
    if are_pairs(G):
        graph = _in_rising_order(table_edges(frame_rows(pairs_table(G), options), options).graph())
        return with_node_data(graph, None, options, is_table=True)
    if is_instance(G, "pandas", "DataFrame"):
        return with_node_data(from_frame(G, options), None, options, is_table=True)
    return with_node_data(_from_object(G, options), G, options, is_table=False)


def with_options_recorded(graph: CSRGraph, options: GraphOptions, extension: str | None = None) -> CSRGraph:
    """Add to the graph's schema what the options said, beside what its columns showed."""
    schema = graph.reading or Schema.empty()
    turned_off = [role for role in OPTIONAL_ROLES if vars(options)[role] is False]
    if options.weight is None:
        turned_off.append("weight")
    given = {name: vars(options).get(name) for name in ("dropna", *FILE_SETTINGS)}
    given |= {name: vars(options)[name] for name in ("features", "node_type") if are_names(vars(options)[name])}
    if options.features is False:
        given["features"] = False
    if names_feature_column(options):
        given["type_column"] = given.pop("node_type")
    schema = schema._replace(
        roles={role: name for role, name in schema.roles.items() if role not in turned_off},
        turned_off=tuple(sorted({*schema.turned_off, *turned_off})),
        directed=graph.directed,
        options=(schema.options or {}) | {name: value for name, value in given.items() if value is not None},
        extension=schema.extension if extension is None else extension,
    )
    return dataclasses.replace(graph, reading=schema)


def from_frame(frame: "pd.DataFrame", options: GraphOptions, path: str | None = None) -> CSRGraph:
    if (graph := from_labelled(frame, options)) is not None:
        return graph
    rows = dataclasses.replace(frame_rows(frame, options), path=path)
    if not path and options.source is None and len(frame) and all(kind.kind in "biuf" for kind in frame.dtypes):
        rows.other_readings = rows.as_matrix()
    return table_edges(rows, options).graph()


def _from_object(G: Any, options: GraphOptions) -> CSRGraph:
    if sp.issparse(G) or isinstance(G, np.ndarray):
        # A dense rectangle could as well list edges or features, so it needs bipartite=True.
        is_rectangle = sp.issparse(G) and G.ndim == 2 and G.shape[0] != G.shape[1]
        return from_matrix(G, options.with_defaults(GraphOptions(bipartite=is_rectangle)))
    if not (isinstance(G, CSRGraph | nx.Graph) or is_instance(G, "igraph", "Graph")):
        raise TypeError(
            f"Cannot read a graph from a {type(G).__name__}. Pass a NetworkX or igraph graph, "
            "a SciPy sparse or NumPy matrix, an edge table, a list of pairs, or what read_graph(path) returns."
        )
    for name in options.only_for_tables():
        raise ValueError(f"{name} is an option for edge tables, and has no effect on a {type(G).__name__}.")
    if isinstance(G, CSRGraph):
        if options.weight is None and G.reading and "weight" in G.reading.turned_off:
            options = dataclasses.replace(options, weight=DEFAULT_WEIGHT)  # its weights only count repeated rows
        return _with_roles_turned_off(validated(G, options.weight), options)
    return from_networkx(G, options) if isinstance(G, nx.Graph) else from_igraph(G, options)


def _with_roles_turned_off(graph: CSRGraph, options: GraphOptions) -> CSRGraph:
    """A converted graph cannot give a role to another column."""
    given, roles = vars(options), (graph.reading or Schema.empty()).roles
    for role in "weight", *OPTIONAL_ROLES:
        if given[role] not in (None, DEFAULT_WEIGHT, roles.get(role)) and given[role] is not False:
            raise ValueError(
                f"A CSRGraph has its columns' roles already. Pass {role}={given[role]!r} to to_csr instead."
            )
    if graph.log is not None and options.time is False:
        log = graph.log.replace(times=None, time_error=None)
        graph = dataclasses.replace(graph, log=None if log.ratings is None else log)
    changes: dict[str, Any] = {}
    if options.edge_type is False and graph.relations:
        changes |= {"relations": None, "relation_names": ()}
    if options.rating is False and graph.log is not None:
        changes |= {"ratings": None}
    if not changes and (options.weight is not None or not (graph.relations or graph.log)):
        return graph
    table = graph.edge_table().replace(**changes)
    return build.with_edges(graph, table if options.weight else table.replace(weights=unit_weights(len(table))))


def are_pairs(G: Any) -> bool:
    """A square array is an adjacency matrix."""
    if isinstance(G, np.ndarray):
        return G.ndim == 2 and G.shape[1] == 2 != G.shape[0]
    if not (isinstance(G, list | tuple) and G):
        return False
    return all(isinstance(edge, Sequence | np.ndarray) or is_tensor(edge) for edge in G)


def pairs_table(pairs: Any) -> "pd.DataFrame":
    """Each pair may have a weight after it."""
    if isinstance(pairs, np.ndarray):
        if pairs.dtype.kind == "f" and (pairs % 1 != 0).any():
            raise ValueError("An array of pairs must hold ids, and this has fractions. A matrix must be square.")
        return pd.DataFrame(pairs, columns=["source", "target"])
    width = len(pairs[0])
    for edge in pairs:
        if isinstance(edge, str | bytes) or len(edge) != width or width not in (2, 3):
            raise ValueError(f"{edge!r:.60} is no edge. Pass a list of (u, v), or a list of (u, v, weight).")
    if width == len(pairs) and not isinstance(pairs[0], tuple):
        raise ValueError("This square list of lists could hold edges or a matrix. Pass tuples, or a NumPy array.")
    columns = []
    for cells in zip(*pairs, strict=True):
        column = pd.Series(list(map(as_plain, cells)) if is_tensor(cells[0]) else cells, dtype=object)
        columns.append(column.infer_objects() if len(set(map(type, column))) == 1 else column)
    table = pd.DataFrame(dict(zip(("source", "target", "weight"), columns, strict=False)))
    if (
        width == 3
        and table.weight.dtype.kind in "iuf"
        and table.weight.between(1e9, 2e9).all()
        and table.weight.nunique() > 1
    ):
        raise ValueError(
            "The third value of each edge could be a weight or a Unix time. Pass a DataFrame whose columns say which."
        )
    return table


def _in_rising_order(graph: CSRGraph) -> CSRGraph:
    if set(map(type, graph.nodes)) != {int} or graph.node_types or len(graph.indices) == 0:
        return graph
    return typed.with_rows(graph, np.argsort(np.array(graph.nodes), kind="stable"))


def pop_graph_options(options: dict[str, Any], **roles: Hashable) -> GraphOptions:
    """The `roles`, with the options that describe the graph. Those are taken out of a function's `**options`."""
    popped = {name: options.pop(name) for name in GraphOptions.declarations() if name in options}
    return GraphOptions.checked(**roles, **popped)
