"""Tells which runs of a live logdir are still growing."""

import math
import time

import numpy as np

from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.table import Run, RunTable

_LEAST_TIMEOUT_SECS = 60.0
_RECENT_POINTS = 20


class Progress:
    """Follows the runs that have no status from one table to the next.

    Attributes:
        valid_until: When the last answer of `growing` may change, even without new points.
    """

    def __init__(self) -> None:
        self.valid_until = math.inf
        self._counts: dict[str, int] | None = None
        self._grew_at: dict[str, float] = {}

    def note_empty(self) -> None:
        """Notes that there are no runs yet, so that any which appear are known to be growing."""
        self._counts = self._counts or {}

    def growing(self, table: RunTable) -> list[str]:
        """Returns the runs with no status whose next point is not overdue yet."""
        now, growing, counts = time.time(), [], {}
        self.valid_until = math.inf
        for run in table.runs:
            if run.status is not None:
                continue
            curves = _all_curves(run)
            counts[run.name] = sum(map(len, curves))
            if self._counts is not None and self._counts.get(run.name) != counts[run.name]:
                self._grew_at[run.name] = now
            times = max(curves, key=len).wall_times
            timeout = 3 * float(np.diff(times[-_RECENT_POINTS:]).max(initial=0))
            due = float(times[-1]) + timeout
            if run.name in self._grew_at:  # Our own clock counts, if it has seen a point come.
                due = self._grew_at[run.name] + max(timeout, _LEAST_TIMEOUT_SECS)
            if now < due:
                growing.append(run.name)
                self.valid_until = min(self.valid_until, due)
        self._counts = counts
        return growing


def _all_curves(run: Run) -> list[RunCurve]:
    """Returns all of a run's scalars, since one that is busy between two validations goes on."""
    folders = run.with_all_splits().folders.values()
    return [
        RunCurve.load(run.tree, source) for each in folders for source in run.tree.scalars(each)
    ]
