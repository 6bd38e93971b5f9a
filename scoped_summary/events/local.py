"""Logdirs on a local or mounted file system."""

import contextlib
import errno
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from scoped_summary.events import whole
from scoped_summary.events.filenames import is_event_file
from scoped_summary.events.storage import FileInfo, SinkEndedError
from scoped_summary.events.walk import walk

_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_WRITING = os.O_WRONLY | getattr(os, "O_BINARY", 0)
_TICK_NANOS = 20_000_000
# Some mounts never change a folder's time.
_TRUSTED_NANOS = 100_000_000


class _Listing(NamedTuple):
    path: str
    changed: int
    made: int
    names: list[str]


class LocalStorage:
    """The `Storage` for a folder."""

    is_local = True
    flush_secs = 1.0
    batch_bytes = 4 << 20
    concurrency = 1

    def __init__(self, root: str) -> None:
        self._root = os.path.abspath(os.path.expanduser(root))
        self._last_listing: _Listing | None = None

    def locate(self, path: str) -> str:
        return os.path.join(self._root, path.replace("/", os.sep)) if path else self._root

    def prepare(self) -> None:
        if os.path.isfile(self._root):
            raise FileExistsError(errno.EEXIST, "The logdir is a file, not a folder", self._root)
        os.makedirs(self._root, exist_ok=True)
        # Permission bits do not show read-only mounts or quotas. Trying does.
        tempfile.TemporaryFile(dir=self._root).close()

    def list_files(self, folder: str) -> list[str]:
        """See `Storage.list_files`. A loop that flushes at every step asks again and again."""
        path, now, last = self.locate(folder), time.time_ns(), self._last_listing
        try:
            changed = os.stat(path).st_mtime_ns
            if last and last[:2] == (path, changed) and 0 <= now - last.made < _TRUSTED_NANOS:
                return last.names
            names = list(filter(is_event_file, os.listdir(path)))
        except FileNotFoundError:
            return []
        # A second change within one tick, or second, of the folder's clock would not show.
        if now - changed > _TICK_NANOS and changed % 10**9:
            self._last_listing = _Listing(path, changed, now, names)
        return names

    def make_folder(self, folder: str) -> None:
        os.makedirs(self.locate(folder), exist_ok=True)

    def stat(self, path: str) -> tuple[int, float]:
        found = os.stat(self.locate(path))
        return found.st_size, found.st_mtime

    def create(self, folder: str, name: str) -> "LocalSink":
        self.make_folder(folder)
        return LocalSink(self.locate(folder), name)

    def write_whole(self, path: str, data: bytes) -> None:
        target = self.locate(path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        whole.write(target, data)

    def walk(self, on_error: Callable[[OSError], None]) -> Iterator[FileInfo]:
        return walk(self._root, on_error)

    def read(self, path: str, offset: int, size: int) -> bytes:
        descriptor = os.open(self.locate(path), _READING)  # A file object would double the cost.
        try:
            if offset:
                os.lseek(descriptor, offset, os.SEEK_SET)
            data = os.read(descriptor, size)
            while len(data) < size and (more := os.read(descriptor, size - len(data))):
                data += more
            return data
        except OSError as error:
            error.filename = self.locate(path)
            raise
        finally:
            os.close(descriptor)


class LocalSink:
    """The `Sink` for a file."""

    __slots__ = ("_is_ended", "_is_torn", "_path", "_size", "_synced", "name")

    def __init__(self, folder: str, name: str) -> None:
        self.name = name
        self._path = os.path.join(folder, name)
        self._size = self._synced = 0
        self._is_torn = self._is_ended = False
        open(self._path, "xb").close()

    def can_append(self) -> bool:
        return not self._is_ended

    def append(self, data: bytes) -> None:
        try:
            descriptor = os.open(self._path, _WRITING)  # A file object would double the cost.
        except FileNotFoundError:
            raise self._end() from None
        try:
            if (size := os.lseek(descriptor, 0, os.SEEK_END)) != self._size:
                if size < self._size or not self._is_torn:
                    raise self._end()
                # A retry starts where the failed attempt did. That completes a torn record, which
                # TensorBoard then reads, whereas it would lose anything written after one.
                os.lseek(descriptor, self._size, os.SEEK_SET)
            self._is_torn = True
            written = os.write(descriptor, data)
            while written < len(data):
                written += os.write(descriptor, data[written:])
        finally:
            os.close(descriptor)
        self._size += len(data)
        self._is_torn = False

    def sync(self) -> None:
        if self._synced == self._size:
            return
        with contextlib.suppress(FileNotFoundError):
            whole.fsync(self._path, os.O_RDWR)
            if not self._synced and os.name == "posix":
                whole.fsync(os.path.dirname(self._path), os.O_RDONLY)
        self._synced = self._size

    def _end(self) -> SinkEndedError:
        """Stops appending to a file that something else has deleted, truncated or extended."""
        self._is_ended = True
        return SinkEndedError(0)
