"""A delimited file of edges to a graph."""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, OPTIONAL_ROLES, FileOptions
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.schema import ENDS, extension_of
from nx_rnce.io.cells.names import usual_ends
from nx_rnce.io.doubts import could_be_matrix
from nx_rnce.io.files.attribute_lines import has_attribute_lines, parse_attribute_lines
from nx_rnce.io.files.delimited import DelimitedText, UnevenLinesError
from nx_rnce.io.files.headers import HeaderHints
from nx_rnce.io.files.listing import from_listing
from nx_rnce.io.files.lists import with_cells_opened
from nx_rnce.io.files.matrices import read_text_matrix
from nx_rnce.io.files.sniffing import COMMENTS, Line
from nx_rnce.io.files.text import File
from nx_rnce.io.from_table import table_edges
from nx_rnce.io.later_columns import earlier_names
from nx_rnce.io.roles import stated_roles
from nx_rnce.io.rows import TableRows

_KONECT_BANNER = re.compile(r"%[ \t]*(?P<structure>sym|asym|bip)(?:[ \t]+(?P<values>\w+))?\s*")
_SAYS_DIRECTED = re.compile(
    r"%\s*asym(\s+\w+)?\s*"  # KONECT
    r"|#\s*directed\b(?!\W*(false|no|0)\b).*"  # SNAP
    r"|(?!.*\bnot\b).*\bdirected (graph|network)\b.*",
    re.IGNORECASE,
)
_SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", " ": "spaces"}
_MATRIX_ADVICE = "If it is a matrix, pass format='matrix', and bipartite=True if rows and columns are different nodes."
_LISTS_ADVICE = (
    "If each line is a node and all its neighbours, pass format='adjlist', and bipartite=True if those are of "
    "another kind, such as a user's items."
)
_COLUMNS_ADVICE = "If only the first cells of a line matter, name them by source=, target= and weight= or weight=None."


def read_edge_list(file: File, options: FileOptions) -> tuple[CSRGraph, str]:
    """The graph, and how the file was cut."""
    path, data = file.path, file.take_utf8()
    if has_attribute_lines(data):
        return from_listing(path, parse_attribute_lines(path, data.decode()), options), "NetworkX's edge list"
    has_schema = options.schema is not None and options.schema.is_of_table
    is_known_table = options.format is not None or options.source is not None or has_schema
    text = _delimited_text(path, data, options, is_known_table)
    del data
    rows = _rows(text, options, is_known_table)
    if not is_known_table and _is_labelled_matrix(rows):
        return read_text_matrix(path, text.data.decode(), replace(options, header=True)), "a matrix with names"

    rows.says_directed = any(map(_SAYS_DIRECTED.fullmatch, text.preamble))
    konect = _KONECT_BANNER.fullmatch(text.preamble[0]) if text.preamble else None
    if konect and not rows.has_header:
        options = _as_konect_says(konect, rows, options)
    elif not is_known_table and not usual_ends(rows.names):
        rows.other_layout = _other_layout(rows, text.sample)
    how = f"separated by {_SEPARATOR_NAMES.get(text.sep, text.sep)}, {'a' if rows.has_header else 'no'} header"
    edges = table_edges(rows, options)
    del text, rows  # they take more memory than the graph will
    pa.default_memory_pool().release_unused()
    return edges.graph(), how


def _delimited_text(path: Path, data: bytes, options: FileOptions, is_known_table: bool) -> DelimitedText:
    named = [name for name in options.for_tables().values() if isinstance(name, str) and not name.isdecimal()]
    earlier_columns, earlier_header = [], None
    if options.schema and options.schema.is_of_table:
        earlier_columns = [*options.schema.roles.values(), *options.schema.unused]
        if options.schema.extension == extension_of(path):
            earlier_header = (options.schema.options or {}).get("header")
        if options.source is None:
            named += [name for end in ENDS if isinstance(name := options.schema.roles[end], str)]
    comments = COMMENTS if options.comments is None else options.comments
    hints = HeaderHints(options.header, named, earlier_columns, earlier_header)
    try:
        return DelimitedText(path, data, options.sep, comments, hints)
    except UnevenLinesError as error:  # most lines have one cell
        raise ValueError(str(error) if is_known_table else f"{error} {_LISTS_ADVICE}") from None


