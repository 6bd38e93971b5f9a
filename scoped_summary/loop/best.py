"""`Best`."""

import math
from collections.abc import Mapping
from typing import Any

from scoped_summary.loop.state import unpack
from scoped_summary.values import arguments


class Best:
    """The best value so far, for early stopping or for lowering the rate on a plateau.

    Args:
        mode: `"min"` if lower is better, or `"max"`.
        patience: After how many updates in a row without improvement it is `stalled`.
        min_delta: An improvement must exceed this.

    Attributes:
        value: The best value, or `None` before there is one.
        step: Its step, or `None` likewise.
    """

    def __init__(self, mode: str, patience: int | None = None, min_delta: float = 0) -> None:
        if mode not in ("min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', but got {mode!r}.")
        self._mode = mode
        self._patience = None if patience is None else arguments.to_count(patience, "patience")
        self._min_delta = arguments.to_weight(min_delta, "min_delta")
        self._misses = 0
        self.value: float | None = None
        self.step: int | None = None

    @property
    def stalled(self) -> bool:
        """Whether the last `patience` updates all failed to improve."""
        return self._patience is not None and self._misses >= self._patience

    def update(self, value: Any, step: Any) -> bool:
        """Returns whether a value improves on the best, and keeps it if so. NaN never does.

        Args:
            value: The newest value.
            step: The current step.
        """
        number = arguments.to_float(value, "The value for Best")
        step = arguments.to_step(step, "Best.update")
        if self.value is None:
            is_better = not math.isnan(number)
        else:
            gain = self.value - number if self._mode == "min" else number - self.value
            is_better = gain > self._min_delta
        self._misses = 0 if is_better else self._misses + 1
        if is_better:
            self.value, self.step = number, step
        return is_better

    def reset_patience(self) -> None:
        """Starts counting again, as after lowering the rate. The best value stays."""
        self._misses = 0

    def state_dict(self) -> dict[str, Any]:
        """Returns the state as plain data, which `json` can save."""
        return {"mode": self._mode, "value": self.value, "step": self.step, "misses": self._misses}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restores what `state_dict` returned.

        Args:
            state: What `state_dict` returned.
        """
        mode, value, step, misses = unpack(state, self, "mode", "value", "step", "misses")
        if mode != self._mode:
            raise ValueError(
                f"The state is of a Best({mode!r}), but this is a Best({self._mode!r})."
            )
        self.value, self.step, self._misses = value, step, misses
