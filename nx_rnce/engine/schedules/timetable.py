"""Which block trains when. Nothing here depends on the number of workers.

The nodes are split into parts. A block holds the pairs from one part to another, and takes its negatives from the
second. A round is blocks that share no rows, and so can train at once. A sweep has enough rounds to visit every block
once. A step is the sweeps between two partitions of the nodes.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nx_rnce.engine.schedules.plan import CURVE_POINTS, nth_slice

# By the number of tables. With one, a node drifts from a part while it trains with the others, so sweeps are shorter.
_PAIRS_PER_NODE_AND_SWEEP = {1: 20, 2: 40}
_MAX_STEPS = {1: 100, 2: CURVE_POINTS}
# A smaller block is not worth a call from Python.
_MIN_PAIRS_PER_BLOCK = 1 << 11
_PAIRS_PER_SWEEP_WITH_ONE_PART = 1 << 19
# By default, there is at most one block for this many nodes.
_NODES_PER_BLOCK = 500
_MAX_DEFAULT_PARTS = 32


def default_parts(nodes: int) -> int:
    """The largest power of two that leaves each block enough pairs."""
    return min(2 ** max(int(math.log2(nodes / _NODES_PER_BLOCK) / 2), 0), _MAX_DEFAULT_PARTS)


class Block(NamedTuple):
    """The pairs whose sources are in the part `source`, and whose contexts are in the part `context`."""

    source: int
    context: int


class Round(NamedTuple):
    """Tasks that can run at once. Each trains its blocks in order."""

    tasks: list[list[Block]]
    done: float  # the share of the run that is complete in the middle of this round


class Meeting(NamedTuple):
    """One task of a cluster: the blocks between two shards. A shard is a run of consecutive parts."""

    source: int
    context: int
    blocks: list[tuple[Block, float]]  # in order, each with its round's `done`


@dataclass(frozen=True)
class Timetable:
    """The order of all blocks in a run."""

    parts: int
    tables: int
    sweeps: int
    steps: int

    @classmethod
    def of(cls, nodes: int, pairs: float, parts: int, tables: int, steps: int | None = None) -> "Timetable":
        """The timetable for a run of so many `pairs`. If `steps` is given, all steps have equally many sweeps."""
        if parts == 1:
            pairs_per_sweep = _PAIRS_PER_SWEEP_WITH_ONE_PART
        else:
            pairs_per_sweep = max(nodes * _PAIRS_PER_NODE_AND_SWEEP[tables], _MIN_PAIRS_PER_BLOCK * parts**2)
        sweeps = max(math.ceil(pairs / pairs_per_sweep), CURVE_POINTS)
        if steps:
            return cls(parts, tables, math.ceil(sweeps / steps) * steps, steps)
        return cls(parts, tables, sweeps, min(sweeps, _MAX_STEPS[tables]))

    def sweeps_of(self, step: int) -> range:
        """The numbers of a step's sweeps."""
        return nth_slice(range(self.sweeps), step, self.steps)

    def rounds(self, sweep: int) -> Iterator[Round]:
        """The rounds of a sweep, in order."""
        rounds = self._rounds_with_two_tables() if self.tables == 2 else self._rounds_with_one_table()
        for number, tasks in enumerate(rounds):
            yield Round(tasks, (sweep + (number + 0.5) / len(rounds)) / self.sweeps)

    @property
    def is_nested(self) -> bool:
        """Whether `parts` is a power of two. Then all blocks between two shards fall into consecutive rounds."""
        return self.parts.bit_count() == 1

    def meetings(self, sweep: int, shards: int) -> Iterator[Meeting]:
        """A sweep's rounds as fewer and larger tasks. `shards` is `parts`, or a lower power of two if `is_nested`."""
        shard_size = self.parts // shards
        rounds = list(self.rounds(sweep))
        for first in range(0, len(rounds), shard_size):
            by_shards = defaultdict[tuple[int, int], list[tuple[Block, float]]](list)
            for tasks, done in rounds[first : first + shard_size]:
                for blocks in tasks:
                    shard_pair = blocks[0].source // shard_size, blocks[0].context // shard_size
                    by_shards[shard_pair] += [(block, done) for block in blocks]
            for (source, context), timed_blocks in by_shards.items():
                yield Meeting(source, context, timed_blocks)

    def _rounds_with_two_tables(self) -> list[list[list[Block]]]:
        """A Latin square: in each round, every part is the source of one block and the context of one."""
        parts = range(self.parts)
        if self.is_nested:
            return [[[Block(part, part ^ turn)] for part in parts] for turn in parts]
        return [[[Block(part, (part + shift) % self.parts)] for part in parts] for shift in parts]

    def _rounds_with_one_table(self) -> list[list[list[Block]]]:
        """First each part alone. Then a round-robin tournament, in which two parts train both of their blocks."""
        rounds = [[[Block(part, part)] for part in range(self.parts)]]
        for games in self._tournament():
            rounds.append([[Block(a, b), Block(b, a)] for a, b in games])
        return rounds

    def _tournament(self) -> Iterator[list[tuple[int, int]]]:
        """Yield the pairs of parts that meet in each round."""
        if self.is_nested:
            for turn in range(1, self.parts):
                yield [(part, part ^ turn) for part in range(self.parts) if part < part ^ turn]
            return
        # The circle method needs an odd number of parts. One more meets the part that would sit out.
        circle = self.parts if self.parts % 2 else self.parts - 1
        for turn in range(circle):
            games = [((turn + k) % circle, (turn - k) % circle) for k in range(1, circle // 2 + 1)]
            if circle < self.parts:
                games.append((turn, circle))
            yield games
