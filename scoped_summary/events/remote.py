"""Logdirs at URLs, through fsspec."""

import contextlib
import errno
import os
import posixpath
from collections.abc import Callable, Iterator
from typing import Any

from scoped_summary.events import drivers
from scoped_summary.events.filenames import is_event_file, is_read
from scoped_summary.events.storage import FileInfo, SinkEndedError

# An object grows by being uploaded again, whole. These bound what that costs.
_MAX_UPLOADS_PER_OBJECT = 32
_FULL_OBJECT_BYTES = 1 << 20
_CONCURRENT_REQUESTS = 16
_STAMP_KEYS = ("ETag", "etag", "mtime", "created")

# In a forked child, freeing a file system would close its parent's connections.
_inherited: list[Any] = []


class RemoteStorage:
    """The `Storage` for a URL.

    Attributes:
        rewrites: Whether an object may be uploaded again. Elsewhere a failure could destroy what
            it held, or the store forbids it, so each flush adds an object.
    """

    is_local = False
    flush_secs = 30.0
    batch_bytes = 32 << 20

    def __init__(self, url: str) -> None:
        self._url = url if url.endswith("://") else url.rstrip("/")
        self._connect()
        self._has_folders = not drivers.is_object_store(self._files)
        self.rewrites = not self._has_folders
        # Other drivers' connections may not be safe to share between threads.
        self.concurrency = 1 if self._has_folders else _CONCURRENT_REQUESTS

    def locate(self, path: str) -> str:
        return posixpath.join(self._url, path) if path else self._url

    def prepare(self) -> None:
        self.make_folder("")
        probe = f".scoped-summary-probe-{os.urandom(6).hex()}"
        try:
            self.upload(probe, b"")
        except OSError as error:
            reason = f"Cannot write summaries ({error.strerror})"
            raise OSError(error.errno, reason, self.locate("")) from error
        self.discard(probe)
        self.list_files("")  # Each flush needs to.

    def list_files(self, folder: str) -> list[str]:
        try:
            with self._request(folder) as (files, key):
                names = map(posixpath.basename, drivers.list_folder(files, key))
                return list(filter(is_event_file, names))
        except FileNotFoundError:
            return []

    def make_folder(self, folder: str) -> None:
        if self._has_folders:  # In an object store, this would make a mistyped bucket.
            with self._request(folder) as (files, key):
                files.makedirs(key, exist_ok=True)

    def stat(self, path: str) -> tuple[int, float]:
        with self._request(path) as (files, key):
            size, modified = files.size(key), 0.0
            with contextlib.suppress(NotImplementedError):
                modified = files.modified(key).timestamp()
            return size, modified

    def create(self, folder: str, name: str) -> "RemoteSink":
        self.make_folder(folder)
        if self.rewrites:  # The driver remembers its answer.
            with self._request(folder) as (files, key):
                self.rewrites = not drivers.replaces_in_steps(files, key)
        return RemoteSink(self, posixpath.join(folder, name))

    def write_whole(self, path: str, data: bytes) -> None:
        if not self._has_folders:  # An object appears whole.
            self.upload(path, data)
            return
        self.make_folder(posixpath.dirname(path))
        ending = f".{os.urandom(6).hex()}.part"
        self.upload(path + ending, data)
        with self._request(path) as (files, key):
            files.mv(key + ending, key)

    def walk(self, on_error: Callable[[OSError], None]) -> Iterator[FileInfo]:
        """See `Storage.walk`. There is one listing, which fails as a whole."""
        with self._request("") as (files, top):
            found = files.find(top, detail=True)
            if not found:
                files.ls(top)  # Finding nothing hides why. This raises the reason, if any.
            if top in found and len(found) == 1:
                raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        for key, info in found.items():
            if is_read(path := key[len(self._root) :].lstrip("/")):
                stamp = next(filter(None, map(info.get, _STAMP_KEYS)), None)
                yield FileInfo(path, info["size"], stamp)

    def read(self, path: str, offset: int, size: int) -> bytes:
        # An object only ever grows, so ranges from two of its versions still fit together.
        with self._request(path) as (files, key):
            return bytes(files.cat_file(key, start=offset, end=offset + size))

    def upload(self, path: str, data: bytes) -> None:
        """Stores a whole object."""
        with self._request(path) as (files, key):
            files.pipe_file(key, data)

    def discard(self, path: str) -> None:
        """Removes an object if the store allows that."""
        with contextlib.suppress(OSError), self._request(path) as (files, key):
            files.rm_file(key)

    def _connect(self) -> None:
        self._files, self._root = drivers.connect(self._url)
        self._pid = os.getpid()

    @contextlib.contextmanager
    def _request(self, path: str) -> Iterator[tuple[Any, str]]:
        """Gives the file system and a path's key, and turns drivers' errors into `OSError`."""
        if self._pid != os.getpid():  # A connection does not survive a fork.
            _inherited.append(self._files)
            self._connect()
        with drivers.errors_as_os_errors(self.locate(path)):
            yield self._files, posixpath.join(self._root, path) if path else self._root


class RemoteSink:
    """The `Sink` for an object, which grows by being uploaded again where that is safe."""

    __slots__ = ("_content", "_may_exist", "_path", "_storage", "_uploads_left", "name")

    def __init__(self, storage: RemoteStorage, path: str) -> None:
        self.name = posixpath.basename(path)
        self._storage = storage
        self._path = path
        self._content = b""
        self._may_exist = False
        self._uploads_left = _MAX_UPLOADS_PER_OBJECT if storage.rewrites else 1

    def can_append(self) -> bool:
        return self._uploads_left > 0

    def append(self, data: bytes) -> None:
        content = self._content + data
        may_exist, self._may_exist = self._may_exist, True
        try:
            self._storage.upload(self._path, content)
        except OSError as error:
            if may_exist and error.errno in (errno.EACCES, errno.EEXIST, errno.EINVAL):
                self._end_if_it_exists()
            raise
        self._content = content
        self._uploads_left -= 1
        if not self._uploads_left or len(content) >= _FULL_OBJECT_BYTES:
            self.sync()

    def sync(self) -> None:
        """Ends the object and frees our copy of it. An upload is durable already."""
        self._content, self._uploads_left = b"", 0

    def _end_if_it_exists(self) -> None:
        """After a refused upload of an existing object, switches to adding a new one each flush."""
        with contextlib.suppress(FileNotFoundError):
            stored = self._storage.stat(self._path)[0] - len(self._content)
            self._storage.rewrites = False
            self.sync()
            raise SinkEndedError(stored)
