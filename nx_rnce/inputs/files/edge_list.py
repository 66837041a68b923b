"""A delimited file of edges to a graph."""

import ast
import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.columns import choose_columns
from nx_rnce.inputs.files.delimited import Delimited
from nx_rnce.inputs.files.sniffing import is_number
from nx_rnce.inputs.from_table import from_columns
from nx_rnce.options.declarations import DEFAULT_WEIGHT, GraphOptions

# What networkx.write_edgelist writes by default.
_WITH_ATTRIBUTES = re.compile(r"^(\S+ \S+) (\{.*\})$", re.MULTILINE)
_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", " ": "spaces"}
_YEARS, _EARLIEST_STAMP = range(1800, 2101), 1e7


def flatten_attributes(text: str, weight: Hashable) -> tuple[str, Hashable]:
    """Turn lines like `a b {'weight': 2}` into `a b 2`. Also returns the column that holds the weights now."""
    if not _WITH_ATTRIBUTES.search(text[:10_000]):
        return text, weight
    found = False

    def flatten(line: re.Match[str]) -> str:
        nonlocal found
        try:
            # NumPy's numbers are written as calls.
            attributes = ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", line[2]))
            found |= weight in attributes
            return f"{line[1]} {attributes.get(weight, 1)}"
        except (ValueError, SyntaxError, AttributeError):
            number = text.count("\n", 0, line.start()) + 1
            raise ValueError(f"Line {number} has attributes that cannot be read: {line[2]:.60}") from None

    flat = _WITH_ATTRIBUTES.sub(flatten, text)
    if not found and weight not in (None, DEFAULT_WEIGHT):
        raise ValueError(f"No edge has the attribute {weight!r}. weight=None ignores weights.")
    return flat, 2


def read_edge_list(path: Path, table: Delimited, options: GraphOptions) -> tuple[CSRGraph, str]:
    """The graph, and how the file was understood."""
    cells = [
        [line.cells[at] for line in table.sample if line.cells[at : at + 1] not in ([], [""])]
        for at in range(len(table.names))
    ]
    if not table.has_header and options.weight == DEFAULT_WEIGHT:
        options = replace(options, weight=_unnamed_weight(path, cells, options, table.sep))
    columns = choose_columns(table.names, options, [bool(own) and all(map(is_number, own)) for own in cells])
    frame = table.read(columns[:2], apart=bool(options.bipartite))
    if columns.weight is not None:
        frame[columns.weight] = table.weights(frame[columns.weight])
    source, target = (table.names[at] for at in columns[:2])
    weights = "" if columns.weight is None else f", weights in {table.names[columns.weight]!r}"
    how = f"separated by {_SEPARATORS.get(table.sep, table.sep)}, {'a' if table.has_header else 'no'} header"
    return from_columns(
        frame, columns, options, table.name_row
    ), f"{how}, nodes in columns {source!r} and {target!r}{weights}"


def _unnamed_weight(path: Path, cells: list[list[str]], options: GraphOptions, sep: str) -> int | None:
    """The one column beside the nodes, unless it could be something else."""
    ends = {str(options.source or 0), str(1 if options.target is None else options.target)}
    others = [at for at, own in enumerate(cells) if own and str(at) not in ends]
    if not others:
        return None
    choice = f"Pass weight={others[0]} to use column {others[0]} (counted from 0) as weights, or weight=None for none."
    if len(others) > 1:
        raise ValueError(
            f"Cut at {sep!r}, {path} has {len(cells)} columns and no header to say which holds weights. {choice} "
            "If those are not its columns, pass sep=. An adjacency matrix cannot be read from text."
        )
    own = cells[others[0]]
    values = [float(cell.replace(",", ".")) for cell in own if is_number(cell)]
    if 2 * len(values) < len(own):
        raise ValueError(
            f"Column {others[0]} of {path} holds text such as {own[0]!r}, not weights. "
            "Pass weight=None to ignore it, with source= and target= if it holds nodes. Quote names that have spaces."
        )
    if min(values) >= _EARLIEST_STAMP or all(value in _YEARS for value in values):
        raise ValueError(
            f"Column {others[0]} of {path} holds numbers such as {own[0]}, which look like timestamps. {choice}"
        )
    return others[0]
