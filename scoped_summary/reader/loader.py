"""Finds a logdir's runs, and keeps the chosen ones up to date with their files.

After a `refresh`, its data equals that of a fresh read. It holds each file's points and how far
that file was read. It is for one thread at a time, and has no lock.
"""

import collections
import contextlib
import math
import posixpath
from collections.abc import Callable
from typing import NamedTuple

from scoped_summary import errors, names, splits
from scoped_summary.events import filenames, records
from scoped_summary.events.logdir import Logdir, open_storage
from scoped_summary.events.protos import DecodeError, Event
from scoped_summary.events.scanner import Problem
from scoped_summary.events.storage import FileInfo
from scoped_summary.reader import rundata
from scoped_summary.reader.attempts import AttemptFinder
from scoped_summary.reader.columns import FileData
from scoped_summary.reader.history import Mode
from scoped_summary.reader.ingest import Job, Progress, ingest
from scoped_summary.reader.parser import Parser
from scoped_summary.reader.rundata import RunData, sort_files
from scoped_summary.reader.sidefiles import SideFiles


class ReadArguments(NamedTuple):
    """What `read` was called with."""

    logdir: Logdir
    runs: list[str] | None = None
    tags: list[str] | None = None
    raw: bool = False
    merge: bool = False
    by_file: bool = False


