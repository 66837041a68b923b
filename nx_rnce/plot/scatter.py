"""An embedding in two dimensions."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.spatial import KDTree

from nx_rnce._core.options.checks import one_of
from nx_rnce._core.options.declarations import Options
from nx_rnce.io.node_data.values import node_values
from nx_rnce.links.by_vectors import known_edges
from nx_rnce.methods.layout import finite_vectors, positions
from nx_rnce.plot.axes import axes, legend
from nx_rnce.plot.colours import FEW, GREY, OTHER, Categories, Scale, colouring
from nx_rnce.plot.columns import NodeData
from nx_rnce.plot.name_tags import write_names
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, index_of, rows_of, trained_rows

_MOST_EDGES, _RASTER_POINTS = 20_000, 5000
_LEGEND_ROWS = 25
_LONGEST_ENTRY = 40
# A category is named on the map where most of this many neighbouring points belong to it.
_CLUSTER = 8


def embedding(
    kv: NodeVectors,
    G: Any = None,
    *,
    color: Any = None,
    edges: bool = False,
    labels: Any = False,
    projection: str = "tsne",
    seed: int = 0,
    ax: Any = None,
) -> Any:
    """Draw the nodes as points, similar ones close together. Untrained nodes are left out.

    Parameters
    ----------
    kv : NodeVectors
    G : graph, optional
        Needed for `edges`, and for a `color` that names an attribute.
    color : str, dict, pandas.Series, DataFrame or list of sets, optional
        A node attribute's name, "type", "community", "degree", values by node, a table such as a classifier's
        predictions, or groups of nodes. The 48 largest categories get a colour each. Numbers get a colour bar, unless
        there are at most 12, or they are ints that number groups. Of several labels or columns, the first counts.
    edges : bool
        Draw the edges of `G`, or a sample of 20,000.
    labels : bool, list of nodes, dict or pandas.Series
        Name all nodes, those listed, or those of a dict or Series by its values. A name that would cover another,
        or a named point, is left out, and at most 300 are drawn.
    projection : {"tsne", "pca"}
        For vectors of more than two dimensions. "tsne" is :func:`nx_rnce.layout`, which trains t-SNE's kernel by
        negative sampling. In its picture, only nearness means something.
    seed : int
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.karate_club_graph()
    >>> ax = nx_rnce.plot.embedding(nx_rnce.embed(G), G, color="club", edges=True, labels=True)
    >>> sorted(text.get_text() for text in ax.get_legend().get_texts())
    ['Mr. Hi', 'Officer']
    """
    kv, projection = as_node_vectors(kv), one_of(("tsne", "pca"))("projection", projection)
    if edges and G is None:
        raise ValueError("edges=True needs the graph: pass it as G.")
    rows = trained_rows(kv)
    nodes, vectors = [kv.index_to_key[row] for row in rows], finite_vectors(kv, rows)
    columns = NodeData(kv, G, rows, seed).columns(color, "color")
    names = {} if labels is False or labels is None else _names(kv, nodes, labels)
    ax = axes(ax, (8, 6.4))
    points = _projected(vectors, projection, seed)
    size = float(np.clip(15_000 / len(nodes), 0.5, 60))
    style = {"s": size, "linewidths": 0, "zorder": 2, "rasterized": len(nodes) > _RASTER_POINTS}
    shown = colouring(columns[0]) if columns else None
    if shown is None:
        ax.scatter(*points.T, **style)
    elif isinstance(shown, Scale):
        _draw_scale(ax, points, shown, columns[0].title, style)
    else:
        _draw_categories(ax, points, shown, columns[0].title, style)
    ax.set_aspect("equal", "datalim")
    if kv.vector_size > 2:
        ax.set(xticks=[], yticks=[], frame_on=False)
    if edges:
        _draw_edges(ax, points, known_edges(kv, G)[rows][:, rows], seed)
    if names:
        place_of = dict(zip(nodes, points, strict=True))
        write_names(ax, [(name, place_of[node]) for node, name in names.items() if node in place_of], points, size)
    elif isinstance(shown, Categories) and len(shown.texts) > FEW:
        # Nobody can match so many colours with a legend.
        write_names(ax, _clusters(points, shown), points, size, weight="bold")
    return ax


def _projected(vectors: np.ndarray, projection: str, seed: int) -> np.ndarray:
    if projection == "tsne" or min(vectors.shape) <= 2:
        return positions(vectors, Options.checked(seed=seed))
    from sklearn.decomposition import PCA  # slow to import

    return PCA(2, random_state=seed).fit_transform(vectors)


def _draw_scale(ax: Any, points: np.ndarray, shown: Scale, title: str | None, style: dict[str, Any]) -> None:
    from matplotlib.colors import SymLogNorm

    ax.scatter(*points[np.isnan(shown.numbers)].T, color=GREY, **style)
    norm = SymLogNorm(shown.log_offset) if shown.log_offset else "linear" if shown.log_offset is None else "log"
    drawn = ax.scatter(*points.T, c=shown.numbers, norm=norm, **style)
    bar = ax.figure.colorbar(drawn, ax=ax, shrink=0.6)
    bar.set_label(title or "", parse_math=False)
    if shown.has_dates:
        ticks = shown.ticks()
        bar.set_ticks(list(ticks), labels=list(ticks.values()))


def _draw_categories(ax: Any, points: np.ndarray, shown: Categories, title: str | None, style: dict[str, Any]) -> None:
    colours = np.array(shown.colours)[shown.codes]
    # Grey lies beneath, and among the others no colour covers the rest.
    order = np.argsort(np.random.default_rng(0).random(len(points)) + ~np.isin(colours, (GREY, OTHER)))
    ax.scatter(*points[order].T, color=colours[order].tolist(), **style)
    handles = [ax.plot([], [], "o", color=colour)[0] for colour in shown.colours]
    compact = {"fontsize": "small", "columnspacing": 0.5, "handletextpad": 0.1} if len(handles) > FEW else {}
    columns = -(-len(handles) // _LEGEND_ROWS)
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": columns}
    legend(
        ax, handles, [_shortened(text, _LONGEST_ENTRY // columns) for text in shown.texts], title, **place, **compact
    )


def _shortened(text: str, longest: int = _LONGEST_ENTRY) -> str:
    """Cut in the middle, since long names often differ only in their ends."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def _clusters(points: np.ndarray, shown: Categories) -> list[tuple[str, np.ndarray]]:
    """The categories that gather somewhere, the largest first, each with the point in the midst of its gathering."""
    around = KDTree(points).query(points, _CLUSTER)[1]
    is_gathered = (shown.codes[around] == shown.codes[:, None]).mean(axis=1) > 0.5
    found = []
    for code in np.argsort(-np.bincount(shown.codes), kind="stable"):
        cluster = points[is_gathered & (shown.codes == code)]
        if len(cluster) and shown.colours[code] not in (GREY, OTHER):
            distances = np.abs(cluster - np.median(cluster, axis=0)).sum(axis=1)
            found.append((_shortened(shown.texts[code]), cluster[distances.argmin()]))
    return found


