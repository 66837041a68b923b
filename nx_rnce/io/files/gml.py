"""GML. NetworkX's parser reads 1e-05 as 1, and refuses repeated edges."""

import re
from pathlib import Path
from typing import Any

from networkx.readwrite.gml import unescape

from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import Listing
from nx_rnce.io.files.text import File

_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]"]|[^\s\[\]"]+')
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_REAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[-+]?(nan|inf)", re.IGNORECASE)
# Keys with their values, which are texts, numbers or such lists again.
_Pairs = list[tuple[str, Any]]


def parse_gml(file: File) -> Listing:
    path = file.path
    graphs = [value for key, value in _tree(path, file.take_text()) if key == "graph" and isinstance(value, list)]
    if len(graphs) != 1:
        raise unreadable(path, "GML", f"it has {len(graphs)} sections 'graph [ ... ]', and must have one.")
    said = next((value for key, value in graphs[0] if key == "directed"), None)
    directed, listing = None if said is None else str(said).lower() not in ("0", "false"), Listing("label")
    for kind, pairs in graphs[0]:
        if kind not in ("node", "edge"):
            continue
        own = _attributes(pairs) if isinstance(pairs, list) else {}
        needed, number = (
            (["id"], len(listing.nodes)) if kind == "node" else (["source", "target"], len(listing.directed))
        )
        ids = [own.pop(key, None) for key in needed]
        ids = [None if each is None or isinstance(each, list) else str(each) for each in ids]
        if None in ids:
            raise unreadable(path, "GML", f"{kind} number {number + 1} must have one {' and one '.join(needed)}.")
        if kind == "edge":
            listing.add_edge(ids[0], ids[1], directed, own)
        elif listing.nodes.setdefault(ids[0], own) is not own:
            raise unreadable(path, "GML", f"two nodes have the id {ids[0]}. Give each its own.")
    return listing


def _attributes(pairs: _Pairs) -> dict[str, Any]:
    """A repeated key has a list of values."""
    values: dict[str, list[Any]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(value)
    # NetworkX marks a list of one value so.
    lists = {key: [each for each in own if each != "_networkx_list_start"] for key, own in values.items()}
    return {key: own[0] if len(values[key]) == 1 and own else own for key, own in lists.items()}


def _tree(path: Path, text: str) -> _Pairs:
    stack: list[_Pairs] = [[]]
    key = None
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token[0] == "#":
            continue
        if key is None and token == "]" and len(stack) > 1:
            stack.pop()
        elif key is None and (token[0].isalpha() or token[0] == "_") and "\\" not in token:
            key = token
        elif key is None or token in ("]", '"'):
            line, expected = text.count("\n", 0, found.start()) + 1, "a key" if key is None else f"the value of {key}"
            raise unreadable(path, "GML", f"line {line} has {token[:40]!r} where {expected} should be.")
        else:
            value: Any = [] if token == "[" else _value(token)
            stack[-1].append((key, value))
            if token == "[":
                stack.append(value)
            key = None
    if key is not None or len(stack) > 1:
        raise unreadable(path, "GML", "it ends before its last ']'. Was it cut short?")
    return stack[0]


def _value(token: str) -> str | int | float:
    if _INTEGER.fullmatch(token):
        return int(token)
    if token[0] != '"':
        return float(token) if _REAL.fullmatch(token) else token
    inside = " ".join(line.strip() for line in token.split("\n"))[1:-1]
    return unescape(inside) if "&" in inside else inside
