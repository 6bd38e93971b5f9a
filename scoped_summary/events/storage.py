"""What the writer and the reader need from the place that holds a logdir.

Paths are relative to the logdir and use `/`. The top folder is `""`. Every failure is an
`OSError`, and a `ConnectionError` if the whole store is out of reach.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol


class FileInfo(NamedTuple):
    """An event file or a side file, as it was listed.

    Attributes:
        path: Its path in the logdir.
        size: Its length in bytes.
        stamp: A value that changes whenever the file is written.
        target: Its real path, if it was reached through a link.
    """

    path: str
    size: int
    stamp: object
    target: str | None = None


class SinkEndedError(Exception):
    """Raised when a file cannot be appended to any more, so that a new one must be started.

    Attributes:
        stored: How many of the bytes that were passed it holds.
    """

    def __init__(self, stored: int) -> None:
        self.stored = stored


class Sink(Protocol):
    """An event file that one writer is adding to. It holds no descriptor between calls."""

    name: str

    def can_append(self) -> bool:
        """Tells whether the file takes more, as far as is known without asking the storage."""

    def append(self, data: bytes) -> None:
        """Adds bytes, so that they survive this process.

        After a failure, the next call must start with the same bytes. They are then stored
        once, however far the failed call got.

        Raises:
            SinkEndedError: If the file turns out to take no more, or is not as it was left.
        """

    def sync(self) -> None:
        """Makes what was appended survive a power cut."""


class Storage(Protocol):
    """A logdir on a disk or in an object store.

    Attributes:
        is_local: Whether a small write is cheap, so that points need not wait for one another.
        flush_secs: How often to write, unless the user says otherwise.
        batch_bytes: How much may wait in memory before a logging call waits for it.
        concurrency: How many requests are worth making at once.
    """

    is_local: bool
    flush_secs: float
    batch_bytes: int
    concurrency: int

    def locate(self, path: str) -> str:
        """Returns the absolute path or URL."""

    def prepare(self) -> None:
        """Readies the logdir for writing, and fails if it cannot be used."""

    def list_files(self, folder: str) -> list[str]:
        """Returns the names of the event files in a folder, which need not exist."""

    def make_folder(self, folder: str) -> None:
        """Ensures that a folder exists, where there are folders."""

    def stat(self, path: str) -> tuple[int, float]:
        """Returns a file's size, and when it was last written by the storage's own clock."""

    def create(self, folder: str, name: str) -> Sink:
        """Starts a file that does not exist yet, and the folder if need be."""

    def write_whole(self, path: str, data: bytes) -> None:
        """Stores or replaces a file, and its folder. A failure leaves the old one, or none."""

    def walk(self, on_error: Callable[[OSError], None]) -> Iterator[FileInfo]:
        """Yields every event file and side file. What cannot be listed is passed to `on_error`.

        Raises:
            NotADirectoryError: If the logdir is a file.
        """

    def read(self, path: str, offset: int, size: int) -> bytes:
        """Returns up to `size` bytes of a file."""
