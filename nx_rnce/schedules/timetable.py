"""Which block trains when. Nothing here depends on the number of workers.

A block holds the pairs from one part to another, and takes its negatives from the second. Blocks
that share no rows can train at once. A sweep visits every block, and a step is the sweeps between
two partitions of the nodes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nx_rnce.schedules.plan import STAGES, share

# By the number of tables. With one, a node forgets a part while it meets the others, so sweeps are shorter.
_PAIRS_A_NODE_AND_SWEEP = {1: 20, 2: 40}
_MOST_PARTITIONS = {1: 100, 2: STAGES}
_FEWEST_PAIRS_A_BLOCK, _PAIRS_OF_A_LONE_BLOCK = 1 << 11, 1 << 19
_NODES_A_BLOCK = 500
_MOST_DEFAULT_PARTS = 32


def default_parts(nodes: int) -> int:
    """As many as leave each block enough pairs to be worth a call: a power of two."""
    return min(2 ** max(int(math.log2(nodes / _NODES_A_BLOCK) / 2), 0), _MOST_DEFAULT_PARTS)


class Block(NamedTuple):
    source: int
    context: int


class Round(NamedTuple):
    """Tasks that can run at once. Each trains its blocks in order."""

    tasks: list[list[Block]]
    done: float  # the share of the run that lies before its middle


@dataclass(frozen=True)
class Timetable:
    parts: int
    tables: int
    sweeps: int

    @classmethod
    def of(cls, nodes: int, pairs: float, parts: int, tables: int) -> "Timetable":
        size = max(nodes * _PAIRS_A_NODE_AND_SWEEP[tables], _FEWEST_PAIRS_A_BLOCK * parts**2)
        return cls(parts, tables, max(math.ceil(pairs / (size if parts > 1 else _PAIRS_OF_A_LONE_BLOCK)), STAGES))

    @property
    def steps(self) -> int:
        return min(self.sweeps, _MOST_PARTITIONS[self.tables])

    def sweeps_of(self, step: int) -> range:
        return share(range(self.sweeps), step, self.steps)

    def rounds(self, sweep: int) -> Iterator[Round]:
        tasks = self._with_two_tables() if self.tables == 2 else self._with_one_table()
        return (Round(each, (sweep + (number + 0.5) / len(tasks)) / self.sweeps) for number, each in enumerate(tasks))

    def _with_two_tables(self) -> list[list[list[Block]]]:
        parts = range(self.parts)
        return [[[Block(part, (part + shift) % self.parts)] for part in parts] for shift in parts]

    def _with_one_table(self) -> list[list[list[Block]]]:
        """A round-robin tournament, in which two parts that meet train both of their blocks."""
        rounds = [[[Block(part, part)] for part in range(self.parts)]]
        circle = self.parts - 1 + self.parts % 2
        for turn in range(circle):
            games = [((turn + k) % circle, (turn - k) % circle) for k in range(1, circle // 2 + 1)]
            games += [(turn, circle)] * (circle < self.parts)
            rounds.append([[Block(a, b), Block(b, a)] for a, b in games])
        return [tasks for tasks in rounds if tasks]
