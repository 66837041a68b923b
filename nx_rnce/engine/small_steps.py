"""Small steps for small graphs, so that two runs agree.

The usual budget of a small graph is a few large steps, which leave mostly noise. Many small steps cost little time.
"""

import dataclasses
import math

from nx_rnce._core.options.declarations import Options

STEADY_PAIRS = 4_000_000


def in_small_steps(given: Options, defaults: Options, pairs: float | None = None, cost: float = 1.0) -> Options:
    """Multiply the default budget up to STEADY_PAIRS / `cost` pairs, and divide the rate by the same factor.

    The budget is `samples`. For a method that walks it is `num_walks`, and `pairs` is how many pairs those give.
    Nothing changes if the user has set the budget or the rate.
    """
    factor = math.ceil(STEADY_PAIRS / cost / max(pairs or defaults.samples, 1))
    is_set_by_user = any(value is not None for value in (given.samples, given.num_walks, given.learning_rate))
    if factor <= 1 or is_set_by_user:
        return defaults
    defaults = dataclasses.replace(defaults, learning_rate=defaults.learning_rate / factor, small_steps=factor)
    if pairs is None:
        return dataclasses.replace(defaults, samples=factor * defaults.samples)
    return dataclasses.replace(defaults, num_walks=factor * defaults.num_walks)
