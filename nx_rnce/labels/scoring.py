"""From fitted models to each node's contributions: at the end of a fit, and after an update."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import UNKNOWN
from nx_rnce.labels.models.catalogue import models_for
from nx_rnce.labels.models.model import Model
from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.state import FittedModels, NodeState
from nx_rnce.labels.task import LabelTask
from nx_rnce.methods.new_nodes.placing import placed
from nx_rnce.vectors.node_vectors import NodeVectors, node_vectors, rows_of

Contributions = dict[str, np.ndarray]


@contextlib.contextmanager
def model_threads(workers: int | None) -> Iterator[ThreadPool]:
    with ThreadPool(workers or usable_cores()) as pool, one_blas_thread(), warnings.catch_warnings():
        # These warnings give the user nothing to do: a poor model gets a low weight in the blend.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield pool


def weighted_scores(models: Iterable[Model], weights: dict[str, float], held_out: bool = False) -> Contributions:
    """Sum the models' weighted scores by kind of evidence: those of all nodes, or the examples' `held_out` ones."""
    contributions: Contributions = {}
    for model in models:
        if weights[model.name] == 0:
            continue
        for kind, scores in zip(model.evidence_kinds, model.held_out if held_out else model.scores(), strict=True):
            contributions[kind] = contributions.get(kind, 0) + np.float32(weights[model.name]) * scores
    return contributions


def unit_vectors(kv: NodeVectors) -> np.ndarray:
    """In place. A node with neither edges nor features gets zeros."""
    kv.vectors[rows_of(kv, kv.untrained)] = 0
    return unit_rows(kv.vectors, out=kv.vectors)


def placed_vectors(vectors: np.ndarray, graph: CSRGraph, old_rows: np.ndarray, stream: Stream) -> np.ndarray:
    """Unit vectors for a graph whose nodes had these rows in `vectors`. The others are placed among them."""
    is_kept = old_rows != UNKNOWN
    is_kept[is_kept] = vectors[old_rows[is_kept]].any(axis=1)
    if is_kept.all():
        return vectors[old_rows]
    before, kept_rows = node_vectors(range(len(vectors)), vectors), np.where(is_kept, old_rows, UNKNOWN)
    kv, _ = placed(before, graph, kept_rows, stream, hold_features=True)
    grown = unit_vectors(kv)
    grown[is_kept] = vectors[old_rows[is_kept]]
    return grown


def contributions_on(graph: CSRGraph, vectors: np.ndarray, state: NodeState) -> Contributions:
    """Score all nodes by the state's models. `graph` has the nodes of the state's."""
    fitted, known = _models_of(state), state.known
    truth = state.scale.targets(known.truth) if state.scale else known.truth
    task = LabelTask(known.kind, known.rows, truth, fitted.folds, state.candidates, scale=state.scale)
    with model_threads(fitted.workers) as pool:
        inputs = NodeInputs(graph, vectors, pool, Stream(np.uint64(fitted.key)), fitted.inputs)
        models = [model for model in models_for(inputs, task) if model.name in fitted.parameters]
        for model in models:
            model.parameters = fitted.parameters[model.name]
        return weighted_scores(models, fitted.weights)


def score_nodes_that_lost_edges(state: NodeState) -> None:
    """Edges that are set aside are no evidence about the labelled nodes. But they are about their other ends."""
    fitted = _models_of(state)
    rows = np.setdiff1d(fitted.set_aside.neighbours[0], state.known.rows)
    rows = rows[state.candidates[rows]]
    if len(rows) == 0:
        return
    graph, old_rows = fitted.set_aside.of_features(state.graph), np.arange(len(state.graph))
    old_rows[rows] = UNKNOWN
    vectors = placed_vectors(state.vectors, graph, old_rows, Stream(np.uint64(fitted.key)))
    for kind, scores in contributions_on(graph, vectors, state).items():
        state.contributions[kind][rows] = scores[rows]


def _models_of(state: NodeState) -> FittedModels:
    assert state.models is not None
    return state.models
