"""The run table: the one form that a run takes in the analysis."""

import collections
import dataclasses
import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from scoped_summary import names, splits
from scoped_summary.analysis.arguments import Layout
from scoped_summary.analysis.study import curves, templates
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.kinds.hparams import HParams
from scoped_summary.reader.tree import RunTree, Source

Repeat = tuple[str | None, ...]
# What makes runs one candidate: nothing, their names, a template's fields, or their settings.
Joining = Literal["alone", "name", "template", "settings"]
# Why a run does not count: it lacks the scalar, the template's form, a field of `where`, the task
# or the axis; `where` refuses it; or another run of its repeat counts instead.
Reason = Literal["scalar", "names", "field", "across", "axis", "where", "rerun"]


class Run(NamedTuple):
    """A row of the table. Listing fills it in down to `tree`, and resolving adds the rest.

    Attributes:
        name: What the answer calls it: its folder, without the split that was asked for.
        trial: Its name without any split.
        split: The split that `name` still ends in, or `""`.
        folder: The folder that its curves are looked for in.
        folders: Its folder for each split, in a table that is not about one scalar.
        hparams: As from `Logs.hparams` with `inherit=True`. Here and below, secrets are masked.
        recorded: Its settings files' values, overridden by its hyperparameters.
        settings: Those of `recorded` that can set a candidate apart.
        status: How it ended, if it says.
        tree: The logs, as of the attempt that counts.
        fields: What its name, its settings and the layout say of it.
        variables: Its settings and its name's fields, without those of the repeat and the task.
        stem: Its name without what is ignored, the repeat and the task.
        task: Its value of `across`.
        repeat: Its value of each name in `over`.
        fold: Which of those is its fold, if it is one of a cross-validation.
        joining: What decides its candidate.
        key: What that gives. The runs of one candidate share it.
        candidate: That candidate's name.
        curve: Its curve of the table's scalar, on the layout's axis.
        earlier_parts: With `reruns="join"`, the runs that it went on from.
        left_out: Why it does not count, if it does not.
    """

    name: str
    trial: str
    split: str
    folder: str
    folders: Mapping[str, str]
    hparams: HParams
    recorded: HParams
    settings: HParams
    status: str | None
    tree: RunTree
    fields: HParams = {}  # noqa: RUF012 - rows are never changed.
    variables: HParams = {}  # noqa: RUF012
    stem: str = ""
    task: str | None = None
    repeat: Repeat = ()
    fold: str | None = None
    joining: Joining = "alone"
    key: Hashable = None
    candidate: str = ""
    curve: RunCurve = curves.EMPTY
    earlier_parts: tuple["Run", ...] = ()
    left_out: Reason | None = None

    @property
    def start(self) -> float:
        """The wall time of its curve's first point."""
        return float(self.curve.wall_times[0])

    @property
    def slot(self) -> Hashable:
        """The candidate, task and repeat. Runs that share all three are reruns of one another."""
        return self.key, self.task, self.repeat

    def scalars(self) -> list[tuple[str, str]]:
        """Returns the split and tag of each scalar in its `folders`."""
        pairs = (
            (split, tag)
            for part in (*self.earlier_parts, self)
            for split, folder in part.folders.items()
            for tag in part.tree.scalar_tags(folder)
        )
        return list(dict.fromkeys(pairs))

    def with_all_splits(self) -> "Run":
        """Returns the row with all its `folders`, even in a table that is about one scalar."""
        if self.folders:
            return self
        folder, file = self.tree.without_file(self.trial)
        folders = {"": self.trial}
        for name in self.tree.sub_folders(folder):
            if splits.parse(name) or f"{folder}/{name}{file}".removeprefix("./") == self.folder:
                folders[name] = f"{folder}/{name}{file}".removeprefix("./")
        parts = tuple(part.with_all_splits() for part in self.earlier_parts)
        return self._replace(folders=folders, earlier_parts=parts)

    def fetch(self, tag: str, split: str | None = None) -> RunCurve | None:
        """Returns any of its scalars, against its steps.

        Args:
            tag: The scalar, which may hold fields.
            split: Where to look: a split, `"."` for the run's own folder, or `None` for `folder`.
        """
        parts = [
            RunCurve.load(part.tree, source)
            for part in (*self.earlier_parts, self)
            if (source := part.source(tag, split))
        ]
        if len(parts) > 1:
            return curves.joined(parts)
        return parts[0] if parts else None

    def source(self, tag: str, split: str | None = None) -> Source | None:
        """Returns where a scalar is stored. The arguments are those of `fetch`."""
        folder = self._folder_of(split)
        source = self.tree.find(folder, tag)
        if source is None and "{" in tag and (filled := templates.filled(tag, self.fields)):
            return self.tree.find(folder, filled)
        return source

    def on_axis(self, curve: RunCurve, axis: str | None) -> RunCurve | None:
        """Returns one of its curves against time or another scalar, or `None` if it lacks that."""
        if axis is None:
            return curve
        if axis == "time":
            return curve.against_time()
        scalar = self.fetch(axis) or self.fetch(axis, ".")
        return scalar and curve.against(scalar)

    def _folder_of(self, split: str | None) -> str:
        if split is None:
            return self.folder
        if split in self.folders:
            return self.folders[split]
        if split in ("", "."):
            return self.trial
        folder, file = self.tree.without_file(self.trial)
        return f"{folder}/{names.split_folder(split)}{file}".removeprefix("./")


