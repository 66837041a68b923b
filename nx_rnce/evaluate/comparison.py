"""`compare`: several methods on one graph."""

import inspect
import itertools
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from time import perf_counter
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from nx_rnce._core.options.checks import fraction, one_of, refuse_unused, whole
from nx_rnce._core.runtime.messages import warn
from nx_rnce.evaluate.graph_reconstruction import reconstruction
from nx_rnce.evaluate.link_auc import CONTROL, score_split
from nx_rnce.evaluate.link_ranking import score_method, score_plain_methods
from nx_rnce.evaluate.node_classification import MAX_LABELS, classification
from nx_rnce.evaluate.ranking_trials import RankingTrial, RankingTrials
from nx_rnce.evaluate.scoring import mean_and_spread, one_or_many
from nx_rnce.evaluate.splits import split_edges
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import NodeIndex
from nx_rnce.io.convert import convert, pop_graph_options
from nx_rnce.io.node_data.labels import known_labels
from nx_rnce.links.reports import PREDICTOR_NAME
from nx_rnce.methods.catalogue import embed, method_named
from nx_rnce.vectors.node_vectors import NodeVectors

_TASKS = "classification", "links", "reconstruction", "ranking"
_RANKED, _HIDDEN_FOR_RANKING = 10, 0.1
# The trial run on a tiny graph takes none of these: they fit only the real graph, or would write files.
_NOT_REHEARSED = "samples", "checkpoint", "client", "parts", "init", "decay", "metapaths"


