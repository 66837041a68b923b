"""A graph as it was before its latest edges."""

import dataclasses
import warnings
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.columns import find_column
from nx_rnce.inputs.convert import convert
from nx_rnce.inputs.other_tables import as_pandas
from nx_rnce.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce.runtime.extras import is_instance


def now_and_earlier(G: Any, options: GraphOptions, time: Hashable, share: float) -> tuple[CSRGraph, CSRGraph]:
    """The whole graph, and the graph without about this share of its edges: the latest by `time`."""
    if isinstance(G := as_pandas(G), pd.DataFrame):
        column = find_column(list(G.columns), time, "time")
        early = _are_early(G.iloc[:, column], time, share)
        G, options = _without_column(G, column, options)
        before = G[early]
    else:
        before = _without_late_edges(G, time, share)
    whole = convert(G, options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the whole graph has brought them
        earlier = convert(before, dataclasses.replace(options, features=None, node_type=None))
    # A table's earlier rows name the nodes in another order, so features are matched once, to the whole.
    return whole, typed.with_node_data_of(earlier, whole)


def _without_column(table: pd.DataFrame, column: int, options: GraphOptions) -> tuple[pd.DataFrame, GraphOptions]:
    """Times must not be taken for nodes or weights, unless an option names them too."""
    names, given = list(table.columns), vars(options)
    chosen = {
        option: find_column(names, given[option], option)
        for option in ("source", "target", "weight", "edge_type")
        if given[option] not in (None, DEFAULT_WEIGHT)
    }
    if column in chosen.values():
        return table, options
    by_name: dict[str, Any] = {option: names[at] for option, at in chosen.items()}
    return table.iloc[:, np.arange(len(names)) != column], dataclasses.replace(options, **by_name)


def _without_late_edges(G: Any, time: Hashable, share: float) -> Any:
    if isinstance(G, nx.Graph):
        edges = list(G.edges(data=time, **({"keys": True} if G.is_multigraph() else {})))
        early = _are_early(pd.Series([edge[-1] for edge in edges]), time, share)
        return nx.restricted_view(G, [], [edges[at][:-1] for at in np.flatnonzero(~early)]).copy()
    if is_instance(G, "igraph", "Graph"):
        times = pd.Series(G.es[time] if time in G.es.attributes() else [None] * G.ecount())
        return G.subgraph_edges(np.flatnonzero(_are_early(times, time, share)).tolist(), delete_vertices=False)
    raise ValueError(f"A {type(G).__name__} has no times. Pass a table, or a NetworkX or igraph graph.")


def _are_early(times: pd.Series, name: Hashable, share: float) -> np.ndarray:
    if missing := int(times.isna().sum()):
        raise ValueError(f"{missing:,} of {len(times):,} edges have no {name!r}. Check the name, or drop those edges.")
    if times.dtype == "category" and not times.cat.ordered:
        times = times.astype(object)
    if (kind := pd.api.types.infer_dtype(times)) in ("mixed", "mixed-integer"):
        raise ValueError(f"{name!r} holds values of several types, whose order is unclear. Convert them to one.")
    if kind == "string":
        try:
            times = pd.to_datetime(times, format="ISO8601", utc=True)
        except ValueError:
            raise ValueError(
                f"{name!r} holds text such as {times.iloc[0]!r}, whose order is unclear. Convert it with "
                "pandas.to_datetime or to_numeric, or write dates as 2024-12-31."
            ) from None
    # Edges of one moment stay together.
    ranks = times.rank(method="max").to_numpy() / len(times)
    cuts = np.unique(ranks)[:-1]
    if len(cuts) == 0:
        raise ValueError(f"All edges have the same {name!r}, so none is later than another. Leave out time.")
    return ranks <= cuts[np.abs(cuts - (1 - share)).argmin()]
