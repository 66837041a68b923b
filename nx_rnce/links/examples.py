"""Sampling from one fold: examples for the rankers to learn from, and shortlists for the report."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.links.candidates import are_among, row_codes, sorted_distinct
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.fitting import Examples
from nx_rnce.links.hold_out import HoldOut
from nx_rnce.links.model import NEW, RATINGS, REPEATS
from nx_rnce.links.ranking import in_batches, map_in_threads, pairs_in_batches, plain_lists
from nx_rnce.links.reports import REPORTED_K, ValidationLists
from nx_rnce.links.short_histories import as_visitors, lacks_short_histories
from nx_rnce.links.tasks.task import Fold, LinkTask, Question
from nx_rnce.links.views import QueryBatch, View
from nx_rnce.validation.ranking_metrics import entries

# The budgets for all folds together.
_MAX_HIDDEN_EDGES = 60_000
_MAX_SOURCES = 14_000
_MAX_LISTED_PAIRS = 300_000
_MAX_REPORTED_SOURCES = 1500
_MAX_RATINGS = 60_000
_MAX_VISITORS = 200
# For a relation in each fold and direction, however small its share of the budget.
_MIN_REPORTED_SOURCES = 6
# Beside its shortlist, a source gets about so many random pairs, from which the ranker learns to score any pair.
_RANDOM_PAIRS_PER_SOURCE = 8
# Sources without a hidden edge give only non-edges. They get at most this share of the others' budget, and are at most
# so many times as many as those, plus a few.
_IDLE_BUDGET_SHARE, _IDLE_PER_ACTIVE, _EXTRA_IDLE = 0.7, 1.5, 50


@dataclass
class TrainingData:
    """What is sampled from the folds: examples by what their ranker predicts, and the shortlists for the report."""

    examples: dict[str, list[Examples]] = field(default_factory=lambda: {NEW: [], REPEATS: [], RATINGS: []})
    validation: list[ValidationLists] = field(default_factory=list)

    def extend(self, other: "TrainingData") -> None:
        for name, parts in other.examples.items():
            self.examples[name] += parts
        self.validation += other.validation

    def pop_examples(self, name: str) -> Examples | None:
        """Join one ranker's examples, and free their parts."""
        parts = self.examples.pop(name)
        return Examples.joined(parts) if parts else None


class _Answers(NamedTuple):
    """For one question, flags for pairs."""

    hidden: sp.csr_array  # the edges to find
    all_hidden: sp.csr_array  # and those that cannot be found, since their target was not known yet
    ignored: sp.csr_array  # the pairs that count neither as edges nor as non-edges

    def of_visitor(self, source: int, view: View) -> "_Answers":
        """One row, for a visitor that is made from `source`. The edges that it was not given are ignored."""
        rows = [source]
        return _Answers(self.hidden[rows], self.all_hidden[rows], self.ignored[rows] + view.edges[rows])


