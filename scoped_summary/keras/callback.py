"""`SummaryCallback`."""

import numbers
from collections.abc import Mapping
from typing import Any

import keras

from scoped_summary import errors
from scoped_summary.keras import clock, naming
from scoped_summary.values import arguments
from scoped_summary.values.arrays import to_real_array
from scoped_summary.values.intervals import Interval
from scoped_summary.writer.run import Run


class SummaryCallback(keras.callbacks.Callback):  # type: ignore[misc]
    """Logs a model's training to a run, and its validation to the run's `valid` split.

    Both use the same tags, so they overlay. Steps are the optimizer's iterations, which carry
    on after a restore or a second `fit`. What the run held beyond the step that training
    starts from is superseded, unless that step is 0. `evaluate` logs to the `test` split.

    Args:
        run: Where to log. It is flushed at the end, and stays open.
        every_steps: How often to log within an epoch too. Those points are Keras's running
            means since the epoch began.
        histogram_epochs: How often to log histograms of the weights, as `weights/layer/name`.
    """

    def __init__(
        self, run: Run, *, every_steps: int | None = None, histogram_epochs: int | None = None
    ) -> None:
        super().__init__()
        if not isinstance(run, Run):
            raise TypeError(
                f"SummaryCallback takes a Run, such as writer.run(), but got {run!r:.60}."
            )
        if histogram_epochs is not None:
            histogram_epochs = arguments.to_count(histogram_epochs, "histogram_epochs")
        self._run = run
        self._interval = Interval(every_steps, prefix="every_")
        self._histogram_epochs = histogram_epochs
        self._is_fitting = False
        self._last_step: int | None = None
        self._held: tuple[int, dict[str, Any]] | None = None

    def set_model(self, model: Any) -> None:
        """Starts a `fit` or an `evaluate`, whether or not the last one came to its end."""
        super().set_model(model)
        self._clock = clock.clock_for(model, self._run.get_logdir())
        self._is_fitting = False

    def on_train_begin(self, logs: Any = None) -> None:
        """Starts a fit."""
        self._last_step, self._held = None, None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Marks a restart. By the first epoch, other callbacks have restored what they will."""
        self._is_fitting = True
        self._clock.start_epoch()
        if self._last_step is None:
            self._last_step = self._step()
            if self._last_step:
                self._run.resume(self._last_step + 1)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Logs the running means, if they are due."""
        self._clock.batches = batch + 1
        if not self._interval.steps:
            return
        step, last = self._step(), self._last_step or 0
        self._last_step = step
        if self._held and self._held[0] != step:
            self._log(self._run, *self._held)
            self._held = None
        # They wait for the next batch, because the epoch's end may claim the same step.
        if self._interval.passes_multiple(last, step):
            self._held = step, self._with_rate(logs)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Logs the epoch's metrics, and the weights if they are due."""
        step, metrics, self._held = self._step(), self._with_rate(logs), None
        valid = {key[4:]: metrics.pop(key) for key in list(metrics) if key.startswith("val_")}
        self._log(self._run, step, metrics)
        if valid:
            self._log(self._run.split("valid"), step, valid)
        if self._histogram_epochs and (epoch + 1) % self._histogram_epochs == 0:
            for path, weight in naming.named_weights(self.model, "weights"):
                self._run.histogram(path, weight, step)

    def on_train_end(self, logs: Any = None) -> None:
        """Flushes."""
        self._flush()

    def on_test_end(self, logs: Any = None) -> None:
        """Logs an `evaluate` outside of `fit`."""
        if not self._is_fitting:
            self._log(self._run.split("test"), self._step(), logs or {})
            self._flush()

    def _flush(self) -> None:
        try:
            self._run.flush()
        except OSError as error:  # Raising would cost the caller the rest of fit().
            errors.warn(str(error))

    def _step(self) -> int:
        return self._clock.read(self.model)

    def _with_rate(self, logs: Mapping[str, Any] | None) -> dict[str, Any]:
        if not self._clock.uses_optimizer:
            return dict(logs or {})
        rate = arguments.to_float(self.model.optimizer.learning_rate, "The learning rate")
        return {"learning_rate": rate, **(logs or {})}

    def _log(self, run: Run, step: int, metrics: Mapping[str, Any]) -> None:
        scalars = {}
        for name, value in arguments.flatten(metrics, "SummaryCallback"):
            if isinstance(value, str):
                run.text(name, value, step)
            elif (
                isinstance(value, numbers.Real) or to_real_array(value, f"metric {name!r}").ndim < 2
            ):
                scalars[name] = value
            else:
                run.tensor(name, value, step)
        run.scalars(scalars, step)
