"""Nodes split into parts, and pairs sorted into the blocks between the parts."""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.hints import prefetch_item
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.streams import Stream

_PAIRS_AHEAD = 16


class Partition(NamedTuple):
    """A split of the nodes into parts. Node `members[p][r]` is row `r` of part `p`."""

    members: list[np.ndarray]
    part_of: np.ndarray
    row_of: np.ndarray

    @classmethod
    def of(cls, members: list[np.ndarray]) -> "Partition":
        nodes = sum(map(len, members))
        part_of = np.empty(nodes, np.uint8)
        row_of = np.empty(nodes, np.uint32)
        for part, part_nodes in enumerate(members):
            part_of[part_nodes] = part
            row_of[part_nodes] = np.arange(len(part_nodes))
        return cls(members, part_of, row_of)

    @classmethod
    def in_order(cls, nodes: int, parts: int) -> "Partition":
        """Parts of consecutive nodes."""
        return cls.of(np.array_split(np.arange(nodes, dtype=np.uint32), parts))

    @classmethod
    def balanced(cls, ranking: np.ndarray, parts: int, stream: Stream) -> "Partition":
        """Give each part one of every `parts` consecutive nodes of `ranking` at random, so that all get equal work."""
        filler = len(ranking)
        padded = np.pad(ranking, (0, -len(ranking) % parts), constant_values=filler)
        tiers = padded.astype(np.uint32).reshape(-1, parts)
        return cls.of([part[part != filler] for part in stream.generator().permuted(tiers, axis=1).T])

    def merged(self, count: int) -> "Partition":
        """Merge consecutive parts, so that there are `count`."""
        size = len(self.members) // count
        starts = range(0, len(self.members), size)
        return self.of([np.concatenate(self.members[start : start + size]) for start in starts])


class Buckets(NamedTuple):
    """Pairs sorted by block. Within a block, they keep the order in which they were drawn. Spare rows may follow."""

    pairs: np.ndarray
    bounds: np.ndarray
    parts: int

    @classmethod
    def of(cls, batches: list[np.ndarray], partition: Partition, room: np.ndarray | None = None) -> "Buckets":
        """Sort the pairs of the batches. They go into `room` if they fit, since new memory costs page faults."""
        parts = len(partition.members)
        count = sum(map(len, batches))
        if room is None or len(room) < count:
            room = np.empty((count + count // 16, 2), np.uint32)
        buckets = cls(room, np.zeros(parts * parts + 2, np.int64), parts)
        blocks = [_count_by_block(pairs, partition.part_of, buckets) for pairs in batches]
        np.cumsum(buckets.bounds, out=buckets.bounds)
        for pairs, of_pairs in zip(batches, blocks, strict=True):
            # A pair moves as one 64-bit word.
            _place_by_block(pairs.view(np.uint64).ravel(), of_pairs, buckets.bounds, room.view(np.uint64).ravel())
        return buckets

    def block(self, source: int, context: int) -> np.ndarray:
        """The pairs from one part to another."""
        block = source * self.parts + context
        return self.pairs[self.bounds[block] : self.bounds[block + 1]]


@compiled
def _count_by_block(pairs: np.ndarray, part_of: np.ndarray, buckets: Buckets) -> np.ndarray:
    """Add the number of pairs in block `b` to `bounds[b + 2]`. Returns the block of each pair."""
    blocks = np.empty(len(pairs), np.uint16)
    for i in range(len(pairs)):
        blocks[i] = part_of[pairs[i, 0]] * buckets.parts + part_of[pairs[i, 1]]
    for block in blocks:
        buckets.bounds[np.uint64(block + 2)] += 1
    return blocks


@compiled
def _place_by_block(pairs: np.ndarray, blocks: np.ndarray, bounds: np.ndarray, placed: np.ndarray) -> None:
    """`bounds[b + 1]` is the cursor of block `b`: it begins at the block's start and ends at its end."""
    for i in range(len(pairs)):
        cursor = np.uint64(blocks[i] + 1)
        position = bounds[cursor]
        placed[np.uint64(position)] = pairs[i]
        prefetch_item(placed, position + _PAIRS_AHEAD)
        bounds[cursor] = position + 1
