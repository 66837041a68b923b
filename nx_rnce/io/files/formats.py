"""Which format a file has, and how a parser's failure is reported."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, FileOptions
from nx_rnce.io.cells.names import usual_ends
from nx_rnce.io.files.headers import METIS_ADVICE
from nx_rnce.io.files.text import format_suffix


class Format(NamedTuple):
    """A file format, and how it is recognized. Lists are texts with blanks between their entries."""

    title: str
    suffixes: str
    start: str = ""  # a pattern for how such a file begins
    options: str = ""  # those that apply to it, beside the ones that all take


def _after_comments(markers: str) -> str:
    """A pattern for any number of lines that begin with one of the `markers`."""
    return rf"(?:\s*+[{markers}].*+)*+\s*+"


# Up to the name of the first element.
_XML = r"\s*+(?:<\?[^>]*+>\s*+|<!--(?s:.*?)-->\s*+|<!DOCTYPE[^>]*+>\s*+)*+<(?:\w+:)?"
# The three comments above NetworkX's adjacency lists, and the beginning of the multiline kind.
_WRITTEN_BY_NETWORKX = r"#.*\n# GMT .*\n#.*\n"
_MULTILINE = r"(?:.* 0\r?\n)*+.* \d+\r?\n.* \{"
# Lines like "a: b c".
_WITH_COLONS = r"(?:[^\s:,;#]++:(?: .*+)?\r?\n){2,}+(?:[^\s:]++(?::.*+)?)?\s*\Z"
# Two or more times "# node", each with lines of a neighbour and perhaps a weight.
_LGL = r"(?=.*\n[^#])(?:# \S++\r?\n(?:[^\s#]++(?: [-+.\de]++)?\r?\n)*+){2,}+.*\Z"

# Groups of options.
_ROLES = "edge_type time rating"
_LINES = "bipartite sep comments encoding"
_FOR_ALL_FORMATS = {"weight", "directed", "format", "features", "node_type", "schema"}
_FOR_TABLES = {"source", "target", "sep", "header", "comments"}

EDGE_LIST = "edgelist"
FORMATS = {
    EDGE_LIST: Format("delimited text", "", "", f"source target dropna header {_ROLES} {_LINES}"),
    "matrix": Format("text matrix", "", "", f"header {_LINES}"),
    "adjlist": Format("adjacency list", ".adjlist", f"{_WRITTEN_BY_NETWORKX}(?!{_MULTILINE})|{_WITH_COLONS}", _LINES),
    "sif": Format("SIF", ".sif", "", f"edge_type {_LINES}"),
    "lgl": Format("LGL", ".lgl", _LGL, "encoding"),
    "parquet": Format("Parquet", ".parquet .pq", r"PAR1\x15", f"source target bipartite dropna {_ROLES}"),
    "mtx": Format("Matrix Market", ".mtx", r"%+ ?MatrixMarket\s+matrix", "bipartite"),
    "mat": Format("MATLAB", ".mat", r"MATLAB \d\.\d MAT-file", "bipartite variable"),
    "npz": Format("SciPy sparse", ".npz", r"PK\x03\x04(?s:.{26})\w+\.npy", "bipartite"),
    "gml": Format(
        "GML",
        ".gml",
        _after_comments("#") + r'(?:(?:Creator|Version)\s+(?:".*"|\S+)\s+)*graph\s*\[',
        f"encoding node_name {_ROLES}",
    ),
    "graphml": Format("GraphML", ".graphml", _XML + "graphml", f"node_name {_ROLES}"),
    "gexf": Format("GEXF", ".gexf", _XML + "gexf", f"node_name {_ROLES}"),
    "pajek": Format(
        "Pajek",
        ".net .paj",
        _after_comments("%#") + r"\*(?:network|vertices)\s",
        f"encoding node_name bipartite {_ROLES}",
    ),
    "json": Format("JSON", ".json .cyjs", r'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:', f"encoding node_name {_ROLES}"),
    "ntriples": Format(
        "N-Triples", ".nt", _after_comments("#") + r"(?:<\S+>|_:\S+) <\S+> .*\.\s", "encoding edge_type"
    ),
}

# Formats that are known but not read, each with the way out.
_FOREIGN = {
    Format("a DIMACS file", ".dimacs", _after_comments("c") + r"p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+\s"): (
        "Its lines 'e 1 2' or 'a 1 2' are a table: pass comments='cpn', source=1, target=2, weight=None. "
        "If a fourth column holds strengths, make that weight=3, and for arcs add directed=True."
    ),
    Format("a METIS file", ".metis"): METIS_ADVICE,
    Format("a UCINET DL file", ".dl", r"\s*dl[\s,]+(?:n[rcm]?|format)\s*[=\s]\s*\w"): (
        "Convert it with igraph.Graph.Read_DL, and pass that graph on."
    ),
    Format("a GMT file of gene sets", ".gmt"): (
        "To link each set to its members, pass format='sif', bipartite=True, which skips the descriptions."
    ),
    Format("a multiline adjacency list", "", _WRITTEN_BY_NETWORKX + _MULTILINE): (
        "Convert it with networkx.read_multiline_adjlist, and pass that graph on."
    ),
    Format(
        "a Graphviz DOT file", ".dot .gv", r"(?:\s*+(?://.*+|/\*(?s:.*?)\*/))*+\s*(?:strict\s+)?(?:di)?graph\b.*\{"
    ): ("Convert it with networkx.nx_pydot.read_dot, and pass that graph on."),
    Format("a LEDA file", ".gw .lgr", _after_comments("#") + r"LEDA\.GRAPH"): (
        "Convert it with networkx.read_leda, and pass that graph on."
    ),
    Format("a graph6 or sparse6 file", ".g6 .s6", ">>(?:graph|sparse)6<<"): (
        "Convert it with networkx.read_graph6 or read_sparse6, and pass that graph on."
    ),
    Format("a GDF, TLP, TGF, VNA or Gephi file", ".gdf .tlp .tgf .vna .gephi", r"\s*(?:nodedef>|\(tlp |\*node data)"): (
        "Open it in Gephi, and export it as GEXF."
    ),
    Format(
        "a list of pairs in brackets", "", r"(?:[(\[][^,()\[\]\n]+,[^()\[\]\n]+[)\]],?\s*\n){2}"
    ): "Delete the brackets.",
    Format("a Cytoscape file", ".cys .cx .cx2 .xgmml"): "Open it in Cytoscape, and export it as GraphML.",
    Format("a workbook", ".xls .xlsx .xlsm .ods"): "Save its sheet as CSV, or pass pandas.read_excel's table to embed.",
    Format("a Feather file", ".feather .arrow", r"ARROW1\0"): "Pass pandas.read_feather's table on.",
    Format("a NumPy array", ".npy", r"\x93NUMPY"): "Pass what numpy.load returns on.",
    Format(
        "a pickle", ".pkl .pickle .gpickle", r"\x80[\x02-\x05]"
    ): "If you trust it, unpickle it and pass the graph on.",
    Format(
        "an archive", ".tar .tgz .7z .rar", r"PK\x03\x04|(?s:.{257})ustar[ \0]"
    ): "Unpack it, and name the file to read.",
    Format("compressed data under a plain name", "", r"\x1f\x8b|BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd"): (
        "Unpack it, or add .gz, .bz2 or .xz to its name."
    ),
    Format("a web page or a Git LFS pointer", "", r"\s*<!doctype html|\s*<html|version https://git-lfs"): (
        "Download the file itself."
    ),
    Format("XML, but neither GraphML nor GEXF", "", r"\s*<\?xml"): "Export it as one of those.",
}


def given_options(options: FileOptions) -> set[str]:
    """The names of the given options that only some formats take. Any format allows turning a role off."""
    given = {name for name, value in vars(options).items() if value is not None} - _FOR_ALL_FORMATS
    return {name for name in given if vars(options)[name] is not False or name in ("header", "bipartite")}


def recognize(path: Path, head: str, options: FileOptions) -> str:
    """The format's name: by how the file begins, or else by its extension, or else an edge list."""
    suffix = format_suffix(path)
    given = given_options(options)
    by_suffix = [name for name, known in FORMATS.items() if suffix in known.suffixes.split()]

    def fits(name: str) -> bool:
        takes_options = given <= set(FORMATS[name].options.split())
        if name in ("adjlist", "sif", "lgl"):  # people also give these extensions to edge lists
            return takes_options and not _is_table(head, options)
        return takes_options or name in by_suffix

    # Our formats come first, since SciPy's .npz is an archive too, and GraphML is XML.
    for name, known in FORMATS.items():
        if _begins_like(known, head) and fits(name):
            return name
    if given.isdisjoint(_FOR_TABLES):  # or else the caller has said how to read it as a table
        _refuse_foreign_format(path, suffix, head)
    return next(filter(fits, by_suffix), EDGE_LIST)


