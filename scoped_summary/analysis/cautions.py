"""What could make a comparison mislead. Each caution names the runs, and what deals with it."""

import collections
import math
import re
from collections.abc import Iterator

import numpy as np

from scoped_summary import names
from scoped_summary.analysis import grouping, splits
from scoped_summary.analysis.question import Question, some
from scoped_summary.analysis.verdict import Candidate
from scoped_summary.reader import Curve
from scoped_summary.reader.logs import Logs, tree_of
from scoped_summary.values.arrays import Array

_PYTORCH_ANNEX = re.compile(r"/?\d{9,}\.\d+$")


def about_runs(logs: Logs, curves: dict[str, Curve], question: Question) -> Iterator[str]:
    """Yields the cautions that hold whatever the candidates' values are."""
    yield from _about_splits(logs, curves, question)
    yield from _about_endings(curves, question)
    yield from about_hidden(curves, question)
    if runs := [run for run, each in curves.items() if each.has_changed_hparams]:
        yield (
            f"The hparams of {len(runs):,} run(s), such as {runs[0]!r}, changed between starts. "
            "The latest are used. Give each setting its own scope."
        )


def _about_endings(curves: dict[str, Curve], question: Question) -> Iterator[str]:
    at, leave_out = question.option("at"), f"leave them out with {question.read_option('runs')}"
    # Under `at`, budgets are equal. What went wrong afterwards is still worth knowing.
    is_limited = question.at is not None
    remedy = (
        f"If that disqualifies them, {leave_out}."
        if is_limited
        else f"Compare at an earlier step with {at}, or {leave_out}."
    )
    for status in ("failed",) if is_limited else ("pruned", "failed"):
        if runs := [run for run, each in curves.items() if each.status == status]:
            yield f"{some(runs)} ended as {status}. {remedy}"
    if not is_limited and (runs := unfinished(curves)):
        yield (
            f"{some(runs)} did not finish, or not yet. Wait, compare with "
            f"{question.option('at', 'common')}, or {leave_out}."
        )
    if runs := [run for run, each in curves.items() if not math.isfinite(each.values[-1])]:
        yield f"{some(runs)} diverged: the last value is not finite. {remedy}"


def about_hidden(curves: dict[str, Curve], question: Question) -> Iterator[str]:
    """Tells of points that the curves leave out."""
    if runs := [run for run, each in curves.items() if each.hidden]:
        remedy = question.read_option("merge", True)
        raw = "'export --raw'" if question.from_command else "raw=True"
        yield (
            f"{sum(curves[run].hidden for run in runs):,} point(s) of {some(runs)} are hidden, "
            f"because their steps go back or repeat. {remedy} keeps a point for each step, and "
            f"{raw} keeps all."
        )


def unfinished(curves: dict[str, Curve]) -> list[str]:
    """Returns the runs that have no status, if another has one."""
    lacking = [run for run, each in curves.items() if each.status is None]
    return lacking if len(lacking) < len(curves) else []


def about_missing(logs: Logs, curves: dict[str, Curve], question: Question) -> Iterator[str]:
    """Tells of trials that lack the tag. `curves` are all that have it, before any `where`."""
    accounted = {above for each in curves.values() for above in _lineage(each.folder)}
    missing: dict[str, None] = {}
    for run in logs.runs:
        trial, _ = splits.divided(_PYTORCH_ANNEX.sub("", run) or ".", curves)
        # What lies beneath a ranked run is a part of it, except at the top.
        is_part = any(above in curves or above in missing for above in _lineage(trial)[:-1])
        if trial in accounted or is_part:
            continue
        if not question.where or grouping.fits(logs.hparams(run, inherit=True), question.where):
            missing[trial] = None
    if missing:
        where = "" if question.split is None else f" in {question.split!r}"
        yield (
            f"{some(missing)} logged no {question.tag!r}{where}, and so cannot be compared. If "
            f"they are not trials, leave them out with {question.read_option('runs')}."
        )


def about_repeats(
    candidates: list[Candidate], paired: Array | None, question: Question
) -> Iterator[str]:
    """Yields the cautions about spread. `paired` has a row of values for each candidate."""
    if not question.is_grouped:
        return
    if single := [each.name for each in candidates if len(each.runs) == 1]:
        yield (
            f"There is a single run of {some(single)}, which can neither rule out nor be ruled "
            f"out. Add repeats, or check {question.option('over')} and {question.option('ignore')}."
        )
    if constant := [each.name for each in candidates if each.std == 0]:
        yield (
            f"All runs of {some(constant)} give the same value, so the test sees no noise there. "
            f"Check that what {question.option('over')} names is really used."
        )
    elif paired is not None and paired.shape[1] > 1:
        with np.errstate(invalid="ignore"):
            gaps = paired - paired[0]
        rivals = zip(candidates, gaps, strict=True)
        if even := [
            c.name for c, gap in rivals if math.isfinite(c.mean) and gap[0] and not np.ptp(gap)
        ]:
            yield (
                f"{candidates[0].name!r} leads {some(even)} by the same amount in every pair, so "
                f"the test sees no noise there. Add repeats, or drop {question.option('paired')}."
            )


def _about_splits(logs: Logs, curves: dict[str, Curve], question: Question) -> Iterator[str]:
    trials, by_split = set(), collections.defaultdict(list)
    for run in curves:
        trial, split = (run, question.split) if question.split else splits.divided(run, curves)
        trials.add(trial)
        by_split[split].append(run)
    best = min(by_split, key=splits.preference)
    if len(by_split) > 1:
        yield (
            "Different splits are ranked together, such as "
            f"{some(runs[0] for runs in by_split.values())}, so training values may win. Pass "
            f"{question.option('split', best)}."
        )
    elif (not best or splits.is_training(best)) and (other := _held_out(logs, trials, question)):
        yield (
            f"Training values of {some(curves)} are ranked, though {other!r} has "
            f"{question.tag!r} too. Pass {question.option('split', other)}."
        )


def _held_out(logs: Logs, trials: set[str], question: Question) -> str | None:
    """Finds a split of these trials that has the tag, and is not for training."""
    runs = set(logs.runs)
    seen = {splits.divided(run, runs)[1] for run in runs}
    for split in sorted({*splits.HELD_OUT, *seen}, key=splits.preference):
        folders = (f"{trial}/{split}".removeprefix("./") for trial in trials)
        is_held_out = splits.preference(split)[0] < len(splits.HELD_OUT)
        if is_held_out and any(tree_of(logs).find(each, question.tag) for each in folders):
            return split
    return None


def _lineage(run: str) -> list[str]:
    """Returns a folder and those above it, ending with the top one."""
    found = [run]
    while found[-1] != ".":
        found.append(names.parent_run(found[-1]))
    return found
