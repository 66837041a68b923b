"""Each source's events in their order, and the histories that lead up to them."""

import numpy as np

from nx_rnce.graph.edge_table import EdgeTable

NO_ITEM = -1


def in_order(events: EdgeTable) -> EdgeTable:
    """By source and then by time. A tie is broken by a hash, so that neither the rows' order nor the ids' tells."""
    ties = (events.targets.astype(np.uint64) * np.uint64(0x9E3779B1) + events.sources.astype(np.uint64)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    return events.take(np.lexsort((ties, np.asarray(events.times), events.sources)))


def items_before(events: EdgeTable, ends: np.ndarray, owners: np.ndarray, length: int) -> np.ndarray:
    """For ordered events: each owner's items before a position, the latest first."""
    items = np.full((len(ends), length), NO_ITEM, np.int32)
    for age in range(length if len(events) else 0):
        at = np.maximum(ends - 1 - age, 0)
        items[:, age] = np.where((ends > age) & (events.sources[at] == owners), events.targets[at], NO_ITEM)
    return items


def latest_items(events: EdgeTable, count: int, length: int) -> np.ndarray:
    """For ordered events: the latest items of each of `count` sources, the latest first."""
    sources = np.arange(count)
    return items_before(events, np.searchsorted(events.sources, sources, side="right"), sources, length)


def history_pairs(events: EdgeTable, length: int) -> tuple[np.ndarray, np.ndarray]:
    """For ordered events that are not a source's first: rows of (item before, item, number), and their histories."""
    at = 1 + np.flatnonzero(events.sources[1:] == events.sources[:-1])
    pairs = np.column_stack([events.targets[at - 1], events.targets[at], np.arange(len(at))]).astype(np.uint32)
    return pairs, items_before(events, at, events.sources[at], length)
