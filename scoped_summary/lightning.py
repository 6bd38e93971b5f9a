"""A logger for PyTorch Lightning."""

# The checks run without Lightning, and so without its types.
# mypy: disallow-subclassing-any=False, disallow-untyped-decorators=False

import collections
import contextlib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from scoped_summary import errors, names, training
from scoped_summary.kinds import hparams
from scoped_summary.reader.logs import Logs, tree_of
from scoped_summary.torch.summary_writer import on_run
from scoped_summary.writer.filewriter import to_step
from scoped_summary.writer.recorder import status_after_error
from scoped_summary.writer.run import Run, location_of, recorder_of
from scoped_summary.writer.writer import Writer

try:
    from lightning.pytorch import Callback
    from lightning.pytorch.loggers.logger import Logger, rank_zero_experiment
    from lightning.pytorch.utilities import rank_zero_only
except ModuleNotFoundError as error:
    raise ImportError("SummaryLogger needs Lightning: pip install lightning") from error

__all__ = ["SummaryLogger"]

_STAGE = re.compile(r"(train|val|valid|validation|test)[_/](.+)", re.S)
_SPLITS = {"train": "", "test": "test"}
_ADVICE = "Give a new Trainer its own run."


class SummaryLogger(Logger):
    """Logs a `Trainer`'s metrics, hyperparameters and final status to a run.

    `train_loss`, `val_loss` and `test_loss` are all tagged `loss`, in the run and in its splits
    `valid` and `test`, so that they overlay. So are `train/loss` and the like. Checkpoints go to
    the run's folder unless they are told otherwise. Only the first rank logs.

    The run is flushed before each checkpoint, and a `fit` from one supersedes what was logged after
    it was saved. A later `validate` or `test` adds to the curves, from any `Trainer`, and leaves
    the status as the last `fit` set it.

    Args:
        run: Where to log.
    """

    # A logger that a release pickled has none of these.
    _experiment: Any = None
    _is_fitting = True
    _has_begun = False
    _was_trained = False
    _earlier_status: str | None = None
    _continuation: "_Continuation | None" = None
    _logged_early: tuple[int, set[str]] | None = None

    def __init__(self, run: Run) -> None:
        if not isinstance(run, Run):
            raise TypeError(
                f"SummaryLogger takes a Run, such as writer.run(), but got {run!r:.60}."
            )
        super().__init__()
        self.run = run
        self._steps: dict[tuple[str, str], int] = {}
        self._owners: dict[tuple[str, str], str] = {}

    @property
    def run(self) -> Run:
        """The run that it logs to. On ranks other than the first, one that ignores all calls."""
        run: Run = self.__dict__["run"]  # Pickles hold it under this name.
        return Writer(location_of(run), skip=True).run() if rank_zero_only.rank else run

    @run.setter
    def run(self, run: Run) -> None:
        self.__dict__["run"] = run

    @property
    def name(self) -> str:
        """The empty string, so that Lightning adds no folder of its own."""
        return ""

    version = name

    @property
    def save_dir(self) -> str:
        """The run's folder."""
        return location_of(self.run)

    log_dir = root_dir = save_dir

    @property
    @rank_zero_experiment
    def experiment(self) -> Any:
        """A `SummaryWriter` on the run, as Lightning's `TensorBoardLogger` has."""
        self._begin_stage()
        self._experiment = self._experiment or on_run(self.run)
        return self._experiment

    def log_graph(self, model: Any, input_array: Any = None) -> None:
        """Logs no graph, but notes which stage the `Trainer` is starting."""
        with contextlib.suppress(AttributeError, RuntimeError):  # The model has no Trainer.
            self._is_fitting = model.trainer.state.fn == "fit"
            if not any(isinstance(callback, _Observer) for callback in model.trainer.callbacks):
                model.trainer.callbacks.insert(0, _Observer())
        logs = None if self._is_fitting else training.history(self.run)
        self._continuation = _Continuation(logs) if logs else None

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        """Logs each metric to its split."""
        self._begin_stage()
        step = to_step(step)
        if self._logged_early and self._logged_early[0] == step:
            early, self._logged_early = self._logged_early[1], None
            if not (metrics := {k: v for k, v in metrics.items() if k not in early}):
                return
        by_split: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        for key, value in metrics.items():
            if key != "epoch":
                split, name = self._place(key)
                by_split[split][name] = value
        # Lightning adds it to the points that it counts by training steps, and to no others.
        epoch = {"epoch": metrics["epoch"]} if "epoch" in metrics else {}
        self.run.reopen()
        for split, numbers in (by_split or {"": {}}).items():
            run, at = self.run.split(split) if split else self.run, step
            if self._continuation and not epoch:
                at = self._continuation.batch_step(split, list(numbers), step)
            elif self._continuation and not self._is_fitting:
                tags = {*numbers, *map(names.sanitize, numbers), *epoch}
                at = training.evaluation_step(run, step or self._continuation.steps_done, tags)
            self._check_order(split, list(numbers), at)
            run.scalars(numbers | epoch, at)
        if self._is_fitting:
            training.note_progress(self.run)

    @rank_zero_only
    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """Logs hyperparameters, together with those of earlier calls."""
        if (args[0] if args else kwargs.get("metrics")) is not None:
            errors.warn(
                f"{self.run!r} leaves out the metrics passed to log_hyperparams, since a "
                "placeholder such as 0 could be mistaken for a metric's best value. The HParams "
                "dashboard still lists every logged scalar. Log real results with log_metrics."
            )
        self._begin_stage()
        self.run.reopen()
        if self.run.skip or params is None:
            return
        if recorder_of(self.run).add_hparams(hparams.from_mapping(params, is_lenient=True)):
            errors.warn(
                f"{self.run!r} got more hyperparameters. Comparisons use them all, but TensorBoard "
                "shows only the first set. Pass them in one call."
            )

    @rank_zero_only
    def finalize(self, status: str) -> None:
        """Records how the run ended, and syncs it to disk. It stays open for the next stage."""
        # Lightning also says "finished", of a job that is queued again and so has not ended.
        outcome = {"success": "done", "failed": status_after_error()}.get(status)
        if self._was_trained and not self._is_fitting:
            outcome = self._earlier_status
        run, self._has_begun = self.run, False
        run.reopen()
        if outcome and not run.skip:
            recorder_of(run).log_status(outcome)
        run._registry.flush(recorder_of(run), sync=True)

    def _begin_stage(self) -> None:
        """Reads the run's earlier status, before this stage's first record withdraws it."""
        if self._has_begun or self.run.skip:
            return
        self._has_begun, self._was_trained, self._earlier_status = True, False, None
        if (logs := training.history(self.run, ".")) and logs.runs:
            self._earlier_status = logs.status(".")
            self._was_trained = bool(self._earlier_status or logs.tags("."))

    @rank_zero_only
    def _begin_training(self, global_step: int, steps_done: int, is_mid_step: bool) -> None:
        self._steps.clear()
        self._continuation = None
        self.run.reopen()
        if not (steps_done or is_mid_step):
            training.begin(self.run, None, _ADVICE)
        elif logs := training.history(self.run):
            last_kept = steps_done if is_mid_step else steps_done - 1
            saved_at = _time_of_checkpoint(logs, global_step, steps_done, last_kept)
            self._continuation = _Continuation(logs, saved_at)
            if saved_at < np.inf:
                first_abandoned = max(last_kept, *self._continuation.last_steps.values(), 0) + 1
                training.begin(self.run, first_abandoned, _ADVICE)

    @rank_zero_only
    def _before_checkpoint(self, global_step: int, metrics: dict[str, Any], step: int) -> None:
        """Logs the metrics that Lightning would log only after saving, and flushes."""
        if "step" in metrics:
            step = int(metrics.pop("step"))
            metrics.pop("epoch", None)
        places = {key: self._place(key) for key in metrics if key != "epoch"}
        if any(self._steps.get(place) != step for place in places.values()):
            self.log_metrics(metrics, step)
            self._logged_early = step, set(metrics)
        self.run.reopen()
        training.leave_note(self.run, step, {"global_step": global_step})
        training.flush(self.run)

    def _check_order(self, split: str, names: list[str], step: int) -> None:
        before = max((self._steps.get((split, name), 0) for name in names), default=0)
        self._steps.update({(split, name): step for name in names})
        if step < before:
            errors.warn(
                f"The {split or 'training'} metrics of {self.run!r} go back from step {before} "
                f"to {step}, which hides the later ones. {_ADVICE}"
            )

    def _place(self, key: str) -> tuple[str, str]:
        """Returns a metric's split and tag, renaming it if another metric already has both."""
        stage = _STAGE.fullmatch(key)
        split, name = (_SPLITS.get(stage[1], "valid"), stage[2]) if stage else ("", key)
        if (owner := self._owners.setdefault((split, name), key)) == key:
            return split, name
        renamed = key if stage else f"{key}_1"
        errors.warn(f"{key!r} and {owner!r} would share a curve, so the first is {renamed!r}.")
        return split, renamed


