"""`SummaryCallback`."""

import numbers
import os
import re
import weakref
from collections.abc import Mapping
from typing import Any

import keras

from scoped_summary import training
from scoped_summary.keras import clock, naming, restoring
from scoped_summary.keras.listener import Listener, running_callback_lists, take_collected
from scoped_summary.values import arguments
from scoped_summary.values.arrays import to_real_array
from scoped_summary.values.intervals import Interval
from scoped_summary.writer.recorder import Recorder
from scoped_summary.writer.run import Run, location_of, recorder_of, write_collected

_ADVICE = (
    "Give each a callback with a run of its own: under KerasTuner, make it in your HyperModel's "
    "fit."
)
_SAVES_MODEL = re.compile("Checkpoint|Backup")

# For each run with a fit under way, by its recorder, what logs the fit's failure.
_watches: dict[int, "weakref.finalize[[Recorder], Any]"] = {}


class SummaryCallback(keras.callbacks.Callback):  # type: ignore[misc]
    """Logs a model's training to a run, and its validation to the run's `valid` split.

    Both use the same tags, so they overlay. Steps count the optimizer's updates. `evaluate` logs to
    the `test` split. The run's status says whether `fit` came to its end.

    The steps go on after a second `fit`. In a new process, they go on if `fit` has an
    `initial_epoch`, or if the model has the weights from the end of an epoch that this run logged.
    Points from later steps are then hidden. A new model that starts from step 0 hides them all.

    Args:
        run: Where to log. It is flushed after each epoch, before any checkpoint, and stays open.
        every_steps: How often to log within an epoch too. Those points are Keras's running
            means since the epoch began.
        histogram_epochs: How often to log histograms of the weights, as `weights/layer/name`.
        summary: What the layers declare on. It is written with the metrics, whatever its scope:
            scalars combined since the last write, and other kinds as their last value.

    Examples:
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
        self._logged: tuple[int, set[str]] = 0, set()
        self._saves_within_epochs = False
        self._epochs_done = 0
        self._first_weights: dict[str, int] | None = None

    def set_model(self, model: Any) -> None:
        """Starts a `fit` or an `evaluate`, whether or not the last one came to its end."""
        super().set_model(model)
        self._clock = clock.clock_for(model, location_of(self._run))
        self._is_fitting = False
        self._listener.start(model)

    def on_train_begin(self, logs: Any = None) -> None:
        """Starts a fit."""
        self._last_step, self._held = None, None
        recorder_of(self._run).trainer_pid = None if self._run.skip else os.getpid()
        for callback_list in running_callback_lists()[:1]:
            self._get_ahead_of_checkpoints(callback_list)
            _watch_for_failure(callback_list, recorder_of(self._run))

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Resumes the run at the first epoch, when other callbacks have restored any checkpoint."""
        self._is_fitting = True
        self._clock.start_epoch()
        self._logged = 0, set()
        if self._last_step is not None:
            return
        self._find_restored_step(epoch)
        self._first_weights = None if self._run.skip else restoring.checksums(self.model)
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
            self._log_training(*self._held)
            self._held = None
        self._listener.end_batch(logs)
        # They wait for the next batch, because the epoch's end may claim the same step.
        if self._interval.passes_multiple(last, step := self._last_step or 0):
            self._listener.sync()
            self._held = step, self._with_rates(logs)
            if self._saves_within_epochs:
                self._log_training(*self._held)
                self._held = None
                training.flush(self._run)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Logs what is not yet logged of the epoch's metrics, and the weights if they are due."""
        training.note_progress(self._run)
        take_collected(logs)
        self._listener.sync()
        step, metrics, self._held = self._step(), self._with_rates(logs), None
        self._last_step = step
        valid = {key: metrics.pop(key) for key in list(metrics) if key.startswith("val_")}
        self._log_training(step, metrics)
        if valid := self._not_yet_logged(step, valid):
            valid = {key.removeprefix("val_"): value for key, value in valid.items()}
            self._log(self._run.split("valid"), step, valid, phase="test")
        if self._not_yet_logged(step, {f"/end of epoch {epoch}": None}):
            self._log_weights(epoch, step)
        training.flush(self._run)

    def on_train_end(self, logs: Any = None) -> None:
        """Records that the run is done, and flushes it."""
        _stop_watching(recorder_of(self._run))
        # Keras may have swapped in averaged or earlier weights since the epoch.
        if self._last_step:
            self._leave_note(self._last_step)
        if recorder_of(self._run).trainer_pid:
            recorder_of(self._run).log_status("done")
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
            self._find_restored_step(epoch=None)
            test = self._run.split("test")
            self._log(test, training.evaluation_step(test, self._step()), logs or {}, phase="test")
            self._finish()

    # tf_keras, which TF_USE_LEGACY_KERAS selects, asks these of a callback.
    def _implements_train_batch_hooks(self) -> bool:
        return True

    _implements_test_batch_hooks = _implements_train_batch_hooks

    def _implements_predict_batch_hooks(self) -> bool:
        return False

    def _finish(self) -> None:
        self._listener.stop()
        training.flush(self._run)

    def _get_ahead_of_checkpoints(self, callback_list: Any) -> None:
        """Has each point logged before any earlier callback in the list saves the model."""
        callbacks = [each for each in callback_list.callbacks if not _is_early_call(each, self)]
        savers = [each for each in callbacks if _saves_model(each)]
        frequencies = [getattr(saver, "save_freq", "epoch") for saver in savers]
        self._saves_within_epochs = any(each not in ("epoch", False) for each in frequencies)
        if savers and self in callbacks[callbacks.index(savers[0]) :]:
            callbacks.insert(callbacks.index(savers[0]), _EarlyCall(self))
            callback_list.callbacks = callbacks

    def _find_restored_step(self, epoch: int | None) -> None:
        if self._clock.is_started or self._run.skip:
            return
        iterations, steps = clock.iterations_of(self.model), (self.params or {}).get("steps")
        step = restoring.restored_step(self.model, self._run, iterations, epoch, steps)
        if step is not None:
            self._clock.start_at(step, self.model)

    def _log_weights(self, epoch: int, step: int) -> None:
        """Logs histograms if they are due, and a note of the weights."""
        if self._histogram_epochs and (epoch + 1) % self._histogram_epochs == 0:
            for path, weight in naming.named_weights(self.model, "weights"):
                self._run.histogram(path, weight, step)
        self._epochs_done = epoch + 1
        self._leave_note(step)

    def _leave_note(self, step: int) -> None:
        """Records what the present weights can be known again by, if they are saved."""
        if self._run.skip:
            return
        weights = restoring.checksums(self.model)
        facts = {
            "epochs": self._epochs_done,
            "iterations": clock.iterations_of(self.model),
            # Weights that training has not changed would match a new model's too.
            "weights": {} if weights == self._first_weights else weights,
        }
        training.leave_note(self._run, step, facts)

    def _log_training(self, step: int, metrics: dict[str, Any]) -> None:
        self._log(self._run, step, self._not_yet_logged(step, metrics), phase="train")

    def _not_yet_logged(self, step: int, metrics: dict[str, Any]) -> dict[str, Any]:
        """Returns the metrics that have no point at this step, and counts them as logged."""
        if self._logged[0] != step:
            self._logged = step, set()
        new = {key: value for key, value in metrics.items() if key not in self._logged[1]}
        self._logged[1].update(new)
        return new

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


class _EarlyCall(keras.callbacks.Callback):  # type: ignore[misc]
    """Calls a `SummaryCallback` ahead of its turn. In its turn, it logs what was added since."""

    def __init__(self, callback: SummaryCallback) -> None:
        super().__init__()
        self.callback = callback

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.callback._saves_within_epochs:
            self.callback.on_train_batch_end(batch, logs)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.callback.on_epoch_end(epoch, logs)


def _watch_for_failure(callback_list: Any, recorder: Recorder) -> None:
    """Keras tells no callback of an exception, but it then drops its list of them."""
    _stop_watching(recorder)
    _watches[id(recorder)] = weakref.finalize(callback_list, _log_failure, recorder)


def _stop_watching(recorder: Recorder) -> None:
    if watch := _watches.pop(id(recorder), None):
        watch.detach()


def _log_failure(recorder: Recorder) -> None:
    _stop_watching(recorder)
    recorder.log_failure_if_training()


def _is_early_call(callback: Any, of: SummaryCallback) -> bool:
    return isinstance(callback, _EarlyCall) and callback.callback is of


def _saves_model(callback: Any) -> bool:
    return any(_SAVES_MODEL.search(cls.__name__) for cls in type(callback).__mro__)
