"""A delimited file of edges to a graph."""

import re
from dataclasses import replace
from typing import Any

import pyarrow as pa

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, FileOptions
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.schema import ENDS
from nx_rnce.io.cells.names import usual_ends
from nx_rnce.io.files.attribute_lines import has_attribute_lines, parse_attribute_lines
from nx_rnce.io.files.delimited import Delimited, UnevenLinesError
from nx_rnce.io.files.listing import from_listing
from nx_rnce.io.files.lists import with_cells_opened
from nx_rnce.io.files.matrices import read_text_matrix
from nx_rnce.io.files.sniffing import COMMENTS
from nx_rnce.io.files.text import File
from nx_rnce.io.from_table import table_edges
from nx_rnce.io.rows import Rows

_KONECT = re.compile(r"%[ \t]*(sym|asym|bip)(?:[ \t]+(\w+))?\s*")
_SAYS_DIRECTED = re.compile(
    r"%\s*asym(\s+\w+)?\s*|#\s*directed\b(?!\W*(false|no|0)\b).*|(?!.*\bnot\b).*\bdirected (graph|network)\b.*",
    re.IGNORECASE,
)
_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", " ": "spaces"}
_LISTS = {"a node and all its neighbours on each line": {"format": "adjlist"}}


def read_edge_list(file: File, options: FileOptions) -> tuple[CSRGraph, str]:
    """The graph, and how the file was cut."""
    path, data = file.path, file.take_utf8()
    if has_attribute_lines(data):
        return from_listing(path, parse_attribute_lines(path, data.decode()), options), "NetworkX's edge list"
    # Whoever names the format or the columns has looked at the file.
    has_looked = options.format is not None or options.source is not None
    named = [name for name in options.for_tables().values() if isinstance(name, str) and not name.isdecimal()]
    if options.schema and options.schema.is_of_table and options.source is None:
        has_looked = True
        named += [name for end in ENDS if isinstance(name := options.schema.roles[end], str)]
    try:
        comments = COMMENTS if options.comments is None else options.comments
        text = Delimited(path, data, options.sep, options.header, comments, named=named)
        del data
        rows = text.rows()
    except UnevenLinesError as error:
        lists = "" if has_looked else " If each line is a node and all its neighbours, pass format='adjlist'."
        raise ValueError(f"{error}{lists}") from None
    if not has_looked and _is_labelled_matrix(rows):
        return read_text_matrix(path, text.data.decode(), replace(options, header=True)), "a matrix with names"
    rows.says_directed = any(map(_SAYS_DIRECTED.fullmatch, text.preamble))
    if konect := _KONECT.fullmatch(text.preamble[0]) if text.preamble and not rows.has_header else None:
        options = _as_konect_says(konect, rows, options)
    elif not has_looked and not usual_ends(rows.names):
        rows.other_readings = _other_readings(rows, [line.cells for line in text.sample])
    how = f"separated by {_SEPARATORS.get(text.sep, text.sep)}, {'a' if rows.has_header else 'no'} header"
    edges = table_edges(rows, options)
    del text, rows  # they take more memory than the graph will
    pa.default_memory_pool().release_unused()
    return edges.graph(), how


def _is_labelled_matrix(rows: Rows) -> bool:
    """Whether the header names the columns as the first column names the rows."""
    if not rows.has_header or len(rows.frame) != len(rows.names) - 1:
        return False
    return {str(cell).strip() for cell in rows.column(0).tolist()} == set(rows.names[1:])


def _as_konect_says(konect: re.Match[str], rows: Rows, options: FileOptions) -> FileOptions:
    """Its third column holds weights or ratings, and its fourth times. Some files leave the third out."""
    width, said = len(rows.names), dict[str, Any]()
    if width == 3 and konect[2] == "unweighted" and rows.profile(2).role == "time":
        said["time"] = 2
    elif width > 2:
        role = "rating" if (konect[2] or "").removeprefix("multi") in ("signed", "weighted") else "weight"
        said |= {role: 2} | ({"time": 3} if width > 3 and not rows.column(3).hasnans else {})
    if options.weight == DEFAULT_WEIGHT:
        options = replace(options, weight=said.get("weight"))
    said.pop("weight", None)
    return options.with_defaults(FileOptions(bipartite=konect[1] == "bip", source=0, target=1, **said))


def _other_readings(rows: Rows, sample: list[list[str]]) -> dict[str, dict[str, Any]]:
    if matrix := rows.as_matrix():
        return {name: {"format": "matrix"} | own for name, own in matrix.items()}
    firsts, further = {cells[0] for cells in sample}, [cell for cells in sample for cell in cells[2:]]
    if len(firsts) < len(sample) or (rows.has_header and len(rows.names) > 2):
        return {}
    are_varied = all(2 * len({*own}) >= len(sample) for own in (further, [cells[-2] for cells in sample if cells[1:]]))
    are_neighbours = len(sample) > 3 and are_varied and {*further} <= firsts
    return _LISTS if are_neighbours or with_cells_opened(sample) is not sample else {}
