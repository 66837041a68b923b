"""Sequences of items to row numbers, and to the graph of which item follows which."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count
from typing import Any

import numpy as np

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph


def from_sequences(sequences: Iterable[Any]) -> tuple[CSRGraph, np.ndarray, np.ndarray]:
    """The graph, all the items as rows end to end, and the bounds of the sequences that have any."""
    rows: dict[Hashable, int] = defaultdict(count().__next__)
    found, bounds = array("I"), array("q", [0])
    for number, sequence in enumerate(sequences):
        if isinstance(sequence, str | bytes) or not isinstance(sequence, Iterable):
            raise TypeError(
                f"Sequence {number} is {sequence!r:.50}, not a list of items. Pass a list of lists; split text first."
            )
        try:
            found.extend(map(rows.__getitem__, sequence.tolist() if hasattr(sequence, "tolist") else sequence))
        except TypeError as error:
            raise TypeError(f"Sequence {number} has an item that cannot be a key: {error}.") from None
        if len(found) > bounds[-1]:
            bounds.append(len(found))
    if any(isinstance(item, float | np.floating) and item != item for item in rows):
        raise ValueError("The sequences hold NaN, which cannot be a key. Drop the missing items first.")
    items, stops = np.array(found, np.uint32), np.array(bounds)
    follows = items[:-1] != items[1:]
    follows[stops[1:-1] - 1] = False
    if not follows.any():
        raise ValueError("No sequence has two different items, so there is nothing to learn from.")
    weights = np.ones(np.count_nonzero(follows), np.float32)
    return build.from_edges(list(rows), items[:-1][follows], items[1:][follows], weights, False), items, stops
