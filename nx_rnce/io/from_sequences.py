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
    """The graph; the rows of all the sequences' items, end to end; and the bounds of the sequences that have any."""
    row_of: dict[Hashable, int] = defaultdict(count().__next__)  # a new item gets the next row
    item_rows = array("I")
    bounds = [0]
    for number, sequence in enumerate(sequences):
        if isinstance(sequence, str | bytes) or not isinstance(sequence, Iterable):
            raise TypeError(
                f"Sequence {number} is {sequence!r:.50}, not a list of items. Pass a list of lists; split text first."
            )
        try:
            item_rows.extend(map(row_of.__getitem__, sequence.tolist() if hasattr(sequence, "tolist") else sequence))
        except TypeError as error:
            raise TypeError(f"Sequence {number} has an item that cannot be a key: {error}.") from None
        if len(item_rows) > bounds[-1]:
            bounds.append(len(item_rows))
    if any(isinstance(node, float | np.floating) and np.isnan(node) for node in row_of):
        raise ValueError("The sequences hold NaN, which cannot be a key. Drop the missing items first.")

    rows = np.array(item_rows, np.uint32)
    bound_array = np.array(bounds, np.int64)
    is_edge = rows[:-1] != rows[1:]
    is_edge[bound_array[1:-1] - 1] = False  # none leads from the end of one sequence to the next
    if not is_edge.any():
        raise ValueError("No sequence has two different items, so there is nothing to learn from.")
    weights = np.ones(np.count_nonzero(is_edge), np.float32)
    return build.from_edges(list(row_of), rows[:-1][is_edge], rows[1:][is_edge], weights, False), rows, bound_array
