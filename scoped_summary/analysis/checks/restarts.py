"""Checks of the points that a series leaves out: earlier attempts, and steps that go back."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from scoped_summary.analysis.advice import Caution, Remedy
from scoped_summary.analysis.checks.answers import movement
from scoped_summary.analysis.comparison import Comparison
from scoped_summary.analysis.deciding import values
from scoped_summary.analysis.labels import counted, some
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.table import Run, names_of
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.reader import history
from scoped_summary.reader.rundata import RunData
from scoped_summary.reader.tree import RunTree, Source

# An attempt under this share of another's length is clearly shorter.
_CLEARLY_SHORTER = 0.9
_BY_FILE = Remedy({"by_file": True}, "to make each event file a run", "If they are seeds, pass")
_MERGE = Remedy({"merge": True}, "to keep a point for each step", "If they came out of order, pass")


def aborted_attempts(comparison: Comparison) -> Iterator[Caution]:
    """Asks again with the longest attempts, where a run's latest is unfinished and shorter."""
    table, question = comparison.table, comparison.question
    if table.layout.reruns or not _may_have_attempts(table.tree):
        return
    everyone = (*table.runs, *table.left_out_for("scalar"))
    aborted = [run for run in everyone if _was_cut_short(run, question.tag)]
    if not aborted or not (other := comparison.again({"reruns": "longest"})):
        return
    before, after = comparison.verdict, other.verdict
    pairs = [(before, after), *((own, after.tasks.get(t, own)) for t, own in before.tasks.items())]
    moved = next(filter(None, (movement(*pair) for pair in pairs)), None)
    if moved:
        cause = (
            f"{some(names_of(aborted))} started again, and stopped well short of an earlier "
            f"attempt. With the longest attempts, {moved}."
        )
        remedies = [
            Remedy({"reruns": "longest"}, "to count those"),
            Remedy({"reruns": "latest"}, "to count the new ones"),
            _BY_FILE,
        ]
        changes_winner = any(
            (old.winner and old.winner.name) != (new.winner and new.winner.name)
            for old, new in pairs
        )
        yield Caution("aborted", cause, names_of(aborted), remedies, withholds=changes_winner)


def whole_attempts(comparison: Comparison) -> Iterator[Caution]:
    """Looks for earlier attempts that are about as long as the latest, and give another value."""
    if comparison.layout.reruns or not _may_have_attempts(comparison.table.tree):
        return
    runs = []
    for run, source in _sources(comparison):
        earlier = [
            each for each in run.tree.run(source.run).attempts()[:-1] if each.has_scalar(source.tag)
        ]
        curves = [RunCurve.of(each.measured(source.tag), source) for each in earlier]
        last = run.curve.steps[-1]
        # `aborted_attempts` sees to a latest attempt that is unfinished and shorter.
        longest = math.inf if run.status == "done" else last / _CLEARLY_SHORTER
        alike = (curve for curve in curves if _CLEARLY_SHORTER * last <= curve.steps[-1] <= longest)
        if any(_gives_other_value(comparison, run, curve) for curve in alike):
            runs.append(run.name)
    if runs:
        cause = (
            f"{some(runs)} started again from the beginning. Only the latest attempt counts, and "
            "an earlier one, which is hidden, gives another value."
        )
        yield Caution("hidden", cause, runs, [_BY_FILE])


def hidden_points(comparison: Comparison) -> Iterator[Caution]:
    """Scores each run again with the points that a step which went back has hidden."""
    runs, count, is_out_of_order = [], 0, True
    for run, source in _sources(comparison):
        data = run.tree.run(source.run)
        if not (hidden := data.hidden_in_attempt((source.tag, ScalarKind))):
            continue
        merged = RunCurve.of(data.merged().measured(source.tag), source)
        if _gives_other_value(comparison, run, merged):
            runs.append(run.name)
            count += hidden
            is_out_of_order &= _is_out_of_order(data, source.tag)
    if runs:
        cause = f"{_hidden(count, runs)} They would change the values that are compared."
        yield Caution("hidden", cause, runs, [_MERGE] if is_out_of_order else [])


def about_hidden_points(tree: RunTree, sources: Iterable[Source]) -> Iterator[Caution]:
    """Yields a caution if any of some series leaves points out, whatever is asked of it."""
    counts = {}
    for source in sources:
        data = tree.run(source.run)
        if count := sum(data.hidden((source.tag, kind)) for kind in data.kinds[source.tag]):
            counts[source] = count
    if not counts:
        return
    runs = list(dict.fromkeys(source.run for source in counts))
    remedies = [Remedy({"raw": True}, "to keep every point")]
    if any(tree.run(run).attempt_count > 1 for run in runs):
        remedies.insert(0, _BY_FILE._replace(lead="Pass"))
    yield Caution("hidden", _hidden(sum(counts.values()), runs), runs, remedies)


def _may_have_attempts(tree: RunTree) -> bool:
    return any(len(files) > 1 for files in tree.loader.listed.values())


def _hidden(count: int, runs: list[str]) -> str:
    verb = "is" if count == 1 else "are"
    return f"{counted(count, 'point')} of {some(runs)} {verb} hidden, because steps go back."


def _sources(comparison: Comparison) -> Iterator[tuple[Run, Source]]:
    for run in comparison.table.runs:
        if not run.earlier_parts:
            yield run, run.curve.sources[0]


def _was_cut_short(run: Run, tag: str) -> bool:
    if run.status == "done":
        return False
    folders = run.folders.values() or [run.folder]
    for folder in filter(run.tree.loader.listed.__contains__, folders):
        *earlier, latest = run.tree.run(folder).attempts()
        stored = run.curve.sources[0].tag if run.curve else tag
        ends = [each.series(stored).steps[-1] for each in earlier if each.has_scalar(stored)]
        end = latest.series(stored).steps[-1] if ends and latest.has_scalar(stored) else -math.inf
        if ends and end < _CLEARLY_SHORTER * max(ends):
            return True
    return False


def _gives_other_value(comparison: Comparison, run: Run, curve: RunCurve) -> bool:
    limit = next(scores.limit for scores in comparison.scores if scores.task == run.task)
    other = run.on_axis(curve, comparison.layout.axis)
    if other is None:
        return False
    points = values.points_of({"now": run.curve, "other": other}, comparison.question, limit)
    now, then = (repr(points[key].value) if key in points else None for key in ("now", "other"))
    return now != then


def _is_out_of_order(data: RunData, tag: str) -> bool:
    """Tells whether steps were merely shuffled. One that wraps or restarts goes over old ground."""
    key = tag, ScalarKind
    steps = history.all_rows(data.files_with(key), key)["step"]
    are_distinct = len(np.unique(steps)) == len(steps)
    return are_distinct and int(np.count_nonzero(np.diff(steps) < 0)) > len(steps) / 10
