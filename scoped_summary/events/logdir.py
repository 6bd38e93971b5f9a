"""Decides whether a logdir is a folder or a URL."""

import os
from urllib.parse import unquote, urlsplit

from scoped_summary.events import drivers
from scoped_summary.events.local import LocalStorage
from scoped_summary.events.remote import RemoteStorage
from scoped_summary.events.storage import Storage

Logdir = str | os.PathLike[str]


def open_storage(logdir: Logdir) -> Storage:
    """Returns the storage for a logdir, without touching it."""
    location = os.fspath(logdir) if isinstance(logdir, os.PathLike) else logdir
    if not isinstance(location, str):
        raise TypeError(f"logdir must be a path or a URL, but got {logdir!r:.60}.")
    if not location:
        raise ValueError("logdir is empty. Pass '.' for the current folder.")
    protocols, _, path = location.partition(":/")
    scheme = protocols.rpartition("::")[2].lower()
    # One letter is a drive, and anything but a scheme before the colon makes it a folder's name.
    if "/" in protocols or not path or len(scheme) < 2 or not urlsplit(f"{scheme}:").scheme:
        return LocalStorage(location)
    if protocols.lower() == "file":
        return LocalStorage(_from_file_url(location))
    if path.startswith("/"):
        return RemoteStorage(f"{protocols.lower()}:/{path}")
    # With one slash it names no host, which an object store cannot do without.
    if isinstance(logdir, os.PathLike) or not drivers.has_root(scheme):
        raise ValueError(
            f"logdir {location!r} looks like a URL that lost a slash, as happens in pathlib. "
            f"Pass the URL as a string, or './{location}' for a folder of that name."
        )
    return RemoteStorage(f"{protocols.lower()}:///{path}")


def _from_file_url(url: str) -> str:
    # A folder's name may hold "?" or "#", which would end a URL's path.
    parts = urlsplit(url.replace("?", "%3F").replace("#", "%23"))
    if parts.netloc not in ("", "localhost"):
        raise ValueError(f"logdir {url!r} names a host. Write file:///an/absolute/path.")
    path = unquote(parts.path)
    return path.lstrip("/") if os.name == "nt" else path
