"""From a graph and its known labels to all that a classifier answers from."""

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
from nx_rnce.labels import evidence, members
from nx_rnce.labels.blend import fit_blend, probabilities
from nx_rnce.labels.context import Context
from nx_rnce.labels.reports import report_table
from nx_rnce.labels.task import Task
from nx_rnce.links.embedding import quiet_about_isolated_nodes
from nx_rnce.methods.catalogue import embed
from nx_rnce.validation.label_metrics import best_threshold

_EMBEDDING_SHARE, _MODELS = 0.2, 7
# Of tables with a row for each node and a column for each label, so many are held at once.
_TABLES = 18


class Fit(NamedTuple):
    """A node's logits are the `intercepts` plus its `contributions`. An example's were made without its label."""

    contributions: dict[str, np.ndarray]  # by kind of evidence, then node and label
    intercepts: np.ndarray
    threshold: float  # from which one of several labels is assigned
    vectors: np.ndarray
    adjacency: Any
    report: pd.DataFrame


def fit(graph: CSRGraph, task: Task, options: Options, stream: Stream) -> Fit:
    labels = task.truth.shape[1]
    job = f"Predicting {labels:,} labels for {len(graph):,} nodes"
    require_memory(4 * _TABLES * len(graph) * labels, job, "Keep the commonest labels, or take a subgraph.")
    with Progress("NodeClassifier", options.progress) as bar:
        vectors = _unit_vectors(graph, options, stream)
        bar.advance(_EMBEDDING_SHARE)
        with ThreadPool(options.workers or usable_cores()) as pool, one_blas_thread(), warnings.catch_warnings():
            # The folds show what a model is worth, however far it got and however many classes it had.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            context, models = Context(graph, vectors, pool, stream), []
            for model in (members if task.kind == "members" else evidence).gather(context, task):
                models.append(model)
                bar.advance((1 - _EMBEDDING_SHARE) / (_MODELS + 1))
            fitted = blended(context, task, models)
        bar.advance(1.0)
    return fitted


def _unit_vectors(graph: CSRGraph, options: Options, stream: Stream) -> np.ndarray:
    """The default's, with zeros for the nodes that have neither edges nor features."""
    seed = None if options.seed is None else stream.child("vectors").generator()
    with quiet_about_isolated_nodes():
        kv = embed(graph, workers=options.workers, seed=seed, progress=False)
    kv.vectors[[kv.key_to_index[node] for node in kv.untrained]] = 0
    return unit_rows(kv.vectors, out=kv.vectors)


def blended(context: Context, task: Task, models: list[evidence.Evidence]) -> Fit:
    """Weigh the models by their held-out scores. Their parts are overwritten."""
    held_out = np.array([own.held_out for own in models])
    usual = np.array([own.usual_weight for own in models])
    blend, checked = fit_blend(held_out, usual, task), np.empty(task.truth.shape)

    def check(fold: int) -> None:
        """For the report, the weights too are learnt without the fold."""
        logits = fit_blend(held_out, usual, task, (fold,)).logits(held_out[:, task.folds == fold])
        checked[task.folds == fold] = probabilities(logits, task.kind == "one")

    context.pool.for_each(check, range(task.fold_count))
    methods = {"NodeClassifier": checked}
    if task.kind != "members":
        methods["commonest label"] = np.broadcast_to(task.prior(), task.truth.shape)
    report = report_table(task, methods | dict(own.plain for own in models if own.plain))

    contributions: dict[str, np.ndarray] = {}
    for model, weight in zip(models, blend.weights.astype(np.float32), strict=True):
        for kind, scores in model.parts.items() if weight else ():
            scores *= weight
            if contributions.setdefault(kind, scores) is not scores:
                contributions[kind] += scores
    intercepts, threshold = blend.intercepts, np.inf
    if task.kind == "several":
        threshold = best_threshold(task.truth, probabilities(blend.logits(held_out), False))
    elif task.kind == "members":
        known, others = task.rows[task.truth[:, 0]], task.candidates.copy()
        others[known] = False
        logits = sum((own[others] for own in contributions.values()), start=np.tile(intercepts, (others.sum(), 1)))
        intercepts = intercepts + members.shift_for_as_many_again(logits, len(known))
    return Fit(contributions, intercepts, threshold, context.vectors, context.adjacency, report)
