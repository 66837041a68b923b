"""From the nodes and edges that a file lists to a graph: one rule for names, weights and direction in any format."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from pathlib import Path
from types import MappingProxyType
from typing import Any

import networkx as nx
import numpy as np

from nx_rnce._core.options.declarations import FileOptions
from nx_rnce._core.runtime.messages import suggestion, warn
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.graph.sides import UNNAMED_SIDES
from nx_rnce.io.cells.ids import typed_ids
from nx_rnce.io.cells.spellings import warn_of_lookalike_ids
from nx_rnce.io.doubts import seem_numbered_apart
from nx_rnce.io.edges import attribute_edges

Attributes = Mapping[str, Any]
NO_ATTRIBUTES: Attributes = MappingProxyType({})


@dataclass
class Listing:
    """What a parser found. Edges refer to nodes by the file's ids, and the graph may call the nodes otherwise."""

    named_by: str = "id"  # the attribute that holds the nodes' names
    has_types: bool = False  # whether the format tells 7 from "7"
    first_side: int | None = None  # of a bipartite graph: how many of the nodes, from the start
    may_have_sides: bool = False  # whether the format leaves open if sources and targets are the same nodes
    relation: str | None = None  # the attribute by which the format tells relations apart
    left_out: dict[str, int] = field(default_factory=dict)
    nodes: dict[Hashable, Attributes] = field(default_factory=dict)  # by id
    ends: list[Hashable] = field(default_factory=list)  # two ids for each edge
    directed: list[bool | None] = field(default_factory=list)  # for each edge; None where the file does not say
    attributes: list[Attributes] = field(default_factory=list)  # for each edge

    def add_edge(self, tail: Hashable, head: Hashable, directed: bool | None, attributes: Attributes) -> None:
        self.ends += tail, head
        self.directed.append(directed)
        self.attributes.append(attributes)

    def add_unlisted_nodes(self) -> None:
        """Add the nodes that only edges name."""
        for end in self.ends:
            self.nodes.setdefault(end, NO_ATTRIBUTES)

    def edge_values(self, name: str) -> list[Any]:
        """An attribute of each edge, or None where it has none."""
        return [attributes.get(name) for attributes in self.attributes]

    def node_values(self, name: str) -> list[Any]:
        """An attribute of each node, or None where it has none that could be its name."""
        if name == "id":
            return list(self.nodes)
        values = [attributes.get(name) for attributes in self.nodes.values()]
        if self.has_types:
            return [value if isinstance(value, Hashable) else None for value in values]
        return [None if value is None else str(value) for value in values]


def from_listing(path: Path, listing: Listing, options: FileOptions) -> CSRGraph:
    """The graph of what a parser found in the file at `path`."""
    sources, targets = _numbered_ends(path, listing)
    directed, both_ways = _direction(path, listing, options)
    if options.edge_type is None and listing.relation:
        relations = set(listing.edge_values(listing.relation))
        if len(relations) > 1 and None not in relations:
            options = replace(options, edge_type=listing.relation)
    nodes, sides = _nodes_and_sides(path, listing, options)
    if listing.may_have_sides and type(nodes[0]) is int and seem_numbered_apart(nodes, sources, targets):
        warn(
            f"In {path}, a line's first number and an equal one after it are the same node. Pass bipartite=True if "
            "they are of two kinds, such as a user and its items, or bipartite=False to say that they are not."
        )
    names = _attribute_names(listing.attributes)
    edges = attribute_edges(nodes, (sources, targets), names, listing.edge_values, options, directed, both_ways, path)
    reading = edges.reading._replace(left_out=listing.left_out | edges.reading.left_out, bipartite=sides is not None)
    return edges._replace(node_types=sides, reading=reading).graph()


def node_attributes(listing: Listing, nodes: Sequence[Hashable]) -> nx.Graph:
    """A graph without edges, whose `nodes` have the attributes that the file gave them."""
    graph = nx.Graph()
    graph.add_nodes_from(zip(nodes, map(dict, listing.nodes.values()), strict=True))
    return graph


def _numbered_ends(path: Path, listing: Listing) -> tuple[np.ndarray, np.ndarray]:
    if not listing.ends:
        raise ValueError(f"{path} lists no edges, so there is nothing to learn from.")
    row_of = {node: row for row, node in enumerate(listing.nodes)}
    ends = np.fromiter(map(row_of.get, listing.ends, repeat(-1)), np.int32, len(listing.ends))
    if ends.min() < 0:
        at = int(ends.argmin())
        raise ValueError(
            f"Edge number {at // 2 + 1} of {path} has the end {listing.ends[at]!r}, which is not among its nodes. "
            "Add the node, or delete the edge."
        )
    return ends[::2], ends[1::2]


