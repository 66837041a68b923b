"""The task with times: which pairs will occur in the period that follows the log?"""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import schema_of
from nx_rnce.io.cells import dates
from nx_rnce.links.clock import Clock, TimeScale
from nx_rnce.links.durations import horizon_length
from nx_rnce.links.past_periods import Outlook, periods_to_hide
from nx_rnce.links.signals.catalogue import SignalChoice
from nx_rnce.links.signals.degrees import Degrees
from nx_rnce.links.signals.paths import Paths
from nx_rnce.links.signals.ratings import Ratings
from nx_rnce.links.signals.recency import Recency
from nx_rnce.links.signals.similarity import Similarity
from nx_rnce.links.signals.transitions import Transitions
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.tasks.task import FOLD_SHARE, Fold, LinkTask, ScoredPairs
from nx_rnce.validation.splitters import Split, split_at, time_before

# However short or long the horizon, a fold hides at least so many events and at most this share of them.
_MIN_HIDDEN_EVENTS, _MAX_HIDDEN_SHARE = 100, 0.35
# No period is surely empty.
_MIN_EXPECTED_EVENTS = 0.1


@dataclass(frozen=True)
class Period(LinkTask):
    """It learns from rolling time splits.

    Each hides as many events as the period to come is expected to bring. Periods of equal duration would not be
    typical: one may be a weekend, a burst, or the empty years before a mistyped date.
    """

    name = "period"
    needs_times = True
    length: float  # in the unit of the times
    hidden_events: int | None = None  # by a typical fold. Predictors of format 2 hid periods of this `length` instead.
    fitted_rate: float = 0.0  # of events, at the end of the log that was fitted

    @classmethod
    def accepts(cls, horizon: Any, has_times: bool) -> bool:
        return True

    @classmethod
    def from_horizon(cls, horizon: Any, graph: CSRGraph) -> Self:
        log = graph.edge_table()
        _, span, seconds = scale = TimeScale.of(log)
        length = horizon_length(horizon, seconds, log.has_dates)
        if length > 0.8 * span:
            shown = pd.Timedelta(seconds=round(span * seconds)) if seconds else f"{span:g}"
            raise ValueError(
                f"The horizon {horizon!r} is too long to learn about from a log that lasts {shown}. Pass a shorter one."
            )
        fewest = min(_MIN_HIDDEN_EVENTS, FOLD_SHARE * len(log))
        clock = Clock(log, scale)
        hidden_events = np.clip(clock.expected_events(length), fewest, _MAX_HIDDEN_SHARE * len(log))
        return cls(length, math.ceil(hidden_events), clock.recent_rate(length))

    @property
    def predicts_repeats(self) -> bool:
        return True

    @property
    def drifts(self) -> bool:
        return True

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        return {
            Paths: Paths.settings_for(snapshot),
            Similarity: Similarity.settings_for(snapshot, uses_vectors=snapshot.is_bipartite),
            Degrees: {},
            Recency: {"horizon": self.length} if self._outlook(snapshot) else {},
            Transitions: {"recent_only": True} if snapshot.is_bipartite else None,
            Ratings: Ratings.settings_for(snapshot, decays_with_age=True),
        }

    def folds(self, whole: Snapshot, stream: Stream, cost: float) -> list[Fold]:
        assert self.hidden_events is not None
        log = whole.log
        periods = periods_to_hide(np.sort(np.asarray(log.times)), self.hidden_events, self._outlook(whole))
        return [
            Fold(
                partial(split_at, log, period.start, period.stop),
                is_validation=period.is_validation if len(periods) > 1 else None,
                weight=period.weight,
                size=period.events / self.hidden_events,
            )
            for period in periods
        ]

    def _outlook(self, whole: Snapshot) -> Outlook | None:
        return Outlook(whole.clock.now, self.length, self._expected_events(whole))

    def _expected_events(self, snapshot: Snapshot) -> float:
        return max(snapshot.clock.expected_events(self.length), _MIN_EXPECTED_EVENTS)

    def test_split(self, whole: Snapshot, test: Any, generator: np.random.Generator) -> Split:
        return split_by_time(whole, test)

    def probabilities(self, pairs: ScoredPairs) -> np.ndarray:
        """Scaled from a typical fold to the number of events that is expected now, as if each came independently."""
        in_a_fold = super().probabilities(pairs)
        if self.hidden_events is None:
            return in_a_fold
        # If the log has grown busier since the fit, the signals have raised the scores already.
        growth = max(pairs.snapshot.clock.recent_rate(self.length) / self.fitted_rate, 1)
        expected = self._expected_events(pairs.snapshot) / growth
        return -np.expm1(np.log1p(-in_a_fold.clip(max=1 - 1e-9)) * expected / self.hidden_events)


@dataclass(frozen=True)
class DefaultPeriod(Period):
    """The period that brings a tenth as many events as the log has, however long that takes."""

    name = "default period"

    @classmethod
    def accepts(cls, horizon: Any, has_times: bool) -> bool:
        return horizon is None

    @classmethod
    def from_horizon(cls, horizon: Any, graph: CSRGraph) -> Self:
        log = graph.edge_table()
        return cls(length=FOLD_SHARE * TimeScale.of(log).span, hidden_events=math.ceil(FOLD_SHARE * len(log)))

    def _outlook(self, whole: Snapshot) -> None:
        return None

    def probabilities(self, pairs: ScoredPairs) -> np.ndarray:
        return LinkTask.probabilities(self, pairs)


def split_by_time(whole: Snapshot, test: Any) -> Split:
    """Hide the latest share of the events, or all from a date or time on."""
    is_share = isinstance(test, Real) and 0 < float(test) < 1
    return split_at(whole.log, time_before(whole.log, test) if is_share else _just_before(test, whole))


def _just_before(test: Any, whole: Snapshot) -> float:
    """The last moment before the user's date or time, in the unit of the log's times."""
    date_order = schema_of(whole.graph).date_order
    (moment,), is_date, _ = dates.times(pd.Series([test]), lambda _: "test", date_order=date_order)
    if is_date:
        if whole.clock.scale.seconds is None:
            raise ValueError(f"test={test!r} is a date, and the times are numbers of no known unit. Pass one of those.")
        moment /= whole.clock.scale.seconds
    times = np.asarray(whole.log.times)
    if not times.min() < moment <= times.max():
        raise ValueError(
            f"test={test!r} leaves no edge before it, or none from it on. Pass a time within the log, or a share."
        )
    return float(np.nextafter(moment, -np.inf))
