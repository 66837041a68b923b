"""Learning a model: hide each fold in turn, sample examples, fit rankers, and validate them on other sources."""

import numpy as np

from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.messages import warn
from nx_rnce._core.runtime.progress import Progress
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.examples import FoldSampler, TrainingData
from nx_rnce.links.expected_ratings import add_rating_rankers
from nx_rnce.links.fitting import MIN_EXAMPLES, Examples, RankerTrainer
from nx_rnce.links.hold_out import HoldOut
from nx_rnce.links.importance import add_importance
from nx_rnce.links.model import NEW, RATINGS, REPEATS, LinkModel
from nx_rnce.links.ranker import Ranker, fixed_rule, linear_ranker
from nx_rnce.links.reports import ValidationLists, report_rows
from nx_rnce.links.signals.catalogue import SignalSettings, settings_by_name, signal_named
from nx_rnce.links.signals.ratings import Ratings
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.tasks.relations import for_relations
from nx_rnce.links.tasks.task import LinkTask
from nx_rnce.links.workspace import Workspace
from nx_rnce.validation.calibration import Calibration, calibrate

# With fewer edges than this, a graph is ranked by the fixed rule.
_MIN_EDGES = 200
_MAX_BEND = 0.6
# For the progress bar: the share of a fold's time that goes into preparing its signals.
_PREPARING_SHARE = 0.7


def learn_models(
    task: LinkTask, whole: Snapshot, workspace: Workspace, relations: list[int] | None, progress: bool | None
) -> list[LinkModel]:
    """Fit a model for the given `relations`. Or else one for an edge of any relation, and one for each."""
    if relations is not None:
        tasks_and_shares = [(for_relations(task, relations), 1.0)]
    elif whole.relations:
        tasks_and_shares = [(task, 0.1), (for_relations(task, list(range(len(whole.relations)))), 0.9)]
    else:
        tasks_and_shares = [(task, 1.0)]
    models = []
    with Progress("LinkPredictor", progress) as bar, one_blas_thread():
        for model_task, share_of_time in tasks_and_shares:
            with bar.part(share_of_time) as part:
                models.append(learn(model_task, whole, workspace, part))
    if not models[-1].report:
        needed = f"{_MIN_EDGES}, with new pairs among the later ones" if whole.has_times else f"{_MIN_EDGES}"
        warn(
            f"The graph has too few edges to learn from and to check on: that takes {needed}. "
            "Links are ranked by a fixed rule."
        )
    return models


def learn(task: LinkTask, whole: Snapshot, workspace: Workspace, progress: Progress) -> LinkModel:
    """Fit a model for one task."""
    signals = settings_by_name(task.signals(whole))
    cost = max(signal_named(name).cost(settings) for name, settings in signals.items())
    folds = task.folds(whole, workspace.stream.child("folds", task.name), cost)
    learns_ratings = Ratings.name in signals and task.relations is None
    data = TrainingData()
    hidden_counts = np.zeros(len(whole.relations))  # by relation
    progress_share = 1 / (len(folds) + 1)
    for number, fold in enumerate(folds):
        split = fold.split()
        if not split.train.links(whole.graph.directed).any():
            continue
        hold_out = HoldOut(whole, split, with_newcomers=True)
        fold_workspace = workspace.for_fold(workspace.stream.child("fold", task.name, number))
        preparing = progress.part(_PREPARING_SHARE * progress_share)
        evidence = _prepare_signals(hold_out.snapshot, fold_workspace, signals, preparing)
        sampler = FoldSampler(task, folds, number, hold_out, evidence, workspace.stream)
        data.extend(sampler.sample_edges())
        if learns_ratings:
            data.examples[RATINGS] += sampler.sample_ratings()
        if task.relations is not None:
            hidden_relations = np.asarray(split.hidden.with_relations(whole.relations).relations)
            hidden_counts += np.bincount(hidden_relations, minlength=len(hidden_counts))
        hold_out.views.close()
        del hold_out, fold_workspace, evidence, sampler  # before the next fold takes its memory
        progress.advance((1 - _PREPARING_SHARE) * progress_share)

    evidence = _prepare_signals(whole, workspace, signals, progress.part(_PREPARING_SHARE * progress_share))
    model = LinkModel(
        task.relations,
        signals,
        rankers={},
        calibrations={},
        report=[],
        importance={},
        importance_by_relation=[],
        rating_ranges={},
    )
    _add_edge_rankers(model, task, evidence, data, hidden_counts)
    add_importance(model, evidence, data.validation, hidden_counts)
    add_rating_rankers(model, evidence, data.pop_examples(RATINGS), task.drifts)
    return model


