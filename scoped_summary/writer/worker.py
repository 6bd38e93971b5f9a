"""The thread that does a writer's file work.

Callers hand it jobs and hold no lock meanwhile. So a `KeyboardInterrupt` never lands in the
middle of a write, and a signal handler or a finalizer may log and flush at any moment.
"""

import queue
import threading
import time
from collections.abc import Callable

from scoped_summary.writer import threads
from scoped_summary.writer.threads import Latch

_POLL_SECS = 0.25


class _Request:
    __slots__ = ("done", "is_last", "is_leaving", "job")

    def __init__(self, job: Callable[[], object], is_last: bool) -> None:
        self.job = job
        self.is_last = is_last
        self.done = Latch()
        self.is_leaving = False


class Worker:
    """Runs jobs one at a time, on a thread that lives only while there is work.

    Args:
        period: Gives the seconds until the next run of `routine`.
        is_prompt: Whether `routine` also runs at once after a quiet spell.
        routine: What to do each period. Like any job, it must not raise.
        has_work: Whether `routine` has anything to do.

    Attributes:
        is_awake: Tells whether a thread is serving. A caller first publishes its work and
            then asks, while the thread first stops serving and then looks for work, so one
            of them always sees the other.
    """

    def __init__(
        self,
        period: Callable[[], float],
        routine: Callable[[], None],
        has_work: Callable[[], bool],
        *,
        is_prompt: bool,
    ) -> None:
        self._period = period
        self._is_prompt = is_prompt
        self._routine = routine
        self._has_work = has_work
        self._requests: queue.SimpleQueue[_Request] = queue.SimpleQueue()
        self._serving = threading.Lock()
        self._serving_thread: int | None = None
        self._ended: Latch | None = None
        self.is_awake = self._serving.locked

    def wake(self) -> None:
        """Ensures that work which was just published gets done."""
        if self.is_awake():
            return
        started = Latch()
        if ended := threads.start(lambda: self._work(started)):
            self._ended = ended
            started.wait()
        else:
            self._work_in_this_thread()

    def run(
        self, job: Callable[[], object], keep_waiting: Callable[[], bool], *, is_last: bool = False
    ) -> bool:
        """Runs a job, and tells whether it was waited for to its end.

        Args:
            job: What to run. It runs later even if the wait is given up.
            keep_waiting: Asked now and then while the job is not done.
            is_last: Whether an idle thread should end at once afterwards.
        """
        request = _Request(job, is_last)
        self._requests.put(request)
        if self._serving_thread == threading.get_ident():  # A finalizer, in the midst of a job.
            return True
        self.wake()
        while not request.done.wait(timeout=_POLL_SECS):
            if not keep_waiting():
                return False
        if request.is_leaving and self._ended:
            self._ended.wait(timeout=_POLL_SECS)
        return True

    def _work(self, started: Latch) -> None:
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
        if self._is_prompt and self._requests.empty():
            self._routine()
        deadline = time.monotonic() + self._period()
        while True:
            try:
                request = self._requests.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                pass
            else:
                request.job()
                request.is_leaving = request.is_last and not self._has_work()
                request.done.set()
                if request.is_leaving:
                    return
            if time.monotonic() >= deadline:
                if not self._has_work():
                    return
                started = time.monotonic()
                self._routine()
                deadline = started + self._period()

    def _serve_once(self) -> None:
        while not self._requests.empty():
            request = self._requests.get()
            request.job()
            request.done.set()
        self._routine()
