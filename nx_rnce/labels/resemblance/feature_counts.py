"""Which values of a block of features the labelled nodes have, and the others lack."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_slices
from nx_rnce.graph.csr import FeatureBlock
from nx_rnce.labels.resemblance.groups import FALSE_ALARM, NodeGroups, chance_of_so_few, lacking_together
from nx_rnce.methods.features.parts import MAX_NARROW_COLUMNS, TOKEN_BLOCKS

# A feature that is filled in for the unlabelled nodes less than this share as often is thinned out, or else dropped.
_THINNING_SHARE, _DROPPING_SHARE = 0.8, 0.1
_SAMPLE_ROWS, _MAX_REGRESSED_COLUMNS = 5000, 500


def feature_names(block: FeatureBlock) -> list[Hashable]:
    """For each column, the name under which the user gave it. One feature gives many columns of tokens."""
    if block.name in TOKEN_BLOCKS:
        return [column[0] for column in block.columns]  # type: ignore[index]
    return [block.name[1]] * len(block.columns) if isinstance(block.name, tuple) else list(block.columns)


def filled_counts(block: FeatureBlock, groups: NodeGroups) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For how many labelled and unlabelled nodes each feature is filled in; and each column's feature."""
    if sp.issparse(block.values):
        feature_of_column = _feature_numbers(block)
        filled = _by_feature(block.values, feature_of_column)
    else:
        feature_of_column, filled = np.arange(block.values.shape[1]), ~np.isnan(block.values)
    labelled, unlabelled = _holder_counts(filled, block, groups)
    return labelled, unlabelled, feature_of_column


def shares_by_presence(block: FeatureBlock, groups: NodeGroups) -> np.ndarray:
    """For each column: the share to keep, so that it is filled in as often for labelled nodes as for the others."""
    labelled, unlabelled, feature_of_column = filled_counts(block, groups)
    if groups.are_members:  # they may differ from the others in any way
        return 1.0 * ~groups.lack(labelled, unlabelled)[feature_of_column]
    shares = (unlabelled / groups.unlabelled.sum()) / np.maximum(labelled / groups.labelled.sum(), 1e-12)
    is_no_chance = (
        chance_of_so_few(unlabelled, labelled + unlabelled, groups.unlabelled_share) * len(shares) < FALSE_ALARM
    )
    is_rarer = (shares < _THINNING_SHARE) & is_no_chance & groups.matters(labelled)
    return np.where(is_rarer, shares * (shares >= _DROPPING_SHARE), 1)[feature_of_column]


def lacking_values(block: FeatureBlock, groups: NodeGroups) -> np.ndarray:
    """Flag the columns with values that the unlabelled nodes lack, as where they have only a filler."""
    if block.name in TOKEN_BLOCKS:
        return _lacking_tokens(block, groups)
    if block.values.shape[1] <= MAX_NARROW_COLUMNS:
        table = block.values.toarray() if sp.issparse(block.values) else block.values
        counts = np.transpose([_foreign_value_counts(column, block.rows, groups) for column in table.T])
        is_lacking = groups.lack(counts[0], counts[1]) | groups.lack(counts[2], np.zeros(table.shape[1]))
    elif sp.issparse(block.values):
        is_lacking = groups.lack(*_counts_beside_filler(block, groups)[:2])
    else:
        is_lacking = groups.lack(*_holder_counts(_differs_from_filler(block, groups), block, groups))
    return is_lacking | _give_away(block.values, is_lacking)


def _foreign_value_counts(column: np.ndarray, rows: np.ndarray, groups: NodeGroups) -> tuple[int, int, int]:
    """How many labelled and how many unlabelled nodes have a value that is no filler, since no two unlabelled share it.

    And last, the most labelled nodes that share a value which no unlabelled node has.
    """
    is_filled = ~np.isnan(column)
    values, numbers = np.unique(column[is_filled], return_inverse=True)
    labelled, unlabelled = (np.bincount(numbers, flags[rows[is_filled]], len(values)) for flags in groups[:2])
    return labelled[unlabelled < 2].sum(), unlabelled[unlabelled < 2].sum(), labelled[unlabelled == 0].max(initial=0)


