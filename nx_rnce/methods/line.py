"""LINE (Tang et al. 2015): edges as positive pairs.

The first order trains one table and the second order two, so an order is also a number of tables.
"""

import dataclasses
import math
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.options.declarations import Options, TableOptions
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.networkx_internals import dispatchable
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.sampling.edge_index import EdgeIndex
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.visits import make_visits, visit_sizes
from nx_rnce.engine.small_steps import in_small_steps
from nx_rnce.engine.training.objectives import Objective
from nx_rnce.engine.training_job import Training
from nx_rnce.graph import measures
from nx_rnce.vectors.node_vectors import NodeVectors

if TYPE_CHECKING:
    from nx_rnce.engine.dask_training import StoredModel

# The paper's values, by order.
_BETAS = {
    1: {"w1": 0.05, "w2": 0.1, "w3": 0.02, "gaussian": 0.1, "laplacian": 0.1},
    2: {"w1": 0.05, "w2": 0.1, "w3": 0.01, "gaussian": 0.7, "laplacian": 0.8},
}
# Below this mean degree, the β of w3 rises, by up to this factor.
_DENSE_DEGREE = 60
_MAX_BETA_FACTOR = 2.5
# A tiny graph trains for at least this share of the usual budget.
_MIN_BUDGET_SHARE = 0.02
# By order. Fewer and longer streaks are faster and noisier, and one table tolerates less noise.
_GROUP_SIZE = {1: 16, 2: 32}
_STREAKS_PER_GROUP = {1: 8, 2: 4}
# The peak memory of both orders and their joined result, in tables.
_TABLES_FOR_BOTH_ORDERS = 3.5

_VectorsAndContext = tuple[np.ndarray, np.ndarray | None]


class _OrderSettings(NamedTuple):
    """How one order is trained."""

    tables: int
    columns: slice  # of the result
    objective: Objective
    streak: int  # edges drawn at each visit to a source
    parts: int  # a visit has a streak for each of this many parts


def _embed(orders: tuple[int, ...], G: Any, given: Options) -> NodeVectors:
    """Train the first order, the second, or both."""
    if is_instance(G, "dask.dataframe", "DataFrame") and given.client is not None:
        return _embed_on_dask(orders, G, given)
    if given.output is not None:
        raise ValueError(
            "output is for a Dask DataFrame of edges, with client=. Write other results with nx_rnce.save."
        )
    graph, data = prepare(G, given)
    with Training(data, given, _defaults(given, orders, data.active, data.entries, "spectral")) as job:
        job.require_tables(_TABLES_FOR_BOTH_ORDERS if len(orders) == 2 else orders[0])
        source_weights = np.where(data.isolated, 0, measures.out_strength(graph))
        noise_weights = measures.strength(graph) ** nce.NOISE_POWER
        avoid = EdgeIndex.of(graph) if job.options.rns else None
        node_order = data.order if job.options.group_size > 1 else None
        all_settings = _order_settings(job, orders, data.entries)
        trained = []
        for settings in all_settings:
            model = initial_model(job, graph, settings.tables, settings.columns, compact=job.is_compact)
            sizes = visit_sizes(graph, settings.streak, settings.parts)
            sampler = EdgeSampler(graph, make_visits(source_weights, sizes, job.options.samples, order=node_order))
            learner = nce.negative_sampling(job, settings.objective, noise_weights, avoid)
            job.fit(model, sampler, learner, share=1 / len(all_settings))
            model.widen(job.pool)
            trained.append(nce.release(model, measures.sinks(graph)))
        return job.result(*_join_orders(orders, trained))


def _embed_on_dask(orders: tuple[int, ...], frame: Any, given: Options) -> Any:
    """The same on edges that stay on the cluster. With the option `output`, the result is a Dask DataFrame."""
    from nx_rnce.engine import dask_training  # it imports pandas, which a plain graph does not need

    starts_at_random = given.init is None or (isinstance(given.init, str) and given.init == "random")
    if given.rns or not starts_at_random:
        raise ValueError(
            "rns, and any init but 'random', need the whole graph in one place. Pass the DataFrame's compute()."
        )
    output = dask_training.output_folder(given)
    edges, data = dask_training.prepare_frame(frame, given)
    with Training(data, given, _defaults(given, orders, data.active, edges.entries, "random")) as job:
        if output is None:
            job.require_tables(_TABLES_FOR_BOTH_ORDERS if len(orders) == 2 else 2)
        all_settings = _order_settings(job, orders, edges.entries)
        stored = [
            dask_training.fit_edges(
                job,
                edges,
                nce.negative_sampling(job, settings.objective, edges.strength**nce.NOISE_POWER),
                tables=settings.tables,
                dim=settings.columns.stop - settings.columns.start,
                streak=settings.streak,
                parts=settings.parts,
                share=1 / len(all_settings),
            )
            for settings in all_settings
        ]
        read_result = partial(_read_stored, orders, stored)
        if output is None:
            return job.result(*read_result(0, edges.out_strength == 0))
        return dask_training.write_parquet(job, edges, read_result, output)


