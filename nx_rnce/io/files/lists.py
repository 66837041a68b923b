"""Text that gives each node with its neighbours: adjacency lists, SIF and LGL."""

import re
from collections.abc import Iterable

from nx_rnce._core.options.declarations import FileOptions
from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import NO_ATTRIBUTES, Attributes, Listing
from nx_rnce.io.files.sniffing import SPACES, cut_into_lines, guess_list_separator, separator
from nx_rnce.io.files.text import File

_SAMPLE = 1 << 16
_HEADER = re.compile("neighbou?rs|targets|friends", re.IGNORECASE)


def parse_adjacency_list(file: File, options: FileOptions) -> Listing:
    """A line is a node and its neighbours, perhaps with a colon between."""
    text = file.take_text()
    sample = [line for line in text[:_SAMPLE].split("\n") if re.match(r"[^#%\s]", line)]
    if all(re.match(r"[^\s:]+:(\s|$)", line) for line in sample[:-1] or sample):
        sep = options.sep or ("," if "," in text else SPACES)
        text = re.sub(r"(?m)^([^\s:]+):", lambda found: found[1] + separator(sep), text)
    else:
        sep = options.sep or guess_list_separator(sample)
    lines = cut_into_lines(text, sep, options.comments)
    if unnamed := next((line for line in lines if not line.cells[0]), None):
        raise unreadable(file.path, "adjacency list", f"line {unnamed.number} does not begin with a node.")
    rows = [line.cells for line in lines]
    if len(rows) > 1 and len(rows[0]) == 2 and _HEADER.fullmatch(rows[0][1]):
        del rows[0]
    return _listing(((row[0], row[1:], NO_ATTRIBUTES) for row in with_cells_opened(rows)), options)


def with_cells_opened(rows: list[list[str]]) -> list[list[str]]:
    """Rows like `a, "[b, c]"` with a cell for each neighbour, if most of those are nodes. Others as they are."""
    if any(len(row) > 2 for row in rows):
        return rows
    firsts = {row[0] for row in rows}
    opened = [row if row[-1] in firsts else [row[0], *re.findall(r"""[^\s,;|'"\[\]{}]+""", row[1])] for row in rows]
    listed = [cell for row in opened if len(row) > 2 for cell in row[1:]]
    # The rows may be only the first of many, so among numbers any number will do.
    numbered = all(row[0].isdecimal() for row in rows[1:])
    nodes = sum(cell in firsts or (numbered and cell.isdecimal()) for cell in listed)
    return opened if 2 * nodes > len(listed) else rows


def parse_sif(file: File, options: FileOptions) -> Listing:
    """A line is a node, a relation and neighbours. Tabs separate if there are any, and otherwise blanks."""
    text = file.take_text()
    lines = cut_into_lines(text, options.sep or ("\t" if "\t" in text else SPACES), options.comments)
    # Some programs write pairs and nothing else.
    first = 2 if any(any(line.cells[2:]) for line in lines) else 1
    for line in lines:
        if not line.cells[0] or (any(line.cells[1:]) and not any(line.cells[first:])):
            raise unreadable(
                file.path, "SIF", f"line {line.number} must be a node alone, or a node, a relation and nodes."
            )
    relations = ({"interaction": line.cells[1]} if first == 2 and line.cells[1:] else NO_ATTRIBUTES for line in lines)
    return _listing(
        ((line.cells[0], line.cells[first:], own) for line, own in zip(lines, relations, strict=True)), options
    )


def _listing(rows: Iterable[tuple[str, list[str], Attributes]], options: FileOptions) -> Listing:
    listing = Listing("label" if options.bipartite else "id", relation="interaction")
    others = {}
    for node, neighbours, attributes in rows:
        tail = ("source", node) if options.bipartite else node
        listing.nodes[tail] = {"label": node} if options.bipartite else NO_ATTRIBUTES
        for neighbour in filter(None, neighbours):
            head = ("target", neighbour) if options.bipartite else neighbour
            others[head] = {"label": neighbour} if options.bipartite else NO_ATTRIBUTES
            listing.add_edge(tail, head, None, attributes)
    listing.first_side = len(listing.nodes) if options.bipartite else None
    listing.nodes.update(others.items())
    return listing


def parse_lgl(file: File) -> Listing:
    """A line `# node`, and then a line for each neighbour, perhaps with a weight."""
    listing, node = Listing(), None
    for number, line in enumerate(file.take_text().split("\n"), 1):
        if not (cells := line.split()):
            continue
        if line.startswith("#") and len(named := line[1:].split()) == 1:
            node = named[0]
            listing.nodes[node] = NO_ATTRIBUTES
        elif node is None or len(cells) > 2:
            raise unreadable(file.path, "LGL", f"line {number} must be '# node', or a neighbour of the node above.")
        else:
            listing.add_edge(node, cells[0], None, {"weight": cells[1]} if cells[1:] else NO_ATTRIBUTES)
    listing.add_unlisted_nodes()
    return listing
