"""The labels that a user gives, checked and matched to a graph's rows."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce._core.runtime.errors import MissingNodeError
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce._core.runtime.tensors import as_plain
from nx_rnce.io.cells.names import stem
from nx_rnce.io.cells.values import NO_VALUE
from nx_rnce.io.node_data.attributes import attribute_items
from nx_rnce.links.queries import UNKNOWN, Nodes

MEMBER, MOST_LABELS = "member", 1000
_SEVERAL = list, tuple, set, frozenset, np.ndarray
# These stand for no value elsewhere, and are good names for a class.
_CLASS_NAMES = "-", "none"
_FEW_CLASSES = 20

Kind = Literal["one", "several", "members"]


class KnownLabels(NamedTuple):
    """The graph's row `rows[i]` has the label `names[j]` where `truth[i, j]`. The rows rise."""

    kind: Kind
    rows: np.ndarray
    truth: np.ndarray
    names: list[Hashable]


class LabelledNodes(Nodes):
    """A classifier's nodes. A bare id stands for a key like ("user", id), if only one of the `types` has it."""

    def refuse(self, node: Any, name: str, types: Sequence[int] = ()) -> MissingNodeError:
        return MissingNodeError(f"{name}: the graph has no node {node!r}. It has {some(self.index[:6].tolist())}.")


def known_labels(given: Any, G: Any, nodes: LabelledNodes) -> KnownLabels:
    """`G` has the attribute that `given` may name."""
    if isinstance(given, set | frozenset):
        rows = np.unique(_rows(sorted(given, key=repr), nodes, range(len(nodes.names))))
        rows = rows[rows != UNKNOWN]
        return KnownLabels("members", rows, np.ones((len(rows), 1), bool), [MEMBER])
    owners, labels, are_several = _pairs(given, G)
    rows = _rows(owners, nodes, _types_meant(given, nodes))
    codes, names = _numbered([label for label, row in zip(labels, rows.tolist(), strict=True) if row != UNKNOWN])
    rows, positions = np.unique(rows[rows != UNKNOWN], return_inverse=True)
    _check_names(names)
    truth = np.zeros((len(rows), len(names)), bool)
    truth[positions, codes] = True
    if lone := [names[at] for at in np.flatnonzero(truth.sum(axis=0) == 1)]:
        warn(
            f"Only one node has the label {some(lone)}. No other example can check it, so its probabilities are rough."
        )
    return KnownLabels("several" if are_several or truth.sum() > len(rows) else "one", rows, truth, names)


def _pairs(given: Any, G: Any) -> tuple[list[Hashable], list[Hashable], bool]:
    """A node and a label for each label that is given, and whether any came in a list."""
    if not isinstance(given, str | Mapping | pd.Series):
        raise TypeError(
            f"labels must be a node attribute's name, a dict or Series by node, or a set of members, not a "
            f"{type(given).__name__}. From a table, pass table.set_index(node_column)[label_column]."
        )
    owners, labels, are_several, gaps = [], [], False, set()
    for node, value in attribute_items(G, given, "labels") if isinstance(given, str) else given.items():
        is_list = isinstance(value, _SEVERAL) and getattr(value, "ndim", 1) > 0
        are_several |= is_list
        for label in map(as_plain, value if is_list else [value]):
            if not isinstance(label, Hashable):
                raise TypeError(f"Node {node!r} has a {type(label).__name__} as its label. Use texts or whole numbers.")
            if isinstance(label, str) and NO_VALUE.fullmatch(label.strip()) and label.lower() not in _CLASS_NAMES:
                gaps.add(label.strip())
            elif pd.isna(label) is not True:
                owners.append(node)
                # One missing label makes pandas turn whole numbers into floats.
                labels.append(int(label) if isinstance(label, float) and label.is_integer() else label)
    if gaps := gaps - {""}:
        warn(f"Nodes labelled {some(sorted(gaps))} count as unlabelled. If that is a class, give it another name.")
    return owners, labels, are_several


def _types_meant(given: Any, nodes: LabelledNodes) -> Sequence[int]:
    """Those that a bare id may stand for. An index called `user` or `user_id` names one."""
    name = given.index.name if isinstance(given, pd.Series) else None
    named = [code for code, own in enumerate(nodes.names) if name is not None and stem(own) == stem(name) != ""]
    return named or range(len(nodes.names))


def _rows(owners: list[Hashable], nodes: LabelledNodes, types: Sequence[int]) -> np.ndarray:
    if not owners:
        raise ValueError("labels holds no label. Give some nodes one.")
    rows = np.array([nodes.find(as_plain(node), types) for node in owners], np.int64)
    absent = list(dict.fromkeys(owners[at] for at in np.flatnonzero(rows == UNKNOWN).tolist()))
    if (rows == UNKNOWN).all():
        raise ValueError(
            f"labels has none of the graph's nodes: it has {some(absent[:3])}, and the graph "
            f"{some(nodes.index[:3].tolist())}. Index it by node, as set_index does."
        )
    if absent:
        warn(f"{len(absent):,} nodes of labels are not in the graph, and are left out: {some(absent)}.")
    return rows


def _numbered(labels: list[Any]) -> tuple[np.ndarray, list[Hashable]]:
    """Each label's position among the distinct ones, which are sorted."""
    try:
        names = sorted(set(labels))
    except TypeError:
        names = sorted(set(labels), key=repr)
    positions = {name: at for at, name in enumerate(names)}
    return np.array([positions[label] for label in labels]), names


def _check_names(names: list[Hashable]) -> None:
    if len(names) == 1:
        raise ValueError(
            f"All labelled nodes have the one label {names[0]!r}, so there is no other class to tell it from. If they "
            "are the known members of a group, pass them as a set, or to the command as a file of one column."
        )
    if len(names) > _FEW_CLASSES and any(isinstance(name, float) for name in names):
        raise ValueError(f"The labels are measurements ({some(names)}). Cut them into classes, as pandas.qcut does.")
    if len(names) > MOST_LABELS:
        raise ValueError(f"There are {len(names):,} labels, and the limit is {MOST_LABELS:,}. Keep the commonest.")
    spellings: dict[str, Hashable] = {}
    for name in names:
        if (twin := spellings.setdefault(str(name).strip().casefold(), name)) != name and len(str(name)) > 1:
            warn(f"The labels {twin!r} and {name!r} count as two classes. If they are one, write them alike.")
            break
    if len(names) > 3 and names == list(range(-1, len(names) - 1)):
        warn("The label -1 counts as a class. If it marks the unlabelled nodes, leave those out, or give them None.")
