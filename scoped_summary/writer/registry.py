"""What a `Writer` and its `Run`s share."""

import dataclasses
import weakref
from typing import Any

from scoped_summary.events.logdir import open_storage
from scoped_summary.writer import echo
from scoped_summary.writer.outbox import Outbox
from scoped_summary.writer.recorder import Recorder
from scoped_summary.writer.restarts import Splits


@dataclasses.dataclass(frozen=True)
class Settings:
    """A writer's arguments, which is all that a pickled copy carries."""

    logdir: str
    skip: bool
    flush_secs: float
    sanitize: bool
    echo: bool


class Registry:
    """One logdir's runs. It is the one place that opens and closes them.

    Only the writer and its runs refer to it, and it refers to them weakly. So it goes the
    moment that the last of them is dropped, and what they logged is written then.

    Attributes:
        settings: The writer's arguments.
        outbox: The unwritten events.
        splits: Which runs were split from which.
        runs: The `Run` for each folder, while anyone holds it.
        is_closed: Whether the writer was closed.
    """

    def __init__(self, settings: Settings) -> None:
        if settings.echo:
            echo.logger()  # Imports now, because a fork amid a logging call's import can hang.
        self.settings = settings
        self.outbox = Outbox(open_storage(settings.logdir), settings.flush_secs)
        self.splits = Splits(self.outbox)
        self.runs: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self.is_closed = False
        self._recorders: dict[str, Recorder] = {}
        weakref.finalize(self, self.outbox.abandon).atexit = False  # Exits are lifecycle's job.

    def __reduce__(self) -> tuple[Any, ...]:
        self.outbox.catch_up()
        return Registry, (self.settings,)

    def recorder(self, folder: str) -> Recorder:
        """Returns the recorder for a folder, opened unless the writer was closed."""
        recorder = self._recorders.get(folder)
        if recorder is None:
            settings, queue = self.settings, self.outbox.open_queue(folder)
            fresh = Recorder(folder, queue, sanitizes=settings.sanitize, echoes=settings.echo)
            recorder = self._recorders.setdefault(folder, fresh)
        if not self.is_closed:
            self.open_run(recorder)
        return recorder

    def split(self, parent: Recorder, subfolder: str) -> Recorder:
        """Returns the recorder for one of a run's splits."""
        recorder = self.recorder(f"{parent.folder}/{subfolder}".lstrip("/"))
        if not parent.is_closed:  # A reopened run's splits reopen with it.
            self.open_run(recorder)
        if not recorder.is_closed:
            self.splits.adopt(parent, recorder)
        return recorder

    def open_run(self, recorder: Recorder) -> None:
        """Allows logging to a run."""
        recorder.is_closed = False

    def close_run(self, recorder: Recorder) -> None:
        """Refuses further logging to a run. Without known scalars, every call checks that."""
        recorder.is_closed = True
        recorder.known_scalars.clear()

    def flush(self, recorder: Recorder | None = None, *, sync: bool = False) -> None:
        """Writes one run with its splits, or all runs."""
        if not self.settings.skip:
            queues = [each.queue for each in self.splits.family(recorder)] if recorder else None
            self.outbox.flush(queues, sync=sync)

    def close(self) -> None:
        """Closes every run, then writes and syncs them."""
        self.is_closed = True
        for recorder in list(self._recorders.values()):
            self.close_run(recorder)
        self.flush(sync=True)
