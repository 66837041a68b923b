"""One call of a method, from its options to its result."""

import contextlib
import sys
import warnings
from pathlib import Path
from typing import Any, Self, TypeVar

import networkx
import numpy as np

from _nx_rnce import __version__
from nx_rnce.graph import measures
from nx_rnce.graph.convert import to_csr
from nx_rnce.runtime.arrays import row_norms
from nx_rnce.runtime.machine import require_memory, usable_cores
from nx_rnce.runtime.progress import Progress
from nx_rnce.runtime.threads import Crew
from nx_rnce.sampling.streams import Stream
from nx_rnce.training.tables import table_bytes
from nx_rnce.vectors.node_vectors import NodeVectors, node_vectors

Value = TypeVar("Value")

# On fewer rows than this a thread, threads mostly wait for each other's cache lines.
_NODES_A_THREAD = 500
# A list and a dictionary of keys; alias tables and their temporaries.
_BYTES_A_NODE, _BYTES_AN_ENTRY = 150, 32


class Job(contextlib.ExitStack):
    """The graph, threads, random streams and settings of one call. `arguments` are the recipe's `locals()`."""

    def __init__(self, method: str, arguments: dict[str, Any]) -> None:
        super().__init__()
        self.method = method
        self.options = dict(arguments)
        self.graph = to_csr(self.options.pop("G"), weight=self.options["weight"])
        self.dim: int = self.options["dim"]
        self.stream = Stream.from_seed(self.options["seed"])
        self.isolated = measures.isolated(self.graph)
        self.curves: dict[str, list[float]] = {}
        self.fits = 0
        self.crew = Crew(self.settle("workers", min(usable_cores(), max(len(self.graph) // _NODES_A_THREAD, 1))))
        self.progress = Progress(method, self.options.pop("progress"))

    def __enter__(self) -> Self:
        self.enter_context(self.progress)
        self.enter_context(self.crew)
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
        nodes = len(self.graph)
        around = _BYTES_A_NODE * nodes + _BYTES_AN_ENTRY * len(self.graph.indices)
        require_memory(
            count * table_bytes(nodes, self.dim) + around + extra_bytes,
            f"{self.method} with {nodes:,} nodes and dim={self.dim:,}",
            "Try a lower dim, or method='line1' with init='random', which holds one table.",
        )

    def result(self, vectors: np.ndarray, context: np.ndarray | None = None) -> NodeVectors:
        """Key the tables by node, and give the nodes that nothing was learnt about a row of their own."""
        untrained = [self.graph.nodes[row] for row in np.flatnonzero(self.isolated)]
        if untrained:
            shown = ", ".join(map(repr, untrained[:5])) + (", ..." if len(untrained) > 5 else "")
            warn(
                f"{len(untrained):,} of {len(self.graph):,} nodes have no edge to another ({shown}). Their vectors "
                "mean nothing: they are listed in kv.untrained and never offered as neighbours."
            )
        blank = self.isolated | (row_norms(vectors) == 0)
        noise = self.stream.child("blank").generator().uniform(-0.5, 0.5, (np.count_nonzero(blank), self.dim))
        vectors[blank] = noise / self.dim
        settings = {name: _for_the_record(value) for name, value in self.options.items()}
        info = {"method": self.method, **settings, "directed": self.graph.directed, "version": __version__}
        return node_vectors(self.graph.nodes, vectors, context, info | self.curves, untrained)


def _for_the_record(value: Any) -> Any:
    """Plain values as they are; of vectors, generators and the like, only what they were."""
    return value if isinstance(value, str | float | int | tuple | None) else f"<{type(value).__name__}>"


def warn(message: str) -> None:
    """Warn at the user's own line, however many wrappers lie between."""
    ours = tuple(str(Path(file).parent) for file in (Path(__file__).parent, networkx.__file__))
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith((*ours, "<class 'networkx")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
