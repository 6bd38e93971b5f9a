"""How `Run.resume` reaches a run's splits, those that are taken after it included.

A marker hides all that sorts before it. One that is written late must therefore not go into a
folder that anyone, such as a worker process, has added to since the resume. Nor may the workers
write it themselves: two could find the folder unchanged at once, and one would hide the other.
"""

import functools
import os
import posixpath
import time
from typing import NamedTuple

from scoped_summary.events.protos import DecodeError, Event, SessionLog
from scoped_summary.events.scanner import Scanner
from scoped_summary.events.storage import Storage
from scoped_summary.writer.outbox import Outbox
from scoped_summary.writer.recorder import Recorder


class _Restart(NamedTuple):
    """One call of `resume`.

    Attributes:
        step: The first step that it supersedes.
        wall_time: When it was called.
        stored_at: When its marker was stored, by the storage's clock, if it was.
        pid: The process that called it.
    """

    step: int
    wall_time: float
    stored_at: float | None
    pid: int


class Restarts:
    """The restarts that a writer's runs still owe to splits that have not been taken."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._owed: dict[str, tuple[_Restart, ...]] = {}

    def resume(self, run: Recorder, step: int) -> None:
        """Supersedes what a run and its splits, present or future, hold from a step on."""
        marked, now = run.with_splits(), time.time()
        for each in marked:
            _mark_restart(each, step)
        self._outbox.catch_up()
        stored_at = None
        if run.queue.is_empty and (last := _last_file(self._outbox.storage, run.folder)):
            stored_at = last.modified
        for each in marked:
            self._owe(each.folder, _Restart(step, now, stored_at, os.getpid()))

    def pass_on(self, parent: Recorder, split: Recorder) -> None:
        """Marks a split that has just been taken, if its run was resumed and it was not since."""
        restarts = [each for each in self._owed.get(parent.folder, ()) if each.pid == os.getpid()]
        if not restarts:
            return
        storage = self._outbox.storage
        can_look = self._outbox.catch_up() or split.queue.is_empty
        for run in split.with_splits():
            for restart in restarts:
                self._owe(run.folder, restart)
            if can_look and (last := _last_file(storage, run.folder)):
                steps = (each.step for each in restarts if _is_older(storage, last, each))
                if (step := next(steps, None)) is not None:
                    _mark_restart(run, step)
        self._outbox.catch_up()

    def _owe(self, folder: str, restart: _Restart) -> None:
        # One that is later and reaches further back leaves nothing to an earlier one.
        kept = (each for each in self._owed.get(folder, ()) if each.step < restart.step)
        self._owed[folder] = (*kept, restart)


class _File(NamedTuple):
    path: str
    size: int
    modified: float


def _last_file(storage: Storage, folder: str) -> _File | None:
    try:
        if name := max(storage.list_files(folder), default=None):
            path = posixpath.join(folder, name)
            return _File(path, *storage.stat(path))
    except OSError:  # A failing disk is the outbox's to report.
        pass
    return None


def _is_older(storage: Storage, file: _File, restart: _Restart) -> bool:
    """Tells whether nothing was added to a file since a restart."""
    if restart.stored_at is not None and file.modified != restart.stored_at:
        return file.modified < restart.stored_at
    # The storage's clock is coarse, so a tie goes to the events' own times.
    try:
        batches = Scanner(functools.partial(storage.read, file.path), 0, file.size).scan()
        events = (Event.FromString(payload) for batch in batches for payload in batch.payloads())
        return all(event.wall_time < restart.wall_time for event in events)
    except (OSError, DecodeError):
        return False


def _mark_restart(run: Recorder, step: int) -> None:
    marker = Event(wall_time=time.time(), step=step, session_log={"status": SessionLog.START})
    # TensorBoard's Python loader ignores a run's first restart marker.
    run.log_event(marker)
    run.log_event(marker)
