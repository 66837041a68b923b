"""Graph files that SciPy and NetworkX read."""

import contextlib
import dataclasses
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.measures import sources
from nx_rnce.inputs.files.ids import typed_ids
from nx_rnce.inputs.files.text import read_bytes, read_text
from nx_rnce.inputs.from_matrix import from_matrix
from nx_rnce.inputs.from_networkx import from_networkx
from nx_rnce.inputs.from_table import from_rows, table_weights
from nx_rnce.options.declarations import DEFAULT_WEIGHT, FileOptions

MATRICES = {".mtx": "Matrix Market", ".mat": "MATLAB", ".npz": "SciPy sparse"}
GRAPHS = {".gml": "GML", ".graphml": "GraphML", ".net": "Pajek", ".paj": "Pajek"}


@contextlib.contextmanager
def reading_as(path: Path, kind: str) -> Iterator[None]:
    """Other libraries' parsers raise all kinds of errors on a bad file, and none names it."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        raise ValueError(f"{path} cannot be read as a {kind} file: {error}") from error


def read_matrix(path: Path, kind: str, options: FileOptions) -> CSRGraph:
    """Nodes are row numbers from 0."""
    data, weight = io.BytesIO(read_bytes(path)), options.weight
    with reading_as(path, kind):
        read = {"Matrix Market": scipy.io.mmread, "MATLAB": scipy.io.loadmat, "SciPy sparse": sp.load_npz}[kind]
        found = read(data) if kind == "SciPy sparse" else read(data, spmatrix=False)
    matrix = _choose_variable(path, found, options.variable) if kind == "MATLAB" else found
    if not options.bipartite:
        return _with_direction(from_matrix(matrix, weight), options.directed, may_gain_direction=True)
    cells, sides = sp.coo_array(matrix), zip(("source", "target"), matrix.shape, strict=True)
    if weight not in (None, DEFAULT_WEIGHT):
        build.refuse_weight_name(weight, [])
    values = pd.Series(cells.data if weight else cells.data != 0)
    weights = table_weights(values, lambda at: (int(cells.row[at]), int(cells.col[at])))
    nodes = [(side, number) for side, count in sides for number in range(count)]
    return from_rows(nodes, cells.row, cells.col + matrix.shape[0], weights, bool(options.directed))


def _choose_variable(path: Path, variables: dict[str, Any], wanted: str | None) -> Any:
    matrices = {name: value for name, value in variables.items() if getattr(value, "ndim", 0) == 2}
    square = [name for name, value in matrices.items() if value.shape[0] == value.shape[1] > 1]
    chosen = wanted or (square[0] if len(square) == 1 else "network")
    if chosen not in matrices:
        raise ValueError(f"{path} holds the matrices {list(matrices)}. Name the adjacency matrix with variable=.")
    return matrices[chosen]


def read_described(path: Path, kind: str, options: FileOptions) -> CSRGraph:
    """Nodes are their labels, or their ids where they have none."""
    content = read_bytes(path) if kind == "GraphML" else read_text(path, options.encoding)
    with reading_as(path, kind):
        if kind == "GraphML":
            G = nx.read_graphml(io.BytesIO(content))  # type: ignore[arg-type]
        else:
            G = nx.parse_gml(content, label="id") if kind == "GML" else _parse_pajek(str(content))
    labels = [str(label) for _, label in G.nodes(data="label") if label is not None] if kind == "GML" else []
    names = labels if len(labels) == len(G) else [str(node) for node in G]
    if len(set(names)) < len(names):
        raise ValueError(
            f"Two nodes in {path} have the label {names[pd.Index(names).duplicated().argmax()]!r}. Rename one."
        )
    graph = dataclasses.replace(from_networkx(G, options.weight), nodes=typed_ids(names))
    return _with_direction(graph, options.directed, may_gain_direction=False)


def _parse_pajek(text: str) -> nx.Graph:
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("%")]
    # NetworkX reads one section of edges, and takes the next one's title for a bad line to skip.
    titles = [at for at, line in enumerate(lines) if line.lower().startswith(("*edges", "*arcs"))]
    filled = [at for at in titles if at + 1 < len(lines) and at + 1 not in titles]
    if len(filled) > 1 or any(lines[at].lower().split()[0].endswith("list") for at in filled):
        raise ValueError("it must have one section of *Edges or of *Arcs, with one edge a line")
    G = nx.parse_pajek([line for at, line in enumerate(lines) if at in filled or at not in titles])
    vertices = next(line for line in lines if line.lower().startswith("*vertices"))
    if len(G) != int(vertices.split()[1]):
        raise ValueError("each vertex needs a name of its own")
    return G


def _with_direction(graph: CSRGraph, directed: bool | None, may_gain_direction: bool) -> CSRGraph:
    if directed is None or directed == graph.directed:
        return graph
    if not directed:
        return from_rows(graph.nodes, sources(graph), graph.indices, graph.weights.astype(np.float64), False)
    if not may_gain_direction:
        raise ValueError("The file says that its graph is undirected. Leave out directed=True.")
    return dataclasses.replace(graph, directed=True)
