"""Cautions about budgets: runs that are compared after different amounts of training."""

import dataclasses
from collections.abc import Iterator

from scoped_summary.analysis.advice import Caution, Remedy
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.cautions.grouping import across_tasks
from scoped_summary.analysis.cautions.remedies import leave_out
from scoped_summary.analysis.deciding import judging, values
from scoped_summary.analysis.deciding.results import entrants_of
from scoped_summary.analysis.labels import position, quoted, some
from scoped_summary.analysis.study.curves import NEGLIGIBLE_SHORTFALL, RunCurve
from scoped_summary.analysis.study.selection import Selection

# The scalars that may measure a budget better than the step. They are read with any question.
EPOCH_TAGS = ("epoch", "train/epoch")

# A run that is shorter than this share of the longest says too little to set the budget.
_STUB_SHARE = 1 / 4
_UNEQUAL_STEP_SIZES = 1.5

Curves = dict[str, RunCurve]
_Tasks = dict[str | None, Curves]


def about_lengths(selection: Selection, question: Question) -> Iterator[Caution]:
    """Yields a warning if `at` is not given, and some runs end well before the others."""
    if question.at is not None or question.reach is not None:
        return
    tasks = {task: selection.curves_of(groups) for task, groups in selection.tasks.items()}
    short = {
        task: ends
        for task, curves in tasks.items()
        if (ends := falling_short(curves, None)) and not _is_numbered_by_trial(curves)
    }
    if not short:
        return
    (task, ends), *others = short.items()
    longest, first = max(curve.end for curve in tasks[task].values()), min(ends.values())
    cause = (
        f"Runs differ in length{'' if task is None else f' on {quoted(task)}'}: {some(ends)} "
        f"end{'s' * (len(ends) == 1)} before {position(longest, selection.layout.axis)}, the first "
        f"at {first:,.10g}."
    )
    runs, remedies = [run for own in short.values() for run in own], _by_epoch(selection, tasks)
    if not remedies and _has_later_rounds(tasks[task]):
        cause += " Some begin only after others have ended."
        remedies = [] if selection.layout.across else across_tasks(selection)
    elif not remedies:
        cause += _other_leader(selection, question, task, _budget(selection, tasks[task]))
        remedies = _equal_budgets(selection, tasks, set(runs))
    cause += f" They also differ on {some(name for name, _ in others)}." if others else ""
    yield Caution("lengths", cause, runs, remedies)


def falling_short(curves: Curves, limit: float | None) -> dict[str, float]:
    """Returns the runs that stop much earlier than the longest, ignoring points past `limit`."""
    within = ((run, curve.up_to(limit)) for run, curve in curves.items())
    ends = sorted((curve.end, run) for run, curve in within if len(curve))
    span = ends[-1][0] - min(curve.start for curve in curves.values())
    return {run: end for end, run in ends if ends[-1][0] - end > NEGLIGIBLE_SHORTFALL * span}


def shared_position(curves: Curves, limit: float) -> float | None:
    """Returns a position, up to a limit, at or just before which every run has a point."""
    for _ in range(4):
        if any(curve.start > limit for curve in curves.values()):
            return None
        if not (stale := falling_short(curves, limit)):
            return limit
        limit = min(stale.values())
    return None


def _is_numbered_by_trial(curves: Curves) -> bool:
    """Tells whether each run has one point, at its trial's number, as Optuna's callback logs."""
    steps = {curve.start for curve in curves.values() if len(curve) == 1}
    return len(steps) == len(curves) and max(steps) - min(steps) < 4 * len(steps)


def _has_later_rounds(curves: Curves) -> bool:
    """Tells whether some run starts only after a comparably long run has ended."""
    last = max(curves.values(), key=lambda curve: curve.start)
    is_round = (2 * len(curve) > len(last) and curve.end <= last.start for curve in curves.values())
    return len(last) > 1 and any(is_round)