def _prepare_signals(snapshot: Snapshot, workspace: Workspace, signals: SignalSettings, progress: Progress) -> Evidence:
    """Prepare the signals on a graph, while what they train advances `progress`."""
    with progress:
        workspace.progress = progress.advance
        evidence = Evidence(snapshot, workspace, signals)
        workspace.progress = False
    return evidence


def _add_edge_rankers(
    model: LinkModel, task: LinkTask, evidence: Evidence, data: TrainingData, hidden_counts: np.ndarray
) -> None:
    """Fill in the model's report, and its rankers and calibrations: for new pairs, and perhaps for repeats."""
    whole = evidence.snapshot
    is_large_enough = len(whole.graph.edge_table()) >= _MIN_EDGES
    trainers: dict[str, RankerTrainer] = {}
    for name in [NEW, REPEATS] if task.predicts_repeats else [NEW]:
        examples = data.pop_examples(name)
        if examples is None or len(examples.truth) == 0:
            model.rankers[name] = fixed_rule(evidence.columns)
        elif is_large_enough and _can_train_on(examples):
            generator = evidence.workspace.stream.child("ranker", name).generator()
            relation_count = len(whole.relations) if model.relations else 0
            trainers[name] = RankerTrainer(examples, evidence.columns, relation_count, generator, task.drifts)
            # The first round finds the hard negatives for the second.
            for effort in 0.2, 0.5:
                trainers[name].train_on_edges(np.flatnonzero(~examples.is_validation), effort, task.ranks_best_pairs)
            model.rankers[name] = trainers[name].ranker
        else:
            model.rankers[name] = _calibrated_fixed_rule(evidence, examples)
            model.calibrations[name] = Calibration()

    def score(lists: ValidationLists) -> np.ndarray:
        return model.score(lists.features, evidence.place, lists.relation, lists.is_repeat)

    if trainers:
        model.report.extend(report_rows(data.validation, score, hidden_counts, whole.graph.directed))
    for name, trainer in trainers.items():
        model.calibrations[name] = _finish_and_calibrate(trainer, task)


def _can_train_on(examples: Examples) -> bool:
    is_enough = min(examples.truth.sum(), (1 - examples.truth).sum()) >= MIN_EXAMPLES
    return is_enough and _has_both_classes(examples.truth[~examples.is_validation])


def _has_both_classes(truth: np.ndarray) -> bool:
    return bool(truth.any() and not truth.all())


def _finish_and_calibrate(trainer: RankerTrainer, task: LinkTask) -> Calibration:
    """Train on all examples, and calibrate on the validation ones of the relations that are asked about.

    The slope and its bend are capped at their values before those were seen. Otherwise a ranker that overfits would
    look certain.
    """
    examples = trainer.examples
    is_asked = (
        np.ones(len(examples.truth), bool) if task.relations is None else np.isin(examples.relations, task.relations)
    )
    rows = np.flatnonzero(examples.is_validation & is_asked)
    truth, offsets, weights = examples.truth[rows] > 0, examples.offsets[rows], examples.weights[rows]
    unseen = calibrate(trainer.scores(rows), truth, offsets, weights, bends=(-_MAX_BEND, _MAX_BEND))
    trainer.train_on_edges(np.arange(len(examples.truth)), 1.0, task.ranks_best_pairs)
    bends = -_MAX_BEND, max(unseen.bend, 0)
    return calibrate(trainer.scores(rows), truth, offsets, weights, steepest=unseen.slope, bends=bends)


def _calibrated_fixed_rule(evidence: Evidence, examples: Examples) -> Ranker:
    """The fixed rule as log-odds. That takes only a slope and an intercept, which few examples can give."""
    rule = fixed_rule(evidence.columns)
    if _has_both_classes(examples.truth):
        scores = rule.score(examples.features)
        slope, intercept, *_ = calibrate(scores, examples.truth > 0, examples.offsets, examples.weights)
    else:
        # Such as the repeats of a log that has none: the smoothed base rate, and a slope that only keeps the order.
        edges = examples.truth.sum()
        non_edges = max(examples.weights @ np.exp(examples.offsets) - edges, 0)
        slope, intercept = 0.05, float(np.log((edges + 0.5) / (non_edges + 0.5)))
    return linear_ranker(evidence.columns, slope * rule.weights[0], intercept)