class FoldSampler:
    """Asks the graph that is left in one fold about its hidden edges."""

    def __init__(
        self, task: LinkTask, folds: list[Fold], number: int, hold_out: HoldOut, evidence: Evidence, whole: Stream
    ) -> None:
        """It samples from the fold with this `number`. `whole` is the stream of the whole fit."""
        fold = folds[number]
        self._task = task
        self._fold = fold
        self._hold_out = hold_out
        self._snapshot = hold_out.snapshot
        self._evidence = evidence
        # The fold's shares of the budgets.
        self._share = 1 / len(folds)
        self._report_share = 1 / sum(other.is_validation is not False for other in folds)
        self._stream = evidence.workspace.stream.child("examples")
        node_count = len(self._snapshot.graph)
        if fold.is_validation is None:  # the same sources in every fold
            self._is_validation = whole.child("checked").generator().random(node_count) < fold.validation_share
        else:
            self._is_validation = np.full(node_count, fold.is_validation)

    def sample_edges(self) -> TrainingData:
        """The examples of new pairs and of repeats, and the shortlists for the report."""
        questions = self._task.questions(self._hold_out)
        with self._evidence.workspace.threads() as threads:
            # The threads share out the questions if there are many, and otherwise each question's batches.
            if len(questions) > 2 * threads.size:
                parts = map_in_threads(lambda question: self._sample(question, None), questions, threads)
            else:
                parts = [self._sample(question, threads) for question in questions]
        data = TrainingData()
        for part in parts:
            data.extend(part)
        return data

    def _sample(self, question: Question, threads: ThreadPool | None) -> TrainingData:
        view = self._hold_out.views(question.relation, question.backward)
        share = self._share * question.share
        answers = _Answers(
            hidden=sp.csr_array(view.flags(self._hold_out.answers) > view.barred),
            all_hidden=sp.csr_array(view.flags(self._hold_out.all_answers) > view.barred),
            ignored=sp.csr_array(view.flags(self._hold_out.withheld) + view.barred),
        )
        stream = self._stream.child(str(question.relation), question.backward)
        shuffled = stream.generator().permutation(view.usual_sources())
        hidden_counts = np.diff(answers.hidden.indptr)
        active = shuffled[hidden_counts[shuffled] > 0]
        idle = shuffled[hidden_counts[shuffled] == 0]
        data = TrainingData()
        if question.is_reported:
            reported = self._reported_sources(shuffled, answers, question.share * self._report_share)
            data.validation = in_batches(view, reported, lambda batch: self._validation_lists(batch, answers), threads)
        if len(active) == 0:
            return data

        budget = min(_MAX_HIDDEN_EDGES / hidden_counts[active].mean(), _MAX_SOURCES) * share
        sources, source_weights = _choose_sources(active, idle, math.ceil(budget), len(hidden_counts))
        listed_per_source = _MAX_LISTED_PAIRS * share / len(sources)

        def examples_of(batch: QueryBatch) -> tuple[Examples, Examples]:
            generator = stream.child(batch.rows[0]).generator()
            return self._examples(batch, batch.rows, answers, source_weights, listed_per_source, generator)

        for new, repeats in in_batches(view, sources, examples_of, threads):
            data.examples[NEW].append(new)
            data.examples[REPEATS].append(repeats)
        if not question.backward and lacks_short_histories(view, shuffled):
            chosen = active[~self._is_validation[active]][: math.ceil(_MAX_VISITORS * share)]
            generator = stream.child("visitors").generator()
            for source, visitor in as_visitors(view, chosen, generator):
                own = answers.of_visitor(source, view)
                new, _ = self._examples(visitor, np.array([source]), own, source_weights, listed_per_source, generator)
                data.examples[NEW].append(new.take(~new.is_validation))
        return data

    def _reported_sources(self, shuffled: np.ndarray, answers: _Answers, share: float) -> np.ndarray:
        can_report = self._is_validation & self._hold_out.is_known & (np.diff(answers.all_hidden.indptr) > 0)
        count = max(int(_MAX_REPORTED_SOURCES * share), _MIN_REPORTED_SOURCES)
        return np.sort(shuffled[can_report[shuffled]][:count])

    def _examples(
        self,
        batch: QueryBatch,
        nodes: np.ndarray,
        answers: _Answers,
        source_weights: np.ndarray,
        listed_per_source: float,
        generator: np.random.Generator,
    ) -> tuple[Examples, Examples]:
        """The batch's examples of new pairs, and of repeats: all its hidden edges, and a sample of its other pairs.

        `nodes` are the batch's sources in the graph, or the one that a visitor was made from.
        """
        evidence, node_count = self._evidence, len(self._snapshot.graph)
        pool = batch.view.pool(batch.type)
        sizes = evidence.list_sizes(batch, 1, by_degree=True)
        positions, targets = evidence.candidates(batch, pool, sizes, self._task.predicts_repeats)

        # Non-edges come from two strata, each with its own sampling probability: the shortlists, and all other pairs.
        listed = positions * node_count + targets
        listed_probability = min(listed_per_source * len(batch.rows) / max(len(listed), 1), 1)
        unlisted_probability = min(_RANDOM_PAIRS_PER_SOURCE / max(len(pool.by_popularity), 1), 1)
        anywhere = _random_pairs(len(batch.rows), pool.by_popularity, node_count, unlisted_probability, generator)
        sampled_listed = listed[generator.random(len(listed)) < listed_probability]
        sampled_unlisted = anywhere[~are_among(anywhere, listed)]

        hidden = row_codes(answers.hidden, batch.rows)
        codes = sorted_distinct(np.concatenate([hidden, sampled_listed, sampled_unlisted]))
        codes = codes[~are_among(codes, row_codes(answers.ignored, batch.rows))]
        existing = row_codes(batch.edges, batch.rows)
        if not self._task.predicts_repeats:
            codes = codes[~are_among(codes, existing)]
        positions, targets = np.divmod(codes, node_count)
        sources = nodes[positions]
        probabilities = np.where(are_among(codes, listed), listed_probability, unlisted_probability)
        examples = Examples(
            features=evidence.pair_features(batch, positions, targets),
            truth=are_among(codes, hidden).astype(np.float32),
            offsets=np.log(self._fold.size / probabilities, dtype=np.float32),
            weights=source_weights[sources] * np.float32(self._fold.weight),
            relations=np.full(len(codes), batch.view.relation or 0, np.int32),
            is_validation=self._are_validation_pairs(batch.view, sources, targets),
            queries=generator.integers(2**62) + positions,
        )
        is_repeat = are_among(codes, existing)
        return examples.take(~is_repeat), examples.take(is_repeat)

    def _are_validation_pairs(self, view: View, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Where both ends of a pair ask about it, a validation source's pair must not be learnt from its other end."""
        both_ends_ask = view.relation is not None or not (self._snapshot.graph.directed or self._snapshot.is_bipartite)
        return self._is_validation[sources] | (self._is_validation[targets] & both_ends_ask)

    def _validation_lists(self, batch: QueryBatch, answers: _Answers) -> ValidationLists:
        """The batch's shortlists as a request would make them, with all that the report needs to score them."""
        evidence, rows = self._evidence, batch.rows
        sizes = evidence.list_sizes(batch, REPORTED_K)
        is_known = self._hold_out.is_known
        pool = batch.view.pool(batch.type, None if np.array_equal(is_known, self._snapshot.is_present) else is_known)
        positions, targets = evidence.candidates(batch, pool, sizes, self._task.predicts_repeats)
        is_kept = ~entries(answers.ignored, rows[positions], targets)
        positions, targets = positions[is_kept], targets[is_kept]
        parts = evidence.as_asked(batch, positions, targets)

        wanted = [sp.csr_array(answers.all_hidden[rows] > batch.edges[rows])]
        if self._task.predicts_repeats:
            wanted.append(answers.all_hidden[rows])
        is_hit = entries(wanted[-1], positions, targets)
        details = {
            signal.name: signal.details(batch, rows[positions[is_hit]], targets[is_hit]) for signal in evidence.signals
        }
        return ValidationLists(
            relation=batch.view.relation,
            positions=positions,
            targets=targets,
            features=evidence.oriented(batch, positions, targets, parts),
            is_repeat=entries(batch.edges, rows[positions], targets),
            wanted=wanted,
            is_known=is_known if self._snapshot.has_times else None,
            plain=plain_lists(evidence, batch, positions, targets, parts, REPORTED_K, self._task.predicts_repeats),
            details={name: names for name, names in details.items() if names is not None},
            rows=rows,
            backward=batch.view.backward,
        )

    def sample_ratings(self) -> list[Examples]:
        """Examples whose truth is a hidden rating, dislikes included."""
        hidden = self._hold_out.hidden
        rated = hidden.take(~np.isnan(np.asarray(hidden.ratings)))
        order = self._stream.child("ratings").generator().permutation(len(rated))
        rated = rated.take(order[: int(_MAX_RATINGS * self._share)])
        count = len(rated)
        if count == 0:
            return []
        features = np.empty((count, len(self._evidence.names)), np.float32)
        view = self._hold_out.views()
        with self._evidence.workspace.threads() as threads:
            pairs_in_batches(view, rated.sources, rated.targets, self._evidence.pair_features, features, threads)
        examples = Examples(
            features=features,
            truth=np.asarray(rated.ratings, np.float32),
            offsets=np.zeros(count, np.float32),
            weights=np.full(count, self._fold.weight, np.float32),
            relations=np.zeros(count, np.int32),
            is_validation=np.zeros(count, bool),
            queries=np.arange(count),
        )
        return [examples]


def _choose_sources(
    active: np.ndarray, idle: np.ndarray, budget: int, node_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Take up to `budget` of the shuffled sources that have hidden edges, and some of the `idle` ones, which have none.

    Returns them sorted, and by node the weights that restore the proportion of the idle sources.
    """
    active_count = min(budget, len(active))
    proportional_count = len(idle) * active_count / len(active)
    limit = min(_IDLE_BUDGET_SHARE * budget, _IDLE_PER_ACTIVE * active_count + _EXTRA_IDLE)
    idle_count = math.ceil(min(proportional_count, limit))
    weights = np.ones(node_count, np.float32)
    weights[idle] = proportional_count / max(idle_count, 1)
    return np.sort(np.append(active[:active_count], idle[:idle_count])), weights


def _random_pairs(
    source_count: int, targets: np.ndarray, node_count: int, share: float, generator: np.random.Generator
) -> np.ndarray:
    """The codes of a random `share` of the pairs between a batch's sources and these `targets`."""
    drawn = generator.choice(source_count * len(targets), round(share * source_count * len(targets)), replace=False)
    positions, target_numbers = np.divmod(drawn, max(len(targets), 1))
    return positions * node_count + targets[target_numbers]