def _serious(selection: Selection, curves: Curves) -> Curves:
    """Returns the runs that are not very short, a single point, pruned or failed."""
    origin = min(curve.start for curve in curves.values())
    least = origin + _STUB_SHARE * (max(curve.end for curve in curves.values()) - origin)
    stopped = {run for run in curves if selection.members[run].run.status in ("pruned", "failed")}
    return {
        run: c for run, c in curves.items() if len(c) > 1 and c.end >= least and run not in stopped
    }


def _budget(selection: Selection, curves: Curves) -> float | None:
    """Returns the greatest position at which a task's serious runs can all be compared."""
    serious = _serious(selection, curves)
    everyone, left = ({selection.members[run].key for run in runs} for runs in (curves, serious))
    if len(left) < min(2, len(everyone)):
        return None
    return shared_position(serious, min(curve.end for curve in serious.values()))


def _equal_budgets(selection: Selection, tasks: _Tasks, short: set[str]) -> list[Remedy]:
    """Suggests an `at` that makes lengths equal, or else excluding the shortest runs."""
    serious = {task: _serious(selection, curves) for task, curves in tasks.items()}
    budgets = {task: _budget(selection, curves) for task, curves in tasks.items()}
    stubs = [selection.members[run] for run in sorted(short.difference(*serious.values()))]
    is_common = all(
        own and budgets[task] == min(curve.end for curve in own.values())
        for task, own in serious.items()
    )
    if not stubs and is_common:
        return [
            Remedy({"at": "common"}, "to compare where the shortest ends, which keeps every run")
        ]
    without_stubs = [
        r for r in leave_out(selection, stubs) if stubs and ... not in r.arguments.values()
    ]
    if without_stubs and not any(own and falling_short(own, None) for own in serious.values()):
        return without_stubs
    if len(tasks) == 1 and (budget := budgets.popitem()[1]) is not None:
        kept = sum(curve.start <= budget <= curve.end for curve in selection.curves.values())
        purpose = f"for equal budgets, which keeps {kept:,} of {len(selection.curves):,} runs"
        return [Remedy({"at": budget}, purpose)]
    return [
        r._replace(arguments={**r.arguments, "at": "common"}) for r in without_stubs if is_common
    ]


def _by_epoch(selection: Selection, tasks: _Tasks) -> list[Remedy]:
    """Returns an axis on which budgets are equal, as when the runs' batch sizes differ."""
    for tag in () if selection.layout.axis else EPOCH_TAGS:
        if not (placed := _against(selection, tasks, tag)):
            continue
        if not any(falling_short(curves, None) for curves in placed.values()):
            return [Remedy({"axis": tag}, "to go by epochs, of which the runs had equally many")]
        curves = placed.get(None, {})
        sizes = [
            (c.end - c.start) / (c.steps[-1] - c.steps[0])
            for c in curves.values()
            if c.end > c.start
        ]
        is_unequal = sizes and max(sizes) > _UNEQUAL_STEP_SIZES * min(sizes)
        if is_unequal and (budget := _budget(selection, curves)) is not None:
            return [
                Remedy({"axis": tag, "at": budget}, "to go by epochs, as the steps differ in size")
            ]
    return []


def _against(selection: Selection, tasks: _Tasks, axis: str) -> _Tasks | None:
    """Returns every run's curve against another axis, or `None` if any run lacks that axis."""
    placed: _Tasks = {task: {} for task in tasks}
    for run, member in selection.members.items():
        if (curve := selection.on_axis(member, selection.curves[run], axis)) is None:
            return None
        placed[member.task][run] = curve
    return placed


def _other_leader(
    selection: Selection, question: Question, task: str | None, budget: float | None
) -> str:
    """Returns a sentence if a different candidate leads at equal lengths, or else `""`."""
    if budget is None or question.mode is None:
        return ""
    groups, leaders = selection.tasks[task], []
    unpaired = dataclasses.replace(question, paired=False)
    for limit in (None, budget):
        points = values.points_of(selection.curves_of(groups), question, limit)
        if entrants := entrants_of(groups, points):
            leaders.append(judging.rank(entrants, unpaired).entrants[0].name)
    if len(set(leaders)) < 2:
        return ""
    return f" At {position(budget, selection.layout.axis)}, {quoted(leaders[1])} leads instead."
