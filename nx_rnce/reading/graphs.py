"""`read_graph`: a graph file of any supported format."""

import os
from collections.abc import Hashable
from pathlib import Path

import pandas as pd

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.from_table import from_table
from nx_rnce.graph.layout import TableLayout
from nx_rnce.reading.delimited import Delimited
from nx_rnce.reading.edge_list import flatten_attributes, read_edge_list
from nx_rnce.reading.formats import GRAPHS, MATRICES, read_described, read_matrix, reading_as
from nx_rnce.reading.text import format_suffix, read_text
from nx_rnce.runtime.extras import import_extra

COMMENTS = "#%"
_TEXT = "delimited text"
_KINDS = {".parquet": "Parquet", ".pq": "Parquet", **MATRICES, **GRAPHS}
_OPTIONS = {
    _TEXT: {"source", "target", "bipartite", "sep", "header", "comments", "encoding"},
    "Parquet": {"source", "target", "bipartite"},
    "Matrix Market": {"bipartite"},
    "SciPy sparse": {"bipartite"},
    "MATLAB": {"bipartite", "variable"},
    "GML": {"encoding"},
    "Pajek": {"encoding"},
    "GraphML": set(),
}
_SPREADSHEETS = ".xls", ".xlsx", ".ods"


def read_graph(
    path: str | os.PathLike[str],
    *,
    source: Hashable = None,
    target: Hashable = None,
    weight: Hashable = "weight",
    directed: bool | None = None,
    bipartite: bool | None = None,
    sep: str | None = None,
    header: bool | None = None,
    comments: str | None = None,
    encoding: str | None = None,
    variable: str | None = None,
) -> CSRGraph:
    r"""Read a graph from a file, by its extension.

    It reads Parquet, Matrix Market (.mtx), .mat, SciPy's .npz, GML, GraphML and Pajek (.net). Anything else
    is delimited text with one edge a line, which may be compressed (.gz, .bz2, .xz, .zip). Ids stay as they
    are written; a file of plain integers gives ints. What cannot safely be inferred raises an error.

    Parameters
    ----------
    path : str or path
    source, target : str or int, optional
        The columns of the two ends, by name or by position from 0. By default those with customary
        names, such as source and target, or else the first two.
    weight : str, int or None
        The column or attribute of the weights. By default the one called weight, or a third column of
        numbers in a file without a header. None ignores weights.
    directed : bool, optional
        By default a table is undirected, a matrix is directed if it is asymmetric, and other formats say.
    bipartite : bool, optional
        The two columns are separate sets of nodes, keyed like ``("user", 5)`` by the columns' names.
        Without names the sides are "source" and "target". A side of plain integers gives ints.
    sep : str, optional
        The separator; " " is any run of blanks. By default a tab, semicolon, comma, bar or blanks.
    header : bool, optional
        Whether the first row names the columns.
    comments : str, optional
        The characters that begin a comment line; "#%" by default.
    encoding : str, optional
        UTF-8 by default.
    variable : str, optional
        Which matrix of a .mat file to read, if several could be meant.

    Returns
    -------
    CSRGraph

    Examples
    --------
    >>> import pathlib, tempfile, nx_rnce
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "edges.csv")
    ...     _ = path.write_text("From;To;Weight\n007;NA;0,5\nNA;Zoe;2\n")
    ...     graph = nx_rnce.read_graph(path)
    >>> graph, graph.nodes
    (<CSRGraph: 3 nodes, 2 edges, undirected, weighted>, ['007', 'NA', 'Zoe'])
    """
    layout = TableLayout(source, target, directed, bipartite)
    return read_and_describe(Path(path), layout, weight, sep, header, comments, encoding, variable)[0]


def read_and_describe(
    path: Path,
    layout: TableLayout,
    weight: Hashable,
    sep: str | None = None,
    header: bool | None = None,
    comments: str | None = None,
    encoding: str | None = None,
    variable: str | None = None,
) -> tuple[CSRGraph, str]:
    """The graph, and how the file was understood."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if format_suffix(path) in _SPREADSHEETS:
        raise ValueError(f"{path} is a workbook. Save its sheet as CSV, or pass pandas.read_excel's table to embed.")
    kind = _KINDS.get(format_suffix(path), _TEXT)
    options = {"sep": sep, "header": header, "comments": comments, "encoding": encoding, "variable": variable}
    for name in *layout.given(), *(name for name, value in options.items() if value is not None):
        if name not in _OPTIONS[kind] | {"directed"}:
            raise ValueError(f"{name} has no effect on a {kind} file. Leave it out.")
    layout.check()
    if kind in MATRICES.values():
        return read_matrix(path, kind, layout, weight, variable), kind
    if kind in GRAPHS.values():
        return read_described(path, kind, layout, weight, encoding), kind
    if kind == "Parquet":
        return from_table(read_parquet(path), layout, weight), kind
    if header not in (None, True, False) or type(header) is int:
        raise ValueError(f"header must be True or False, not {header!r}.")
    text, weight = flatten_attributes(read_text(path, encoding), weight)
    table = Delimited(path, text, sep, header, COMMENTS if comments is None else comments)
    del text
    return read_edge_list(path, table, layout, weight)


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file, or a folder of them."""
    import_extra("pyarrow", "parquet", "Parquet")
    with reading_as(path, "Parquet"):
        return pd.read_parquet(path)
