"""Which edges are hidden to learn from: random tenths, the periods after several cut-offs, or the last events."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.context import NEXT, Context
from nx_rnce.validation.splitters import EdgeFolds, Split, split_at, split_last, time_before

TENTH = 0.1
# Folds are hidden one after another until they have given so many edges, or have cost as much as so many.
_ENOUGH_EDGES, _MOST_WORK, _MOST_FOLDS = 14_000, 300_000, 10
_FEWEST_CUTS, _MOST_CUTS, _MOST_SHORT_CUTS, _MOST_LAST_EVENTS = 3, 7, 12, 4
_MOST_EVENTS = 1_200_000  # over all cut-offs
# No cut-off comes before this share of the events.
_EARLIEST = 0.2


class Fold(NamedTuple):
    split: Callable[[], Split]
    is_checked: bool | None = None  # whether its queries serve the report. None leaves that to each source.
    weight: float = 1.0


def folds_of(whole: Context, by_relation: bool, effort: float) -> list[Fold]:
    """The earliest first. `effort` is what the signals cost on a graph, in units of the path counts."""
    table = whole.graph.edge_table()
    if whole.setting.horizon == NEXT:
        count = min(_ENOUGH_EDGES // len(np.unique(table.sources)) + 1, _MOST_LAST_EVENTS)
        return [Fold(partial(_split_before_last, table, skipped)) for skipped in reversed(range(count))]
    if whole.has_periods:
        return _periods(table, whole.setting.horizon, whole.setting.follows_events)  # type: ignore[arg-type]
    folds = EdgeFolds(table, whole.graph.directed, whole.stream.child("folds", by_relation).generator(), by_relation)
    needed = math.ceil(_ENOUGH_EDGES / effort / (TENTH * len(table)))
    count = max(min(needed, int(_MOST_WORK / effort // len(table)), _MOST_FOLDS), 1)
    return [Fold(partial(folds.split, TENTH * fold, TENTH * (fold + 1))) for fold in range(count)]


def _split_before_last(table: EdgeTable, skipped: int) -> Split:
    for _ in range(skipped):
        table = split_last(table).train
    return split_last(table)


def _periods(table: EdgeTable, horizon: float, follows_events: bool) -> list[Fold]:
    """Each lasts for the horizon; or by default, since a log's pace changes, for a tenth of the events."""
    times = np.sort(np.asarray(table.times))
    if follows_events:
        count = int(np.clip(_MOST_EVENTS // len(table), _FEWEST_CUTS, _MOST_CUTS))
        periods = [
            (time_before(table, TENTH * (back + 1)), time_before(table, TENTH * back) if back else times[-1])
            for back in range(count)
        ]
    else:
        # Short periods are spread over the last half of the events, so that one odd week does not decide.
        count = int(np.clip(_MOST_EVENTS // len(table), _FEWEST_CUTS, _MOST_SHORT_CUTS))
        periods = [(times[-1] - horizon, times[-1])]
        for back in range(1, count):
            stop = min(periods[-1][0], times[int(len(times) * (1 - back / count / 2))])
            periods.append((stop - horizon, stop))
    earliest = times[int(_EARLIEST * len(times))]
    periods = [periods[0], *((start, stop) for start, stop in periods[1:] if earliest <= start < stop <= periods[0][0])]
    return [
        Fold(partial(split_at, table, *period), back == 0 if len(periods) > 1 else None, 0.8**back)
        for back, period in reversed(list(enumerate(periods)))
    ]
