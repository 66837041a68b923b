"""Each source's events in time order, and the items that came before each event."""

import numpy as np

from nx_rnce.engine.sampling.streams import GOLDEN
from nx_rnce.graph.edge_table import EdgeTable

NO_ITEM = -1


def in_order(events: EdgeTable) -> EdgeTable:
    """Sort by source and then by time. A hash breaks ties, so that the order of the rows or ids leaks nothing."""
    pair_numbers = events.targets.astype(np.uint64) * np.uint64(0x9E3779B1) + events.sources.astype(np.uint64)
    return events.take(np.lexsort((pair_numbers * GOLDEN, np.asarray(events.times), events.sources)))


def latest_items(events: EdgeTable, count: int, length: int) -> np.ndarray:
    """The last `length` items of each of `count` sources, the latest first. The events must be `in_order`."""
    sources = np.arange(count)
    return _items_before(events, np.searchsorted(events.sources, sources, side="right"), sources, length)


def history_pairs(events: EdgeTable, length: int) -> tuple[np.ndarray, np.ndarray]:
    """A training pair and a history for each event but a source's first. The events must be `in_order`.

    A pair is `(previous item, item, row of its history)`. A history is the `length` items before, the latest first.
    """
    positions = 1 + np.flatnonzero(events.sources[1:] == events.sources[:-1])
    pairs = np.column_stack([events.targets[positions - 1], events.targets[positions], np.arange(len(positions))])
    return pairs.astype(np.uint32), _items_before(events, positions, events.sources[positions], length)


def _items_before(events: EdgeTable, ends: np.ndarray, sources: np.ndarray, length: int) -> np.ndarray:
    """Row i has the items of `sources[i]` before position `ends[i]`, the latest first, padded with NO_ITEM."""
    items = np.full((len(ends), length), NO_ITEM, np.int32)
    if len(events) == 0:
        return items
    for age in range(length):
        positions = np.maximum(ends - 1 - age, 0)
        exists = (ends > age) & (events.sources[positions] == sources)
        items[:, age] = np.where(exists, events.targets[positions], NO_ITEM)
    return items
