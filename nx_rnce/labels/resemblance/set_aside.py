"""What a fit sets aside. It is saved, so that it stays aside after an update."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.labels.resemblance.features import shares_to_keep, with_shares_kept
from nx_rnce.labels.resemblance.groups import NodeGroups
from nx_rnce.labels.resemblance.neighbours import TIES_PER_RELATION, lacking_neighbours, without_neighbours


class SetAside(NamedTuple):
    feature_shares: list[np.ndarray]  # see `shares_to_keep`
    draws: np.ndarray  # for each node: from 0 to 1 if it is labelled, and otherwise 0
    neighbours: np.ndarray  # see `lacking_neighbours`

    @classmethod
    def find(
        cls, graph: CSRGraph, groups: NodeGroups, label_names: Collection[Hashable], generator: np.random.Generator
    ) -> "SetAside":
        """The user is warned of each finding."""
        draws = generator.random(len(graph), np.float32) * groups.labelled
        return cls(shares_to_keep(graph, groups, label_names), draws, lacking_neighbours(graph, groups))

    def of_features(self, graph: CSRGraph) -> CSRGraph:
        """The graph with all its edges, and without the features that are set aside."""
        return with_shares_kept(graph, self.feature_shares, self.draws)

    def of_edges(self, graph: CSRGraph, labelled_rows: np.ndarray) -> CSRGraph:
        return without_neighbours(graph, self.neighbours, np.isin(np.arange(len(graph)), labelled_rows))

    def renumbered(self, old_rows: np.ndarray, new_rows: np.ndarray, new_relations: np.ndarray) -> "SetAside":
        """For a changed graph. `old_rows` are by its rows, the other two by the earlier ones, and -1 is none."""
        relations, dislike_codes = np.divmod(self.neighbours[1], TIES_PER_RELATION)
        neighbours = np.array(
            [new_rows[self.neighbours[0]], TIES_PER_RELATION * new_relations[relations] + dislike_codes]
        )
        draws = self.draws[old_rows] * (old_rows >= 0)
        return self._replace(draws=draws, neighbours=neighbours[:, (neighbours >= 0).all(axis=0)])
