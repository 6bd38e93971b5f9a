"""Finds a logdir's runs, and keeps the chosen ones up to date with their files."""

import collections
import functools
from collections.abc import Callable

from scoped_summary import errors, names
from scoped_summary.events import filenames
from scoped_summary.events.logdir import Logdir, open_storage
from scoped_summary.events.storage import FileInfo
from scoped_summary.reader.columns import FileData
from scoped_summary.reader.history import Mode
from scoped_summary.reader.ingest import Job, Progress, ingest
from scoped_summary.reader.parser import Parser
from scoped_summary.reader.rundata import RunData, sort_files


class Loader:
    """A logdir's runs. One that the globs left out is read only if it describes a chosen one.

    Attributes:
        storage: The logdir.
        listed: Every run's files, as they were last listed.
        chosen: The names of the chosen runs, sorted.
        passed_over: The side files in those runs' folders.
    """

    def __init__(self, logdir: Logdir, runs: names.Globs, tags: names.Globs, mode: Mode) -> None:
        self.storage = open_storage(logdir)
        self.listed: dict[str, list[FileInfo]] = {}
        self.chosen: dict[str, None] = {}
        self.passed_over: list[str] = []
        self._only_file: str | None = None
        self._is_chosen = names.matcher(_with_spellings(runs, names.run_folder))
        self._parser = Parser(functools.cache(_tag_matcher(tags)))
        self._mode = mode
        self._runs: dict[str, RunData] = {}

    def run(self, name: str) -> RunData:
        """Returns a listed run's data."""
        if name not in self._runs:
            self._load([name], None)
        return self._runs[name]

    def refresh(self, progress: Progress | None) -> bool:
        """Lists the logdir and reads what is new. Tells whether anything was."""
        listed, side_files = self._list()
        changed = [name for name in self._runs if listed.get(name) != self.listed[name]]
        is_new = listed != self.listed
        self.listed = listed
        self.chosen = dict.fromkeys(sorted(filter(self._is_chosen, listed)))
        self.passed_over = [path for path in side_files if self._is_chosen(names.parent_run(path))]
        for name in changed:
            if name not in listed:
                del self._runs[name]
        due = {*changed, *(name for name in self.chosen if name not in self._runs)}
        self._load(sorted(due & listed.keys()), progress)
        return is_new

    def _list(self) -> tuple[dict[str, list[FileInfo]], list[str]]:
        unlisted: list[OSError] = []
        try:
            found = sorted(self.storage.walk(unlisted.append))
        except NotADirectoryError:
            folder, _, name = self.storage.locate("").replace("\\", "/").rpartition("/")
            if not filenames.is_event_file(name):
                raise
            self.storage, self._only_file = open_storage(folder or "/"), name
            return self._list()
        for error in () if self._only_file else unlisted:
            errors.warn(f"Any runs in {error.filename} are left out: {error.strerror}.")
        listed, side_files = collections.defaultdict(list), []
        for info in found:
            if self._only_file not in (None, info.path):
                continue
            folder, _, name = info.path.rpartition("/")
            if filenames.is_side_file(name):
                side_files.append(info.path)
            else:
                listed[folder or "."].append(info)
        return dict(listed), side_files

    def _load(self, runs: list[str], progress: Progress | None) -> None:
        # They are taken out meanwhile, so that a failure leaves none half read.
        files = {run: _reusable(self._runs.pop(run, None), self.listed[run]) for run in runs}
        infos = {info.path: info for run in runs for info in self.listed[run]}
        for _ in range(2):
            jobs = [
                Job(file, infos[file.path], ordered[:number])
                for ordered in files.values()
                for number, file in enumerate(ordered)
                if file.info != infos[file.path]
            ]
            replaced = ingest(self.storage, self._parser, jobs, progress) if jobs else []
            for job in replaced:
                ordered = files[names.parent_run(job.file.path)]
                ordered[ordered.index(job.file)] = FileData(job.file.path)
            if not replaced:
                break
        self._runs.update((run, RunData(ordered, self._mode)) for run, ordered in files.items())


def _reusable(before: RunData | None, listed: list[FileInfo]) -> list[FileData]:
    """Returns a run's files, with what was read of those that can only have grown."""
    known = {file.path: file for file in before.files} if before else {}
    read_as = {file.info or FileInfo(path, 0, None) for path, file in known.items()}
    changed, files = {info.path for info in read_as.symmetric_difference(listed)}, []
    for info in listed:
        file = known.get(info.path)
        # Where damage ends depends on what follows it, so such a file is read again.
        has_grown = file and file.info and info.size > file.info.size and not file.damage
        is_valid = file and (has_grown or file.info == info)
        if file and file.leans_on_others and changed - {info.path}:
            is_valid = False
        files.append(file if file and is_valid else FileData(info.path))
    return sort_files(files)


def _with_spellings(globs: names.Globs, as_stored: Callable[[str], str]) -> list[str] | None:
    patterns = names.glob_list(globs)
    if patterns is None:
        return None
    return [each for name in patterns for each in names.spellings(name, as_stored)]


def _tag_matcher(tags: names.Globs) -> Callable[[str], bool]:
    """An exact name also takes the tags that sanitize as it does, which may be the same metric."""
    patterns = _with_spellings(tags, names.sanitize)
    matches, exact = names.matcher(patterns), set(patterns or ())
    return lambda tag: matches(tag) or names.spellings(tag, names.sanitize)[-1] in exact
