"""Features of any kind as one dense table of few columns, and the nodes whose features are closest to one node's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix, table_bytes
from nx_rnce._core.linalg.principal import principal_components
from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.methods.features.coherence import coherence
from nx_rnce.methods.features.parts import MAX_NARROW_COLUMNS, FeaturePart, feature_parts

# The table gets as many columns as fit in this many cells, within the two bounds.
_TABLE_CELLS = 4_000_000
_MIN_COLUMNS = 128
_MAX_COLUMNS = 512
_LOOK_ALIKES = 25


class EncodedFeatures(NamedTuple):
    """The features as a table with a row for each node of the graph."""

    table: PaddedMatrix  # centred among the nodes that have features, and zero for the others
    present: np.ndarray  # flags for the nodes that have features
    coherence: float  # the highest among the parts


def encode(graph: CSRGraph, min_columns: int, pool: ThreadPool, generator: np.random.Generator) -> EncodedFeatures:
    """Encode the graph's features as one table. The larger the graph, the fewer columns it has."""
    node_count = len(graph)
    parts = list(feature_parts(graph.features or ()))
    columns = max(min(_TABLE_CELLS // node_count, _MAX_COLUMNS), _MIN_COLUMNS, min_columns)
    joined_width = sum(min(part.values.shape[1], columns) for part in parts)
    peak_width = max(3 * min(joined_width, columns), joined_width + columns)
    require_memory(
        table_bytes(node_count, peak_width),
        f"Encoding the features of {node_count:,} nodes",
        "Pass fewer of them, or a lower dim.",
    )
    highest_coherence = max((coherence(part.values, generator) for part in parts), default=0.0)
    table, present = _join_parts(parts, node_count, columns, pool, generator)
    if not present.any():
        raise ValueError(
            "The features are missing, or the same, for all nodes. Pass some that differ, or none. "
            "update needs those of the old nodes too."
        )
    normalize_rows(table.values, present)
    mean = table.values.sum(axis=0, dtype=np.float64) / present.sum()
    np.subtract(table.values, mean.astype(np.float32), out=table.values, where=present[:, None])
    return EncodedFeatures(table, present, highest_coherence)


def look_alikes(blocks: Sequence[FeatureBlock], among: np.ndarray, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the flagged nodes whose features are closest to those of `row`, and weights for them that sum to 1."""
    distances = np.zeros(len(among))
    is_compared = np.zeros(len(among), bool)
    for part in feature_parts(blocks):
        query = part.values[np.flatnonzero(part.rows == row)]
        if query.shape[0] == 0:
            continue
        if sp.issparse(query):
            squared_distances = 2 - 2 * (part.values @ query.toarray()[0])
        else:
            squared_distances = row_norms(part.values - query) ** 2 / query.shape[1]
        # Unrelated rows have a squared distance of 2. A node that lacks this part counts as unrelated in it.
        distances[part.rows] += part.weight * (squared_distances - 2)
        is_compared[part.rows] = True
    candidates = np.flatnonzero(among & is_compared)
    if len(candidates) == 0:
        raise ValueError("No node of this kind has any of these features. Pass some that the graph's nodes have.")
    nearest = candidates[np.argsort(distances[candidates], kind="stable")[:_LOOK_ALIKES]]
    gaps = distances[nearest] - distances[nearest[0]]
    weights = np.exp(-2 * gaps / (gaps.max() + 1e-6))
    return nearest, weights / weights.sum()


def normalize_rows(values: np.ndarray, present: np.ndarray) -> None:
    """Scale the rows to length 1, in place. In a narrow table a row's length has meaning, so only the average is 1."""
    if values.shape[1] > MAX_NARROW_COLUMNS:
        unit_rows(values, out=values)
    else:
        values /= np.sqrt(np.mean(row_norms(values)[present] ** 2)) or 1


def _join_parts(
    parts: list[FeaturePart], node_count: int, columns: int, pool: ThreadPool, generator: np.random.Generator
) -> tuple[PaddedMatrix, np.ndarray]:
    """Put the parts side by side in at most `columns` columns, each centred and with its weight as its variance.

    Also returns flags for the nodes that have features. The list is emptied, to free memory early.
    """
    present = np.zeros(node_count, bool)
    reduced = []
    while parts:
        weight = parts[0].weight
        rows, values = parts.pop(0)
        if sp.issparse(values) or values.shape[1] > columns:
            values = principal_components(values, columns, pool, generator)
        values -= values.mean(axis=0, dtype=np.float64).astype(np.float32)
        variance = float(np.mean(row_norms(values) ** 2, dtype=np.float64))
        # If all rows were the same, only rounding errors are left.
        if variance > 1e-9:
            values *= np.float32(np.sqrt(weight / variance))
            present[rows] = True
            reduced.append(FeaturePart(rows, values))
    width = sum(part.values.shape[1] for part in reduced)
    table = PaddedMatrix(node_count, max(width, 1))
    first = 0
    while reduced:
        rows, values = reduced.pop(0)
        table.values[rows, first : first + values.shape[1]] = values
        first += values.shape[1]
    if width > columns:
        table = PaddedMatrix.of(principal_components(table.values, columns, pool, generator))
    return table, present
