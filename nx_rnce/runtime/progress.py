"""The progress bar."""

import sys
import threading
from typing import Self

from tqdm import tqdm

_QUIET_SECONDS = 2


class Progress:
    """A bar with the time left, which any thread may advance and its maker's thread draws.

    With `show=None` it appears only in a terminal or notebook, once a run has lasted a moment.
    """

    def __init__(self, label: str, show: bool | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._lock = threading.Lock()
        self._done = 0.0
        self._maker = threading.get_ident()
        self._bar = None
        if watched if show is None else show:
            self._bar = tqdm(
                desc=label,
                total=1.0,
                delay=0 if show else _QUIET_SECONDS,
                bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left",
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self.advance(0.0)
            self._bar.close()

    def advance(self, share: float) -> None:
        """Count `share` of the whole run as done."""
        with self._lock:
            self._done += share
        # Ctrl-C during a drawing leaves tqdm's lock taken, and any other thread would wait for it for ever.
        if self._bar is not None and threading.get_ident() == self._maker:
            self._bar.update(min(self._done, 1.0) - self._bar.n)
