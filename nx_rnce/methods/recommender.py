"""Vectors of users and items whose dot product ranks the items: `task="recommend"`."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.options.checks import refuse_unused
from nx_rnce._core.options.declarations import Options
from nx_rnce.engine import nce
from nx_rnce.engine.dataset import Dataset, dataset_of
from nx_rnce.engine.initialization import initial_model
from nx_rnce.engine.sampling.edges import EdgeSampler
from nx_rnce.engine.sampling.visits import Visits, visit_sizes
from nx_rnce.engine.schedules.timetable import default_parts
from nx_rnce.engine.training.cosine_softmax import CosineSoftmax
from nx_rnce.engine.training_job import Training
from nx_rnce.engine.weight_tempering import tempered
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable, pair_codes
from nx_rnce.graph.measures import has_times
from nx_rnce.graph.sides import as_users_and_items, with_declared_sides
from nx_rnce.graph.typed import type_codes
from nx_rnce.io.convert import convert
from nx_rnce.methods.features.encoding import encode
from nx_rnce.methods.features.regression import guess_vectors
from nx_rnce.vectors.node_vectors import NodeVectors

# A user's last column. An item's is its popularity, so that their product is _POPULARITY_WEIGHT × log(degree).
USER_CONSTANT = 0.25
_POPULARITY_WEIGHT = 0.065

_TEMPERATURE = 0.11
_LEARNING_RATE = 0.2
_BETAS = {"w1": 0.25, "w2": 0.25, "w3": 0.08, "gaussian": 0.3, "laplacian": 0.6}
_START_SPREAD = 0.15
_EPOCHS = 10
_MIN_PAIRS = 50_000
# Users and negative items are drawn by these powers of their degrees.
_USER_POWER = 0.5
_NOISE_POWER = 0.3
_MAX_STREAK = 16
_MAX_GROUP_SIZE = 2048
_MAX_NEGATIVES = 768
# Blocks split a visit among the parts, and each piece is scored against all the negatives. Longer visits would make up
# for that, but leave each user too few. So there are few parts: two, and four from this many nodes on.
_NODES_FOR_FOUR_PARTS = 128_000

# The weight of a user's recent items beside the user's trained vector. They decay by a factor at each earlier time.
_RECENT_WEIGHT = 0.5
_RECENCY_DECAY = 0.6
_MAX_AGE = 50  # keeps the weights from underflowing


def recommend(G: Any, given: Options) -> NodeVectors:
    """Unit vectors, trained by a softmax over the items, and a last column for popularity."""
    refuse_unused("with task='recommend', which pairs users with their own items", damping=given.damping)
    if given.dim < 2:
        raise ValueError("task='recommend' keeps one column for popularity, so dim must be 2 or more.")
    graph = tempered(as_users_and_items(with_declared_sides(convert(G, given), G)))
    if graph.log is not None and graph.log.time_error:
        raise ValueError(graph.log.time_error)
    data = dataset_of(graph)
    degrees = np.diff(graph.indptr)
    is_item = type_codes(graph) == 1
    item_degrees = degrees[is_item & (degrees > 0)]
    defaults = _defaults(data, len(item_degrees))
    with Training(data, _with_few_parts(given, data), defaults, nce.distance_defaults(given, _BETAS)) as job:
        job.require_tables(3)
        vectors = _train(job, graph, is_item)
        if has_times(graph):
            _add_recent_items(vectors[:, :-1], graph.edge_table(), is_item)
        if graph.features and data.isolated.any():
            generator = job.stream.child("features").generator()
            features = encode(graph, 0, job.pool, generator)
            cold = guess_vectors(graph, features, vectors, ~data.isolated, data.isolated, job.pool, generator)
            vectors[cold.rows] = cold.vectors
            job.count_as_placed(cold.rows)
        log_popularity = float(np.log(item_degrees).mean())
        kv = job.result(vectors, log_popularity=log_popularity)
    # A node without edges or features keeps only its last column, so a new user is offered what is popular.
    kv.vectors[job.data.isolated] = 0
    finish_rows(kv.vectors, degrees, is_item, log_popularity)
    return kv


def _defaults(data: Dataset, items: int) -> Options:
    return Options(
        init="spectral",
        samples=max(_EPOCHS * data.entries // 2, _MIN_PAIRS),
        learning_rate=_LEARNING_RATE,
        negatives=min(max(items // 2, 8), _MAX_NEGATIVES),
        group_size=min(max(items, 32), _MAX_GROUP_SIZE),
    )


def _with_few_parts(given: Options, data: Dataset) -> Options:
    """Lower the default number of parts, if the schedule or a seed asks for blocks."""
    if given.schedule == "blocks" or (given.schedule is None and given.seed is not None):
        max_parts = 4 if data.active >= _NODES_FOR_FOUR_PARTS else 2
        return given.with_defaults(Options(parts=min(default_parts(data.active), max_parts)))
    return given


def _train(job: Training, graph: CSRGraph, is_item: np.ndarray) -> np.ndarray:
    """Train users in the node table and items in the context table. Returns both in one, with a last column of 0."""
    options = job.options
    degrees = np.diff(graph.indptr)
    model = initial_model(job, graph, tables=2, columns=slice(0, options.dim - 1), length=1.0, spread=_START_SPREAD)
    if isinstance(options.init, str):
        model.contexts.values[:] = model.nodes.values  # a row of zeros has no cosine
    noise_weights = np.where(is_item, degrees**_NOISE_POWER, 0)
    learner = CosineSoftmax(
        nce.regularized(options), noise_weights, options.negatives, options.group_size, temperature=_TEMPERATURE
    )
    streak = max(min(_MAX_STREAK, options.group_size // 16), 1)
    sizes = visit_sizes(graph, streak, parts=max(job.parts // 2, 1))
    visits = Visits(np.where(is_item, 0, degrees**_USER_POWER), sizes, options.samples)
    job.fit(model, EdgeSampler(graph, visits), learner)
    vectors = np.zeros((len(graph), options.dim), np.float32)
    vectors[:, :-1] = model.nodes.values
    np.copyto(vectors[:, :-1], model.contexts.values, where=is_item[:, None])
    return vectors


def _add_recent_items(directions: np.ndarray, log: EdgeTable, is_item: np.ndarray) -> None:
    """Move each user toward an exponentially weighted mean of their items, in place."""
    likes = log.take(~log.disliked_pairs(directed=False))
    is_reversed = is_item[likes.sources]
    users = np.where(is_reversed, likes.targets, likes.sources)
    items = np.where(is_reversed, likes.sources, likes.targets)
    # A basket is the items of one user at one time. They share one weight equally.
    _, time_ranks = np.unique(np.asarray(likes.times), return_inverse=True)
    baskets, basket_of = np.unique(pair_codes(users, time_ranks), return_inverse=True)
    basket_users = baskets >> 32
    latest_of_user = np.searchsorted(basket_users, basket_users, side="right") - 1
    ages = latest_of_user - np.arange(len(baskets))
    weights = _RECENCY_DECAY ** np.minimum(ages[basket_of], _MAX_AGE) / np.bincount(basket_of)[basket_of]
    item_weights = sp.csr_array((weights.astype(np.float32), (users, items)), shape=(len(directions), len(directions)))
    unit_rows(directions, out=directions)
    directions += _RECENT_WEIGHT * unit_rows(item_weights @ directions)


def finish_rows(vectors: np.ndarray, degrees: np.ndarray, is_item: np.ndarray, log_popularity: float) -> None:
    """Scale the directions to length 1, and fill in the last column. `log_popularity` is the items' mean log degree."""
    unit_rows(vectors[:, :-1], out=vectors[:, :-1])
    popularity = _POPULARITY_WEIGHT / USER_CONSTANT * (np.log(np.maximum(degrees, 0.5)) - log_popularity)
    vectors[:, -1] = np.where(is_item, popularity, USER_CONSTANT)
