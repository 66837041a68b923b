"""One fold's queries: examples to learn from, and lists to report on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.links.candidates import are_among, distinct, row_codes
from nx_rnce.links.context import QueryBatch
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.fitting import Examples
from nx_rnce.links.folds import Fold
from nx_rnce.links.ranking import in_batches, pairs_in_batches, plain_lists
from nx_rnce.links.reports import REPORTED_K, Check
from nx_rnce.validation.metrics import Scored, entries
from nx_rnce.validation.splitters import Split

_CHECKED = 0.2
# Over all folds.
_MOST_HIDDEN, _MOST_SOURCES, _MOST_CHECKED, _MOST_EXAMPLES, _MOST_RATINGS = 60_000, 14_000, 1500, 300_000, 60_000
_RANDOM_PAIRS, _FEWEST_SOURCES, _FEWEST_CHECKED = 8, 12, 6
# For each source with a hidden edge, at most so many of those without: with other edges of the relation, and with none.
_IDLE = 0.7, 0.3


class Sample(NamedTuple):
    new: Examples
    repeats: Examples
    check: Check | None


class _Task(NamedTuple):
    """The sources to ask about one relation in one direction."""

    relation: int | None
    backward: bool
    share: float  # of the budgets


class FoldSampler:
    def __init__(self, evidence: Evidence, fold: Fold, split: Split, share: float, stream: Stream) -> None:
        """It has a `share` of the budgets."""
        context = self.context = evidence.context
        self._evidence, self._fold, self._split, self._share, self._stream = evidence, fold, split, share, stream
        hidden, directed = split.hidden, context.graph.directed
        is_wanted = (
            context.has_appeared[hidden.sources]
            & context.has_appeared[hidden.targets]
            & (hidden.sources != hidden.targets)
        )
        self._rows = hidden.take(is_wanted)
        self._hidden = hidden.take(is_wanted & ~hidden.disliked_pairs(directed))
        # The same sources are checked in every fold.
        draws = (context.whole or context).stream.child("checked").generator().random(len(context.graph))
        self._is_checked = draws < _CHECKED if fold.is_checked is None else np.full(len(draws), fold.is_checked)

    def samples(self, by_relation: bool) -> list[Sample]:
        tasks, found = list(self._tasks(by_relation)), dict[_Task, list[Sample]]()
        with self.context.threads() as pool:
            if len(tasks) <= 2 * pool.size:
                return [sample for task in tasks for sample in self._sample(task, pool)]
            pool.for_each(lambda task: found.update({task: self._sample(task, None)}), tasks)
        return [sample for task in tasks for sample in found[task]]

    def _tasks(self, by_relation: bool) -> Iterator[_Task]:
        if not by_relation:
            yield _Task(None, False, self._share)
            return
        # A rare relation gets more than its share.
        roots = np.bincount(np.asarray(self.context.numbered(self._hidden).relations)) ** 0.5
        directions = (False, True)[: 1 + self.context.graph.directed]
        for relation in np.flatnonzero(roots).tolist():
            yield from (
                _Task(relation, own, self._share * roots[relation] / roots.sum() / len(directions))
                for own in directions
            )

    def _matrices(self, task: _Task) -> Iterator[sp.csr_array]:
        """The hidden edges, and those that are withheld."""
        for rows in self._hidden, self._split.withheld:
            if task.relation is not None:
                rows = rows.take(rows.relations == rows.relation_names.index(self.context.relations[task.relation]))
            yield (rows.reversed() if task.backward else rows).flags(
                len(self.context.graph), self.context.graph.directed
            )

    def _sample(self, task: _Task, threads: object) -> list[Sample]:
        view, (hidden, withheld) = self.context.view(task.relation, task.backward), self._matrices(task)
        withheld = sp.csr_array(withheld + view.barred)
        hidden, stream = sp.csr_array(hidden > view.barred), self._stream.child(str(task.relation), task.backward)
        random, counts = stream.generator(), np.diff(hidden.indptr)
        sources = random.permutation(view.usual_sources())
        busy, idle = sources[counts[sources] > 0], sources[counts[sources] == 0]
        if len(busy) == 0:
            return []
        wanted = min(_MOST_HIDDEN / counts[busy].mean(), _MOST_SOURCES) * task.share
        chosen, weights = [busy[: max(int(wanted), _FEWEST_SOURCES)]], np.ones(len(counts), np.float32)
        has_edges = np.diff(view.edges.indptr)[idle] > 0
        for own, most in zip((idle[has_edges], idle[~has_edges]), _IDLE, strict=True):
            usual = len(own) * len(chosen[0]) / len(busy)
            chosen.append(own[: int(np.ceil(min(usual, most * max(wanted, 4))))])
            weights[chosen[-1]] = usual / max(len(chosen[-1]), 1)
        rows, share = np.concatenate(chosen), task.share if self._fold.is_checked is None else task.share / self._share
        reported = busy[self._is_checked[busy]][: max(int(_MOST_CHECKED * share), _FEWEST_CHECKED)]
        room = _MOST_EXAMPLES * task.share / len(rows)

        def learn_from(batch: QueryBatch) -> Sample:
            return self._examples(batch, hidden, withheld, weights, room, stream.child(batch.rows[0]).generator())

        samples = in_batches(view, np.sort(rows), learn_from, threads)
        checks = in_batches(view, np.sort(reported), lambda batch: self._check(batch, hidden, withheld), threads)
        nothing = samples[0].new.take(np.arange(0))
        return samples + [Sample(nothing, nothing, check) for check in checks]

    def _examples(
        self,
        batch: QueryBatch,
        hidden: sp.csr_array,
        withheld: sp.csr_array,
        weights: np.ndarray,
        room: float,
        random: np.random.Generator,
    ) -> Sample:
        """The sources' hidden edges, about `room` pairs from each one's shortlist, and a few from anywhere."""
        evidence, rows, count, pool = self._evidence, batch.rows, hidden.shape[0], batch.view.pool(batch.type)
        timed = self.context.setting.horizon is not None
        owners, targets = evidence.candidates(batch, pool, evidence.list_sizes(batch, 1, by_degree=True), repeats=timed)
        listed, edges, offered = owners * count + targets, row_codes(hidden, rows), len(pool.by_popularity)
        shares = min(room * len(rows) / max(len(listed), 1), 1), min(_RANDOM_PAIRS / max(offered, 1), 1)
        drawn = random.choice(len(rows) * offered, round(shares[1] * len(rows) * offered), replace=False)
        others = drawn // max(offered, 1) * count + pool.by_popularity[drawn % max(offered, 1)]
        parts = edges, listed[random.random(len(listed)) < shares[0]], others[~are_among(others, listed)]
        codes = distinct(np.concatenate(parts))
        codes = codes[~are_among(codes, row_codes(withheld, rows))]
        is_repeat = are_among(codes, row_codes(batch.edges, rows))
        codes, is_repeat = (own[timed | ~is_repeat] for own in (codes, is_repeat))
        owners, targets = np.divmod(codes, count)
        # Where a pair is asked about from both ends, a checked end must not be learnt from the other.
        is_mutual = batch.view.relation is not None or not (self.context.graph.directed or self.context.is_bipartite)
        examples = Examples(
            evidence.pair_features(batch, owners, targets),
            are_among(codes, edges).astype(np.float32),
            -np.log(np.where(are_among(codes, listed), *shares), dtype=np.float32),
            weights[rows[owners]] * np.float32(self._fold.weight),
            np.full(len(codes), batch.view.relation or 0, np.int32),
            self._is_checked[rows[owners]] | (self._is_checked[targets] & is_mutual),
            random.integers(2**62) + owners,
        )
        return Sample(examples.take(~is_repeat), examples.take(is_repeat), None)

    def _check(self, batch: QueryBatch, hidden: sp.csr_array, withheld: sp.csr_array) -> Check:
        evidence, rows, timed = self._evidence, batch.rows, self.context.setting.horizon is not None
        owners, targets = evidence.candidates(
            batch, batch.view.pool(batch.type), evidence.list_sizes(batch, REPORTED_K), timed
        )
        kept = ~entries(withheld, rows[owners], targets)
        owners, targets, is_repeat = (
            owners[kept],
            targets[kept],
            entries(batch.edges, rows[owners[kept]], targets[kept]),
        )
        parts = evidence.as_asked(batch, owners, targets)
        wanted = [sp.csr_array(hidden[rows] > batch.edges[rows]), *[hidden[rows]] * timed]
        plain = plain_lists(evidence, batch, owners, targets, parts, REPORTED_K, timed)
        found, details = entries(wanted[-1], owners, targets), {}
        for signal in evidence.signals:
            if (own := signal.details(batch, rows[owners[found]], targets[found])) is not None:
                details[signal.name] = own
        features = evidence.joined(batch, owners, targets, parts)
        return Check(
            batch.view.relation,
            Scored(owners, targets, features),
            is_repeat,
            wanted,
            plain,
            details,
            rows,
            batch.view.backward,
        )

    def ratings(self, lowest: float, highest: float) -> list[Examples]:
        """The hidden rows that have a rating, dislikes included."""
        rows = self._rows.take(~np.isnan(np.asarray(self._rows.ratings)))
        rows = rows.take(
            self._stream.child("ratings").generator().permutation(len(rows))[: int(_MOST_RATINGS * self._share)]
        )
        if len(rows) == 0:
            return []
        features = np.empty((len(rows), len(self._evidence.names)), np.float32)
        with self.context.threads() as pool:
            pairs_in_batches(
                self.context.view(None, False), rows.sources, rows.targets, self._evidence.pair_features, features, pool
            )
        ratings, zeros = np.asarray(rows.ratings), np.zeros(len(rows), np.float32)
        truth = (ratings >= 0 if lowest < 0 <= highest else (ratings - lowest) / (highest - lowest)).astype(np.float32)
        return [
            Examples(
                features,
                truth,
                zeros,
                zeros + self._fold.weight,
                zeros.astype(np.int32),
                zeros > 0,
                np.arange(len(rows)),
            )
        ]
