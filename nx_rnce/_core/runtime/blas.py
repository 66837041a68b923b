"""How many threads BLAS has while a job runs.

BLAS sums in an order that depends on its number of threads, and its idle threads spin on the cores
that the trainer needs. So most jobs give it one.
"""

import contextlib
import os
import threading
from collections.abc import Iterator

from threadpoolctl import threadpool_limits


class _BlasLimit:
    """Limits BLAS for a `with` block. The limit is process-wide, so the lowest among the running jobs applies."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget all running jobs, as a forked child must."""
        self._lock = threading.Lock()
        self._undo = contextlib.ExitStack()
        self._requested: list[int] = []

    @contextlib.contextmanager
    def __call__(self, threads: int) -> Iterator[None]:
        with self._lock:
            if not self._requested:
                self._undo.enter_context(threadpool_limits(threads, "blas"))
            elif threads < min(self._requested):
                threadpool_limits(threads, "blas")
            self._requested.append(threads)
        try:
            yield
        finally:
            with self._lock:
                self._requested.remove(threads)
                if not self._requested:
                    self._undo.close()
                elif threads < min(self._requested):
                    threadpool_limits(min(self._requested), "blas")


blas_threads = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=blas_threads.reset)


def one_blas_thread() -> contextlib.AbstractContextManager[None]:
    """Limit BLAS to one thread, for a job that starts threads itself or must be reproducible."""
    return blas_threads(1)
