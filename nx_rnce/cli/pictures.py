"""The command `plot`: a map to explore, or a picture."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

import nx_rnce
from nx_rnce._core.runtime.extras import import_extra
from nx_rnce._core.runtime.files import replacing, writable
from nx_rnce.cli.commands import NO_FLAGS, Flags, load_vectors, read_graph, refuse_unused_flags, say
from nx_rnce.cli.reading import FirstReading, node_table
from nx_rnce.graph.index import node_text, pandas_index
from nx_rnce.io.cells.names import find_column
from nx_rnce.io.files.node_tables import read_labels
from nx_rnce.io.node_data.tables import keyed_table
from nx_rnce.io.node_data.values import MEMBER
from nx_rnce.plot.page import EXTENSIONS
from nx_rnce.vectors.node_vectors import index_of, schema_of_vectors

# The colourings that need no node file.
_BUILT_IN = "community", "type", "degree"


def plot(
    vectors: Path,
    output: Path,
    labels: Path | None,
    graph: Path | None,
    color: str | None,
    names: bool,
    names_from: str | None,
    title: str | None,
    projection: str,
    reading: Flags = NO_FLAGS,
) -> None:
    is_page = writable(output).suffix.lower() in EXTENSIONS
    figure = None if is_page else _figure_for(output)
    if is_page:
        refuse_unused_flags({"projection": projection} if projection == "pca" else NO_FLAGS, "on a map to explore")
    reading = dict(reading)
    paths, shown, node_type = reading.pop("node_file", []), None, None
    if paths:  # then these two name its columns
        shown, node_type = reading.pop("features", None), reading.pop("node_type", None)
    refuse_unused_flags(NO_FLAGS if graph else reading, "without --graph", but="encoding")
    kv, encoding = load_vectors(vectors), reading.get("encoding")
    table = _about_nodes(kv, paths, encoding)

    colours: list[Any] = []
    if color is not None:
        colours.append(color if color in _BUILT_IN and color not in table else _column(table, color, "--color"))
    if labels:
        colours.append(_titled_labels(read_labels(labels, index_of(kv), encoding)))
    if node_type is not None:
        colours.append(_column(table, node_type, "--node-type"))
    naming = [] if names_from is None else _columns(table, names_from, "--names-from")
    G = read_graph(graph, reading, FirstReading.of_vectors(kv)) if graph else None

    if figure is None:
        if shown is None:
            columns = [column for _, column in table.items()]
        else:
            columns = [] if shown.lower() == "none" else _columns(table, shown, "--features")
        hover = [column for column in columns if column.notna().any() and not any(map(column.equals, naming))]
        nx_rnce.plot.explore(kv, G, color=colours, hover=hover, names=naming, title=title).save(output)
    else:
        texts: Any = {node: node_text(node) for node in kv} if names else False
        if naming:
            texts = pd.concat([column.dropna() for column in naming])
        ax = figure.subplots()
        nx_rnce.plot.embedding(kv, G, color=colours, edges=G is not None, labels=texts, projection=projection, ax=ax)
        ax.set_title(title or "", parse_math=False)
        with replacing(output) as path:
            figure.savefig(path, dpi=150)
    say(f"Wrote {output}.")


def _figure_for(output: Path) -> Any:
    figure = import_extra("matplotlib.figure", "plot", "Plotting").Figure((8, 6.4), layout="constrained")
    if output.suffix.lower()[1:] not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"The extension of {output} names no picture format. Use .html, .png, .svg or .pdf.")
    return figure


def _about_nodes(kv: Any, paths: list[Path], encoding: str | None) -> pd.DataFrame:
    """The node files as one table, indexed by node."""
    if not paths:
        return pd.DataFrame()
    index, schema = index_of(kv), schema_of_vectors(kv)
    tables = [node_table(path, encoding, index, schema) for path in paths]
    return pd.concat([keyed_table(table, index, schema, "--node-file")[0] for table in tables])


def _titled_labels(labels: pd.Series | set[Hashable]) -> pd.Series:
    if isinstance(labels, set):
        labels = pd.Series(MEMBER, pandas_index(list(labels)))
    if labels.dtype.kind in "iu":
        labels = labels.astype("category")
    return labels if labels.name else labels.rename("label")


def _columns(table: pd.DataFrame, names: str, flag: str) -> list[pd.Series]:
    """The column of this name, or those that it lists with commas."""
    return [_column(table, name, flag) for name in ([names] if names in table else names.split(","))]


def _column(table: pd.DataFrame, name: Any, flag: str) -> pd.Series:
    if table.columns.empty:
        raise ValueError(f"{flag} {name} names a column, so give the table that has it as --node-file.")
    return table.iloc[:, find_column(list(table.columns), name.strip() if isinstance(name, str) else name, flag)]
