"""Cautions about budgets: runs that are compared after different amounts of training."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from scoped_summary.analysis.advice import Caution, Remedy
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.cautions.grouping import across_tasks
from scoped_summary.analysis.cautions.remedies import leave_out
from scoped_summary.analysis.deciding import judging, values
from scoped_summary.analysis.deciding.results import Results, TaskResult, entrants_of
from scoped_summary.analysis.labels import counted, position, quoted, some
from scoped_summary.analysis.study.curves import NEGLIGIBLE_SHORTFALL, RunCurve
from scoped_summary.analysis.study.selection import Selection

# The scalars that may measure a budget better than the step. They are read with any question.
EPOCH_TAGS = ("epoch", "train/epoch")

# A run that is shorter than this share of the longest says too little to set the budget.
_STUB_SHARE = 1 / 4
_UNEQUAL_WINDOWS = 2

Curves = dict[str, RunCurve]


def about_lengths(selection: Selection, question: Question) -> Iterator[Caution]:
    """Yields a caution if nothing limits the budget, and some runs end well before their rivals."""
    if question.at is not None or question.reach is not None:
        return
    tasks = {task: selection.curves_of(groups) for task, groups in selection.tasks.items()}
    short = {task: own for task, curves in tasks.items() if (own := _falling_short(curves, None))}
    short = {task: own for task, own in short.items() if not _is_numbered_by_trial(tasks[task])}
    if not short:
        return
    task, axis = next(iter(short)), selection.layout.axis
    longest, first = max(c.end for c in tasks[task].values()), min(short[task].values())
    cause = (
        f"Runs differ in length: {_on(task)}{some(short[task])} end{'s' * (len(short[task]) == 1)} "
        f"before {position(longest, axis)}, the first at {first:,.10g}."
    )
    cause += f" So it is on {counted(len(short) - 1, 'more task')}." if len(short) > 1 else ""
    remedies = _by_epoch(selection, tasks)
    if not remedies and any(curve.start > first > 0 for curve in tasks[task].values()):
        remedies = [] if selection.layout.across else across_tasks(selection)
        cause += " Some begin only after that."
    elif not remedies:
        budget = _budget(selection, tasks[task])
        cause += _other_leader(selection, question, task, budget)
        remedies = _equal_budgets(selection, tasks, [run for own in short.values() for run in own])
    yield Caution("lengths", cause, [run for own in short.values() for run in own], remedies)


def about_points(results: Results) -> Iterator[Caution]:
    """Yields the cautions about the deciding points, and what is shown beside them."""
    selection, question = results.selection, results.question
    if runs := [run for task in results.tasks for run in task.curves if run not in task.points]:
        limit = next(task.limit for task in results.tasks if runs[0] in task.curves)
        ends = (("from", question.since), ("up to", limit))
        span = " ".join(
            f"{w} {position(e, selection.layout.axis)}" for w, e in ends if e is not None
        )
        members = [selection.members[run] for run in runs]
        cause = f"Left out {some(runs)}, whose points do not cover the budget {span}."
        yield Caution(
            "budget", cause, runs, leave_out(selection, members, "If that is meant, pass")
        )
    for check in (_about_stale, _about_gaps, _about_windows, _about_reach):
        cautions = (c for task in results.tasks if task.points for c in check(task, results))
        yield from {caution.kind: caution for caution in list(cautions)[::-1]}.values()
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


def _about_stale(task: TaskResult, results: Results) -> Iterator[Caution]:
    """Under `at`, a run that logs seldom may have no recent point."""
    question, axis = results.question, results.selection.layout.axis
    if task.limit is None or question.by == "mean" or question.reach is not None:
        return
    curves = {run: task.curves[run] for run in task.points}
    if stale := _falling_short(curves, task.limit):
        first, shared = min(stale.values()), _shared_position(curves, task.limit)
        cause = (
            f"{_on(task.task, capital=True)}{some(stale)} logged nothing after "
            f"{position(first, axis)}, but others are compared at up to {task.limit:,.10g}."
        )
        remedies = []
        if shared is not None and len(results.tasks) == 1:
            remedies.append(Remedy({"at": shared}, "to compare where all have a point"))
        if question.by == "last" and question.window == 1 and min(map(len, curves.values())) > 1:
            remedies.append(Remedy({"by": "mean"}, "to compare their whole curves"))
        yield Caution("stale", cause, list(stale), remedies)


def _about_gaps(task: TaskResult, results: Results) -> Iterator[Caution]:
    runs = [
        run
        for run, point in task.points.items()
        if not math.isfinite(point.value) and math.isfinite(task.curves[run].values[-1])
    ]
    if runs:
        cause = f"The deciding value of {some(runs)} is not finite, though its last value is."
        members = [results.selection.members[run] for run in runs]
        lead = "If that disqualifies them, pass"
        yield Caution("gaps", cause, runs, leave_out(results.selection, members, lead))


def _about_windows(task: TaskResult, results: Results) -> Iterator[Caution]:
    if (window := results.question.window) == 1:
        return
    within = {run: _positions(task.curves[run], task.limit) for run in task.points}
    if few := [run for run, positions in within.items() if len(positions) < window]:
        least = min(
            len(own)
            for t in results.tasks
            for own in (_positions(t.curves[r], t.limit) for r in t.points)
        )
        cause = f"There are fewer than {window:,} points in {some(few)}."
        yield Caution("few points", cause, few, [Remedy({"window": least}, "to fit every run")])
        return
    spans = {
        run: positions[-1].item() - positions[-window].item() for run, positions in within.items()
    }
    # Episodes grow longer as a policy improves, so only a candidate's usual span can be compared.
    usual = {e.name: float(np.median([spans[run] for run in e.runs])) for e in task.entrants}
    narrow, wide = min(usual, key=usual.__getitem__), max(usual, key=usual.__getitem__)
    if usual[wide] > _UNEQUAL_WINDOWS * usual[narrow]:
        cause = (
            f"{_on(task.task, capital=True)}{window:,} points cover {usual[narrow]:,.10g} "
            f"{results.selection.layout.axis or 'steps'} in {quoted(narrow)} but {usual[wide]:,.10g} "
            f"in {quoted(wide)}, so the windows are not alike."
        )
        arguments = {"by": "mean", "window": 1} if results.question.reach is None else {"window": 1}
        remedy = Remedy(arguments, "to be independent of how often a run logged")
        yield Caution("windows", cause, list(task.points), [remedy])


def _about_reach(task: TaskResult, results: Results) -> Iterator[Caution]:
    if runs := [run for run, point in task.points.items() if not point.has_reached]:
        runs = [
            r for own in results.tasks for r, point in own.points.items() if not point.has_reached
        ]
        counted_as = (
            position(task.points[runs[0]].value, results.selection.layout.axis)
            if runs[0] in task.points
            else "the budget"
        )
        cause = (
            f"{some(runs)} never reached {results.question.reach:g}. Each counts as {counted_as}, "
            "which flatters it."
        )
        yield Caution("not reached", cause, runs)


def _on(task: str | None, *, capital: bool = False) -> str:
    return "" if task is None else f"{'On' if capital else 'on'} {quoted(task)}, "


def _positions(curve: RunCurve, limit: float | None) -> np.ndarray:
    return curve.positions if limit is None else curve.positions[curve.positions <= limit]


def _falling_short(curves: Curves, limit: float | None) -> dict[str, float]:
    """Returns the runs whose last point up to a limit is well before another's, earliest first."""
    within = ((run, _positions(curve, limit)) for run, curve in curves.items())
    ends = sorted((positions.item(-1), run) for run, positions in within if len(positions))
    span = ends[-1][0] - min(curve.start for curve in curves.values())
    return {run: end for end, run in ends if ends[-1][0] - end > NEGLIGIBLE_SHORTFALL * span}


