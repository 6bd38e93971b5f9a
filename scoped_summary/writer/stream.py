"""One run's events, on their way to its file."""

import bisect
import itertools
import operator

from scoped_summary.encoding import scalar
from scoped_summary.events import records
from scoped_summary.events.appender import Appender

# (step, wall time, scalars' bytes), or (None, 0, a whole event's bytes).
Entry = tuple[int | None, float, bytes]

_BYTES_PER_APPEND = 8 << 20


class Stream:
    """A queue that any thread may add to and only the worker takes from.

    Attributes:
        entries: What was logged and is not framed yet. Appending to a list needs no lock.
        appender: Where it goes.
    """

    __slots__ = ("_records", "appender", "entries")

    def __init__(self, appender: Appender) -> None:
        self.entries: list[Entry] = []
        self.appender = appender
        self._records: list[bytes] = []

    @property
    def backlog(self) -> int:
        """How many bytes are framed and still unwritten."""
        return sum(map(len, self._records))

    def frame(self) -> None:
        """Turns the entries so far into records. A step's adjacent scalars share an event."""
        count = len(self.entries)
        events: list[bytes] = []
        for step, group in itertools.groupby(self.entries[:count], operator.itemgetter(0)):
            _, wall_times, payloads = zip(*group, strict=True)
            if step is None:
                events += payloads
            else:
                events.append(scalar.event(wall_times[0], step, payloads))
        self._records += list(map(records.frame, events))
        del self.entries[:count]

    def write(self) -> None:
        """Appends the records. Those that fail stay, in order, for the next call."""
        while self._records:
            sizes = list(itertools.accumulate(map(len, self._records)))
            count = bisect.bisect(sizes, _BYTES_PER_APPEND) or 1
            self.appender.append(b"".join(self._records[:count]))
            del self._records[:count]

    def reset(self, appender: Appender) -> None:
        """Forgets everything, and starts on a file of its own."""
        self.entries, self._records, self.appender = [], [], appender