def _rows(text: DelimitedText, options: FileOptions, is_known_table: bool) -> TableRows:
    try:
        return text.rows(partial(_needed_width, options=options) if _names_its_columns(options) else None)
    except UnevenLinesError as error:
        advice = [str(error)]
        if not is_known_table and _could_be_adjacency_lists(text.sample):
            advice.append(_LISTS_ADVICE)
        if not _names_its_columns(options):
            advice.append(_COLUMNS_ADVICE)
        raise ValueError(" ".join(advice)) from None


def _names_its_columns(options: FileOptions) -> bool:
    """Whether the options or the schema give the ends, and also say what else is used."""
    if options.source is None or options.target is None:
        return options.schema is not None and options.schema.is_of_table
    further_roles = [vars(options)[role] for role in OPTIONAL_ROLES]
    return options.weight != DEFAULT_WEIGHT or any(name is not None and name is not False for name in further_roles)


def _needed_width(names: list[Hashable], options: FileOptions) -> int:
    """The number of cells up to the last column that has a role."""
    return 1 + max(stated_roles(earlier_names(names, options.schema), options).values())


def _is_labelled_matrix(rows: TableRows) -> bool:
    """Whether the header names the columns as the first column names the rows."""
    if not rows.has_header or len(rows.frame) != len(rows.names) - 1:
        return False
    return {str(cell).strip() for cell in rows.column(0).tolist()} == set(rows.names[1:])


def _as_konect_says(banner: re.Match[str], rows: TableRows, options: FileOptions) -> FileOptions:
    """KONECT's third column holds weights or ratings, and its fourth times. Some files leave the third out."""
    width = len(rows.names)
    kind_of_values = (banner["values"] or "").removeprefix("multi")
    columns: dict[str, Any] = {}
    if width == 3 and banner["values"] == "unweighted" and rows.content(2).could_be_times:
        columns["time"] = 2
    elif width > 2:
        columns["rating" if kind_of_values in ("signed", "weighted") else "weight"] = 2
        if width > 3 and not rows.column(3).hasnans:
            columns["time"] = 3
    weight = columns.pop("weight", None)
    if options.weight == DEFAULT_WEIGHT:
        options = replace(options, weight=weight)
    return options.with_defaults(FileOptions(bipartite=banner["structure"] == "bip", source=0, target=1, **columns))


def _other_layout(rows: TableRows, sample: list[Line]) -> str | None:
    """Advice for a file whose lines are all alike, if it could be a matrix or lists of neighbours."""
    if could_be_matrix(rows):
        return _MATRIX_ADVICE
    if not _has_line_per_node(sample) or (rows.has_header and len(rows.names) > 2):
        return None
    lines = [line.cells for line in sample]
    has_lists_in_cells = with_cells_opened(lines) is not lines
    return _LISTS_ADVICE if has_lists_in_cells or _all_list_neighbours(lines) else None


def _has_line_per_node(sample: list[Line]) -> bool:
    return len({line.cells[0] for line in sample}) == len(sample)


def _all_list_neighbours(lines: list[list[str]]) -> bool:
    """Whether the cells after the second are all nodes, and they and the column before the last vary as nodes do."""
    further_cells = {cell for cells in lines for cell in cells[2:]}
    last_but_one = {cells[-2] for cells in lines if len(cells) > 1}
    vary_as_nodes = 2 * min(len(further_cells), len(last_but_one)) >= len(lines) > 3
    return vary_as_nodes and further_cells <= {cells[0] for cells in lines}


def _could_be_adjacency_lists(sample: list[Line]) -> bool:
    """Not if the second cells repeat and occur nowhere else, as the relations of triples do."""
    second_cells = [cell for line in sample for cell in line.cells[1:2]]
    other_cells = {cell for line in sample for cell in line.cells[:1] + line.cells[2:]}
    are_relations = len(set(second_cells)) < len(second_cells) and other_cells.isdisjoint(second_cells)
    return _has_line_per_node(sample) and not are_relations
