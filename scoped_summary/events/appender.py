"""Chooses which file of a run to append to, so that TensorBoard keeps following it."""

import errno
import time
from collections.abc import Callable, Collection

from scoped_summary.events import filenames, records
from scoped_summary.events.protos import Event
from scoped_summary.events.storage import Sink, SinkEndedError, Storage

_FIRST_BACKOFF_SECS = 60.0


class Appender:
    """Appends records to one run's folder. For one thread at a time.

    A fork or a pickle that finds events unwritten is a handover. The other process marks its
    files with the handover's name, and those events go before them, however late they are stored.

    Args:
        storage: The logdir.
        folder: The run's.
        follows: The handover that this process went on from, if any.
        suffix: What to end the files' names with.

    Attributes:
        wants_new_file: Whether the next records go into a new file. Any thread may set it.
    """

    __slots__ = (
        *("_follows", "_header", "_is_retry", "_moved_at", "_backoff", "_sink", "_suffix"),
        *("folder", "storage", "wants_new_file"),
    )

    def __init__(self, storage: Storage, folder: str, follows: str = "", suffix: str = "") -> None:
        self.folder = folder
        self.storage = storage
        self.wants_new_file = False
        self._follows = follows
        self._suffix = suffix
        self._sink: Sink | None = None
        self._header = b""
        self._is_retry = False
        self._moved_at = time.monotonic()
        self._backoff = _FIRST_BACKOFF_SECS

    def append(self, data: bytes, later_handovers: Callable[[], Collection[str]] = tuple) -> None:
        """Appends whole records. After a failure, call again with the same ones first.

        Args:
            data: The records.
            later_handovers: Gives those that came after the records. One may come at any moment.

        Raises:
            SinkEndedError: If some are stored, and the rest need another call.
        """
        previous, sink = self._sink, self._choose_sink(later_handovers)
        self._is_retry = True
        try:
            sink.append(self._header + data)
        except SinkEndedError as ended:
            if sink is not previous:  # Asking at once for yet another might never end.
                raise OSError(errno.ESTALE, "A new event file was removed or changed") from None
            raise SinkEndedError(max(0, ended.stored - len(self._header))) from None
        self._header, self._is_retry = b"", False

    def sync(self) -> None:
        """Makes what was appended survive a power cut."""
        if self._sink:
            self._sink.sync()

    def _choose_sink(self, later_handovers: Callable[[], Collection[str]]) -> Sink:
        current = self._sink if self._sink and self._sink.can_append() else None
        if current and self._is_retry:  # It may hold a part of the data already.
            return current
        if self.wants_new_file:
            current, self.wants_new_file = None, False
        names, handovers = self.storage.list_files(self.folder), later_handovers()
        last = max(names, default="")
        if handovers and (following := filenames.first_following(names, handovers)):
            preceding = max((name for name in names if name < following), default="")
            if current and preceding <= current.name < following:
                return current
            name = filenames.name_before(following, names)
        elif current and not (last > current.name and self._should_move(current.name, names)):
            return current
        else:
            moved, is_late = current is not None, bool(handovers)
            name = filenames.name_after(last, moved=moved, is_late=is_late, follows=self._follows)
        self.sync()
        self._sink = self.storage.create(self.folder, name + self._suffix)
        self._moved_at = time.monotonic()
        version = Event(wall_time=time.time(), file_version="brain.Event:2")
        self._header = records.frame(version.SerializeToString())
        return self._sink

    def _should_move(self, current: str, names: list[str]) -> bool:
        # TensorBoard's Python loader follows only the last file. Two live writers would
        # leapfrog for ever, so each waits twice as long before it answers the other's move.
        # A newcomer is answered at once, since it may have put a restart marker after our file.
        if not all(filenames.is_moved(name) for name in names if name > current):
            return True
        if time.monotonic() - self._moved_at < self._backoff:
            return False
        self._backoff *= 2
        return True
