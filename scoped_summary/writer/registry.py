"""What a `Writer` and its `Run`s share: the one place that opens and closes runs.

A run is in one of three states.

    state   logging        entered by
    OPEN    is accepted    Writer.run, Writer.write, Run.split, Run.reopen
    IDLE    makes it OPEN  closing the run that it is a split of
    CLOSED  is refused     Run.close, Writer.close

* Any thread may change a state, under `lifecycle.lock`. Logging takes no lock.
* A folder has one `Recorder` and one queue at a time, so a call that races with a close lands in
  order with those after it.
* The registry holds the recorders of open runs. Of the others it keeps a `_Memory`, and a weak
  reference for whoever still holds them. No code runs when those are freed.
* If the writer and all its runs are dropped while one is open, a finalizer writes what they logged.
"""

import dataclasses
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from scoped_summary.events.logdir import open_storage
from scoped_summary.writer import echo, lifecycle
from scoped_summary.writer.outbox import Outbox
from scoped_summary.writer.recorder import Recorder, State
from scoped_summary.writer.restarts import Restarts
from scoped_summary.writer.tag_table import FrozenTags, SharedTags, TagTable
from scoped_summary.writer.weak_table import WeakTable

_MOST_SHARED = 64


@dataclasses.dataclass(frozen=True)
class Settings:
    """A writer's arguments, which is all that a pickled copy carries."""

    logdir: str
    skip: bool
    flush_secs: float
    sanitize: bool
    echo: bool
    filename_suffix: str = ""


class _Memory(NamedTuple):
    """What outlives a run's recorder. Runs whose memories are equal share one."""

    tags: FrozenTags | None = None
    splits: tuple[str, ...] = ()


