"""Embeddings of the items in a user's own sequences."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from nx_rnce.graph import measures
from nx_rnce.graph.from_sequences import from_sequences
from nx_rnce.methods.fitting import Fitter
from nx_rnce.methods.job import Job
from nx_rnce.methods.kernel import kernel_objective
from nx_rnce.methods.options import DEFAULT_DIST, Folder, Seed
from nx_rnce.methods.public import checked
from nx_rnce.methods.walking import settle_run, skip_gram, walk_objective
from nx_rnce.sampling.walks import Walks
from nx_rnce.sampling.windows import SequenceSampler, Window
from nx_rnce.vectors.node_vectors import NodeVectors

# As many as node2vec's ten walks of eighty give a node.
_OCCURRENCES_AN_ITEM, _MOST_EPOCHS = 800, 200


@checked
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
    {shared}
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
    options = {name: value for name, value in locals().items() if name != "sequences"}
    graph, items, bounds = from_sequences(sequences)
    with Job("sequences", options, graph.nodes, measures.isolated(graph), (graph.indices, items, bounds)) as job:
        job.require_tables(2)
        if dist == DEFAULT_DIST:
            job.options["dist"] = None if kernel else "w3"
        for name in ("dist", "beta", "gamma") if kernel else ("sigma", "alpha"):
            job.refuse(name, "with a kernel loss" if kernel else "without a kernel")
        job.settle("init", "random" if kernel else "spectral")
        epochs = job.settle("epochs", min(math.ceil(_OCCURRENCES_AN_ITEM * job.active / len(items)), _MOST_EPOCHS))
        counts = np.bincount(items, minlength=len(graph))
        fitter = Fitter(job)
        reach = (Window.full if kernel else Window.of_word2vec)(window, counts, settle_run(fitter))
        sampler = SequenceSampler(Walks(items, bounds).shuffled(job.stream.child("order")), epochs, reach)
        objective = kernel_objective(job) if kernel else walk_objective(job)
        return skip_gram(fitter, graph, objective, sampler, counts)
