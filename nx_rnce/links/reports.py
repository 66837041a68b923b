"""How a ranker and the plain methods do on hidden edges that it did not learn from."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.graph.edge_table import pair_codes
from nx_rnce.validation.metrics import Scored, measure, metric_names

OWN_NAME, REPORTED_K = "LinkPredictor", 10
ALL, ANY, WITH_REPEATS = "all", "any", " with repeats"


class Check(NamedTuple):
    """Some sources' shortlists. A source is known by its position among `rows`."""

    relation: int | None
    pairs: Scored  # with a row of evidence for a score
    is_repeat: np.ndarray
    wanted: list[sp.csr_array]  # the new pairs to come; and with times, all of them
    plain: list[dict[str, Scored]]  # the plain methods' lists for each
    details: dict[str, list[str | None]]  # by signal, for the pairs that are wanted
    rows: np.ndarray
    backward: bool


def report_rows(
    checks: Sequence[Check], score: Callable[[Check], np.ndarray], sizes: np.ndarray, directed: bool
) -> list[list[Any]]:
    """For each relation and method: the metrics and the number of edges, for new pairs and then with repeats.

    In the row for all relations, each counts by the `sizes` of its hidden edges. That row has the relation -1.
    """
    methods = [OWN_NAME, *dict.fromkeys(name for check in checks for own in check.plain for name in own)]
    by_relation = defaultdict[int | None, list[Check]](list)
    for check in checks:
        by_relation[check.relation].append(check)
    tables = {
        relation: _table(own, score, methods, directed)
        for relation, own in sorted(by_relation.items(), key=lambda own: own[0] or 0)
    }
    if tables and None not in tables:
        stacked = np.array(list(tables.values()))
        shares = sizes[np.array(list(tables))][:, None, None] * ~np.isnan(stacked)
        with np.errstate(invalid="ignore"):
            overall = np.nansum(stacked * shares, axis=0) / shares.sum(axis=0)
        overall[:, 3::4] = stacked[:, :, 3::4].sum(axis=0)
        tables = {-1: overall} | tables
    return [
        [relation, name, *row]
        for relation, table in tables.items()
        for name, row in zip(methods, table.tolist(), strict=True)
    ]


def _table(checks: list[Check], score: Callable[[Check], np.ndarray], methods: list[str], directed: bool) -> np.ndarray:
    scored, columns = [check.pairs._replace(scores=score(check)) for check in checks], []
    for repeats in range(len(checks[0].wanted)):
        metrics, edges = defaultdict(list), []
        for check, pairs in zip(checks, scored, strict=True):
            wanted = check.wanted[repeats]
            lists = check.plain[repeats] | {OWN_NAME: pairs.take(~check.is_repeat | bool(repeats)).top(REPORTED_K)}
            for name in methods:
                metrics[name].append(
                    measure(
                        lists.get(name, Scored.joined([])), wanted, np.flatnonzero(np.diff(wanted.indptr)), REPORTED_K
                    )
                )
            owners, targets = wanted.nonzero()
            starts, ends = (targets, check.rows[owners]) if check.backward else (check.rows[owners], targets)
            edges.append(pair_codes(starts, ends, directed))
        count, offered = (
            len(np.unique(np.concatenate(edges))),
            {name for check in checks for name in check.plain[repeats]},
        )
        means = [
            np.concatenate(metrics[name]).mean(axis=0) if count and name in (OWN_NAME, *offered) else [np.nan] * 3
            for name in methods
        ]
        columns += [np.array(means), np.full((len(methods), 1), count)]
    return np.hstack(columns)


def report_table(rows: list[list[Any]], relations: Sequence[Hashable]) -> pd.DataFrame:
    """From `report_rows`, as users see it."""
    names = [*metric_names(REPORTED_K), "edges"]
    names += [name + WITH_REPEATS for name in names if rows and len(rows[0]) > 2 + len(names)]
    labels = [
        (ANY if relation is None else ALL if relation < 0 else relations[relation], method)
        for relation, method, *_ in rows
    ]
    index = pd.MultiIndex.from_tuples(labels, names=["relation", "method"])
    report = pd.DataFrame([row[2:] for row in rows], index, names).astype(dict.fromkeys(names[3::4], int))
    return report if relations else report.droplevel("relation")
