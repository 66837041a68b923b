"""The rating to expect for a pair. Signed ratings have one ranker for the sign, and one for each sign's size."""

import numpy as np
from scipy.special import expit

from nx_rnce.links.evidence import Evidence
from nx_rnce.links.fitting import MIN_EXAMPLES, Examples, RankerTrainer
from nx_rnce.links.model import RATINGS, LinkModel

_NEGATIVE, _POSITIVE = "negative ratings", "positive ratings"


def add_rating_rankers(model: LinkModel, evidence: Evidence, examples: Examples | None, drifts: bool) -> None:
    """Fill in the model's rankers of ratings, and their ranges. The `examples` have ratings for their truth."""
    if examples is None or len(examples.truth) < MIN_EXAMPLES:
        return
    all_ratings = np.asarray(evidence.snapshot.log.ratings)
    all_ratings = all_ratings[~np.isnan(all_ratings)]

    def fit(name: str, part: Examples, shares: np.ndarray) -> np.ndarray:
        """Train a ranker for `shares` from 0 to 1, and return its estimates of them."""
        generator = evidence.workspace.stream.child(name).generator()
        trainer = RankerTrainer(part._replace(truth=shares.astype(np.float32)), evidence.columns, 0, generator, drifts)
        trainer.train_on_ratings()
        model.rankers[name] = trainer.ranker
        return expit(trainer.scores(np.arange(len(shares))))

    negatives, positives = all_ratings[all_ratings < 0], all_ratings[all_ratings >= 0]
    if len(negatives) == 0 or len(positives) == 0:
        fit(RATINGS, examples, (examples.truth - all_ratings.min()) / np.ptp(all_ratings))
        model.rating_ranges[RATINGS] = [float(all_ratings.min()), float(all_ratings.max())]
        return

    is_positive = examples.truth >= 0
    for name, has_sign, ratings in (_NEGATIVE, ~is_positive, negatives), (_POSITIVE, is_positive, positives):
        part = examples.take(has_sign)
        if len(part.truth) >= MIN_EXAMPLES and np.ptp(part.truth) > 0:
            estimates = fit(name, part, (part.truth - ratings.min()) / np.ptp(ratings))
            # The sign matters most, and a weak guess at the size would drown it. So that is shrunk toward the mean.
            trust = max(np.corrcoef(estimates, part.truth)[0, 1], 0) if np.ptp(estimates) > 0 else 0
            ends = np.array([ratings.min(), ratings.max()])
            model.rating_ranges[name] = (ratings.mean() + trust * (ends - ratings.mean())).tolist()
    fit(RATINGS, examples, is_positive)
    model.rating_ranges[RATINGS] = [float(negatives.mean()), float(positives.mean())]


def expected_ratings(model: LinkModel, features: np.ndarray, place: dict[str, int]) -> np.ndarray:
    """`place` gives the position of each column of `features`, by its name."""

    def between(name: str, lowest: float | np.ndarray, highest: float | np.ndarray) -> np.ndarray:
        ranker = model.rankers[name]
        return lowest + expit(ranker.score(ranker.picked(features, place))) * (highest - lowest)

    # A sign without a ranker has its mean.
    ends = [
        between(name, *model.rating_ranges[name]) if name in model.rankers else end
        for name, end in zip((_NEGATIVE, _POSITIVE), model.rating_ranges[RATINGS], strict=True)
    ]
    return between(RATINGS, *ends)
