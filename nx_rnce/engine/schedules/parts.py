"""Nodes split into parts, and pairs sorted into the blocks between the parts."""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.streams import Stream


class Partition(NamedTuple):
    """Node `members[p][r]` is row `r` of part `p`."""

    members: list[np.ndarray]
    part_of: np.ndarray
    row_of: np.ndarray

    @classmethod
    def of(cls, members: list[np.ndarray]) -> "Partition":
        nodes = sum(map(len, members))
        part_of, row_of = np.empty(nodes, np.uint8), np.empty(nodes, np.uint32)
        for part, own in enumerate(members):
            part_of[own], row_of[own] = part, np.arange(len(own))
        return cls(members, part_of, row_of)

    @classmethod
    def in_order(cls, nodes: int, parts: int) -> "Partition":
        """Stretches of consecutive nodes."""
        return cls.of(np.array_split(np.arange(nodes, dtype=np.uint32), parts))

    @classmethod
    def balanced(cls, ranking: np.ndarray, parts: int, stream: Stream) -> "Partition":
        """Share out every `parts` consecutive nodes of `ranking` at random, so that the parts get equal work."""
        nobody = len(ranking)
        tiers = np.append(ranking, [nobody] * (-len(ranking) % parts)).astype(np.uint32).reshape(-1, parts)
        return cls.of([part[part != nobody] for part in stream.generator().permuted(tiers, axis=1).T])

    def merged(self, count: int) -> "Partition":
        """Into `count` runs of consecutive parts."""
        size = len(self.members) // count
        return self.of([np.concatenate(self.members[at : at + size]) for at in range(0, len(self.members), size)])


class Buckets(NamedTuple):
    """Pairs in order of their blocks, and within a block as they were drawn."""

    pairs: np.ndarray
    bounds: np.ndarray
    parts: int

    @classmethod
    def of(cls, batches: list[np.ndarray], partition: Partition) -> "Buckets":
        parts = len(partition.members)
        pairs = batches[0] if len(batches) == 1 else np.concatenate([np.empty((0, 2), np.uint32), *batches])
        buckets = cls(np.empty_like(pairs), np.zeros(parts * parts + 2, np.int64), parts)
        _sort(pairs, partition.part_of, np.empty(len(pairs), np.uint16), buckets)
        return buckets

    def block(self, source: int, context: int) -> np.ndarray:
        """The pairs from one part to another."""
        block = source * self.parts + context
        return self.pairs[self.bounds[block] : self.bounds[block + 1]]


@compiled
def _sort(pairs: np.ndarray, part_of: np.ndarray, blocks: np.ndarray, buckets: Buckets) -> None:
    bounds, one = buckets.bounds, np.uint64(1)
    for i in range(len(pairs)):
        blocks[i] = part_of[pairs[i, 0]] * buckets.parts + part_of[pairs[i, 1]]
        bounds[np.uint64(blocks[i] + 2)] += 1
    for block in range(2, len(bounds)):
        bounds[block] += bounds[block - 1]
    # bounds[b + 1] is now where block b starts, and moves on to where it ends.
    for i in range(len(pairs)):
        at = np.uint64(bounds[blocks[i] + one])
        buckets.pairs[at, 0], buckets.pairs[at, 1] = pairs[i, 0], pairs[i, 1]
        bounds[blocks[i] + one] += 1
