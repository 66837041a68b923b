"""One round's candidate pairs, and what speaks for each of them, given the beliefs of the round before."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import multiply_add, normalize, sparse_product
from nx_rnce._core.linalg.rows import dot
from nx_rnce._core.linalg.search import best_scores
from nx_rnce._core.linalg.simd import TiledRows
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.matching.nodes.beliefs import NONE, Beliefs
from nx_rnce.matching.nodes.sides import Side
from nx_rnce.matching.nodes.witnesses import SUMS, Partners, count_witnesses

# The columns of evidence. Each has a weight that learning starts from, and one for a start without known pairs.
WEIGHTS = {
    "constant": (-3.0, 0.0),
    "witnesses": (1.0, 2.0),
    "witnesses, hubs discounted": (2.0, 1.0),
    "share of the first's matched neighbours": (2.0, 3.0),
    "share of the second's matched neighbours": (2.0, 0.0),
    "the first's neighbours that are no witness": (-1.0, -2.0),
    "the second's neighbours that are no witness": (-0.5, -0.5),
    "witnesses by another relation or direction": (-2.0, -2.0),
    "witnesses by another weight": (-1.0, -1.0),
    "same surroundings, near": (2.0, 0.0),
    "same surroundings, far": (2.0, 0.0),
    "the first has more edges": (-2.0, -3.0),
    "the second has more edges": (-1.0, -0.5),
    "the second's degree": (0.0, 0.0),
    "different shape": (-0.5, -0.5),
    "distance of the features": (-1.0, -1.0),
    "unequal features": (-3.0, -3.0),
    "same features nearby": (2.0, 1.0),
}
PRIOR_WEIGHTS, BLIND_WEIGHTS = np.array(list(WEIGHTS.values()), np.float32).T

# A node's candidates: those with most witnesses, its likeliest of the round before, and its look-alikes.
_PROPOSED, _KEPT, _LOOK_ALIKES = 16, 6, 10
_MIN_WITNESS_CHANCE = 0.02
# Two hubs would witness more pairs than this, and say little about any.
_MAX_PAIRS_PER_WITNESS = 1e6
# A node that another has claimed is proposed less readily, by this share.
_CLAIM_DISCOUNT = 0.8
_SKETCH_DIM = 128
# The weights of the parts of a look-alike's vector, where each sketch has 1.
_SHAPE_WEIGHT, _FEATURE_WEIGHT, _TYPE_WEIGHT = 0.7, 1.5, 10.0
_TYPE_DIM = 8
_TASKS = 32


class Surroundings(NamedTuple):
    """Each matched pair has a random mark. A node's unit rows sum the marks up to two and up to six steps away."""

    near: PaddedMatrix
    far: PaddedMatrix

    @classmethod
    def of(cls, side: Side, marks: np.ndarray, pool: ThreadPool) -> "Surroundings":
        far = PaddedMatrix.of(marks)
        spare, near = far.zeros_like(), far.zeros_like()
        multiply_add(side.spreading, far, spare, pool, (1.0, 0.0, 0.0))
        for table, out in (spare, near), (near, spare), (spare, far), (far, spare), (spare, far):
            multiply_add(side.spreading, table, out, pool, (1.0, 0.5, 0.0))
        normalize(near, pool)
        normalize(far, pool)
        return cls(near, far)


