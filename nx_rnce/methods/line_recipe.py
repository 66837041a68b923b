"""How the three LINE methods are trained."""

import math
from typing import Any, NamedTuple

import numpy as np

from nx_rnce.graph import measures
from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import GraphJob, Job
from nx_rnce.methods.starts import start
from nx_rnce.methods.trained import (
    LEARNING_RATE,
    LINE_CAP,
    NOISE_POWER,
    default_samples,
    negative_sampling,
    regularized,
    release,
    settle_beta,
)
from nx_rnce.runtime.arrays import unit_rows
from nx_rnce.sampling.edge_index import EdgeIndex
from nx_rnce.sampling.edges import EdgeSampler
from nx_rnce.sampling.sources import Visits, visit_sizes
from nx_rnce.training.objectives import Objective
from nx_rnce.vectors.node_vectors import NodeVectors

# The paper's values, by the number of tables.
_BETAS = {
    1: {"w1": 0.05, "w2": 0.1, "w3": 0.02, "gaussian": 0.1, "laplacian": 0.1},
    2: {"w1": 0.05, "w2": 0.1, "w3": 0.01, "gaussian": 0.7, "laplacian": 0.8},
}
_SMALLEST_SHARE = 0.02
_DENSE_DEGREE, _MOST_BETA_FACTOR = 60, 2.5
# By the number of tables. Fewer sources are faster and noisier, and one table bears noise less well.
_SOURCES_A_GROUP = {1: 8, 2: 4}


class Order(NamedTuple):
    """One model of a LINE method: first order on one table, or second order on two."""

    tables: int
    columns: slice
    objective: Objective
    run: int  # edges drawn at each visit to a source


def embed_line(method: str, arguments: dict[str, Any]) -> NodeVectors:
    with GraphJob(method, arguments) as job:
        graph, fitter = job.graph, Fitter(job)
        job.require_tables({"line1": 1, "line2": 2, "line": 3.5}[method])
        job.settle("init", "spectral")
        orders = settle_orders(job, len(graph.indices))
        sources = np.where(job.isolated, 0, measures.out_strength(graph))
        noise = measures.strength(graph) ** NOISE_POWER
        avoid = EdgeIndex.of(graph) if job.options["rns"] else None
        halves = []
        for order in orders:
            model = start(job, graph, order.tables, order.columns)
            sizes = visit_sizes(graph, order.run, fitter.parts if order.run > 1 else 1)
            sampler = EdgeSampler(graph, Visits(sources, sizes, job.options["samples"]))
            fitter.fit(model, sampler, negative_sampling(job, order.objective, noise, avoid), share=1 / len(orders))
            halves.append(release(model, measures.sinks(graph)))
        return job.result(*(side_by_side(halves) if method == "line" else halves[0]))


def side_by_side(halves: list[tuple[np.ndarray, np.ndarray | None]]) -> tuple[np.ndarray, np.ndarray]:
    """Full LINE's vectors and context rows. The halves are scaled in place."""
    vectors = [unit_rows(x, out=x) for x, _ in halves]
    return np.hstack(vectors), np.hstack([x if h is None else unit_rows(h, out=h) for x, h in halves])


def settle_orders(job: Job, entries: int) -> list[Order]:
    """Settle LINE's options for a graph of `entries` directed edges."""
    degree = entries / job.active
    if job.options["rns"] and job.settle("group_size", 1) != 1:
        raise ValueError("rns=True draws each pair's negatives for its source, so group_size must be 1.")
    group_size = job.settle("group_size", 16)
    # Without a pull that grows with the distance, the papers' rate would wear a good start away.
    gentle = _starts_well(job) and job.options["dist"] not in ("w2", "w3")
    job.settle("learning_rate", LEARNING_RATE / 5 if gentle else LEARNING_RATE)
    job.settle("samples", _default_samples(job, entries))
    first, second = _default_betas(1, degree), _default_betas(2, degree)
    if job.method == "line":
        betas = np.broadcast_to(settle_beta(job, {name: (first[name], second[name]) for name in first}), 2)
        middle = (job.dim + 1) // 2
        models = [(1, slice(0, middle), betas[0]), (2, slice(middle, job.dim), betas[1])][: job.dim]
    else:
        tables = 1 if job.method == "line1" else 2
        models = [(tables, slice(0, job.dim), settle_beta(job, first if tables == 1 else second))]
    orders = []
    for tables, columns, beta in models:
        shape = job.active, 2 * degree, columns.stop - columns.start, job.options["negatives"], tables
        penalty = rns_penalty(*shape) if job.options["rns"] else 0
        objective = regularized(job, beta, cap=LINE_CAP, norm_penalty=penalty)
        orders.append(Order(tables, columns, objective, max(group_size // _SOURCES_A_GROUP[tables], 1)))
    return orders


def _starts_well(job: Job) -> bool:
    return isinstance(job.options["init"], str) and job.options["init"] == "spectral"


def _default_samples(job: Job, entries: int) -> int:
    """A table with few rows for its columns would learn the edges by heart, so a good start is trained less."""
    samples = 1.5 * default_samples(job.active, entries)
    if _starts_well(job):
        samples *= np.clip((job.active / (4 * job.dim)) ** 2, _SMALLEST_SHARE, 1)
    return int(samples)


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
