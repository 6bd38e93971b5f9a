"""A logger for PyTorch Lightning."""

# The checks run without Lightning, and so without its types.
# mypy: disallow-subclassing-any=False, disallow-untyped-decorators=False

import collections
import contextlib
import re
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from scoped_summary import errors
from scoped_summary.kinds import hparams
from scoped_summary.kinds.status import StatusKind
from scoped_summary.reader.logs import Logs, read, tree_of
from scoped_summary.torch.summary_writer import on_run
from scoped_summary.writer import training
from scoped_summary.writer.filewriter import to_step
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
# Lightning also says "finished", of a job that is queued again and so has not ended.
_STATUSES = {"success": "done", "failed": "failed"}
_ADVICE = "Give a new Trainer its own run."


class SummaryLogger(Logger):
    """Logs a `Trainer`'s metrics, hyperparameters and final status to a run.

    `train_loss`, `val_loss` and `test_loss` are all tagged `loss`, in the run and in its splits
    `valid` and `test`, so that they overlay. So are `train/loss` and the like. Checkpoints go to
    the run's folder unless they are told otherwise. Only the first rank logs.

    A `fit` from a checkpoint supersedes what the run held beyond it. The status is that of the last
    `fit`, which a later `test` does not change.

    Args:
        run: Where to log.
    """

    # A logger that a release pickled has none of these.
    _experiment: Any = None
    _is_fitting = True
    _has_begun = False
    _was_trained = False
    _earlier_status: str | None = None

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
            if not any(isinstance(callback, _Resumer) for callback in model.trainer.callbacks):
                model.trainer.callbacks.append(_Resumer())

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        """Logs each metric to its split."""
        self._begin_stage()
        step = to_step(step)
        by_split: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        for key, value in metrics.items():
            if key != "epoch":
                split, name = self._place(key)
                by_split[split][name] = value
        # Lightning adds it to every call. A later `test` at step 0 must not hide training's.
        epoch = {"epoch": metrics["epoch"]} if "epoch" in metrics else {}
        self.run.reopen()
        for split, numbers in (by_split or {"": {}}).items():
            before = max((self._steps.get((split, name), 0) for name in numbers), default=0)
            self._steps.update({(split, name): step for name in numbers})
            if step < before:
                errors.warn(
                    f"The {split or 'training'} metrics of {self.run!r} go back from step {before} "
                    f"to {step}, which hides the later ones. {_ADVICE}"
                )
            (self.run.split(split) if split else self.run).scalars(numbers | epoch, step)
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
        outcome = _STATUSES.get(status)
        if outcome == "failed" and type(sys.exc_info()[1]).__name__ == "TrialPruned":
            outcome = "pruned"
        if self._was_trained and not self._is_fitting:
            outcome = self._earlier_status
        run, self._has_begun = self.run, False
        run.reopen()
        if outcome:
            run._log(StatusKind(), "status", {"value": outcome}, 0)
        run._registry.flush(recorder_of(run), sync=True)

    def _begin_stage(self) -> None:
        """Reads the run's earlier status, before this stage's first record withdraws it."""
        if self._has_begun or self.run.skip:
            return
        self._has_begun, self._was_trained, self._earlier_status = True, False, None
        if (logs := self._read(runs=".")) and logs.runs:
            self._earlier_status = logs.status(".")
            self._was_trained = bool(self._earlier_status or logs.tags("."))

    @rank_zero_only
    def _begin_training(self, steps_done: int, is_mid_step: bool) -> None:
        self._steps.clear()
        self.run.reopen()
        if not (steps_done or is_mid_step):
            training.begin(self.run, None, _ADVICE)
        elif (logs := self._read()) and (
            step := _first_abandoned_step(logs, steps_done, is_mid_step)
        ):
            training.begin(self.run, step, _ADVICE)

    def _read(self, runs: str | None = None) -> Logs | None:
        """Returns what the run holds so far, if it can be read."""
        with contextlib.suppress(OSError, LookupError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore", errors.SummaryWarning)
            self.run.flush()
            return None if self.run.skip else read(location_of(self.run), runs=runs)
        return None

    def _place(self, key: str) -> tuple[str, str]:
        """Returns a metric's split and tag, renaming it if another metric already has both."""
        stage = _STAGE.fullmatch(key)
        split, name = (_SPLITS.get(stage[1], "valid"), stage[2]) if stage else ("", key)
        if (owner := self._owners.setdefault((split, name), key)) == key:
            return split, name
        renamed = key if stage else f"{key}_1"
        errors.warn(f"{key!r} and {owner!r} would share a curve, so the first is {renamed!r}.")
        return split, renamed


def _first_abandoned_step(logs: Logs, steps_done: int, is_mid_step: bool) -> int | None:
    """Returns the step from which a run holds only what was logged past a checkpoint, if any.

    A restart marker hides by step, but a module may log in other units, such as samples or
    `global_step`. So this goes by time, taken from the `epoch` tag, which Lightning adds to
    exactly the points that it gives its own count.

    Args:
        logs: The run and its splits.
        steps_done: Lightning's count, as the checkpoint has it.
        is_mid_step: Whether that count may lack the step in which the checkpoint was saved.
    """
    runs = list(map(tree_of(logs).loader.run, logs.runs))
    counted = [run.series("epoch") for run in runs if run.has_scalar("epoch")]
    # A `test` after the checkpoint is at `steps_done` itself, and abandons nothing.
    if not any(series.steps[-1] > steps_done for series in counted):
        return None
    last_kept = steps_done if is_mid_step else steps_done - 1
    since = min(
        series.wall_times[series.steps > last_kept].min(initial=np.inf) for series in counted
    )
    for run in runs:
        for tag, kinds in run.kinds.items():
            rows = run.rows((tag, kinds[0]))
            last_kept = int(rows["step"][rows["time"] < since].max(initial=last_kept))
    return last_kept + 1


class _Resumer(Callback):
    """Tells a `Trainer`'s loggers where training starts, which no call to a logger does."""

    def on_train_start(self, trainer: Any, model: Any) -> None:
        # Loggers get this count as their step. With several optimizers, global_step runs ahead.
        steps_done = getattr(trainer.fit_loop.epoch_loop, "_batches_that_stepped", 0)
        is_mid_step = getattr(trainer.fit_loop, "restarted_mid_epoch", steps_done > 0)
        for logger in trainer.loggers:
            if isinstance(logger, SummaryLogger):
                logger._begin_training(steps_done, is_mid_step)
