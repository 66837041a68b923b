"""Which block trains when. Nothing here depends on the number of workers.

A block holds the pairs from one part to another, and takes its negatives from the second. Blocks
that share no rows can train at once. A sweep visits every block, and a step is the sweeps between
two partitions of the nodes.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nx_rnce.engine.schedules.plan import STAGES, share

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


class Meeting(NamedTuple):
    """What two shards, or runs of consecutive parts, train together: blocks in order, each with its round's `done`."""

    source: int
    context: int
    blocks: list[tuple[Block, float]]


@dataclass(frozen=True)
class Timetable:
    parts: int
    tables: int
    sweeps: int
    steps: int

    @classmethod
    def of(cls, nodes: int, pairs: float, parts: int, tables: int, steps: int | None = None) -> "Timetable":
        """Given `steps`, all have the same number of sweeps."""
        size = max(nodes * _PAIRS_A_NODE_AND_SWEEP[tables], _FEWEST_PAIRS_A_BLOCK * parts**2)
        sweeps = max(math.ceil(pairs / (size if parts > 1 else _PAIRS_OF_A_LONE_BLOCK)), STAGES)
        if steps:
            return cls(parts, tables, math.ceil(sweeps / steps) * steps, steps)
        return cls(parts, tables, sweeps, min(sweeps, _MOST_PARTITIONS[tables]))

    def sweeps_of(self, step: int) -> range:
        return share(range(self.sweeps), step, self.steps)

    def rounds(self, sweep: int) -> Iterator[Round]:
        tasks = self._with_two_tables() if self.tables == 2 else self._with_one_table()
        return (Round(each, (sweep + (number + 0.5) / len(tasks)) / self.sweeps) for number, each in enumerate(tasks))

    @property
    def is_nested(self) -> bool:
        """Whether each half of the parts meets another in consecutive rounds, and each half of a half."""
        return self.parts.bit_count() == 1

    def meetings(self, sweep: int, shards: int) -> Iterator[Meeting]:
        """The same rounds for fewer and larger tasks. `shards` is `parts`, or a lower power of two if `is_nested`."""
        size, rounds = self.parts // shards, list(self.rounds(sweep))
        for first in range(0, len(rounds), size):
            by_shards = defaultdict[tuple[int, int], list[tuple[Block, float]]](list)
            for tasks, done in rounds[first : first + size]:
                for blocks in tasks:
                    ends = blocks[0].source // size, blocks[0].context // size
                    by_shards[ends] += [(block, done) for block in blocks]
            yield from (Meeting(*ends, blocks) for ends, blocks in by_shards.items())

    def _with_two_tables(self) -> list[list[list[Block]]]:
        parts = range(self.parts)
        if self.is_nested:
            return [[[Block(part, part ^ turn)] for part in parts] for turn in parts]
        return [[[Block(part, (part + shift) % self.parts)] for part in parts] for shift in parts]

    def _with_one_table(self) -> list[list[list[Block]]]:
        """A round-robin tournament, in which two parts that meet train both of their blocks."""
        rounds = [[[Block(part, part)] for part in range(self.parts)]]
        if self.is_nested:
            for turn in range(1, self.parts):
                games = [(part, part ^ turn) for part in range(self.parts) if part < part ^ turn]
                rounds.append([[Block(a, b), Block(b, a)] for a, b in games])
            return rounds
        circle = self.parts - 1 + self.parts % 2
        for turn in range(circle):
            games = [((turn + k) % circle, (turn - k) % circle) for k in range(1, circle // 2 + 1)]
            games += [(turn, circle)] * (circle < self.parts)
            rounds.append([[Block(a, b), Block(b, a)] for a, b in games])
        return [tasks for tasks in rounds if tasks]
