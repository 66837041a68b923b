"""Learning a model: hide each fold in turn, sample examples, fit rankers, and validate them on other sources."""

from typing import Any

import numpy as np

from nx_rnce._core.runtime.progress import Progress
from nx_rnce.graph import build
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links.context import Context
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.examples import FoldSampler, TrainingData
from nx_rnce.links.explanations import importance_of_checks
from nx_rnce.links.fitting import Examples, RankerTrainer
from nx_rnce.links.folds import folds_of
from nx_rnce.links.model import NEW, RATINGS, REPEATS, Model
from nx_rnce.links.ranker import Ranker, fixed_rule, linear_ranker
from nx_rnce.links.reports import Check, report_rows
from nx_rnce.links.signals.catalogue import choose_signals, signal_named
from nx_rnce.validation.calibration import Calibration, calibrate

# With fewer edges than this, or with fewer examples of edges or of non-edges, a graph is ranked by the fixed rule.
FEWEST_EDGES = 200
_MIN_EXAMPLES = 30
# For the progress bar: the share of a fold's time that goes into preparing its signals.
_PREPARING_SHARE = 0.7


def learn(whole: Context, by_relation: bool, progress: Progress) -> Model:
    """Fit a model to the whole graph: for the edges of each relation, or for those of any."""
    signals = choose_signals(whole, by_relation)
    folds = folds_of(whole, by_relation, max(signal_named(name).cost(signals[name]) for name in signals))
    relations = list(range(len(whole.relations))) if by_relation else None
    scale = _rating_scale(whole.log) if "ratings" in signals and relations is None else []
    data = TrainingData()
    hidden_counts = np.zeros(len(whole.relations))  # by relation
    progress_share = 1 / (len(folds) + 1)
    for number, fold in enumerate(folds):
        split = fold.split()
        if not _has_usable_edge(split.train, whole.graph.directed):
            continue
        stream = whole.stream.child("fold", by_relation, number)
        context = whole.without(build.with_edges(whole.graph, split.train), split.now, stream)
        evidence = _prepare_signals(context, signals, progress.part(_PREPARING_SHARE * progress_share))
        sampler = FoldSampler(evidence, fold, split, 1 / len(folds), stream.child("examples"))
        data.extend(sampler.sample_edges(by_relation))
        if scale:
            data.examples[RATINGS] += sampler.sample_ratings(*scale)
        if relations is not None:
            hidden_relations = np.asarray(whole.numbered(split.hidden).relations)
            hidden_counts += np.bincount(hidden_relations, minlength=len(hidden_counts))
        context.finish()
        progress.advance((1 - _PREPARING_SHARE) * progress_share)

    evidence = _prepare_signals(whole, signals, progress.part(_PREPARING_SHARE * progress_share))
    model = Model(relations, signals, rankers={}, calibrations={}, report=[], importance={}, scale=scale)
    _add_edge_rankers(model, evidence, data, hidden_counts)
    model.importance.update(importance_of_checks(model, evidence, data.checks, hidden_counts))
    _add_rating_ranker(model, evidence, data.pop_examples(RATINGS))
    return model


def _rating_scale(log: EdgeTable) -> list[float]:
    """The lowest and the highest rating to expect. Of signed ratings only the sign is learnt, so each has its mean."""
    ratings = np.asarray(log.ratings)
    ratings = ratings[~np.isnan(ratings)]
    if ratings.min() < 0 <= ratings.max():
        return [float(ratings[ratings < 0].mean()), float(ratings[ratings >= 0].mean())]
    return [float(ratings.min()), float(ratings.max())]


def _has_usable_edge(table: EdgeTable, directed: bool) -> bool:
    """Whether any row is neither a self-loop nor of a disliked pair."""
    return bool((~table.disliked_pairs(directed) & (table.sources != table.targets)).any())


def _prepare_signals(context: Context, signals: dict[str, dict[str, Any]], progress: Progress) -> Evidence:
    """Prepare the signals on a graph, while what they train advances `progress`."""
    with progress:
        context.progress = progress.advance
        evidence = Evidence(context, signals)
        context.progress = False
    return evidence


