"""A graph as it was before its latest edges."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from nx_rnce.inputs.columns import find_column
from nx_rnce.runtime.extras import is_instance


def earlier_graph(G: Any, time: Hashable, share: float) -> Any:
    """`G` without about this share of its edges: the latest by the column or attribute `time`."""
    if isinstance(G, pd.DataFrame):
        return G[_are_early(G.iloc[:, find_column(list(G.columns), time, "time")], time, share)]
    if isinstance(G, nx.Graph):
        edges = list(G.edges(data=time, **({"keys": True} if G.is_multigraph() else {})))
        early = _are_early(pd.Series([edge[-1] for edge in edges]), time, share)
        return nx.restricted_view(G, [], [edges[at][:-1] for at in np.flatnonzero(~early)]).copy()
    if is_instance(G, "igraph", "Graph"):
        times = pd.Series(G.es[time] if time in G.es.attributes() else [None] * G.ecount())
        return G.subgraph_edges(np.flatnonzero(_are_early(times, time, share)).tolist(), delete_vertices=False)
    raise ValueError(f"A {type(G).__name__} has no times. Pass a pandas table, or a NetworkX or igraph graph.")


def _are_early(times: pd.Series, name: Hashable, share: float) -> np.ndarray:
    if missing := int(times.isna().sum()):
        raise ValueError(f"{missing:,} of {len(times):,} edges have no {name!r}. Check the name, or drop those edges.")
    if pd.api.types.infer_dtype(times) == "string":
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