def _is_numbered_by_trial(curves: Curves) -> bool:
    """Optuna's callback logs each trial's one value with the trial's number as its step."""
    steps = {curve.steps.item(0) for curve in curves.values() if len(curve) == 1}
    return len(steps) == len(curves) and max(steps) - min(steps) < 4 * len(steps)


def _shared_position(curves: Curves, limit: float) -> float | None:
    """Returns a position, up to a limit, at or just before which every run has a point."""
    for _ in range(4):
        if any(curve.start > limit for curve in curves.values()):
            return None
        if not (stale := _falling_short(curves, limit)):
            return limit
        limit = min(stale.values())
    return None


def _serious(selection: Selection, curves: Curves) -> Curves:
    """Returns the runs that may set the budget: no stubs, pruned or failed runs, or single points."""
    origin = min(curve.start for curve in curves.values())
    least = origin + _STUB_SHARE * (max(curve.end for curve in curves.values()) - origin)
    return {
        run: curve
        for run, curve in curves.items()
        if len(curve) > 1
        and curve.end >= least
        and selection.members[run].run.status not in ("pruned", "failed")
    }


def _budget(selection: Selection, curves: Curves) -> float | None:
    """Returns the greatest position at which a task's serious runs can all be compared."""
    serious = _serious(selection, curves)
    if len({selection.members[run].key for run in serious}) < min(
        2, len({selection.members[r].key for r in curves})
    ):
        return None
    return _shared_position(serious, min(curve.end for curve in serious.values()))


