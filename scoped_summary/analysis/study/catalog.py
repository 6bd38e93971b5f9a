"""What the logs say of each run, whatever the study takes it to mean."""

import dataclasses
import functools
import posixpath
import re
from collections.abc import Container, Iterable

from scoped_summary import names
from scoped_summary.analysis.study import fields, splits
from scoped_summary.kinds.hparams import HParams
from scoped_summary.reader.tree import RunTree

# transformers logs where a run is kept among its settings.
_PLACES = ("logging_dir", "output_dir", "run_name")
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")


@dataclasses.dataclass(slots=True)
class RunInfo:
    """A run's name, folder, split, settings and status.

    Attributes:
        name: What the answer calls it: its folder, without the split that was asked for.
        folder: The folder that its curves are looked for in.
        trial: Its name without any split.
        split: The split that `name` still ends in, or `""`.
        hparams: As from `Logs.hparams` with `inherit=True`.
        recorded: Its side files' settings, overridden by its hyperparameters.
        settings: Those of `recorded` that can set a candidate apart.
        status: How it ended, if it says.
    """

    name: str
    folder: str
    trial: str
    split: str
    hparams: HParams
    recorded: HParams
    settings: HParams
    status: str | None


class Catalog:
    """Looks up each run's `RunInfo`, and caches it for all studies of the same logs."""

    def __init__(self, tree: RunTree) -> None:
        self.tree = tree
        self.owners = functools.cache(tree.owners)
        self._described: dict[tuple[str, str, str], RunInfo] = {}

    def describe(self, name: str, folder: str, trial: str, split: str = "") -> RunInfo:
        """Returns all that is known of a run. This is when its side files are parsed."""
        if (key := (name, folder, trial)) not in self._described:
            side, logged = self.tree.side_settings(folder), self.tree.logged_hparams(folder)
            recorded = fields.overridden(side, logged)
            settings = self._telling(recorded, side, trial)
            status = self.tree.inherited_status(name, folder)
            self._described[key] = RunInfo(
                name, folder, trial, split, logged or side, recorded, settings, status
            )
        return self._described[key]

    def describe_trial(self, trial: str, folders: dict[str, str]) -> RunInfo:
        """Returns one `RunInfo` for a run and its splits, from the first folder with settings."""
        described = (self.describe(trial, folder, trial) for _, folder in sorted(folders.items()))
        first = next(described)
        return first if first.recorded else next((r for r in described if r.recorded), first)

    @functools.cached_property
    def trials(self) -> dict[str, dict[str, str]]:
        """Each run's folders, by split. The run's own folder has the split `""`."""
        found = self.by_trial(self.owners(None), is_strict=True)
        above = {folder for trial in found for folder in names.lineage(trial)[1:]}
        # A folder that only describes the runs beneath it is no run.
        return {
            trial: folders
            for trial, folders in found.items()
            if trial not in above or any(map(self.tree.scalar_tags, folders.values()))
        }

    def by_trial(self, folders: dict[str, str], *, is_strict: bool) -> dict[str, dict[str, str]]:
        """Sorts folders into runs and their splits."""
        found: dict[str, dict[str, str]] = {}
        among = self.plain_folders(folders)
        for folder in folders:
            trial, split = self.divided(folder, among, is_strict=is_strict)
            found.setdefault(trial, {})[split] = folder
        return found

    def plain_folders(self, runs: Iterable[str]) -> set[str]:
        """Returns the runs' folders, without what `by_file` adds."""
        return {self.tree.without_file(run)[0] for run in runs}

    def divided(
        self, run: str, among: Container[str], *, is_strict: bool = False
    ) -> tuple[str, str]:
        """Returns a folder's run and split. See `splits.divided`."""
        folder, file = self.tree.without_file(run)
        if self.tree.loader.side_files.describes(folder):  # Settings belong to a run, not a split.
            return run, ""
        trial, split = splits.divided(folder, among, is_strict=is_strict)
        if not split and "_" in (name := folder.rpartition("/")[2]):
            parent = names.parent_run(folder)
            if (parent != "." or parent in among) and splits.is_named_for_its_tag(
                name, self.tree.scalar_tags(run)
            ):
                trial, split = parent, name
        return (trial + file).removeprefix("./"), split

    def without_links(self, folders: dict[str, str]) -> dict[str, str]:
        """Drops folders that are links to another listed folder."""
        listed = self.tree.loader.listed
        linked = {
            name
            for name, folder in folders.items()
            if any(f.target for f in listed.get(folder, ()))
        }
        if not linked:
            return folders
        seen: set[str] = set()
        kept = set()
        for name in sorted(folders, key=lambda name: (name in linked, names.natural_key(name))):
            places = {file.target or file.path for file in listed.get(folders[name], ())}
            if not (name in linked and places <= seen):
                kept.add(name)
            seen |= places
        return {name: folder for name, folder in folders.items() if name in kept}

    def _telling(self, recorded: HParams, side: HParams, trial: str) -> HParams:
        """Removes a run's own path and any memory addresses from its settings."""
        settings = dict(recorded)
        for key, value in recorded.items():
            if key in _PLACES or (key in side and self._is_own_path(key, value, trial)):
                del settings[key]
            elif isinstance(value, str) and "0x" in value:
                settings[key] = _ADDRESS.sub("0x", value)
        return settings

    def _is_own_path(self, key: str, value: object, trial: str) -> bool:
        # A bare word may be the model that the folder is named for, unless its key says otherwise.
        if not isinstance(value, str) or not ("/" in value or "\\" in value or key == "name"):
            return False
        last = value.replace("\\", "/").rstrip("/").rpartition("/")[2]
        own, *above = names.lineage(self.tree.without_file(trial)[0])
        described = filter(self.tree.loader.side_files.describes, [own, *above])
        return last in map(posixpath.basename, (own, next(described, own)))
