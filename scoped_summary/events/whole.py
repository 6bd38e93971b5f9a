"""Replaces local files so that each is whole or absent, and a failure leaves the old one."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator

_DRAFT_START, _DRAFT_END = ".scoped-summary-", ".part"


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Gives a path at which to make a file or a folder, and moves that into place at the end.

    A folder's files join those that are there already. An `OSError` names `path`.
    """
    if _is_stream(target := os.fspath(path)):
        folder = tempfile.gettempdir()
    elif os.path.isdir(target := os.path.realpath(target)):
        folder = target  # Its parent may be read-only, or on another disk.
    else:
        folder = os.path.dirname(target)
    draft = os.path.join(folder, f"{_DRAFT_START}{os.urandom(6).hex()}{_DRAFT_END}")
    try:
        yield draft
        _move(draft, target)
    except OSError as error:
        if error.filename and not str(error.filename).startswith(draft):
            raise
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            shutil.rmtree(draft) if os.path.isdir(draft) else os.remove(draft)


def write(path: str | os.PathLike[str], data: bytes) -> None:
    """Stores or replaces one file."""
    with replacing(path) as draft:
        with open(draft, "xb") as file:
            file.write(data)
        fsync(draft, os.O_RDWR)


def fsync(path: str, flags: int) -> None:
    """Makes a file or a folder survive a power cut, where the file system can."""
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some mounts cannot sync.
            raise
    finally:
        os.close(descriptor)


def is_draft(name: str) -> bool:
    """Tells whether a name is that of an unfinished output, which a kill may have left behind."""
    return name.startswith(_DRAFT_START) and name.endswith(_DRAFT_END)


def _is_stream(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _move(draft: str, target: str) -> None:
    if os.path.isdir(draft) and os.path.isdir(target):
        for name in os.listdir(draft):
            _move(os.path.join(draft, name), os.path.join(target, name))
    elif _is_stream(target):
        with open(draft, "rb") as source, open(target, "wb") as device:  # A pipe stays a pipe.
            shutil.copyfileobj(source, device)
    else:
        if os.path.isfile(target) and os.path.isfile(draft):
            shutil.copymode(target, draft)
        os.replace(draft, target)
