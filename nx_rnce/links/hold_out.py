"""A graph with some of its edges hidden. Fitting and `evaluate.ranking` both ask it about those."""

from nx_rnce.graph import build
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import Views
from nx_rnce.validation.splitters import Split


class HoldOut:
    """The `snapshot` that a split leaves, with its `views`.

    Attributes
    ----------
    hidden : the hidden rows that can be asked about: those between two different nodes that have appeared
    answers : those of them that should be found, which are all but the dislikes
    withheld : the rows that are neither right nor wrong to find
    """

    def __init__(self, whole: Snapshot, split: Split) -> None:
        graph = build.with_edges(whole.graph, split.train)
        self.snapshot = Snapshot(graph, whole.conventions, whole.features, whole, split.now)
        self.views = Views(self.snapshot)

        rows, has_appeared = split.hidden, self.snapshot.has_appeared
        self.hidden = rows.take(
            has_appeared[rows.sources] & has_appeared[rows.targets] & (rows.sources != rows.targets)
        )
        self.answers = self.hidden.take(self.hidden.links(graph.directed))
        self.withheld = split.withheld
