"""What a classifier needs of its known labels."""

from typing import Any

import numpy as np

from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph.index import NodeIndex
from nx_rnce.io.node_data.labels import KnownLabels, known_labels

_MAX_LABELS = 1000


def labels_to_learn(given: Any, index: NodeIndex, G: Any) -> KnownLabels:
    """Refuse labels that leave nothing to tell apart, and warn of those that cannot be checked."""
    known = known_labels(given, index, G, _MAX_LABELS)
    if known.kind == "members":
        return known
    if len(known.names) == 1:
        raise ValueError(
            f"All labelled nodes have the one label {known.names[0]!r}, so there is no other class to tell it from. If "
            "they are the known members of a group, pass them as a set, or to the command as a file of one column."
        )
    if lone := [known.names[at] for at in np.flatnonzero(known.truth.sum(axis=0) == 1)]:
        warn(
            f"Only one node has the label {some(lone)}. No other example can check it, so its probabilities are rough."
        )
    return known
