"""What a link task is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.links.hold_out import HoldOut
from nx_rnce.links.model import NEW, REPEATS
from nx_rnce.links.signals.catalogue import SignalChoice
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.validation.calibration import Calibration
from nx_rnce.validation.splitters import Split

# A fold hides this share of the edges, unless the task says otherwise.
FOLD_SHARE = 0.1
# More folds are hidden only while all together have fewer hidden edges than this.
ENOUGH_HIDDEN_EDGES = 14_000


class Fold(NamedTuple):
    """One split to learn from. It is made only when its turn comes, to save memory."""

    split: Callable[[], Split]
    # Whether all its sources are kept for validation, or none. With None, a random `validation_share` is.
    is_validation: bool | None = None
    validation_share: float = 0.2
    weight: float = 1.0
    # How many times as many edges it hides as a typical fold. The ranker's odds are those of a typical one.
    size: float = 1.0


class Question(NamedTuple):
    """The edges of a relation, or with None of any, asked about from one end. It gets a `share` of the sampling."""

    relation: int | None = None
    backward: bool = False
    share: float = 1.0
    is_reported: bool = True  # or else it is asked only to learn from


class ScoredPairs(NamedTuple):
    """Pairs whose probabilities are asked for."""

    snapshot: Snapshot
    calibrations: dict[str, Calibration]
    scores: np.ndarray
    exists: np.ndarray  # flags those that are edges already
    # See `links/rivals.py`. These are slow, and so are called only if needed.
    rival_shares: Callable[[], np.ndarray]
    excess_log_odds: Callable[[], float]


@dataclass(frozen=True)
class LinkTask:
    """What is asked about a graph. It says what to hide in order to learn that, and which signals to learn from.

    A new task is a subclass, and a line in `catalogue.py`. It needs a `name`, `accepts`, `signals` and `folds`, and for
    `evaluate.ranking` also `test_split`. Its fields are plain values, since predictors save them. `MissingEdges` is the
    shortest example.
    """

    name: ClassVar[str]  # predictors save it, so it must not change
    needs_times: ClassVar[bool] = False

    @classmethod
    def accepts(cls, horizon: Any, has_times: bool) -> bool:
        """Whether the user's option `horizon` asks for this task."""
        raise NotImplementedError

    @classmethod
    def from_horizon(cls, horizon: Any, graph: CSRGraph) -> Self:
        """Make the task. One that has fields overrides this."""
        return cls()

    def signals(self, snapshot: Snapshot) -> SignalChoice:
        """The classes of the signals to learn from, each with its settings, or with None if it does not apply here."""
        raise NotImplementedError

    def folds(self, whole: Snapshot, stream: Stream, cost: float) -> list[Fold]:
        """The folds to learn from, the earliest first. `cost` is that of the slowest signal."""
        raise NotImplementedError

    def test_split(self, whole: Snapshot, test: Any, generator: np.random.Generator) -> Split:
        """The split that the option `test` of `evaluate.ranking` asks for, unless that is a table of rows."""
        raise NotImplementedError

    @property
    def predicts_repeats(self) -> bool:
        """Whether a pair that has occurred can be an answer again. Such pairs get a ranker of their own."""
        return False

    @property
    def drifts(self) -> bool:
        """Whether what will be asked differs from what was hidden, so that a ranker needs more regularization."""
        return False

    @property
    def ranks_best_pairs(self) -> bool:
        """Whether the highest scores matter most, so that a ranker should learn mostly from the hard negatives."""
        return True

    @property
    def relations(self) -> list[int] | None:
        """The relations that are asked about, each by itself. With None, an edge of any relation is an answer."""
        return None

    def oriented(self, graph: CSRGraph) -> CSRGraph:
        """The graph, with a direction if the task needs one. It is also called after an update, but never for sides."""
        return graph

    def questions(self, hold_out: HoldOut) -> list[Question]:
        """What to ask, in order to find the hidden edges."""
        return [Question()]

    def probabilities(self, pairs: ScoredPairs) -> np.ndarray:
        """The probability that each pair is an answer."""
        if_new = pairs.calibrations[NEW].probabilities(pairs.scores)
        if not self.predicts_repeats:
            return np.where(pairs.exists, 1, if_new)
        if_repeated = pairs.calibrations.get(REPEATS, pairs.calibrations[NEW]).probabilities(pairs.scores)
        return np.where(pairs.exists, if_repeated, if_new)
