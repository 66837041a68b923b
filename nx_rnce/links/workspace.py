"""What signals need in order to train on one snapshot, and what they have trained there."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nx_rnce._core.runtime.blas import one_blas_thread
from nx_rnce._core.runtime.machine import usable_cores
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.vectors.node_vectors import NodeVectors

# For so few sources, starting threads and limiting those of BLAS would take longer than the request.
_FEW_SOURCES = 4


@dataclass(eq=False)
class Workspace:
    stream: Stream
    workers: int | None
    is_seeded: bool = True
    progress: Callable[[float], None] | bool = False
    # These two are saved with a predictor: each signal's trained arrays by its name, and the graph's embedding.
    learnt: dict[str, dict[str, Any]] = field(default_factory=dict)
    embedding: NodeVectors | None = None
    # What each signal has trained on the previous fold, to go on from. All workspaces of a fit share it.
    previous: dict[str, Any] = field(default_factory=dict)
    # The signals themselves, so that the models that use one with the same settings share it.
    signals: dict[str, Any] = field(default_factory=dict)

    def for_fold(self, stream: Stream) -> "Workspace":
        return Workspace(stream, self.workers, self.is_seeded, previous=self.previous)

    def learn_once(self, name: str, learn: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """What the signal with this `name` has learnt. `learn` is called unless that was loaded or carried over."""
        if name not in self.learnt:
            self.learnt[name] = learn()
        return self.learnt[name]

    @contextlib.contextmanager
    def threads(self, source_count: float = np.inf) -> Iterator[ThreadPool]:
        are_few = source_count <= _FEW_SOURCES
        blas_limit = contextlib.nullcontext() if are_few else one_blas_thread()
        with ThreadPool(1 if are_few else self.workers or usable_cores()) as pool, blas_limit:
            yield pool