def _add_edge_rankers(model: Model, evidence: Evidence, data: TrainingData, hidden_counts: np.ndarray) -> None:
    """Fill in the model's report, and its rankers and calibrations for new pairs and, with times, for repeats."""
    whole = evidence.context
    is_large_enough = len(whole.graph.edge_table()) >= FEWEST_EDGES
    trainers: dict[str, RankerTrainer] = {}
    for name in [NEW] if whole.setting.horizon is None else [NEW, REPEATS]:
        examples = data.pop_examples(name)
        if examples is None or len(examples.truth) == 0:
            model.rankers[name] = fixed_rule(evidence.columns)
        elif is_large_enough and _can_train_on(examples):
            generator = whole.stream.child("ranker", name).generator()
            relation_count = len(model.relations or ())
            trainers[name] = RankerTrainer(examples, evidence.columns, relation_count, generator, whole.has_periods)
            # The first round finds the hard negatives for the second.
            for effort in 0.2, 0.5:
                trainers[name].train_on_edges(np.flatnonzero(~examples.is_validation), effort)
            model.rankers[name] = trainers[name].ranker
        else:
            model.rankers[name] = _calibrated_fixed_rule(evidence, examples)
            model.calibrations[name] = Calibration()

    def score(check: Check) -> np.ndarray:
        features = check.pairs.scores
        return model.score(features, evidence.place, check.relation, check.is_repeat)

    if trainers:
        model.report.extend(report_rows(data.checks, score, hidden_counts, whole.graph.directed))
    for name, trainer in trainers.items():
        model.calibrations[name] = _finish_and_calibrate(trainer)


def _can_train_on(examples: Examples) -> bool:
    is_enough = min(examples.truth.sum(), (1 - examples.truth).sum()) >= _MIN_EXAMPLES
    return is_enough and _has_both_classes(examples.truth[~examples.is_validation])


def _has_both_classes(truth: np.ndarray) -> bool:
    return bool(truth.any() and not truth.all())


def _finish_and_calibrate(trainer: RankerTrainer) -> Calibration:
    """Train on all examples, and calibrate on the validation ones.

    The slope is capped at its value before those were seen. Otherwise a ranker that overfits would look certain.
    """
    examples = trainer.examples
    rows = np.flatnonzero(examples.is_validation)
    truth, offsets, weights = examples.truth[rows] > 0, examples.offsets[rows], examples.weights[rows]
    unseen = calibrate(trainer.scores(rows), truth, offsets, weights)
    trainer.train_on_edges(np.arange(len(examples.truth)), effort=1.0)
    return calibrate(trainer.scores(rows), truth, offsets, weights, steepest=unseen.slope)


def _calibrated_fixed_rule(evidence: Evidence, examples: Examples) -> Ranker:
    """The fixed rule as log-odds. That takes only a slope and an intercept, which few examples can give."""
    rule = fixed_rule(evidence.columns)
    if _has_both_classes(examples.truth):
        scores = rule.score(examples.features)
        slope, intercept = calibrate(scores, examples.truth > 0, examples.offsets, examples.weights)
    else:
        # Such as the repeats of a log that has none: the smoothed base rate, and a slope that only keeps the order.
        edges = examples.truth.sum()
        non_edges = max(examples.weights @ np.exp(examples.offsets) - edges, 0)
        slope, intercept = 0.05, float(np.log((edges + 0.5) / (non_edges + 0.5)))
    return linear_ranker(evidence.columns, slope * rule.weights[0], intercept)


def _add_rating_ranker(model: Model, evidence: Evidence, examples: Examples | None) -> None:
    if examples is None or len(examples.truth) < _MIN_EXAMPLES:
        return
    whole = evidence.context
    trainer = RankerTrainer(examples, evidence.columns, 0, whole.stream.child(RATINGS).generator(), whole.has_periods)
    trainer.train_on_ratings()
    model.rankers[RATINGS] = trainer.ranker
