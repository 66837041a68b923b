"""The command's graph, with the features and types of a node file."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.columns import find_column
from nx_rnce.inputs.convert import to_csr
from nx_rnce.inputs.files.graphs import read_and_describe, read_parquet
from nx_rnce.inputs.files.ids import PLAIN_INTEGER
from nx_rnce.inputs.files.node_tables import id_column, read_node_table
from nx_rnce.options.declarations import DEFAULT_WEIGHT, FileOptions
from nx_rnce.runtime.files import expanded


def spell(node: Hashable) -> str:
    """A node as it is typed."""
    return ":".join(map(str, node)) if isinstance(node, tuple) else str(node)


def read_with_nodes(path: Path, flags: Mapping[str, Any]) -> tuple[CSRGraph, str]:
    """The graph, and how its file was understood."""
    options = {"weight": DEFAULT_WEIGHT, **flags}
    if "features" in options:
        names = [name.strip() for name in options["features"].split(",")]
        options["features"] = False if options["features"].lower() == "none" else names
    if "node_file" not in options:
        return read_and_describe(path, FileOptions.checked(**options))
    table = _node_table(expanded(options.pop("node_file")), options.get("encoding"))
    names, node_type = options.pop("features", None), options.pop("node_type", None)
    graph, how = read_and_describe(path, FileOptions.checked(**options))
    table.index, columns = _as_nodes(table.index, graph), list(table.columns)
    types = None if node_type is None else table.iloc[:, find_column(columns, node_type, "node_type")]
    if names is None:
        features = table if types is None else table.drop(columns=types.name)
    else:
        features = table.iloc[:, [find_column(columns, name, "features") for name in names or ()]]
    return to_csr(graph, features=features if features.shape[1] else None, node_type=types), how


def _node_table(path: Path, encoding: str | None) -> pd.DataFrame:
    if path.suffix.lower() not in (".parquet", ".pq"):
        return read_node_table(path, encoding)
    table = read_parquet(path)
    return table if table.index.name else table.set_index(table.columns[id_column(list(table.columns))])


def _as_nodes(ids: pd.Index, graph: CSRGraph) -> pd.Index:
    """Of a bipartite graph, ids are spelt like user:5, or stand under the name of their side."""
    sides = {str(node[0]).casefold(): node[0] for node in graph.nodes if isinstance(node, tuple)}
    side, known = sides.get(str(ids.name).casefold()), {spell(node): node for node in graph.nodes}
    own_ids = [node[1] for node in graph.nodes if isinstance(node, tuple) and node[0] == side] or graph.nodes

    def node(text: str) -> Hashable:
        if (found := known.get(text if side is None else f"{side}:{text}")) is not None:
            return found
        prefix, _, rest = text.partition(":")
        own_side, text = (
            (sides[prefix.casefold()], rest) if side is None and prefix.casefold() in sides else (side, text)
        )
        own = int(text) if PLAIN_INTEGER.fullmatch(text) and not isinstance(own_ids[0], str) else text
        return own if own_side is None else (own_side, own)

    return pd.Index([node(str(each)) for each in ids], object, tupleize_cols=False)
