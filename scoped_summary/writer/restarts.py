"""How `Run.resume` reaches a run's splits, those that are taken after it included.

A marker hides all that sorts before it. One that is written late must therefore not go into a
folder that anyone, such as a worker process, has added to since the resume. Nor may the workers
write it themselves: two could find the folder unchanged at once, and one would hide the other.
"""

import contextlib
import functools
import os
import posixpath
import time
from collections.abc import Iterator
from typing import NamedTuple

from scoped_summary.events.protos import DecodeError, Event, SessionLog, Summary
from scoped_summary.events.scanner import Scanner
from scoped_summary.events.storage import Storage
from scoped_summary.kinds.layout import LAYOUT_TAG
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
    """The restarts that a writer's runs must still apply to splits that are taken later."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._pending: dict[str, tuple[_Restart, ...]] = {}

    def resume(self, family: list[Recorder], step: int) -> None:
        """Supersedes what a run and its splits, present or future, hold from a step on."""
        run, now = family[0], time.time()
        for each in family:
            self._mark(each, step)
        self._outbox.catch_up()
        stored_at = None
        if run.queue.is_empty and (last := _last_file(self._outbox.storage, run.folder)):
            stored_at = last.modified
        for each in family:
            self._remember(each.folder, _Restart(step, now, stored_at, os.getpid()))

    def pass_on(self, parent: str, family: list[Recorder]) -> None:
        """Marks a split that has just been taken, if its run was resumed and it was not since."""
        restarts = [each for each in self._pending.get(parent, ()) if each.pid == os.getpid()]
        if not restarts:
            return
        storage = self._outbox.storage
        can_look = self._outbox.catch_up() or family[0].queue.is_empty
        for run in family:
            for restart in restarts:
                self._remember(run.folder, restart)
            if can_look and (last := _last_file(storage, run.folder)):
                steps = (restart.step for restart in restarts if _is_older(storage, last, restart))
                if (step := next(steps, None)) is not None:
                    self._mark(run, step)
        self._outbox.catch_up()

    def _mark(self, run: Recorder, step: int) -> None:
        # A layout is at step 0. If it is superseded, TensorBoard's Python loader fails that whole
        # dashboard.
        layout = None
        if step <= 0 and self._outbox.catch_up():
            layout = _last_layout(self._outbox.storage, run.folder)
        marker = Event(wall_time=time.time(), step=step, session_log={"status": SessionLog.START})
        # That loader also ignores a run's first restart marker.
        run.log_event(marker)
        run.log_event(marker)
        if layout:
            run.log_event(Event(wall_time=time.time(), summary={"value": [layout]}))

    def _remember(self, folder: str, restart: _Restart) -> None:
        # One that is later and reaches further back leaves nothing to an earlier one.
        kept = (each for each in self._pending.get(folder, ()) if each.step < restart.step)
        self._pending[folder] = (*kept, restart)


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
        events = map(Event.FromString, _payloads(storage, file.path, file.size))
        return all(event.wall_time < restart.wall_time for event in events)
    except (OSError, DecodeError):
        return False


def _last_layout(storage: Storage, folder: str) -> Summary.Value | None:
    found = None
    with contextlib.suppress(OSError, DecodeError):
        for name in sorted(storage.list_files(folder)):
            path = posixpath.join(folder, name)
            for payload in _payloads(storage, path, storage.stat(path)[0]):
                if LAYOUT_TAG.encode() in bytes(payload):
                    values = Event.FromString(payload).summary.value
                    found = next((value for value in values if value.tag == LAYOUT_TAG), found)
    return found


def _payloads(storage: Storage, path: str, size: int) -> Iterator[bytes | memoryview]:
    for batch in Scanner(functools.partial(storage.read, path), 0, size).scan():
        yield from batch.payloads()
