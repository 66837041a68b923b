"""Steady answers on a small graph. Its few large steps would leave mostly noise, and many small ones cost little."""

import dataclasses
import math

from nx_rnce._core.options.declarations import Options

STEADY_PAIRS = 4_000_000


def in_small_steps(given: Options, defaults: Options, pairs: float | None = None, cost: float = 1.0) -> Options:
    """The `defaults` with at least STEADY_PAIRS / `cost` pairs, and a rate that is as much lower: the run goes as far.

    `pairs` is how many the default walks give. A budget or a rate of the user's stays as it is.
    """
    factor = math.ceil(STEADY_PAIRS / cost / max(pairs or defaults.samples, 1))
    if factor <= 1 or any(own is not None for own in (given.samples, given.num_walks, given.learning_rate)):
        return defaults
    budget = "samples" if pairs is None else "num_walks"
    changes = {budget: factor * vars(defaults)[budget], "learning_rate": defaults.learning_rate / factor}
    return dataclasses.replace(defaults, **changes, small_steps=factor)