def _give_away(values: Any, is_lacking: np.ndarray) -> np.ndarray:
    """Flag the columns that a lacking one can be worked out from, as one of several one-hot columns can."""
    gives_away = np.zeros(len(is_lacking), bool)
    if is_lacking.all() or not is_lacking.any() or len(is_lacking) > _MAX_REGRESSED_COLUMNS:
        return gives_away
    sample = values[:: values.shape[0] // _SAMPLE_ROWS + 1]
    sample = np.nan_to_num(sample.toarray() if sp.issparse(sample) else sample).astype(float)
    sample = (sample - sample.mean(axis=0)) / divisors(sample.std(axis=0))
    weights = np.linalg.lstsq(sample[:, ~is_lacking], sample[:, is_lacking], rcond=1e-6)[0]
    is_exact = (sample[:, ~is_lacking] @ weights - sample[:, is_lacking]).std(axis=0) < 0.01
    gives_away[~is_lacking] = (np.abs(weights[:, is_exact]) > 0.01).any(axis=1)
    return gives_away


def _counts_beside_filler(block: FeatureBlock, groups: NodeGroups) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By sparse column: how many labelled and unlabelled nodes differ from most unlabelled, and if those have it."""
    labelled, unlabelled = _holder_counts(block.values != 0, block, groups)
    is_filler = 2 * unlabelled > groups.unlabelled.sum()
    return (
        np.where(is_filler, groups.labelled.sum() - labelled, labelled),
        np.where(is_filler, groups.unlabelled.sum() - unlabelled, unlabelled),
        is_filler,
    )


def _lacking_tokens(block: FeatureBlock, groups: NodeGroups) -> np.ndarray:
    labelled, unlabelled, is_filler = _counts_beside_filler(block, groups)
    feature_of_column = _feature_numbers(block)
    feature_count = feature_of_column.max() + 1

    def holders(is_counted: np.ndarray) -> sp.csr_array:
        return _by_feature(block.values[:, is_counted], feature_of_column[is_counted], feature_count)

    shares = np.full(len(labelled), groups.unlabelled_share)
    is_rare_and_lacking = lacking_together(labelled + unlabelled, unlabelled, feature_of_column, shares)
    matters = groups.matters(_holder_counts(holders(is_rare_and_lacking), block, groups)[0])
    is_lacking = groups.lack(labelled, unlabelled) | (is_rare_and_lacking & matters[feature_of_column])
    # A whole feature goes if the unlabelled have only its filler, or if the lacking tokens would leave a telling gap.
    has_only_filler = groups.lack(*_holder_counts(holders(~is_filler), block, groups))
    losers = holders(is_lacking)
    leaves_gaps = 2 * losers.multiply(holders(~is_lacking)).sum(axis=0) < losers.sum(axis=0)
    return is_lacking | (has_only_filler | leaves_gaps)[feature_of_column]


def _differs_from_filler(block: FeatureBlock, groups: NodeGroups) -> np.ndarray:
    """If nearly all unlabelled nodes have one value in a column, that is their median."""
    rows = np.flatnonzero(groups.unlabelled[block.rows])
    sample = np.sort(block.values[rows[:: len(rows) // _SAMPLE_ROWS + 1]], axis=0)  # with NaN last
    if len(sample) == 0:
        return ~np.isnan(block.values)
    fillers = sample[(~np.isnan(sample)).sum(axis=0) // 2, np.arange(sample.shape[1])]
    return (block.values != fillers) & ~np.isnan(block.values)


def _feature_numbers(block: FeatureBlock) -> np.ndarray:
    """For each column of a sparse block, a number for its feature. A matrix is one feature."""
    if block.name not in TOKEN_BLOCKS:
        return np.zeros(block.values.shape[1], int)
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in feature_names(block)])


def _by_feature(values: sp.csr_array, feature_of_column: np.ndarray, count: int | None = None) -> sp.csr_array:
    """Flag the features in which each row has anything."""
    shape = values.shape[0], count or feature_of_column.max() + 1
    flags = sp.csr_array((np.ones(values.nnz, bool), feature_of_column[values.indices], values.indptr.copy()), shape)
    flags.sum_duplicates()
    return flags


def _holder_counts(flags: np.ndarray | sp.csr_array, block: FeatureBlock, groups: NodeGroups) -> np.ndarray:
    """Two rows: for each column of `flags`, how many labelled nodes have it, and how many unlabelled."""
    in_group = np.array([groups.labelled[block.rows], groups.unlabelled[block.rows]], float)
    if sp.issparse(flags):
        return in_group @ flags
    return sum((in_group[:, rows] @ flags[rows] for rows in row_slices(*flags.shape)), np.zeros((2, flags.shape[1])))
