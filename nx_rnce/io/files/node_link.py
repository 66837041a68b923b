"""JSON with a list of nodes and a list of edges, as NetworkX, D3 and Cytoscape write it."""

import json
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from nx_rnce.io.cells.names import usual_ends
from nx_rnce.io.files.formats import reading_as, unreadable
from nx_rnce.io.files.listing import Listing
from nx_rnce.io.files.text import File

_WAY_OUT = "A table in JSON is read by pandas.read_json, and NetworkX's other layouts by networkx.readwrite.json_graph."
_KINDS = {"directed": True, "mixed": True, "undirected": False}


def parse_json(file: File) -> Listing:
    path, text = file.path, file.take_text()
    try:
        with reading_as(path, "JSON"):
            top = json.loads(text, parse_constant=str)
    except ValueError as error:
        raise ValueError(f"{error}. {_WAY_OUT}") from None
    parts = [top, top.get("graph"), top.get("elements")] if isinstance(top, dict) else []
    found = [(part, key) for part in parts if isinstance(part, dict) for key in ("links", "edges") if key in part]
    if not found:
        raise unreadable(path, "JSON", f"it has no list called 'links' or 'edges'. {_WAY_OUT}")
    graph, key = found[0]
    nodes, edges = _records(path, graph, "nodes"), _records(path, graph, key)
    # graphology, which Gephi Lite and sigma.js use, says it among its options.
    kind = str(top["options"].get("type")) if isinstance(top.get("options"), dict) else ""
    directed = graph.get("directed", top.get("directed", _KINDS.get(kind)))
    # In the JSON Graph Format, which nests all under "graph", edges are directed unless it says otherwise.
    usual = True if graph is top.get("graph") else None

    # Cytoscape makes a text of every id.
    listing = Listing(has_types=graph is not top.get("elements"))
    id_key = next((key for key in ("id", "key", "name") if all(key in node for node in nodes)), None)
    for at, node in enumerate(nodes):
        own_id = _hashable(path, node[id_key] if id_key else at)
        if listing.nodes.setdefault(own_id, node) is not node:
            raise unreadable(path, "JSON", f"two nodes have the {id_key} {own_id!r}. Give each its own.")
    for number, edge in enumerate(edges, 1):
        keys = list(edge)
        if not (
            at_ends := (keys.index("source"), keys.index("target"))
            if {"source", "target"} <= {*keys}
            else usual_ends(keys)
        ):
            raise unreadable(path, "JSON", f"edge number {number} has no source and target.")
        tail, head = (_hashable(path, edge.pop(keys[at])) for at in at_ends)
        said = edge.get("directed", usual) if directed is None else directed
        said = False if kind == "mixed" and edge.get("undirected") else said
        listing.add_edge(tail, head, bool(said) if said in (True, False) else None, edge)
    if nodes:
        listing.ends = _as_ids(listing.ends, list(listing.nodes), by_position=id_key == "name")
    else:
        listing.add_unlisted_nodes()
    return listing


def _records(path: Path, graph: dict[str, Any], key: str) -> list[dict[str, Any]]:
    given = graph.get(key, [])
    if isinstance(given, dict) and all(isinstance(own, dict) for own in given.values()):
        given = [{"id": own_id, **own} for own_id, own in given.items()]
    if not isinstance(given, list):
        raise unreadable(path, "JSON", f"{key!r} is no list. {_WAY_OUT}")
    records = []
    for each in given:
        if isinstance(each, dict):
            nested = [each[name] for name in ("data", "attributes", "metadata") if isinstance(each.get(name), dict)]
            records.append({name: value for own in (*nested, each) for name, value in own.items()})
        elif key == "nodes":
            records.append({"id": each})
        elif isinstance(each, list) and 2 <= len(each) <= 3:
            records.append(dict(zip(("source", "target", "weight"), each, strict=False)))
        else:
            raise unreadable(path, "JSON", f"{key!r} holds {each!r:.40}, which is no edge.")
    return records


def _hashable(path: Path, value: Any) -> Hashable:
    """JSON writes a tuple as a list. D3 puts the nodes themselves in place of an edge's ends."""
    if isinstance(value, dict) and "id" in value:
        return _hashable(path, value["id"])
    if value is None or isinstance(value, dict):
        raise unreadable(path, "JSON", f"{json.dumps(value):.40} cannot be a node's id.")
    return tuple(_hashable(path, each) for each in value) if isinstance(value, list) else value


def _as_ids(ends: list[Hashable], ids: list[Hashable], by_position: bool) -> list[Hashable]:
    """An end is a node's id, or that as text, or in D3's older files the node's position."""
    same = {str(each): each for each in ids} | {each: each for each in ids}
    found = [same.get(end, same.get(str(end), end)) for end in ends]
    positions = [end for end in ends if type(end) is int and 0 <= end < len(ids)]
    if len(positions) == len(ends) and (by_position or not any(end in same for end in found)):
        return [ids[at] for at in positions]
    return found
