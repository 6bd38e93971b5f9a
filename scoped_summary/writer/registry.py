"""What a `Writer` and its `Run`s share."""

import dataclasses
import weakref
from typing import Any

from scoped_summary.events.logdir import open_storage
from scoped_summary.writer import echo
from scoped_summary.writer.outbox import Outbox
from scoped_summary.writer.recorder import Recorder
from scoped_summary.writer.restarts import Restarts
from scoped_summary.writer.tag_table import FrozenTags, TagTable


@dataclasses.dataclass(frozen=True)
class Settings:
    """A writer's arguments, which is all that a pickled copy carries."""

    logdir: str
    skip: bool
    flush_secs: float
    sanitize: bool
    echo: bool
    filename_suffix: str = ""


class Registry:
    """One logdir's runs. It is the one place that opens and closes them.

    Only the writer and its runs refer to it, and it refers to them weakly. So it goes the
    moment that the last of them is dropped, and what they logged is written then.

    Attributes:
        settings: The writer's arguments.
        outbox: The unwritten events.
        restarts: What resumed runs owe to their splits.
        runs: The `Run` for each folder, while anyone holds it.
        is_closed: Whether the writer was closed.
    """

    def __init__(self, settings: Settings, follows: str = "") -> None:
        if settings.echo:
            echo.logger()  # Imports now, because a fork amid a logging call's import can hang.
        self.settings = settings
        storage = open_storage(settings.logdir)
        self.outbox = Outbox(storage, settings.flush_secs, follows, settings.filename_suffix)
        self.restarts = Restarts(self.outbox)
        self.runs: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self.is_closed = False
        self._recorders: dict[str, Recorder] = {}
        self._retired: dict[str, FrozenTags] = {}
        self._tables: dict[FrozenTags, FrozenTags] = {}
        self._watches: dict[str, weakref.ref[Any]] = {}
        weakref.finalize(self, self.outbox.abandon).atexit = False  # Exits are lifecycle's job.

    def __reduce__(self) -> tuple[Any, ...]:
        return Registry, (self.settings, self.outbox.hand_over())

    def recorder(self, folder: str) -> Recorder:
        """Returns the recorder for a folder, opened unless the writer was closed."""
        recorder = self._recorders.get(folder)
        if recorder is None:
            settings, queue = self.settings, self.outbox.open_queue(folder)
            tags = TagTable(folder or ".", self._retired.get(folder), sanitizes=settings.sanitize)
            fresh = Recorder(folder, queue, tags, echoes=settings.echo)
            recorder = self._recorders.setdefault(folder, fresh)
        if not self.is_closed:
            self.open_run(recorder)
        return recorder

    def split(self, parent: Recorder, subfolder: str) -> Recorder:
        """Returns the recorder for one of a run's splits."""
        recorder = self.recorder(f"{parent.folder}/{subfolder}".lstrip("/"))
        if not parent.is_closed:  # A reopened run's splits reopen with it.
            self.open_run(recorder)
        if not (recorder.is_closed or recorder in parent.splits):
            parent.splits[recorder] = None
            self.restarts.pass_on(parent, recorder)
        return recorder

    def open_run(self, recorder: Recorder) -> None:
        """Allows logging to a run."""
        recorder.is_closed = False

    def close_run(self, recorder: Recorder) -> None:
        """Closes a run, syncs it and its splits, and frees them once nobody holds any."""
        self._refuse_logging(recorder)
        self.flush(recorder, sync=True)
        self._retire_when_free(recorder)

    def flush(self, recorder: Recorder | None = None, *, sync: bool = False) -> None:
        """Writes one run with its splits, or all runs."""
        if not self.settings.skip:
            queues = [each.queue for each in recorder.with_splits()] if recorder else None
            self.outbox.flush(queues, sync=sync)

    def close(self) -> None:
        """Closes every run, then writes and syncs them."""
        self.is_closed = True
        for recorder in list(self._recorders.values()):
            self._refuse_logging(recorder)
        self.flush(sync=True)

    def _refuse_logging(self, recorder: Recorder) -> None:
        recorder.is_closed = True
        recorder.known_scalars.clear()  # Without these, every call checks.

    def _retire_when_free(self, recorder: Recorder) -> None:
        """Keeps only the tags of a closed run and its splits, once no `Run` stands for them."""
        self._watches.pop(recorder.folder, None)
        family = recorder.with_splits()
        if not recorder.is_closed:
            return
        if held := next(filter(None, (self.runs.get(each.folder) for each in family)), None):
            registry = weakref.ref(self)

            def on_release(_: object) -> None:
                if living := registry():
                    living._retire_when_free(recorder)

            self._watches[recorder.folder] = weakref.ref(held, on_release)
        elif all(each.queue.is_empty and each.queue.appender.is_synced for each in family):
            for each in family:
                self._retire(each)

    def _retire(self, recorder: Recorder) -> None:
        if self._recorders.get(recorder.folder) is not recorder:
            return
        frozen = recorder.tags.frozen()
        self._retired[recorder.folder] = self._tables.setdefault(frozen, frozen)
        self._recorders.pop(recorder.folder, None)
        self.outbox.drop_queue(recorder.queue)
        # A split that was closed by itself would otherwise be held by its run.
        above = recorder.folder
        while above:
            above = above.rpartition("/")[0]
            if parent := self._recorders.get(above):
                parent.splits.pop(recorder, None)
