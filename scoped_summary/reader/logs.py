"""`read` and `Logs`: what a logdir holds, and which run won."""

import dataclasses
import itertools
import math
import posixpath
from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from scoped_summary import errors, kinds, names
from scoped_summary.events.logdir import Logdir, open_storage
from scoped_summary.events.scanner import Problem
from scoped_summary.events.storage import Storage
from scoped_summary.kinds.audio import Audio
from scoped_summary.kinds.histogram import Histogram
from scoped_summary.kinds.hparams import HParams
from scoped_summary.kinds.image import Image
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.reader import media
from scoped_summary.reader.columns import Columns, RunData, Series
from scoped_summary.reader.loader import Progress, load_runs
from scoped_summary.reader.lookup import curves, find, warn_if_shared
from scoped_summary.values.arrays import Array

_Value = TypeVar("_Value")


@dataclasses.dataclass(frozen=True)
class Point(Generic[_Value]):
    """One value of a kind other than scalar, with its step and wall time."""

    step: int
    wall_time: float
    value: _Value


@dataclasses.dataclass(frozen=True)
class Listing:
    """How many points of one kind a tag has in a run, and the step of the last."""

    tag: str
    kind: str
    points: int
    last_step: int


class Standing(NamedTuple):
    """A run's place on a leaderboard.

    Attributes:
        run: The run's name.
        value: The value that decided its place.
        step: That value's step.
        hparams: The run's hyperparameters, or else those of the nearest run above it.
    """

    run: str
    value: float
    step: int
    hparams: HParams


class Logs:
    """A logdir as it was when `read` returned. Nothing is sampled.

    Scalars are in memory, and other kinds are read from their files when asked for. A run is
    also found by its scope, and a tag by the name that sanitizes to it. Asking for one that
    is not there raises a `KeyError` that suggests near matches.

    Example:
        >>> with ss.Writer("runs") as writer:
        ...     writer.run("dnn").scalar("loss", 0.25, step=1)
        ...     writer.run("linear").scalar("loss", 0.5, step=1)
        >>> ss.read("runs").leaderboard("loss", mode="min")[0].run
        'dnn'
    """

    def __init__(self, storage: Storage, runs: dict[str, RunData]) -> None:
        self._storage = storage
        self._runs = runs

    def __repr__(self) -> str:
        return f"<Logs of {len(self._runs)} runs>"

    @property
    def runs(self) -> list[str]:
        """The sorted folder names, relative to the logdir. The top one is `"."`."""
        return list(self._runs)

    @property
    def problems(self) -> list[Problem]:
        """The damage met. The half-written last record of a live run is not damage."""
        return [problem for data in self._runs.values() for problem in data.problems]

    def tags(self, run: str) -> dict[str, str]:
        """Returns each tag's kind: scalar, histogram, image, audio, text or tensor."""
        return {tag: next(iter(held)).name for tag, held in sorted(self._run(run).columns.items())}

    def contents(self, run: str) -> list[Listing]:
        """Lists a run's tags without reading their values. One of two kinds stands twice."""
        return [
            Listing(tag, kind.name, len(columns.steps), columns.steps[-1])
            for tag, by_kind in sorted(self._run(run).columns.items())
            for kind, columns in by_kind.items()
        ]

    def scalars(self, run: str, tag: str) -> Series:
        """Returns a scalar's points."""
        return self._columns(run, tag, ScalarKind).series()

    def curves(self, tag: str, *, split: str | None = None) -> dict[str, Series]:
        """Returns a scalar's points in each run that has it. `split` is as for `leaderboard`."""
        return curves(self._runs, tag, split)

    def points(self, run: str, tag: str, kind: str) -> Iterator[Point[Any]]:
        """Yields a tag's points of any kind, reading one at a time."""
        stored = kinds.named(kind).stored_as()
        columns = self._columns(run, tag, stored)
        if stored is ScalarKind:
            return map(Point, columns.steps, columns.wall_times, columns.values)
        found = media.fetch(self._storage, self._run(run).files, columns, stored)
        return itertools.starmap(Point, found)

    def histograms(self, run: str, tag: str) -> list[Point[Histogram]]:
        """Returns a histogram's points."""
        return list(self.points(run, tag, "histogram"))

    def images(self, run: str, tag: str) -> list[Point[Image]]:
        """Returns a tag's pictures or GIFs. A `tf.summary` batch gives a point for each."""
        return list(self.points(run, tag, "image"))

    def audio(self, run: str, tag: str) -> list[Point[Audio]]:
        """Returns a tag's clips. A `tf.summary` batch gives a point for each."""
        return list(self.points(run, tag, "audio"))

    def texts(self, run: str, tag: str) -> list[Point[Any]]:
        """Returns a tag's strings, or lists of them for tables."""
        return list(self.points(run, tag, "text"))

    def tensors(self, run: str, tag: str) -> list[Point[Array]]:
        """Returns a tag's arrays."""
        return list(self.points(run, tag, "tensor"))

    def hparams(self, run: str) -> HParams:
        """Returns a run's first hyperparameters, which may be none."""
        run = find(run, self._runs, names.run_folder, "run")
        return self._hparams_of([run], inherit=False)[run]

    def hparam_sets(self, run: str) -> list[HParams]:
        """Returns each different set of hyperparameters that a run was started with."""
        return list(map(dict, self._run(run).hparam_sets))

    def leaderboard(
        self, tag: str, *, mode: str, by: str = "last", split: str | None = None
    ) -> list[Standing]:
        """Ranks the runs that have a scalar, best first. NaN ranks last, and ties go by name.

        Args:
            tag: The scalar.
            mode: `"min"` if lower is better, or `"max"`.
            by: `"last"` for each run's last value, or `"best"` for its best finite one.
            split: A sub-folder such as `"valid"`. Only those are ranked, each under its
                parent's name. Without it, every folder that has the tag is ranked.
        """
        if mode not in ("min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', but got {mode!r}.")
        if by not in ("last", "best"):
            raise ValueError(f"by must be 'last' or 'best', but got {by!r}.")
        sign = 1 if mode == "min" else -1
        found = curves(self._runs, tag, split)
        # A parent that has no files of its own is not a run, so its split is asked instead.
        subfolder = "" if split is None else names.split_folder(split)
        sources = {
            run: run if run in self._runs else posixpath.normpath(f"{run}/{subfolder}")
            for run in found
        }
        hparams = self._hparams_of(sources.values(), inherit=True)
        standings = [
            Standing(run, *_deciding_point(series, sign, by), hparams[sources[run]])
            for run, series in sorted(found.items())
        ]
        diverged = [each for each in standings if math.isnan(each.value)]
        ranked = [each for each in standings if not math.isnan(each.value)]
        return sorted(ranked, key=lambda each: sign * each.value) + diverged

    def to_pandas(self) -> Any:
        """Returns a `DataFrame` with a row for each scalar point.

        Its columns are `run`, `tag`, `step`, `wall_time` and `value`.
        """
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("to_pandas needs pandas: pip install pandas") from error
        found = [
            (run, tag, by_kind[ScalarKind].series())
            for run, data in self._runs.items()
            for tag, by_kind in sorted(data.columns.items())
            if ScalarKind in by_kind
        ]
        lengths = [len(series) for _, _, series in found]

        def joined(column: str, dtype: type) -> Array:
            return np.concatenate([np.empty(0, dtype), *(getattr(s, column) for _, _, s in found)])

        return pd.DataFrame(
            {
                "run": np.array([run for run, _, _ in found], object).repeat(lengths),
                "tag": np.array([tag for _, tag, _ in found], object).repeat(lengths),
                "step": joined("steps", np.int64),
                "wall_time": joined("wall_times", np.float64),
                "value": joined("values", np.float64),
            }
        )

    def _run(self, run: str) -> RunData:
        return self._runs[find(run, self._runs, names.run_folder, "run")]

    def _columns(self, run: str, tag: str, kind: type[Kind]) -> Columns:
        by_tag = self._run(run).columns
        stored = find(tag, by_tag, names.sanitize, "tag", f" in run {run!r}")
        warn_if_shared(tag, stored, by_tag)
        by_kind = by_tag[stored]
        if kind not in by_kind:
            held = next(iter(by_kind)).name
            raise ValueError(f"Tag {tag!r} in run {run!r} is of kind {held}, not {kind.name}.")
        return by_kind[kind]

    def _hparams_of(self, runs: Iterable[str], *, inherit: bool) -> dict[str, HParams]:
        """Returns the first set of each run, and warns once of those that have another."""
        found, changed = {}, []
        for run in runs:
            data = self._runs[run]
            owners = itertools.chain([data], (get() for get in data.ancestors if inherit))
            first, *others = next((each.hparam_sets for each in owners if each.hparam_sets), [{}])
            found[run] = dict(first)
            changed += [run] if others else []
        if changed:
            errors.warn(
                f"The hparams of {len(changed):,} run(s), such as {changed[0]!r}, changed between "
                "starts. The first are given, as in TensorBoard. Give each setting its own scope."
            )
        return found


