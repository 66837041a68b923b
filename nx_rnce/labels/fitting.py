"""The whole fit of a classifier: embed the graph, fit the models, blend them, and report."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.options.declarations import Options
from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import require_memory, usable_cores
from nx_rnce._core.runtime.progress import Progress
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.labels.blend import cross_validate_blend, fit_blend, probabilities
from nx_rnce.labels.members import fit_member_models, shift_to_expected_members
from nx_rnce.labels.models import ModelScores, fit_label_models
from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.reports import report_table
from nx_rnce.labels.task import LabelTask
from nx_rnce.links.embedding import quiet_about_isolated_nodes
from nx_rnce.methods.catalogue import embed
from nx_rnce.validation.label_metrics import best_threshold

# Shares of the progress bar.
_EMBEDDING_SHARE = 0.2
_MODEL_SHARE = 0.1
# How many tables with a row for each node and a column for each label are held at once.
_PEAK_TABLES = 18


class Fit(NamedTuple):
    """All that a classifier answers from. Pickles store these fields by name.

    A node's logits are the `intercepts` plus its `contributions`. Those of a labelled node are held-out predictions.
    """

    contributions: dict[str, np.ndarray]  # for each kind of evidence, by node and label
    intercepts: np.ndarray
    threshold: float  # with several labels a node, the probability from which a label is assigned
    vectors: np.ndarray
    adjacency: Any
    report: pd.DataFrame


def fit(graph: CSRGraph, task: LabelTask, options: Options, stream: Stream) -> Fit:
    """Fit a classifier of the graph's nodes to the task's examples."""
    label_count = task.truth.shape[1]
    require_memory(
        4 * _PEAK_TABLES * len(graph) * label_count,
        f"Predicting {label_count:,} labels for {len(graph):,} nodes",
        "Keep the commonest labels, or take a subgraph.",
    )
    fit_models = fit_member_models if task.kind == "members" else fit_label_models
    with Progress("NodeClassifier", options.progress) as bar:
        vectors = _unit_vectors(graph, options, stream)
        bar.advance(_EMBEDDING_SHARE)
        with ThreadPool(options.workers or usable_cores()) as pool, one_blas_thread(), warnings.catch_warnings():
            # These warnings give the user nothing to do: a poor model gets a low weight in the blend.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            inputs = NodeInputs(graph, vectors, pool, stream)
            models = []
            for model in fit_models(inputs, task):
                models.append(model)
                bar.advance(_MODEL_SHARE)
            fitted = _blend_models(inputs, task, models)
        bar.advance(1.0)
    return fitted


def _unit_vectors(graph: CSRGraph, options: Options, stream: Stream) -> np.ndarray:
    """Embed the graph by the default method. A node with neither edges nor features gets zeros."""
    seed = None if options.seed is None else stream.child("vectors").generator()
    with quiet_about_isolated_nodes():
        kv = embed(graph, workers=options.workers, seed=seed, progress=False)
    kv.vectors[[kv.key_to_index[node] for node in kv.untrained]] = 0
    return unit_rows(kv.vectors, out=kv.vectors)


def _blend_models(inputs: NodeInputs, task: LabelTask, models: list[ModelScores]) -> Fit:
    """Weigh the models by their held-out scores, and report how well that does."""
    held_out = np.array([model.held_out for model in models])
    prior_weights = np.array([model.prior_weight for model in models])
    blend = fit_blend(held_out, prior_weights, task)

    methods = {"NodeClassifier": cross_validate_blend(held_out, prior_weights, task, inputs.pool)}
    if task.kind != "members":
        methods["commonest label"] = np.broadcast_to(task.prior(), task.truth.shape)
    for model in models:
        methods |= model.baselines
    report = report_table(task, methods)

    contributions = _weighted_contributions(models, blend.weights)
    intercepts = blend.intercepts
    threshold = np.inf
    if task.kind == "several":
        threshold = best_threshold(task.truth, probabilities(blend.logits(held_out), are_exclusive=False))
    elif task.kind == "members":
        intercepts = intercepts + shift_to_expected_members(contributions, intercepts, task)
    return Fit(contributions, intercepts, threshold, inputs.vectors, inputs.adjacency, report)


def _weighted_contributions(models: list[ModelScores], weights: np.ndarray) -> dict[str, np.ndarray]:
    """Sum the models' weighted scores by kind of evidence. The models' tables are overwritten, to save memory."""
    contributions: dict[str, np.ndarray] = {}
    for model, weight in zip(models, weights.astype(np.float32), strict=True):
        if weight == 0:
            continue
        for kind, scores in model.by_evidence.items():
            scores *= weight
            if kind in contributions:
                contributions[kind] += scores
            else:
                contributions[kind] = scores
    return contributions
