"""What the map to explore shows: its nodes, their data, their nearest and their edges."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.options.declarations import Options
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph.index import node_text
from nx_rnce.methods.layout import finite_vectors, nearest_rows, positions
from nx_rnce.plot.colours import FEW, GREY, Categories, Scale, colouring
from nx_rnce.plot.columns import NodeColumn, NodeData, as_text
from nx_rnce.plot.edge_lists import EdgeLists, edges_by_row, longest_list
from nx_rnce.plot.page import Page, plotly_script
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, trained_rows

# More would make a browser slow, and the file too large to send.
MOST_NODES, MOST_EDGES = 250_000, 2_000_000
# Positions are stored as whole numbers up to this.
_GRID = 1_000_000


def explore(
    kv: NodeVectors,
    G: Any = None,
    *,
    color: Any = None,
    hover: Any = None,
    names: Any = None,
    title: str | None = None,
    seed: int = 0,
) -> Page:
    """Make a map of the nodes to zoom, search and click through, in a notebook or as one HTML file.

    The positions are those of :func:`nx_rnce.layout`. The page holds the nodes' ids, each one's ten nearest, the edges
    of `G`, and only the data that you name here. Untrained nodes are left out. Beyond 250,000 nodes, it keeps those
    with most edges, or without `G` a sample. Beyond 2,000,000 edges, it keeps each node's heaviest. It says so.

    Parameters
    ----------
    kv : NodeVectors
    G : graph or path, optional
        Gives the edges, and the node attributes that the other options name.
    color : str, dict, Series, DataFrame or list, optional
        What to colour by: a node attribute's name, a column of `hover`, values by node or in the order of `kv`, a list
        of sets of nodes, igraph's clustering, or a table such as a classifier's predictions. A list of these gives
        several colourings, and opens with the first.
        The page's menu also has "type", "community" and "degree", and each column of `hover` that suits.
    hover : str, list of str, dict, Series or DataFrame, optional
        What else to show about a node. A table has a row for each node, with its id in the index or in a column.
    names : str, dict or Series, optional
        What to call the nodes, instead of their ids: an attribute's name, a column of `hover`, or texts by node.
    title : str, optional
    seed : int

    Returns
    -------
    Page
        It shows in a notebook, and ``page.save("map.html")`` writes it.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.karate_club_graph()
    >>> nx_rnce.plot.explore(nx_rnce.embed(G), G, color="club")
    <Page: a map of 34 nodes>
    """
    plotly_script()  # a missing extra should not cost the wait for the layout
    kv, seed, notes = as_node_vectors(kv), Options.checked(seed=seed).seed, list[str]()
    edges, degrees = (None, None) if G is None else edges_by_row(kv, G)
    rows = _rows_to_show(kv, degrees, seed, notes)
    nodes, vectors = [kv.index_to_key[row] for row in rows.tolist()], finite_vectors(kv, rows)
    degrees = None if degrees is None else degrees[rows]
    content = _about_nodes(NodeData(kv, G, rows, seed), nodes, degrees, color, hover, names)

    nearest, cosines = nearest_rows(unit_rows(vectors))
    points = positions(vectors, Options(seed=seed))
    points = (points - points.min(axis=0)) * (_GRID / (np.ptp(points, axis=0).max() or 1))
    content["x"], content["y"] = points.round().astype(int).T.tolist()
    content["nearest"] = nearest.tolist()
    content["cosines"] = (100 * cosines).round().astype(int).tolist()
    # Names are drawn in this order, as far as there is room.
    prominence = np.bincount(nearest.ravel(), minlength=len(rows)) if degrees is None else degrees
    content["prominent"] = np.argsort(-prominence, kind="stable").tolist()
    if edges is not None and degrees is not None:
        numbers = np.full(len(kv), -1)
        numbers[rows] = np.arange(len(rows))
        content["edges"] = _listed(edges.renumbered(numbers), degrees, notes)
    return Page(content | {"title": "" if title is None else str(title), "notes": notes})


def _rows_to_show(kv: NodeVectors, degrees: np.ndarray | None, seed: int, notes: list[str]) -> np.ndarray:
    rows = trained_rows(kv)
    if len(rows) == 0:
        raise ValueError("There is nothing to draw: no node has a trained vector.")
    if len(rows) < len(kv):
        notes.append(f"Untrained nodes are left out: {len(kv) - len(rows):,}.")
    if len(rows) <= MOST_NODES:
        return rows
    which = "a random sample" if degrees is None else "those with most edges"
    notes.append(f"The map shows {MOST_NODES:,} of {len(rows):,} nodes: {which}. It lists only these.")
    warn(f"{notes[-1]} To choose them yourself, pass kv.vectors_for_all(nodes).")
    rows = np.random.default_rng(seed).permutation(rows)
    return np.sort((rows if degrees is None else rows[np.argsort(-degrees[rows], kind="stable")])[:MOST_NODES])


def _listed(edges: EdgeLists, degrees: np.ndarray, notes: list[str]) -> dict[str, Any]:
    lengths = np.bincount(edges.ends, minlength=len(degrees))
    most = longest_list(lengths, 2 * MOST_EDGES)
    if most < lengths.max():
        notes.append(f"The map holds only each node's {most:,} heaviest edges: {np.sum(lengths > most):,} have more.")
        warn(notes[-1])
    edges = edges.heaviest_first(degrees, most)
    weights, weight_codes = np.unique(_four_digits(edges.weights), return_inverse=True)
    return {
        "starts": [0, *np.minimum(lengths, most).cumsum().tolist()],
        "degrees": degrees.tolist(),
        "others": edges.others.tolist(),
        # Each is a code for every edge into a list of texts.
        "details": [
            {"codes": codes.tolist(), "texts": texts}
            for codes, texts in ((edges.kinds, edges.kind_texts), (weight_codes, list(map(as_text, weights))))
            if texts not in ([""], ["1"])
        ],
    }


def _four_digits(weights: np.ndarray) -> np.ndarray:
    """Rounded weights have few different texts. Whole numbers keep all their digits."""
    unit = 10.0 ** np.minimum(np.floor(np.log10(np.maximum(weights, 1e-300))) - 3, 0)
    return np.round(weights / unit) * unit


def _about_nodes(
    data: NodeData, nodes: list[Hashable], degrees: np.ndarray | None, color: Any, hover: Any, names: Any
) -> dict[str, Any]:
    """The page's names, the lines of its tooltip, and its menu of colourings."""
    details = data.columns(hover, "hover")
    known = details if degrees is None else [*details, data.degrees(degrees)]
    colours, naming = data.columns(color, "color", known), data.columns(names, "names", known)[:1]
    titles = {column.title for column in (*colours, *details)}
    colours += [] if "type" in titles else data.types()
    colours += [] if "community" in titles else [data.communities()]
    others = [column for column in known if column not in (*colours, *naming)]

    content: dict[str, Any] = {"names": list(map(node_text, nodes)), "columns": [], "colourings": []}
    if naming:
        content["columns"].append({"title": "id", "texts": content["names"]})
        content["names"] = [text or name for text, name in zip(_texts(naming[0]), content["names"], strict=True)]
    for place, column in enumerate([*colours, *others]):
        title, texts = column.title or "value", _texts(column)
        content["columns"].append({"title": title, "texts": texts})
        shown = colouring(column)
        # Texts that nearly every node has to itself, such as titles, make no colouring.
        if place < len(colours) or isinstance(shown, Scale) or len(set(texts)) <= max(len(texts) / 2, FEW):
            content["colourings"].append({"title": title, **_as_plain(shown)})
    return content


def _texts(column: NodeColumn) -> list[str]:
    return [", ".join(map(as_text, values)) for values in column.values]


def _as_plain(shown: Categories | Scale) -> dict[str, Any]:
    """A scale becomes two groups: the nodes with a number, and those without."""
    if isinstance(shown, Categories):
        return {"codes": shown.codes.tolist(), "texts": shown.texts, "colours": shown.colours}
    missing = np.isnan(shown.numbers)
    numbers = np.nan_to_num(np.log10(shown.numbers).round(3) if shown.is_logarithmic else shown.numbers)
    groups = {"codes": missing.astype(int).tolist(), "texts": ["", "none"], "colours": [None, GREY]}
    return groups | {"numbers": numbers.tolist(), "isLogarithmic": shown.is_logarithmic}
