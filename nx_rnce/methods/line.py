"""LINE (Tang et al. 2015): edges as positive pairs."""

from collections.abc import Hashable
from functools import partial
from typing import Any, Unpack

from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.methods.line_training import train_line
from nx_rnce.vectors.node_vectors import NodeVectors


def _embed(orders: tuple[int, ...], G: Any, given: Options) -> NodeVectors:
    if is_instance(G, "dask.dataframe", "DataFrame") and given.client is not None:
        from nx_rnce.methods.line_on_dask import train_line_on_dask  # it imports pandas

        return train_line_on_dask(G, given, orders)
    if given.output is not None:
        raise ValueError(
            "output is for a Dask DataFrame of edges, with client=. Write other results with nx_rnce.save."
        )
    return train_line(G, given, orders)


@dispatchable
@runs(partial(_embed, (1,)))
def line1(
    G: Any,
    *,
    dim: int = 128,
    dist: str | None = "w3",
    beta: float | None = None,
    gamma: float | None = None,
    samples: int | None = None,
    rns: bool = False,
    negatives: int = 5,
    learning_rate: float | None = None,
    group_size: int | None = None,
    init: Any = None,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    schedule: str | None = None,
    parts: int | None = None,
    checkpoint: Folder | None = None,
    client: Any = None,
    output: Folder | None = None,
    progress: bool | None = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed by first-order LINE: nodes joined by an edge get similar vectors.

    One table is trained on edges, drawn by weight. An edge (i, j) costs
    ``-log σ(xᵢ·xⱼ) - Σₖ log σ(-xᵢ·xₖ) + β·dist(xᵢ, xⱼ)``, with noise nodes k drawn by degree^0.75.

    To regularize, keep the default ``dist="w3"``. ``rns=True`` is there to reproduce a paper's baseline:
    on BlogCatalog its micro-F1 is 30, against 34 for plain NCE and 39 for "w3".

    Parameters
    ----------
    {options}

    Returns
    -------
    NodeVectors

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.line1(nx.barbell_graph(6, 0), seed=0)
    >>> bool(kv.similarity(0, 1) > kv.similarity(0, 11))
    True
    """


@dispatchable
@runs(partial(_embed, (2,)))
def line2(
    G: Any,
    *,
    dim: int = 128,
    dist: str | None = "w3",
    beta: float | None = None,
    gamma: float | None = None,
    samples: int | None = None,
    rns: bool = False,
    negatives: int = 5,
    learning_rate: float | None = None,
    group_size: int | None = None,
    init: Any = None,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    schedule: str | None = None,
    parts: int | None = None,
    checkpoint: Folder | None = None,
    client: Any = None,
    output: Folder | None = None,
    progress: bool | None = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed by second-order LINE: nodes with the same neighbours get similar vectors.

    Node vectors x and context vectors h are trained on edges, drawn by weight. An edge (i, j) costs
    ``-log σ(xᵢ·hⱼ) - Σₖ log σ(-xᵢ·hₖ) + β·dist(xᵢ, hⱼ)``, with noise nodes k drawn by degree^0.75.

    To regularize, use ``dist="w3"`` or "w2", which reach a micro-F1 of 38 on BlogCatalog. "gaussian" and
    "laplacian" vanish at the distances that an edge's ends reach, and score 32, as plain NCE does.
    ``rns=True`` scores 31.

    Parameters
    ----------
    {options}

    Returns
    -------
    NodeVectors
        With h as its ``context``.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> kv = nx_rnce.line2(nx.les_miserables_graph(), dist="w3", seed=0)
    >>> "Cosette" in dict(kv.most_similar("Valjean"))
    True
    """


@dispatchable
@runs(partial(_embed, (1, 2)))
def line(
    G: Any,
    *,
    dim: int = 128,
    dist: str | None = "w3",
    beta: float | tuple[float, float] | None = None,
    gamma: float | None = None,
    samples: int | None = None,
    rns: bool = False,
    negatives: int = 5,
    learning_rate: float | None = None,
    group_size: int | None = None,
    init: Any = None,
    weight: str | None = "weight",
    workers: int | None = None,
    seed: Seed | None = None,
    schedule: str | None = None,
    parts: int | None = None,
    checkpoint: Folder | None = None,
    client: Any = None,
    output: Folder | None = None,
    progress: bool | None = None,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> NodeVectors:
    """Embed by full LINE: :func:`line1` and :func:`line2` side by side, each of ``dim / 2`` and length 1.

    To regularize, use ``dist="w3"`` or "w2", which reach a micro-F1 of 39 on BlogCatalog. "gaussian" and
    "laplacian" score 35, as plain NCE does, and ``rns=True`` 33.

    Parameters
    ----------
    {options}
    beta : float or (float, float), optional
        The distance term's weight, or one for the first-order half and one for the second.

    Returns
    -------
    NodeVectors
        Its ``context`` is the first half beside the second half's context rows, of length 1 too.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> nx_rnce.line(nx.karate_club_graph(), dim=256, beta=(0.02, 0.01)).vectors.shape
    (34, 256)
    """
