"""How a ranker and the plain methods do on hidden edges that it did not learn from."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.graph.edge_table import pair_codes
from nx_rnce.validation.ranking_metrics import RankingScores, Scored, metric_names

PREDICTOR_NAME = "LinkPredictor"
REPORTED_K = 10
# A report has these columns for new pairs, and may have them again for all pairs, with repeats.
_COLUMNS = [*metric_names(REPORTED_K), "edges"]
_EDGE_COUNTS = slice(_COLUMNS.index("edges"), None, len(_COLUMNS))
# In place of a relation's number: the mean over all relations. None stands for an edge of any relation.
_ALL_RELATIONS = -1


class ValidationLists(NamedTuple):
    """The shortlists of one batch of validation sources."""

    relation: int | None
    backward: bool
    rows: np.ndarray  # the sources. The other fields know them by their positions here.
    # For each listed pair: its ends, its features, and whether it has occurred before.
    positions: np.ndarray
    targets: np.ndarray
    features: np.ndarray
    is_repeat: np.ndarray
    # These two have an entry for new pairs. If the task predicts repeats, a second one is for all pairs.
    wanted: list[sp.csr_array]  # the hidden edges
    plain: list[dict[str, Scored]]  # each plain method's best pairs
    details: dict[str, list[str | None]]  # by signal: `Signal.details` of the listed pairs that are wanted


def report_rows(
    validation: Sequence[ValidationLists],
    score: Callable[[ValidationLists], np.ndarray],
    hidden_counts: np.ndarray,
    directed: bool,
) -> list[list[Any]]:
    """Rows of a relation, a method, and the values of the report's columns. `hidden_counts` are by relation."""
    plain_methods = (method for batch in validation for lists in batch.plain for method in lists)
    methods = [PREDICTOR_NAME, *dict.fromkeys(plain_methods)]
    by_relation = defaultdict[int | None, list[ValidationLists]](list)
    for batch in sorted(validation, key=lambda batch: batch.relation or 0):
        by_relation[batch.relation].append(batch)
    tables = {relation: _table(batches, score, methods, directed) for relation, batches in by_relation.items()}
    if tables and None not in tables:
        overall = _weighted_mean(np.array(list(tables.values())), hidden_counts[np.array(list(tables))])
        tables = {_ALL_RELATIONS: overall} | tables
    return [
        [relation, method, *values]
        for relation, table in tables.items()
        for method, values in zip(methods, table.tolist(), strict=True)
    ]


def _table(
    batches: list[ValidationLists], score: Callable[[ValidationLists], np.ndarray], methods: list[str], directed: bool
) -> np.ndarray:
    """For one relation: the report's columns, in a row for each method."""
    shortlists = [Scored(batch.positions, batch.targets, score(batch)) for batch in batches]
    blocks = []
    for with_repeats in [False, True][: len(batches[0].wanted)]:
        scores, edges = RankingScores(REPORTED_K), []
        for batch, shortlist in zip(batches, shortlists, strict=True):
            wanted = batch.wanted[with_repeats]
            offered = shortlist if with_repeats else shortlist.take(~batch.is_repeat)
            lists = batch.plain[with_repeats] | {PREDICTOR_NAME: offered.top(REPORTED_K)}
            scores.add(lists, wanted, np.flatnonzero(np.diff(wanted.indptr)))
            edges.append(_edge_codes(batch, wanted, directed))
        edge_count = len(np.unique(np.concatenate(edges)))
        blocks.append([[*scores.means(method).values(), edge_count] for method in methods])
    return np.hstack(blocks)


def _edge_codes(batch: ValidationLists, wanted: sp.csr_array, directed: bool) -> np.ndarray:
    """A number for each wanted edge, which is the same from whichever end it was asked about."""
    positions, targets = wanted.nonzero()
    sources = batch.rows[positions]
    return pair_codes(targets, sources, directed) if batch.backward else pair_codes(sources, targets, directed)


def _weighted_mean(tables: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean of the relations' tables, leaving out NaN. Their counts of edges are added up."""
    cell_weights = weights[:, None, None] * ~np.isnan(tables)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(tables * cell_weights, axis=0) / cell_weights.sum(axis=0)
    mean[:, _EDGE_COUNTS] = tables[:, :, _EDGE_COUNTS].sum(axis=0)
    return mean


def report_table(rows: list[list[Any]], relations: Sequence[Hashable]) -> pd.DataFrame:
    """The `report_rows` as users see them."""
    relation_names: dict[int | None, Hashable] = {None: "any", _ALL_RELATIONS: "all", **dict(enumerate(relations))}
    labels = [(relation_names[relation], method) for relation, method, *_ in rows]
    values = [row[2:] for row in rows]
    columns = _COLUMNS.copy()
    if values and len(values[0]) > len(_COLUMNS):
        columns += [f"{column} with repeats" for column in _COLUMNS]
    report = pd.DataFrame(values, pd.MultiIndex.from_tuples(labels, names=["relation", "method"]), columns)
    report = report.astype(dict.fromkeys(columns[_EDGE_COUNTS], int))
    return report if relations else report.droplevel("relation")
