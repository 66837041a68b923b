"""The command's graph, with the features and types of its node files."""

import dataclasses
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, FileOptions, GraphOptions
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.io.cells.ids import as_index, typed_ids
from nx_rnce.io.cells.names import find_column, plain
from nx_rnce.io.files.graphs import read_and_describe, read_parquet
from nx_rnce.io.files.node_tables import read_node_table
from nx_rnce.io.node_data.joining import with_node_data
from nx_rnce.io.node_data.keys import NodeKeys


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
        if "," in options.get("node_type", ""):
            options["node_type"] = tuple(name.strip() for name in options["node_type"].split(","))
        return read_and_describe(path, FileOptions.checked(**options))
    paths, names, node_type = options.pop("node_file"), options.pop("features", None), options.pop("node_type", None)
    graph, how = read_and_describe(path, FileOptions.checked(**options))
    tables = [_node_table(own, options.get("encoding"), graph) for own in paths]
    if node_type is not None:
        columns = [own.columns[find_column(list(own.columns), node_type, "node_type")] for own in tables]
        untyped = NodeKeys(graph if isinstance(graph.nodes[0], tuple) else dataclasses.replace(graph, node_types=None))
        types = pd.concat(untyped.indexed(own[[name]])[0][name] for own, name in zip(tables, columns, strict=True))
        graph = with_node_data(graph, None, GraphOptions(node_type=types), is_table=True)
        tables = [own.drop(columns=name) for own, name in zip(tables, columns, strict=True)]
    if names is not None:
        available = list(dict.fromkeys(name for own in tables for name in own))
        wanted = [available[find_column(available, name, "features")] for name in names or ()]
        tables = [own[[name for name in wanted if name in own]] for own in tables]
    features = [own for own in tables if own.shape[1]] or None
    return with_node_data(graph, None, GraphOptions(features=features), is_table=True), how


def _node_table(path: Path, encoding: str | None, graph: CSRGraph) -> pd.DataFrame:
    """Indexed by its ids: those of the column that names nodes, or else the first. They may be spelt like user:5."""
    keys = NodeKeys(graph)
    ids = {str(each) for own in keys.ids for each in own}
    table = read_parquet(path) if path.suffix.lower() in (".parquet", ".pq") else read_node_table(path, ids, encoding)
    if table.index.name is None:
        column = keys.id_column(table)
        table = table.set_index(table.columns[0] if column is None else column)
        table = table.drop(columns="", errors="ignore")  # row numbers that pandas or R wrote
    sides = {plain(name): name for name in keys.types}
    spelt = [str(each).partition(":") for each in table.index]
    if not (keys.are_pairs and all(colon and plain(side) in sides for side, colon, _ in spelt)):
        return table
    known = {spell(node): node for node in graph.nodes}
    listed = ((sides[plain(side)], text) for side, _, text in spelt)
    return table.set_axis(as_index([known.get(spell(own), (own[0], typed_ids([own[1]])[0])) for own in listed]))
