"""How many threads BLAS has while a job runs.

BLAS sums in an order that depends on its number of threads, and its idle threads spin on the cores
that the trainer needs. So most jobs give it one.
"""

import contextlib
import os
import threading
from collections.abc import Iterator

from threadpoolctl import threadpool_limits


class _Limit:
    """The limit holds for the whole process, so the lowest that any running job has asked for is in force."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock, self._undo = threading.Lock(), contextlib.ExitStack()
        self._asked: list[int] = []

    @contextlib.contextmanager
    def __call__(self, threads: int) -> Iterator[None]:
        with self._lock:
            if not self._asked:
                self._undo.enter_context(threadpool_limits(threads, "blas"))
            elif threads < min(self._asked):
                threadpool_limits(threads, "blas")
            self._asked.append(threads)
        try:
            yield
        finally:
            with self._lock:
                self._asked.remove(threads)
                if not self._asked:
                    self._undo.close()
                elif threads < min(self._asked):
                    threadpool_limits(min(self._asked), "blas")


blas_threads = _Limit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=blas_threads.reset)


def one_blas_thread() -> contextlib.AbstractContextManager[None]:
    """For a job that has threads of its own, or must repeat."""
    return blas_threads(1)
