"""`Every`."""

import time
from typing import Any

from scoped_summary.values import arguments
from scoped_summary.values.intervals import Interval


class Every:
    """Says when something is due, even if the step jumps past a multiple.

    Args:
        steps: The interval in steps.
        secs: The interval in seconds. With both, either makes it due.
    """

    def __init__(self, steps: int | None = None, secs: float | None = None) -> None:
        if steps is None and secs is None:
            raise ValueError("Every got no interval. Pass steps, secs or both.")
        self._interval = Interval(steps, secs)
        self._last_step: int | None = None
        self._last_due = 0.0

    def due(self, step: Any) -> bool:
        """Returns whether it is due, and if so starts the next interval.

        It is on the first call, when a multiple of `steps` was reached or passed since the
        last call, and when `secs` went by since it was last due.

        Args:
            step: The current step.
        """
        step, now = arguments.to_step(step, "Every.due"), time.monotonic()
        last, self._last_step = self._last_step, step
        is_due = (
            last is None
            or self._interval.is_over(secs=now - self._last_due)
            or self._interval.passes_multiple(last, step)
        )
        if is_due:
            self._last_due = now
        return is_due
