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
from nx_rnce.io.cells.content import ColumnContent
from nx_rnce.io.cells.values import is_number
from nx_rnce.io.doubts import could_be_matrix
from nx_rnce.io.from_graphs import from_igraph, from_networkx, refuse_table_options
from nx_rnce.io.from_matrix import from_labelled, from_matrix
from nx_rnce.io.from_pyg import from_pyg, is_pyg
from nx_rnce.io.from_table import frame_rows, table_edges
from nx_rnce.io.node_data.attributes import are_names
from nx_rnce.io.node_data.joining import names_feature_column, with_node_data

_NAME_THE_COLUMNS = (
    "If each row is an edge, pass a DataFrame whose columns say what they hold, such as "
    "pandas.DataFrame(rows, columns=['head', 'relation', 'tail']) for triples."
)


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
        graph = table_edges(frame_rows(_table_of_pairs(G, options), options), options).graph()
        return with_node_data(_with_integers_sorted(graph), None, options, is_table=True)
    if is_instance(G, "pandas", "DataFrame"):
        return with_node_data(from_frame(G, options), None, options, is_table=True)
    return with_node_data(_from_object(G, options), G, options, is_table=False)


def with_options_recorded(graph: CSRGraph, options: GraphOptions, extension: str | None = None) -> CSRGraph:
    schema = recorded_schema(graph.reading or Schema.empty(), options, graph.directed)
    return dataclasses.replace(graph, reading=schema if extension is None else schema._replace(extension=extension))


def recorded_schema(schema: Schema, options: GraphOptions, directed: bool) -> Schema:
    """Add to a schema what the options said, beside what the columns showed."""
    turned_off = [role for role in OPTIONAL_ROLES if vars(options)[role] is False]
    if options.weight is None:
        turned_off.append("weight")
    return schema._replace(
        roles={role: name for role, name in schema.roles.items() if role not in turned_off},
        turned_off=tuple(sorted({*schema.turned_off, *turned_off})),
        directed=directed,
        options=(schema.options or {}) | _options_to_remember(options),
    )


def _options_to_remember(options: GraphOptions) -> dict[str, Any]:
    """Those that later rows need, other than roles. Of features and types, only names are kept, and never data."""
    given = {name: vars(options).get(name) for name in ("directed", "dropna", *FILE_SETTINGS)}
    if options.features is False or are_names(options.features):
        given["features"] = options.features
    if isinstance(options.node_type, str):
        given["type_column" if names_feature_column(options) else "node_type"] = options.node_type
    return {name: value for name, value in given.items() if value is not None}


def from_frame(frame: "pd.DataFrame", options: GraphOptions, path: str | None = None) -> CSRGraph:
    """The graph of a DataFrame of edges, or of one that is a matrix with labels. It may come from a file at `path`."""
    if (graph := from_labelled(frame, options)) is not None:
        return graph
    rows = frame_rows(frame, options)
    rows.path = path
    is_numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    if not path and options.source is None and is_numeric and could_be_matrix(rows):
        rows.other_layout = (
            "If it is a matrix, pass table.to_numpy() instead, with bipartite=True if its rows and columns are "
            "different nodes."
        )
    return table_edges(rows, options).graph()


def _from_object(G: Any, options: GraphOptions) -> CSRGraph:
    """The graph of a matrix, or of a graph object."""
    if isinstance(G, np.ndarray) and G.ndim == 2 and _holds_text(G):
        raise ValueError(f"This array holds text, so it is no matrix. {_NAME_THE_COLUMNS}")
    if sp.issparse(G) or isinstance(G, np.ndarray):
        # A dense rectangle could as well list edges or features, so it needs bipartite=True.
        is_rectangle = sp.issparse(G) and G.ndim == 2 and G.shape[0] != G.shape[1]
        return from_matrix(G, options.with_defaults(GraphOptions(bipartite=is_rectangle)))
    if not (isinstance(G, CSRGraph | nx.Graph) or is_instance(G, "igraph", "Graph")):
        raise TypeError(
            f"Cannot read a graph from a {type(G).__name__}. Pass a NetworkX or igraph graph, "
            "a SciPy sparse or NumPy matrix, an edge table, a list of pairs, or what read_graph(path) returns."
        )
    refuse_table_options(G, options)
    if isinstance(G, CSRGraph):
        if options.weight is None and G.reading and "weight" in G.reading.turned_off:
            options = dataclasses.replace(options, weight=DEFAULT_WEIGHT)  # its weights only count repeated rows
        return _with_roles_turned_off(validated(G, options.weight), options)
    return from_networkx(G, options) if isinstance(G, nx.Graph) else from_igraph(G, options)


