"""What is asked about one relation. It is settled on the whole graph, so that evidence has the same columns
with edges hidden and with all of them back."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import relations_of, type_codes
from nx_rnce.links.path_types import PathType, path_types
from nx_rnce.links.steps import Network


class Plan(NamedTuple):
    relation: Hashable  # None stands for an edge of any relation
    joins: np.ndarray  # whether an edge may lead from one type of node to another
    paths: list[PathType]

    @classmethod
    def of(cls, graph: CSRGraph, network: Network, relation: Hashable) -> "Plan":
        types, edges = type_codes(graph), edges_of(graph, relation).tocoo()
        joins = np.zeros((types.max() + 1,) * 2, bool)
        joins[types[edges.row], types[edges.col]] = True
        return cls(relation, joins, path_types(network, joins[types].sum(axis=1) > 0, joins.T[types].sum(axis=1) > 0))

    @property
    def starts(self) -> np.ndarray:
        """Whether an edge may begin at each type."""
        return self.joins.sum(axis=1) > 0


def edges_of(graph: CSRGraph, relation: Hashable) -> sp.csr_array:
    return graph.to_scipy() if relation is None else relations_of(graph)[relation]
