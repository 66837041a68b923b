"""One BLAS thread while a job runs.

BLAS sums in an order that depends on its number of threads, and its idle threads spin on the cores
that the trainer needs.
"""

import contextlib
import os
import threading
from collections.abc import Iterator

from threadpoolctl import threadpool_limits


class _Limit:
    """The limit holds for the whole process, so the last of several jobs to end is the one that lifts it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, contextlib.ExitStack()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                self._undo.enter_context(threadpool_limits(1, "blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._undo.close()


one_blas_thread = _Limit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_blas_thread.reset)
