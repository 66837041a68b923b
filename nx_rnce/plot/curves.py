"""How training went."""

from typing import Any

import numpy as np

from nx_rnce._core.options.checks import one_of
from nx_rnce.plot.axes import axes, legend
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors

_CURVES = {
    "loss": {"loss": "loss"},
    "cosine": {"positive_cosine": "positive pairs", "negative_cosine": "negative pairs"},
}


def training(kv: NodeVectors, curve: str = "loss", *, label: str | None = None, ax: Any = None) -> Any:
    """Draw a run's loss, or the mean cosine of its positive and its negative pairs.

    Parameters
    ----------
    kv : NodeVectors
        From a trained method.
    curve : {"loss", "cosine"}
    label : str, optional
        The run's name in the legend, to draw several on the same axes.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> len(nx_rnce.plot.training(nx_rnce.line2(nx.karate_club_graph()), "cosine").lines)
    2
    """
    info, curves = as_node_vectors(kv).info, _CURVES[one_of(_CURVES)("curve", curve)]
    if not all(name in info for name in curves):
        raise ValueError(
            f"These vectors have no {curve} curve. Factorizations have none, hierarchical softmax has only "
            "the loss, and of the file formats only .npz keeps them."
        )
    ax, colour = axes(ax, (6.4, 4)), None
    for (name, meaning), style in zip(curves.items(), ("-", "--"), strict=False):
        text = meaning
        if label is not None:
            text = label if curve == "loss" else f"{label}, {meaning}"
        (line,) = ax.plot(np.linspace(0, 100, len(info[name])), info[name], style, color=colour, label=text)
        colour = line.get_color()
    ax.set(xlabel="training done (%)", ylabel="mean loss of a pair" if curve == "loss" else "mean cosine")
    if label is not None or curve == "cosine":
        legend(ax, ax.lines, [line.get_label() for line in ax.lines])
    return ax
