"""Finds a logdir's runs, and loads those that were chosen."""

import collections
import functools
import posixpath
from collections.abc import Callable, Iterator

from scoped_summary import errors, names
from scoped_summary.events.storage import Storage
from scoped_summary.kinds.hparams import HPARAMS_TAG
from scoped_summary.reader.columns import RunData
from scoped_summary.reader.parser import RunParser

# Called with the bytes read so far, and their total.
Progress = Callable[[int, int], None]


def load_runs(
    storage: Storage,
    runs: names.Globs = None,
    tags: names.Globs = None,
    *,
    raw: bool = False,
    progress: Progress | None = None,
) -> dict[str, RunData]:
    """Returns each chosen run's data, by its name in sorted order."""
    run_patterns = _with_spellings(runs, names.run_folder)
    tag_patterns = _with_spellings(tags, names.sanitize)
    files = _files_by_run(storage)
    loaded = {run: RunData(raw=raw) for run in sorted(files) if names.matches(run, run_patterns)}

    @functools.cache
    def with_hparams(run: str) -> RunData:
        """A run that the globs left out is read only if one beneath it asks for these."""
        if run in loaded:
            return loaded[run]
        data = RunData(raw=True)
        collections.deque(_parse(data, storage, files[run], [HPARAMS_TAG]), maxlen=0)
        return data

    done, total = 0, sum(size for run in loaded for _, size in files[run])
    for run, data in loaded.items():
        above = filter(files.__contains__, _folders_above(run))
        data.ancestors = [functools.partial(with_hparams, folder) for folder in above]
        for position in _parse(data, storage, files[run], tag_patterns):
            if progress:
                progress(done + position, total)
        done += sum(size for _, size in files[run])
    return loaded


def _parse(
    data: RunData, storage: Storage, files: list[tuple[str, int]], tags: list[str] | None
) -> Iterator[int]:
    """Fills a run's data, and yields how many of its bytes are done as it goes."""
    parser, done = RunParser(data, storage, tags), 0
    for path, size in files:
        for position in parser.load(path, size, is_last=path == files[-1][0]):
            yield done + position
        done += size
    data.drop_empty_tags()


def _with_spellings(globs: names.Globs, as_stored: Callable[[str], str]) -> list[str] | None:
    patterns = names.glob_list(globs)
    if patterns is None:
        return None
    return list(
        dict.fromkeys(each for name in patterns for each in names.spellings(name, as_stored))
    )


def _files_by_run(storage: Storage) -> dict[str, list[tuple[str, int]]]:
    files = collections.defaultdict(list)
    unlisted: list[OSError] = []
    for path, size in sorted(storage.walk("", unlisted.append)):
        files[posixpath.dirname(path) or "."].append((path, size))
    for error in unlisted:
        errors.warn(f"Any runs in {error.filename} are left out: {error.strerror}.")
    return files


def _folders_above(run: str) -> Iterator[str]:
    while run != ".":
        run = posixpath.dirname(run) or "."
        yield run