def _direction(path: Path, listing: Listing, options: FileOptions) -> tuple[bool, np.ndarray | None]:
    """Whether the graph is directed; and if only some of its edges are, flags for the others."""
    said = set(listing.directed)
    if options.directed and said == {False}:
        raise ValueError(f"{path} says that its graph is undirected. Leave out directed=True.")
    directed = (True in said) if options.directed is None else options.directed
    is_mixed = directed and True in said and len(said) > 1
    return directed, np.array([not is_directed for is_directed in listing.directed]) if is_mixed else None


def _attribute_names(records: Iterable[Attributes]) -> list[Hashable]:
    return sorted({name for attributes in records for name in attributes}, key=str)


def _nodes_and_sides(path: Path, listing: Listing, options: FileOptions) -> tuple[Sequence[Hashable], NodeTypes | None]:
    """The keys of the nodes, and their sides if there are two."""
    if options.bipartite and listing.first_side is None:
        raise ValueError(f"{path} does not say which nodes are on which side. Leave out bipartite=True.")
    first_side = None if options.bipartite is False else listing.first_side
    sides, types = [slice(None)], None
    if first_side is not None:
        sides = [slice(first_side), slice(first_side, None)]
        types = NodeTypes((np.arange(len(listing.nodes)) >= first_side).astype(np.int32), UNNAMED_SIDES)
    names = _node_names(path, listing, options.node_name, sides)
    for side in sides:
        warn_of_lookalike_ids([name for name in names[side] if isinstance(name, str)])

    if not options.bipartite and len(set(names)) == len(names):
        return names if listing.has_types else typed_ids(list(map(str, names))), types
    keys: list[Hashable] = []
    for side_name, side in zip(UNNAMED_SIDES, sides, strict=True):
        keys += [(side_name, name) for name in typed_ids(list(map(str, names[side])))]
    return keys, types


def _node_names(path: Path, listing: Listing, node_name: str | None, sides: list[slice]) -> list[Any]:
    """The values of the attribute `node_name`, or else of the format's own attribute for names, or else the ids."""
    if node_name is not None:
        if fault := _fault_as_names(path, listing, node_name, sides):
            others = suggestion(node_name, dict.fromkeys(["id", *_attribute_names(listing.nodes.values())]))
            raise ValueError(f"{fault}, so node_name={node_name!r} cannot name the nodes. {others}")
        return listing.node_values(node_name)
    if listing.named_by != "id" and any(listing.named_by in attributes for attributes in listing.nodes.values()):
        fault = _fault_as_names(path, listing, listing.named_by, sides)
        if fault is None:
            return listing.node_values(listing.named_by)
        warn(f"{fault}, so all nodes go by their ids. Give each its own, or pass node_name='id' to say so.")
    else:
        _warn_of_unused_names(path, listing, sides)
    return list(listing.nodes)


def _fault_as_names(path: Path, listing: Listing, attribute: str, sides: list[slice]) -> str | None:
    """Why an attribute cannot name the nodes: one lacks it, or two of one side share a value."""
    names = listing.node_values(attribute)
    if None in names:
        return f"Node {list(listing.nodes)[names.index(None)]!r} of {path} has no {attribute}"
    for side in sides:
        for name, count in Counter(names[side]).most_common(1):
            if count > 1:
                return f"{count} nodes of {path} have the {attribute} {name!r}"
    return None


def _warn_of_unused_names(path: Path, listing: Listing, sides: list[slice]) -> None:
    """Warn if the ids only number the nodes, as n0 and n1 do, and an attribute has their names."""
    ids = list(listing.nodes)
    if not all(re.fullmatch(r"n?\d+", str(node)) for node in ids):
        return
    attributes = list(map(str, _attribute_names(listing.nodes.values())))
    for attribute in (name for usual in ("name", "label") for name in attributes if name.lower() == usual):
        names = listing.node_values(attribute)
        if not _fault_as_names(path, listing, attribute, sides) and list(map(str, names)) != list(map(str, ids)):
            warn(
                f"The nodes of {path} go by ids such as {ids[0]!r}. Pass node_name={attribute!r} for names such as "
                f"{names[0]!r}, or node_name='id' to say so."
            )
            return
