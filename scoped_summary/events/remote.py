"""Logdirs in object stores, through fsspec."""

import contextlib
import errno
import os
import posixpath
from collections.abc import Callable, Iterator
from typing import Any

from scoped_summary.events.filenames import is_event_file

# An object grows by being uploaded again, whole. These bound what that costs.
_MAX_UPLOADS_PER_OBJECT = 32
_FULL_OBJECT_BYTES = 1 << 20

_DRIVERS = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs"}


class RemoteStorage:
    """The `Storage` for a URL."""

    flush_secs = 30.0
    batch_bytes = 32 << 20

    def __init__(self, url: str) -> None:
        self._url = url if url.endswith("://") else url.rstrip("/")
        self._scheme = url.partition("://")[0]
        self._connect()

    def locate(self, path: str) -> str:
        return posixpath.join(self._url, path) if path else self._url

    def prepare(self) -> None:
        with self._request("") as (files, root):
            if self._scheme not in _DRIVERS:
                files.makedirs(root, exist_ok=True)
            # Making folders would make a mistyped bucket.
            elif not (self.list_files("") or files.exists(root.partition("/")[0])):
                raise FileNotFoundError(errno.ENOENT, "No such bucket, or no access to it")

    def list_files(self, folder: str) -> list[str]:
        try:
            with self._request(folder) as (files, key):
                names = map(posixpath.basename, files.ls(key, detail=False))
                return list(filter(is_event_file, names))
        except FileNotFoundError:
            return []

    def create(self, folder: str, name: str) -> "RemoteSink":
        if self._scheme not in _DRIVERS:
            with self._request(folder) as (files, key):
                files.makedirs(key, exist_ok=True)
        return RemoteSink(self, posixpath.join(folder, name))

    def walk(self, folder: str, on_error: Callable[[OSError], None]) -> Iterator[tuple[str, int]]:
        """See `Storage.walk`. There is one listing, which fails as a whole."""
        with self._request(folder) as (files, top):
            found = files.find(top, detail=True)
            if not found:
                files.ls(top)  # Finding nothing hides why. This raises the reason, if any.
            if top in found and len(found) == 1:
                raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        for key, info in found.items():
            if is_event_file(posixpath.basename(key)):
                yield key[len(self._root) :].lstrip("/"), info["size"]

    def read(self, path: str, offset: int, size: int) -> bytes:
        # An object only ever grows, so ranges from two of its versions still fit together.
        with self._request(path) as (files, key):
            return bytes(files.cat_file(key, start=offset, end=offset + size))

    def upload(self, path: str, data: bytes) -> None:
        """Replaces an object in one step."""
        with self._request(path) as (files, key):
            files.pipe_file(key, data)

    def _connect(self) -> None:
        try:
            import fsspec

            self._files, self._root = fsspec.core.url_to_fs(self._url, use_listings_cache=False)
        except ImportError as error:
            packages = " ".join(filter(None, ("fsspec", _DRIVERS.get(self._scheme))))
            raise ImportError(
                f"The logdir {self._url} needs a driver: pip install {packages} ({error})"
            ) from error
        self._pid = os.getpid()

    @contextlib.contextmanager
    def _request(self, path: str) -> Iterator[tuple[Any, str]]:
        """Gives the file system and a path's key, and turns drivers' errors into `OSError`."""
        if self._pid != os.getpid():  # A connection does not survive a fork.
            self._connect()
        try:
            yield self._files, posixpath.join(self._root, path) if path else self._root
        except OSError as error:
            if error.filename:
                raise
            reason = error.strerror or str(error)
            if isinstance(error, FileNotFoundError):
                reason = error.strerror or os.strerror(errno.ENOENT)
                raise FileNotFoundError(errno.ENOENT, reason, self.locate(path)) from error
            code = errno.EACCES if isinstance(error, PermissionError) else error.errno
            raise OSError(code or errno.EIO, reason, self.locate(path)) from error
        except Exception as error:
            raise ConnectionError(errno.EIO, str(error), self.locate(path)) from error


class RemoteSink:
    """The `Sink` for an object. A reader sees one whole upload or the next, never a part."""

    __slots__ = ("_content", "_path", "_storage", "_uploads_left", "name")

    def __init__(self, storage: RemoteStorage, path: str) -> None:
        self.name = posixpath.basename(path)
        self._storage = storage
        self._path = path
        self._content = b""
        self._uploads_left = _MAX_UPLOADS_PER_OBJECT

    def can_append(self) -> bool:
        return self._uploads_left > 0

    def append(self, data: bytes) -> None:
        content = self._content + data
        self._storage.upload(self._path, content)
        self._content = content
        self._uploads_left -= 1
        if not self._uploads_left or len(content) >= _FULL_OBJECT_BYTES:
            self.sync()

    def sync(self) -> None:
        """Ends the object and frees our copy of it. An upload is durable already."""
        self._content, self._uploads_left = b"", 0
