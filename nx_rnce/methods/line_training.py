"""How the three LINE methods are trained."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.options.declarations import Options
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import prepare
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.sampling.edge_index import EdgeIndex
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.sources import visit_sizes, visits_of
from nx_rnce.engine.steadiness import in_small_steps
from nx_rnce.engine.training.objectives import Objective
from nx_rnce.engine.training_job import Training
from nx_rnce.graph import measures
from nx_rnce.vectors.node_vectors import NodeVectors

# The paper's values, by the number of tables.
_BETAS = {
    1: {"w1": 0.05, "w2": 0.1, "w3": 0.02, "gaussian": 0.1, "laplacian": 0.1},
    2: {"w1": 0.05, "w2": 0.1, "w3": 0.01, "gaussian": 0.7, "laplacian": 0.8},
}
_SMALLEST_SHARE = 0.02
_DENSE_DEGREE, _MOST_BETA_FACTOR = 60, 2.5
# By the number of tables. Fewer sources are faster and noisier, and one table bears noise less well.
_SOURCES_A_GROUP, _PAIRS_A_GROUP = {1: 8, 2: 4}, {1: 16, 2: 32}


class Order(NamedTuple):
    """One model of a LINE method: first order on one table, or second order on two."""

    tables: int
    columns: slice
    objective: Objective
    streak: int  # edges drawn at each visit to a source


def train_line(G: Any, given: Options, orders: tuple[int, ...]) -> NodeVectors:
    """Train the first order, the second, or both."""
    graph, data = prepare(G, given)
    with Training(data, given, line_defaults(given, orders, data.active, data.entries, "spectral")) as job:
        job.require_tables(3.5 if len(orders) == 2 else orders[0])
        sources = np.where(data.isolated, 0, measures.out_strength(graph))
        noise = measures.strength(graph) ** nce.NOISE_POWER
        avoid = EdgeIndex.of(graph) if job.options.rns else None
        models, halves = line_models(job.options, orders, data.active, data.entries), []
        for order in models:
            model = initial_model(job, graph, order.tables, order.columns)
            sizes = visit_sizes(graph, order.streak, job.parts if order.streak > 1 else 1)
            by_community = data.order if job.options.group_size > 1 else None
            sampler = EdgeSampler(graph, visits_of(sources, sizes, job.options.samples, order=by_community))
            job.fit(model, sampler, nce.negative_sampling(job, order.objective, noise, avoid), share=1 / len(models))
            halves.append(nce.release(model, measures.sinks(graph)))
        return job.result(*(side_by_side(halves) if len(orders) == 2 else halves[0]))


def side_by_side(halves: list[tuple[np.ndarray, np.ndarray | None]]) -> tuple[np.ndarray, np.ndarray]:
    """Full LINE's vectors and context rows. The halves are scaled in place."""
    vectors = [unit_rows(x, out=x) for x, _ in halves]
    return np.hstack(vectors), np.hstack([x if h is None else unit_rows(h, out=h) for x, h in halves])


def line_defaults(given: Options, orders: tuple[int, ...], nodes: int, entries: int, init: str) -> Options:
    """LINE's defaults for a graph of `entries` directed edges."""
    if given.rns and given.group_size not in (None, 1):
        raise ValueError("rns=True draws each pair's negatives for its source, so group_size must be 1.")
    start = init if given.init is None else given.init
    samples, rate = 1.5 * nce.default_samples(nodes, entries), nce.LEARNING_RATE
    if isinstance(start, str) and start == "spectral":
        # A table with few rows for its columns would learn the edges by heart, so a good start is trained less.
        samples *= np.clip((nodes / (4 * given.dim)) ** 2, _SMALLEST_SHARE, 1)
        # Without a pull that grows with the distance, the papers' rate would wear a good start away.
        rate /= 1 if given.dist in ("w2", "w3") else 5
    first, *second = (_default_betas(order, entries / nodes) for order in orders)
    betas = {dist: (first[dist], second[0][dist]) for dist in first} if second else first
    own = Options(init=init, samples=int(samples), learning_rate=rate, group_size=_default_group(given, orders))
    return in_small_steps(given, own).with_defaults(nce.distance_defaults(given, betas))


def line_models(options: Options, orders: tuple[int, ...], nodes: int, entries: int) -> list[Order]:
    """One model for each order, with its share of the columns."""
    bounds = [0, options.dim] if len(orders) == 1 else [0, (options.dim + 1) // 2, options.dim]
    betas, models = np.broadcast_to(options.beta or 0.0, len(orders)), []
    for tables, start, stop, beta in zip(orders[: options.dim], bounds, bounds[1:], betas, strict=False):
        penalty = rns_penalty(nodes, 2 * entries / nodes, stop - start, options.negatives, tables) if options.rns else 0
        objective = nce.regularized(dataclasses.replace(options, beta=beta), cap=nce.LINE_CAP, norm_penalty=penalty)
        streak = max(options.group_size // _SOURCES_A_GROUP[tables], 1)
        models.append(Order(tables, slice(start, stop), objective, streak))
    return models


def _default_group(given: Options, orders: tuple[int, ...]) -> int:
    if given.rns:
        return 1
    # A group takes its steps at once, so a large one would diverge at a raised rate.
    is_raised = (given.learning_rate or 0) > nce.LEARNING_RATE
    return _PAIRS_A_GROUP[1 if is_raised else min(orders)]


def _default_betas(tables: int, degree: float) -> dict[str, float]:
    """The paper's. It also raises w3's on its sparser graphs, where a node has fewer edges to hold it."""
    factor = float(np.clip(math.sqrt(_DENSE_DEGREE / degree), 1, _MOST_BETA_FACTOR))
    return _BETAS[tables] | {"w3": round(factor * _BETAS[tables]["w3"], 4)}


def rns_penalty(nodes: int, degree: float, dim: int, negatives: int, tables: int) -> float:
    """The λ of Armandpour et al. (2019), for a mean `degree` that counts in plus out."""
    near = min(math.log1p(degree / 2) / math.log1p(nodes), 1.0)
    far = math.sqrt(1 - near**2)
    square = (math.log2(dim) / 6 + (1.9 if tables == 2 else 2)) ** 2
    pull = near / (1 + math.exp(square * near)) + negatives * far / (1 + math.exp(square * far))
    if tables == 2:
        return pull / 2
    return pull * (negatives + 1) / (negatives + 2 + negatives * (nodes - 2) / max(nodes - degree - 1, 1))
