"""Features on a common scale: measurements are standardized, and counts become TF-IDF."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_slices
from nx_rnce._core.linalg.products import scaled
from nx_rnce.graph.csr import FeatureBlock

# Up to this many columns are a narrow table. Its columns are measurements, even if most of their values are 0.
MAX_NARROW_COLUMNS = 32
# A part with fewer columns than this gets less weight, so that one column does not count as much as a whole text.
_FULL_WEIGHT_COLUMNS = 8
# The blocks whose columns are (feature, value) pairs.
TOKEN_BLOCKS = "categories", "words"
_SAMPLE_ROWS = 20_000
# Values are nearly unchanged within this many median deviations. Beyond that they grow like a logarithm.
_LINEAR_RANGE = 3

Scales = dict[str, Any]


class FeaturePart(NamedTuple):
    """Columns that are scaled alike. Row `i` of `values` belongs to the graph's row `rows[i]`."""

    rows: np.ndarray
    values: Any  # sparse TF-IDF, or dense standardized measurements

    @property
    def weight(self) -> float:
        """How much the part counts beside others, at most 1."""
        return min(self.values.shape[1] / _FULL_WEIGHT_COLUMNS, 1)


def feature_parts(blocks: Sequence[FeatureBlock], scales: Scales | None = None) -> Iterator[FeaturePart]:
    """Split each block into its measurements and its counts, and scale them. Rows without a value are left out.

    A dense block and a sparse one with the same values give the same parts. Empty `scales` are filled in. Given those
    again, blocks with more rows are scaled as the first were.
    """
    scales = {} if scales is None else scales
    for number, block in enumerate(blocks):
        if str(number) not in scales:
            scales[str(number)] = {"is_measurement": _flag_measurements(block), "measurements": {}, "counts": {}}
        of_block = scales[str(number)]
        is_measurement = of_block["is_measurement"]
        for columns, scale, name in (
            (is_measurement, _standardize, "measurements"),
            (~is_measurement, _tf_idf, "counts"),
        ):
            if not columns.any():
                continue
            values, present = scale(block.values if columns.all() else block.values[:, columns], of_block[name])
            if values.shape[1]:
                yield FeaturePart(block.rows[present], values if present.all() else values[present])


def usual_values(block: FeatureBlock) -> np.ndarray:
    """The median of each column of measurements, and 0 for the counts."""
    is_measurement = _flag_measurements(block)
    sample = _sample_rows(block.values)[:, is_measurement]
    usual = np.zeros(len(is_measurement))
    usual[is_measurement] = _medians_and_spreads(sample.toarray() if sp.issparse(sample) else sample)[0]
    return usual


def _sample_rows(values: Any) -> Any:
    return values[:: math.ceil(values.shape[0] / _SAMPLE_ROWS)]


def _flag_measurements(block: FeatureBlock) -> np.ndarray:
    """Flag the columns that are not counts: those that are mostly non-zero, and have values other than 0 and 1."""
    width = block.values.shape[1]
    if block.name in TOKEN_BLOCKS:
        return np.zeros(width, bool)
    if width <= MAX_NARROW_COLUMNS:
        return np.ones(width, bool)
    sample = _sample_rows(block.values)
    if sp.issparse(sample):
        non_zeros = np.bincount(sample.indices, minlength=width)
        has_other_values = np.bincount(sample.indices[sample.data != 1], minlength=width) > 0
    else:
        non_zeros = np.count_nonzero(sample, axis=0)
        has_other_values = ((sample != 0) & (sample != 1)).any(axis=0)
    return (2 * non_zeros > sample.shape[0]) & has_other_values


def _standardize(values: Any, scales: Scales) -> tuple[np.ndarray, np.ndarray]:
    """Compress each column's outliers, give it mean 0 and variance 1, and put 0 where a value is missing.

    Constant columns are dropped. Also returns flags for the rows that have a value.
    """
    # A sparse matrix of measurements is narrow or mostly filled, so a dense one is not much larger.
    table = values.toarray() if sp.issparse(values) else np.array(values, order="C")
    medians, spreads = scales["robust"] if scales else _medians_and_spreads(_sample_rows(table))
    present = np.zeros(len(table), bool)
    sums, squares, counts = np.zeros((3, table.shape[1]))
    for rows in row_slices(*table.shape):
        compressed = np.arcsinh((table[rows] - medians) / (_LINEAR_RANGE * divisors(spreads)))
        table[rows] = compressed
        is_known = ~np.isnan(compressed)
        present[rows] = is_known.any(axis=1)
        compressed[~is_known] = 0
        sums += compressed.sum(axis=0)
        squares += (compressed**2).sum(axis=0)
        counts += is_known.sum(axis=0)
    means = sums / divisors(counts)
    deviations = np.sqrt(np.maximum(squares / divisors(counts) - means**2, 0))
    scales.setdefault("robust", np.array([medians, spreads]))
    means, deviations = scales.setdefault("standard", np.array([means, deviations]))
    for rows in row_slices(*table.shape):
        table[rows] = np.nan_to_num((table[rows] - means) / divisors(deviations))
    if not deviations.all():
        table = table[:, deviations > 0]
    return table.astype(np.float32, copy=False), present


def _medians_and_spreads(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's median, and the median of its non-zero distances from that. NaN is ignored."""
    medians, spreads = np.zeros((2, table.shape[1]))
    for position, column in enumerate(table.T):
        known = column[~np.isnan(column)].astype(float)
        if len(known):
            medians[position] = np.median(known)
            distances = np.abs(known - medians[position])
            spreads[position] = np.median(distances[distances > 0]) if distances.any() else 0
    return medians, spreads


def _tf_idf(values: Any, scales: Scales) -> tuple[sp.csr_array, np.ndarray]:
    """Compute TF-IDF from logarithmic counts, as unit rows.

    Empty columns are dropped. Also returns flags for the rows that have a value.
    """
    counts = sp.csr_array(values, dtype=np.float32, copy=True)
    counts.data = np.sign(counts.data) * np.log1p(np.abs(counts.data))
    counts.data[np.isnan(counts.data)] = 0
    counts.eliminate_zeros()
    present = np.diff(counts.indptr) > 0
    document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    idf = 1 + np.log((1 + present.sum()) / (1 + document_frequencies))
    scales.setdefault("idf", (idf * (document_frequencies > 0)).astype(np.float32))
    idf = scales["idf"]
    counts.data *= idf[counts.indices]
    squares = sp.csr_array((counts.data.astype(float) ** 2, counts.indices, counts.indptr), shape=counts.shape)
    tf_idf = scaled(counts, 1 / divisors(np.sqrt(squares.sum(axis=1))))
    if not idf.all():
        tf_idf = tf_idf[:, idf > 0]
    return tf_idf, present