Candidates = dict[str, list[Run]]


@dataclasses.dataclass(frozen=True, eq=False)
class RunTable:
    """A study's runs, each with its candidate, task and repeat.

    Attributes:
        tree: The logs.
        layout: What the folders mean.
        tag: The scalar that its runs have. Without one, a row is a run with all its splits.
        split: The split that was asked for.
        runs: The runs that count, in natural order.
        left_out: The others that were chosen.
    """

    tree: RunTree
    layout: Layout
    tag: str | None
    split: str | None
    runs: tuple[Run, ...]
    left_out: tuple[Run, ...]

    @functools.cached_property
    def by_name(self) -> dict[str, Run]:
        """The runs that count, by name."""
        return {run.name: run for run in self.runs}

    @functools.cached_property
    def tasks(self) -> dict[str | None, Candidates]:
        """The runs of each candidate on each task. Without `across`, the one task is `None`."""
        tasks: dict[str | None, Candidates] = collections.defaultdict(dict)
        for run in self.runs:
            tasks[run.task].setdefault(run.candidate, []).append(run)
        return {
            task: tasks[task] for task in sorted(tasks, key=lambda t: names.natural_key(t or ""))
        }

    @functools.cached_property
    def groups(self) -> list[list[Run]]:
        """The runs of each candidate, task after task."""
        return [runs for candidates in self.tasks.values() for runs in candidates.values()]

    @functools.cached_property
    def clashes(self) -> list[list[Run]]:
        """The sets of runs that have the same candidate, task and repeat."""
        if not self.layout.over:
            return []
        return [runs for runs in by_repeat(self.runs) if len(runs) > 1]

    @property
    def has_repeats(self) -> bool:
        """Whether any candidate has several runs on a task."""
        return len(self.groups) < len(self.runs)

    @functools.cached_property
    def title(self) -> str:
        """The tag to show, with fields such as `{env}` filled in if all runs agree on them."""
        if "{" not in (self.tag or ""):
            return self.tag or ""
        stored = {source.tag for run in self.runs for source in run.curve.sources}
        return stored.pop() if len(stored) == 1 else self.tag or ""

    def left_out_for(self, reason: Reason) -> list[Run]:
        """Returns the runs that do not count for some reason."""
        return [run for run in self.left_out if run.left_out == reason]


def by_repeat(runs: Iterable[Run]) -> list[list[Run]]:
    """Sorts runs into those that have the same candidate, task and repeat."""
    sets = collections.defaultdict(list)
    for run in runs:
        sets[run.candidate, run.task, run.repeat].append(run)
    return list(sets.values())


def fold_count(runs: Iterable[Run]) -> int:
    """Returns how many different folds some runs have."""
    return len({run.fold for run in runs} - {None})


def full_name(runs: Sequence[Run]) -> str:
    """Returns the name of some runs' candidate, after their task if there is one."""
    first = runs[0]
    return first.candidate if first.task is None else f"{first.task}/{first.candidate}"


def names_of(runs: Iterable[Run]) -> list[str]:
    """Returns the names of some runs."""
    return [run.name for run in runs]