def _read_stored(
    orders: tuple[int, ...], stored: list["StoredModel"], first: int, sinks: np.ndarray
) -> _VectorsAndContext:
    """The result's rows from `first` on, read from the snapshots that a cluster has written."""
    return _join_orders(orders, [model.read(first, sinks) for model in stored])


def _join_orders(orders: tuple[int, ...], trained: list[_VectorsAndContext]) -> _VectorsAndContext:
    """The result's tables. Full LINE scales each order's rows to length 1, in place, and puts them side by side."""
    if len(orders) == 1:
        return trained[0]
    vectors = [unit_rows(x, out=x) for x, _ in trained]
    contexts = [x if h is None else unit_rows(h, out=h) for x, h in trained]
    return np.hstack(vectors), np.hstack(contexts)


def _defaults(given: Options, orders: tuple[int, ...], nodes: int, entries: int, default_init: str) -> Options:
    """LINE's defaults for a graph of `entries` directed edges."""
    if given.rns and given.group_size not in (None, 1):
        raise ValueError("rns=True draws each pair's negatives for its source, so group_size must be 1.")
    init = default_init if given.init is None else given.init
    samples = 1.5 * nce.default_samples(nodes, entries)
    rate = nce.LEARNING_RATE
    if isinstance(init, str) and init == "spectral":
        # A table with few rows for its columns would overfit the edges, so a good start is trained less.
        samples *= np.clip((nodes / (4 * given.dim)) ** 2, _MIN_BUDGET_SHARE, 1)
        # Without a pull that grows with the distance, the papers' rate would destroy a good start.
        if given.dist not in ("w2", "w3"):
            rate /= 5
    group_size = _default_group_size(given, orders)
    defaults = Options(init=default_init, samples=int(samples), learning_rate=rate, group_size=group_size)
    distance = nce.distance_defaults(given, _default_betas(orders, entries / nodes))
    return in_small_steps(given, defaults).with_defaults(distance)


def _default_group_size(given: Options, orders: tuple[int, ...]) -> int:
    if given.rns:
        return 1
    # A group takes its steps at once, so a large one would diverge at a raised rate.
    if (given.learning_rate or 0) > nce.LEARNING_RATE:
        return min(_GROUP_SIZE.values())
    return _GROUP_SIZE[min(orders)]


def _default_betas(orders: tuple[int, ...], degree: float) -> dict[str, Any]:
    """β for each distance, or a pair for both orders. The paper too raises that of w3 on its sparser graphs."""
    factor = float(np.clip(math.sqrt(_DENSE_DEGREE / degree), 1, _MAX_BETA_FACTOR))
    by_order = {order: betas | {"w3": round(factor * betas["w3"], 4)} for order, betas in _BETAS.items()}
    if len(orders) == 1:
        return by_order[orders[0]]
    return {dist: (by_order[1][dist], by_order[2][dist]) for dist in by_order[1]}


def _order_settings(job: Training, orders: tuple[int, ...], entries: int) -> list[_OrderSettings]:
    """The settings of each order that gets any columns. With dim=1, full LINE is the first order alone."""
    options = job.options
    nodes = job.data.active
    bounds = [0, options.dim] if len(orders) == 1 else [0, (options.dim + 1) // 2, options.dim]
    betas = np.broadcast_to(options.beta or 0.0, len(orders))
    settings = []
    for tables, start, stop, beta in zip(orders[: options.dim], bounds, bounds[1:], betas, strict=False):
        penalty = rns_penalty(nodes, 2 * entries / nodes, stop - start, options.negatives, tables) if options.rns else 0
        objective = nce.regularized(dataclasses.replace(options, beta=beta), cap=nce.LINE_CAP, norm_penalty=penalty)
        streak = max(options.group_size // _STREAKS_PER_GROUP[tables], 1)
        parts = job.parts if streak > 1 else 1
        settings.append(_OrderSettings(tables, slice(start, stop), objective, streak, parts))
    return settings


def rns_penalty(nodes: int, degree: float, dim: int, negatives: int, tables: int) -> float:
    """The norm penalty λ of robust negative sampling (Armandpour et al. 2019). The mean `degree` counts in plus out."""
    near = min(math.log1p(degree / 2) / math.log1p(nodes), 1.0)
    far = math.sqrt(1 - near**2)
    squared_length = (math.log2(dim) / 6 + (1.9 if tables == 2 else 2)) ** 2
    pull = near / (1 + math.exp(squared_length * near)) + negatives * far / (1 + math.exp(squared_length * far))
    if tables == 2:
        return pull / 2
    return pull * (negatives + 1) / (negatives + 2 + negatives * (nodes - 2) / max(nodes - degree - 1, 1))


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
