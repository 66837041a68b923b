"""The labelled nodes beside those that will be asked about, and the test of whether the latter lack something."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

# The unlabelled nodes lack something if it is at most this share as common among them as would be expected.
_LACKING_SHARE = 0.1
# Over all tests of one kind, the chance of finding something that is only chance.
FALSE_ALARM = 0.005
# What fewer than this share of the labelled nodes have can hardly change a report.
_MIN_AFFECTED_SHARE = 0.05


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
