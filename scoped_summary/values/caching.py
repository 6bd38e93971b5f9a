"""Keeps the cost of memory low: a bounded cache, and a pause of the cycle collector."""

import contextlib
import gc
from collections.abc import Callable, Iterator, Sized
from typing import TypeVar

_Key = TypeVar("_Key", bound=Sized)
_Value = TypeVar("_Value")


class SizedCache(dict[_Key, _Value]):
    """A cache that computes missing values, and is cleared when its keys exceed a total size.

    It takes no lock, since a signal handler may come back into it. A race only costs a repeat.
    """

    def __init__(self, compute: Callable[[_Key], _Value], limit: int) -> None:
        super().__init__()
        self._compute = compute
        self._limit = limit
        self._size = 0

    def __missing__(self, key: _Key) -> _Value:
        value = self._compute(key)
        if self._size + len(key) > self._limit:
            self.clear()
            self._size = 0
        self._size += len(key)
        self[key] = value
        return value


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Pauses Python's cycle collector, which is slow while many long-lived objects are made.

    With 10,000 runs, its repeated passes over them take a third of the time, and free nothing.
    """
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()