class Loader:
    """Loads a logdir's chosen runs. Others are read only when their hparams are needed.

    Attributes:
        arguments: What to read, and how.
        storage: The logdir.
        listed: Every run's files, as they were last listed.
        chosen: The names of the chosen runs, sorted.
        passed_over: The files in those runs' folders that only look like event files.
        unlisted: The errors of the folders that could not be listed.
        side_files: The settings that lie beside the event files.
        parser: What parses the events.
    """

    def __init__(self, arguments: ReadArguments) -> None:
        self.arguments = arguments
        self.storage = open_storage(arguments.logdir)
        self.listed: dict[str, list[FileInfo]] = {}
        self.chosen: dict[str, None] = {}
        self.passed_over: list[str] = []
        self.unlisted: list[OSError] = []
        self.side_files = SideFiles(self.storage, [], None)
        self.parser = Parser(_tag_matcher(arguments.tags))
        self._only_file: str | None = None
        self._is_chosen = run_matcher(arguments.runs)
        self._mode = Mode.RAW if arguments.raw else Mode.MERGED if arguments.merge else Mode.FINAL
        self._files: dict[str, list[FileData]] = {}
        self._runs: dict[str, RunData] = {}
        self._finder = AttemptFinder({}, self._files_by_start)
        self._start_times: dict[FileInfo, float] = {}
        self._has_news = False

    def run(self, name: str) -> RunData:
        """Returns a listed run's data, as of its latest attempt."""
        if name not in self._runs:
            files = self._files_of(name)
            attempts = self._finder.attempts(name, files)
            if len(attempts) > 1:
                attempts = list(map(sort_files, attempts))
            self._runs[name] = RunData(attempts, self._mode)
        return self._runs[name]

    def problems(self) -> list[Problem]:
        """Returns the damage in the chosen runs."""
        locate = self.storage.locate
        return [
            each for run in self.chosen for each in rundata.problems(self._files_of(run), locate)
        ]

    def folder_of(self, run: str) -> str:
        """Returns the folder that holds a run's files."""
        return names.parent_run(run) if self.arguments.by_file else run

    def refresh(self, progress: Progress | None) -> bool:
        """Lists the logdir and reads what is new. Tells whether anything was."""
        listed, side_files, lookalikes = self._list()
        changed = [name for name in self._files if listed.get(name) != self.listed[name]]
        # If reading fails below, the next call that succeeds still reports the news.
        self._has_news |= listed != self.listed or side_files != self.side_files.listed
        if listed != self.listed:
            self._forget_views(listed)
        self.listed = listed
        self.side_files = SideFiles(self.storage, side_files, self.side_files)
        chosen = (
            run for run in listed if self._is_chosen(run) or self._is_chosen(self.folder_of(run))
        )
        self.chosen = dict.fromkeys(sorted(chosen))
        self.passed_over = [path for path in lookalikes if self._is_chosen(names.parent_run(path))]
        for name in changed:
            if name not in listed:
                del self._files[name]
        due = {*changed, *(name for name in self.chosen if name not in self._files)}
        self._load(sorted(due & listed.keys()), progress)
        has_news, self._has_news = self._has_news, False
        return has_news

    def _forget_views(self, listed: dict[str, list[FileInfo]]) -> None:
        """Drops the `RunData` that a new listing may outdate. A restart also affects the splits."""
        known = listed.keys() | self.listed.keys() if self._runs else set()
        changed = {run for run in known if listed.get(run) != self.listed.get(run)}
        near = changed | set(map(names.parent_run, changed))
        for name in list(self._runs):
            is_split = splits.parse(posixpath.basename(name))
            if name in near or (is_split and names.parent_run(name) in near):
                del self._runs[name]
        counts = {run: len(files) for run, files in listed.items()}
        has_attempts = self._mode is Mode.FINAL
        self._finder = AttemptFinder(counts if has_attempts else {}, self._files_by_start)

    def _files_of(self, name: str) -> list[FileData]:
        if name not in self._files:
            self._load([name], None)
        files = self._files[name]
        return rundata.without_renamed_copies(files) if len(files) > 1 else files

    def _files_by_start(self, name: str) -> list[FileData]:
        return rundata.by_start(self._files_of(name))

    def _list(self) -> tuple[dict[str, list[FileInfo]], list[FileInfo], list[str]]:
        """Returns each run's event files, the side files, and those that are neither."""
        unlisted: list[OSError] = []
        try:
            found = sorted(self.storage.walk(unlisted.append))
        except NotADirectoryError:
            folder, _, name = self.storage.locate("").replace("\\", "/").rpartition("/")
            if not filenames.is_event_file(name):
                raise
            self.storage, self._only_file = open_storage(folder or "/"), name
            return self._list()
        self.unlisted = [] if self._only_file else unlisted
        for error in self.unlisted:
            errors.warn(f"Any logs in {error.filename} are left out: {error.strerror}.")
        listed, side_files, lookalikes = collections.defaultdict(list), [], []
        for info in found:
            folder, _, name = info.path.rpartition("/")
            if filenames.is_side_file(info.path):
                side_files.append(info)
            elif self._only_file not in (None, info.path):
                continue
            elif filenames.is_lookalike(name):
                lookalikes.append(info.path)
            else:
                listed[folder or "."].append(info)
        runs = self._run_for_each_file(listed) if self.arguments.by_file else dict(listed)
        return runs, side_files, lookalikes

    def _run_for_each_file(self, folders: dict[str, list[FileInfo]]) -> dict[str, list[FileInfo]]:
        known = self._start_times
        self._start_times = times = {
            info: known.get(info) or self._start_time(info)
            for files in folders.values()
            for info in files
        }
        return {
            f"{folder}/file={number}".removeprefix("./"): [info]
            for folder, files in folders.items()
            for number, info in enumerate(
                sorted(files, key=lambda info: (times[info], names.natural_key(info.path)))
            )
        }

    def _start_time(self, info: FileInfo) -> float:
        """Returns the wall time of a file's first event. A file that has none sorts last."""
        with contextlib.suppress(DecodeError, FileNotFoundError, UnicodeDecodeError):
            header = self.storage.read(info.path, 0, records.HEADER.size) if info.size else b""
            if length := records.payload_length(header):
                payload = self.storage.read(info.path, len(header), min(length, info.size))
                return float(Event.FromString(payload).wall_time)
        return math.inf

    def _load(self, runs: list[str], progress: Progress | None) -> None:
        # They are taken out meanwhile, so that a failure leaves none half read.
        files = {run: self._reusable(self._files.pop(run, []), self.listed[run]) for run in runs}
        infos = {info.path: info for run in runs for info in self.listed[run]}
        for _ in range(2):
            for ordered in files.values():
                for previous, file in zip([None, *ordered], ordered, strict=False):
                    file.previous = previous
            jobs = [
                Job(file, info)
                for ordered in files.values()
                for file in ordered
                if file.info != (info := infos[file.path])
            ]
            replaced = ingest(self.storage, self.parser, jobs, progress) if jobs else []
            if not (stale := {job.file for job in replaced}):
                break
            for ordered in files.values():
                ordered[:] = [
                    self._new_file(file.path, len(ordered)) if file in stale else file
                    for file in ordered
                ]
        self._files.update(files)

    def _reusable(self, before: list[FileData], listed: list[FileInfo]) -> list[FileData]:
        """Returns a run's files, keeping what was read of those that are unchanged or longer."""
        if not before or (len(before) == 1 < len(listed) and self.arguments.tags is not None):
            return sort_files([self._new_file(info.path, len(listed)) for info in listed])
        known = {file.path: file for file in before}
        read_as = {file.info or FileInfo(path, 0, None) for path, file in known.items()}
        changed, files = {info.path for info in read_as.symmetric_difference(listed)}, []
        for info in listed:
            file = known.get(info.path)
            # Where damage ends depends on what follows it, so such a file is read again.
            has_grown = file and file.info and info.size > file.info.size and not file.damage
            is_valid = file and (has_grown or file.info == info)
            if file and file.needs_earlier_files and not changed <= {info.path}:
                is_valid = False
            files.append(file if file and is_valid else self._new_file(info.path, len(listed)))
        return sort_files(files)

    def _new_file(self, path: str, files_in_run: int) -> FileData:
        return FileData(path, keeps_samples=files_in_run > 1 and self.arguments.tags is not None)


def run_matcher(globs: names.Globs) -> Callable[[str], bool]:
    """Returns a test for runs' names. A scope also matches the folder that it is stored as."""
    return names.matcher(_with_spellings(globs, names.run_folder))


def _with_spellings(globs: names.Globs, as_stored: Callable[[str], str]) -> list[str] | None:
    patterns = names.glob_list(globs)
    if patterns is None:
        return None
    return [each for name in patterns for each in names.spellings(name, as_stored)]


def _tag_matcher(tags: names.Globs) -> Callable[[str], bool]:
    """Returns a test for tags. An exact name also matches tags that sanitize to the same."""
    patterns = _with_spellings(tags, names.sanitize)
    matches, exact = names.matcher(patterns), set(patterns or ())
    return lambda tag: matches(tag) or names.spellings(tag, names.sanitize)[-1] in exact
