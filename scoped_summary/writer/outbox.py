"""Holds what a writer's runs have logged until it is safely stored.

* Only the `Worker` touches the storage. Other threads add to queues and hand it jobs, with no lock.
* A queue is in `_dirty` from when something is put in it until that is written, and then in
  `_unsynced` until it is synced. After that, only its recorder keeps it alive.
* A queue that fails keeps its events and is tried again. No wait is without a limit.
"""

import errno
import logging
import os
import time
import warnings
from collections.abc import Callable, Iterable

from scoped_summary.errors import SummaryWarning
from scoped_summary.events.appender import Appender
from scoped_summary.events.storage import Storage
from scoped_summary.writer import lifecycle, threads
from scoped_summary.writer.event_queue import EventQueue
from scoped_summary.writer.weak_table import WeakTable
from scoped_summary.writer.worker import Worker

_Failures = list[tuple[EventQueue, Exception]]

_MAX_BACKLOG_BYTES = 256 << 20
# Roughly what Python spends on an entry besides its bytes.
_ENTRY_BYTES = 192
# The rest of flush_secs is left for the writing itself.
_SHARE_SPENT_WAITING = 0.9
_LONGEST_PERIOD_SECS = 1e6
_RETRY_SECS = 1.0
# On a disk, a burst is written this often. Opening a file has a cost, so many runs wait longer.
_BURST_SECS = 0.08
_BURST_SECS_PER_RUN = 0.002

# Timeouts, in seconds without an answer from the storage: until a warning; for a logging call, a
# fork or a finalizer; at exit; and for `flush` and `close`.
_QUIET_SECS = 5.0
_BRIEF_SECS = 10.0
_EXIT_SECS = 60.0
_FLUSH_SECS = 120.0

_logger = logging.getLogger("scoped_summary")


