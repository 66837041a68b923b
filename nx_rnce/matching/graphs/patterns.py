"""The patterns that each graph has: Weisfeiler-Lehman subtrees, and ranges of its numeric features.

A pattern is a 64-bit hash. It depends on no node's name or number, so equal graphs have equal patterns.
"""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors
from nx_rnce.matching.graphs.collection import Collection, text_hashes
from nx_rnce.matching.refinement import combined, refined

_DEPTH = 4
# A number falls into one of 2, 4 and 16 ranges of the distinct values. The wider ones let near numbers count as alike.
_RANGES = 16
_RANGES_JOINED = 1, 4, 8
# Numbers that differ by this share are the same, since files and the order of a sum round them differently.
_ROUNDING = 1e-6
_UNDIRECTED, _FORWARD, _BACKWARD = np.arange(1, 4, dtype=np.uint64)

Cuts = dict[str, np.ndarray]


def count_patterns(collection: Collection, cuts: Cuts, learns_cuts: bool) -> tuple[np.ndarray, sp.csr_array]:
    """The distinct patterns in rising order, and their counts in each graph. `cuts` bound each number's ranges."""
    graph_of = np.repeat(np.arange(len(collection.sizes), dtype=np.int32), collection.sizes)
    found = []
    for patterns in _patterns_by_node(collection, graph_of, cuts, learns_cuts):
        codes, distinct = pd.factorize(patterns)
        counts = sp.csr_array(
            (np.ones(len(codes), np.float32), (graph_of, codes)), (len(collection.sizes), len(distinct))
        )
        found.append((distinct, counts))
    patterns = np.concatenate([distinct for distinct, _ in found])
    order = np.argsort(patterns)
    return patterns[order], sp.hstack([counts for _, counts in found], "csr")[:, order]


def _patterns_by_node(
    collection: Collection, graph_of: np.ndarray, cuts: Cuts, learns_cuts: bool
) -> Iterator[np.ndarray]:
    count = len(graph_of)
    tails = np.concatenate([collection.sources, collection.targets])
    heads = np.concatenate([collection.targets, collection.sources])
    is_directed = collection.is_directed[graph_of[collection.sources]]
    directions = np.concatenate([np.where(is_directed, way, _UNDIRECTED) for way in (_FORWARD, _BACKWARD)])
    steps = combined(np.tile(collection.edge_kinds, 2), directions + np.uint64(3) * (tails == heads))
    labels = combined(collection.node_kinds, np.uint64(0))
    yield labels
    for _ in range(_DEPTH):
        labels = refined(labels, tails, heads, steps)
        yield labels

    def mean_over_edges(values: np.ndarray) -> np.ndarray:
        is_known = ~np.isnan(values)
        counts = np.bincount(tails[is_known], minlength=count)
        return np.where(counts > 0, np.bincount(tails[is_known], values[is_known], count) / divisors(counts), np.nan)

    numbers = {}
    if "mean weight" in cuts or (learns_cuts and not np.allclose(collection.weights, collection.weights[:1], atol=0)):
        numbers["mean weight"] = mean_over_edges(np.tile(collection.weights, 2))
    for name, cells in collection.features.items():
        if (columns := _as_numbers(name, cells)) is None:
            if f"{name}[0]" in cuts and any(cells):
                raise ValueError(f"The feature {name!r} was a number in the first graphs, and is text in these.")
            yield combined(text_hashes(cells), text_hashes([name]))
            continue
        for place, column in enumerate(columns.T):
            numbers |= {f"{name}[{place}]": column, f"{name}[{place}] nearby": mean_over_edges(column[heads])}
    for name, values in numbers.items():
        if learns_cuts:
            cuts[name] = _cuts_between_ranges(values)
        if name not in cuts:
            raise ValueError(f"The first graphs had no numbers for {name}. Embed all the graphs together.")
        ranges = np.searchsorted(cuts[name], values).astype(np.uint64)
        for joined in _RANGES_JOINED:
            coarse = np.where(np.isnan(values), np.uint64(_RANGES), ranges // np.uint64(joined))
            yield combined(coarse, text_hashes([f"{name} by {joined}"]))


def _cuts_between_ranges(values: np.ndarray) -> np.ndarray:
    known = np.sort(values[~np.isnan(values)])
    if len(known) == 0:
        return known
    margins = _ROUNDING * (np.abs(known) + np.median(np.abs(known)))
    # Each value counts once, so that a rare one gets a range of its own.
    distinct = (known + margins)[np.diff(known, append=np.inf) > margins]
    return np.quantile(distinct, np.arange(1, _RANGES) / _RANGES, method="lower")


def _as_numbers(name: str, cells: list[Any]) -> np.ndarray | None:
    """A row for each node, with NaN where it has no value. None if the feature is text."""
    kinds = set(map(type, cells)) - {type(None)}
    are_numbers = [issubclass(kind, Real | list | tuple | np.ndarray) for kind in kinds]
    if not any(are_numbers):
        return None
    if not all(are_numbers):
        raise ValueError(f"The feature {name!r} is a number at some nodes, and text at others. Make it one of them.")
    first = next(cell for cell in cells if cell is not None)
    missing = np.full(np.asarray(first).shape, np.nan)
    try:
        return np.array([missing if cell is None else cell for cell in cells], float).reshape(len(cells), -1)
    except (ValueError, TypeError):
        raise ValueError(
            f"The feature {name!r} must be a number, or as many numbers, at every node that has it."
        ) from None
