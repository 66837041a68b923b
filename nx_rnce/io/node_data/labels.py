"""Known labels as a matrix, for the classifier and for scoring vectors."""

from collections.abc import Hashable, Set
from typing import Any, Literal, NamedTuple

import numpy as np

from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph.index import NodeIndex
from nx_rnce.io.cells.values import NO_VALUE
from nx_rnce.io.node_data.values import node_values

# These stand for no value elsewhere, and are good names for a class.
_CLASS_NAMES = "-", "none"
_MAX_FRACTIONAL_CLASSES = 20

Kind = Literal["one", "several", "members"]


class KnownLabels(NamedTuple):
    """The graph's row `rows[i]` has the label `names[j]` where `truth[i, j]`. The rows rise."""

    kind: Kind
    rows: np.ndarray
    truth: np.ndarray
    names: list[Hashable]


def known_labels(given: Any, index: NodeIndex, G: Any, max_labels: int) -> KnownLabels:
    """From any form that `node_values` takes. A plain set lists the known members of one group."""
    values = node_values(given, index, G, "labels")
    if values.unknown:
        warn(f"{len(values.unknown):,} nodes of labels are not in the graph, and are left out: {some(values.unknown)}.")
    pairs = [(row, _checked(label, index.keys[row])) for row, labels in values.by_row.items() for label in labels]
    if gaps := {label.strip() for _, label in pairs if _marks_a_gap(label)} - {""}:
        warn(f"Nodes labelled {some(sorted(gaps))} count as unlabelled. If that is a class, give it another name.")
    pairs = [(row, label) for row, label in pairs if not _marks_a_gap(label)]
    if not pairs:
        raise ValueError("labels holds no label. Give some nodes one.")
    names = _sorted({label for _, label in pairs})
    _check_names(names, max_labels)
    rows, places = np.unique([row for row, _ in pairs], return_inverse=True)
    require_memory(len(rows) * len(names), f"{len(names):,} labels on {len(rows):,} nodes", "Pass fewer.")
    column_of = {name: column for column, name in enumerate(names)}
    truth = np.zeros((len(rows), len(names)), bool)
    truth[places, [column_of[label] for _, label in pairs]] = True
    if isinstance(given, Set):
        return KnownLabels("members", rows, truth, names)
    return KnownLabels("several" if values.has_lists or truth.sum() > len(rows) else "one", rows, truth, names)


def _checked(label: Any, node: Hashable) -> Any:
    if not isinstance(label, Hashable):
        raise TypeError(f"Node {node!r} has a {type(label).__name__} as its label. Use texts or whole numbers.")
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _marks_a_gap(label: Hashable) -> bool:
    return isinstance(label, str) and bool(NO_VALUE.fullmatch(label.strip())) and label.lower() not in _CLASS_NAMES


def _sorted(names: set[Any]) -> list[Hashable]:
    try:
        return sorted(names)
    except TypeError:
        return sorted(names, key=repr)


def _check_names(names: list[Hashable], max_labels: int) -> None:
    if len(names) > _MAX_FRACTIONAL_CLASSES and any(isinstance(name, float) for name in names):
        raise ValueError(f"The labels are measurements ({some(names)}). Cut them into classes, as pandas.qcut does.")
    if len(names) > max_labels:
        raise ValueError(f"There are {len(names):,} labels, and the limit is {max_labels:,}. Keep the commonest.")
    spellings: dict[str, Hashable] = {}
    for name in names:
        twin = spellings.setdefault(str(name).strip().casefold(), name)
        if twin != name and len(str(name)) > 1:
            warn(f"The labels {twin!r} and {name!r} count as two classes. If they are one, write them alike.")
            break
    if len(names) > 3 and names == list(range(-1, len(names) - 1)):
        warn("The label -1 counts as a class. If it marks the unlabelled nodes, leave those out, or give them None.")
