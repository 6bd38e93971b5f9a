"""One run's files, and what they say together."""

import math
from collections.abc import Callable

from scoped_summary import names
from scoped_summary.events import filenames
from scoped_summary.events.scanner import Problem
from scoped_summary.kinds import hparams
from scoped_summary.kinds.hparams import HParams
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.reader import history
from scoped_summary.reader.attempts import Attempts
from scoped_summary.reader.columns import FileData, Key, Series
from scoped_summary.reader.history import History, Mode, Timeline
from scoped_summary.values.arrays import Array

# TensorFlow's profiler makes this beside a live file, only so that the folder counts as a run.
_PLACEHOLDER_SUFFIX = ".profile-empty"
_SAME_CALL_SECS = 5.0


class RunData:
    """A view of one attempt of a run. Another is made whenever one of its files changes.

    Args:
        attempts: The files of each attempt up to this one, in the order of `sort_files`.
        mode: How to treat a step that goes back.

    Attributes:
        files: This attempt's.
    """

    def __init__(self, attempts: Attempts, mode: Mode) -> None:
        self.files = attempts[-1]
        self._attempts = attempts
        self._mode = mode
        self._timeline = Timeline(self.files)
        self._borrowed = _written_meanwhile(attempts) if len(attempts) > 1 else {}
        self._histories: dict[Key, History] = {}
        self._kinds: dict[str, list[type[Kind]]] | None = None
        self._earlier: list[RunData] | None = None

    @property
    def attempt_count(self) -> int:
        """How many attempts there were, with this one."""
        return len(self._attempts)

    def attempts(self) -> list["RunData"]:
        """Returns the earlier attempts and this one, oldest first."""
        if self._earlier is None:
            counts = range(1, len(self._attempts))
            self._earlier = [RunData(self._attempts[:count], self._mode) for count in counts]
        return [*self._earlier, self]

    @property
    def kinds(self) -> dict[str, list[type[Kind]]]:
        """The kinds of each tag that has points, in the order first seen. A sound tag has one."""
        if self._kinds is None:
            kinds: dict[str, list[type[Kind]]] = {}
            keys = dict.fromkeys(key for file in self.files for key in file.columns)
            for key in (*keys, *self._borrowed):
                if not self._timeline.has_markers or self._has_points(key):
                    kinds.setdefault(key[0], []).append(key[1])
            self._kinds = kinds
        return self._kinds

    def has_scalar(self, tag: str) -> bool:
        """Tells whether a tag has scalar points."""
        return ScalarKind in self.kinds.get(tag, ())

    def files_with(self, key: Key) -> list[FileData]:
        """Returns the files that a tag's `history` counts its places in."""
        return self._borrowed.get(key, self._timeline).files

    def history(self, key: Key, rows: Array | None = None) -> History:
        """Returns which of a tag's points make its series, given `all_rows` if they are at hand."""
        if key not in self._histories:
            timeline = self._borrowed.get(key, self._timeline)
            self._histories[key] = timeline.resolve(key, self._mode, rows)
        return self._histories[key]

    def rows(self, key: Key) -> Array:
        """Returns the points of a tag that are not hidden."""
        rows = history.all_rows(self.files_with(key), key)
        return self.history(key, rows).series(rows)

    def series(self, tag: str) -> Series:
        """Returns a scalar's points."""
        rows = self.rows((tag, ScalarKind))
        return Series(rows["step"], rows["value"], rows["time"])

    def measured(self, tag: str) -> Series:
        """Returns a scalar's points, without a first one that is only a placeholder."""
        series = self.series(tag)
        has_declared = any(file.declared_metrics for file in self.files)
        if has_declared and len(series) > 1 and self._is_placeholder(tag, *series.wall_times[:2]):
            return Series(series.steps[1:], series.values[1:], series.wall_times[1:])
        return series

    def hparam_sets(self) -> list[HParams]:
        """Returns each set of hyperparameters that was logged, oldest first, repeats included."""
        return [hparam_set for file in self._files_so_far() for hparam_set in file.hparam_sets]

    def has_changed_hparams(self) -> bool:
        """Tells whether the hyperparameters changed. Adding keys within one file does not count."""
        if sum(len(file.hparam_sets) for files in self._attempts for file in files) < 2:
            return False
        found = set()
        for file in self._files_so_far():
            # As text, NaN is NaN.
            sets = [frozenset(map(repr, hparam_set.items())) for hparam_set in file.hparam_sets]
            found |= {each for each in sets if not each < sets[-1]}
        return len(found) > 1

    def hparams_in_text(self) -> HParams:
        """Returns the latest hyperparameters that another tool logged as text, if any."""
        texts = {
            tag: text for file in self._files_so_far() for tag, text in file.hparam_texts.items()
        }
        parsed = [hparams.from_text(tag, text) for tag, text in texts.items()]
        return {key: value for settings in parsed for key, value in settings.items()}

    def status(self, logged_until: float = 0.0) -> str | None:
        """Returns how the run ended, unless it went on afterwards.

        Args:
            logged_until: The last wall time of the run that this folder describes, if another.
        """
        file = next((each for each in by_start(self.files)[::-1] if each.last_offset >= 0), None)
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
        return max((file.last_time for file in self.files), default=0.0)

    def has_only_hparams(self) -> bool:
        """Tells whether nothing follows the hyperparameters and their status."""
        return all(file.status and file.last_offset == file.status.offset for file in self.files)

    def hidden_in_attempt(self, key: Key) -> int:
        """Counts the points that a tag's series leaves out, because a step went back."""
        if not len(self.history(key).left_out):
            return 0
        return self.history(key).hidden(history.all_rows(self.files_with(key), key))

    def hidden(self, key: Key) -> int:
        """Counts the points that a tag's series leaves out, those of earlier attempts included."""
        count = self.hidden_in_attempt(key)
        if len(self._attempts) == 1 or key in self._borrowed:
            return count
        series = self.rows(key)
        for earlier in self.attempts()[:-1]:
            if key not in earlier._borrowed:
                count += earlier.hidden_in_attempt(key)
                count += history.count_missing(earlier.rows(key), series)
        return count

    def merged(self) -> "RunData":
        """Returns this attempt as `merge=True` reads it."""
        return RunData(self._attempts, Mode.MERGED)

    def each_file(self) -> list["RunData"]:
        """Returns each file of this and the earlier attempts, as `by_file=True` reads it."""
        return [RunData([[file]], self._mode) for file in self._files_so_far()]

    def _is_placeholder(self, tag: str, wall_time: float, next_time: float) -> bool:
        """Tells whether a point was written with the hyperparameters, to give its tag a column.

        Lightning logs it just before them. PyTorch logs it just after, in a file of its own.
        """
        for file in self.files:
            for declared_at, tags in file.declared_metrics:
                columns = file.columns.get((tag, ScalarKind))
                if tag in tags and columns and abs(wall_time - declared_at) < _SAME_CALL_SECS:
                    return wall_time <= declared_at < next_time or len(columns) == 1
        return False

    def _has_points(self, key: Key) -> bool:
        kept = self.history(key).kept
        return kept is None or len(kept) > 0

    def _files_so_far(self) -> list[FileData]:
        return [file for files in self._attempts for file in by_start(files)]


