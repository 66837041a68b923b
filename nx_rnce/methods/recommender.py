"""Vectors of users and items whose dot product ranks the items: `task="recommend"`."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import dataset_of
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.sources import Visits, visit_sizes
from nx_rnce.engine.schedules.timetable import default_parts
from nx_rnce.engine.training.softmax import SampledSoftmax
from nx_rnce.engine.training_job import Training
from nx_rnce.engine.weights import tempered
from nx_rnce.graph.edge_table import EdgeTable, pair_codes
from nx_rnce.graph.sides import as_users_and_items, with_declared_sides
from nx_rnce.graph.typed import type_codes
from nx_rnce.io.convert import convert
from nx_rnce.methods.features.regression import guess_vectors
from nx_rnce.vectors.node_vectors import NodeVectors

# A user's last column. An item's is its popularity, so that their product is _POPULARITY × log(degree).
USER_CONSTANT = 0.25
_POPULARITY = 0.065
_TEMPERATURE, _RATE, _EPOCHS, _FEWEST_PAIRS = 0.11, 0.2, 10, 50_000
_BETAS = {"w1": 0.25, "w2": 0.25, "w3": 0.08, "gaussian": 0.3, "laplacian": 0.6}
# The weight of a user's recent items beside their own vector, and what a moment counts beside the next.
_RECENT, _FADING = 0.5, 0.6
_USER_POWER, _NOISE_POWER = 0.5, 0.3
# Blocks split a visit among the parts, and each piece pays for all the negatives. Longer visits would make up for
# that, but leave each user too few. So there are few parts: two, and from this many nodes on four.
_NODES_FOR_FOUR_PARTS = 128_000
_STREAK, _GROUP, _NEGATIVES = 16, 2048, 768


def recommend(G: Any, given: Options) -> NodeVectors:
    """Unit vectors, trained by a softmax over the items, and a last column for popularity."""
    refuse_unused("with task='recommend', which pairs users with their own items", damping=given.damping)
    if given.dim < 2:
        raise ValueError("task='recommend' keeps one column for popularity, so dim must be 2 or more.")
    graph = tempered(as_users_and_items(with_declared_sides(convert(G, given), G)))
    if graph.log is not None and graph.log.time_error:
        raise ValueError(graph.log.time_error)
    data, degrees, is_item = dataset_of(graph), np.diff(graph.indptr), type_codes(graph) == 1
    items = int(np.count_nonzero(degrees[is_item]))
    own = Options(
        init="spectral",
        samples=max(_EPOCHS * data.entries // 2, _FEWEST_PAIRS),
        learning_rate=_RATE,
        negatives=min(max(items // 2, 8), _NEGATIVES),
        group_size=min(max(items, 32), _GROUP),
    )
    if given.schedule == "blocks" or (given.schedule is None and given.seed is not None):
        parts = min(default_parts(data.active), 4 if data.active >= _NODES_FOR_FOUR_PARTS else 2)
        given = given.with_defaults(Options(parts=parts))
    with Training(data, given, own, nce.distance_defaults(given, _BETAS)) as job:
        job.require_tables(3)
        options, model = job.options, initial_model(job, graph, 2, slice(0, given.dim - 1), length=1.0, spread=0.15)
        if isinstance(options.init, str):
            model.contexts.values[:] = model.nodes.values
        noise = np.where(is_item, degrees**_NOISE_POWER, 0)
        softmax = SampledSoftmax(
            nce.regularized(options), noise, options.negatives, options.group_size, None, _TEMPERATURE
        )
        sizes = visit_sizes(graph, max(min(_STREAK, options.group_size // 16), 1), max(job.parts // 2, 1))
        job.fit(
            model,
            EdgeSampler(graph, Visits(np.where(is_item, 0, degrees**_USER_POWER), sizes, options.samples)),
            softmax,
        )
        vectors = np.zeros((len(graph), given.dim), np.float32)
        vectors[:, :-1] = model.nodes.values
        np.copyto(vectors[:, :-1], model.contexts.values, where=is_item[:, None])
        if graph.log is not None and graph.log.times is not None:
            _lean_to_recent(vectors[:, :-1], graph.log, is_item)
        usual = float(np.log(degrees[is_item & (degrees > 0)]).mean())
        if graph.features and data.isolated.any():
            generator = job.stream.child("features").generator()
            cold = guess_vectors(graph, vectors, ~data.isolated, data.isolated, job.pool, generator)
            vectors[cold.rows] = cold.vectors
            job.count_as_placed(cold.rows)
        kv = job.result(vectors, log_popularity=usual)
    # Of a node without edges or features only the last column is known: a new user is offered what is popular.
    kv.vectors[job.data.isolated] = 0
    finish_rows(kv.vectors, degrees, is_item, usual)
    return kv


def _lean_to_recent(directions: np.ndarray, log: EdgeTable, is_item: np.ndarray) -> None:
    """Move each user toward their latest items. Those of one moment count alike."""
    likes = log.take(~log.disliked_pairs(directed=False))
    users, items = np.where(is_item[likes.sources], [likes.targets, likes.sources], [likes.sources, likes.targets])
    moments, of_row = np.unique(
        pair_codes(users, np.unique(np.asarray(likes.times), return_inverse=True)[1]), return_inverse=True
    )
    ages = np.searchsorted(moments >> 32, moments >> 32, side="right") - 1 - np.arange(len(moments))
    weights = _FADING ** np.minimum(ages[of_row], 50) / np.bincount(of_row)[of_row]
    unit_rows(directions, out=directions)
    recent = sp.csr_array((weights.astype(np.float32), (users, items)), shape=(len(directions),) * 2) @ directions
    directions += _RECENT * unit_rows(recent)


def finish_rows(vectors: np.ndarray, degrees: np.ndarray, is_item: np.ndarray, log_popularity: float) -> None:
    """Scale the directions to length 1, and fill in the last column. `log_popularity` is the mean log of a degree."""
    unit_rows(vectors[:, :-1], out=vectors[:, :-1])
    popularity = _POPULARITY / USER_CONSTANT * (np.log(np.maximum(degrees, 0.5)) - log_popularity)
    vectors[:, -1] = np.where(is_item, popularity, USER_CONSTANT)
