"""Text that gives each node with its neighbours: adjacency lists, SIF and LGL."""

import re
from collections.abc import Hashable, Iterable

from nx_rnce._core.options.declarations import FileOptions
from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import NO_ATTRIBUTES, Attributes, Listing
from nx_rnce.io.files.sniffing import SPACES, cut_into_lines, guess_list_separator, separator
from nx_rnce.io.files.text import File

_SAMPLE_CHARACTERS = 1 << 16
_NAME_OF_NEIGHBOURS = re.compile("neighbou?rs|targets|friends", re.IGNORECASE)
_NAME_IN_LIST = re.compile(r"""[^\s,;|'"\[\]{}]+""")

# A node, its neighbours, and the attributes of the edges to those.
_Neighbours = tuple[str, list[str], Attributes]


def parse_adjacency_list(file: File, options: FileOptions) -> Listing:
    """A line is a node and its neighbours, perhaps with a colon between."""
    text = file.take_text()
    sample = [line for line in text[:_SAMPLE_CHARACTERS].split("\n") if re.match(r"[^#%\s]", line)]
    whole_lines = sample[:-1] or sample  # the last may be cut short
    if all(re.match(r"[^\s:]+:(\s|$)", line) for line in whole_lines):
        sep = options.sep or ("," if "," in text else SPACES)
        text = re.sub(r"(?m)^([^\s:]+):", lambda found: found[1] + separator(sep), text)
    else:
        sep = options.sep or guess_list_separator(sample)
    lines = cut_into_lines(text, sep, options.comments)
    for line in lines:
        if not line.cells[0]:
            raise unreadable(file.path, "adjacency list", f"line {line.number} does not begin with a node.")
    rows = [line.cells for line in lines]
    has_header = len(rows) > 1 and len(rows[0]) == 2 and _NAME_OF_NEIGHBOURS.fullmatch(rows[0][1])
    rows = with_cells_opened(rows[1:] if has_header else rows)
    listing = _listing(((row[0], row[1:], NO_ATTRIBUTES) for row in rows), options)
    listing.may_have_sides = options.bipartite is None
    return listing


def with_cells_opened(rows: list[list[str]]) -> list[list[str]]:
    """Rows like `a, "[b, c]"` with a cell for each neighbour, if most of those are nodes. Otherwise `rows` itself."""
    if any(len(row) > 2 for row in rows):
        return rows
    nodes = {row[0] for row in rows}
    opened = [row if row[-1] in nodes else [row[0], *_NAME_IN_LIST.findall(row[1])] for row in rows]
    listed = [cell for row in opened if len(row) > 2 for cell in row[1:]]
    # The rows may be only the first of many, so among numbered nodes any number counts as one.
    are_numbered = all(row[0].isdecimal() for row in rows[1:])
    listed_nodes = sum(cell in nodes or (are_numbered and cell.isdecimal()) for cell in listed)
    return opened if 2 * listed_nodes > len(listed) else rows


def parse_sif(file: File, options: FileOptions) -> Listing:
    """A line is a node, a relation and neighbours. Tabs separate them if there are any, and otherwise blanks."""
    text = file.take_text()
    lines = cut_into_lines(text, options.sep or ("\t" if "\t" in text else SPACES), options.comments)
    has_relations = any(any(line.cells[2:]) for line in lines)  # some programs write pairs and nothing else
    rows: list[_Neighbours] = []
    for number, (node, *rest) in lines:
        neighbours = rest[1:] if has_relations else rest
        if not node or (any(rest) and not any(neighbours)):
            raise unreadable(file.path, "SIF", f"line {number} must be a node alone, or a node, a relation and nodes.")
        rows.append((node, neighbours, {"interaction": rest[0]} if has_relations and rest else NO_ATTRIBUTES))
    return _listing(rows, options)


def _listing(rows: Iterable[_Neighbours], options: FileOptions) -> Listing:
    """The nodes that begin lines come first. With `bipartite`, they are one side, and their neighbours the other."""
    has_sides = bool(options.bipartite)
    listing = Listing("label" if has_sides else "id", relation="interaction")
    neighbour_nodes: dict[Hashable, Attributes] = {}
    for node, neighbours, attributes in rows:
        tail = ("source", node) if has_sides else node
        listing.nodes[tail] = {"label": node} if has_sides else NO_ATTRIBUTES
        for neighbour in filter(None, neighbours):
            head = ("target", neighbour) if has_sides else neighbour
            neighbour_nodes[head] = {"label": neighbour} if has_sides else NO_ATTRIBUTES
            listing.add_edge(tail, head, None, attributes)
    listing.first_side = len(listing.nodes) if has_sides else None
    listing.nodes |= neighbour_nodes
    return listing


def parse_lgl(file: File) -> Listing:
    """A line `# node`, and then a line for each neighbour, perhaps with a weight."""
    listing = Listing()
    node = None
    for number, line in enumerate(file.take_text().split("\n"), 1):
        cells = line.split()
        if not cells:
            continue
        if line.startswith("#") and len(line[1:].split()) == 1:
            node = line[1:].strip()
            listing.nodes[node] = NO_ATTRIBUTES
        elif node is None or len(cells) > 2:
            raise unreadable(file.path, "LGL", f"line {number} must be '# node', or a neighbour of the node above.")
        else:
            listing.add_edge(node, cells[0], None, {"weight": cells[1]} if len(cells) == 2 else NO_ATTRIBUTES)
    listing.add_unlisted_nodes()
    return listing