class Outbox:
    """The unwritten events of all of a writer's runs.

    Args:
        storage: Where they go.
        flush_secs: The longest that they wait.
        follows: What `hand_over` returned in the process that this one goes on from.
        suffix: What to end the files' names with.

    Attributes:
        room: How many more bytes may be queued before a call waits. Threads update it without
            a lock. It only paces them, so near enough will do.
    """

    def __init__(
        self, storage: Storage, flush_secs: float, follows: str = "", suffix: str = ""
    ) -> None:
        self.storage = storage
        self._suffix = suffix
        self._longest_period = min(flush_secs * _SHARE_SPENT_WAITING, _LONGEST_PERIOD_SECS)
        # Whoever asks for more than the default wants fewer writes, as on a mounted bucket.
        self._is_prompt = storage.is_local and flush_secs <= storage.flush_secs
        self._queues: WeakTable[EventQueue] = WeakTable()
        self._follows = follows
        self._has_warned_of_loss = False
        self._start_empty()
        lifecycle.enroll(self)

    @property
    def is_written(self) -> bool:
        """Whether no queue is waiting to be written."""
        return not self._dirty

    def queue_for(self, folder: str) -> EventQueue:
        """Returns a folder's queue, under `lifecycle.lock`. It has no file until it is used."""
        if (queue := self._queues.get(folder)) is None:
            self._queues.put(folder, queue := EventQueue(self, self._appender(folder)))
        return queue

    def queues_of(self, folders: Iterable[str]) -> list[EventQueue]:
        """Returns the queues that some folders have."""
        return list(filter(None, map(self._queues.get, folders)))

    def reserve(self, queue: EventQueue, size: int) -> None:
        """Takes room for an event, first waiting for what is queued if there is none.

        Raises:
            OSError: If the queue cannot be written and the backlog is full.
        """
        size += _ENTRY_BYTES
        if size > self.room or (self._failures and self._is_full(queue, size)):
            self._make_room(queue, size)
        self.room -= size

    def announce(self, queue: EventQueue) -> None:
        """Ensures that what was just put in a queue gets written."""
        if not self._dirty:
            lifecycle.watch_for_exit()
        self._dirty[queue] = None
        if not self._worker.is_awake():
            self._worker.wake()
        if lifecycle.is_exiting():  # No later code may get to write it.
            self.finish()

    def flush(self, queues: list[EventQueue] | None = None, *, sync: bool = False) -> None:
        """Writes some queues, or all, and raises if any of them could not be written."""
        if queues and not (sync or self._dirty) and all(queue.is_empty for queue in queues):
            return  # Waking the worker costs more than a small write does.
        failures: _Failures = []

        def job() -> None:
            pending = self._dirty.copy() | self._unsynced if sync and not queues else self._dirty
            chosen = pending if queues is None else queues
            failures.extend(self._write(chosen, sync=sync))

        advice = "The data is kept: flush again once that is fixed."
        if not self._run(job, _FLUSH_SECS, is_last=sync):
            raise self._stall_error(advice)
        if failures:
            raise self._error(*failures[0], advice)

    def catch_up(self) -> bool:
        """Writes what is pending, but for runs that are failing. Tells whether none is left."""
        is_done = self._is_idle() or self._run(self._write_healthy, _BRIEF_SECS, is_last=True)
        return is_done and not self._failures

    def hand_over(self) -> str:
        """Readies the runs for another process to go on with, and returns what that follows.

        Events count in the order of their files, so what was logged here must come first.
        """
        is_written = False
        try:
            is_written = self.catch_up()
        finally:
            self._handover = self._follows if is_written else os.urandom(4).hex()
            for queue in () if is_written else self._queues.values():
                if not queue.is_empty:
                    queue.hand_over(self._handover)
                    self._dirty[queue] = None
        return self._handover

    def finish(self, timeout: float | None = None) -> None:
        """Writes what is left, for a caller that nobody could catch an error from."""
        advice = "Unwritten summaries end with the process."
        timeout = _BRIEF_SECS if self._has_warned_of_loss else timeout or _EXIT_SECS
        is_done = self._is_idle() or self._run(self._write_dirty, timeout, is_last=True)
        problems = [] if is_done else [self._stall_error(advice)]
        problems += (self._error(*each, advice) for each in list(self._failures.items())[:1])
        if problems and not self._has_warned_of_loss:
            self._has_warned_of_loss = True
            _logger.error("%s", problems[0])

    def discard(self) -> None:
        """Gives up all that is unwritten."""

        def job() -> None:
            for queue in self._queues.values():
                queue.reset(self._appender(queue.appender.folder))
            self._dirty.clear()
            self._failures.clear()

        self._run(job, _BRIEF_SECS, is_last=True)

    def abandon(self) -> None:
        """Finishes for a writer that was dropped without being closed."""
        with lifecycle.interrupts_deferred():
            self.finish(_BRIEF_SECS)

    def forget_parent(self) -> None:
        """Leaves the parent's events, files and thread to the parent."""
        self._follows = self._handover
        self._start_empty()
        for queue in self._queues.values():
            queue.reset(self._appender(queue.appender.folder))

    def _appender(self, folder: str) -> Appender:
        return Appender(self.storage, folder, self._follows, self._suffix)

    def _start_empty(self) -> None:
        self.room = self.storage.batch_bytes
        self._dirty: dict[EventQueue, None] = {}
        self._unsynced: dict[EventQueue, None] = {}
        self._failures: dict[EventQueue, Exception] = {}
        self._backlog = 0
        self._queued_in_stall = 0
        self._retry_at = 0.0
        self._handover = self._follows
        # When the storage last answered, while it is being written to.
        self._answered_at: float | None = None
        self._has_warned_of_stall = False
        self._runs_in_last_write = 0
        self._worker = Worker(
            self._period, self._write_on_time, lambda: bool(self._dirty), is_prompt=self._is_prompt
        )

    def _period(self) -> float:
        if not self._is_prompt:
            return self._longest_period
        runs = max(self._runs_in_last_write, len(self._dirty))
        return min(max(_BURST_SECS, runs * _BURST_SECS_PER_RUN), self._longest_period)

    def _run(self, job: Callable[[], object], timeout: float, *, is_last: bool = False) -> bool:
        """Has the worker run a job. Tells whether it did, before the storage stalled too long."""
        asked_at = time.monotonic()

        def keep_waiting() -> bool:
            since = self._answered_at or asked_at
            # Logging calls time out from the start of the stall; flush and exit from their own.
            silence = time.monotonic() - (since if timeout <= _BRIEF_SECS else max(since, asked_at))
            if silence > _QUIET_SECS and not self._has_warned_of_stall:
                self._has_warned_of_stall = True
                self._warn(self._stall_error(f"Waiting for up to {timeout:g} seconds in all."))
            return silence < timeout

        if self._answered_at and not keep_waiting():  # A stall is under way already.
            return False
        return self._worker.run(job, keep_waiting, is_last=is_last)

    def _is_full(self, queue: EventQueue, size: int) -> bool:
        # What is queued and not yet framed may take up to a batch more.
        waiting = self._backlog + max(size, self.storage.batch_bytes)
        return waiting > _MAX_BACKLOG_BYTES and queue in self._failures

    def _make_room(self, queue: EventQueue, size: int) -> None:
        advice = "The backlog of 256 MiB is full, so this value was not logged."
        if not self._run(self._write_dirty, _BRIEF_SECS):
            granted = max(size, self.storage.batch_bytes)
            if self._backlog + self._queued_in_stall + granted > _MAX_BACKLOG_BYTES:
                raise self._stall_error(advice)
            self._queued_in_stall += granted
            self.room += granted
        elif self._is_full(queue, size) and (cause := self._failures.get(queue)):
            raise self._error(queue, cause, advice)

    def _is_idle(self) -> bool:
        return not (self._dirty or self._worker.is_awake())

    def _write_healthy(self) -> None:
        self._write([queue for queue in list(self._dirty) if queue not in self._failures])

    def _write_on_time(self) -> None:
        if time.monotonic() >= self._retry_at:
            self._write_dirty()
        else:
            self._write_healthy()

    def _write_dirty(self) -> None:
        self._runs_in_last_write = len(self._dirty)
        self._write(self._dirty)
        self.room, self._queued_in_stall = self.storage.batch_bytes, 0
        self._retry_at = time.monotonic() + _RETRY_SECS if self._failures else 0.0

    def _write(self, queues: Iterable[EventQueue], sync: bool = False) -> _Failures:
        """Writes queues from the worker's thread, and returns those that failed."""
        was_healthy = not self._failures
        failures: _Failures = []
        outages: list[Exception] = []

        def write_one(queue: EventQueue) -> None:
            self._dirty.pop(queue, None)
            try:
                queue.frame()
                if outages and queue.backlog:  # Spare each run the same time-out.
                    raise outages[0]
                self._unsynced[queue] = None
                queue.write(self._note_answer)
                if sync:
                    queue.appender.sync()
                    del self._unsynced[queue]
                self._failures.pop(queue, None)
            except Exception as error:
                # Its frames, and those of its causes, hold copies of the data.
                error.__traceback__ = error.__cause__ = error.__context__ = None
                self._dirty[queue] = None
                self._failures[queue] = error
                failures.append((queue, error))
                if isinstance(error, ConnectionError):
                    outages.append(error)
            self._note_answer()

        self._note_answer()
        threads.for_each(write_one, list(queues), self.storage.concurrency)
        self._answered_at, self._has_warned_of_stall = None, False
        self._backlog = sum(queue.backlog for queue in self._failures) if self._failures else 0
        if failures and was_healthy:
            self._warn(self._error(*failures[0], "The data is kept, and writing is retried."))
        return failures

    def _note_answer(self) -> None:
        self._answered_at = time.monotonic()

    def _error(self, queue: EventQueue, cause: Exception, advice: str) -> OSError:
        code = getattr(cause, "errno", None) or errno.EIO
        reason = getattr(cause, "strerror", None) or repr(cause)
        folder = self.storage.locate(queue.appender.folder)
        return OSError(code, f"Cannot write summaries ({reason}). {advice} Folder", folder)

    def _stall_error(self, advice: str) -> OSError:
        message = f"Cannot write summaries (the storage does not answer). {advice} Folder"
        return OSError(errno.ETIMEDOUT, message, self.storage.locate(""))

    def _warn(self, error: OSError) -> None:
        try:
            # With no registry, a second outage is not hidden as a repeat of the first.
            warnings.warn_explicit(str(error), SummaryWarning, __file__, 0, __name__)
        except Exception:  # Warnings were made errors, and there may be no caller to tell.
            _logger.error("%s", error)
