"""`Background`: runs slow logging on another thread.

It holds one worker thread, and the future of its one running call. Only the caller's thread changes
that, so there is no lock. An error is raised by the next call, or by `close`.
"""

import concurrent.futures
from collections.abc import Callable
from typing import Any, Generic, ParamSpec

from scoped_summary import errors

_Arguments = ParamSpec("_Arguments")


class Background(Generic[_Arguments]):
    """Runs a slow job, such as generating audio samples, on a thread beside the loop.

    Arguments are not copied, so pass a copy of anything that the loop goes on to change. It is
    a context manager, and belongs to the thread that runs the loop.

    Args:
        function: The job. What it returns is not kept.
    """

    def __init__(self, function: Callable[_Arguments, object]) -> None:
        if not callable(function):
            raise TypeError(f"Background takes a function, but got {function!r:.60}.")
        self._function = function
        self._pool = concurrent.futures.ThreadPoolExecutor(1, "scoped-summary-background")
        self._job: concurrent.futures.Future[Any] | None = None
        self._is_closed = False

    def __enter__(self) -> "Background[_Arguments]":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __call__(self, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> bool:
        """Starts the job and returns true or, while the last still runs, warns and returns false.

        Raises:
            Exception: Whatever the last job raised. No job is started then.
        """
        if self._is_closed:
            raise ValueError("This Background is closed. Call it before close(), or make another.")
        if self._job and not self._job.done():
            name = getattr(self._function, "__name__", "the job")
            errors.warn(
                f"Skipped {name}, because its last call is still running. Call it less often."
            )
            return False
        self._finish_job()
        self._job = self._pool.submit(self._function, *args, **kwargs)
        return True

    def close(self) -> None:
        """Waits for the job, and raises whatever it raised."""
        self._is_closed = True
        self._pool.shutdown()
        self._finish_job()

    def _finish_job(self) -> None:
        job, self._job = self._job, None
        if job:
            job.result()
