"""What a signal is: one kind of evidence about pairs of nodes. It gives named columns, and explains them in words."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from nx_rnce.links.candidates import Candidates
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch, Visitor
from nx_rnce.links.workspace import Workspace


class Column(NamedTuple):
    """One number that a signal gives for each pair."""

    name: str  # rankers save it, so it must not change
    evidence: str  # in plain words. Columns with the same words are explained together.
    is_count: bool = False  # a count enters the ranker by its logarithm
    mirror: str | None = None  # the column that has this one's value when a pair's ends swap. None means itself.
    fixed_weight: float = 0.0  # in the fixed rule, which ranks graphs that are too small to learn from
    is_log_odds: bool = False  # of an edge, by this evidence alone. An explanation credits such a column first.
    is_support: bool = False  # a higher value can only speak for an edge, whatever weight the ranker gives it


class Reason(NamedTuple):
    """A row of an explanation."""

    evidence: str
    via: list[int]  # the nodes behind it
    if_low: str | None = None  # other words, for where its support is about that of a usual non-edge, or less


def for_both_ends(columns: list[Column]) -> list[Column]:
    """Columns about one node, once for the source and once for the target. `{}` in the evidence names the end."""
    return [
        column._replace(
            name=f"{end} {column.name}", evidence=column.evidence.format(end), mirror=f"{other_end} {column.name}"
        )
        for end, other_end in (("source", "target"), ("target", "source"))
        for column in columns
    ]


def strongest_nodes(nodes: np.ndarray, strengths: np.ndarray, count: int) -> list[int]:
    """For a reason's `via`: up to `count` distinct nodes whose strength is positive, the strongest first."""
    order = np.argsort(-strengths, kind="stable")
    ranked = nodes[order][strengths[order] > 0]
    return list(dict.fromkeys(ranked.tolist()))[:count]


class Signal:
    """A new signal is a subclass, a line in `catalogue.py`, and a line in each task that uses it.

    Its constructor takes a snapshot and its settings, which are plain values, and sets `columns`. What it precomputes
    about sources is its profile, with a row for each node. A visitor, a source outside the graph, gets one row.
    """

    name: ClassVar[str]  # predictors save it, so it must not change
    # Whether it can be computed starting from a pair's target. If not, the graph needs a direction or two sides.
    is_reversible = True
    # Whether it proposes candidates only for the sources that the other signals find too few for.
    is_last_resort = False
    columns: list[Column]
    graph_profile: Any = None

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @classmethod
    def prepare(cls, snapshot: Snapshot, workspace: Workspace, **settings: Any) -> Self:
        """Make the signal. One that trains overrides this, and keeps what it has learnt in the `workspace`."""
        return cls(snapshot, **settings)

    @classmethod
    def cost(cls, settings: dict[str, Any]) -> float:
        """The time to prepare it, relative to the path counts. With costly signals, a fit uses fewer folds."""
        return 1.0

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A row of its columns for each pair. `sources` are rows of `self.profile(batch)`; equal ones are adjacent."""
        raise NotImplementedError

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        """Lists of new pairs that are worth scoring, each with about `sizes` pairs for each source."""
        return []

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        """What its columns with this `evidence` say about the batch's one source and a target."""
        return Reason(evidence, [])

    def reasons(self, batch: QueryBatch, target: int, evidence: str) -> list[tuple[float, Callable[[], Reason]]]:
        """The reasons behind one piece of `evidence`, the strongest first: each one's share, and how to describe it."""
        return [(1.0, partial(self.describe, batch, target, evidence))]

    def details(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> list[str | None] | None:
        """For each pair, a more specific name for its evidence, such as the rule that fired. It serves `importance`."""
        return None

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        """The scores of plain methods for the report, from the `values` that `compute` gave."""
        return {}

    @classmethod
    def has_baselines(cls) -> bool:
        return cls.baselines is not Signal.baselines

    def visitor_profile(self, visitor: Visitor) -> Any:
        """A profile like `graph_profile`, with one row."""
        return None

    def profile(self, batch: QueryBatch) -> Any:
        """The profile that has the batch's sources."""
        if batch.visitor is None:
            return self.graph_profile
        if self.name not in batch.profiles:
            batch.profiles[self.name] = self.visitor_profile(batch.visitor)
        return batch.profiles[self.name]

    @classmethod
    def grown(cls, learnt: dict[str, Any], rows: np.ndarray, snapshot: Snapshot) -> dict[str, Any] | None:
        """Carry what it has `learnt` over to an updated graph, or return None to learn again.

        `rows` holds each node's row before the update, or -1 for a new node.
        """
        return None
