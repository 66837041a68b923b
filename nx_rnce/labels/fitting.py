"""The whole fit: set aside what only labelled nodes have, embed the graph, fit the models, blend them, and report."""

from collections.abc import Collection, Hashable

import numpy as np

from nx_rnce._core.options.declarations import Options
from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.progress import Progress
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import type_codes
from nx_rnce.io.node_data.labels import KnownLabels
from nx_rnce.labels.blend import cross_validate_blend, fit_blend, probabilities
from nx_rnce.labels.confidence import sharpness_by_stability
from nx_rnce.labels.error_table import ErrorTable
from nx_rnce.labels.extrapolation import with_extrapolation
from nx_rnce.labels.models.catalogue import models_for
from nx_rnce.labels.models.members import shift_to_expected_members
from nx_rnce.labels.models.model import Model
from nx_rnce.labels.node_inputs import NodeInputs
from nx_rnce.labels.reports import label_report, number_report
from nx_rnce.labels.resemblance.groups import NodeGroups
from nx_rnce.labels.resemblance.set_aside import SetAside
from nx_rnce.labels.resemblance.twins import twin_groups
from nx_rnce.labels.scale_choice import fit_numbers
from nx_rnce.labels.scoring import model_threads, score_nodes_that_lost_edges, unit_vectors, weighted_scores
from nx_rnce.labels.state import FittedModels, NodeState
from nx_rnce.labels.task import LabelTask, task_of
from nx_rnce.links.embedding import quiet_about_isolated_nodes
from nx_rnce.methods.catalogue import embed
from nx_rnce.validation.label_metrics import best_threshold

# Shares of the progress bar.
_EMBEDDING_SHARE = 0.2
_MODEL_SHARE = 0.07
# How many tables with a row for each node and a column for each label are held at once.
_PEAK_TABLES = 18


def fit(
    graph: CSRGraph, known: KnownLabels, label_names: Collection[Hashable], sets_aside: bool, options: Options
) -> NodeState:
    """Fit a predictor of the graph's nodes. Features that have one of the `label_names` are left out."""
    label_count = known.truth.shape[1]
    require_memory(
        4 * _PEAK_TABLES * len(graph) * label_count,
        f"Predicting {label_count:,} labels for {len(graph):,} nodes",
        "Keep the commonest labels, or take a subgraph.",
    )
    stream = Stream.from_seed(options.seed)
    candidates = np.isin(type_codes(graph), type_codes(graph)[known.rows])
    task = task_of(known, candidates, stream.child("folds").generator())
    groups = NodeGroups.of(known.rows, candidates, known.kind == "members")
    if not sets_aside:  # with no nodes to compare with, nothing is found
        groups = groups._replace(unlabelled=np.zeros(len(graph), bool))
    set_aside = SetAside.find(graph, groups, label_names, stream.child("thinning").generator())
    evidence = set_aside.of_edges(set_aside.of_features(graph), known.rows)

    with Progress("NodeRegressor" if task.is_numeric else "NodeClassifier", options.progress) as bar:
        vectors = _embedded(evidence, options, stream)
        bar.advance(_EMBEDDING_SHARE)
        with model_threads(options.workers) as pool:
            inputs = NodeInputs(evidence, vectors, pool, stream, learnt={})
            if (twins := twin_groups(inputs, groups)) is not None:
                task = task.with_groups(twins[task.rows], stream.child("folds").generator())

            def state_for(task: LabelTask, share: float = 1.0) -> NodeState:
                models = []
                for model in models_for(inputs, task):
                    model.fit()
                    models.append(model)
                    bar.advance(_MODEL_SHARE * share)
                return _blended(graph, known, set_aside, models, options.workers)

            state = fit_numbers(state_for, task) if task.is_numeric else state_for(task)
        score_nodes_that_lost_edges(state)
        bar.advance(1.0)
    if known.kind == "members":
        shift = shift_to_expected_members(state.logits, task)
        state = state._replace(intercepts=state.intercepts + shift)
    elif known.kind == "one" and state.report.empty:
        state = _as_sure_as_stable(
            state, np.flatnonzero(candidates & ~groups.labelled), stream.child("stability").generator()
        )
    return with_extrapolation(state, evidence)


def _as_sure_as_stable(state: NodeState, unlabelled: np.ndarray, generator: np.random.Generator) -> NodeState:
    """Scale the logits where the examples were too few to calibrate them."""
    assert state.models is not None
    example_counts = state.known.truth.sum(axis=0)
    factor = sharpness_by_stability(state.logits(unlabelled), state.vectors[unlabelled], example_counts, generator)
    return state._replace(
        contributions={kind: np.float32(factor) * scores for kind, scores in state.contributions.items()},
        intercepts=factor * state.intercepts,
        models=state.models._replace(weights={name: factor * weight for name, weight in state.models.weights.items()}),
    )


def _embedded(graph: CSRGraph, options: Options, stream: Stream) -> np.ndarray:
    """By the default method. Times are separate evidence."""
    seed = None if options.seed is None else stream.child("vectors").generator()
    with quiet_about_isolated_nodes():
        # To a model, the vectors' random parts would only be noise.
        kv = embed(graph, uncertainty=0, time=False, workers=options.workers, seed=seed, progress=False)
    return unit_vectors(kv)


def _blended(
    graph: CSRGraph,
    known: KnownLabels,
    set_aside: SetAside,
    models: list[Model],
    workers: int | None,
) -> NodeState:
    """Weigh the models by their held-out scores, and report how well that does."""
    inputs, task = models[0].inputs, models[0].task
    scale = task.scale
    held_out = np.array([model.held_out.sum(axis=0) for model in models])
    prior_weights = np.array([model.prior_weight for model in models])
    blend = fit_blend(held_out, prior_weights, task)
    weights = {model.name: weight for model, weight in zip(models, blend.weights.tolist(), strict=True)}

    contributions = weighted_scores(models, weights)
    is_known = np.isin(task.rows, known.rows)
    for kind, scores in weighted_scores(models, weights, held_out=True).items():
        contributions[kind][known.rows] = scores[is_known]

    validated = cross_validate_blend(held_out, prior_weights, task, inputs.pool)
    errors = threshold = None
    if scale:
        errors = ErrorTable.of(validated[:, 0], task.truth[:, 0], scale)
        by_features = [model.baseline_estimates() for model in models if model.baseline == "features alone"]
        report = number_report(inputs, task, known.truth[:, 0], scale, validated, by_features)
    else:
        baselines = {model.baseline: model.baseline_estimates() for model in models if model.baseline}
        report = label_report(task, probabilities(validated, task.kind == "one"), baselines)
    if task.kind == "several":
        threshold = best_threshold(task.truth, probabilities(blend.logits(held_out), are_exclusive=False))

    parameters = {model.name: model.parameters for model in models}
    key = int(inputs.stream.key)
    fitted = FittedModels(weights, parameters, inputs.learnt, task.folds[is_known], set_aside, key, workers)
    answers = inputs.vectors, contributions, blend.intercepts
    return NodeState(graph, known, task.candidates, *answers, report, fitted, threshold, scale=scale, errors=errors)
