"""Skip-gram on sequences that the user supplies."""

import dataclasses
import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import DEFAULT_DIST, Options
from nx_rnce._core.options.signatures import Folder, Seed, runs
from nx_rnce.engine.dataset import Dataset
from nx_rnce.engine.nce import LEARNING_RATE
from nx_rnce.engine.sampling.walks import WalkBatch
from nx_rnce.engine.sampling.windows import SequenceSampler
from nx_rnce.engine.skip_gram import kernel_defaults, nce_defaults, skip_gram, window_of
from nx_rnce.engine.training_job import Training
from nx_rnce.graph import measures
from nx_rnce.io.from_sequences import from_sequences
from nx_rnce.vectors.node_vectors import NodeVectors

# By default an item is seen as often as a node in node2vec's ten walks of eighty.
_OCCURRENCES_PER_ITEM = 800
_MAX_EPOCHS = 200


def _embed(sequences: Iterable[Any], given: Options) -> NodeVectors:
    graph, items, bounds = from_sequences(sequences)
    contents = graph.indices, items, bounds
    data = Dataset(graph.nodes, measures.isolated(graph), entries=len(graph.indices), directed=False, contents=contents)
    if given.dist == DEFAULT_DIST:
        given = dataclasses.replace(given, dist=None if given.kernel else "w3")
    if given.kernel:
        refuse_unused("with a kernel loss", dist=given.dist, beta=given.beta, gamma=given.gamma)
    else:
        refuse_unused("without a kernel", sigma=given.sigma, alpha=given.alpha)
    epochs = min(math.ceil(_OCCURRENCES_PER_ITEM * data.active / len(items)), _MAX_EPOCHS)
    defaults = kernel_defaults(given) if given.kernel else nce_defaults(given)
    defaults = defaults.with_defaults(Options(epochs=epochs, learning_rate=LEARNING_RATE, init="spectral"))
    with Training(data, given, defaults) as job:
        job.require_tables(2)
        counts = np.bincount(items, minlength=len(graph))
        shuffled = WalkBatch(items, bounds).shuffled(job.stream.child("order"))
        sampler = SequenceSampler(shuffled, job.options.epochs, window_of(job, counts))
        return skip_gram(job, graph, sampler, counts)


@runs(_embed)
def embed_sequences(
    sequences: Iterable[Iterable[Hashable]],
    *,
    dim: int = 128,
    window: int = 10,
    epochs: int | None = None,
    kernel: str | None = None,
    sigma: float | None = None,
    alpha: float | None = None,
    dist: str | None = DEFAULT_DIST,
    beta: float | None = None,
    gamma: float | None = None,
    negatives: int = 5,
    learning_rate: float | None = None,
    group_size: int | None = None,
    init: Any = None,
    workers: int | None = None,
    seed: Seed | None = None,
    schedule: str | None = None,
    parts: int | None = None,
    checkpoint: Folder | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> NodeVectors:
    """Embed the items of sequences, such as click streams or walks made elsewhere.

    Parameters
    ----------
    sequences : iterable of iterables
        Of any hashable items. They are read once, and held as 4 bytes an item.
    {options}
    epochs : int, optional
        Passes over the sequences. By default, more for less data.
    kernel : {"gaussian", "schoenberg"}, optional
        Train the loss of :func:`kernel`. By default it is that of :func:`node2vec`, with ``dist="w3"``.

    Returns
    -------
    NodeVectors
        Keyed by the items, in order of first appearance.

    Examples
    --------
    >>> import nx_rnce
    >>> visits = [["home", "tents", "stoves"], ["home", "novels", "poetry"], ["tents", "stoves"]]
    >>> nx_rnce.embed_sequences(visits, dim=8, seed=0).index_to_key
    ['home', 'tents', 'stoves', 'novels', 'poetry']
    """