class PairEvidence:
    """The nodes of `known` pairs get no candidates, and are none. Without `look_alikes`, new ones are sought."""

    def __init__(
        self,
        sides: tuple[Side, Side],
        beliefs: Beliefs,
        known: np.ndarray,
        look_alikes: np.ndarray | None,
        stream: Stream,
        pool: ThreadPool,
    ) -> None:
        first, second = self._sides = sides
        chances = beliefs.matrix(len(second), _MIN_WITNESS_CHANCE)
        claimed = chances.sum(axis=0)
        marks = stream.generator().random((len(second), _SKETCH_DIM), np.float32) - 0.5
        self._surroundings = (
            Surroundings.of(first, sparse_product(chances, marks, pool), pool),
            Surroundings.of(second, marks * claimed[:, None], pool),
        )
        self.look_alikes = self._find_look_alikes() if look_alikes is None else look_alikes

        chances.data *= _degree_products(sides, chances, 0) <= _MAX_PAIRS_PER_WITNESS
        chances.eliminate_zeros()
        partners = Partners(chances.indptr, chances.indices, chances.data, _degree_products(sides, chances, 1) ** -0.25)
        self._matched_neighbours = first.adjacency @ chances.sum(axis=1), second.adjacency @ chances.sum(axis=0)
        appeal = (1 - _CLAIM_DISCOUNT * np.minimum(claimed, 1)) / np.sqrt(1 + self._matched_neighbours[1])
        appeal[known[:, 1]] = 0

        proposed = np.empty((len(first), _PROPOSED), np.int32)
        self.candidates = np.hstack([proposed, beliefs.likeliest(_KEPT), self.look_alikes])
        self._sums = np.empty((*self.candidates.shape, SUMS), np.float32)

        def count(start: int, stop: int) -> None:
            results = self.candidates[start:stop], self._sums[start:stop]
            count_witnesses(first.edges, second.edges, partners, appeal, start, _PROPOSED, stream.key, *results)

        pool.for_slices(count, len(first), -(-len(first) // _TASKS))
        self.candidates[known[:, 0]] = NONE

    def _find_look_alikes(self) -> np.ndarray:
        """The nearest by surroundings, shape and features. They are candidates even without a witness."""
        most_types = max(side.edges.types.max() for side in self._sides) + 1
        type_marks = _TYPE_WEIGHT * np.random.default_rng(0).random((most_types, _TYPE_DIM), np.float32)
        tables = []
        for side, (near, far) in zip(self._sides, self._surroundings, strict=True):
            parts = [near.values, far.values, _SHAPE_WEIGHT * side.shape, type_marks[side.edges.types]]
            if side.features is not None:
                parts += [_FEATURE_WEIGHT * side.features.values.values, side.features.nearby.values]
            tables.append(np.hstack([*parts, np.zeros((len(side), 1), np.float32)]))
        queries, candidates = tables
        centre = candidates.mean(axis=0)
        queries -= centre
        candidates -= centre
        # With this last column, the highest dot product is the least distance.
        queries[:, -1], candidates[:, -1] = 1, -(row_norms(candidates) ** 2) / 2
        barred = sp.csr_array((len(queries), len(candidates)), dtype=bool)
        found, scores = best_scores(queries, candidates, _LOOK_ALIKES, barred, recall=0.8)
        return np.where(np.isfinite(scores), found, NONE)

    def columns(self, rows: np.ndarray) -> np.ndarray:
        """For each of these rows and each of its candidates, the values in the order of WEIGHTS."""
        first, second = self._sides
        candidates = np.maximum(self.candidates[rows], 0)
        plain, discounted, same_kind, same_weight = np.moveaxis(self._sums[rows], -1, 0)
        of_first, of_second = self._matched_neighbours[0][rows, None], self._matched_neighbours[1][candidates]
        gaps = first.shape[rows, None] - second.shape[candidates]

        def dots(left: PaddedMatrix, right: PaddedMatrix) -> np.ndarray:
            return _dot_products(left.rows, rows, right.rows, candidates)

        columns = [np.ones_like(plain), _damped(plain), np.log1p(6 * discounted)]
        columns += [plain / (of_first + 0.5), plain / (of_second + 0.5)]
        columns += map(_damped, (of_first - plain, of_second - plain, plain - same_kind, plain - same_weight))
        columns += map(dots, *self._surroundings)
        columns += [np.maximum(gaps[..., 0], 0), np.maximum(-gaps[..., 0], 0)]
        columns += [second.shape[candidates, 0] - second.mean_log_degree, np.abs(gaps[..., 1:]).sum(axis=-1)]
        if first.features is None or second.features is None:
            columns += [np.zeros_like(plain)] * 3
        else:
            squares = first.features.squared_norms[rows, None] + second.features.squared_norms[candidates]
            columns += [
                np.sqrt(np.maximum(squares - 2 * dots(first.features.values, second.features.values), 0)),
                first.edges.feature_codes[rows, None] != second.edges.feature_codes[candidates],
                dots(first.features.nearby, second.features.nearby),
            ]
        return np.stack(columns, axis=-1, dtype=np.float32)


def _degree_products(sides: tuple[Side, Side], pairs: sp.csr_array, added: int) -> np.ndarray:
    first_degrees = np.repeat(sides[0].degrees, np.diff(pairs.indptr))
    return (first_degrees + added) * (sides[1].degrees[pairs.indices] + added)


def _damped(counts: np.ndarray) -> np.ndarray:
    """Like the count while that is small, and then like its root: the neighbours of a node are not independent."""
    return 2 * (np.sqrt(np.maximum(counts, 0) + 1) - 1)


@compiled
def _dot_products(left: TiledRows, rows: np.ndarray, right: TiledRows, candidates: np.ndarray) -> np.ndarray:
    products = np.empty(candidates.shape, np.float32)
    for position in range(len(rows)):
        for place in range(candidates.shape[1]):
            products[position, place] = dot(left, rows[position], right, candidates[position, place])
    return products
