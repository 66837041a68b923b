"""The features and node types that come with later rows."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.schema import Schema, extension_of
from nx_rnce.io.from_pyg import is_pyg
from nx_rnce.io.later_forms import is_path, is_table
from nx_rnce.io.node_data.attributes import are_names, attribute_names
from nx_rnce.io.node_data.joining import names_feature_column


def with_remembered_attributes(G: Any, options: GraphOptions, schema: Schema | None) -> GraphOptions:
    """Look up again the node attributes that the features and types came from, where `G` has them."""
    remembered = (schema.options or {}) if schema else {}
    found: dict[str, Any] = {}
    for option in "features", "node_type":
        names = remembered.get(option)
        if names is False or (
            are_names(names) and _has_node_attributes(G, [names] if isinstance(names, str) else names, schema)
        ):
            found[option] = names
    with_type_column = options.with_defaults(GraphOptions(node_type=remembered.get("type_column")))
    return (with_type_column if names_feature_column(with_type_column) else options).with_defaults(
        GraphOptions(**found)
    )


def _has_node_attributes(G: Any, names: Any, schema: Schema | None) -> bool:
    if is_path(G):
        return schema is not None and not schema.is_of_table and schema.extension == extension_of(Path(G))
    if is_pyg(G):
        return all(any(name in store for store in getattr(G, "node_stores", [vars(G)])) for name in names)
    return set(names) <= attribute_names(G)


def split_node_data(G: Any, options: GraphOptions) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options `features` and `node_type` for reading `G`, and for joining afterward.

    Attributes, and arrays in the order of `G`, are read with it. Data by node may be about old nodes that it lacks.
    """
    with_edges: dict[str, Any] = {"features": None, "node_type": None}
    afterward: dict[str, Any] = {}
    for option in with_edges:
        value = vars(options)[option]
        if names_feature_column(options):
            is_read_with_edges = False
        elif is_table(G) or is_path(G):
            is_read_with_edges = are_names(value) and (is_path(G) or len(value) == 2)
        else:
            is_read_with_edges = not _is_by_node(value)
        (with_edges if is_read_with_edges else afterward)[option] = value
    if afterward.get("features") is not None:
        with_edges["features"] = False  # in place of those that `G` carries
    return with_edges, afterward


def _is_by_node(value: Any) -> bool:
    if isinstance(value, Mapping):
        return not any(
            hasattr(part, "ndim") and part.ndim == 2 and not hasattr(part, "columns") for part in value.values()
        )
    return (
        hasattr(value, "key_to_index")
        or is_instance(value, "pandas", "DataFrame")
        or is_instance(value, "pandas", "Series")
    )


def featured_type(old: CSRGraph | None) -> int | None:
    """The only type of node that had features, if there is one."""
    if old is None or not old.node_types or not old.features:
        return None
    codes = np.unique(np.concatenate([old.node_types.codes[block.rows] for block in old.features]))
    return int(codes[0]) if len(codes) == 1 else None