def compare(
    G: Any,
    methods: str | Iterable[str] | Mapping[str, Mapping[str, Any]] = ("auto", "line2", "node2vec", "verse", "kernel"),
    *,
    labels: Any = None,
    tasks: str | Iterable[str] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    train: float = 0.5,
    repeats: int = 3,
    normalize: bool = False,
    weight: Hashable = "weight",
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Try methods on your graph, on the same splits, and tabulate their scores and times.

    Parameters
    ----------
    G : graph
    methods : list of str, or dict
        Names of methods, or your own names for sets of options: ``{"plain": {"method": "line2", "dist": None}}``.
    labels : str, dict or pandas.Series, optional
        As for :func:`~nx_rnce.evaluate.classification`.
    tasks : list of {"classification", "links", "reconstruction", "ranking"}, optional
        By default classification if there are labels, and otherwise links. "auto" is told each task.
        "ranking" is :func:`~nx_rnce.evaluate.ranking` at 10. It adds rows for popularity and the path counts, and
        takes "LinkPredictor" among the methods.
    sweep : dict, optional
        Lists of values to try in every combination, such as ``{"beta": [0.01, 0.1], "dim": [32, 128]}``.
    train : float
        The share of the labels that classification learns from.
    repeats : int
        Splits of the labels or of the edges. Each split of the edges is embedded anew.
    normalize : bool
        Score unit vectors.
    weight : str or None
    edge_type, time, rating : str or False, optional
        The columns or edge attributes that have these roles: see :func:`~nx_rnce.to_csr`.
        `time` is for "ranking", which then hides the latest edges.
    seed : int
    **options
        For every method, or a table's as in :func:`~nx_rnce.to_csr`.

    Returns
    -------
    pandas.DataFrame
        A row for each method and combination. ``seconds`` is the time of one embedding without compilation,
        for the first task. Links are scored with the operator "l2", beside the control ``degree_auc``.

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> table = nx_rnce.compare(nx.karate_club_graph(), ["line1", "line2"], labels="club", sweep={"beta": [0.01, 0.1]})
    >>> table.columns.tolist(), len(table)
    (['method', 'beta', 'seconds', 'micro_f1', 'micro_f1_std', 'macro_f1', 'macro_f1_std'], 4)
    """
    if tasks is None:
        tasks = "links" if labels is None else "classification"
    tasks = [one_of(_TASKS)("task", task) for task in one_or_many(tasks)]
    if ("classification" in tasks) != (labels is not None):
        raise ValueError("labels and the task 'classification' go together. Give both or neither.")
    train = fraction("train", train)
    repeats, seed = whole()("repeats", repeats), whole(0)("seed", seed)
    reading = pop_graph_options(options, weight=weight, edge_type=edge_type, time=time, rating=rating)
    if "ranking" in tasks:
        ranking_trials = RankingTrials(G, reading, _HIDDEN_FOR_RANKING)
        graph = ranking_trials.graph_as_read
        trials = [ranking_trials.trial(seed + repeat) for repeat in range(repeats)]
    else:
        refuse_unused("without the task 'ranking'", time=time)
        graph, trials = convert(G, reading), []
    if labels is not None:  # checked before anything long has run
        _, rows, truth, _ = known_labels(labels, NodeIndex.of(graph), G, MAX_LABELS)
        labels = {graph.nodes[row]: np.flatnonzero(flags) for row, flags in zip(rows.tolist(), truth, strict=True)}
    splits = [split_edges(graph, seed=seed + repeat) for repeat in range(repeats)] if "links" in tasks else []
    entries = list(_entries(methods, sweep or {}, options | {"seed": seed}))
    for _, settings in entries:
        whole(0)("seed", settings["seed"])
        if settings["method"] != PREDICTOR_NAME:
            _rehearse(settings, graph)
        elif tasks != ["ranking"]:
            raise ValueError("LinkPredictor ranks links, and has no other task. Pass tasks='ranking'.")

    for row, settings in entries:
        try:
            for task in tasks:
                if task == "links":
                    scores = []
                    for repeat, split in enumerate(splits):
                        kv = _timed(row, split.train, task, settings | {"seed": settings["seed"] + repeat})
                        scores += score_split(kv, split, ["l2"], normalize)
                    table = mean_and_spread(scores, "operator")
                    row |= table.loc["l2"].to_dict() | {"degree_auc": table.auc[CONTROL]}
                elif task == "ranking":
                    row |= _ranking_scores(row, trials, settings)
                elif task == "classification":
                    kv, protocol = _timed(row, graph, task, settings), {"repeats": repeats, "seed": seed}
                    row |= classification(kv, labels, train=train, normalize=normalize, **protocol).iloc[0].to_dict()
                else:
                    row["precision"] = reconstruction(_timed(row, graph, task, settings), graph, normalize=normalize)
        except (MemoryError, FloatingPointError) as error:  # the other rows are still worth having
            warn(f"{row['method']} has no scores. {error}")
    plain = [{"method": name, **row} for trial in trials for name, row in score_plain_methods(trial, _RANKED).items()]
    plain = mean_and_spread(plain, "method").reset_index().to_dict("records") if plain else []
    return pd.DataFrame([row for row, _ in entries] + plain)


def _ranking_scores(row: dict[str, Any], trials: list[RankingTrial], settings: dict[str, Any]) -> dict[str, float]:
    options = dict(settings)
    method = options.pop("method")
    scores, started = [], perf_counter()
    for repeat, trial in enumerate(trials):
        seeded_options = options | {"seed": options["seed"] + repeat}
        scores.append({"method": method} | score_method(trial, method, _RANKED, seeded_options))
    row.setdefault("seconds", (perf_counter() - started) / len(trials))
    return mean_and_spread(scores, "method").iloc[0].to_dict()


def _entries(methods: Any, sweep: Mapping[str, Iterable[Any]], shared: dict[str, Any]) -> Iterator[tuple[dict, dict]]:
    """The start of each row, and its options."""
    if not isinstance(methods, Mapping):
        methods = {name: {} for name in one_or_many(methods)}
    for name, values in sweep.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError(f"sweep takes a list of values for each option, such as {{{name!r}: [{values!r}]}}.")
    for (name, options), *values in itertools.product(methods.items(), *sweep.values()):
        swept = dict(zip(sweep, values, strict=True))
        yield {"method": name, **swept}, {"method": name, **shared, **options, **swept}


def _rehearse(settings: dict[str, Any], graph: CSRGraph) -> None:
    """Run on a tiny graph: a bad option fails before anything long has run, and compiling is not timed."""
    takes = inspect.signature(method_named(settings["method"])).parameters
    kept = {name: value for name, value in settings.items() if name not in _NOT_REHEARSED or name not in takes}
    kept["progress"] = False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            embed(nx.cycle_graph(8, nx.DiGraph if graph.directed else nx.Graph), **kept)
        except FloatingPointError:
            return


def _timed(row: dict[str, Any], graph: CSRGraph, task: str, settings: dict[str, Any]) -> NodeVectors:
    started = perf_counter()
    kv = embed(graph, **({"task": task} if settings["method"] == "auto" else {}) | settings)
    row.setdefault("seconds", perf_counter() - started)
    return kv
