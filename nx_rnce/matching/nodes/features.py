"""The features of two graphs in one space."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms
from nx_rnce._core.runtime.messages import warn
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.graph.typed import with_more_nodes
from nx_rnce.methods.features.encoding import encode
from nx_rnce.methods.features.parts import TOKEN_BLOCKS


def joint_features(
    graphs: Sequence[CSRGraph], pool: ThreadPool, generator: np.random.Generator
) -> tuple[list[np.ndarray] | list[None], list[np.ndarray]]:
    """For each graph, its nodes' encoded features or None, and codes that are equal for equal features."""
    first, second = graphs
    of_second = {block.name: block for block in second.features or ()}
    stacked = (
        _stacked(block, of_second[block.name], len(first)) for block in first.features or () if block.name in of_second
    )
    blocks = tuple(block for block in stacked if len(block.columns))
    if not blocks:
        if first.features or second.features:
            warn("The features are not used, since the graphs have none in common. Give both the same columns.")
        return [None, None], [np.zeros(len(graph), np.int64) for graph in graphs]
    both = with_more_nodes(dataclasses.replace(first, node_types=None, relations=None), second.nodes)
    values = encode(dataclasses.replace(both, features=blocks), 0, pool, generator).table.values
    values /= np.sqrt(np.mean(row_norms(values) ** 2))
    return np.split(values, [len(first)]), np.split(_codes(blocks, len(both), generator), [len(first)])


def _stacked(one: FeatureBlock, other: FeatureBlock, offset: int) -> FeatureBlock:
    """The rows of both blocks, with the columns that both have."""
    are_numbered = list(one.columns) == list(range(len(one.columns))) and one.name not in TOKEN_BLOCKS
    if are_numbered and len(one.columns) != len(other.columns):
        raise ValueError(
            f"The graphs' matrices of features have {len(one.columns):,} and {len(other.columns):,} columns. "
            "Give both the same columns, or pass tables whose columns have names."
        )
    place_in_other = {column: place for place, column in enumerate(other.columns)}
    places = [place for place, column in enumerate(one.columns) if column in place_in_other]
    columns = [one.columns[place] for place in places]
    parts = one.values[:, places], other.values[:, [place_in_other[column] for column in columns]]
    values = sp.vstack(list(map(sp.csr_array, parts)), "csr") if any(map(sp.issparse, parts)) else np.vstack(parts)
    return FeatureBlock(one.name, columns, np.append(one.rows, other.rows + offset), values)


def _codes(blocks: Sequence[FeatureBlock], count: int, generator: np.random.Generator) -> np.ndarray:
    """By a random projection, which only equal rows share."""
    sums = np.zeros(count)
    for block in blocks:
        cells = sp.csr_array(block.values if sp.issparse(block.values) else np.nan_to_num(block.values), dtype=float)
        sums[block.rows] += cells.sorted_indices() @ generator.random(cells.shape[1])
    return pd.factorize(sums)[0].astype(np.int64)
