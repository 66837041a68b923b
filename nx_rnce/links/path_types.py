"""Which paths between two nodes are counted as evidence for an edge."""

import itertools
from typing import NamedTuple

import numpy as np

from nx_rnce.links.steps import Network

# A step of any kind.
ANY = -1
# As a damping: divide by the logarithm of the degree.
LOGARITHM = -1.0
_MOST_SEQUENCES = 84
_TYPED_DAMPING = 0.5


class PathType(NamedTuple):
    """Paths of one to three steps. Each node on the way divides a path's weight by its degree to some power."""

    kinds: tuple[int, ...]
    dampings: tuple[float, ...]  # for the nodes between the ends
    end_damping: float = 0.0
    weighted: bool = True

    def reversed(self, network: Network) -> "PathType":
        """The same paths, walked from their other end."""
        kinds = tuple(ANY if kind == ANY else network.reverse[kind] for kind in self.kinds[::-1])
        return self._replace(kinds=kinds, dampings=self.dampings[::-1])


# Every list of path types begins with these, in this order.
HEURISTICS = {
    "resource allocation": PathType((ANY, ANY), (1.0,)),
    "Adamic-Adar": PathType((ANY, ANY), (LOGARITHM,)),
    "three-step paths": PathType((ANY, ANY, ANY), (0.5, 0.5)),
}


def path_types(network: Network, tails: np.ndarray, heads: np.ndarray) -> list[PathType]:
    """The evidence for edges from the nodes flagged in `tails` to those in `heads`."""
    types = [*HEURISTICS.values(), PathType((ANY, ANY), (0.0,), weighted=False), PathType((ANY, ANY), (2.0,))]
    types += [PathType((ANY,) * 3, dampings) for dampings in ((0, 0), (1, 1), (0.5, 1), (1, 0.5), (1.5, 1.5))]
    if network.weighted:
        types += [each._replace(weighted=False) for each in HEURISTICS.values()]
    if len(network.matrices) > 1:
        sequences = _sequences(network, tails, heads) or _single_kinds(len(network.matrices))
        types += [PathType(kinds, (_TYPED_DAMPING,) * (len(kinds) - 1), _TYPED_DAMPING) for kinds in sequences]
    return list(dict.fromkeys(types + [each.reversed(network) for each in types]))


def _sequences(network: Network, tails: np.ndarray, heads: np.ndarray) -> list[tuple[int, ...]]:
    """Every sequence of kinds that leads from a tail to a head or back, or none if they are too many."""
    backward = [network.matrices[kind] for kind in network.reverse]
    reached = [matrix @ tails.astype(np.float32) > 0 for matrix in backward]
    leading_on = [matrix @ heads.astype(np.float32) > 0 for matrix in network.matrices]
    found: list[tuple[int, ...]] = [(kind,) for kind, nodes in enumerate(reached) if (nodes & heads).any()]
    for first, nodes in enumerate(reached):
        found += [(first, last) for last, onward in enumerate(leading_on) if (nodes & onward).any()]
        for middle, matrix in enumerate(backward if nodes.any() else []):
            further = matrix @ nodes.astype(np.float32) > 0
            found += [(first, middle, last) for last, onward in enumerate(leading_on) if (further & onward).any()]
    both_ways = {*found, *(tuple(network.reverse[kind] for kind in kinds[::-1]) for kinds in found)}
    return found if len(both_ways) <= _MOST_SEQUENCES else []


def _single_kinds(count: int) -> list[tuple[int, ...]]:
    """Paths with one step of a given kind, wherever it stands."""
    places = [(length, place) for length in (1, 2, 3) for place in range(length)]
    return [
        tuple(kind if step == place else ANY for step in range(length))
        for kind, (length, place) in itertools.product(range(count), places)
    ]
