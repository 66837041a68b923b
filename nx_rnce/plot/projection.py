"""Vectors to points in the plane."""

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from nx_rnce.linalg.dense import unit_rows
from nx_rnce.linalg.top_k import top_scores

# t-SNE takes minutes beyond a few thousand points, so it lays out a sample and the others join their nearest.
_LANDMARKS, _ANCHORS = 4000, 3
_FEWEST_FOR_TSNE = 10


def project(vectors: np.ndarray, projection: str, seed: int) -> np.ndarray:
    """Vectors of one or two dimensions are left as they are."""
    if vectors.shape[1] <= 2:
        return np.pad(vectors, ((0, 0), (0, 2 - vectors.shape[1])))
    if projection == "pca" or len(vectors) < _FEWEST_FOR_TSNE:
        return PCA(2, random_state=seed).fit_transform(vectors)
    unit, generator = unit_rows(vectors.astype(np.float32)), np.random.default_rng(seed)
    landmarks = generator.permutation(len(unit))[:_LANDMARKS]
    perplexity = min(30, len(landmarks) / 2)
    placed = TSNE(perplexity=perplexity, max_iter=600, random_state=seed).fit_transform(unit[landmarks])
    points = np.empty((len(unit), 2))
    if len(landmarks) < len(unit):
        anchors = placed[top_scores(unit, unit[landmarks], _ANCHORS, sp.csr_array((len(unit), len(placed))))[0]]
        # Anchors may lie in different clusters. Stay by the nearest, or the gaps fill with strays.
        spacing = np.ptp(placed) / np.sqrt(len(placed))
        pull = np.clip((anchors - anchors[:, :1]).mean(axis=1), -spacing, spacing)
        points = anchors[:, 0] + pull + generator.normal(0, spacing / 3, points.shape)
    points[landmarks] = placed
    return points
