"""One run's events, on their way to its file.

Any thread or signal handler may add to a queue while the worker takes from it, and none takes
a lock. Three facts make that safe:

* Appending to a list is atomic, and the worker deletes only the entries that it has copied.
* A bytearray cannot grow while a view of it exists. The worker makes one as it takes an
  event, so joining that event either comes in time or raises `BufferError`.
* An event can be joined only once it is queued and announced, and only while it is the last.
  So a flush finds what joined it, and nothing overtakes a later entry.
"""

import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from scoped_summary.events import records, wire
from scoped_summary.events.appender import Appender
from scoped_summary.events.storage import SinkEndedError

_BYTES_PER_APPEND = 8 << 20
_BYTES_WORTH_COPYING = 256 << 10


class Dispatcher(Protocol):
    """What a queue needs of the `Outbox`."""

    room: int

    def reserve(self, queue: "EventQueue", size: int) -> None:
        """Waits until there is space for an event in memory."""

    def announce(self, queue: "EventQueue") -> None:
        """Schedules a queue to be written."""


class _OpenEvent:
    """One step's scalars, which can be appended to until the worker takes them."""

    __slots__ = ("_seal", "_wall_time", "scalars", "step")

    def __init__(self, step: int, scalars: bytes) -> None:
        self.step = step
        self.scalars = bytearray(scalars)
        self._wall_time = time.time()

    def take(self) -> bytes:
        self._seal = memoryview(self.scalars)
        return wire.event(self._wall_time, self.step, self.scalars)


class _Framed(NamedTuple):
    records: bytes


class EventQueue:
    """A queue that any thread may add to and only the worker takes from.

    Attributes:
        appender: Where the events go.
        backlog: How many bytes are framed and still unwritten.
    """

    __slots__ = (
        "__weakref__",
        "_entries",
        "_open_event",
        "_outbox",
        "_records",
        "appender",
        "backlog",
    )

    def __init__(self, outbox: Dispatcher, appender: Appender) -> None:
        self._outbox = outbox
        self.reset(appender)

    def reset(self, appender: Appender) -> None:
        """Forgets everything, and starts on a file of its own."""
        self.appender = appender
        self.backlog = 0
        # A string in either of these is the name of a handover, at its place among the events.
        self._entries: list[_OpenEvent | _Framed | bytes | str] = []
        self._open_event: _OpenEvent | None = None
        self._records: list[bytes | str] = []

    def put(self, event: bytes) -> None:
        """Queues a serialized `Event`.

        Raises:
            OSError: If writing is failing and the backlog is full. Nothing is queued then.
        """
        self._add(event, len(event))

    def put_records(self, framed: bytes) -> None:
        """Like `put`, for events that are framed already."""
        self._add(_Framed(framed), len(framed))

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
    def is_empty(self) -> bool:
        """Whether all its events are written."""
        return not (self._entries or self._records)

    def hand_over(self, name: str) -> None:
        """Has the events so far go before those of the process that follows a handover."""
        self._entries.append(name)

    def frame(self) -> None:
        """Turns the entries so far into records, joined so that they cost only their bytes."""
        self._open_event = None
        entries = self._entries[:]
        pending: list[bytes] = []
        size = 0
        for entry in entries:
            if not isinstance(entry, str):
                pending.append(_framed(entry))
                size += len(pending[-1])
            if isinstance(entry, str) or size >= _BYTES_PER_APPEND:
                self._keep(pending)
                self._records += [entry] if isinstance(entry, str) else []
                pending, size = [], 0
        self._keep(pending)
        del self._entries[: len(entries)]

    def write(self, on_progress: Callable[[], None]) -> None:
        """Appends the records. Those that fail stay, in order, for the next call."""
        while self._records:
            if isinstance(data := self._records[0], bytes):
                try:
                    self.appender.append(data, self._handovers)
                except SinkEndedError as ended:
                    self._records[0] = data[ended.stored :]
                    self.backlog -= ended.stored
                    continue
                self.backlog -= len(data)
                on_progress()
            del self._records[0]

    def _keep(self, framed: list[bytes]) -> None:
        if not (data := b"".join(framed)):
            return
        self.backlog += len(data)
        last = self._records[-1] if self._records else None
        if isinstance(last, bytes) and len(last) < _BYTES_WORTH_COPYING:
            self._records[-1] = last + data
        else:
            self._records.append(data)

    def _handovers(self) -> list[str]:
        return [each for each in (*self._records, *self._entries) if isinstance(each, str)]

    def _add(self, entry: _OpenEvent | _Framed | bytes, size: int) -> None:
        self._outbox.reserve(self, size)
        self._entries.append(entry)
        self._outbox.announce(self)


def _framed(entry: _OpenEvent | _Framed | bytes) -> bytes:
    if isinstance(entry, _OpenEvent):
        return records.frame(entry.take())
    return entry.records if isinstance(entry, _Framed) else records.frame(entry)
