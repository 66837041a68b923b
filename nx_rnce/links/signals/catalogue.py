"""Every signal."""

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


def choose_signals(context: Context, by_relation: bool) -> dict[str, dict[str, Any]]:
    """The settings of those that have something to say about this graph, by name."""
    settings = {signal.name: signal.settings_for(context, by_relation) for signal in SIGNALS}
    return {name: own for name, own in settings.items() if own is not None}


def plain_signals(context: Context) -> dict[str, dict[str, Any]]:
    """Those that know a plain method, and train nothing."""
    settings = {own.name: own.settings_for(context, False) for own in SIGNALS if own.baselines is not Signal.baselines}
    return {name: own for name, own in settings.items() if own is not None}


def signal_named(name: str) -> type[Signal]:
    return {signal.name: signal for signal in SIGNALS}[name]


def prepared(context: Context, name: str, settings: dict[str, Any]) -> Signal:
    """Models that use a signal alike share it."""
    key = json.dumps([name, settings])
    if key not in context.signals:
        context.signals[key] = signal_named(name)(context, **settings)
    return context.signals[key]