def _holds_text(array: np.ndarray) -> bool:
    if array.dtype == object:
        return any(isinstance(cell, str) for cell in array[:1].flat)
    return array.dtype.kind in "SUT"


def _with_roles_turned_off(graph: CSRGraph, options: GraphOptions) -> CSRGraph:
    """A converted graph can lose its times, relations, ratings or weights, but cannot give a role to another column."""
    roles = (graph.reading or Schema.empty()).roles
    for role in "weight", *OPTIONAL_ROLES:
        given = vars(options)[role]
        if given is not False and given not in (None, DEFAULT_WEIGHT, roles.get(role)):
            raise ValueError(f"A CSRGraph has its columns' roles already. Pass {role}={given!r} to to_csr instead.")
    if graph.log is not None and options.time is False:
        log = graph.log.replace(times=None, time_error=None)
        graph = dataclasses.replace(graph, log=None if log.ratings is None else log)

    changes: dict[str, Any] = {}
    if options.edge_type is False and graph.relations:
        changes |= {"relations": None, "relation_names": ()}
    if options.rating is False and graph.log is not None:
        changes["ratings"] = None
    # `validated` has reset the graph's weights, but not those of its relations or its log.
    has_weights_to_reset = options.weight is None and bool(graph.relations or graph.log)
    if not changes and not has_weights_to_reset:
        return graph
    table = graph.edge_table().replace(**changes)
    return build.with_edges(graph, table if options.weight else table.replace(weights=unit_weights(len(table))))


def are_pairs(G: Any) -> bool:
    """Whether `G` is a list or an array of edges. An array of 2 by 2 is an adjacency matrix."""
    if isinstance(G, np.ndarray):
        return G.ndim == 2 and G.shape[1] == 2 and G.shape[0] != 2
    if not (isinstance(G, list | tuple) and G):
        return False
    return all(isinstance(edge, Sequence | np.ndarray) or is_tensor(edge) for edge in G)


def _table_of_pairs(pairs: Any, options: GraphOptions) -> "pd.DataFrame":
    """A list or an array of pairs as a table. In a list, each pair may have a weight after it."""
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
    columns = map(column_of_cells, zip(*pairs, strict=True))
    table = pd.DataFrame(dict(zip(("source", "target", "weight"), columns, strict=False)))
    if width == 3:
        _check_third_values(table.weight, options)
    return table


def column_of_cells(cells: Sequence[Any]) -> "pd.Series":
    """It gets a numeric type only if all cells have the same, so that 1 beside 0.5 stays an int."""
    column = pd.Series(list(map(as_plain, cells)) if is_tensor(cells[0]) else cells, dtype=object)
    return column.infer_objects() if len(set(map(type, column))) == 1 else column


def _check_third_values(values: "pd.Series", options: GraphOptions) -> None:
    if values.dtype.kind in "iuf" and values.between(1e9, 2e9).all() and values.nunique() > 1:
        raise ValueError(
            "The third value of each edge could be a weight or a Unix time. Pass a DataFrame whose columns say which."
        )
    if options.weight == DEFAULT_WEIGHT and isinstance(values[0], str):
        first_texts = ColumnContent(values).first_texts
        if first_texts and not any(map(is_number, first_texts)):
            raise ValueError(
                f"The third value of an edge is its weight, and {values[0]!r} is none. {_NAME_THE_COLUMNS}"
            )


def _with_integers_sorted(graph: CSRGraph) -> CSRGraph:
    """Integer nodes in rising order, so that those of an array of pairs match the rows of other arrays."""
    if set(map(type, graph.nodes)) != {int} or graph.node_types or len(graph.indices) == 0:
        return graph
    return typed.with_rows(graph, np.argsort(np.array(graph.nodes), kind="stable"))


def pop_graph_options(options: dict[str, Any], **roles: Hashable) -> GraphOptions:
    """Take the options that describe the graph out of a function's `**options`, and check them with the `roles`."""
    popped = {name: options.pop(name) for name in GraphOptions.declarations() if name in options}
    return GraphOptions.checked(**roles, **popped)
