"""From the nodes and edges that a file lists to a graph: one rule for names, weights and direction in any format."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.files.ids import typed_ids
from nx_rnce.inputs.files.node_tables import with_numbers
from nx_rnce.inputs.files.weights import written_weights
from nx_rnce.inputs.from_labelled import with_direction
from nx_rnce.inputs.relations import require_attribute, with_edge_types
from nx_rnce.inputs.weights import attribute_names, point_to_attributes
from nx_rnce.options.declarations import DEFAULT_WEIGHT, FileOptions
from nx_rnce.runtime.messages import suggestion, warn

Attributes = Mapping[str, Any]
NO_ATTRIBUTES: Attributes = MappingProxyType({})


@dataclass
class Listing:
    """What a parser found."""

    named_by: str = "id"  # the attribute that holds the nodes' names
    has_types: bool = False  # whether the format tells 7 from "7"
    first_side: int | None = None  # of a bipartite graph: how many of the nodes, from the start
    nodes: dict[Hashable, Attributes] = field(default_factory=dict)  # by id
    ends: list[Hashable] = field(default_factory=list)  # two ids for each edge
    directed: list[bool | None] = field(default_factory=list)  # None where the file does not say
    attributes: list[Attributes] = field(default_factory=list)

    def add_edge(self, tail: Hashable, head: Hashable, directed: bool | None, attributes: Attributes) -> None:
        self.ends += tail, head
        self.directed.append(directed)
        self.attributes.append(attributes)

    def add_unlisted_nodes(self) -> None:
        for end in self.ends:
            self.nodes.setdefault(end, NO_ATTRIBUTES)


def from_listing(path: Path, listing: Listing, options: FileOptions) -> CSRGraph:
    if not listing.ends:
        raise ValueError(f"{path} lists no edges, so there is nothing to learn from.")
    row = {node: at for at, node in enumerate(listing.nodes)}
    ends = np.fromiter((row.get(end, -1) for end in listing.ends), np.int32, len(listing.ends))
    if ends.min() < 0:
        at = int(ends.argmin())
        raise ValueError(
            f"Edge number {at // 2 + 1} of {path} has the end {listing.ends[at]!r}, which is not among its nodes. "
            "Add the node, or delete the edge."
        )
    nodes, tails, heads = _nodes(path, listing, options), ends[::2], ends[1::2]

    def name_edge(at: int) -> str:
        return f"Edge {(nodes[tails[at]], nodes[heads[at]])!r} of {path}"

    weights = written_weights(_weight_column(listing.attributes, options.weight), name_edge)
    said, labels = set(listing.directed), None
    if options.edge_type is not None:
        require_attribute(options.edge_type, attribute_names(listing.attributes))
        labels = np.fromiter((own.get(str(options.edge_type)) for own in listing.attributes), object)
    if said == {None}:
        graph = build.from_rows(nodes, tails, heads, weights, bool(options.directed))
    elif said == {True}:
        graph = with_direction(build.from_edges(nodes, tails, heads, weights, True), options.directed)
    elif True not in said and options.directed:
        raise ValueError(f"{path} says that its graph is undirected. Leave out directed=True.")
    elif True not in said or options.directed is False:
        graph = build.from_edges(nodes, tails, heads, weights, False)
    else:
        both_ways = np.array([not each for each in listing.directed])
        labels = None if labels is None else np.concatenate([labels, labels[both_ways & (tails != heads)]])
        tails, heads, weights = build.with_returns(tails, heads, weights, both_ways)
        graph = build.from_edges(nodes, tails, heads, weights, True)
    return (
        graph
        if labels is None
        else with_edge_types(graph, (tails, heads), weights, labels, None in said or True in said)
    )


def node_attributes(listing: Listing, nodes: Sequence[Hashable]) -> nx.Graph:
    """The nodes with their attributes, as numbers where a format without types has written numbers."""
    table = pd.DataFrame([dict(own) for own in listing.nodes.values()], dtype=object)
    holder = nx.Graph()
    holder.add_nodes_from(zip(nodes, with_numbers(table).to_dict("records") or [{}] * len(nodes), strict=True))
    return holder


def _weight_column(attributes: list[Attributes], weight: Any) -> pd.Series:
    if weight is not None and any(weight in own for own in attributes):
        return pd.Series([own.get(weight) for own in attributes], dtype=object)
    if weight == DEFAULT_WEIGHT:
        point_to_attributes(attribute_names(attributes), lambda name: (own.get(name) for own in attributes))
    elif weight is not None:
        build.refuse_weight_name(weight, attribute_names(attributes))
    return pd.Series(np.ones(len(attributes)))


def _nodes(path: Path, listing: Listing, options: FileOptions) -> Sequence[Hashable]:
    if options.bipartite and listing.first_side is None:
        raise ValueError(f"{path} does not say which nodes are on which side. Leave out bipartite=True.")
    count = listing.first_side if options.bipartite else None
    sides = [slice(None)] if count is None else [slice(count), slice(count, None)]
    names = _names(path, listing, options.node_name, sides)
    typed = [names[side] if listing.has_types else typed_ids([str(name) for name in names[side]]) for side in sides]
    if count is None:
        return typed[0]
    return [(side, name) for side, own in zip(("source", "target"), typed, strict=True) for name in own]


def _names(path: Path, listing: Listing, wanted: str | None, sides: list[slice]) -> list[Any]:
    def values(attribute: str) -> list[Any]:
        if attribute == "id":
            return list(listing.nodes)
        found = (own.get(attribute) for own in listing.nodes.values())
        return [value if isinstance(value, Hashable) else None for value in found]

    def flaw(attribute: str) -> str | None:
        names = values(attribute)
        if None in names:
            return f"Node {list(listing.nodes)[names.index(None)]!r} of {path} has no {attribute}"
        repeated = (each for side in sides for each in Counter(names[side]).most_common(1) if each[1] > 1)
        return next((f"{count} nodes of {path} have the {attribute} {name!r}" for name, count in repeated), None)

    if wanted is not None:
        if fault := flaw(wanted):
            others = suggestion(wanted, dict.fromkeys(["id", *attribute_names(listing.nodes.values())]))
            raise ValueError(f"{fault}, so node_name={wanted!r} cannot name the nodes. {others}")
        return values(wanted)
    if listing.named_by != "id" and any(listing.named_by in own for own in listing.nodes.values()):
        if not (fault := flaw(listing.named_by)):
            return values(listing.named_by)
        warn(f"{fault}, so all nodes go by their ids. Give each its own, or pass node_name='id' to say so.")
        return list(listing.nodes)
    ids = list(listing.nodes)
    if all(re.fullmatch(r"n?\d+", str(each)) for each in ids):
        written = {str(name) for name in attribute_names(listing.nodes.values())}
        for other in (name for usual in ("name", "label") for name in sorted(written) if name.lower() == usual):
            if not flaw(other) and list(map(str, values(other))) != list(map(str, ids)):
                warn(
                    f"The nodes of {path} go by ids such as {ids[0]!r}. Pass node_name={other!r} for names such as "
                    f"{values(other)[0]!r}, or node_name='id' to say so."
                )
                break
    return ids
