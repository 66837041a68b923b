"""Rules: sequences of relations that tend to run beside the relation that is asked about."""

import threading
from typing import Any

import numpy as np

from nx_rnce.links.context import CandidatePool, Context, QueryBatch, Visitor
from nx_rnce.links.paths import rule_mining, rule_walks
from nx_rnce.links.paths.rule_walks import BEST_RULE, NO_STEP, Room, TypedSteps, reversed_bodies
from nx_rnce.links.signals.signal import Candidates, Column, Reason, Signal

EVIDENCE = "rules"
# Among the rules that fire, the one to name may give up this much in log-odds for each step that it is shorter.
_BREVITY = 1.0


class Rules(Signal):
    name = "rules"

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        return {} if by_relation else None

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._directed, self._own = context.graph.directed, threading.local()
        self.nodes = context.typed_steps

        def mine() -> dict[str, Any]:
            generator = context.stream.child(self.name).generator()
            with context.threads() as pool:
                return rule_mining.mine_rules(self.nodes, self._directed, pool, generator)._asdict()

        self._rules = rule_mining.Rules(**context.remembered(self.name, mine))
        self.columns = [
            Column(f"{place} rule", EVIDENCE, weight=0.3, stands_alone=place == "best")
            for place in ("best", "second", "third")
        ]
        self.columns += [Column("any rule", EVIDENCE, True), Column("rules that fire", EVIDENCE, True)]

    @classmethod
    def grown(cls, learnt: dict[str, Any], rows: np.ndarray, context: Context) -> dict[str, Any]:
        return learnt

    def _asked(self, batch: QueryBatch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The relation's bodies as its sources walk them, sorted; their odds; and their numbers."""
        numbers = np.arange(
            *np.searchsorted(self._rules.relations, [batch.view.relation or 0, (batch.view.relation or 0) + 1])
        )
        bodies = self._rules.bodies[numbers]
        bodies = reversed_bodies(bodies, self._directed) if batch.view.backward else bodies
        order = np.lexsort(bodies.T[::-1])
        return bodies[order], self._rules.odds[numbers[order]], numbers[order]

    def _room(self) -> tuple[Room, np.ndarray]:
        if not hasattr(self._own, "room"):
            self._own.room = Room.of(len(self.context.graph)), np.zeros(len(self.context.graph), np.float32)
        return self._own.room

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> TypedSteps:
        return self.nodes.for_visitor(visitor.history, self._directed)

    def _fire(
        self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray, brevity: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The columns, and the number of each pair's best rule or -1."""
        (bodies, odds, numbers), out = self._asked(batch), np.empty((len(sources), rule_walks.WIDTH), np.float32)
        odds[:, 0] += brevity * (bodies == NO_STEP).sum(axis=1)
        rule_walks.fire(self.profile(batch), self.nodes, bodies, odds, sources, targets, self._room()[0], out)
        return out[:, :BEST_RULE], np.append(numbers, -1)[out[:, BEST_RULE].astype(int)]

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._fire(batch, sources, targets)[0]

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        size, (bodies, odds, _) = int(sizes.min()), self._asked(batch)
        found, scores = np.zeros(len(batch.rows) * size, np.int32), np.zeros(len(batch.rows) * size, np.float32)
        known = tuple(own.astype(np.int32, copy=False) for own in (batch.known.indptr, batch.known.indices))
        walks = self.profile(batch), self.nodes, bodies, odds, batch.rows.astype(np.int64)
        rule_walks.likeliest(*walks, known, pool.allowed, *self._room(), found, scores)
        return [(np.flatnonzero(scores) // size, found[scores > 0])]

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        return {"rules alone": values[:, :3] @ np.array([1, 0.3, 0.1], np.float32) - 1.4 * rule_walks.NO_ODDS - 1e-4}

    def _words(self, rule: int) -> str:
        body = [kind for kind in self._rules.bodies[rule].tolist() if kind != NO_STEP]
        return " → ".join(f"{'inverse ' * (kind % 2)}{self.context.relations[kind // 2]}" for kind in body)

    def details(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> list[str | None]:
        relation = self.context.relations[batch.view.relation or 0]
        rules = self._fire(batch, sources, targets, _BREVITY)[1]
        if not self._directed:  # a body and its reverse are one rule
            same = np.flatnonzero(self._rules.relations == batch.view.relation)
            firsts = {
                tuple(body): rule
                for rule, body in zip(same[::-1], self._rules.bodies[same[::-1]].tolist(), strict=True)
            }
            turned = reversed_bodies(self._rules.bodies[rules[rules >= 0]], False).tolist()
            rules[rules >= 0] = np.minimum(rules[rules >= 0], [firsts[tuple(body)] for body in turned])
        return [None if rule < 0 else f"{self._words(rule)}, so {relation}" for rule in rules.tolist()]

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        values, (rule,) = self._fire(batch, batch.rows.astype(np.int64), np.array([target]), _BREVITY)
        if rule < 0:
            return Reason("no rule applies", [])
        others = int(values[0, rule_walks.FIRED]) - 1
        words = f"{self._words(rule)} (confidence {self._rules.confidences[rule]:.2g})"
        path = self._strongest_path(int(batch.rows[0]), self._rules.bodies[rule], target)
        return Reason(words + f", and {others} more rule{'s' * (others > 1)}" * bool(others), path)

    def _strongest_path(self, source: int, body: np.ndarray, target: int) -> list[int]:
        """The nodes between the ends."""
        steps, paths = self.nodes, {source: (1.0, [source])}
        for kind in body[body != NO_STEP]:
            reached: dict[int, tuple[float, list[int]]] = {}
            for node, (strength, path) in paths.items():
                own = steps.indptr[node] + np.flatnonzero(
                    steps.kinds[steps.indptr[node] : steps.indptr[node + 1]] == kind
                )
                for other, weight in zip(steps.nodes[own].tolist(), steps.weights[own].tolist(), strict=True):
                    # One that turns back tells less.
                    longer = strength * weight * (1e-6 if other in path else 1)
                    if longer > reached.get(other, (0.0,))[0]:
                        reached[other] = longer, [*path, other]
            paths = reached
        return paths[target][1][1:-1]
