"""Features of any kind as one dense table of few columns."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_norms, row_slices, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix, table_bytes
from nx_rnce._core.linalg.principal import principal_components
from nx_rnce._core.linalg.products import scaled
from nx_rnce._core.runtime.machine import require_memory
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.methods.features.coherence import coherence

# So few columns of numbers are measurements, even if most of their values are 0.
_FEW_COLUMNS = 32
# A part with fewer columns than this weighs less than the others.
_FULL_PART = 8
_SAMPLE, _LOOK_ALIKES = 20_000, 25
# The features are reduced to as many columns as make so many cells, within these bounds.
_CELLS, _FEWEST_COLUMNS, _MOST_COLUMNS = 4_000_000, 128, 512


class Encoded(NamedTuple):
    """A row for each node of the graph, of mean 0 among those that have features, and of zeros for the others."""

    table: PaddedMatrix
    present: np.ndarray
    coherence: float  # the highest of its parts


class Part(NamedTuple):
    """Row `i` of `values` belongs to the graph's row `rows[i]`."""

    rows: np.ndarray
    values: Any  # TF-IDF rows, sparse; or standardized measurements, dense


def encode(graph: CSRGraph, fewest_columns: int, pool: ThreadPool, generator: np.random.Generator) -> Encoded:
    """The graph's features, reduced to as many columns as its size allows."""
    nodes, parts = len(graph), list(parts_of(graph.features or ()))
    columns = max(min(_CELLS // nodes, _MOST_COLUMNS), _FEWEST_COLUMNS, fewest_columns)
    width = sum(min(part.values.shape[1], columns) for part in parts)
    needed = table_bytes(nodes, max(3 * min(width, columns), width + columns))
    require_memory(needed, f"Encoding the features of {nodes:,} nodes", "Pass fewer of them, or a lower dim.")
    highest = max((coherence(part.values, generator) for part in parts), default=0.0)
    table, present = _side_by_side(parts, nodes, columns, pool, generator)
    if not present.any():
        raise ValueError(
            "The features are missing, or the same, for all nodes. Pass some that differ, or none. "
            "update needs those of the old nodes too."
        )
    normalize(table.values, present)
    centre(table.values, present)
    return Encoded(table, present, highest)


def look_alikes(blocks: Sequence[FeatureBlock], among: np.ndarray, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Of the flagged nodes, those whose features are closest to one `row`'s, and weights for them that sum to 1."""
    distances, is_compared = np.zeros(len(among)), np.zeros(len(among), bool)
    for rows, values in parts_of(blocks):
        if len(at := np.flatnonzero(rows == row)):
            if sp.issparse(values):
                squares = 2 - 2 * (values @ values[at].toarray()[0])
            else:
                squares = row_norms(values - values[at]) ** 2 / values.shape[1]
            # A node that lacks this part is as far as most are.
            distances[rows] += min(values.shape[1] / _FULL_PART, 1) * (squares - 2)
            is_compared[rows] = True
    if not len(rows := np.flatnonzero(among & is_compared)):
        raise ValueError("No node of this kind has any of these features. Pass some that the graph's nodes have.")
    rows = rows[np.argsort(distances[rows], kind="stable")[:_LOOK_ALIKES]]
    gaps = distances[rows] - distances[rows[0]]
    weights = np.exp(-2 * gaps / (gaps.max() + 1e-6))
    return rows, weights / weights.sum()


def normalize(values: np.ndarray, present: np.ndarray) -> None:
    """Give the rows length 1. Few columns have their meaning in the length too, so those get it only on average."""
    if values.shape[1] > _FEW_COLUMNS:
        unit_rows(values, out=values)
    else:
        values /= np.sqrt(np.mean(row_norms(values)[present] ** 2)) or 1


def centre(values: np.ndarray, present: np.ndarray, share: float = 1.0) -> None:
    """Subtract their mean, or a share of it, from the flagged rows. The others are zero."""
    mean = share * values.sum(axis=0, dtype=np.float64) / present.sum()
    np.subtract(values, mean.astype(np.float32), out=values, where=present[:, None])


def parts_of(blocks: Sequence[FeatureBlock]) -> Iterator[Part]:
    """Each block's measurements and its counts, without the rows that have none. Dense or sparse, they are the same."""
    for block in blocks:
        measured = _are_measurements(block)
        for columns, encode in (measured, _standardized), (~measured, _tf_idf):
            if columns.any():
                values, present = encode(block.values if columns.all() else block.values[:, columns])
                if present.any() and values.shape[1]:
                    yield Part(block.rows[present], values if present.all() else values[present])


def _side_by_side(
    parts: list[Part], nodes: int, columns: int, pool: ThreadPool, generator: np.random.Generator
) -> tuple[PaddedMatrix, np.ndarray]:
    """The parts, each centred and of like size, in at most `columns` columns. The list is used up, to free memory."""
    present, reduced = np.zeros(nodes, bool), []
    while parts:
        rows, values = parts.pop(0)
        weight = min(values.shape[1] / _FULL_PART, 1)
        if sp.issparse(values) or values.shape[1] > columns:
            values = principal_components(values, columns, pool, generator)
        values -= values.mean(axis=0, dtype=np.float64).astype(np.float32)
        variance = float(np.mean(row_norms(values) ** 2, dtype=np.float64))
        # Where all rows are the same, rounding is all that is left.
        if variance > 1e-9:
            values *= np.float32(np.sqrt(weight / variance))
            present[rows] = True
            reduced.append(Part(rows, values))
    table, first = PaddedMatrix(nodes, max(sum(part.values.shape[1] for part in reduced), 1)), 0
    while reduced:
        rows, values = reduced.pop(0)
        table.values[rows, first : first + values.shape[1]] = values
        first += values.shape[1]
    if first > columns:
        table = PaddedMatrix.of(principal_components(table.values, columns, pool, generator))
    return table, present


def _sample(values: Any) -> Any:
    return values[:: -(-values.shape[0] // _SAMPLE)]


def _are_measurements(block: FeatureBlock) -> np.ndarray:
    """Flag the columns that are no counts: those that are mostly other than 0, and not only 0 and 1."""
    count = block.values.shape[1]
    if count <= _FEW_COLUMNS and block.name not in ("categories", "words"):
        return np.ones(count, bool)
    sample = _sample(block.values)
    if not sp.issparse(sample):
        return (2 * np.count_nonzero(sample, axis=0) > len(sample)) & ((sample != 0) & (sample != 1)).any(axis=0)
    filled, varied = (np.bincount(own, minlength=count) for own in (sample.indices, sample.indices[sample.data != 1]))
    return (2 * filled > sample.shape[0]) & (varied > 0) & (block.name not in ("categories", "words"))


def _standardized(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Columns of mean 0 and variance 1, with their tails drawn in and the mean for a missing value."""
    # Sparse columns that come here are few or mostly filled, and take no more room like this.
    result = values.toarray() if sp.issparse(values) else np.array(values, np.float32, order="C")
    present, median, spread = np.zeros(len(result), bool), *np.zeros((2, result.shape[1]))
    for column, own in enumerate(_sample(result).T):
        own = own[~np.isnan(own)].astype(float)
        if len(own):
            median[column] = np.median(own)
            away = np.abs(own - median[column])
            spread[column] = np.median(away[away > 0]) if away.any() else 0
    sums, squares, counts = np.zeros((3, result.shape[1]))
    for some in row_slices(*result.shape):
        own = np.arcsinh((result[some] - median) / (3 * divisors(spread)))
        known = ~np.isnan(own)
        result[some], present[some], own = own, known.any(axis=1), np.where(known, own, 0)
        sums, squares, counts = sums + own.sum(axis=0), squares + (own**2).sum(axis=0), counts + known.sum(axis=0)
    mean = sums / divisors(counts)
    deviation = np.sqrt(np.maximum(squares / divisors(counts) - mean**2, 0))
    for some in row_slices(*result.shape):
        result[some] = np.nan_to_num((result[some] - mean) / divisors(deviation))
    return result if deviation.all() else result[:, deviation > 0], present


def _tf_idf(values: Any) -> tuple[sp.csr_array, np.ndarray]:
    """Unit rows of damped counts, in which a rare column counts for more. Columns that no node has are left out."""
    counts = sp.csr_array(values, dtype=np.float32, copy=True)
    counts.data = np.sign(counts.data) * np.log1p(np.abs(counts.data))
    counts.data[np.isnan(counts.data)] = 0
    counts.eliminate_zeros()
    present, owners = np.diff(counts.indptr) > 0, np.bincount(counts.indices, minlength=counts.shape[1])
    counts.data *= (1 + np.log((1 + present.sum()) / (1 + owners))).astype(np.float32)[counts.indices]
    squares = sp.csr_array((counts.data.astype(float) ** 2, counts.indices, counts.indptr), shape=counts.shape)
    counts = scaled(counts, 1 / divisors(np.sqrt(squares.sum(axis=1))))
    return counts if owners.all() else counts[:, owners > 0], present
