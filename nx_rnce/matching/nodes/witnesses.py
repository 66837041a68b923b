"""A *witness* of the pair (i, j) is a neighbour of i whose partner is a neighbour of j.

Witnesses are the main evidence for a pair, and they propose each node's candidates.
"""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.top_k import replace_lowest
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.streams import uniform, word
from nx_rnce.matching.nodes.beliefs import NONE

# The sums over a pair's witnesses: plain; with hubs discounted; of those whose two edges have the same relation and
# direction; and by how alike the two edges' weights are.
PLAIN, DISCOUNTED, SAME_KIND, SAME_WEIGHT = range(4)
SUMS = 4
# A candidate with the same features ranks as if it had this many times the witnesses.
_SAME_FEATURES_FACTOR = 3.0
_TIE_BREAK = 1e-3


class Edges(NamedTuple):
    """A graph without direction or loops, and what the kernel needs of its nodes."""

    indptr: np.ndarray
    indices: np.ndarray
    kinds: np.ndarray  # by entry: equal for equal relations and direction
    kinds_back: np.ndarray  # by entry: the kind of the same edge, seen from its other end
    weights: np.ndarray  # by entry, in units of the median
    types: np.ndarray  # by node: partners have the same
    feature_codes: np.ndarray  # by node: equal for equal features


class Partners(NamedTuple):
    """The present beliefs as CSR arrays."""

    indptr: np.ndarray
    indices: np.ndarray
    chances: np.ndarray
    discounts: np.ndarray  # by entry


@compiled
def count_witnesses(
    first: Edges,
    second: Edges,
    partners: Partners,
    appeal: np.ndarray,
    start: int,
    proposed: int,
    key: np.uint64,
    candidates: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Complete the `candidates` of the rows from `start` on, and fill in their `sums`.

    The first `proposed` places of a row get the nodes with most witnesses times `appeal`. The others are given.
    A node with an appeal of 0 or of another type is no candidate, and none stands twice.
    """
    totals = np.zeros((len(appeal), SUMS), np.float32)
    touched = np.empty(len(appeal) + 1, np.int32)
    listed_for = np.full(len(appeal), NONE, np.int32)
    merits = np.empty(proposed, np.float32)
    for position in range(len(candidates)):
        i, listed = start + position, candidates[position]
        count = 0
        for edge in range(first.indptr[i], first.indptr[i + 1]):
            k, kind, weight = first.indices[edge], first.kinds[edge], first.weights[edge]
            for entry in range(partners.indptr[k], partners.indptr[k + 1]):
                partner, chance = partners.indices[entry], partners.chances[entry]
                discounted = chance * partners.discounts[entry]
                for other in range(np.uint32(second.indptr[partner]), np.uint32(second.indptr[partner + 1])):
                    j, other_weight = np.uint32(second.indices[other]), second.weights[other]
                    touched[count] = j
                    count += totals[j, PLAIN] == 0
                    totals[j, PLAIN] += chance
                    totals[j, DISCOUNTED] += discounted
                    totals[j, SAME_KIND] += chance * np.float32(second.kinds_back[other] == kind)
                    totals[j, SAME_WEIGHT] += chance * min(weight, other_weight) / max(weight, other_weight)

        for place in range(proposed, len(listed)):
            j = listed[place]
            if j == NONE or listed_for[j] == i or appeal[j] == 0 or second.types[j] != first.types[i]:
                listed[place] = NONE
            else:
                listed_for[j] = i
        listed[:proposed], merits[:] = NONE, 0
        for j in touched[:count]:
            merit = totals[j, DISCOUNTED] * appeal[j] * (1 + totals[j, SAME_KIND] / totals[j, PLAIN])
            if second.feature_codes[j] == first.feature_codes[i]:
                merit *= _SAME_FEATURES_FACTOR
            if merit * (1 + _TIE_BREAK) > merits[0] and listed_for[j] != i and second.types[j] == first.types[i]:
                # Without chance, all the leaves of a hub would propose the same few leaves.
                merit *= 1 + _TIE_BREAK * uniform(word(key, i * len(appeal) + j))
                if merit > merits[0]:
                    replace_lowest(listed, merits, 0, proposed, j, merit)

        for place in range(len(listed)):
            for lane in range(SUMS):
                sums[position, place, lane] = 0 if listed[place] == NONE else totals[listed[place], lane]
        for j in touched[:count]:
            for lane in range(SUMS):
                totals[j, lane] = 0
