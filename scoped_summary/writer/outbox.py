"""Holds what a writer's runs have logged until it is safely stored."""

import errno
import logging
import warnings
from collections.abc import Iterable

from scoped_summary.errors import SummaryWarning
from scoped_summary.events.appender import Appender
from scoped_summary.events.storage import Storage
from scoped_summary.writer import lifecycle
from scoped_summary.writer.event_queue import EventQueue
from scoped_summary.writer.worker import Worker

_MAX_BACKLOG_BYTES = 256 << 20
# Roughly what Python spends on an entry besides its bytes.
_ENTRY_BYTES = 192
# The rest of flush_secs is left for the writing itself.
_SHARE_SPENT_WAITING = 0.9
_LONGEST_PERIOD_SECS = 1e6
# A finalizer or a fork may hold a lock that the worker needs, so it must not wait for ever.
_PATIENCE_SECS = 10.0

_logger = logging.getLogger("scoped_summary")


class Outbox:
    """The unwritten events of all of a writer's runs.

    Attributes:
        storage: Where they go.
        room: How many more bytes may be queued before a call waits. Threads update it without
            a lock. It only paces them, so near enough will do.
    """

    def __init__(self, storage: Storage, flush_secs: float) -> None:
        self.storage = storage
        self._period = min(flush_secs * _SHARE_SPENT_WAITING, _LONGEST_PERIOD_SECS)
        self._queues: list[EventQueue] = []
        self._start_empty()
        lifecycle.enroll(self)

    def open_queue(self, folder: str) -> EventQueue:
        """Returns a new queue. It has no file until something is put in it."""
        queue = EventQueue(self, Appender(self.storage, folder))
        self._queues.append(queue)
        return queue

    def reserve(self, size: int) -> None:
        """Takes room for an event, first waiting for what is queued if there is none.

        Raises:
            OSError: If writing is failing and the backlog is full.
        """
        size += _ENTRY_BYTES
        if size > self.room:
            self._make_room(size)
        self.room -= size

    def announce(self, queue: EventQueue) -> None:
        """Sees to it that what was just put in a queue gets written."""
        self._dirty[queue] = None
        if not self._worker.is_awake():
            self._worker.wake()

    def flush(self, queues: list[EventQueue] | None = None, *, sync: bool = False) -> None:
        """Writes some queues, or all, and raises if any of them could not be written."""
        failures: list[tuple[EventQueue, Exception]] = []

        def job() -> None:
            chosen = queues if queues is not None else self._queues if sync else self._dirty
            failures.extend(self._write(chosen, sync=sync))

        self._worker.run(job, is_last=sync)
        if failures:
            raise self._error(*failures[0], "The data is kept: flush again once that is fixed.")

    def catch_up(self) -> None:
        """Writes what is pending, unless writing is failing anyway.

        Events count in the order of their files. So what is logged here must be stored before
        another process goes on with a run, or it would supersede that one's later steps.
        """
        if (self._dirty or self._worker.is_awake()) and not self._failures:
            self._worker.run(self._write_dirty, is_last=True, timeout=_PATIENCE_SECS)

    def finish(self, timeout: float | None = None) -> None:
        """Writes what is left, for a caller that nobody could catch an error from."""
        if self._dirty or self._worker.is_awake():
            self._worker.run(self._write_dirty, is_last=True, timeout=timeout)
        for queue, cause in list(self._failures.items())[:1]:
            _logger.error(
                "%s", self._error(queue, cause, "Unwritten summaries end with the process.")
            )

    def abandon(self) -> None:
        """Finishes for a writer that was dropped without being closed."""
        self.finish(_PATIENCE_SECS)

    def forget_parent(self) -> None:
        """Leaves the parent's events, files and thread to the parent."""
        self._start_empty()
        for queue in self._queues:
            queue.reset(Appender(self.storage, queue.appender.folder))

    def _start_empty(self) -> None:
        self._dirty: dict[EventQueue, None] = {}
        self._failures: dict[EventQueue, Exception] = {}
        self._backlog = 0
        self.room = self.storage.batch_bytes
        self._worker = Worker(self._period, self._write_dirty, lambda: bool(self._dirty))

    def _make_room(self, size: int) -> None:
        self._worker.run(self._write_dirty)
        if self._backlog + size <= _MAX_BACKLOG_BYTES:
            return
        for queue, cause in list(self._failures.items()):
            raise self._error(
                queue, cause, "The backlog of 256 MiB is full, so this value was not logged."
            )

    def _write_dirty(self) -> None:
        self._write(self._dirty)
        self.room = min(self.storage.batch_bytes, _MAX_BACKLOG_BYTES - self._backlog)

    def _write(
        self, queues: Iterable[EventQueue], sync: bool = False
    ) -> list[tuple[EventQueue, Exception]]:
        """Writes queues on the worker's thread, and returns those that failed."""
        was_healthy = not self._failures
        failures: list[tuple[EventQueue, Exception]] = []
        outage: Exception | None = None
        for queue in list(queues):
            self._dirty.pop(queue, None)
            failure = self._write_one(queue, sync, outage)
            if failure is None:
                self._failures.pop(queue, None)
                continue
            self._dirty[queue] = None
            self._failures[queue] = failure
            failures.append((queue, failure))
            if isinstance(failure, ConnectionError):  # Spare each run the same time-out.
                outage = failure
        self._backlog = sum(queue.backlog for queue in self._failures)
        if failures and was_healthy:
            self._warn(self._error(*failures[0], "The data is kept, and writing is retried."))
        return failures

    def _write_one(
        self, queue: EventQueue, sync: bool, outage: Exception | None
    ) -> Exception | None:
        try:
            queue.frame()
            if outage and queue.backlog:
                return outage
            queue.write()
            if sync:
                queue.appender.sync()
        except Exception as error:
            return error.with_traceback(None)  # Its frames hold copies of the data.
        return None

    def _error(self, queue: EventQueue, cause: Exception, advice: str) -> OSError:
        code = getattr(cause, "errno", None) or errno.EIO
        reason = getattr(cause, "strerror", None) or repr(cause)
        folder = self.storage.locate(queue.appender.folder)
        return OSError(code, f"Cannot write summaries ({reason}). {advice} Folder", folder)

    def _warn(self, error: OSError) -> None:
        try:
            # With no registry, a second outage is not hidden as a repeat of the first.
            warnings.warn_explicit(str(error), SummaryWarning, __file__, 0, __name__)
        except Exception:  # Warnings were made errors, and this thread has no caller to tell.
            _logger.error("%s", error)
