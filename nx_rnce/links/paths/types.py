"""Which paths between two nodes are counted as evidence for an edge."""

import itertools
from typing import NamedTuple

from nx_rnce.links.paths.steps import Network

# In place of a kind: a step of any kind.
ANY = -1
# In place of a damping: divide by the logarithm of the degree.
LOGARITHM = -1.0


class PathType(NamedTuple):
    """Paths of one to three steps. Each node divides a path's weight by its degree to some power, the damping."""

    kinds: tuple[int, ...]  # of the steps
    dampings: tuple[float, ...]  # of the nodes between the ends
    end_damping: float = 0.0
    weighted: bool = True

    @property
    def name(self) -> str:
        """The name of its column, which saved rankers refer to."""
        kinds = " ".join("any" if kind == ANY else str(kind) for kind in self.kinds)
        dampings = " ".join(f"{damping:g}" for damping in (*self.dampings, self.end_damping))
        name = f"paths of kinds {kinds}, damped by {dampings}"
        return f"weighted {name}" if self.weighted else name

    def reversed(self, network: Network) -> "PathType":
        """The same paths, walked from their other end."""
        kinds = tuple(ANY if kind == ANY else network.reverse[kind] for kind in self.kinds[::-1])
        return self._replace(kinds=kinds, dampings=self.dampings[::-1])


HEURISTICS = {
    "resource allocation": PathType((ANY, ANY), (1.0,)),
    "Adamic-Adar": PathType((ANY, ANY), (LOGARITHM,)),
    "three-step paths": PathType((ANY, ANY, ANY), (0.5, 0.5)),
}


def path_types(network: Network, is_bipartite: bool, counts_other_relations: bool) -> list[PathType]:
    """The paths to count in a new fit. A saved predictor has its own list."""
    types = [*HEURISTICS.values(), PathType((ANY, ANY), (0.0,), weighted=False), PathType((ANY, ANY), (2.0,))]
    types += [PathType((ANY, ANY, ANY), (damping, damping)) for damping in (0, 1, 1.5)]
    if network.weighted:
        types += [path._replace(weighted=False) for path in HEURISTICS.values()]
    if len(network.matrices) > 1:
        # Every sequence of directions.
        for length in 1, 2, 3:
            types += map(_normalized_path, itertools.product(range(len(network.matrices)), repeat=length))
    elif counts_other_relations:
        # The pair may be joined by another relation.
        types.append(_normalized_path((0,)))
    if is_bipartite:
        return [path for path in types if len(path.kinds) != 2]
    return types


def _normalized_path(kinds: tuple[int, ...]) -> PathType:
    """Paths of these kinds, divided by the square root of the degree of every node, the ends included."""
    return PathType(kinds, (0.5,) * (len(kinds) - 1), end_damping=0.5)
