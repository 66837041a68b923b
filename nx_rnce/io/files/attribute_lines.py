"""Edge lists with a dictionary on each line, as networkx.write_edgelist writes them."""

import ast
import functools
import re
from pathlib import Path
from typing import Any

from nx_rnce.io.files.formats import unreadable
from nx_rnce.io.files.listing import Listing

_LINE = re.compile(r"([^{]+?)([ \t,;])(\{(?:'.*)?\})\s*")


def has_attribute_lines(data: bytes) -> bool:
    first = re.search(r"(?m)^[^#%\s].*", data[:10_000].decode(errors="ignore"))
    return bool(first and _LINE.fullmatch(first[0]))


def parse_attribute_lines(path: Path, text: str) -> Listing:
    listing, parse = Listing(), functools.cache(_attributes)
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.startswith(("#", "%")):
            continue
        try:
            ends, sep, attributes = _LINE.fullmatch(line).groups()  # type: ignore[union-attr]
            tail, head = ends.split(sep)
            listing.add_edge(tail, head, None, parse(attributes))
        except (ValueError, SyntaxError, AttributeError, TypeError, RecursionError):
            fault = f"line {number} is not two nodes and a dictionary. Write names with blanks with tabs between."
            raise unreadable(path, "edge list", fault) from None
    listing.add_unlisted_nodes()
    return listing


def _attributes(text: str) -> dict[str, Any]:
    # NumPy's numbers are written as calls, and NaN as a name.
    text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text)
    return dict(ast.literal_eval(re.sub(r"(?<=: )(nan|inf)(?=[,}])", r"'\1'", text)).items())
