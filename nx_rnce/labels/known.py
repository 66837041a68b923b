"""What a classifier and a regressor need of their input."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce._core.options.declarations import Options
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.messages import some, suggestion, warn
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.graph.index import NodeIndex
from nx_rnce.io.node_data.attributes import attribute_names
from nx_rnce.io.node_data.joining import is_several_tables
from nx_rnce.io.node_data.labels import KnownLabels, known_labels, known_numbers
from nx_rnce.io.node_data.tables import keyed_table, type_named
from nx_rnce.labels.resemblance.feature_counts import feature_names
from nx_rnce.methods.features.parts import TOKEN_BLOCKS

_MAX_LABELS = 1000
_MAX_SPAN = 1e100  # of numbers, whose squares must stay finite
_MIN_EQUAL_SHARE = 0.9
LEFT_OUT_WARNING = "is the label itself, and is left out."


def labels_to_learn(given: Any, index: NodeIndex, G: Any) -> KnownLabels:
    """Refuse labels that leave nothing to tell apart, and warn of those that cannot be checked."""
    known = known_labels(given, index, G, _MAX_LABELS)
    if known.kind == "members":
        return known
    if len(known.names) == 1 and known.truth.all():
        raise ValueError(
            f"All labelled nodes have the one label {known.names[0]!r}, so there is no other class to tell it from. If "
            "they are the known members of a group, pass them as a set, or to the command as a file of one column."
        )
    if lone := [known.names[at] for at in np.flatnonzero(known.truth.sum(axis=0) == 1)]:
        warn(
            f"Only one node has the label {some(lone)}. No other example can check it, so its probabilities are rough."
        )
    return known


def numbers_to_learn(given: Any, index: NodeIndex, G: Any) -> KnownLabels:
    known = known_numbers(given, index, G)
    if np.ptp(known.truth) == 0:
        raise ValueError(
            f"All known values are {known.truth[0, 0]:g}, so there is nothing to learn. Pass some that differ."
        )
    if not 1 / _MAX_SPAN < np.ptp(known.truth) < _MAX_SPAN:
        raise ValueError(
            f"The known values run from {known.truth.min():g} to {known.truth.max():g}, which is too small or too "
            "large to compute with. Pass them in another unit, or pass their logarithms."
        )
    return known


def column_of_features(given: Any, G: Any, graph: CSRGraph, options: Options) -> Any:
    """A name that is no node attribute may be that of a column of the features. Anything else stays as it is."""
    if not isinstance(given, str) or given in attribute_names(G):
        return given
    features = options.features
    parts: dict[Any, Any] = {None: features}
    if is_several_tables(features):
        parts = features if isinstance(features, dict) else dict(enumerate(features))
    index, names = NodeIndex.of(graph), []
    for part_name, part in parts.items():
        if isinstance(table := as_pandas(part), pd.DataFrame):
            names += table.columns.tolist()
            if given in table.columns:
                code = type_named(index, part_name) if isinstance(features, dict) else None
                return keyed_table(table, index, graph.reading, "features", code)[0][given]
    if names:
        raise ValueError(f"The features have no column {given!r}. {suggestion(given, names)}")
    return given


def labels_among_features(given: Any, known: KnownLabels, graph: CSRGraph) -> list[str]:
    """The features that are the labels, by their name. Unless the labels were given by that name, the user is told."""
    if isinstance(given, str):
        return [given]
    is_table = isinstance(given, pd.DataFrame)
    names = given.columns.tolist() if is_table else [getattr(given, "name", None)]
    found = {
        name: None
        for block in graph.features or ()
        for column, name in enumerate(feature_names(block))
        if isinstance(name, str) and name in names and (len(names) > 1 or _holds_labels(block, column, known))
    }
    if found:
        warn(f"The feature {some(list(found))} {LEFT_OUT_WARNING}")
    return list(found)


def _holds_labels(block: FeatureBlock, column: int, known: KnownLabels) -> bool:
    """The name alone proves nothing, since pandas hands it on to whatever is computed from a column."""
    if block.name in TOKEN_BLOCKS:
        return block.columns[column][1] in map(str, known.names)  # type: ignore[index]
    if known.kind == "number":
        labels = known.truth[:, 0]
    elif known.kind == "one" and all(isinstance(name, int | float) for name in known.names):
        labels = known.truth @ np.array(known.names, float)
    else:
        return False
    _, block_rows, examples = np.intersect1d(block.rows, known.rows, return_indices=True)
    values = block.values[:, [column]][block_rows]
    is_equal = np.isclose(np.ravel(values.toarray() if sp.issparse(values) else values), labels[examples], atol=0)
    return is_equal.sum() > _MIN_EQUAL_SHARE * len(labels)


def with_usable_times(graph: CSRGraph, options: Options) -> CSRGraph:
    """Times that cannot be read are an error if the user has named them. Otherwise they are left unused."""
    log = graph.log
    if log is None or not log.time_error:
        return graph
    if options.time is not None:
        raise ValueError(log.time_error)
    warn(f"The times are not used. {log.time_error}")
    return dataclasses.replace(graph, log=None if log.ratings is None else log.replace(time_error=None))
