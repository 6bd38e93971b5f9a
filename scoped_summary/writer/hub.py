"""What a `Writer` and its `Run`s share."""

import dataclasses
import weakref
from typing import Any

from scoped_summary.events.logdir import open_storage
from scoped_summary.writer import echo
from scoped_summary.writer.channel import Channel
from scoped_summary.writer.spool import Spool


@dataclasses.dataclass(frozen=True)
class Settings:
    """A writer's arguments, which is all that a pickled copy carries."""

    logdir: str
    skip: bool
    flush_secs: float
    sanitize: bool
    echo: bool


class Hub:
    """One logdir's spool and channels.

    Only the writer and its runs refer to it, and it refers to them weakly. So it goes the
    moment that the last of them is dropped, and what they logged is written then.

    Attributes:
        settings: The writer's arguments.
        spool: The unwritten events.
        runs: The `Run` for each folder, while anyone holds it.
        is_closed: Whether the writer was closed.
    """

    def __init__(self, settings: Settings) -> None:
        if settings.echo:
            echo.logger()  # Imports now, because a fork amid a logging call's import can hang.
        self.settings = settings
        self.spool = Spool(open_storage(settings.logdir), settings.flush_secs)
        self.runs: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self.is_closed = False
        self._channels: dict[str, Channel] = {}
        weakref.finalize(self, self.spool.abandon).atexit = False  # Exits are lifecycle's job.

    def __reduce__(self) -> tuple[Any, ...]:
        self.spool.catch_up()
        return Hub, (self.settings,)

    def channel(self, folder: str) -> Channel:
        """Returns the channel for a folder, open unless the writer was closed."""
        channel = self._channels.get(folder)
        if channel is None:
            settings = self.settings
            channel = Channel(self.spool, folder, sanitize=settings.sanitize, echo=settings.echo)
            channel.is_closed = self.is_closed
            return self._channels.setdefault(folder, channel)
        if not self.is_closed:
            channel.is_closed = False
        return channel

    def split(self, parent: Channel, subfolder: str) -> Channel:
        """Returns the channel for one of a run's splits."""
        channel = self.channel(f"{parent.folder}/{subfolder}".lstrip("/"))
        channel.is_closed &= parent.is_closed  # A reopened run's splits reopen with it.
        if not channel.is_closed:
            parent.adopt(channel)
        return channel

    def flush(self, channel: Channel | None = None, *, sync: bool = False) -> None:
        """Writes one run with its splits, or all runs."""
        if not self.settings.skip:
            streams = [each.stream for each in channel.with_splits()] if channel else None
            self.spool.flush(streams, sync=sync)

    def close(self) -> None:
        """Closes every run, then writes and syncs them."""
        self.is_closed = True
        for channel in list(self._channels.values()):
            channel.close()
        self.flush(sync=True)
