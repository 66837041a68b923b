"""One call of a method, from its options to its result."""

import contextlib
import dataclasses
from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from _nx_rnce import __version__
from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.padded import table_bytes
from nx_rnce._core.options.declarations import GraphOptions, Options
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import require_memory, usable_cores
from nx_rnce._core.runtime.messages import warn_of_untrained
from nx_rnce._core.runtime.progress import Progress
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.dataset import Dataset
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.vectors.node_vectors import NodeVectors, node_vectors, set_types

# Threads that write to the same few rows spend their time passing cache lines back and forth.
# So a small graph gets fewer threads: one for this many nodes.
_NODES_A_THREAD = 500
# A list and a dictionary of keys; alias tables and their temporaries.
_BYTES_A_NODE, _BYTES_AN_ENTRY = 150, 32
_MOST_NAMES = 1000


class Job(contextlib.ExitStack):
    """The threads, random streams and progress bar of one call.

    Its `options` are those `given`, completed by the recipe's `defaults`. They never change after this.
    """

    limits_blas = True

    def __init__(self, data: Dataset, given: Options, *defaults: Options) -> None:
        super().__init__()
        busy = len(data.nodes) // _NODES_A_THREAD
        workers = min(usable_cores(), busy) if busy > 1 else 1
        self.options = given.with_defaults(*defaults, Options(workers=workers))
        self.data, self.method = data, given.call.method
        self.stream = Stream.from_seed(given.seed)
        self.pool = ThreadPool(self.options.workers)
        self.progress = Progress(self.method, given.progress)
        self.curves: dict[str, list[float]] = {}

    def __enter__(self) -> Self:
        self.enter_context(self.progress)
        self.enter_context(self.pool)
        if self.limits_blas:
            self.enter_context(one_blas_thread())
        return self

    def require_tables(self, count: float, extra_bytes: float = 0) -> None:
        """Refuse the job unless `count` embedding tables fit in memory beside the graph."""
        nodes, dim = len(self.data.nodes), self.options.dim
        require_memory(
            count * table_bytes(nodes, dim) + _BYTES_A_NODE * nodes + _BYTES_AN_ENTRY * self.data.entries + extra_bytes,
            f"{self.method} with {nodes:,} nodes and dim={dim:,}",
            "Try a lower dim, or method='line1' with init='random', which holds one table.",
        )

    def settings(self) -> dict[str, Any]:
        """The method and the options of its training, as plain values."""
        left_out = {"progress", "output", *GraphOptions.declarations()}
        names = [name for name in self.options.call.takes if name not in left_out]
        return {"method": self.method} | {name: _plain(vars(self.options)[name]) for name in names}

    def count_as_placed(self, rows: np.ndarray) -> None:
        """Features have placed these nodes, with or without edges."""
        isolated = self.data.isolated.copy()
        isolated[rows] = False
        self.data = dataclasses.replace(self.data, isolated=isolated)

    def untrained(self) -> list[Hashable]:
        """The nodes that nothing was learnt about, after a warning if there are any."""
        untrained = [self.data.nodes[row] for row in np.flatnonzero(self.data.isolated).tolist()]
        warn_of_untrained(untrained, len(self.data.nodes), self.data.lack)
        return untrained

    def result(
        self, vectors: np.ndarray, context: np.ndarray | None = None, score: str = "dot", **findings: Any
    ) -> NodeVectors:
        """Key the tables by node. `score` says how they rate a link, and goes into `info` with the `findings`."""
        info = self.settings() | self.curves | findings | {"score": score, "version": __version__}
        if "weight" in self.options.call.takes:
            info |= {"weight": _plain(self.options.weight), "directed": self.data.directed}
        if self.data.schema:
            info["schema"] = self.data.schema.to_plain()
        for name in "features", "node_type", "edge_type", "small_steps":
            if (given := vars(self.options)[name]) is not None:
                info[name] = _names_or_plain(given)
        fill_blanks(vectors, self.data.isolated, self.stream)
        kv = node_vectors(self.data.nodes, vectors, context, info, self.untrained(), self.data.minor_components)
        return set_types(kv, self.data.node_types)


def fill_blanks(vectors: np.ndarray, isolated: np.ndarray, stream: Stream, spare: np.ndarray | bool = False) -> None:
    """Give isolated nodes, and any whose row is zero, long random rows. Short ones would be near everything."""
    lengths = row_norms(vectors)
    blank = (isolated | (lengths == 0)) & np.logical_not(spare)
    directions = stream.child("blank").generator().standard_normal((np.count_nonzero(blank), vectors.shape[1]))
    vectors[blank] = (lengths[~blank].max(initial=0) or 1) * unit_rows(directions)


def _names_or_plain(value: Any) -> Any:
    """As `_plain`, but a short list of names stays."""
    if isinstance(value, list | tuple):
        return list(value) if len(value) <= _MOST_NAMES and all(isinstance(name, str) for name in value) else "<list>"
    return _plain(value)


def _plain(value: Any) -> Any:
    """Plain values as they are; of vectors, generators and the like, only what they were."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | float | int | tuple | None) else f"<{type(value).__name__}>"
