"""Leaving out the features that only labelled nodes have, and those that are the label by their name."""

import dataclasses
import itertools
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.labels.resemblance.feature_counts import feature_names, filled_counts, lacking_values, shares_by_presence
from nx_rnce.labels.resemblance.groups import HOW_TO_KEEP, NodeGroups

_USUAL_SHARE = 0.9


def shares_to_keep(graph: CSRGraph, groups: NodeGroups, label_names: Collection[Hashable]) -> list[np.ndarray]:
    """For each block and column, the share of the labelled nodes that keep it. With 0 it is dropped for all nodes."""
    blocks = graph.features or ()
    shares = [np.ones(block.values.shape[1]) for block in blocks]
    if groups.unlabelled.any():
        shares = [shares_by_presence(block, groups) * ~lacking_values(block, groups) for block in blocks]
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


def usual_features_missing(graph: CSRGraph, labelled_rows: np.ndarray, rows: np.ndarray) -> list[Hashable]:
    """The features that nearly all labelled nodes have, and most of these `rows` lack."""
    groups = NodeGroups.of(labelled_rows, np.isin(np.arange(len(graph)), rows), are_members=False)
    missing: list[Hashable] = []
    for block in graph.features or ():
        labelled, others, feature_of_column = filled_counts(block, groups)
        is_missing = (labelled > _USUAL_SHARE * len(labelled_rows)) & (2 * others < len(rows))
        missing += itertools.compress(feature_names(block), is_missing[feature_of_column])
    return list(dict.fromkeys(missing))


def _thinned(values: np.ndarray | sp.csr_array, shares: np.ndarray, draws: np.ndarray) -> np.ndarray | sp.csr_array:
    if isinstance(values, np.ndarray):
        return np.where(draws[:, None] < shares, values, np.float32(np.nan))
    values = values.copy()
    values.data *= np.repeat(draws, np.diff(values.indptr)) < shares[values.indices]
    values.eliminate_zeros()
    return values


def _warn_of_shares(names: list[list[Hashable]], shares: list[np.ndarray]) -> None:
    by_name: dict[Hashable, list[float]] = {}
    for block_names, block_shares in zip(names, shares, strict=True):
        for name, share in zip(block_names, block_shares.tolist(), strict=True):
            by_name.setdefault(name, []).append(share)
    if dropped := [name for name, of_columns in by_name.items() if min(of_columns) == 0]:
        warn(
            f"Among the features, labelled nodes have values of {some(dropped)} that the other nodes lack. Those are "
            f"set aside, since they cannot help to predict. {HOW_TO_KEEP}"
        )
    if thinned := [name for name, of_columns in by_name.items() if 0 < min(of_columns) < 1]:
        warn(
            f"The feature {some(thinned)} is filled in more often for labelled nodes than for the others. "
            "It is set aside for some of the labelled, so that the report holds for the others."
        )
