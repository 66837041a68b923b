"""Neighbours that labelled nodes have and the others lack, such as the disease that a list of genes was taken from."""

import numpy as np

from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable, pair_codes, pair_ends
from nx_rnce.graph.typed import type_codes
from nx_rnce.labels.resemblance.groups import FALSE_ALARM, NodeGroups, chance_of_so_few, expected_ratio, most_if_lacking


def lacking_neighbours(graph: CSRGraph, groups: NodeGroups) -> np.ndarray:
    """Two rows: the nodes whose edges to labelled nodes are to be set aside, and the relations of those edges."""
    table = graph.edge_table()
    relation_count = max(len(table.relation_names), 1)
    if not groups.unlabelled.any():
        return np.empty((2, 0), np.int64)
    ends = table.take(table.sources != table.targets).with_returns()
    ends = ends.take((groups.labelled | groups.unlabelled)[ends.targets])
    # A neighbour counts as another one in each relation. `holders` are the nodes that have it.
    distinct, numbers = np.unique(_codes(ends, relation_count), return_inverse=True)
    numbers, holders = pair_ends(np.unique(pair_codes(numbers, ends.targets)))
    nodes, relations = np.divmod(distinct, relation_count)
    types = type_codes(graph)[nodes]

    is_lacking = _by_itself(numbers, holders, np.where(groups.labelled[nodes], -1, types), groups)
    for kinds in relations, types:
        if len(np.unique(kinds)) > 1:
            is_lacking |= _by_kind(kinds[numbers], holders, groups)[kinds]
    is_set_aside = is_lacking[numbers] & groups.labelled[holders]
    if not groups.matters(len(np.unique(holders[is_set_aside]))) or is_set_aside.all():
        return np.empty((2, 0), np.int64)
    lost_counts = np.bincount(numbers[is_set_aside], minlength=len(nodes))
    found = np.argsort(-lost_counts, kind="stable")[: np.count_nonzero(lost_counts)]
    names = list(dict.fromkeys(graph.nodes[row] for row in nodes[found].tolist()))
    by_relations = [table.relation_names[number] for number in np.unique(relations[found])] if graph.relations else []
    warn(
        f"Labelled nodes have edges to {some(names)}{f' by {some(by_relations)}' if by_relations else ''}, and the "
        f"other nodes have none or hardly any. These {is_set_aside.sum():,} edges are set aside, since they cannot "
        "help to predict."
    )
    return np.array([nodes[found], relations[found]])


def without_neighbours(graph: CSRGraph, neighbours: np.ndarray, is_labelled: np.ndarray) -> CSRGraph:
    """Without the edges between labelled nodes and those that `lacking_neighbours` has found."""
    if neighbours.size == 0:
        return graph
    table = graph.edge_table()
    relation_count = max(len(table.relation_names), 1)
    codes = neighbours[0] * relation_count + neighbours[1]
    is_set_aside = np.zeros(len(table), bool)
    for rows in table, table.reversed():
        is_set_aside |= np.isin(_codes(rows, relation_count), codes) & is_labelled[rows.targets]
    return build.with_edges(graph, table.take(~is_set_aside))


def _codes(rows: EdgeTable, relation_count: int) -> np.ndarray:
    return rows.sources.astype(np.int64) * relation_count + (0 if rows.relations is None else rows.relations)


def _by_kind(kinds: np.ndarray, holders: np.ndarray, groups: NodeGroups) -> np.ndarray:
    """Flag the relations, or the types of neighbour, that the unlabelled nodes lack altogether."""
    kind_count = kinds.max() + 1
    kinds, holders = pair_ends(np.unique(pair_codes(kinds, holders)))
    return groups.lack(
        *(np.bincount(kinds, flags[holders], kind_count) for flags in (groups.labelled, groups.unlabelled))
    )


def _by_itself(numbers: np.ndarray, holders: np.ndarray, types: np.ndarray, groups: NodeGroups) -> np.ndarray:
    """Flag the neighbours that unlabelled nodes lack. Those with the type -1 are labelled themselves, and are spared.

    Each is compared with the others of its type, since the labelled nodes may well have most of all edges.
    """
    totals, unlabelled = np.bincount(numbers), np.bincount(numbers, groups.unlabelled[holders])
    shares = (np.bincount(types + 1, unlabelled) / np.maximum(np.bincount(types + 1, totals), 1))[types + 1]
    is_tested = (types >= 0) & (totals > 1)
    is_no_chance = chance_of_so_few(unlabelled, totals, shares) * is_tested.sum() < FALSE_ALARM
    is_lacking = is_tested & is_no_chance & (unlabelled <= most_if_lacking(totals, shares))

    # One small neighbour proves nothing, so those of one type and degree are judged together. To a held-out node, a
    # neighbour whose others are all labelled looks as one with a single unlabelled neighbour does to that one.
    _, firsts, strata = np.unique(pair_codes(types + 1, totals), return_index=True, return_inverse=True)
    with_none, with_one = (np.bincount(strata, is_tested & (unlabelled == count)) for count in (0, 1))
    odds = totals[firsts] * expected_ratio(shares[firsts])
    is_no_chance = chance_of_so_few(with_one, with_none + with_one, odds / (1 + odds)) < FALSE_ALARM
    are_lacking = is_no_chance & (with_one <= most_if_lacking(with_none * totals[firsts] + with_one, shares[firsts]))
    return is_lacking | (are_lacking[strata] & is_tested & (unlabelled == 0))
