"""One call of a method, from its options to its result."""

import contextlib
import hashlib
from collections.abc import Hashable, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from _nx_rnce import __version__
from nx_rnce.graph import measures
from nx_rnce.graph.convert import to_csr
from nx_rnce.graph.layout import LaidOut
from nx_rnce.runtime.arrays import row_norms, unit_rows
from nx_rnce.runtime.blas import one_blas_thread
from nx_rnce.runtime.machine import require_memory, usable_cores
from nx_rnce.runtime.messages import warn_of_untrained
from nx_rnce.runtime.progress import Progress
from nx_rnce.runtime.threads import Crew
from nx_rnce.sampling.streams import Stream
from nx_rnce.schedules.checkpoint import Checkpoint
from nx_rnce.training.tables import table_bytes
from nx_rnce.vectors.node_vectors import NodeVectors, node_vectors

Value = TypeVar("Value")

# On fewer rows than this a thread, threads mostly wait for each other's cache lines.
_NODES_A_THREAD = 500
# A list and a dictionary of keys; alias tables and their temporaries.
_BYTES_A_NODE, _BYTES_AN_ENTRY = 150, 32


class Job(contextlib.ExitStack):
    """The nodes, threads, random streams and settings of one call.

    `contents` are arrays that tell this call's input from any other, the largest of them first.
    """

    def __init__(
        self,
        method: str,
        options: dict[str, Any],
        nodes: Sequence[Hashable],
        isolated: np.ndarray,
        contents: Sequence[np.ndarray],
    ) -> None:
        super().__init__()
        self.method, self.options = method, dict(options)
        self.nodes, self.isolated, self._contents = nodes, isolated, contents
        self.active = int(np.count_nonzero(~isolated))
        self.dim: int = options["dim"]
        # What the result records beside the options. `score` says how it rates a link.
        self.findings: dict[str, Any] = {"score": "dot"}
        self.stream = Stream.from_seed(options["seed"])
        self.checkpoint = None if options.get("checkpoint") is None else Checkpoint(options["checkpoint"])
        if self.checkpoint and self.checkpoint.index and options["seed"] is None:
            self.stream = Stream(np.uint64(self.checkpoint.index["key"]))
        self.crew = Crew(self.settle("workers", min(usable_cores(), max(len(nodes) // _NODES_A_THREAD, 1))))
        self.progress = Progress(method, self.options.pop("progress"))
        self.limits_blas = True

    def __enter__(self) -> Self:
        self.enter_context(self.progress)
        self.enter_context(self.crew)
        if self.limits_blas:
            self.enter_context(one_blas_thread())
        return self

    def settle(self, name: str, default: Value) -> Value:
        """The option as given, or else `default`. Either way it goes on record."""
        if self.options.get(name) is None:
            self.options[name] = default
        return self.options[name]

    def refuse(self, name: str, reason: str) -> None:
        """Raise if an option was given that the others leave without effect."""
        if self.options.get(name) is not None:
            raise ValueError(f"{name} has no effect {reason}. Leave it out.")

    def require_tables(self, count: float, extra_bytes: float = 0) -> None:
        """Refuse the job unless `count` tables fit in memory beside the graph."""
        around = _BYTES_A_NODE * len(self.nodes) + _BYTES_AN_ENTRY * len(self._contents[0])
        require_memory(
            count * table_bytes(len(self.nodes), self.dim) + around + extra_bytes,
            f"{self.method} with {len(self.nodes):,} nodes and dim={self.dim:,}",
            "Try a lower dim, or method='line1' with init='random', which holds one table.",
        )

    def digest(self) -> str:
        """A fingerprint of the input."""
        # The text of other objects can change from one process to the next.
        names = [node if isinstance(node, str | int) else None for node in self.nodes]
        digest = hashlib.sha256(ascii(names).encode())
        for array in self._contents:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def settings(self) -> dict[str, Any]:
        """The method and its options, as plain values."""
        return {"method": self.method, **{name: _for_the_record(value) for name, value in self.options.items()}}

    def info(self) -> dict[str, Any]:
        """What a result records."""
        return self.settings() | self.findings | {"version": __version__}

    def untrained(self) -> list[Hashable]:
        """The nodes that nothing was learnt about, after a warning if there are any."""
        untrained = [self.nodes[row] for row in np.flatnonzero(self.isolated).tolist()]
        warn_of_untrained(untrained, len(self.nodes))
        return untrained

    def result(self, vectors: np.ndarray, context: np.ndarray | None = None) -> NodeVectors:
        """Key the tables by node."""
        fill_blanks(vectors, self.isolated, self.stream)
        return node_vectors(self.nodes, vectors, context, self.info(), self.untrained())


class GraphJob(Job):
    """A job on a graph. `arguments` are the recipe's `locals()`."""

    def __init__(self, method: str, arguments: dict[str, Any]) -> None:
        options = dict(arguments)
        self.graph = graph = to_csr(options.pop("G"), weight=options["weight"])
        contents = graph.indices, graph.indptr, graph.weights
        super().__init__(method, options, graph.nodes, measures.isolated(graph), contents)
        self.findings["directed"] = graph.directed
        if given := LaidOut.of(arguments["G"]).layout.given():
            self.findings["table"] = {name: _for_the_record(value) for name, value in given.items()}


def fill_blanks(vectors: np.ndarray, isolated: np.ndarray, stream: Stream, spare: np.ndarray | bool = False) -> None:
    """Give isolated nodes, and any whose row is zero, long random rows. Short ones would be near everything."""
    lengths = row_norms(vectors)
    blank = (isolated | (lengths == 0)) & np.logical_not(spare)
    directions = stream.child("blank").generator().standard_normal((np.count_nonzero(blank), vectors.shape[1]))
    vectors[blank] = (lengths[~blank].max(initial=0) or 1) * unit_rows(directions)


def _for_the_record(value: Any) -> Any:
    """Plain values as they are; of vectors, generators and the like, only what they were."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | float | int | tuple | None) else f"<{type(value).__name__}>"
