"""Saves what a command makes, whole or not at all."""

import contextlib
import os
import pathlib
import tempfile
from collections.abc import Iterator

from scoped_summary.events import whole
from scoped_summary.events.logdir import open_storage
from scoped_summary.events.remote import RemoteStorage


def save(path: str | os.PathLike[str], data: bytes) -> None:
    """Stores or replaces a file."""
    whole.write(path, data)


@contextlib.contextmanager
def folder(location: str) -> Iterator[pathlib.Path]:
    """Yields a temporary folder, and moves its files to a path or URL if no error occurs."""
    storage = open_storage(location)
    if isinstance(storage, RemoteStorage):
        storage.prepare()
        with tempfile.TemporaryDirectory() as draft:
            yield pathlib.Path(draft)
            _upload(pathlib.Path(draft), storage)
        return
    os.makedirs(os.path.dirname(target := storage.locate("")), exist_ok=True)
    with whole.replacing(target) as draft:
        os.mkdir(draft)
        yield pathlib.Path(draft)


def _upload(draft: pathlib.Path, storage: RemoteStorage) -> None:
    with contextlib.ExitStack() as undo:
        for file in filter(pathlib.Path.is_file, sorted(draft.rglob("*"))):
            undo.callback(storage.discard, path := file.relative_to(draft).as_posix())
            storage.write_whole(path, file.read_bytes())
        undo.pop_all()
