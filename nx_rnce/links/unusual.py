"""How well the rest of a graph explains each of its edges."""

import dataclasses
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.progress import Progress
from nx_rnce.graph import build
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.links import training
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.hold_out import HoldOut
from nx_rnce.links.ranking import Scorer, pairs_in_batches
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.state import PredictorState
from nx_rnce.links.tasks.present_edges import task_of_present_edges
from nx_rnce.links.tasks.task import FOLD_SHARE
from nx_rnce.links.views import View
from nx_rnce.links.workspace import Workspace
from nx_rnce.validation.splitters import EdgeFolds

# With more folds, an edge loses less of its evidence. A graph of many edges gets fewer.
_MAX_FOLDS, _MIN_FOLDS, _MANY_EDGES = 20, 10, 100_000


class JudgedEdges(NamedTuple):
    edges: EdgeTable  # with the relations numbered as in the predictor's snapshot
    scores: np.ndarray


def judge_edges(state: PredictorState) -> JudgedEdges:
    """Hide a few of the edges at a time, and score them by the others. The lowest scores come first.

    A score is the log of how much likelier the edge is than a random pair, so that relations can be compared.
    """
    whole, stream = _without_times_and_ratings(state.snapshot), state.workspace.stream.child("unusual")
    asked = state.models[-1].relations if len(state.models) == 1 else list(range(len(whole.relations)))
    task = task_of_present_edges(asked)
    workspace = Workspace(stream, state.workspace.workers, state.workspace.is_seeded)
    table = whole.graph.edge_table()
    folds = EdgeFolds(table, whole.graph.directed, stream.child("folds").generator(), spares_nodes=True)
    names = None if asked is None else [whole.relations[number] for number in asked]

    fold_count = _MAX_FOLDS if len(table) < _MANY_EDGES and asked is None else _MIN_FOLDS
    parts, scores = table.take(slice(0)), [np.empty(0, np.float32)]
    with Progress("unusual", None) as bar, one_blas_thread():
        with bar.part(0.3) as part:
            model = training.learn(task, whole, workspace, part)
        for fold in range(fold_count):
            split = folds.split(fold / fold_count, (fold + 1) / fold_count, names)
            if len(split.hidden) and split.train.links(whole.graph.directed).any():
                hold_out = HoldOut(whole, split)
                fold_workspace = workspace.for_fold(stream.child("judged", fold))
                scorer = Scorer(Evidence(hold_out.snapshot, fold_workspace, model.signals), model)
                parts = parts.followed_by(hold_out.hidden)
                scores.append(_scores(scorer, hold_out))
                hold_out.views.close()
            bar.advance(0.7 / fold_count)
    if not whole.graph.directed:  # as in other results, users come before items
        is_reversed = whole.types[parts.sources] > whole.types[parts.targets]
        ends = np.where(is_reversed, [parts.targets, parts.sources], [parts.sources, parts.targets])
        parts = parts.replace(sources=ends[0], targets=ends[1])
    all_scores = np.concatenate(scores)
    order = np.argsort(all_scores, kind="stable")
    return JudgedEdges(parts.take(order), all_scores[order])


def _without_times_and_ratings(snapshot: Snapshot) -> Snapshot:
    """One edge for each pair that has occurred, in each of its relations. A dislike has occurred too."""
    graph = snapshot.graph
    if graph.log is not None:
        graph = build.with_edges(graph, graph.log.replace(times=None, ratings=None, has_dates=False))
    conventions = snapshot.conventions._replace(time_scale=None)
    return Snapshot(dataclasses.replace(graph, log=None), conventions, snapshot.features)


def _scores(scorer: Scorer, hold_out: HoldOut) -> np.ndarray:
    hidden = hold_out.hidden
    scores = np.empty(len(hidden), np.float32)
    relations = [None] if scorer.model.relations is None else np.unique(np.asarray(hidden.relations)).tolist()
    with scorer.evidence.workspace.threads() as threads:
        for relation in relations:
            rows = np.arange(len(hidden)) if relation is None else np.flatnonzero(hidden.relations == relation)
            view, of_relation = hold_out.views(relation), np.empty(len(rows), np.float32)
            pairs_in_batches(view, hidden.sources[rows], hidden.targets[rows], scorer, of_relation, threads)
            scores[rows] = of_relation - _log_odds_of_random_pair(view)
    return scores


def _log_odds_of_random_pair(view: View) -> float:
    """Of being one of the edges that the ranker's folds hid."""
    return float(np.log((view.edges.nnz + 1) * FOLD_SHARE / view.pair_count))
