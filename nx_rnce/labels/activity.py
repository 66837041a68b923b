"""Times and ratings as evidence about a node: what it gave and received, its age, its recency and its bursts."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.products import transition_matrix
from nx_rnce._core.runtime.messages import counted
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.labels.evidence_kinds import RATINGS, RATINGS_GIVEN, RATINGS_NEARBY, RATINGS_RECEIVED, TIMES, TIMES_NEARBY
from nx_rnce.links.clock import Clock, TimeScale
from nx_rnce.links.durations import duration_in_words, time_ago
from nx_rnce.links.signals.ratings import tally

# A burst is measured by the shortest time in which a node had so many events.
_BURST_SIZES = 2, 5, 20
# As a share of the log's span. It is added to a duration before its logarithm is taken.
_SHORTEST_DURATION = 1e-7
_MAX_WITNESSES = 5


def activity_scales(graph: CSRGraph) -> dict[str, Any]:
    """The log's `span` and the `unit` of its ratings. Each is 0 if there are no times, or no ratings, that differ."""
    log = graph.log
    if log is None:
        return {"span": 0.0, "unit": 0.0}
    return {"span": 0.0 if log.times is None else TimeScale.of(log).span, "unit": log.rating_unit()}


def activity_tables(graph: CSRGraph, scales: dict[str, Any]) -> dict[str, np.ndarray]:
    """By kind of evidence: columns with a row for each node."""
    log, node_count = graph.log, len(graph)
    if log is None:
        return {}
    # A node's partners are all that it had an event with, also a dislike.
    partners = transition_matrix(sp.csr_array(log.flags(node_count, directed=False), dtype=np.float32))
    by_end = _by_end(log, graph.directed)
    tables = {}
    if scales["unit"]:
        kinds = [RATINGS_GIVEN, RATINGS_RECEIVED] if graph.directed else [RATINGS]
        for kind, events in zip(kinds, by_end, strict=True):
            tables[kind] = _rating_columns(events, node_count, scales["unit"])
        tables[RATINGS_NEARBY] = partners @ np.hstack([tables[kind] for kind in kinds])
    if scales["span"]:
        now = Clock(log, TimeScale.of(log)).now
        tables[TIMES] = np.hstack([_time_columns(events, node_count, now, scales["span"]) for events in by_end])
        tables[TIMES_NEARBY] = partners @ tables[TIMES]
    return tables


def _by_end(log: EdgeTable, directed: bool) -> list[EdgeTable]:
    """Tables whose sources are the nodes that they are about: sent and received events, or else all."""
    return [log, log.reversed()] if directed else [log.with_returns()]


def _rating_columns(events: EdgeTable, node_count: int, unit: float) -> np.ndarray:
    """Likes, dislikes, and the smoothed share of dislikes, mean rating and mean squared rating."""
    rated = events.take(~np.isnan(np.asarray(events.ratings)))
    ratings = (np.asarray(rated.ratings) - rated.neutral_rating) / unit
    counts = np.bincount(rated.sources, minlength=node_count)
    dislikes, totals, squares = (
        np.bincount(rated.sources, values, node_count) for values in (ratings < 0, ratings, ratings**2)
    )
    means = [total / (counts + 1) for total in (dislikes, totals, squares)]
    return np.column_stack([np.log1p(counts - dislikes), np.log1p(dislikes), *means])


def _time_columns(events: EdgeTable, node_count: int, now: float, span: float) -> np.ndarray:
    """The number of events; and on a log scale the age, the recency, the lifetime, the usual gap and the bursts."""
    order = np.lexsort((np.asarray(events.times), events.sources))
    nodes, ages = events.sources[order], np.maximum(now - np.asarray(events.times)[order], 0) / span
    counts = np.bincount(nodes, minlength=node_count)
    first_ages, latest_ages = np.zeros(node_count), np.ones(node_count)
    np.maximum.at(first_ages, nodes, ages)
    np.minimum.at(latest_ages, nodes, ages)
    # With fewer than two events there is no gap, which counts as one of the whole span.
    lifetimes = np.where(counts > 1, first_ages - latest_ages, 1)
    gap_nodes, gaps = _stretches(nodes, ages, 2)
    usual_gaps = np.exp(
        np.bincount(gap_nodes, np.log(gaps + _SHORTEST_DURATION), node_count) / np.maximum(counts - 1, 1)
    )
    durations = [first_ages, latest_ages, lifetimes, usual_gaps]
    for size in _BURST_SIZES:
        durations.append(np.ones(node_count))
        np.minimum.at(durations[-1], *_stretches(nodes, ages, size))
    return np.column_stack([np.log1p(counts), np.log(np.transpose(durations) + _SHORTEST_DURATION)])


def _stretches(nodes: np.ndarray, ages: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each run of `size` events of one node: the node, and how long the run took. Both are sorted already."""
    firsts = np.arange(max(len(nodes) - size + 1, 0))
    firsts = firsts[nodes[firsts] == nodes[firsts + size - 1]]
    return nodes[firsts], ages[firsts] - ages[firsts + size - 1]


def describe_activity(graph: CSRGraph, kind: str, row: int) -> tuple[str, list[int]] | None:
    """A node's own times or ratings in words, and the nodes behind them. None for other kinds of evidence."""
    if kind not in (RATINGS_GIVEN, RATINGS_RECEIVED, RATINGS, TIMES) or graph.log is None:
        return None
    sent, received = graph.log.take(graph.log.sources == row), graph.log.take(graph.log.targets == row).reversed()
    events = {RATINGS_GIVEN: sent, RATINGS_RECEIVED: received}.get(kind, sent.followed_by(received))
    if kind == TIMES:
        return f"{kind}: {_times_in_words(graph.log, np.sort(np.asarray(events.times)))}", []
    disliked = events.take(events.dislikes())
    lowest_first = disliked.targets[np.argsort(np.asarray(disliked.ratings), kind="stable")]
    return f"{kind}: {tally(events)}", list(dict.fromkeys(lowest_first.tolist()))[:_MAX_WITNESSES]


def _times_in_words(log: EdgeTable, times: np.ndarray) -> str:
    if len(times) == 0:
        return "no events"
    clock = Clock(log, TimeScale.of(log))
    first, latest = (time_ago(max(clock.now - time, 0), clock.scale.seconds) for time in times[[0, -1]].tolist())
    if len(times) == 1:
        return f"1 event, {latest}"
    words = f"{counted(len(times), 'event')}, the first {first}, the latest {latest}"
    size = min(_BURST_SIZES[1], len(times))
    burst = duration_in_words(float((times[size - 1 :] - times[: len(times) - size + 1]).min()), clock.scale.seconds)
    return f"{words}, {size if size < len(times) else 'all'} of them within {burst}"
