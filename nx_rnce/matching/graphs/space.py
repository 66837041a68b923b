"""From a graph's counts of patterns to its vector.

The roots of the counts, at length 1, are projected onto their principal directions. If a graph has unusually many
other patterns, they are hashed into a few further columns, so that it is not taken for a familiar one.
The last two columns hold the graph's size.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, unit_rows
from nx_rnce._core.linalg.principal import gram, leading_axes, principal_basis, times
from nx_rnce._core.linalg.products import scaled, sparse_product
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.matching.graphs.collection import Collection
from nx_rnce.matching.graphs.patterns import Cuts, count_patterns

MIN_DIM = 16
_MOST_PATTERNS = 50_000
_DIM_PER_HASHED_COLUMN = 16
# Only the strangest of the first graphs get hashed columns. For the others those would be noise.
_STRANGE_QUANTILE = 0.99
_SIZE_COLUMNS = 2
# Twice the nodes and edges move a vector by about a tenth.
_SIZE_WEIGHT = 0.1
_CUTS = "cuts."


class GraphSpace(NamedTuple):
    """What places a graph among the first ones. Vectors keep it as plain arrays."""

    patterns: np.ndarray  # rising
    basis: np.ndarray  # a row for each pattern
    usual_size: np.ndarray  # the logs of the numbers of nodes and edges
    usual_uncovered: np.ndarray  # the share of a graph's patterns that may be missing from `patterns`
    cuts: Cuts

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: values for name, values in self._asdict().items() if name != "cuts"}
        return arrays | {_CUTS + name: cuts for name, cuts in self.cuts.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "GraphSpace":
        cuts = {name.removeprefix(_CUTS): cuts for name, cuts in arrays.items() if name.startswith(_CUTS)}
        return cls(arrays["patterns"], arrays["basis"], arrays["usual_size"], arrays["usual_uncovered"], cuts)


def fit_space(
    collection: Collection, dim: int, pool: ThreadPool, generator: np.random.Generator
) -> tuple[GraphSpace, np.ndarray]:
    """The space of a collection, and its graphs' vectors."""
    cuts: Cuts = {}
    patterns, counts = count_patterns(collection, cuts, learns_cuts=True)
    profiles = _profiles(counts)
    directions = dim - dim // _DIM_PER_HASHED_COLUMN - _SIZE_COLUMNS
    # A few graphs are kept exactly. Among many, a pattern that only one has says nothing of likeness.
    frequencies = np.bincount(counts.indices, minlength=len(patterns))
    commonest = np.argsort(-frequencies, kind="stable")[:_MOST_PATTERNS]
    kept = np.sort(commonest[frequencies[commonest] > (len(collection.sizes) > directions)])
    basis = np.zeros((len(kept), directions), np.float32)
    if len(kept):
        matrix = profiles[:, kept]
        rough = principal_basis(matrix, directions, pool, generator)
        projected = sparse_product(matrix, rough, pool)
        basis[:, : rough.shape[1]] = times(rough, leading_axes(gram(projected, projected, pool), directions)[1], pool)
    uncovered = 1 - profiles[:, kept].power(2).sum(axis=1)
    usual_uncovered = np.array(np.quantile(uncovered[collection.sizes > 0], _STRANGE_QUANTILE) if len(kept) else 0)
    space = GraphSpace(patterns[kept], basis, _log_sizes(collection).mean(axis=0), usual_uncovered, cuts)
    return space, _vectors(space, collection, patterns, profiles, dim, pool)


def place(space: GraphSpace, collection: Collection, dim: int, pool: ThreadPool) -> np.ndarray:
    """The vectors of further graphs."""
    patterns, counts = count_patterns(collection, space.cuts, learns_cuts=False)
    return _vectors(space, collection, patterns, _profiles(counts), dim, pool)


def _profiles(counts: sp.csr_array) -> sp.csr_array:
    return scaled(counts.sqrt(), 1 / divisors(np.sqrt(counts.sum(axis=1))))


def _log_sizes(collection: Collection) -> np.ndarray:
    edges = np.diff(np.searchsorted(np.sort(collection.sources), np.append(0, collection.sizes.cumsum())))
    return np.log1p(np.column_stack([collection.sizes, edges]))


def _vectors(
    space: GraphSpace, collection: Collection, patterns: np.ndarray, profiles: sp.csr_array, dim: int, pool: ThreadPool
) -> np.ndarray:
    is_covered = np.isin(patterns, space.patterns)
    basis = space.basis[np.searchsorted(space.patterns, patterns[is_covered])]
    others = patterns[~is_covered]
    width = dim - basis.shape[1] - _SIZE_COLUMNS
    columns, signs = (others >> np.uint64(1)) % np.uint64(width), np.where(others % np.uint64(2), -1, 1)
    hashing = sp.csr_array(
        (signs, (np.arange(len(others)), columns.astype(np.int64))), (len(others), width), np.float32
    )
    uncovered = profiles[:, ~is_covered]
    strangeness = np.maximum(uncovered.power(2).sum(axis=1) - space.usual_uncovered, 0) / (
        1 - space.usual_uncovered + 1e-6
    )
    parts = [
        sparse_product(profiles[:, is_covered], basis, pool),
        np.sqrt(strangeness)[:, None] * unit_rows((uncovered @ hashing).toarray()),
        _SIZE_WEIGHT * (_log_sizes(collection) - space.usual_size),
    ]
    vectors = np.hstack(parts, dtype=np.float32)
    # Graphs without nodes are like each other, and a vector of zeros would have no cosine.
    vectors[collection.sizes == 0, -_SIZE_COLUMNS:] = -(_SIZE_COLUMNS**-0.5)
    return vectors
