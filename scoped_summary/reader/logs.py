"""`read` and `Logs`: what a logdir holds, and which run won."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from scoped_summary import errors, kinds, names
from scoped_summary.events import filenames
from scoped_summary.events.logdir import Logdir
from scoped_summary.events.scanner import Problem
from scoped_summary.kinds.audio import Audio
from scoped_summary.kinds.histogram import Histogram
from scoped_summary.kinds.hparams import HParams
from scoped_summary.kinds.image import Image
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.kinds.tensor import PluginKind, TensorKind
from scoped_summary.reader import media, ranking
from scoped_summary.reader.columns import Key, Series
from scoped_summary.reader.ingest import Progress
from scoped_summary.reader.loader import Loader, ReadArguments
from scoped_summary.reader.lookup import find, warn_if_shared
from scoped_summary.reader.rundata import RunData
from scoped_summary.reader.tree import RunTree, warn_of_changed_hparams
from scoped_summary.values import secrets
from scoped_summary.values.arrays import Array
from scoped_summary.values.caching import collector_paused

_Value = TypeVar("_Value")

_LATEST = "The latest are given, as they go with the latest curve"


@dataclasses.dataclass(frozen=True)
class Point(Generic[_Value]):
    """One value of a kind other than scalar, with its step and wall time."""

    step: int
    wall_time: float
    value: _Value


@dataclasses.dataclass(frozen=True)
class Listing:
    """One tag and kind in a run: its number of points, last step and hidden points."""

    tag: str
    kind: str
    points: int
    last_step: int
    hidden: int


@dataclasses.dataclass(frozen=True, eq=False)
class Curve(Series):
    """A run's `Series` of one scalar, with its status and hyperparameters.

    Attributes:
        folder: The run that holds it, which may be a split of the one that it stands for.
        hidden: As from `Logs.hidden`.
        status: As from `Logs.status`, of that folder or else the run that it lies in.
        hparams: As from `Logs.hparams` with `inherit=True`.
        has_changed_hparams: Whether an earlier start had others.
    """

    folder: str
    hidden: int
    status: str | None
    hparams: HParams
    has_changed_hparams: bool


class Standing(NamedTuple):
    """A run's place on a leaderboard.

    Attributes:
        run: The run's name.
        value: The value that decided its place.
        step: That value's step.
        hparams: All that describe the run, as from `Logs.hparams` with `inherit=True`.
    """

    run: str
    value: float
    step: int
    hparams: HParams


class Logs:
    """A logdir as it was when `read` or `refresh` returned. Nothing is sampled.

    Scalars are in memory, and other kinds are read from their files when asked for. A run is
    also found by its scope, and a tag by the name that sanitizes to it. Asking for one that
    is not there raises a `KeyError` that suggests near matches.

    Examples:
        >>> with ss.Writer("runs") as writer:
        ...     writer.run("dnn").scalar("loss", 0.25, step=1)
        ...     writer.run("linear").scalar("loss", 0.5, step=1)
        >>> ss.read("runs").leaderboard("loss", mode="min")[0].run
        'dnn'
    """

    def __init__(self, loader: Loader, progress: Progress | None) -> None:
        self._loader = loader
        self._tree = RunTree(loader)
        self._progress = progress
        self._warned_of: set[object] = set()
        self.refresh()

    def __repr__(self) -> str:
        return f"<Logs of {len(self._loader.chosen)} runs>"

    @property
    def runs(self) -> list[str]:
        """The sorted folder names, relative to the logdir. The logdir itself is `"."`."""
        return list(self._loader.chosen)

    @property
    def problems(self) -> list[Problem]:
        """The damaged parts of the files. A live run's half-written last record is not damage."""
        return self._loader.problems()

    @property
    def passed_over(self) -> list[str]:
        """The archives, checksums and the like whose names make them look like event files."""
        return list(map(self._loader.storage.locate, self._loader.passed_over))

    def refresh(self) -> bool:
        """Reads new data, so that this equals a fresh `read`. Returns whether there was any.

        A `Series` that was handed out earlier does not change.
        """
        progress, self._progress = self._progress, None
        try:
            with collector_paused():
                has_changed = self._loader.refresh(progress)
        finally:
            self._tree = RunTree(self._loader)
        if problems := [problem for problem in self.problems if problem[:2] not in self._warned_of]:
            self._warned_of.update(problem[:2] for problem in problems)
            errors.warn(errors.damage_message(problems) + " Logs.problems lists them.")
        if archives := [path for path in _unopened(self._loader) if path not in self._warned_of]:
            self._warned_of.update(archives)
            errors.warn(
                f"Passed over {len(archives):,} compressed file(s), such as "
                f"{self._loader.storage.locate(archives[0])}. Unpack them to have them read."
            )
        return has_changed

    def tags(self, run: str) -> dict[str, str]:
        """Returns each tag's kind: scalar, histogram, image, audio, text, tensor and so on.

        Args:
            run: The run's folder or scope.
        """
        return {tag: held[0].name for tag, held in sorted(self._run(run).kinds.items())}

    def contents(self, run: str) -> list[Listing]:
        """Lists a run's tags without reading their values. A tag of two kinds is listed twice.

        Args:
            run: The run's folder or scope.
        """
        data, listings = self._run(run), []
        for tag, held in sorted(data.kinds.items()):
            for kind in held:
                steps, hidden = data.rows((tag, kind))["step"], data.hidden((tag, kind))
                listings.append(Listing(tag, kind.name, len(steps), int(steps[-1]), hidden))
        return listings

    def scalars(self, run: str, tag: str) -> Series:
        """Returns a scalar's points.

        Args:
            run: The run's folder or scope.
            tag: The tag, or a name that sanitizes to it.
        """
        data, (stored, _) = self._find(run, tag, ScalarKind)
        return data.series(stored)

    def curves(self, tag: str, *, split: str | None = None) -> dict[str, Curve]:
        """Returns a scalar's curve in each run that has it, keyed by the run's name.

        Args:
            tag: The tag, or a name that sanitizes to it.
            split: A sub-folder to take of each run, under the run's own name.
        """
        tree, curves = self._tree, {}
        for name, (run, stored) in tree.sources(tag, split).items():
            data, folder = self._loader.run(run), tree.owner_of(run)
            curves[name] = Curve(
                **vars(data.measured(stored)),
                folder=folder,
                hidden=data.hidden((stored, ScalarKind)),
                status=tree.inherited_status(name, folder),
                hparams=tree.inherited_hparams(folder),
                has_changed_hparams=tree.has_changed_hparams(folder),
            )
        return curves

    def hidden(self, run: str, tag: str) -> int:
        """Counts the points that were dropped from a series because a step went back.

        Those of earlier attempts count. Copies, a value that was logged again at its step, and
        points that a restart marker superseded do not. `read` has options that bring them back.

        Args:
            run: The run's folder or scope.
            tag: The tag, or a name that sanitizes to it.
        """
        data = self._run(run)
        kinds = {tag: held for attempt in data.attempts() for tag, held in attempt.kinds.items()}
        stored = find(tag, kinds, names.sanitize, "tag", f" in run {run!r}")
        return data.hidden((stored, kinds[stored][0]))

    def points(self, run: str, tag: str, kind: str) -> Iterator[Point[Any]]:
        """Yields a tag's points of any kind, holding few in memory at a time.

        Args:
            run: The run's folder or scope.
            tag: The tag, or a name that sanitizes to it.
            kind: The kind, as `tags` gives it.
        """
        data, key = self._find(run, tag, wanted := kinds.named(kind).stored_as())
        if key[1] is ScalarKind:
            return itertools.starmap(Point, data.rows(key).tolist())
        return itertools.starmap(Point, media.fetch(self._loader.storage, data, key, wanted))

    def histograms(self, run: str, tag: str) -> list[Point[Histogram]]:
        """Returns a histogram's points.

        Args:
            run: The run's folder or scope.
            tag: The tag, or a name that sanitizes to it.
        """
        return list(self.points(run, tag, "histogram"))

    def images(self, run: str, tag: str) -> list[Point[Image]]:
        """Returns a tag's pictures or GIFs. A `tf.summary` batch gives a point for each.

        Args:
            run: The run's folder or scope.
            tag: The tag, or a name that sanitizes to it.
        """
        return list(self.points(run, tag, "image"))

    def audio(self, run: str, tag: str) -> list[Point[Audio]]:
        """Returns a tag's clips. A `tf.summary` batch gives a point for each.

        Args:
            run: The run's folder or scope.
            tag: The tag, or a name that sanitizes to it.
        """
        return list(self.points(run, tag, "audio"))

    def texts(self, run: str, tag: str) -> list[Point[Any]]:
        """Returns a tag's strings, or lists of them for tables.

        Args:
            run: The run's folder or scope.
            tag: The tag, or a name that sanitizes to it.
        """
        return list(self.points(run, tag, "text"))

    def tensors(self, run: str, tag: str) -> list[Point[Array]]:
        """Returns a tag's arrays, which may be those that a PR curve or a mesh is stored as.

        Args:
            run: The run's folder or scope.
            tag: The tag, or a name that sanitizes to it.
        """
        return list(self.points(run, tag, "tensor"))

    def hparams(self, run: str, *, inherit: bool = False) -> HParams:
        """Returns a run's hyperparameters, which may be none.

        Args:
            run: The run.
            inherit: Whether to give all that describes it, as rankings do: those of the folders
                above it, overridden by its own latest set, or else by what PyTorch, transformers
                or CleanRL logged for it. If the events hold none, those of side files such as
                `hparams.yaml`. Otherwise its own first set, as TensorBoard shows.
        """
        run = self._name(run)
        if inherit:
            return self._inherited([run])[0]
        changed = [run] if len(self.hparam_sets(run)) > 1 else []
        warn_of_changed_hparams(changed, "The first are given, as in TensorBoard")
        return dict(next(iter(self._loader.run(run).hparam_sets()), {}))

    def hparam_sets(self, run: str) -> list[HParams]:
        """Returns each different set of hyperparameters that a run was started with.

        Args:
            run: The run's folder or scope.
        """
        return list({repr(each): dict(each) for each in self._run(run).hparam_sets()}.values())

    def status(self, run: str) -> str | None:
        """Returns `"done"`, `"pruned"` or `"failed"`, or `None` if it has not ended or said so.

        Args:
            run: The run's folder or scope.
        """
        return self._tree.status(self._name(run))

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
        sign = ranking.sign_for(mode, by)
        curves = sorted(self.curves(tag, split=split).items())
        warn_of_changed_hparams([run for run, each in curves if each.has_changed_hparams], _LATEST)
        standings = [
            Standing(run, *ranking.deciding_point(each.steps, each.values, sign, by), each.hparams)
            for run, each in curves
        ]
        diverged = [standing for standing in standings if math.isnan(standing.value)]
        ranked = [standing for standing in standings if not math.isnan(standing.value)]
        return sorted(ranked, key=lambda each: sign * each.value) + diverged

    def to_pandas(self, *, hparams: bool = False) -> Any:
        """Returns a `DataFrame` with a row for each scalar point.

        Its columns are `run`, `tag`, `step`, `wall_time` and `value`. With `hparams`, each of the
        runs' inherited hyperparameters is one too, as `hparams/step` if its name is taken.
        Secrets among them are masked.

        Args:
            hparams: Whether to add a column for each hyperparameter.
        """
        pd = errors.import_optional("pandas", "to_pandas")
        runs = {name: self._loader.run(name) for name in self._loader.chosen}
        found = [
            (name, tag, data.series(tag))
            for name, data in runs.items()
            for tag in sorted(filter(data.has_scalar, data.kinds))
        ]
        lengths = [len(series) for _, _, series in found]

        def joined(column: str, dtype: type) -> Array:
            return np.concatenate([np.empty(0, dtype), *(getattr(s, column) for _, _, s in found)])

        table = pd.DataFrame(
            {
                "run": np.array([run for run, _, _ in found], object).repeat(lengths),
                "tag": np.array([tag for _, tag, _ in found], object).repeat(lengths),
                "step": joined("steps", np.int64),
                "wall_time": joined("wall_times", np.float64),
                "value": joined("values", np.float64),
            }
        )
        if not hparams:
            return table
        described = pd.DataFrame(
            list(map(secrets.masked, self._inherited(list(runs)))), index=list(runs)
        )
        described.columns = [f"hparams/{key}" if key in table else key for key in described]
        return table.join(described, on="run")

    def _name(self, run: str) -> str:
        return find(run, self._loader.chosen, names.run_folder, "run")

    def _run(self, run: str) -> RunData:
        return self._loader.run(self._name(run))

    def _find(self, run: str, tag: str, kind: type[Kind] | None) -> tuple[RunData, Key]:
        data = self._run(run)
        if tag not in data.kinds and any(tag in earlier.kinds for earlier in data.attempts()):
            raise errors.NotFoundError(
                f"Run {run!r} was started again, and only an earlier attempt logged {tag!r}. Read "
                "with raw=True or by_file=True to get those points."
            )
        stored = find(tag, data.kinds, names.sanitize, "tag", f" in run {run!r}")
        warn_if_shared(tag, stored, data.kinds)
        held = data.kinds[stored]
        if kind is TensorKind and kind not in held:
            kind = next((each for each in held if issubclass(each, PluginKind)), kind)
        if kind and kind not in held:
            raise ValueError(
                f"Tag {tag!r} in run {run!r} is of kind {held[0].name}, not {kind.name}."
            )
        return data, (stored, kind or held[0])

    def _inherited(self, runs: list[str]) -> list[HParams]:
        tree = self._tree
        warn_of_changed_hparams(list(filter(tree.has_changed_hparams, runs)), _LATEST)
        return list(map(tree.inherited_hparams, runs))


