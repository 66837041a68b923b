"""JSON with a list of nodes and a list of edges, as NetworkX, D3, Cytoscape and graphology write it."""

import json
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from nx_rnce.io.cells.names import usual_ends
from nx_rnce.io.files.formats import reading_as, unreadable
from nx_rnce.io.files.listing import Listing
from nx_rnce.io.files.text import File

_WAY_OUT = "A table in JSON is read by pandas.read_json, and NetworkX's other layouts by networkx.readwrite.json_graph."
# graphology, which Gephi Lite and sigma.js use, gives a graph's type among its options.
_IS_GRAPHOLOGY_TYPE_DIRECTED = {"directed": True, "mixed": True, "undirected": False}

_Record = dict[str, Any]


def parse_json(file: File) -> Listing:
    path, text = file.path, file.take_text()
    try:
        with reading_as(path, "JSON"):
            document = json.loads(text, parse_constant=str)
    except ValueError as error:
        raise ValueError(f"{error}. {_WAY_OUT}") from None
    graph, edges_key = _find_graph(path, document)
    nodes, edges = _records(path, graph, "nodes"), _records(path, graph, edges_key)

    listing = Listing(has_types=graph is not document.get("elements"))  # Cytoscape makes a text of every id
    id_key = next((key for key in ("id", "key", "name") if all(key in node for node in nodes)), None)
    for position, node in enumerate(nodes):
        node_id = _as_id(path, node[id_key] if id_key else position)
        if node_id in listing.nodes:
            raise unreadable(path, "JSON", f"two nodes have the {id_key} {node_id!r}. Give each its own.")
        listing.nodes[node_id] = node
    for number, edge in enumerate(edges, 1):
        tail, head = _pop_ends(path, edge, number)
        listing.add_edge(tail, head, _is_directed(edge, graph, document), edge)
    if nodes:
        listing.ends = _ends_as_ids(listing.ends, list(listing.nodes), prefer_positions=id_key == "name")
    else:
        listing.add_unlisted_nodes()
    return listing


def _find_graph(path: Path, document: Any) -> tuple[_Record, str]:
    """The object that holds the edges, and their key in it."""
    if isinstance(document, dict):
        for graph in document, document.get("graph"), document.get("elements"):
            for key in "links", "edges":
                if isinstance(graph, dict) and key in graph:
                    return graph, key
    raise unreadable(path, "JSON", f"it has no list called 'links' or 'edges'. {_WAY_OUT}")


def _records(path: Path, graph: _Record, key: str) -> list[_Record]:
    """The nodes or the edges, each as one flat dict."""
    entries = graph.get(key, [])
    if isinstance(entries, dict) and all(isinstance(entry, dict) for entry in entries.values()):
        entries = [{"id": entry_id, **entry} for entry_id, entry in entries.items()]
    if not isinstance(entries, list):
        raise unreadable(path, "JSON", f"{key!r} is no list. {_WAY_OUT}")
    records = []
    for entry in entries:
        if isinstance(entry, dict):
            record: _Record = {}
            for nested in "data", "attributes", "metadata":
                if isinstance(entry.get(nested), dict):
                    record |= entry[nested]
            records.append(record | entry)
        elif key == "nodes":
            records.append({"id": entry})
        elif isinstance(entry, list) and len(entry) in (2, 3):
            records.append(dict(zip(("source", "target", "weight"), entry, strict=False)))
        else:
            raise unreadable(path, "JSON", f"{key!r} holds {entry!r:.40}, which is no edge.")
    return records


def _pop_ends(path: Path, edge: _Record, number: int) -> tuple[Hashable, Hashable]:
    source_key, target_key = "source", "target"
    if source_key not in edge or target_key not in edge:
        keys = list(edge)
        positions = usual_ends(keys)
        if positions is None:
            raise unreadable(path, "JSON", f"edge number {number} has no source and target.")
        source_key, target_key = keys[positions[0]], keys[positions[1]]
    return _as_id(path, edge.pop(source_key)), _as_id(path, edge.pop(target_key))


def _is_directed(edge: _Record, graph: _Record, document: _Record) -> bool | None:
    """As the graph says, or else the edge. None if neither does."""
    settings = document.get("options")
    graph_type = str(settings.get("type")) if isinstance(settings, dict) else ""
    if graph_type == "mixed" and edge.get("undirected"):
        return False
    said = graph.get("directed", document.get("directed", _IS_GRAPHOLOGY_TYPE_DIRECTED.get(graph_type)))
    if said is None:
        # In the JSON Graph Format, which nests all under "graph", edges are directed unless it says otherwise.
        said = edge.get("directed", True if graph is document.get("graph") else None)
    return bool(said) if said in (True, False) else None


def _as_id(path: Path, value: Any) -> Hashable:
    """JSON writes a tuple as a list. D3 puts the nodes themselves in place of an edge's ends."""
    if isinstance(value, dict) and "id" in value:
        return _as_id(path, value["id"])
    if value is None or isinstance(value, dict):
        raise unreadable(path, "JSON", f"{json.dumps(value):.40} cannot be a node's id.")
    return tuple(_as_id(path, part) for part in value) if isinstance(value, list) else value


def _ends_as_ids(ends: list[Hashable], ids: list[Hashable], prefer_positions: bool) -> list[Hashable]:
    """An end is a node's id, or that as text, or in D3's older files the node's position."""
    id_of = {str(node): node for node in ids} | {node: node for node in ids}
    found = [id_of.get(end, id_of.get(str(end), end)) for end in ends]
    positions = [end for end in ends if type(end) is int and 0 <= end < len(ids)]
    if len(positions) == len(ends) and (prefer_positions or not any(end in id_of for end in found)):
        return [ids[position] for position in positions]
    return found
