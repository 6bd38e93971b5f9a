"""How runs relate through their folders: what describes each, and which stands for which."""

import collections
import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from scoped_summary import errors, names
from scoped_summary.errors import NotFoundError
from scoped_summary.kinds.hparams import HParams
from scoped_summary.reader.loader import Loader
from scoped_summary.reader.lookup import not_found, warn_if_shared
from scoped_summary.reader.rundata import RunData
from scoped_summary.values.caching import SizedCache

# PyTorch's add_hparams names its sub-folder by str(time.time()).
_TIMESTAMP = re.compile(r"\d{9,}\.\d+")


class Source(NamedTuple):
    """The folder and the exact tag under which a curve is stored."""

    run: str
    tag: str


class RunTree:
    """A view of a loader's runs. Another is made whenever they change.

    An *annex* is the timestamped sub-folder in which PyTorch's `add_hparams` describes a run.

    Args:
        loader: The runs.
        back: How many attempts before its latest one to see each run at, where it has so many.
    """

    def __init__(self, loader: Loader, back: int = 0) -> None:
        self.loader = loader
        self._back = back
        self._sub_folders: dict[str, list[str]] = collections.defaultdict(list)
        self._earlier: dict[int, RunTree] = {}
        self._owners: dict[str | None, dict[str, str]] = {}
        self._timestamped: dict[str, list[str]] = collections.defaultdict(list)
        for run in loader.listed:
            if is_timestamped(run):
                self._timestamped[names.parent_run(run)].append(run)
        self._annexes: dict[str, str | None] = {}
        self._own: dict[str, HParams] = {}
        self._sanitized: SizedCache[str, str] = SizedCache(
            lambda tag: names.spellings(tag, names.sanitize)[-1], limit=1 << 20
        )

    def run(self, name: str) -> RunData:
        """Returns a listed run's data."""
        data = self.loader.run(name)
        return data.attempts()[-self._back - 1 :][0] if self._back else data

    def earlier(self, back: int) -> "RunTree":
        """Returns the view of the runs some attempts before this one."""
        if back and back not in self._earlier:
            self._earlier[back] = RunTree(self.loader, self._back + back)
        return self._earlier[back] if back else self

    def annex_of(self, run: str) -> str | None:
        """Returns the `add_hparams` sub-folder that describes a run, if there is just one trial."""
        if run not in self._timestamped:
            return None
        if run not in self._annexes:
            folders = sorted(self._timestamped[run], key=lambda f: float(posixpath.basename(f)))
            held = list(map(self.run, folders))
            is_one_run = len(held) == 1 or all(data.has_only_hparams() for data in held)
            self._annexes[run] = folders[-1] if is_one_run and held[-1].hparam_sets() else None
        return self._annexes[run]

    def owner_of(self, run: str) -> str:
        """Returns the parent run of an `add_hparams` sub-folder, or else the run itself."""
        if self._timestamped and is_timestamped(run) and self.annex_of(names.parent_run(run)):
            return names.parent_run(run)
        return run

    def owners(self, split: str | None) -> dict[str, str]:
        """Returns the folder of each chosen run, or of each one's split, under the run's name."""
        if split not in self._owners:
            self._owners[split] = self._find_owners(split)
        return self._owners[split]

    def _find_owners(self, split: str | None) -> dict[str, str]:
        owners = dict.fromkeys(map(self.owner_of, self.loader.chosen))
        if split is None:
            return {owner: owner for owner in owners}
        suffix, found = f"/{names.split_folder(split)}", {}
        for owner in owners:
            folder, file = self.without_file(owner)
            if f"/{folder}".endswith(suffix):
                found[(f"/{folder}".removesuffix(suffix) + file)[1:] or "."] = owner
        return found

    def sub_folders(self, folder: str) -> list[str]:
        """Returns the names of the folders with event files that lie directly in one."""
        if not self._sub_folders:
            for each in dict.fromkeys(self.without_file(run)[0] for run in self.loader.listed):
                self._sub_folders[names.parent_run(each)].append(posixpath.basename(each))
        return [name for name in self._sub_folders.get(folder, ()) if name != "."]

    def without_file(self, run: str) -> tuple[str, str]:
        """Returns a run's folder, and the `/file=N` that `by_file` adds to that, if any."""
        if not self.loader.arguments.by_file:
            return run, ""
        return names.parent_run(run), f"/{posixpath.basename(run)}"

    def inherited_hparams(self, run: str) -> HParams:
        """Returns the hyperparameters that events give a run, or else those of side files."""
        return self.logged_hparams(run) or self.side_settings(run)

    def logged_hparams(self, run: str) -> HParams:
        """Returns the hyperparameters of the folders above a run, overridden by its own."""
        found: HParams = {}
        for above in self.lineage(run)[::-1]:
            found |= self.own_hparams(above)
        return found

    def side_settings(self, run: str) -> HParams:
        """Returns the settings in the side files above a run, overridden by its own."""
        found: HParams = {}
        if self.loader.side_files.listed:
            for folder in names.lineage(run)[::-1]:
                found |= self.loader.side_files.settings(folder)
        return found

    def status(self, run: str) -> str | None:
        """Returns how a run ended, from its own events or its `add_hparams` sub-folder."""
        data = self.run(run) if run in self.loader.listed else None
        if status := data and data.status():
            return status
        annex = self.annex_of(run)
        return annex and self.run(annex).status(data.last_time() if data else 0.0)

    def inherited_status(self, name: str, folder: str) -> str | None:
        """Returns the status of a ranked folder, or else that of the run that it lies in."""
        if name == folder:
            above, file = self.without_file(folder)
            name = posixpath.dirname(above) and posixpath.dirname(above) + file
        return self.status(folder) or (self.status(name) if name else None)

    def lineage(self, run: str) -> list[str]:
        """Returns a folder and those above it, nearest first, where they are runs."""
        folder, file = self.without_file(run)
        above = names.lineage(folder)
        if file:  # A split's Nth file goes with the Nth file of its run.
            above = [f"{name}{file}".removeprefix("./") for name in above]
        return [name for name in above if name in self.loader.listed or name in self._timestamped]

    def has_changed_hparams(self, run: str) -> bool:
        """Tells whether a run, or one above it, was restarted with different hyperparameters."""
        listed = (above for above in self.lineage(run) if above in self.loader.listed)
        return any(self.run(above).has_changed_hparams() for above in listed)

    def scalar_tags(self, run: str) -> list[str]:
        """Returns the scalar tags of a run and of its `add_hparams` sub-folder."""
        folders = (name for name in (run, self.annex_of(run)) if name in self.loader.listed)
        held = (self.run(name) for name in folders if name)
        return list({tag: None for data in held for tag in data.kinds if data.has_scalar(tag)})

    def scalars(self, run: str) -> list[Source]:
        """Returns where each of a run's scalars is stored."""
        return list(filter(None, (self.find(run, tag) for tag in self.scalar_tags(run))))

    def sources(self, tag: str, split: str | None) -> dict[str, Source]:
        """Finds a scalar in each chosen run that has it, or in each one's split."""
        owners = self.owners(split).items()
        found = {name: source for name, owner in owners if (source := self.find(owner, tag))}
        if not found:
            raise self.explain_missing(tag, split)
        self.warn_if_shared(tag, iter(found.values()))
        return found

    def find(self, run: str, tag: str) -> Source | None:
        """Finds a scalar in any run or its `add_hparams` sub-folder, chosen or not."""
        return self._find(run, tag) or self._find(self.annex_of(run), tag)

    def explain_missing(self, tag: str, split: str | None) -> NotFoundError:
        """Returns the error for a scalar that no run has, with the nearest tags or splits."""
        for run in filter(self.loader.listed.__contains__, self.owners(split).values()):
            if any(earlier.has_scalar(tag) for earlier in self.run(run).attempts()):
                return NotFoundError(
                    f"Run {run!r} was started again, and only an earlier attempt logged {tag!r}. "
                    "Wait for the new attempt to log it, or compare the longest reruns."
                )
        owners = self.owners(None)
        if elsewhere := [self.without_file(run)[0] for run in owners if self.find(run, tag)]:
            splits = set(map(posixpath.basename, elsewhere))
            return not_found(f"split {split!r} with the scalar {tag!r}", split or "", splits)
        skipped = self.loader.parser.skipped_scalars
        if tag in skipped:
            return NotFoundError(f"The scalar {tag!r} was not read. Add it to tags= in read().")
        known = {known for run in owners for known in self.scalar_tags(run)}
        return not_found(f"scalar {tag!r}", tag, known | skipped)

    def warn_if_shared(self, tag: str, sources: Iterable[Source]) -> None:
        """Warns once if a tag was found by a spelling that another name may have taken."""
        for source in sources:
            if source.tag != tag and warn_if_shared(tag, source.tag, self.run(source.run).kinds):
                break

    def _find(self, name: str | None, tag: str) -> Source | None:
        if name is None or name not in self.loader.listed:
            return None
        run = self.run(name)
        if run.has_scalar(tag):
            return Source(name, tag)
        # One tool keeps the space in "Validation Loss", and another does not.
        wanted = self._sanitized[tag]
        if run.has_scalar(wanted):
            return Source(name, wanted)
        # Two names that merely sanitize alike, as "acc@1" and "acc#1", may be two metrics.
        alike = [each for each in filter(run.has_scalar, run.kinds) if self._sanitized[each] == tag]
        return Source(name, alike[0]) if len(alike) == 1 else None

    def own_hparams(self, name: str) -> HParams:
        """Returns the latest hyperparameters that were logged for one folder."""
        if name not in self._own:
            run = self.run(name) if name in self.loader.listed else None
            sets = run.hparam_sets() if run else []
            if not any(sets) and (annex := self.annex_of(name)):
                sets = self.run(annex).hparam_sets()
            latest = next(filter(None, reversed(sets)), None)
            self._own[name] = latest or (run.hparams_in_text() if run else {})
        return self._own[name]


def is_timestamped(run: str) -> bool:
    """Tells whether a folder is named as PyTorch's `add_hparams` names one."""
    return bool(_TIMESTAMP.fullmatch(run.rpartition("/")[2]))


def warn_of_changed_hparams(runs: list[str], given: str) -> None:
    """Warns that some runs have several sets of hyperparameters, and says which set is used."""
    if runs:
        errors.warn(
            f"The hparams of {len(runs):,} run(s), such as {runs[0]!r}, changed between starts. "
            f"{given}. Give each setting its own scope."
        )
