"""A graph with some of its edges hidden. Fitting and `evaluate.ranking` both ask it about those."""

import numpy as np

from nx_rnce.graph import build
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import Views
from nx_rnce.validation.splitters import Split


class HoldOut:
    """The `snapshot` that a split leaves, with its `views`. A split of a log does not know the nodes that come later.

    Attributes
    ----------
    hidden : the hidden rows that can be asked about: those between two different nodes that are present
    answers : those of them that should be found, which are all but the dislikes
    all_answers : the same, with those at nodes that are not present, which nobody can find
    withheld : the rows that are neither right nor wrong to find
    is_known : flags the nodes that a user would have known of. Some more may be present, only to learn from.
    """

    def __init__(self, whole: Snapshot, split: Split, with_newcomers: bool = False) -> None:
        """`with_newcomers`, some nodes are present before their first event, as they are in the whole graph."""
        node_count = len(whole.graph)
        self.is_known = is_present = np.ones(node_count, bool)
        if whole.has_times:
            self.is_known = is_present = split.train.node_flags(node_count)
        if whole.has_times and with_newcomers:
            self.is_known = is_present = is_present | _newcomers(whole, is_present)
            if whole.features is not None:  # an update may bring a node that has only features
                is_present = is_present | split.hidden.node_flags(node_count)

        graph = build.with_edges(whole.graph, split.train)
        self.snapshot = Snapshot(graph, whole.conventions, whole.features, whole, split.now, is_present, split.common)
        self.views = Views(self.snapshot)
        rows = split.hidden
        self.hidden = rows.take(is_present[rows.sources] & is_present[rows.targets] & (rows.sources != rows.targets))
        self.answers = self.hidden.take(self.hidden.links(graph.directed))
        self.all_answers = rows.take(rows.links(graph.directed))
        self.withheld = split.withheld


def _newcomers(whole: Snapshot, had_events: np.ndarray) -> np.ndarray:
    """Flag the nodes that stand for those that have no event yet, such as unsold items.

    Of each type there are as many as the whole graph has: those whose first event comes soonest.
    """
    log, first_times = whole.log, np.full(len(whole.graph), np.inf)
    for ends in log.sources, log.targets:
        np.minimum.at(first_times, ends, np.asarray(log.times))
    is_newcomer = np.zeros(len(whole.graph), bool)
    for node_type, count in enumerate(np.bincount(whole.types[np.isinf(first_times)])):
        waiting = np.flatnonzero(~had_events & (whole.types == node_type))
        is_newcomer[waiting[np.argsort(first_times[waiting], kind="stable")[:count]]] = True
    return is_newcomer
