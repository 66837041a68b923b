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
# A report has its columns for new pairs. If pairs repeat, it has them again for all pairs.
_WITH_REPEATS = " with repeats"
_EDGE_COUNTS = "edges", f"edges{_WITH_REPEATS}"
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
    is_known: np.ndarray | None  # with times: flags the nodes that had been seen
    details: dict[str, list[str | None]]  # by signal: `Signal.details` of the listed pairs that are wanted


def report_rows(
    validation: Sequence[ValidationLists],
    score: Callable[[ValidationLists], np.ndarray],
    hidden_counts: np.ndarray,
    directed: bool,
) -> list[dict[str, Any]]:
    """Rows with a relation, a method, and the values by column. `hidden_counts` are by relation."""
    plain_methods = (method for batch in validation for lists in batch.plain for method in lists)
    methods = [PREDICTOR_NAME, *dict.fromkeys(plain_methods)]
    has_repeats = any(batch.wanted[-1].nnz > batch.wanted[0].nnz for batch in validation)
    by_relation = defaultdict[int | None, list[ValidationLists]](list)
    for batch in sorted(validation, key=lambda batch: batch.relation or 0):
        by_relation[batch.relation].append(batch)

    tables: dict[int | None, pd.DataFrame] = {}
    for relation, batches in by_relation.items():
        shortlists = [Scored(batch.positions, batch.targets, score(batch)) for batch in batches]
        tables[relation] = _table(batches, shortlists, methods, directed, with_repeats=False)
        if has_repeats:
            with_repeats = _table(batches, shortlists, methods, directed, with_repeats=True)
            tables[relation] = tables[relation].join(with_repeats.add_suffix(_WITH_REPEATS))
    if len(tables) > 1:
        tables = {_ALL_RELATIONS: _weighted_mean(list(tables.values()), hidden_counts[np.array(list(tables))])} | tables
    return [
        {"relation": relation, "method": method, **values}
        for relation, table in tables.items()
        for method, values in table.to_dict("index").items()
    ]


def _table(
    batches: list[ValidationLists], shortlists: list[Scored], methods: list[str], directed: bool, with_repeats: bool
) -> pd.DataFrame:
    """For one relation: the report's columns, in a row for each method."""
    scores, edges, unseen_edges = RankingScores(REPORTED_K), [], []
    for batch, shortlist in zip(batches, shortlists, strict=True):
        wanted = batch.wanted[with_repeats]
        offered = shortlist if with_repeats else shortlist.take(~batch.is_repeat)
        lists = batch.plain[with_repeats] | {PREDICTOR_NAME: offered.top(REPORTED_K)}
        scores.add(lists, wanted, np.flatnonzero(np.diff(wanted.indptr)))
        # An edge has the same code from whichever end it was asked about.
        positions, targets = wanted.nonzero()
        ends = (targets, batch.rows[positions]) if batch.backward else (batch.rows[positions], targets)
        edges.append(pair_codes(*ends, directed))
        if batch.is_known is not None:
            unseen_edges.append(edges[-1][~batch.is_known[targets]])
    counts: dict[str, float] = {"edges": len(np.unique(np.concatenate(edges)))}
    if unseen_edges:
        counts["unseen"] = len(np.unique(np.concatenate(unseen_edges))) / counts["edges"] if counts["edges"] else np.nan
    return pd.DataFrame([scores.means(method) | counts for method in methods], methods)


def _weighted_mean(tables: list[pd.DataFrame], weights: np.ndarray) -> pd.DataFrame:
    """The mean of the relations' tables, leaving out NaN. Their counts of edges are added up."""
    values, columns = np.array(tables), tables[0].columns
    cell_weights = weights[:, None, None] * ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        means = np.nansum(values * cell_weights, axis=0) / cell_weights.sum(axis=0)
    return pd.DataFrame(np.where(columns.isin(_EDGE_COUNTS), values.sum(axis=0), means), tables[0].index, columns)


def report_table(rows: list[dict[str, Any]], relations: Sequence[Hashable]) -> pd.DataFrame:
    """The `report_rows` as users see them."""
    relation_names: dict[int | None, Hashable] = {None: "any", _ALL_RELATIONS: "all", **dict(enumerate(relations))}
    labels = [(relation_names[row["relation"]], row["method"]) for row in rows]
    columns = dict.fromkeys([*metric_names(REPORTED_K), "edges", *(column for row in rows for column in row)])
    columns = {column: None for column in columns if column not in ("relation", "method")}
    report = pd.DataFrame(rows, pd.MultiIndex.from_tuples(labels, names=["relation", "method"]), list(columns))
    # Where the rows for one model have no repeats, they have no count of those.
    counts = report.columns.intersection(_EDGE_COUNTS)
    report[counts] = report[counts].astype(float).fillna(0).astype(int)
    return report if relations else report.droplevel("relation")
