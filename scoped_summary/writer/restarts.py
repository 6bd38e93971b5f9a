"""Which runs are splits of which, and how `Run.resume` reaches them.

A marker hides all that sorts before it. One that is written late must therefore not go into a
folder that anyone, such as a worker process, has added to since the resume. Nor may the workers
write it themselves: two could find the folder unchanged at once, and one would hide the other.
"""

import os
import posixpath
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scoped_summary.events.protos import Event, SessionLog
from scoped_summary.events.storage import Storage
from scoped_summary.writer.outbox import Outbox
from scoped_summary.writer.recorder import Recorder

# The path and size of each folder's last event file, or None if they could not be listed.
Survey = dict[str, tuple[str, int]] | None


class Restart(NamedTuple):
    """One call of `resume`.

    Attributes:
        step: The first step that it supersedes.
        last_files: The folders beneath the run, as they were then.
        pid: The process that called it.
    """

    step: int
    last_files: Survey
    pid: int


class Splits:
    """The splits that were taken from a writer's runs, and the restarts that later ones owe."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._children: dict[Recorder, dict[Recorder, None]] = {}
        self._restarts: dict[Recorder, tuple[Restart, ...]] = {}

    def family(self, run: Recorder) -> Iterator[Recorder]:
        """Yields a run and all that were split from it."""
        yield run
        for split in list(self._children.get(run, ())):
            yield from self.family(split)

    def resume(self, run: Recorder, step: int) -> None:
        """Supersedes what a run and its splits, present or future, hold from a step on."""
        marked = list(self.family(run))
        for each in marked:
            _mark_restart(each, step)
        self._outbox.catch_up()
        beneath = _survey(self._outbox.storage, run.folder)
        if beneath is None or beneath.keys() - {each.folder for each in marked}:
            for each in marked:
                self._leave(each, (Restart(step, beneath, os.getpid()),))

    def adopt(self, parent: Recorder, split: Recorder) -> None:
        """Notes that a split was taken from a run."""
        children = self._children.setdefault(parent, {})
        if split in children:
            return
        children[split] = None
        if restarts := self._restarts.get(parent):
            self._outbox.catch_up()
            for each in self.family(split):
                self._leave(each, restarts)
                step = _superseded_from(restarts, self._outbox.storage, each.folder)
                if step is not None:
                    _mark_restart(each, step)
            self._outbox.catch_up()

    def _leave(self, run: Recorder, restarts: tuple[Restart, ...]) -> None:
        self._restarts[run] = self._restarts.get(run, ()) + restarts


def _mark_restart(run: Recorder, step: int) -> None:
    marker = Event(wall_time=time.time(), step=step, session_log={"status": SessionLog.START})
    # TensorBoard's Python loader ignores a run's first restart marker.
    run.log_event(marker)
    run.log_event(marker)


def _survey(storage: Storage, folder: str) -> Survey:
    """Looks at a folder and all beneath it. A failing disk is the outbox's to report."""
    try:
        files = sorted(storage.walk(folder, on_error=lambda error: None))
    except FileNotFoundError:
        return {}
    except OSError:
        return None
    return {posixpath.dirname(path): (path, size) for path, size in files}


def _superseded_from(restarts: Sequence[Restart], storage: Storage, folder: str) -> int | None:
    """Returns the step of the marker that a folder still lacks, if it lacks one."""
    now = _survey(storage, folder)

    def is_unchanged_since(then: Survey) -> bool:
        return then is None or (folder in then and (now is None or now.get(folder) == then[folder]))

    ours = [restart for restart in restarts if restart.pid == os.getpid()]
    return min((each.step for each in ours if is_unchanged_since(each.last_files)), default=None)
