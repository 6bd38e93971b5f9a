"""Lists the files of a local logdir that the reader needs."""

import collections
import errno
import operator
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from scoped_summary.events import filenames, whole
from scoped_summary.events.storage import FileInfo


class _Folder(NamedTuple):
    prefix: str
    real_path: str
    links_followed: int


def walk(logdir: str, on_error: Callable[[OSError], None]) -> Iterator[FileInfo]:
    """See `Storage.walk`.

    A linked folder is listed under the link's name too. From there, a further link is followed
    only to a folder that has not been seen, so chains and loops of links take linear time.
    """
    root, seen = os.path.realpath(logdir), set()
    # Links wait at the back, so that every real folder has been seen before one is followed.
    waiting = collections.deque([(_Folder("", root, 0), False)])
    while waiting:
        folder, is_link = waiting.popleft()
        if is_link and folder.links_followed > 1 and folder.real_path in seen:
            continue
        seen.add(folder.real_path)
        for entry in _entries(folder, on_error):
            try:
                if not entry.is_dir():
                    yield from _file(entry, folder, root)
                elif not entry.is_symlink():
                    if entry.path != root and not whole.is_draft(entry.name):
                        waiting.appendleft((_beneath(folder, entry.name, entry.path, 0), False))
                elif not _leads_back(target := os.path.realpath(entry.path), folder, root):
                    waiting.append((_beneath(folder, entry.name, target, 1), True))
            except FileNotFoundError:
                pass  # A live job may delete things, such as temporary checkpoints, as we go.
            except OSError as error:
                on_error(error)


def _entries(folder: _Folder, on_error: Callable[[OSError], None]) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder.real_path), key=operator.attrgetter("name"))
    except OSError as error:
        if not folder.prefix:
            raise
        if not isinstance(error, FileNotFoundError):
            on_error(error)
        return []


def _beneath(folder: _Folder, name: str, real_path: str, links: int) -> _Folder:
    return _Folder(f"{folder.prefix}{name}/", real_path, folder.links_followed + links)


def _leads_back(target: str, folder: _Folder, root: str) -> bool:
    """Tells whether a link points to the logdir, or to a folder that the link lies in."""
    return target == root or (folder.real_path + os.sep).startswith(target + os.sep)


def _file(entry: os.DirEntry[str], folder: _Folder, root: str) -> Iterator[FileInfo]:
    path = folder.prefix + entry.name
    if not filenames.is_read(path):
        return
    if entry.is_file():
        # On Windows, DirEntry.stat() gives the size that an open file had when it was opened.
        status, target = os.stat(entry.path), None
        if folder.links_followed or entry.is_symlink():
            target = os.path.realpath(entry.path).removeprefix(root + os.sep).replace(os.sep, "/")
        yield FileInfo(path, status.st_size, status.st_mtime_ns, target)
    elif entry.is_symlink() and not os.path.exists(entry.path):
        raise OSError(errno.ENOLINK, "it is a link to a file that does not exist", entry.path)
