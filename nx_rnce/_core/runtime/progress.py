"""The progress bar."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Self

from tqdm import tqdm

from nx_rnce._core.runtime.numba_internals import watch_compiler

_DELAY_SECONDS = 2
_MIN_TIMED_SHARE = 0.005
_COMPILING = "Compiling for this machine. That takes some seconds, and later runs reuse it."


class _CompileClock:
    """Counts the time that goes into compiling. numba compiles in one thread at a time."""

    def __init__(self) -> None:
        self.open_bars: list[_Bar] = []
        self._seconds, self._started, self._depth = 0.0, 0.0, 0
        self._is_announced = False
        watch_compiler(self._start, self._end)

    @property
    def seconds(self) -> float:
        return self._seconds + (time.monotonic() - self._started if self._depth else 0)

    def _start(self) -> None:
        if self._depth == 0:
            self._started = time.monotonic()
        self._depth += 1
        if (bars := self.open_bars[-1:]) and not self._is_announced:
            self._is_announced = True
            # Not by tqdm, whose lock only the bar's own thread may take.
            print("\n" * (bars[0].delay == 0 or bars[0].n > 0) + _COMPILING, file=sys.stderr, flush=True)

    def _end(self) -> None:
        self._seconds, self._depth = self.seconds, self._depth - 1
        self._started = time.monotonic()


_COMPILE_CLOCK = _CompileClock()


class _Bar(tqdm):
    """It estimates the time left from the pace since its first advance, without the time that went into compiling."""

    def __init__(self, label: str, delay: float) -> None:
        self._first_advance: tuple[float, float] | None = None  # the share that was done, and `_working_clock` then
        bar_format = "{desc} {percentage:3.0f}%|{bar}| {elapsed} done, {left} left"
        super().__init__(desc=label, total=1.0, delay=delay, bar_format=bar_format)

    def update(self, n: float = 1) -> None:
        if n and self._first_advance is None:
            self._first_advance = self.n + n, _working_clock()
        super().update(n)

    @property
    def format_dict(self) -> dict[str, Any]:
        first_share, first_time = self._first_advance or (self.n, 0.0)
        timed_share = self.n - first_share
        if timed_share < _MIN_TIMED_SHARE:
            left = "?" if self.n < 1 else self.format_interval(0)
        else:
            left = self.format_interval((_working_clock() - first_time) * (1 - self.n) / timed_share)
        return super().format_dict | {"left": left}


def _working_clock() -> float:
    """Seconds on a clock that stands still while code is compiled."""
    return time.monotonic() - _COMPILE_CLOCK.seconds


class Progress:
    """A progress bar with the time left. Any thread may advance it, but only the thread that created it draws it.

    With `show=None` it appears only in a terminal or notebook, and only after two seconds.
    While there is a bar, the first compilation is announced.
    If `show` is a function, there is no bar: the function is called with each share of the run that is completed.
    """

    def __init__(self, label: str, show: bool | Callable[[float], None] | None) -> None:
        is_interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._lock = threading.Lock()
        self._done = 0.0
        self._drawing_thread = threading.get_ident()
        self._callback = show if callable(show) else None
        self._bar = None
        if show is True or (show is None and is_interactive):
            self._bar = _Bar(label, delay=0 if show else _DELAY_SECONDS)

    def __enter__(self) -> Self:
        if self._bar is not None:
            _COMPILE_CLOCK.open_bars.append(self._bar)
        return self

    def __exit__(self, *_: object) -> None:
        if self._callback:
            self.advance(1.0)
        if self._bar is not None:
            # By identity, since tqdm compares bars by their places on the screen.
            _COMPILE_CLOCK.open_bars = [bar for bar in _COMPILE_CLOCK.open_bars if bar is not self._bar]
            self.advance(0.0)
            self._bar.close()

    def part(self, share: float) -> "Progress":
        """The progress of a stage that makes up `share` of the run. It is complete when its `with` block ends."""
        return Progress("", lambda done: self.advance(share * done))

    def advance(self, share: float) -> None:
        """Count `share` of the whole run as done."""
        with self._lock:
            share = min(share, 1 - self._done)
            self._done += share
        if self._callback:
            self._callback(share)
        # Ctrl-C while drawing leaves tqdm's lock held, so another thread that drew would deadlock.
        if self._bar is not None and threading.get_ident() == self._drawing_thread:
            self._bar.update(self._done - self._bar.n)
