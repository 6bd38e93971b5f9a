"""Counts a model's training steps."""

import weakref
from typing import Any

from scoped_summary.encoding import arguments


class Clock:
    """The optimizer's iterations, kept rising where they would not, since that hides history.

    Attributes:
        batches: How many batches of this epoch are done.
    """

    def __init__(self) -> None:
        self.batches = 0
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
        if optimizer is not None and optimizer is not self._optimizer:
            # Compiling again, as for fine-tuning, starts the iterations again.
            self._optimizer = optimizer
            self._offset = 0 if iterations else self._latest
            self._earlier_batches = self.batches = 0
        batches = self._earlier_batches + self.batches
        self._latest = self._offset + (iterations if is_in_use(optimizer) else batches)
        return self._latest


def is_in_use(optimizer: Any) -> bool:
    """Tells a working optimizer from one that a custom `train_step`, as in a GAN, leaves idle."""
    return bool(_iterations(optimizer) or getattr(optimizer, "gradient_accumulation_steps", None))


def clock_for(model: Any, logdir: str) -> Clock:
    """Returns the clock of a model in a run, which outlives any one callback."""
    return _clocks.setdefault(model, {}).setdefault(logdir, Clock())


def _iterations(optimizer: Any) -> int:
    return 0 if optimizer is None else arguments.to_step(optimizer.iterations, "the optimizer")


_clocks: weakref.WeakKeyDictionary[Any, dict[str, Clock]] = weakref.WeakKeyDictionary()