def read(
    logdir: Logdir,
    *,
    runs: names.Globs = None,
    tags: names.Globs = None,
    raw: bool = False,
    merge: bool = False,
    by_file: bool = False,
    progress: Progress | None = None,
) -> Logs:
    """Reads the event files in a logdir, whichever tool wrote them. TensorFlow is not loaded.

    Checksums are verified. Damage is stepped over, with a warning, and listed in
    `Logs.problems`.

    Args:
        logdir: A folder, one event file, or a URL.
        runs: A glob over run names, or several. An exact name matches too.
        tags: The same for tags. Naming them saves time and memory.
        raw: Whether to keep every point, in file order. By default a series is the history of
            the run's latest attempt: a restart marker drops what it supersedes, and a step that
            goes back drops that tag's later points. Points that share a step in a file all stay.
        merge: Whether a step that goes back drops nothing, and so begins no new attempt. The
            points are sorted by step, and each step keeps its last. Restart markers still count.
        by_file: Whether each event file is a run of its own, named `FOLDER/file=N`. A folder's
            files are numbered from 0, in the order of their first wall times.
        progress: Called now and then with the bytes read so far, and their total.

    Raises:
        OSError: If the logdir does not exist, or a file cannot be opened.
    """
    if raw and merge:
        raise ValueError("read got both raw and merge. Pass one of them.")
    globs = names.glob_list(runs), names.glob_list(tags)
    return Logs(Loader(ReadArguments(logdir, *globs, raw, merge, by_file)), progress)


def tree_of(logs: Logs) -> RunTree:
    """Returns the `RunTree` behind `Logs`, for the rest of the library. `refresh` replaces it."""
    return logs._tree


def _unopened(loader: Loader) -> list[str]:
    """Returns the archives that have no unpacked file beside them."""
    archives = [path for path in loader.passed_over if path.endswith(filenames.ARCHIVE_SUFFIXES)]
    unpacked = {info.path for files in loader.listed.values() for info in files} if archives else ()
    return [path for path in archives if path.rpartition(".")[0] not in unpacked]
