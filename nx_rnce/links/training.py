"""Hide each fold in turn and gather examples. Fit rankers to them, and check those on sources that they did not see."""

from typing import Any

import numpy as np

from nx_rnce._core.runtime.progress import Progress
from nx_rnce.graph import build
from nx_rnce.links.context import Context
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.examples import FoldSampler, Sample
from nx_rnce.links.explanations import importance_of_checks
from nx_rnce.links.fitting import Examples, Fit
from nx_rnce.links.folds import folds_of
from nx_rnce.links.model import NEW, RATINGS, REPEATS, Model
from nx_rnce.links.ranker import Ranker, fixed_rule, linear_ranker
from nx_rnce.links.reports import report_rows
from nx_rnce.links.signals.catalogue import choose_signals, signal_named
from nx_rnce.validation.calibration import Calibration, calibrate

# With fewer edges than this, or with fewer hidden ones, a graph is ranked by the fixed rule.
FEWEST_EDGES, FEWEST_HIDDEN = 200, 30


def learn(whole: Context, by_relation: bool, progress: Progress) -> Model:
    signals = choose_signals(whole, by_relation)
    folds = folds_of(whole, by_relation, max(signal_named(name).cost(own) for name, own in signals.items()))
    ratings = np.asarray(whole.log.ratings) if "ratings" in signals and not by_relation else None
    scale = [] if ratings is None else _scale(ratings[~np.isnan(ratings)])
    samples, rated, sizes, share = (
        list[Sample](),
        list[Examples](),
        np.zeros(len(whole.relations)),
        1 / (len(folds) + 1),
    )
    for number, fold in enumerate(folds):
        split = fold.split()
        if not (~split.train.disliked_pairs(whole.graph.directed) & (split.train.sources != split.train.targets)).any():
            continue
        context = whole.without(
            build.with_edges(whole.graph, split.train), split.now, whole.stream.child("fold", by_relation, number)
        )
        sampler = FoldSampler(
            _prepared(context, signals, progress.part(0.7 * share)),
            fold,
            split,
            1 / len(folds),
            context.stream.child("examples"),
        )
        samples += sampler.samples(by_relation)
        rated += sampler.ratings(*scale) if scale else []
        if by_relation:
            sizes += np.bincount(np.asarray(whole.numbered(split.hidden).relations), minlength=len(sizes))
        context.finish()
        progress.advance(0.3 * share)
    evidence = _prepared(whole, signals, progress.part(0.7 * share))
    model = Model(list(range(len(whole.relations))) if by_relation else None, signals, {}, {}, [], {}, scale)
    model = _with_rankers(model, evidence, samples, sizes)
    if rated and sum(len(own.truth) for own in rated) >= FEWEST_HIDDEN:
        fit = Fit(
            Examples.joined(rated), evidence.columns, 0, whole.stream.child(RATINGS).generator(), whole.has_periods
        )
        fit.on_ratings()
        model.rankers[RATINGS] = fit.ranker
    return model


def _scale(ratings: np.ndarray) -> list[float]:
    """The ends that a rating is expected between. Among signed ones it is the sign that counts, so those are means."""
    if ratings.min() < 0 <= ratings.max():
        return [float(ratings[ratings < 0].mean()), float(ratings[ratings >= 0].mean())]
    return [float(ratings.min()), float(ratings.max())]


def _prepared(context: Context, signals: dict[str, dict[str, Any]], progress: Progress) -> Evidence:
    with progress:
        context.progress = progress.advance
        evidence, context.progress = Evidence(context, signals), False
    return evidence


def _with_rankers(model: Model, evidence: Evidence, samples: list[Sample], sizes: np.ndarray) -> Model:
    """The list of `samples` is used up, to free memory."""
    whole, checks = evidence.context, [own.check for own in samples if own.check is not None]
    kinds = (NEW,) if whole.setting.horizon is None else (NEW, REPEATS)
    examples = {kind: Examples.joined([getattr(own, kind) for own in samples]) for kind in kinds if samples}
    samples.clear()
    fits, is_large = dict[str, Fit](), len(whole.graph.edge_table()) >= FEWEST_EDGES
    for kind in kinds:
        own = examples.pop(kind, None)
        if (
            own is not None
            and is_large
            and min(own.truth.sum(), (1 - own.truth).sum()) >= FEWEST_HIDDEN
            and _has_both(own.truth[~own.is_checked])
        ):
            fits[kind] = Fit(
                own,
                evidence.columns,
                len(model.relations or ()),
                whole.stream.child("ranker", kind).generator(),
                whole.has_periods,
            )
            for effort in 0.2, 0.5:
                fits[kind].on_edges(np.flatnonzero(~own.is_checked), effort)
            model.rankers[kind] = fits[kind].ranker
        else:
            model.rankers[kind], calibration = _by_fixed_rule(evidence, own)
            model.calibrations.update({kind: calibration} if calibration else {})
    if fits:
        model.report.extend(
            report_rows(
                checks,
                lambda own: model.score(own.pairs.scores, evidence.place, own.relation, own.is_repeat),
                sizes,
                whole.graph.directed,
            )
        )
    for kind, fit in fits.items():
        model.calibrations[kind] = _finish(fit)
    return model._replace(importance=importance_of_checks(model, evidence, checks, sizes))


def _has_both(truth: np.ndarray) -> bool:
    return bool(truth.any() and not truth.all())


def _finish(fit: Fit) -> Calibration:
    """Learn from the checked examples too. The scores count for no more than they did while those were unseen."""
    checked = np.flatnonzero(fit.examples.is_checked)
    truth, offsets, weights = (
        fit.examples.truth[checked] > 0,
        fit.examples.offsets[checked],
        fit.examples.weights[checked],
    )
    unseen = calibrate(fit.scores(checked), truth, offsets, weights)
    fit.on_edges(np.arange(len(fit.examples.truth)), 1.0, rate=0.6)
    return calibrate(fit.scores(checked), truth, offsets, weights, steepest=unseen.slope)


def _by_fixed_rule(evidence: Evidence, examples: Examples | None) -> tuple[Ranker, Calibration | None]:
    """Two numbers can be learnt even from few edges. They turn the rule's scores into log-odds."""
    rule = fixed_rule(evidence.columns)
    if examples is None or len(examples.truth) == 0:
        return rule, None
    if not _has_both(examples.truth):
        # Such as repeats in a log that has none.
        hits, total = examples.truth.sum(), examples.weights @ np.exp(examples.offsets)
        slope, intercept = 0.05, float(np.log((hits + 0.5) / (max(total - hits, 0) + 0.5)))
    else:
        slope, intercept = calibrate(
            rule.score(examples.features), examples.truth > 0, examples.offsets, examples.weights
        )
    return linear_ranker(evidence.columns, slope * rule.weights[0], intercept), Calibration()
