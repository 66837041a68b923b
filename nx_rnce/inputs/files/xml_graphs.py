"""GraphML and GEXF. NetworkX's readers drop defaults and nested graphs, and refuse edges of mixed direction."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nx_rnce.inputs.files.formats import reading_as, unreadable
from nx_rnce.inputs.files.listing import Listing
from nx_rnce.inputs.files.text import File
from nx_rnce.runtime.messages import warn

_DIRECTED = {
    "directed": True,
    "true": True,
    "1": True,
    "undirected": False,
    "false": False,
    "0": False,
    "mutual": False,
}


def parse_graphml(file: File) -> Listing:
    root, graph = _first_graph(file, "GraphML")
    if graph.find(".//{*}hyperedge") is not None:
        raise unreadable(file.path, "GraphML", "it has hyperedges. Make each a node with an edge to its members.")
    keys = root.findall("{*}key")
    names = {key.get("id"): key.get("attr.name") or key.get("id", "") for key in keys}
    defaults = {
        kind: {
            names[key.get("id")]: default.text
            for key in keys
            if key.get("for", "all") in (kind, "all") and (default := key.find("{*}default")) is not None
        }
        for kind in ("node", "edge")
    }

    def attributes(element: Element, kind: str) -> dict[str, str | None]:
        data = element.iterfind("{*}data")
        return defaults[kind] | {names.get(own.get("key"), own.get("key", "")): own.text for own in data}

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
    names: dict[str, dict[str | None, str]] = {"node": {}, "edge": {}}
    defaults: dict[str, dict[str, str | None]] = {"node": {}, "edge": {}}
    for kind in names:
        for declared in graph.iterfind(f"{{*}}attributes[@class='{kind}']/{{*}}attribute"):
            name = names[kind][declared.get("id")] = declared.get("title") or declared.get("id", "")
            if (default := declared.find("{*}default")) is not None:
                defaults[kind][name] = default.text

    def attributes(element: Element, kind: str) -> dict[str, str | None]:
        own: dict[str, str | None] = {}
        for each in element.iterfind("{*}attvalues/{*}attvalue"):
            key = each.get("for", each.get("id", ""))
            name, value = names[kind].get(key, key), each.get("value")
            # One that changes over time has several values, which make no weight.
            own[name] = f"{own[name]} then {value}" if own.get(name, value) != value else value
        return (
            defaults[kind] | {name: element.get(name) for name in ("label", "weight") if name in element.attrib} | own
        )

    listing = Listing("label")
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