def _equal_budgets(
    selection: Selection, tasks: dict[str | None, Curves], short: list[str]
) -> list[Remedy]:
    serious = {task: _serious(selection, curves) for task, curves in tasks.items()}
    if stubs := [
        run for task, curves in tasks.items() for run in curves if run not in serious[task]
    ]:
        stubs = [run for run in stubs if run in set(short)] if len(stubs) < 1000 else stubs
    budgets = {task: _budget(selection, curves) for task, curves in tasks.items()}
    ends = {task: min(curve.end for curve in curves.values()) for task, curves in tasks.items()}
    if not stubs and budgets == ends:
        where = f" ({position(ends[None], selection.layout.axis)})" if None in ends else ""
        return [
            Remedy(
                {"at": "common"},
                f"to compare at the end of the shortest{where}, which keeps every run",
            )
        ]
    without_stubs = leave_out(selection, [selection.members[run] for run in stubs]) if stubs else []
    is_named = bool(without_stubs) and ... not in without_stubs[0].arguments.values()
    if is_named and not any(own and _falling_short(own, None) for own in serious.values()):
        return without_stubs
    if len(tasks) == 1 and (budget := next(iter(budgets.values()))) is not None:
        kept = sum(curve.start <= budget <= curve.end for curve in selection.curves.values())
        purpose = f"for equal budgets, which keeps {kept:,} of {len(selection.curves):,} runs"
        return [Remedy({"at": budget}, purpose)]
    if is_named and None not in budgets.values():
        return [without_stubs[0]._replace(arguments={**without_stubs[0].arguments, "at": "common"})]
    return []


def _by_epoch(selection: Selection, tasks: dict[str | None, Curves]) -> list[Remedy]:
    """Returns an axis on which the runs are equally long, as when only their batch sizes differ."""
    for tag in () if selection.layout.axis else EPOCH_TAGS:
        placed: dict[str | None, Curves] = {task: {} for task in tasks}
        for run, member in selection.members.items():
            if (curve := selection.on_axis(member, selection.curves[run], tag)) is None:
                break
            placed[member.task][run] = curve
        else:
            if not any(_falling_short(curves, None) for curves in placed.values()):
                return [
                    Remedy({"axis": tag}, "to go by epochs, of which the runs had equally many")
                ]
            rates = [
                np.ptp(c.steps) / np.ptp(c.positions)
                for own in placed.values()
                for c in own.values()
                if np.ptp(c.positions)
            ]
            if rates and max(rates) > 1.5 * min(rates) and len(tasks) == 1:
                (curves,) = placed.values()
                if (budget := _budget(selection, curves)) is not None:
                    return [
                        Remedy(
                            {"axis": tag, "at": budget},
                            "to go by epochs, since their steps differ in size",
                        )
                    ]
    return []


def _other_leader(
    selection: Selection, question: Question, task: str | None, budget: float | None
) -> str:
    """Says so if another candidate leads once budgets are equal."""
    if budget is None or question.mode is None:
        return ""
    groups, leaders = selection.tasks[task], []
    unpaired = dataclasses.replace(question, paired=False)
    for limit in (None, budget):
        entrants = entrants_of(
            groups, values.points_of(selection.curves_of(groups), question, limit)
        )
        leaders += [judging.rank(entrants, unpaired).entrants[0].name] if entrants else []
    if len(set(leaders)) < 2:
        return ""
    return f" At {position(budget, selection.layout.axis)}, {quoted(leaders[1])} leads instead."
