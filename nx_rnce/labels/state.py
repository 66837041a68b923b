"""All that a fitted classifier or regressor knows, and its form as plain values, arrays and a graph."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_rnce.graph.csr import CSRGraph, NodeTypes
from nx_rnce.graph.validation import validated
from nx_rnce.io.node_data.labels import KnownLabels
from nx_rnce.labels.error_table import ErrorTable
from nx_rnce.labels.numbers import NumberScale
from nx_rnce.labels.resemblance.set_aside import SetAside

FORMAT = 2


class FittedModels(NamedTuple):
    """What it takes to score the nodes of a changed graph."""

    weights: dict[str, float]  # in the blend, by the model's name
    parameters: dict[str, dict[str, Any]]  # likewise
    inputs: dict[str, Any]  # `NodeInputs.learnt`
    folds: np.ndarray  # of the labelled nodes
    set_aside: SetAside
    key: int  # of the random stream
    workers: int | None


class NodeState(NamedTuple):
    """A node's logits, or its standardized number, are the `intercepts` plus its `contributions`.

    Those of a labelled node are held-out predictions. Saved predictors refer to the fields by name.
    """

    graph: CSRGraph  # with what was set aside
    known: KnownLabels
    candidates: np.ndarray  # flags the nodes of the types that have labels
    vectors: np.ndarray  # of length 1, or 0 for a node of which nothing is known
    contributions: dict[str, np.ndarray]  # for each kind of evidence, by node and label
    intercepts: np.ndarray
    report: pd.DataFrame
    models: FittedModels | None  # format 1 has none
    threshold: float | None = None  # with several labels a node, the probability from which a label is assigned
    is_updated: bool = False
    # For numbers:
    scale: NumberScale | None = None
    errors: ErrorTable | None = None
    placing_variances: np.ndarray | None = None  # of the further error of each node that an update has added
    # By node, in the values' unit: how far a linear trend goes beyond the blend's reach, and how far it is followed.
    overshoots: np.ndarray | None = None
    extrapolations: np.ndarray | None = None

    def logits(self, rows: np.ndarray) -> np.ndarray:
        logits = np.tile(self.intercepts, (len(rows), 1))
        for contributions in self.contributions.values():
            logits += contributions[rows]
        return logits

    def as_plain(self) -> dict[str, Any]:
        """It names no other library's classes but arrays, so that later releases of those can read it."""
        models = self.models and self.models._asdict() | {"set_aside": self.models.set_aside._asdict()}
        return self._asdict() | {
            "version": FORMAT,
            "known": self.known._asdict(),
            "report": self.report.to_dict("tight"),
            "models": models,
            "scale": self.scale and self.scale._asdict(),
            "errors": self.errors and self.errors._asdict(),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "NodeState":
        """From this format or an earlier one."""
        plain = _from_format_1(plain) if plain["version"] == 1 else plain
        models = plain["models"]
        fields: dict[str, Any] = {name: plain[name] for name in cls._fields if name in plain} | {
            "graph": validated(plain["graph"]),
            "known": KnownLabels(**plain["known"]),
            "report": pd.DataFrame.from_dict(plain["report"], "tight"),
            "models": models and FittedModels(**models | {"set_aside": SetAside(**models["set_aside"])}),
            "scale": plain["scale"] and NumberScale(**plain["scale"]),
            "errors": plain["errors"] and ErrorTable(**plain["errors"]),
        }
        return cls(**fields)


def _from_format_1(plain: dict[str, Any]) -> dict[str, Any]:
    """It kept its answers, and of the graph only the edges without their direction."""
    weights, indices, indptr = plain["fit"]["adjacency"]
    graph = CSRGraph(plain["nodes"], indptr, indices, weights, False, plain["types"] and NodeTypes(*plain["types"]))
    threshold = plain["fit"]["threshold"] if plain["known"]["kind"] == "several" else None
    return (
        plain | plain["fit"] | {"graph": graph, "threshold": threshold, "models": None, "scale": None, "errors": None}
    )
