"""What is learnt from hidden edges."""

from typing import Any, NamedTuple

import numpy as np

from nx_rnce.links.ranker import Ranker
from nx_rnce.validation.calibration import Calibration

NEW, REPEATS, RATINGS = "new", "repeats", "ratings"


class Model(NamedTuple):
    """About the edges of any relation, or about each of some `relations`."""

    relations: list[int] | None
    signals: dict[str, dict[str, Any]]  # each one's settings
    rankers: dict[str, Ranker]  # for NEW pairs; with times for REPEATS; and with RATINGS for those
    calibrations: dict[str, Calibration]
    report: list[list[Any]]
    importance: dict[str, float]
    scale: list[float]  # the lowest and the highest rating to expect

    def score(
        self, features: np.ndarray, place: dict[str, int], relation: int | None, is_repeat: np.ndarray | None = None
    ) -> np.ndarray:
        """`place` names the columns of `features`."""
        new, again = self.rankers[NEW], self.rankers.get(REPEATS)
        scores = new.score(new.picked(features, place), relation)
        if again is not None and is_repeat is not None and is_repeat.any():
            scores[is_repeat] = again.score(again.picked(features[is_repeat], place), relation)
        return scores

    def as_plain(self) -> dict[str, Any]:
        """Arrays and plain values, which name none of our classes."""
        rankers = {name: own._asdict() for name, own in self.rankers.items()}
        return self._asdict() | {
            "rankers": rankers,
            "calibrations": {name: list(own) for name, own in self.calibrations.items()},
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Model":
        rankers = {name: Ranker(**own) for name, own in plain["rankers"].items()}
        calibrations = {name: Calibration(*own) for name, own in plain["calibrations"].items()}
        return cls(**plain)._replace(rankers=rankers, calibrations=calibrations)
