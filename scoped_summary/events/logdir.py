"""Decides whether a logdir is a folder or a URL."""

import os
import re
import urllib.parse

from scoped_summary.events.local import LocalStorage
from scoped_summary.events.remote import RemoteStorage
from scoped_summary.events.storage import Storage

Logdir = str | os.PathLike[str]

# A scheme has two characters or more, which tells it from a drive letter.
_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]+(?:::[\w+.-]+)*):(?P<slashes>//?)(?P<rest>.*)", re.S)


def open_storage(logdir: Logdir) -> Storage:
    """Returns the storage for a logdir, without touching it."""
    location = os.fspath(logdir) if isinstance(logdir, os.PathLike) else logdir
    if not isinstance(location, str):
        raise TypeError(f"logdir must be a path or a URL, but got {logdir!r:.60}.")
    if not location:
        raise ValueError("logdir is empty. Pass '.' for the current folder.")
    url = _URL.fullmatch(location)
    if not url:
        return LocalStorage(location)
    scheme, rest = url["scheme"].lower(), url["rest"]
    if url["slashes"] == "/":
        raise ValueError(
            f"logdir {location!r} looks like a URL that lost a slash, as happens in pathlib. "
            f"Pass the URL as a string, or './{location}' for a folder of that name."
        )
    if scheme != "file":
        return RemoteStorage(f"{scheme}://{rest}")
    path = urllib.parse.unquote(re.sub(r"^localhost(?=/)", "", rest))
    if not path.startswith("/"):
        raise ValueError(f"logdir {location!r} names a host. Write file:///an/absolute/path.")
    return LocalStorage(path.lstrip("/") if os.name == "nt" else path)
