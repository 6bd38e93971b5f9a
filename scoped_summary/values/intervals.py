"""When something that recurs is due."""

from typing import Any

from scoped_summary.values import arguments


class Interval:
    """A number of steps, of seconds, or both. It keeps no time itself.

    Args:
        steps: The interval in steps, or `None`.
        secs: The interval in seconds, or `None`.
        prefix: What the caller's own arguments have before those names, for errors.
    """

    def __init__(self, steps: Any, secs: Any = None, prefix: str = "") -> None:
        self.steps = None if steps is None else arguments.to_count(steps, f"{prefix}steps")
        self.secs = None if secs is None else arguments.to_positive(secs, f"{prefix}secs")

    def passes_multiple(self, last: int, step: int) -> bool:
        """Tells whether going from one step to another reaches or jumps a multiple."""
        # A step that went back, as after a restore, passed nothing on its way.
        start = last if step >= last else step - 1
        return self.steps is not None and step // self.steps > start // self.steps

    def is_over(self, *, steps: int = 0, secs: float = 0.0) -> bool:
        """Tells whether so many steps, or so many seconds, make a whole interval."""
        return bool((self.steps and steps >= self.steps) or (self.secs and secs >= self.secs))
