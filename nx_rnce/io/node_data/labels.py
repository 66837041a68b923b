"""Known labels as a matrix, for the classifier and for scoring vectors."""

import datetime
import re
from collections.abc import Hashable, Set
from typing import Any, Literal, NamedTuple

import numpy as np

from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph.index import NodeIndex
from nx_rnce.io.cells.values import NO_VALUE, numbers
from nx_rnce.io.node_data.one_hot import without_one_hot_lists, without_one_hot_table
from nx_rnce.io.node_data.values import NodeValues, node_values

_MAX_FRACTIONAL_CLASSES = 20
_RARE_SHARE = 0.03
_UNKNOWN = re.compile("unknown|unlabell?ed", re.IGNORECASE)
_LARGEST_NUMBER = 1e100  # whose square is still finite

Kind = Literal["one", "several", "members", "number"]


class KnownLabels(NamedTuple):
    """The graph's row `rows[i]` has the label `names[j]` where `truth[i, j]`. The rows rise.

    For numbers, `truth` is one column that holds them.
    """

    kind: Kind
    rows: np.ndarray
    truth: np.ndarray
    names: list[Hashable]


def known_labels(given: Any, index: NodeIndex, G: Any, max_labels: int) -> KnownLabels:
    """From any form that `node_values` takes, or one-hot. A plain set lists the known members of one group.

    A node with an empty list is known to have no label.
    """
    values = without_one_hot_lists(_values_of_nodes(given, index, G, "labels"))
    pairs = [(row, _checked(label, index.keys[row])) for row, labels in values.by_row.items() for label in labels]
    gaps = _gaps_among({label for _, label in pairs})
    if shown := {label.strip() for label in gaps} - {""}:
        warn(f"Nodes labelled {some(sorted(shown))} count as unlabelled. If that is a class, give it another name.")
    pairs = [(row, label) for row, label in pairs if label not in gaps]
    if not pairs:
        raise ValueError("labels holds no label. Give some nodes one.")
    names = _sorted({label for _, label in pairs})
    _check_names(names, len(pairs), max_labels)
    rows = np.unique([*(row for row, _ in pairs), *values.empty_rows])
    places = np.searchsorted(rows, [row for row, _ in pairs])
    require_memory(len(rows) * len(names), f"{len(names):,} labels on {len(rows):,} nodes", "Pass fewer.")
    column_of = {name: column for column, name in enumerate(names)}
    truth = np.zeros((len(rows), len(names)), bool)
    truth[places, [column_of[label] for _, label in pairs]] = True
    if isinstance(given, Set):
        return KnownLabels("members", rows, truth, names)
    with_several = rows[truth.sum(axis=1) > 1]
    if not values.has_lists and 0 < len(with_several) <= _RARE_SHARE * len(rows):
        warn(
            f"Few nodes have several labels ({some([index.keys[row] for row in with_several.tolist()])}), so any node "
            "can get several. If each has one class, keep one row for each."
        )
    return KnownLabels("several" if values.has_lists or truth.sum() > len(rows) else "one", rows, truth, names)


def known_numbers(given: Any, index: NodeIndex, G: Any) -> KnownLabels:
    """From any form that `node_values` takes. Texts are read as the cells of a file are."""
    if isinstance(given, Set):
        raise TypeError("values is a set, and so has no numbers. Pass a dict or Series by node.")
    by_row = dict(sorted(_values_of_nodes(given, index, G, "values").by_row.items()))
    rows = np.array(list(by_row), np.int64)
    for row, cells in by_row.items():
        if any(cell != cells[0] for cell in cells):
            raise ValueError(
                f"Node {index.keys[row]!r} has several values ({some(cells)}). Give it one, such as their sum."
            )

    def name_row(at: int) -> str:
        return f"Node {index.keys[rows[at]]!r}"

    if any(isinstance(cells[0], datetime.date | datetime.timedelta) for cells in by_row.values()):
        raise TypeError("The values are dates or durations. Turn them into numbers, such as days since a start.")
    values = numbers(
        pd.Series([cells[0] for cells in by_row.values()], dtype=object).infer_objects(), name_row, "value"
    )
    if len(too_large := np.flatnonzero(np.abs(values) > _LARGEST_NUMBER)):
        raise ValueError(
            f"{name_row(too_large[0])} has the value {values[too_large[0]]:g}. Replace it, by NaN if it is unknown."
        )
    is_known = ~np.isnan(values)
    if not is_known.any():
        raise ValueError("values holds no number. Give some nodes one.")
    return KnownLabels("number", rows[is_known], values[is_known, None].astype(float), [])


def _values_of_nodes(given: Any, index: NodeIndex, G: Any, option: str) -> NodeValues:
    values = node_values(without_one_hot_table(given, index, option), index, G, option)
    if unknown := values.unknown:
        warn(f"{len(unknown):,} nodes of {option} are not in the graph, and are left out: {some(unknown)}.")
    return values


def _checked(label: Any, node: Hashable) -> Any:
    if not isinstance(label, Hashable):
        raise TypeError(f"Node {node!r} has a {type(label).__name__} as its label. Use texts or whole numbers.")
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _gaps_among(names: set[Hashable]) -> set[str]:
    """The texts that stand for no label. "none" is a good name for a class, and so is a dash beside a plus sign."""
    texts = {name for name in names if isinstance(name, str)}
    gaps = {text for text in texts if NO_VALUE.fullmatch(text.strip()) and text.lower() != "none"}
    has_signs = "+" in texts or len(names - gaps) < 2
    return gaps - {"-"} if has_signs else gaps


def _sorted(names: set[Any]) -> list[Hashable]:
    try:
        return sorted(names)
    except TypeError:
        return sorted(names, key=repr)


def _check_names(names: list[Hashable], label_count: int, max_labels: int) -> None:
    if len(names) > min(_MAX_FRACTIONAL_CLASSES, label_count / 2) and any(isinstance(name, float) for name in names):
        raise ValueError(
            f"The labels are measurements ({some(names)}). NodeRegressor predicts those, as does nx-rnce regress."
        )
    if len(names) > max_labels:
        raise ValueError(f"There are {len(names):,} labels, and the limit is {max_labels:,}. Keep the commonest.")
    spellings: dict[str, Hashable] = {}
    for name in names:
        twin = spellings.setdefault(str(name).strip().casefold(), name)
        if twin != name and len(str(name)) > 1:
            warn(f"The labels {twin!r} and {name!r} count as two classes. If they are one, write them alike.")
            break
    texts = {name for name in names if isinstance(name, str)}
    for text in sorted(texts):
        parts = {part.strip() for part in re.split("[|;,]", text)}
        if len(parts) > 1 and not parts.isdisjoint(texts):
            warn(f"{text!r} counts as one class. If it is several labels, pass a list, or in a file join them by |.")
            break
    is_negative = [isinstance(name, int) and name < 0 for name in names]
    markers: list[Hashable] = [-1] if -1 in names and sum(is_negative) == 1 else []
    markers += sorted(filter(_UNKNOWN.fullmatch, texts))
    if markers and len(names) > 2:
        warn(f"The label {markers[0]!r} counts as a class. If it marks the unlabelled nodes, leave those out.")