class _Continuation:
    """Where a run's curves stood at some time, for a `Trainer` that adds to them.

    Attributes:
        last_steps: The last step of each split and tag.
        steps_done: Lightning's count of training steps.
    """

    def __init__(self, logs: Logs, until: float = np.inf) -> None:
        self.last_steps: dict[tuple[str, str], int] = {}
        for name in logs.runs:
            run = tree_of(logs).loader.run(name)
            for tag, kinds in run.kinds.items():
                rows = run.rows((tag, kinds[0]))
                if len(steps := rows["step"][rows["time"] < until]):
                    self.last_steps[name.removeprefix("."), tag] = int(steps.max())
        self.steps_done = self.last_steps.get(("", "epoch"), -1) + 1
        self._offsets: dict[tuple[str, str], int] = {}

    def batch_step(self, split: str, names: list[str], step: int) -> int:
        """Carries on the count of evaluated batches, which each `Trainer` starts at 0."""
        curves = [(split, name) for name in names]
        if not any(curve in self._offsets for curve in curves):
            last = max((self.last_steps.get(curve, -1) for curve in curves), default=-1)
            self._offsets.update(dict.fromkeys(curves, last + 1 if step == 0 else 0))
        return step + max((self._offsets.get(curve, 0) for curve in curves), default=0)


