"""The progress bar."""

import sys
import threading
from collections.abc import Callable
from typing import Self

from tqdm import tqdm

_QUIET_SECONDS = 2


class Progress:
    """A bar with the time left, which any thread may advance and its maker's thread draws.

    With `show=None` it appears only in a terminal or notebook, once a run has lasted a moment.
    In place of a bar, `show` may be a function that takes each share that is done.
    """

    def __init__(self, label: str, show: bool | Callable[[float], None] | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._lock = threading.Lock()
        self._done = 0.0
        self._maker = threading.get_ident()
        self._bar, self._relay = None, show if callable(show) else None
        if watched if show is None else show is True:
            self._bar = tqdm(
                desc=label,
                total=1.0,
                delay=0 if show else _QUIET_SECONDS,
                bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left",
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._relay:
            self.advance(1.0)
        if self._bar is not None:
            self.advance(0.0)
            self._bar.close()

    def part(self, share: float) -> "Progress":
        """The progress of a part of the run, which is all done at the end of its block."""
        return Progress("", lambda done: self.advance(share * done))

    def advance(self, share: float) -> None:
        """Count `share` of the whole run as done."""
        with self._lock:
            share = min(share, 1 - self._done)
            self._done += share
        if self._relay:
            self._relay(share)
        # Ctrl-C during a drawing leaves tqdm's lock taken, and any other thread would wait for it for ever.
        if self._bar is not None and threading.get_ident() == self._maker:
            self._bar.update(self._done - self._bar.n)
