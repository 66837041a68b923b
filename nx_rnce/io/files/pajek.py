"""Pajek. NetworkX's parser is not used, because it reads only one section of edges, and drops odd weights."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph import build
from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import Attributes, Listing
from nx_rnce.io.files.sniffing import Line
from nx_rnce.io.files.text import File

# A cell in double quotes with or without escapes, one in single quotes, or a word.
_CELL = re.compile(r""""((?:\\"|[^"])*)"(?!\S)|"([^"]*)"|'([^']*)'(?!\S)|(\S+)""")
# What may follow an edge's ends in place of a weight: how to draw it, or when it exists.
_NO_WEIGHT = re.compile(r"[wcpsal]|ap|l[prca]|lphi|fos|font|[hak][12]|[\[%].*", re.IGNORECASE)
_EDGE_SECTIONS = "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix", "*links"
# A project file goes on with these, each of which has a *Vertices of its own.
_NODE_DATA_SECTIONS = "*partition", "*vector", "*permutation", "*cluster", "*hierarchy"
_BYTES_PER_VERTEX = 300


@dataclass
class _Section:
    """A line that begins with a star, and the lines below it."""

    title: Line
    lines: list[Line] = field(default_factory=list)

    @property
    def kind(self) -> str:
        """Such as "*arcs"."""
        return self.title.cells[0].lower().partition(":")[0]

    @property
    def relation(self) -> str:
        """The number in `*Arcs :2 "likes"`."""
        found = re.search(r":(\d+)", " ".join(self.title.cells[:2]))
        return found[1] if found else ""


def parse_pajek(file: File) -> Listing:
    path = file.path
    vertices, *edge_sections = _first_network(path, _split_sections(file.take_text()))
    listing = _listing_of_vertices(path, vertices)
    # An edge names a vertex by its number, but some programs write its label.
    id_of = {attributes["label"]: node for node, attributes in listing.nodes.items()}
    id_of |= {node: node for node in listing.nodes}
    relation_names = {
        section.relation: section.title.cells[-1].lstrip(":") for section in edge_sections if section.relation
    }
    for section in edge_sections:
        if section.kind == "*matrix":
            _add_matrix(path, listing, section)
        else:
            _add_edges(path, listing, section, id_of, relation_names)
    return listing


def _add_edges(
    path: Path, listing: Listing, section: _Section, id_of: dict[Hashable, Hashable], relation_names: dict[str, str]
) -> None:
    """A line is an edge; or in a section such as *Arcslist, a vertex and all its neighbours."""

    def vertex(line: Line, cell: str) -> Hashable:
        node = id_of.get(cell, id_of.get(cell.lstrip("0")))
        if node is None:
            raise _bad_line(path, line, f"names the vertex {cell!r}, which is not one of the {len(listing.nodes)}")
        return node

    directed = None if section.kind == "*links" else section.kind.startswith("*arcs")  # Infomap's *Links do not say
    lists_neighbours = section.kind.endswith("list")
    section_relation = section.relation if len(relation_names) > 1 else None
    for line in section.lines:
        cells, relation = line.cells, section_relation
        if cells[0].endswith(":"):  # as in "2: 1 5", a line may give its own relation
            relation, cells = cells[0][:-1], cells[1:]
        attributes = {} if relation is None else {"relation": relation_names.get(relation, relation)}
        if lists_neighbours:
            for cell in cells[1:]:
                listing.add_edge(vertex(line, cells[0]), vertex(line, cell), directed, attributes)
        elif len(cells) < 2:
            raise _bad_line(path, line, "has no two vertices")
        else:
            attributes = _edge_attributes(cells[2:]) | attributes
            listing.add_edge(vertex(line, cells[0]), vertex(line, cells[1]), directed, attributes)


def _bad_line(path: Path, line: Line, fault: str) -> ValueError:
    return unreadable(path, "Pajek", f"line {line.number} {fault}. Correct it, or make it a comment with %.")


def _split_cells(text: str) -> list[str]:
    if '"' not in text and "'" not in text:
        return text.split()
    return ["".join(parts).replace('\\"', '"').replace("&#34;", '"') for parts in _CELL.findall(text)]


def _split_sections(text: str) -> list[_Section]:
    sections: list[_Section] = []
    for number, written in enumerate(text.split("\n"), 1):
        written = written.strip(" \t\x1a")  # DOS ended its files with \x1a
        if written.startswith(("%", "# ")) or not (cells := _split_cells(written)):
            continue
        if written.startswith("*"):
            sections.append(_Section(Line(number, cells)))
        elif sections:
            sections[-1].lines.append(Line(number, cells))
    return sections


def _first_network(path: Path, sections: list[_Section]) -> list[_Section]:
    """Its section of vertices, and then those of edges."""
    networks: list[list[_Section]] = []
    in_node_data = False
    for section in sections:
        if section.kind in ("*network", *_NODE_DATA_SECTIONS):
            in_node_data = section.kind != "*network"
        elif section.kind == "*vertices" and not in_node_data:
            networks.append([section])
        elif section.kind in _EDGE_SECTIONS and networks:
            networks[-1].append(section)
        elif networks and section.lines and not in_node_data:
            raise _bad_line(path, section.title, f"begins the unknown section {section.title.cells[0]}")
    if not networks:
        raise unreadable(path, "Pajek", "it has no *Vertices. If it lists one edge a line, pass format='edgelist'.")
    if len(networks) > 1:
        warn(f"{path} holds {len(networks)} networks, and the first is read. For another, save that alone.")
    return networks[0]


def _listing_of_vertices(path: Path, section: _Section) -> Listing:
    """`*Vertices 7 4` has seven, of which the first four are one side. A vertex without a line goes by its number."""
    counts = re.match(r"([0-9]{1,18})(?: ([0-9]{1,18}))?(?!\S)", " ".join(section.title.cells[1:]))
    if not counts or int(counts[2] or 0) > int(counts[1]):
        raise _bad_line(path, section.title, "must give the number of vertices")
    count = int(counts[1])
    build.check_size(count, 0)
    require_memory(count * _BYTES_PER_VERTEX, f"{path}, with {count:,} vertices,", "Check its line *Vertices.")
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


def _edge_attributes(cells: list[str]) -> dict[str, str]:
    """After an edge's ends may come a weight, and then keys with their values."""
    weight = {}
    if cells and not _NO_WEIGHT.fullmatch(cells[0]):
        weight, cells = {"weight": cells[0]}, cells[1:]
    return dict(zip(cells[::2], cells[1::2], strict=False)) | weight


def _add_matrix(path: Path, listing: Listing, section: _Section) -> None:
    """A row may run over several lines. In a two-mode network, rows are the first side and columns the second."""
    nodes = list(listing.nodes)
    cells = [cell for line in section.lines for cell in line.cells]
    two_mode = listing.first_side is not None and len(cells) != len(nodes) ** 2
    rows, columns = (nodes[: listing.first_side], nodes[listing.first_side :]) if two_mode else (nodes, nodes)
    if len(cells) != len(rows) * len(columns):
        raise _bad_line(path, section.title, f"begins {len(cells)} cells, and not {len(rows)} rows of {len(columns)}")
    for at, cell in enumerate(cells):
        if cell.strip("0.,"):  # it is not zero
            row, column = divmod(at, len(columns))
            listing.add_edge(rows[row], columns[column], not two_mode, {"weight": cell})
