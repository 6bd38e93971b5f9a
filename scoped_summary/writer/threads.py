"""Threads that can be started and awaited from a signal handler, a finalizer or an exit hook.

`threading` takes locks in Python code. A handler that comes while one is held would deadlock, an
interrupt can leave one in either state, and its pools refuse work once Python begins to end.
"""

import _thread
from collections.abc import Callable, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


class Latch:
    """A one-off signal for one waiter.

    Attributes:
        set: Gives the signal.
        wait: Tells whether the signal came, within `timeout` seconds if that is passed.
    """

    __slots__ = ("set", "wait")

    def __init__(self) -> None:
        lock = _thread.allocate_lock()
        lock.acquire()
        self.set, self.wait = lock.release, lock.acquire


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
    if threads == 1 or len(items) == 1:
        for item in items:
            function(item)
        return
    remaining = iter(items)

    def work() -> None:
        for item in remaining:
            function(item)

    helpers = [start(work) for _ in range(min(threads, len(items)) - 1)]
    work()
    for ended in filter(None, helpers):
        ended.wait()
