"""How the default method chooses its reach, budget and rate from a graph. docs/auto.md gives the reasons."""

import numpy as np

from nx_rnce._core.options.declarations import Options
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import Dataset
from nx_rnce.engine.schedules.learning_rate import EarlyStopping
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

# A walk's chance to stop, interpolated by the step entropy: the more choices a step has, the shorter the walk.
_ENTROPIES = 1.0, 2.2, 3.5, 5.6
_STOP_CHANCES = 0.05, 0.1, 0.45, 0.9
# Long walks would blur a small graph, so the chance to stop is at least this / √nodes, up to a limit.
_SMALL_GRAPH_STOP_SCALE = 3.4
_MAX_SMALL_GRAPH_STOP_CHANCE = 0.45
# The same for task="links". From an entropy of 1.5 on, a walk has 20 steps divided by the entropy.
_LINK_ENTROPIES = 1.0, 1.5, 18
_LINK_STOP_CHANCES = 0.025, 0.075, 0.9

# The usual budget, and how many times that a run may take while it makes progress.
_PAIRS_PER_NODE = 300
_PAIRS_PER_ENTRY = 15
_MAX_BUDGETS = 4
# A small graph is fast anyway. Its budget is raised to _MIN_PAIRS, as far as _MAX_PAIRS_PER_NODE allows.
_MIN_PAIRS = 5_000_000
_MAX_PAIRS_PER_NODE = 5000
# Early stopping. The usual budget is always trained up to _CHEAP_PAIRS, which take under a second.
_CHEAP_PAIRS = 20_000_000
# Communities still move into place when held-out pairs no longer show it. So these pairs are always trained too.
_SETTLING_PAIRS_PER_NODE = 800
_MAX_SETTLING_PAIRS = 240_000_000
# The gain that is needed to continue rises between these usual budgets, since a step takes longer.
_COSTLY_BUDGETS = _CHEAP_PAIRS, 400_000_000
_MIN_GAINS = 0.05, 0.2

_LONG_WALK_DAMPING = 0.6
_RATE_RISES_BETWEEN = 25_000, 150_000  # nodes
# A node dominates a graph if it has over 1 / this of the weight.
_DOMINANT_NODE_RATIO = 16


def similarity_damping(entropy: float, nodes: int) -> float:
    stop_for_density = float(np.interp(entropy, _ENTROPIES, _STOP_CHANCES))
    stop_for_size = min(_SMALL_GRAPH_STOP_SCALE / nodes**0.5, _MAX_SMALL_GRAPH_STOP_CHANCE)
    return round(1 - max(stop_for_density, stop_for_size), 3)


def link_damping(entropy: float) -> float:
    return round(1 - float(np.interp(entropy, _LINK_ENTROPIES, _LINK_STOP_CHANCES)), 3)


def budget(graph: CSRGraph, data: Dataset) -> tuple[int, EarlyStopping | None]:
    """The most pairs to train, and when to stop before that."""
    usual = _PAIRS_PER_NODE * data.active + _PAIRS_PER_ENTRY * len(graph.indices)
    if usual <= _MIN_PAIRS:
        return min(_MIN_PAIRS, max(_MAX_PAIRS_PER_NODE * data.active, usual)), None
    limit = _MAX_BUDGETS * usual
    settling = min(_SETTLING_PAIRS_PER_NODE * data.active, _MAX_SETTLING_PAIRS)
    min_gain = float(np.interp(np.log(usual), np.log(_COSTLY_BUDGETS), _MIN_GAINS))
    return limit, EarlyStopping(min_share=max(min(usual, _CHEAP_PAIRS), settling) / limit, min_gain=min_gain)


def rate_defaults(graph: CSRGraph, data: Dataset, damping: float) -> Options:
    """The learning rate, and a group size at which that rate is stable."""
    has_long_walks = damping >= _LONG_WALK_DAMPING
    if has_dominant_node(graph, data):
        return Options(group_size=8, learning_rate=0.1) if has_long_walks else Options(learning_rate=nce.LEARNING_RATE)
    # A sparse or a large graph starts further from its optimum.
    rates = 0.06 if has_long_walks else 0.04, 0.1
    return Options(learning_rate=round(float(np.interp(np.log(data.active), np.log(_RATE_RISES_BETWEEN), rates)), 3))


def has_dominant_node(graph: CSRGraph, data: Dataset) -> bool:
    """Whether one node is in many pairs of each group. It takes all those steps at once, and can diverge."""
    strengths = measures.out_strength(graph)[~data.isolated]
    return bool(_DOMINANT_NODE_RATIO * strengths.max() > strengths.sum())
