"""The progress bar."""

import sys
import threading
from collections.abc import Callable
from typing import Self

from tqdm import tqdm

_DELAY_SECONDS = 2


class Progress:
    """A progress bar with the time left. Any thread may advance it, but only the thread that created it draws it.

    With `show=None` it appears only in a terminal or notebook, and only after two seconds.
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
            self._bar = tqdm(
                desc=label,
                total=1.0,
                delay=0 if show else _DELAY_SECONDS,
                bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left",
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._callback:
            self.advance(1.0)
        if self._bar is not None:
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
