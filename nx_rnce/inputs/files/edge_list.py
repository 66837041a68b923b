"""A delimited file of edges to a graph."""

import re
from dataclasses import replace
from pathlib import Path

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.columns import choose_columns
from nx_rnce.inputs.files.attribute_lines import flatten_attributes
from nx_rnce.inputs.files.delimited import Delimited
from nx_rnce.inputs.files.lookalikes import is_labelled_matrix, lookalike, sample_of
from nx_rnce.inputs.files.matrices import is_value, read_text_matrix
from nx_rnce.inputs.files.sniffing import COMMENTS, is_number, split_lines
from nx_rnce.inputs.files.text import File
from nx_rnce.inputs.from_table import Rows, numbered_rows
from nx_rnce.options.declarations import DEFAULT_WEIGHT, FileOptions
from nx_rnce.runtime.messages import warn

_KONECT = re.compile(r"%[ \t]*(sym|asym|bip)(?:[ \t]+(\w+))?\s*")
_SAYS_DIRECTED = re.compile(
    r"%\s*asym(\s+\w+)?\s*|#\s*directed\b(?!\W*(false|no|0)\b).*|(?!.*\bnot\b).*\bdirected (graph|network)\b.*",
    re.IGNORECASE,
)
# R's write.table quotes the names of the columns and of the rows, and has no name above the latter.
_FROM_R = re.compile(rb'((?:"[^"\n]+"([ \t,;]))+"[^"\n]+")\n("\d+"\2.*)')
_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", " ": "spaces"}
_OR_EDGES = "If it does list one edge a line, pass format='edgelist'."
_YEARS, _EARLIEST_STAMP = range(1800, 2101), 1e7


def read_edge_list(file: File, options: FileOptions) -> tuple[CSRGraph, str]:
    """The graph, and how the file was understood."""
    path = file.path
    data, options = flatten_attributes(path, file.take_utf8(), options)
    data = data if options.header is False else _with_corner(data)
    # Whoever names the format or the columns has looked at the file.
    has_looked = any(given is not None for given in (options.format, options.source, options.edge_type))
    is_konect = _KONECT.fullmatch(data[:100].partition(b"\n")[0].decode("latin-1"))
    sample = None if has_looked or is_konect else sample_of(data, options)
    if sample and options.header is not False and is_labelled_matrix(sample):
        return read_text_matrix(path, data.decode(), replace(options, header=True)), "a matrix with names"
    named = [
        name
        for name in (options.source, options.target, options.edge_type)
        if isinstance(name, str) and not name.isdecimal()
    ]
    try:
        comments = COMMENTS if options.comments is None else options.comments
        table = Delimited(path, data, options.sep, options.header, comments, named=named)
        del data
        doubt = sample and lookalike(sample, failed=table.has_short_rows)
        if doubt and table.has_short_rows:
            raise ValueError(f"The lines of {path} differ in length.")
        # Advice on its columns would mislead, if they are not those of edges.
        rows, how = _read_table(path, table, options, quiet=bool(doubt))
    except ValueError as error:
        if doubt := sample and lookalike(sample, failed=True):
            otherwise = f"If it lists one edge a line: {error}" if str(error).startswith("Line") else _OR_EDGES
            raise ValueError(f"{path} looks like {doubt} {otherwise}") from None
        raise
    if doubt:
        warn(f"{path} is read as one edge a line, but looks like {doubt} {_OR_EDGES}")
    del table  # the text takes as much memory as the graph will
    return rows.graph(), how


def _with_corner(data: bytes) -> bytes:
    """Give R's column of row numbers an empty name, as write.csv does."""
    if found := _FROM_R.match(data):
        lines = list(split_lines([found[1].decode(), found[3].decode()], found[2].decode()))
        if len(lines) == 2 and len(lines[0].cells) == len(lines[1].cells) - 1:
            return b'""' + found[2] + data
    return data


