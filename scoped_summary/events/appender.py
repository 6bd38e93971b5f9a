"""Chooses which file of a run to append to, so that TensorBoard keeps following it."""

import time

from scoped_summary.events import filenames, records
from scoped_summary.events.protos import Event
from scoped_summary.events.storage import Sink, Storage

_FIRST_PATIENCE_SECS = 60.0


class Appender:
    """Appends records to one run's folder. For one thread at a time."""

    __slots__ = ("_header", "_is_retry", "_moved_at", "_patience", "_sink", "_storage", "folder")

    def __init__(self, storage: Storage, folder: str) -> None:
        self.folder = folder
        self._storage = storage
        self._sink: Sink | None = None
        self._header = b""
        self._is_retry = False
        self._moved_at = time.monotonic()
        self._patience = _FIRST_PATIENCE_SECS

    def append(self, data: bytes) -> None:
        """Appends whole records. After a failure, call again with the same ones first."""
        sink = self._choose_sink()
        self._is_retry = True
        sink.append(self._header + data)
        self._header, self._is_retry = b"", False

    def sync(self) -> None:
        """Makes what was appended survive a power cut."""
        if self._sink:
            self._sink.sync()

    def _choose_sink(self) -> Sink:
        current = self._sink if self._sink and self._sink.can_append() else None
        if current and self._is_retry:  # It may hold a part of the data already.
            return current
        last = max(self._storage.list_files(self.folder), default="")
        if current and not (last > current.name and self._should_move_past(last)):
            return current
        self.sync()
        name = filenames.name_after(last, moved=current is not None)
        self._sink = self._storage.create(self.folder, name)
        self._moved_at = time.monotonic()
        version = Event(wall_time=time.time(), file_version="brain.Event:2")
        self._header = records.frame(version.SerializeToString())
        return self._sink

    def _should_move_past(self, last: str) -> bool:
        # TensorBoard's Python loader follows only the last file. Two live writers would
        # leapfrog for ever, so each waits twice as long before it answers the other's move.
        if not filenames.is_moved(last):
            return True
        if time.monotonic() - self._moved_at < self._patience:
            return False
        self._patience *= 2
        return True