def _begins_like(known: Format, head: str) -> bool:
    return bool(known.start and re.match(known.start, head, re.IGNORECASE))


def _refuse_foreign_format(path: Path, suffix: str, head: str) -> None:
    # The extension comes first, since a workbook begins like any archive.
    found = [foreign for foreign in _FOREIGN if suffix in foreign.suffixes.split()]
    found += [foreign for foreign in _FOREIGN if _begins_like(foreign, head)]
    if found:
        raise ValueError(
            f"{path} is {found[0].title}, which read_graph does not read. {_FOREIGN[found[0]]} "
            "If it does list one edge a line, pass format='edgelist'."
        )


def _is_table(head: str, options: FileOptions) -> bool:
    """Whether a file has a header or a column of weights, which lists of neighbours do not."""
    if head.startswith("#"):
        return False
    cells = re.split(r"[\s,;]+", head.partition("\n")[0].strip())
    has_header = len(cells) > 2 and usual_ends(cells) is not None
    ends_in_fraction = len(cells) == 3 and re.fullmatch(r"\d*\.\d+", cells[2]) is not None
    return has_header or ends_in_fraction or options.weight not in (None, DEFAULT_WEIGHT)


def unreadable(path: Path, format_title: str, cause: object) -> ValueError:
    """The error about a file that does not follow its format."""
    article = "an" if format_title[0] in "aeiou" else "a"
    return ValueError(f"{path} cannot be read as {article} {format_title} file: {cause}")


@contextlib.contextmanager
def reading_as(path: Path, format_title: str) -> Iterator[None]:
    """Other libraries' parsers raise all kinds of errors on a bad file, and none names it."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        raise unreadable(path, format_title, error) from error
