"""The learning rate through a run, and early stopping."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# The rate never falls below this share of its start, as in word2vec.
_MIN_RATE_SHARE = 1e-4
# A run with early stopping has at most this many steps. Its rate starts to decay after a third of those that it takes.
MAX_ADAPTIVE_STEPS = 60
_LATEST_DECAY_START = MAX_ADAPTIVE_STEPS // 3
# Progress is measured over this many steps.
_STEPS_COMPARED = 2
# Before the decay, the rate falls as 1/√(1 + steps/this). A long time at the full rate would make some rows diverge.
_EASING_STEPS = 8


class RateCurve(NamedTuple):
    """A learning rate that falls linearly to zero from `decay_start` to `end`, which are shares of the budget."""

    learning_rate: float
    decay_start: float = 0.0
    end: float = 1.0
    easing: float = math.inf  # before `decay_start`, the rate falls as 1/√(1 + done/easing)

    def rate(self, done: float) -> float:
        """The rate when the share `done` of the sampler's budget has been trained."""
        eased = self.learning_rate / math.sqrt(1 + min(done, self.decay_start) / self.easing)
        if done < self.decay_start:
            return eased
        return eased * max((self.end - done) / (self.end - self.decay_start), _MIN_RATE_SHARE)


class EarlyStopping(NamedTuple):
    """When a run starts the final decay of its rate."""

    min_share: float  # of the sampler's budget, which is trained in any case
    min_gain: float  # the decay starts once two steps have lowered the log rank by less than this share


def adaptive_rate_curve(learning_rate: float, ranks: Sequence[float], early_stopping: EarlyStopping) -> RateCurve:
    """The curve for a run whose held-out pairs had these mean log `ranks`, before the first step and after each.

    Ranks after the start of the decay are ignored, so a run that resumes from its curves makes the same decision.
    """
    # The first step disturbs the initial vectors, so nothing is compared with the rank before it.
    earliest = max(math.ceil(early_stopping.min_share * _LATEST_DECAY_START), _STEPS_COMPARED + 1)
    decay_start = _LATEST_DECAY_START
    for step in range(earliest, min(len(ranks), _LATEST_DECAY_START)):
        if ranks[step] >= (1 - early_stopping.min_gain) * ranks[step - _STEPS_COMPARED]:
            decay_start = step
            break
    return RateCurve(
        learning_rate,
        decay_start=decay_start / MAX_ADAPTIVE_STEPS,
        end=decay_start / _LATEST_DECAY_START,
        easing=_EASING_STEPS / MAX_ADAPTIVE_STEPS,
    )
