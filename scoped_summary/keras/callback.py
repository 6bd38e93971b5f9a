"""`SummaryCallback`."""

import numbers
from collections.abc import Mapping
from typing import Any

import keras

from scoped_summary import errors
from scoped_summary.keras import clock, naming
from scoped_summary.keras.listener import Listener, take_collected
from scoped_summary.values import arguments
from scoped_summary.values.arrays import to_real_array
from scoped_summary.values.intervals import Interval
from scoped_summary.writer import training
from scoped_summary.writer.run import Run, location_of, write_collected

_ADVICE = (
    "Give each a callback with a run of its own: under KerasTuner, make it in your HyperModel's "
    "fit."
)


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
        summary: What the layers declare on. It is written with the metrics, whatever its scope:
            scalars combined since the last write, and other kinds as their last value.

    Example:
        >>> model = keras.Sequential([keras.layers.Dense(1)])
        >>> model.compile("sgd", "mse")
        >>> callback = ss.keras.SummaryCallback(ss.Writer("runs").run("linear"))
        >>> _ = model.fit(np.eye(4), np.ones(4), callbacks=[callback], verbose=0)
    """

    def __init__(
        self,
        run: Run,
        *,
        every_steps: int | None = None,
        histogram_epochs: int | None = None,
        summary: Any = None,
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
        self._listener = Listener(summary)
        self._is_fitting = False
        self._last_step: int | None = None
        self._held: tuple[int, dict[str, Any]] | None = None

    def set_model(self, model: Any) -> None:
        """Starts a `fit` or an `evaluate`, whether or not the last one came to its end."""
        super().set_model(model)
        self._clock = clock.clock_for(model, location_of(self._run))
        self._is_fitting = False
        self._listener.start(model)

    def on_train_begin(self, logs: Any = None) -> None:
        """Starts a fit."""
        self._last_step, self._held = None, None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Resumes the run at the first epoch, when other callbacks have restored any checkpoint."""
        self._is_fitting = True
        self._clock.start_epoch()
        if self._last_step is not None:
            return
        self._last_step = self._step()
        training.begin(self._run, self._last_step + 1 if self._last_step else None, _ADVICE)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Logs the running means, if they are due."""
        self._clock.batches = batch + 1
        last = self._last_step or 0
        # Reading the step waits for the device, and under JAX copies the model's whole state.
        if self._interval.steps and (self._held or self._may_be_due(last)):
            self._last_step = self._step()
        if self._held and self._held[0] != self._last_step:
            self._log(self._run, *self._held, phase="train")
            self._held = None
        self._listener.end_batch(logs)
        # They wait for the next batch, because the epoch's end may claim the same step.
        if self._interval.passes_multiple(last, step := self._last_step or 0):
            self._listener.sync()
            self._held = step, self._with_rates(logs)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Logs the epoch's metrics, and the weights if they are due."""
        training.note_progress(self._run)
        take_collected(logs)
        self._listener.sync()
        step, metrics, self._held = self._step(), self._with_rates(logs), None
        self._last_step = step
        valid = {key[4:]: metrics.pop(key) for key in list(metrics) if key.startswith("val_")}
        self._log(self._run, step, metrics, phase="train")
        if valid:
            self._log(self._run.split("valid"), step, valid, phase="test")
        if self._histogram_epochs and (epoch + 1) % self._histogram_epochs == 0:
            for path, weight in naming.named_weights(self.model, "weights"):
                self._run.histogram(path, weight, step)

    def on_train_end(self, logs: Any = None) -> None:
        """Flushes the run."""
        self._finish()

    def on_test_begin(self, logs: Any = None) -> None:
        """Switches to evaluation, so that its summaries stay apart from training's."""
        self._listener.switch("test")

    def on_test_batch_end(self, batch: int, logs: Any = None) -> None:
        """Takes what the batch declared."""
        self._listener.end_batch(logs)

    def on_test_end(self, logs: Any = None) -> None:
        """Logs an `evaluate` outside of `fit`."""
        self._listener.switch("train")
        if not self._is_fitting:
            take_collected(logs)
            self._log(self._run.split("test"), self._step(), logs or {}, phase="test")
            self._finish()

    # tf_keras, which TF_USE_LEGACY_KERAS selects, asks these of a callback.
    def _implements_train_batch_hooks(self) -> bool:
        return True

    _implements_test_batch_hooks = _implements_train_batch_hooks

    def _implements_predict_batch_hooks(self) -> bool:
        return False

    def _finish(self) -> None:
        self._listener.stop()
        try:
            self._run.flush()
        except OSError as error:  # Raising would cost the caller the rest of fit().
            errors.warn(str(error))

    def _step(self) -> int:
        return self._clock.read(self.model)

    def _may_be_due(self, last: int) -> bool:
        # An epoch's first batch shows how many updates each one takes.
        is_first = self._clock.batches == 1
        return is_first or self._interval.passes_multiple(last, self._clock.upper_bound())

    def _with_rates(self, logs: Mapping[str, Any] | None) -> dict[str, Any]:
        if not self._clock.uses_optimizer:
            return dict(logs or {})
        optimizer = getattr(self.model.optimizer, "inner_optimizer", self.model.optimizer)
        several = getattr(optimizer, "optimizers", None)
        rates = [
            arguments.to_float(each.learning_rate, "The learning rate")
            for each in several or [optimizer]
        ]
        return {"learning_rate": rates if several else rates[0], **(logs or {})}

    def _log(self, run: Run, step: int, metrics: Mapping[str, Any], phase: str) -> None:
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
        write_collected(run, self._listener.take(phase), step)
