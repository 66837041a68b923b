"""From the nodes and edges that a file lists to a graph: one rule for names, weights and direction in any format."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from nx_rnce.io.edges import attribute_edges

Attributes = Mapping[str, Any]
NO_ATTRIBUTES: Attributes = MappingProxyType({})


@dataclass
class Listing:
    """What a parser found."""

    named_by: str = "id"  # the attribute that holds the nodes' names
    has_types: bool = False  # whether the format tells 7 from "7"
    first_side: int | None = None  # of a bipartite graph: how many of the nodes, from the start
    relation: str | None = None  # the attribute by which the format tells relations apart
    left_out: dict[str, int] = field(default_factory=dict)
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
    said, names = set(listing.directed), _attribute_names(listing.attributes)
    if options.directed and said == {False}:
        raise ValueError(f"{path} says that its graph is undirected. Leave out directed=True.")
    directed = True in said if options.directed is None else options.directed
    both_ways = (
        np.array([not each for each in listing.directed]) if directed and True in said and len(said) > 1 else None
    )

    def cells_of(name: str) -> list[Any]:
        return [own.get(name) for own in listing.attributes]

    if options.edge_type is None and listing.relation and len(kinds := set(cells_of(listing.relation))) > 1:
        options = options if None in kinds else replace(options, edge_type=listing.relation)
    nodes, sides = _nodes(path, listing, options)
    edges = attribute_edges(nodes, (ends[::2], ends[1::2]), names, cells_of, options, directed, both_ways, path)
    reading = edges.reading._replace(left_out=listing.left_out | edges.reading.left_out, bipartite=sides is not None)
    return edges._replace(node_types=sides, reading=reading).graph()


def node_attributes(listing: Listing, nodes: Sequence[Hashable]) -> nx.Graph:
    holder = nx.Graph()
    holder.add_nodes_from(zip(nodes, map(dict, listing.nodes.values()), strict=True))
    return holder


def _attribute_names(attributes: Iterable[Attributes]) -> list[Hashable]:
    return sorted({name for own in attributes for name in own}, key=str)


def _nodes(path: Path, listing: Listing, options: FileOptions) -> tuple[Sequence[Hashable], NodeTypes | None]:
    if options.bipartite and listing.first_side is None:
        raise ValueError(f"{path} does not say which nodes are on which side. Leave out bipartite=True.")
    count = None if options.bipartite is False else listing.first_side
    sides = [slice(None)] if count is None else [slice(count), slice(count, None)]
    names = _names(path, listing, options.node_name, sides)
    codes = (np.arange(len(names)) >= (count or 0)).astype(np.int32)
    types = None if count is None else NodeTypes(codes, UNNAMED_SIDES)
    if not options.bipartite and len(set(names)) == len(names):
        return names if listing.has_types else typed_ids(list(map(str, names))), types
    typed = [typed_ids(list(map(str, names[side]))) for side in sides]
    return [(side, name) for side, own in zip(UNNAMED_SIDES, typed, strict=True) for name in own], types


def _names(path: Path, listing: Listing, wanted: str | None, sides: list[slice]) -> list[Any]:
    def values(attribute: str) -> list[Any]:
        if attribute == "id":
            return list(listing.nodes)
        found = (own.get(attribute) for own in listing.nodes.values())
        spelt = (value if listing.has_types or value is None else str(value) for value in found)
        return [value if isinstance(value, Hashable) else None for value in spelt]

    def flaw(attribute: str) -> str | None:
        names = values(attribute)
        if None in names:
            return f"Node {list(listing.nodes)[names.index(None)]!r} of {path} has no {attribute}"
        repeated = (each for side in sides for each in Counter(names[side]).most_common(1) if each[1] > 1)
        return next((f"{count} nodes of {path} have the {attribute} {name!r}" for name, count in repeated), None)

    if wanted is not None:
        if fault := flaw(wanted):
            others = suggestion(wanted, dict.fromkeys(["id", *_attribute_names(listing.nodes.values())]))
            raise ValueError(f"{fault}, so node_name={wanted!r} cannot name the nodes. {others}")
        return values(wanted)
    if listing.named_by != "id" and any(listing.named_by in own for own in listing.nodes.values()):
        if not (fault := flaw(listing.named_by)):
            return values(listing.named_by)
        warn(f"{fault}, so all nodes go by their ids. Give each its own, or pass node_name='id' to say so.")
        return list(listing.nodes)
    ids = list(listing.nodes)
    if all(re.fullmatch(r"n?\d+", str(each)) for each in ids):
        written = {str(name) for name in _attribute_names(listing.nodes.values())}
        for other in (name for usual in ("name", "label") for name in sorted(written) if name.lower() == usual):
            if not flaw(other) and list(map(str, values(other))) != list(map(str, ids)):
                warn(
                    f"The nodes of {path} go by ids such as {ids[0]!r}. Pass node_name={other!r} for names such as "
                    f"{values(other)[0]!r}, or node_name='id' to say so."
                )
                break
    return ids
