"""Visitors to learn from, made by cutting a source's history short.

In a graph where every node has many edges, such as a k-core, the ranker would never see a source with few. Its answers
for visitors and new nodes would then be arbitrary.
"""

from collections.abc import Iterator

import numpy as np

from nx_rnce.links.views import QueryBatch, View, Visitor
from nx_rnce.links.visitors import visitor_batch

# How many of its events a source may keep.
_LENGTHS = 1, 2, 3, 5, 8
_FEW_EDGES = 3
# A graph needs no such visitors if this share of its sources have few edges.
_ENOUGH_SHARE = 0.1


def lacks_short_histories(view: View, sources: np.ndarray) -> bool:
    degrees = view.snapshot.network.degree[sources]
    return bool(np.mean((degrees > 0) & (degrees <= _FEW_EDGES)) < _ENOUGH_SHARE)


def as_visitors(view: View, sources: np.ndarray, generator: np.random.Generator) -> Iterator[tuple[int, QueryBatch]]:
    """Each source that has events, and a visitor with a few of them: the latest, or without times any."""
    snapshot = view.snapshot
    events = snapshot.graph.edge_table()
    if snapshot.relations:
        events = events.with_relations(snapshot.relations)
    if not snapshot.graph.directed:
        events = events.take(np.isin(events.sources, sources) | np.isin(events.targets, sources)).with_returns()
    events = events.take(np.isin(events.sources, sources) & (events.sources != events.targets))
    times = np.asarray(events.times) if snapshot.has_times else generator.random(len(events))
    events = events.take(np.argsort(times, kind="stable"))
    for source in np.unique(events.sources).tolist():
        history = events.take(np.flatnonzero(events.sources == source)[-generator.choice(_LENGTHS) :])
        history = history.replace(sources=np.zeros_like(history.sources))
        # A visitor may come with features or without.
        features = snapshot.features[source] if snapshot.features is not None and generator.random() < 0.5 else None
        yield source, visitor_batch(view, Visitor(history, features), int(snapshot.types[source]))
