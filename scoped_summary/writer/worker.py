"""The thread that does a writer's file work.

Callers hand it jobs and hold no lock meanwhile. So a `KeyboardInterrupt` never lands in the
middle of a write, and a signal handler or a finalizer may log and flush at any moment.
"""

import contextlib
import queue
import sys
import threading
import time
from collections.abc import Callable

from scoped_summary.writer import lifecycle

_JOIN_SECS = 1.0


class _Latch:
    """A one-off signal for one waiter.

    `threading.Event` takes a lock in Python code, which an interrupt can leave in either state.
    """

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[None] = queue.SimpleQueue()

    def set(self) -> None:
        self._queue.put(None)

    def wait(self, timeout: float | None = None) -> None:
        with contextlib.suppress(queue.Empty):
            self._queue.get(timeout=timeout)


class _Request:
    def __init__(self, job: Callable[[], None], is_last: bool) -> None:
        self.job = job
        self.is_last = is_last
        self.done = _Latch()
        self.leaving: threading.Thread | None = None


class Worker:
    """Runs jobs one at a time, on a thread that lives only while there is work.

    Args:
        period: Seconds between runs of `routine`.
        routine: What to do each period. Like any job, it must not raise.
        has_work: Whether `routine` has anything to do.

    Attributes:
        is_awake: Tells whether a thread is serving. A caller first publishes its work and
            then asks, while the thread first stops serving and then looks for work, so one
            of them always sees the other.
    """

    def __init__(
        self, period: float, routine: Callable[[], None], has_work: Callable[[], bool]
    ) -> None:
        self._period = period
        self._routine = routine
        self._has_work = has_work
        self._requests: queue.SimpleQueue[_Request] = queue.SimpleQueue()
        self._serving = threading.Lock()
        self._serving_thread: int | None = None
        self.is_awake = self._serving.locked

    def wake(self) -> None:
        """Sees to it that work which was just published gets done."""
        if self.is_awake():
            return
        if not lifecycle.is_exiting():
            lifecycle.watch_for_exit()
            started = _Latch()
            thread = threading.Thread(
                target=self._work, args=(started,), name="scoped-summary-writer", daemon=True
            )
            if _start(thread):
                started.wait()
                return
        self._work_in_this_thread()

    def run(
        self, job: Callable[[], None], *, is_last: bool = False, timeout: float | None = None
    ) -> None:
        """Runs a job and waits for it. After the last one, an idle thread ends at once."""
        request = _Request(job, is_last)
        self._requests.put(request)
        if self._serving_thread == threading.get_ident():  # A finalizer, in the midst of a job.
            return
        self.wake()
        request.done.wait(timeout)
        if request.leaving:
            request.leaving.join(_JOIN_SECS)

    def _work(self, started: _Latch) -> None:
        is_serving = self._serving.acquire(blocking=False)
        started.set()
        while is_serving:
            self._serve(self._serve_until_idle)
            is_needed = self._has_work() or not self._requests.empty()
            is_serving = is_needed and self._serving.acquire(blocking=False)

    def _work_in_this_thread(self) -> None:
        is_needed = True
        while is_needed and self._serving.acquire(blocking=False):
            self._serve(self._serve_once)
            is_needed = not self._requests.empty()

    def _serve(self, serve: Callable[[], None]) -> None:
        self._serving_thread = threading.get_ident()
        try:
            serve()
        finally:
            self._serving_thread = None
            self._serving.release()

    def _serve_until_idle(self) -> None:
        deadline = time.monotonic() + self._period
        while True:
            with contextlib.suppress(queue.Empty):
                request = self._requests.get(timeout=max(0, deadline - time.monotonic()))
                request.job()
                if request.is_last and not self._has_work():
                    request.leaving = threading.current_thread()
                request.done.set()
                if request.leaving:
                    return
            if time.monotonic() >= deadline:
                if not self._has_work():
                    return
                deadline = time.monotonic() + self._period
                self._routine()

    def _serve_once(self) -> None:
        while not self._requests.empty():
            request = self._requests.get()
            request.job()
            request.done.set()
        self._routine()


def _start(thread: threading.Thread) -> bool:
    """Starts a thread, unless none are left or Python is ending."""
    being_handled = sys.exc_info()[1]
    try:
        thread.start()
    except RuntimeError as error:
        # An interrupt amid start() can break its lock, and that error would hide the interrupt.
        if error.__context__ and error.__context__ is not being_handled:
            raise error.__context__ from None
        return False
    return True
