"""A logger for PyTorch Lightning."""

# The checks run without Lightning, and so without its types.
# mypy: disallow-subclassing-any=False, disallow-untyped-decorators=False

import collections
import functools
import re
from collections.abc import Mapping
from typing import Any

from scoped_summary import errors
from scoped_summary.kinds import hparams
from scoped_summary.torch.summary_writer import on_run
from scoped_summary.writer.filewriter import to_step
from scoped_summary.writer.run import Run, location_of, recorder_of

try:
    from lightning.pytorch.loggers.logger import Logger, rank_zero_experiment
    from lightning.pytorch.utilities import rank_zero_only
except ModuleNotFoundError as error:
    raise ImportError("SummaryLogger needs Lightning: pip install lightning") from error

__all__ = ["SummaryLogger"]

_STAGE = re.compile(r"(train|val|valid|validation|test)[_/](.+)", re.S)
_SPLITS = {"train": "", "test": "test"}
# Lightning also says "finished", of a job that is queued again and so has not ended.
_STATUSES = {"success": "done", "failed": "failed"}


class SummaryLogger(Logger):
    """Logs a `Trainer`'s metrics, hyperparameters and final status to a run.

    `train_loss`, `val_loss` and `test_loss` are all tagged `loss`, in the run and in its splits
    `valid` and `test`, so that they overlay. So are `train/loss` and the like. Checkpoints go to
    the run's folder unless they are told otherwise. Only the first rank logs.

    Args:
        run: Where to log.
    """

    def __init__(self, run: Run) -> None:
        if not isinstance(run, Run):
            raise TypeError(
                f"SummaryLogger takes a Run, such as writer.run(), but got {run!r:.60}."
            )
        super().__init__()
        self.run = run
        self._steps: dict[str, int] = {}
        self._owners: dict[tuple[str, str], str] = {}

    @property
    def name(self) -> str:
        """Nothing, so that Lightning adds no folder of its own."""
        return ""

    version = name

    @property
    def save_dir(self) -> str:
        """The run's folder."""
        return location_of(self.run)

    log_dir = root_dir = save_dir

    @functools.cached_property
    @rank_zero_experiment
    def experiment(self) -> Any:
        """A `SummaryWriter` on the run, as Lightning's `TensorBoardLogger` has."""
        return on_run(self.run)

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        """Logs each metric to its split."""
        by_split: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        for key, value in metrics.items():
            if key != "epoch":
                split, name = self._place(key)
                by_split[split][name] = value
        # Lightning adds it to every call. A later `test` at step 0 must not hide training's.
        epoch = {"epoch": metrics["epoch"]} if "epoch" in metrics else {}
        step = to_step(step)
        self.run.reopen()
        for split, numbers in (by_split or {"": {}}).items():
            before, self._steps[split] = self._steps.get(split, 0), step
            if step < before:
                errors.warn(
                    f"The {split or 'training'} metrics of {self.run!r} go back from step {before} "
                    f"to {step}, which hides the later ones. Give a new Trainer its own run."
                )
            (self.run.split(split) if split else self.run).scalars(numbers | epoch, step)

    @rank_zero_only
    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """Logs hyperparameters, together with those of earlier calls."""
        if (args[0] if args else kwargs.get("metrics")) is not None:
            errors.warn(
                f"{self.run!r} leaves out the metrics passed to log_hyperparams, since a "
                "placeholder could pass for its best value. The HParams dashboard lists every "
                "scalar without them. Pass real results to log_metrics."
            )
        self.run.reopen()
        if self.run.skip or params is None:
            return
        if recorder_of(self.run).add_hparams(hparams.from_mapping(params)):
            errors.warn(
                f"{self.run!r} got more hyperparameters. Comparisons use them all, but TensorBoard "
                "shows only the first set. Pass them in one call."
            )

    @rank_zero_only
    def finalize(self, status: str) -> None:
        """Records how a stage ended, and closes the run until the next one logs."""
        self.run.reopen()
        if status in _STATUSES:
            self.run.finish(_STATUSES[status])
        self.run.close()

    def _place(self, key: str) -> tuple[str, str]:
        """Returns a metric's split and name. One that another metric has taken is not shared."""
        stage = _STAGE.fullmatch(key)
        split, name = (_SPLITS.get(stage[1], "valid"), stage[2]) if stage else ("", key)
        if (owner := self._owners.setdefault((split, name), key)) == key:
            return split, name
        renamed = key if stage else f"{key}_1"
        errors.warn(f"{key!r} and {owner!r} would share a curve, so the first is {renamed!r}.")
        return split, renamed
