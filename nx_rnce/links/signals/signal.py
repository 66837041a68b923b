"""What a signal is: one piece of evidence about pairs, with named columns, that can put itself into words."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from nx_rnce.links.context import CandidatePool, Context, QueryBatch, Visitor

# Positions in a batch's rows, and nodes.
Candidates = tuple[np.ndarray, np.ndarray]


class Column(NamedTuple):
    name: str  # rankers save it, so it must not change
    evidence: str  # in plain words. Columns with the same words are explained together.
    is_count: bool = False  # a count enters the ranker by its logarithm
    # The column that has this one's value when a pair's ends change places. By default itself.
    mirror: str | None = None
    weight: float = 0.0  # in the fixed rule for graphs that are too small to learn from
    # Whether it is the log-odds of an edge by this evidence alone, which then has the first claim in an explanation.
    stands_alone: bool = False


class Reason(NamedTuple):
    evidence: str
    via: list[int]  # the nodes behind it


def for_both_ends(columns: list[Column]) -> list[Column]:
    """Columns about a node by itself, once for the source and once for the target. `{}` stands for the end."""
    return [
        own._replace(name=f"{end} {own.name}", evidence=own.evidence.format(end), mirror=f"{other} {own.name}")
        for end, other in (("source", "target"), ("target", "source"))
        for own in columns
    ]


class Signal:
    """A new signal is a subclass in a file of its own, and a line in `catalogue.py`.

    Its constructor takes the context and its settings, sets `columns`, and prepares what all queries share.
    """

    name: ClassVar[str]
    # Whether it can be computed from a pair's target as well. If not, it needs a direction or two sides.
    has_mirror = True
    # Whether it proposes candidates only for the sources that the other signals have too few for.
    is_last_resort = False
    effort = 1.0
    columns: list[Column]
    nodes: Any = None  # what it knows of the graph's nodes as sources

    def __init__(self, context: Context) -> None:
        self.context = context

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        """Plain values for the constructor, or None if it has nothing to say about this graph."""
        return {}

    @classmethod
    def cost(cls, settings: dict[str, Any]) -> float:
        """Of preparing it, in units of the path counts. The dearer the signals are, the fewer folds are hidden."""
        return cls.effort

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A row for each pair. `sources` are rows of `self.profile(batch)`, and each one's pairs stand together."""
        raise NotImplementedError

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        """About `sizes` new pairs for each source that are worth scoring."""
        return []

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        """What its columns with this `evidence` say about the batch's one source and a target."""
        return Reason(evidence, [])

    def details(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> list[str | None] | None:
        """For each pair, a closer name for its evidence than the columns have."""
        return None

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        """The scores of plain methods for the report, from what `compute` gave."""
        return {}

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> Any:
        """What `nodes` holds, in one row for a visitor."""
        return None

    def profile(self, batch: QueryBatch) -> Any:
        if batch.visitor is None:
            return self.nodes
        if self.name not in batch.profiles:
            batch.profiles[self.name] = self.visitor_profile(batch, batch.visitor)
        return batch.profiles[self.name]

    @classmethod
    def grown(cls, learnt: dict[str, Any], rows: np.ndarray, context: Context) -> dict[str, Any] | None:
        """What it has learnt, for a graph whose nodes had these `rows` before, or -1. None makes it learn again."""
        return None
