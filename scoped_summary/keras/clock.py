"""Counts a model's training steps."""

import weakref
from typing import Any

from scoped_summary.values import arguments


class Clock:
    """Counts steps by the optimizer's iterations, and keeps rising if those restart.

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
        self._batches_at_latest = 0
        self._steps_a_batch = 1
        self._optimizer: Any = None

    @property
    def is_started(self) -> bool:
        """Whether the model has trained in this run and process, or was found in its logs."""
        return self._latest > 0

    def start_at(self, step: int, model: Any) -> None:
        """Counts on from a step, whatever the model's optimizer says."""
        counted = self.read(model)
        self._offset += step - counted
        self._latest = step

    def start_epoch(self) -> None:
        """Counts on from the last epoch's batches."""
        self._earlier_batches, self.batches = self._earlier_batches + self.batches, 0

    def upper_bound(self) -> int:
        """Returns a step that the model has not passed, without waiting for its device."""
        since = self._earlier_batches + self.batches - self._batches_at_latest
        return self._latest + since * self._steps_a_batch

    def read(self, model: Any) -> int:
        """Returns the model's step."""
        optimizer = getattr(model, "optimizer", None)
        iterations = iterations_of(model)
        inner = getattr(optimizer, "inner_optimizer", optimizer)
        uses_optimizer = bool(iterations or getattr(inner, "gradient_accumulation_steps", None))
        if optimizer is not None and optimizer is not self._optimizer:
            # Compiling again, as for fine-tuning, starts the iterations again.
            self._optimizer = optimizer
            self._offset = 0 if iterations else self._latest
            self._earlier_batches = self.batches = self._batches_at_latest = 0
        elif uses_optimizer and not self.uses_optimizer:
            # Loss scaling skips the first updates, during which the batches were counted.
            self._offset = self._latest
        self.uses_optimizer = uses_optimizer

        batches = self._earlier_batches + self.batches
        step = self._offset + (iterations if uses_optimizer else batches)
        if since := batches - self._batches_at_latest:  # A batch may take several updates.
            self._steps_a_batch = max(self._steps_a_batch, -((self._latest - step) // since))
        self._latest, self._batches_at_latest = step, batches
        return step


def clock_for(model: Any, logdir: str) -> Clock:
    """Returns the clock of a model in a run, which outlives any one callback."""
    return _clocks.setdefault(model, {}).setdefault(logdir, Clock())


def iterations_of(model: Any) -> int:
    """Returns the count of a model's optimizer, or 0 if it has none."""
    optimizer = getattr(model, "optimizer", None)
    return 0 if optimizer is None else arguments.to_step(optimizer.iterations, "the optimizer")


_clocks: weakref.WeakKeyDictionary[Any, dict[str, Clock]] = weakref.WeakKeyDictionary()
