"""A classifier's or regressor's answers for a changed graph, by the models that it has."""

from typing import Any

import numpy as np

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.messages import counted, some, warn
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.graph.typed import type_codes
from nx_rnce.io.changed_graph import changed_graph, inverse_rows
from nx_rnce.labels.extrapolation import with_extrapolation
from nx_rnce.labels.resemblance.features import usual_features_missing
from nx_rnce.labels.scoring import contributions_on, placed_vectors, score_nodes_that_lost_edges
from nx_rnce.labels.state import NodeState

_TRIAL_SHARE, _MAX_TRIAL_NODES = 0.1, 1000


def grown(state: NodeState, nodes: NodeIndex, G: Any, keep: bool, options: GraphOptions) -> NodeState:
    """All unlabelled nodes are scored again. The labelled ones keep their held-out scores."""
    if state.models is None:
        raise ValueError("This classifier was saved by a release that kept its answers and not its models. Fit again.")
    graph, old_rows, _ = changed_graph(state.graph, nodes, G, keep, options)
    new_rows = inverse_rows(old_rows, len(state.graph))
    is_left = new_rows[state.known.rows] != UNKNOWN
    if not is_left.any():
        raise ValueError("The graph has none of the nodes that had labels. Pass keep=True, or fit again.")
    if len(graph.features or ()) != len(state.graph.features or ()):
        raise ValueError("The graph has none of the nodes that had some of the features. Pass keep=True, or fit again.")
    known = state.known._replace(rows=new_rows[state.known.rows[is_left]], truth=state.known.truth[is_left])

    old_names, names = state.graph.edge_table().relation_names, graph.edge_table().relation_names
    new_relations = np.array([names.index(name) if name in names else UNKNOWN for name in old_names] or [0])
    set_aside = state.models.set_aside.renumbered(old_rows, new_rows, new_relations)
    parameters = {
        name: of_model | {"by_example": of_model["by_example"][is_left]} if "by_example" in of_model else of_model
        for name, of_model in state.models.parameters.items()
    }
    models = state.models._replace(parameters=parameters, folds=state.models.folds[is_left], set_aside=set_aside)

    evidence = set_aside.of_edges(set_aside.of_features(graph), known.rows)
    vectors = placed_vectors(state.vectors, evidence, old_rows, Stream(np.uint64(models.key)))
    candidates = np.isin(type_codes(graph), type_codes(graph)[known.rows])
    if options.features is not False:
        _warn_of_missing_features(evidence, known.rows, np.flatnonzero(candidates & (old_rows == UNKNOWN)))
    updated = state._replace(
        graph=graph, known=known, candidates=candidates, vectors=vectors, models=models, is_updated=True
    )
    contributions = contributions_on(evidence, vectors, updated)
    if state.scale:
        variances = _placing_variances(updated._replace(contributions=contributions), evidence, old_rows)
        updated = updated._replace(placing_variances=variances)
    for kind, scores in contributions.items():
        scores[known.rows] = state.contributions[kind][old_rows[known.rows]]
    updated = updated._replace(contributions=contributions)
    score_nodes_that_lost_edges(updated)
    return with_extrapolation(updated, evidence)


def _placing_variances(state: NodeState, evidence: CSRGraph, old_rows: np.ndarray) -> np.ndarray:
    """A placed vector tells less than a trained one. To see how much less, some old nodes are placed as if new."""
    assert state.models is not None
    is_new = old_rows == UNKNOWN
    variances = np.zeros(len(old_rows), np.float32)
    if state.placing_variances is not None:
        variances[~is_new] = state.placing_variances[old_rows[~is_new]]
    trained = np.flatnonzero(state.candidates & ~is_new & (variances == 0) & state.vectors.any(axis=1))
    count = min(int(_TRIAL_SHARE * len(trained)), _MAX_TRIAL_NODES)
    if count == 0 or not (is_new & state.candidates).any():
        return variances
    stream = Stream(np.uint64(state.models.key))
    shuffled = stream.child("trial").generator().permutation(trained)
    # The models have seen the labelled nodes' vectors, so the others come first.
    sample = shuffled[np.argsort(np.isin(shuffled, state.known.rows), kind="stable")[:count]]
    rows = np.arange(len(old_rows))
    rows[sample] = UNKNOWN
    vectors = placed_vectors(state.vectors, evidence, rows, stream)
    trial = state._replace(contributions=contributions_on(evidence, vectors, state))
    variances[is_new] = np.mean((trial.logits(sample) - state.logits(sample)) ** 2)
    return variances


def _warn_of_missing_features(graph: CSRGraph, labelled_rows: np.ndarray, new_rows: np.ndarray) -> None:
    if len(new_rows) and (names := usual_features_missing(graph, labelled_rows, new_rows)):
        warn(
            f"Most of the {counted(len(new_rows), 'new node')} lack {some(names)}, which the labelled nodes have, or "
            "have values of it that the fit never saw. Their answers are less sure than they say. Pass their features, "
            "fit again for new values, or pass features=False if they have none."
        )
