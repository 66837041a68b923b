"""A user's graph as a link predictor takes it, and what is asked about it."""

import dataclasses
import datetime
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.sides import first_side, users_first
from nx_rnce.graph.typed import cells_of, is_bipartite, type_codes, with_rows
from nx_rnce.links.context import NEXT, Setting
from nx_rnce.links.folds import TENTH
from nx_rnce.validation.splitters import time_before

# Unix times from 1980 to 2100, in seconds.
_UNIX_TIMES = 3e8, 4.2e9


def settled(graph: CSRGraph, horizon: Any = None, wants_times: bool = False) -> tuple[CSRGraph, Setting]:
    """Unless the user `wants_times`, those that cannot tell earlier from later are left unused."""
    graph = _with_usable_times(graph, wants_times or horizon is not None)
    has_times = graph.log is not None and graph.log.times is not None
    # Where all edges lead from one side to the other, the sides say all that the direction does.
    starts = set(type_codes(graph)[np.diff(graph.indptr) > 0].tolist())
    one_way = graph.directed and is_bipartite(graph) and starts == {first_side(graph)}
    if is_bipartite(graph) and (one_way or not graph.directed):
        graph = from_users(users_first(graph))
    elif isinstance(horizon, str) and horizon.lower() == NEXT and has_times and not graph.directed:
        graph = build.with_edges(graph, graph.edge_table(), directed=True)
    graph = _in_standard_order(graph) if has_times else graph
    weighted = any(own.data.min() < own.data.max() for own in cells_of(graph).values() if own.nnz)
    setting = Setting([0] * len(cells_of(graph)), weighted or len(cells_of(graph)) > 1, one_way)
    return graph, _with_horizon(setting, graph, horizon) if has_times else setting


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


def from_users(graph: CSRGraph) -> CSRGraph:
    """A bipartite graph in whose log each event begins at its user."""
    if (log := graph.log) is None:
        return graph
    ends = np.array([log.sources, log.targets])
    sources, targets = np.where(type_codes(graph)[log.sources] == 1, ends[::-1], ends)
    return dataclasses.replace(graph, log=log.replace(sources=sources, targets=targets))


def _in_standard_order(graph: CSRGraph) -> CSRGraph:
    """Nodes, relations and events sorted, so that the order of a log's rows leaves no trace."""
    graph = with_rows(graph, _sorting(list(graph.nodes)))
    log = graph.edge_table()
    if log.relations is not None:
        order = _sorting(list(log.relation_names))
        log = log.replace(
            relations=np.argsort(order).astype(np.int32)[log.relations],
            relation_names=tuple(log.relation_names[at] for at in order),
        )
    keys = [column for name, column in log.columns().items() if name != "times"]
    return build.with_edges(graph, log.take(np.lexsort([*keys[::-1], np.asarray(log.times)])))


def _sorting(names: list[Any]) -> np.ndarray:
    try:
        return np.array(sorted(range(len(names)), key=names.__getitem__))
    except TypeError:
        return np.array(sorted(range(len(names)), key=lambda at: repr(names[at])))


def _with_horizon(setting: Setting, graph: CSRGraph, horizon: Any) -> Setting:
    log = graph.edge_table()
    first, last = float(np.min(log.times)), float(np.max(log.times))  # type: ignore[arg-type]
    units = (own for own in (1, 1e-3, 1e-6, 1e-9) if _UNIX_TIMES[0] < first * own and last * own < _UNIX_TIMES[1])
    setting = setting._replace(events=len(log), span=last - first, seconds=1.0 if log.has_dates else next(units, None))
    if horizon is None:
        return setting._replace(horizon=last - time_before(log, TENTH), follows_events=True)
    if isinstance(horizon, str) and horizon.lower() == NEXT:
        return setting._replace(horizon=NEXT)
    length = _duration(horizon, setting.seconds, log.has_dates)
    if length > 0.8 * setting.span:
        span = pd.Timedelta(seconds=round(setting.span * setting.seconds)) if setting.seconds else f"{setting.span:g}"
        raise ValueError(
            f"The horizon {horizon!r} is too long to learn about from a log that lasts {span}. Pass a shorter one."
        )
    return setting._replace(horizon=length)


def _duration(horizon: Any, seconds: float | None, has_dates: bool) -> float:
    """In the unit of the times."""
    if isinstance(horizon, Real) and not isinstance(horizon, bool | np.timedelta64):
        if has_dates:
            raise ValueError(
                f"The times are dates, so the horizon {horizon!r} needs a unit, as in '{horizon}D' for days."
            )
        length = float(horizon)
    else:
        try:
            has_unit = isinstance(horizon, datetime.timedelta | np.timedelta64) or horizon[-1].isalpha()
            length = (
                pd.Timedelta(
                    horizon.replace("d", "D").replace("Day", "day") if isinstance(horizon, str) else horizon
                ).total_seconds()
                if has_unit
                else np.nan
            )
        except (ValueError, TypeError, IndexError):
            length = np.nan
        if seconds is None and length > 0:
            raise ValueError(
                f"The times are numbers of no known unit, so the horizon {horizon!r} means nothing. "
                "Pass a number in their unit, or give dates."
            )
        length /= seconds or 1
    if not 0 < length < np.inf:
        raise ValueError(f"horizon must be 'next' or a positive duration, such as '7D' or '12h', not {horizon!r}.")
    return length
