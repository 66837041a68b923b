"""What one call learns from."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nx_rnce._core.options.declarations import Options
from nx_rnce._core.runtime.messages import NO_EDGE, warn
from nx_rnce.engine.weight_warnings import warn_of_heavy_weights
from nx_rnce.graph import measures
from nx_rnce.graph.components import minor_components
from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.graph.ordering import community_order
from nx_rnce.graph.schema import Schema
from nx_rnce.graph.typed import is_bipartite, schema_of
from nx_rnce.io.convert import convert


@dataclass(frozen=True)
class Dataset:
    """The nodes of a graph, of sequences or of a Dask DataFrame."""

    nodes: Sequence[Hashable]
    isolated: np.ndarray
    entries: int  # directed edges that are held in this process
    directed: bool
    contents: Sequence[np.ndarray]  # arrays that tell this input from any other
    minor_components: dict[Hashable, int] = field(default_factory=dict)  # where they are known
    node_types: NodeTypes | None = None
    lack: str = NO_EDGE  # why the `isolated` nodes are not trained
    schema: Schema | None = None  # how it was read
    graph: CSRGraph | None = None

    @cached_property
    def order(self) -> np.ndarray | None:
        """The rows community by community, where that saves time."""
        return None if self.graph is None else community_order(self.graph)

    @cached_property
    def active(self) -> int:
        """The number of nodes that have an edge to another."""
        return int(np.count_nonzero(~self.isolated))

    def digest(self) -> str:
        """A fingerprint, by which a checkpoint knows its input."""
        # The text of other objects can change from one process to the next.
        names = [node if isinstance(node, str | int) else None for node in self.nodes]
        digest = hashlib.sha256(ascii(names).encode())
        for array in self.contents:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def prepare(G: Any, options: Options) -> tuple[CSRGraph, Dataset]:
    """Convert and check a user's graph."""
    graph = convert(G, options.with_defaults(Options(time=False)))
    data = dataset_of(graph)
    warn_of_heavy_weights(graph, data.isolated, options.call.method)
    if graph.features and "features" not in options.call.takes:
        warn(
            f"{options.call.method} ignores the features that the graph carries. "
            "Use the default method, or pass to_csr(G, features=False) to say so."
        )
    if graph.node_types and "node_type" in options.call.takes and not is_bipartite(graph):
        data = replace(data, contents=[*data.contents, graph.node_types.codes])
    return graph, data


def dataset_of(graph: CSRGraph) -> Dataset:
    contents = graph.indices, graph.indptr, graph.weights
    return Dataset(
        graph.nodes,
        measures.isolated(graph),
        len(graph.indices),
        graph.directed,
        contents,
        minor_components(graph),
        graph.node_types,
        schema=schema_of(graph),
        graph=graph,
    )
