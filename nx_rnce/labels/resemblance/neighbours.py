"""Neighbours that labelled nodes have and the others lack, such as the disease that a list of genes was taken from."""

import numpy as np

from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable, pair_codes, pair_ends
from nx_rnce.graph.measures import symmetric_matrix
from nx_rnce.graph.typed import type_codes
from nx_rnce.labels.resemblance.groups import (
    FALSE_ALARM,
    HOW_TO_KEEP,
    NodeGroups,
    chance_of_so_few,
    lacking_together,
    most_if_lacking,
)

# A *tie* is a relation's number times three, plus: 0 for an edge; 1 for a dislike that was given; 2 for one received.
TIES_PER_RELATION = 3
# Members form a clique if each is joined to this share of the others. No other node may reach half of that.
_CLIQUE_SHARE, _MIN_CLIQUE = 0.8, 10


def lacking_neighbours(graph: CSRGraph, groups: NodeGroups) -> np.ndarray:
    """Two rows: the nodes whose edges to labelled nodes are to be set aside, and the ties of those edges."""
    table = graph.edge_table()
    tie_count = TIES_PER_RELATION * max(len(table.relation_names), 1)
    if not groups.unlabelled.any():
        return np.empty((2, 0), np.int64)
    table = table.take(table.sources != table.targets)
    # A neighbour counts as another one for each tie. `holders` are the nodes that have it.
    codes, holders = _codes(table, tie_count, graph.directed).ravel(), np.append(table.targets, table.sources)
    is_candidate = (groups.labelled | groups.unlabelled)[holders]
    distinct, numbers = np.unique(codes[is_candidate], return_inverse=True)
    numbers, holders = pair_ends(np.unique(pair_codes(numbers, holders[is_candidate])))
    nodes, ties = np.divmod(distinct, tie_count)
    types = type_codes(graph)[nodes]

    is_lacking = _by_itself(numbers, holders, np.where(groups.labelled[nodes], -1, types), ties, groups)
    for kinds in ties, types:
        if len(np.unique(kinds)) > 1:
            is_lacking |= _by_kind(kinds[numbers], holders, groups)[kinds]
    if groups.are_members:
        is_lacking |= _clique(graph, groups)[nodes]
    is_set_aside = is_lacking[numbers] & groups.labelled[holders]
    if not groups.matters(len(np.unique(holders[is_set_aside]))) or is_set_aside.all():
        return np.empty((2, 0), np.int64)
    lost_counts = np.bincount(numbers[is_set_aside], minlength=len(nodes))
    found = np.argsort(-lost_counts, kind="stable")[: np.count_nonzero(lost_counts)]
    names = list(dict.fromkeys(graph.nodes[row] for row in nodes[found].tolist()))
    relations = (
        [table.relation_names[at] for at in np.unique(ties[found] // TIES_PER_RELATION)] if graph.relations else []
    )
    edges = "dislikes with" if (ties[found] % TIES_PER_RELATION).all() else "edges to"
    warn(
        f"Labelled nodes have {edges} {some(names)}{f' by {some(relations)}' if relations else ''}, and the other "
        f"nodes have none or hardly any such. Those are set aside, since they cannot help to predict. {HOW_TO_KEEP}"
    )
    return np.array([nodes[found], ties[found]])


def without_neighbours(graph: CSRGraph, neighbours: np.ndarray, is_labelled: np.ndarray) -> CSRGraph:
    """Without the edges between labelled nodes and those that `lacking_neighbours` has found."""
    if neighbours.size == 0:
        return graph
    table = graph.edge_table()
    tie_count = TIES_PER_RELATION * max(len(table.relation_names), 1)
    is_lacking = np.isin(_codes(table, tie_count, graph.directed), neighbours[0] * tie_count + neighbours[1])
    is_set_aside = (is_lacking & is_labelled[np.array([table.targets, table.sources])]).any(axis=0)
    return build.with_edges(graph, table.take(~is_set_aside))


def _codes(rows: EdgeTable, tie_count: int, directed: bool) -> np.ndarray:
    """A number for a neighbour with its tie: in one row for each source, and in another for each target."""
    ends = np.array([rows.sources, rows.targets], np.int64)
    relations = 0 if rows.relations is None else rows.relations
    return ends * tie_count + TIES_PER_RELATION * relations + np.outer([1, 1 + directed], rows.dislikes())


def _clique(graph: CSRGraph, groups: NodeGroups) -> np.ndarray:
    """Flag members that are all joined to each other, as a shared neighbour leaves them when it is projected away."""
    member_count = groups.labelled.sum()
    shares = (symmetric_matrix(graph) > 0) @ groups.labelled.astype(float) / max(member_count - 1, 1)
    is_in_clique = groups.labelled & (shares >= _CLIQUE_SHARE)
    is_alone = is_in_clique.sum() >= _MIN_CLIQUE and shares[groups.unlabelled].max() < _CLIQUE_SHARE / 2
    return is_in_clique & is_alone


def _by_kind(kinds: np.ndarray, holders: np.ndarray, groups: NodeGroups) -> np.ndarray:
    """Flag the ties, or the types of neighbour, that the unlabelled nodes lack altogether."""
    kind_count = kinds.max() + 1
    kinds, holders = pair_ends(np.unique(pair_codes(kinds, holders)))
    return groups.lack(
        *(np.bincount(kinds, flags[holders], kind_count) for flags in (groups.labelled, groups.unlabelled))
    )


def _by_itself(
    numbers: np.ndarray, holders: np.ndarray, types: np.ndarray, ties: np.ndarray, groups: NodeGroups
) -> np.ndarray:
    """Flag the neighbours that unlabelled nodes lack. Those with the type -1 are labelled themselves, and are spared.

    Each is compared with the others of its type, since the labelled nodes may well have most of all edges.
    """
    totals, unlabelled = np.bincount(numbers), np.bincount(numbers, groups.unlabelled[holders])
    shares = (np.bincount(types + 1, unlabelled) / np.maximum(np.bincount(types + 1, totals), 1))[types + 1]
    is_tested = (types >= 0) & (totals > 1)
    is_no_chance = chance_of_so_few(unlabelled, totals, shares) * is_tested.sum() < FALSE_ALARM
    is_lacking = is_tested & is_no_chance & (unlabelled <= most_if_lacking(totals, shares))
    kinds = (types + 1) * (ties.max() + 1) + ties
    return is_lacking | (is_tested & lacking_together(totals, unlabelled, kinds, shares))
