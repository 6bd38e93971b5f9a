"""One run's events, on their way to its file."""

import bisect
import itertools
import time

from scoped_summary.encoding import scalar
from scoped_summary.events import records
from scoped_summary.events.appender import Appender

_BYTES_PER_APPEND = 8 << 20


class OpenEvent:
    """A step's scalars, which any thread may add to until the worker takes them.

    A bytearray cannot grow while a view of it exists. So extending `scalars` either comes in
    time or raises `BufferError`, and needs no lock.
    """

    __slots__ = ("_seal", "_wall_time", "scalars", "step")

    def __init__(self, step: int, scalars: bytes) -> None:
        self.step = step
        self.scalars = bytearray(scalars)
        self._wall_time = time.time()

    def take(self) -> bytes:
        """Refuses further scalars, and returns the serialized `Event`."""
        self._seal = memoryview(self.scalars)
        return scalar.event(self._wall_time, self.step, self.scalars)


class Stream:
    """A queue that any thread may add to and only the worker takes from.

    Attributes:
        entries: The events that are not framed yet. Appending to a list needs no lock.
        open_event: The one that more scalars may join, for as long as it is the last.
        appender: Where they go.
    """

    __slots__ = ("_records", "appender", "entries", "open_event")

    def __init__(self, appender: Appender) -> None:
        self.reset(appender)

    def reset(self, appender: Appender) -> None:
        """Forgets everything, and starts on a file of its own."""
        self.entries: list[OpenEvent | bytes] = []
        self.open_event: OpenEvent | None = None
        self.appender = appender
        self._records: list[bytes] = []

    @property
    def backlog(self) -> int:
        """How many bytes are framed and still unwritten."""
        return sum(map(len, self._records))

    def frame(self) -> None:
        """Turns the entries so far into records."""
        self.open_event = None
        entries = self.entries[:]
        events = [each.take() if isinstance(each, OpenEvent) else each for each in entries]
        self._records += list(map(records.frame, events))
        del self.entries[: len(entries)]

    def write(self) -> None:
        """Appends the records. Those that fail stay, in order, for the next call."""
        while self._records:
            sizes = list(itertools.accumulate(map(len, self._records)))
            count = bisect.bisect(sizes, _BYTES_PER_APPEND) or 1
            self.appender.append(b"".join(self._records[:count]))
            del self._records[:count]
