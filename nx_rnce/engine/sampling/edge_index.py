"""A fast test of whether an edge exists, for compiled code."""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.sampling.streams import below, word
from nx_rnce.graph.csr import CSRGraph

_EDGES_PER_BLOOM_WORD = 5


class EdgeIndex(NamedTuple):
    """CSR arrays behind a Bloom filter, which rejects nine in ten absent edges without a binary search."""

    indptr: np.ndarray
    indices: np.ndarray
    bloom: np.ndarray

    @classmethod
    def of(cls, graph: CSRGraph) -> "EdgeIndex":
        bloom = np.zeros(len(graph.indices) // _EDGES_PER_BLOOM_WORD + 1, np.uint64)
        index = cls(graph.indptr.view(np.uint32), graph.indices.view(np.uint32), bloom)
        _fill_bloom(index)
        return index


@inline
def _bloom_bits(index: EdgeIndex, tail: np.uint32, head: np.uint32) -> tuple[int, np.uint64]:
    """The word of the Bloom filter that an edge belongs to, and the mask of its two bits in that word."""
    hashed = word(np.uint64(tail) << np.uint64(32), np.int64(head))
    first_bit = hashed & np.uint64(63)
    second_bit = (hashed >> np.uint64(6)) & np.uint64(63)
    return below(hashed, len(index.bloom)), (np.uint64(1) << first_bit) | (np.uint64(1) << second_bit)


@compiled
def _fill_bloom(index: EdgeIndex) -> None:
    for tail in range(len(index.indptr) - 1):
        for edge in range(index.indptr[tail], index.indptr[tail + 1]):
            slot, mask = _bloom_bits(index, np.uint32(tail), index.indices[edge])
            index.bloom[slot] |= mask


@inline
def find_edge(index: EdgeIndex, tail: np.uint32, head: np.uint32) -> int:
    """The position of the edge from `tail` to `head`, or -1."""
    slot, mask = _bloom_bits(index, tail, head)
    if index.bloom[np.uint64(slot)] & mask != mask:
        return -1
    # A binary search without branches.
    low = np.int64(index.indptr[tail])
    count = np.int64(index.indptr[np.uint64(tail) + np.uint64(1)]) - low
    while count > 1:
        half = count >> 1
        low += half * (index.indices[np.uint64(low + half)] <= head)
        count -= half
    return low if count and index.indices[np.uint64(low)] == head else -1
