"""Features that labelled nodes have and the others lack, and those that are the label by their name."""

import dataclasses
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.labels.resemblance.groups import FALSE_ALARM, NodeGroups, chance_of_so_few
from nx_rnce.methods.features.parts import TOKEN_BLOCKS

# A feature that is filled in for the unlabelled nodes less than this share as often is thinned out, or else dropped.
_THINNING_SHARE, _DROPPING_SHARE = 0.8, 0.1
_SAMPLE_ROWS = 5000


def shares_to_keep(graph: CSRGraph, groups: NodeGroups, label_names: Collection[Hashable]) -> list[np.ndarray]:
    """For each block and column, the share of the labelled nodes that keep it. With 0 it is dropped for all nodes."""
    blocks = graph.features or ()
    shares = [np.ones(block.values.shape[1]) for block in blocks]
    if groups.unlabelled.any():
        shares = [_by_presence(block, groups) * ~_by_values(block, groups) for block in blocks]
    names = [feature_names(block) for block in blocks]
    are_labels = [np.array([isinstance(name, str) and name in label_names for name in of_block]) for of_block in names]
    _warn_of_shares(names, [np.maximum(share, is_label) for share, is_label in zip(shares, are_labels, strict=True)])
    shares = [share * ~is_label for share, is_label in zip(shares, are_labels, strict=True)]
    if all(share.all() for share in shares):
        return shares
    # What is left may be the same for all nodes, which `embed` would refuse.
    return [share * _varies(block) for share, block in zip(shares, blocks, strict=True)]


def _varies(block: FeatureBlock) -> np.ndarray:
    if sp.issparse(block.values):
        return np.ravel(block.values.max(axis=0).toarray() > block.values.min(axis=0).toarray())
    return np.fmax.reduce(block.values) > np.fmin.reduce(block.values)


def with_shares_kept(graph: CSRGraph, shares: Sequence[np.ndarray], draws: np.ndarray) -> CSRGraph:
    """A node keeps the columns whose share is above its draw, which is 0 for an unlabelled node."""
    blocks = []
    for block, share in zip(graph.features or (), shares, strict=True):
        kept = np.flatnonzero(share)
        if len(kept) < len(share):
            block = block._replace(columns=[block.columns[at] for at in kept.tolist()], values=block.values[:, kept])
        if (share[kept] < 1).any():
            block = block._replace(values=_thinned(block.values, share[kept], draws[block.rows]))
        if len(kept):
            blocks.append(block)
    return dataclasses.replace(graph, features=tuple(blocks) or None)


def _thinned(values: np.ndarray | sp.csr_array, shares: np.ndarray, draws: np.ndarray) -> np.ndarray | sp.csr_array:
    if isinstance(values, np.ndarray):
        return np.where(draws[:, None] < shares, values, np.float32(np.nan))
    values = values.copy()
    values.data *= np.repeat(draws, np.diff(values.indptr)) < shares[values.indices]
    values.eliminate_zeros()
    return values


def feature_names(block: FeatureBlock) -> list[Hashable]:
    """For each column, the name under which the user gave it. One feature gives many columns of tokens."""
    if block.name in TOKEN_BLOCKS:
        return [column[0] for column in block.columns]  # type: ignore[index]
    return [block.name[1]] * len(block.columns) if isinstance(block.name, tuple) else list(block.columns)


def _by_presence(block: FeatureBlock, groups: NodeGroups) -> np.ndarray:
    """For each column: the share to keep, so that it is filled in as often for labelled nodes as for the others."""
    if sp.issparse(block.values):
        feature_of_column = _feature_numbers(block)
        filled = _by_feature(block.values, feature_of_column)
    else:
        feature_of_column, filled = np.arange(block.values.shape[1]), ~np.isnan(block.values)
    labelled, unlabelled = _holder_counts(filled, block, groups)
    if groups.are_members:  # they may differ from the others in any way
        return 1.0 * ~groups.lack(labelled, unlabelled)[feature_of_column]
    shares = (unlabelled / groups.unlabelled.sum()) / np.maximum(labelled / groups.labelled.sum(), 1e-12)
    is_no_chance = (
        chance_of_so_few(unlabelled, labelled + unlabelled, groups.unlabelled_share) * len(shares) < FALSE_ALARM
    )
    is_rarer = (shares < _THINNING_SHARE) & is_no_chance & groups.matters(labelled)
    return np.where(is_rarer, shares * (shares >= _DROPPING_SHARE), 1)[feature_of_column]


def _by_values(block: FeatureBlock, groups: NodeGroups) -> np.ndarray:
    """Flag the columns in which the unlabelled nodes have only a filler, such as 0 or "unknown"."""
    if not sp.issparse(block.values):
        return groups.lack(*_holder_counts(_differs_from_filler(block, groups), block, groups))
    labelled, unlabelled = _holder_counts(block.values != 0, block, groups)
    is_filler = 2 * unlabelled > groups.unlabelled.sum()
    is_lacking = groups.lack(
        np.where(is_filler, groups.labelled.sum() - labelled, labelled),
        np.where(is_filler, groups.unlabelled.sum() - unlabelled, unlabelled),
    )
    if block.name in TOKEN_BLOCKS:  # also where each of a feature's other values is too rare to tell
        feature_of_column = _feature_numbers(block)
        has_others = _by_feature(
            block.values[:, ~is_filler], feature_of_column[~is_filler], feature_of_column.max() + 1
        )
        is_lacking |= groups.lack(*_holder_counts(has_others, block, groups))[feature_of_column]
    return is_lacking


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


def _warn_of_shares(names: list[list[Hashable]], shares: list[np.ndarray]) -> None:
    by_name: dict[Hashable, list[float]] = {}
    for block_names, block_shares in zip(names, shares, strict=True):
        for name, share in zip(block_names, block_shares.tolist(), strict=True):
            by_name.setdefault(name, []).append(share)
    if dropped := [name for name, of_columns in by_name.items() if min(of_columns) == 0]:
        warn(
            f"Labelled nodes have values in the feature {some(dropped)} that the other nodes lack. Those are set "
            "aside, since they cannot help to predict. Fill them in for the other nodes, or leave the feature out."
        )
    if thinned := [name for name, of_columns in by_name.items() if 0 < min(of_columns) < 1]:
        warn(
            f"The feature {some(thinned)} is filled in more often for labelled nodes than for the others. "
            "It is set aside for some of the labelled, so that the report holds for the others."
        )
