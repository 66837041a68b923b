"""Pajek. NetworkX's parser reads one section of edges, and takes a weight that it cannot read for none."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph import build
from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import NO_ATTRIBUTES, Attributes, Listing
from nx_rnce.io.files.sniffing import Line
from nx_rnce.io.files.text import File

_CELL = re.compile(r""""((?:\\"|[^"])*)"(?!\S)|"([^"]*)"|'([^']*)'(?!\S)|(\S+)""")
# What may follow an edge's ends in place of a weight: how to draw it, or when it exists.
_NO_WEIGHT = re.compile(r"[wcpsal]|ap|l[prca]|lphi|fos|font|[hak][12]|[\[%].*", re.IGNORECASE)
_OF_EDGES = "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix", "*links"
# A project file goes on with these, each of which has a *Vertices of its own.
_BESIDE_THE_NETWORK = "*partition", "*vector", "*permutation", "*cluster", "*hierarchy"
_BYTES_A_VERTEX = 300


@dataclass
class _Section:
    title: Line
    lines: list[Line] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.title.cells[0].lower().partition(":")[0]

    @property
    def relation(self) -> str:
        """The number in `*Arcs :2 "likes"`."""
        found = re.search(r":(\d+)", " ".join(self.title.cells[:2]))
        return found[1] if found else ""


def parse_pajek(file: File) -> Listing:
    path = file.path
    vertices, *others = _first_network(path, _sections(file.take_text()))
    listing = _vertices(path, vertices)
    # A vertex is named by its number, but some programs write its label.
    ids = {own["label"]: node for node, own in listing.nodes.items()} | {node: node for node in listing.nodes}

    def vertex(line: Line, cell: str) -> Hashable:
        if (node := ids.get(cell, ids.get(cell.lstrip("0")))) is None:
            raise _bad_line(path, line, f"names the vertex {cell!r}, which is not one of the {len(listing.nodes)}")
        return node

    names = {each.relation: each.title.cells[-1].lstrip(":") for each in others if each.relation}
    for section in others:
        # Infomap's *Links leave the direction open.
        directed = None if section.kind == "*links" else section.kind.startswith("*arcs")
        if section.kind == "*matrix":
            _add_matrix(path, listing, section)
            continue
        for line in section.lines:
            is_numbered = line.cells[0].endswith(":")
            cells, relation = line.cells[is_numbered:], line.cells[0][:-1] if is_numbered else section.relation
            own = {"relation": names.get(relation, relation)} if len(names) > 1 or is_numbered else NO_ATTRIBUTES
            if section.kind.endswith("list"):
                for cell in cells[1:]:
                    listing.add_edge(vertex(line, cells[0]), vertex(line, cell), directed, own)
            elif len(cells) < 2:
                raise _bad_line(path, line, "has no two vertices")
            else:
                listing.add_edge(
                    vertex(line, cells[0]), vertex(line, cells[1]), directed, {**_attributes(cells[2:]), **own}
                )
    return listing


def _bad_line(path: Path, line: Line, fault: str) -> ValueError:
    return unreadable(path, "Pajek", f"line {line.number} {fault}. Correct it, or make it a comment with %.")


def _cells(text: str) -> list[str]:
    if '"' not in text and "'" not in text:
        return text.split()
    return ["".join(parts).replace('\\"', '"').replace("&#34;", '"') for parts in _CELL.findall(text)]


def _sections(text: str) -> list[_Section]:
    sections: list[_Section] = []
    for number, written in enumerate(text.split("\n"), 1):
        written = written.strip(" \t\x1a")  # DOS ended its files with the last
        if written.startswith(("%", "# ")) or not (cells := _cells(written)):
            continue
        if written.startswith("*"):
            sections.append(_Section(Line(number, cells)))
        elif sections:
            sections[-1].lines.append(Line(number, cells))
    return sections


def _first_network(path: Path, sections: list[_Section]) -> list[_Section]:
    networks: list[list[_Section]] = []
    beside = False
    for section in sections:
        if section.kind in ("*network", *_BESIDE_THE_NETWORK):
            beside = section.kind != "*network"
        elif section.kind == "*vertices" and not beside:
            networks.append([section])
        elif section.kind in _OF_EDGES and networks:
            networks[-1].append(section)
        elif networks and section.lines and not beside:
            raise _bad_line(path, section.title, f"begins the unknown section {section.title.cells[0]}")
    if not networks:
        raise unreadable(path, "Pajek", "it has no *Vertices. If it lists one edge a line, pass format='edgelist'.")
    if len(networks) > 1:
        warn(f"{path} holds {len(networks)} networks, and the first is read. For another, save that alone.")
    return networks[0]


def _vertices(path: Path, section: _Section) -> Listing:
    counts = re.match(r"([0-9]{1,18})(?: ([0-9]{1,18}))?(?!\S)", " ".join(section.title.cells[1:]))
    if not counts or int(counts[2] or 0) > int(counts[1]):
        raise _bad_line(path, section.title, "must give the number of vertices")
    count = int(counts[1])
    build.check_size(count, 0)
    require_memory(count * _BYTES_A_VERTEX, f"{path}, with {count:,} vertices,", "Check its line *Vertices.")
    labels: dict[str, str] = {}
    for line in section.lines:
        number = line.cells[0].lstrip("0") or "0"
        if number in labels or len(labels) == count:
            raise _bad_line(path, line, "repeats a vertex, or is one more than *Vertices says")
        labels[number] = line.cells[1] if len(line.cells) > 1 else number
    if len(labels) < count:
        numbers = [str(number) for number in range(1, count + 1)]
        if strange := labels.keys() - numbers:
            raise unreadable(path, "Pajek", f"the vertex {min(strange)!r} is not a number from 1 to {count}.")
        labels = {number: labels.get(number, number) for number in numbers}
    nodes: dict[Hashable, Attributes] = {number: {"label": label} for number, label in labels.items()}
    return Listing("label", first_side=int(counts[2] or 0) or None, nodes=nodes)


def _attributes(cells: list[str]) -> Attributes:
    weighted = bool(cells) and not _NO_WEIGHT.fullmatch(cells[0])
    rest = cells[weighted:]
    return dict(zip(rest[::2], rest[1::2], strict=False)) | ({"weight": cells[0]} if weighted else {})


def _add_matrix(path: Path, listing: Listing, section: _Section) -> None:
    """A row may run over several lines. In a two-mode network, rows are the first side and columns the second."""
    nodes, cells = list(listing.nodes), [cell for line in section.lines for cell in line.cells]
    two_mode = listing.first_side is not None and len(cells) != len(nodes) ** 2
    rows, columns = (nodes[: listing.first_side], nodes[listing.first_side :]) if two_mode else (nodes, nodes)
    if len(cells) != len(rows) * len(columns):
        raise _bad_line(path, section.title, f"begins {len(cells)} cells, and not {len(rows)} rows of {len(columns)}")
    for at, cell in enumerate(cells):
        if cell.strip("0.,"):
            listing.add_edge(rows[at // len(columns)], columns[at % len(columns)], not two_mode, {"weight": cell})
