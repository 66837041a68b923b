"""An embedding in two dimensions."""

from collections import Counter
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.links.by_vectors import known_edges
from nx_rnce.node_data.attributes import node_values
from nx_rnce.options.checks import one_of
from nx_rnce.plot.axes import axes, legend
from nx_rnce.plot.projection import project
from nx_rnce.runtime.messages import some
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, trained_rows

# matplotlib's own colours, without its grey, which stands for "other".
_COLOURS = [f"tab:{name}" for name in ("blue", "orange", "green", "red", "purple", "brown", "pink", "olive", "cyan")]
_COLOURS += ["navy", "gold", "black"]
_GREY = "0.78"
_MOST_EDGES, _MOST_LABELS, _FONT_SIZE = 20_000, 300, 8
_RASTER_POINTS = 5000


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
    color : str, dict or pandas.Series, optional
        A node attribute's name, or values by node. Up to 12 kinds get a colour each, and numbers with more
        values than that a colour bar. Of several labels, the first counts.
    edges : bool
        Draw the edges of `G`, or a sample of 20,000.
    labels : bool, list of nodes, dict or pandas.Series
        Name all nodes, those listed, or those of a dict or Series by its values. A name that would cover another
        is left out, and at most 300 are drawn.
    projection : {"tsne", "pca"}
        For vectors of more than two dimensions. In t-SNE's picture, only nearness means something.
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
    nodes = [kv.index_to_key[row] for row in rows]
    values = None if color is None else node_values(color, G, "color")
    if values is not None and not any(node in values for node in nodes):
        raise ValueError(f"color has a value for none of the nodes, which are {some(nodes)}.")
    ax = axes(ax, (8, 6.4))
    points = project(kv.vectors[rows], projection, seed)
    size = float(np.clip(20_000 / len(nodes), 1.5, 60))
    style = {"s": size, "linewidths": 0, "zorder": 2, "rasterized": len(nodes) > _RASTER_POINTS}
    if values is None:
        ax.scatter(*points.T, **style)
    else:
        title = color if isinstance(color, str) else getattr(color, "name", None)
        _colour(ax, points, [values.get(node, [None])[0] for node in nodes], title, style)
    ax.set_aspect("equal", "datalim")
    if kv.vector_size > 2:
        ax.set(xticks=[], yticks=[])
    if edges:
        _draw_edges(ax, points, known_edges(kv, G, None)[rows][:, rows], seed)
    if labels is not False and labels is not None:
        _name(ax, dict(zip(nodes, points, strict=True)), _names(kv, nodes, labels), size)
    return ax


def _colour(ax: Any, points: np.ndarray, values: list[Any], title: Any, style: dict[str, Any]) -> None:
    counts, title = Counter(value for value in values if value is not None), title and str(title)
    if len(counts) > len(_COLOURS) and all(isinstance(value, Real) for value in counts):
        numbers = np.array([np.nan if value is None else value for value in values], float)
        ax.scatter(*points[np.isnan(numbers)].T, color=_GREY, **style)
        ax.figure.colorbar(ax.scatter(*points.T, c=numbers, **style), ax=ax).set_label(title or "", parse_math=False)
        return
    kinds = [kind for kind, _ in counts.most_common(len(_COLOURS))]
    kinds.sort(key=lambda kind: (0, kind, "") if isinstance(kind, Real) else (1, 0, str(kind)))
    palette = dict(zip(kinds, _COLOURS, strict=False))
    # Grey lies beneath, and among the others no colour covers the rest.
    order = np.argsort(np.random.default_rng(0).random(len(values)) + [value in palette for value in values])
    ax.scatter(*points[order].T, color=[palette.get(values[at], _GREY) for at in order], **style)
    entries = [(str(kind), colour) for kind, colour in palette.items()]
    if any(value not in palette for value in values):
        entries.append(("other" if len(counts) > len(kinds) else "none", _GREY))
    handles = [ax.plot([], [], "o", color=colour)[0] for _, colour in entries]
    legend(ax, handles, [text for text, _ in entries], title, loc="upper left", bbox_to_anchor=(1, 1))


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
    if isinstance(labels, pd.Series):  # a column of a table, which may list more than the graph
        labels = {node: name for node, name in labels.dropna().items() if node in kv}
        if not labels:
            raise ValueError(f"The index of labels has none of the nodes, which are {some(nodes)}.")
    names = labels if isinstance(labels, Mapping) else {node: node for node in (nodes if labels is True else labels)}
    return {kv.index_to_key[kv.get_index(node)]: str(name) for node, name in names.items()}


def _name(ax: Any, places: dict[Hashable, np.ndarray], names: dict[Hashable, str], size: float) -> None:
    ax.figure.draw_without_rendering()  # settles the layout, so that texts can be measured
    taken: list[Any] = []
    offset = np.sqrt(size) / 2 + 1
    for node in [node for node in names if node in places][:_MOST_LABELS]:
        for dx, dy, ha, va in (
            (0, 1, "center", "bottom"),
            (0, -1, "center", "top"),
            (1, 0, "left", "center"),
            (-1, 0, "right", "center"),
        ):
            style = {"ha": ha, "va": va, "fontsize": _FONT_SIZE, "parse_math": False, "in_layout": False}
            text = ax.annotate(
                names[node], places[node], (dx * offset, dy * offset), textcoords="offset points", **style
            )
            box = text.get_window_extent()
            if box.x0 >= 0 and box.x1 <= ax.figure.bbox.x1 and not box.count_overlaps(taken):
                taken.append(box)
                break
            text.remove()
