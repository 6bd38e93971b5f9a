"""Finds a logdir's runs, and loads those that were chosen."""

import collections
import contextlib
import posixpath
from collections.abc import Callable, Iterator

from scoped_summary import errors, names
from scoped_summary.events.storage import Storage
from scoped_summary.reader.rundata import RunData, UnchosenRun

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
    loaded = {
        run: RunData(storage, tag_patterns, raw=raw)
        for run in sorted(files)
        if names.matches(run, run_patterns)
    }
    every_run = {run: loaded.get(run) or UnchosenRun(storage, files[run]) for run in files}

    done, total = 0, sum(size for run in loaded for _, size in files[run])
    for run, data in loaded.items():
        data.ancestors = [every_run[above] for above in _folders_above(run) if above in files]
        for path, size in files[run]:
            for position in data.load(path, size, is_last=path == files[run][-1][0]):
                if progress:
                    progress(done + position, total)
            done += size
        data.drop_empty_tracks()
    return loaded


def spellings(name: str, as_stored: Callable[[str], str]) -> list[str]:
    """Returns a name as it was given, and then as a writer would have stored it."""
    with contextlib.suppress(TypeError, ValueError):
        return [name, as_stored(name)]
    return [name]


def _with_spellings(globs: names.Globs, as_stored: Callable[[str], str]) -> list[str] | None:
    patterns = names.glob_list(globs)
    if patterns is None:
        return None
    return list(dict.fromkeys(each for name in patterns for each in spellings(name, as_stored)))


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
