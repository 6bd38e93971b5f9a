"""`Every`."""

import time
from typing import Any

from scoped_summary.encoding import arguments


class Every:
    """Says when something is due, even if the step jumps past a multiple.

    Args:
        steps: The interval in steps.
        secs: The interval in seconds. With both, either makes it due.
    """

    def __init__(self, steps: int | None = None, secs: float | None = None) -> None:
        if steps is None and secs is None:
            raise ValueError("Every got no interval. Pass steps, secs or both.")
        self._steps = None if steps is None else arguments.to_count(steps, "steps")
        self._secs = None if secs is None else arguments.to_positive(secs, "secs")
        self._last_step: int | None = None
        self._last_due = 0.0

    def due(self, step: Any) -> bool:
        """Returns whether it is due, and if so starts the next interval.

        It is on the first call, when a multiple of `steps` was reached or passed since the
        last call, and when `secs` went by since it was last due.
        """
        step, now = arguments.to_step(step, "Every.due"), time.monotonic()
        last, self._last_step = self._last_step, step
        if last is None or (self._secs and now - self._last_due >= self._secs):
            is_due = True
        else:
            # A step that went back, as after a restore, passed nothing on its way.
            start = last if step >= last else step - 1
            is_due = self._steps is not None and step // self._steps > start // self._steps
        if is_due:
            self._last_due = now
        return is_due