def _time_of_checkpoint(logs: Logs, global_step: int, steps_done: int, last_kept: int) -> float:
    """Returns when a restored checkpoint was saved, or infinity if training never went past it.

    A restart marker hides by step, but a module may log in other units, such as samples. So what
    is superseded goes by time.

    Args:
        logs: The run and its splits.
        global_step: The checkpoint's.
        steps_done: Lightning's own count of steps, as the checkpoint has it.
        last_kept: The last step in that count that the checkpoint covers.
    """
    runs = {name: tree_of(logs).loader.run(name) for name in logs.runs}
    for note in training.notes(logs):
        if note.facts.get("global_step") == global_step:
            trained = [
                runs["."].series(tag) for tag in filter(runs["."].has_scalar, runs["."].kinds)
            ]
            went_on = any(
                series.steps[-1]
                > series.steps[series.wall_times < note.wall_time].max(initial=note.step)
                for series in trained
            )
            return note.wall_time if went_on else np.inf
    # The run has no note of it. The `epoch` tag marks the points that are in Lightning's count.
    counted = [run.series("epoch") for run in runs.values() if run.has_scalar("epoch")]
    # A `test` after the checkpoint is at `steps_done` itself, and abandons nothing.
    if not any(series.steps[-1] > steps_done for series in counted):
        return np.inf
    later = [series.wall_times[series.steps > last_kept] for series in counted]
    return float(np.concatenate(later).min())


class _Observer(Callback):
    """Tells a `Trainer`'s loggers where training starts and when it saves. Lightning does not."""

    # The step of the metrics that Lightning has yet to log, once the callbacks have run.
    _pending_step: int | None = None

    def on_train_start(self, trainer: Any, model: Any) -> None:
        is_mid_step = getattr(trainer.fit_loop, "restarted_mid_epoch", _steps_done(trainer) > 0)
        for logger in _our_loggers(trainer):
            logger._begin_training(trainer.global_step, _steps_done(trainer), is_mid_step)

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        is_due = trainer._logger_connector.should_update_logs
        self._pending_step = _steps_done(trainer) if is_due else None

    def on_train_epoch_end(self, trainer: Any, model: Any) -> None:
        self._pending_step = _steps_done(trainer) - 1

    def on_train_batch_start(self, *_: Any) -> None:
        self._pending_step = None

    on_train_epoch_start = on_validation_start = on_train_end = on_exception = on_train_batch_start

    def on_save_checkpoint(self, trainer: Any, model: Any, checkpoint: Any) -> None:
        metrics, step = {}, _steps_done(trainer)
        if self._pending_step is not None:
            pending = trainer._logger_connector.metrics["log"]
            metrics = {key: float(value) for key, value in pending.items()}
            metrics.setdefault("epoch", trainer.current_epoch)
            step = self._pending_step
        for logger in _our_loggers(trainer):
            logger._before_checkpoint(trainer.global_step, dict(metrics), step)


def _steps_done(trainer: Any) -> int:
    # Loggers get this count as their step. With several optimizers, global_step runs ahead.
    return int(getattr(trainer.fit_loop.epoch_loop, "_batches_that_stepped", 0))


def _our_loggers(trainer: Any) -> list[SummaryLogger]:
    return [logger for logger in trainer.loggers if isinstance(logger, SummaryLogger)]
