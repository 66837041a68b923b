"""Threads for compiled functions that release the GIL.

numba's own `prange` kills a forked child or aborts on concurrent calls, and Ctrl-C waits for it.
A pool that lives for one call has none of these faults.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

Item = TypeVar("Item")


class ThreadPool:
    """Runs short tasks on `size` threads, of which the calling thread is one."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._executor = ThreadPoolExecutor(max(size - 1, 1), thread_name_prefix="nx_rnce")
        self._stopped = threading.Event()
        self._tasks_seen: set[object] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._executor.shutdown()

    def for_each(self, task: Callable[[Item], object], items: Sequence[Item]) -> None:
        """Call `task` on every item, and return when all are done. An error or Ctrl-C stops the rest."""
        waiting = iter(items)

        def work() -> None:
            try:
                for item in waiting:
                    if self._stopped.is_set():
                        break
                    task(item)
            except BaseException:
                self._stopped.set()
                raise

        if items and self._is_first_call(task):
            task(next(waiting))
        helpers = [self._executor.submit(work) for _ in range(min(self.size, len(items)) - 1)]
        work()
        for helper in helpers:
            helper.result()

    def for_slices(self, task: Callable[[int, int], object], count: int, size: int) -> None:
        """Call `task(start, stop)` on consecutive slices of `range(count)`, at most `size` long."""
        starts = range(0, count, size)
        if starts and self._is_first_call(task):
            task(0, min(size, count))
            starts = starts[1:]
        self.for_each(lambda start: task(start, min(start + size, count)), starts)

    def _is_first_call(self, task: Callable[..., object]) -> bool:
        """A task's first call may compile for seconds. It runs on the calling thread, which alone receives Ctrl-C."""
        code = getattr(task, "__code__", task)
        is_first = code not in self._tasks_seen
        self._tasks_seen.add(code)
        return is_first