def _read_table(path: Path, table: Delimited, options: FileOptions, quiet: bool) -> tuple[Rows, str]:
    cells = [
        [line.cells[at] for line in table.sample if at < len(line.cells) and line.cells[at]]
        for at in range(len(table.names))
    ]
    if table.doubtful_names and options.source is None:
        question = f"A comment in {path} names the columns {table.doubtful_names}. Pass source= and target= among them."
        if options.weight == DEFAULT_WEIGHT and len(cells) > 3:
            raise ValueError(question)
        warn(f"The nodes are taken from the first two columns, but others could be meant. {question}")
    konect = _KONECT.fullmatch(table.preamble[0]) if table.preamble else None
    if konect and konect[1] == "bip" and options.bipartite is None:
        options = replace(options, bipartite=True)
    if not table.has_header and options.weight == DEFAULT_WEIGHT:
        if konect and len(cells) > 2:
            # Its third column holds weights and its fourth times, but some files leave the third blank.
            are_times = konect[2] == "unweighted" and all(re.fullmatch(r"\d{8,}", cell) for cell in cells[2])
            options = replace(options, weight=None if are_times else 2)
        else:
            options = replace(options, weight=_unnamed_weight(path, cells, options, table))
    numeric = [not quiet and any(map(is_number, own)) and all(map(is_value, own)) for own in cells]
    columns = choose_columns(table.names, options, numeric, [line.cells for line in table.sample])
    others = [at for at in (columns.weight, columns.direction, columns.relation) if at is not None]
    frame = table.read(columns[:2], bool(options.bipartite), others)
    if columns.relation is not None and frame[columns.relation].dtype.kind not in "biuf":
        frame[columns.relation] = frame[columns.relation].astype(str).str.strip().mask(frame[columns.relation].isna())
    if columns.weight is not None:
        frame[columns.weight] = table.weights(frame[columns.weight])
    source, target = (table.names[at] for at in columns[:2])
    weights = "" if columns.weight is None else f", weights in {table.names[columns.weight]!r}"
    how = f"separated by {_SEPARATORS.get(table.sep, table.sep)}, {'a' if table.has_header else 'no'} header"
    sides = " as two sides" if options.bipartite else ""
    claim = next((f"{path} says {note[:60]!r}" for note in table.preamble if _SAYS_DIRECTED.fullmatch(note)), None)
    rows = numbered_rows(frame, columns, options, table.name_row, claim)
    return rows, f"{how}, nodes in columns {source!r} and {target!r}{sides}{weights}"


def _unnamed_weight(path: Path, cells: list[list[str]], options: FileOptions, table: Delimited) -> int | None:
    """The one column beside the nodes, unless it could be something else."""
    ends = {str(options.source or 0), str(1 if options.target is None else options.target)}
    if options.edge_type is not None:
        if len(cells) == 3:
            return None
        ends.add(str(options.edge_type))
    others = [at for at, own in enumerate(cells) if own and str(at) not in ends]
    if not others:
        return None
    weighing = next((at for at in others if all(map(is_value, cells[at]))), None)
    choice = f"Pass weight={weighing} to use column {weighing} (counted from 0) as weights, or weight=None for none."
    if len(others) > 1:
        raise ValueError(
            f"Cut at {table.sep!r}, {path} has {len(cells)} columns and no header to say which are which. "
            f"{table.other_cut}If it is no edge list, give format= such as 'matrix', 'adjlist' or 'sif'. "
            f"If it is, the nodes are the first two unless source= and target= say otherwise. "
            f"{'Pass weight=None to ignore the rest.' if weighing is None else choice}"
        )
    own = cells[others[0]]
    values = [float(cell.replace(",", ".")) for cell in own if is_number(cell)]
    if not values and all(map(is_value, own)):
        return others[0]
    if 2 * len(values) < sum(not is_value(cell) or is_number(cell) for cell in own):
        raise ValueError(
            f"Column {others[0]} of {path} holds text such as {own[0]!r}, not weights. {table.other_cut}"
            "Pass weight=None to ignore it, with source= and target= if it holds nodes. Quote names that have spaces."
        )
    if min(values) >= _EARLIEST_STAMP or all(value in _YEARS for value in values):
        raise ValueError(
            f"Column {others[0]} of {path} holds numbers such as {own[0]}, which look like timestamps. {choice}"
        )
    return others[0]
