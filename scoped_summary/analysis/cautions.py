"""What could make a comparison mislead. Each caution names the runs, and what deals with it."""

import collections
import math
import posixpath
import re
from collections.abc import Iterator

from scoped_summary import names
from scoped_summary.analysis import grouping
from scoped_summary.analysis.question import Question, some
from scoped_summary.analysis.verdict import Candidate
from scoped_summary.errors import NotFoundError
from scoped_summary.reader import Curve
from scoped_summary.reader.logs import Logs

_TRAINING = re.compile(r"train(ing)?", re.I)
_HELD_OUT = re.compile(r"(val|valid|validation|eval|evaluation|dev|test)([_-].*)?", re.I)
_PYTORCH_ANNEX = re.compile(r"/?\d{9,}\.\d+$")


def about_runs(logs: Logs, curves: dict[str, Curve], question: Question) -> Iterator[str]:
    """Yields the cautions that hold whatever the candidates' values are."""
    yield from _about_splits(logs, curves, question)
    option = question.option
    for status in ("pruned", "failed"):
        if runs := [run for run, each in curves.items() if each.status == status]:
            yield (
                f"{some(runs)} ended as {status}. Compare at a step that they reached with "
                f"{option('at')}, or leave them out with {option('runs')}."
            )
    if runs := unfinished(curves):
        yield (
            f"{some(runs)} did not finish, or not yet. Wait, compare with "
            f"{option('at', 'common')}, or leave them out with {option('runs')}."
        )
    if runs := [run for run, each in curves.items() if not math.isfinite(each.values[-1])]:
        yield (
            f"{some(runs)} diverged: the last value is not finite. Compare earlier with "
            f"{option('at')}, or leave them out with {option('runs')}."
        )
    yield from about_hidden(curves, question)
    if runs := [run for run, each in curves.items() if each.has_changed_hparams]:
        yield (
            f"The hparams of {len(runs):,} run(s), such as {runs[0]!r}, changed between starts. "
            "The latest are used. Give each setting its own scope."
        )


def about_hidden(curves: dict[str, Curve], question: Question) -> Iterator[str]:
    """Tells of points that the curves leave out."""
    if runs := [run for run, each in curves.items() if each.hidden]:
        remedy = question.option("merge", True) + ("" if question.from_command else " in read()")
        yield (
            f"{sum(curves[run].hidden for run in runs):,} point(s) of {some(runs)} are hidden, "
            f"because their steps go back or repeat. {remedy} keeps a point for each step."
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
        trial = _PYTORCH_ANNEX.sub("", run) or "."
        trial = _parent(trial) if is_split(trial) else trial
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
            f"they are not trials, leave them out with {question.option('runs')}."
        )


def about_repeats(candidates: list[Candidate], question: Question) -> Iterator[str]:
    """Yields the cautions about candidates' spread."""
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


def _about_splits(logs: Logs, curves: dict[str, Curve], question: Question) -> Iterator[str]:
    if question.split is not None:
        if _TRAINING.fullmatch(question.split) and (other := _held_out_split(logs, question.tag)):
            yield (
                f"Training values of {some(curves)} are ranked, though {other!r} has "
                f"{question.tag!r} too. Pass {question.option('split', other)}."
            )
        return
    kinds = collections.defaultdict(list)
    for run in curves:
        kinds[posixpath.basename(run) if is_split(run) else ""].append(run)
    if len(kinds) > 1:
        best = next(filter(_HELD_OUT.fullmatch, sorted(kinds, reverse=True)), max(kinds))
        yield (
            "Different splits are ranked together, such as "
            f"{some(runs[0] for runs in kinds.values())}, so training values may win. Pass "
            f"{question.option('split', best)}."
        )


def _held_out_split(logs: Logs, tag: str) -> str | None:
    splits = {posixpath.basename(run) for run in logs.runs}
    for split in filter(_HELD_OUT.fullmatch, sorted(splits, key=names.natural_key, reverse=True)):
        try:
            logs.curves(tag, split=split)
        except NotFoundError:
            continue
        return split
    return None


def is_split(run: str) -> bool:
    """Tells whether a folder is named as a split of the one above it usually is."""
    name = posixpath.basename(run)
    # "test_3" is more likely a trial.
    is_held_out = _HELD_OUT.fullmatch(name) and not name[-1].isdigit()
    return bool(is_held_out or _TRAINING.fullmatch(name))


def _parent(run: str) -> str:
    return posixpath.dirname(run) or "."


def _lineage(run: str) -> list[str]:
    """Returns a folder and those above it, ending with the top one."""
    found = [run]
    while found[-1] != ".":
        found.append(_parent(found[-1]))
    return found
