"""Keeps Ctrl-C from landing in the middle of an update."""

import signal
import threading
from typing import Any


class InterruptGuard:
    """Inside `with`, an interrupt that arrives between `hold` and `release` is raised at `release`."""

    def __init__(self) -> None:
        self._holding = False
        self._previous: Any = None
        self._waiting: tuple[Any, ...] = ()

    def __enter__(self) -> InterruptGuard:
        if threading.current_thread() is threading.main_thread() and callable(signal.getsignal(signal.SIGINT)):
            self._previous = signal.getsignal(signal.SIGINT)  # First: the new handler may be called at once.
            signal.signal(signal.SIGINT, self._handle)
        return self

    def __exit__(self, *error: object) -> None:
        if self._previous:
            signal.signal(signal.SIGINT, self._previous)

    def _handle(self, *arguments: Any) -> None:
        self._waiting = arguments
        if not self._holding:
            self.release()

    def hold(self) -> None:
        self._holding = True

    def release(self) -> None:
        self._holding, waiting, self._waiting = False, self._waiting, ()
        if waiting:
            self._previous(*waiting)
