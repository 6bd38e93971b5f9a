"""The projector's config file, which lists a run's embeddings.

It is rewritten whole for each embedding, under `lock`. Parsing it is slow, so the entries of the
last few configs are kept for as long as their files stay the same.
"""

import contextlib
import itertools
import os
import posixpath
import threading
from typing import Any

from google.protobuf import text_format
from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig

from scoped_summary.events.storage import Storage

_NAME = "projector_config.pbtxt"
_MOST_KEPT = 16

lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(lock=threading.RLock()))

_saved: dict[bytes, "Config"] = {}


class Config:
    """A projector config, held as the text of each entry.

    Args:
        parsed: A `ProjectorConfig`, which this empties.
    """

    def __init__(self, parsed: Any) -> None:
        self._entries: dict[object, tuple[str, bytes]] = {}
        self._folders: set[str] = set()
        for info in parsed.embeddings:
            # Another tool may list one name twice.
            self._put(object() if info.tensor_name in self._entries else info.tensor_name, info)
        parsed.ClearField("embeddings")
        self._rest = text_format.MessageToBytes(parsed)

    @classmethod
    def read(cls, storage: Storage, run: str) -> "Config":
        """Returns a run's config, which may be empty."""
        path, text = posixpath.join(run, _NAME), b""
        with contextlib.suppress(FileNotFoundError):
            size, _ = storage.stat(path)
            text = storage.read(path, 0, size) if size else b""
        try:
            return _saved.pop(text, None) or cls(text_format.Parse(text, ProjectorConfig()))
        except (text_format.ParseError, UnicodeDecodeError) as error:
            location = storage.locate(path)
            raise ValueError(f"{location} is damaged ({error}). Mend or move it.") from None

    def unused_folder(self, first: str) -> str:
        """Returns a folder name that no entry uses, so that a failed write harms no entry."""
        folders = (f"{first}_{number}" if number else first for number in itertools.count())
        return next(folder for folder in folders if folder.casefold() not in self._folders)

    def save_with(self, info: Any, storage: Storage, run: str) -> None:
        """Adds an `EmbeddingInfo`, replacing any of the same name, and saves the config."""
        if replaced := self._entries.pop(info.tensor_name, None):
            self._folders.discard(replaced[0])
        self._put(info.tensor_name, info)
        text = b"".join([self._rest, *(entry for _, entry in self._entries.values())])
        storage.write_whole(posixpath.join(run, _NAME), text)
        if len(_saved) >= _MOST_KEPT:
            del _saved[next(iter(_saved))]
        _saved[text] = self

    def _put(self, key: object, info: Any) -> None:
        folder = posixpath.dirname(info.tensor_path).casefold()
        text = text_format.MessageToString(ProjectorConfig(embeddings=[info])).encode()
        self._entries[key] = folder, text
        self._folders.add(folder)