class Registry:
    """One logdir's runs.

    Attributes:
        settings: The writer's arguments.
        outbox: The unwritten events.
        is_closed: Whether the writer was closed.
    """

    def __init__(self, settings: Settings, follows: str = "") -> None:
        if settings.echo:
            echo.logger()  # Imports now, because a fork amid a logging call's import can hang.
        self.settings = settings
        storage = open_storage(settings.logdir)
        self.outbox = Outbox(storage, settings.flush_secs, follows, settings.filename_suffix)
        self.is_closed = False
        self._restarts = Restarts(self.outbox)
        self._tags = SharedTags()
        self._open: dict[str, Recorder] = {}
        self._recorders: WeakTable[Recorder] = WeakTable()
        self._handles: WeakTable[Any] = WeakTable()
        self._memories: dict[str, _Memory] = {}
        self._shared: dict[_Memory, _Memory] = {}
        self._finalizer: weakref.finalize[[], Registry] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Registry, (self.settings, self.outbox.hand_over())

    def recorder(self, folder: str) -> Recorder:
        """Returns the recorder for a folder, opened unless the writer was closed."""
        if recorder := self._open.get(folder):
            return recorder
        recorder = self._find(folder)
        if not self.is_closed:
            self.open_run(recorder)
        return recorder

    def handle(self, folder: str, make: Callable[["Registry", Recorder], Any]) -> Any:
        """Returns the one `Run` for a folder, opened as by `recorder`."""
        recorder = self.recorder(folder)
        with lifecycle.lock:
            if (run := self._handles.get(folder)) is None:
                self._handles.put(folder, run := make(self, recorder))
        return run

    def split(self, parent: Recorder, subfolder: str) -> Recorder:
        """Returns the recorder for one of a run's splits."""
        recorder = self.recorder(_beneath(parent.folder, subfolder))
        if self.is_closed and parent.state is State.OPEN:  # A reopened run's splits reopen with it.
            self.open_run(recorder)
        if recorder.state is State.OPEN and subfolder not in parent.splits:
            with lifecycle.lock:
                parent.splits[subfolder] = None
                if parent.state is not State.OPEN:
                    self._remember(parent)
            self._restarts.pass_on(parent.folder, self._family(recorder))
        return recorder

    def resume(self, recorder: Recorder, step: int) -> None:
        """See `Run.resume`."""
        self._restarts.resume(self._family(recorder), step)

    def start_new_files(self, recorder: Recorder) -> None:
        """Has a run and its splits go on in new files, so that a new start can be told apart."""
        for queue in self.outbox.queues_of(self._folders(recorder)):
            queue.appender.wants_new_file = True

    def open_run(self, recorder: Recorder) -> None:
        """Allows logging to a run."""
        if recorder.state is not State.OPEN:
            with lifecycle.lock:
                if not (self._finalizer and self._finalizer.alive):
                    self._finalizer = weakref.finalize(self, self.outbox.abandon)
                    self._finalizer.atexit = False  # Exits are lifecycle's job.
                self._open[recorder.folder] = recorder
                recorder.state = State.OPEN

    def close_run(self, recorder: Recorder) -> None:
        """Closes a run, lets go of it and its splits, and syncs them."""
        recorder.log_failure_if_training()
        with lifecycle.lock:
            for folder in self._folders(recorder)[1:]:
                if split := self._open.get(folder):
                    self._release(split, State.IDLE)
            self._release(recorder, State.CLOSED)
        self._sync_closed(recorder)

    def flush(self, recorder: Recorder | None = None, *, sync: bool = False) -> None:
        """Writes one run with its splits, or all runs."""
        if self.settings.skip:
            return
        queues = None if recorder is None else [recorder.queue]
        if recorder and recorder.splits:
            queues = self.outbox.queues_of(self._folders(recorder))
        self.outbox.flush(queues, sync=sync)

    def close(self) -> None:
        """Closes every run, then writes and syncs them."""
        for recorder in list(self._open.values()):
            recorder.log_failure_if_training()
        with lifecycle.lock:
            self.is_closed = True
            for recorder in self._recorders.values():
                self._release(recorder, State.CLOSED)
        self._sync_closed(None)

    def _sync_closed(self, recorder: Recorder | None) -> None:
        self.flush(recorder, sync=True)
        with lifecycle.lock:
            # Python discards a Ctrl-C that lands as a finalizer starts, so keep none without need.
            if self._finalizer and not self._open and self.outbox.is_written:
                self._finalizer.detach()

    def _find(self, folder: str) -> Recorder:
        """Returns the recorder for a folder in whatever state it is, or a new one that is idle."""
        with lifecycle.lock:
            if (recorder := self._recorders.get(folder)) is None:
                memory, settings = self._memories.get(folder, _Memory()), self.settings
                tags = TagTable(folder or ".", self._tags, memory.tags, sanitizes=settings.sanitize)
                queue = self.outbox.queue_for(folder)
                recorder = Recorder(folder, queue, tags, echoes=settings.echo)
                recorder.splits = dict.fromkeys(memory.splits)
                recorder.state = State.CLOSED if self.is_closed else State.IDLE
                self._recorders.put(folder, recorder)
            return recorder

    def _release(self, recorder: Recorder, state: State) -> None:
        self._open.pop(recorder.folder, None)
        recorder.leave(state)
        self._remember(recorder)

    def _remember(self, recorder: Recorder) -> None:
        memory = _Memory(recorder.tags.frozen(), tuple(recorder.splits))
        if len(self._shared) >= _MOST_SHARED:  # Or it would keep each version of a growing one.
            self._shared.clear()
        self._memories[recorder.folder] = self._shared.setdefault(memory, memory)

    def _folders(self, recorder: Recorder) -> list[str]:
        """Returns a run's folder, then those of all that were ever split from it."""
        folders = [recorder.folder]
        for folder in folders:
            known = self._recorders.get(folder) or self._memories.get(folder, _Memory())
            splits: Iterable[str] = tuple(known.splits)
            folders += (_beneath(folder, subfolder) for subfolder in splits)
        return list(dict.fromkeys(folders))

    def _family(self, recorder: Recorder) -> list[Recorder]:
        return list(map(self._find, self._folders(recorder)))


def _beneath(folder: str, subfolder: str) -> str:
    return f"{folder}/{subfolder}".lstrip("/")
