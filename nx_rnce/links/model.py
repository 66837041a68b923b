"""What a fit learns from hidden edges: rankers, with their calibration and their report."""

from typing import Any, NamedTuple

import numpy as np

from nx_rnce.links.ranker import Ranker
from nx_rnce.validation.calibration import Calibration

# What a ranker predicts: new pairs; with times, pairs that occur again; and with ratings, those.
NEW, REPEATS, RATINGS = "new", "repeats", "ratings"


class LinkModel(NamedTuple):
    """The rankers for one task. Saved predictors refer to the fields by name."""

    relations: list[int] | None  # those that it can be asked about. None means an edge of any relation.
    signals: dict[str, dict[str, Any]]  # each one's settings, by its name
    rankers: dict[str, Ranker]  # by what they predict
    calibrations: dict[str, Calibration]  # likewise
    report: list[dict[str, Any]]  # rows with a relation, a method, and the values by column
    importance: dict[str, float]
    importance_by_relation: list[dict[str, float]]
    rating_ranges: dict[str, list[float]]  # by ranker: the ratings that its lowest and its highest score stand for

    def score(
        self, features: np.ndarray, place: dict[str, int], relation: int | None, is_repeat: np.ndarray | None = None
    ) -> np.ndarray:
        """The log-odds of each pair. `place` gives the position of each column of `features`, by its name."""
        ranker = self.rankers[NEW]
        scores = ranker.score(ranker.picked(features, place), relation)
        if REPEATS in self.rankers and is_repeat is not None and is_repeat.any():
            ranker = self.rankers[REPEATS]
            scores[is_repeat] = ranker.score(ranker.picked(features[is_repeat], place), relation)
        return scores

    def as_plain(self) -> dict[str, Any]:
        """The model as arrays and plain values, for saving. They name none of our classes."""
        rankers = {name: ranker._asdict() for name, ranker in self.rankers.items()}
        calibrations = {name: list(calibration) for name, calibration in self.calibrations.items()}
        return self._asdict() | {"rankers": rankers, "calibrations": calibrations}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "LinkModel":
        rankers = {name: Ranker(**fields) for name, fields in plain["rankers"].items()}
        calibrations = {name: Calibration(*values) for name, values in plain["calibrations"].items()}
        return cls(**plain)._replace(rankers=rankers, calibrations=calibrations)
