"""A user's graph in the form that a link predictor takes, and the task that is asked about it."""

import dataclasses
from typing import Any

import numpy as np

from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.measures import has_times
from nx_rnce.graph.sides import first_side, users_first
from nx_rnce.graph.typed import cells_of, is_bipartite, type_codes, with_rows
from nx_rnce.io.cells.names import sounds_like
from nx_rnce.links.clock import TimeScale
from nx_rnce.links.snapshot import Conventions
from nx_rnce.links.tasks.catalogue import task_class_for
from nx_rnce.links.tasks.task import LinkTask


def prepare_link_task(
    graph: CSRGraph, horizon: Any = None, wants_times: bool = False
) -> tuple[CSRGraph, Conventions, LinkTask]:
    """Times that are all the same are left unused, or are an error if the user `wants_times`."""
    times_differ = has_times(graph) and np.ptp(np.asarray(graph.edge_table().times)) > 0
    task_class = task_class_for(horizon, times_differ)
    graph = _with_usable_times(graph, wants_times or task_class.needs_times)
    task = task_class.from_horizon(horizon, graph)

    # Where all edges lead from one side to the other, the sides say all that the direction does.
    source_types = set(type_codes(graph)[np.diff(graph.indptr) > 0].tolist())
    one_way = graph.directed and is_bipartite(graph) and source_types == {first_side(graph)}
    if is_bipartite(graph) and (one_way or not graph.directed):
        graph = with_users_as_sources(users_first(graph))
    else:
        graph = task.oriented(graph)

    time_scale = None
    if has_times(graph):
        graph = _in_standard_order(graph)
        time_scale = TimeScale.of(graph.edge_table())
    relations = cells_of(graph).values()
    weights_differ = any(edges.data.min() < edges.data.max() for edges in relations if edges.nnz)
    # Paths take all relations for one kind of step, so a pair with several of them weighs more.
    weighted = weights_differ or len(relations) > 1
    return graph, Conventions([0] * len(relations), weighted, one_way, time_scale), task


def warn_of_unused_times(graph: CSRGraph) -> None:
    """Point out a column such as order_date. Without it, the report would not be that of a forecast."""
    schema = graph.reading
    if schema is None or has_times(graph) or "time" in schema.turned_off:
        return
    if choices := " or ".join(f"time={name!r}" for name in schema.unused if sounds_like(name) == "time"):
        warn(
            "Missing links are predicted, and not later ones. "
            f"Pass {choices} if that column says when each row's event took place, and time=False if not."
        )


def with_users_as_sources(graph: CSRGraph) -> CSRGraph:
    """A bipartite graph in whose log each event begins at its user."""
    log = graph.log
    if log is None:
        return graph
    begins_at_item = type_codes(graph)[log.sources] == 1
    users = np.where(begins_at_item, log.targets, log.sources)
    items = np.where(begins_at_item, log.sources, log.targets)
    return dataclasses.replace(graph, log=log.replace(sources=users, targets=items))


def _with_usable_times(graph: CSRGraph, are_wanted: bool) -> CSRGraph:
    log = graph.log
    if log is not None and log.time_error:
        raise ValueError(log.time_error)
    if log is None or log.times is None:
        if are_wanted:
            raise ValueError(
                "A horizon needs times, and the graph has none. Name their column or edge attribute by time."
            )
        return graph
    if log.times.min() < log.times.max():
        return graph
    problem = "All edges have the same time, so none is later than another."
    if are_wanted:
        raise ValueError(f"{problem} Pass time=False, and no horizon, to predict missing links.")
    warn(f"{problem} Missing links are predicted. Pass time=False to say so.")
    return dataclasses.replace(graph, log=None if log.ratings is None else log.replace(times=None))


def _in_standard_order(graph: CSRGraph) -> CSRGraph:
    """Sort the nodes, relations and events, so that the order of a log's rows does not affect any result."""
    graph = with_rows(graph, np.array(_sorting_order(list(graph.nodes))))
    log = graph.edge_table()
    if log.relations is not None:
        names = list(log.relation_names)
        log = log.with_relations(tuple(names[position] for position in _sorting_order(names)))
    tie_breakers = [column for name, column in log.columns().items() if name != "times"]
    return build.with_edges(graph, log.take(np.lexsort([*tie_breakers[::-1], np.asarray(log.times)])))


def _sorting_order(names: list[Any]) -> list[int]:
    try:
        return sorted(range(len(names)), key=names.__getitem__)
    except TypeError:  # such as ints beside texts
        return sorted(range(len(names)), key=lambda position: repr(names[position]))
