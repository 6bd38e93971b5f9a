"""Follows a logdir for the tab: reads it once in the background, and then only what is new."""

import math
import threading
import time
from typing import Any

from scoped_summary import analysis
from scoped_summary.analysis import Request, UsageError
from scoped_summary.reader.logs import Logs, read

_NO_LOGDIR = (
    "This tab compares the runs in one logdir, and --logdir_spec names none. Start TensorBoard "
    "with --logdir and a folder that holds the runs, or links to them."
)


class StillReadingError(Exception):
    """The first read has not ended.

    Attributes:
        share: How much of it is done, from 0 to 1, or `None` while the files are being listed.
    """

    def __init__(self, share: float | None) -> None:
        super().__init__("The logs are still being read.")
        self.share = share


class _Reading(threading.Thread):
    """One first read, which gives either the logs or an error."""

    def __init__(self, logdir: str, options: dict[str, Any]) -> None:
        super().__init__(name="scoped-summary-tab", daemon=True)
        self._logdir, self._options = logdir, options
        self.share: float | None = None
        self.logs: Logs | None = None
        self.error: Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            self.logs = read(self._logdir, progress=self._advance, **self._options)
        except Exception as error:
            self.error = error

    def _advance(self, done: int, total: int) -> None:
        self.share = done / max(total, 1)


class Follower:
    """A logdir's logs and saved study, as of the last refresh. Callers must hold one lock.

    Attributes:
        logdir: The logdir.
        version: A number that changes whenever they do. It starts from the time, so that a page
            which outlives the server sees a change.
    """

    def __init__(self, logdir: str) -> None:
        self.logdir = logdir
        self.version = time.time_ns() // 1_000_000
        self._readings: dict[frozenset[str], _Reading] = {}
        self._saved: Request | Exception | None = None
        self._saved_text = ""
        self._refreshed_at = -math.inf

    def saved(self) -> Request:
        """Returns what the saved study asks, which is nothing if there is none.

        Raises:
            OSError: If it cannot be read.
            ValueError: If it is malformed, or there is no logdir.
        """
        if self._saved is None:
            self.refresh()
        if isinstance(self._saved, Exception):
            raise self._saved.with_traceback(None)
        assert self._saved is not None
        return self._saved

    def logs(self, request: Request, patience: float | None) -> Logs:
        """Returns the logs under a request's reading options.

        Args:
            request: The request.
            patience: How many seconds to wait for a first read, or `None` for all that it takes.

        Raises:
            StillReadingError: If it takes longer.
        """
        key = frozenset(request.reading)
        if key not in self._readings:
            self._readings[key] = _Reading(self.logdir, dict(request.reading))
        reading = self._readings[key]
        reading.join(patience)
        if reading.error:
            raise reading.error.with_traceback(None)
        if reading.logs is None:
            raise StillReadingError(reading.share)
        return reading.logs

    def refresh(self, max_age: float = 0) -> None:
        """Reads what is new, unless that was done within so many seconds."""
        if time.monotonic() - self._refreshed_at < max_age:
            return
        has_news = self._reload_saved()
        for key, reading in list(self._readings.items()):
            if reading.error:
                del self._readings[key]
                has_news = True
            elif reading.logs is not None:
                has_news |= self._refresh(reading, reading.logs)
        self.version += has_news
        self._refreshed_at = time.monotonic()

    def _refresh(self, reading: _Reading, logs: Logs) -> bool:
        try:
            return logs.refresh()
        except OSError as error:
            reading.error = error
            return True

    def _reload_saved(self) -> bool:
        try:
            if not self.logdir:
                raise UsageError(_NO_LOGDIR)
            self._saved = analysis.request_for(self.logdir, {})
            text = f"{self._saved.saved_from}\n{analysis.as_text(self._saved.as_saved())}"
        except (ImportError, OSError, ValueError) as error:
            self._saved, text = error, str(error)
        has_changed, self._saved_text = text != self._saved_text, text
        return has_changed
