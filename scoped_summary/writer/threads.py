"""Threads that can be started and awaited from a signal handler, a finalizer or an exit hook.

`threading` takes locks in Python code. A handler that comes while one is held would deadlock, an
interrupt can leave one in either state, and its pools refuse work once Python begins to end.
"""

import _thread
import queue
from collections.abc import Callable, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


class Latch:
    """A one-off signal for one waiter."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[None] = queue.SimpleQueue()

    def set(self) -> None:
        """Gives the signal."""
        self._queue.put(None)

    def wait(self, timeout: float | None = None) -> bool:
        """Tells whether the signal came in time."""
        try:
            self._queue.get(timeout=timeout)
        except queue.Empty:
            return False
        return True


def start(function: Callable[[], None]) -> Latch | None:
    """Starts a daemon thread and returns what signals its end, unless none can be started."""
    ended = Latch()

    def run() -> None:
        try:
            function()
        finally:
            ended.set()

    try:
        _thread.start_new_thread(run, ())
    except RuntimeError:
        return None
    return ended


def for_each(function: Callable[[_Item], None], items: Sequence[_Item], threads: int) -> None:
    """Calls a function that does not raise on each item, on this thread and some more."""
    remaining = iter(items)

    def work() -> None:
        for item in remaining:
            function(item)

    helpers = [start(work) for _ in range(min(threads, len(items)) - 1)]
    work()
    for ended in filter(None, helpers):
        ended.wait()
