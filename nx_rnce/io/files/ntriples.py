"""N-Triples: a subject, a predicate and an object on each line."""

import re

from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import Listing
from nx_rnce.io.files.text import File

_RESOURCE = r"(?:<([^>]*)>|(_:\S*[^\s.]))"
_TRIPLE = re.compile(rf'\s*{_RESOURCE}\s*<([^>]*)>\s*(?:{_RESOURCE}|".*"\S*)\s*\.\s*(?:#.*)?')


def parse_ntriples(file: File) -> Listing:
    """Nodes and relations go by their IRIs. A literal is a value and no node, so its row is left out."""
    listing, relations, literals = Listing(has_types=True), dict[str, dict[str, str]](), 0
    for number, line in enumerate(file.take_text().split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not (found := _TRIPLE.fullmatch(line)):
            raise unreadable(file.path, "N-Triples", f"line {number} is not a subject, a predicate, an object and '.'.")
        if target := found[4] or found[5]:
            listing.add_edge(
                found[1] or found[2], target, True, relations.setdefault(found[3], {"predicate": found[3]})
            )
        else:
            literals += 1
    listing.left_out = {"with a literal for an object": literals} if literals else {}
    listing.add_unlisted_nodes()
    return listing
