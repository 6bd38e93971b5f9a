"""All that could make an answer mislead. A remedy is offered only where it deals with the cause."""

import collections
from collections.abc import Callable, Iterator

from scoped_summary.analysis.advice import Caution
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.cautions import budgets, grouping, points, runs, spread
from scoped_summary.analysis.deciding.results import Results, TaskResult
from scoped_summary.analysis.labels import quoted, some
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.reader.tree import Source


def about_curves(selection: Selection) -> Iterator[Caution]:
    """Yields the warnings that apply to any plot of the selected curves."""
    yield from grouping.about_globs(selection)
    yield from grouping.about_left_out(selection)
    yield from grouping.about_joining(selection)
    yield from runs.about_hidden(selection.tree, selection.sources)


def about_study(selection: Selection, question: Question) -> Iterator[Caution]:
    """Yields the warnings that apply to any comparison of the runs, whatever their values."""
    yield from budgets.about_lengths(selection, question)
    yield from runs.about_missing(selection)
    yield from runs.about_splits(selection)
    yield from runs.about_endings(selection, question)
    yield from about_curves(selection)
    yield from runs.about_changed_hparams(selection)
    yield from runs.about_copies(selection)
    yield from grouping.about_tasks(selection)


def about_results(results: Results) -> Iterator[Caution]:
    """Yields all the cautions of a verdict."""
    yield from points.about_left_out(results)
    for check in (points.about_stale, points.about_windows):
        yield from _first_of_each_kind(check, results)
    yield from points.about_values(results)
    yield from about_study(results.selection, results.question)
    yield from spread.about_repeats(results)
    yield from _first_of_each_kind(spread.about_sameness, results)
    yield from spread.about_all_tasks(results)


def about_aggregates(
    selection: Selection, question: Question, sources: list[Source]
) -> Iterator[Caution]:
    """Yields the cautions for the mean curves of all scalars, whose runs may end at any step."""
    for caution in about_study(selection, question):
        if caution.kind == "lengths":
            cause = f"{caution.cause} From there on, the means are of fewer runs."
            can_apply = (r for r in caution.remedies if not r.arguments.keys() & {"at", "axis"})
            yield caution._replace(cause=cause, remedies=list(can_apply))
        elif caution.kind != "hidden":
            yield caution
    yield from runs.about_hidden(selection.tree, sources)


def _first_of_each_kind(
    check: Callable[[TaskResult, Results], Iterator[Caution]], results: Results
) -> Iterator[Caution]:
    """Applies a check to each task, and merges warnings of one kind into one."""
    found = collections.defaultdict(list)
    for task in results.tasks:
        for caution in check(task, results) if task.outcome else ():
            found[caution.kind].append((task.task, caution))
    for (name, first), *others in found.values():
        where = "" if name is None else f"On {quoted(name)}: "
        more = f" The same holds on {some(task for task, _ in others)}." if others else ""
        own_runs = [*first.runs, *(run for _, caution in others for run in caution.runs)]
        yield first._replace(cause=where + first.cause + more, runs=own_runs)
