"""Counts a model's training steps."""

import weakref
from typing import Any

from scoped_summary.values import arguments


class Clock:
    """The optimizer's iterations, kept rising where they would not, since that hides history.

    Attributes:
        batches: How many batches of this epoch are done.
        uses_optimizer: Whether the last `read` found the optimizer at work. A custom
            `train_step`, as in a GAN, may leave it idle.
    """

    def __init__(self) -> None:
        self.batches = 0
        self.uses_optimizer = False
        self._earlier_batches = 0
        self._offset = 0
        self._latest = 0
        self._optimizer: Any = None

    def start_epoch(self) -> None:
        """Counts on from the last epoch's batches."""
        self._earlier_batches, self.batches = self._earlier_batches + self.batches, 0

    def read(self, model: Any) -> int:
        """Returns the model's step."""
        optimizer = getattr(model, "optimizer", None)
        iterations = _iterations(optimizer)
        accumulates = getattr(optimizer, "gradient_accumulation_steps", None)
        self.uses_optimizer = bool(iterations or accumulates)
        if optimizer is not None and optimizer is not self._optimizer:
            # Compiling again, as for fine-tuning, starts the iterations again.
            self._optimizer = optimizer
            self._offset = 0 if iterations else self._latest
            self._earlier_batches = self.batches = 0
        batches = self._earlier_batches + self.batches
        self._latest = self._offset + (iterations if self.uses_optimizer else batches)
        return self._latest


def clock_for(model: Any, logdir: str) -> Clock:
    """Returns the clock of a model in a run, which outlives any one callback."""
    return _clocks.setdefault(model, {}).setdefault(logdir, Clock())


def _iterations(optimizer: Any) -> int:
    return 0 if optimizer is None else arguments.to_step(optimizer.iterations, "the optimizer")


_clocks: weakref.WeakKeyDictionary[Any, dict[str, Clock]] = weakref.WeakKeyDictionary()
