"""Rules: sequences of relations that tend to join the same pairs as the relation that is asked about."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from nx_rnce.links.candidates import Candidates
from nx_rnce.links.paths import rule_walks
from nx_rnce.links.paths.rule_mining import MinedRules, mine_rules
from nx_rnce.links.paths.rule_walks import BEST_RULE, NO_RULE, NO_STEP, RuleBuffers, reversed_bodies
from nx_rnce.links.paths.steps import TypedSteps
from nx_rnce.links.paths.walking import PerThread
from nx_rnce.links.signals.signal import Column, Reason, Signal
from nx_rnce.links.signals.visitor_edges import liked_events
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch, Visitor
from nx_rnce.links.workspace import Workspace

_EVIDENCE = "rules"
# Explanations prefer short rules: they add this much to the log-odds for each step that a rule is shorter.
_BREVITY_BONUS = 1.0


class _AskedRules(NamedTuple):
    """One relation's rules as its sources walk them, sorted by body."""

    bodies: np.ndarray
    odds: np.ndarray
    numbers: np.ndarray  # their rows among all rules


class Rules(Signal):
    """Its profile is the sources' typed steps."""

    name = "rules"

    @classmethod
    def prepare(cls, snapshot: Snapshot, workspace: Workspace, **settings: Any) -> Self:
        asked = settings.get("relations")  # by default all
        if asked is not None and snapshot.whole is not None:  # a fold learns from every relation that it hides
            is_hidden = _relation_sizes(snapshot) < _relation_sizes(snapshot.whole)
            asked = np.flatnonzero(is_hidden).tolist() if not snapshot.has_times else None

        def mine() -> dict[str, Any]:
            generator = workspace.stream.child(cls.name).generator()
            with workspace.threads() as pool:
                return mine_rules(snapshot.typed_steps, snapshot.graph.directed, pool, generator, asked)._asdict()

        return cls(snapshot, MinedRules(**workspace.learn_once(cls.name, mine)))

    def __init__(self, snapshot: Snapshot, rules: MinedRules) -> None:
        super().__init__(snapshot)
        self._directed = snapshot.graph.directed
        self._steps = self.graph_profile = snapshot.typed_steps
        self._memory = PerThread(partial(RuleBuffers.zeros, len(snapshot.graph)))
        self._rules = rules
        self.columns = [
            Column("best rule", _EVIDENCE, fixed_weight=0.3, is_log_odds=True, is_support=True),
            Column("second rule", _EVIDENCE, fixed_weight=0.3),
            Column("third rule", _EVIDENCE, fixed_weight=0.3),
            Column("any rule", _EVIDENCE, is_count=True),
            Column("rules that fire", _EVIDENCE, is_count=True),
        ]

    @classmethod
    def grown(cls, learnt: dict[str, Any], rows: np.ndarray, snapshot: Snapshot) -> dict[str, Any]:
        return learnt  # rules name no nodes

    def visitor_profile(self, visitor: Visitor) -> TypedSteps:
        return self._steps.of_new_node(liked_events(visitor), self._directed)

    def _asked_rules(self, batch: QueryBatch) -> _AskedRules:
        relation = batch.view.relation or 0
        numbers = np.arange(*np.searchsorted(self._rules.relations, [relation, relation + 1]))
        bodies = self._rules.bodies[numbers]
        if batch.view.backward:
            bodies = reversed_bodies(bodies, self._directed)
        order = np.lexsort(bodies.T[::-1])
        return _AskedRules(bodies[order], self._rules.odds[numbers[order]], numbers[order])

    def _fire(
        self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray, brevity_bonus: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The columns, and the number of each pair's best rule or NO_RULE."""
        bodies, odds, numbers = self._asked_rules(batch)
        odds[:, 0] += brevity_bonus * (bodies == NO_STEP).sum(axis=1)
        out = np.empty((len(sources), rule_walks.COLUMN_COUNT), np.float32)
        buffers = self._memory.buffers
        rule_walks.fire_rules(self.profile(batch), self._steps, bodies, odds, sources, targets, buffers, out)
        # NO_RULE is -1, and so picks itself.
        return out[:, :BEST_RULE], np.append(numbers, NO_RULE)[out[:, BEST_RULE].astype(int)]

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._fire(batch, sources, targets)[0]

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        bodies, odds, _ = self._asked_rules(batch)
        shape = len(batch.rows), int(sizes.min())
        found, scores = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        # With one type of index, the kernel is compiled once.
        known = batch.known.indptr.astype(np.int32, copy=False), batch.known.indices.astype(np.int32, copy=False)
        walks = self.profile(batch), self._steps, bodies, odds, batch.rows.astype(np.int64)
        rule_walks.best_by_rules(*walks, *known, pool.allowed, self._memory.buffers, found, scores)
        return [(np.nonzero(scores)[0], found[scores > 0])]

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        # A weighted sum of the three highest log-odds, shifted so that it is positive only where a rule fires.
        weighted = values[:, :3] @ np.array([1, 0.3, 0.1], np.float32)
        return {"rules alone": weighted - 1.4 * rule_walks.MIN_LOG_ODDS - 1e-4}

    def details(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> list[str | None]:
        relation = batch.view.relation or 0
        rules = self._fire(batch, sources, targets, _BREVITY_BONUS)[1]
        has_rule = rules != NO_RULE
        if not self._directed:  # a body and its reverse are one rule, which is named by the earlier of the two
            rules[has_rule] = np.minimum(rules[has_rule], self._reverse_rules(rules[has_rule], relation))
        head = self.snapshot.relations[relation]
        return [None if rule == NO_RULE else f"{self._body_in_words(rule)}, so {head}" for rule in rules.tolist()]

    def _reverse_rules(self, rules: np.ndarray, relation: int) -> list[int]:
        """The numbers of the relation's rules that have these rules' bodies reversed."""
        bodies = self._rules.bodies
        numbers = np.flatnonzero(self._rules.relations == relation)[::-1]
        number_of_body = dict(zip(map(tuple, bodies[numbers].tolist()), numbers.tolist(), strict=True))
        return [number_of_body[tuple(body)] for body in reversed_bodies(bodies[rules], directed=False).tolist()]

    def _body_in_words(self, rule: int) -> str:
        names = []
        for kind in self._rules.bodies[rule].tolist():
            if kind != NO_STEP:
                relation = self.snapshot.relations[kind // 2]
                names.append(f"inverse {relation}" if kind % 2 else f"{relation}")
        return " → ".join(names)

    def reasons(self, batch: QueryBatch, target: int, evidence: str) -> list[tuple[float, Callable[[], Reason]]]:
        """The rules that fire share the contribution by their probabilities of an edge."""
        bodies, odds, numbers = self._asked_rules(batch)
        log_odds = np.empty(len(bodies))
        walks = self.profile(batch), self._steps, bodies, odds
        rule_walks.log_odds_by_rule(*walks, int(batch.rows[0]), target, self._memory.buffers, log_odds)
        weights = expit(log_odds) * np.exp(_BREVITY_BONUS * (bodies == NO_STEP).sum(axis=1))
        fired = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        if len(fired) == 0:
            return [(1.0, lambda: Reason("no rule applies", []))]
        shares = weights[fired] / weights.sum()
        return [
            (share, partial(self._describe_rule, batch, target, rule))
            for share, rule in zip(shares.tolist(), numbers[fired].tolist(), strict=True)
        ]

    def _describe_rule(self, batch: QueryBatch, target: int, rule: int) -> Reason:
        """Spell out the facts on the rule's strongest path."""
        source, body = int(batch.rows[0]), self._rules.bodies[rule]
        via = rule_walks.strongest_path(self.profile(batch), self._steps, source, body, target)
        source_name, target_name = batch.names(target)
        names = [source_name, *map(self.snapshot.name_of, via), target_name]
        steps = zip(itertools.pairwise(names), body[body != NO_STEP].tolist(), strict=True)
        facts, chain = [], source_name
        for (start, end), kind in steps:
            relation = self.snapshot.relations[kind // 2]
            facts.append(f"{end} {relation} {start}" if kind % 2 else f"{start} {relation} {end}")
            chain += f" –{relation}– {end}"
        # Without a direction, nothing says which end is the subject.
        words = ", ".join(facts) if self._directed else chain
        return Reason(f"{words} (rule with confidence {self._rules.confidences[rule]:.2g})", via)


def _relation_sizes(snapshot: Snapshot) -> np.ndarray:
    return np.bincount(np.asarray(snapshot.relation_table.relations), minlength=len(snapshot.relations))