def read(
    logdir: Logdir,
    *,
    runs: names.Globs = None,
    tags: names.Globs = None,
    raw: bool = False,
    progress: Progress | None = None,
) -> Logs:
    """Reads the event files in a logdir, whichever tool wrote them. TensorFlow is not loaded.

    Checksums are verified. Damage is stepped over, with a warning, and listed in
    `Logs.problems`.

    Args:
        logdir: A folder or a URL.
        runs: A glob over run names, or several. An exact name matches too.
        tags: The same for tags. Naming them makes reading much faster.
        raw: Whether to keep every point, in file order. By default a series is the run's final
            history: a restart marker drops what it supersedes, a step that goes back drops
            that tag's later points, and a repeated step keeps its last value.
        progress: Called now and then with the bytes read so far, and their total.

    Raises:
        OSError: If the logdir does not exist, or a file cannot be opened.
    """
    storage = open_storage(logdir)
    logs = Logs(storage, load_runs(storage, runs, tags, raw=raw, progress=progress))
    if problems := logs.problems:
        errors.warn(errors.damage_message(problems) + " Logs.problems lists them.")
    return logs


def _deciding_point(series: Series, sign: int, by: str) -> tuple[float, int]:
    if by == "last":
        return float(series.values[-1]), int(series.steps[-1])
    is_finite = np.isfinite(series.values)
    if not is_finite.any():
        return math.nan, int(series.steps[-1])
    index = np.where(is_finite, sign * series.values, np.inf).argmin()
    return float(series.values[index]), int(series.steps[index])
