"""What a model is."""

from typing import Any, ClassVar

import numpy as np

from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.task import LabelTask


class Model:
    """It gives every node a score for every label, which is 0 if it knows nothing.

    Scores are tables by kind of evidence, node and label, and add up over the kinds. `fit` sets the `parameters`, which
    are plain values and arrays. `scores` needs only those, and so also serves a graph that has grown since.
    """

    name: ClassVar[str]  # predictors save it, so it must not change
    baseline: ClassVar[str | None] = None  # what the report calls it, if it is a plain method too

    def __init__(self, inputs: NodeInputs, task: LabelTask, earlier: "dict[str, Model]") -> None:
        """`earlier` has the models before it in the catalogue, by name."""
        self.inputs = inputs
        self.task = task
        self.earlier = earlier
        self.parameters: dict[str, Any] = {}
        self.held_out = np.empty(0)  # after `fit`: the examples' scores, each by a fit without its fold
        self.prior_weight = 0.0  # the mean of the prior on its weight in the blend

    @property
    def applies(self) -> bool:
        return True

    @property
    def evidence_kinds(self) -> list[str]:
        """One for each table of its scores. A kind may come twice."""
        raise NotImplementedError

    def fit(self) -> None:
        """Set `held_out` and `parameters`."""
        raise NotImplementedError

    def scores(self) -> np.ndarray:
        """For all nodes, from all known labels."""
        raise NotImplementedError

    def baseline_estimates(self) -> np.ndarray:
        """For the report: its held-out estimates as a plain method would give them."""
        return self.held_out.sum(axis=0)


def time_share(task: LabelTask) -> float:
    """Scale the sizes of the kernel and the forest. With two classes they leave time for the boosted trees."""
    return 0.6 if task.is_binary else 1.0
