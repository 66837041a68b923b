"""The learning rate through a run, and where the run ends."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_LOWEST_RATE = 1e-4
# A run that follows its progress has up to this many steps. It turns toward its end after a third of its own.
MOST_STEPS, _LATEST_TURN = 60, 20
_STEPS_COMPARED = 2
# Until the turn the rate eases off, as 1/√(1 + steps/this). Held for long, the full rate would let some rows run away.
_EASING_STEPS = 8


class Pace(NamedTuple):
    """A rate that falls linearly to zero from `turn` to `end`. All are shares of the sampler's budget."""

    learning_rate: float
    turn: float = 0.0
    end: float = 1.0
    easing: float = math.inf

    def rate(self, done: float) -> float:
        eased = self.learning_rate / math.sqrt(1 + min(done, self.turn) / self.easing)
        return eased if done < self.turn else eased * max((self.end - done) / (self.end - self.turn), _LOWEST_RATE)


class Patience(NamedTuple):
    """When a run that follows its progress turns toward its end."""

    least_share: float  # of the sampler's budget, which it trains in any case
    least_gain: float  # it turns once two steps have lowered the ranks by a smaller share than this


def pace_by_progress(learning_rate: float, ranks: Sequence[float], patience: Patience) -> Pace:
    """From the ranks of held-out pairs before the first step and after each.

    Ranks after the turn change nothing, so a run that resumes from its curves decides the same.
    """
    # The first step wears the start away, so it is not compared with that.
    earliest = max(math.ceil(patience.least_share * _LATEST_TURN), _STEPS_COMPARED + 1)
    steps = range(earliest, min(len(ranks), _LATEST_TURN))
    stalled = (at for at in steps if ranks[at] >= (1 - patience.least_gain) * ranks[at - _STEPS_COMPARED])
    turn = next(stalled, _LATEST_TURN)
    return Pace(learning_rate, turn / MOST_STEPS, turn / _LATEST_TURN, _EASING_STEPS / MOST_STEPS)
