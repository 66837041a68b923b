"""Each node's nearest, as a page lists them: ten of each type."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.search import best_scores
from nx_rnce.graph.csr import NodeTypes

_NEAREST = 10
# The smallest types share one list, so that a page has at most this many for a node, and in all.
_MOST_LISTS_PER_NODE = 8
_MOST_LISTS = 500_000


def nearest_lists(unit: np.ndarray, types: NodeTypes | None) -> dict[str, Any]:
    """A list for each node in each *pool* of nodes, and the pool that each node belongs to."""
    pool_of, titles = _pools(len(unit), types)
    lists = []
    for pool, title in enumerate(titles):
        members = np.flatnonzero(pool_of == pool)
        itself = (np.ones(len(members), bool), (members, np.arange(len(members))))
        barred = sp.csr_array(itself, shape=(len(unit), len(members)))
        found, cosines = best_scores(unit, unit[members], _NEAREST, barred)
        is_found = np.isfinite(cosines)
        percents = np.where(is_found, 100 * cosines, 0).round().astype(int)
        lists.append(
            {"title": title, "nodes": np.where(is_found, members[found], -1).tolist(), "cosines": percents.tolist()}
        )
    return {"nearest": lists, "pools": pool_of.tolist()}


def _pools(count: int, types: NodeTypes | None) -> tuple[np.ndarray, list[str]]:
    """Each node's pool, and the pools' titles. The largest comes first."""
    if types is None:
        return np.zeros(count, np.int64), [""]
    codes, position_of, sizes = np.unique(types.codes, return_inverse=True, return_counts=True)
    by_size = np.argsort(-sizes, kind="stable")
    titles = [str(types.names[code]) if code >= 0 else "no type" for code in codes[by_size]]
    most = int(np.clip(_MOST_LISTS // count, 2, _MOST_LISTS_PER_NODE))
    if len(titles) > most:
        titles[most - 1 :] = ["the smaller types"]
    return np.minimum(np.argsort(by_size), most - 1)[position_of], titles
