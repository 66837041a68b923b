"""Matching with few known pairs or none: a rough matching's best pairs stand in for known ones, several times over."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.progress import Progress
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.matching.nodes.beliefs import NONE
from nx_rnce.matching.nodes.confidence import MIN_ISLAND_TRUST, are_anchored, kept_and_mapped
from nx_rnce.matching.nodes.rounds import Matching, anneal, spread
from nx_rnce.matching.nodes.sides import Side

# The share of the nodes that each pass starts from. The first are few, since false seeds bring more false pairs.
_SEED_SHARES = 0.05, 0.1, 0.2, 0.3, 0.3
_MIN_SEEDS = 12
_MIN_SEED_PROBABILITY = 0.5
# Added to the counts of edges, so that a pair with few is not taken for well supported.
_SUPPORT_SMOOTHING = 3
_SECONDS_EDGE_WEIGHT = 0.5
# Some edges are hidden from the first passes. The more of them are kept beyond chance, the more trust is earned.
_PASSES_WITH_HIDDEN_EDGES = 3
_HIDDEN_SHARE = 0.02
_HIDDEN_EDGES = 8, 150
_TRUSTED_BETWEEN = 0.1, 0.35
_NEARLY_ALL = 0.94, 0.99


def match_blindly(
    sides: tuple[Side, Side], known: np.ndarray, stream: Stream, pool: ThreadPool, progress: Progress
) -> Matching:
    """Any two graphs have some matching that keeps many edges. Only a true one also keeps edges that it never saw."""
    first, second = sides
    generator = stream.generator()
    edges = np.column_stack(sp.triu(first.adjacency).nonzero())
    count = min(int(np.clip(_HIDDEN_SHARE * len(edges), *_HIDDEN_EDGES)), len(edges) // 4)
    hidden = generator.permutation(edges)[:count]
    seen = first.without(hidden), second
    share = 1 / (len(_SEED_SHARES) + 1)
    with progress.part(share) as part:
        matching = anneal(seen, known, stream.child("anneal"), pool, part.advance)
    for number, seed_share in enumerate(_SEED_SHARES):
        seeds = _best_supported(seen, matching, known, seed_share)
        if len(seeds) == 0:
            return matching._replace(probabilities=np.zeros(len(first)))
        with progress.part(share) as part:
            # The seeds are the easiest nodes, so a calibration on them would be too sure of the others.
            before, (matching, _) = matching, spread(seen, seeds, stream.child(number), pool, part.advance)
        # The seeds were taken for certain, and are no surer than they were.
        matching.probabilities[seeds[:, 0]] = before.probabilities[seeds[:, 0]]
        if number + 1 == _PASSES_WITH_HIDDEN_EDGES:
            trust = np.interp(_kept_beyond_chance(sides, matching, hidden, generator), _TRUSTED_BETWEEN, (0, 1))
            seen = sides
    # Hidden edges that were kept vouch for the part of the graph that they lie in. One alone may be luck.
    vouchers = np.append(known[:, 0], hidden[_are_kept(second, matching, hidden), 0])
    trusts = trust * np.where(are_anchored(sides, matching, vouchers, at_least=2), 1, MIN_ISLAND_TRUST)
    # In a tree nothing leads across a hidden edge. But no false matching keeps nearly all edges of both graphs.
    kept_share = kept_and_mapped(sides, matching)[0].sum() / max(first.adjacency.nnz, second.adjacency.nnz)
    trusts = np.maximum(trusts, np.interp(kept_share, _NEARLY_ALL, (0, 1)))
    return matching._replace(probabilities=trusts * matching.probabilities)


def _are_kept(second: Side, matching: Matching, pairs: np.ndarray) -> np.ndarray:
    """Flag the pairs of the first graph's rows whose partners are joined."""
    if len(pairs) == 0:
        return np.zeros(0, bool)
    ends = matching.partners[pairs]
    return (ends != NONE).all(axis=1) & (second.adjacency[tuple(np.maximum(ends, 0).T)] > 0)


def _best_supported(sides: tuple[Side, Side], matching: Matching, known: np.ndarray, share: float) -> np.ndarray:
    """The known pairs, and the sure ones around which the matching keeps the largest share of the edges."""
    first = sides[0]
    kept, mapped = kept_and_mapped(sides, matching)
    kept_counts = kept.sum(axis=1)
    # An edge that only the second graph has counts for less, since that is the larger.
    edge_counts = first.degrees + _SECONDS_EDGE_WEIGHT * (mapped.sum(axis=1) - kept_counts)
    support = (kept_counts + kept @ kept_counts) / (edge_counts + first.adjacency @ edge_counts + _SUPPORT_SMOOTHING)
    # Where nothing is sure, as among the leaves of a star, the likeliest pairs must do.
    least = min(_MIN_SEED_PROBABILITY, matching.probabilities.max() / 2)
    sure = np.setdiff1d(np.flatnonzero(matching.probabilities > least), known[:, 0])
    best = sure[np.argsort(-support[sure], kind="stable")[: max(int(share * len(first)), _MIN_SEEDS)]]
    return np.vstack([known, np.column_stack([best, matching.partners[best]])])


def _kept_beyond_chance(
    sides: tuple[Side, Side], matching: Matching, hidden: np.ndarray, generator: np.random.Generator
) -> float:
    """The share of the hidden edges whose ends' partners are joined, less that of like pairs that are no edge.

    Such a pair lies two steps apart, since in clustered graphs even a false matching takes near nodes to near nodes.
    """
    first, second = sides
    if len(hidden) == 0:
        return 0.0
    starts = np.repeat(hidden.ravel(), 4)
    ends = starts
    for _ in range(2):
        ends = first.adjacency.indices[
            first.adjacency.indptr[ends] + generator.integers(first.degrees[ends].astype(int))
        ]
    controls = np.column_stack([starts, ends])[(starts != ends) & (first.adjacency[starts, ends] == 0)]
    by_chance = _are_kept(second, matching, controls).mean() if len(controls) else 0.0
    # One standard error less, so that a few lucky edges earn no trust.
    kept = _are_kept(second, matching, hidden).mean()
    return float(kept - by_chance - np.sqrt(kept * (1 - kept) / len(hidden)))
