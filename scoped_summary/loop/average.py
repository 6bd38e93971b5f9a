"""`MovingAverage`."""

from collections.abc import Mapping
from typing import Any

from scoped_summary.loop.state import unpack
from scoped_summary.values.arguments import to_float


class MovingAverage:
    """An exponential moving average, corrected so that early values are not pulled to zero.

    Args:
        decay: The share of the average that each update keeps, at least 0 and below 1.
    """

    def __init__(self, decay: float) -> None:
        self._decay = to_float(decay, "decay")
        if not 0 <= self._decay < 1:
            raise ValueError(f"decay must be at least 0 and below 1, but got {decay}.")
        self._total = self._weight = 0.0

    @property
    def value(self) -> float | None:
        """The average, or `None` before the first update."""
        return self._total / self._weight if self._weight else None

    def update(self, value: Any) -> float:
        """Adds a number, and returns the average. A NaN stays in it, unless `decay` is 0.

        Args:
            value: The newest value.
        """
        number = to_float(value, "The value for MovingAverage")
        self._total = number + (self._decay * self._total if self._decay else 0)
        self._weight = 1 + self._decay * self._weight
        return self._total / self._weight

    def state_dict(self) -> dict[str, Any]:
        """Returns the state as plain data, which `json` can save."""
        return {"total": self._total, "weight": self._weight}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restores what `state_dict` returned.

        Args:
            state: What `state_dict` returned.
        """
        self._total, self._weight = unpack(state, self, "total", "weight")
