"""GraphML and GEXF. NetworkX's readers drop defaults and nested graphs, and refuse edges of mixed direction."""

from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nx_rnce._core.runtime.messages import warn
from nx_rnce.io.files.formats import reading_as, unreadable
from nx_rnce.io.files.listing import Listing
from nx_rnce.io.files.text import File

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_IS_DIRECTED = {"directed": True, "undirected": False, "mutual": False} | _BOOLEANS
_NUMERIC_TYPES = {"int": int, "integer": int, "long": int, "float": float, "double": float}
# GEXF has these in a node's or an edge's tag, and needs no declaration of them.
_GEXF_BUILT_INS = "label", "weight", "kind", "timestamp", "start", "end"


class _DeclaredAttribute(NamedTuple):
    name: str
    type_name: str | None = None

    def value(self, text: str | None) -> Any:
        """A text in the declared type. One that does not fit stays text."""
        if text is not None and self.type_name == "boolean":
            return _BOOLEANS.get(text.strip().lower(), text)
        if text is None or self.type_name not in _NUMERIC_TYPES:
            return text
        try:
            return _NUMERIC_TYPES[self.type_name](text)
        except ValueError:
            return text


class _DeclaredAttributes:
    """The attributes that a file declares for its nodes, or for its edges."""

    def __init__(self) -> None:
        self._by_id: dict[str | None, _DeclaredAttribute] = {}
        self.defaults: dict[str, Any] = {}

    def add(self, element: Element, attribute: _DeclaredAttribute, has_default_here: bool = True) -> None:
        self._by_id[element.get("id")] = attribute
        default = element.find("{*}default")
        if default is not None and has_default_here:
            self.defaults[attribute.name] = attribute.value(default.text)

    def parse(self, attribute_id: str | None, text: str | None) -> tuple[str, Any]:
        """An attribute's name and value. One that is not declared goes by its id."""
        attribute = self._by_id.get(attribute_id) or _DeclaredAttribute(attribute_id or "")
        return attribute.name, attribute.value(text)


def parse_graphml(file: File) -> Listing:
    root, graph = _first_graph(file, "GraphML")
    if graph.find(".//{*}hyperedge") is not None:
        raise unreadable(file.path, "GraphML", "it has hyperedges. Make each a node with an edge to its members.")
    of_nodes, of_edges = _graphml_declarations(root, "node"), _graphml_declarations(root, "edge")

    listing = Listing()
    for node in graph.iterfind(".//{*}node"):
        attributes = _graphml_attributes(node, of_nodes)
        if (drawn_label := node.find("{*}data/*/{*}NodeLabel")) is not None:  # as yEd has it
            attributes.setdefault("label", (drawn_label.text or "").strip())
        listing.nodes[_required(file.path, "GraphML", node, "id")] = attributes
    for subgraph in graph, *graph.iterfind(".//{*}graph"):
        default_direction = subgraph.get("edgedefault", graph.get("edgedefault", ""))
        for edge in subgraph.iterfind("{*}edge"):
            tail, head = (_required(file.path, "GraphML", edge, end) for end in ("source", "target"))
            directed = _IS_DIRECTED.get(edge.get("directed", default_direction).lower())
            listing.add_edge(tail, head, directed, _graphml_attributes(edge, of_edges))
    listing.add_unlisted_nodes()
    return listing


def _graphml_declarations(root: Element, owner: str) -> _DeclaredAttributes:
    declared = _DeclaredAttributes()
    for key in root.iterfind("{*}key"):
        attribute = _DeclaredAttribute(key.get("attr.name") or key.get("id", ""), key.get("attr.type"))
        declared.add(key, attribute, has_default_here=key.get("for", "all") in (owner, "all"))
    return declared


def _graphml_attributes(element: Element, declared: _DeclaredAttributes) -> dict[str, Any]:
    given = (declared.parse(data.get("key"), data.text) for data in element.iterfind("{*}data"))
    return declared.defaults | dict(given)


def parse_gexf(file: File) -> Listing:
    _, graph = _first_graph(file, "GEXF")
    of_nodes, of_edges = _gexf_declarations(graph, "node"), _gexf_declarations(graph, "edge")

    listing = Listing("label", relation="kind")
    for node in graph.iterfind(".//{*}node"):
        node_id = _required(file.path, "GEXF", node, "id")
        listing.nodes[node_id] = {"label": node_id} | _gexf_attributes(node, of_nodes)
    for edge in graph.iterfind(".//{*}edge"):
        tail, head = (_required(file.path, "GEXF", edge, end) for end in ("source", "target"))
        directed = _IS_DIRECTED.get(edge.get("type", graph.get("defaultedgetype", "")).lower())
        listing.add_edge(tail, head, directed, _gexf_attributes(edge, of_edges))
        for end in tail, head:
            listing.nodes.setdefault(end, {"label": end})
    return listing


def _gexf_declarations(graph: Element, owner: str) -> _DeclaredAttributes:
    declared = _DeclaredAttributes()
    for element in graph.iterfind(f"{{*}}attributes[@class='{owner}']/{{*}}attribute"):
        attribute_id = element.get("id", "")
        # Gephi knows the weight by its id, whatever its title.
        name = "weight" if attribute_id == "weight" else element.get("title") or attribute_id
        declared.add(element, _DeclaredAttribute(name, element.get("type")))
    return declared


def _gexf_attributes(element: Element, declared: _DeclaredAttributes) -> dict[str, Any]:
    built_in = {name: text for name in _GEXF_BUILT_INS if (text := element.get(name))}
    if len(element) == 0:
        return declared.defaults | built_in
    # What exists in several spells of time starts with the first, and ends with the last.
    if spells := element.findall("{*}spells/{*}spell"):
        lifetime = {"start": spells[0].get("start"), "end": spells[-1].get("end")}
        built_in = {name: text for name, text in lifetime.items() if text} | built_in
    given: dict[str, Any] = {}
    for entry in element.iterfind("{*}attvalues/{*}attvalue"):
        name, value = declared.parse(entry.get("for", entry.get("id", "")), entry.get("value"))
        # Values that change over time are joined into a text, which is then refused as a weight.
        given[name] = value if given.get(name, value) == value else f"{given[name]} then {value}"
    return declared.defaults | built_in | given


def _first_graph(file: File, format_title: str) -> tuple[Element, Element]:
    """The document's root, and the first graph in it."""
    with reading_as(file.path, format_title):
        root = ElementTree.fromstring(file.take_bytes().lstrip(b" \t\r\n"))
    graphs = root.findall("{*}graph")
    if not graphs:
        raise unreadable(file.path, format_title, "it has no <graph>.")
    if len(graphs) > 1:
        warn(f"{file.path} holds {len(graphs)} graphs, and the first is read. For another, save that alone.")
    return root, graphs[0]


def _required(path: Path, format_title: str, element: Element, name: str) -> str:
    value = element.get(name)
    if value is None:
        tag = element.tag.rpartition("}")[2]
        raise unreadable(path, format_title, f"the <{tag}> with {element.attrib} has no {name}.")
    return value
