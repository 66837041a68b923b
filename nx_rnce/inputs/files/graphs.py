"""`read_graph`: a graph file of any supported format."""

import os
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.files.delimited import Delimited
from nx_rnce.inputs.files.edge_list import flatten_attributes, read_edge_list
from nx_rnce.inputs.files.formats import GRAPHS, MATRICES, read_described, read_matrix, reading_as
from nx_rnce.inputs.files.text import format_suffix, read_text
from nx_rnce.inputs.from_table import from_table
from nx_rnce.options.checks import refuse_unused
from nx_rnce.options.declarations import FileOptions
from nx_rnce.options.signatures import documented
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


@documented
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
    {options}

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
    table = {"weight": weight, "source": source, "target": target, "directed": directed, "bipartite": bipartite}
    text = {"sep": sep, "header": header, "comments": comments, "encoding": encoding}
    return read_and_describe(Path(path), FileOptions.checked(**table, **text, variable=variable))[0]


def read_and_describe(path: Path, options: FileOptions) -> tuple[CSRGraph, str]:
    """The graph, and how the file was understood."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if format_suffix(path) in _SPREADSHEETS:
        raise ValueError(f"{path} is a workbook. Save its sheet as CSV, or pass pandas.read_excel's table to embed.")
    kind = _KINDS.get(format_suffix(path), _TEXT)
    used = {"weight", "directed", *_OPTIONS[kind]}
    refuse_unused(f"on a {kind} file", **{name: value for name, value in vars(options).items() if name not in used})
    if kind in MATRICES.values():
        return read_matrix(path, kind, options), kind
    if kind in GRAPHS.values():
        return read_described(path, kind, options), kind
    if kind == "Parquet":
        return from_table(read_parquet(path), options), kind
    text, weight = flatten_attributes(read_text(path, options.encoding), options.weight)
    table = Delimited(
        path, text, options.sep, options.header, COMMENTS if options.comments is None else options.comments
    )
    del text
    return read_edge_list(path, table, replace(options, weight=weight))


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file, or a folder of them."""
    import_extra("pyarrow", "parquet", "Parquet")
    with reading_as(path, "Parquet"):
        return pd.read_parquet(path)
