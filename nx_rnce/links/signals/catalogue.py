"""The list of all signals, by which saved predictors find theirs."""

import json
from typing import Any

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
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.workspace import Workspace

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

# A task's signals, with the settings of each. None stands for a signal that does not apply to the graph.
SignalChoice = dict[type[Signal], dict[str, Any] | None]
# The settings of the signals that a model uses, by name.
SignalSettings = dict[str, dict[str, Any]]


def settings_by_name(choice: SignalChoice) -> SignalSettings:
    return {signal.name: settings for signal, settings in choice.items() if settings is not None}


def signal_named(name: str) -> type[Signal]:
    return {signal.name: signal for signal in SIGNALS}[name]


def prepared_signal(snapshot: Snapshot, workspace: Workspace, name: str, settings: dict[str, Any]) -> Signal:
    """A signal on this snapshot. It is made once, and shared by the models that use it with the same settings."""
    key = json.dumps([name, settings])
    if key not in workspace.signals:
        workspace.signals[key] = signal_named(name).prepare(snapshot, workspace, **settings)
    return workspace.signals[key]
