"""The tables that training starts from."""

from collections.abc import Hashable, Mapping, Sequence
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
    init = job.options.init
    columns = columns or slice(0, job.options.dim)
    dim = columns.stop - columns.start
    generator = job.stream.child("start", columns.start).generator()
    if isinstance(init, str) and init == "spectral":
        job.require_tables(2)
        nodes = spectral_start(measures.symmetric_matrix(graph), dim, job.pool, generator, job.data.order)
        model = _model_of(nodes, tables)

        def scale_and_copy(rows: slice) -> None:
            nodes.values[rows] *= length
            model.contexts.values[rows] = nodes.values[rows]

        job.pool.for_each(scale_and_copy, nodes.slices())
        return model

    model = _model_of(PaddedMatrix(len(job.data.nodes), dim), tables)
    model.nodes.fill_uniform(spread or 0.5 / dim, generator)
    if not isinstance(init, str):
        rows, vectors, context = earlier_rows(job, init)
        model.contexts.values[rows] = context[:, columns]
        model.nodes.values[rows] = vectors[:, columns]
    return model


def _model_of(nodes: PaddedMatrix, tables: int) -> Model:
    """A model of one table, or with a second table of zeros."""
    return Model(nodes, PaddedMatrix(*nodes.values.shape) if tables == 2 else nodes)


def earlier_rows(job: Job, init: Any) -> tuple[Any, np.ndarray, np.ndarray]:
    """For a warm start: the rows that `init` has vectors for, those vectors, and their context rows."""
    nodes = job.data.nodes
    context = None
    if isinstance(init, KeyedVectors):
        rows = _known_rows(nodes, init.key_to_index)
        init_rows = [init.key_to_index[nodes[row]] for row in rows]
        vectors = init.vectors[init_rows]
        if getattr(init, "context", None) is not None:
            context = init.context[init_rows]
    elif isinstance(init, Mapping):
        rows = _known_rows(nodes, init)
        vectors = np.array([init[nodes[row]] for row in rows])
    else:
        rows = list(range(len(nodes)))
        vectors = init
    if vectors.shape != (len(rows), job.options.dim):
        raise ValueError(
            f"init has vectors of shape {vectors.shape}, but {len(rows):,} nodes with dim={job.options.dim} "
            f"need {(len(rows), job.options.dim)}. Set dim to match."
        )
    if not (np.isfinite(vectors).all() and vectors.any()):
        raise ValueError("init holds NaN, infinity or only zeros. Training cannot start from that.")
    return rows, vectors, vectors if context is None else context


def _known_rows(nodes: Sequence[Hashable], known: Mapping) -> list[int]:
    rows = [row for row, node in enumerate(nodes) if node in known]
    if not rows:
        raise ValueError(f"init has a vector for none of the graph's nodes, such as {nodes[0]!r}.")
    return rows