def problems(files: list[FileData], locate: Callable[[str], str]) -> list[Problem]:
    """Returns a run's damage. A truncated last record counts only if a later file exists."""
    damage: list[Problem] = []
    for number, file in enumerate(files):
        if not (file.damage or file.is_torn):
            continue
        stretches = list(file.damage)
        if file.is_torn and file.info and any(map(_takes_over(file), files[number + 1 :])):
            stretches.append((file.position, file.info.size - file.position))
        damage += (Problem(locate(file.path), *each) for each in _joined(sorted(stretches)))
    return damage


def by_start(files: list[FileData]) -> list[FileData]:
    """Returns a run's files in the order in which they were started."""
    if len(files) == 1:
        return files
    if all(file.is_ours for file in files):
        return sort_files(files)
    starts = {file.name: file.started_at or 0 for file in files}

    def start(file: FileData) -> tuple[float, float]:
        # One of ours follows the file that it was named after, even if the clock went back.
        earlier = starts.get(filenames.counted_on_from(file.name) or "", 0)
        if earlier > starts[file.name]:
            return earlier, math.inf
        return starts[file.name], file.position  # An early copy starts with its file.

    return _with_ours_by_name(sorted(files, key=start))


def sort_files(files: list[FileData]) -> list[FileData]:
    """Returns a run's files in the order of their names, with `.2` before `.10`."""
    if len(files) == 1:
        return files
    if all(file.is_ours for file in files):
        return sorted(files, key=lambda file: file.name)
    return _with_ours_by_name(sorted(files, key=lambda file: names.natural_key(file.name)))


def _went_on(file: FileData) -> bool:
    """Tells whether training continued after a file's status. PyTorch's metrics do not count."""
    status = file.status
    if status is None or file.last_offset <= status.offset:
        return False
    return status.is_ours or file.last_step > status.step


def _written_meanwhile(attempts: Attempts) -> dict[Key, Timeline]:
    """Returns the tags that the last attempt lacks, and that another process logged beside it.

    Every rank of a distributed training may log the loss into one folder, while only the first
    logs the validation.
    """
    own = [columns for file in attempts[-1] for columns in file.scalars().values()]
    started_at = min((columns.rows()["time"][0] for columns in own), default=math.inf)
    beside = [file for files in attempts[:-1] for file in files if file.last_time > started_at]
    own_keys = {key for file in attempts[-1] for key in file.columns}
    keys = [key for file in beside for key in file.columns if key not in own_keys]
    return dict.fromkeys(keys, Timeline(beside))


def without_renamed_copies(files: list[FileData]) -> list[FileData]:
    """Drops renamed copies of our files, such as `old_events…`, which would sort last."""
    if all(file.name.startswith("events") for file in files):
        return files
    whole = {file.name: file.position for file in files if not file.damage}
    originals = ((file, filenames.original_of(file.name)) for file in files)
    return [file for file, name in originals if whole.get(name or "", -1) < file.position]


def _with_ours_by_name(files: list[FileData]) -> list[FileData]:
    if len(files) == 1:
        return files
    ours = iter(sorted((f for f in files if f.is_ours), key=lambda f: f.name))
    return [next(ours) if file.is_ours else file for file in files]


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
