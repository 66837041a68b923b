"""Edge lists with a dictionary on each line, as networkx.write_edgelist writes them."""

import ast
import functools
import re
from pathlib import Path
from typing import Any

from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import Listing

_LINE = re.compile(r"(?P<ends>[^{]+?)(?P<separator>[ \t,;])(?P<attributes>\{(?:'.*)?\})\s*")
_SAMPLE_BYTES = 10_000


def has_attribute_lines(data: bytes) -> bool:
    """Whether the first line that is no comment ends in a dictionary."""
    first_line = re.search(r"(?m)^[^#%\s].*", data[:_SAMPLE_BYTES].decode(errors="ignore"))
    return bool(first_line and _LINE.fullmatch(first_line[0]))


def parse_attribute_lines(path: Path, text: str) -> Listing:
    listing = Listing()
    parse_dictionary = functools.cache(_parse_dictionary)  # many edges have the same attributes
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.startswith(("#", "%")):
            continue
        found = _LINE.fullmatch(line)
        ends = found["ends"].split(found["separator"]) if found else []
        attributes = parse_dictionary(found["attributes"]) if found else None
        if len(ends) != 2 or attributes is None:
            fault = f"line {number} is not two nodes and a dictionary. Write names with blanks with tabs between."
            raise unreadable(path, "edge list", fault)
        listing.add_edge(ends[0], ends[1], None, attributes)
    listing.add_unlisted_nodes()
    return listing


def _parse_dictionary(text: str) -> dict[str, Any] | None:
    """None if the text is no dictionary."""
    text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text)  # NumPy's numbers are written as calls
    text = re.sub(r"(?<=: )(nan|inf)(?=[,}])", r"'\1'", text)  # and these as names
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
