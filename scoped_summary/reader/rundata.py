"""One run's files, and what they say together."""

from collections.abc import Callable

from scoped_summary import names
from scoped_summary.events import filenames
from scoped_summary.events.scanner import Problem
from scoped_summary.kinds import hparams
from scoped_summary.kinds.hparams import HParams
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.reader import history
from scoped_summary.reader.columns import FileData, Key, Series
from scoped_summary.reader.history import History, Mode
from scoped_summary.values.arrays import Array

# TensorFlow's profiler makes this beside a live file, only so that the folder counts as a run.
_PLACEHOLDER_SUFFIX = ".profile-empty"


class RunData:
    """A view of a run's files. Another is made whenever one of them changes.

    Attributes:
        files: In the order of `sort_files`.
    """

    def __init__(self, files: list[FileData], mode: Mode) -> None:
        self.files = _without_renamed_copies(files) if len(files) > 1 else files
        self._mode = mode
        self._histories: dict[Key, History] = {}
        self._kinds: dict[str, list[type[Kind]]] | None = None

    @property
    def kinds(self) -> dict[str, list[type[Kind]]]:
        """The kinds of each tag that has points, in the order first seen. A sound tag has one."""
        if self._kinds is None:
            kinds: dict[str, list[type[Kind]]] = {}
            has_markers = any(file.markers for file in self.files)
            for key in dict.fromkeys(key for file in self.files for key in file.columns):
                if not has_markers or (kept := self.history(key).kept) is None or len(kept):
                    kinds.setdefault(key[0], []).append(key[1])
            self._kinds = kinds
        return self._kinds

    def has_scalar(self, tag: str) -> bool:
        """Tells whether a tag has scalar points."""
        return ScalarKind in self.kinds.get(tag, ())

    def history(self, key: Key) -> History:
        """Returns which of a tag's points make its series."""
        if key not in self._histories:
            self._histories[key] = history.resolve(self.files, key, self._mode)
        return self._histories[key]

    def rows(self, key: Key) -> Array:
        """Returns the points of a tag that are not hidden."""
        rows = history.all_rows(self.files, key)
        if key not in self._histories:
            self._histories[key] = history.resolve(self.files, key, self._mode, rows)
        if (kept := self._histories[key].kept) is not None:
            rows = rows[kept]
            rows.flags.writeable = False
        return rows

    def series(self, tag: str) -> Series:
        """Returns a scalar's points."""
        rows = self.rows((tag, ScalarKind))
        return Series(rows["step"], rows["value"], rows["time"])

    def problems(self, locate: Callable[[str], str]) -> list[Problem]:
        """Returns the damage. A truncated last record counts only if a later file exists."""
        found: list[Problem] = []
        for number, file in enumerate(self.files):
            if not (file.damage or file.is_torn):
                continue
            stretches = list(file.damage)
            if file.is_torn and file.info and any(map(_takes_over(file), self.files[number + 1 :])):
                stretches.append((file.position, file.info.size - file.position))
            found += (Problem(locate(file.path), *each) for each in _joined(sorted(stretches)))
        return found

    def hparam_sets(self) -> list[HParams]:
        """Returns each set of hyperparameters that was logged, oldest first, repeats included."""
        return [hparam_set for file in self._by_start() for hparam_set in file.hparam_sets]

    def has_changed_hparams(self) -> bool:
        """Tells whether the hyperparameters changed. Adding keys within one file does not count."""
        if len(self.files) == 1 and len(self.files[0].hparam_sets) < 2:
            return False
        found = set()
        for file in self.files:
            # As text, NaN is NaN.
            sets = [frozenset(map(repr, hparam_set.items())) for hparam_set in file.hparam_sets]
            found |= {each for each in sets if not each < sets[-1]}
        return len(found) > 1

    def hparams_in_text(self) -> HParams:
        """Returns the latest hyperparameters that another tool logged as text, if any."""
        texts = (each for file in reversed(self._by_start()) for each in file.hparam_texts.items())
        return next(filter(None, (hparams.from_text(*text) for text in texts)), {})

    def status(self, logged_until: float = 0.0) -> str | None:
        """Returns how the run ended, unless it went on afterwards.

        Args:
            logged_until: The last wall time of the run that this folder describes, if another.
        """
        file = next((each for each in reversed(self._by_start()) if each.last_offset >= 0), None)
        if file is None or file.status is None or _went_on(file):
            return None
        if file.status.is_ours or file.status.name != "done":
            return file.status.name
        # Lightning and accelerate record a success along with the hyperparameters, at the start.
        is_premature = max(logged_until, self.last_time()) > file.last_time or any(
            _went_on(earlier)
            for earlier in self.files
            if earlier.status and not earlier.status.is_ours
        )
        return None if is_premature else "done"

    def last_time(self) -> float:
        """Returns the wall time of the last summary, whether its tag was chosen or not."""
        return max(file.last_time for file in self.files)

    def has_only_hparams(self) -> bool:
        """Tells whether nothing follows the hyperparameters and their status."""
        return all(file.status and file.last_offset == file.status.offset for file in self.files)

    def hidden(self, tag: str) -> int:
        """Counts the points that a tag's series leave out."""
        return sum(self.history((tag, kind)).hidden for kind in self.kinds[tag])

    def hidden_with_options(self, tag: str) -> dict[str, int]:
        """Counts the points of a tag that each option of `read` would still hide."""
        keys = [(tag, kind) for kind in self.kinds[tag]]
        parts = [(file, key) for file in self.files for key in keys if key in file.columns]
        return {
            "by_file": sum(history.resolve([file], key, self._mode).hidden for file, key in parts),
            "merge": sum(history.resolve(self.files, key, Mode.MERGED).hidden for key in keys),
        }

    def _by_start(self) -> list[FileData]:
        if len(self.files) == 1:
            return self.files
        # An early copy of a file starts with it, and ends before it.
        by_time = sorted(self.files, key=lambda file: (file.started_at or 0, file.position))
        return _with_ours_by_name(by_time)


def sort_files(files: list[FileData]) -> list[FileData]:
    """Returns a run's files in the order of their names, with `.2` before `.10`."""
    if len(files) == 1:
        return files
    return _with_ours_by_name(sorted(files, key=lambda file: names.natural_key(file.name)))


def _went_on(file: FileData) -> bool:
    """Tells whether training continued after a file's status. PyTorch's metrics do not count."""
    status = file.status
    if status is None or file.last_offset <= status.offset:
        return False
    return status.is_ours or file.last_step > status.step


def _without_renamed_copies(files: list[FileData]) -> list[FileData]:
    """Drops renamed copies of our files, such as `old_events…`, which would sort last."""
    whole = {file.name: file.position for file in files if not file.damage}
    originals = ((file, filenames.original_of(file.name)) for file in files)
    return [file for file, name in originals if whole.get(name or "", -1) < file.position]


def _with_ours_by_name(files: list[FileData]) -> list[FileData]:
    if len(files) == 1:
        return files
    ours = iter(sorted((f for f in files if filenames.is_ours(f.name)), key=lambda f: f.name))
    return [next(ours) if filenames.is_ours(file.name) else file for file in files]


def _takes_over(file: FileData) -> Callable[[FileData], bool]:
    def test(later: FileData) -> bool:
        is_copy = later.name.startswith(file.name) and later.started_at == file.started_at
        return not (is_copy or later.name.endswith(_PLACEHOLDER_SUFFIX))

    return test


def _joined(stretches: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for offset, length in stretches:
        if joined and sum(joined[-1]) == offset:
            joined[-1] = joined[-1][0], joined[-1][1] + length
        else:
            joined.append((offset, length))
    return joined
