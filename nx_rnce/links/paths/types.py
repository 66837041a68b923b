"""Which paths between two nodes are counted as evidence for an edge."""

import itertools
from typing import NamedTuple

from nx_rnce.links.paths.steps import Network

# A step of any kind.
ANY = -1
# As a damping: divide by the logarithm of the degree.
LOGARITHM = -1.0
_TYPED_DAMPING = 0.5


class PathType(NamedTuple):
    """Paths of one to three steps. Each node on the way divides a path's weight by its degree to some power."""

    kinds: tuple[int, ...]
    dampings: tuple[float, ...]  # for the nodes between the ends
    end_damping: float = 0.0
    weighted: bool = True

    @property
    def name(self) -> str:
        kinds = " ".join("any" if kind == ANY else str(kind) for kind in self.kinds)
        dampings = " ".join(f"{own:g}" for own in (*self.dampings, self.end_damping))
        return f"{'weighted ' * self.weighted}paths of kinds {kinds}, damped by {dampings}"

    def reversed(self, network: Network) -> "PathType":
        """The same paths, walked from their other end."""
        kinds = tuple(ANY if kind == ANY else network.reverse[kind] for kind in self.kinds[::-1])
        return self._replace(kinds=kinds, dampings=self.dampings[::-1])


HEURISTICS = {
    "resource allocation": PathType((ANY, ANY), (1.0,)),
    "Adamic-Adar": PathType((ANY, ANY), (LOGARITHM,)),
    "three-step paths": PathType((ANY, ANY, ANY), (0.5, 0.5)),
}


def path_types(network: Network, is_bipartite: bool, by_relation: bool) -> list[PathType]:
    types = [*HEURISTICS.values(), PathType((ANY, ANY), (0.0,), weighted=False), PathType((ANY, ANY), (2.0,))]
    types += [PathType((ANY,) * 3, dampings) for dampings in ((0, 0), (1, 1), (0.5, 1), (1, 0.5), (1.5, 1.5))]
    if network.weighted:
        types += [each._replace(weighted=False) for each in HEURISTICS.values()]
    # Each sequence of directions; and with relations, the pair's own edges of the others.
    lengths = (1, 2, 3) if len(network.matrices) > 1 else (1,) * by_relation
    sequences = (
        kinds for length in lengths for kinds in itertools.product(range(len(network.matrices)), repeat=length)
    )
    types += [PathType(kinds, (_TYPED_DAMPING,) * (len(kinds) - 1), _TYPED_DAMPING) for kinds in sequences]
    return [own for own in types if len(own.kinds) % 2 or not is_bipartite]
