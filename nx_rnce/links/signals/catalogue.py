"""The list of all signals, and the choice of those that apply to a graph."""

import json
from typing import Any

from nx_rnce.links.context import Context
from nx_rnce.links.signals.degrees import Degrees
from nx_rnce.links.signals.entity_rules import EntityRules
from nx_rnce.links.signals.paths import Paths
from nx_rnce.links.signals.ratings import Ratings
from nx_rnce.links.signals.recency import Recency
from nx_rnce.links.signals.relations import RelationDegrees
from nx_rnce.links.signals.rules import Rules
from nx_rnce.links.signals.sequences import Sequences
from nx_rnce.links.signals.signal import Signal
from nx_rnce.links.signals.similarity import Similarity
from nx_rnce.links.signals.transitions import Transitions
from nx_rnce.links.signals.triples import Triples

SIGNALS: list[type[Signal]] = [
    Paths,
    Similarity,
    Degrees,
    Recency,
    Transitions,
    Sequences,
    Ratings,
    RelationDegrees,
    Rules,
    EntityRules,
    Triples,
]


def choose_signals(
    context: Context, by_relation: bool, among: list[type[Signal]] | None = None
) -> dict[str, dict[str, Any]]:
    """The settings of the signals that apply to this graph, by name."""
    all_settings = {signal.name: signal.settings_for(context, by_relation) for signal in among or SIGNALS}
    return {name: settings for name, settings in all_settings.items() if settings is not None}


def plain_signals(context: Context) -> dict[str, dict[str, Any]]:
    """As `choose_signals`, for those that give the report's plain methods and need no training."""
    return choose_signals(context, False, [signal for signal in SIGNALS if signal.baselines is not Signal.baselines])


def signal_named(name: str) -> type[Signal]:
    return {signal.name: signal for signal in SIGNALS}[name]


def prepared_signal(context: Context, name: str, settings: dict[str, Any]) -> Signal:
    """A signal on this graph. It is made once, and shared by the models that use it with the same settings."""
    key = json.dumps([name, settings])
    if key not in context.signals:
        context.signals[key] = signal_named(name)(context, **settings)
    return context.signals[key]
