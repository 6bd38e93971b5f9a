"""Cautions about the point at which each run is compared, and what is shown beside it."""

import math
import statistics
from collections.abc import Iterator

from scoped_summary.analysis.advice import Caution, Remedy
from scoped_summary.analysis.cautions import budgets
from scoped_summary.analysis.cautions.remedies import IF_DISQUALIFIED, IF_MEANT, leave_out
from scoped_summary.analysis.deciding.results import Results, TaskResult, span_text
from scoped_summary.analysis.labels import position, quoted, some

_UNEQUAL_WINDOWS = 2


def about_left_out(results: Results) -> Iterator[Caution]:
    """Yields a caution for the runs that have no point between `since` and `at`."""
    selection = results.selection
    limits = {run: t.limit for t in results.tasks for run in t.curves if run not in t.points}
    if limits:
        span = span_text(results.question.since, next(iter(limits.values())), selection.layout.axis)
        cause = f"Left out {some(limits)}, whose points do not cover the budget {span}."
        members = [selection.members[run] for run in limits]
        yield Caution("budget", cause, list(limits), leave_out(selection, members, IF_MEANT))


def about_stale(task: TaskResult, results: Results) -> Iterator[Caution]:
    """Yields a caution if, under `at`, a run that logs seldom has no recent point."""
    question, curves = results.question, {run: task.curves[run] for run in task.points}
    if task.limit is None or question.by == "mean" or question.reach is not None:
        return
    if stale := budgets.falling_short(curves, task.limit):
        first = position(min(stale.values()), results.selection.layout.axis)
        cause = (
            f"{some(stale)} logged nothing after {first}, but others are compared at up to "
            f"{task.limit:,.10g}."
        )
        remedies, shared = [], budgets.shared_position(curves, task.limit)
        if shared is not None and len(results.tasks) == 1:
            remedies.append(Remedy({"at": shared}, "to compare where all have a point"))
        if question.by == "last" and question.window == 1 and min(map(len, curves.values())) > 1:
            remedies.append(Remedy({"by": "mean"}, "to compare their whole curves"))
        yield Caution("stale", cause, list(stale), remedies)


def about_windows(task: TaskResult, results: Results) -> Iterator[Caution]:
    """Yields a caution if a window does not fit some runs, or covers very different spans."""
    if (window := results.question.window) == 1:
        return
    within = {run: task.curves[run].up_to(task.limit) for run in task.points}
    if few := [run for run, curve in within.items() if len(curve) < window]:
        least = min(len(t.curves[run].up_to(t.limit)) for t in results.tasks for run in t.points)
        cause = f"There are fewer than {window:,} points in {some(few)}."
        yield Caution("few points", cause, few, [Remedy({"window": least}, "to fit every run")])
        return
    # Episodes vary in length, so only each candidate's usual span can be compared.
    spans = {run: curve.end - curve.positions.item(-window) for run, curve in within.items()}
    usual = {e.name: statistics.median(spans[run] for run in e.runs) for e in task.entrants}
    narrow, wide = min(usual, key=usual.__getitem__), max(usual, key=usual.__getitem__)
    if usual[wide] > _UNEQUAL_WINDOWS * usual[narrow]:
        cause = (
            f"A window of {window:,} points spans {usual[narrow]:,.10g} in {quoted(narrow)}, but "
            f"{usual[wide]:,.10g} in {quoted(wide)}, so the windows are not alike."
        )
        arguments = {"by": "mean", "window": 1} if results.question.reach is None else {"window": 1}
        remedy = Remedy(arguments, "so that it does not matter how often a run logged")
        yield Caution("windows", cause, list(task.points), [remedy])


def about_values(results: Results) -> Iterator[Caution]:
    """Yields warnings about runs that never reached `reach`, and about the `show` tags."""
    selection, question = results.selection, results.question
    points = {run: point for task in results.tasks for run, point in task.points.items()}
    not_finite = (run for run, point in points.items() if not math.isfinite(point.value))
    if runs := [run for run in not_finite if math.isfinite(selection.curves[run].values[-1])]:
        cause = f"The deciding value of {some(runs)} is not finite, though its last value is."
        members = [selection.members[run] for run in runs]
        yield Caution("gaps", cause, runs, leave_out(selection, members, IF_DISQUALIFIED))
    if runs := [run for run, point in points.items() if not point.has_reached]:
        budget = position(points[runs[0]].value, selection.layout.axis)
        cause = (
            f"{some(runs)} never reached {question.reach:g}. Such a run counts as reaching it at "
            f"the end ({budget}), which flatters it."
        )
        yield Caution("not reached", cause, runs)
    for tag in question.show:
        if runs := [run for task in results.tasks for run in task.shown_lacking.get(tag, ())]:
            yield Caution("not shown", f"There is no {tag!r} to show for {some(runs)}.", runs)
        runs = [run for task in results.tasks for run in task.shown_later.get(tag, ())]
        if runs and question.at is not None:
            cause = (
                f"The {tag!r} that is shown for {some(runs)} was logged only after the deciding "
                "step, so it is from a larger budget."
            )
            yield Caution("shown later", cause, runs)
