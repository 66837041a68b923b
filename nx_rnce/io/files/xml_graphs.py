"""GraphML and GEXF. NetworkX's readers drop defaults and nested graphs, and refuse edges of mixed direction."""

import contextlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nx_rnce._core.runtime.messages import warn
from nx_rnce.io.files.formats import reading_as, unreadable
from nx_rnce.io.files.listing import Listing
from nx_rnce.io.files.text import File

_DIRECTED = dict.fromkeys(("directed", "true", "1"), True) | dict.fromkeys(
    ("undirected", "false", "0", "mutual"), False
)
_NUMERIC = {"int": int, "integer": int, "long": int, "float": float, "double": float}


def _declared(text: str | None, kind: str | None) -> Any:
    """A value in the type that the file declares for it. One that does not fit stays text."""
    if text is not None and kind == "boolean":
        return _DIRECTED.get(text.strip().lower(), text)
    with contextlib.suppress(KeyError, TypeError, ValueError):
        return _NUMERIC[kind or ""](text)
    return text


def parse_graphml(file: File) -> Listing:
    root, graph = _first_graph(file, "GraphML")
    if graph.find(".//{*}hyperedge") is not None:
        raise unreadable(file.path, "GraphML", "it has hyperedges. Make each a node with an edge to its members.")
    keys = root.findall("{*}key")
    names = {key.get("id"): key.get("attr.name") or key.get("id", "") for key in keys}
    kinds = {key.get("id"): key.get("attr.type") for key in keys}
    defaults = [(key, default.text) for key in keys if (default := key.find("{*}default")) is not None]

    def attributes(element: Element, kind: str) -> dict[str, Any]:
        texts = [(key.get("id"), text) for key, text in defaults if key.get("for", "all") in (kind, "all")]
        texts += [(own.get("key"), own.text) for own in element.iterfind("{*}data")]
        return {names.get(key, key or ""): _declared(text, kinds.get(key)) for key, text in texts}

    listing = Listing()
    for node in graph.iterfind(".//{*}node"):
        own = listing.nodes[_required(file.path, "GraphML", node, "id")] = attributes(node, "node")
        if (drawn := node.find("{*}data/*/{*}NodeLabel")) is not None:  # as yEd has it
            own.setdefault("label", (drawn.text or "").strip())
    for part in graph, *graph.iterfind(".//{*}graph"):
        usual = part.get("edgedefault", graph.get("edgedefault", ""))
        for edge in part.iterfind("{*}edge"):
            tail, head = (_required(file.path, "GraphML", edge, end) for end in ("source", "target"))
            listing.add_edge(tail, head, _DIRECTED.get(edge.get("directed", usual).lower()), attributes(edge, "edge"))
    listing.add_unlisted_nodes()
    return listing


def parse_gexf(file: File) -> Listing:
    _, graph = _first_graph(file, "GEXF")
    declared: dict[tuple[str, str | None], tuple[str, str | None]] = {}  # the name and the type
    defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
    for kind, own_defaults in defaults.items():
        for each in graph.iterfind(f"{{*}}attributes[@class='{kind}']/{{*}}attribute"):
            name = "weight" if each.get("id") == "weight" else each.get("title") or each.get("id", "")
            declared[kind, each.get("id")] = name, each.get("type")
            if (default := each.find("{*}default")) is not None:
                own_defaults[name] = _declared(default.text, each.get("type"))

    def attributes(element: Element, kind: str) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for each in element.iterfind("{*}attvalues/{*}attvalue"):
            key = each.get("for", each.get("id", ""))
            name, its_type = declared.get((kind, key), (key, None))
            value = _declared(each.get("value"), its_type)
            # One that changes over time has several values, which make no weight.
            own[name] = f"{own[name]} then {value}" if own.get(name, value) != value else value
        built_in = {name: element.get(name) for name in ("label", "weight", "kind", "timestamp") if element.get(name)}
        return defaults[kind] | built_in | own

    listing = Listing("label", relation="kind")
    for node in graph.iterfind(".//{*}node"):
        own_id = _required(file.path, "GEXF", node, "id")
        listing.nodes[own_id] = {"label": own_id} | attributes(node, "node")
    for edge in graph.iterfind(".//{*}edge"):
        tail, head = (_required(file.path, "GEXF", edge, end) for end in ("source", "target"))
        directed = _DIRECTED.get(edge.get("type", graph.get("defaultedgetype", "")).lower())
        listing.add_edge(tail, head, directed, attributes(edge, "edge"))
        for end in tail, head:
            listing.nodes.setdefault(end, {"label": end})
    return listing


def _first_graph(file: File, kind: str) -> tuple[Element, Element]:
    with reading_as(file.path, kind):
        root = ElementTree.fromstring(file.take_bytes().lstrip(b" \t\r\n"))
    graphs = root.findall("{*}graph")
    if not graphs:
        raise unreadable(file.path, kind, "it has no <graph>.")
    if len(graphs) > 1:
        warn(f"{file.path} holds {len(graphs)} graphs, and the first is read. For another, save that alone.")
    return root, graphs[0]


def _required(path: Path, kind: str, element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise unreadable(path, kind, f"the <{element.tag.rpartition('}')[2]}> with {element.attrib} has no {name}.")
    return value