def _draw_edges(ax: Any, points: np.ndarray, matrix: sp.csr_array, seed: int) -> None:
    from matplotlib.collections import LineCollection

    ends = np.column_stack(sp.triu(matrix + matrix.T, 1).nonzero())
    ends = np.random.default_rng(seed).permutation(ends)[:_MOST_EDGES]
    alpha = float(np.clip(8 / np.sqrt(len(ends) + 1), 0.04, 0.5))
    style: dict[str, Any] = {"color": "0.4", "linewidth": 0.5, "zorder": 1, "rasterized": len(ends) > _RASTER_POINTS}
    ax.add_collection(LineCollection(list(points[ends]), alpha=alpha, **style))


def _names(kv: NodeVectors, nodes: list[Hashable], labels: Any) -> dict[Hashable, str]:
    if isinstance(labels, str):
        raise TypeError(f"labels must be True, a list of nodes or a dict, such as [{labels!r}].")
    if labels is True:
        return {node: str(node) for node in nodes}
    if isinstance(labels, Mapping) or (isinstance(labels, pd.Series) and not pd.api.types.is_bool_dtype(labels)):
        by_row, unknown, *_ = node_values(labels, index_of(kv), None, "labels")
        # A column of a table may list more than the graph, but a dict names the nodes that are wanted.
        if unknown and isinstance(labels, Mapping):
            raise index_of(kv).missing_error(unknown[0], "labels")
        return {kv.index_to_key[row]: ", ".join(map(str, names)) for row, names in by_row.items()}
    return {kv.index_to_key[row]: str(kv.index_to_key[row]) for row in rows_of(kv, labels).tolist()}
