"""GML. NetworkX's parser is not used, because it reads 1e-05 as 1, and refuses repeated edges."""

import re
from pathlib import Path
from typing import Any

from networkx.readwrite.gml import unescape

from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import Listing
from nx_rnce.io.files.text import File

# A quoted text, a comment, a bracket, a stray quote, or a word.
_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]"]|[^\s\[\]"]+')
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_REAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[-+]?(nan|inf)", re.IGNORECASE)
# NetworkX writes a list as a repeated key, and puts this before a list of one value.
_LIST_MARK = "_networkx_list_start"

# What stands between two brackets: keys with their values, which are texts, numbers or such sections again.
_KeysAndValues = list[tuple[str, Any]]


def parse_gml(file: File) -> Listing:
    path = file.path
    graphs = [value for key, value in _parse_sections(path, file.take_text()) if key == "graph" and type(value) is list]
    if len(graphs) != 1:
        raise unreadable(path, "GML", f"it has {len(graphs)} sections 'graph [ ... ]', and must have one.")
    said = next((value for key, value in graphs[0] if key == "directed"), None)
    directed = None if said is None else str(said).lower() not in ("0", "false")

    listing = Listing("label")
    for key, value in graphs[0]:
        if key == "node":
            attributes = _attributes(value)
            (node,) = _pop_ids(path, attributes, ["id"], f"node number {len(listing.nodes) + 1}")
            if node in listing.nodes:
                raise unreadable(path, "GML", f"two nodes have the id {node}. Give each its own.")
            listing.nodes[node] = attributes
        elif key == "edge":
            attributes = _attributes(value)
            tail, head = _pop_ids(path, attributes, ["source", "target"], f"edge number {len(listing.directed) + 1}")
            listing.add_edge(tail, head, directed, attributes)
    return listing


def _pop_ids(path: Path, attributes: dict[str, Any], keys: list[str], owner: str) -> list[str]:
    ids = [attributes.pop(key, None) for key in keys]
    if any(value is None or isinstance(value, list) for value in ids):
        raise unreadable(path, "GML", f"{owner} must have one {' and one '.join(keys)}.")
    return list(map(str, ids))


def _attributes(section: Any) -> dict[str, Any]:
    """A node's or an edge's section as a dict, in which a repeated key has a list of values."""
    if not isinstance(section, list):
        return {}
    values_of: dict[str, list[Any]] = {}
    for key, value in section:
        values_of.setdefault(key, []).append(value)
    attributes = {}
    for key, values in values_of.items():
        is_single = len(values) == 1 and values[0] != _LIST_MARK
        attributes[key] = values[0] if is_single else [value for value in values if value != _LIST_MARK]
    return attributes


def _parse_sections(path: Path, text: str) -> _KeysAndValues:
    """The whole text as one section."""
    open_sections: list[_KeysAndValues] = [[]]
    key = None  # the one whose value comes next
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token[0] == "#":
            continue
        if key is None and token == "]" and len(open_sections) > 1:
            open_sections.pop()
        elif key is None and (token[0].isalpha() or token[0] == "_") and "\\" not in token:
            key = token
        elif key is None or token in ("]", '"'):
            line = text.count("\n", 0, found.start()) + 1
            expected = "a key" if key is None else f"the value of {key}"
            raise unreadable(path, "GML", f"line {line} has {token[:40]!r} where {expected} should be.")
        elif token == "[":
            section: _KeysAndValues = []
            open_sections[-1].append((key, section))
            open_sections.append(section)
            key = None
        else:
            open_sections[-1].append((key, _parse_value(token)))
            key = None
    if key is not None or len(open_sections) > 1:
        raise unreadable(path, "GML", "it ends before its last ']'. Was it cut short?")
    return open_sections[0]


def _parse_value(token: str) -> str | int | float:
    if _INTEGER.fullmatch(token):
        return int(token)
    if token[0] != '"':
        return float(token) if _REAL.fullmatch(token) else token
    text = " ".join(line.strip() for line in token.split("\n"))[1:-1]
    return unescape(text) if "&" in text else text
