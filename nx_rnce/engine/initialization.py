"""The tables that training starts from."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from gensim.models import KeyedVectors

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.spectral import spectral_start
from nx_rnce.engine.job import Job
from nx_rnce.engine.schedules.monitor import MAX_VALUE
from nx_rnce.engine.training.model import EmbeddingModel
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import UNKNOWN, NodeIndex


def initial_model(
    job: Job,
    graph: CSRGraph,
    tables: int,
    columns: slice | None = None,
    *,
    spread: float | None = None,
    length: float = 0.5,
    compact: bool = False,
) -> EmbeddingModel:
    """Make one or two tables for the result's `columns`, as the option `init` asks.

    A random start is uniform in ±`spread`, by default 0.5/dim, with the context table at zero.
    A spectral start has rows of this `length`. `compact` tables store float16.
    """
    init = job.options.init
    columns = columns or slice(0, job.options.dim)
    dim = columns.stop - columns.start
    generator = job.stream.child("start", columns.start).generator()
    if isinstance(init, str) and init == "spectral":
        job.require_tables(2)
        nodes = spectral_start(measures.symmetric_matrix(graph), dim, job.pool, generator, job.data.order, compact)
        model = _model_of(nodes, tables)

        def scale_and_copy(rows: slice) -> None:
            nodes.write(rows, length * nodes.read(rows))
            model.contexts.values[rows] = nodes.values[rows]

        job.pool.for_each(scale_and_copy, nodes.slices())
        return model

    model = _model_of(PaddedMatrix(len(job.data.nodes), dim, compact), tables)
    model.nodes.fill_uniform(spread or 0.5 / dim, generator)
    if not isinstance(init, str):
        rows, vectors, context = earlier_rows(job, init)
        model.contexts.values[rows] = context[:, columns]
        model.nodes.values[rows] = vectors[:, columns]
    return model


def _model_of(nodes: PaddedMatrix, tables: int) -> EmbeddingModel:
    """A model of one table, or with a second table of zeros."""
    return EmbeddingModel(nodes, nodes.zeros_like() if tables == 2 else nodes)


def earlier_rows(job: Job, init: Any) -> tuple[Any, np.ndarray, np.ndarray]:
    """For a warm start: the rows that `init` has vectors for, those vectors, and their context rows."""
    context = None
    if isinstance(init, KeyedVectors):
        rows, init_rows = _shared_rows(job, init.index_to_key)
        vectors = init.vectors[init_rows]
        if getattr(init, "context", None) is not None:
            context = init.context[init_rows]
    elif isinstance(init, Mapping):
        rows, init_rows = _shared_rows(job, list(init))
        given = list(init.values())
        vectors = np.array([given[row] for row in init_rows])
    else:
        rows = np.arange(len(job.data.nodes))
        vectors = init
    if vectors.shape != (len(rows), job.options.dim):
        raise ValueError(
            f"init has vectors of shape {vectors.shape}, but {len(rows):,} nodes with dim={job.options.dim} "
            f"need {(len(rows), job.options.dim)}. Set dim to match."
        )
    if not (vectors.any() and vectors.min() > -MAX_VALUE and vectors.max() < MAX_VALUE):
        raise ValueError(
            f"init holds NaN, values beyond ±{MAX_VALUE:g} or only zeros. Training cannot start from that."
        )
    return rows, vectors, vectors if context is None else context


def _shared_rows(job: Job, ids: list[Hashable]) -> tuple[np.ndarray, np.ndarray]:
    """The job's rows that some `ids` name, rising, and the position of each among the ids."""
    rows = NodeIndex(job.data.nodes, job.data.node_types).distinct_rows(ids)
    positions = np.flatnonzero(rows != UNKNOWN)
    if len(positions) == 0:
        raise ValueError(f"init has a vector for none of the graph's nodes, such as {job.data.nodes[0]!r}.")
    positions = positions[np.argsort(rows[positions])]
    return rows[positions], positions
