"""The labelled nodes beside those that will be asked about, and the test of whether the latter lack something."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from nx_rnce.graph.edge_table import pair_codes

# The unlabelled nodes lack something if it is at most this share as common among them as would be expected.
_LACKING_SHARE = 0.025
# The same for rare evidence that no unlabelled node has. Leaving that out can cost them little.
_RARE_LACKING_SHARE = 0.2
# Over all tests of one kind, the chance of finding something that is only chance.
FALSE_ALARM = 0.005
# What fewer than this share of the labelled nodes have can hardly change a report.
_MIN_AFFECTED_SHARE = 0.05
HOW_TO_KEEP = "If that is only due to which nodes were labelled, pass set_aside=False."


class NodeGroups(NamedTuple):
    """Flags for the graph's nodes. The unlabelled ones are of a type that has labels."""

    labelled: np.ndarray
    unlabelled: np.ndarray
    are_members: bool  # whether being labelled is itself the label

    @classmethod
    def of(cls, known_rows: np.ndarray, candidates: np.ndarray, are_members: bool) -> "NodeGroups":
        labelled = np.zeros(len(candidates), bool)
        labelled[known_rows] = True
        return cls(labelled, candidates & ~labelled, are_members)

    @property
    def unlabelled_share(self) -> float:
        return self.unlabelled.sum() / (self.labelled.sum() + self.unlabelled.sum())

    def matters(self, labelled_counts: np.ndarray | int) -> np.ndarray:
        return np.asarray(labelled_counts) >= _MIN_AFFECTED_SHARE * self.labelled.sum()

    def lack(self, labelled_counts: np.ndarray, unlabelled_counts: np.ndarray) -> np.ndarray:
        """For pieces of evidence with so many holders in each group: flag those that the unlabelled lack."""
        totals, share = labelled_counts + unlabelled_counts, self.unlabelled_share
        is_no_chance = chance_of_so_few(unlabelled_counts, totals, share) * len(totals) < FALSE_ALARM
        return (unlabelled_counts <= most_if_lacking(totals, share)) & is_no_chance & self.matters(labelled_counts)


def expected_ratio(unlabelled_share: np.ndarray | float) -> np.ndarray:
    """How many unlabelled nodes are expected to have something, for each labelled one that has it.

    People label a rare class far more often than a common one. So however many nodes are unlabelled, it is at most 1.
    """
    return unlabelled_share / np.maximum(1 - unlabelled_share, unlabelled_share)


def most_if_lacking(totals: np.ndarray, unlabelled_share: np.ndarray | float) -> np.ndarray:
    """Of so many holders, the most that may be unlabelled if the unlabelled nodes lack the evidence."""
    return np.floor(totals * (1 - 1 / (1 + _LACKING_SHARE * expected_ratio(unlabelled_share))))


def chance_of_so_few(
    unlabelled_counts: np.ndarray, totals: np.ndarray, unlabelled_share: np.ndarray | float
) -> np.ndarray:
    """If each holder were unlabelled with this probability."""
    return bdtr(np.floor(unlabelled_counts), np.ceil(totals).astype(np.int64), unlabelled_share)


def lacking_together(totals: np.ndarray, unlabelled: np.ndarray, kinds: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Flag rare pieces of evidence, such as words, that only labelled nodes have, where there are too many such.

    One proves nothing, so those of one kind and about one number of holders are judged together. To a held-out node,
    a piece whose other holders are all labelled looks as a piece with a single unlabelled holder does to that one.
    `shares` has for each piece the chance that a holder is unlabelled.
    """
    size_classes = np.log2(np.maximum(totals, 1)).astype(int)
    _, firsts, strata = np.unique(pair_codes(kinds, size_classes), return_index=True, return_inverse=True)
    has_none, has_one = (totals > 1) & (unlabelled == 0), (totals > 1) & (unlabelled == 1)
    with_none, with_one = np.bincount(strata, has_none), np.bincount(strata, has_one)
    labelled_holders = np.bincount(strata, has_none * totals)
    odds = labelled_holders / np.maximum(with_none, 1) * expected_ratio(shares[firsts])
    is_no_chance = chance_of_so_few(with_one, with_none + with_one, odds / (1 + odds)) < FALSE_ALARM / 5
    are_too_many = is_no_chance & (with_one <= _RARE_LACKING_SHARE * with_none * odds)
    return are_too_many[strata] & has_none
