"""One run's events, on their way to its file.

Any thread or signal handler may add to a queue while the worker takes from it, and none takes
a lock. Three facts make that safe:

* Appending to a list is atomic, and the worker deletes only the entries that it has copied.
* A bytearray cannot grow while a view of it exists. The worker makes one as it takes an
  event, so joining that event either comes in time or raises `BufferError`.
* An event can be joined only once it is queued and announced, and only while it is the last.
  So a flush finds what joined it, and nothing overtakes a later entry.
"""

import bisect
import itertools
import time
from typing import Protocol

from scoped_summary.events import records, wire
from scoped_summary.events.appender import Appender

_BYTES_PER_APPEND = 8 << 20


class Dispatcher(Protocol):
    """What a queue needs of the `Outbox`."""

    room: int

    def reserve(self, size: int) -> None:
        """Waits for room."""

    def announce(self, queue: "EventQueue") -> None:
        """Has a queue written soon."""


class _OpenEvent:
    """A step's scalars, which more may join until the worker takes them."""

    __slots__ = ("_seal", "_wall_time", "scalars", "step")

    def __init__(self, step: int, scalars: bytes) -> None:
        self.step = step
        self.scalars = bytearray(scalars)
        self._wall_time = time.time()

    def take(self) -> bytes:
        self._seal = memoryview(self.scalars)
        return wire.event(self._wall_time, self.step, self.scalars)


class EventQueue:
    """A queue that any thread may add to and only the worker takes from.

    Attributes:
        appender: Where the events go.
    """

    __slots__ = ("_entries", "_open_event", "_outbox", "_records", "appender")

    def __init__(self, outbox: Dispatcher, appender: Appender) -> None:
        self._outbox = outbox
        self.reset(appender)

    def reset(self, appender: Appender) -> None:
        """Forgets everything, and starts on a file of its own."""
        self.appender = appender
        self._entries: list[_OpenEvent | bytes] = []
        self._open_event: _OpenEvent | None = None
        self._records: list[bytes] = []

    def put(self, event: bytes) -> None:
        """Queues a serialized `Event`.

        Raises:
            OSError: If writing is failing and the backlog is full. Nothing is queued then.
        """
        self._add(event, len(event))

    def put_scalars(self, step: int, summary: bytes) -> None:
        """Like `put`, for a serialized `Summary`. A step's adjacent scalars share an event."""
        event, outbox = self._open_event, self._outbox
        if event is not None and event.step == step and outbox.room > 0:
            try:
                if self._entries[-1] is event:
                    event.scalars += summary
                    outbox.room -= len(summary)
                    return
            except (IndexError, BufferError):  # The worker has just taken it.
                pass
        event = _OpenEvent(step, summary)
        self._add(event, len(summary))
        self._open_event = event

    @property
    def backlog(self) -> int:
        """How many bytes are framed and still unwritten."""
        return sum(map(len, self._records))

    def frame(self) -> None:
        """Turns the entries so far into records."""
        self._open_event = None
        entries = self._entries[:]
        events = [each.take() if isinstance(each, _OpenEvent) else each for each in entries]
        self._records += list(map(records.frame, events))
        del self._entries[: len(entries)]

    def write(self) -> None:
        """Appends the records. Those that fail stay, in order, for the next call."""
        while self._records:
            sizes = list(itertools.accumulate(map(len, self._records)))
            count = bisect.bisect(sizes, _BYTES_PER_APPEND) or 1
            self.appender.append(b"".join(self._records[:count]))
            del self._records[:count]

    def _add(self, entry: _OpenEvent | bytes, size: int) -> None:
        self._outbox.reserve(size)
        self._entries.append(entry)
        self._outbox.announce(self)
