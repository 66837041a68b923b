"""The tables that training starts from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gensim.models import KeyedVectors

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.spectral import spectral_start
from nx_rnce.engine.job import Job
from nx_rnce.engine.training.model import Model
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph


def initial_model(
    job: Job,
    graph: CSRGraph,
    tables: int,
    columns: slice | None = None,
    *,
    spread: float | None = None,
    length: float = 0.5,
) -> Model:
    """Make one or two tables for the result's `columns`, as the option `init` asks.

    A random start is uniform in ±`spread`, by default 0.5/dim, with the context table at zero.
    A spectral start has rows of this `length`.
    """
    columns = columns or slice(0, job.options.dim)
    init, dim = job.options.init, columns.stop - columns.start
    generator = job.stream.child("start", columns.start).generator()
    if isinstance(init, str) and init == "spectral":
        job.require_tables(2)
        nodes = spectral_start(measures.symmetric_matrix(graph), dim, job.pool, generator, job.data.order)
        model = Model(nodes, PaddedMatrix(len(nodes.values), dim) if tables == 2 else nodes)

        def scale(rows: slice) -> None:
            nodes.values[rows] *= length
            model.contexts.values[rows] = nodes.values[rows]

        job.pool.for_each(scale, nodes.slices())
        return model

    nodes = PaddedMatrix(len(job.data.nodes), dim)
    nodes.fill_uniform(spread or 0.5 / dim, generator)
    model = Model(nodes, PaddedMatrix(len(job.data.nodes), dim) if tables == 2 else nodes)
    if not isinstance(init, str):
        rows, vectors, context = earlier_rows(job, init)
        model.contexts.values[rows] = context[:, columns]
        model.nodes.values[rows] = vectors[:, columns]
    return model


def earlier_rows(job: Job, init: Any) -> tuple[Any, np.ndarray, np.ndarray]:
    """The rows that `init` has vectors for, those vectors, and their context rows."""
    nodes, context = job.data.nodes, None
    if isinstance(init, KeyedVectors | Mapping):
        known = init.key_to_index if isinstance(init, KeyedVectors) else init
        rows = [row for row, node in enumerate(nodes) if node in known]
        if not rows:
            raise ValueError(f"init has a vector for none of the graph's nodes, such as {nodes[0]!r}.")
        found = [known[nodes[row]] for row in rows]
        vectors = init.vectors[found] if isinstance(init, KeyedVectors) else np.array(found)
        if (table := getattr(init, "context", None)) is not None:
            context = table[found]
    else:
        rows, vectors = list(range(len(nodes))), init
    if vectors.shape != (len(rows), job.options.dim):
        raise ValueError(
            f"init has vectors of shape {vectors.shape}, but {len(rows):,} nodes with dim={job.options.dim} "
            f"need {(len(rows), job.options.dim)}. Set dim to match."
        )
    if not (np.isfinite(vectors).all() and vectors.any()):
        raise ValueError("init holds NaN, infinity or only zeros. Training cannot start from that.")
    return rows, vectors, vectors if context is None else context
